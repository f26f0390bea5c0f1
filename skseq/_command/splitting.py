"""Finding the tokens of a line, for a tagger that has learned nothing about spacing."""

from collections.abc import Container

import regex

from skseq._command.spelling import composed

_MARKS = r"[\p{P}\p{Sc}]"
_ENDS_IN_A_LONE_MARK = regex.compile(rf"(?r)\s{_MARKS}+\s*$")
# One mark, or the same mark several times as in "...".
_FIRST_MARK = regex.compile(rf"({_MARKS})\1*")
_LAST_MARK = regex.compile(rf"(?r)\1*({_MARKS})")
_LONGEST_WORD = 200


def split_line(line: str, known: Container[str]) -> tuple[list[str], list[int]]:
    """Return the tokens, and the places of those that no space follows.

    Whitespace separates tokens. Punctuation is also cut from both ends of a word, until the word is
    a known one. But a line that ends in a mark standing alone has been split already.

    Examples
    --------
    >>> split_line("(Dr. Ruiz, etc.)", known={"Dr.", "etc."})
    (['(', 'Dr.', 'Ruiz', ',', 'etc.', ')'], [0, 2, 4])
    >>> split_line("Ask Prof. Ruiz .", known=set())
    (['Ask', 'Prof.', 'Ruiz', '.'], [])
    """
    if _ENDS_IN_A_LONE_MARK.match(line):
        return line.split(), []
    tokens: list[str] = []
    joined: list[int] = []
    for word in line.split():
        if word.isalnum() or len(word) > _LONGEST_WORD:
            tokens.append(word)
        else:
            parts = _without_marks(word, known)
            joined += range(len(tokens), len(tokens) + len(parts) - 1)
            tokens += parts
    return tokens, joined


def _without_marks(word: str, known: Container[str]) -> list[str]:
    before, after = [], []
    while word and word not in known and composed(word) not in known:
        if mark := _FIRST_MARK.match(word):
            before.append(mark[0])
            word = word[mark.end() :]
        elif mark := _LAST_MARK.match(word):
            after.append(mark[0])
            word = word[: mark.start()]
        else:
            break
    return [*before, *filter(None, [word]), *reversed(after)]
