"""Cutting a source of any size into batches that fit in memory."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from skseq._command.console import say
from skseq._command.options import PLAIN_FORMATS
from skseq._command.source import Source, find_format, has_words_alone
from skseq._io.files import BLOCK_SIZE, read_blocks
from skseq._io.text_file import TextFile
from skseq.datasets import read_file
from skseq.datasets._text_file import Sentences

_OPENING_SIZE = 1 << 14
# A blank line, unless the numbers in the first column go on after it.
_BLANK_LINE = re.compile(r"\n[ \t]*\n(?=\S)(?![2-9]|\d\d)")
_LINE_END = re.compile(r"\n(?=\S)")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


class Batch(NamedTuple):
    """Whole sentences of a tagged file: their lines, and what a reader makes of them."""

    text: str
    X: list[list[Any]]
    y: Any


def line_blocks(source: Source) -> Iterator[str]:
    """Yield whole lines, each with its line feed, or else a part of one very long line.

    A part has no line feed, and ends after a space unless it is all one word. The rest of its line
    starts the next block.
    """
    held, is_open = "", False
    for piece in source:
        held += piece
        cut = held.rfind("\n") + 1
        if not cut and len(held) >= BLOCK_SIZE:
            words = _UP_TO_LAST_SPACE.match(held)
            cut = words.end() if words else len(held)
        if cut:
            yield held[:cut]
            held, is_open = held[cut:], held[cut - 1] != "\n"
    if held or is_open:
        yield held + "\n"


def sentence_lines(source: Source, args: Namespace) -> Iterator[str]:
    """Like `line_blocks`, but a tagged file gives a line of words for each of its sentences."""
    format = find_format(source, args)
    if format in PLAIN_FORMATS:
        yield from line_blocks(source)
        return
    say(f"reading the words of {source.name}, in format {format}.", args.quiet)
    for X in word_batches(source, format, args):
        yield "".join(" ".join(words) + "\n" for words in X)


def tagged_batches(source: Source, format: str, options: dict[str, Any]) -> Iterator[Batch]:
    """Read a tagged file a few thousand sentences at a time.

    A reader learns the layout of a file from its top, where a heading may stand. So it gets the
    opening sentences before each later batch, and they are left out of the result.
    """
    opening: list[tuple[int, str]] = []
    n_opening = 0
    for line, text in _whole_sentences(source, format):
        X, y = read_file(TextFile(source.name, [*opening, (line, text)]), format, **options)
        yield Batch(text, X[n_opening:], y and y[n_opening:])
        if not opening:
            opening, n_opening = [(line, text)], len(X)


def token_batches(source: Source, format: str, args: Namespace) -> Iterator[Batch]:
    """Read a tagged format for its tokens, so that its tags may be missing."""
    if format == "conll" and has_words_alone(source.start):
        return (_words_alone(source, *run) for run in _whole_sentences(source, format))
    options = {name: value for name, value in args.reading.items() if name != "tag"}
    if format == "conllu" and not options.keys() - {"partly_tagged"}:
        options["tag"] = None
    return tagged_batches(source, format, options | {"partly_tagged": True})


def word_batches(source: Source, format: str, args: Namespace) -> Iterator[Sentences]:
    return (words_of(batch.X) for batch in token_batches(source, format, args))


def words_of(X: Sentences) -> Sentences:
    """The words as text, without any extra columns."""
    return [[str(t[0] if isinstance(t, tuple) else t) for t in tokens] for tokens in X]


def _words_alone(source: Source, line: int, text: str) -> Batch:
    rows = [row.strip().removesuffix("\t_").removesuffix(" _").strip() for row in text.split("\n")]
    for number, row in enumerate(rows, line):
        if "\t" in row:
            raise source.start.error(number, "this row has more columns than the first rows have.")
    return Batch(text, [list(words) for is_word, words in groupby(rows, bool) if is_word], None)


def _whole_sentences(source: Source, format: str) -> Iterator[tuple[int, str]]:
    """Yield numbered runs of lines that no sentence crosses. The first run is short."""
    first_row = next(filter(None, map(str.strip, source.start.head)), "")
    is_by_line = format == "tagged" or (format == "jsonl" and re.match(r"\{.*\[", first_row))
    boundary = _LINE_END if is_by_line else _BLANK_LINE
    held: list[str] = []
    line = 1
    for _, block in read_blocks(source):  # type: ignore[arg-type]
        found = boundary.search(block, _OPENING_SIZE)
        if found and format == "jsonl" and not is_by_line:
            found = None  # An array is one value, and objects that are tokens go by their ids.
        if found:
            text = "".join([*held, block[: found.end()]])
            yield line, text
            line, held = line + text.count("\n"), []
        held.append(block[found.end() :] if found else block)
    yield line, "".join(held)
