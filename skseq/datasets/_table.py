"""From a table with a token in each row to sentences. Files and frames both come this way."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import gc_paused
from skseq._io.text_file import TextFile
from skseq.datasets._choice import Choice
from skseq.datasets._text_file import Sentences, as_rows

# A line's number and its cells. A row with no cells ends a sentence.
Row = tuple[int, Sequence[Any]]


class Table(NamedTuple):
    """The chosen columns, each with a cell for every row. An empty cell is ``None`` or ``""``."""

    tokens: list[list[Any]]
    tags: list[Any] | None
    sentence_ids: list[list[Any]]
    breaks: list[int]  # The rows that follow a blank line. They count only if there are no ids.
    place: Callable[[int], str]  # How an error about a row begins.
    names: list[Any]  # Of the token columns and then the tag column, for errors.


def collect(rows: Iterable[Row], choice: Choice, file: TextFile) -> tuple[Table, list[int]]:
    """Keep the chosen cells of a file's rows. Also give the line of each row."""
    pick, n_columns = itemgetter(*choice.columns), len(choice.columns)
    cells: list[Any] = []
    lines: list[int] = []
    breaks = []
    for line, row in rows:
        if not row:
            breaks.append(len(lines))
            continue
        try:
            cells += pick(row)
        except IndexError:
            problem = f"this row has only {len(row)} columns. Choose columns that every row has."
            raise file.error(line, problem) from None
        lines.append(line)
    if not lines:
        raise file.empty_error()

    def place(row: int) -> str:
        return f"{file.name}, line {lines[row]}: this row"

    columns, n = [cells[i::n_columns] for i in range(n_columns)], len(choice.tokens)
    names = ["token_column"] * n + ["tag_column"]
    return Table(columns[:n], columns[n], columns[n + 1 :], breaks, place, names), lines


def to_sentences(
    table: Table, *, partly_tagged: bool, if_mixed: str, if_empty: str = ""
) -> tuple[Sentences, Any]:
    """Check the cells and cut them into ``X`` and ``y``. The two strings are remedies."""
    offsets = _sentence_offsets(table, if_mixed)
    needed = table.tokens if table.tags is None or partly_tagged else [*table.tokens, table.tags]
    for name, cells in zip(table.names, needed):
        if not all(cells) and (empty := np.flatnonzero(_are_empty(cells))).size:
            remedy = "Fill it in or drop the row."
            if cells is table.tags:
                remedy += " If only some words have tags, pass partly_tagged=True."
            place = table.place(empty[0])
            raise ValueError(f"{place} has no value in {name!r}. {remedy} {if_empty}".rstrip())
    with gc_paused():
        tokens = table.tokens[0] if len(table.tokens) == 1 else list(zip(*table.tokens))
    tags = table.tags
    if tags is not None and partly_tagged:
        tags = [None if tag in ("", "_") else tag for tag in tags]
    return as_rows(tokens, offsets), None if tags is None else as_rows(tags, offsets)


def _are_empty(cells: list[Any]) -> np.ndarray:
    return np.fromiter((cell is None or cell == "" for cell in cells), bool, len(cells))


def _sentence_offsets(table: Table, if_mixed: str) -> np.ndarray:
    n_rows = len(table.tokens[0])
    if not (table.sentence_ids and n_rows):
        return np.unique([0, *table.breaks, n_rows])
    is_blank = np.any([_are_empty(ids) for ids in table.sentence_ids], axis=0)
    numbers: dict[Any, int] = {}
    filled = (accumulate(ids, _id_or_the_one_above) for ids in table.sentence_ids)
    steps = np.diff([numbers.setdefault(id, len(numbers)) for id in zip(*filled)], prepend=-1)
    # Blanks are plain only where ids are written once: otherwise a row may be either neighbour's.
    if is_blank.any() and (is_blank[0] or (~is_blank & (steps == 0)).any()):
        row = int(is_blank.argmax())
        raise ValueError(f"{table.place(row)} has no sentence id. Fill it in, or drop the row.")
    if (steps < 0).any():
        row = int((steps < 0).argmax())
        raise ValueError(f"{table.place(row)} returns to an earlier sentence id. {if_mixed}")
    return np.append(np.flatnonzero(steps), n_rows)


def _id_or_the_one_above(above: Any, id: Any) -> Any:
    return above if id is None or id == "" else id
