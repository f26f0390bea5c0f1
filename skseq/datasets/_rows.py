"""The parsers of formats with a token in each row: column files, tables and JSON.

Each one splits its lines into rows of cells, and `gather` makes excerpts of any such rows.
"""

import csv
import html
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from skseq._io.files import TextFile
from skseq._io.formats import MARKUP, RANGE_OR_EMPTY_NODE, TAG_NAMES, columns_named, is_usual_tag
from skseq.datasets._lines import json_objects
from skseq.datasets._records import Excerpt, Layout

Line = tuple[int, str]
# A line's number and its cells. A row with no cells ends a sentence.
Row = tuple[int, Sequence[Any]]
# Makes the error for a problem at a line, as `TextFile.error` does.
Error = Callable[[int, str], ValueError]

EXCERPT_SIZE = 1 << 15  # In words.
_IDS_TO_REMEMBER = 1 << 16
_ROWS_TO_JUDGE_BY = 20
_DOCUMENT_MARK = re.compile(r"-DOCSTART-|# ?(begin|end) document\b")
# A lone "#" is a token; "# sent_id = 1" is not.
_COMMENT = re.compile(r"# [\w.]+( id)? = |# new(doc|par)\b|# id (\S{4}|\S+\s+\w+=)")
_ESCAPE = re.compile(r"&#?\w+;")
_QUOTED = re.compile(r'"(?!\s)(?:[^"]|"")*+" *')
# A row with spaces is one cell to a spreadsheet, which quotes it for a comma or a quotation mark.
_QUOTED_ROW = re.compile(r'^"(?=\S+ )(?=.*(?:[,;]|""))((?:[^"\n]|"")++)" *$', re.MULTILINE)
# How R, pandas, databases and spreadsheets spell an empty cell. As words, these are just words.
_NO_ID = {"", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null"}
_MIXED_ROWS = (
    "this row returns to an earlier sentence id. If ids restart in each document, name both "
    "columns as those of the sentence. If the rows are mixed, sort them."
)
_JSON_CELLS = {str, int, bool, type(None)}


def parse_columns(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """Tabs or spaces separate the cells, and none is empty."""
    split = _words_alone if len(layout.names) == 1 else _split_rows
    rows = split(_lines(file, layout), layout, file)
    return gather(_numbered(rows, file) if layout.is_numbered else rows, layout, file.error, _NO_ID)


def parse_table(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """One delimiter separates the cells, which may be empty."""
    return gather(_table_rows(_lines(file, layout), layout, file), layout, file.error, _NO_ID)


def parse_json(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """Each object is a token, or a sentence with a list under each key."""
    # The rows hold the chosen keys alone, since other lists may have other lengths.
    keys = [layout.names[column] for column in [*layout.columns, *layout.sentence]]
    chosen = layout._replace(names=keys).in_order(len(layout.tokens), len(layout.tag))
    if layout.has_lists:
        return _json_sentences(file, chosen)
    return gather(_json_rows(file, keys), chosen, file.error)


def gather(
    rows: Iterable[Row], layout: Layout, error: Error, no_id: Collection[Any] = ("", None)
) -> Iterator[Excerpt]:
    """Keep the chosen cells of each row, and yield them some thousands of words at a time."""
    if layout.sentence:
        rows = _cut_by_ids(rows, layout, set(no_id), error)
    # One column alone would not be picked as a tuple.
    picked = layout.columns if len(layout.columns) > 1 else layout.columns * 2
    pick, cells, lines, offsets = itemgetter(*picked), list[Any](), list[int](), [0]
    for line, row in chain(rows, [(-1, ())]):
        if row:
            try:
                cells += pick(row)
            except IndexError:
                problem = f"this row has only {len(row)} columns. Choose ones that every row has."
                raise error(line, problem) from None
            lines.append(line)
            continue
        if len(lines) > offsets[-1]:
            offsets.append(len(lines))
        if len(lines) >= EXCERPT_SIZE or (lines and line < 0):
            columns = [cells[column :: len(picked)] for column in range(len(layout.columns))]
            yield _filled(columns, offsets, lines, layout, error)
            cells, lines, offsets = [], [], [0]


def _filled(
    columns: list[Any], offsets: list[int], lines: list[int], layout: Layout, error: Error
) -> Excerpt:
    """An excerpt of these columns, unless one has an empty cell."""
    needed = layout.tokens if layout.partly_tagged else layout.columns
    for index, (column, cells) in enumerate(zip(needed, columns)):
        if not all(cells) and ("" in cells or None in cells):
            line = next(line for line, cell in zip(lines, cells) if cell in ("", None))
            remedy = "Fill it in or drop the row."
            if index == len(layout.tokens):
                remedy += " If only some words have tags, pass partly_tagged=True."
            raise error(line, f"this row has no value in {layout.names[column]!r}. {remedy}")
    return Excerpt.of_cells(columns, layout, offsets, lines)


def _cut_by_ids(rows: Iterable[Row], layout: Layout, no_id: set, error: Error) -> Iterator[Row]:
    """End a sentence where its id changes, and nowhere else. An id may stand on one row alone."""
    pick = itemgetter(*layout.sentence)
    current, previous, seen = tuple[Any, ...](), (), set[tuple[Any, ...]]()
    first_blank, repeats, is_filled = None, False, False
    for row in rows:
        if not row[1]:
            continue
        if (found := pick(row[1])) != previous:
            previous, id = found, found if len(layout.sentence) > 1 else (found,)
            if not (is_filled := no_id.isdisjoint(id)):
                first_blank = row[0] if first_blank is None else first_blank
                id = tuple(above if cell in no_id else cell for cell, above in zip(id, current))
            if id != current:
                if id in seen:
                    raise error(row[0], _MIXED_ROWS)
                if len(seen) == _IDS_TO_REMEMBER:  # Memory stays flat, and mixed rows show anyway.
                    seen.clear()
                seen.add(current := id)
                yield from [(row[0], ()), row]
                continue
        # Blanks are plain only where ids are written once: otherwise a row may be any neighbour's.
        repeats = repeats or is_filled or not current
        if repeats and first_blank is not None:
            raise error(first_blank, "this row has no sentence id. Fill it in, or drop the row.")
        yield row


def without_quoting(blocks: Iterable[Line]) -> Iterator[Line]:
    """Undo a spreadsheet's quoting of cells, from the first block that plainly has it.

    The csv module cannot do it, since in most files with tabs a quotation mark is just a token.
    One such mark shows that the file is not quoted.
    """
    may_be_quoted, is_quoted = True, False
    for line, text in blocks:
        if '"\n' in text and "\t" not in text:
            text = _QUOTED_ROW.sub(lambda row: row[1].replace('""', '"'), text)
        if may_be_quoted and '"' in text:
            gaps = "\t\n" if "\t" in text else " \n"
            from_mark = re.compile(f'"[^{gaps}]*')
            may_be_quoted = all(
                _QUOTED.fullmatch(cell[0]) and text[cell.start() - 1] in gaps
                for cell in from_mark.finditer(text)
            )
            is_quoted = may_be_quoted and (is_quoted or _shows_quoting(text))
            if is_quoted:
                text = from_mark.sub(
                    lambda cell: cell[0].rstrip(" ")[1:-1].replace('""', '"'), text
                )
        yield line, text


def _shows_quoting(text: str) -> bool:
    """A token may well be ``"this"``, but hardly one of these, nor every row."""
    if any(sign in text for sign in ('"""', '","', '";"', '"# ')):
        return True
    return all('"' in row for row in text.split("\n") if row.strip())


def without_comments(lines: Iterable[Line], is_numbered: bool) -> Iterator[Line]:
    """Leave out comments, and make a blank line of each mark between documents.

    Where rows start with their number, ``#`` cannot be a token, and always starts a comment.
    """
    for line in lines:
        start = line[1].lstrip()
        if start and start[0] not in '#-"':
            yield line
        elif not start or _DOCUMENT_MARK.match(start):
            yield line[0], ""
        elif not (_COMMENT.match(start) or (is_numbered and start.startswith(("#", '"#')))):
            yield line


def filled_cells(line: str, gap: str) -> list[str]:
    """The filled cells between tabs, or, if ``gap`` is a space, between tabs and spaces."""
    if gap == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return list(filter(None, [cell.strip(" ") for cell in line.split("\t")]))


def lost_word_error(file: TextFile, line: int, previous: int, id: int) -> ValueError:
    return file.error(
        line,
        f"the id {id} follows {previous}, so a word is lost or out of place. Restore it, or "
        "number the words again.",
    )


def _lines(file: TextFile, layout: Layout) -> Iterator[Line]:
    """The numbered lines that hold rows, or that are blank."""
    blocks = file.blocks() if layout.is_csv else without_quoting(file.blocks())
    lines = chain.from_iterable(enumerate(text.split("\n")[:-1], line) for line, text in blocks)
    body = islice(lines, layout.heading, None) if layout.heading else lines
    if layout.ends_sentences:
        return _without_markup(body, layout.ends_sentences)
    return body if layout.is_csv else without_comments(body, layout.is_numbered)


def _without_markup(lines: Iterable[Line], ends_sentences: Collection[str]) -> Iterator[Line]:
    for number, line in lines:
        if "<" in line and (markup := MARKUP.fullmatch(line)):
            if markup[1] in ends_sentences:
                yield number, ""
        elif "&" in line:
            yield number, _ESCAPE.sub(lambda escape: html.unescape(escape[0]), line)
        elif line.strip():
            yield number, line
        elif "" in ends_sentences:
            yield number, ""


def _words_alone(lines: Iterable[Line], layout: Layout, file: TextFile) -> Iterator[Row]:
    for number, line in lines:
        word = line.strip().removesuffix("\t_").removesuffix(" _").strip()
        if "\t" in word:
            raise file.error(number, "this row has more columns than the first rows have.")
        yield number, [word] if word else ()


def _split_rows(lines: Iterable[Line], layout: Layout, file: TextFile) -> Iterator[Row]:
    """Cut each line into as many cells as the layout has columns."""
    width, heading = len(layout.names), layout.names if layout.heading else None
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
            cells = filled_cells(line, gap)
            if len(cells) != width and len(loose := filled_cells(line, " ")) == width:
                cells, gap = loose, " "
            if len(cells) != width and not (layout.may_vary and starts_sentence):
                raise _width_error(file, number, line, width)
            width = len(cells)
        if gap == "\t":
            n_tabbed += 1
            tabbed_ends.add(cells[-1])
        elif cells[-1] not in untabbed:
            untabbed[cells[-1]] = number, line
        starts_sentence = False
        yield number, () if heading and cells == heading else cells  # Joined files repeat it.

    # Among rows with tabs, "New York" is a token that lacks its tag, or else a title.
    if n_tabbed and untabbed and tabbed_ends.isdisjoint(untabbed):
        end, (number, line) = next(iter(untabbed.items()))
        is_title = number == len(untabbed) == 1 and not is_usual_tag(end)
        if is_title or n_tabbed >= _ROWS_TO_JUDGE_BY:
            raise _width_error(file, number, line, width)


def _width_error(file: TextFile, number: int, line: str, width: int) -> ValueError:
    return file.error(
        number,
        f"{reprlib.repr(line.strip())} does not have the {width} filled column{'s' * (width > 1)} "
        "of other rows. Fill in what is missing, or remove the line if it is a title. If a token "
        "holds a space, put tabs between the columns of every row. If the width varies by "
        "sentence, set token_column and tag_column.",
    )


def _numbered(rows: Iterable[Row], file: TextFile) -> Iterator[Row]:
    """Leave out ranges and empty nodes, and check that the numbers count up."""
    previous, after_blank, restarts = None, False, False
    runs_on = 0  # The first line on which the numbers go on after a blank line.
    for line, cells in rows:
        if cells and cells[0].isdecimal() and len(cells[0]) < 10:
            number = int(cells[0])
            if previous is not None and number == previous + 1:
                runs_on = runs_on or (line if after_blank else 0)
            elif previous is not None:
                if number > 1:
                    raise lost_word_error(file, line, previous, number)
                restarts = True
                yield line, ()  # Even if no blank line came.
            previous = number
        elif cells and RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            continue
        elif cells:
            previous = None
        after_blank = not cells
        yield line, cells
    # Numbers may run through a whole file, but not through just a few of its sentences.
    if runs_on and restarts:
        raise file.error(runs_on, "a blank line cuts this sentence in two. Remove it.")


def _table_rows(lines: Iterator[Line], layout: Layout, file: TextFile) -> Iterator[Row]:
    """Give every row the heading's width. Only remarks at the end of a row may be left out."""
    names, width = list(layout.names), len(layout.names)
    needed = [column % width for column in [*layout.columns, *layout.sentence]]
    min_width = max(needed + columns_named(list(map(str, names)), TAG_NAMES[1:])) + 1
    for line, cells in _csv_rows(lines, layout, file) if layout.is_csv else _tab_rows(lines, width):
        if not any(cells) or cells == names:  # Files that were joined repeat their heading.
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


def _csv_rows(lines: Iterator[Line], layout: Layout, file: TextFile) -> Iterator[Row]:
    texts = (line.rstrip(" ") + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    line = first = layout.heading + 1
    try:
        for cells in reader:
            text = "".join(cells)
            if not (layout.is_numbered and text.lstrip().startswith("#")):
                yield (
                    line,
                    [c.strip(" \t") for c in cells] if " " in text or "\t" in text else cells,
                )
            line = first + reader.line_num  # A quoted cell may hold a line break.
    except csv.Error as error:
        raise file.error(
            line,
            f"this row is not valid CSV ({error}). Put a cell that holds a quotation mark in "
            'quotation marks, and double the one inside: """".',
        ) from None


def _tab_rows(lines: Iterator[Line], width: int) -> Iterator[Row]:
    for number, line in lines:
        cells = [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")
        if len(cells) != width and len(loose := line.split()) == width:
            cells = loose  # Spaces, or several tabs, where one tab was meant.
        yield number, cells


def _json_rows(file: TextFile, keys: list[str]) -> Iterator[Row]:
    for line, _, record in json_objects(file):
        yield line, _json_cells(list(map(record.get, keys)), file, line)


def _json_sentences(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """The lists are columns already, so they need not be cut into rows."""
    keys, objects = layout.names, json_objects(file)
    while True:
        columns, offsets, lines = [list[Any]() for _ in keys], [0], list[int]()
        for line, _, record in objects:
            words = record.get(keys[0], ())
            for key, column in zip(keys, columns):
                if not isinstance(cells := record.get(key), list):
                    problem = f"there is no list under {key!r}. Add it, or drop the line."
                    raise file.error(line, problem)
                if len(cells) != len(words):
                    counts = f"{keys[0]!r} has {len(words)} items, but {key!r} has {len(cells)}"
                    raise file.error(line, f"{counts}. Give exactly one for each token.")
                column += _json_cells(cells, file, line)
            if words:
                lines += [line] * len(words)
                offsets.append(len(lines))
            if len(lines) >= EXCERPT_SIZE:
                break
        if not lines:
            return
        yield _filled(columns, offsets, lines, layout, file.error)


def _json_cells(cells: list[Any], file: TextFile, line: int) -> list[Any]:
    if not _JSON_CELLS.issuperset(map(type, cells)):
        cell = next(cell for cell in cells if type(cell) not in _JSON_CELLS)
        raise file.error(
            line,
            f"a token or a tag is {reprlib.repr(cell)}, but they must be strings or integers. "
            "Convert it, or choose other keys with token_column and tag_column.",
        )
    return cells
