"""The parameters that a smoother chooses for itself when the user gives none.

Discounts come from counts of counts, each with a fallback for the small text that gives none.
Interpolation weights are those that make held-out events likely, found by EM: see Jelinek and
Mercer (1980), "Interpolated Estimation of Markov Source Parameters from Sparse Data".
"""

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


def counts_of_counts(trie: NGramTrie, counts: np.ndarray, largest: int) -> np.ndarray:
    """For each order, n[r]: how many n-grams have the count r, from zero to ``largest``."""
    orders = (counts[trie.nodes(order)] for order in range(1, trie.order + 1))
    return np.array([[np.count_nonzero(c == r) for r in range(largest + 1)] for c in orders])


def lmplz_tallies(counts: NGramCounts, adjusted: np.ndarray, suffixes: np.ndarray) -> np.ndarray:
    """Counts of Kneser-Ney's adjusted counts, exactly as KenLM's lmplz takes them.

    It tallies one n-gram of each lower order by its plain count: the last, when they are sorted
    from their final word backwards. Where few n-grams are rare, that shows in the probabilities.
    See Heafield et al. (2013), "Scalable Modified Kneser-Ney Language Model Estimation".
    """
    trie, r = counts.trie, np.arange(5)
    tallies = counts_of_counts(trie, adjusted, 4)
    last = 1 + np.flatnonzero(counts.unigrams)[-1:]
    for order in range(1, trie.order):
        if len(last):
            tallies[order - 1] += r == counts.values[last]
            tallies[order - 1] -= r == adjusted[last]
            longer = np.flatnonzero(suffixes[trie.nodes(order + 1)] == int(last[0]))
            last = trie.starts[order + 1] + longer[-1:]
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


def deleted_lambdas(counts: NGramCounts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
    """Lambdas for interpolation, with each event held out of its own counts in turn."""
    estimates, usable = _left_out_estimates(counts, suffixes, n_outcomes)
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


def _left_out_estimates(
    counts: NGramCounts, suffixes: np.ndarray, n_outcomes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Orders × events: (c(hw) - 1) / (c(h) - 1), and whether any of c(h) is left."""
    trie, values = counts.trie, counts.values
    # An event is counted in full by a longest n-gram, or by a shorter one that opens with <s>.
    events, opening = np.zeros(len(values), np.int64), slice(START + 1, START + 2)
    events[trie.nodes(trie.order)] = values[trie.nodes(trie.order)]
    for _ in range(trie.order - 1):
        opening = slice(trie.first[opening.start], trie.first[opening.stop])
        events[opening] = values[opening]
    ends = np.cumsum(events, out=events)
    picks = np.linspace(0, ends[-1], min(ends[-1], _MAX_EVENTS), endpoint=False)
    nodes = np.searchsorted(ends, picks.astype(np.int64), "right")

    cumulative = offsets_of(values)
    estimates = np.empty((trie.order, len(nodes)))
    usable = np.ones(estimates.shape, bool)
    for n in range(trie.order, 1, -1):
        histories = np.searchsorted(trie.first, nodes.astype(np.uint32), "right") - 1
        others = cumulative[trie.first[histories + 1]] - cumulative[trie.first[histories]] - 1
        usable[n - 1] = others > 0
        estimates[n - 1] = (values[nodes] - 1) / np.maximum(others, 1)
        nodes = np.where(nodes >= trie.starts[n], suffixes[nodes], nodes)
    n_events, n_types = int(counts.unigrams.sum()), np.count_nonzero(counts.unigrams)
    estimates[0] = (values[nodes] - 1 + n_types / n_outcomes) / (n_events - 1 + n_types)
    return estimates, usable
