"""Sums over all paths through the lattice: likelihoods, posteriors and expected counts.

Each position's α is scaled to sum to 1, and the logarithms of the scales add up to the likelihood.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.lattice import (
    Batch,
    Beam,
    Lattice,
    candidates,
    fill_arcs,
    lay_out,
    new_lattice,
    states,
    step_shape,
    tag_of,
)
from skseq._jit import helper, kernel

if TYPE_CHECKING:
    from skseq._hmm.context import Context
    from skseq._hmm.emissions import Lexicon

# An α below this is taken for zero, which keeps its β, at most 1 / α, finite.
_TINY = 1e-290
# Sums may be reordered so that they vectorise; infinities keep their meaning.
_FAST = {"reassoc", "contract", "nsz"}


class ExpectedCounts(NamedTuple):
    """What an E-step adds to: by entry of the lexicon, and ξ without its factor of the arc."""

    entries: np.ndarray
    transitions: np.ndarray


@helper(forceinline=False, fastmath=_FAST)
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
    i, ratio, log_likelihood = 1, beam.ratio, 0.0
    while i < n_positions:
        before = lattice.scores[states(lattice, i - 1)]
        after = lattice.scores[states(lattice, i)]
        n_rows, n_groups, width = step_shape(lattice, context, i)
        for state in range(len(after)):
            after[state] = 0
        for group in range(n_groups):
            fill_arcs(lattice, transitions, context, i, group, False)
            _add_rows(after[group * width :], width, before[group:], n_groups, n_rows, block)
        if context is None:
            emissions = lattice.emissions[candidates(lattice, i)]
            for state in range(len(after)):
                after[state] *= emissions[state]
        total = 0.0
        for state in range(len(after)):
            total += after[state]
        if total < _TINY:
            if not ratio:
                return -np.inf
            i, ratio, log_likelihood = 1, 0.0, 0.0  # The beam may have dropped the only path.
            continue
        cutoff, inverse = _TINY, 1 / total
        if ratio and len(after) > beam.spare:
            for state in range(len(after)):
                cutoff = max(cutoff, ratio * after[state] * inverse)
        for state in range(len(after)):
            alpha = after[state] * inverse
            after[state] = alpha if alpha >= cutoff else 0.0
        lattice.scales[i] = total
        log_likelihood += np.log(total)
        i += 1
    return log_likelihood


@helper(fastmath=_FAST)
def _add_rows(
    out: np.ndarray, width: int, weights: np.ndarray, stride: int, n_rows: int, block: np.ndarray
) -> None:
    """out += weights[::stride] @ block, four rows a sweep to save loads and stores."""
    for r in range(0, n_rows, 4):
        (a, b, c, d), (wa, wb, wc, wd) = _four_rows(r, n_rows, weights, stride)
        if wa + wb + wc + wd:
            for j in range(width):
                out[j] += wa * block[a, j] + wb * block[b, j] + wc * block[c, j] + wd * block[d, j]


@helper
def _four_rows(r: int, n_rows: int, weights: np.ndarray, stride: int) -> tuple:
    """Rows from ``r`` and their weights; past the end, the last row again with no weight."""
    last, step = uint64(n_rows - 1), uint64(stride)
    a, b, c, d = (
        uint64(r),
        min(uint64(r + 1), last),
        min(uint64(r + 2), last),
        min(uint64(r + 3), last),
    )
    return (a, b, c, d), (
        weights[a * step],
        weights[b * step] * (b > a),
        weights[c * step] * (c > b),
        weights[d * step] * (d > c),
    )


@helper(forceinline=False, fastmath=_FAST)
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
    for i in range(last, 0, -1):
        alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
        alpha_before = lattice.scores[states(lattice, i - 1)]
        beta_before = betas[states(lattice, i - 1)]
        n_rows, n_groups, width = step_shape(lattice, context, i)
        ahead, emissions = lattice.ahead, lattice.emissions[candidates(lattice, i)]
        inverse = 1 / lattice.scales[i]
        for group in range(n_groups):
            for j in range(width):
                state = uint64(group * width + j)
                value = beta[state] * inverse * (emissions[j] if context is None else 1.0)
                ahead[j] = min(value, 1e300) if every_state or alpha[state] > 0 else 0.0
            fill_arcs(lattice, transitions, context, i, group, False)
            for r in range(0, n_rows, 4):
                (a, b, c, d), (wa, wb, wc, wd) = _four_rows(
                    r, n_rows, alpha_before[group:], n_groups
                )
                sa = sb = sc = sd = 0.0
                for j in range(width):
                    sa += block[a, j] * ahead[j]
                    sb += block[b, j] * ahead[j]
                    sc += block[c, j] * ahead[j]
                    sd += block[d, j] * ahead[j]
                for row, total in (a, sa), (b, sb), (c, sc), (d, sd):
                    beta_before[row * uint64(n_groups) + uint64(group)] = total
            if xi is not None:
                for r in range(n_rows):
                    weight = alpha_before[r]
                    if weight:
                        for j in range(width):
                            xi[r, j] += weight * ahead[j]


@kernel(fastmath=_FAST)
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
    for state in range(len(out) if context is None else len(alpha)):
        out[tag_of(lattice, context, i, state)] += alpha[state] * beta[state]


@helper
def _add_to_entries(
    out: np.ndarray, lattice: Lattice, betas: np.ndarray, lexicon: "Lexicon", i: int, word: int
) -> None:
    alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
    for e in range(uint64(lexicon.starts[word]), uint64(lexicon.starts[word + 1])):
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
