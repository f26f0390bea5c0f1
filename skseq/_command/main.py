"""Running a subcommand, and turning whatever stops it into one line and an exit status."""

import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib import import_module

from skseq._command.console import say
from skseq._command.options import READER_OPTIONS, flag, parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = parse(list(sys.argv[1:] if argv is None else argv))
    try:
        _run(args)
    except BrokenPipeError:
        # The reader has all that it wants, as with `| head`. Python would try to write the rest.
        with open(os.devnull, "wb") as nowhere, suppress(OSError, AttributeError):
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except ValueError as error:
        say(f"error: {_with_flags(str(error))}")
        return 1
    except MemoryError:
        say("error: out of memory. Give less text, a smaller model or fewer --jobs.")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0


def _run(args: Namespace) -> None:
    # Imported this late, Numba and scikit-learn do not hold up --help or a wrong command line.
    from skseq._native.stopwatch import before_compiling

    command = import_module(f"skseq._command.{args.command}")
    notice = nullcontext() if args.quiet else before_compiling(_explain_wait)
    with warnings.catch_warnings(), notice:
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        command.run(args)


def _explain_wait() -> None:
    say("compiling for this machine, which takes a while. Later runs reuse the compiled code.")


def _with_flags(message: str) -> str:
    """The readers name their options as Python spells them; add the command's spelling."""
    named = [name for name in READER_OPTIONS if "_" in name and name in message]
    named += re.findall(r"\b(encoding|sep)=", message)[:1]
    return f"{message} (On the command line: {', '.join(map(flag, named))}.)" if named else message
