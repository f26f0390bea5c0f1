"""Kernels that describe a word's spelling by hashed features.

Stored models hold weights for these very hashes. To change a feature, add a new one.
"""

import unicodedata
from functools import cache
from typing import Any

import numpy as np
from numpy import uint64

from skseq._clusters.features import WordClasses
from skseq._corpus import UNKNOWN, Corpus
from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch

# A character's kind, which is also the shape of a word; the last is the sentence boundary's.
LOWER, CAPITAL, UPPER, DIGIT, OTHER, BOUNDARY_SHAPE = range(6)
N_SHAPES = 6
MAX_FEATURES = 32

# The kinds of feature: those of the word itself, and those of its known relatives.
_BIAS, _PATTERN, _LENGTH, _PLACE, _SUFFIX, _PREFIX, _INNER = range(1, 8)
_CASING, _WORD, _STEM, _TAIL, _EXTENSION = range(8, 13)
_CLASS = 13
_MAX_BYTES = 96  # Of a longer word, only the two ends are read.
_FIRST_IDEOGRAPH = 0x2E80
_BASE = uint64(0x9E3779B97F4A7C15)
_POWERS = np.array([pow(int(_BASE), n, 2**64) for n in range(_MAX_BYTES + 2)], np.uint64)


def describe_tokens(
    relatives: np.ndarray,
    classes: WordClasses | None,
    corpus: Corpus,
    tokens: np.ndarray,
    is_initial: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's feature keys, as a row that ends in zeros, and its shape."""
    flags = is_initial.view(np.uint8)
    keys, shapes = _describe(
        character_table(), relatives, corpus.text, corpus.starts, tokens, flags
    )
    if classes is not None:
        found = classes.of(corpus, tokens).astype(np.int64)
        rows, clusterings = np.nonzero(found != UNKNOWN)
        numbers = found[rows, clusterings] << 8 | _CLASS + clusterings
        places = np.count_nonzero(keys, axis=1)[rows] + clusterings
        keys[rows, places] = numbers.astype(np.uint64) * _BASE
    return keys, shapes


@cache
def character_table() -> np.ndarray:
    """Each code point's lowercase form and kind, as ``lower << 3 | kind``.

    The table stops where ideographs begin, but for the punctuation and wide forms among them.
    """
    table = np.arange(0x10000, dtype=np.int32) << 3 | LOWER
    kinds = {"Lu": CAPITAL, "Lt": CAPITAL, "L": LOWER, "M": LOWER, "N": DIGIT}
    for code in *range(0x3040), *range(0xFE00, 0x10000):
        character = chr(code)
        category = unicodedata.category(character)
        kind = kinds.get(category, kinds.get(category[0], OTHER))
        table[code] = ord(character.lower()[0]) << 3 | kind
    return table


@helper
def _mix(a: int, b: int) -> uint64:
    value = (uint64(a) * _BASE + uint64(b)) * uint64(0xD6E8FEB86659FD93)
    return value ^ (value >> uint64(32))


@helper
def _slot(table: np.ndarray, key: uint64) -> uint64:
    """Find a key's row in a hash table of (fingerprint, value), or the free row where it goes."""
    mask = uint64(len(table) - 1)
    row = key & mask
    while table[row, 1] and table[row, 0] != key >> uint64(32):
        row = (row + uint64(1)) & mask
    return row


@helper
def _get(table: np.ndarray, key: uint64) -> Any:
    return np.int64(table[_slot(table, key), 1])


@helper
def _set_default(table: np.ndarray, key: uint64, value: int) -> Any:
    row = _slot(table, key)
    if not table[row, 1]:
        table[row, 0], table[row, 1] = key >> uint64(32), value
    return np.int64(table[row, 1])


@helper(forceinline=False)
def _read_word(
    characters: np.ndarray, text: np.ndarray, start: int, stop: int, letters: np.ndarray
) -> tuple[int, int, uint64]:
    """Fill ``letters`` with rows of (hash so far, next lowercase code point, its kind).

    Returns the word's length, its shape, and a hash of its pattern, such as "Xx-d" for "Covid-19".
    """
    n, i, pattern, last_symbol, kinds = 0, start, uint64(0), -1, 0
    letters[0, 0] = 0
    while i < stop:
        if i - start >= _MAX_BYTES // 2:
            i = max(i, stop - _MAX_BYTES // 2)
        code: Any = np.int64(text[i])
        i += 1
        if code >= 0xC0:  # UTF-8: a lead byte, then six bits a byte.
            code &= 0x1F if code < 0xE0 else 0x0F
            while text[i] & 0xC0 == 0x80:
                code = code << 6 | text[i] & 0x3F
                i += 1
        lower, kind = code, LOWER
        if 0 <= code < len(characters):
            lower, kind = characters[code] >> 3, characters[code] & 7
        symbol = code + N_SHAPES if kind == OTHER else kind
        if symbol != last_symbol:
            pattern, last_symbol = _mix(pattern, symbol + 1), symbol
        kinds |= 1 << kind
        letters[n, 1], letters[n, 2] = lower, kind
        letters[n + 1, 0] = letters[n, 0] * _BASE + uint64(lower + 1)
        n += 1
    if n and letters[0, 2] == CAPITAL:
        return n, UPPER if n > 1 and kinds == 1 << CAPITAL else CAPITAL, pattern
    if kinds & 1 << DIGIT:
        return n, DIGIT, pattern
    return n, LOWER if n and letters[0, 2] == LOWER else OTHER, pattern


@helper
def _part(letters: np.ndarray, start: int, stop: int) -> uint64:
    """The hash of ``word[start:stop].lower()``."""
    return letters[uint64(stop), 0] - letters[uint64(start), 0] * _POWERS[uint64(stop - start)]


@kernel
def index_relatives(
    characters: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    tags: np.ndarray,
    relatives: np.ndarray,
) -> None:
    """File each word's usual tag under the spellings that a related word will look up."""
    letters = np.empty((_MAX_BYTES + 2, 3), np.uint64)
    for w in words:
        n, shape, _ = _read_word(characters, text, starts[w], starts[w + 1] - 1, letters)
        whole, tag = _part(letters, 0, n), tags[w] + 1
        _set_default(relatives, _mix(_WORD, whole), tag)
        _set_default(relatives, _mix(_mix(_CASING, shape), whole), tag)
        for cut in range(max(3, n - 3), n):
            ending = np.int64(_mix(tag, _part(letters, cut, n)) >> uint64(33)) + 1
            _set_default(relatives, _mix(_EXTENSION, _part(letters, 0, cut)), ending)


@kernel
def _describe(
    characters: np.ndarray,
    relatives: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    tokens: np.ndarray,
    is_initial: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    keys = np.zeros((len(tokens), MAX_FEATURES), np.uint64)
    shapes = np.empty(len(tokens), np.uint8)
    letters = np.empty((_MAX_BYTES + 2, 3), np.uint64)
    for i, t in enumerate(tokens):
        n, shape, pattern = _read_word(characters, text, starts[t], starts[t + 1] - 1, letters)
        shapes[i] = shape
        place = 2 * shape + is_initial[i]
        keys[i, 0], keys[i, 1] = _mix(_BIAS, 0), _mix(_PATTERN, pattern)
        keys[i, 2], keys[i, 3] = _mix(_LENGTH, min(n, 12)), _mix(_PLACE, place)
        for cut in range(1, min(n, 7)):
            for part in _part(letters, 0, n - cut), _part(letters, cut, n):
                prefetch(relatives, _mix(_WORD, part) & uint64(len(relatives) - 1))
        size = _add_substrings(keys[i], 4, letters, n)
        _add_relatives(keys[i], size, letters, n, shape, place, relatives)
    return keys, shapes


@helper
def _add_substrings(keys: np.ndarray, size: int, letters: np.ndarray, n: int) -> int:
    for length in range(1, min(n, 5) + 1):
        keys[size] = _mix(_SUFFIX, _part(letters, n - length, n))
        size += 1
    for length in range(1, min(n, 4) + 1):
        keys[size] = _mix(_PREFIX, _part(letters, 0, length))
        size += 1
    # Inner trigrams catch stacked suffixes; an ideograph has a meaning wherever it stands.
    for start in range(max(0, n - 9), n):
        length = 1 if letters[start, 1] >= _FIRST_IDEOGRAPH else 3
        if length == 1 or 0 < start < n - 3:
            keys[size] = _mix(_INNER, _part(letters, start, start + length))
            size += 1
    return size


@helper
def _add_relatives(
    keys: np.ndarray,
    size: int,
    letters: np.ndarray,
    n: int,
    shape: int,
    place: int,
    relatives: np.ndarray,
) -> None:
    """Add the usual tags of known words that this one resembles."""
    whole, first = _part(letters, 0, n), size
    for casing in range(UPPER + 1):  # "Apple" and "apple"
        tag = _get(relatives, _mix(_mix(_CASING, casing), whole)) if casing != shape else 0
        if tag:
            keys[size], keys[size + 1] = _mix(_mix(_CASING, shape), tag), _mix(_CASING, tag)
            size += 2
            break
    if size == first:
        keys[size] = _mix(_WORD, place)
        size += 1
    for cut in range(n - 1, max(0, n - 7), -1):  # "walked" and "walk"
        tag = _get(relatives, _mix(_WORD, _part(letters, 0, cut)))
        if tag:
            keys[size] = _mix(_STEM, tag)
            keys[size + 1] = _mix(keys[size], _part(letters, cut, n))
            size += 2
            break
    for cut in range(max(1, n - 10), n):  # "overcook" and "cook"
        if n - cut < 3 and letters[cut, 1] < _FIRST_IDEOGRAPH:
            break
        tag = _get(relatives, _mix(_WORD, _part(letters, cut, n)))
        if tag:
            joint = 2 * min(n - cut, 5) + (letters[cut - 1, 2] == OTHER)
            keys[size] = _mix(_mix(_TAIL, tag), joint)
            size += 1
            break
    ending = _get(relatives, _mix(_EXTENSION, whole))  # "walk" and "walked"
    if ending:
        keys[size] = _mix(_EXTENSION, ending)


@kernel
def number_features(keys: np.ndarray, table: np.ndarray, add: bool) -> tuple[np.ndarray, int]:
    """Replace keys by feature numbers from 1, dropping those not in ``table`` unless ``add``.

    Also returns how many were added, which stops at half the table.
    """
    features = np.zeros(keys.shape, np.int32)
    n_added = 0
    for i in range(len(keys)):
        for key in keys[min(i + 1, len(keys) - 1)]:
            prefetch(table, key & uint64(len(table) - 1))
        size = 0
        for key in keys[i]:
            if not key:
                break
            if add and 2 * n_added < len(table):
                features[i, size] = _set_default(table, key, n_added + 1)
                n_added += features[i, size] > n_added
            else:
                features[i, size] = _get(table, key)
            size += features[i, size] > 0
    return features, n_added


@kernel
def number_unknown(
    words: np.ndarray, offsets: np.ndarray, text: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the distinct unknown words in ``words`` as -1, -2, … so each is guessed once.

    Returns a token for each, and whether it opens its sentence, which makes it another word.
    """
    n_unknown = 0
    for word in words:
        n_unknown += word < 0
    size = 2
    while size < 2 * n_unknown:
        size *= 2
    seen = np.zeros((size, 2), np.uint32)
    tokens, is_initial = np.empty(n_unknown, np.int64), np.empty(n_unknown, np.uint8)
    n = 0
    for s in range(len(offsets) - 1):
        for i in range(offsets[s], offsets[s + 1]):
            if words[i] < 0:
                key = _mix(1, i == offsets[s])
                for byte in text[starts[i] : starts[i + 1]]:
                    key = _mix(key, byte)
                words[i] = -_set_default(seen, key, n + 1)
                if -words[i] > n:
                    tokens[n], is_initial[n] = i, i == offsets[s]
                    n += 1
    return tokens[:n], is_initial[:n]
