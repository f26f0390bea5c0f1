"""From the counts of a text to tables: cut the vocabulary, smooth each order, prune."""

from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._ngram.markers import N_MARKERS, START, UNK
from skseq._ngram.numerals import lookup_either_way
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.settings import Settings
from skseq._ngram.training.counts import NGramCounts, restrict
from skseq._ngram.training.one_order import NGramsOfOrder
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES, Smoother
from skseq._ngram.vocabulary import ModelVocabulary


def estimate(
    seen: NGramCounts, settings: Settings, n_jobs: int | None = None, n_cut_before: int = 0
) -> BackoffTables:
    """Smooth the counts of a text, from which ``n_cut_before`` words are already missing."""
    symbols = choose_symbols(seen, settings)
    counts = seen if symbols is seen.symbols else restrict(seen, symbols)
    if not settings.open_vocabulary and counts.unigrams[UNK]:
        counts = _without_unknowns(counts)

    keep = _survivors(counts, settings.prune)
    smoother = SMOOTHER_CLASSES[settings.smoothing](settings)
    probs, weights = _smooth(counts, keep, smoother, n_jobs)
    per_history = {"weights": weights, **smoother.per_history}
    if not keep.all():
        counts, probs = counts.select(keep), probs[keep]
        per_history = {name: values[keep[: len(values)]] for name, values in per_history.items()}

    n_cut = n_cut_before
    if counts.symbols is not seen.symbols:
        ids = lookup_either_way(counts.symbols, seen.symbols.as_corpus())
        n_cut += int(np.count_nonzero(ids < 0))
    vocabulary = ModelVocabulary(counts.symbols, settings.open_vocabulary, n_cut, seen.symbols)
    others: dict[str, Any] = per_history | smoother.constants
    return BackoffTables(vocabulary, counts.trie, probs, counts=counts.values, **others)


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


def _smooth(
    counts: NGramCounts, keep: np.ndarray, smoother: Smoother, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each n-gram and the weight of each history, before pruning."""
    trie, settings = counts.trie, smoother.settings
    is_outcome = keep[trie.nodes(1)].copy()
    is_outcome[[START, UNK]] = False, settings.open_vocabulary
    n_outcomes = int(is_outcome.sum()) + settings.n_unlisted

    suffixes = trie.suffixes(n_jobs)
    values = smoother.prepare(counts, suffixes, n_outcomes)
    probs, weights = np.zeros(len(values)), np.empty(trie.n_histories)
    n_opening = 0
    for n in range(1, trie.order + 1):
        nodes = trie.nodes(n)
        ngrams = NGramsOfOrder(
            n=n,
            counts=values[nodes],
            parents=trie.parents(n),
            n_histories=trie.size(n - 1),
            lower=probs.take(suffixes[nodes]) if n > 1 else is_outcome / n_outcomes,
            pruned=np.flatnonzero(~keep[nodes]),
            n_opening=n_opening,
            n_outcomes=n_outcomes,
        )
        probs[nodes], weights[trie.nodes(n - 1)] = smoother.smooth(ngrams)
        # <s> has the lowest id, so the n-grams that open with it come first in every order.
        n_opening = int(np.searchsorted(ngrams.parents, n_opening)) if n > 1 else 1
    weights[ROOT] = 1  # The floor is part of the unigrams' probabilities.
    return probs, weights
