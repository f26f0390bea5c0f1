"""Arrays in few bits, which kernels and Python index just as they do NumPy's.

There is one kind for each column of the tables: `Bits` for words, `Offsets` for where children
start, and `Rounded` for probabilities and weights. Each says how to read ``array[i]`` and how to
``prefetch`` it. So a search is written once, and is compiled anew for the storage that it is given.
"""

from dataclasses import dataclass
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32, uint64

from skseq._corpus.kernels import read_bytes
from skseq._immutable import derived
from skseq._native.jit import helper, implements, kernel
from skseq._native.simd import lowest_bit, prefetch

PADDING = 8  # Bits are read eight bytes at a time, so this many follow the last.
BLOCK = 32
_ONE, _BYTE, _HALF = uint64(1), uint64(0xFF), uint64(32)
_LOW_BITS, _TOP_BITS = uint64(0x0101010101010101), uint64(0x8080808080808080)  # Of each byte.
# For each byte, the places of its ones in order.
_ONES = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)


class Bits(NamedTuple):
    """Integers of ``width`` bits each, laid end to end from the lowest bit of the first byte."""

    data: np.ndarray
    width: int


class Offsets(NamedTuple):
    """Integers that never fall, in the code of Elias and Fano, which takes about five bits each.

    Each block of 32 is coded as distances from its first number. A distance is cut into low bits,
    which are kept as they are, and a high part under 32. Number ``j`` sets bit ``high + j``:

        numbers      70   70   73   78   ...
        distances    0    0    3    8
        low bit      0    0    1    0
        high part    0    0    1    4
        bits set     0    1    3    7

    Each block has as few low bits as it can, so a word with very many children costs the rest
    nothing. A row of ``blocks`` has the first number with, in its upper half, where the low bits
    start in steps of 32; and then the 64 bits for the high parts. One spare row ends them.
    """

    blocks: np.ndarray
    lows: np.ndarray


class Rounded(NamedTuple):
    """Each node's value, as its place in the codebook of its order."""

    codes: Bits
    orders: np.ndarray  # The node at which each order starts, from the unigrams on.
    book_starts: np.ndarray  # Where each codebook starts in ``books``, from the root's on.
    books: np.ndarray


@helper
def _read_bits(data: np.ndarray, place: uint64, width: uint64) -> uint64:
    bits = read_bytes(data, place >> uint64(3), 8) >> (place & uint64(7))
    return bits & ((_ONE << width) - _ONE)


@helper
def _count_ones(bits: uint64) -> uint64:
    """For each byte, how many ones it and those below it have. All eight are counted at once."""
    counts = bits - (bits >> _ONE & uint64(0x5555555555555555))
    pairs = uint64(0x3333333333333333)
    counts = (counts & pairs) + (counts >> uint64(2) & pairs)
    return ((counts + (counts >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)) * _LOW_BITS


@helper
def _find_one(bits: uint64, rank: uint64) -> uint64:
    """The place of the one that has ``rank`` ones below it."""
    totals = _count_ones(bits)
    is_passed = ((rank * _LOW_BITS | _TOP_BITS) - totals & _TOP_BITS) >> uint64(7)
    place = (is_passed * _LOW_BITS >> uint64(56)) * uint64(8)
    rank -= totals << uint64(8) >> place & _BYTE
    return place + uint64(_ONES[bits >> place & _BYTE, rank])


@implements(getitem, Bits)
def _integer(array: Bits, i: Any) -> uint32:
    width = uint64(array.width)
    return uint32(_read_bits(array.data, uint64(i) * width, width))


@implements(prefetch, Bits)
def _prefetch_integer(array: Bits, i: Any) -> None:
    prefetch(array.data, uint64(i) * uint64(array.width) >> uint64(3))


@helper
def _offset_at(array: Offsets, block: uint64, j: uint64, one: uint64) -> uint32:
    """Number ``j`` of a block, given the place of the bit that it set."""
    head = array.blocks[block, 0]
    width = (array.blocks[block + _ONE, 0] >> _HALF) - (head >> _HALF)
    low = _read_bits(array.lows, (head >> _HALF) * uint64(BLOCK) + j * width, width)
    return uint32(head + (one - j << width) + low)


@implements(getitem, Offsets)
def _offset(array: Offsets, i: Any) -> uint32:
    block, j = uint64(i) // uint64(BLOCK), uint64(i) % uint64(BLOCK)
    return _offset_at(array, block, j, _find_one(array.blocks[block, 1], j))


def two_from(array: Any, i: uint64) -> tuple[uint64, uint64]:
    """For kernels: ``array[i]`` and ``array[i + 1]``, of a plain array or of `Offsets`."""
    raise NotImplementedError


@implements(two_from, None)
def _two_integers(array: np.ndarray, i: uint64) -> tuple[uint64, uint64]:
    return uint64(array[i]), uint64(array[i + _ONE])


@implements(two_from, Offsets)
def _two_offsets(array: Any, i: uint64) -> tuple[uint64, uint64]:
    """The second one's bit is the next that is set, so it needs no search."""
    block, j = i // uint64(BLOCK), i % uint64(BLOCK)
    bits = array.blocks[block, 1]
    one = _find_one(bits, j)
    low = uint64(_offset_at(array, block, j, one))
    if j == BLOCK - 1:
        return low, uint64(array[i + _ONE])
    following = one + _ONE + uint64(lowest_bit(bits >> one >> _ONE))
    return low, uint64(_offset_at(array, block, j + _ONE, following))


@implements(prefetch, Offsets)
def _prefetch_offset(array: Offsets, i: Any) -> None:
    prefetch(array.blocks, uint64(i) // uint64(BLOCK))


@implements(getitem, Rounded)
def _value(array: Rounded, i: Any) -> float:
    order = uint64(0)
    for n in range(len(array.orders)):
        order += uint64(uint32(i) >= array.orders[n])
    place = uint64(array.book_starts[order]) + uint64(array.codes[i])
    return array.books[min(place, uint64(len(array.books) - 1))]  # Safe from a damaged code.


@implements(prefetch, Rounded)
def _prefetch_value(array: Rounded, i: Any) -> None:
    prefetch(array.codes, i)


@dataclass(frozen=True, eq=False)
class PackedArray:
    """One of the three kinds, as Python sees it. Indexing it gives NumPy's numbers and arrays."""

    record: Any
    size: int

    def __getstate__(self) -> dict[str, Any]:
        return {"record": self.record, "size": self.size}

    @derived
    def read_only(self) -> Any:
        return _read_only(self.record)

    @property
    def dtype(self) -> Any:
        return np.float64 if isinstance(self.record, Rounded) else np.uint32

    def __len__(self) -> int:
        return self.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            places = range(self.size)[key]
        elif isinstance(key, int | np.integer):
            place = range(self.size)[key]
            return self[place : place + 1][0]
        else:
            return self.take(key)
        if places.step != 1:
            return self.take(np.array(places, np.int64))
        if isinstance(self.record, Offsets) and places:
            block, skip = divmod(places.start, BLOCK)
            rows = np.empty((-(-places.stop // BLOCK) - block, BLOCK), np.uint32)
            _read_blocks(self.read_only, block, rows)
            return rows.ravel()[skip : skip + len(places)]
        out = np.empty(len(places), self.dtype)
        _read_run(self.read_only, places.start, out)
        return out

    def take(self, places: np.ndarray) -> np.ndarray:
        """The values at a row of integer places, none of which is negative."""
        out = np.empty(len(places), self.dtype)
        if not _read_each(self.read_only, self.size, places.astype(np.int64, casting="safe"), out):
            raise IndexError(f"A packed array of {self.size} values has no such place.")
        return out


@kernel
def _read_run(array: Any, begin: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = array[begin + i]


@kernel
def _read_blocks(array: Offsets, begin: int, rows: np.ndarray) -> None:
    """Whole blocks need no search for their ones, which makes a file twice as quick to check."""
    for row in range(len(rows)):
        block = uint64(begin + row)
        bits = array.blocks[block, 1]
        for j in range(BLOCK):
            rows[row, j] = _offset_at(array, block, uint64(j), uint64(lowest_bit(bits)))
            bits &= bits - _ONE


@kernel
def is_whole(array: Offsets) -> bool:
    """Whether each block has all its bits, so that reading it is safe."""
    blocks = array.blocks
    for block in range(len(blocks) - 1):
        width = (blocks[block + 1, 0] >> _HALF) - (blocks[block, 0] >> _HALF)
        if width > _HALF or _count_ones(blocks[block, 1]) >> uint64(56) != BLOCK:
            return False
    return bool(np.int64(blocks[-1, 0] >> _HALF) * BLOCK <= 8 * (len(array.lows) - PADDING))


@kernel
def _read_each(array: Any, size: int, places: np.ndarray, out: np.ndarray) -> bool:
    for i in range(len(out)):
        if not 0 <= places[i] < size:
            return False
        out[i] = array[places[i]]
    return True


def for_kernels(*arrays: Any) -> tuple[Any, ...]:
    """Plain or packed arrays as kernels take them.

    They are read-only views, as those of a mapped file are, so that no kernel is compiled twice.
    """
    return tuple(a.read_only if isinstance(a, PackedArray) else _read_only(a) for a in arrays)


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view(np.ndarray)
        value.flags.writeable = False
    elif isinstance(value, tuple):
        value = type(value)(*map(_read_only, value))
    return value


def pack_integers(values: np.ndarray) -> PackedArray:
    """Unsigned integers, each in as many bits as the largest needs."""
    width = int(values.max(initial=0)).bit_length()
    widths = np.full(-(-len(values) // BLOCK), width, np.int64)
    return PackedArray(Bits(_low_bits(values, widths), width), len(values))


def pack_offsets(values: np.ndarray) -> PackedArray:
    """Unsigned integers that never fall."""
    rows = np.pad(values, (0, -len(values) % BLOCK), "edge").reshape(-1, BLOCK)
    distances = rows - rows[:, :1]
    widths = np.frexp(distances[:, -1] // BLOCK)[1].astype(np.int64)  # Their lengths in bits.
    blocks = np.zeros((len(rows) + 1, 2), np.uint64)
    blocks[1:, 0] = widths.cumsum().astype(np.uint64) << _HALF
    blocks[:-1, 0] |= rows[:, 0]
    for j in range(BLOCK):
        blocks[:-1, 1] |= _ONE << ((distances[:, j] >> widths) + j).astype(np.uint64)
    return PackedArray(Offsets(blocks, _low_bits(distances.ravel(), widths)), len(values))


def _low_bits(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The lowest bits of each value, end to end. Each block of values has a width of its own."""
    data = np.zeros((int(widths.sum()) * BLOCK + 8 * PADDING) // 32, "<u4")
    _write_bits(*for_kernels(values), widths, data)
    return data.view(np.uint8)


@kernel
def _write_bits(values: np.ndarray, widths: np.ndarray, data: np.ndarray) -> None:
    place = uint64(0)
    for i in range(len(values)):
        width = uint64(widths[i // BLOCK])
        bits = (uint64(values[i]) & ((_ONE << width) - _ONE)) << place % _HALF
        data[place // _HALF] |= uint32(bits)
        data[place // _HALF + _ONE] |= uint32(bits >> _HALF)
        place += width
