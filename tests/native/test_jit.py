from typing import NamedTuple

import numba
import pytest

from skseq._native.jit import helper, implements


class Square(NamedTuple):
    size: float


class Triangle(NamedTuple):
    size: float


class Unlisted(NamedTuple):
    size: float


def area(shape, scale):
    """Each kind of shape has its own body."""


@helper
def squared(number):
    return number * number


@implements(area, Square)
def _square_area(shape, scale):
    return squared(shape.size * scale)


@implements(area, Triangle)
def _triangle_area(shape, scale):
    return squared(shape.size * scale) / 2


@numba.njit
def doubled_area(shape):
    return area(shape, 2.0)


def test_records_with_the_same_fields_get_their_own_bodies():
    assert (doubled_area(Square(3.0)), doubled_area(Triangle(3.0))) == (36, 18)
    assert doubled_area(Square(1.0)) == 4


def test_a_record_without_a_body_is_refused():
    with pytest.raises(numba.TypingError):
        doubled_area(Unlisted(3.0))
