"""Viterbi's step in a plain first-order model, where every tag is a candidate at every position."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import offsets_of
from skseq._hmm.lattice import Lattice
from skseq._native.jit import helper
from skseq._native.simd import (
    LANES,
    aligned,
    at_least,
    larger,
    largest,
    load,
    lowest_bit,
    spread,
    store,
)

# Under this share of peaks, visiting them beats sweeping whole rows with vector instructions.
_SPARSE = 0.15
# Up to this many tags, it is quick to compare every pair of rows in every column.
_FEW_TAGS = 128


class LogMatrix(NamedTuple):
    """log P(tag | previous tag), and what lets a step skip most of it and stay exact."""

    rows: np.ndarray
    columns: np.ndarray
    catch_up: np.ndarray  # [leader, r]: the most that any arc from r gains on the leader's.
    # With many tags most of a smoothed row equals its lowest value. The rest are its peaks.
    lowest: np.ndarray
    peak_starts: np.ndarray
    peak_tags: np.ndarray


def log_matrix(matrix: np.ndarray) -> LogMatrix:
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(matrix)
        lowest = logs.min(axis=1)
        if len(logs) <= _FEW_TAGS:
            catch_up = np.fmax.reduce(logs - logs[:, None], axis=2)
        else:
            catch_up = logs.max(axis=1) - lowest[:, None]
    is_peak = logs > lowest[:, None]
    if is_peak.mean() > _SPARSE:
        is_peak = is_peak[:0]
    peaks = offsets_of(is_peak.sum(axis=1)), np.nonzero(is_peak)[1].astype(np.uint16)
    return LogMatrix(aligned(logs), logs.T.copy(), catch_up, lowest, *peaks)


@helper
def plain_step(lattice: Lattice, logs: LogMatrix, i: int, margin: float) -> None:
    """Fill position ``i`` with δ, skipping each state whose every arc loses to the leader's."""
    scores, live, size = lattice.scores, lattice.live, len(logs.lowest)
    before, after = (i - 1) * size, i * size
    leader, lead = _best(scores, before, logs.columns, 0, size, 0)
    n_live = bits = 0
    for r in range(0, size, LANES):
        score = load(scores, before + r, size - r, -np.inf)
        hope = score + load(logs.catch_up, leader * size + r, size - r, 0.0)
        bits |= (at_least(hope, lead) & at_least(score, -1e300)) << (r & 63)
        if r + LANES >= size or not (r + LANES) & 63:  # List them 64 at a time.
            while bits:
                live[uint64(n_live)] = (r & ~63) + lowest_bit(bits)
                n_live, bits = n_live + 1, bits & (bits - 1)

    is_sparse = len(logs.peak_starts) > 1
    if is_sparse:
        _visit_peaks(scores[before:after], scores[after : after + size], live[:n_live], logs)
    for j in range(0, size, LANES):
        best = load(scores, after + j, (size - j) * is_sparse, -np.inf)
        for row in live[: 0 if is_sparse else n_live]:
            arcs = load(logs.rows, row * logs.rows.shape[1] + j, LANES, 0.0)
            best = larger(best, arcs + scores[uint64(before + row)])
        store(scores, after + j, size - j, best + load(lattice.emissions, after + j, size - j, 0.0))
    if margin > -np.inf:
        cutoff = _best(scores, after, logs.columns, 0, size, 0)[1] + margin
        for state in range(after, after + size):
            scores[state] = scores[state] if scores[state] > cutoff else -np.inf


@helper
def _visit_peaks(before: np.ndarray, after: np.ndarray, live: np.ndarray, logs: LogMatrix) -> None:
    assured = -np.inf
    for r in live:
        assured = max(assured, before[r] + logs.lowest[r])
    for j in range(len(after)):
        after[j] = assured
    for r in live:
        for j in logs.peak_tags[logs.peak_starts[r] : logs.peak_starts[r + 1]]:
            after[j] = max(after[j], before[r] + logs.rows[r, j])


@helper
def plain_predecessor(lattice: Lattice, logs: LogMatrix, i: int, tag: int) -> int:
    """Find a back-pointer again, which is cheaper than keeping them all."""
    size = len(logs.lowest)
    return _best(lattice.scores, (i - 1) * size, logs.columns, tag * size, size, 1)[0]


@helper
def _best(
    scores: np.ndarray, first: int, arcs: np.ndarray, first_arc: int, size: int, add_arcs: int
) -> tuple[int, float]:
    """The first place and the value of the largest score, or of the largest score + arc."""
    lanes = spread(-np.inf)
    for r in range(0, size, LANES):
        arc = load(arcs, first_arc + r, (size - r) * add_arcs, 0.0)
        lanes = larger(lanes, load(scores, first + r, size - r, -np.inf) + arc)
    best, place = largest(lanes), 0
    for r in range((size - 1) // LANES * LANES, -1, -LANES):  # Backwards, so no branch is needed.
        arc = load(arcs, first_arc + r, (size - r) * add_arcs, 0.0)
        bits = at_least(load(scores, first + r, size - r, -np.inf) + arc, best)
        place = r + lowest_bit(bits) if bits else place
    return place, best
