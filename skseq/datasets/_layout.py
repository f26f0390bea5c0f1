"""The one decision about how a file is read.

What the caller names is obeyed. The rest is guessed from the file's name and its first lines, and
a guess that would drop words is made only when it is certain.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from skseq._io import formats
from skseq._io.files import TextFile, format_suffix
from skseq.datasets import _columns, _conllu, _doubts, _lines, _rows
from skseq.datasets._records import COLUMN_OPTIONS, Excerpt, Layout, Request


class Format(NamedTuple):
    """The options of a format, how its columns are found, and its parser."""

    options: tuple[str, ...]
    find_columns: Callable[[TextFile, Request], Layout]
    parse: Callable[[TextFile, Layout], Iterator[Excerpt]]


_FORMATS = {
    "conllu": Format(("tag", "token_column", "tag_column"), _columns.of_conllu, _conllu.parse),
    "conll": Format(COLUMN_OPTIONS, _columns.of_column_file, _rows.parse_columns),
    "table": Format(COLUMN_OPTIONS, _columns.of_table, _rows.parse_table),
    "jsonl": Format(COLUMN_OPTIONS, _columns.of_json, _rows.parse_json),
    "tagged": Format(("sep",), _columns.of_items, _lines.parse_items),
}
_SUFFIXES = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_COLUMN_SUFFIXES = (".conll", ".vrt", ".vert")
_TAGGED_SUFFIXES = (*_SUFFIXES, *_COLUMN_SUFFIXES, ".bio", ".iob", ".tagged")

_ROWS_TO_JUDGE_BY = 20
_ALSO_WORDS = {"CC", "CD", "EX", "IN", "MD", "PART", "TO", "UH"}
_PUNCTUATION = set(".,;:!?。，、।")
# An item such as word/tag, word|TAG or word_TAG. A date or a fraction is none.
_ITEMS = {
    "/": re.compile(r".+/(?!\d+$)[^/]+"),
    "|": re.compile(r".+\|[^\sa-z\d_|][^\sa-z|]*"),
    "_": re.compile(r".+_[^\sa-z\d_|][^\sa-z_|]*"),
}


class Contents(NamedTuple):
    """An open file, its layout, and its excerpts. Plain text and documents have none."""

    file: TextFile
    layout: Layout
    excerpts: Iterator[Excerpt] = iter(())

    def documents(self) -> Iterator[list[_lines.Document]]:
        return _lines.parse_documents(self.file, self.layout)

    def sentence_lines(self) -> Iterator[str]:
        """Any file as text with a sentence on each line. A very long line comes in parts."""
        if self.layout.is_plain:
            for _, text, is_cut in self.file.stretches():
                yield text if is_cut or text.endswith("\n") else text + "\n"
        elif self.layout.format == "documents":
            for documents in self.documents():
                yield "".join("\n".join(_lines.lines_of(d.text)) + "\n\n" for d in documents)
        for excerpt in self.excerpts:
            yield "\n".join(map(" ".join, excerpt.cut(list(map(str, excerpt.words))))) + "\n"


def decide(file: TextFile, request: Request) -> Contents:
    """Find the layout of a file, or refuse it. Nothing else in the package does either.

    The layout is tried on the first excerpt, which is then handed on with the rest.
    """
    if request.format is None:
        _doubts.refuse_other_tools(file)
    layout = Layout(request.format) if request.format else _guess(file, request)
    if layout.is_plain:
        return Contents(file, layout)
    format = layout.format
    for option in request.options.keys() - {"partly_tagged", *_FORMATS[format].options}:
        raise ValueError(
            f"{file.name} is read as format {format!r}, which has no option {option!r}. Leave "
            "that option out, or give another format."
        )
    try:
        layout = _FORMATS[format].find_columns(file, request)
        if layout.format == "documents":
            return Contents(file, layout)
        if request.options.get("partly_tagged") or not request.needs_tags:
            layout = layout._replace(partly_tagged=True)
        parsed = _FORMATS[layout.format].parse(file, layout)
        excerpts = _doubts.checked(parsed, file, layout, request)
        return Contents(file, layout, chain([next(excerpts)], excerpts))
    except ValueError as error:
        guess = formats.guess_format(file.head)
        if guess in (None, format) or {guess, format} == {"conll", "table"} or format == "jsonl":
            raise
        raise ValueError(f"{error} {_doubts.looks_like(guess)}") from None


def _guess(file: TextFile, request: Request) -> Layout:
    """The format of a file for which the caller gave none."""
    if request.reader in ("conllu", "tagged"):
        return Layout(request.reader)
    head, suffix = formats.without_markup(file.head)[0], format_suffix(file.name)
    if request.wants == "words" and suffix in _COLUMN_SUFFIXES and formats.has_words_alone(head):
        return Layout("conll")
    has_tags = request.needs_tags or request.options or suffix in _TAGGED_SUFFIXES
    if request.wants == "plain" or not has_tags:
        return _plain_or_tagged(file, head, request)
    if suffix in _SUFFIXES and request.reader is None:
        return Layout(_SUFFIXES[suffix])

    guess = formats.guess_format(head, str(request.options.get("sep", "/")))
    if "sep" in request.options:
        return Layout(guess or "tagged")
    if request.reader == "conll" or any(map(request.columns, COLUMN_OPTIONS)):
        if guess == "tagged" and not request.names_columns:
            raise file.error(1, f"the columns hold tags already. {_doubts.looks_like(guess)}")
        is_other = guess in ("table", "jsonl") or (guess == "conllu" and request.names_columns)
        return Layout(str(guess) if is_other else "conll")
    sep, items = _items(head) if guess in (None, "conll") else (None, [])
    if sep in ("|", "_") and _are_known([tag for _, tag in items], request):
        raise file.error(1, f"the tags follow {sep!r}, and not '/'. Give sep={sep!r}.")
    if guess == "conll" and suffix not in _TAGGED_SUFFIXES and _is_prose(head, request):
        guess = None
    if guess or formats.find_heading(head):
        return Layout(guess or "table")
    if not any(text.strip() for _, text, _ in file.stretches()):
        raise file.empty_error()
    raise ValueError(
        f"{file.name}: its name and first lines do not tell the format. Give format='conllu' (ten "
        "columns), 'conll' (one token a line, with tabs or spaces before its tag), 'tagged' (one "
        "sentence a line, as word/tag; see the sep option), 'table' (CSV) or 'jsonl'. Plain "
        "text has no tags: give it to a language model, or to a trained tagger to be tagged."
    )


class _Signs(IntEnum):
    """How much speaks for tags in a file that may be prose."""

    NONE = 0
    FAINT = 1  # It is read as text, with a note.
    FAIR = 2  # The same, but a reader of plain text refuses it.
    STRONG = 3  # It is refused until the caller names its format.
    CERTAIN = 4  # Only now are cells dropped as tags.


def _plain_or_tagged(file: TextFile, head: list[str], request: Request) -> Layout:
    """Tell prose from a tagged file. A few lines of prose can look like anything."""
    format, (sep, items) = formats.guess_format(head), _items(head)
    rows = _rows_of(head)
    if format == "jsonl":
        return Layout(format)
    if format == "conllu":  # Without tabs, it may be ten words that start with a number.
        is_certain = not rows or any("\t" in row or "_" in row.split() for row in rows)
        signs = _Signs.CERTAIN if is_certain else _Signs.NONE
    elif format == "table":
        signs = _signs_in_table(head, request)
    elif sep is not None:
        format, signs = "tagged", _signs_in_items(sep, items, request)
        if signs and sep != "/":
            remedy = f"If it has tags, use read_tagged with sep={sep!r}."
            raise _doubts.not_plain_error(file, remedy)
    elif format == "conll":
        signs = _signs_in_columns(head, request)
    else:
        # A poem in a script without spaces has no line that is a punctuation mark.
        is_list = request.wants == "words" and formats.has_words_alone(head) and _is_in_runs(head)
        has_marks = is_list and not all(_has_letters(row.split()[0]) for row in rows)
        return Layout("conll" if has_marks and len(rows) >= _ROWS_TO_JUDGE_BY else "text")

    if signs == _Signs.CERTAIN and request.wants == "words":
        return Layout(format)
    if signs >= (_Signs.FAIR if request.wants == "plain" else _Signs.STRONG):
        raise _doubts.not_plain_error(file, _doubts.looks_like(format))
    return Layout("text", may_be=format if signs else None)


def _signs_in_table(head: list[str], request: Request) -> _Signs:
    heading = formats.find_heading(head)
    line, delimiter = (
        heading[:2] if heading else (0, formats.guess_delimiter(_rows_of(head)) or ",")
    )
    body = [formats.cells_of(row, delimiter) for row in head[line:][:200] if row.strip()]
    is_long = heading and len(body) >= _ROWS_TO_JUDGE_BY
    if is_long or any(_are_known(column, request) for column in zip(*body)):
        return _Signs.CERTAIN
    if heading:
        return _Signs.FAIR
    return _Signs.FAINT if _are_few([cells[-1] for cells in body]) else _Signs.NONE


def _signs_in_items(sep: str, items: list[tuple[str, str]], request: Request) -> _Signs:
    words, tags = zip(*items)
    if _are_known(tags, request) or (_are_few(tags) and _has_punctuation(words)):
        return _Signs.CERTAIN
    # In KEY_UP, the part before the mark does not vary as words do.
    if _are_few(tags) and len(set(words)) >= len(set(tags)) and not _are_capitals(words):
        return _Signs.STRONG
    return _Signs.FAIR if sep == "/" else _Signs.NONE


def _signs_in_columns(head: list[str], request: Request) -> _Signs:
    rows = _rows_of(head)
    cells, has_tabs = list(map(str.split, rows)), all("\t" in row for row in rows)
    words, tags = tuple(row[0] for row in cells), tuple(row[-1] for row in cells)
    known = [column for column in [tags, *zip(*cells)] if _are_known(column, request)]
    is_long, are_models = _are_few(tags) and _is_in_runs(head), set(tags) <= {*request.model_tags}
    if any(_are_unlike_words(column, request) for column in known) or (
        is_long and (has_tabs or are_models or _has_punctuation(words))
    ):
        # "Cat is a NOUN" has real tags, but its other words would be lost.
        return _Signs.STRONG if _columns_of_words(head, request) else _Signs.CERTAIN
    if len(_runs(head)) > 1 and _are_capitals(tags) and not _are_capitals(words):
        return _Signs.STRONG if is_long else _Signs.FAIR
    return _Signs.FAINT if is_long or has_tabs or known else _Signs.NONE


def _is_prose(head: list[str], request: Request) -> bool:
    """Whether lines that should end in tags may as well be sentences of the same length."""
    rows = list(map(str.split, _rows_of(head)))
    firsts, ends = [row[0] for row in rows], [row[-1] for row in rows]
    if not rows or _is_unlike_prose(head, firsts):
        return False
    n_stops = sum(end.rstrip("\"'”’»)").endswith((".", "!", "?", "。")) for end in ends)
    if n_stops > len(rows) / 2:
        return not any(_are_known(column, request) for column in zip(*rows))
    columns = _columns_of_words(head, request)
    # Tags such as "n" and "vb" are too short for words, and one column before the tags is no prose.
    are_short = sum(len(end) < 3 and end.isascii() for end in ends) > len(ends) / 2
    has_words = len(columns) > 1 or (columns == [-1] and not are_short)
    # In "walk sunny", two small sets of symbols come again and again, and never change places.
    return has_words and not (
        _is_in_runs(head) and _are_few(firsts) and _are_few(ends) and {*firsts}.isdisjoint(ends)
    )


def _columns_of_words(head: list[str], request: Request) -> list[int]:
    """The columns after the first, counted back from -1, that may hold more words of a sentence."""
    rows = list(map(str.split, _rows_of(head)))
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    words, *others = zip(*(row for row in rows if len(row) == width))
    if _is_unlike_prose(head, words) or formats.find_heading(head):
        return []
    if not any(map(_is_a_word, words)):  # The rows are numbered, or the tags come first.
        return []
    return [
        column
        for column, cells in enumerate(others, -len(others))
        if sum(map(_is_a_word, cells)) > len(cells) / 2
        and not (_are_known(cells, request) or _are_known(list(map(str.upper, cells)), request))
        and not formats.are_lemmas(cells, words)
    ]


def _rows_of(head: list[str]) -> list[str]:
    return [row for row in head if row.strip() and not row.startswith("#")]


def _is_unlike_prose(head: list[str], firsts: Sequence[str]) -> bool:
    """Prose has no tabs between its words, and no line that starts with a full stop or a comma."""
    return not _PUNCTUATION.isdisjoint(firsts) or any("\t" in row.strip() for row in head)


def _items(head: list[str]) -> tuple[str | None, list[tuple[str, str]]]:
    """The mark that nearly every item has before something like a tag, and what it parts."""
    items = formats.first_items(head)
    for sep, pattern in _ITEMS.items():
        found = [
            item.rpartition(sep)[::2] for item in items if sep in item and pattern.fullmatch(item)
        ]
        if found and len(found) >= 0.95 * len(items):
            return sep, found
    return None, []


def _are_known(cells: Sequence[str], request: Request) -> bool:
    """Whether most cells are well-known tags or the model's. Prose has full stops too, and "I"."""
    counts = {cell: n for cell, n in Counter(cells).items() if _has_letters(cell)}
    known = _known(counts, request)
    is_telling = len(known) > 1 or any(len(cell) > 1 or cell == "O" for cell in known)
    n_cells, n_known = sum(counts.values()), sum(counts[cell] for cell in known)
    return is_telling and n_cells > max(len(cells) / 2, 1) and n_known > 0.7 * n_cells


def _are_unlike_words(cells: Sequence[str], request: Request) -> bool:
    """Whether the known tags are more than a short one or two, and could not be words."""
    known = set(_known(set(cells), request)) - _ALSO_WORDS
    if "O" not in known:  # "I-beam" is spelled like a span tag.
        known = {tag for tag in known if tag.isupper() or tag in request.model_tags}
    return len("".join(known)) > 4 or "NN" in known  # The commonest tag, and no word.


def _known(cells: Iterable[str], request: Request) -> list[str]:
    words = filter(_has_letters, cells)
    return [cell for cell in words if cell in request.model_tags or formats.is_known_tag(cell)]


def _are_few(cells: Sequence[str]) -> bool:
    """Whether the cells repeat as tags do, and are not the full stops of sentences."""
    n_words = sum(n for c, n in Counter(cells).items() if _has_letters(c) and c[-1] not in ".!?")
    return len(cells) >= _ROWS_TO_JUDGE_BY and len(set(cells)) <= len(cells) / 2 < n_words


def _has_punctuation(words: Sequence[str]) -> bool:
    """Whether full stops or commas would have tags of their own. No line of prose starts so."""
    return sum(word in _PUNCTUATION for word in words) > 1


def _are_capitals(cells: Sequence[str]) -> bool:
    return sum(cell.isupper() and len(cell) > 1 for cell in cells) > 0.6 * len(cells)


def _is_a_word(cell: str) -> bool:
    return cell.isalpha() and not cell.isupper()


def _has_letters(cell: str) -> bool:
    return any(map(str.isalnum, cell))


def _runs(head: list[str]) -> list[str]:
    return re.split("\n\n+", "\n".join(map(str.strip, head)).strip())


def _is_in_runs(head: list[str]) -> bool:
    """Whether there are runs of rows between blank lines, nearly all of the same width."""
    rows = _rows_of(list(map(str.strip, head)))
    widths = Counter(map(formats.count_gaps, rows))
    return 1 < len(_runs(head)) < len(rows) / 2 and max(widths.values()) > 0.95 * len(rows)
