"""From the counts of a text to tables: cut the vocabulary, smooth each order, prune."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skseq._base import Once, every_time
from skseq._corpus import Vocabulary
from skseq._immutable import derived
from skseq._ngram.markers import N_MARKERS, UNK
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.settings import Settings
from skseq._ngram.training.builder import add_at, take
from skseq._ngram.training.counts import NGramCounts, merge, restrict
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES, NGramsOfOrder, Smoother, floor
from skseq._ngram.training.tuning import StatisticsInMemory, opening_nodes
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

    def smoothed(self, once: Once = every_time) -> FittedNGrams:
        """Smooth now, so that an error comes before the model is replaced."""
        assert self.settings is not None
        counts = merge(self.stack)
        tables = estimate(counts, self.settings, self.n_jobs, self.n_cut_from_stack, once)
        return replace(self, ready_tables=tables)

    def all_counts(self) -> tuple[NGramCounts, ...]:
        """The counts of the whole text so far, or none if some of them are lost."""
        if self.stack:
            return () if self.n_cut_from_stack else self.stack
        # A model that was built on disk has only its tables, which may lack nothing.
        kept = kept_counts(self.tables)
        if kept is None or self.tables.vocabulary.n_cut or not kept.is_whole:
            return ()
        return (kept.seen(),)

    def spelt(self, vocabulary: Any) -> bytes | None:
        """The spelling of a ``vocabulary`` parameter, if it is unchanged since it was last read."""
        if self.settings is None or self.vocabulary_source is None:
            return None
        source, words = self.vocabulary_source
        return self.settings.vocabulary if vocabulary is source and list(source) == words else None


def kept_counts(tables: BackoffTables) -> NGramCounts | None:
    if tables.counts is None:
        return None
    return NGramCounts(tables.vocabulary.symbols, tables.trie, tables.counts)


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
    columns = _smooth(selection, smoother, once)
    if kept is not counts:
        columns = {name: values[keep[: len(values)]] for name, values in columns.items()}
    fields: dict[str, Any] = columns | smoother.constants
    return BackoffTables(vocabulary, kept.trie, counts=kept.values, **fields)


def _select(seen: NGramCounts, settings: Settings, n_jobs: int | None, n_cut: int) -> Selection:
    symbols = choose_symbols(seen, settings)
    counts = seen if symbols is seen.symbols else restrict(seen, symbols)
    if not settings.open_vocabulary and counts.unigrams[UNK]:
        counts = _without_unknowns(counts)
    keep = np.ones(len(counts.values), bool)
    for n, threshold in enumerate(settings.prune[: counts.trie.order], 1):
        keep[counts.trie.nodes(n)] = survivors(counts.values[counts.trie.nodes(n)], n, threshold)
    kept = counts if keep.all() else counts.select(keep)
    if kept.symbols is not seen.symbols:
        ids = lookup_either_way(kept.symbols, seen.symbols.as_corpus())
        n_cut += int(np.count_nonzero(ids < 0))
    vocabulary = ModelVocabulary(kept.symbols, settings.open_vocabulary, n_cut, seen.symbols)
    return Selection(counts, counts.trie.suffixes(n_jobs), keep, kept, vocabulary)


def choose_symbols(seen: NGramCounts, settings: Settings) -> Vocabulary:
    """The words that the model is to know."""
    if settings.vocabulary is not None:
        return Vocabulary.from_bytes(settings.vocabulary)
    kept = common_words(seen.unigrams[N_MARKERS:].astype(np.int64), settings)
    if len(kept) == len(seen.symbols) - N_MARKERS:
        return seen.symbols
    return seen.symbols.select(np.append(np.arange(N_MARKERS), kept + N_MARKERS))


def common_words(counts: np.ndarray, settings: Settings) -> np.ndarray:
    """The places of the words that pass the cut-offs. Of equally common ones, the first is kept."""
    kept = np.flatnonzero(counts >= settings.min_count)
    if settings.max_vocabulary is None:
        return kept
    return np.sort(kept[np.argsort(-counts[kept], kind="stable")[: settings.max_vocabulary]])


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


def survivors(counts: np.ndarray, n: int, threshold: int, first: int = 0) -> np.ndarray:
    """Which n-grams pruning keeps, from index ``first`` on: the markers, and with zero all."""
    keep = counts > threshold if threshold else np.ones(len(counts), bool)
    if n == 1:
        keep[: max(N_MARKERS - first, 0)] = True
    return keep


def _adjusted(counts: NGramCounts, suffixes: np.ndarray) -> np.ndarray:
    """Kneser-Ney's counts: how many distinct words came before each n-gram."""
    adjusted = np.zeros_like(counts.values)
    add_at(adjusted, suffixes, np.ones_like(counts.values))
    # The longest n-grams, and those that open with <s>, have nothing before them to count.
    np.copyto(adjusted, counts.values, where=adjusted == 0)
    return adjusted


def _smooth(selection: Selection, smoother: Smoother, once: Once) -> dict[str, np.ndarray]:
    """The probability of each n-gram, the weight of each history and any extras, before pruning."""
    counts, suffixes, keep, _, _ = selection
    trie = counts.trie
    uniform, n_outcomes = floor(keep[trie.nodes(1)], smoother.settings)
    values = _adjusted(counts, suffixes) if smoother.counts_contexts else counts.values
    smoother.tune(StatisticsInMemory(counts, values, suffixes, n_outcomes))
    columns = {name: np.zeros(trie.n_histories) for name in ("weights", *smoother.extras)}
    columns["probs"], sums = np.zeros(len(values)), columns.get("score_sums")

    def parents(n: int) -> np.ndarray:
        return trie.parents(n).astype(np.uint32)

    for n, opening in enumerate([slice(0, 0), *opening_nodes(trie)[:-1]], 1):
        nodes, histories = trie.nodes(n), trie.nodes(n - 1)
        ngrams = NGramsOfOrder(
            n=n,
            counts=values[nodes],
            parents=once(("parents", n), partial(parents, n)),
            n_histories=trie.size(n - 1),
            lower=take(columns["probs"], suffixes[nodes]) if n > 1 else uniform,
            lower_sums=sums[suffixes[histories]] if n > 1 and sums is not None else None,
            pruned=np.flatnonzero(~keep[nodes]),
            n_opening=opening.stop - opening.start,
            n_outcomes=n_outcomes,
            once=once if values is counts.values else every_time,
        )
        for place, made in zip((nodes, histories), smoother.smooth(ngrams).columns()):
            for name in made:
                columns[name][place] = made[name]
    columns["weights"][ROOT] = 1  # The floor is part of the unigrams' probabilities.
    return columns
