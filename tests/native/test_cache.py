"""The kernel cache, in a copy of the package that has one tiny kernel and none of the models."""

import errno
import importlib
import os
import shutil
import sys
from pathlib import Path

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import skseq

KERNEL = """
from tiny._native.jit import kernel
from tiny.constants import STEP

@kernel
def advance(number):
    return number + STEP
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    root = tmp_path / "tiny"
    (root / "_native").mkdir(parents=True)
    for name in ("cache.py", "jit.py"):
        source = (Path(skseq.__file__).parent / "_native" / name).read_text("utf-8")
        (root / "_native" / name).write_text(source.replace("skseq.", "tiny."), "utf-8")
    (root / "kernels.py").write_text(KERNEL)
    (root / "constants.py").write_text("STEP = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    yield root
    forget()


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "tiny"]:
        del sys.modules[name]


def run(number=10):
    """Import the package afresh, as a new process would. Say whether the cache was used."""
    forget()
    advance = importlib.import_module("tiny.kernels").advance
    return advance(number), "loaded" if advance.stats.cache_hits else "compiled"


def test_a_change_to_any_source_file_retires_the_cache(package):
    assert [run(), run()] == [(11, "compiled"), (11, "loaded")]
    (package / "constants.py").write_text("STEP = 2")
    assert [run(), run()] == [(12, "compiled"), (12, "loaded")]
    with (package / "_native" / "jit.py").open("a") as file:
        file.write("# A remark.\n")
    assert run() == (12, "compiled")
    assert len(list(package.rglob("*.nb?"))) == 2  # The older versions are gone.


@pytest.mark.parametrize("time", [1_700_000_000, 0])
def test_the_times_of_files_do_not_matter(package, time):
    os.utime(package / "kernels.py", (1_700_000_000.5,) * 2)  # An archive drops the fraction.
    run()
    for path in package.rglob("*"):
        os.utime(path, (time, time))
    assert run() == (11, "loaded")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share_kept", [0, 0.5])
def test_an_empty_or_cut_file_is_replaced(package, suffix, share_kept):
    run()
    (path,) = package.rglob(f"*.{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[: int(share_kept * len(content))])
    assert [run(), run()] == [(11, "compiled"), (11, "loaded")]


def test_code_for_other_argument_types_is_never_run(package):
    run(10), run(0.5)
    first, second = sorted(package.rglob("*.nbc"))
    shutil.copy(first, second)
    assert run(0.5) == (1.5, "compiled")


def test_a_full_folder_only_costs_time(package, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", no_room)
    assert [run(), run()] == [(11, "compiled")] * 2


def test_with_no_folder_to_write_in_it_compiles(package, monkeypatch):
    (package / "__pycache__").write_text("a file in the folder's place")
    for variable in ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(package / "__pycache__"))
    assert run() == (11, "compiled")
