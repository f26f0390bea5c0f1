"""Results go to standard output, and all else to standard error."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm


def write(text: str) -> None:
    """Write a result at once, as UTF-8 with line feeds, whatever the locale and the system."""
    try:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(text.encode())
        else:  # In a notebook.
            sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # How Windows tells that a pipe was closed.
            raise BrokenPipeError from None
        raise


def say(message: Any, quiet: bool = False) -> None:
    """Tell the user something, in one line."""
    if not quiet:
        tqdm.write(" ".join(["skseq:", *str(message).splitlines()]), sys.stderr)  # Above any bar.


@contextmanager
def working(label: str, quiet: bool) -> Iterator[None]:
    """Show a terminal what is going on, and for how long, during a step of unknown length."""
    is_hidden = quiet or not sys.stderr.isatty()
    finished = Event()
    with progress_bar(desc=label, bar_format="{desc} [{elapsed}]", disable=is_hidden) as bar:

        def tick() -> None:
            while not finished.wait(0.5):
                bar.update(0)

        clock = Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            finished.set()
            clock.join()


def progress_bar(**style: Any) -> tqdm:
    """A bar that shows up after a second, and leaves nothing behind."""
    return tqdm(delay=1, leave=False, miniters=0, **style)
