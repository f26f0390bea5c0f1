"""The members of a model's ZIP archive: written on aligned places, and read or mapped."""

import mmap
import os
import struct
import zipfile
import zlib
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from types import SimpleNamespace
from typing import IO, Any, Self

import numpy as np

# Small enough that a piece is read, checksummed and copied without leaving the processor's cache.
_PIECE = 1 << 18
_MAPPED_PIECE = 1 << 26  # A thread waits for the GIL after each piece, so these are few.
_CHECKSUM_THREADS = 4
_ALIGNMENT = 8
# A member's own header ends with the lengths of its name and of its extra fields, which follow.
_HEADER = struct.Struct("<26xHH")
_ZIP64_FIELD_SIZE = 20
_PADDING_FIELD, _PADDING_ID = struct.Struct("<HHH"), 0xD935  # As Android's zipalign writes it.


def map_file(path: str | os.PathLike[str]) -> np.ndarray:
    """A file as a read-only array of bytes, which stays whole if the file is replaced or removed.

    It is no ``np.memmap``, which joblib's workers would open again by a name that may be stale.
    """
    with open(Path(path).expanduser(), "rb") as file:
        return _mapped(file)


def _mapped(file: IO[bytes]) -> np.ndarray:
    is_empty = not os.fstat(file.fileno()).st_size  # An empty file cannot be mapped.
    data = b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(data, np.uint8)


def write_members(file: IO[bytes], members: Mapping[str, Any]) -> None:
    """Write an uncompressed archive in which each member starts at a multiple of eight bytes."""
    # Shown no seek, zipfile writes straight through, as gzip needs.
    stream: Any = SimpleNamespace(write=file.write, flush=file.flush)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)  # With a fixed date: the same model, the same file.
            info.file_size, info.external_attr = len(data), 0o644 << 16
            assert archive.fp is not None
            start = archive.fp.tell() + _HEADER.size + len(name) + _ZIP64_FIELD_SIZE
            gap = -(start + _PADDING_FIELD.size) % _ALIGNMENT
            info.extra = _PADDING_FIELD.pack(_PADDING_ID, 2 + gap, _ALIGNMENT) + bytes(gap)
            with archive.open(info, "w", force_zip64=True) as member:
                for first in range(0, len(data), _PIECE):
                    member.write(memoryview(data)[first : first + _PIECE])


class MemberReader:
    """Hands out each member once at most, so that a small file cannot ask for much memory.

    A mapped member is checksummed in another thread while the caller checks what it says. The
    verdict comes when the ``with`` block is left, so nothing that was read may be used before.
    """

    def __init__(self, file: IO[bytes], may_map: bool) -> None:
        size = file.seek(0, os.SEEK_END)
        self._archive = zipfile.ZipFile(file)
        self._unread = {info.filename: info for info in self._archive.infolist()}
        if sum(info.file_size for info in self._unread.values()) > size:
            raise ValueError("it is compressed, or claims more data than it holds")
        self._map = _mapped(file) if may_map else None
        self._threads, self._cancelled = ThreadPoolExecutor(_CHECKSUM_THREADS), Event()
        self._checksums: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: Any, *_: Any) -> None:
        try:
            for checksum in [] if error_type else self._checksums:
                checksum.result()
        finally:
            self._cancelled.set()
            self._threads.shutdown()
            self._archive.close()

    def read(self, name: str, in_place: bool = False) -> np.ndarray:
        """A member's bytes: new ones, or else a read-only view if ``in_place`` allows it."""
        if name not in self._unread:
            raise ValueError(f"its part {name!r} is missing")
        info = self._unread.pop(name)
        if info.compress_type != zipfile.ZIP_STORED or info.compress_size != info.file_size:
            raise ValueError(f"its part {name!r} is compressed, or has two sizes")
        # zipfile checks a member's header on opening it, and its CRC-32 on reaching its end.
        with self._archive.open(info) as member:
            if in_place and (view := self._view(info)) is not None:
                self._checksums.append(self._threads.submit(self._check, view, info))
                return view
            data = np.empty(info.file_size, np.uint8)
            for start in range(0, len(data), _PIECE):
                data.data[start : start + _PIECE] = member.read(_PIECE)
        return data

    def _view(self, info: zipfile.ZipInfo) -> np.ndarray | None:
        if self._map is None:
            return None
        lengths = _HEADER.unpack_from(self._map.data, info.header_offset)
        start = info.header_offset + _HEADER.size + sum(lengths)
        # Formats 1 and 2 were not aligned, and nor is a file that some other tool has packed.
        return None if start % _ALIGNMENT else self._map[start : start + info.file_size]

    def _check(self, view: np.ndarray, info: zipfile.ZipInfo) -> None:
        checksum = 0
        for start in range(0, len(view), _MAPPED_PIECE):
            if self._cancelled.is_set():
                return
            checksum = zlib.crc32(view[start : start + _MAPPED_PIECE].data, checksum)
        if (checksum, len(view)) != (info.CRC, info.file_size):
            raise ValueError(f"its part {info.filename!r} has the wrong checksum")
