"""From a file of columns with no heading, as the shared tasks have them, to a table."""

import re
import reprlib
from typing import Any

from skseq._io.formats import counting_column
from skseq._io.text_file import TextFile
from skseq.datasets._choice import Request, choose_by_name, choose_by_number
from skseq.datasets._column_rows import (
    numbered_words,
    split_rows,
    unquoted,
    usual_width,
    without_comments,
)
from skseq.datasets._conllu_rows import column_names
from skseq.datasets._table import Table, collect
from skseq.datasets._text_file import are_span_tags, is_usual_tag

# In narrower files, a row of another width has more likely lost a cell.
_WIDTH_THAT_MAY_VARY = 5
_ROWS_TO_JUDGE_BY = 100
_NUMBERING = re.compile(r"\d+([-.]\d+)?")
# What a title may end with, when no tag in the file is like it.
_UNLIKE_A_TAG = {"[a-z]{3}": "[a-z]", "[A-Z][a-z]{3}": "[A-Z]", r"^v?\d[\d./-]*$": r"\d"}


def read_column_file(file: TextFile, request: Request) -> tuple[Table, list[int]]:
    """Return the chosen columns, and the line of each row."""
    format, counter = file.guess_format(), counting_column(file.head)
    names = column_names(file) if format == "conllu" else []
    if "ID" in names:
        counter = names.index("ID")
    is_numbered = bool(names) or counter == 0
    head = [row for row in without_comments(enumerate(file.head, 1), is_numbered) if row[1]]
    if not head:
        raise file.empty_error()
    first_line, width = head[0][0], usual_width([line for _, line in head])

    if format == "tagged":
        raise file.error(first_line, "the columns hold tags already.", "conll")
    if names and not (request.tokens or request.tag):
        raise file.error(first_line, "the first column numbers the tokens.", "conll")
    if names:
        request = Request(request.tokens or ["FORM"], request.tag or ["UPOS"], request.sentence)
        choice = choose_by_name(request, names, file, first_line)
    else:
        choice = choose_by_number(request, width, file, first_line)
    if counter is not None and not request.tokens and not names:
        _check_first_column(counter, head, file)

    may_vary = bool(request.tag) and not names and width >= _WIDTH_THAT_MAY_VARY
    lines = without_comments(file.lines(), is_numbered)
    rows = split_rows(lines, width, may_vary, file)
    if is_numbered:
        rows = numbered_words(rows, counter or 0, file)
    table, numbers = collect(rows, choice, file)
    *tokens, tags = unquoted([*table.tokens, table.tags or []])
    if width > 2 and tokens[0][0] in ("0", "1") and all(map(_NUMBERING.fullmatch, tokens[0])):
        raise _numbering_error(head, file)
    _check_no_title(tokens[0][0], tags, 1 in table.breaks, file, numbers[0])
    if not request.tag:
        _check_tags(tokens[0], tags, width, file, numbers[0])
    return table._replace(tokens=tokens, tags=tags), numbers


def _check_first_column(counter: int, head: list[tuple[int, str]], file: TextFile) -> None:
    """Refuse the default column if it holds numbers, or the document's name as in CoNLL-2012."""
    firsts = [line.split()[0] for _, line in head]
    if counter == 0 or (len(firsts) > 1 and len(set(firsts)) <= len(firsts) / 2 and counter == 2):
        raise _numbering_error(head, file)


def _numbering_error(head: list[tuple[int, str]], file: TextFile) -> ValueError:
    line, row = head[0]
    cells = ", ".join(f"{i} {reprlib.repr(cell)}" for i, cell in enumerate(row.split()[:15]))
    return file.error(
        line,
        "token_column numbers the tokens, or their sentences or documents. Set token_column and "
        f"tag_column by this row, whose columns are: {cells}.",
    )


def _check_no_title(word: str, tags: list[Any], is_alone: bool, file: TextFile, line: int) -> None:
    """Refuse a first row whose tag is like no other: it is a title, or a heading unknown to us."""
    tag, others = tags[0], set(tags[1:])
    if len(tags) < 3 or tag in others or tag == "_" or is_usual_tag(tag):
        return
    is_long = len(tags) > _ROWS_TO_JUDGE_BY
    is_odd = any(
        re.search(mark, tag) and not any(re.search(sign, other) for other in others)
        for mark, sign in _UNLIKE_A_TAG.items()
    )
    if (
        is_odd
        or are_span_tags(others)
        or (all(map(str.isdigit, others)) and not tag.lstrip("-").isdigit())
        or ((is_alone or is_long) and all(map(is_usual_tag, others)))
        or (is_alone and is_long)
        or (is_long and (word + tag).isalpha() and len(tag) > max(map(len, others)) + 2)
    ):
        raise file.error(
            line,
            f"{reprlib.repr(tag)} is like no other tag, so this row is a title or a heading. "
            "Remove a title. For a heading, set token_column and tag_column to names in it, as in "
            f"tag_column={reprlib.repr(tag)}.",
        )


def _check_tags(words: list[str], tags: list[Any], width: int, file: TextFile, line: int) -> None:
    """Refuse the default, the last column, if it holds lemmas or whole tagged sentences."""
    rows = list(zip(words[:1000], tags))
    n_alike = sum(len(word) > 1 and word[:2].lower() == tag[:2].lower() for word, tag in rows)
    if width > 2 and n_alike > max(len(rows) / 2, 2):
        raise file.error(
            line,
            "the last column is spelled like the words, as lemmas are. Set tag_column to the "
            "column of tags, counting from 0.",
        )
    if sum(" " in tag and tag.count("/") > 1 for _, tag in rows) > len(rows) / 2:
        raise file.error(
            line, "each row holds a whole word/tag sentence. Remove the columns before it."
        )
