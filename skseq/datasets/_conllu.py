"""Reading CoNLL-U. NumPy finds the columns, so only the distinct words become strings."""

import re
import reprlib
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Corpus, Vocabulary, offsets_of, split_labels
from skseq._corpus.corpus import PADDING, tokens_of
from skseq._io.files import Source
from skseq._validation import check_choice
from skseq.datasets._kernels import copy_cells
from skseq.datasets._text_file import Sentences, TextFile

N_COLUMNS = 10
ID, FORM, UPOS, XPOS, FEATS = 0, 1, 3, 4, 5
TAG_COLUMNS = {"upos": (UPOS,), "xpos": (XPOS,), "upos+feats": (UPOS, FEATS)}

_TAB, _NEWLINE, _SPACE = b"\t\n "
_BETWEEN_TABS = re.compile(r"([^\t ]+(?: +[^\t ]+)*)")
_BETWEEN_SPACES = re.compile(r"([^\t ]+)")
_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")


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


def read_conllu(
    path: Source | TextFile, tag: str | None = "upos", *, encoding: str = "utf-8"
) -> tuple[Sentences, Any]:
    r"""Read a CoNLL-U file, the format of Universal Dependencies.

    Comments, multiword ranges (``3-4``) and empty nodes (``8.1``) are left out.

    Parameters
    ----------
    path : path or open file
        Read through gzip if the path ends in ``.gz``.
    tag : {"upos", "xpos", "upos+feats"} or None
        ``"upos+feats"`` gives tags such as ``NOUN|Number=Sing``, and plain ``PUNCT`` for a word
        with no features. ``None`` reads the words alone, as from a file that is yet to be tagged.
    encoding : str

    Returns
    -------
    X : list of lists of str
    y : list of lists of str, or None if ``tag`` is

    Examples
    --------
    >>> from io import StringIO
    >>> read_conllu(StringIO("1\tHola\thola\tINTJ\t_\t_\t0\troot\t_\t_\n"))
    ([['Hola']], [['INTJ']])
    """
    check_choice("tag", tag, [*TAG_COLUMNS, None])
    file = TextFile.open(path, encoding)
    (forms, *cells), lines, offsets = read_words(file, (FORM, *TAG_COLUMNS.get(tag or "", ())))
    if tag is None:
        return forms.as_rows(offsets), None
    tags = cells[0]
    file.check_tags(
        tags.spellings, lines[0], "Choose another tag, or tag=None for the words alone."
    )
    if tag != "xpos" and "_" in tags.spellings:  # Treebanks may leave some XPOS out, but no UPOS.
        raise file.error(
            lines[(tags.spellings == "_")[tags.ids].argmax()],
            "the UPOS tag is missing ('_'). Fill it in, or pass tag=None for the words alone.",
        )
    if tag == "upos+feats":
        tags = _with_features(*cells)
    return forms.as_rows(offsets), tags.as_rows(offsets)


def _with_features(upos: Column, features: Column) -> Column:
    pairs = upos.ids.astype(np.int64) * len(features.spellings) + features.ids
    pairs, ids = np.unique(pairs, return_inverse=True)
    upos_ids, feature_ids = np.divmod(pairs, len(features.spellings))
    endings = np.where(features.spellings == "_", "", "|" + features.spellings)
    return Column(upos.spellings[upos_ids] + endings[feature_ids], ids)


def read_words(file: TextFile, columns: tuple[int, ...]) -> Words:
    """Check every row, and collect these columns of the rows that are words."""
    vocabularies = [Vocabulary() for _ in columns]
    ids: list[list[np.ndarray]] = [[] for _ in columns]
    word_lines, opens, blank_lines = [], [], []
    for first_line, text in file:
        block = _Block(text)
        untidy = block.untidy_lines()
        if len(untidy):
            lines = text.split("\n")
            for index in untidy.tolist():
                lines[index] = _tidy(lines[index], file, first_line + index)
            block = _Block("\n".join(lines))
        words = _word_rows(block, file, first_line)
        for column, vocabulary, found in zip(columns, vocabularies, ids):
            found.append(vocabulary.add(block.cells(words, column)))
        start = block.starts[words]
        opens.append((block.data[start] == ord("1")) & (block.data[start + 1] == _TAB))
        word_lines.append(first_line + words)
        blank_lines.append(first_line + np.flatnonzero(block.is_blank))
    if not len(vocabularies[0]):
        raise file.empty_error()

    numbers, is_first = np.concatenate(word_lines), np.concatenate(opens)
    after_blank = np.searchsorted(numbers, np.concatenate([[0], *blank_lines]))
    after_blank = after_blank[after_blank < len(numbers)]
    broken = after_blank[~is_first[after_blank]]
    if len(broken):
        raise file.error(
            numbers[broken[0]],
            "a sentence starts here, but not with the id 1. Restore its first words, or remove "
            "the blank line inside it.",
        )
    cells = [Column(v.tokens, np.concatenate(found)) for v, found in zip(vocabularies, ids)]
    return Words(cells, numbers, np.append(np.flatnonzero(is_first), len(numbers)))


def split_row(row: str) -> list[str]:
    """Split a row so that its cells are at the odd places, and what parts them at the even."""
    parts = _BETWEEN_TABS.split(row)
    if len(parts) // 2 < N_COLUMNS and row.count("\t") < N_COLUMNS - 1:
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

    def untidy_lines(self) -> np.ndarray:
        """The rows with a wrong number of tabs, an empty cell, or spaces round a cell."""
        is_untidy = np.diff(self._line_feeds) != N_COLUMNS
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


def _tidy(row: str, file: TextFile, line: int) -> str:
    cells = split_row(row)[1::2]
    if not cells or cells[0].startswith("#") or row.isspace():
        return row.strip()
    if len(cells) != N_COLUMNS:
        raise file.error(
            line,
            f"{reprlib.repr(row)} has {len(cells)} filled column{'s' * (len(cells) > 1)}, but "
            f"CoNLL-U has {N_COLUMNS}. Put tabs between them, and '_' in any that is empty.",
            "conllu",
        )
    return "\t".join(cells)


def _word_rows(block: _Block, file: TextFile, first_line: int) -> np.ndarray:
    """The lines whose id is an integer."""
    rows = np.flatnonzero(block.is_row)
    starts = block.starts[rows]
    first, second, third = (block.data[i:].take(starts) for i in range(3))
    # Nearly every id is one or two digits, and needs no closer look.
    is_word = _is_digit(first) & ((second == _TAB) | (_is_digit(second) & (third == _TAB)))
    others = np.flatnonzero(~is_word)
    spellings = tokens_of(block.cells(rows[others], ID).text.tobytes())
    for index, spelling in zip(others.tolist(), spellings):
        if spelling.isdecimal():
            is_word[index] = True
        elif not _RANGE_OR_EMPTY_NODE.fullmatch(spelling):
            raise file.error(
                first_line + rows[index],
                f"{reprlib.repr(spelling)} is not an id such as 3, 3-4 or 8.1. Correct it, or "
                "start the line with '#' to make it a comment.",
                "conllu",
            )
    return rows[is_word]


def _is_digit(byte: np.ndarray) -> np.ndarray:
    return (byte >= ord("0")) & (byte <= ord("9"))
