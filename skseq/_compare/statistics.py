"""Intervals and tests. The unit is the sentence, because its tokens are not independent.

See Efron (1979), "Bootstrap methods: another look at the jackknife"; Yeh (2000), "More accurate
tests for the statistical significance of result differences"; and Holm (1979), "A simple
sequentially rejective multiple test procedure".
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse, stats

from skseq.metrics._tallies import Tally

CONFIDENCE, SIGNIFICANCE = 0.95, 0.05
_N_BOOTSTRAPS, _N_PERMUTATIONS, _BATCH = 1999, 9999, 500
# More sentences than this are dealt at random into as many groups, which then move as wholes.
# Sums over such groups are as independent as the sentences, and vary as much in total.
_MAX_GROUPS = 2000


def pooled(counts: Any, groups: np.ndarray) -> Any:
    """Add up the rows that have the same group number."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, rows))) @ counts


def _deal(n_sentences: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(n_sentences) % _MAX_GROUPS


def _is_finite(tally: Tally) -> bool:
    return bool(np.isfinite(tally.counts.sum()))


def intervals(tallies: list[Tally], rng: np.random.Generator) -> np.ndarray:
    """Percentile bootstrap intervals, one for each tally, all from the same resamples."""
    groups = _deal(tallies[0].counts.shape[0], rng)
    n_groups = groups.max() + 1
    if n_groups < 2:
        return np.full((len(tallies), 2), np.nan)
    tallies = [tally._replace(counts=pooled(tally.counts, groups)) for tally in tallies]

    def scores(drawn: np.ndarray, axis: int) -> np.ndarray:
        times_drawn = np.array([np.bincount(row, minlength=n_groups) for row in drawn], float)
        return np.array([tally.formula(times_drawn @ tally.counts) for tally in tallies])

    with np.errstate(invalid="ignore"), warnings.catch_warnings():
        # A resample that has none of the words in question has no score, and is left out.
        warnings.simplefilter("ignore", RuntimeWarning)
        resampled = stats.bootstrap(
            (np.arange(n_groups),),
            scores,
            n_resamples=_N_BOOTSTRAPS,
            batch=_BATCH,
            method="percentile",
            rng=rng,
        ).bootstrap_distribution
        bounds = np.nanquantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=1).T
    bounds[[not _is_finite(tally) for tally in tallies]] = np.nan
    return bounds


def permutation_p_value(a: Tally, b: Tally, rng: np.random.Generator) -> float:
    """How often swapping two systems' outputs, sentence by sentence, gives so wide a gap."""
    if not (_is_finite(a) and _is_finite(b)) or np.isnan(a.value() - b.value()):
        return np.nan
    change = b.counts - a.counts
    differing = np.flatnonzero(abs(change).sum(axis=1))
    if len(differing) < 2:
        return 1.0
    change = pooled(change[differing], _deal(len(differing), rng))
    a_totals, b_totals = a.counts.sum(axis=0), b.counts.sum(axis=0)

    def gap(swapped: np.ndarray, axis: int) -> np.ndarray:
        moved = swapped.astype(float) @ change
        # Rounding keeps gaps that are equal on paper equal here.
        return np.abs(a.formula(a_totals + moved) - a.formula(b_totals - moved)).round(12)

    # The same test as scipy.stats.permutation_test, which would sort to toss each coin.
    result = stats.monte_carlo_test(
        np.zeros(change.shape[0]),
        lambda size: rng.integers(2, size=size, dtype=bool),
        gap,
        n_resamples=_N_PERMUTATIONS,
        batch=_BATCH,
        alternative="greater",
    )
    return float(result.pvalue)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Correct for testing many pairs: the i-th smallest of m is multiplied by m - i, from 0."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = p_values.copy()
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
