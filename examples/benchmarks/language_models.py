"""NGramLanguageModel beside KenLM: speed, memory and perplexity.

It needs the ``kenlm`` module, KenLM's ``lmplz`` and ``build_binary`` on the PATH, the Penn Treebank
in SKSEQ_DATA, and Debian's ``dict-gcide``.
"""

import gc
import gzip
import heapq
import math
import subprocess
import tempfile
import tracemalloc
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import kenlm
from harness import DATA, Row, fresh, race, timed_row

from skseq import NGramLanguageModel

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
CORPORA = ("PTB", "GCIDE")
# lmplz refuses these in its input, so both sides get them under another spelling.
RESPELT = {"<unk>": "<UNKNOWN>", "<s>": "<START>", "</s>": "<END>"}


class PerplexityRow(NamedTuple):
    model: str
    published: float
    lmplz: float | None
    ours: float


def read(path: Path, encoding: str = "utf-8") -> list[list[str]]:
    with gzip.open(path, "rt", encoding=encoding) as lines:
        return [[RESPELT.get(w, w) for w in words] for words in map(str.split, lines) if words]


def load_kenlm(path: Path) -> kenlm.Model:
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(path), config)


class Contest:
    """One corpus, with each side's model of it built when a row first asks."""

    def __init__(self, name: str, folder: str, n_jobs: int, order: int = 5) -> None:
        self.name, self.n_jobs, self.order = name, n_jobs, order
        if name == "PTB":
            self.train, self.test = (read(DATA / f"ptb.{s}.txt.gz") for s in ("train", "test"))
        else:
            self.train = read(GCIDE, "latin-1")
            self.test = self.train[19::20]
            del self.train[19::20]
        self.text, self.arpa, self.binary = (Path(folder, f) for f in ("text", "arpa", "binary"))
        self.text.write_text("".join(" ".join(s) + "\n" for s in self.train), encoding="utf-8")

    def estimator(self) -> NGramLanguageModel:
        return NGramLanguageModel(order=self.order, n_jobs=self.n_jobs)

    def lmplz(self, *_: object) -> None:
        files = ["-T", self.text.parent, "--text", self.text, "--arpa", self.arpa]
        command = ["lmplz", "-o", str(self.order), "-S", "2G", *files]
        subprocess.run(command, check=True, capture_output=True)

    def build_kenlm(self) -> kenlm.Model:
        self.lmplz()
        self.binary.unlink(missing_ok=True)  # An earlier model may still have it mapped.
        subprocess.run(["build_binary", self.arpa, self.binary], check=True, capture_output=True)
        return load_kenlm(self.binary)

    @cached_property
    def theirs(self) -> kenlm.Model:
        return self.build_kenlm()

    @cached_property
    def ours(self) -> NGramLanguageModel:
        return self.estimator().fit(self.train)

    def row(self, id: str, job: str, peer: str, times: list[float], target: float) -> Row:
        return timed_row(id, f"{job}, {self.name}", peer, *times, target)


def fitting(c: Contest) -> Iterator[Row]:
    times = race(c.lmplz, lambda X: c.estimator().fit(X), inputs=lambda: (fresh(c.train),))
    yield c.row("L1", "Kneser-Ney 5-gram fit from token lists", "lmplz", times, 2)


def file_to_query(c: Contest) -> Iterator[Row]:
    times = race(
        lambda: c.build_kenlm().score(" ".join(c.test[0])),
        lambda: c.estimator().fit_files([c.text]).score_samples(c.test[:1]),
    )
    yield c.row("L2", "text file to first query", "lmplz + build_binary", times, 3)


def sentence_scores(c: Contest) -> Iterator[Row]:
    score = c.theirs.score
    times = race(
        lambda X: [score(" ".join(sentence)) for sentence in X],
        c.ours.score_samples,
        inputs=lambda: (fresh(c.test),),
    )
    yield c.row("L3", "score_samples, 5-gram", "kenlm score", times, 2)


def token_scores(c: Contest) -> Iterator[Row]:
    full_scores = c.theirs.full_scores
    times = race(
        lambda X: [[entry[0] for entry in full_scores(" ".join(sentence))] for sentence in X],
        c.ours.token_log_probs,
        inputs=lambda: (fresh(c.test),),
    )
    yield c.row("L4", "per-token log probabilities", "kenlm full_scores", times, 4)


def arpa_files(c: Contest) -> Iterator[Row]:
    times = race(c.lmplz, lambda: c.ours.to_arpa(c.arpa.with_name("ours")))
    yield c.row("L5", "ARPA write, 5-gram", "all of lmplz", times, 1)
    times = race(lambda: load_kenlm(c.arpa), lambda: NGramLanguageModel.from_arpa(c.arpa))
    yield c.row("L5", "ARPA read, 5-gram", "kenlm.Model", times, 1)


def suggestions(c: Contest) -> Iterator[Row]:
    model, words = c.theirs, [*c.ours.vocabulary_, "</s>"]

    def score_every_word(beginning: list[str]) -> list[str]:
        state, after = kenlm.State(), kenlm.State()
        model.BeginSentenceWrite(state)
        for word in beginning:
            model.BaseScore(state, word, after)
            state, after = after, state
        return heapq.nlargest(5, words, key=lambda word: model.BaseScore(state, word, after))

    beginnings = [sentence[: i % 5] for i, sentence in enumerate(c.test[:: len(c.test) // 10])]
    times = race(
        lambda X: list(map(score_every_word, X)),
        lambda X: list(map(c.ours.suggest, X)),
        inputs=lambda: (fresh(beginnings),),
    )
    times = [seconds / len(beginnings) for seconds in times]
    yield c.row("L6", "suggest, top 5", "kenlm on every word", times, 1000)


def memory(c: Contest) -> Iterator[Row]:
    """The ratio here is the budget over what was used."""
    c.estimator().fit(c.test).score(c.test)  # Loading the kernels is no part of a model.
    tracemalloc.start()
    model = c.estimator().fit(c.train)
    model.score(c.test)
    gc.collect()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size = held / sum(model.n_ngrams_)
    job = f"5-gram with counts, {c.name}"
    yield Row("L7", f"memory per n-gram, {job}", "budget", "32 B", f"{size:.1f} B", 32 / size, 1)
    yield Row(
        "L7", f"peak of fit, {job}", "budget", "1.2 GB", f"{peak / 1e9:.2f} GB", 1.2e9 / peak, 1
    )


JOBS = {
    "L1": (fitting, CORPORA),
    "L2": (file_to_query, CORPORA),
    "L3": (sentence_scores, CORPORA),
    "L4": (token_scores, CORPORA),
    "L5": (arpa_files, ["PTB"]),
    "L6": (suggestions, ["GCIDE"]),
    "L7": (memory, ["GCIDE"]),
}


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    for name in CORPORA:
        if jobs := [job for id, (job, names) in JOBS.items() if id in ids and name in names]:
            with tempfile.TemporaryDirectory() as folder:
                contest = Contest(name, folder, n_jobs)
                for job in jobs:
                    yield from job(contest)


def accuracy_rows() -> Iterator[PerplexityRow]:
    """Penn Treebank test perplexities, beside those of Mikolov's thesis (2012, table 4.1)."""
    with tempfile.TemporaryDirectory() as folder:
        for order, published in (3, 148.3), (5, 141.2):
            c = Contest("PTB", folder, 1, order)
            log10 = math.fsum(c.theirs.score(" ".join(sentence)) for sentence in c.test)
            theirs = 10 ** (-log10 / sum(len(sentence) + 1 for sentence in c.test))
            name = f"modified Kneser-Ney, order {order}"
            yield PerplexityRow(name, published, theirs, c.ours.perplexity(c.test))
    for name, prune in ("Katz, order 3", None), ("Katz, order 3, prune=(0, 0, 1)", (0, 0, 1)):
        katz = NGramLanguageModel(smoothing="katz", prune=prune).fit(c.train)
        yield PerplexityRow(name, 165.2, None, katz.perplexity(c.test))
