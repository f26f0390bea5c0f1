"""An n-gram model of word classes, which shares what it learns among similar words."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from skseq._base import fit_method
from skseq._clusters import MAX_CLASSES, count_bigrams, find_classes
from skseq._corpus import UNKNOWN, Vocabulary, offsets_of, ranges
from skseq._corpus.batches import batches
from skseq._immutable import derived
from skseq._ngram.base import Draw, LanguageModel, the_best
from skseq._ngram.estimator import NGramLanguageModel
from skseq._ngram.markers import END, MARKERS, N_MARKERS, START, UNK, new_symbols, with_markers
from skseq._ngram.querying.sampling import pick
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._ngram.stored import stored_symbols
from skseq._ngram.training.counts import TOKENS_PER_PART, NGramCounts, count_stream
from skseq._ngram.training.estimate import FittedNGrams
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.checks import check_stored
from skseq._validation import check_number, random_source

_PASSES = 6  # More would fit the training text better, and new text hardly at all.


@dataclass(frozen=True, eq=False)
class FittedClasses:
    """Each marker is a class of its own, and keeps its id in the model of the classes."""

    vocabulary: ModelVocabulary
    classes: np.ndarray  # For each symbol, its class's id in `ngrams`.
    counts: np.ndarray  # For each symbol; 1 for the markers.
    ngrams: NGramLanguageModel

    @derived
    def shares(self) -> np.ndarray:
        """P(symbol | its class)."""
        return self.counts / np.bincount(self.classes, self.counts)[self.classes]

    @derived
    def _by_class(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each class's symbols, and the running sums of their shares."""
        cuts = np.bincount(self.classes).cumsum()[:-1]
        groups = np.split(np.argsort(self.classes, kind="stable"), cuts)
        return [(ids, self.shares[ids].cumsum()) for ids in groups]

    def draw_word(self, class_id: int, rng: Any) -> int:
        ids, sums = self._by_class[class_id]
        return int(ids[pick(sums, rng)])

    def class_probs(self, context: np.ndarray) -> np.ndarray:
        return self.ngrams._distribution(self.classes.take(context))

    @derived
    def _ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """The symbols class by class, the commonest first, and where each class starts."""
        return np.lexsort((-self.counts, self.classes)), offsets_of(np.bincount(self.classes))

    @derived
    def _top_shares(self) -> np.ndarray:
        """The share of each class's commonest word, with zero for ``<s>`` and ``<unk>``."""
        ids, starts = self._ranked
        return self.shares[ids[starts[:-1]]] * (np.arange(len(starts) - 1) >= END)

    def shortlist(self, class_probs: np.ndarray, n: int) -> np.ndarray:
        """The top ``n`` words are among the first ``n`` of the classes that have the best words."""
        (ids, starts), best = self._ranked, class_probs * self._top_shares
        least = np.partition(best, -n)[-n] if n < len(best) else 0
        chosen = np.flatnonzero(best[END:] >= least) + END
        return ids[ranges(starts[chosen], np.minimum(starts[chosen + 1] - starts[chosen], n))]

    def tempered_sampler(self, temperature: float, rng: Any) -> Draw:
        """A power of a product is the product of the powers, so a class is still drawn first."""
        ids, starts = self._ranked
        counts = self.counts[ids]
        weights = (counts / counts[starts[:-1]].repeat(np.diff(starts))) ** (1 / temperature)
        totals = np.add.reduceat(weights, starts[:-1])

        def draw(context: np.ndarray) -> int | None:
            best = self.class_probs(context) * self._top_shares
            if not best.any():
                return None
            drawn = pick(((best / best.max()) ** (1 / temperature) * totals).cumsum(), rng)
            words = slice(starts[drawn], starts[drawn + 1])
            return int(ids[words][pick(weights[words].cumsum(), rng)])

        return draw


class ClassLanguageModel(LanguageModel):
    """P(word | history) = P(class | the classes of the history) P(word | class).

    The classes are found as in `WordClusterer`, and the first factor is a Kneser-Ney
    `NGramLanguageModel`. Having seen "on Monday", it expects "on Friday" too. It is at its best in
    a `LanguageModelMixture` with a model of words.

    Parameters
    ----------
    n_classes : int, default=300
        How many classes of words, up to 10,000.
    order : int, default=5
        The length of the longest n-grams of classes, from 1 to 32.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the clustering.
    n_jobs : int, optional
        Threads for scoring and smoothing.
    verbose : int, default=0
        Show progress while fitting.

    Attributes
    ----------
    classes_ : array
        The outcomes, as in every language model: the known words, ``</s>`` and ``<unk>``.
    vocabulary_ : mapping
        Each known word's place in ``classes_`` and in ``labels_``.
    labels_ : array of shape (n_words,)
        Each known word's class.
    estimator_ : NGramLanguageModel
        The model whose tokens are those classes.

    References
    ----------
    Brown, Della Pietra, deSouza, Lai and Mercer (1992), "Class-Based n-gram Models of Natural
    Language".

    Examples
    --------
    >>> X = [["el", "gato", "come"], ["un", "perro", "come"], ["el", "perro", "duerme"]]
    >>> lm = ClassLanguageModel(n_classes=3).fit(X)
    >>> [word for word, _ in lm.suggest(["un"], n=2)]
    ['perro', 'gato']
    """

    _state: FittedClasses

    def __init__(
        self,
        n_classes: int = 300,
        *,
        order: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_classes = n_classes
        self.order = order
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the words of a text, and count the n-grams of their classes.

        Parameters
        ----------
        X : iterable of sequences of tokens
            It is read once, and kept as numbers while fitting.
        y : ignored
        """
        check_number("n_classes", self.n_classes, 1, MAX_CLASSES, integer=True)
        check_number("order", self.order, 1, MAX_ORDER, integer=True)
        random = random_source(self.random_state)
        symbols, streams = new_symbols(), [np.empty(0, np.uint32)]
        for corpus in batches(X, self.verbose):
            streams.append(with_markers(symbols.add(corpus), corpus.offsets).stream)
        stream = np.concatenate(streams)
        offsets = np.append(np.flatnonzero(stream == START), len(stream))

        tokens = stream[(stream != START) & (stream != END)].view(np.int32)
        words = np.where(tokens == UNK, UNKNOWN, tokens - N_MARKERS)
        bigrams = count_bigrams(words, offsets_of(np.diff(offsets) - 2), len(symbols) - N_MARKERS)
        labels = find_classes(bigrams, self.n_classes, random, _PASSES, self.verbose)
        classes = _with_marker_classes(labels)

        ngrams = NGramLanguageModel(order=self.order, n_jobs=self.n_jobs)
        ngrams._fit_counts(_count_classes(classes, stream, offsets, self.order))
        counts = np.bincount(stream)[N_MARKERS:]
        self._state = _fitted_classes(symbols, classes, counts, ngrams)
        return self

    @property
    def labels_(self) -> np.ndarray:
        return self._fitted.classes[N_MARKERS:].astype(np.int32) - N_MARKERS

    @property
    def estimator_(self) -> NGramLanguageModel:
        return copy(self._fitted.ngrams)

    @property
    def _vocabulary(self) -> ModelVocabulary:
        return self._fitted.vocabulary

    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        fitted = self._state
        return fitted.ngrams._probabilities(fitted.classes.take(stream)) * fitted.shares.take(
            stream
        )

    def _matches(self, stream: np.ndarray) -> np.ndarray:
        rows = self._state.ngrams._matches(self._state.classes.take(stream))
        rows[0] *= self._state.shares.take(stream)
        return rows

    def _distribution(self, context: np.ndarray) -> np.ndarray:
        fitted = self._state
        return fitted.class_probs(context).take(fitted.classes) * fitted.shares

    def _candidates(self, context: np.ndarray, n: int, prefix: bytes) -> tuple[np.ndarray, ...]:
        fitted = self._state
        class_probs = fitted.class_probs(context)
        ids = fitted.vocabulary.opening_with(prefix) if prefix else fitted.shortlist(class_probs, n)
        return the_best(
            ids, class_probs.take(fitted.classes.take(ids)) * fitted.shares.take(ids), n
        )

    def _sampler(self, temperature: float, rng: Any, with_unknown: bool = False) -> Draw:
        fitted = self._state
        if temperature != 1:
            return fitted.tempered_sampler(temperature, rng)
        draw_class = fitted.ngrams._sampler(temperature, rng, with_unknown)

        def draw(context: np.ndarray) -> int | None:
            drawn = draw_class(fitted.classes.take(context))
            return None if drawn is None else fitted.draw_word(drawn, rng)

        return draw

    def _wider_state(self, n_foreign: int) -> FittedClasses:
        ngrams = self.estimator_
        tables = ngrams._tables.with_lower_floor(self._vocabulary.foreign_part(n_foreign))
        ngrams._state = FittedNGrams(ready_tables=tables)
        return replace(self._state, vocabulary=self._vocabulary.widened(n_foreign), ngrams=ngrams)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        return {
            "lexicon": self._vocabulary.symbols.to_bytes(),
            "labels": self.labels_,
            "counts": self._state.counts[N_MARKERS:],
            "estimator": self._state.ngrams,
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        symbols, ngrams = stored_symbols(state, "lexicon"), state.get("estimator")
        if not (isinstance(ngrams, NGramLanguageModel) and ngrams.__sklearn_is_fitted__()):
            raise ValueError("its 'estimator' is not a fitted n-gram model")
        shape = (len(symbols) - N_MARKERS,)
        labels = check_stored(state, "labels", np.int32, shape, 0, MAX_CLASSES - 1)
        if np.unique(labels).tolist() != list(range(len(ngrams.vocabulary_))):
            raise ValueError("its 'labels' are not the classes that its 'estimator' knows")
        counts = check_stored(state, "counts", np.int64, shape, 1)
        self._state = _fitted_classes(symbols, _with_marker_classes(labels), counts, ngrams)


def _with_marker_classes(labels: np.ndarray) -> np.ndarray:
    return np.append(np.arange(N_MARKERS), labels + N_MARKERS).astype(np.uint32)


def _fitted_classes(
    symbols: Vocabulary, classes: np.ndarray, word_counts: np.ndarray, ngrams: NGramLanguageModel
) -> FittedClasses:
    counts = np.append(np.ones(N_MARKERS, np.int64), word_counts)
    return FittedClasses(ModelVocabulary(symbols), classes, counts, ngrams)


def _count_classes(
    classes: np.ndarray, stream: np.ndarray, offsets: np.ndarray, order: int
) -> Iterator[NGramCounts]:
    """Count in parts of whole sentences, as counting takes far more memory than the text does."""
    symbols = Vocabulary([*MARKERS, *range(classes.max() + 1 - N_MARKERS)])
    cuts = offsets[offsets.searchsorted(np.arange(0, len(stream), TOKENS_PER_PART))]
    for first, stop in pairwise(np.unique([*cuts, len(stream)])):
        yield count_stream(symbols, classes.take(stream[first:stop]), order)
