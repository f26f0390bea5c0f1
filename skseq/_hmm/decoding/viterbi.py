"""The best path through the lattice (Viterbi, 1967; see Rabiner, 1989, section III.B).

The model is in logarithms. Of equally good paths, the one whose last differing tag comes first
wins.
"""

from typing import Any

import numpy as np

from skseq._hmm.decoding import steps
from skseq._hmm.decoding.lattice import Batch, Beam, Lattice, count_positions, set_start, states
from skseq._native.jit import helper, kernel


@helper(forceinline=False)
def viterbi(model: Any, lattice: Lattice, batch: Batch, sentence: int, beam: Beam) -> int:
    """Fill the lattice with δ, the score of the best path into each state.

        δ[i][j] = max over r of (δ[i - 1][r] + arc[r, j]) + emission[i][j]

    Returns the best last state, which has δ = -inf if there is no path.
    """
    n_positions = count_positions(batch, sentence)
    for ratio in beam.ratio, 0.0:  # If the beam drops the only path, search again without it.
        # A search that may prune at every position also skips each word's least likely tags.
        least_odds = ratio if beam.spare == 0 else 0.0
        steps.lay_out(model, lattice, batch, sentence, least_odds)
        set_start(lattice, -np.inf, 0.0)
        n_live, lattice.live[0] = lattice.first_state[1], 0
        log_ratio = np.log(ratio) - 1e-6  # A little less, so that a ratio of 1 keeps the best.
        for i in range(1, n_positions):
            is_crowded = lattice.first_state[i + 1] - lattice.first_state[i] > beam.spare
            n_live = steps.viterbi_step(
                model, lattice, i, n_live, log_ratio if is_crowded else -np.inf
            )

        last, best = lattice.scores[states(lattice, n_positions - 1)], 0
        for state in range(len(last)):
            if last[state] > last[best]:
                best = state
        if last[best] > -np.inf or ratio == 0:
            break
    return best


@kernel
def best_paths(
    model: Any, batch: Batch, beam: Beam, tags: np.ndarray, log_joints: np.ndarray
) -> None:
    """Write each token's tag, and each sentence's log joint, which is -inf if it has no path."""
    lattice = steps.new_lattice(model, batch)
    for s in range(len(log_joints)):
        first, length = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s]
        if not length:
            log_joints[s] = 0
            continue
        state = viterbi(model, lattice, batch, s, beam)
        log_joints[s] = lattice.scores[lattice.first_state[length + 1] + state]
        if log_joints[s] > -np.inf:
            for i in range(length, 0, -1):
                state = steps.predecessor(model, lattice, i + 1, state)
                tags[first + i - 1] = steps.tag_of(model, lattice, i, state)


@kernel
def viterbi_table(model: Any, batch: Batch, beam: Beam) -> tuple[Lattice, np.ndarray]:
    """Return the first sentence's lattice of δ, with all back-pointers, and each state's tag."""
    lattice = steps.new_lattice(model, batch)
    tags = np.zeros(len(lattice.scores), np.int64)
    viterbi(model, lattice, batch, np.int64(0), beam)
    for i in range(count_positions(batch, 0)):
        first = lattice.first_state[i]
        for state in range(lattice.first_state[i + 1] - first):
            tags[first + state] = steps.tag_of(model, lattice, i, state)
            is_reached = i > 0 and lattice.scores[first + state] > -np.inf
            source = steps.predecessor(model, lattice, i, state) if is_reached else 0
            lattice.backpointers[first + state] = source
    return lattice, tags
