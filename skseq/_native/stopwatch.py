"""Watching the compiler: to time a job fairly, and to tell the user why it waits."""

import gc
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core.event import Listener, install_listener


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    """Return a job's result and its seconds.

    Compiling or loading kernels is left out, and so are full garbage collections. Either would
    dwarf a short job, and falls on whichever estimator happens to be running.
    """
    # The clock starts first and stops last, so that each pause falls inside the time it measures.
    pauses, start = _Pauses(), time.perf_counter()
    gc.callbacks.append(pauses.on_collection)
    try:
        with install_listener("numba:compiler_lock", pauses):
            result = job()
    finally:
        gc.callbacks.remove(pauses.on_collection)
    return result, time.perf_counter() - start - pauses.seconds


class _Pauses(Listener):
    """Adds up the time in which at least one pause is going on, as pauses can nest."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._start = 0.0, 0, 0.0

    def on_start(self, event: Any = None) -> None:
        if self._depth == 0:
            self._start = time.perf_counter()
        self._depth += 1

    def on_end(self, event: Any = None) -> None:
        if self._depth == 1:
            self.seconds += time.perf_counter() - self._start
        self._depth = max(self._depth - 1, 0)  # Another thread's pause may have begun before us.

    def on_collection(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] < 2:
            return
        if phase == "start":
            self.on_start()
        else:
            self.on_end()


def before_compiling(notify: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this context, call ``notify`` once, when a kernel is first not in the cache."""
    return install_listener("numba:compile", _FirstStart(notify))


class _FirstStart(Listener):
    def __init__(self, notify: Callable[[], None]) -> None:
        self._waiting = [notify]

    def on_start(self, event: Any) -> None:
        if self._waiting:
            self._waiting.pop()()

    def on_end(self, event: Any) -> None:
        pass


def is_kept_on_disk(kernel: Any) -> bool:
    """Whether Numba has found a folder that it can write this kernel's machine code in."""
    return kernel.stats.cache_path is not None
