"""Finding the row that names a table's columns, and what the usual names mean."""

import csv
import re
from collections.abc import Collection
from typing import NamedTuple

# For each role, the names that are sure come before those that will do.
TOKEN_NAMES = ("(word|token)s?|(word_?)?forms?|(word|token)_text", "text|chars?|characters?")
TAG_NAMES = (
    "(tag|label)s?",
    r"(?![bilmesu]_)(\w+_)?(tags?|labels?|[ux]?pos(tags?)?|ner|chunks?|entity|bio|iob2?)(_\w+)?",
)
SENTENCE_NAMES = (
    "sent(ence)?_?(id|idx|index|no|nr|num|number)|sid",
    "sent(ence)?s?|(utterance|tweet|sequence|seq)_?id",
)
DOCUMENT_NAMES = ("doc(ument)?_?(id|idx|index|no|nr|num|number|name)?",)

_MAX_ROWS_ABOVE = 10


class Heading(NamedTuple):
    """A row of names at a line, counted from 1. A delimiter of ``" "`` is any run of spaces."""

    line: int
    delimiter: str
    names: list[str]


def plain_name(name: str) -> str:
    """Leave out case and punctuation: ``"Sentence #"`` gives ``"sentence"``."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def columns_named(names: list[str], patterns: tuple[str, ...]) -> list[int]:
    """The columns that match the first pattern that any of them matches."""
    for pattern in patterns:
        if found := [i for i, name in enumerate(names) if re.fullmatch(pattern, plain_name(name))]:
            return found
    return []


def cells_of(row: str, delimiter: str) -> list[str]:
    """Split one row on its own, to take a look at it."""
    if delimiter == " ":
        return [cell.strip('"') for cell in row.split()]
    cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def find_heading(lines: list[str], asked_for: Collection[str] = ()) -> Heading | None:
    """Look at the top of a file for a row with the usual names, or with those asked for."""
    rows = [(n, row) for n, row in enumerate(lines, 1) if row.strip() and not row.startswith("# ")]
    for index, (line, row) in enumerate(rows[: _MAX_ROWS_ABOVE + 1]):
        for delimiter in "\t,; ":
            names = cells_of(row, delimiter)
            above = [row for _, row in rows[:index]]
            if _are_names(names, asked_for) and _are_titles(above, names, delimiter):
                return Heading(line, delimiter, names)
    return None


def _are_names(cells: list[str], asked_for: Collection[str]) -> bool:
    if len(list(filter(None, cells))) < 2:
        return False
    if set(map(plain_name, asked_for)) & set(filter(None, map(plain_name, cells))):
        return True
    # One such word alone may be a token. POS is a Penn Treebank tag, but never of these words.
    roles = (TOKEN_NAMES, TAG_NAMES, SENTENCE_NAMES)
    return len({found[0] for role in roles if (found := columns_named(cells, role))}) >= 2


def _are_titles(rows: list[str], names: list[str], delimiter: str) -> bool:
    """Whether these rows can stand above a heading: in a column file they may be tokens."""
    if delimiter == " ":
        return not rows and not any(mark in name for name in names for mark in ",;/")
    if delimiter == "\t":
        n_names = len(list(filter(None, names)))
        return all(len(list(filter(None, row.split("\t")))) < n_names for row in rows)
    return True
