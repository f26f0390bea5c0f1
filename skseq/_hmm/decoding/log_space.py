"""Forward-backward in logarithms, where nothing can underflow.

It takes an exponential for each arc, so it serves only the trellis, and the few sentences that
the scaled algorithm in ``forward_backward`` cannot vouch for. Each position is still shifted so
that its α sum to 1. Otherwise the logarithms of a long sentence would grow, and lose digits.
"""

import math
from typing import Any

import numpy as np

from skseq._hmm.decoding import steps
from skseq._hmm.decoding.forward_backward import ExpectedCounts, add_to_entries
from skseq._hmm.decoding.lattice import (
    Batch,
    Beam,
    Lattice,
    count_positions,
    set_start,
    states,
    tightened,
)
from skseq._native.jit import helper, kernel
from skseq._native.simd import total


@helper
def _log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))"""
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 50 else high


@helper
def _emission(model: Any, lattice: Lattice, state: int) -> float:
    return total(steps.emissions_from(model, lattice, state, 1))


@helper(forceinline=False)
def _forward(model: Any, lattice: Lattice, batch: Batch, sentence: int, beam: Beam) -> float:
    """Fill the lattice with log α, and return the sentence's log-likelihood."""
    steps.lay_out(model, lattice, batch, sentence, 0.0)
    set_start(lattice, -np.inf, 0.0)
    log_likelihood = 0.0
    for i in range(1, count_positions(batch, sentence)):
        before, after = lattice.scores[states(lattice, i - 1)], lattice.scores[states(lattice, i)]
        n_rows, n_groups, width = steps.step_shape(model, lattice, i)
        scale = best = -np.inf
        for group in range(n_groups):
            steps.fill_arcs(model, lattice, i, group)
            for j in range(width):
                state, inflow = group * width + j, -np.inf
                for r in range(n_rows):
                    inflow = _log_add(inflow, before[r * n_groups + group] + lattice.arcs[r, j])
                after[state] = inflow + _emission(model, lattice, lattice.first_state[i] + state)
                scale, best = _log_add(scale, after[state]), max(best, after[state])
        if scale == -np.inf:
            return scale
        cutoff = -np.inf
        if beam.ratio and len(after) > beam.spare:
            cutoff = min(tightened(after, best + math.log(beam.ratio), best, True), best)
        for state in range(len(after)):
            after[state] = after[state] - scale if after[state] >= cutoff else -np.inf
        lattice.scales[i] = scale
        log_likelihood += scale
    return log_likelihood


@helper(forceinline=False)
def _forward_to_the_end(
    model: Any, lattice: Lattice, batch: Batch, sentence: int, beam: Beam
) -> float:
    """The beam may drop the only path. If it does, go again without it."""
    log_likelihood = _forward(model, lattice, batch, sentence, beam)
    if log_likelihood == -np.inf and beam.ratio:
        return _forward(model, lattice, batch, sentence, Beam(0.0, beam.spare))
    return log_likelihood


@helper(forceinline=False)
def _backward(
    model: Any,
    lattice: Lattice,
    betas: np.ndarray,
    last: int,
    every_state: bool,
    xi: np.ndarray | None,
) -> None:
    """Fill ``betas`` with log β, and add each arc's posterior to ``xi``.

    Paths through states that α never reached are left out, unless ``every_state`` is set.
    """
    alpha = lattice.scores
    for state in range(lattice.first_state[last + 1]):
        betas[state] = 0.0 if state >= lattice.first_state[last] else -np.inf
    for i in range(last, 0, -1):
        n_rows, n_groups, width = steps.step_shape(model, lattice, i)
        for group in range(n_groups):
            steps.fill_arcs(model, lattice, i, group)
            for j in range(width):
                target = lattice.first_state[i] + group * width + j
                if alpha[target] == -np.inf and not every_state:
                    continue
                ahead = betas[target] + _emission(model, lattice, target) - lattice.scales[i]
                for r in range(n_rows):
                    source = lattice.first_state[i - 1] + r * n_groups + group
                    onward = lattice.arcs[r, j] + ahead
                    betas[source] = _log_add(betas[source], onward)
                    if xi is not None:
                        xi[r, j] += math.exp(alpha[source] + onward)


@helper
def _to_posteriors(lattice: Lattice, betas: np.ndarray, last: int) -> None:
    """Leave the logarithms, such that α · β is the posterior, as in the scaled algorithm."""
    for state in range(lattice.first_state[last + 1]):
        lattice.scores[state], betas[state] = math.exp(lattice.scores[state] + betas[state]), 1.0


@kernel
def redo_in_logs(
    model: Any,
    batch: Batch,
    beam: Beam,
    log_likelihoods: np.ndarray,
    posteriors: np.ndarray | None,
    expected: ExpectedCounts | None,
) -> None:
    """Do what `sum_paths` does, for each sentence that it left with NaN."""
    lattice = steps.new_lattice(model, batch)
    betas = np.empty(len(lattice.scores), np.float64)
    for s in range(len(log_likelihoods)):
        if not np.isnan(log_likelihoods[s]):
            continue
        first, length = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s]
        log_likelihoods[s] = _forward_to_the_end(model, lattice, batch, s, beam)
        if log_likelihoods[s] == -np.inf:
            continue
        if posteriors is not None:
            _backward(model, lattice, betas, length + 1, np.bool_(False), None)
            _to_posteriors(lattice, betas, length + 1)
            for i in range(1, length + 1):
                steps.add_posteriors(model, lattice, betas, i, posteriors[first + i - 1])
        if expected is not None:
            _backward(model, lattice, betas, length + 1, np.bool_(False), expected.transitions)
            _to_posteriors(lattice, betas, length + 1)
            for i in range(1, length + 1):
                word = batch.words[first + i - 1]
                add_to_entries(model.emissions, lattice, betas, i, word, expected.entries)


@kernel
def log_tables(
    model: Any, batch: Batch, beam: Beam, every_state: bool
) -> tuple[Lattice, np.ndarray]:
    """Return the lattice of log α, and log β, for a first sentence that has a path."""
    lattice = steps.new_lattice(model, batch)
    betas = np.empty(len(lattice.scores), np.float64)
    _forward_to_the_end(model, lattice, batch, np.int64(0), beam)
    _backward(model, lattice, betas, count_positions(batch, 0) - 1, every_state, None)
    return lattice, betas
