"""Processor instructions that Numba does not offer: eight floats at a time, and prefetching.

Numba vectorises a loop well only when it is long, and a row of 17 tags is not. These few
operations say it outright; LLVM then uses whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR, _INT32 = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _Lanes(types.Type):
    pass


lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values, **flags)


def _spread(builder: Any, value: Any) -> Any:
    """Make a number eight times itself."""
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT32, LANES)(None))


def _place(context: Any, builder: Any, array: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address, alignment and mask of the first ``count`` lanes from flat index ``start``."""
    data = context.make_array(array)(context, builder, values[0]).data
    start, count = values[1:3]
    numbers = ir.VectorType(count.type, LANES)(list(range(LANES)))
    address = builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())
    return address, _INT32(8), builder.icmp_signed("<", numbers, _spread(builder, count))


@intrinsic
def load(_: Any, array: Any, start: Any, count: Any, rest: Any) -> Any:
    """Read up to ``count`` floats of a contiguous array; the other lanes hold ``rest``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place, filler = _place(context, builder, array, values), _spread(builder, values[3])
        return _call(builder, f"llvm.masked.load.v{LANES}f64.p0", _VECTOR, *place, filler)

    return lanes(array, types.intp, types.intp, types.float64), emit


@intrinsic
def store(_: Any, array: Any, start: Any, count: Any, value: Any) -> Any:
    """Write the first ``count`` lanes to a contiguous array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _place(context, builder, array, values)
        _call(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), values[3], *place)

    return types.void(array, types.intp, types.intp, lanes), emit


def _lanewise(operation: Callable[..., Any], result: Any = lanes) -> Any:
    """Make a function of two operands, each of which may be lanes or one float."""

    @intrinsic
    def function(_: Any, a: Any, b: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return operation(builder, *(_spread(builder, value) for value in values))

        return result(*(lanes if kind == lanes else types.float64 for kind in (a, b))), emit

    return function


def _overload(symbols: tuple[Any, ...], function: Any) -> None:
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if lanes in (a, b) else None)


_overload(
    (operator.add, operator.iadd), _lanewise(lambda to, a, b: to.fadd(a, b, flags=["contract"]))
)
_overload(
    (operator.mul, operator.imul), _lanewise(lambda to, a, b: to.fmul(a, b, flags=["contract"]))
)

#: A float in every lane.
spread = intrinsic(lambda _, x: (lanes(types.float64), lambda _, to, __, v: _spread(to, v[0])))
#: In each lane, the larger of the two; the smaller; and ``a`` if it is at least ``b``, or else 0.
larger = _lanewise(lambda to, a, b: to.select(to.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda to, a, b: to.select(to.fcmp_ordered("<", a, b), a, b))
zero_below = _lanewise(lambda to, a, b: to.select(to.fcmp_ordered(">=", a, b), a, _VECTOR(None)))
#: An integer with bit ``n`` set where lane ``n`` of ``a`` is at least that of ``b``.
at_least = _lanewise(
    lambda to, a, b: to.zext(
        to.bitcast(to.fcmp_ordered(">=", a, b), ir.IntType(LANES)), ir.IntType(64)
    ),
    types.int64,
)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, to, __, v: to.cttz(v[0], ir.IntType(1)(0))


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f64", ir.DoubleType()(-0.0)
        return _call(builder, name, zero.type, zero, values[0], fastmath=["reassoc"])

    return types.float64(lanes), emit


@intrinsic
def largest(_: Any, value: Any) -> Any:
    """The largest of the lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{LANES}f64"
        return _call(builder, name, ir.DoubleType(), values[0], fastmath=["nnan"])

    return types.float64(lanes), emit


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, start fetching row ``index`` of a contiguous array into the cache.

    It is only a hint: it does not wait, and an index out of range does no harm.
    """
    if not isinstance(array, types.Array):
        return None  # A record may say how it is fetched, with `implements`.

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], index, types.intp)
        start = builder.bitcast(view.data, ir.IntType(8).as_pointer())
        address = builder.gep(start, [builder.mul(row, builder.extract_value(view.strides, 0))])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # To read, into every level, as data.
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *flags)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *flags]
        )
        return context.get_dummy_value()

    return types.void(array, index), emit


def aligned(matrix: np.ndarray) -> np.ndarray:
    """A copy with zero columns added so that rows start on cache lines, and load twice as fast."""
    width = -(-matrix.shape[1] // LANES) * LANES
    memory = np.zeros(len(matrix) * width + LANES)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    copy = memory[skip : skip + len(matrix) * width].reshape(-1, width)
    copy[:, : matrix.shape[1]] = matrix
    return copy
