"""Progress bars whose clock keeps moving through one long step."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

_LONG_RUN_SECONDS = 3


@contextmanager
def ticking_bar(**style: Any) -> Iterator[tqdm]:
    """A bar on standard error that a thread refreshes, and that leaves nothing behind."""
    finished = Event()
    with tqdm(leave=False, miniters=0, **style) as bar:

        def tick() -> None:
            while not finished.wait(0.5):
                bar.update(0)

        clock = Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            finished.set()
            clock.join()


def stage_bar(verbose: int, counted: str = "{n} of {total}", **style: Any) -> Any:
    """A bar that shows in a long run; at once if ``verbose`` is positive, and never if negative."""
    # A log file keeps every refresh, so it gets fewer.
    interval = 0.5 if sys.stderr.isatty() else _LONG_RUN_SECONDS
    return ticking_bar(
        bar_format="{desc}: " + counted + " [{elapsed}]",
        delay=0 if verbose > 0 else _LONG_RUN_SECONDS,
        disable=verbose < 0,
        mininterval=0 if verbose > 0 else interval,
        **style,
    )


def count_fits[Result](
    results: Iterable[Result], labels: list[str], verbose: int
) -> Iterator[Result]:
    """Pass results on, showing the label of the one that is awaited."""
    with stage_bar(verbose, "{n} of {total} fits done", desc=labels[0], total=len(labels)) as bar:
        for result, label in zip(results, [*labels[1:], "done"], strict=True):
            bar.set_description_str(label, refresh=False)
            bar.update()
            yield result
