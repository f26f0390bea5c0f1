"""The lattice that every algorithm walks: each position's candidate tags, and the arcs between.

Position 0 and the last position hold the boundary. For "yo canto", where "canto" may be a noun or
a verb, the candidates and the states are:

    position             0        1              2                           3
    candidates           <s>      PRON           NOUN, VERB                  </s>
    first-order states   <s>      PRON           NOUN, VERB                  </s>
    second-order states  <s>      (<s>, PRON)    (PRON, NOUN), (PRON, VERB)  (NOUN, </s>), …

Second-order states that share their earlier candidate form a *group*. A first-order position is
one group. Either way, a step is one small matrix product for each group:

    scores[i][group, :] = scores[i - 1][:, group] @ arcs(i, group) * emissions[i]
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.spelling.model import Guesses
from skseq._hmm.tables import EmissionTable
from skseq._native.jit import helper
from skseq._native.simd import LANES

# A beam tightens until about this many states are left, as each costs a row of lookups.
MOST_LIVE = 150
MAX_LATTICE_BYTES = 4 << 30
_TOO_LARGE = (
    f"A sentence's lattice would take over {MAX_LATTICE_BYTES >> 30} GiB. Split the longest "
    "sentences, or narrow each word's tags with spelling=True or a tag_dictionary."
)
NO_LABELS = np.zeros(0, np.int32)


class Batch(NamedTuple):
    """Sentences as word ids, where ``-1 - n`` is the unknown word of row ``n`` in ``guesses``."""

    words: np.ndarray
    offsets: np.ndarray
    guesses: Guesses
    labels: np.ndarray = NO_LABELS  # The tag that each token must have, or a negative number.
    least_emission: float = 0.0  # What a label gets if it is not among the word's candidates.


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
    scores: np.ndarray  # By state, as is the next.
    backpointers: np.ndarray
    arcs: np.ndarray  # Those of one group.
    ahead: np.ndarray  # The backward pass's weight on each state of one group.
    live: np.ndarray  # The states that Viterbi's last step kept.


@helper(_nrt=True)
def allocate(
    n_positions: int, n_candidates: int, n_states: int, arcs: np.ndarray, most_live: int
) -> Lattice:
    if 16 * (n_states + n_candidates) > MAX_LATTICE_BYTES:
        raise ValueError(_TOO_LARGE)
    return Lattice(
        np.empty(n_positions + 1, np.int64),
        np.empty(n_positions + 1, np.int64),
        np.empty(n_positions, np.uint8),
        np.empty(n_positions, np.float64),
        np.empty(n_candidates + 1, np.uint32),
        np.empty(n_candidates + 1, np.uint32),
        np.empty(n_candidates + 1, np.float64),
        np.empty(n_states, np.float64),
        np.empty(n_states, np.int32),
        arcs,
        np.empty(len(arcs) + LANES, np.float64),
        np.empty(most_live + 1, np.uint32),
    )


@helper
def word_at(emissions: EmissionTable, batch: Batch, sentence: int, i: int) -> int:
    """The word at position ``i``. With no guesses, every unknown word is the table's own."""
    token = batch.offsets[sentence] + i - 1
    if i == 0 or token == batch.offsets[sentence + 1]:
        return len(emissions.is_open) - 1
    word = batch.words[uint64(token)]
    if word < 0 and not len(batch.guesses.shapes):
        return len(emissions.is_open) - 2
    return word


@helper
def label_at(batch: Batch, sentence: int, i: int) -> int:
    """The tag that position ``i`` must have, or a negative number if any will do."""
    token = batch.offsets[sentence] + i - 1
    if not len(batch.labels) or i == 0 or token == batch.offsets[sentence + 1]:
        return -1
    return batch.labels[token]


@helper
def count_positions(batch: Batch, sentence: int) -> int:
    return batch.offsets[sentence + 1] - batch.offsets[sentence] + 2


@helper
def width_at(lattice: Lattice, i: int) -> int:
    """How many candidates position ``i`` has."""
    return lattice.first_candidate[uint64(i + 1)] - lattice.first_candidate[uint64(i)]


@helper
def states(lattice: Lattice, i: int) -> slice:
    return slice(lattice.first_state[uint64(i)], lattice.first_state[uint64(i + 1)])


@helper
def set_start(lattice: Lattice, zero: float, one: float) -> None:
    """Put all the probability of position 0 on the boundary, which is its last state."""
    n_states = lattice.first_state[1]
    for state in range(n_states):
        lattice.scores[state] = one if state == n_states - 1 else zero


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
