"""How probable a text is: the half of a language model's interface that judges sentences."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils import Tags

from skseq._base import SequenceEstimator
from skseq._corpus import Ragged, Vocabulary, as_sentences
from skseq._ngram.lines import KENLM_TOKEN
from skseq._ngram.markers import UNK, MarkedText
from skseq._ngram.pieces import in_batches, in_blocks, running_text
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._validation import check_choice, check_sample_weight

_FEATURES = ("mean_log_prob", "unknown_rate")


class SentenceScores(NamedTuple):
    """One value for each sentence. A log probability includes that of the closing ``</s>``."""

    log_probs: np.ndarray  # With <unk> as one word.
    fair_log_probs: np.ndarray  # With <unk> shared among all that it stands for.
    known_log_probs: np.ndarray  # Without the unknown words.
    n_tokens: np.ndarray  # Without </s>.
    n_unknown: np.ndarray


def _checked_flags(bos: Any, eos: Any) -> tuple[bool, bool]:
    check_choice("bos", bos, (True, False))
    check_choice("eos", eos, (True, False))
    return bool(bos), bool(eos)


def _with_index_of(X: Any, features: Any) -> Any:
    """Give a data frame of features its Series' index, which scikit-learn 1.6 would drop."""
    if hasattr(features, "iloc") and hasattr(X, "iloc"):
        features.index = X.index
    return features


def _features_keep_index(cls: Any) -> Any:
    """Wrap ``transform`` from outside: scikit-learn makes the data frame in its own wrapper."""
    transform = cls.transform

    @wraps(transform)
    def with_index(self: Any, X: Any) -> Any:
        return _with_index_of(X, transform(self, X))

    cls.transform = with_index
    return cls


@_features_keep_index
class SentenceScorer(DensityMixin, TransformerMixin, SequenceEstimator):
    """Scores sentences. `base.LanguageModel` lists all that a new kind of model supplies."""

    n_jobs: int | None = None

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from sentences, and assign ``_state`` last. Decorate it with `fit_method`."""

    @property
    @abstractmethod
    def _vocabulary(self) -> ModelVocabulary:
        """The fitted model's symbols. The other hooks take and give their ids."""

    @abstractmethod
    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        """Return a new array with the probability of each id after those before it.

        A history reaches back to the last ``<s>``, and never includes a ``</s>``. The stream is a
        `MarkedText`'s, or one n-gram that need not open with ``<s>``. The value at an ``<s>`` is
        not used.
        """

    @property
    def _memory(self) -> int:
        """How far back a cache looks, in ids. With zero, each sentence stands alone."""
        return 0

    @property
    def classes_(self) -> np.ndarray:
        """The outcomes: the known words, ``</s>`` and, if the vocabulary is open, ``<unk>``."""
        return self._vocabulary.labels.copy()

    @property
    def vocabulary_(self) -> Vocabulary:
        """Maps each known word to its place in ``classes_``."""
        return self._vocabulary.words

    def _split_lines(self, lines: list[str]) -> list[list[str]]:
        """Cut lines of text at whitespace, in such a way that the model's words can be reached."""
        split = KENLM_TOKEN.findall if self._vocabulary.has_inner_spaces else str.split
        return [split(line) for line in map(self._vocabulary.in_own_form, lines)]

    def _in_batches(self, X: Any, task: Callable[[MarkedText], Any], **markers: bool) -> list[Any]:
        if self._memory:
            return [task(running_text(X, self._vocabulary, **markers))]
        return in_batches(task, X, self._vocabulary, self.n_jobs, **markers)

    def _sentence_scores(self, X: Any) -> SentenceScores:
        """Score the sentences in every way, in one pass."""

        def summarise(text: MarkedText) -> list[np.ndarray]:
            log_probs = self._log_probs(text)
            is_unknown = self._vocabulary.known(text.stream) == UNK
            return [
                text.sentence_sums(log_probs),
                text.sentence_sums(np.where(is_unknown, 0, log_probs)),
                np.diff(text.offsets) - 2,
                text.sentence_sums(is_unknown),
            ]

        columns = np.concatenate(self._in_batches(X, summarise), axis=1)
        log_probs, known_log_probs = columns[:2]
        n_tokens, n_unknown = columns[2:].astype(np.int64)
        fair_log_probs = log_probs - n_unknown * math.log(self._vocabulary.n_unknown)
        return SentenceScores(log_probs, fair_log_probs, known_log_probs, n_tokens, n_unknown)

    def _probs(self, text: MarkedText) -> np.ndarray:
        if self._memory:
            return in_blocks(self._probabilities, text.stream, self._memory, self.n_jobs)
        return self._probabilities(text.stream)

    def _log_probs(self, text: MarkedText) -> np.ndarray:
        """One value for each place in the stream, with zero at each ``<s>``."""
        return text.logarithms(self._probs(text))

    def _score_one(self, sentence: Any, bos: bool, eos: bool) -> np.ndarray | None:
        """Return `score_samples` of one sentence, if the model has a quicker way to it."""
        return None

    def score_samples(self, X: Any, *, bos: bool = True, eos: bool = True) -> np.ndarray:
        """Return each sentence's log probability, its ``</s>`` included.

        Parameters
        ----------
        X : sequence of sequences of tokens
        bos, eos : bool, default=True
            As in KenLM, False scores a fragment: without ``<s>`` before it, or ``</s>`` after it.
            A marker that the fragment itself opens or closes with still counts.

        Returns
        -------
        array of shape (n_sentences,)
        """
        if bos is not True or eos is not True:
            bos, eos = _checked_flags(bos, eos)
        if (
            type(X) is list
            and len(X) == 1
            and (total := self._score_one(X[0], bos, eos)) is not None
        ):
            return total
        totals = self._in_batches(
            X, lambda text: text.log_products(self._probs(text)), bos=bos, eos=eos
        )
        return np.concatenate(totals)

    def token_log_probs(self, X: Any, *, bos: bool = True, eos: bool = True) -> Ragged:
        """Return each token's log probability after the tokens before it.

        Parameters
        ----------
        X : sequence of sequences of tokens
        bos, eos : bool, default=True
            As in KenLM, False scores a fragment: without ``<s>`` before it, or ``</s>`` after it.
            A marker that the fragment itself opens or closes with still counts.

        Returns
        -------
        list of arrays
            One for each sentence, with ``</s>`` last.
        """
        bos, eos = _checked_flags(bos, eos)

        def split(text: MarkedText) -> list[np.ndarray]:
            log_probs = self._log_probs(text)
            bounds = zip((text.offsets[:-1] + 1).tolist(), text.offsets[1:].tolist())
            return [log_probs[after_start:stop] for after_start, stop in bounds]

        return Ragged(chain.from_iterable(self._in_batches(X, split, bos=bos, eos=eos)))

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
        scores = self._sentence_scores(X)
        log_prob, n_events = scores.log_probs.sum(), scores.n_tokens.sum()
        if count_end:
            n_events += len(scores.n_tokens)
        if not count_unknown:
            log_prob = scores.known_log_probs.sum()
            n_events -= scores.n_unknown.sum()
        if not n_events:
            raise ValueError("X has no events to measure. Give a sentence with a known word.")
        with np.errstate(over="ignore"):
            return float(np.exp(-log_prob / n_events))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log probability per token, ``</s>`` included, however words were cut.

        This is ``-log(perplexity)``, except that the probability of ``<unk>`` is shared evenly
        among the training words that were cut from the vocabulary and one never-seen outcome.
        To rank models that were trained on different texts, use `skseq.compare`.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : ignored
        sample_weight : array of shape (n_sentences,), optional
            Each event counts with its sentence's weight.
        """
        scores = self._sentence_scores(X)
        weights = check_sample_weight(sample_weight, len(scores.n_tokens))
        if not weights.any():
            raise ValueError("X has no sentences to score. Give at least one, with weight.")
        log_probs = np.where(weights > 0, scores.fair_log_probs, 0)  # 0 × -inf would be NaN.
        return float(weights @ log_probs / (weights @ (scores.n_tokens + 1)))

    def unknown_rate(self, X: Any) -> float:
        """Return the share of the tokens in ``X`` that are unknown words; zero if it has none."""
        scores = self._sentence_scores(X)
        return float(scores.n_unknown.sum() / max(scores.n_tokens.sum(), 1))

    def transform(self, X: Any) -> np.ndarray:
        """Describe each sentence by its mean log probability per token and its unknown rate.

        The mean is the sentence's `score`, so a word that was cut from the vocabulary is charged
        for, and a sentence of rare or made-up words does not look fluent.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences, 2)
        """
        scores = self._sentence_scores(X)
        mean_log_probs = scores.fair_log_probs / (scores.n_tokens + 1)
        return np.column_stack([mean_log_probs, scores.n_unknown / np.maximum(scores.n_tokens, 1)])

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit on ``X`` and `transform` it. A model finds its own training text unusually likely."""
        sentences = as_sentences(X)  # Fitting would use up an iterator.
        return _with_index_of(X, self.fit(sentences, y, **fit_params).transform(sentences))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        self._check_fitted()
        return np.array(_FEATURES, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
