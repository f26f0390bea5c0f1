"""From the counts of a text to tables: cut the vocabulary, smooth each order, prune."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skseq._base import Once, every_time
from skseq._corpus import Vocabulary
from skseq._immutable import derived
from skseq._ngram.markers import N_MARKERS, START, UNK
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.settings import Settings
from skseq._ngram.training.builder import take
from skseq._ngram.training.counts import NGramCounts, merge, restrict
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES, NGramsOfOrder, Smoother
from skseq._ngram.vocabulary import ModelVocabulary, lookup_either_way


@dataclass(frozen=True, eq=False)
class FittedNGrams:
    """Counts and the settings to smooth them by, or else tables that came from a file."""

    stack: tuple[NGramCounts, ...] = ()
    settings: Settings | None = None
    n_jobs: int | None = None
    # A file may hold counts without the words that the model cut. This many are then missing.
    n_cut_from_stack: int = 0
    # The `vocabulary` parameter that the settings spell, and its words at the time.
    vocabulary_source: tuple[Any, list[Any]] | None = None

    ready_tables: BackoffTables | None = None
    is_given: bool = False  # Whether some other program may have trained it.

    @derived
    def tables(self) -> BackoffTables:
        """The counts are smoothed on first use, so that small batches stay cheap."""
        return self.ready_tables or self.smoothed().tables

    def smoothed(self, once: Once = every_time) -> "FittedNGrams":
        """Smooth now, so that an error comes before the model is replaced."""
        assert self.settings is not None
        counts = merge(self.stack)
        tables = estimate(counts, self.settings, self.n_jobs, self.n_cut_from_stack, once)
        return replace(self, ready_tables=tables)

    @property
    def has_all_counts(self) -> bool:
        return bool(self.stack) and not self.n_cut_from_stack

    def spelt(self, vocabulary: Any) -> bytes | None:
        """The spelling of a ``vocabulary`` parameter, if it is unchanged since it was last read."""
        if self.settings is None or self.vocabulary_source is None:
            return None
        source, words = self.vocabulary_source
        return self.settings.vocabulary if vocabulary is source and list(source) == words else None


class Selection(NamedTuple):
    """The n-grams to smooth and those to keep, which do not depend on the smoother."""

    counts: NGramCounts  # With <unk> for the words that were cut.
    suffixes: np.ndarray
    keep: np.ndarray  # Whether pruning leaves each n-gram.
    kept: NGramCounts
    vocabulary: ModelVocabulary


def estimate(
    seen: NGramCounts, settings: Settings, n_jobs: int | None, n_cut_before: int, once: Once
) -> BackoffTables:
    """Smooth the counts of a text, from which ``n_cut_before`` words are already missing."""
    selection = once("selection", lambda: _select(seen, settings, n_jobs, n_cut_before))
    counts, _, keep, kept, vocabulary = selection
    smoother = SMOOTHER_CLASSES[settings.smoothing](settings)
    probs, weights = _smooth(selection, smoother, once)
    per_history = {"weights": weights, **smoother.per_history}
    if kept is not counts:
        probs = probs[keep]
        per_history = {name: values[keep[: len(values)]] for name, values in per_history.items()}
    others: dict[str, Any] = per_history | smoother.constants
    return BackoffTables(vocabulary, kept.trie, probs, counts=kept.values, **others)


def _select(seen: NGramCounts, settings: Settings, n_jobs: int | None, n_cut: int) -> Selection:
    symbols = choose_symbols(seen, settings)
    counts = seen if symbols is seen.symbols else restrict(seen, symbols)
    if not settings.open_vocabulary and counts.unigrams[UNK]:
        counts = _without_unknowns(counts)
    keep = _survivors(counts, settings.prune)
    kept = counts if keep.all() else counts.select(keep)
    if kept.symbols is not seen.symbols:
        ids = lookup_either_way(kept.symbols, seen.symbols.as_corpus())
        n_cut += int(np.count_nonzero(ids < 0))
    vocabulary = ModelVocabulary(kept.symbols, settings.open_vocabulary, n_cut, seen.symbols)
    return Selection(counts, counts.trie.suffixes(n_jobs), keep, kept, vocabulary)


def choose_symbols(seen: NGramCounts, settings: Settings) -> Vocabulary:
    """The words that the model is to know. Of equally common words, the first seen is kept."""
    if settings.vocabulary is not None:
        return Vocabulary.from_bytes(settings.vocabulary)
    counts = seen.unigrams[N_MARKERS:].astype(np.int64)
    kept = np.flatnonzero(counts >= settings.min_count)
    if settings.max_vocabulary is not None:
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[: settings.max_vocabulary]])
    if len(kept) == len(counts):
        return seen.symbols
    return seen.symbols.select(np.append(np.arange(N_MARKERS), kept + N_MARKERS))


def _without_unknowns(counts: NGramCounts) -> NGramCounts:
    """A closed vocabulary learns nothing from an n-gram that has an unknown word in it."""
    trie = counts.trie
    keep = trie.words != UNK
    for n in range(2, trie.order + 1):
        keep[trie.nodes(n)] &= keep[trie.nodes(n - 1)][trie.parents(n)]
    # Every symbol has a unigram, so that of <unk> stays, with a count of zero.
    keep[trie.nodes(1)] = True
    counts = counts.select(keep)
    counts.unigrams[UNK] = 0
    return counts


def _survivors(counts: NGramCounts, thresholds: list[int]) -> np.ndarray:
    """Which n-grams pruning keeps. It leaves the markers, and with a threshold of zero all."""
    keep = np.ones(len(counts.values), bool)
    for n, threshold in zip(range(1, counts.trie.order + 1), thresholds):
        if threshold:
            keep[counts.trie.nodes(n)] = counts.values[counts.trie.nodes(n)] > threshold
    keep[: N_MARKERS + 1] = True
    return keep


def _smooth(selection: Selection, smoother: Smoother, once: Once) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each n-gram and the weight of each history, before pruning."""
    counts, suffixes, keep, _, _ = selection
    trie, settings = counts.trie, smoother.settings
    is_outcome = keep[trie.nodes(1)].copy()
    is_outcome[[START, UNK]] = False, settings.open_vocabulary
    n_outcomes = int(is_outcome.sum()) + settings.n_unlisted

    values = smoother.prepare(counts, suffixes, n_outcomes)
    probs, weights = np.zeros(len(values)), np.empty(trie.n_histories)

    def parents(n: int) -> np.ndarray:
        return trie.parents(n).astype(np.uint32)

    n_opening = 0
    for n in range(1, trie.order + 1):
        nodes = trie.nodes(n)
        ngrams = NGramsOfOrder(
            n=n,
            counts=values[nodes],
            parents=once(("parents", n), partial(parents, n)),
            n_histories=trie.size(n - 1),
            lower=take(probs, suffixes[nodes]) if n > 1 else is_outcome / n_outcomes,
            pruned=np.flatnonzero(~keep[nodes]),
            n_opening=n_opening,
            n_outcomes=n_outcomes,
            once=once if values is counts.values else every_time,
        )
        probs[nodes], weights[trie.nodes(n - 1)] = smoother.smooth(ngrams)
        # <s> has the lowest id, so the n-grams that open with it come first in every order.
        n_opening = ngrams.opening.stop if n > 1 else 1
    weights[ROOT] = 1  # The floor is part of the unigrams' probabilities.
    return probs, weights
