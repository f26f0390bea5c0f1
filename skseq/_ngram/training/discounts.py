"""Discounts from counts of counts. Each has a fallback, for the small text that gives none."""

import numpy as np

from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.training.counts import NGramCounts

# Katz trusts counts above this.
KATZ_LIMIT = 5
_FALLBACK = 0.5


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
