import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skseq._immutable import derived


class Model:
    def __init__(self, work):
        self.work = work

    @derived
    def table(self):
        return self.work()


def test_eight_threads_share_one_derivation():
    calls, barrier = [], threading.Barrier(8, timeout=30)
    model = Model(lambda: [calls.append(1), time.sleep(0.05)])

    def read(_):
        barrier.wait()
        return model.table

    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(read, range(8)))
    assert len(calls) == 1
    assert all(table is model.table for table in tables)


def test_two_models_do_not_wait_for_each_other():
    barrier = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: Model(barrier.wait).table, range(2))) == {0, 1}


def test_a_failed_derivation_is_tried_again():
    divisors = [2, 0]
    model = Model(lambda: 1 / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        _ = model.table
    assert model.table == 0.5


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_derivation_derives_its_own():
    started, may_finish = threading.Event(), threading.Event()
    model = Model(lambda: (started.set(), may_finish.wait(60)))

    def in_child():
        model.work = lambda: "the child's"
        assert model.table == "the child's"

    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: model.table)
        started.wait(30)
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join(20)
        exit_code = child.exitcode
        child.kill()
        may_finish.set()
    assert exit_code == 0
