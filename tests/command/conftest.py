import io
import sys
from typing import NamedTuple

import pytest

import skseq
from skseq import HMMTagger, NGramLanguageModel, TextTagger
from skseq.__main__ import main
from skseq.datasets import write_conllu
from tests.command.corpus import TEXTS, WORDS, X, y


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


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    write_conllu(folder / "train.conllu", TEXTS, WORDS)
    skseq.save(TextTagger().fit(TEXTS, WORDS), folder / "text")
    skseq.save(HMMTagger().fit(X, y), folder / "hmm")
    skseq.save(NGramLanguageModel().fit(X[:100]), folder / "lm")
    return folder


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few sentences cross as many block boundaries as a huge file does."""
    monkeypatch.setattr("skseq._io.files.BLOCK_SIZE", 1500)
    monkeypatch.setattr("skseq.datasets._lines.BLOCK_SIZE", 1500)
    monkeypatch.setattr("skseq.datasets._rows.EXCERPT_SIZE", 100)
