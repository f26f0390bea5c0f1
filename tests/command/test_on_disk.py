"""``skseq train --model lm``, where it builds the model on disk."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import skseq
from skseq import NGramLanguageModel
from skseq._command import train
from tests.ngram.corpora import assert_same_model, write_text, zipf_text

TEXT = zipf_text(2000)
OPTIONS = "--model", "lm", "--order", "4", "--prune", "0,1", "--min-count", "2"


@pytest.mark.parametrize(
    ("options", "large", "is_on_disk"),
    [([], 10**9, False), ([], 1000, True), (["--memory", "1000000", "--jobs", "2"], 10**9, True)],
)
def test_a_large_text_or_memory_builds_on_disk(
    skseq_command, tmp_path, monkeypatch, options, large, is_on_disk
):
    monkeypatch.setattr(train, "_LARGE_TEXT", large)
    first = write_text(tmp_path / "first.txt", TEXT[:1500])
    rest, output = "\n".join(map(" ".join, TEXT[1500:])), tmp_path / "lm"
    assert skseq_command("train", first, "-", *OPTIONS, *options, "-o", output, stdin=rest)[0] == 0
    expected = NGramLanguageModel(order=4, prune=(0, 1), min_count=2).fit(TEXT)
    assert_same_model(skseq.load(output), expected, TEXT)
    assert sorted(tmp_path.iterdir()) == [first, output]

    # Only a build on disk has to keep the text there.
    monkeypatch.setattr("shutil.disk_usage", lambda path: type("Usage", (), {"free": 0}))
    outcome = skseq_command("train", first, *OPTIONS, *options, "-o", output)
    assert ("more of the disk" in outcome.err) == is_on_disk


def test_a_wrong_size_is_refused(skseq_command, tmp_path):
    outcome = skseq_command("train", *OPTIONS, "--memory", "4", "-o", tmp_path / "lm", stdin="a")
    assert "memory must be a size such as" in outcome.error


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_build_removes_its_files(tmp_path, name):
    number = getattr(signal, name)
    heed = partial(signal.signal, number, signal.SIG_DFL)  # The tests may be run under nohup.
    line = [sys.executable, "-m", "skseq", "train", *OPTIONS, "--memory=1G", "-o", tmp_path / "lm"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, preexec_fn=heed) as process:
        while not list(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert not list(tmp_path.iterdir())
