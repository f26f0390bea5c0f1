"""The steps of a second-order or lexicalised model, in which each word has a few candidates.

An arc depends on the words at both of its ends, so it is looked up when it is needed, by ``arcs``.
It includes the emission.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.decoding import steps
from skseq._hmm.decoding.arcs import History, emission_in_context, history_of, transition_in_context
from skseq._hmm.decoding.lattice import (
    MOST_LIVE,
    Batch,
    Lattice,
    allocate,
    count_positions,
    label_at,
    states,
    tightened,
    width_at,
    word_at,
)
from skseq._hmm.spelling.model import Guesses
from skseq._hmm.tables import ContextLevels, EmissionTable
from skseq._native.jit import helper, implements
from skseq._native.simd import prefetch, spread


class ContextualModel(NamedTuple):
    """The tables always hold probabilities. With ``in_logs``, each arc's logarithm is taken."""

    in_logs: bool
    emissions: EmissionTable
    levels: ContextLevels


@implements(steps.new_lattice, ContextualModel, _nrt=True, forceinline=False)
def _new_lattice(model: ContextualModel, batch: Batch) -> Lattice:
    most_positions = most_candidates = most_states = widest = 1
    for sentence in range(len(batch.offsets) - 1):
        n_positions, n_candidates, n_states, previous = count_positions(batch, sentence), 0, 0, 1
        for i in range(n_positions):
            word = word_at(model.emissions, batch, sentence, i)
            width = max(_most_candidates(model.emissions, batch.guesses, word), 1)
            n_candidates += width
            n_states += width * previous if model.levels.second_order else width
            previous, widest = width, max(widest, width)
        most_positions = max(most_positions, n_positions)
        most_candidates = max(most_candidates, n_candidates)
        most_states = max(most_states, n_states)
    arcs = np.zeros((widest, widest), np.float64)
    return allocate(most_positions, most_candidates, most_states, arcs, widest * widest)


@helper
def _most_candidates(table: EmissionTable, guesses: Guesses, word: int) -> int:
    if word < 0:
        return guesses.starts[-word] - guesses.starts[-word - 1]
    if table.is_open[word]:
        return len(table.floor) - 1
    return table.starts[word + 1] - table.starts[word]


@implements(steps.lay_out, ContextualModel, forceinline=False)
def _lay_out(
    model: ContextualModel, lattice: Lattice, batch: Batch, sentence: int, least_odds: float
) -> None:
    lattice.first_candidate[0] = lattice.first_state[0] = 0
    first, previous_width = 0, 1
    for i in range(count_positions(batch, sentence)):
        word = word_at(model.emissions, batch, sentence, i)
        stop = _list_candidates(model, lattice, i, batch.guesses, word, least_odds)
        label = label_at(batch, sentence, i)
        if label >= 0:
            _keep_only(lattice, first, stop, label, batch.least_emission)
            stop = first + 1
        elif stop == first:  # An impossible word still needs a state for paths to die in.
            _put(lattice, first, 0, 0, 0.0)
            stop = first + 1
        width = stop - first
        n_states = width * previous_width if model.levels.second_order else width
        lattice.first_candidate[i + 1] = stop
        lattice.first_state[i + 1] = lattice.first_state[i] + n_states
        first, previous_width = stop, width
    if model.levels.lexical:
        # Rare words' nodes are far apart in memory. Asking for all at once overlaps the waits.
        for nodes in model.levels.after_word.nodes, model.levels.before_word.nodes:
            for candidate in range(first):
                prefetch(nodes, nodes[lattice.roots[candidate]].first_child)


@helper
def _list_candidates(
    model: ContextualModel, lattice: Lattice, i: int, guesses: Guesses, word: int, least_odds: float
) -> int:
    """List position ``i``'s candidates in tag order, and return where the list stops."""
    table, entries, c = model.emissions, model.levels.entries, lattice.first_candidate[i]
    if word < 0:
        lattice.shapes[i] = guesses.shapes[-word - 1]
        for g in range(guesses.starts[-word - 1], guesses.starts[-word]):
            _put(lattice, c, guesses.tags[g], guesses.tags[g] + 1, guesses.values[g])
            c += 1
        return c
    lattice.shapes[i] = table.shapes[word]
    e, stop = table.starts[word], table.starts[word + 1]
    # Below, a candidate that is not wanted is overwritten by the next: no branch to mispredict.
    if table.is_open[word]:
        for tag in range(len(table.floor) - 1):
            if e < stop and table.tags[e] == tag:
                _put(lattice, c, tag, entries[e].root, table.probabilities[e])
                e += 1
            else:
                _put(lattice, c, tag, tag + 1, table.floor[tag])
            c += lattice.emissions[c] > 0
        return c
    for entry in range(uint64(e), uint64(stop)):
        known = entries[entry]
        _put(lattice, c, table.tags[entry], known.root, table.probabilities[entry])
        c += known.odds >= least_odds
    return c


@helper
def _keep_only(lattice: Lattice, first: int, stop: int, label: int, least: float) -> None:
    """Make the label a position's first candidate."""
    root, emission = label + 1, least
    for c in range(first, stop):
        if lattice.tags[c] == label:
            root, emission = lattice.roots[c], lattice.emissions[c]
    _put(lattice, first, label, root, emission)


@helper
def _put(lattice: Lattice, candidate: int, tag: int, root: int, emission: float) -> None:
    c = uint64(candidate)
    lattice.tags[c], lattice.roots[c], lattice.emissions[c] = tag, root, emission


@implements(steps.step_shape, ContextualModel)
def _step_shape(model: ContextualModel, lattice: Lattice, i: int) -> tuple[int, int, int]:
    if model.levels.second_order:
        n_rows = width_at(lattice, i - 2) if i > 1 else 1
        return n_rows, width_at(lattice, i - 1), width_at(lattice, i)
    return width_at(lattice, i - 1), 1, width_at(lattice, i)


@helper
def _history_at(levels: ContextLevels, lattice: Lattice, i: int, row: int, group: int) -> History:
    """What the arcs into position ``i`` from one state depend on."""
    first = lattice.first_candidate
    if levels.second_order:
        t2 = lattice.tags[uint64(first[uint64(max(i - 2, 0))] + row)]
        c = uint64(first[uint64(i - 1)] + group)
    else:
        t2, c = np.uint32(0), uint64(first[uint64(i - 1)] + row)
    return history_of(levels, t2, lattice.tags[c], lattice.roots[c], lattice.shapes[uint64(i - 1)])


@helper
def _arc(levels: ContextLevels, lattice: Lattice, history: History, i: int, j: int) -> float:
    """Transition times emission, into candidate ``j`` of position ``i``."""
    c, shape = uint64(lattice.first_candidate[uint64(i)] + j), lattice.shapes[uint64(i)]
    tag, root, base = uint64(lattice.tags[c]), uint64(lattice.roots[c]), lattice.emissions[c]
    transition = transition_in_context(levels, history, tag)
    return transition * emission_in_context(levels, history, tag, root, shape, base)


@implements(steps.fill_arcs, ContextualModel)
def _fill_arcs(model: ContextualModel, lattice: Lattice, i: int, group: int) -> bool:
    n_rows, n_groups, width = steps.step_shape(model, lattice, i)
    scores, dead = lattice.scores[states(lattice, i - 1)], -np.inf if model.in_logs else 0.0
    any_alive = False
    for r in range(n_rows):
        if scores[r * n_groups + group] > dead:
            any_alive, history = True, _history_at(model.levels, lattice, i, r, group)
            for j in range(width):
                p = _arc(model.levels, lattice, history, i, j)
                lattice.arcs[r, j] = np.log(p) if model.in_logs else p
    return any_alive


@implements(steps.emissions_from, ContextualModel)
def _emissions_from(model: ContextualModel, lattice: Lattice, state: int, count: int) -> Any:
    return spread(0.0 if model.in_logs else 1.0)


@implements(steps.tag_of, ContextualModel)
def _tag_of(model: ContextualModel, lattice: Lattice, i: int, state: int) -> int:
    column = np.uint32(state) % np.uint32(width_at(lattice, i))
    return lattice.tags[lattice.first_candidate[i] + column]


@implements(steps.add_posteriors, ContextualModel)
def _add_posteriors(
    model: ContextualModel, lattice: Lattice, betas: np.ndarray, i: int, out: np.ndarray
) -> None:
    alpha, beta = lattice.scores[states(lattice, i)], betas[states(lattice, i)]
    for state in range(len(alpha)):
        out[steps.tag_of(model, lattice, i, state)] += alpha[state] * beta[state]


@implements(steps.viterbi_step, ContextualModel)
def _viterbi_step(
    model: ContextualModel, lattice: Lattice, i: int, n_live: int, margin: float
) -> int:
    """It starts from the living states alone, since each arc has to be looked up."""
    _, n_groups, width = steps.step_shape(model, lattice, i)
    scores, back, live = lattice.scores, lattice.backpointers, lattice.live
    before, here = uint64(states(lattice, i - 1).start), states(lattice, i)
    first, stop = uint64(here.start), uint64(here.stop)
    for state in range(first, stop):
        scores[state] = -np.inf
    best = -np.inf
    for n in range(n_live):
        source = live[n]
        row, group = divmod(source, np.uint32(n_groups))
        history, score = _history_at(model.levels, lattice, i, row, group), scores[before + source]
        for j in range(width):
            offer = score + np.log(_arc(model.levels, lattice, history, i, j))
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


@implements(steps.predecessor, ContextualModel)
def _predecessor(model: ContextualModel, lattice: Lattice, i: int, state: int) -> int:
    return lattice.backpointers[lattice.first_state[i] + state]
