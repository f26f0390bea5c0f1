"""How probable a text is: the half of a language model's interface that judges sentences."""

import math
from collections.abc import Callable, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils import Tags

from skseq._base import SequenceEstimator
from skseq._corpus import Ragged, Vocabulary, as_sentences, read_corpus
from skseq._ngram.kernels import UNK
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.text import Text
from skseq._validation import check_sample_weight

_BATCH = 1024
_FEATURES = ("mean_log_prob", "unknown_rate")


class SentenceScores(NamedTuple):
    """One value for each sentence. A log probability includes that of the closing ``</s>``."""

    log_probs: np.ndarray  # With <unk> as one word.
    fair_log_probs: np.ndarray  # With <unk> shared among all that it stands for.
    known_log_probs: np.ndarray  # Without the unknown words.
    n_tokens: np.ndarray  # Without </s>.
    n_unknown: np.ndarray


def _features_keep_index(cls: Any) -> Any:
    """Give a data frame of features its Series' index, which scikit-learn 1.6 would drop."""
    transform = cls.transform

    @wraps(transform)
    def with_index(self: Any, X: Any) -> Any:
        features = transform(self, X)
        if hasattr(features, "iloc") and hasattr(X, "iloc"):
            features.index = X.index
        return features

    cls.transform = with_index
    return cls


@_features_keep_index
class SentenceScorer(DensityMixin, TransformerMixin, SequenceEstimator):
    """Scores sentences. A variant supplies ``fit``, ``_outcomes`` and ``_probabilities``."""

    n_jobs: int | None

    @property
    def _outcomes(self) -> Outcomes:
        raise NotImplementedError

    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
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

    def _in_batches(self, X: Any, task: Callable[[Text], Any]) -> list[Any]:
        """Run a task on the sentences, in batches that stay in the cache and that threads share."""
        outcomes = self._outcomes
        sentences = X if isinstance(X, list) else as_sentences(X)

        def run(first: int) -> Any:
            corpus = read_corpus(sentences[first : first + _BATCH], first_index=first)
            return task(outcomes.encode(corpus))

        firsts = range(0, max(len(sentences), 1), _BATCH)
        if len(firsts) == 1 or (n_threads := effective_n_jobs(self.n_jobs or 1)) == 1:
            return list(map(run, firsts))
        with ThreadPoolExecutor(n_threads) as pool:
            return list(pool.map(run, firsts))

    def _summarise(self, X: Any) -> np.ndarray:
        """Four rows, a column a sentence: log probability, its known part, tokens and unknowns."""

        def summarise(text: Text) -> list[np.ndarray]:
            log_probs, is_unknown = self._log_probs(text), text.stream == UNK
            return [
                text.sentence_sums(log_probs),
                text.sentence_sums(np.where(is_unknown, 0, log_probs)),
                np.diff(text.offsets) - 2,
                text.sentence_sums(is_unknown),
            ]

        return np.concatenate(self._in_batches(X, summarise), axis=1)

    def _sentence_scores(self, X: Any) -> SentenceScores:
        """Score the sentences in every way, in one pass."""
        log_probs, known_log_probs, n_tokens, n_unknown = self._summarise(X)
        fair_log_probs = log_probs - n_unknown * math.log(self._outcomes.n_unknown)
        counts = n_tokens.astype(np.int64), n_unknown.astype(np.int64)
        return SentenceScores(log_probs, fair_log_probs, known_log_probs, *counts)

    @property
    def _has_given_member(self) -> bool:
        """Whether some part of the model was trained elsewhere, on text that `fit` never sees."""
        return False

    def _log_probs(self, text: Text) -> np.ndarray:
        """One value a place in the stream, with zero at each ``<s>``."""
        return text.logarithms(self._probabilities(text.stream))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sentence's log probability, its ``</s>`` included.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences,)
        """
        totals = self._in_batches(X, lambda text: text.sentence_sums(self._log_probs(text)))
        return np.concatenate(totals)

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

        def split(text: Text) -> list[np.ndarray]:
            log_probs = self._log_probs(text)
            bounds = zip((text.offsets[:-1] + 1).tolist(), text.offsets[1:].tolist())
            return [log_probs[after_start:stop] for after_start, stop in bounds]

        return Ragged(chain.from_iterable(self._in_batches(X, split)))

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
        summary = self._summarise(X)
        log_prob, known_log_prob, n_events, n_unknown = summary.sum(axis=1)
        if count_end:
            n_events += summary.shape[1]
        if not count_unknown:
            log_prob, n_events = known_log_prob, n_events - n_unknown
        if not n_events:
            raise ValueError("X has no events to measure. Give a sentence with a known word.")
        with np.errstate(over="ignore"):
            return float(np.exp(-log_prob / n_events))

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
        log_probs, _, n_tokens, n_unknown = self._summarise(X)
        weights = check_sample_weight(sample_weight, len(log_probs))
        if not weights.any():
            raise ValueError("X has no sentences to score. Give at least one, with weight.")
        log_probs -= n_unknown * math.log(self._outcomes.n_unknown)
        return float(weights @ np.where(weights > 0, log_probs, 0) / (weights @ (n_tokens + 1)))

    def unknown_rate(self, X: Any) -> float:
        """Return the share of the tokens in ``X`` that are unknown words; zero if it has none."""
        _, _, n_tokens, n_unknown = self._summarise(X).sum(axis=1)
        return float(n_unknown / max(n_tokens, 1))

    def transform(self, X: Any) -> np.ndarray:
        """Describe each sentence by its mean log probability an event and its unknown rate.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences, 2)
        """
        log_probs, _, n_tokens, n_unknown = self._summarise(X)
        return np.column_stack([log_probs / (n_tokens + 1), n_unknown / np.maximum(n_tokens, 1)])

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit on ``X`` and `transform` it. A model finds its own training text unusually likely."""
        # A generator would be spent by fit. A Series must stay, to give the features its index.
        sentences = X if isinstance(X, Sized) else as_sentences(X)
        return self.fit(sentences, y, **fit_params).transform(sentences)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        self._check_fitted()
        return np.array(_FEATURES, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
