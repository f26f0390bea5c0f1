"""The rules about which part of the package may know which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import skseq

ROOT = Path(skseq.__file__).parent
# A part may import only from the layers above its own.
LAYERS = [
    "_arrays _immutable _io _native _validation _word",
    "_base _chain _corpus _matrix",
    "_persistence _spans preprocessing",
    "_tagger _clusters",
    "_explain datasets metrics",
    "_crf _hmm _most_frequent _ngram _search",
    "_compare _text _voting",
    "_command plot",
    "__init__ __main__",
]
LAYER_OF = {part: number for number, parts in enumerate(LAYERS) for part in parts.split()}
INFERENCE = [
    "_hmm/decoding",
    "_hmm/inspection",
    "_hmm/spelling",
    "_hmm/tables.py",
    "_ngram/querying",
]
TRAINING = ("skseq._hmm.training", "skseq._hmm.em", "skseq._ngram.training")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def files_of(part):
    path = ROOT / part
    assert path.exists()
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def imported_by(part):
    return {name for path in files_of(part) for name in imports(path)}


def reached_from(part):
    """The files of the package that a part imports, directly or through others."""
    reached, waiting = set(), files_of(part)
    while waiting:
        for name in imports(waiting.pop()):
            for module in name, name.rpartition(".")[0]:
                path = ROOT.parent.joinpath(*module.split(".")).with_suffix(".py")
                if module.startswith("skseq.") and path.exists() and module not in reached:
                    reached.add(module)
                    waiting.append(path)
    return reached


PARTS = [path.name for path in ROOT.iterdir() if path.suffix == ".py" or any(path.glob("*.py"))]


@pytest.mark.parametrize("part", sorted(PARTS))
def test_a_part_knows_only_the_layers_before_it(part):
    name = part.removesuffix(".py")
    used = {each.split(".")[1] for each in imported_by(part) if each.startswith("skseq.")} - {name}
    assert {other for other in used if LAYER_OF.get(other, 99) >= LAYER_OF[name]} == set()


@pytest.mark.parametrize("part", INFERENCE)
def test_inference_imports_nothing_from_training(part):
    assert not [name for name in reached_from(part) if name.startswith(TRAINING)]


@pytest.mark.parametrize(
    "part", [*INFERENCE, "_hmm/training", "_hmm/em", "_ngram/training", "_corpus", "_chain.py"]
)
def test_the_algorithms_do_not_use_scikit_learn(part):
    assert not [name for name in imported_by(part) if name.startswith("sklearn")]


def test_numba_and_llvm_stay_in_one_place():
    users = {
        path.relative_to(ROOT).parts[0]
        for path in files_of("")
        if any(name.startswith(("numba", "llvmlite")) for name in imports(path))
    }
    assert users == {"_native"}


def test_each_package_says_what_it_is_for():
    for path in ROOT.rglob("__init__.py"):
        assert ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))), path


def test_only_the_public_names_of_scikit_learn_are_used():
    assert not [name for name in imported_by("") if name.startswith("sklearn.") and "._" in name]


def test_one_model_loads_no_other_and_no_extra():
    code = "import sys; from skseq import HMMTagger; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    unwanted = {"skseq._ngram", "skseq._crf", "skseq._compare", "pycrfsuite", "matplotlib"}
    assert "skseq._hmm" in loaded.stdout.split()
    assert not unwanted & set(loaded.stdout.split())
