import re
import runpy
import sys
from pathlib import Path

import pytest

from skseq.datasets import load_sample

EXAMPLES = Path(__file__).parents[1] / "examples"
X, y = (part[:40] for part in load_sample("en"))
TAGGED = "\n".join(" ".join(map("/".join, zip(*pair))) for pair in zip(X, y))
BIO = "\n\n".join(
    "\n".join(f"{word} {'B-THING' if tag == 'NOUN' else 'O'}" for word, tag in zip(*pair))
    for pair in zip(X, y)
)
LANGUAGES = "language\ttext\n" + "NA\tthe black cat\nspa\tel gato negro\n" * 5
# For each script: a file for it, what it prints on the sample, and what it prints on that file.
CASES = {
    "tune_tagger": (TAGGED, r"add-k chose k=", r"on 40 sentences"),
    "autocomplete": ("a b c\na b d\n" * 5, r"After \['El'\] come \[\(", r"come \[\('b'"),
    "keystrokes": ("uno dos\n" * 10, r"cache=True: .* saves [1-9]\d", r"True: 4 keys of 16"),
    "restore_accents": ("él comió\n" * 10, r"Restored: 9\d", r"Restored: 100.0%.* él comió"),
    "adapt_and_decode": ("uno dos\n" * 10, r"Shrunk: [6-9]\d", r"Shrunk: 100.0%"),
    "viterbi_by_hand": (TAGGED, r"duerme/VERB: .* = ", r"sleeps/VERB: .* = "),
    "baum_welch": (TAGGED, r"Accuracy: 9\d", r"Accuracy: (9\d|100)"),
    "identify_language": (LANGUAGES, r"\['en' 'es'\]", r"\['NA' 'spa'\]"),
    "named_entities": (BIO, r"span +NAME", r"span +THING"),
}


def run(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_example_runs_on_the_sample_and_on_a_file(monkeypatch, capsys, tmp_path, name):
    content, on_sample, on_file = CASES[name]
    run(monkeypatch, name)
    assert re.search(on_sample, capsys.readouterr().out)
    (tmp_path / "corpus").write_text(content, "utf-8")
    run(monkeypatch, name, str(tmp_path / "corpus"))
    assert re.search(on_file, capsys.readouterr().out)


def test_the_hand_calculation_is_the_trellis_cell(monkeypatch):
    names = run(monkeypatch, "viterbi_by_hand")
    assert names["cell"] == pytest.approx(names["trellis"].viterbi[-1].max())
