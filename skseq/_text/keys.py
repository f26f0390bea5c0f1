"""Numbers that stand for pieces of text, so that no feature need be built as a string.

Stored models hold keys. So the arithmetic here, and each list of features, is part of the format.
"""

from functools import cache
from typing import Any

import numpy as np

from skseq._corpus import UNKNOWN, Corpus, Vocabulary
from skseq._native.jit import helper
from skseq._persistence.checks import check_stored

KEY_BITS = 56
_BASE = 0x9E3779B97F4A7C15
_MIXER, _HALF = np.uint64(0xD6E8FEB86659FD93), np.uint64(32)
_ODD_BYTES = np.uint64(0x01010101010101)
_SHORT = 1 << 18  # Arrays up to this size share one table of powers.


class SpanKeys:
    """The key of any span of an array in constant time (Karp and Rabin, 1987).

    Examples
    --------
    >>> key = SpanKeys(np.array([7, 8, 7, 8], np.uint64))
    >>> keys = key(np.array([0, 1, 2]), np.array([2, 3, 4]))
    >>> (keys == keys[0]).tolist()
    [True, False, True]
    """

    def __init__(self, values: np.ndarray) -> None:
        size = len(values) + 1
        powers, self._inverses = _SHORT_POWERS if size <= _SHORT else _powers(size)
        self._sums = np.zeros(size, np.uint64)
        np.cumsum(values * powers[: len(values)], out=self._sums[1:])

    def __call__(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return (self._sums[stops] - self._sums[starts]) * self._inverses[starts]


def _powers(size: int) -> tuple[np.ndarray, np.ndarray]:
    powers, inverses = (np.full(size, _power(n)).cumprod() for n in (1, -1))
    return powers, inverses


@cache
def _power(exponent: int) -> np.uint64:
    return np.uint64(pow(_BASE, exponent, 2**64))


_SHORT_POWERS = _powers(_SHORT)


def joined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """One key for several keys, or small numbers, in this order."""
    key = first.astype(np.uint64, copy=False)
    for other in others:
        key = key * _MIXER
        key += other.astype(np.uint64, copy=False)
    # Without this, the keys of joined keys would add up, and lose their order.
    return key ^ key >> _HALF


def as_tokens(keys: np.ndarray, kind: int = 0) -> Corpus:
    """Spell each key as a token, for a `Vocabulary` to number."""
    return _corpus(spelled(keys, salt_of(kind)))


def salt_of(kind: int) -> np.uint64:
    """What makes equal keys of two kinds differ."""
    return _power(-kind - 1)


@helper
def spelled(keys: Any, salt: np.uint64) -> Any:
    """Turn a key, or an array of them, into seven bytes of which none is NUL."""
    return (keys * _MIXER + salt) >> np.uint64(64 - KEY_BITS) | _ODD_BYTES


@helper
def scattered(numbers: Any) -> Any:
    """Turn `spelled` keys into numbers whose top bits are all as good as random."""
    return numbers * _MIXER >> np.uint64(64 - KEY_BITS)


def key_set(keys: np.ndarray) -> Vocabulary:
    found = Vocabulary()
    found.add(as_tokens(keys))
    return found


def are_in(keys: np.ndarray, known: Vocabulary) -> np.ndarray:
    return known.lookup(as_tokens(keys)) != UNKNOWN


def quiet_keys(keys: np.ndarray, events: np.ndarray, fewest: int, share: float = 0) -> Vocabulary:
    """The keys that occur ``fewest`` times or more, with an event at most this share of them."""
    seen = Vocabulary()
    ids = seen.add(as_tokens(keys))
    counts = np.bincount(ids)
    is_quiet = (counts >= fewest) & (np.bincount(ids, events) <= share * counts)
    return seen.select(np.flatnonzero(is_quiet))


def keys_state(keys: Vocabulary) -> np.ndarray:
    """A vocabulary of keys as the array that `stored_keys` reads."""
    return np.frombuffer(keys.to_bytes(), "<u8").astype(np.uint64)


def stored_keys(state: dict[str, Any], name: str) -> Vocabulary:
    numbers, keys = check_stored(state, name, np.uint64, (None,), 0, 2**KEY_BITS - 1), Vocabulary()
    if (numbers & _ODD_BYTES == _ODD_BYTES).all():
        keys.add(_corpus(numbers))
    if len(keys) != len(numbers):
        raise ValueError(f"its {name!r} are not distinct keys")
    return keys


def _corpus(numbers: np.ndarray) -> Corpus:
    text = numbers.astype("<u8", copy=False).view(np.uint8)
    text.flags.writeable = False  # Like any other corpus, or the kernel would be compiled again.
    return Corpus(text, np.arange(0, len(text) + 1, 8), np.array([0, len(numbers)]))
