"""The steps of a plain first-order model, in which every tag is a candidate at every position.

A state is then just a tag, and every step's arcs are the transition matrix itself.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import offsets_of
from skseq._hmm.decoding import steps
from skseq._hmm.decoding.lattice import (
    Batch,
    Lattice,
    allocate,
    count_positions,
    label_at,
    states,
    word_at,
)
from skseq._hmm.spelling.model import Guesses
from skseq._hmm.tables import EmissionTable
from skseq._native.jit import helper, implements
from skseq._native.simd import (
    LANES,
    aligned,
    at_least,
    larger,
    largest,
    load,
    lowest_bit,
    spread,
    store,
)

# Under this share of peaks, visiting them beats sweeping whole rows with vector instructions.
_SPARSE = 0.15
# Up to this many tags, it is quick to compare every pair of rows in every column.
_FEW_TAGS = 128


class DenseModel(NamedTuple):
    """The last five fields are for Viterbi: they let a step skip most arcs, and stay exact."""

    in_logs: bool
    emissions: EmissionTable
    transitions: np.ndarray  # As `aligned` pads it.
    columns: np.ndarray = np.zeros((0, 0))  # The same, transposed.
    catch_up: np.ndarray = np.zeros((0, 0))  # [leader, r]: the most that r's arcs gain on its.
    # With many tags, most of a smoothed row equals its lowest value. The rest are its peaks.
    lowest: np.ndarray = np.zeros(0)
    peak_starts: np.ndarray = np.zeros(0, np.int64)
    peak_tags: np.ndarray = np.zeros(0, np.uint16)


def dense_in_logs(emissions: EmissionTable, transitions: np.ndarray) -> DenseModel:
    with np.errstate(divide="ignore", invalid="ignore"):
        entries, floor = np.log(emissions.probabilities), np.log(emissions.floor)
        logs = np.log(transitions)
        lowest = logs.min(axis=1)
        if len(logs) <= _FEW_TAGS:
            catch_up = np.fmax.reduce(logs - logs[:, None], axis=2)
        else:
            catch_up = logs.max(axis=1) - lowest[:, None]
    emissions = emissions._replace(probabilities=entries, floor=floor)
    model = DenseModel(True, emissions, aligned(logs), logs.T.copy(), catch_up, lowest)
    is_peak = logs > lowest[:, None]
    if is_peak.mean() > _SPARSE:
        return model
    peak_tags = np.nonzero(is_peak)[1].astype(np.uint16)
    return model._replace(peak_starts=offsets_of(is_peak.sum(axis=1)), peak_tags=peak_tags)


@implements(steps.new_lattice, DenseModel, _nrt=True, forceinline=False)
def _new_lattice(model: DenseModel, batch: Batch) -> Lattice:
    size, n_positions = len(model.transitions), 2
    for sentence in range(len(batch.offsets) - 1):
        n_positions = max(n_positions, count_positions(batch, sentence))
    return allocate(n_positions, n_positions * size, n_positions * size, model.transitions, size)


@implements(steps.lay_out, DenseModel, forceinline=False)
def _lay_out(
    model: DenseModel, lattice: Lattice, batch: Batch, sentence: int, least_odds: float
) -> None:
    size = len(model.transitions)
    lattice.first_candidate[0] = lattice.first_state[0] = 0
    for i in range(count_positions(batch, sentence)):
        lattice.first_candidate[i + 1] = lattice.first_state[i + 1] = (i + 1) * size
        row = lattice.emissions[i * size : (i + 1) * size]
        _fill_row(model, row, batch.guesses, word_at(model.emissions, batch, sentence, i))
        label = label_at(batch, sentence, i)
        if label >= 0:
            _keep_only(row, label, batch.least_emission, model.in_logs)


@helper
def _fill_row(model: DenseModel, row: np.ndarray, guesses: Guesses, word: int) -> None:
    """Write P(word | tag) for every tag."""
    table, size, zero = model.emissions, len(row), -np.inf if model.in_logs else 0.0
    if word < 0:
        for tag in range(size):
            row[tag] = zero
        for g in range(guesses.starts[-word - 1], guesses.starts[-word]):
            value = guesses.values[g]
            row[uint64(guesses.tags[g])] = np.log(value) if model.in_logs else value
        return
    first, stop = table.starts[word], table.starts[word + 1]
    # A word with every tag has them in order. With one tag, the boundary word would pass for such.
    if stop - first == size - 1 and size > 2:
        for j in range(0, size, LANES):
            store(row, j, size - j, load(table.probabilities, first + j, size - 1 - j, zero))
        return
    n_floored = size if table.is_open[word] else 0
    for j in range(0, size, LANES):
        store(row, j, size - j, load(table.floor, j, n_floored - j, zero))
    for entry in range(uint64(first), uint64(stop)):
        row[uint64(table.tags[entry])] = table.probabilities[entry]


@helper
def _keep_only(row: np.ndarray, label: int, least: float, in_logs: bool) -> None:
    zero, emission = -np.inf if in_logs else 0.0, row[label]
    if emission == zero:
        emission = np.log(least) if in_logs else least
    for tag in range(len(row)):
        row[tag] = zero
    row[label] = emission


@implements(steps.step_shape, DenseModel)
def _step_shape(model: DenseModel, lattice: Lattice, i: int) -> tuple[int, int, int]:
    return len(model.transitions), 1, len(model.transitions)


@implements(steps.fill_arcs, DenseModel)
def _fill_arcs(model: DenseModel, lattice: Lattice, i: int, group: int) -> bool:
    return True


@implements(steps.emissions_from, DenseModel)
def _emissions_from(model: DenseModel, lattice: Lattice, state: int, count: int) -> Any:
    return load(lattice.emissions, state, count, 0.0)


@implements(steps.tag_of, DenseModel)
def _tag_of(model: DenseModel, lattice: Lattice, i: int, state: int) -> int:
    return state


@implements(steps.add_posteriors, DenseModel)
def _add_posteriors(
    model: DenseModel, lattice: Lattice, betas: np.ndarray, i: int, out: np.ndarray
) -> None:
    first = states(lattice, i).start
    for j in range(0, len(out), LANES):
        count = len(out) - j
        alpha, beta = (
            load(lattice.scores, first + j, count, 0.0),
            load(betas, first + j, count, 0.0),
        )
        store(out, j, count, alpha * beta)


@implements(steps.viterbi_step, DenseModel)
def _viterbi_step(model: DenseModel, lattice: Lattice, i: int, n_live: int, margin: float) -> int:
    scores, size = lattice.scores, len(model.transitions)
    before, after = (i - 1) * size, i * size
    contenders = lattice.live[: _list_contenders(model, lattice, before)]
    if len(model.peak_starts):
        _visit_peaks(model, scores[before:after], scores[after : after + size], contenders)
        for j in range(0, size, LANES):
            emitted = load(lattice.emissions, after + j, size - j, 0.0)
            store(scores, after + j, size - j, load(scores, after + j, size - j, 0.0) + emitted)
    else:
        for j in range(0, size, LANES):
            best = spread(-np.inf)
            for row in contenders:
                arcs = load(model.transitions, row * model.transitions.shape[1] + j, LANES, 0.0)
                best = larger(best, arcs + scores[uint64(before + row)])
            store(
                scores,
                after + j,
                size - j,
                best + load(lattice.emissions, after + j, size - j, 0.0),
            )
    if margin > -np.inf:
        cutoff = _best(scores, after, size, model.columns, 0, 0)[1] + margin
        for state in range(after, after + size):
            scores[state] = scores[state] if scores[state] > cutoff else -np.inf
    return 0


@helper
def _list_contenders(model: DenseModel, lattice: Lattice, before: int) -> int:
    """Put in ``lattice.live`` the states that have some arc as good as the leading state's."""
    size = len(model.transitions)
    leader, lead = _best(lattice.scores, before, size, model.columns, 0, 0)
    n_listed = bits = 0
    for r in range(0, size, LANES):
        score = load(lattice.scores, before + r, size - r, -np.inf)
        hope = score + load(model.catch_up, leader * size + r, size - r, 0.0)
        bits |= (at_least(hope, lead) & at_least(score, -1e300)) << (r & 63)
        if r + LANES >= size or not (r + LANES) & 63:  # List them 64 at a time.
            while bits:
                lattice.live[uint64(n_listed)] = (r & ~63) + lowest_bit(bits)
                n_listed, bits = n_listed + 1, bits & (bits - 1)
    return n_listed


@helper
def _visit_peaks(
    model: DenseModel, before: np.ndarray, after: np.ndarray, contenders: np.ndarray
) -> None:
    assured = -np.inf
    for r in contenders:
        assured = max(assured, before[r] + model.lowest[r])
    for j in range(len(after)):
        after[j] = assured
    for r in contenders:
        for j in model.peak_tags[model.peak_starts[r] : model.peak_starts[r + 1]]:
            after[j] = max(after[j], before[r] + model.transitions[r, j])


@implements(steps.predecessor, DenseModel)
def _predecessor(model: DenseModel, lattice: Lattice, i: int, state: int) -> int:
    """Finding a back-pointer again is cheaper than keeping them all."""
    size = len(model.transitions)
    return _best(lattice.scores, (i - 1) * size, size, model.columns, state * size, size)[0]


@helper
def _best(
    scores: np.ndarray, first: int, size: int, arcs: np.ndarray, first_arc: int, n_arcs: int
) -> tuple[int, float]:
    """The first place and the value of the largest score + arc. With no arcs, of the score."""
    lanes = spread(-np.inf)
    for r in range(0, size, LANES):
        arc = load(arcs, first_arc + r, n_arcs - r, 0.0)
        lanes = larger(lanes, load(scores, first + r, size - r, -np.inf) + arc)
    best, place = largest(lanes), 0
    for r in range((size - 1) // LANES * LANES, -1, -LANES):  # Backwards, so no branch is needed.
        arc = load(arcs, first_arc + r, n_arcs - r, 0.0)
        bits = at_least(load(scores, first + r, size - r, -np.inf) + arc, best)
        place = r + lowest_bit(bits) if bits else place
    return place, best
