"""The layout of a file whose format is settled: what parts its cells, and which of them to read."""

import reprlib
from collections import Counter
from itertools import islice
from typing import Any

from skseq._io import formats
from skseq._io.files import TextFile
from skseq._io.formats import SENTENCE_NAMES, TAG_NAMES, TOKEN_NAMES, cells_of, columns_named
from skseq._validation import check_choice
from skseq.datasets import _doubts
from skseq.datasets._conllu import TAG_COLUMNS, split_row
from skseq.datasets._lines import json_objects
from skseq.datasets._records import COLUMN_OPTIONS, NO_VALUE, Layout, Request
from skseq.datasets._rows import filled_cells, without_comments

# In narrower files, a row of another width has more likely lost a cell.
_WIDTH_THAT_MAY_VARY = 5
_OBJECTS_TO_SEARCH = 1000  # For a text, if the first document lacks one.
_LAST_TAG_NAMES = ("chunk|labels?|ner|[ux]?pos|tags?",)
_SENTENCE_ELEMENTS, _LARGER_ELEMENTS = {"s", "sent", "sentence"}, {"p", "text", "doc", "document"}


def of_conllu(file: TextFile, request: Request) -> Layout:
    declared = formats.declared_columns(file.head)
    names = declared or formats.CONLLU_COLUMNS
    tokens, tag = request.columns("token_column"), request.columns("tag_column")
    if tokens and tag and not (request.names or declared) and request.needs_tags:
        return of_column_file(file, request)  # Numbers fit any ten columns, as in CoNLL-X.
    if "tag" in request.options and tag:
        raise ValueError("tag and tag_column both choose the tags of CoNLL-U. Give only one.")
    kind = request.options.get("tag", _usual_tag(file.head, names, request))
    check_choice("tag", kind, [*TAG_COLUMNS, None])
    wanted = tokens or ["FORM"], tag or TAG_COLUMNS.get(kind, ())
    tokens, tag = ([_find(column, names, file, 1) for column in role] for role in wanted)
    layout = _checked(Layout("conllu", names, tokens, tag), file, 1)
    if request.names_columns:
        return layout
    has_text = request.wants == "text" and "MISC" in names
    return layout._replace(needs_every_tag=kind != "xpos", has_text=has_text)


def of_column_file(file: TextFile, request: Request) -> Layout:
    head, elements = formats.without_markup(file.head)
    if elements & _SENTENCE_ELEMENTS:  # Others, such as <name>, may stand inside a sentence.
        elements = _SENTENCE_ELEMENTS | _LARGER_ELEMENTS
    elif elements:
        elements.add("")
    if not request.needs_tags and formats.has_words_alone(head):
        return Layout("conll", range(1), [0], ends_sentences=elements)
    if not elements and (heading := formats.find_heading(head, request.names)):
        return _of_heading(file, heading, request)
    if formats.declared_columns(head):
        return of_conllu(file, request)

    tokens, counter = request.columns("token_column"), formats.counting_column(head)
    is_numbered = counter == 0 and 0 not in tokens
    rows = [row for row in without_comments(enumerate(head, 1), is_numbered) if row[1]]
    if not rows:
        raise file.empty_error()
    if not tokens:
        _doubts.refuse_numbers_as_words(counter, rows, file)
    width = _usual_width([row for _, row in rows])
    may_vary = bool(request.columns("tag_column")) and width >= _WIDTH_THAT_MAY_VARY
    layout = Layout("conll", range(width), is_numbered=is_numbered, may_vary=may_vary)
    return _by_number(layout._replace(ends_sentences=elements), request, file, rows[0][0])


def of_table(file: TextFile, request: Request) -> Layout:
    if heading := formats.find_heading(file.head, request.names):
        return _of_heading(file, heading, request)
    delimiter = formats.guess_delimiter(file.head, ",;\t") or ","
    lines = enumerate((cells_of(row, delimiter) for row in file.head), 1)
    rows = {line: cells for line, cells in lines if any(cells)}
    if not rows:
        raise file.empty_error()
    # A spreadsheet pads its rows with empty cells, as far as any column was ever used.
    filled = {column for cells in rows.values() for column, cell in enumerate(cells) if cell}
    named = [c for option in COLUMN_OPTIONS for c in request.columns(option) if isinstance(c, int)]
    width = min(len(rows[min(rows)]), max(1, *filled, *named) + 1)
    _doubts.refuse_unknown_heading({n: row[:width] for n, row in rows.items()}, request, file)
    counter = formats.counting_column([" ".join(rows.get(n + 1, "")) for n in range(max(rows))])
    layout = Layout("table", range(width), delimiter=delimiter, is_csv=True)
    return _by_number(layout._replace(is_numbered=counter == 0), request, file, min(rows))


def of_json(file: TextFile, request: Request) -> Layout:
    objects = json_objects(file, peek=True)
    line, _, first = next(objects, (0, "", {}))
    if not line:
        raise file.empty_error()
    lists = {key: value for key, value in first.items() if isinstance(value, list)}
    [key, *_] = request.columns("token_column") or ["text"]
    has_text = key in first and key not in lists
    has_tokens = _has_tokens(lists or first, bool(lists), request)
    if not request.needs_tags:
        if has_text and (lists or not has_tokens):
            return Layout("documents", [key])
        later = (record.get(key) for _, _, record in islice(objects, _OBJECTS_TO_SEARCH))
        may_lack_text = not has_tokens or (key in request.names and key not in first)
        if may_lack_text and any(isinstance(text, str) for text in later):
            return Layout("documents", [key])
    if request.wants == "plain":
        raise _doubts.not_plain_error(file, _doubts.looks_like("jsonl"))
    is_short = len(lists or first) < 1 + request.needs_tags
    if is_short or not has_tokens:
        _doubts.refuse_json(first, has_text or is_short, file, line)
    if lists:
        request = request._replace(options={**request.options, "sentence_column": None})
    layout = _by_name(Layout("jsonl", list(lists or first)), request, file, line)
    return layout._replace(has_lists=True, sentence=[]) if lists else layout


def of_items(file: TextFile, request: Request) -> Layout:
    """An item is cut at its last ``sep``, unless all have more parts, as ``Mira|NNP|B-PER`` has."""
    sep = request.options.get("sep", "/")
    if not isinstance(sep, str) or sep.split() != [sep]:
        raise ValueError(
            f"sep must be text without whitespace, such as '/' or '_', not {sep!r}. For columns "
            "use read_conll."
        )
    items = [item.split(sep) for item in formats.first_items(file.head)]
    width = min(map(len, items), default=0)
    # Dates and paths have parts too, but no known tags and no bars.
    if width < 3 or len(items) < 3 or any(parts[-2].isdigit() for parts in items):
        width = 2
    elif sep != "|" and sum(formats.is_known_tag(parts[-2]) for parts in items) < len(items) / 2:
        if request.format is None:
            raise file.error(
                1,
                f"every item has several parts before its tag, as {sep.join(items[0])!r} has. "
                "Remove all but the word, or if they are the word, give read_file format='tagged'.",
            )
        width = 2
    layout = Layout("tagged", range(width), [0], [-1], delimiter=sep)
    # Such items, one on each line, are a column file by another delimiter.
    return layout._replace(has_item_rows=width > 2 and formats.has_words_alone(file.head))


def _usual_tag(head: list[str], names: list[str], request: Request) -> str | None:
    """UPOS, or for a model, the column of CoNLL-U in whose first rows its tags are found."""
    if not (request.needs_tags and request.model_tags):
        return "upos" if request.needs_tags else None
    rows = [dict(zip(names, split_row(row, len(names))[1::2])) for row in head]
    upos, xpos = ({row.get(name) for row in rows} for name in ("UPOS", "XPOS"))
    tags = set(request.model_tags) - {NO_VALUE}
    heads = {tag.partition("|")[0] if "=" in tag else tag for tag in tags}
    if len(xpos & tags) > len(upos & heads):
        return "xpos"
    return "upos" if heads == tags else "upos+feats"


def _has_tokens(values: dict[str, Any], are_lists: bool, request: Request) -> bool:
    """Whether an object's lists hold tokens, or it is itself a token with an id and a tag."""
    keys, named = list(values), request.columns("token_column")[:1]
    if named and named[0] not in values:
        return not (are_lists and isinstance(named[0], str))
    found = [values[key] for key in named or [keys[i] for i in columns_named(keys, TOKEN_NAMES)]]
    if are_lists:
        return any(not (items and isinstance(items[0], dict)) for items in found)
    has_tag = request.columns("tag_column") or columns_named(keys, TAG_NAMES)
    is_token = (
        has_tag and columns_named(keys, SENTENCE_NAMES) and " " not in "".join(map(str, found))
    )
    return bool(is_token or request.columns("sentence_column"))


def _of_heading(file: TextFile, heading: formats.Heading, request: Request) -> Layout:
    line, delimiter, names = heading
    is_quoted = file.head[line - 1].count('"') > 1 or formats.quotes_line_breaks(file.head)
    is_csv = delimiter in ",;" or (delimiter == "\t" and is_quoted)
    while not names[-1]:
        names = names[:-1]
    layout = Layout("table", names, delimiter=delimiter, is_csv=is_csv, heading=line)
    # Tabs that only line the columns up leave empty cells that mean nothing.
    if not (is_csv or (delimiter == "\t" and all(names[1:]))):
        layout = Layout("conll", list(filter(None, names)), heading=line)
    return _by_name(layout, request, file, line, tag_last=delimiter in "\t ")


def _usual_width(rows: list[str]) -> int:
    """How many cells most of these rows have. Tabs come first, as they let a token hold spaces."""
    by_tabs = Counter(len(filled_cells(row, "\t")) for row in rows)
    width = by_tabs.most_common(1)[0][0]
    if width > 1 and len(by_tabs) == 1:
        return width
    by_spaces = Counter(len(filled_cells(row, " ")) for row in rows)
    return by_spaces.most_common(1)[0][0] if width == 1 or len(by_spaces) == 1 else width


def _by_number(layout: Layout, request: Request, file: TextFile, line: int) -> Layout:
    """Choose among columns with no names: by default the first and the last."""
    if request.names:
        raise file.error(
            line,
            f"there is no heading with the name {request.names[0]!r}: the first row is "
            f"{reprlib.repr(file.head[line - 1 : line])[1:-1]}. Give a name that is in it, or "
            "the column's number, from 0.",
        )
    tokens, tag, sentence = map(request.columns, COLUMN_OPTIONS)
    last = len(layout.names) - 1
    if not tag and (request.needs_tags or not {last, -1} & {*(tokens or [0])}):
        tag = [-1]
    return _checked(layout._replace(tokens=tokens or [0], tag=tag, sentence=sentence), file, line)


def _by_name(
    layout: Layout, request: Request, file: TextFile, line: int, *, tag_last: bool = False
) -> Layout:
    """Choose by a heading or by JSON keys, and list them in the error if they leave it open.

    With ``tag_last``, a heading such as ``word pos chunk`` means its last column, as is the
    custom in column files.
    """
    names = list(layout.names)
    tokens, tag, sentence = (
        [_find(column, names, file, line) for column in request.columns(option)]
        for option in COLUMN_OPTIONS
    )
    asked_for = {column % len(names) for column in tokens + tag + sentence}
    free = ["" if column in asked_for else name for column, name in enumerate(names)]

    def only(found: list[int], option: str, role: str) -> list[int]:
        if len(found) != 1:
            listed = [names[column] for column in found] or list(filter(None, free))
            raise file.error(
                line,
                f"the names do not say which column holds the {role}. Set {option} to one of "
                f"{', '.join(map(repr, listed[:30]))}.",
            )
        free[found[0]] = ""
        return found

    tokens = tokens or only(columns_named(free, TOKEN_NAMES), "token_column", "tokens")
    if not sentence and (found := columns_named(free, SENTENCE_NAMES)):
        sentence = columns_named(free, formats.DOCUMENT_NAMES)[:1]
        sentence += only(found, "sentence_column", "sentence ids")
    if not tag and request.needs_tags:
        if tag_last and tokens[0] == 0 and columns_named(free[-1:], _LAST_TAG_NAMES):
            tag = [len(names) - 1]
        else:
            others = [column for column, name in enumerate(free) if name and len(names) == 2]
            tag = only(columns_named(free, TAG_NAMES) or others, "tag_column", "tags")
    return _checked(layout._replace(tokens=tokens, tag=tag, sentence=sentence), file, line)


def _find(column: int | str, names: list[str], file: TextFile, line: int) -> int:
    if isinstance(column, int):
        return column
    found = [index for index, name in enumerate(names) if name == column]
    plain = formats.plain_name(column)
    found = found or [i for i, name in enumerate(names) if formats.plain_name(name) == plain]
    if len(found) != 1:
        raise file.error(
            line,
            f"{len(found) or 'no'} columns are named {column!r}. Set token_column and tag_column, "
            f"by name or number, among {', '.join(map(repr, names[:30]))}.",
        )
    return found[0]


def _checked(layout: Layout, file: TextFile, line: int) -> Layout:
    width, tokens, tag = len(layout.names), layout.tokens, layout.tag
    given = f"token_column={tuple(tokens) if len(tokens) > 1 else tokens[0]}"
    given += f" and tag_column={tag[0]}" if tag else ""
    given += f", with sentence_column={tuple(layout.sentence)}," if layout.sentence else ""
    are_there = all(-width <= column < width for column in [*tokens, *tag, *layout.sentence])
    if width < 1 + bool(tag) or not are_there:
        raise file.error(
            line,
            f"rows have {width} column{'s' * (width > 1)}, among which {given} are not "
            "different ones. Put tabs or spaces between columns, and count them from 0.",
        )
    if tag and tag[0] % width in [column % width for column in tokens]:
        raise file.error(
            line,
            f"{given} name the same column, so the tokens would give their tags away. Choose "
            "different columns.",
        )
    return layout
