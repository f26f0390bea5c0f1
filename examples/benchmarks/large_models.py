"""A language model of 175 million tokens, built on disk and then mapped, beside KenLM.

It needs what `language_models` does, Linux, 12 GB of disk, and Debian's ``linux-source-6.1``,
whose C files and manuals are the text. Each side is timed as a whole new process.
"""

import json
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
from harness import Row, fresh, race, timed_row
from language_models import load_kenlm
from shrinking import lower_row, run

from skseq import load, save

SOURCES = Path("/usr/src/linux-source-6.1.tar.xz")
TOKEN = re.compile(r"[A-Za-z]+|[0-9]+|[^\sA-Za-z0-9_]", re.ASCII)
N_TRAIN, N_TEST, LINE = 4_400_000, 25_000, 40
REPEATS = 3
GB = 1e9
# A new process that has its compiled code, and then opens the large model and uses it.
OPENING = """
import json, sys, time, psutil, skseq
def own():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared
def use(lm, words):
    lm.advance(lm.start(), words), lm.suggest(words[:2]), lm.sample(20, random_state=0)
words = "static int foo ( void )".split()
small = skseq.load(sys.argv[1], mmap_mode="r")
small.score_samples([words]), use(small, words)
before, start = own(), time.perf_counter()
lm = skseq.load(sys.argv[2], mmap_mode="r")
lm.score_samples([words])
seconds = time.perf_counter() - start
use(lm, words)
print(json.dumps([seconds, own() - before]))
"""


class Cost(NamedTuple):
    seconds: float
    memory: int  # The most that any one process had of its own, so without mapped files.
    disk: int


def lines() -> Iterator[str]:
    with tarfile.open(SOURCES, "r|xz") as archive:
        for entry in archive:
            if entry.isfile() and entry.name.endswith((".c", ".rst")):
                data = archive.extractfile(entry).read()
                tokens = iter(TOKEN.findall(data.decode()) if data.isascii() else ())
                while line := " ".join(islice(tokens, LINE)):
                    yield line + "\n"


def watch(folder: Path, *command: object) -> Cost:
    """Run a command, and look at its processes and at the disk ten times a second."""
    memory = disk = 0
    start, used = time.perf_counter(), psutil.disk_usage(str(folder)).used
    process = psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in process, *process.children(recursive=True):
                memory = max(memory, (info := each.memory_info()).rss - info.shared)
        disk = max(disk, psutil.disk_usage(str(folder)).used - used)
        time.sleep(0.1)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - start, memory, disk)


class Contest:
    def __init__(self, folder: Path) -> None:
        self.folder, text = folder, lines()
        with open(folder / "all", "w") as file:
            file.writelines(islice(text, N_TRAIN))
        self.test = [line.split() for line in islice(text, N_TEST)]
        for name, n_lines in ("tenth", N_TRAIN // 10), ("little", 2000):
            with open(folder / "all") as whole, open(folder / name, "w") as part:
                part.writelines(islice(whole, n_lines))
        self.train("little", "little.skseq")  # This compiles.

    def train(self, text: str, output: str, prune: str = "0,1,1", jobs: int = 2) -> Cost:
        (self.folder / output).unlink(missing_ok=True)
        options = "--model=lm", "--order=5", f"--prune={prune}", "--memory=1G", f"--jobs={jobs}"
        files = self.folder / text, "-o", self.folder / output
        return watch(self.folder, sys.executable, "-m", "skseq", "train", *files, *options)

    def lmplz(self) -> Cost:
        (self.folder / "arpa").unlink(missing_ok=True)
        files = "-T", self.folder, "--text", self.folder / "all", "--arpa", self.folder / "arpa"
        return watch(self.folder, "lmplz", "-o", 5, "-S", "1G", "--prune", 0, 1, 1, *files)

    @cached_property
    def costs(self) -> list[Cost]:
        """The median cost of lmplz's build and of ours."""
        runs = [(self.lmplz(), self.train("all", "model")) for _ in range(REPEATS)]
        return [Cost(*map(statistics.median, zip(*side))) for side in zip(*runs)]

    @cached_property
    def models(self) -> dict[str, tuple[Path, Path]]:
        """For the plain and the packed kind: the files of a little model and of the large one."""
        plain = self.folder / "little.skseq", self.folder / "model"
        if not plain[1].exists():
            self.train("all", "model")
        packed = self.folder / "little.packed", self.folder / "packed"
        for source, target in zip(plain, packed):
            save(load(source, mmap_mode="r").shrink(bits=8), target)
        return {"": plain, " at 8 bits": packed}


def training(c: Contest) -> Iterator[Row]:
    theirs, ours = c.costs
    job = "pruned 5-gram of 175 M tokens, on two workers"
    yield timed_row("B1", job, "lmplz -S 1G", theirs.seconds, ours.seconds, 2)
    yield lower_row("B1", "its GB in one process", "lmplz", theirs.memory / GB, ours.memory / GB, 1)
    whole = c.train("all", "whole", prune="0")
    (c.folder / "whole").unlink()
    yield lower_row("B1", "the same, not pruned", "the limit", 1.3, whole.memory / GB, 1)
    alone = c.train("all", "model", jobs=1)
    yield timed_row(
        "B1", "the build on one worker", "lmplz -S 1G", theirs.seconds, alone.seconds, 1
    )
    tenth, peer = c.train("tenth", "tenth.skseq"), "a tenth of the text, ten times"
    yield timed_row("B1", "the build", peer, 10 * tenth.seconds, ours.seconds, 1)
    yield lower_row("B1", "its GB of disk", peer, 10 * tenth.disk / GB, ours.disk / GB, 0.9)


def opening(c: Contest) -> Iterator[Row]:
    for (kind, paths), limit in zip(c.models.items(), (1, 0.3)):
        command = [sys.executable, "-c", OPENING, *paths]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(5)]
        seconds, own = map(statistics.median, zip(*runs))
        yield timed_row("B2", f"open it{kind} and score a sentence", "the limit", limit, seconds, 1)
        yield lower_row("B2", f"MB of each process's own{kind}", "the limit", 50, own / 1e6, 1)


def packing(c: Contest) -> Iterator[Row]:
    plain, packed = (load(path, mmap_mode="r") for _, path in c.models.values())
    arpa, trie, peer = c.folder / "arpa", c.folder / "trie", "kenlm's 8-bit trie"
    if not arpa.exists():
        c.lmplz()
    run("build_binary", "-T", c.folder, "-q", 8, "-b", 8, "-a", 255, "trie", arpa, trie)
    score, sizes = load_kenlm(trie).score, (f.stat().st_size for f in (trie, c.folder / "packed"))
    per_ngram = (size / sum(plain.n_ngrams_) for size in sizes)
    yield lower_row("B3", "bytes per n-gram at 8 bits, the large model", peer, *per_ngram, 1)
    log10 = sum(score(" ".join(sentence)) for sentence in c.test)
    perplexities = 10 ** (-log10 / sum(len(s) + 1 for s in c.test)), packed.perplexity(c.test)
    theirs, ours = (100 * abs(each / plain.perplexity(c.test) - 1) for each in perplexities)
    yield lower_row("B3", "% change in its perplexity", peer, theirs, ours, round(theirs / 0.1, 2))
    times = race(
        lambda X: [score(" ".join(sentence)) for sentence in X],
        packed.set_params(n_jobs=1).score_samples,
        inputs=lambda: (fresh(c.test),),
    )
    yield timed_row("B3", "its score_samples", peer, *times, 2)


JOBS = {"B1": training, "B2": opening, "B3": packing}


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder))
        for id in ids:
            yield from JOBS[id](contest)
