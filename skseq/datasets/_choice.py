"""Choosing the columns that hold the tokens, the tags and the sentence ids."""

import reprlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from skseq._io.headings import (
    DOCUMENT_NAMES,
    SENTENCE_NAMES,
    TAG_NAMES,
    TOKEN_NAMES,
    columns_named,
    plain_name,
)
from skseq._io.text_file import TextFile

ColumnOption = int | str | Sequence[int | str] | None

_LAST_TAG_NAMES = ("chunk|labels?|ner|[ux]?pos|tags?",)


class Request(NamedTuple):
    """The numbers or names that the caller gave for each role. Empty leaves it to the file."""

    tokens: list[int | str]
    tag: list[int | str]
    sentence: list[int | str]

    @property
    def names(self) -> list[str]:
        return [column for role in self for column in role if isinstance(column, str)]


class Choice(NamedTuple):
    """The columns to read, by number. Sentence ids are optional."""

    tokens: list[int]
    tag: int
    sentence: list[int]

    @property
    def columns(self) -> list[int]:
        return [*self.tokens, self.tag, *self.sentence]


def read_request(tokens: ColumnOption, tag: ColumnOption, sentence: ColumnOption) -> Request:
    """Check the three options, and make a list of each."""
    request = Request(
        _as_list("token_column", tokens),
        _as_list("tag_column", tag),
        _as_list("sentence_column", sentence),
    )
    if len(request.tag) > 1:
        raise ValueError(f"tag_column must be one column, not {tag!r}.")
    return request


def choose_by_number(request: Request, width: int, file: TextFile, line: int) -> Choice:
    """Choose among columns with no names: by default the first and the last."""
    if request.names:
        raise file.error(
            line,
            f"there is no heading with the name {request.names[0]!r}: the first row is "
            f"{reprlib.repr(file.head[line - 1 : line])[1:-1]}. Give a name that is in it, or "
            "the column's number, from 0.",
        )
    numbers: Any = request
    choice = Choice(numbers.tokens or [0], (numbers.tag or [-1])[0], numbers.sentence)
    return _checked(choice, width, file, line)


def choose_by_name(
    request: Request, names: list[str], file: TextFile, line: int, *, tag_last: bool = False
) -> Choice:
    """Choose by a heading or by JSON keys, and list them in the error if they leave it open.

    With ``tag_last``, a heading such as ``word pos chunk`` means its last column, as is the
    custom in column files.
    """
    tokens, tags, sentence = ([_find(c, names, file, line) for c in role] for role in request)
    asked_for = {column % len(names) for column in tokens + tags + sentence}
    free = ["" if column in asked_for else name for column, name in enumerate(names)]

    def only(found: list[int], option: str, role: str) -> list[int]:
        if len(found) != 1:
            listed = [names[column] for column in found] or list(filter(None, free))
            raise file.error(
                line,
                f"the names do not say which column holds the {role}. Set {option} to one of "
                f"{', '.join(map(repr, listed[:30]))}.",
            )
        free[found[0]] = ""
        return found

    tokens = tokens or only(columns_named(free, TOKEN_NAMES), "token_column", "tokens")
    if not sentence and (found := columns_named(free, SENTENCE_NAMES)):
        sentence = columns_named(free, DOCUMENT_NAMES)[:1]
        sentence += only(found, "sentence_column", "sentence ids")
    if not tags and tag_last and tokens[0] == 0 and columns_named(free[-1:], _LAST_TAG_NAMES):
        tags = [len(names) - 1]
    if not tags:
        others = [column for column, name in enumerate(free) if name]
        found = columns_named(free, TAG_NAMES) or (others if len(names) == 2 else [])
        tags = only(found, "tag_column", "tags")
    return _checked(Choice(tokens, tags[0], sentence), len(names), file, line)


def _as_list(name: str, option: Any) -> list[int | str]:
    if option is None:
        return []
    columns = list(option) if isinstance(option, tuple | list) else [option]
    if not columns or any(
        isinstance(c, bool) or not isinstance(c, Integral | str) for c in columns
    ):
        raise ValueError(f"{name} must be an integer or the name of a column, not {option!r}.")
    return [column if isinstance(column, str) else int(column) for column in columns]


def _find(column: int | str, names: list[str], file: TextFile, line: int) -> int:
    if isinstance(column, int):
        return column
    found = [index for index, name in enumerate(names) if name == column]
    found = found or [i for i, name in enumerate(names) if plain_name(name) == plain_name(column)]
    if len(found) != 1:
        raise file.error(
            line,
            f"{len(found) or 'no'} columns are named {column!r}. Choose by name or number among "
            f"{', '.join(map(repr, names[:30]))}.",
        )
    return found[0]


def _checked(choice: Choice, width: int, file: TextFile, line: int) -> Choice:
    tokens = tuple(choice.tokens) if len(choice.tokens) > 1 else choice.tokens[0]
    given = f"token_column={tokens} and tag_column={choice.tag}"
    if choice.sentence:
        given += f", with sentence_column={tuple(choice.sentence)},"
    if width < 2 or not all(-width <= column < width for column in choice.columns):
        raise file.error(
            line,
            f"rows have {width} column{'s' * (width > 1)}, among which {given} are not "
            "different ones. Put tabs or spaces between columns, and count them from 0.",
            "conll" if width < 2 else None,
        )
    if choice.tag % width in [column % width for column in choice.tokens]:
        raise file.error(
            line,
            f"{given} name the same column, so the tokens would give their tags away. Choose "
            "different columns.",
        )
    return choice
