"""A tagged word and its place in a text."""

from typing import Any, NamedTuple


class Word(NamedTuple):
    """A word, its tag, and the span of the token that it comes from: ``text[start:end]``.

    Words that spell their token, as ``do`` and ``n't`` spell ``don't``, each have their own span.
    Others, such as ``de`` and ``el`` in ``del``, share the span of the whole token.

    Examples
    --------
    >>> word = Word("el", "DET", 4, 7)
    >>> "Sal del mar"[word.start : word.end]
    'del'
    """

    form: str
    tag: Any
    start: int
    end: int
