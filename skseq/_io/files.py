"""Reading lines of text as people save them, and writing files that are whole or absent."""

import codecs
import errno
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

try:
    from lzma import LZMAError
except ImportError:  # Python can be built without xz.
    LZMAError = EOFError  # type: ignore[assignment, misc]

Source = str | os.PathLike[str] | IO[Any]

MAX_LINE_BYTES = 256 << 20
# Large enough to hide the cost of a Python call, small enough to stay in the processor's cache.
BLOCK_SIZE = 1 << 18
# Longest first. "\r\r\n" is what Windows makes of a "\r\n" written in text mode.
LINE_ENDS = ("\r\r\n", "\r\n", "\r", "\n")
# For each ending of a name: the module that handles it, and what people call the format.
_COMPRESSIONS = {".gz": ("gzip", "gzip"), ".bz2": ("bz2", "bzip2"), ".xz": ("lzma", "xz")}
# Joining files leaves their byte-order marks at the starts of lines. One that stands alone before
# a gap may be a token, as in text from the web.
_INNER_MARK = re.compile(r"^\ufeff(?![\t ])", re.MULTILINE)
_OPENING_SIZE, _HEAD_LINES, _HEAD_LINE_LENGTH = 1 << 17, 1000, 10_000
_HAS_NUL = (
    "there is a NUL character, so this is not text in the encoding given. Check the file, or set "
    "the encoding option, such as encoding='utf-16-le'."
)
_IF_UNDECODABLE = (
    "Set the encoding option to the one that it was saved in, such as encoding='cp1252' for text "
    "from Windows, or 'utf-16'. A compressed file needs a name that ends in .gz, .bz2 or .xz. "
    "Unpack a zip file first, and save a spreadsheet as CSV."
)


def name_of(source: Source) -> str:
    """What to call a path or an open file in a message."""
    name = getattr(source, "name", None) if hasattr(source, "read") else source
    return os.fspath(name) if name and isinstance(name, str | os.PathLike) else "<open file>"


def is_compressed(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends in ``.gz``, ``.bz2`` or ``.xz``."""
    return _suffix(path) in _COMPRESSIONS


def format_suffix(name: str) -> str:
    """The ending that tells what a file holds: ``.conllu`` for ``a.CONLLU.gz``."""
    return _suffix(os.path.splitext(name)[0] if is_compressed(name) else name)


def open_binary(path: str | os.PathLike[str]) -> Any:
    """Open a path for reading, and decompress it if its name says that it is compressed."""
    opener = _compressor(path).open if is_compressed(path) else open
    return opener(os.path.expanduser(path), "rb")


class Stretch(NamedTuple):
    """Whole lines from ``line`` on, or a part of a very long line that ``is_cut`` after a space."""

    line: int
    text: str
    is_cut: bool


class TextFile:
    """Text to be read once, whose ``opening`` can be looked at first. ``head`` has it as lines.

    It has a line feed for each line end, and no byte-order marks. With ``keep``, what has been read
    is also in ``as_saved``, unchanged. An open file is read from where it stands, and left open.
    """

    def __init__(
        self, source: Source, encoding: str = "utf-8", name: str | None = None, keep: bool = False
    ) -> None:
        self.name, self.as_saved = name or name_of(source), list[str]()
        self._encoding, self._decoder = encoding, _decoder(encoding)
        self._unread = self._read(source, keep)
        self._seen: list[Stretch] = []
        self.opening = ""
        for _, text, _ in self.stretches(peek=True):
            self.opening += text
            if len(self.opening) >= _OPENING_SIZE:
                break
        lines = self.opening.removesuffix("\n").split("\n", _HEAD_LINES)[:_HEAD_LINES]
        is_short = max(map(len, lines)) <= _HEAD_LINE_LENGTH
        self.head = lines if is_short else [line[:_HEAD_LINE_LENGTH] for line in lines]

    def stretches(self, peek: bool = False) -> Iterator[Stretch]:
        """The text, in bounded memory. With ``peek``, what is read is kept for the next call."""
        yield from self._seen
        for stretch in self._unread:
            if peek:
                self._seen.append(stretch)
            yield stretch

    def blocks(self, peek: bool = False) -> Iterator[tuple[int, str]]:
        """Many whole lines at once, each with a line feed, after the number of the first."""
        parts, n_bytes = list[str](), 0
        for line, text, is_cut in self.stretches(peek):
            n_bytes += len(_utf8(text[: text.index("\n")] if "\n" in text else text))
            if n_bytes > MAX_LINE_BYTES:
                limit = f"the line is over the limit of {MAX_LINE_BYTES >> 20} MiB."
                raise self.error(line, f"{limit} Check that this is text, and break it into lines.")
            parts.append(text)
            if not is_cut:
                yield line, "".join(parts if text.endswith("\n") else [*parts, "\n"])
                parts, n_bytes = [], 0

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, line {line}: {problem}")

    def empty_error(self) -> ValueError:
        return ValueError(f"{self.name} holds no sentences. Check that it is the right file.")

    def _read(self, source: Source, keep: bool) -> Iterator[Stretch]:
        held, line, was_cut, goes_on = "", 1, False, True
        with nullcontext(source) if hasattr(source, "read") else open_binary(source) as file:
            while goes_on:
                chunk, more = self._next_chunk(file, line)
                held, goes_on = held + more, bool(chunk)
                stop = _place_to_cut(held) if goes_on else len(held)
                if not stop and (goes_on or not was_cut):
                    continue
                saved, held = held[:stop], held[stop:]
                if keep:
                    self.as_saved.append(saved)
                text = _plain(saved, is_first=line == 1 and not was_cut)
                if "\0" in text:
                    raise self.error(line + text.count("\n", 0, text.index("\0")), _HAS_NUL)
                was_cut = goes_on and not text.endswith("\n")
                yield Stretch(line, text, was_cut)
                # Counting in the bytes saves encoding the text again.
                line += _n_lines(chunk if self._encoding == "utf-8" and text is saved else text)

    def _next_chunk(self, file: Any, line: int) -> tuple[str | bytes, str]:
        """What is read next, which is empty at the end, and its text."""
        name, encoding = self.name, self._encoding
        try:
            chunk = file.read(BLOCK_SIZE)
            is_text = isinstance(chunk, str)
            return chunk, chunk if is_text else self._decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            if hasattr(file, "encoding"):  # It decodes ahead of what it gives: the line is unknown.
                encoding = file.encoding
            elif isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(encoding, "replace")
                name += f", line {line + _n_lines(_plain(before))}"
            problem = f"this is not {encoding} text ({getattr(error, 'reason', error)})"
            raise ValueError(f"{name}: {problem}. {_IF_UNDECODABLE}") from None
        except (OSError, EOFError, zlib.error, LZMAError) as error:
            # The system's errors have a number, and those of the decompressors have none.
            if getattr(error, "errno", None) or not is_compressed(name):
                raise
            suffix = _suffix(name)
            raise ValueError(
                f"{name} is not a whole {_COMPRESSIONS[suffix][1]} file ({error}). Copy or "
                f"download it again, or drop the {suffix} from its name if it is not compressed."
            ) from None


def read_blocks(source: Source, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    return TextFile(source, encoding).blocks()


def _place_to_cut(text: str) -> int:
    """After the last line end, or inside a line that is too long to wait for. Otherwise 0."""
    # A "\r" among the last two characters may be the start of a longer line end.
    sure = max(len(text) - 2, 0)
    stop = text.rfind("\n") + 1 or text.rfind("\r", 0, sure) + 1
    if stop or sure < BLOCK_SIZE:
        return stop
    return max(text.rfind(space, 0, sure) for space in " \t\u3000") + 1 or sure


def _plain(text: str, is_first: bool = False) -> str:
    if "\r" in text:
        for end in LINE_ENDS:
            text = text.replace(end, "\n")
    if is_first:
        text = text.removeprefix("\ufeff")
    return _INNER_MARK.sub("", text) if "\ufeff" in text else text


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Give a binary file, compressed if its name says so, that replaces ``path`` once whole.

    An error, a kill or a full disk leaves the old file as it was.
    """
    with _replacement(Path(path).expanduser()) as file:
        output: Any = nullcontext(file)
        if _suffix(path) == ".gz":
            # With no name or time in the header, the same contents give the same file.
            output = _compressor(path).GzipFile("", "wb", 6, file, mtime=0)
        elif is_compressed(path):
            output = _compressor(path).open(file, "wb")
        with output as stream:
            yield stream


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the error that `atomic_write` would, before there is any work to lose."""
    target = Path(path).expanduser()
    folder = target.resolve().parent
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        code = errno.EISDIR
    elif target.exists() and not target.is_file():  # A pipe or a device.
        return
    elif not folder.is_dir():
        code = errno.ENOENT
    elif not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), os.fspath(path))


@contextmanager
def _replacement(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        with open(path, "wb") as file:
            yield file
        return
    check_writable(path)
    target = path.resolve()
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:  # It names no file, or one that the user has never heard of.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if os.path.exists(temporary):
            temporary.unlink()


def _suffix(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()


def _compressor(path: str | os.PathLike[str]) -> Any:
    return import_module(_COMPRESSIONS[_suffix(path)][0])


def _utf8(text: str | bytes) -> bytes:
    return text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text


def _n_lines(text: str | bytes) -> int:
    # NumPy compares many bytes at once, which makes up for the encoding: str.count does not.
    return int(np.count_nonzero(np.frombuffer(_utf8(text), np.uint8) == ord("\n")))


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Unlike the look-up below, refuses codecs that are not for text.
        return codecs.getincrementaldecoder(encoding)()
    except LookupError, TypeError:
        raise ValueError(
            f"encoding must name a text encoding, such as 'utf-8' or 'cp1252', not {encoding!r}."
        ) from None
