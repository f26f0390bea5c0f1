"""Reading text as people save it, and writing files that are whole or absent."""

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
from typing import IO, Any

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


def name_of(source: Source) -> str:
    """What to call a path or an open file in a message."""
    name = getattr(source, "name", None) if hasattr(source, "read") else source
    return os.fspath(name) if name and isinstance(name, str | os.PathLike) else "<open file>"


def is_compressed(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends in ``.gz``, ``.bz2`` or ``.xz``."""
    return _suffix(path) in _COMPRESSIONS


def format_suffix(name: str) -> str:
    """The ending that tells what a file holds: ``.conllu`` for ``a.CONLLU.gz``."""
    return _suffix(Path(name).stem if is_compressed(name) else name)


def open_binary(path: str | os.PathLike[str]) -> Any:
    """Open a path for reading, and decompress it if its name says that it is compressed."""
    opener = _compressor(path).open if is_compressed(path) else open
    return opener(Path(path).expanduser(), "rb")


def read_blocks(
    source: Source, encoding: str = "utf-8", *, verbatim: bool = False
) -> Iterator[tuple[int, str]]:
    """Yield the number of a block's first line, from 1, and its text: whole lines, many at once.

    Unless ``verbatim``, each block has been through `with_plain_lines`. An open file is read from
    where it stands and left open.
    """
    name, line = name_of(source), 1
    decoder = _decoder(encoding)
    unfinished: list[str] = []
    n_unfinished = 0
    with nullcontext(source) if hasattr(source, "read") else open_binary(source) as file:
        while True:
            text, goes_on = _read_text(file, decoder, name, line, encoding)
            first_line, cut = _first_line_and_cut(text) if goes_on else (text, len(text))
            if n_unfinished + _n_bytes(first_line) > MAX_LINE_BYTES:
                raise ValueError(
                    f"{name}, line {line}: the line is over the limit of {MAX_LINE_BYTES >> 20} "
                    "MiB. Check that this is a text file, and break it into lines."
                )
            if cut or not goes_on:
                block = "".join([*unfinished, text[:cut]])
                unfinished, n_unfinished = [], 0
                if block:
                    plain = with_plain_lines(block, line)
                    yield line, block if verbatim else plain
                    line += _n_lines(plain)
            if not goes_on:
                return
            unfinished.append(text[cut:])
            n_unfinished += _n_bytes(unfinished[-1])


def read_pieces(file: IO[Any], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's text as it stands, in pieces of bounded size that may end inside a line."""
    decoder, line, goes_on = _decoder(encoding), 1, True
    while goes_on:
        text, goes_on = _read_text(file, decoder, name, line, encoding)
        line += _n_lines(text)
        if text:
            yield text


def _read_text(
    file: Any, decoder: codecs.IncrementalDecoder, name: str, line: int, encoding: str
) -> tuple[str, bool]:
    """The next piece of text, and whether more may follow."""
    try:
        chunk = file.read(BLOCK_SIZE)
        return chunk if isinstance(chunk, str) else decoder.decode(chunk, not chunk), bool(chunk)
    except UnicodeError as error:
        raise _decoding_error(error, file, name, line, encoding) from None
    except (OSError, EOFError, zlib.error, LZMAError) as error:
        # The system's errors have a number, and those of the decompressors have none.
        if getattr(error, "errno", None) or not is_compressed(name):
            raise
        raise ValueError(
            f"{name} is not a whole {_COMPRESSIONS[_suffix(name)][1]} file ({error}). Copy or "
            f"download it again, or drop the {_suffix(name)} from its name if it is not compressed."
        ) from None


def with_plain_lines(block: str, line: int) -> str:
    """End every line, the last too, with a line feed, and drop byte-order marks."""
    if "\r" in block:
        for end in LINE_ENDS:
            block = block.replace(end, "\n")
    if line == 1:
        block = block.removeprefix("\ufeff")
    if "\ufeff" in block:
        block = _INNER_MARK.sub("", block)
    return block if block.endswith("\n") else block + "\n"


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
    return Path(path).suffix.lower()


def _compressor(path: str | os.PathLike[str]) -> Any:
    return import_module(_COMPRESSIONS[_suffix(path)][0])


def _n_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def _n_lines(text: str) -> int:
    # NumPy compares many bytes at once, which makes up for the encoding: str.count does not.
    data = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
    return int(np.count_nonzero(data == ord("\n")))


def _first_line_and_cut(text: str) -> tuple[str, int]:
    """The text before the first line end, and the place after the last one (0 if none)."""
    if "\n" in text:
        return text[: text.index("\n")], text.rindex("\n") + 1
    # A "\r" among the last two characters may be the start of a longer line end.
    return text.partition("\r")[0], text[:-2].rfind("\r") + 1


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Unlike the look-up below, refuses codecs that are not for text.
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding must name a text encoding, such as 'utf-8' or 'cp1252', not {encoding!r}."
        ) from None


def _decoding_error(
    error: UnicodeError, file: Any, name: str, line: int, encoding: str
) -> ValueError:
    if hasattr(file, "encoding"):  # It decodes ahead of what it has given us: the line is unknown.
        encoding = file.encoding
    elif isinstance(error, UnicodeDecodeError):
        before = error.object[: error.start].decode(encoding, "replace")
        name += f", line {line + with_plain_lines(before + '.', line).count(chr(10)) - 1}"
    return ValueError(
        f"{name}: this is not {encoding} text ({getattr(error, 'reason', error)}). Set the "
        "encoding option to the one that it was saved in, such as encoding='cp1252' for text from "
        "Windows, or 'utf-16'. A compressed file needs a name that ends in .gz, .bz2 or .xz. "
        "Unpack a zip file first, and save a spreadsheet as CSV."
    )
