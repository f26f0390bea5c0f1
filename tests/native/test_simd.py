import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skseq._native import simd
from skseq._native.simd import LANES

# Small integers, so that sums are exact in any order and ties are common.
ROWS = arrays(float, LANES + 3, elements=st.integers(-4, 4) | st.just(-np.inf))
FINITE_ROWS = arrays(float, LANES + 3, elements=st.integers(-4, 4))


@numba.njit
def apply_all(a, b, start, count, out):
    x, y = simd.load(a, start, count, -9.0), simd.load(b, start, count, 1.0)
    simd.prefetch(out, 10**9)
    width = out.shape[1]
    simd.store(out, 0 * width, count, x + y)
    simd.store(out, 1 * width, count, 2.0 * x * y + 1.0)
    simd.store(out, 2 * width, count, simd.larger(x, y))
    simd.store(out, 3 * width, count, simd.smaller(x, y))
    simd.store(out, 4 * width, count, simd.zero_below(x, y))
    simd.store(out, 5 * width, count, simd.spread(3.0))
    return simd.total(x), simd.largest(x), simd.at_least(x, y)


@given(ROWS, FINITE_ROWS, st.integers(0, 3), st.integers(-1, LANES + 5))
def test_each_operation_equals_numpy_and_touches_only_its_lanes(a, b, start, count):
    out = np.full((6, LANES + 1), 77.0)
    total, largest, bits = apply_all(a, b, start, count, out)
    n = np.clip(count, 0, LANES)
    x, y = a[start : start + n], b[start : start + n]
    with np.errstate(invalid="ignore"):
        expected = [x + y, 2 * x * y + 1, np.maximum(x, y), np.minimum(x, y)]
    np.testing.assert_array_equal(out[:, :n], [*expected, np.where(x >= y, x, 0), [3] * n])
    assert (out[:, n:] == 77).all()
    filled = np.append(x, [-9] * (LANES - n))
    assert (total, largest) == (filled.sum(), filled.max())
    assert bits == sum(2**lane for lane in np.flatnonzero(x >= y))


def test_lowest_bit():
    lowest = numba.njit(lambda bits: simd.lowest_bit(bits))
    assert [lowest(0b101 << place) for place in range(60)] == list(range(60))


@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 20)), elements=st.integers(1, 9)))
def test_aligned_rows_start_on_cache_lines(matrix):
    copy, width = simd.aligned(matrix), matrix.shape[1]
    assert all(row.ctypes.data % 64 == 0 for row in copy)
    np.testing.assert_array_equal(copy[:, :width], matrix)
    assert not copy[:, width:].any()
