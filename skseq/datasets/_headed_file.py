"""From a file whose heading names its columns, such as CSV or TSV, to a table."""

import csv
import re
import reprlib
from collections.abc import Iterator
from itertools import islice

from skseq._io.formats import counting_column, guess_delimiter
from skseq._io.headings import TAG_NAMES, Heading, cells_of, columns_named
from skseq._io.text_file import TextFile
from skseq.datasets._choice import Choice, Request, choose_by_name, choose_by_number
from skseq.datasets._column_rows import Line, split_rows, unquoted, without_comments
from skseq.datasets._table import Row, Table, collect

_LONGEST_LONE_SENTENCE = 100
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?![\t\n])(?:[^"]|"")*+(?<![\t\n])"(?![^\t\n])')
# How R, pandas, databases and spreadsheets spell an empty cell. As words, these are just words.
_NO_ID = {"NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null"}
_FULL_STOPS = {".", "!", "?", "。", "।"}


def read_headed_file(file: TextFile, heading: Heading, request: Request) -> tuple[Table, list[int]]:
    """Return the chosen columns, and the line of each row."""
    is_csv = heading.delimiter in ",;" or (heading.delimiter == "\t" and _is_quoted(file, heading))
    names = list(heading.names)
    while not names[-1]:
        names.pop()
    # Tabs that only line the columns up leave empty cells that mean nothing.
    keeps_empty_cells = is_csv or (heading.delimiter == "\t" and all(names[1:]))
    if not keeps_empty_cells:
        names = list(filter(None, names))
    choice = choose_by_name(request, names, file, heading.line, tag_last=heading.delimiter in "\t ")

    lines = islice(file.lines(), heading.line, None)
    if is_csv:
        rows = _padded(_csv_rows(lines, heading.delimiter, file), names, choice, file)
    elif keeps_empty_cells:
        rows = _padded(_tab_rows(lines, len(names), file), names, choice, file)
    else:
        rows = split_rows(without_comments(lines, False), len(names), False, file)
    # Files that were joined repeat their heading.
    table, numbers = collect((row if row[1] != names else (0, ()) for row in rows), choice, file)
    table = table._replace(
        names=[names[column] for column in choice.columns],
        sentence_ids=[["" if id in _NO_ID else id for id in ids] for ids in table.sentence_ids],
    )
    if not is_csv:
        *tokens, tags = unquoted([*table.tokens, table.tags or []])
        table = table._replace(tokens=tokens, tags=tags)
    # A column named "id" may number sentences or tokens, so the caller has to say.
    may_be_one = heading.delimiter in "\t " and not columns_named(names, ("id",))
    check_sentences_end(table, names, file, heading.line, may_be_one=may_be_one)
    return table, numbers


def read_unknown_csv(file: TextFile, request: Request) -> tuple[Table, list[int]]:
    """Read CSV whose first row has none of the usual names. It may be a heading all the same."""
    delimiter = guess_delimiter(file.head, ",;\t") or ","
    head = [(n, cells_of(row, delimiter)) for n, row in enumerate(file.head, 1) if row.strip()]
    if not head:
        raise file.empty_error()
    (line, first), *others = head
    # A name stands in its column once, but a tag or a sentence id comes again.
    if any(first[-1] == row[-1] or first[0] == row[0] for _, row in others):
        choice = choose_by_number(request, len(first), file, line)
        rows = _csv_rows(file.lines(), delimiter, file)
        if counting_column([" ".join(cells_of(row, delimiter)) for row in file.head]) == 0:
            rows = (row for row in rows if not "".join(row[1]).startswith("#"))
        table, numbers = collect(_padded(rows, [""] * len(first), choice, file), choice, file)
        check_sentences_end(table, list(range(len(first))), file, line, may_be_one=False)
        return table, numbers
    raise file.error(
        line,
        f"the names do not say which column is which. Set token_column, tag_column and "
        f"sentence_column to some of {', '.join(map(reprlib.repr, first[:30]))}. If those are no "
        "names, add a heading such as word,tag. Plain text has no tags to learn from.",
    )


def check_sentences_end(
    table: Table, names: list, file: TextFile, line: int, *, may_be_one: bool
) -> None:
    """Refuse a table with neither ids nor blank lines, unless it may be one sentence."""
    words = table.tokens[0]
    if table.sentence_ids or any(0 < row < len(words) for row in table.breaks):
        return
    if all(str(word).startswith("[") and str(word).endswith("]") for word in words):
        raise file.error(
            line,
            "each row holds a whole sentence as a list. Save the table as JSON Lines, or give "
            "one token in each row.",
        )
    if may_be_one and len(words) <= _LONGEST_LONE_SENTENCE and _FULL_STOPS.isdisjoint(words[:-1]):
        return
    raise file.error(
        line,
        "nothing tells where a sentence ends. Put a blank line after each sentence, or set "
        f"sentence_column to a column of sentence ids. The columns are {names[:30]}.",
    )


def _is_quoted(file: TextFile, heading: Heading) -> bool:
    """Whether a file with tabs quotes its names, or a cell that holds a tab or a line break."""
    if file.head[heading.line - 1].rstrip().endswith('"'):
        return True
    text = "\n".join(file.head)
    quoted = _QUOTED_CELL.findall(text)
    has_stray_marks = '"' in _QUOTED_CELL.sub("", text)
    return not has_stray_marks and any("\t" in cell or "\n" in cell for cell in quoted)


def _csv_rows(lines: Iterator[Line], delimiter: str, file: TextFile) -> Iterator[Row]:
    starts: list[int] = []  # The lines of the row being read: a quoted cell may hold a line break.

    def texts() -> Iterator[str]:
        for number, line in lines:
            starts.append(number)
            yield line.rstrip(" ") + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True, strict=True):
            yield starts[0], [cell.strip(" \t") for cell in cells]
            starts.clear()
    except csv.Error as error:
        raise file.error(
            starts[0],
            f"this row is not valid CSV ({error}). Put a cell that holds a quotation mark in "
            'quotation marks, and double the one inside: """".',
        ) from None


def _tab_rows(lines: Iterator[Line], width: int, file: TextFile) -> Iterator[Row]:
    for number, line in without_comments(lines, False):
        cells = [cell.strip(" ") for cell in line.split("\t")]
        if len(cells) != width and len(loose := line.split()) == width:
            cells = loose  # Spaces, or several tabs, where one tab was meant.
        yield number, cells


def _padded(rows: Iterator[Row], names: list[str], choice: Choice, file: TextFile) -> Iterator[Row]:
    """Give every row the heading's width. Only remarks at the end of a row may be left out."""
    width = len(names)
    needed = [column % width for column in choice.columns] + columns_named(names, TAG_NAMES[1:])
    min_width = max(needed) + 1
    for line, cells in rows:
        if not any(cells):
            yield line, ()
        elif len(cells) == width:
            yield line, cells
        elif len(cells) >= min_width and not any(cells[width:]):
            yield line, [*cells, *[""] * width][:width]
        else:
            raise file.error(
                line,
                f"{reprlib.repr(cells)} does not have the {width} columns of the first row. Fill "
                "in what is missing, or put quotation marks round a cell that holds the delimiter.",
            )
