"""The lattice that every algorithm walks: each position's candidate tags, and the arcs between.

Position 0 and the last position hold the boundary. In a first-order model a state is a candidate.
In a second-order one it is a pair of candidates, and the states that share their earlier
candidate form a *group*. Either way a step is one small matrix product for each group:

    scores[i][group, :] = scores[i - 1][:, group] @ arcs(i, group) * emissions[i]

A plain first-order model has ``context=None``: Numba then compiles those branches alone, every
tag is a candidate, and the arcs are the transition matrix itself.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.arcs import History, emission_in_context, history_of, transition_in_context
from skseq._native.jit import helper
from skseq._native.simd import LANES, load, prefetch, store

if TYPE_CHECKING:
    from skseq._hmm.context import Context
    from skseq._hmm.emissions import Lexicon
    from skseq._hmm.spelling import Guesses

# A beam tightens until about this many states are left, as each costs a row of lookups.
MOST_LIVE = 150
MAX_LATTICE_BYTES = 4 << 30
_TOO_LARGE = (
    f"A sentence's lattice would take over {MAX_LATTICE_BYTES >> 30} GiB. Split the longest "
    "sentences, or narrow each word's tags with spelling=True or a tag_dictionary."
)


class Batch(NamedTuple):
    """Sentences as word ids, where ``-1 - n`` is the unknown word of row ``n`` in ``guesses``."""

    words: np.ndarray
    offsets: np.ndarray
    guesses: "Guesses"
    labels: np.ndarray  # Each token's required tag or -1; empty if there are none.


class Beam(NamedTuple):
    """At a position with over ``spare`` states, drop those under ``ratio`` times the best."""

    ratio: float
    spare: int


class Lattice(NamedTuple):
    """Working memory for one sentence at a time."""

    first_candidate: np.ndarray  # By position, as are the next three.
    first_state: np.ndarray
    shapes: np.ndarray
    scales: np.ndarray
    tags: np.ndarray  # By candidate, as are the next two.
    roots: np.ndarray
    emissions: np.ndarray
    scores: np.ndarray  # By state.
    block: np.ndarray  # One group's arcs, unless they are the transition matrix.
    ahead: np.ndarray  # The backward pass's weight on each state that they enter.
    live: np.ndarray  # The states that Viterbi's last step kept.


@helper(_nrt=True, forceinline=False)
def new_lattice(lexicon: "Lexicon", context: "Context | None", batch: Batch) -> Lattice:
    """Allocate enough for any sentence of the batch."""
    size = len(lexicon.floor)
    most_positions, most_candidates, most_states, widest = 2, 2 * size, 2 * size, 1
    for s in range(len(batch.offsets) - 1):
        n_positions = batch.offsets[s + 1] - batch.offsets[s] + 2
        n_candidates = n_states = n_positions * size
        if context is not None:
            n_candidates, n_states, previous = 2, 2, 1
            for token in range(batch.offsets[s], batch.offsets[s + 1]):
                width = _most_candidates(lexicon, batch.guesses, _word(lexicon, batch, token))
                width = max(width, 1)
                n_candidates += width
                n_states += width * previous if context.second_order else width
                previous, widest = width, max(widest, width)
            n_states += previous
        most_positions = max(most_positions, n_positions)
        most_candidates = max(most_candidates, n_candidates)
        most_states = max(most_states, n_states)
    if 16 * (most_states + most_candidates) > MAX_LATTICE_BYTES:
        raise ValueError(_TOO_LARGE)
    n_named = 0 if context is None else most_candidates + 1
    return Lattice(
        np.empty(most_positions + 1, np.int64),
        np.empty(most_positions + 1, np.int64),
        np.empty(most_positions, np.uint8),
        np.empty(most_positions, np.float64),
        np.empty(n_named, np.uint32),
        np.empty(n_named, np.uint32),
        np.empty(most_candidates + 1, np.float64),
        np.empty(most_states, np.float64),
        np.zeros((widest, widest), np.float64),
        np.empty(size + LANES, np.float64),
        np.empty(max(widest * widest, size) + 1, np.uint32),
    )


@helper
def _word(lexicon: "Lexicon", batch: Batch, token: int) -> int:
    """A token's word; with no guesses, every unknown word is the lexicon's own."""
    word = batch.words[uint64(token)]
    return len(lexicon.is_open) - 2 if word < 0 and not len(batch.guesses.shapes) else word


@helper
def _most_candidates(lexicon: "Lexicon", guesses: "Guesses", word: int) -> int:
    if word < 0:
        return guesses.starts[-word] - guesses.starts[-word - 1]
    if lexicon.is_open[word]:
        return len(lexicon.floor) - 1
    return lexicon.starts[word + 1] - lexicon.starts[word]


@helper(forceinline=False)
def lay_out(
    lattice: Lattice,
    lexicon: "Lexicon",
    context: "Context | None",
    batch: Batch,
    sentence: int,
    least_odds: float,
    in_logs: bool,
) -> int:
    """Fill in a sentence's candidates, and return its number of positions."""
    first_token = batch.offsets[sentence]
    n_positions = batch.offsets[sentence + 1] - first_token + 2
    lattice.first_candidate[0] = lattice.first_state[0] = 0
    first, previous_width = 0, 1
    for i in range(n_positions):
        is_word = 0 < i < n_positions - 1
        word = _word(lexicon, batch, first_token + i - 1) if is_word else len(lexicon.is_open) - 1
        if context is None:
            width = n_states = len(lexicon.floor)
            row = lattice.emissions[first : first + width]
            _fill_row(row, lexicon, batch.guesses, word, in_logs)
            if is_word and len(batch.labels) and batch.labels[first_token + i - 1] >= 0:
                for tag in range(width):
                    if tag != batch.labels[first_token + i - 1]:
                        row[tag] = -np.inf if in_logs else 0.0
        else:
            width = (
                _list_candidates(lattice, i, lexicon, context, batch.guesses, word, least_odds)
                - first
            )
            if not width:  # An impossible word still needs a state for paths to die in.
                _put(lattice, first, 0, 0, 0.0)
                width = 1
            n_states = width * previous_width if context.second_order else width
        first, previous_width = first + width, width
        lattice.first_candidate[i + 1] = first
        lattice.first_state[i + 1] = lattice.first_state[i] + n_states
    if context is not None:
        # Rare words' nodes are far apart in memory; asking for all at once overlaps the waits.
        for nodes in context.after.nodes, context.before.nodes:
            for c in range(first * context.lexical):
                prefetch(nodes, nodes[lattice.roots[c]].first_child)
    return n_positions


@helper
def _fill_row(
    row: np.ndarray,
    lexicon: "Lexicon",
    guesses: "Guesses",
    word: int,
    in_logs: bool,
) -> None:
    """Write P(word | tag) for every tag. With ``in_logs``, the lexicon holds logarithms already."""
    size, zero = len(row), -np.inf if in_logs else 0.0
    # A word with every tag has them in order. With one tag, the boundary word would pass for such.
    if word >= 0 and lexicon.starts[word + 1] - lexicon.starts[word] == size - 1 > 1:
        for j in range(0, size, LANES):
            lanes = load(lexicon.probabilities, lexicon.starts[word] + j, size - 1 - j, zero)
            store(row, j, size - j, lanes)
        return
    is_open = word >= 0 and lexicon.is_open[word]
    for j in range(0, size, LANES):
        store(row, j, size - j, load(lexicon.floor, j, (size - j) * is_open, zero))
    starts, tags, values = lexicon.starts, lexicon.tags, lexicon.probabilities
    is_guess = word < 0
    if is_guess:
        word, starts, tags, values = -word - 1, guesses.starts, guesses.tags, guesses.values
    for e in range(uint64(starts[word]), uint64(starts[word + 1])):
        row[uint64(tags[e])] = np.log(values[e]) if in_logs and is_guess else values[e]


@helper
def _list_candidates(
    lattice: Lattice,
    i: int,
    lexicon: "Lexicon",
    context: "Context",
    guesses: "Guesses",
    word: int,
    least_odds: float,
) -> int:
    """List position ``i``'s candidates in tag order, and return where the list stops."""
    c = lattice.first_candidate[i]
    if word < 0:
        lattice.shapes[i] = guesses.shapes[-word - 1]
        for g in range(guesses.starts[-word - 1], guesses.starts[-word]):
            _put(lattice, c, guesses.tags[g], guesses.tags[g] + 1, guesses.values[g])
            c += 1
        return c
    lattice.shapes[i] = lexicon.shapes[word]
    e, stop = lexicon.starts[word], lexicon.starts[word + 1]
    if lexicon.is_open[word]:
        for tag in range(len(lexicon.floor) - 1):
            if e < stop and lexicon.tags[e] == tag:
                _put(lattice, c, tag, context.entries[e].root, lexicon.probabilities[e])
                e += 1
            else:
                _put(lattice, c, tag, tag + 1, lexicon.floor[tag])
            c += lattice.emissions[c] > 0
        return c
    for entry in range(uint64(e), uint64(stop)):
        known = context.entries[entry]
        _put(lattice, c, lexicon.tags[entry], known.root, lexicon.probabilities[entry])
        c += known.odds >= least_odds
    return c


@helper
def _put(lattice: Lattice, candidate: int, tag: int, root: int, emission: float) -> None:
    c = uint64(candidate)
    lattice.tags[c], lattice.roots[c], lattice.emissions[c] = tag, root, emission


@helper
def width_at(lattice: Lattice, i: int) -> int:
    return lattice.first_candidate[uint64(i + 1)] - lattice.first_candidate[uint64(i)]


@helper
def states(lattice: Lattice, i: int) -> slice:
    return slice(lattice.first_state[uint64(i)], lattice.first_state[uint64(i + 1)])


@helper
def step_shape(lattice: Lattice, context: "Context | None", i: int) -> tuple[int, int, int]:
    """The rows, groups and columns of the step into position ``i``."""
    if context is not None:  # noqa: SIM102 (Numba drops this branch only if it stands alone)
        if context.second_order:
            n_rows = width_at(lattice, i - 2) if i > 1 else 1
            return n_rows, width_at(lattice, i - 1), width_at(lattice, i)
    return width_at(lattice, i - 1), 1, width_at(lattice, i)


@helper
def tag_of(lattice: Lattice, context: "Context | None", i: int, state: int) -> int:
    if context is None:
        return state
    column = np.uint32(state) % np.uint32(width_at(lattice, i))
    return lattice.tags[lattice.first_candidate[i] + column]


@helper(forceinline=False)
def tightened(scores: np.ndarray, cutoff: float, best: float, in_logs: bool) -> float:
    """Raise a beam's cutoff towards the best score while too many states pass it."""
    for _ in range(8):
        n_live = 0
        for score in scores:
            n_live += score > cutoff
        if n_live <= MOST_LIVE:
            break
        cutoff = (cutoff + best) / 2 if in_logs else np.sqrt(cutoff * best)
    return cutoff


@helper
def history_at(lattice: Lattice, context: "Context", i: int, row: int, group: int) -> History:
    """What the arcs into position ``i`` from one state depend on."""
    first = lattice.first_candidate
    if context.second_order:
        t2 = lattice.tags[uint64(first[uint64(max(i - 2, 0))] + row)]
        c = uint64(first[uint64(i - 1)] + group)
    else:
        t2, c = np.uint32(0), uint64(first[uint64(i - 1)] + row)
    return history_of(context, t2, lattice.tags[c], lattice.roots[c], lattice.shapes[uint64(i - 1)])


@helper
def arc(lattice: Lattice, context: "Context", history: History, i: int, j: int) -> float:
    """Transition times emission, into candidate ``j`` of position ``i``."""
    c, shape = uint64(lattice.first_candidate[uint64(i)] + j), lattice.shapes[uint64(i)]
    tag, root, base = uint64(lattice.tags[c]), uint64(lattice.roots[c]), lattice.emissions[c]
    transition = transition_in_context(context, history, tag)
    return transition * emission_in_context(context, history, tag, root, shape, base)


@helper
def fill_arcs(
    lattice: Lattice,
    context: "Context | None",
    i: int,
    group: int,
    in_logs: bool,
) -> bool:
    """Write the arcs into position ``i`` from a group's live states to ``lattice.block``.

    They include the emission. Without a context there is nothing to write. Returns whether any
    state may be alive.
    """
    any_alive = context is None
    if context is not None:
        n_rows, n_groups, width = step_shape(lattice, context, i)
        scores, dead = lattice.scores[states(lattice, i - 1)], -np.inf if in_logs else 0.0
        for r in range(n_rows):
            if scores[r * n_groups + group] > dead:
                any_alive, history = True, history_at(lattice, context, i, r, group)
                for j in range(width):
                    p = arc(lattice, context, history, i, j)
                    lattice.block[r, j] = np.log(p) if in_logs else p
    return any_alive
