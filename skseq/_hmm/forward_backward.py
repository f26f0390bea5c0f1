"""Sums over all paths through the lattice: likelihoods, posteriors and expected counts.

Each position's α is scaled to sum to 1, and the logarithms of the scales add up to the likelihood.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.lattice import (
    Batch,
    Beam,
    Lattice,
    fill_arcs,
    lay_out,
    new_lattice,
    states,
    step_shape,
    tag_of,
    tightened,
)
from skseq._native.jit import helper, kernel
from skseq._native.simd import LANES, load, smaller, spread, store, total, zero_below

if TYPE_CHECKING:
    from skseq._hmm.context import Context
    from skseq._hmm.emissions import Lexicon

# An α below this is taken for zero, which keeps its β, at most 1 / α, finite.
_TINY, _HUGE = 1e-290, 1e300


class ExpectedCounts(NamedTuple):
    """What an E-step adds to: by entry of the lexicon, and ξ without its factor of the arc."""

    entries: np.ndarray
    transitions: np.ndarray  # As `aligned` pads it.


@helper(forceinline=False)
def forward(
    lattice: Lattice,
    transitions: np.ndarray,
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    sentence: int,
    beam: Beam,
) -> float:
    """Fill the lattice with α, and return the sentence's log-likelihood.

    α[i][j] = Σ over r of α[i - 1][r] · arc[r, j] · emission[i][j]
    """
    block = transitions if context is None else lattice.block
    n_positions = lay_out(lattice, lexicon, context, batch, sentence, 0.0, False)
    start = lattice.scores[states(lattice, 0)]
    for state in range(len(start)):
        start[state] = state == len(start) - 1
    alpha, stride = lattice.scores, block.shape[1]
    i, ratio, log_likelihood = 1, beam.ratio, 0.0
    while i < n_positions:
        before, after = states(lattice, i - 1).start, states(lattice, i).start
        n_rows, n_groups, width = step_shape(lattice, context, i)
        sums = spread(0.0)
        for group in range(n_groups):
            n_filled = n_rows * fill_arcs(lattice, context, i, group, False)
            for j in range(0, width, LANES):
                # Two running sums, so that neither waits for the other's last addition.
                even = odd = spread(0.0)
                source, arc = before + group, j
                for _ in range(n_filled // 2):
                    even += load(block, arc, width - j, 0.0) * alpha[uint64(source)]
                    odd += (
                        load(block, arc + stride, width - j, 0.0) * alpha[uint64(source + n_groups)]
                    )
                    source, arc = source + 2 * n_groups, arc + 2 * stride
                if n_filled % 2:
                    even += load(block, arc, width - j, 0.0) * alpha[uint64(source)]
                reached = (even + odd) * _emissions(lattice, context, after + j, width - j)
                store(alpha, after + group * width + j, width - j, reached)
                sums += reached
        scale, n_states = total(sums), n_groups * width
        if scale < _TINY:
            if not ratio:
                return -np.inf
            i, ratio, log_likelihood = 1, 0.0, 0.0  # The beam may have dropped the only path.
            continue
        cutoff, inverse = _TINY, 1 / scale
        if ratio and n_states > beam.spare:
            best = 0.0
            for state in range(after, after + n_states):
                best = max(best, alpha[state])
            least = tightened(alpha[states(lattice, i)], ratio * best, best, False)
            cutoff = max(cutoff, min(least, best) * inverse)
        for j in range(0, n_states, LANES):
            scaled = load(alpha, after + j, n_states - j, 0.0) * inverse
            store(alpha, after + j, n_states - j, zero_below(scaled, cutoff))
        lattice.scales[uint64(i)] = scale
        log_likelihood += np.log(scale)
        i += 1
    return log_likelihood


@helper
def _emissions(lattice: Lattice, context: "Context | None", state: int, count: int) -> Any:
    """Those of the states from this one on; with a context, the arcs hold them already."""
    return load(lattice.emissions, state, count, 0.0) if context is None else spread(1.0)


@helper(forceinline=False)
def backward(
    lattice: Lattice,
    betas: np.ndarray,
    transitions: np.ndarray,
    context: "Context | None",
    last: int,
    every_state: bool,
    xi: np.ndarray | None,
) -> None:
    """Fill ``betas`` with β, on α's scales, so that α · β is the posterior.

        β[i - 1][r] = Σ over j of arc[r, j] · emission[i][j] · β[i][j]

    Paths through states that α never reached are left out unless ``every_state`` is set.
    """
    block = transitions if context is None else lattice.block
    end = betas[states(lattice, last)]
    for state in range(len(end)):
        end[state] = 1
    alpha, ahead, stride = lattice.scores, lattice.ahead, block.shape[1]
    for i in range(last, 0, -1):
        before, after = states(lattice, i - 1).start, states(lattice, i).start
        n_rows, n_groups, width = step_shape(lattice, context, i)
        inverse = 1 / lattice.scales[uint64(i)]
        for group in range(n_groups):
            for j in range(0, width, LANES):
                state, count = after + group * width + j, width - j
                value = load(betas, state, count, 0.0) * _emissions(lattice, context, state, count)
                # 0 where α is, and elsewhere more than β can be.
                limit = (
                    spread(_HUGE) if every_state else load(alpha, state, count, 0.0) * _HUGE * _HUGE
                )
                store(ahead, j, LANES, smaller(value * inverse, limit))
            fill_arcs(lattice, context, i, group, False)
            for r in range(n_rows):
                source, sums = uint64(before + r * n_groups + group), spread(0.0)
                weight = alpha[source]
                for j in range(0, width if weight or every_state else 0, LANES):
                    arc, coming = r * stride + j, load(ahead, j, LANES, 0.0)
                    sums += load(block, arc, width - j, 0.0) * coming
                    if xi is not None:
                        cell = r * xi.shape[1] + j
                        store(xi, cell, LANES, load(xi, cell, LANES, 0.0) + coming * weight)
                betas[source] = total(sums)


@kernel
def sum_paths(
    transitions: np.ndarray,
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
    log_likelihoods: np.ndarray,
    posteriors: np.ndarray | None,
    expected: ExpectedCounts | None,
) -> None:
    """Write each sentence's log-likelihood and, if given, add to the other two outputs."""
    lattice = new_lattice(lexicon, context, batch)
    betas = np.empty(len(lattice.scores), np.float64)
    for s in range(len(log_likelihoods)):
        first, length = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s]
        log_likelihoods[s] = (
            forward(lattice, transitions, lexicon, context, batch, s, beam) if length else 0
        )
        if not length or log_likelihoods[s] == -np.inf:
            continue
        if posteriors is not None:
            backward(lattice, betas, transitions, context, length + 1, False, None)
            for i in range(1, length + 1):
                _add_posteriors(posteriors[first + i - 1], lattice, betas, context, i)
        if expected is not None:
            backward(lattice, betas, transitions, context, length + 1, False, expected.transitions)
            for i in range(1, length + 1):
                _add_to_entries(
                    expected.entries, lattice, betas, lexicon, i, batch.words[first + i - 1]
                )


@helper
def _add_posteriors(
    out: np.ndarray, lattice: Lattice, betas: np.ndarray, context: "Context | None", i: int
) -> None:
    alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
    if context is None:
        for j in range(0, len(out), LANES):
            count = len(out) - j
            store(out, j, count, load(alpha, j, count, 0.0) * load(beta, j, count, 0.0))
        return
    for state in range(len(alpha)):
        out[tag_of(lattice, context, i, state)] += alpha[state] * beta[state]


@helper
def _add_to_entries(
    out: np.ndarray, lattice: Lattice, betas: np.ndarray, lexicon: "Lexicon", i: int, word: int
) -> None:
    alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
    first, stop = lexicon.starts[word], lexicon.starts[word + 1]
    if stop - first == len(alpha) - 1:  # The word has every tag, in order.
        for j in range(0, stop - first, LANES):
            count = stop - first - j
            posterior = load(alpha, j, count, 0.0) * load(beta, j, count, 0.0)
            store(out, first + j, count, load(out, first + j, count, 0.0) + posterior)
        return
    for e in range(uint64(first), uint64(stop)):
        tag = uint64(lexicon.tags[e])
        out[e] += alpha[tag] * beta[tag]


@kernel
def sum_tables(
    transitions: np.ndarray,
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
) -> tuple[Lattice, np.ndarray]:
    """Return the lattice of α, and β, for a first sentence that has a path."""
    lattice = new_lattice(lexicon, context, batch)
    betas = np.zeros(len(lattice.scores), np.float64)
    forward(lattice, transitions, lexicon, context, batch, np.int64(0), beam)
    backward(lattice, betas, transitions, context, batch.offsets[1] + 1, context is None, None)
    return lattice, betas
