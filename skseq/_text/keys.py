"""Numbers that stand for pieces of text, so that no feature need be built as a string."""

from typing import Any

import numpy as np

from skseq._corpus import Corpus, Vocabulary
from skseq._persistence.checks import check_stored

# Stored models hold keys, so these numbers belong to the file format.
_BASE = 0x9E3779B97F4A7C15
_BASE_64, _INVERSE = np.uint64(_BASE), np.uint64(pow(_BASE, -1, 2**64))
_ODD_BYTES = np.uint64(0x01010101010101)


class SpanKeys:
    """The key of any span of an array in constant time (Karp and Rabin, 1987).

    Examples
    --------
    >>> keys = SpanKeys(np.array([7, 8, 7, 8]))(np.array([0, 1, 2]), np.array([2, 3, 4]))
    >>> (keys == keys[0]).tolist()
    [True, False, True]
    """

    def __init__(self, values: np.ndarray) -> None:
        powers = np.full(len(values), _BASE_64).cumprod()
        self._sums = np.zeros(len(values) + 1, np.uint64)
        np.cumsum((values.astype(np.uint64) + np.uint64(1)) * powers, out=self._sums[1:])
        self._inverses = np.full(len(values) + 1, _INVERSE).cumprod()

    def __call__(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return (self._sums.take(stops) - self._sums.take(starts)) * self._inverses.take(starts)


def joined(first: Any, *others: np.ndarray) -> np.ndarray:
    """One key for several keys in this order."""
    key = np.asarray(first, np.uint64)
    for other in others:
        key = (key ^ key >> np.uint64(31)) * _BASE_64 + other.astype(np.uint64, copy=False)
    return key


def as_tokens(keys: np.ndarray) -> Corpus:
    """Spell each key as a token of seven bytes, none of them NUL, for a `Vocabulary` to number."""
    spelled = keys.ravel() * _BASE_64
    spelled >>= np.uint64(8)
    spelled |= _ODD_BYTES
    return _corpus(spelled)


def keys_state(keys: Vocabulary) -> np.ndarray:
    """A vocabulary of keys as the array that `stored_keys` reads."""
    return np.frombuffer(keys.to_bytes(), "<u8").astype(np.uint64)


def stored_keys(state: dict[str, Any], name: str) -> Vocabulary:
    spelled, keys = check_stored(state, name, np.uint64, (None,), 0, 2**56 - 1), Vocabulary()
    if (spelled & _ODD_BYTES == _ODD_BYTES).all():
        keys.add(_corpus(spelled))
    if len(keys) != len(spelled):
        raise ValueError(f"its {name!r} are not distinct keys")
    return keys


def _corpus(spelled: np.ndarray) -> Corpus:
    text = spelled.astype("<u8", copy=False).view(np.uint8)
    text.flags.writeable = False  # Like any other corpus, or the kernel would be compiled again.
    return Corpus(text, np.arange(0, len(text) + 1, 8), np.array([0, len(spelled)]))
