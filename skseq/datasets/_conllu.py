"""The parser of CoNLL-U. A kernel finds the cells, so that only distinct ones become strings."""

import re
import reprlib
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from sys import intern
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import Corpus, Vocabulary, tokens_of
from skseq._corpus.corpus import PADDING, pack
from skseq._io.files import TextFile
from skseq._native.jit import helper, kernel
from skseq.datasets._lines import whole_sentences
from skseq.datasets._records import NO_VALUE, Excerpt, Layout, Passage, Spans
from skseq.datasets._rows import lost_word_error, without_quoting

TAG_COLUMNS = {"upos": ("UPOS",), "xpos": ("XPOS",), "upos+feats": ("UPOS", "FEATS")}

# How the MISC column records whitespace. The keys and the escapes are UDPipe's.
NO_SPACE = "SpaceAfter=No"
BEFORE, INSIDE, AFTER = "SpacesBefore", "SpacesInToken", "SpacesAfter"
ESCAPES = {" ": "s", "\t": "t", "\r": "r", "\n": "n", "|": "p", "\\": "\\"}
_UNESCAPED = {letter: character for character, letter in ESCAPES.items()}
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|[strnp\\])")

# Says that the paragraph marks are complete, however few they are.
EXACT_PARAGRAPHS = "# global.paragraphs = marked"
_FEW_MARKS, _SENTENCES_IF_UNMARKED = 5, 10
_MARK_OR_RANGE = re.compile(r"[ \t]*(?:# ?new(?:par|doc)\b|(\d{1,9})-(\d{1,9})[ \t])")

_TAB, _NEWLINE, _SPACE, _HASH, _ZERO, _DASH, _DOT = b"\t\n #0-."
# What a line may be, besides a word with its id.
_BLANK, _COMMENT, _UNTIDY, _RANGE_OR_EMPTY_NODE, _BAD_ID = range(-5, 0)
_BETWEEN_TABS = re.compile(r"([^\t ]+(?: +[^\t ]+)*)")
_BETWEEN_SPACES = re.compile(r"([^\t ]+)")
_STRINGS_TO_SHARE = 1 << 17


def parse(file: TextFile, layout: Layout) -> Iterator[Excerpt]:
    """Check every row, and read the chosen columns of those that are words."""
    columns = [column % len(layout.names) for column in layout.columns]
    strings = _SharedStrings()
    for first_line, text in whole_sentences(without_quoting(file.blocks())):
        grid = _scan(text, layout, file, first_line)
        if not len(rows := np.flatnonzero(grid.ids >= 0)):
            continue
        found = [strings.add(grid.column(rows, column)) for column in columns]
        cells = [strings.at(places) for places in found[: len(layout.tokens) + 1]]
        if len(layout.tag) == 2:
            cells[-1] = strings.tags_with_features(*found[-2:])
        offsets = _sentence_offsets(grid.ids, rows, "ID" in layout.names, file, first_line)
        excerpt = Excerpt.of_cells(cells, layout, offsets, first_line + rows)
        if layout.has_text:
            miscs = strings.add(grid.column(rows, layout.names.index("MISC")))
            excerpt = excerpt.with_column("misc", strings.at(miscs))
        yield excerpt._replace(source=(first_line, text))
        if len(strings.vocabulary) > _STRINGS_TO_SHARE:  # Memory stays flat in an endless file.
            strings = _SharedStrings()


def split_row(row: str, width: int) -> list[str]:
    """Split a row so that its cells are at the odd places, and what parts them at the even."""
    if " " not in row and len(cells := row.split("\t")) == width and all(cells):
        parts = ["", *"\t" * (2 * width - 1), ""]
        parts[1::2] = cells
        return parts
    parts = _BETWEEN_TABS.split(row)
    if len(parts) // 2 < width and row.count("\t") < width - 1:
        return _BETWEEN_SPACES.split(row)
    return parts


class _Grid(NamedTuple):
    """Lines as bytes. Cell ``k`` is ``data[starts[k] : starts[k + 1] - 1]``.

    Each line has its ``first_cell``, and in ``ids`` its number as a word, or what else it is.
    """

    data: np.ndarray
    starts: np.ndarray
    first_cell: np.ndarray
    ids: np.ndarray

    def column(self, rows: np.ndarray, column: int) -> Corpus:
        cells = self.first_cell[rows] + column
        return pack(
            self.data, self.starts[cells], self.starts[cells + 1] - 1, np.array([len(rows)])
        )


def _scan(text: str, layout: Layout, file: TextFile, first_line: int) -> _Grid:
    """Find the cells of these lines. Untidy rows are mended or refused, and so are odd ids."""
    width, id_column = len(layout.names), layout.names.index("ID") if "ID" in layout.names else -1
    data = np.frombuffer(text.encode(errors="surrogatepass") + bytes(PADDING), np.uint8)
    n_lines, n_cells = np.count_nonzero(data == _NEWLINE), np.count_nonzero(data <= _NEWLINE)
    grid = _Grid(data, np.empty(n_cells, np.int64), *np.empty((2, n_lines), np.int64))
    _find_cells(*grid, width, id_column)
    if untidy := np.flatnonzero(grid.ids == _UNTIDY).tolist():
        lines = text.split("\n")
        for row in untidy:
            lines[row] = _tidy_row(lines[row], width, file, first_line + row)
        return _scan("\n".join(lines), layout, file, first_line)
    for row in np.flatnonzero(grid.ids == _BAD_ID)[:1]:
        [id] = tokens_of(grid.column(np.array([row]), id_column).text[:-PADDING].tobytes())
        problem = f"{reprlib.repr(id)} is not an id such as 3, 3-4 or 8.1. Correct it, or start "
        raise file.error(first_line + row, problem + "the line with '#' to make it a comment.")
    return grid


@kernel
def _find_cells(data: Any, starts: Any, first_cell: Any, ids: Any, width: int, at: int) -> None:
    """Fill a `_Grid`, whose ids are in the column ``at``, if that is not negative.

    A line is untidy if it has a wrong number of tabs, an empty cell, or spaces round a cell.
    """
    one = uint64(1)
    place = last = starts[0] = uint64(0)
    for line in range(len(ids)):
        first, opening, byte = last, data[place], data[-1]
        while byte != _NEWLINE:
            byte, place = data[place], place + one
            starts[last + one] = place  # Overwritten until a tab comes: no branch to miss.
            last += uint64(byte == _TAB)
        first_cell[line], last = first, last + one

        id = 0 if last - first == width else _UNTIDY
        for cell in range(first, last):
            start, end = uint64(starts[cell]), uint64(starts[cell + one]) - one
            if start == end or data[start] == _SPACE or data[end - one] == _SPACE:
                id = _UNTIDY
        if id == 0 and at >= 0:
            id = _id_of(data, starts[first_cell[line] + at], starts[first_cell[line] + at + 1] - 1)
        ids[line] = _BLANK if opening == _NEWLINE else _COMMENT if opening == _HASH else id


@helper
def _id_of(data: np.ndarray, start: int, stop: int) -> int:
    id, has_mark = 0, False
    for i in range(start, stop):
        if _ZERO <= data[i] <= _ZERO + 9 and id < 10**8:
            id = 10 * id + data[i] - _ZERO
        elif (data[i] == _DASH or data[i] == _DOT) and start < i < stop - 1 and not has_mark:
            id, has_mark = 0, True
        else:
            return _BAD_ID
    return _RANGE_OR_EMPTY_NODE if has_mark else id


class _SharedStrings:
    """Makes one string for all the cells that are spelled alike, which saves time and memory."""

    def __init__(self) -> None:
        self.vocabulary, self._strings, self._n_bytes = Vocabulary(), np.empty(0, object), 0

    def add(self, cells: Corpus) -> np.ndarray:
        """Return the place of each cell's string."""
        n_old, places = len(self.vocabulary), self.vocabulary.add(cells)
        if (n_now := len(self.vocabulary)) > len(self._strings):
            self._strings = np.concatenate([self._strings, np.empty(n_now, object)])
        if n_now > n_old:
            new = self.vocabulary.to_bytes()[self._n_bytes :]
            self._strings[n_old:n_now] = np.fromiter(tokens_of(new), object, n_now - n_old)
            self._n_bytes += len(new)
        return places

    def at(self, places: np.ndarray) -> list[str]:
        return self._strings.take(places).tolist()

    def tags_with_features(self, upos: np.ndarray, features: np.ndarray) -> list[str]:
        pairs, places = np.unique(upos.astype(np.int64) << 32 | features, return_inverse=True)
        parts = zip(self.at(pairs >> 32), self.at(pairs & 0xFFFFFFFF))
        tags = [intern(a if NO_VALUE in (a, b) else f"{a}|{b}") for a, b in parts]
        return np.array(tags, object).take(places).tolist()


def _tidy_row(row: str, width: int, file: TextFile, line: int) -> str:
    cells = split_row(row, width)[1::2]
    if not cells or cells[0].startswith("#") or row.isspace():
        return "#" if row.strip() else ""
    if len(cells) != width:
        found = f"{reprlib.repr(row)} has {len(cells)} filled column{'s' * (len(cells) > 1)}"
        remedy = "Put tabs between them, and '_' in any that is empty."
        raise file.error(line, f"{found}, but CoNLL-U has {width}. {remedy}")
    return "\t".join(cells)


def _sentence_offsets(
    ids: np.ndarray, rows: np.ndarray, has_ids: bool, file: TextFile, first_line: int
) -> list[int]:
    """The id 1 starts a sentence, and ids count up from there. Without ids, blank lines tell."""
    after_blank = np.searchsorted(rows, np.append(0, np.flatnonzero(ids == _BLANK)))
    after_blank, ids = after_blank[after_blank < len(rows)], ids[rows]
    if not has_ids:
        return [*np.unique(after_blank).tolist(), len(rows)]
    for word in after_blank[ids[after_blank] != 1][:1]:
        remedy = "Restore its first words, or remove the blank line inside it."
        problem = f"a sentence starts here, but not with the id 1. {remedy}"
        raise file.error(first_line + rows[word], problem)
    for word in np.flatnonzero((np.diff(ids) != 1) & (ids[1:] != 1))[:1]:
        raise lost_word_error(file, first_line + rows[word + 1], ids[word], ids[word + 1])
    return [*np.flatnonzero(ids == 1).tolist(), len(rows)]


def in_paragraphs(file: TextFile, layout: Layout, excerpts: Iterable[Excerpt]) -> Excerpt:
    """Rebuild the running text of a whole treebank, and find the span of every word in it."""
    words, tags, miscs, offsets = list[str](), list[Any](), list[str](), [0]
    ranges, marked = dict[int, tuple[int, str, str]](), set[int]()
    for excerpt in excerpts:
        for line, word, found in other_lines(excerpt, _MARK_OR_RANGE):
            sentence = bisect(excerpt.offsets, word) - 1
            first, stop = [*excerpt.offsets[sentence : sentence + 2], word][:2]
            if not found[1]:
                marked.add(len(offsets) - 1 + sentence + (word > first))
                continue
            a, b = int(found[1]), int(found[2])
            if not word - first + 1 == a <= b <= stop - first:
                raise file.error(line, f"the words {a} to {b} do not follow their range. Add them.")
            cells = dict(zip(layout.names, split_row(found.string, len(layout.names))[1::2]))
            ranges[len(words) + word] = b - a + 1, cells["FORM"], cells["MISC"]
        offsets += [len(words) + offset for offset in excerpt.offsets[1:]]
        words += excerpt.words
        tags += excerpt.columns.get("tag") or [None] * len(excerpt.words)
        miscs += excerpt.columns["misc"]

    if len(marked) <= _FEW_MARKS and EXACT_PARAGRAPHS not in map(str.strip, file.head):
        marked = set(range(0, len(offsets), _SENTENCES_IF_UNMARKED))
    spans = Spans([], sorted({0, *marked, len(offsets) - 1}), starts := [], ends := [])
    spacing_of = cache(_read_spacing)
    for word, end_word in pairwise(offsets[sentence] for sentence in spans.offsets):
        pieces, end, gap, after = list[str](), 0, "", None
        while word < end_word:
            size, form, misc = ranges.get(word) or (1, words[word], miscs[word])
            before, inside, after = spacing_of(misc)
            gap, shown = gap + before, inside or form
            start, end = end + len(gap), end + len(gap) + len(shown)
            pieces += gap, shown
            if size > 1 and "".join(parts := words[word : word + size]) == shown:
                cuts = list(accumulate(map(len, parts), initial=start))
                starts += cuts[:-1]
                ends += cuts[1:]
            else:
                starts += [start] * size
                ends += [end] * size
            word, gap = word + size, " " if after is None else after
        spans.passages.append(Passage("".join(pieces) + (after or "")))
    return Excerpt(words, offsets, {"tag": tags}, spans=spans)


def other_lines(excerpt: Excerpt, start: re.Pattern[str]) -> Iterator[tuple[int, int, Any]]:
    """The lines that are not words and have this start: their numbers, next words and matches."""
    first_line, text = excerpt.source
    rows = text.split("\n")
    lines = np.setdiff1d(first_line + np.arange(len(rows)), excerpt.lines, assume_unique=True)
    for line, word in zip(lines.tolist(), np.searchsorted(excerpt.lines, lines).tolist()):
        if found := start.match(rows[line - first_line]):
            yield line, word, found


def spacing_entries(misc: str) -> list[str]:
    """The entries of a MISC cell that are about whitespace."""
    return [entry for entry in misc.split("|") if entry.startswith(("SpaceAfter=", "Spaces"))]


def _read_spacing(misc: str) -> tuple[str, str, str | None]:
    """What a MISC cell says is before, inside and after its token."""
    entries = spacing_entries(misc)
    said = {AFTER: ""} if NO_SPACE in entries else {}
    for key, _, value in (entry.partition("=") for entry in entries):
        said[key] = _ESCAPE.sub(lambda m: _UNESCAPED.get(m[1]) or chr(int(m[1][1:], 16)), value)
    return said.get(BEFORE, ""), said.get(INSIDE, ""), said.get(AFTER)
