"""Classifying sentences by which class's language model finds them likeliest."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skseq._base import SequenceEstimator
from skseq._corpus import Vocabulary, as_sentences, read_corpus
from skseq._ngram.counts import count_words
from skseq._ngram.estimation import choose_lexicon
from skseq._ngram.estimator import NGramLanguageModel
from skseq._ngram.kernels import N_MARKERS
from skseq._ngram.panel import Panel, stored_panel, stored_weights
from skseq._ngram.settings import check_settings, check_weights
from skseq._validation import check_dense_size


class LanguageModelClassifier(ClassifierMixin, SequenceEstimator):
    """One language model a class, and Bayes' rule: P(c | x) ∝ P(c) P_c(x).

    The models share one vocabulary, chosen on all classes together. With separate ones, the
    class that knew the fewest words would pay the least for an unknown word.

    Parameters
    ----------
    estimator : NGramLanguageModel, optional
        The model to copy for each class; ``NGramLanguageModel()`` by default. Its parameters,
        such as ``estimator__order``, can be searched either way.
    class_prior : sequence of float, optional
        P(c) for each of ``classes_``. By default, each class's share of the training sentences.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    class_prior_ : array of shape (n_classes,)
    estimators_ : list of NGramLanguageModel
    vocabulary_ : mapping

    Examples
    --------
    >>> X = [list("el gato duerme"), list("la gata come"), list("the cat sleeps")]
    >>> classifier = LanguageModelClassifier().fit(X, ["es", "es", "en"])
    >>> classifier.predict([list("el gato come"), list("the cats")]).tolist()
    ['es', 'en']
    """

    def __init__(self, estimator: NGramLanguageModel | None = None, *, class_prior: Any = None):
        self.estimator = estimator
        self.class_prior = class_prior

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, also those of the model, default or given."""
        params = super().get_params(deep)
        if deep and self.estimator is None:
            params |= {f"estimator__{k}": v for k, v in NGramLanguageModel().get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Changing a nested one gives the default model a place to keep it."""
        if params.get("estimator", self.estimator) is None:
            model = NGramLanguageModel()
            nested = {k: params.pop(k) for k in list(params) if k.startswith("estimator__")}
            model.set_params(**{k.removeprefix("estimator__"): v for k, v in nested.items()})
            if repr(model) != repr(NGramLanguageModel()):
                params["estimator"] = model
        return super().set_params(**params)

    def fit(self, X: Any, y: Any) -> Self:
        """Train a model on each class's sentences.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : array of shape (n_sentences,)
            One label a sentence.
        """
        template = NGramLanguageModel() if self.estimator is None else self.estimator
        if not isinstance(template, NGramLanguageModel):
            raise ValueError(f"estimator must be None or an NGramLanguageModel, not {template!r}.")
        settings = check_settings(template.get_params())
        sentences = as_sentences(X)
        classes, labels, sizes = np.unique(
            _check_labels(y, len(sentences)), return_inverse=True, return_counts=True
        )
        prior = sizes / sizes.sum()
        if self.class_prior is not None:
            prior = check_weights("class_prior", self.class_prior, len(classes))

        words = choose_lexicon(count_words(sentences), settings).tokens[N_MARKERS:].tolist()
        members = []
        for index, label in enumerate(classes.tolist()):
            text = [sentences[i] for i in np.flatnonzero(labels == index).tolist()]
            if not any(text):
                raise ValueError(f"Class {label!r} has no tokens. Give it a non-empty sentence.")
            member = clone(template).set_params(vocabulary=words, min_count=1, max_vocabulary=None)
            members.append(member.fit(text))
        self._panel, self.class_prior_, self.classes_ = Panel(members), prior, classes
        return self

    @property
    def estimators_(self) -> list[Any]:
        self._check_fitted()
        return self._panel.members

    @property
    def vocabulary_(self) -> Vocabulary:
        self._check_fitted()
        return self._panel.outcomes.words

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """Return log P(c) + log P_c(x), as an array of sentences × ``classes_``."""
        self._check_fitted()
        text = self._panel.outcomes.encode(read_corpus(X))
        check_dense_size((text.n_sentences, len(self.classes_)), "Pass fewer sentences a call.")
        likelihoods = [
            text.sentence_sums(text.logarithms(probs))
            for probs in self._panel.probabilities(text.stream)
        ]
        return np.column_stack(likelihoods) + self._log_prior()

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return log P(c | x). A sentence that every class finds impossible keeps the prior."""
        joint = self.predict_joint_log_proba(X)
        joint[np.isneginf(joint).all(axis=1)] = self._log_prior()
        return log_softmax(joint, axis=1) if len(joint) else joint

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return P(c | x), as an array of sentences × ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return each sentence's likeliest class; in a tie, the first of ``classes_``."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _log_prior(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.class_prior_)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        is_text = self.classes_.dtype.kind in "OU"
        return {
            "estimators": self.estimators_,
            "class_prior": self.class_prior_,
            "classes": self.classes_.tolist() if is_text else self.classes_,
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        panel, classes = stored_panel(state), state.get("classes")
        prior = stored_weights(state, "class_prior", panel)
        if isinstance(classes, list) and all(isinstance(label, str) for label in classes):
            classes = np.array(classes, object)
        if not (isinstance(classes, np.ndarray) and classes.shape == prior.shape):
            raise ValueError("its 'classes' do not match its 'estimators'")
        self._panel, self.class_prior_, self.classes_ = panel, prior, classes


def _check_labels(y: Any, n_sentences: int) -> np.ndarray:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if len(y) != n_sentences or not n_sentences:
        raise ValueError(
            f"X has {n_sentences} sentences and y has {len(y)} labels. "
            "Give one label for each sentence, and at least one sentence."
        )
    try:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "y must hold one class label a sentence, all of one type and none missing; for a "
            f"tag on each token, use skseq.HMMTagger. {error}"
        ) from error
    return labels
