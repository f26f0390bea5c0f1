"""Opening files, folders and standard input, and composing the words that are read from them."""

import os
import sys
import unicodedata
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from typing import Any

from tqdm.utils import CallbackIOWrapper

from skseq._command.main import say
from skseq._io.files import TextFile, check_writable, format_suffix, is_compressed, open_binary
from skseq._io.progress import ticking_bar
from skseq._word import normalized
from skseq.datasets._layout import Contents, decide
from skseq.datasets._records import Excerpt, Request

_CORPUS_SUFFIXES = (".conllu", ".conll", ".tagged", ".csv", ".tsv", ".jsonl", ".txt")


@contextmanager
def opened(
    path: str,
    request: Request,
    args: Namespace,
    *,
    writes_as_it_reads: bool = False,
    flag: str = "--format",
) -> Iterator[Contents]:
    """Open a path, or standard input for ``-``. A terminal is shown how much has been read."""
    name = "standard input" if path == "-" else path
    with ExitStack() as stack:
        file: Any = _standard_input() if path == "-" else stack.enter_context(open_binary(path))
        if writes_as_it_reads and is_same_file(path, sys.stdout):
            raise ValueError(f"{name} is also the output. Send the output to another file.")
        # A bar would break up results that go to the same terminal.
        is_hidden = args.quiet or (writes_as_it_reads and sys.stdout.isatty())
        if sys.stderr.isatty() and not is_hidden:
            size = os.path.getsize(path) if os.path.isfile(path) and not is_compressed(path) else 0
            bar = ticking_bar(desc=name, total=size or None, unit="B", unit_scale=True, delay=1)
            file = CallbackIOWrapper(stack.enter_context(bar).update, file)
        contents = decide(TextFile(file, args.encoding or "utf-8", name), request)
        layout = contents.layout
        if layout.may_be:
            say(f"{name} is read as text. If it has tags, give {flag} {layout.may_be}.", args.quiet)
        elif layout.tokens and not request.needs_tags:
            is_told = request.format or request.options
            remedy = "" if is_told else f" If it is plain text, give {flag} text."
            say(f"reading the words of {name}, in format {layout.format}.{remedy}", args.quiet)
        yield contents


def words_request(args: Namespace, model_tags: set[str] | None = None) -> Request:
    """Ask for the words of a file, which may be plain text. ``--tag`` says nothing of those."""
    options = {name: value for name, value in args.reading.items() if name != "tag"}
    return Request("words", args.format, options, model_tags=model_tags or ())


def files_in(folder: str, *left_out: Any) -> list[str]:
    """The files at any depth that are not hidden, in order, and any folder that is unreadable."""
    paths: list[str] = []
    walk = os.walk(os.path.expanduser(folder), onerror=lambda error: paths.append(error.filename))
    for parent, folders, names in walk:
        folders[:] = [name for name in folders if not name.startswith(".")]
        # A link may lead round in a circle, or up to the whole disk.
        for link in filter(os.path.islink, sorted(os.path.join(parent, name) for name in folders)):
            say(f"warning: {link} is left out, as it links to a folder. Name it to have it read.")
        paths += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    paths = [path for path in paths if not any(is_same_file(path, other) for other in left_out)]
    if not paths:
        raise ValueError(f"{folder} holds no files. Check that it is the right folder.")
    return sorted(paths)


def check_output(output: str, inputs: list[str]) -> None:
    """Refuse now what would otherwise fail, or do harm, once all the work is done."""
    target = os.path.expanduser(output)
    for path in inputs:
        if is_same_file(path, target):
            raise ValueError(f"{output} is also an input. Give -o another name.")
        if path != "-":
            os.stat(os.path.expanduser(path))
    if format_suffix(output) in _CORPUS_SUFFIXES and os.path.isfile(target):  # `-o *.conllu`
        raise ValueError(f"{output} is named like a corpus. Give -o the name of the model.")
    check_writable(target)


def is_same_file(path: str, other: Any) -> bool:
    """Whether an input is the same regular file as a path or an open file, by any name."""
    try:
        ours = sys.stdin.fileno() if path == "-" else os.path.expanduser(path)
        theirs = other if isinstance(other, str) else other.fileno()
        return os.path.isfile(ours) and os.path.samestat(os.stat(ours), os.stat(theirs))
    except OSError:
        return False


def composed(text: Any) -> Any:
    """A string in NFC, so that it makes no difference how a file spells its accents."""
    is_as_it_is = not isinstance(text, str) or unicodedata.is_normalized("NFC", text)
    return text if is_as_it_is else normalized("NFC", text)


def composed_excerpt(excerpt: Excerpt) -> Excerpt:
    def of(cells: Any) -> Any:
        changes = {cell: new for cell in set(cells) if (new := composed(cell)) is not cell}
        return [changes.get(cell, cell) for cell in cells] if changes else cells

    columns = {name: of(cells) for name, cells in excerpt.columns.items()}
    return excerpt._replace(words=of(excerpt.words), columns=columns)


def _standard_input() -> Any:
    if sys.stdin is None:
        raise ValueError("Standard input is closed. Give the name of a file.")
    if not sys.stdin.isatty():
        return sys.stdin.buffer
    say(f"reading what you type. End with {'Ctrl-Z and Enter' if os.name == 'nt' else 'Ctrl-D'}.")
    return BytesIO(sys.stdin.buffer.read())  # A terminal tells of its end only once.
