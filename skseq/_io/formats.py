"""Telling the format of a file from its first lines."""

import re
from collections import Counter

from skseq._io.headings import cells_of, find_heading

FORMATS = {
    "conllu": "CoNLL-U: use read_conllu",
    "conll": "one token a line, in columns: use read_conll",
    "tagged": "word/tag text: use read_tagged",
    "table": "a table: use read_file",
    "jsonl": "JSON: use read_file",
}
CONLLU_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")

# An id and nine more columns, of which the seventh is the id of the word's head. Not ten numbers.
_CONLLU_ROW = re.compile(
    r"(?![\d\s]*$)\d+([-.]\d+)?((\t[^\t]*){9}|(\s+\S+){5}\s+(\d+|_)(\s+\S+){3})"
)
_JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:')
_JSON_ARRAY = re.compile(r'\[\s*\{\s*"[^"]*"\s*:')


def guess_format(lines: list[str], sep: str = "/") -> str | None:
    """The format that most of these lines have, if any. ``sep`` joins a word to its tag."""
    rows = [row for row in map(str.strip, lines) if row and not row.startswith("# ")][:100]
    half = len(rows) / 2
    if declared_columns(lines) or sum(bool(_CONLLU_ROW.fullmatch(row)) for row in rows) > half:
        return "conllu"
    if sum(bool(_JSON_OBJECT.match(row)) for row in rows) >= max(half, 1):
        return "jsonl"
    if _JSON_ARRAY.match("".join(rows[:3])):
        return "jsonl"
    heading = find_heading(lines)
    if heading and heading.delimiter != " " and guess_delimiter(rows, heading.delimiter):
        return "table"
    if sum(sep in items[0] and sep in items[-1] for items in map(str.split, rows)) > half:
        return "tagged"
    widths = Counter(row.count("\t") or len(row.split()) - 1 for row in rows)
    if any(n > half and gaps for gaps, n in widths.items()) or counting_column(lines) is not None:
        return "conll"
    return "table" if guess_delimiter(rows) else None


def guess_delimiter(lines: list[str], candidates: str = ",;") -> str | None:
    """The delimiter that cuts most rows into the same number of cells, two or more."""
    rows = [line for line in lines if line.strip()]
    for delimiter in candidates:
        widths = Counter(len(cells_of(row, delimiter)) for row in rows)
        if any(width > 1 and n > len(rows) / 2 for width, n in widths.items()):
            return delimiter
    return None


def declared_columns(lines: list[str]) -> list[str] | None:
    """The names that a CoNLL-U Plus file gives its columns in its first comment."""
    for line in lines[:10]:
        key, _, names = line.partition("=")
        if key.replace(" ", "") == "#global.columns":
            return names.split()
    return None


def counting_column(lines: list[str]) -> int | None:
    """The column that numbers the rows of each sentence, from 0 or 1, as in the shared tasks."""
    hits: Counter[tuple[int, int]] = Counter()
    n_rows = position = 0
    for line in lines[:300]:
        cells = [cell.strip('"') or cell for cell in line.split()]
        if not cells:
            position = 0
        elif not (cells[0].startswith("#") or RANGE_OR_EMPTY_NODE.fullmatch(cells[0])):
            # A word and a tag come after the number. CoNLL-2012 puts two columns before it.
            for column, cell in enumerate(cells[:-2][:3]):
                hits.update((column, first) for first in (0, 1) if cell == str(first + position))
            n_rows, position = n_rows + 1, position + 1
    return next((column for (column, _), n in hits.most_common(1) if n > n_rows / 2), None)
