"""Reading plain text with one sentence a line, and refusing a tagged file given in its place."""

import re
from collections.abc import Iterator

from skseq._io.files import Source
from skseq._io.headings import find_heading
from skseq._io.text_file import TextFile

_SLASH_TAGGED = re.compile(r".+/(?!\d+$)[^/]+")
_OTHERWISE_TAGGED = re.compile(r".+([_|])[^\sa-z\d_|][^\sa-z_|]*")
_SPAN_TAG = re.compile(r"[BI]-\S+")
_TOKENS_TO_JUDGE_BY = 20


def read_plain_text(source: Source, encoding: str = "utf-8") -> Iterator[str]:
    """Yield blocks of whole lines, each ended by a line feed, from a file that holds no tags."""
    file = TextFile.open(source, encoding)
    _check_plain(file)
    for _, text in file:
        yield text


def tagged_format(file: TextFile) -> str | None:
    """The format of a file whose first lines plainly have tags, or None if they may be prose."""
    format = file.guess_format()
    if format == "table":
        return format if find_heading(file.head) else None
    if format == "conll":
        return format if _ends_in_tags(file) else None
    if format == "tagged":
        return format if _nearly_all(_SLASH_TAGGED, first_tokens(file)) else None
    return format


def other_separator(file: TextFile) -> str | None:
    """What joins words to their tags, if they plainly have tags as in ``word_TAG``."""
    tokens = first_tokens(file)
    if len(tokens) >= _TOKENS_TO_JUDGE_BY and _nearly_all(_OTHERWISE_TAGGED, tokens):
        return next(filter(None, map(_OTHERWISE_TAGGED.fullmatch, tokens)))[1]
    return None


def first_tokens(file: TextFile) -> list[str]:
    return " ".join(file.head[:100]).split()[:1000]


def _check_plain(file: TextFile) -> None:
    if format := tagged_format(file):
        if format == "tagged":
            raise file.error(1, "the tokens have tags.", "sentences")
        raise file.error(1, "this is not one sentence a line.", "sentences")
    if sep := other_separator(file):
        raise file.error(1, f"the tokens have tags: use read_tagged with sep={sep!r}.")


def _nearly_all(pattern: re.Pattern[str], tokens: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(token)) for token in tokens) >= 0.95 * len(tokens)


def _ends_in_tags(file: TextFile) -> bool:
    """Whether rows of equal width hold tags in a column, and are not just short sentences."""
    rows = [row for row in map(str.split, file.head) if row and not row[0].startswith("#")]
    for edge in [row[-1] for row in rows], [row[0] for row in rows]:
        spans = [cell for cell in edge if _SPAN_TAG.fullmatch(cell)]
        if spans and len(spans) + edge.count("O") > 0.8 * len(rows):
            return True
    has_blank_lines = "\n\n" in "\n".join(map(str.strip, file.head)).strip()
    in_capitals = sum(row[-1].isupper() and len(row[-1]) > 1 for row in rows)
    has_words = sum(not row[0].isupper() for row in rows) > len(rows) / 2
    return has_blank_lines and has_words and in_capitals > 0.6 * len(rows)
