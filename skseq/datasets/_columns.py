"""Reading files with one token a line and a blank line after each sentence."""

import re
import reprlib
from collections import Counter
from itertools import repeat

import numpy as np

from skseq._corpus import check_number
from skseq._files import Source
from skseq.datasets._text_file import Sentences, TextFile, as_rows

# A lone "#" is a token; "# sent_id = 1" is not.
_NOT_A_TOKEN = re.compile(r"\n[ \t]*(?:(-DOCSTART-)|# [\w.]+(?: id)? = |# new(?:doc|par)\b)[^\n]*")
_COMMENT = "\0"  # Stands in for a comment line, as no file that gets this far holds a NUL.
_TOKEN_HEADINGS = {"form", "token", "tokens", "word", "words"}
_TAG_HEADINGS = {"chunk", "label", "labels", "ner", "pos", "tag", "tags", "upos", "xpos"}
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

    skip = _starts_with_heading(tokens, tags)
    if len(tokens) == skip:
        raise file.empty_error()
    offsets = np.unique(np.concatenate([[0, len(tokens)], *breaks]).clip(skip))
    _check_tokens(tokens, width, file, first_row)
    file.check_tags(tags[skip:], first_row, "Choose another tag_column.")
    return as_rows(tokens, offsets), as_rows(tags, offsets)


def _split_rows(
    rows: list[str], width: int, file: TextFile, numbers: np.ndarray
) -> tuple[list[str], int]:
    """Return all cells and how many a row has, which must be ``width`` once that is known."""
    text = "\n".join(rows)
    readings = []
    # Tabs alone are tried first, as they let a token hold spaces.
    for gap in "\t", " ":
        if gap == " ":
            text = text.replace("\t", " ")
        elif "\t" not in text:
            continue
        elif " " in text:
            text = "\t".join(cell.strip(" ") for cell in text.split("\t"))
        while gap * 2 in text:
            text = text.replace(gap * 2, gap)
        widths = np.fromiter(map(str.count, text.split("\n"), repeat(gap)), np.int64) + 1
        usual = width or Counter(widths[:1000].tolist()).most_common(1)[0][0]
        odd = np.flatnonzero(widths != usual)
        if not len(odd):
            return text.replace("\n", gap).split(gap), usual
        readings.append((usual == 1, len(odd), odd[0], widths[odd[0]], usual))
    *_, index, found, usual = min(readings)
    raise file.error(
        numbers[index],
        f"{reprlib.repr(rows[index])} has {found} column{'s' * int(found > 1)} where other rows "
        f"have {usual}. Fill in what is missing; if a token holds a space, put tabs between the "
        "columns of every row.",
        "conll",
    )


def _check_columns(token: int, tag: int, width: int, file: TextFile, line: int) -> None:
    if not (-width <= min(token, tag) and max(token, tag) < width) or (token - tag) % width == 0:
        raise file.error(
            line,
            f"rows have {width} column{'s' * (width > 1)}, among which token_column={token} and "
            f"tag_column={tag} are not two different ones. Put tabs or spaces between columns, "
            "and count them from 0.",
            "conll",
        )


def _check_words_only(ids: list[str], file: TextFile, numbers: np.ndarray) -> None:
    for line, id in zip(numbers.tolist(), ids):
        if not id.isdigit():
            raise file.error(line, f"the row with the id {reprlib.repr(id)} is no word.", "conll")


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
    elif len(tokens) >= 20 and all(" " in token for token in tokens):
        problem = "every token holds a space. Part the columns by tabs alone or spaces alone."
    else:
        return
    raise file.error(line, problem, "conll")
