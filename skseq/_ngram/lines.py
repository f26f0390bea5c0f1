"""Cutting lines of text into tokens."""

import re

import numpy as np
from numpy import uint64

from skseq._corpus import Corpus
from skseq._corpus.corpus import PADDING
from skseq._native.jit import kernel

_NEWLINE = ord("\n")
# KenLM cuts a text at ASCII's six spaces alone, where str.split cuts at all of Unicode's.
KENLM_TOKEN = re.compile(r"[^ \t\n\v\f\r]+")
_INNER_SPACE = re.compile(r"[^\S \t\n\v\f\r]")


def has_inner_spaces(text: str) -> bool:
    return bool(_INNER_SPACE.search(text))


def split_lines(text: str, spaces: str) -> Corpus:
    """Cut whole lines at these ASCII characters, into one sentence per line, blank or not.

    No field becomes a Python string.
    """
    # A corpus spells a NUL inside a token as this byte, which UTF-8 never uses.
    data = np.frombuffer(text.encode("utf-8", "surrogatepass").replace(b"\0", b"\xfd"), np.uint8)
    is_space = np.zeros(256, bool)
    is_space[list(spaces.encode())] = True
    letters = np.zeros(len(data) + PADDING, np.uint8)
    starts = np.empty(len(data) // 2 + 2, np.int64)
    offsets = np.empty(np.count_nonzero(data == ord("\n")) + 1, np.int64)
    _split_fields(data, is_space, letters, starts, offsets)
    return Corpus(letters, starts[: offsets[-1] + 1], offsets)


@kernel
def _split_fields(
    data: np.ndarray, is_space: np.ndarray, text: np.ndarray, starts: np.ndarray, lines: np.ndarray
) -> None:
    """Fill the arrays of a `Corpus` with one sentence per line.

    A branch at each word's end would be guessed wrongly too often. So every byte writes to all
    three arrays, and a count moves on only where the value is to stay.
    """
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
