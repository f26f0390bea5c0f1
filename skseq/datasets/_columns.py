"""Reading files with one token a line and a blank line after each sentence."""

import re
import reprlib
from collections import Counter
from itertools import repeat
from typing import NamedTuple

import numpy as np

from skseq._io.files import Source
from skseq._io.text_file import TextFile
from skseq._validation import check_number
from skseq.datasets._text_file import Sentences, as_rows, check_some_tags

# A lone "#" is a token; "# sent_id = 1" is not.
_NOT_A_TOKEN = re.compile(r"\n[ \t]*(?:(-DOCSTART-)|# [\w.]+(?: id)? = |# new(?:doc|par)\b)[^\n]*")
_COMMENT = "\0"  # Stands in for a comment line, as no file that gets this far holds a NUL.
_TOKEN_HEADINGS = {"form", "token", "tokens", "word", "words"}
_TAG_HEADINGS = {"chunk", "label", "labels", "ner", "pos", "tag", "tags", "upos", "xpos"}
_ROWS_TO_JUDGE_BY = 20
_QUOTED = re.compile('"([^"]|"")++"')
_NUMBERING = re.compile(r"\d+([-.]\d+)?")


def read_conll(
    path: Source | TextFile, token_column: int = 0, tag_column: int = -1, *, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    r"""Read a file with one token a line, in columns, and a blank line after each sentence.

    Tabs or spaces part the columns; with tabs on every row, a token may hold spaces. ``#`` is a
    token. ``-DOCSTART-`` lines, ``# key = value`` comments and a heading such as ``word tag`` are
    left out.

    Parameters
    ----------
    path : path or open file
        Read through gzip if the path ends in ``.gz``.
    token_column, tag_column : int
        Counted from 0, or back from -1 for the last.
    encoding : str

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_conll(StringIO("Ana NP B-PER\ncanta VM O\n\nSí RG O\n"))
    ([['Ana', 'canta'], ['Sí']], [['B-PER', 'O'], ['O']])
    """
    check_number("token_column", token_column, -1000, 1000, integer=True)
    check_number("tag_column", tag_column, -1000, 1000, integer=True)
    file = TextFile.open(path, encoding)
    tokens: list[str] = []
    tags: list[str] = []
    breaks, width, first_row = [], 0, 0
    for first_line, text in file:
        text = _NOT_A_TOKEN.sub(lambda match: "\n" if match[1] else "\n" + _COMMENT, "\n" + text)
        lines = ["" if line.isspace() else line.strip(" \t") for line in text.split("\n")[1:-1]]
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        is_row = lengths > 0
        if _COMMENT in text:
            is_row &= [line != _COMMENT for line in lines]
        breaks.append(len(tokens) + np.cumsum(is_row)[lengths == 0])
        numbers = first_line + np.flatnonzero(is_row)
        if len(numbers):
            rows = [line for line in lines if line and line != _COMMENT]
            cells, width = _split_rows(rows, width, file, numbers)
            first_row = first_row or numbers[0]
            _check_columns(token_column, tag_column, width, file, first_row)
            if file.guess_format() == "conllu":
                _check_words_only(cells[::width], file, numbers)
            tokens += cells[token_column % width :: width]
            tags += cells[tag_column % width :: width]

    if _are_quoted(tokens, tags):
        tokens, tags = list(map(_unquoted, tokens)), list(map(_unquoted, tags))
    skip = _starts_with_heading(tokens, tags)
    if len(tokens) == skip:
        raise file.empty_error()
    offsets = np.unique(np.concatenate([[0, len(tokens)], *breaks]).clip(skip))
    _check_tokens(tokens, width, file, first_row)
    check_some_tags(file, first_row, tags[skip:], "Choose another tag_column.")
    return as_rows(tokens, offsets), as_rows(tags, offsets)


def _split_rows(
    rows: list[str], width: int, file: TextFile, numbers: np.ndarray
) -> tuple[list[str], int]:
    """Return all cells and how many a row has, which must be ``width`` once that is known."""
    text = "\n".join(rows)
    # Tabs alone come first, as they let a token hold spaces.
    split = _split(text, "\t" if "\t" in text else " ", width)
    if "\t" in text and len(split.odd_rows):
        loose = _split(text.replace("\t", " "), " ", width)
        if split.width == 1 or not (len(loose.odd_rows) or _lacks_a_tag(split, loose)):
            split = loose
    if len(split.odd_rows):
        index = split.odd_rows[0]
        raise file.error(
            numbers[index],
            f"{reprlib.repr(rows[index])} does not have the {split.width} filled column"
            f"{'s' * (split.width > 1)} of other rows. Fill in what is missing; if a token holds "
            "a space, put tabs between the columns of every row.",
            "conll",
        )
    return split.cells, split.width


class _Split(NamedTuple):
    cells: list[str]
    width: int
    odd_rows: np.ndarray


def _split(text: str, gap: str, width: int) -> _Split:
    if gap == "\t" and " " in text:
        text = "\t".join(cell.strip(" ") for cell in text.split("\t"))
    while gap * 2 in text:
        text = text.replace(gap * 2, gap)
    widths = np.fromiter(map(str.count, text.split("\n"), repeat(gap)), np.int64) + 1
    width = width or Counter(widths[:1000].tolist()).most_common(1)[0][0]
    return _Split(text.replace("\n", gap).split(gap), width, np.flatnonzero(widths != width))


def _lacks_a_tag(by_tabs: _Split, loose: _Split) -> bool:
    """Whether the rows short of a tab look like ``New York``: they end in no other row's tag."""
    last_cells = np.array(loose.cells[loose.width - 1 :: loose.width], object)
    tags = np.delete(last_cells, by_tabs.odd_rows)
    return len(tags) >= _ROWS_TO_JUDGE_BY and set(tags).isdisjoint(last_cells[by_tabs.odd_rows])


def _check_columns(token: int, tag: int, width: int, file: TextFile, line: int) -> None:
    if not (-width <= min(token, tag) and max(token, tag) < width) or (token - tag) % width == 0:
        raise file.error(
            line,
            f"rows have {width} column{'s' * (width > 1)}, among which token_column={token} and "
            f"tag_column={tag} are not two different ones. Put tabs or spaces between columns, "
            "and count them from 0. For CSV, use pandas and from_frame.",
            "conll",
        )


def _check_words_only(ids: list[str], file: TextFile, numbers: np.ndarray) -> None:
    for line, id in zip(numbers.tolist(), ids):
        if not id.isdigit():
            raise file.error(line, f"the row with the id {reprlib.repr(id)} is no word.", "conll")


def _are_quoted(tokens: list[str], tags: list[str]) -> bool:
    """Whether a spreadsheet has quoted every cell, or has turned each ``"`` into four."""
    if not (all(map(_QUOTED.fullmatch, tags)) or '"' * 4 in tokens):
        return False
    return all(_QUOTED.fullmatch(token) for token in tokens if '"' in token)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _starts_with_heading(tokens: list[str], tags: list[str]) -> int:
    if not tokens or tokens[0].lower() not in _TOKEN_HEADINGS:
        return 0
    # POS is also the Penn Treebank's tag for a possessive, but never of these words.
    return int(tags[0].lower() in _TAG_HEADINGS)


def _check_tokens(tokens: list[str], width: int, file: TextFile, line: int) -> None:
    """Refuse rows that are regular, but whose token column plainly holds something else."""
    if width > 2 and "1" in tokens[:2] and all(map(_NUMBERING.fullmatch, tokens)):
        problem = "token_column numbers the tokens. Choose the column that spells them."
    elif file.guess_format() == "tagged":
        problem = "the columns hold tags already."
    elif len(tokens) >= _ROWS_TO_JUDGE_BY and all(" " in token for token in tokens):
        problem = "every token holds a space. Part the columns by tabs alone or spaces alone."
    else:
        return
    raise file.error(line, problem, "conll")
