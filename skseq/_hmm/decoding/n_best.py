"""The best paths in order, found as detours from Viterbi's back-pointers (after Eppstein, 1998)."""

import heapq
from typing import Any

import numpy as np

from skseq._hmm.decoding import steps
from skseq._hmm.decoding.lattice import Batch, Beam, Lattice, states
from skseq._hmm.decoding.viterbi import viterbi
from skseq._native.jit import helper, kernel


@kernel
def n_best_paths(
    model: Any,
    batch: Batch,
    beam: Beam,
    tags: np.ndarray,
    log_joints: np.ndarray,
) -> None:
    """Fill ``tags`` (ranks × tokens) and ``log_joints`` (ranks × sentences), best path first.

    Read from its end, every path follows a better one, takes one detour from the back-pointers,
    and follows them from there. The queue holds the cheapest untried detour of each path found.
    """
    lattice = steps.new_lattice(model, batch)
    paths = np.empty((len(tags), len(lattice.shapes)), np.int32)
    detoured_at = np.empty(len(tags), np.int64)
    for s in range(len(batch.offsets) - 1):
        first, last = batch.offsets[s], batch.offsets[s + 1] - batch.offsets[s] + 1
        if last == 1:
            log_joints[0, s] = 0
            continue
        state = viterbi(model, lattice, batch, s, beam)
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
                    path[i] = steps.predecessor(model, lattice, i + 1, path[i + 1])
                if i < last:
                    tags[rank, first + i - 1] = steps.tag_of(model, lattice, i, path[i])
            for source, tried in (rank, (-1.0, 0, 0)), (parent, (loss, position, state)):
                if source >= 0 and rank + 1 < len(tags):
                    detour = _next_detour(
                        model, lattice, paths[source], last, detoured_at[source], tried
                    )
                    heapq.heappush(queue, (detour[0] - log_joints[source, s], source) + detour)


@helper(forceinline=False)
def _next_detour(
    model: Any,
    lattice: Lattice,
    path: np.ndarray,
    last: int,
    stop: int,
    tried: tuple[float, int, int],
) -> tuple[float, int, int]:
    """The least (loss, position, state) after ``tried`` that leaves a path before ``stop``."""
    cheapest = (np.inf, 0, 0)
    for i in range(1, stop):
        scores, taken = lattice.scores[states(lattice, i)], path[i]
        n_rows, n_groups, group, column = len(scores), 1, 0, 0
        kept = scores[taken]
        if i < last:
            n_rows, n_groups, width = steps.step_shape(model, lattice, i + 1)
            group, column = path[i + 1] // width, path[i + 1] % width
            steps.fill_arcs(model, lattice, i + 1, group)
            kept += lattice.arcs[taken // n_groups, column]
        for r in range(n_rows):
            state = r * n_groups + group
            if state != taken and scores[state] > -np.inf:
                arc = lattice.arcs[r, column] if i < last else 0.0
                detour = (kept - (scores[state] + arc), i, state)
                if tried < detour < cheapest:
                    cheapest = detour
    return cheapest
