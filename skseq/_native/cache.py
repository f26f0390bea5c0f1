"""Keeping machine code on disk, such that a stale or broken cache can only cost time."""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache


@cache
def source_checksum() -> int:
    """A checksum of the whole package.

    Numba notices edits to a kernel's own file alone. But a kernel also holds the helpers, the
    constants and the order of the records' fields that it took from other files.
    """
    checksum = 0
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum


def keep_on_disk(compiled: Any, function: Any) -> None:
    """Give a kernel a cache whose files are named after this version of the source."""
    function.__qualname__ += f"_{source_checksum():08x}"
    with suppress(RuntimeError):  # There is no folder to write in, so each process compiles.
        compiled._cache = _ForgivingCache(function)


class _ForgivingCache(FunctionCache):
    """Takes a file that cannot be read for one that is missing, and a failed write for none."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that compile at once can each give their own code the same file name.
        if found is not None and tuple(found.signature.args) != tuple(signature):
            return None
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            self._remove_other_versions()
            super().save_overload(signature, result)

    def _remove_other_versions(self) -> None:
        current = self._impl.filename_base.partition("-")[0]  # module.kernel_checksum
        for path in Path(self.cache_path).glob(f"{current[:-8]}{'[0-9a-f]' * 8}-*.nb[ic]"):
            if not path.name.startswith(current):
                path.unlink(missing_ok=True)
