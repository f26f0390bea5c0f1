"""Kernels that read and write the numbers and lines of an ARPA file."""

import numpy as np
from numpy import uint64

from skseq._native.jit import helper, kernel

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DECIMALS = 7
# The most bytes that a log probability and the separator after it take.
NUMBER_WIDTH = _DECIMALS + 6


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
    """Write a line for each n-gram, with its back-off weight if any. Returns the bytes used."""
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
