"""The methods that users call on every tagger."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import Tags, TransformerTags

from skseq._base import SequenceEstimator, unshared
from skseq._corpus import UNKNOWN, Ragged, Vocabulary, read_words, split_arrays, split_labels
from skseq._corpus.ragged import RaggedOutput
from skseq._tagger.labels import UNLABELLED, as_rows, read_labels
from skseq._tagger.out_of_fold import redirect_cross_val_predict
from skseq._validation import check_dense_size, check_same_kind, check_sample_weight


class Tagger(RaggedOutput, SequenceEstimator):
    """Gives each token a tag. A variant supplies ``fit`` and the abstract methods.

    Its fitted state has the known ``words`` and the sorted ``tags``, as vocabularies.
    This is no ``ClassifierMixin``: scikit-learn would try to stratify folds on ragged ``y``.
    """

    def _read(self, X: Any) -> Any:
        """Check sentences for the two methods below. They get the words, or else `Tokens`."""
        return self._state.words.respelled(read_words(unshared(X)[0]))

    @abstractmethod
    def _best_tags(self, corpus: Any, /) -> np.ndarray:
        """Return each token's index into ``classes_``."""

    @abstractmethod
    def _posteriors(self, corpus: Any, /) -> np.ndarray:
        """Return tag probabilities as one array of tokens × ``classes_``."""

    @property
    def _tagset(self) -> Vocabulary:
        return self._fitted.tags

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        all_integers = all(type(tag) is int and abs(tag) < 2**63 for tag in self._tagset)
        return self._tagset.tokens.astype(np.int64 if all_integers else object)

    @property
    def vocabulary_(self) -> Vocabulary:
        """The known words, which read like a dict from word to id."""
        return self._fitted.words

    def predict(self, X: Any) -> Ragged:
        """Tag sentences.

        Parameters
        ----------
        X : sequence of sequences of tokens
            A token is a word, or a tuple or dict with a word and extra columns.

        Returns
        -------
        list of lists
            One tag for each token.
        """
        tags, corpus = self._fitted.tags, self._read(X)
        return split_labels(tags.tokens, self._best_tags(corpus), corpus.offsets)

    def predict_proba(self, X: Any) -> Ragged:
        """Give each token's probability of having each tag.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        list of arrays
            For each sentence, tokens × ``classes_``.
        """
        self._check_fitted()
        corpus = self._read(X)
        check_dense_size(
            (corpus.offsets[-1], len(self._tagset)),
            "Use predict, or pass fewer sentences per call.",
        )
        return split_arrays(self._posteriors(corpus), corpus.offsets)

    def transform(self, X: Any) -> Ragged:
        """Return the predicted tags, so that they can be the tokens of a later pipeline step."""
        return self.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of tokens tagged correctly.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
            A sentence or a token that has ``None`` is not counted.
        sample_weight : array of shape (n_sentences,), optional
            Each token counts with its sentence's weight.
        """
        self._check_fitted()
        corpus = self._read(X)
        once = unshared(X)[1]  # The candidates of a search all have the same tags.
        given, has_tag, weights = once("truth", lambda: self._truth(corpus, y, sample_weight))
        correct = self._best_tags(corpus)[has_tag] == given
        return float(np.average(correct, weights=weights))

    def _truth(self, corpus: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, ...]:
        """The ids of the true tags, which of the tokens have one, and those tokens' weights."""
        y = as_rows(y)
        truth = read_labels(y, corpus.offsets, self._tagset.lookup)
        has_tag = truth != UNLABELLED
        weights = check_sample_weight(sample_weight, len(corpus.offsets) - 1)
        weights = weights.repeat(np.diff(corpus.offsets))[has_tag]
        if not weights.any():
            raise ValueError(
                "X has no tokens to score. Give a non-empty sentence with tags, and with weight. "
                "In a search with unlabelled sentences, pass cv=skseq.LabeledFolds()."
            )
        given = truth[has_tag]
        if (given == UNKNOWN).all():
            self._check_foreign_tag(next(tag for row in y for tag in row or () if tag is not None))
        return given, has_tag, weights

    def _check_foreign_tag(self, tag: Any) -> None:
        """Given one of some true tags of which the model knows none, say if that is a mistake."""
        check_same_kind(self._tagset, [tag])

    def __sklearn_tags__(self) -> Tags:
        redirect_cross_val_predict()
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
