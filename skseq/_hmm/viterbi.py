"""The best path through the lattice, and the next best, in log space.

Of equally good paths, the one whose last differing tag comes first wins.
"""

import heapq
from typing import TYPE_CHECKING

import numpy as np
from numpy import uint64

from skseq._hmm.lanes import LANES, at_least, larger, largest, load, lowest_bit, spread, store
from skseq._hmm.lattice import (
    Batch,
    Beam,
    Lattice,
    arc,
    fill_arcs,
    history_at,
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
    from skseq._hmm.transitions import Transitions


@helper(forceinline=False)
def viterbi(
    lattice: Lattice,
    back: np.ndarray,
    transitions: "Transitions",
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    sentence: int,
    beam: Beam,
) -> int:
    """Fill the lattice with δ and ``back`` with each state's best predecessor.

        δ[i][j] = max over r of (δ[i - 1][r] + arc[r, j]) + emission[i][j]

    Returns the best last state, which has δ = -inf if there is no path.
    """
    ratio = beam.ratio
    while True:
        least_odds = 0.0 if beam.spare else ratio
        n_positions = lay_out(lattice, lexicon, context, batch, sentence, least_odds, True)
        margin = np.log(ratio) - 1e-6  # So that a ratio of 1 keeps the best.
        start = lattice.scores[states(lattice, 0)]
        for state in range(len(start)):
            start[state] = 0.0 if state == len(start) - 1 else -np.inf
        n_live, lattice.live[0] = 1, 0
        for i in range(1, n_positions):
            if context is None:
                _plain_step(lattice, transitions, i, margin, beam.spare)
            else:
                n_live = _context_step(
                    lattice, back, transitions.matrix, context, i, n_live, margin, beam.spare
                )
        last = lattice.scores[states(lattice, n_positions - 1)]
        best = _argmax(last)
        if last[best] > -np.inf or not ratio:
            return best
        ratio = 0.0  # The beam may have dropped the only path.


@helper
def _argmax(values: np.ndarray) -> int:
    best, largest = 0, values[0]
    for i in range(len(values)):
        best = i if values[i] > largest else best
        largest = max(largest, values[i])
    return best


@helper
def _context_step(
    lattice: Lattice,
    back: np.ndarray,
    transitions: np.ndarray,
    context: "Context",
    i: int,
    n_live: int,
    margin: float,
    spare: int,
) -> int:
    """A step from the live states alone, as each arc has to be looked up; returns how many live."""
    _, n_groups, width = step_shape(lattice, context, i)
    scores, live = lattice.scores, lattice.live
    before, here = uint64(states(lattice, i - 1).start), states(lattice, i)
    first, stop = uint64(here.start), uint64(here.stop)
    for state in range(first, stop):
        scores[state] = -np.inf
    best = -np.inf
    for n in range(n_live):
        source = live[n]
        row, group = divmod(source, np.uint32(n_groups))
        history, score = history_at(lattice, context, i, row, group), scores[before + source]
        for j in range(width):
            offer = score + np.log(arc(lattice, transitions, context, history, i, j))
            target = first + uint64(group * width + j)
            held, holder = scores[target], back[target]
            scores[target] = offer if offer > held else held
            back[target] = np.int32(source) if offer > held else holder
            best = max(best, offer)
    cutoff = best + margin if stop - first > spare else -np.inf
    n_live = 0
    for state in range(first, stop):
        alive = scores[state] > cutoff
        scores[state] = scores[state] if alive else -np.inf
        live[uint64(n_live)] = state - first
        n_live += alive
    return n_live


@helper
def _plain_step(
    lattice: Lattice, transitions: "Transitions", i: int, margin: float, spare: int
) -> None:
    """A step that skips, exactly, each state whose best arc loses to another state's worst."""
    scores, logs, live, size = (
        lattice.scores,
        transitions.log_matrix,
        lattice.live,
        len(transitions.matrix),
    )
    before, after = (i - 1) * size, i * size
    assured = _best_sum(scores, before, transitions.log_low, 0, size)
    n_live = 0
    for r in range(0, size, LANES):
        hopes = load(scores, before + r, size - r, -np.inf) + load(
            transitions.log_high, r, size - r, 0.0
        )
        bits = at_least(hopes, max(assured, -1e300))
        while bits:
            live[uint64(n_live)] = r + lowest_bit(bits)
            n_live, bits = n_live + 1, bits & (bits - 1)

    peak_starts = transitions.peak_starts
    if len(peak_starts):
        for j in range(size):
            scores[after + j] = assured
        for row in live[:n_live]:
            for j in transitions.peak_tags[peak_starts[row] : peak_starts[row + 1]]:
                state = uint64(after + j)
                scores[state] = max(scores[state], scores[before + row] + logs[row, j])
    for j in range(0, size, LANES):
        if len(peak_starts):
            best = load(scores, after + j, size - j, 0.0)
        else:
            best = spread(assured)
            for n in range(n_live):
                row = live[n]
                best = larger(
                    best,
                    load(logs, row * logs.shape[1] + j, LANES, 0.0) + scores[uint64(before + row)],
                )
        store(scores, after + j, size - j, best + load(lattice.emissions, after + j, size - j, 0.0))
    if margin > -np.inf and size > spare:
        kept = scores[after : after + size]
        cutoff = kept[_argmax(kept)] + margin
        for j in range(size):
            kept[j] = kept[j] if kept[j] > cutoff else -np.inf


@helper
def _best_sum(a: np.ndarray, a_start: int, b: np.ndarray, b_start: int, size: int) -> float:
    best = spread(-np.inf)
    for j in range(0, size, LANES):
        best = larger(
            best, load(a, a_start + j, size - j, -np.inf) + load(b, b_start + j, size - j, 0.0)
        )
    return largest(best)


@helper
def predecessor(
    lattice: Lattice,
    back: np.ndarray,
    transitions: "Transitions",
    context: "Context | None",
    i: int,
    state: int,
) -> int:
    """The state before this one on its best path.

    A plain step keeps no back-pointers: finding one again is cheaper than keeping them all.
    """
    if context is not None:
        return back[lattice.first_state[i] + state]
    scores, arcs, size = lattice.scores, transitions.log_columns, len(transitions.matrix)
    before, column = (i - 1) * size, state * size
    best = _best_sum(scores, before, arcs, column, size)
    for r in range(0, size, LANES):
        offers = load(scores, before + r, size - r, -np.inf) + load(arcs, column + r, size - r, 0.0)
        if at_least(offers, best):
            return r + lowest_bit(at_least(offers, best))
    return 0


@kernel
def best_paths(
    transitions: "Transitions",
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
    tags: np.ndarray,
    log_joints: np.ndarray,
) -> int:
    """Write each token's tag and each sentence's log joint; return how many have no path."""
    lattice = new_lattice(lexicon, context, batch)
    back = np.empty(0 if context is None else len(lattice.scores), np.int32)
    n_impossible = 0
    for s in range(len(log_joints)):
        first, length = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s]
        log_joints[s] = 0
        if length:
            state = viterbi(lattice, back, transitions, lexicon, context, batch, s, beam)
            log_joints[s] = lattice.scores[lattice.first_state[length + 1] + state]
            n_impossible += log_joints[s] == -np.inf
            for i in range(length, 0, -1) if log_joints[s] > -np.inf else range(0):
                state = predecessor(lattice, back, transitions, context, i + 1, state)
                tags[first + i - 1] = tag_of(lattice, context, i, state)
    return n_impossible


@kernel
def viterbi_table(
    transitions: "Transitions",
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
) -> tuple[Lattice, np.ndarray]:
    """Return the first sentence's lattice of δ, and its back-pointers."""
    lattice = new_lattice(lexicon, context, batch)
    back = np.zeros(len(lattice.scores), np.int32)
    viterbi(lattice, back, transitions, lexicon, context, batch, np.int64(0), beam)
    for i in range(1, batch.offsets[1] + 2):
        for state in range(lattice.first_state[i + 1] - lattice.first_state[i]):
            back[lattice.first_state[i] + state] = predecessor(
                lattice, back, transitions, context, i, state
            )
    return lattice, back


@kernel
def n_best_paths(
    transitions: "Transitions",
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
    tags: np.ndarray,
    log_joints: np.ndarray,
) -> None:
    """Fill ``tags`` (ranks × tokens) and ``log_joints`` (ranks × sentences), best path first.

    Read from its end, every path follows a better one, takes one detour from the back-pointers,
    and follows them from there. The queue holds the cheapest untried detour of each path found.
    """
    lattice = new_lattice(lexicon, context, batch)
    back = np.empty(0 if context is None else len(lattice.scores), np.int32)
    matrix = transitions.log_matrix if context is None else transitions.matrix
    paths = np.empty((len(tags), len(lattice.shapes)), np.int32)
    detoured_at = np.empty(len(tags), np.int64)
    for s in range(len(batch.offsets) - 1):
        first, last = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s] + 1
        if last == 1:
            log_joints[0, s] = 0
            continue
        state = viterbi(lattice, back, transitions, lexicon, context, batch, s, beam)
        queue = [(-lattice.scores[lattice.first_state[last] + state], -1, 0.0, last, state)]
        for rank in range(len(tags)):
            cost, parent, loss, position, state = heapq.heappop(queue)
            if cost == np.inf:
                break
            log_joints[rank, s] = -cost
            detoured_at[rank] = position if rank else last + 1
            path = paths[rank]
            for i in range(last, 0, -1):
                if i >= position:
                    path[i] = state if i == position else paths[parent, i]
                else:
                    path[i] = predecessor(lattice, back, transitions, context, i + 1, path[i + 1])
                if i < last:
                    tags[rank, first + i - 1] = tag_of(lattice, context, i, path[i])
            for source, tried in (rank, (-1.0, 0, 0)), (parent, (loss, position, state)):
                if source >= 0 and rank + 1 < len(tags):
                    detour = _next_detour(
                        lattice, matrix, context, paths[source], last, detoured_at[source], tried
                    )
                    heapq.heappush(queue, (detour[0] - log_joints[source, s], source) + detour)


@helper(forceinline=False)
def _next_detour(
    lattice: Lattice,
    matrix: np.ndarray,
    context: "Context | None",
    path: np.ndarray,
    last: int,
    stop: int,
    tried: tuple[float, int, int],
) -> tuple[float, int, int]:
    """The least (loss, position, state) after ``tried`` that leaves a path before ``stop``."""
    block = matrix if context is None else lattice.block
    cheapest = (np.inf, 0, 0)
    for i in range(1, stop):
        scores, taken = lattice.scores[states(lattice, i)], path[i]
        n_rows, n_groups, group, column = len(scores), 1, 0, 0
        kept = scores[taken]
        if i < last:
            n_rows, n_groups, width = step_shape(lattice, context, i + 1)
            group, column = path[i + 1] // width, path[i + 1] % width
            fill_arcs(lattice, matrix, context, i + 1, group, True)
            kept += block[taken // n_groups, column]
        for r in range(n_rows):
            state = r * n_groups + group
            if state != taken and scores[state] > -np.inf:
                detour = (kept - (scores[state] + (block[r, column] if i < last else 0)), i, state)
                if tried < detour < cheapest:
                    cheapest = detour
    return cheapest
