"""Discounts from counts of counts. Each has a fallback, for the small text that gives none."""

import numpy as np

# Katz trusts counts above this.
KATZ_LIMIT = 5
_FALLBACK = 0.5


def counts_of_counts(counts: np.ndarray, largest: int) -> np.ndarray:
    """n[r], how many n-grams have the count r, from zero to ``largest``."""
    return np.array([np.count_nonzero(counts == r) for r in range(largest + 1)], np.float64)


def absolute_discount(n: np.ndarray) -> float:
    """D = n1 / (n1 + 2 n2), as Ney, Essen and Kneser estimate it."""
    return float(n[1] / (n[1] + 2 * n[2])) if n[1] and n[2] else _FALLBACK


def modified_discounts(n: np.ndarray) -> np.ndarray:
    """D1, D2 and D3+ of Chen and Goodman: D_r = r - (r + 1) D n[r + 1] / n[r]."""
    r = np.arange(1, 4)
    if n[r].all():
        discounts = r - (r + 1) * absolute_discount(n) * n[r + 1] / n[r]
        if (discounts > 0).all():
            return discounts
    return _FALLBACK * r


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
