"""Interpolation weights that make held-out events likely, found by EM.

Jelinek and Mercer (1980), "Interpolated Estimation of Markov Source Parameters from Sparse Data".
"""

import numpy as np

from skseq._corpus import offsets_of
from skseq._ngram.markers import START
from skseq._ngram.training.counts import NGramCounts

# A handful of weights needs no more events than this.
_MAX_EVENTS = 20_000
_MAX_ITERATIONS = 200
_TOLERANCE = 1e-5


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
