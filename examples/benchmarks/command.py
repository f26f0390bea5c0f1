"""The command: comparing taggers, and tagging a large file as quickly as Python does."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from harness import DATA, Row, timed_row

from skseq.datasets import read_paragraphs

TRAIN, TEST = DATA / "en_ewt-ud-train.conllu.gz", DATA / "en_ewt-ud-test.conllu.gz"
MEGABYTES = int(os.environ.get("SKSEQ_MEGABYTES", 100))

# The same job as `skseq tag`, in batches, as a careful user would write it.
IN_PYTHON = """
import os, sys, skseq
model = skseq.load(sys.argv[1])
texts = open(sys.argv[2], encoding="utf-8").read().split("\\n\\n")
y = (words for i in range(0, len(texts), 1000) for words in model.predict(texts[i : i + 1000]))
skseq.datasets.write_conllu(os.devnull, texts, y)
"""
# A process starts with the peak memory of its parent, so a small one stands in between.
WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run of Python: the jobs are long."""
    line = [sys.executable, "-c", WITH_PEAK, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    peak = int(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)


def skseq(*arguments: object) -> tuple[float, float]:
    return measured("-m", "skseq", *arguments, "--quiet")


def comparing_rows() -> Iterator[Row]:
    ours, _ = skseq(TRAIN, TEST)
    theirs, _ = skseq(TRAIN, TEST, "--taggers=baseline,hmm,crfsuite")
    yield timed_row("S1", "skseq on English train and test", "with CRFsuite", theirs, ours, 8)


def tagging_rows(folder: Path) -> Iterator[Row]:
    model, file = folder / "model", folder / "text"
    skseq("train", TRAIN, "-o", model)
    texts, _ = read_paragraphs(TRAIN)

    def tag(megabytes: float, gap: str) -> tuple[float, float]:
        text = gap.join(texts) + gap
        file.write_text(text * max(round(megabytes * 1e6 / len(text.encode())), 1), "utf-8")
        return skseq("tag", model, file)

    _, small_peak = tag(MEGABYTES / 10, "\n\n")
    seconds, peak = tag(MEGABYTES, "\n\n")
    in_python, _ = measured("-c", IN_PYTHON, model, file)
    job = f"skseq tag, {MEGABYTES} MB"
    yield timed_row("S2", job, "predict and write_conllu", in_python, seconds, 1)
    for shape, large in ("paragraphs", peak), ("one line", tag(MEGABYTES, " ")[1]):
        figures = f"{small_peak:.0f} MB", f"{large:.0f} MB", small_peak / large
        yield Row("S2", f"{job} as {shape}: memory", "a tenth of the text", *figures, 0.9)


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    """The command uses one thread here, so ``n_jobs`` makes no difference."""
    skseq("compile")
    if "S1" in ids:
        yield from comparing_rows()
    if "S2" in ids:
        with tempfile.TemporaryDirectory() as folder:
            yield from tagging_rows(Path(folder))
