"""Checked sentences, laid end to end as bytes that kernels can read.

Two tokens are the same when Python finds them equal: ``True`` is ``1``, and neither is ``"1"``.
"""

from typing import Any, NamedTuple

import numpy as np

from skseq._corpus.kernels import copy_tokens, find_starts
from skseq._corpus.ragged import offsets_of, ranges

Token = str | int

# Kernels read eight bytes at a time, so the text runs on for seven after the last token's NUL.
PADDING = 7
# UTF-8 never uses these bytes, which leaves them free to mark what it cannot spell.
_INTEGER, _BOOLEAN, _NUL = b"\xff", b"\xfe", b"\xfd"
_FEW_TOKENS = 8  # So few are copied sooner one by one.


class Corpus(NamedTuple):
    """Token ``i`` is ``text[starts[i] : starts[i + 1] - 1]``, in UTF-8 and followed by a NUL.

    Sentence ``s`` holds the tokens from ``offsets[s]`` up to ``offsets[s + 1]``.
    """

    text: np.ndarray
    starts: np.ndarray
    offsets: np.ndarray

    @property
    def n_sentences(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_tokens(self) -> int:
        return len(self.starts) - 1

    def spellings(self, tokens: np.ndarray) -> bytes:
        """The tokens at these indices, each followed by a NUL."""
        firsts, stops = self.starts[tokens], self.starts[tokens + 1]
        if len(tokens) <= _FEW_TOKENS:
            return b"".join([self.text[first:stop].tobytes() for first, stop in zip(firsts, stops)])
        return self.text[ranges(firsts, stops - firsts)].tobytes()

    def part(self, first: int, stop: int) -> Corpus:
        """The sentences from ``first`` up to ``stop``, sharing this text."""
        if stop - first == self.n_sentences:
            return self
        offsets = self.offsets[first : stop + 1]
        return Corpus(self.text, self.starts[offsets[0] : offsets[-1] + 1], offsets - offsets[0])

    def select(self, keep: np.ndarray) -> Corpus:
        """The sentences for which ``keep`` is true."""
        lengths = np.diff(self.offsets)
        tokens = corpus_of(self.spellings(np.flatnonzero(keep.repeat(lengths))))
        return tokens._replace(offsets=offsets_of(lengths[keep]))


def corpus_of(spellings: bytes) -> Corpus:
    """Read NUL-terminated spellings as a corpus of one sentence."""
    n_tokens = spellings.count(0)
    text = np.frombuffer(spellings + bytes(PADDING), np.uint8)
    starts = np.empty(n_tokens + 1, np.int64)
    find_starts(text, starts)
    return Corpus(text, starts, np.array([0, n_tokens]))


def pack(source: np.ndarray, firsts: np.ndarray, stops: np.ndarray, lengths: np.ndarray) -> Corpus:
    """Make sentences of these lengths from the tokens ``source[firsts[i] : stops[i]]``.

    ``source`` must run on after each token as the text of a corpus does.
    """
    starts, offsets = np.empty(len(firsts) + 1, np.int64), offsets_of(lengths)
    text = np.zeros(stops.sum() - firsts.sum() + len(firsts) + PADDING, np.uint8)
    if offsets[-1] != len(firsts) or not copy_tokens(source, firsts, stops, text, starts):
        raise ValueError("The column is damaged: its offsets do not fit its data. Make it again.")
    text.flags.writeable = False  # Like every other text, so that no kernel compiles twice.
    return Corpus(text, starts, offsets)


def tokens_of(spellings: bytes) -> list[Any]:
    """Turn NUL-terminated spellings back into the tokens that they spell."""
    try:
        return spellings.decode("utf-8", "surrogatepass").split("\0")[:-1]
    except UnicodeDecodeError:
        return [_token_of(spelling) for spelling in spellings.split(b"\0")[:-1]]


def text_of(token: Token) -> str:
    """The letters of a token, for spelling features. ``True`` has those of ``1``, its equal."""
    return token if isinstance(token, str) else str(int(token))


def _token_of(spelling: bytes) -> Token:
    if spelling.startswith(_INTEGER):
        return int(spelling[1:])
    if spelling.startswith(_BOOLEAN):
        return bool(int(spelling[1:]))
    return spelling.replace(_NUL, b"\0").decode("utf-8", "surrogatepass")


def spelling_of(token: Any) -> bytes:
    """The bytes that stand for a token in a corpus."""
    if isinstance(token, str):
        return token.encode("utf-8", "surrogatepass").replace(b"\0", _NUL)
    return (_BOOLEAN if isinstance(token, bool | np.bool_) else _INTEGER) + b"%d" % int(token)
