"""A file or standard input, read once and a piece at a time, and a guess at what it holds."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from itertools import chain
from typing import Any

from tqdm.utils import CallbackIOWrapper

from skseq._command.console import progress_bar, say
from skseq._io.files import (
    LINE_ENDS,
    format_suffix,
    is_compressed,
    open_binary,
    read_pieces,
    with_plain_lines,
)
from skseq._io.headings import cells_of, find_heading
from skseq._io.lines import first_tokens, other_separator, tagged_format
from skseq._io.text_file import TextFile
from skseq.datasets._formats import SUFFIXES, format_of
from skseq.datasets._text_file import is_usual_tag

_ROWS_TO_JUDGE_BY = 20
_TAGGED_SUFFIXES = {*SUFFIXES, ".conll", ".bio", ".iob", ".tagged"}


class Source:
    """Text whose ``start`` can be looked at before it is read. Readers take it as an open file."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self.name = name
        pieces = _with_line_feeds(pieces)
        first = next(pieces, "").removeprefix("\ufeff")
        self.start = TextFile(name, [(1, with_plain_lines(first, 1))])
        self._pieces = filter(None, self._checked(chain([first], pieces)))

    def __iter__(self) -> Iterator[str]:
        """Yield the text in pieces of bounded size, which may end inside a line or a word."""
        return self._pieces

    def read(self, size: int = -1) -> str:
        return next(self._pieces, "")

    def _checked(self, pieces: Iterator[str]) -> Iterator[str]:
        line = 1
        for piece in pieces:
            yield self.start.checked((line, piece))[1]
            line += piece.count("\n")


@contextmanager
def opened(path: str, args: Namespace, *, writes_as_it_reads: bool = False) -> Iterator[Source]:
    """Open a path, or standard input for ``-``. A terminal is shown how much has been read."""
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        file: Any = _standard_input() if path == "-" else stack.enter_context(open_binary(path))
        if writes_as_it_reads and is_same_file(path, sys.stdout):
            raise ValueError(f"{name} is also the output. Send the output to another file.")
        # A bar would break up results that go to the same terminal.
        is_hidden = args.quiet or (writes_as_it_reads and sys.stdout.isatty())
        if sys.stderr.isatty() and not is_hidden:
            size = os.path.getsize(path) if os.path.isfile(path) and not is_compressed(path) else 0
            bar = progress_bar(desc=name, total=size or None, unit="B", unit_scale=True)
            file = CallbackIOWrapper(stack.enter_context(bar).update, file)
        yield Source(name, read_pieces(file, name, args.encoding or "utf-8"))


def is_same_file(path: str, other: Any) -> bool:
    """Whether an input is the same regular file as a path or an open file, by any name."""
    try:
        ours = sys.stdin.fileno() if path == "-" else os.path.expanduser(path)
        theirs = other if isinstance(other, str) else other.fileno()
        return os.path.isfile(ours) and os.path.samestat(os.stat(ours), os.stat(theirs))
    except OSError:
        return False


def find_format(source: Source, args: Namespace, tags: Collection[str] = ()) -> str:
    """The format of a file that may well be prose, for which it is ``"text"``.

    A few lines of prose can look like anything. So a short file counts as tagged only if its tags
    are well known, or among the model's ``tags``.
    """
    file = source.start
    if args.format:
        return args.format
    if format_suffix(file.name) == ".conll" and has_words_alone(file):
        return "conll"
    if args.reading.keys() - {"tag"} or format_suffix(file.name) in _TAGGED_SUFFIXES:
        return format_of(file, args.reading)
    if sep := other_separator(file):
        raise file.error(1, f"the tokens seem to have tags. Give --sep '{sep}', or --format text.")

    def are_tags(cells: Collection[str]) -> bool:
        return sum(cell in tags or is_usual_tag(cell) for cell in cells) > 0.7 * len(cells)

    rows = [row for row in file.head if row.strip() and not row.startswith("#")]
    if has_words_alone(file) and _is_in_columns(file) and len(rows) >= _ROWS_TO_JUDGE_BY:
        # A poem in a script without spaces has no line that is a punctuation mark.
        has_marks = any(not any(map(str.isalnum, row.split()[0])) for row in rows)
        return "conll" if has_marks else "text"
    format = file.guess_format()
    is_plainly_tagged = tagged_format(file) is not None
    if format == "conllu":  # Without tabs, it may be a list of ten words that starts with a number.
        is_sure = any("\t" in row or "_" in row.split() for row in rows) or not rows
    elif format == "tagged":
        ends = [token.rpartition("/")[2] for token in first_tokens(file)]
        is_sure = is_plainly_tagged and (are_tags(ends) or _are_few(ends))
    elif format == "conll":
        ends = [row.split()[-1] for row in rows]
        has_tags = len(rows) > 1 and any(map(are_tags, [ends, *zip(*map(str.split, rows))]))
        is_sure = has_tags or (_are_few(ends) and _is_in_columns(file))
    elif format == "table" and (heading := find_heading(file.head)):
        body = [
            cells_of(row, heading.delimiter) for row in file.head[heading.line :] if row.strip()
        ]
        is_sure = any(map(are_tags, zip(*body))) or _are_few([cells[-1] for cells in body])
    else:
        is_sure = format == "jsonl"
    return format if format and is_sure else "text"


def has_words_alone(file: TextFile) -> bool:
    """Whether each line starts with a word, after which there is nothing, or ``_`` for a tag."""
    return all(set(row.split()[1:]) <= {"_"} for row in file.head)


def _are_few(cells: list[str]) -> bool:
    """Whether the cells repeat as tags do, and are not the full stops of sentences."""
    n_words = sum(any(map(str.isalnum, cell)) and cell[-1] not in ".!?" for cell in cells)
    is_long = len(cells) >= _ROWS_TO_JUDGE_BY
    return is_long and len(set(cells)) <= len(cells) / 2 < n_words


def _is_in_columns(file: TextFile) -> bool:
    """Whether there are runs of rows between blank lines, nearly all of the same width."""
    runs = "\n".join(map(str.strip, file.head)).strip().split("\n\n")
    rows = [row for run in runs for row in run.split("\n") if row and not row.startswith("#")]
    widths = Counter(row.count("\t") or len(row.split()) - 1 for row in rows)
    return 1 < len(runs) < len(rows) / 2 and max(widths.values()) > 0.95 * len(rows)


def _standard_input() -> Any:
    if sys.stdin is None:
        raise ValueError("Standard input is closed. Give the name of a file.")
    if not sys.stdin.isatty():
        return sys.stdin.buffer
    say(f"reading what you type. End with {'Ctrl-Z and Enter' if os.name == 'nt' else 'Ctrl-D'}.")
    return BytesIO(sys.stdin.buffer.read())  # A terminal tells of its end only once.


def _with_line_feeds(pieces: Iterator[str]) -> Iterator[str]:
    held = ""  # The start of a line end may come at the end of a piece.
    for piece in chain(pieces, [""]):
        text, held = held + piece, ""
        if "\r" in text:
            if piece and text.endswith("\r"):
                cut = -2 if text.endswith("\r\r") else -1
                text, held = text[:cut], text[cut:]
            for end in LINE_ENDS:
                text = text.replace(end, "\n")
        yield text.replace("\n\ufeff", "\n")
