"""A tagged word and its place in a text, and the normal forms of its spelling."""

import re
import unicodedata
from itertools import groupby
from typing import Any, NamedTuple

# In a shorter text, no run of characters is long enough to be slow, so none is looked for.
LONG_TEXT = 1000
# This finds all long runs of combining marks, and some harmless ones of symbols. The two
# half-width letters become marks in NFKC.
_MAY_BE_MANY_MARKS = re.compile(r"[^\x00-\u02ff](?:[^\x00-\u02ff\w]|[\uff9e\uff9f]){32,}")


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


def normalized(form: Any, text: str) -> str:
    """The same as ``unicodedata.normalize``, which sorts a run of marks in quadratic time."""
    decomposed: Any = "NFKD" if "K" in form else "NFD"
    # Text in either form has its marks in order. Checking that is quicker than the search.
    if len(text) >= LONG_TEXT and not unicodedata.is_normalized(decomposed, text):
        if unicodedata.is_normalized(form, text):
            return text
        text = _MAY_BE_MANY_MARKS.sub(lambda run: _sort_marks(decomposed, run[0]), text)
    return unicodedata.normalize(form, text)


def _sort_marks(form: Any, text: str) -> str:
    characters = "".join(unicodedata.normalize(form, character) for character in text)
    runs = groupby(characters, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
