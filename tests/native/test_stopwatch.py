import gc
import time

import numba
from numba.core.event import install_listener

from skseq._native import stopwatch
from skseq._native.stopwatch import timed


def test_a_job_runs_once_and_its_compiling_is_not_timed():
    add, calls = numba.njit(lambda a: a + 1), []
    start = time.perf_counter()
    _, seconds = timed(lambda: calls.append(add(1)))
    assert calls == [2]
    assert 0 < seconds < (time.perf_counter() - start) / 2


def test_a_full_collection_is_not_timed():
    callbacks, start = list(gc.callbacks), time.perf_counter()
    assert 0 < timed(gc.collect)[1] < (time.perf_counter() - start) / 2
    assert gc.callbacks == callbacks


def test_a_collection_just_before_the_job_takes_nothing_from_its_time(monkeypatch):
    def install_after_collecting(*arguments):
        gc.collect()
        return install_listener(*arguments)

    monkeypatch.setattr(stopwatch, "install_listener", install_after_collecting)
    assert timed(lambda: time.sleep(0.02))[1] > 0.015
