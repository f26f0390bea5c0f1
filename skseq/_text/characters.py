"""Texts as one array of characters, in which normal form and layout no longer matter."""

import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skseq._corpus import offsets_of
from skseq._word import normalized

SPACE, PARAGRAPH = ord(" "), ord("\n")
IS_SPACE, IS_LETTER, IS_MARK = 1, 2, 4
_LINE_BREAKS = dict.fromkeys("\n\r\v\f\x85\u2028", 1) | {"\u2029": 2}
FIRST_EMOJI = 0x2600
_EMOJI_RANGES = FIRST_EMOJI, 0x27C0, 0x1F000, 0x1FB00, 0xE0020, 0xE0080  # Starts and stops.
_JOINER, _AS_EMOJI, _SKIN_TONES = 0x200D, 0xFE0F, (0x1F3FB, 0x1F3FF)


class _Properties:
    """Tables by code point. An entry is filled in when its character is first met."""

    def __init__(self) -> None:
        size = 0x110000
        self.flags, self.line_breaks, self.n_parts = np.zeros((3, size), np.uint8)
        self.folded, self.shape, self.category = np.zeros((3, size), np.uint64)
        self.learn(np.array([SPACE, PARAGRAPH]))  # Other whitespace turns into these.

    def learn(self, codes: np.ndarray) -> None:
        n_parts = self.n_parts.take(codes)
        for code in () if n_parts.all() else np.unique(codes[n_parts == 0]).tolist():
            character = chr(code)
            category = unicodedata.category(character)
            kind = {"L": IS_LETTER, "M": IS_LETTER | IS_MARK}.get(category[0], 0)
            self.flags[code] = IS_SPACE if character.isspace() else kind
            self.line_breaks[code] = _LINE_BREAKS.get(character, 0)
            self.folded[code] = ord("0" if category == "Nd" else character.lower()[0]) or 1
            self.category[code] = zlib.crc32(category.encode())
            if category == "Lo":  # These letters have no case, but their script tells as much.
                self.shape[code] = zlib.crc32(unicodedata.name(character, "")[:3].encode())
            else:
                self.shape[code] = self.category[code] if category[0] in "LMN" else code
            # This comes last, since it tells other threads that the entry is ready.
            self.n_parts[code] = len(unicodedata.normalize("NFD", character))


PROPERTIES = _Properties()


class Characters(NamedTuple):
    r"""Texts end to end in NFC, with one space or line feed for each run of whitespace.

    A line feed stands for a blank line, or for the edge of a text. With the texts laid out as they
    were given, text ``t`` starts at ``origins[t]``, and character ``i`` at ``places[i]``.

    Examples
    --------
    >>> characters = Characters.read(["Si\u0301,\r\nya", "No"])
    >>> text_of(characters.codes), characters.places.tolist(), characters.origins.tolist()
    ('\nSí, ya\nNo\n', [0, 1, 2, 4, 5, 7, 8, 9, 10, 11, 12], [1, 10])
    """

    codes: np.ndarray
    flags: np.ndarray
    places: np.ndarray
    origins: np.ndarray

    @classmethod
    def read(cls, texts: Sequence[str]) -> Characters:
        # A file that is read without "utf-8-sig" leaves its byte-order mark at the start.
        given = "\u2029".join(["", *texts, ""]).replace("\u2029\ufeff", "\u2029 ")
        composed = normalized("NFC", given)
        codes = _codes_of(composed)
        flags = PROPERTIES.flags.take(codes)
        is_space = flags == IS_SPACE
        kept = np.flatnonzero(np.append(True, ~(is_space[1:] & is_space[:-1])))
        is_blank = _count_line_breaks(codes, is_space) > 1
        places = kept if composed == given else _places_in(_codes_of(given), codes)[kept]
        codes, flags = codes[kept], flags[kept]
        codes[flags == IS_SPACE] = np.where(is_blank, PARAGRAPH, SPACE)
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(codes, flags, places, offsets_of(lengths + 1)[:-1] + 1)

    def may_end(self) -> np.ndarray:
        """Whether a token may end with each character. An accent stays with its letter."""
        return (self.flags != IS_SPACE) & np.append(self.flags[1:] & IS_MARK == 0, False)

    def emoji_cuts(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which cuts are inside one emoji, and which lie between an emoji and something else."""
        left, right = self.codes[cuts - 1], self.codes[cuts]
        on_left, on_right = _is_emoji(left) | (left == _AS_EMOJI), _is_emoji(right)
        goes_on = (right == _JOINER) | (_SKIN_TONES[0] <= right) & (right <= _SKIN_TONES[1])
        is_inside = on_left & goes_on | (left == _JOINER) & on_right
        return is_inside, (on_left != on_right) & ~is_inside

    def starts(self, ends: np.ndarray) -> np.ndarray:
        """Where the tokens start, given the index after the last character of each."""
        previous = np.append(0, ends)[:-1]
        return previous + (self.flags[previous] == IS_SPACE)

    def tokens(self, ends: np.ndarray) -> list[str]:
        """The text of those tokens."""
        is_spaced = self.flags[ends] == IS_SPACE
        codes = np.where(self.codes == PARAGRAPH, SPACE, self.codes)
        codes[ends[is_spaced]] = PARAGRAPH
        codes = np.insert(codes, ends[~is_spaced], PARAGRAPH)
        return text_of(codes[1:]).split("\n")[: len(ends)]


def text_of(codes: np.ndarray) -> str:
    return codes.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def plain_form(form: str) -> str:
    """A word as `Characters` would spell it."""
    return " ".join(normalized("NFC", form).split())


def count_line_breaks(space: str) -> int:
    """Two or more in one run of whitespace make a blank line."""
    return sum(space.count(c) * n for c, n in _LINE_BREAKS.items()) - space.count("\r\n")


def _is_emoji(codes: np.ndarray) -> np.ndarray:
    return np.searchsorted(_EMOJI_RANGES, codes, "right") % 2 == 1


def _codes_of(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
    PROPERTIES.learn(codes)
    return codes


def _count_line_breaks(codes: np.ndarray, is_space: np.ndarray) -> np.ndarray:
    """`count_line_breaks` for each run of whitespace."""
    spaces = np.flatnonzero(is_space)
    found = codes[spaces]
    is_crlf = (found == ord("\n")) & (codes[spaces - 1] == ord("\r"))
    firsts = np.flatnonzero(np.diff(spaces, prepend=-2) > 1)
    return np.add.reduceat(PROPERTIES.line_breaks[found] - is_crlf, firsts, dtype=np.int64)


def _places_in(given: np.ndarray, composed: np.ndarray) -> np.ndarray:
    """Where each composed character starts in the given text. Both have the same NFD."""
    n_parts = PROPERTIES.n_parts
    owners = np.arange(len(given)).repeat(n_parts[given])
    return owners[offsets_of(n_parts[composed])[:-1]]
