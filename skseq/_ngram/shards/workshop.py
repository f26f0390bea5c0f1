"""Where a sharded build takes place: a folder of arrays, and workers that share it."""

import errno
import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skseq._io.progress import stage_bar

_WHOLE = slice(None)
_ENTRY_BYTES = 24
# What a job scheduler and a closed terminal send. Windows has only the first.
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Folder(NamedTuple):
    """Named files of flat arrays. A file opens with each array's place, length and type."""

    path: Path

    def write(self, name: str, *arrays: np.ndarray) -> None:
        places = np.cumsum([_ENTRY_BYTES * len(arrays), *(array.nbytes for array in arrays)])
        entries = [(at, array.size, ord(array.dtype.char)) for at, array in zip(places, arrays)]
        # A worker that was given up for lost may still write, so a file appears only when whole.
        unfinished = self.path / f"{name}.{secrets.token_hex(4)}"
        with open(unfinished, "wb") as file:
            for array in np.array(entries, np.int64), *arrays:
                file.write(np.ascontiguousarray(array).ravel().data)
        os.replace(unfinished, self.path / name)

    def read(self, name: str, index: int = 0, part: slice = _WHOLE) -> np.ndarray:
        """One of a file's arrays, or a part of it."""
        with open(self.path / name, "rb") as file:
            file.seek(_ENTRY_BYTES * index)
            place, size, kind = np.frombuffer(file.read(_ENTRY_BYTES), np.int64).tolist()
            first, stop, _ = part.indices(size)
            array = np.empty(stop - first, chr(kind))
            file.seek(place + first * array.itemsize)
            if file.readinto(array.data) != array.nbytes:
                raise OSError(errno.EIO, "A file of the build was cut short", file.name)
        return array

    def remove(self, name: str) -> None:
        os.remove(self.path / name)

    def allocate(self, name: str, length: int, dtype: Any) -> None:
        """Make a file that is one bare array of zeros, to `fill` a part at a time."""
        with open(self.path / name, "wb") as file:
            file.truncate(length * np.dtype(dtype).itemsize)

    def fill(self, name: str, first: int, values: np.ndarray) -> None:
        # Writing through a map would answer a full disk with a crash.
        with open(self.path / name, "r+b") as file:
            file.seek(first * values.itemsize)
            file.write(values.data)

    def size(self, name: str) -> int:
        return os.path.getsize(self.path / name)

    def check_room(self, n_bytes: float) -> None:
        free = shutil.disk_usage(self.path).free
        if n_bytes > free:
            raise OSError(
                errno.ENOSPC,
                f"The build needs at least {n_bytes / 1e6:,.0f} MB more of the disk, which has "
                f"{free / 1e6:,.0f} MB free. Make room, or give an output on a larger disk",
                str(self.path.parent),
            )


class Workshop:
    def __init__(self, folder: Folder, n_jobs: int | None, bar: Any) -> None:
        self.folder, self.n_workers = folder, effective_n_jobs(n_jobs)
        self._n_jobs, self._bar = n_jobs, bar
        self._results: Generator[Any] | None = None

    def announce(self, stage: str, n_steps: int = 1) -> None:
        self._bar.set_description_str(stage, refresh=False)
        # Its own reset would start the clock again.
        self._bar.n, self._bar.last_print_n, self._bar.total = 0, 0, n_steps
        self._bar.update(0)

    def wake(self) -> None:
        """Have the workers start and import the package, while this process goes on."""
        self._results = self._parallel([_import_stages] * self.n_workers)

    def run[Result](
        self, stage: str, task: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        """Yield ``task(folder, *shared, item)`` for each item in turn, from the workers."""
        self.announce(stage, len(items))
        calls = [partial(task, self.folder, *shared, item) for item in items]
        if len(calls) == 1:
            yield calls[0]()
            return
        list(self._results or ())
        self._results = self._parallel(calls)
        for result in self._results:
            self._bar.update()
            yield result

    def _parallel(self, calls: Sequence[Callable[[], Any]]) -> Generator[Any]:
        # The calls have their arguments inside. joblib would send a large argument to one Dask
        # worker, and it could be lost with that worker.
        run = Parallel(self._n_jobs, return_as="generator", max_nbytes=None)
        return run(delayed(call)() for call in calls)

    def stop(self) -> None:
        """Call off the tasks that are left. Closing their generator would warn of them."""
        if self._results is not None:
            with suppress(InterruptedError):
                self._results.throw(InterruptedError())


def _import_stages() -> None:
    import_module("skseq._ngram.shards.build")


@contextmanager
def workshop(output: Path, n_jobs: int | None, verbose: int) -> Iterator[Workshop]:
    """Work in a new folder beside ``output``, which is removed however the work ends."""
    is_device = output.exists() and not output.is_file()
    parent = Path(tempfile.gettempdir()) if is_device else output.resolve().parent
    path = parent / f"{output.name[:40]}.{secrets.token_hex(6)}.shards"
    fatal = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    with stage_bar(verbose, desc="starting", total=1) as bar, _handled(fatal, _exit):
        shop = Workshop(Folder(path), n_jobs, bar)
        try:
            path.mkdir()
            yield shop
        except OSError as error:  # A full disk names no file, or one that is about to go.
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise OSError(error.errno, error.strerror, str(output)) from None
            raise
        finally:
            with _handled([signal.SIGINT, *fatal], signal.SIG_IGN):  # People press Ctrl-C twice.
                shop.stop()
                # Dask's workers finish the tasks that they have begun. Now they find no folder.
                with suppress(OSError):
                    path = path.rename(path.with_suffix(".old.shards"))
                shutil.rmtree(path, ignore_errors=True)


def _exit(number: int, frame: Any) -> None:
    """End with the status that the signal would give, but tidy up on the way."""
    raise SystemExit(128 + number)


@contextmanager
def _handled(numbers: list[signal.Signals], handler: Any) -> Iterator[None]:
    """Handle signals for a while. Only the main thread may, and only Python's can be put back."""
    before = {number: signal.getsignal(number) for number in numbers}
    if current_thread() is not main_thread() or None in before.values():
        before = {}
    try:
        for number in before:
            signal.signal(number, handler)
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
