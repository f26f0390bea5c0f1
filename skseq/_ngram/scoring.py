"""How probable a text is: the half of a language model's interface that judges sentences."""

import math
from typing import Any

import numpy as np
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils import Tags

from skseq._base import SequenceEstimator
from skseq._corpus import (
    Ragged,
    Vocabulary,
    as_sentences,
    check_sample_weight,
    read_corpus,
    split_arrays,
)
from skseq._ngram.kernels import UNK
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.text import Text

_FEATURES = ("mean_log_prob", "unknown_rate")


class SentenceScorer(DensityMixin, TransformerMixin, SequenceEstimator):
    """Scores sentences. A variant supplies ``fit``, ``_outcomes`` and ``_probabilities``."""

    @property
    def _outcomes(self) -> Outcomes:
        raise NotImplementedError

    def _probabilities(self, text: Text) -> np.ndarray:
        """Return a new array with each word's probability after those before it."""
        raise NotImplementedError

    @property
    def classes_(self) -> np.ndarray:
        """The outcomes: the known words, ``</s>`` and, if the vocabulary is open, ``<unk>``."""
        return self._outcomes.labels

    @property
    def vocabulary_(self) -> Vocabulary:
        """Maps each known word to its place in ``classes_``."""
        return self._outcomes.words

    def _encode(self, X: Any, close: bool = True, name: str = "X") -> Text:
        return self._outcomes.encode(read_corpus(X, name), close)

    def _log_probs(self, text: Text) -> np.ndarray:
        """One value a place in the stream, with zero at each ``<s>``."""
        return text.logarithms(self._probabilities(text))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sentence's log probability, its ``</s>`` included.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences,)
        """
        text = self._encode(X)
        return text.sentence_sums(self._log_probs(text))

    def token_log_probs(self, X: Any) -> Ragged:
        """Return each token's log probability after the tokens before it.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        list of arrays
            One a sentence, with ``</s>`` last.
        """
        text = self._encode(X)
        offsets = text.offsets - np.arange(len(text.offsets))
        return split_arrays(self._log_probs(text)[text.is_event], offsets)

    def perplexity(self, X: Any, count_end: bool = True, count_unknown: bool = True) -> float:
        """Return exp(-log probability / number of events), with ``<unk>`` as one word.

        A smaller vocabulary gives a lower figure for free. To compare such models, use `score`.

        Parameters
        ----------
        X : sequence of sequences of tokens
        count_end : bool, default=True
            False keeps the probability of each ``</s>``, but divides by the words alone.
        count_unknown : bool, default=True
            False leaves out the events that predict an unknown word.
        """
        text = self._encode(X)
        counted = text.is_event if count_unknown else text.is_event & (text.stream != UNK)
        n_events = np.count_nonzero(counted) - (0 if count_end else text.n_sentences)
        if not n_events:
            raise ValueError("X has no events to measure. Give a sentence with a known word.")
        with np.errstate(over="ignore"):
            return float(np.exp(-self._log_probs(text)[counted].sum() / n_events))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log probability of an event, comparably across vocabularies.

        This is ``-log(perplexity)``, except that the probability of ``<unk>`` is shared evenly
        among the training words that were cut from the vocabulary and one never-seen outcome.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : ignored
        sample_weight : array of shape (n_sentences,), optional
            Each event counts with its sentence's weight.
        """
        text = self._encode(X)
        weights = check_sample_weight(sample_weight, text.n_sentences)
        if not weights.any():
            raise ValueError("X has no sentences to score. Give at least one, with weight.")
        log_probs = self._log_probs(text)
        log_probs[text.stream == UNK] -= math.log(self._outcomes.n_unknown)
        totals = np.where(weights > 0, text.sentence_sums(log_probs), 0)
        return float(weights @ totals / (weights @ (np.diff(text.offsets) - 1)))

    def unknown_rate(self, X: Any) -> float:
        """Return the share of the tokens in ``X`` that are unknown words; zero if it has none."""
        text = self._encode(X)
        n_tokens = len(text.stream) - 2 * text.n_sentences
        return float(np.count_nonzero(text.stream == UNK) / max(n_tokens, 1))

    def transform(self, X: Any) -> np.ndarray:
        """Describe each sentence by its mean log probability an event and its unknown rate.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences, 2)
        """
        text = self._encode(X)
        n_tokens = np.diff(text.offsets) - 2
        mean_log_probs = text.sentence_sums(self._log_probs(text)) / (n_tokens + 1)
        unknown_rates = text.sentence_sums(text.stream == UNK) / np.maximum(n_tokens, 1)
        return np.column_stack([mean_log_probs, unknown_rates])

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit on ``X`` and `transform` it. A model finds its own training text unusually likely."""
        sentences = as_sentences(X)  # A generator would be spent by fit.
        return self.fit(sentences, y, **fit_params).transform(sentences)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        self._check_fitted()
        return np.array(_FEATURES, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
