"""Sums over all paths through the lattice: likelihoods, posteriors and expected counts.

This is the scaled algorithm of Rabiner (1989, section V.A). Each position's α is scaled to sum to
1, and the logarithms of the scales add up to the log-likelihood.

Scaling saves the likeliest state from underflow, but not the others. If zeros among the
transitions keep two states apart, the weaker can fade to nothing, and yet be the one that explains
the rest of the sentence. A sentence where that may have happened gets NaN, and the caller gives it
to ``log_space``.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.decoding import steps
from skseq._hmm.decoding.lattice import (
    Batch,
    Beam,
    Lattice,
    count_positions,
    set_start,
    states,
    tightened,
)
from skseq._hmm.tables import EmissionTable
from skseq._native.jit import helper, kernel
from skseq._native.simd import LANES, at_least, load, smaller, spread, store, total, zero_below

# An α below this is taken for zero, which keeps its β, at most 1 / α, finite.
_TINY, _HUGE = 1e-290, 1e300
# With a scale below this, the products that made it may have lost digits.
_LEAST_SCALE = 1e-150
# All that was taken for zero has a probability of about _TINY at most. So it cannot matter to a
# sentence whose log-likelihood is above this.
_SAFE_LOG_LIKELIHOOD = -600.0


class ExpectedCounts(NamedTuple):
    """What an E-step adds to."""

    entries: np.ndarray  # By entry of the emission table.
    transitions: np.ndarray  # As `aligned` pads it.
    unweighted: np.ndarray  # More such counts, which are yet to be multiplied by their arcs.


@helper(forceinline=False)
def _forward(
    model: Any, lattice: Lattice, batch: Batch, sentence: int, beam: Beam, faint: float
) -> float:
    """Fill the lattice with α, and return the sentence's log-likelihood, or NaN if in doubt.

    α[i][j] = Σ over r of α[i - 1][r] · arc[r, j] · emission[i][j]
    """
    steps.lay_out(model, lattice, batch, sentence, 0.0)
    set_start(lattice, 0.0, 1.0)
    alpha, log_likelihood, is_fading = lattice.scores, 0.0, 0
    for i in range(1, count_positions(batch, sentence)):
        before, after = states(lattice, i - 1).start, states(lattice, i).start
        n_rows, n_groups, width = steps.step_shape(model, lattice, i)
        sums = spread(0.0)
        for group in range(n_groups):
            n_sources = n_rows if steps.fill_arcs(model, lattice, i, group) else 0
            for j in range(0, width, LANES):
                state, count = after + group * width + j, width - j
                reached = _inflow(lattice, before + group, n_groups, n_sources, j, count)
                reached *= steps.emissions_from(model, lattice, state, count)
                store(alpha, state, count, reached)
                sums += reached
                is_fading |= at_least(faint, reached) & ~at_least(0.0, reached)
        scale, n_states = total(sums), n_groups * width
        if scale < _LEAST_SCALE:
            return np.nan
        cutoff, inverse = _TINY, 1 / scale
        if beam.ratio and n_states > beam.spare:
            cutoff = max(cutoff, _beam_cutoff(alpha[states(lattice, i)], beam.ratio) * inverse)
        for j in range(0, n_states, LANES):
            scaled = load(alpha, after + j, n_states - j, 0.0) * inverse
            store(alpha, after + j, n_states - j, zero_below(scaled, cutoff))
        lattice.scales[uint64(i)] = scale
        log_likelihood += np.log(scale)
    return np.nan if is_fading and log_likelihood < _SAFE_LOG_LIKELIHOOD else log_likelihood


@helper
def _inflow(
    lattice: Lattice, source: int, step: int, n_sources: int, column: int, count: int
) -> Any:
    """Σ over r of α[source + r · step] · arc[r, column], for eight columns at once."""
    alpha, arcs, stride, arc = lattice.scores, lattice.arcs, lattice.arcs.shape[1], column
    # Two running sums, so that neither waits for the other's last addition.
    even = odd = spread(0.0)
    for _ in range(n_sources // 2):
        even += load(arcs, arc, count, 0.0) * alpha[uint64(source)]
        odd += load(arcs, arc + stride, count, 0.0) * alpha[uint64(source + step)]
        source, arc = source + 2 * step, arc + 2 * stride
    if n_sources % 2:
        even += load(arcs, arc, count, 0.0) * alpha[uint64(source)]
    return even + odd


@helper
def _beam_cutoff(alpha: np.ndarray, ratio: float) -> float:
    best = 0.0
    for value in alpha:
        best = max(best, value)
    return min(tightened(alpha, ratio * best, best, False), best)


@helper(forceinline=False)
def _backward(
    model: Any, lattice: Lattice, betas: np.ndarray, last: int, xi: np.ndarray | None
) -> None:
    """Fill ``betas`` with β, on α's scales, so that α · β is the posterior.

        β[i - 1][r] = Σ over j of arc[r, j] · emission[i][j] · β[i][j]

    Each arc's posterior, without the factor of the arc itself, is added to ``xi``.
    """
    end = betas[states(lattice, last)]
    for state in range(len(end)):
        end[state] = 1
    alpha, ahead, stride = lattice.scores, lattice.ahead, lattice.arcs.shape[1]
    for i in range(last, 0, -1):
        before, after = states(lattice, i - 1).start, states(lattice, i).start
        n_rows, n_groups, width = steps.step_shape(model, lattice, i)
        inverse = 1 / lattice.scales[uint64(i)]
        for group in range(n_groups):
            for j in range(0, width, LANES):
                state, count = after + group * width + j, width - j
                value = load(betas, state, count, 0.0) * inverse
                value *= steps.emissions_from(model, lattice, state, count)
                # Paths through a state with no α are left out. Elsewhere this is more than β.
                limit = load(alpha, state, count, 0.0) * _HUGE * _HUGE
                store(ahead, j, LANES, smaller(value, limit))
            steps.fill_arcs(model, lattice, i, group)
            for r in range(n_rows):
                source, sums = uint64(before + r * n_groups + group), spread(0.0)
                weight = alpha[source]
                if weight:
                    for j in range(0, width, LANES):
                        coming = load(ahead, j, LANES, 0.0)
                        sums += load(lattice.arcs, r * stride + j, width - j, 0.0) * coming
                        if xi is not None:
                            cell = r * xi.shape[1] + j
                            store(xi, cell, LANES, load(xi, cell, LANES, 0.0) + coming * weight)
                betas[source] = total(sums)


@kernel
def sum_paths(
    model: Any,
    batch: Batch,
    beam: Beam,
    faint: float,
    log_likelihoods: np.ndarray,
    posteriors: np.ndarray | None,
    expected: ExpectedCounts | None,
) -> None:
    """Write each sentence's log-likelihood and, if they are given, add to the other two outputs.

    An α that is not zero, and not over ``faint``, is in danger of being lost.
    """
    lattice = steps.new_lattice(model, batch)
    betas = np.empty(len(lattice.scores), np.float64)
    for s in range(len(log_likelihoods)):
        first, length = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s]
        log_likelihoods[s] = _forward(model, lattice, batch, s, beam, faint) if length else 0
        if not length or np.isnan(log_likelihoods[s]):
            continue
        if posteriors is not None:
            _backward(model, lattice, betas, length + 1, None)
            for i in range(1, length + 1):
                steps.add_posteriors(model, lattice, betas, i, posteriors[first + i - 1])
        if expected is not None:
            _backward(model, lattice, betas, length + 1, expected.unweighted)
            for i in range(1, length + 1):
                word = batch.words[first + i - 1]
                add_to_entries(model.emissions, lattice, betas, i, word, expected.entries)


@helper
def add_to_entries(
    table: EmissionTable, lattice: Lattice, betas: np.ndarray, i: int, word: int, out: np.ndarray
) -> None:
    """Add the posteriors of position ``i`` to the entries of its word. The model is dense."""
    alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
    first, stop = table.starts[word], table.starts[word + 1]
    if stop - first == len(alpha) - 1:  # The word has every tag, in order.
        for j in range(0, stop - first, LANES):
            count = stop - first - j
            posterior = load(alpha, j, count, 0.0) * load(beta, j, count, 0.0)
            store(out, first + j, count, load(out, first + j, count, 0.0) + posterior)
        return
    for entry in range(uint64(first), uint64(stop)):
        tag = uint64(table.tags[entry])
        out[entry] += alpha[tag] * beta[tag]
