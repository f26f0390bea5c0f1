"""The parsers of formats with a sentence or a document on each line: word/tag text, and JSON."""

import json
import re
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from skseq._io.files import BLOCK_SIZE, TextFile
from skseq._io.formats import unquoted_items
from skseq.datasets._records import Excerpt, Layout, row_offsets

JSON_EXAMPLE = '{"tokens": ["el", "gato"], "tags": ["DET", "NOUN"]}'
_decode_json = json.JSONDecoder().raw_decode
_BEFORE_ITEM = re.compile(r"(\A\s*\[|\s*,)\s*+(?!\])")
_BEFORE_VALUE = re.compile(r"\s*:\s*")
_ITEM = re.compile("[^ ]+")
# Comments belong to the sentence after them, even across a blank line.
_UP_TO_LAST_SENTENCE_END = re.compile(r".*^[^#\s][^\n]*\n(?:[ \t]*\n)+", re.DOTALL | re.MULTILINE)
# The first and last words of a group in the People's Daily corpus: [河口/ns 图书馆/n]nt, or ]/nt.
_GROUP_START = re.compile(r"(\[+)[^/\]]+/")
_GROUP_END = re.compile(r"(.+/\w+(?:\]\w*)*)\](/?)\w*")


class Document(NamedTuple):
    """A JSON object that has a text: its line, how it is spelled there, and its keys."""

    line: int
    source: str
    record: dict[str, Any]
    text: str

    def with_key(self, key: str, value: Any) -> str:
        """A line of JSON Lines with this key too. The others keep even their spelling."""
        source = " ".join(map(str.strip, self.source.split("\n")))  # It may be from an array.
        member = json.dumps({key: value}, ensure_ascii=False)[1:-1]
        if key not in self.record:
            return f"{source[:-1]}{', ' if self.record else ''}{member}}}\n"
        members, end = {}, 0
        while (start := source.find('"', end)) >= 0:
            name, end = _decode_json(source, start)
            _, end = _decode_json(source, next(_BEFORE_VALUE.finditer(source, end)).end())
            members[name] = member if name == key else source[start:end]
        return "{" + ", ".join(members.values()) + "}\n"


def lines_of(text: str) -> list[str]:
    """The lines that are not blank."""
    return list(filter(str.strip, text.replace("\r", "\n").split("\n")))


def whole_sentences(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Cut the blocks again, after blank lines. The last one needs no cut."""
    held, first_line = list[str](), 1
    for (_, text), (next_line, _) in pairwise(chain(blocks, [(0, "")])):
        if next_line and (found := _UP_TO_LAST_SENTENCE_END.match(text)):
            yield first_line, "".join([*held, text[: found.end()]])
            held, text = [], text[found.end() :]
            first_line = next_line - text.count("\n")
        held.append(text)
    if rest := "".join(held):
        yield first_line, rest


def parse_items(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """A line has items such as ``word/tag``, between spaces or tabs, and is usually a sentence."""
    sep, fraction, numbers_are_tags, has_other_tags = layout.delimiter, None, False, False
    blocks = whole_sentences(file.blocks()) if layout.has_item_rows else file.blocks()
    for first_line, text in blocks:
        sentences = _items(unquoted_items(text), sep, file, first_line)
        items = list(chain.from_iterable(sentences.values()))
        offsets = row_offsets(sentences.values())
        lines = np.repeat(list(sentences), np.diff(offsets))
        if layout.has_item_rows:
            offsets = [0, *(np.flatnonzero(np.diff(lines) > 1) + 1).tolist(), len(items)]
        parts = list(chain.from_iterable(map(str.rpartition, items, repeat(sep))))
        words, tags = parts[::3], parts[2::3]
        for _ in layout.names[2:]:
            words = [word.rpartition(sep)[0] for word in words]
        if not (all(words) and all(tags)):
            index = next(i for i, pair in enumerate(zip(words, tags)) if not all(pair))
            raise _item_error(file, lines[index], items[index], sep)

        # An untagged 1/2 is a fault, unless numbers serve as the tags of words too.
        numbers = set(filter(str.isdigit, distinct := set(tags)))
        has_other_tags = has_other_tags or numbers != distinct
        if numbers and not numbers_are_tags:
            found = [index for index, tag in enumerate(tags) if tag in numbers]
            numbers_are_tags = not all(words[index][-1].isdigit() for index in found)
            fraction = fraction or _item_error(file, lines[found[0]], items[found[0]], sep)
        if items:
            yield Excerpt.of_cells([words, tags], layout, offsets, lines)
    if fraction and has_other_tags and not numbers_are_tags:
        raise fraction


def _items(text: str, sep: str, file: TextFile, first_line: int) -> dict[int, list[str]]:
    """The items of each line that has any."""
    # A word may hold a no-break or ideographic space, but after a tag it may be meant as a gap.
    if "\xa0" in text or "\u3000" in text:
        mark = re.escape(sep)
        if found := re.search(rf"{mark}[^\s\d{mark}]++([\xa0\u3000])", text):
            problem = f"a tag is followed by the special space {found[1]!r}. Make it a plain space."
            raise file.error(first_line + text.count("\n", 0, found.start()), problem)
    sentences = {}
    for number, line in enumerate(text.replace("\t", " ").split("\n"), first_line):
        if "]" in line and sep == "/":
            line = _without_groups(line, file, number)
        if line and not line.isspace():
            sentences[number] = line.split() if line.isprintable() else _ITEM.findall(line)
    return sentences


def _without_groups(line: str, file: TextFile, number: int) -> str:
    items, openings = line.split(" "), []
    for index, item in enumerate(items):
        if start := _GROUP_START.match(item):
            openings += [index] * len(start[1])
        while (end := _GROUP_END.fullmatch(items[index])) and (openings or not end[2]):
            if not openings:
                problem = f"{reprlib.repr(item)} ends a group that no '[' opened. Remove the end."
                raise file.error(number, problem)
            items[index], first = end[1], openings.pop()
            items[first] = items[first][1:]
    return " ".join(items)


def _item_error(file: TextFile, line: int, item: str, sep: str) -> ValueError:
    remedy = "Add what is missing, or set sep to what stands before the tags."
    return file.error(line, f"{reprlib.repr(item)} is not of the form word{sep}tag. {remedy}")


def parse_documents(file: TextFile, layout: Layout) -> Iterator[list[Document]]:
    """Yield the objects of JSON Lines that are documents, about a block of them at a time.

    A crawl has some pages with no text. They count as empty, and a warning says how many there are.
    """
    [key], documents, size = layout.names, list[Document](), 0
    has_text, first_lacking, n_lacking = False, 0, 0
    for line, source, record in json_objects(file):
        if isinstance(text := record.get(key), str):
            has_text = True
        else:
            text, first_lacking, n_lacking = "", first_lacking or line, n_lacking + 1
        documents.append(Document(line, source, record, text))
        size += len(source)
        if size >= BLOCK_SIZE:
            yield documents
            documents, size = [], 0
    problem = f"there is no text under {key!r}"
    if not has_text:
        raise file.error(first_lacking, f"{problem}, here or below. Set token_column to its key.")
    if documents:
        yield documents
    if n_lacking:
        counted = f"Documents like this are read as empty: {n_lacking:,} in all."
        warnings.warn(f"{file.name}, line {first_lacking}: {problem}. {counted}", stacklevel=2)


def json_objects(file: TextFile, peek: bool = False) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """The line, the spelling and the value of each object in JSON Lines, or in one array."""
    if not file.opening.lstrip().startswith("["):
        for first_line, text in file.blocks(peek):
            for line, source in enumerate(map(str.strip, text.split("\n")), first_line):
                if source:
                    value, end = _json_object(source, 0, file, line)
                    if end < len(source):
                        raise _json_error(file, line, "Extra data")
                    yield line, source, value
        return
    text, line, start, end = "".join(text for _, text in file.blocks(peek)), 1, 0, 0
    while gap := _BEFORE_ITEM.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        value, end = _json_object(text, start, file, line)
        yield line, text[start:end], value
    if "".join(text[end:].split()) != ("]" if end else "[]"):
        raise _json_error(file, line + text.count("\n", start, end), "Expecting ',' or ']'")


def _json_object(text: str, start: int, file: TextFile, line: int) -> tuple[dict[str, Any], int]:
    try:
        value, end = _decode_json(text, start)
    except (ValueError, RecursionError) as error:
        line += text.count("\n", start, getattr(error, "pos", 0))
        raise _json_error(file, line, getattr(error, "msg", error)) from None
    if not isinstance(value, dict):
        raise file.error(line, f"{reprlib.repr(value)} is not an object such as {JSON_EXAMPLE}.")
    return value, end


def _json_error(file: TextFile, line: int, cause: Any) -> ValueError:
    remedy = f"Give one whole object on each line, such as {JSON_EXAMPLE}, and nothing else."
    return file.error(line, f"this is not valid JSON ({cause}). {remedy}")
