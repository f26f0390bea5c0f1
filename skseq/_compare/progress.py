"""A progress bar whose clock keeps moving through one long fit."""

import sys
from collections.abc import Iterable, Iterator
from threading import Event, Thread
from typing import TypeVar

from tqdm import tqdm

Result = TypeVar("Result")
_LONG_RUN_SECONDS = 3


def with_progress(results: Iterable[Result], labels: list[str], verbose: int) -> Iterator[Result]:
    """Pass results on, showing on standard error the label of the one that is awaited."""
    # A log file keeps every refresh, so it gets fewer.
    interval = 0.5 if sys.stderr.isatty() else _LONG_RUN_SECONDS
    bar = tqdm(
        desc=labels[0],
        total=len(labels),
        bar_format="{desc}: {n} of {total} fits done [{elapsed}]",
        delay=0 if verbose > 0 else _LONG_RUN_SECONDS,
        disable=verbose < 0,
        leave=False,
        mininterval=0 if verbose > 0 else interval,
        miniters=0,
    )
    finished = Event()

    def tick() -> None:
        while not finished.wait(1):
            bar.update(0)

    clock = Thread(target=tick, daemon=True)
    clock.start()
    try:
        for result, label in zip(results, [*labels[1:], "done"], strict=True):
            bar.set_description_str(label, refresh=False)
            bar.update()
            yield result
    finally:
        finished.set()
        clock.join()
        bar.close()
