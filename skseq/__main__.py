"""The ``skseq`` command, also run as ``python -m skseq``."""

import sys

from skseq._command.main import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
