"""Kernels that find tokens in a text and look them up in a hash table.

Each row of the table holds a key and a word id plus one; a row of zeros is free. A token under
eight bytes is its own key. A longer one has a hash for a key, and is compared before it matches.
"""

import numpy as np
from numpy import uint64

from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch

UNKNOWN = -1
_MIXER = uint64(0x9E3779B97F4A7C15)
_HASHED = uint64(1 << 63)
_BLOCK = 256


@kernel
def find_starts(text: np.ndarray, starts: np.ndarray) -> int:
    """Fill ``starts`` with zero and the place after each NUL; return how many NULs there are."""
    starts[0] = 0
    n_found = 0
    for i in range(len(text)):
        if n_found < len(starts) - 1:
            starts[uint64(n_found + 1)] = i + 1  # Overwritten until a NUL comes: no branch to miss.
        n_found += text[i] == 0
    return n_found


@helper
def read_bytes(text: np.ndarray, start: int, length: int) -> uint64:
    """Read ``length`` bytes, or the first eight of them, as one number."""
    value = uint64(0)
    for i in range(8):  # Compiles to a single load.
        value |= uint64(text[uint64(start) + uint64(i)]) << uint64(8 * i)
    half = uint64(4 * min(length, 8))  # A shift by all 64 bits at once is undefined.
    return value & ~(~uint64(0) << half << half)


@kernel
def copy_tokens(
    source: np.ndarray, firsts: np.ndarray, stops: np.ndarray, text: np.ndarray, starts: np.ndarray
) -> bool:
    """Copy each token to ``text`` with a NUL, and fill ``starts``. False if one does not fit."""
    end = starts[0] = 0
    for token in range(len(firsts)):
        first, length = firsts[token], stops[token] - firsts[token]
        room = min(len(source) - first, len(text) - end) - 8
        if first < 0 or not 0 <= length <= room:
            return False
        for i in range(0, length, 8):
            value = read_bytes(source, first + i, length - i)
            for b in range(8):  # Compiles to a single store.
                text[uint64(end + i) + uint64(b)] = value >> uint64(8 * b)
        end += length + 1
        starts[token + 1] = end
    return True


@helper
def _key(text: np.ndarray, start: int, length: int) -> uint64:
    key = read_bytes(text, start, length)
    if length < 8:
        # True and False open with the byte FE, and get the keys of 1 and 0, which open with FF.
        return key | uint64(key & uint64(0xFF) == uint64(0xFE))
    for i in range(8, length, 8):
        key *= _MIXER
        key ^= (key >> uint64(29)) ^ read_bytes(text, start + i, length - i)
    return key | _HASHED


@helper
def _home(table: np.ndarray, key: uint64) -> uint64:
    return (((key ^ (key >> uint64(32))) * _MIXER) >> uint64(32)) & uint64(len(table) - 1)


@kernel
def hash_tokens(text: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    """Give each token 32 bits that are the same in every process, and unlike its row in a table."""
    for i in range(len(hashes)):
        key = _key(text, starts[i], starts[i + 1] - starts[i] - 1) * _MIXER
        hashes[i] = ((key ^ (key >> uint64(29))) * _MIXER) >> uint64(32)


@helper
def _spells(
    words: np.ndarray, word_starts: np.ndarray, word: int, text: np.ndarray, start: int, length: int
) -> bool:
    first = word_starts[word]
    if word_starts[word + 1] - first - 1 != length:
        return False
    difference = uint64(0)
    for i in range(0, length, 8):
        difference |= read_bytes(words, first + i, length - i) ^ read_bytes(
            text, start + i, length - i
        )
    return difference == 0


@kernel
def find_words(
    table: np.ndarray,
    words: np.ndarray,
    word_starts: np.ndarray,
    n_words: int,
    add: bool,
    text: np.ndarray,
    starts: np.ndarray,
    ids: np.ndarray,
) -> tuple[int, int]:
    """Write each token's word id to ``ids``. With ``add``, new words join the table.

    Returns how many tokens were done, which is fewer than all if the arrays need to grow, and
    the new number of words.
    """
    scratch = np.empty((2, min(_BLOCK, len(ids))), np.uint64)
    keys, at_home = scratch[0], scratch[1]
    for first in range(0, len(ids), _BLOCK):
        size = min(_BLOCK, len(ids) - first)
        for j in range(size):
            start = starts[first + j]
            keys[j] = _key(text, start, starts[first + j + 1] - start - 1)
            prefetch(table, _home(table, keys[j]))
        # Going over the block in stages lets the cache misses of a large table overlap.
        for j in range(size):
            row = _home(table, keys[j])
            at_home[j] = table[row, 1] * uint64(table[row, 0] == keys[j])
            prefetch(word_starts, at_home[j] * uint64(keys[j] >= _HASHED))
        for j in range(size):
            prefetch(
                words,
                word_starts[(at_home[j] - uint64(at_home[j] > 0)) * uint64(keys[j] >= _HASHED)],
            )

        for j in range(size):
            i, key = first + j, keys[j]
            if at_home[j] and key < _HASHED:
                ids[i] = np.int64(at_home[j]) - 1
                continue
            start = starts[i]
            length = starts[i + 1] - start - 1
            row = _home(table, key)
            while table[row, 1]:
                word = np.int64(table[row, 1]) - 1
                if table[row, 0] == key and (
                    key < _HASHED or _spells(words, word_starts, word, text, start, length)
                ):
                    break
                row = (row + uint64(1)) & uint64(len(table) - 1)
            if add and not table[row, 1]:
                end = word_starts[n_words]
                if n_words + 1 == len(word_starts) or end + length + 8 > len(words):
                    return i, n_words
                for b in range(length):
                    words[end + b] = text[start + b]
                n_words += 1
                word_starts[n_words] = end + length + 1
                table[row, 0], table[row, 1] = key, n_words
            ids[i] = np.int64(table[row, 1]) - 1
    return len(ids), n_words
