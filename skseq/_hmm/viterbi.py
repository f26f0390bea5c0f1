"""The best path through the lattice, in log space.

Of equally good paths, the one whose last differing tag comes first wins. A model brings either
``logs`` or a ``context``; Numba leaves out the branches of the one that is None.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy import uint64

from skseq._hmm.lattice import (
    MOST_LIVE,
    Batch,
    Beam,
    Lattice,
    arc,
    history_at,
    lay_out,
    new_lattice,
    states,
    step_shape,
    tag_of,
    tightened,
)
from skseq._hmm.plain_viterbi import LogMatrix, plain_predecessor, plain_step
from skseq._native.jit import helper, kernel

if TYPE_CHECKING:
    from skseq._hmm.context import Context
    from skseq._hmm.emissions import Lexicon


@helper(forceinline=False)
def viterbi(
    lattice: Lattice,
    back: np.ndarray,
    logs: LogMatrix | None,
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
            here = states(lattice, i)
            reach = margin if here.stop - here.start > beam.spare else -np.inf
            if logs is not None:
                plain_step(lattice, logs, i, reach)
            if context is not None:
                n_live = _context_step(lattice, back, context, i, n_live, reach)
        last = lattice.scores[states(lattice, n_positions - 1)]
        best = 0
        for state in range(len(last)):
            best = state if last[state] > last[best] else best
        if last[best] > -np.inf or not ratio:
            return best
        ratio = 0.0  # The beam may have dropped the only path.


@helper
def _context_step(
    lattice: Lattice,
    back: np.ndarray,
    context: "Context",
    i: int,
    n_live: int,
    margin: float,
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
            offer = score + np.log(arc(lattice, context, history, i, j))
            target = first + uint64(group * width + j)
            held, holder = scores[target], back[target]
            scores[target] = offer if offer > held else held
            back[target] = np.int32(source) if offer > held else holder
            best = max(best, offer)
    n_live, cutoff = 0, best + margin
    if stop - first > MOST_LIVE and margin > -np.inf:
        cutoff = tightened(scores[here], cutoff, best, True)
    for state in range(first, stop):
        alive = scores[state] > cutoff
        scores[state] = scores[state] if alive else -np.inf
        live[uint64(n_live)] = state - first
        n_live += alive
    return n_live


@helper
def predecessor(
    lattice: Lattice,
    back: np.ndarray,
    logs: LogMatrix | None,
    context: "Context | None",
    i: int,
    state: int,
) -> int:
    """The state before this one on its best path."""
    if logs is not None:
        return plain_predecessor(lattice, logs, i, state)
    return back[lattice.first_state[i] + state]


@kernel
def best_paths(
    logs: LogMatrix | None,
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
            state = viterbi(lattice, back, logs, lexicon, context, batch, s, beam)
            log_joints[s] = lattice.scores[lattice.first_state[length + 1] + state]
            n_impossible += log_joints[s] == -np.inf
            for i in range(length, 0, -1) if log_joints[s] > -np.inf else range(0):
                state = predecessor(lattice, back, logs, context, i + 1, state)
                tags[first + i - 1] = tag_of(lattice, context, i, state)
    return n_impossible


@kernel
def viterbi_table(
    logs: LogMatrix | None,
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    beam: Beam,
) -> tuple[Lattice, np.ndarray]:
    """Return the first sentence's lattice of δ, and its back-pointers."""
    lattice = new_lattice(lexicon, context, batch)
    back = np.zeros(len(lattice.scores), np.int32)
    viterbi(lattice, back, logs, lexicon, context, batch, np.int64(0), beam)
    for i in range(1, batch.offsets[1] + 2):
        for state in range(lattice.first_state[i + 1] - lattice.first_state[i]):
            back[lattice.first_state[i] + state] = predecessor(
                lattice, back, logs, context, i, state
            )
    return lattice, back
