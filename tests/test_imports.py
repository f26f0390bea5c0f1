"""The rules about which part of the package may know which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import skseq

ROOT = Path(skseq.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_the_public_names_of_scikit_learn_are_used():
    names = [name for path in ROOT.rglob("*.py") for name in imports(path)]
    assert not [name for name in names if name.startswith("sklearn.") and "._" in name]


@pytest.mark.parametrize("other", ["skseq._ngram", "skseq._compare", "pycrfsuite", "matplotlib"])
def test_one_model_loads_no_other_and_no_extra(other):
    code = "import sys; from skseq import HMMTagger; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert other not in loaded.stdout.split()
