"""How kernels are compiled, and how a batch is shared among threads."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from joblib import effective_n_jobs
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

Result = TypeVar("Result")

# Starting a thread costs about as much as tagging this many tokens.
_TOKENS_WORTH_A_THREAD = 4000


def kernel(function: Any = None, **options: Any) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, without the GIL."""
    if function is None:
        return partial(kernel, **options)
    # Numba's cache notices edits to the kernel's own file alone, but goes by name too.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No writable folder for the cache: compile in each process.
        return numba.njit(**options)(function)


@cache
def _checksum(package: Path) -> int:
    """Of the files in this package whose code a kernel may have compiled into it."""
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    return zlib.crc32(
        b"".join(source for source in sources if b"@helper" in source or b"@intrinsic" in source)
    )


def helper(function: Any = None, **options: Any) -> Any:
    """Compile a function into the kernels that call it.

    It may not allocate arrays. In exchange Numba counts no references to those it is handed,
    which would cost more than the arithmetic of an inner loop.
    """
    if function is None:
        return partial(helper, **options)
    options = {"_nrt": False, "error_model": "numpy", "forceinline": True, **options}
    return register_jitable(no_cfunc_wrapper=True, **options)(function)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, start fetching row ``index`` of a contiguous array into the cache.

    It is only a hint: it does not wait, and an index out of range does no harm.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], index, numba.intp)
        start = builder.bitcast(view.data, ir.IntType(8).as_pointer())
        address = builder.gep(start, [builder.mul(row, builder.extract_value(view.strides, 0))])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # To read, into every level, as data.
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *flags)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *flags]
        )
        return context.get_dummy_value()

    return numba.void(array, index), emit


def in_threads(
    task: Callable[[int, int], Result], offsets: np.ndarray, n_jobs: int | None
) -> list[Result]:
    """Run ``task(first, stop)`` on runs of sentences with equally many tokens, one a thread."""
    n_sentences, n_tokens = len(offsets) - 1, int(offsets[-1])
    n_threads = min(n_tokens // _TOKENS_WORTH_A_THREAD, n_sentences)
    if n_threads > 1:
        n_threads = min(n_threads, effective_n_jobs(n_jobs or 1))
    if n_threads <= 1:
        return [task(0, n_sentences)]
    cuts = np.searchsorted(offsets, np.arange(n_threads) * n_tokens // n_threads).tolist()
    with ThreadPoolExecutor(n_threads - 1) as pool:
        others = pool.map(task, cuts[1:], [*cuts[2:], n_sentences])
        return [task(0, cuts[1]), *others]
