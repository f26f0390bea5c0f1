"""Checking the rows of CoNLL-U. NumPy finds the columns, so only distinct cells become strings."""

import re
import reprlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skseq._corpus import Corpus, Vocabulary, offsets_of, split_labels, tokens_of
from skseq._corpus.corpus import PADDING
from skseq._io.formats import CONLLU_COLUMNS, RANGE_OR_EMPTY_NODE, declared_columns
from skseq._io.text_file import TextFile
from skseq.datasets._kernels import copy_cells
from skseq.datasets._text_file import Sentences, lost_word_error

_TAB, _NEWLINE, _SPACE = b"\t\n "
_BETWEEN_TABS = re.compile(r"([^\t ]+(?: +[^\t ]+)*)")
_BETWEEN_SPACES = re.compile(r"([^\t ]+)")


class Column(NamedTuple):
    """Word ``i`` has the cell ``spellings[ids[i]]``. Sharing strings saves both time and memory."""

    spellings: np.ndarray
    ids: np.ndarray

    def as_rows(self, offsets: np.ndarray) -> Sentences:
        return list(split_labels(self.spellings, self.ids, offsets))


class Words(NamedTuple):
    """A file's words: the cells of each wanted column, line numbers, and sentence offsets."""

    columns: list[Column]
    lines: np.ndarray
    offsets: np.ndarray


def column_names(file: TextFile) -> list[str]:
    """The ten columns of CoNLL-U, or those that a CoNLL-U Plus file declares."""
    return declared_columns(file.head) or CONLLU_COLUMNS


def read_words(file: TextFile, wanted: Sequence[str]) -> Words:
    """Check every row, and collect the columns with these names from the rows that are words."""
    names = column_names(file)
    if names[0] != "ID" or not set(wanted) <= set(names):
        raise file.error(
            1,
            f"the columns must start with ID and include {', '.join(wanted)}, but they are "
            f"{' '.join(names)}. Choose among them with token_column and tag_column in read_file.",
        )
    columns = [names.index(name) for name in wanted]
    vocabularies = [Vocabulary() for _ in columns]
    ids: list[list[np.ndarray]] = [[] for _ in columns]
    word_lines, word_ids, blank_lines = [], [], []
    for first_line, text in file:
        block = _Block(text)
        untidy = block.untidy_lines(len(names))
        if len(untidy):
            lines = text.split("\n")
            for index in untidy.tolist():
                lines[index] = _tidy(lines[index], len(names), file, first_line + index)
            block = _Block("\n".join(lines))
        words, numbers = _word_rows(block, file, first_line)
        for column, vocabulary, found in zip(columns, vocabularies, ids):
            found.append(vocabulary.add(block.cells(words, column)))
        word_ids.append(numbers)
        word_lines.append(first_line + words)
        blank_lines.append(first_line + np.flatnonzero(block.is_blank))
    if not len(vocabularies[0]):
        raise file.empty_error()

    places = np.concatenate(word_lines)
    offsets = _sentence_offsets(np.concatenate(word_ids), places, np.concatenate(blank_lines), file)
    cells = [Column(v.tokens, np.concatenate(found)) for v, found in zip(vocabularies, ids)]
    return Words(cells, places, offsets)


def _sentence_offsets(
    ids: np.ndarray, lines: np.ndarray, blank_lines: np.ndarray, file: TextFile
) -> np.ndarray:
    """The id 1 starts a sentence, and the ids must count up from there."""
    after_blank = np.searchsorted(lines, np.append(0, blank_lines))
    after_blank = after_blank[after_blank < len(lines)]
    broken = after_blank[ids[after_blank] != 1]
    if len(broken):
        raise file.error(
            lines[broken[0]],
            "a sentence starts here, but not with the id 1. Restore its first words, or remove "
            "the blank line inside it.",
        )
    jumps = np.flatnonzero((np.diff(ids) != 1) & (ids[1:] != 1)) + 1
    if len(jumps):
        raise lost_word_error(file, lines[jumps[0]], ids[jumps[0] - 1], ids[jumps[0]])
    return np.append(np.flatnonzero(ids == 1), len(ids))


def split_row(row: str, width: int) -> list[str]:
    """Split a row so that its cells are at the odd places, and what parts them at the even."""
    parts = _BETWEEN_TABS.split(row)
    if len(parts) // 2 < width and row.count("\t") < width - 1:
        return _BETWEEN_SPACES.split(row)
    return parts


class _Block:
    """Lines as UTF-8 bytes, with the place of every tab and line feed."""

    def __init__(self, text: str) -> None:
        # A line feed in front gives the first cell a separator before it, like every other.
        self.data = np.frombuffer(b"\n" + text.encode(errors="surrogatepass"), np.uint8)
        self._separators = np.flatnonzero(self.data - _TAB <= _NEWLINE - _TAB)
        self._line_feeds = np.flatnonzero(self.data.take(self._separators) == _NEWLINE)
        self.starts = self._separators[self._line_feeds[:-1]] + 1
        first_bytes = self.data[self.starts]
        self.is_blank = first_bytes == _NEWLINE
        self.is_row = ~self.is_blank & (first_bytes != ord("#"))

    def untidy_lines(self, width: int) -> np.ndarray:
        """The rows with a wrong number of tabs, an empty cell, or spaces round a cell."""
        is_untidy = np.diff(self._line_feeds) != width
        is_gap = self.data <= _SPACE
        double_gaps = np.flatnonzero(is_gap[:-1] & is_gap[1:]) + 1
        is_untidy[np.searchsorted(self.starts, double_gaps, "right") - 1] = True
        return np.flatnonzero(is_untidy & self.is_row)

    def cells(self, rows: np.ndarray, column: int) -> Corpus:
        """One column of these rows, as a corpus of one sentence."""
        before = self._line_feeds[rows] + column
        sources = self._separators[before]
        starts = offsets_of(self._separators[before + 1] - sources)
        text = np.zeros(starts[-1] + PADDING, np.uint8)
        copy_cells(self.data, sources + 1, starts, text)
        return Corpus(text, starts, np.array([0, len(rows)]))


def _tidy(row: str, width: int, file: TextFile, line: int) -> str:
    cells = split_row(row, width)[1::2]
    if not cells or cells[0].startswith("#") or row.isspace():
        return row.strip()
    if len(cells) != width:
        raise file.error(
            line,
            f"{reprlib.repr(row)} has {len(cells)} filled column{'s' * (len(cells) > 1)}, but "
            f"CoNLL-U has {width}. Put tabs between them, and '_' in any that is empty.",
            "conllu",
        )
    return "\t".join(cells)


def _word_rows(block: _Block, file: TextFile, first_line: int) -> tuple[np.ndarray, np.ndarray]:
    """The lines whose id is an integer, and those integers."""
    rows = np.flatnonzero(block.is_row)
    starts = block.starts[rows]
    first, second, third = (block.data[i:].take(starts) for i in range(3))
    # Nearly every id is one or two digits, and needs no closer look.
    is_word = _is_digit(first) & ((second == _TAB) | (_is_digit(second) & (third == _TAB)))
    tens, units = first - ord("0"), second - ord("0")
    ids = np.where(second == _TAB, tens, 10 * tens + units).astype(np.int32)
    others = np.flatnonzero(~is_word)
    spellings = tokens_of(block.cells(rows[others], 0).text.tobytes())
    for index, spelling in zip(others.tolist(), spellings):
        if spelling.isdecimal() and len(spelling) < 10:
            is_word[index], ids[index] = True, int(spelling)
        elif not RANGE_OR_EMPTY_NODE.fullmatch(spelling):
            raise file.error(
                first_line + rows[index],
                f"{reprlib.repr(spelling)} is not an id such as 3, 3-4 or 8.1. Correct it, or "
                "start the line with '#' to make it a comment.",
                "conllu",
            )
    return rows[is_word], ids[is_word]


def _is_digit(byte: np.ndarray) -> np.ndarray:
    return (byte >= ord("0")) & (byte <= ord("9"))
