"""Running a subcommand. Results go to standard output, and all else to standard error."""

import errno
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from typing import Any

from tqdm import tqdm

from skseq._command.options import READER_OPTIONS, flag, parse
from skseq._io.progress import ticking_bar


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and turn whatever stops it into one line and an exit status."""
    args = parse(list(sys.argv[1:] if argv is None else argv))
    try:
        _run(args)
    except BrokenPipeError:
        # The reader has all that it wants, as with `| head`. Python would try to write the rest.
        with open(os.devnull, "wb") as nowhere, suppress(OSError, AttributeError):
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
    except (OSError, ValueError) as error:
        say(f"error: {describe(error)}")
        return 1
    except MemoryError:
        say("error: out of memory. Give less text, a smaller model or fewer --jobs.")
        return 1
    except BrokenExecutor:
        say("error: a worker was killed, perhaps for lack of memory. Try again with fewer --jobs.")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0


def write(text: str) -> None:
    """Write a result at once, as UTF-8 with line feeds, whatever the locale and the system."""
    try:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))  # JSON has surrogates.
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


def describe(error: Exception) -> str:
    """An error in one line. The readers name options as Python does, so add the command's flags."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = str(error)
    if hasattr(error, "__notes__"):  # They say which flags there are, where not all apply.
        return " ".join([message, *error.__notes__])
    named = [name for name in READER_OPTIONS if "_" in name and name in message]
    named += dict.fromkeys(re.findall(r"\b(encoding|sep|format)=", message))
    return f"{message} (On the command line: {', '.join(map(flag, named))}.)" if named else message


def working(label: str, quiet: bool) -> AbstractContextManager[Any]:
    """Show a terminal what is going on, and for how long, during a step of unknown length."""
    is_hidden = quiet or not sys.stderr.isatty()
    return ticking_bar(desc=label, bar_format="{desc} [{elapsed}]", delay=1, disable=is_hidden)


def _run(args: Namespace) -> None:
    # Imported this late, Numba and scikit-learn do not hold up --help or a wrong command line.
    from skseq._native.stopwatch import before_compiling

    module = import_module(f"skseq._command.{args.command.replace('compare', 'train')}")
    notice = nullcontext() if args.quiet else before_compiling(_explain_wait)
    with warnings.catch_warnings(), notice:
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        getattr(module, args.command)(args)


def _explain_wait() -> None:
    say("compiling for this machine, which takes a while. Later runs reuse the compiled code.")
