"""Every use of Numba's and LLVM's internals, so that the rest of the package needs none.

Read ``jit`` first: it turns Python functions into kernels. ``cache`` keeps their machine code on
disk, ``simd`` has the vector instructions, and ``threads`` shares a batch among threads.
"""
