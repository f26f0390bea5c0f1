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
import time
import tracemalloc
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, partial
from itertools import pairwise
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import kenlm
from harness import DATA, Row, fresh, race, timed_row

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, WordClusterer

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
BEAM = 64
CORPORA = ("PTB", "GCIDE")
# lmplz refuses these in its input, so both sides get them under another spelling.
RESPELT = {"<unk>": "<UNKNOWN>", "<s>": "<START>", "</s>": "<END>"}


class PerplexityRow(NamedTuple):
    model: str
    published: float | None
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


def single_sentences(c: Contest) -> Iterator[Row]:
    score, score_samples = c.theirs.score, c.ours.score_samples
    times = race(
        lambda X: [score(" ".join(sentence)) for sentence in X],
        lambda X: [score_samples([sentence]) for sentence in X],
        inputs=lambda: (fresh(c.test),),
    )
    times = [seconds / len(c.test) for seconds in times]
    yield c.row("L8", "score_samples, one sentence in each call", "kenlm score", times, 0.5)


def decoder_steps(c: Contest) -> Iterator[Row]:
    """Each of 64 hypotheses reads its own stretch of the test text."""
    tokens = [word for sentence in c.test for word in sentence]
    n_steps = len(tokens) // BEAM
    steps = [tokens[i : n_steps * BEAM : n_steps] for i in range(n_steps)]

    def theirs(steps: list[list[str]]) -> None:
        states, after = ([kenlm.State() for _ in range(BEAM)] for _ in range(2))
        for state in states:
            c.theirs.BeginSentenceWrite(state)
        score = c.theirs.BaseScore
        for words in steps:
            _ = [score(state, word, new) for state, word, new in zip(states, words, after)]
            states, after = after, states

    def ours(steps: list[list[str]]) -> None:
        states, advance = c.ours.start(), c.ours.advance
        for words in steps:
            _, states = advance(states, words)

    times = [seconds / n_steps for seconds in race(theirs, ours, inputs=lambda: (fresh(steps),))]
    yield c.row("L9", f"advance, {BEAM} states in each call", "kenlm BaseScore", times, 2)


def mixtures(c: Contest) -> Iterator[Row]:
    members = [c.ours, NGramLanguageModel(order=2).fit(c.train)]
    mixture = LanguageModelMixture(members, weights=[0.7, 0.3]).fit([])
    beginnings = [sentence[: i % 10] for i, sentence in enumerate(c.test[:1000])]
    jobs = {
        "predict": methodcaller("predict", beginnings),
        "sample": methodcaller("sample", 100, random_state=0),
    }
    for name, job in jobs.items():
        times = race(lambda job=job: list(map(job, members)), partial(job, mixture))
        yield c.row("L10", f"a mixture's {name}", "its members, added up", times, 0.5)


def clustering(c: Contest) -> Iterator[Row]:
    times = race(c.lmplz, WordClusterer(100).fit, inputs=lambda: (fresh(c.train),))
    yield c.row("L11", "WordClusterer(100) fit", "lmplz, as a clock", times, 3)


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
    "L8": (single_sentences, ["PTB"]),
    "L9": (decoder_steps, ["PTB"]),
    "L10": (mixtures, ["PTB"]),
    "L11": (clustering, ["PTB"]),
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
    yield from _mixture_rows()
    yield PerplexityRow(
        "class bigrams, 100 classes, training text", None, None, _class_bigrams(c.train)
    )


def _mixture_rows() -> Iterator[PerplexityRow]:
    """The manual's recipe. The weights are learned on the validation text."""
    train, valid, test = (read(DATA / f"ptb.{s}.txt.gz") for s in ("train", "valid", "test"))
    start = time.perf_counter()
    classes = [ClassLanguageModel(n, order=7) for n in (100, 150, 200, 300, 400, 500, 700, 1000)]
    members = [model.fit(train) for model in [NGramLanguageModel(order=5), *classes]]
    cached = LanguageModelMixture(members, cache=True).fit(valid)
    seconds = time.perf_counter() - start
    plain = LanguageModelMixture(members).fit(valid)
    yield PerplexityRow("order 5 and eight class models", 126.3, None, plain.perplexity(test))
    name = f"the same with a cache, fitted in {seconds:.0f} s"
    yield PerplexityRow(name, 115.6, None, cached.perplexity(test))


def _class_bigrams(X: list[list[str]]) -> float:
    """The perplexity that the exchange algorithm lowers, from the classes that it found."""
    rows = [["edge", *row, "edge"] for row in WordClusterer(100).fit_transform(X)]
    pairs = Counter(pair for row in rows for pair in pairwise(row))
    classes = Counter(label for row in rows for label in row[1:])
    words = Counter(word for sentence in X for word in [*sentence, "</s>"])
    cells, sizes, counts = (
        sum(n * math.log(n) for n in c.values()) for c in (pairs, classes, words)
    )
    return math.exp(-(cells - 2 * sizes + counts) / words.total())
