"""Working through a batch in short pieces, on one thread or several.

Python cannot act on Ctrl-C while a kernel runs, so no kernel is given more than a moment's work.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, starmap
from threading import Event

import numpy as np
from joblib import effective_n_jobs

Pieces = Iterator[tuple[int, int]]

# Starting a thread costs about as much as tagging this many tokens.
_TOKENS_WORTH_A_THREAD = 4000
# A token may take a microsecond or a millisecond, so pieces start small and grow by the clock.
_FIRST_TOKENS, _MOST_GROWTH, _PIECE_SECONDS = 100, 30, 0.1


def in_threads[Result](
    task: Callable[[int, int], Result],
    offsets: np.ndarray,
    n_jobs: int | None,
    most_tokens: float = np.inf,
) -> list[Result]:
    """Return ``task(first, stop)`` for runs of sentences that cover the batch, in order.

    Sentence ``s`` has the tokens from ``offsets[s]`` up to ``offsets[s + 1]``. Where the runs are
    cut depends on the clock, so results must not. A run stops once it has ``most_tokens``.
    """
    if len(offsets) <= 2:  # The microseconds count when there is one sentence.
        return [task(0, len(offsets) - 1)]
    shares = share_out(lambda pieces: list(starmap(task, pieces)), offsets, n_jobs, most_tokens)
    return list(chain.from_iterable(shares))


def share_out[Result](
    work: Callable[[Pieces], Result],
    offsets: np.ndarray,
    n_jobs: int | None,
    most_tokens: float = np.inf,
) -> list[Result]:
    """Call ``work`` once in each thread, with the pieces of an equal share of the tokens.

    The shares depend on ``n_jobs`` alone, so a running total over one is the same in every run.
    """
    n_sentences, n_tokens = len(offsets) - 1, int(offsets[-1])
    n_threads = min(n_tokens // _TOKENS_WORTH_A_THREAD, n_sentences)
    if n_threads > 1:
        n_threads = min(n_threads, effective_n_jobs(n_jobs or 1))
    cancelled = Event()

    def run(first: int, stop: int) -> Result:
        return work(_pieces(offsets, first, stop, most_tokens, cancelled))

    if n_threads <= 1:
        return [run(0, n_sentences)]
    cuts = np.searchsorted(offsets, np.arange(n_threads) * n_tokens // n_threads).tolist()
    with ThreadPoolExecutor(n_threads - 1) as pool:
        try:
            others = pool.map(run, cuts[1:], [*cuts[2:], n_sentences])
            return [run(0, cuts[1]), *others]
        finally:
            cancelled.set()


def _pieces(offsets: np.ndarray, first: int, stop: int, most: float, cancelled: Event) -> Pieces:
    n_tokens = min(_FIRST_TOKENS, most)
    while not cancelled.is_set():
        reach = int(offsets.searchsorted(int(offsets[first]) + int(n_tokens)))
        cut, start = min(max(reach, first + 1), stop), time.perf_counter()
        yield first, cut
        if cut == stop:
            return
        growth = _PIECE_SECONDS / max(time.perf_counter() - start, _PIECE_SECONDS / _MOST_GROWTH)
        first, n_tokens = cut, min(max(n_tokens * growth, 1), most, int(offsets[stop]))
