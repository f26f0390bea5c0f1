import os
import subprocess
import sys
from pathlib import Path


def python(*argv, **environment):
    argv = [sys.executable, *map(str, argv)]
    return subprocess.run(argv, env=os.environ | environment, capture_output=True, text=True)


def test_after_compile_nothing_needs_another_kernel(tmp_path):
    """The tour counts a kernel whether it is compiled or loaded, so the cache may be warm."""
    tour = python(Path(__file__).with_name("tour.py"), tmp_path)
    assert tour.returncode == 0, tour.stderr
    assert tour.stdout == ""


def test_only_the_first_run_says_why_it_waits(tmp_path):
    (tmp_path / "a").write_text("el/DET gato/NOUN\n")
    argv = "-m", "skseq", "train", tmp_path / "a", "-o", tmp_path / "m", "--model=baseline"
    runs = [python(*argv, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2)]
    assert [run.stderr.count("compiling for this machine") for run in runs] == [1, 0]
