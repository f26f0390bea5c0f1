"""Classifying sentences by which class's language model finds them likeliest."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skseq._base import Composite, fit_method
from skseq._corpus import Vocabulary, as_sentences, offsets_of, take_sentences
from skseq._ngram.base import in_batches
from skseq._ngram.ensemble.class_models import ClassModels, smooth_classes
from skseq._ngram.ensemble.members import stored_weights
from skseq._ngram.estimator import NGramLanguageModel
from skseq._ngram.markers import MarkedText
from skseq._ngram.settings import check_settings, check_weights
from skseq._ngram.stored import restored, state_of, stored_count, stored_symbols
from skseq._ngram.training.counts import count_sentences
from skseq._ngram.training.estimate import choose_symbols
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.checks import stored_flag
from skseq._validation import check_dense_size


class FittedClassifier(NamedTuple):
    classes: np.ndarray
    prior: np.ndarray
    class_models: ClassModels
    template: NGramLanguageModel  # Unfitted, with the parameters that `estimators_` are to show.


class LanguageModelClassifier(ClassifierMixin, Composite):
    """One language model per class, and Bayes' rule: P(c | x) ∝ P(c) P_c(x).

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
        Made when asked for. Each lists the whole vocabulary, which the classifier's own need not.
    vocabulary_ : mapping

    References
    ----------
    Peng, Schuurmans and Wang (2004), "Augmenting Naive Bayes Classifiers with Statistical Language
    Models".

    Examples
    --------
    >>> X = [list("el gato duerme"), list("la gata come"), list("the cat sleeps")]
    >>> classifier = LanguageModelClassifier().fit(X, ["es", "es", "en"])
    >>> classifier.predict([list("el gato come"), list("the cats")]).tolist()
    ['es', 'en']
    """

    _state: FittedClassifier

    _holder = "estimator"

    def __init__(self, estimator: NGramLanguageModel | None = None, *, class_prior: Any = None):
        self.estimator = estimator
        self.class_prior = class_prior

    def _default(self) -> NGramLanguageModel:
        return NGramLanguageModel()

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Train a model on each class's sentences.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : array of shape (n_sentences,)
            One label for each sentence.
        """
        template = self._held
        if not isinstance(template, NGramLanguageModel):
            raise ValueError(f"estimator must be None or an NGramLanguageModel, not {template!r}.")
        if template._is_given:
            raise ValueError(
                "estimator is from an ARPA file, merge or shrink, so it cannot be trained on each "
                "class. Give an unfitted model, such as NGramLanguageModel(order=3)."
            )
        template._check_live_parameters()
        settings = check_settings(template.get_params())
        sentences = as_sentences(X)
        classes, labels, sizes = np.unique(
            _check_labels(y, len(sentences)), return_inverse=True, return_counts=True
        )
        prior = sizes / sizes.sum()
        if self.class_prior is not None:
            prior = check_weights("class_prior", self.class_prior, len(classes))

        symbols = choose_symbols(count_sentences(sentences, order=1), settings)
        texts = []
        by_class = np.split(np.argsort(labels, kind="stable"), offsets_of(sizes)[1:-1])
        for label, indices in zip(classes.tolist(), by_class):
            text = take_sentences(sentences, indices)
            texts.append(count_sentences(text, settings.order, template.verbose))
            if not texts[-1].n_tokens:
                raise ValueError(f"Class {label!r} has no tokens. Give it a non-empty sentence.")
        class_models = smooth_classes(texts, symbols, settings, template.n_jobs)
        self._state = FittedClassifier(classes, prior, class_models, _without_words(template))
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.classes.copy()

    @property
    def class_prior_(self) -> np.ndarray:
        return self._fitted.prior.copy()

    @property
    def estimators_(self) -> list[NGramLanguageModel]:
        words, estimators = list(self.vocabulary_), []
        for model in self._state.class_models.in_full():
            estimator = copy(self._state.template)
            estimator.vocabulary, estimator._state = words, model
            estimators.append(estimator)
        return estimators

    @property
    def vocabulary_(self) -> Vocabulary:
        return self._fitted.class_models.vocabulary.words

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """Return log P(c) + log P_c(x), as an array of sentences × ``classes_``."""
        classes, _, class_models, template = self._fitted
        sentences = as_sentences(X)
        check_dense_size((len(sentences), len(classes)), "Pass fewer sentences in each call.")

        def log_likelihoods(text: MarkedText) -> np.ndarray:
            each_class = class_models.probabilities(text.stream)
            return np.column_stack([text.sentence_sums(text.logarithms(p)) for p in each_class])

        parts = in_batches(log_likelihoods, sentences, class_models.vocabulary, template.n_jobs)
        return np.concatenate(parts) + self._log_prior()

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
        return self._state.classes[best]

    def _log_prior(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._state.prior)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        classes, prior, class_models, template = self._fitted
        return {
            "classes": classes.tolist() if classes.dtype.kind in "OU" else classes,
            "class_prior": prior,
            "template": template,
            "lexicon": class_models.vocabulary.symbols.to_bytes(),
            "n_cut": class_models.vocabulary.n_cut,
            "open_vocabulary": class_models.vocabulary.is_open,
            "has_stand_ins": class_models.has_stand_ins,
            "models": [state_of(model, counts) for model in class_models.models],
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        if version == 1:
            class_models, template = _from_full_models(state.get("estimators"))
        else:
            class_models, template = _stored_class_models(state, version)
        prior = stored_weights(state, "class_prior", len(class_models.models))
        classes = state.get("classes")
        if isinstance(classes, list) and all(isinstance(label, str) for label in classes):
            classes = np.array(classes, object)
        if not (isinstance(classes, np.ndarray) and classes.shape == prior.shape):
            raise ValueError("its 'classes' do not match its models")
        self._state = FittedClassifier(classes, prior, class_models, template)


def _without_words(model: NGramLanguageModel) -> NGramLanguageModel:
    """An unfitted model with the same parameters, except those that choose the vocabulary."""
    params = model.get_params() | {"vocabulary": None, "min_count": 1, "max_vocabulary": None}
    return clone(type(model)(**params))


def _stored_class_models(
    state: dict[str, Any], version: int
) -> tuple[ClassModels, NGramLanguageModel]:
    template, states = state.get("template"), state.get("models")
    if not isinstance(template, NGramLanguageModel):
        raise ValueError("its 'template' is not an n-gram model")
    template._check_live_parameters()
    if not (isinstance(states, list) and all(isinstance(each, dict) for each in states)):
        raise ValueError("its 'models' are not language models")
    vocabulary = ModelVocabulary(
        stored_symbols(state, "lexicon"),
        stored_flag(state, "open_vocabulary"),
        stored_count(state, "n_cut"),
    )
    models = tuple(restored(each, version, template.n_jobs) for each in states)
    for model in models:
        if (vocabulary.symbols.lookup(model.tables.vocabulary.spellings) < 0).any():
            raise ValueError("its 'models' have words that its 'lexicon' lacks")
    return ClassModels(vocabulary, models, stored_flag(state, "has_stand_ins")), template


def _from_full_models(estimators: Any) -> tuple[ClassModels, NGramLanguageModel]:
    """Version 1 stored a whole estimator for each class, with its counts and the shared words."""
    try:
        settings = estimators[0]._state.settings
        symbols = Vocabulary.from_bytes(settings.vocabulary)
        texts = [estimator._state.stack[0] for estimator in estimators]
    except AttributeError, LookupError, TypeError:
        raise ValueError("its 'estimators' are not n-gram models of one vocabulary") from None
    if any(counts.trie.order != settings.order for counts in texts):
        raise ValueError("its 'estimators' differ in their order")
    template = _without_words(estimators[0])
    return smooth_classes(texts, symbols, settings, template.n_jobs), template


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
        if labels.dtype.kind in "OU":
            _check_text_labels(np.asarray(y, object).ravel().tolist())
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "y must hold one class label per sentence, all of one type and none missing; for a "
            f"tag on each token, use skseq.HMMTagger. {error}"
        ) from error
    return labels


def _check_text_labels(labels: list[Any]) -> None:
    """Among strings, NumPy would silently make a string of NaN or of a number too."""
    is_text = [isinstance(label, str) for label in labels]
    if any(is_text) and not all(is_text):
        index = is_text.index(False)
        raise ValueError(f"The label of sentence {index} is {labels[index]!r}, among strings.")
