import signal
import threading
import time
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq._corpus import offsets_of
from skseq._native.threads import in_threads, share_out

MANY = np.arange(0, 400_001, 20)


@given(
    st.lists(st.sampled_from([0, 1, 30, 5000]), max_size=30),
    st.sampled_from([None, 1, 2, 5]),
    st.sampled_from([1, 50, np.inf]),
)
def test_pieces_cover_the_batch_once_and_in_order(lengths, n_jobs, most_tokens):
    offsets = offsets_of(np.array(lengths, int))
    pieces = in_threads(lambda first, stop: range(first, stop), offsets, n_jobs, most_tokens)
    assert [sentence for piece in pieces for sentence in piece] == list(range(len(lengths)))
    assert all(offsets[piece[-1]] - offsets[piece[0]] < most_tokens for piece in pieces if piece)


@pytest.mark.parametrize(("offsets", "n_jobs"), [(MANY, None), (MANY, 1), (MANY[:100], 4)])
def test_no_thread_starts_unasked_or_for_little_work(offsets, n_jobs):
    threads = in_threads(lambda *_: threading.current_thread(), offsets, n_jobs)
    assert set(threads) == {threading.current_thread()}


def test_shares_are_equal_and_run_at_once():
    barrier = threading.Barrier(4, timeout=30)

    def work(pieces):
        barrier.wait()
        cuts = [cut for piece in pieces for cut in piece]
        return cuts[0], cuts[-1]

    assert share_out(work, MANY, 4) == list(pairwise(range(0, 20_001, 5000)))


def test_pieces_stay_small_when_tokens_are_slow():
    def slow(first, stop):
        time.sleep(0.002 * (stop - first))
        return stop - first

    assert max(in_threads(slow, np.arange(251), 1)[1:]) <= 51


def test_an_error_in_another_thread_reaches_the_caller():
    def task(first, stop):
        if stop == len(MANY) - 1:
            raise ValueError("the last piece")

    with pytest.raises(ValueError, match="the last piece"):
        in_threads(task, MANY, 2)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_ctrl_c_stops_every_thread(n_jobs):
    done, threads = [], threading.active_count()

    def task(first, stop):
        if first == 5:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.002)
        done.append(first)

    # A test run in the background starts with this signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_threads(task, MANY, n_jobs, most_tokens=1)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(done) < len(MANY) / 10
    assert threading.active_count() <= threads
