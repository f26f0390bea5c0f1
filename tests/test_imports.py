"""The rules about which part of the package may know which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import skseq

ROOT = Path(skseq.__file__).parent
MODELS = {"_hmm", "_ngram", "_baselines"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parts_used_by(package):
    names = (name for path in (ROOT / package).glob("*.py") for name in imports(path))
    return {name.split(".")[1] for name in names if name.startswith("skseq.")} - {package}


def test_the_corpus_layer_knows_no_model():
    assert parts_used_by("_corpus") == {"_jit"}


@pytest.mark.parametrize("package", sorted(MODELS))
def test_models_know_only_the_layers_below(package):
    assert parts_used_by(package) <= {
        "_base",
        "_corpus",
        "_files",
        "_jit",
        "_text_table",
        "datasets",
    }


@pytest.mark.parametrize("package", ["datasets", "metrics"])
def test_readers_and_metrics_know_no_model(package):
    assert not parts_used_by(package) & MODELS


def test_in_the_models_only_estimator_files_know_scikit_learn():
    files = {
        f"{package}/{path.stem}"
        for package in (*MODELS, "_corpus")
        for path in (ROOT / package).glob("*.py")
        if any(name.split(".")[0] == "sklearn" for name in imports(path))
    }
    assert files == {
        "_hmm/base",
        "_hmm/baum_welch",
        "_ngram/classifier",
        "_ngram/language_model",
        "_ngram/mixture",
        "_ngram/scoring",
    }


def test_only_the_public_names_of_scikit_learn_are_used():
    names = [name for path in ROOT.rglob("*.py") for name in imports(path)]
    assert not [name for name in names if name.startswith("sklearn.") and "._" in name]


def test_one_model_loads_no_other_and_no_extra():
    code = "import sys; from skseq import HMMTagger; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    unwanted = {"skseq._ngram", "skseq._baselines", "skseq._compare", "pycrfsuite", "matplotlib"}
    assert "skseq._hmm" in loaded.stdout.split()
    assert not unwanted & set(loaded.stdout.split())
