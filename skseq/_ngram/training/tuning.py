"""The parameters that a smoother chooses for itself when the user gives none.

Discounts come from counts of counts, each with a fallback for the small text that gives none.
Interpolation weights are those that make held-out events likely, found by EM: see Jelinek and
Mercer (1980), "Interpolated Estimation of Markov Source Parameters from Sparse Data".
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skseq._corpus import offsets_of
from skseq._ngram.markers import START
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.training.counts import NGramCounts

# Katz trusts counts above this.
KATZ_LIMIT = 5
_FALLBACK = 0.5
# A handful of weights needs no more events than this.
_MAX_EVENTS = 20_000
_MAX_ITERATIONS = 200
_TOLERANCE = 1e-5


class Events(NamedTuple):
    """Some events of a text, one in each column. Row n - 1 has what the n-grams say of them."""

    counts: np.ndarray  # c(hw)
    totals: np.ndarray  # c(h)
    n_types: int  # How many distinct outcomes the text has,
    n_outcomes: int  # and the model.


class Statistics(Protocol):
    """What a smoother may ask about the counts, whether they are in memory or in shards."""

    def tallies(self, largest: int) -> np.ndarray:
        """For each order, `tally` of the counts that are to be smoothed."""

    def last_ngrams(self) -> list[tuple[int, int]]:
        """The plain and the adjusted count of the last n-gram of each order but the highest.

        That is the last when they are sorted from their final word backwards. The list stops
        where nothing came before that n-gram.
        """

    def events(self) -> Events:
        """The events at `evenly_spaced` places, when they are sorted as the trie's nodes are."""


def tally(counts: np.ndarray, largest: int) -> list[int]:
    """n[r]: how many n-grams have the count r, from zero to ``largest``."""
    return [int(np.count_nonzero(counts == r)) for r in range(largest + 1)]


def evenly_spaced(n_events: int) -> np.ndarray:
    return np.linspace(0, n_events, min(n_events, _MAX_EVENTS), endpoint=False).astype(np.int64)


def event_counts(trie: NGramTrie, counts: np.ndarray) -> np.ndarray:
    """An event is counted in full by a longest n-gram, or by a shorter one that opens with <s>."""
    events = np.zeros(len(counts), np.int64)
    events[trie.nodes(trie.order)] = counts[trie.nodes(trie.order)]
    for opening in opening_nodes(trie)[1:]:
        events[opening] = counts[opening]
    return events


def opening_nodes(trie: NGramTrie) -> list[slice]:
    """In each order, the n-grams that open with ``<s>``. It has the lowest id, so they lead."""
    nodes = [slice(1, 2 if trie.words[1] == START else 1)]
    while len(nodes) < trie.order:
        nodes.append(slice(int(trie.first[nodes[-1].start]), int(trie.first[nodes[-1].stop])))
    return nodes


@dataclass
class StatisticsInMemory:
    counts: NGramCounts
    to_smooth: np.ndarray  # The plain counts, or Kneser-Ney's adjusted ones.
    suffixes: np.ndarray
    n_outcomes: int

    def tallies(self, largest: int) -> np.ndarray:
        trie = self.counts.trie
        orders = range(1, trie.order + 1)
        return np.array([tally(self.to_smooth[trie.nodes(n)], largest) for n in orders])

    def last_ngrams(self) -> list[tuple[int, int]]:
        trie, found = self.counts.trie, []
        candidates = 1 + np.flatnonzero(self.counts.unigrams)
        for n in range(2, trie.order + 1):
            if len(candidates):
                last = int(candidates[-1])
                found.append((self.counts.values[last], self.to_smooth[last]))
                candidates = trie.starts[n] + np.flatnonzero(self.suffixes[trie.nodes(n)] == last)
        return found

    def events(self) -> Events:
        trie, values = self.counts.trie, self.counts.values
        ends = event_counts(trie, values)
        nodes = ends.cumsum(out=ends).searchsorted(evenly_spaced(ends[-1]), "right")
        cumulative = offsets_of(values)
        counts, totals = np.empty((2, trie.order, len(nodes)), np.int64)
        for n in range(trie.order, 0, -1):
            histories = trie.parents_of(nodes)
            counts[n - 1] = values[nodes]
            totals[n - 1] = (
                cumulative[trie.first[histories + 1]] - cumulative[trie.first[histories]]
            )
            nodes = np.where(nodes >= trie.starts[n], self.suffixes[nodes], nodes)
        return Events(counts, totals, int(np.count_nonzero(self.counts.unigrams)), self.n_outcomes)


def lmplz_tallies(statistics: Statistics) -> np.ndarray:
    """Counts of Kneser-Ney's adjusted counts, exactly as KenLM's lmplz takes them.

    It tallies the last n-gram of each lower order by its plain count. Where few n-grams are rare,
    that shows in the probabilities. See Heafield et al. (2013), "Scalable Modified Kneser-Ney
    Language Model Estimation".
    """
    tallies, r = statistics.tallies(4), np.arange(5)
    for of_order, (plain, adjusted) in zip(tallies, statistics.last_ngrams()):
        of_order += r == plain
        of_order -= r == adjusted
    return tallies


def absolute_discount(n: np.ndarray) -> float:
    """D = n1 / (n1 + 2 n2), as Ney, Essen and Kneser (1994) estimate it."""
    return float(n[1] / (n[1] + 2 * n[2])) if n[1] and n[2] else _FALLBACK


def modified_discounts(tallies: np.ndarray) -> list[np.ndarray]:
    """D1, D2 and D3+ of Chen and Goodman (1998): D_r = r - (r + 1) D n[r + 1] / n[r]."""
    r = np.arange(1, 4)
    estimates = []
    for n in tallies:
        if n[r].all():
            estimates.append(r - (r + 1) * absolute_discount(n) * n[r + 1] / n[r])
        else:
            estimates.append(np.zeros(len(r)))  # Undefined, so this order falls back below.
    if np.min(estimates) > 0:
        return estimates
    # On a text this small, D3+ = 3 would also rank a word seen three times under one seen once.
    return [d if ((d > 0) & (d < r)).all() else _FALLBACK * r for d in estimates]


def good_turing_discounts(n: np.ndarray) -> np.ndarray:
    """What Katz takes from the counts 1 to 5: r (1 - d_r), with r* = (r + 1) n[r + 1] / n[r].

    d_r = (r*/r - A) / (1 - A), where A = (K + 1) n[K + 1] / n[1] leaves counts above K whole.
    K is the largest limit for which every d_r lies between 0 and 1.
    """
    for limit in range(KATZ_LIMIT, 1, -1):
        r = np.arange(1, limit + 1)
        if n[r].all() and (above := (limit + 1) * n[limit + 1] / n[1]) < 1:
            ratios = ((r + 1) * n[r + 1] / (r * n[r]) - above) / (1 - above)
            if ((ratios > 0) & (ratios < 1)).all():
                return np.pad(r * (1 - ratios), (0, KATZ_LIMIT - limit))
    return np.full(KATZ_LIMIT, _FALLBACK)


def mixture_weights(probs: np.ndarray) -> np.ndarray:
    """The weights of the rows of ``probs`` (models × events) whose sum has the most likelihood."""
    weights = np.full(len(probs), 1 / len(probs))
    probs = probs[:, probs.any(axis=0)]
    for _ in range(5 * _MAX_ITERATIONS if probs.size else 0):
        gains = probs @ (1 / (weights @ probs)) / probs.shape[1]
        weights *= gains
        # No weights can add more than log(max gain) to the mean log-likelihood.
        if gains.max() < 1 + _TOLERANCE:
            break
    return weights / weights.sum()


def deleted_lambdas(events: Events) -> np.ndarray:
    """Lambdas for interpolation, with each event held out of its own counts in turn."""
    counts, others = events.counts - 1, events.totals - 1
    estimates, usable = counts / np.maximum(others, 1), others > 0
    # The unigrams stand on Witten and Bell's floor, so they are always usable.
    estimates[0] = (counts[0] + events.n_types / events.n_outcomes) / (others[0] + events.n_types)
    usable[0] = True
    order = len(estimates)
    # P_n = share_n f_n + (1 - share_n) P_(n-1), or just P_(n-1) where the history is unseen.
    shares = np.array([1.0] + [0.5] * (order - 1))
    for _ in range(_MAX_ITERATIONS):
        posteriors = _lambdas_of(shares[:, None] * usable) * estimates
        posteriors /= posteriors.sum(axis=0)
        reached = np.cumsum(posteriors, axis=0) * usable
        # One imagined event on each side keeps every order in play.
        previous, shares = shares, (posteriors.sum(axis=1) + 1) / (reached.sum(axis=1) + 2)
        shares[0] = 1
        if np.abs(shares - previous).max() < 10 * _TOLERANCE:
            break
    return _lambdas_of(shares)


def _lambdas_of(shares: np.ndarray) -> np.ndarray:
    """Each order takes its share of what the orders above it leave."""
    lambdas, left = np.empty_like(shares), 1.0
    for n in reversed(range(len(shares))):
        lambdas[n] = left * shares[n]
        left = left - lambdas[n]
    return lambdas
