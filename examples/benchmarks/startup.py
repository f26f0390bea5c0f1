"""What a new process pays before its first result."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from functools import partial

from harness import Row, race, timed_row

SCRIPT = """
from skseq import HMMTagger
from skseq.datasets import load_sample
X, y = load_sample("es")
HMMTagger().fit(X, y).predict(X)
"""


def python(code: str, **environment: str) -> None:
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    times = race(partial(python, "import sklearn.naive_bayes"), partial(python, SCRIPT))
    yield timed_row("E3", "new process: import, fit, predict", "import naive_bayes", *times, 0.5)
    with tempfile.TemporaryDirectory() as empty_cache:
        start = time.perf_counter()
        python(SCRIPT, NUMBA_CACHE_DIR=empty_cache)
        seconds = time.perf_counter() - start
    yield timed_row("E3", "the same, compiling", "the limit", 15, seconds, 1)
