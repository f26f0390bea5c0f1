"""Splitting the lines of a column file, where tabs or spaces separate the cells."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator

from skseq._io.formats import RANGE_OR_EMPTY_NODE
from skseq._io.text_file import TextFile
from skseq.datasets._table import Row
from skseq.datasets._text_file import is_usual_tag, lost_word_error

Line = tuple[int, str]

_DOCUMENT_MARK = re.compile(r"-DOCSTART-|# ?(begin|end) document\b")
# A lone "#" is a token; "# sent_id = 1" is not.
_COMMENT = re.compile(r"# [\w.]+( id)? = |# new(doc|par)\b|# id (\S{4}|\S+\s+\w+=)")
_QUOTED = re.compile('"([^"]|"")++"')
_ROWS_TO_JUDGE_BY = 20


def without_comments(lines: Iterable[Line], is_numbered: bool) -> Iterator[Line]:
    """Leave out comments, and make a blank line of each mark between documents.

    Where rows start with their number, ``#`` cannot be a token, and always starts a comment.
    """
    for number, line in lines:
        start = line.lstrip()
        if not start:
            yield number, ""
        elif start[0] not in '#-"':
            yield number, line
        elif _DOCUMENT_MARK.match(start):
            yield number, ""
        elif not (_COMMENT.match(start) or (is_numbered and start.startswith(("#", '"#')))):
            yield number, line


def usual_width(lines: list[str]) -> int:
    """How many cells most of these rows have. Tabs come first, as they let a token hold spaces."""
    by_tabs = Counter(len(_cells(line, "\t")) for line in lines)
    by_spaces = Counter(len(_cells(line, " ")) for line in lines)
    width = by_tabs.most_common(1)[0][0]
    if width == 1 or (len(by_tabs) > 1 and len(by_spaces) == 1):
        return by_spaces.most_common(1)[0][0]
    return width


def split_rows(lines: Iterable[Line], width: int, may_vary: bool, file: TextFile) -> Iterator[Row]:
    """Cut each line into ``width`` cells. If that may vary, it does so only between sentences."""
    starts_sentence, n_tabbed = True, 0
    tabbed_ends: set[str] = set()
    untabbed: dict[str, Line] = {}  # For each last cell, the first row that lacked its tabs.
    for number, line in lines:
        if not line:
            starts_sentence = True
            yield number, ()
            continue
        gap = "\t" if "\t" in line else " "
        cells = line.split(gap)
        if len(cells) != width or "" in cells or (gap == "\t" and " " in line):
            cells = _cells(line, gap)
            if len(cells) != width and len(loose := _cells(line, " ")) == width:
                cells, gap = loose, " "
            if len(cells) != width and not (may_vary and starts_sentence):
                raise _width_error(file, number, line, width)
            width = len(cells)
        if gap == "\t":
            n_tabbed += 1
            tabbed_ends.add(cells[-1])
        elif cells[-1] not in untabbed:
            untabbed[cells[-1]] = number, line
        starts_sentence = False
        yield number, cells

    # Among rows with tabs, "New York" is a token that lacks its tag, or else a title.
    if n_tabbed and untabbed and tabbed_ends.isdisjoint(untabbed):
        end, (number, line) = next(iter(untabbed.items()))
        if n_tabbed >= _ROWS_TO_JUDGE_BY or (
            number == len(untabbed) == 1 and not is_usual_tag(end)
        ):
            raise _width_error(file, number, line, width)


def numbered_words(rows: Iterable[Row], column: int, file: TextFile) -> Iterator[Row]:
    """Leave out ranges and empty nodes, and check that the numbers in ``column`` count up."""
    previous, after_blank, restarts = None, False, False
    runs_on = 0  # The first line on which the numbers go on after a blank line.
    for line, cells in rows:
        id = cells[column].strip('"') if len(cells) > column else ""
        if RANGE_OR_EMPTY_NODE.fullmatch(id):
            continue
        if cells:
            number = int(id) if id.isdecimal() and len(id) < 10 else None
            if previous is None or number is None:
                pass
            elif number == previous + 1:
                runs_on = runs_on or (line if after_blank else 0)
            elif number > 1:
                raise lost_word_error(file, line, previous, number)
            else:
                restarts = True
                yield line, ()  # Even if no blank line came.
            previous = number
        after_blank = not cells
        yield line, cells
    # Numbers may run through a whole file, but not through just a few of its sentences.
    if runs_on and restarts:
        raise file.error(runs_on, "a blank line cuts this sentence in two. Remove it.")


def unquoted(columns: list[list[str]]) -> list[list[str]]:
    """Undo a spreadsheet's quoting of tokens and tags, the last column.

    The csv module cannot do it, since in most files with tabs a quotation mark is just a token.
    """
    *tokens, tags = columns
    if not (all(map(_QUOTED.fullmatch, tags)) or '"' * 4 in tokens[0] or '","' in tokens[0]):
        return columns
    if not all(_QUOTED.fullmatch(token) for token in tokens[0] if '"' in token):
        return columns
    return [
        [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in column]
        for column in columns
    ]


def _cells(line: str, gap: str) -> list[str]:
    """The filled cells between tabs, or, if ``gap`` is a space, between tabs and spaces."""
    if gap == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return list(filter(None, [cell.strip(" ") for cell in line.split("\t")]))


def _width_error(file: TextFile, number: int, line: str, width: int) -> ValueError:
    return file.error(
        number,
        f"{reprlib.repr(line.strip())} does not have the {width} filled column{'s' * (width > 1)} "
        "of other rows. Fill in what is missing, or remove the line if it is a title. If a token "
        "holds a space, put tabs between the columns of every row. If the width varies by "
        "sentence, set token_column and tag_column.",
        "conll",
    )
