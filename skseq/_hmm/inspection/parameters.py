"""First-order models to and from plain probabilities, in dicts, arrays or data frames."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import with_unknown_row
from skseq._corpus import Vocabulary, read_tokens, sorted_vocabulary
from skseq._hmm.tables import BOUNDARY, EmissionTable, HMMTables
from skseq._validation import check_dense_size, check_tag_count

# How far from 1 a row may sum: from the error of float32, up to that of a long row of rounded
# numbers. A row that misses by more has surely lost an item.
_LEAST_TOLERANCE, _MOST_TOLERANCE = 1e-5, 0.05


class Parameters(NamedTuple):
    """A first-order model, whose ``transitions`` are laid out as those of `HMMTables` are."""

    tags: Vocabulary
    words: Vocabulary
    transitions: np.ndarray
    emissions: csr_array  # Words × tags.
    end_state: bool

    def leftover(self) -> np.ndarray:
        """What each emission row lacks of 1, rounding error aside."""
        rest = 1 - self.emissions.sum(axis=0)
        return np.where(rest > 1e-13, rest, 0)

    def tables(self) -> HMMTables:
        emissions = EmissionTable.from_rows(with_unknown_row(self.emissions), self.leftover())
        return HMMTables(self.words, self.tags, self.transitions, emissions, self.end_state)


def read_parameters(start: Any, transitions: Any, emissions: Any, end: Any = None) -> Parameters:
    """Check that the arguments hold distributions, and lay them out as arrays."""
    emissions = _rows_of(emissions, "emissions", None)
    names = list(emissions)  # An array has its tags in this order.
    tags = sorted_vocabulary(Vocabulary(names))
    check_tag_count(len(tags))
    if _is_array(transitions) and not _is_array(start):
        listed = [tag for tag in _read_row(start, "start", names)[0] if tag in names]
        if listed != sorted(listed, key=names.index):
            raise ValueError(
                "start and emissions list the tags in different orders, so the order of the array "
                "of transitions is unclear. List the tags in one order."
            )
    transitions = _rows_of(transitions, "transitions", names)

    def ids_of(labels: Any, place: str) -> list[int]:
        for tag in labels:
            if tag not in tags:
                raise ValueError(
                    f"{place} names the tag {tag!r}, which has no row in emissions. Check its "
                    "spelling or add its row. A data frame needs a row for each tag (try .T), and "
                    "the end's probabilities go in end=."
                )
        return [tags[tag] for tag in labels]

    matrix = np.zeros((len(tags) + 1, len(tags) + 1))
    labels, values = _read_row(start, "start", names)
    matrix[BOUNDARY, ids_of(labels, "start")] = values
    _check_sum(values, "start")
    if end is not None:
        labels, values = _read_row(end, "end", names)
        matrix[ids_of(labels, "end"), BOUNDARY] = values
    ids_of(transitions, "transitions")
    for i, tag in enumerate(tags):
        place = f"transitions[{tag!r}]"
        labels, values = _read_row(transitions.get(tag, {}), place, names)
        matrix[i, ids_of(labels, place)] = values
        if end is not None:
            values, place = np.append(values, matrix[i, BOUNDARY]), f"{place} with end[{tag!r}]"
        _check_sum(values, place)
    if end is None:
        matrix[:-1, BOUNDARY] = 1

    rows = [_read_row(emissions[tag], f"emissions[{tag!r}]", None) for tag in tags]
    for tag, (_, values) in zip(tags, rows):
        if values.sum() > 1:
            _check_sum(values, f"emissions[{tag!r}]")
    words = Vocabulary()
    word_ids = np.concatenate([words.add(read_tokens(labels, "emissions")) for labels, _ in rows])
    cells = word_ids, np.arange(len(tags)).repeat([len(labels) for labels, _ in rows])
    table = csr_array(
        (np.concatenate([values for _, values in rows]), cells), (len(words), len(tags))
    )
    table.eliminate_zeros()
    return Parameters(tags, words, matrix, table, end is not None)


def read_some_parameters(**parts: Any) -> Parameters:
    """Like `read_parameters`, with uniform stand-ins for any parts that are left out."""
    if "emissions" in parts:
        names = list(_rows_of(parts["emissions"], "emissions", None))
    elif "transitions" in parts:
        names = list(_rows_of(parts["transitions"], "transitions", None))
        if _is_array(parts["transitions"]) and "start" in parts:
            names = _read_row(parts["start"], "start", None)[0]
    else:
        names = _read_row(parts["start"], "start", None)[0]
    check_tag_count(len(names))
    uniform = dict.fromkeys(names, 1 / max(len(names), 1))
    stand_ins = {
        "start": uniform,
        "transitions": dict.fromkeys(names, uniform),
        "emissions": {name: {} for name in names},
    }
    return read_parameters(**stand_ins | parts)


def write_parameters(tables: HMMTables) -> dict[str, Any]:
    """Return the arguments from which `read_parameters` gives this model again."""
    words, tags, matrix = tables.words, tables.tags, tables.transitions
    # A float in a dict takes about eight times the room of one in an array.
    check_dense_size((len(tags), len(words), 8), "Use emission_counts_, which is sparse.")
    emissions = tables.emissions.dense()
    return {
        "start": dict(zip(tags, matrix[BOUNDARY].tolist())),
        "transitions": {tag: dict(zip(tags, row)) for tag, row in zip(tags, matrix.tolist())},
        "emissions": {tag: dict(zip(words, row.tolist())) for tag, row in zip(tags, emissions)},
        "end": dict(zip(tags, matrix[:, BOUNDARY].tolist())) if tables.end_state else None,
    }


def _rows_of(table: Any, place: str, names: list[Any] | None) -> Mapping[Any, Any]:
    """A table as a dict from each tag to its row."""
    if hasattr(table, "iterrows"):
        table = dict(zip(_distinct(table.index, place), (row for _, row in table.iterrows())))
    elif _is_array(table):
        table = dict(zip(_labels_for(table, place, names), table))
    if not isinstance(table, Mapping) or not table:
        raise ValueError(
            f"{place} must have a row of probabilities for each tag: a dict such as "
            "{'DET': {'x': 0.6, 'y': 0.4}}, a two-dimensional array, or a pandas data frame."
        )
    return table


def _read_row(row: Any, place: str, names: list[Any] | None) -> tuple[list[Any], np.ndarray]:
    """A row's labels and its probabilities."""
    if isinstance(row, Mapping):
        labels, values = list(row), list(row.values())
    elif hasattr(row, "iloc") and row.ndim == 1:
        labels, values = _distinct(row.index, place), row.tolist()
    elif _is_array(row):
        labels, values = _labels_for(row, place, names), list(row)
    else:
        raise ValueError(
            f"{place} must be a dict or an array of probabilities, not a {type(row).__name__}."
        )
    for label, value in zip(labels, values):
        if not (isinstance(value, float | Real) and 0 <= float(value) <= 1 + _LEAST_TOLERANCE):
            raise ValueError(f"{place}[{label!r}] is {value!r}. Give a probability, from 0 to 1.")
    return labels, np.fromiter(values, float, len(values))


def _is_array(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _labels_for(array: Any, place: str, names: list[Any] | None) -> list[Any]:
    """An array has no labels of its own. Its items are the named tags, or are numbered."""
    if names is None:
        return list(range(len(array)))
    if len(array) != len(names):
        raise ValueError(
            f"{place} has {len(array)} items, but emissions has {len(names)} rows. Give one for "
            "each tag, and give emissions as tags × words."
        )
    return names


def _distinct(index: Any, place: str) -> list[Any]:
    if index.has_duplicates:
        raise ValueError(f"{place} has {index[index.duplicated()][0]!r} twice. Keep one of them.")
    return index.tolist()


def _check_sum(row: np.ndarray, place: str) -> None:
    """Refuse a row unless rounding, to two decimals or more, explains how it misses 1."""
    total = row.sum()
    if abs(total - 1) <= _LEAST_TOLERANCE:
        return
    decimals = next((n for n in range(2, 9) if np.allclose(row, row.round(n), 1e-7, 0)), 9)
    if abs(total - 1) <= min(len(row) * 0.5001 * 10.0**-decimals, _MOST_TOLERANCE):
        return
    remedy = "Rescale it."
    if total < 1:
        remedy = "Rescale it, or give the rest to an extra tag whose emission row is {}."
    raise ValueError(f"{place} sums to {total:.8g}, so it is no distribution. {remedy}")
