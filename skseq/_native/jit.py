"""How Python functions become machine code."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import overload, register_jitable

from skseq._native.cache import keep_on_disk

_KERNEL = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}


def kernel(function: Any = None, **options: Any) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL."""
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(**_KERNEL | options)(function)
    keep_on_disk(compiled, function)
    return compiled


def machine_code(compiled: Any, *example: Any) -> Callable[..., Any]:
    """Return the version of a kernel that takes arguments of exactly the example's types.

    Calling a kernel first works out its arguments' types, which for a record of many arrays takes
    longer than tagging a sentence. This function checks nothing, so the caller must be sure.
    """
    return compiled.compile(tuple(map(numba.typeof, example)))


def helper(function: Any = None, **options: Any) -> Any:
    """Compile a function into the kernels that call it.

    It may not allocate arrays. In exchange Numba counts no references to those it is handed,
    which would cost more than the arithmetic of an inner loop.
    """
    if function is None:
        return partial(helper, **options)
    return register_jitable(**_HELPER | options)(function)


def implements(step: Any, record: type | None, **options: Any) -> Callable[[Any], Any]:
    """Make a helper the body of ``step``, for calls whose first argument is a ``record``.

    This is ``functools.singledispatch`` for named tuples. The choice is made while compiling, so
    it costs nothing, and a kernel holds only the bodies that it uses. None stands for an array.
    """

    def register(body: Any) -> Any:
        def choose(first: Any, *rest: Any) -> Any:
            return body if getattr(first, "instance_class", None) is record else None

        overload(step, jit_options=_HELPER | options, strict=False)(choose)
        return body

    return register
