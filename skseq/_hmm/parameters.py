"""First-order models to and from nested dicts of probabilities."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary, read_tokens, sorted_vocabulary
from skseq._hmm.counts import BOUNDARY
from skseq._hmm.emissions import make_lexicon, only_unknown, with_unknown_row
from skseq._hmm.model import Model
from skseq._validation import check_dense_size, check_tag_count

_TOLERANCE = 1e-6


class Parameters(NamedTuple):
    """A first-order model: the last row of ``matrix`` is the start, its last column the end."""

    tags: Vocabulary
    words: Vocabulary
    matrix: np.ndarray
    emissions: csr_array  # Words × tags.
    end_state: bool

    def leftover(self) -> np.ndarray:
        """What each emission row lacks of 1, rounding error aside."""
        rest = 1 - self.emissions.sum(axis=0)
        return rest * (rest > 1e-13)

    def model(self) -> Model:
        emissions = with_unknown_row(self.emissions)
        lexicon = make_lexicon(emissions, only_unknown(len(self.words)), self.leftover())
        return Model(self.words, self.matrix, lexicon, self.end_state)


def read_parameters(start: Any, transitions: Any, emissions: Any, end: Any = None) -> Parameters:
    """Check that the dicts hold distributions, and lay them out as arrays."""
    for name, table in ("transitions", transitions), ("emissions", emissions):
        if not isinstance(table, Mapping) or not table:
            raise ValueError(
                f"{name} must be a dict with a dict of probabilities for each tag, such as "
                "{'DET': {'x': 0.6, 'y': 0.4}}."
            )
    tags = sorted_vocabulary(Vocabulary(list(emissions)))
    check_tag_count(len(tags))

    def ids_of(names: Any, place: str) -> list[int]:
        for tag in names:
            if tag not in tags:
                raise ValueError(
                    f"{place} names the tag {tag!r}, which has no row in emissions. Check its "
                    "spelling or add its row; the end's probabilities go in end=."
                )
        return [tags[tag] for tag in names]

    matrix = np.zeros((len(tags) + 1,) * 2)
    row = _probabilities(start, "start")
    matrix[BOUNDARY, ids_of(start, "start")] = row
    _check_sum(row.sum(), "start")
    if end is not None:
        row = _probabilities(end, "end")
        matrix[ids_of(end, "end"), BOUNDARY] = row
    ids_of(transitions, "transitions")
    for i, tag in enumerate(tags):
        place, following = f"transitions[{tag!r}]", transitions.get(tag, {})
        row = _probabilities(following, place)
        matrix[i, ids_of(following, place)] = row
        _check_sum(matrix[i].sum(), place if end is None else f"{place} with end[{tag!r}]")
    if end is None:
        matrix[:-1, BOUNDARY] = 1

    rows = [_probabilities(emissions[tag], f"emissions[{tag!r}]") for tag in tags]
    for tag, row in zip(tags, rows):
        _check_sum(max(row.sum(), 1), f"emissions[{tag!r}]")
    words = Vocabulary()
    word = words.add(read_tokens([word for tag in tags for word in emissions[tag]], "emissions"))
    cells = word, np.arange(len(tags)).repeat(list(map(len, rows)))
    table = csr_array((np.concatenate(rows), cells), (len(words), len(tags)))
    table.eliminate_zeros()
    return Parameters(tags, words, matrix, table, end is not None)


def write_parameters(model: Model, tags: Vocabulary) -> dict[str, Any]:
    """Return the arguments from which `read_parameters` gives this model again."""
    # A float in a dict takes about eight times the room of one in an array.
    check_dense_size(
        (len(tags), len(model.vocabulary), 8), "Use emission_counts_, which is sparse."
    )
    matrix, emissions = model.matrix, model.lexicon.dense()
    return {
        "start": dict(zip(tags, matrix[BOUNDARY].tolist())),
        "transitions": {tag: dict(zip(tags, row)) for tag, row in zip(tags, matrix.tolist())},
        "emissions": {
            tag: dict(zip(model.vocabulary, row.tolist())) for tag, row in zip(tags, emissions)
        },
        "end": dict(zip(tags, matrix[:, BOUNDARY].tolist())) if model.end_state else None,
    }


def _probabilities(row: Any, place: str) -> np.ndarray:
    if not isinstance(row, Mapping):
        raise ValueError(f"{place} must be a dict of probabilities, not a {type(row).__name__}.")
    for key, value in row.items():
        if not (isinstance(value, float | Real) and 0 <= float(value) <= 1 + _TOLERANCE):
            raise ValueError(f"{place}[{key!r}] is {value!r}. Give a probability, from 0 to 1.")
    return np.fromiter(row.values(), float, len(row))


def _check_sum(total: float, place: str) -> None:
    if abs(total - 1) > _TOLERANCE:
        remedy = "Rescale it."
        if total < 1:
            remedy = "Rescale it, or give the rest to an extra tag whose emission row is {}."
        raise ValueError(f"{place} sums to {total:.8g}, so it is no distribution. {remedy}")
