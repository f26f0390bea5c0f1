"""Kernels that cut lines of text into fields, and read and write the lines of an ARPA file."""

import numpy as np
from numpy import uint64

from skseq._native.jit import helper, kernel

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DECIMALS = 7
# The most bytes that a log probability and the separator after it take.
NUMBER_WIDTH = _DECIMALS + 6


@kernel
def split_fields(
    data: np.ndarray, is_space: np.ndarray, text: np.ndarray, starts: np.ndarray, lines: np.ndarray
) -> None:
    """Fill the arrays of a `Corpus` with one sentence a line. Nothing here branches on the data."""
    size = n_fields = n_lines = in_field = uint64(0)
    starts[0] = lines[0] = 0
    for byte in data:
        is_letter = uint64(1) - uint64(is_space[byte])
        text[size] = byte * is_letter
        size += is_letter | in_field
        starts[n_fields + uint64(1)] = size
        n_fields += in_field & ~is_letter
        lines[n_lines + uint64(1)] = n_fields
        n_lines += uint64(byte == _NEWLINE)
        in_field = is_letter


@kernel
def read_decimals(text: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Read the fields at ``starts`` as numbers such as -1.25. Any other form gives NaN."""
    for i in range(len(starts)):
        is_negative = text[starts[i]] == _MINUS
        place = uint64(starts[i] + is_negative)
        digits, n_digits, divisor, step = 0.0, 0, 1.0, 1.0
        while True:
            if _ZERO <= text[place] <= _ZERO + 9:
                digits = 10 * digits + (text[place] - _ZERO)
                n_digits += 1
                divisor *= step
            elif text[place] == _POINT and step == 1:
                step = 10.0
            else:
                break
            place += uint64(1)
        is_plain = text[place] == 0 and 0 < n_digits < 100
        out[i] = (-digits if is_negative else digits) / divisor if is_plain else np.nan


@helper
def _write_decimal(out: np.ndarray, size: int, value: float) -> int:
    """Write a number under 1000 without trailing zeros, and return where it stops."""
    digits = uint64(abs(value) * 10**_DECIMALS + 0.5)
    if value < 0 and digits:
        out[size] = _MINUS
        size += 1
    point = size + 1 + (digits >= 10 * 10**_DECIMALS) + (digits >= 100 * 10**_DECIMALS)
    stop = point + 1 + _DECIMALS
    for place in range(stop - 1, size - 1, -1):
        if place != point:
            out[uint64(place)] = uint64(_ZERO) + digits % uint64(10)
            digits //= uint64(10)
    out[point] = _POINT
    while out[stop - 1] == _ZERO:
        stop -= 1
    return point if stop == point + 1 else stop


@kernel
def write_ngrams(
    log_probs: np.ndarray,
    ngrams: np.ndarray,
    log_weights: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write a line an n-gram, with back-off weights if there are any. Returns the bytes used."""
    size = 0
    for i in range(len(ngrams)):
        size = _write_decimal(out, size, log_probs[i])
        for j in range(ngrams.shape[1]):
            out[size] = _SPACE if j else _TAB
            size += 1
            for place in range(starts[ngrams[i, j]], starts[ngrams[i, j] + 1] - 1):
                out[uint64(size)] = spellings[uint64(place)]
                size += 1
        if len(log_weights):
            out[size] = _TAB
            size = _write_decimal(out, size + 1, log_weights[i])
        out[size] = _NEWLINE
        size += 1
    return size


@kernel
def is_sorted_trie(
    words: np.ndarray, n_words: int, n_children: np.ndarray, first: np.ndarray, opens: np.ndarray
) -> bool:
    """Whether each node's children are distinct known words in order.

    Also fills ``first``, and marks in ``opens`` the nodes that open a run of children.
    """
    start = first[0] = uint64(1)
    for node in range(len(n_children)):
        opens[min(start, uint64(len(words)))] = True
        start += n_children[node]
        first[uint64(node + 1)] = start
    is_wrong = start != len(words)
    for i in range(1, len(words)):
        word, before = words[uint64(i)], words[uint64(i - 1)]
        is_wrong |= (word >= n_words) | ((word <= before) & ~opens[uint64(i)])
    return not is_wrong
