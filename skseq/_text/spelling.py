"""What features are made of: the letters and shapes of a text, and the stretches that they form."""

import re
from typing import Any

import numpy as np

from skseq._text.characters import IS_LETTER, IS_SPACE, PARAGRAPH, PROPERTIES, Characters, text_of
from skseq._text.keys import SpanKeys, joined

# Alphabets up to Armenian are allowed. In a script without spaces, an address would have no end.
_LETTER = "0-9A-Za-z\xc0-\u058f"
_IN_URL = rf"[{_LETTER}!#$%&*+,./:;=?@_~'|-]"
_ADDRESS = re.compile(
    rf"""(?<![{_LETTER}])(
        ([a-z]{{2,8}}://|www\.) ({_IN_URL}|\({_IN_URL}{{0,99}}\)){{1,2000}} (?<![!*,.:;?'|])
        | (mailto:)? [{_LETTER}][{_LETTER}._%+-]{{0,63}}
        @ ([{_LETTER}-]{{1,63}}\.){{1,8}} [a-z]{{2,24}}
    )""",
    re.VERBOSE | re.IGNORECASE,
)


class Stretches:
    """A text cut into stretches. Character ``i`` is in number ``of[i]``, which has ``bounds``."""

    def __init__(self, kinds: np.ndarray) -> None:
        is_first = np.append(True, kinds[1:] != kinds[:-1])
        self.bounds = np.append(np.flatnonzero(is_first), len(kinds))
        self.of = np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))

    def start(self, places: np.ndarray) -> np.ndarray:
        return self.bounds[self.of[places]]

    def stop(self, places: np.ndarray) -> np.ndarray:
        return self.bounds[1:][self.of[places]]


class Spelling:
    """Ways to look at `Characters`. For the text ``Dr. O'Neil``, they are:

    ========  ====================  =======================================================
    letters   ``dr. o'neil``        in lower case, with 0 for any digit; ``key`` reads them
    shapes    ``Aa. A'Aaaa``        ``outline`` reads them without repeats: ``Aa. A'Aa``
    runs      ``Dr|.| |O|'|Neil``   letters, or digits, or one other character repeated
    chunks    ``Dr.| |O'Neil``      from one space to the next
    ========  ====================  =======================================================

    In a text to learn from, what occurs under ``min_count`` times is not to be kept, as
    `rare_words` explains. Each ``blurred`` character reads as a letter that is nowhere else.
    """

    def __init__(self, characters: Characters, min_count: int = 1, blurred: Any = None) -> None:
        self.min_count = min_count
        self.characters, codes = characters, characters.codes
        self.is_space = characters.flags == IS_SPACE
        self.letters, self.shapes = PROPERTIES.folded[codes], PROPERTIES.shape[codes]
        if blurred is not None:
            blurred = blurred[characters.flags[blurred] & IS_LETTER > 0]
            self.letters[blurred] = _unique_keys(blurred)
        self.key = SpanKeys(self.letters)
        self.runs = Stretches(self.shapes * (characters.flags & IS_LETTER == 0))
        self.chunks, self.paragraphs = Stretches(self.is_space), Stretches(codes == PARAGRAPH)
        self._repeats = Stretches(self.shapes)
        self._outline = SpanKeys(self.shapes[self._repeats.bounds[:-1]])

    def outline(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return self._outline(self._repeats.of[starts], self._repeats.of[stops - 1] + 1)

    def shared_key(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """``key``, for spans that many rows repeat, which must not make rare text look common."""
        keys = self.key(starts, stops)
        if self.min_count == 1:
            return keys
        distinct, ids = np.unique(keys, return_inverse=True)
        _, firsts = np.unique(joined(starts, stops), return_index=True)
        is_common = np.bincount(ids[firsts], minlength=len(distinct)) >= self.min_count
        return np.where(is_common[ids], keys, _unique_keys(np.arange(len(keys))))

    def addresses(self) -> list[tuple[int, int]]:
        """The spans of the URLs and e-mail addresses."""
        letters = self.letters
        is_sign = (letters == ord("@")) | (letters == ord("/"))
        is_sign[1:] |= (letters[:-1] == ord("w")) & (letters[1:] == ord("."))
        chunks, spans = np.unique(self.chunks.of[is_sign]), []
        for start, stop in zip(self.chunks.bounds[chunks], self.chunks.bounds[chunks + 1]):
            found = _ADDRESS.finditer(text_of(self.characters.codes[start:stop]))
            spans += [(start + match.start(), start + match.end()) for match in found]
        return spans


def _unique_keys(places: np.ndarray) -> np.ndarray:
    """For each place, a number that is no character's and no other place's."""
    return joined(places + 1, places)
