"""From the counts of a text to tables: cut the vocabulary, smooth each order, prune."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skseq._corpus import Vocabulary
from skseq._ngram.counts import Counts, merge, restrict
from skseq._ngram.kernels import N_MARKERS, ROOT, START, UNK
from skseq._ngram.level import Level
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.settings import Settings
from skseq._ngram.smoothing import SMOOTHER_CLASSES, Findings
from skseq._ngram.tables import Tables


class Estimate(NamedTuple):
    tables: Tables
    counts: np.ndarray  # Beside the tables' own trie, so after cutting and pruning.
    findings: Findings


@dataclass
class Training:
    """All that a model has counted. It is smoothed on first use, so small batches stay cheap."""

    settings: Settings
    stack: list[Counts]
    n_jobs: int | None = None
    _estimates: dict[int, Estimate] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Counts:
        self.stack = [merge(self.stack)]
        return self.stack[0]

    def estimate(self, order: int | None = None) -> Estimate:
        """The model, or the one that the same text gives at a lower order."""
        order = order or self.settings.order
        if order not in self._estimates:
            settings = self.settings._replace(order=order)
            self._estimates[order] = estimate(self.counts.truncate(order), settings, self.n_jobs)
        return self._estimates[order]

    def score_sum(self, context: np.ndarray) -> float:
        """Σ_w S(w | context), which is 1 except under stupid backoff."""
        tables, _, findings = self.estimate()
        if findings.score_sums is None:
            return 1.0
        longest = tables.histories(context)[0]
        length = np.searchsorted(tables.trie.starts, longest, "right") - 1
        n_unseen = min(len(context), tables.trie.order - 1) - length
        return float(self.settings.backoff**n_unseen * findings.score_sums[longest])


def choose_lexicon(seen: Counts, settings: Settings) -> Vocabulary:
    """The words that the model is to know. Of equally common words, the first seen is kept."""
    if settings.vocabulary is not None:
        return Vocabulary.from_bytes(settings.vocabulary)
    counts = seen.unigrams[N_MARKERS:].astype(np.int64)
    kept = np.flatnonzero(counts >= settings.min_count)
    if settings.max_vocabulary is not None:
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[: settings.max_vocabulary]])
    if len(kept) == len(counts):
        return seen.lexicon
    return seen.lexicon.select(np.append(np.arange(N_MARKERS), kept + N_MARKERS))


def estimate(seen: Counts, settings: Settings, n_jobs: int | None) -> Estimate:
    lexicon = choose_lexicon(seen, settings)
    counts = seen if lexicon is seen.lexicon else restrict(seen, lexicon)
    if not settings.open_vocabulary and counts.unigrams[UNK]:
        counts = _without_unknowns(counts)

    keep = _survivors(counts, settings.prune)
    probs, weights, findings = _smooth(counts, keep, settings, n_jobs)
    if not keep.all():
        counts, probs, is_history = counts.select(keep), probs[keep], keep[: len(weights)]
        weights = weights[is_history]
        if findings.score_sums is not None:
            findings.score_sums = findings.score_sums[is_history]
    outcomes = Outcomes(counts.lexicon, settings.open_vocabulary, seen.lexicon)
    return Estimate(Tables(outcomes, counts.trie, probs, weights), counts.values, findings)


def _without_unknowns(counts: Counts) -> Counts:
    """A closed vocabulary learns nothing from an n-gram that has an unknown word in it."""
    trie = counts.trie
    keep = trie.words != UNK
    for n in range(2, trie.order + 1):
        keep[trie.level(n)] &= keep[trie.level(n - 1)][trie.parents(n)]
    keep[UNK + 1] = True
    counts = counts.select(keep)
    counts.unigrams[UNK] = 0
    return counts


def _survivors(counts: Counts, thresholds: list[int]) -> np.ndarray:
    """Which n-grams pruning keeps. It leaves the markers, and with a threshold of zero all."""
    keep = np.ones(len(counts.values), bool)
    for n, threshold in zip(range(1, counts.trie.order + 1), thresholds):
        if threshold:
            keep[counts.trie.level(n)] = counts.values[counts.trie.level(n)] > threshold
    keep[: N_MARKERS + 1] = True
    return keep


def _smooth(
    counts: Counts, keep: np.ndarray, settings: Settings, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, Findings]:
    trie = counts.trie
    is_outcome = keep[trie.level(1)].copy()
    is_outcome[[START, UNK]] = False, settings.open_vocabulary
    n_outcomes = int(is_outcome.sum())

    suffixes = trie.suffixes(n_jobs)
    smoother = SMOOTHER_CLASSES[settings.smoothing](settings)
    values = smoother.prepare(counts, suffixes, n_outcomes)
    probs, weights = np.zeros(len(values)), np.empty(trie.n_histories)
    n_opening = 0
    for n in range(1, trie.order + 1):
        nodes = trie.level(n)
        level = Level(
            n=n,
            counts=values[nodes],
            parents=trie.parents(n),
            n_histories=trie.size(n - 1),
            lower=probs.take(suffixes[nodes]) if n > 1 else is_outcome / n_outcomes,
            pruned=np.flatnonzero(~keep[nodes]),
            n_opening=n_opening,
            n_outcomes=n_outcomes,
        )
        probs[nodes], weights[trie.level(n - 1)] = smoother.smooth(level)
        n_opening = int(np.searchsorted(level.parents, n_opening)) if n > 1 else 1
    weights[ROOT] = 1  # The floor is part of the unigrams' probabilities.
    return probs, weights, smoother.findings
