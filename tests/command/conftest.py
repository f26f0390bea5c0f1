import io
import sys
from typing import NamedTuple

import pytest

from skseq.__main__ import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line of a refusal."""
        assert (self.status != 0, self.out, self.err.count("\n")) == (True, "", 1), self
        return self.err


@pytest.fixture(autouse=True)
def no_notice_of_compiling(monkeypatch):
    """Whichever test comes first on a new machine would get one more line on standard error."""
    monkeypatch.setattr("skseq._command.main._explain_wait", lambda: None)


@pytest.fixture
def skseq_command(capsys, monkeypatch):
    def run(*argv, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            status = main(list(map(str, argv)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few sentences cross as many block boundaries as a huge file does."""
    monkeypatch.setattr("skseq._io.files.BLOCK_SIZE", 1500)
    monkeypatch.setattr("skseq._command.batches.BLOCK_SIZE", 1500)
    monkeypatch.setattr("skseq._command.batches._OPENING_SIZE", 500)
