"""Speed of the HMM taggers beside NLTK's TnT, rustling and hmmlearn."""

import logging
import tracemalloc
import warnings
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np
from corpora import load
from harness import Row, fresh, race, timed_row
from hmmlearn.hmm import CategoricalHMM
from nltk.tag.tnt import TnT
from rustling.hmm import HiddenMarkovModel
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from skseq import BaumWelchTagger, HMMTagger

ENGLISH = "English UPOS"
ITERATIONS = 20

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def count(sentences: list[list[str]]) -> int:
    return sum(map(len, sentences))


def train_tnt(pairs: list[list[tuple[str, str]]]) -> TnT:
    tagger = TnT()
    tagger.train(pairs)
    return tagger


def paired(X: list[list[str]], y: list[list[str]]) -> list[list[tuple[str, str]]]:
    return [list(zip(words, tags)) for words, tags in zip(X, y)]


class Rustling(BaseEstimator):
    """rustling's HMM as a scikit-learn estimator. It numbers its states in order of their names."""

    def __init__(self, k: float = 1e-6) -> None:
        self.k = k

    def fit(self, X, y):
        self.tags_ = sorted({tag for tags in y for tag in tags})
        self.model_ = HiddenMarkovModel(n_states=len(self.tags_), gamma=self.k)
        self.model_.fit(X, y)
        return self

    def score(self, X, y):
        rows = zip(self.model_.predict(X), y)
        return sum(self.tags_[i] == tag for ids, tags in rows for i, tag in zip(ids, tags)) / count(
            y
        )


def t1(n_jobs: int) -> Iterator[Row]:
    X, y, _, _ = load(ENGLISH)

    def inputs():
        words, tags = fresh(X), fresh(y)
        return words, tags, paired(words, tags)

    times = race(
        lambda X, y, pairs: train_tnt(pairs),
        lambda X, y, pairs: HMMTagger(n_jobs=n_jobs).fit(X, y),
        inputs=inputs,
    )
    yield timed_row("T1", "HMMTagger() fit", "NLTK TnT", *times, 4)


def t2_t6(n_jobs: int) -> Iterator[Row]:
    X, y, X_test, _ = load(ENGLISH)
    tnt, ours = train_tnt(paired(X, y)), HMMTagger(n_jobs=n_jobs).fit(X, y)
    times = race(tnt.tagdata, ours.predict, inputs=lambda: (fresh(X_test),))
    yield timed_row("T2", "HMMTagger() predict", "NLTK TnT", *times, 12)

    short = [sentence for sentence in X_test if len(sentence) == 12]
    times = race(
        lambda X: [tnt.tag(sentence) for sentence in X],
        lambda X: [ours.predict([sentence]) for sentence in X],
        inputs=lambda: (fresh(short * 10),),
    )
    each = (seconds / len(short * 10) for seconds in times)
    yield timed_row("T6", "one 12-token sentence a call", "NLTK TnT", *each, 4)


def t3(n_jobs: int) -> Iterator[Row]:
    X, y, _, _ = load(ENGLISH)
    times = race(
        lambda X, y: HiddenMarkovModel(n_states=17, gamma=1e-6).fit(X, y),
        lambda X, y: HMMTagger.textbook(n_jobs=n_jobs).fit(X, y),
        inputs=lambda: (fresh(X), fresh(y)),
    )
    yield timed_row("T3", "textbook() fit", "rustling", *times, 2)


def t4(n_jobs: int) -> Iterator[Row]:
    for name, target, n_sentences in (
        (ENGLISH, 2, None),
        ("English XPOS", 5, None),
        ("Turkish UPOS+FEATS", 20, 200),
    ):
        X, y, X_test, _ = load(name)
        theirs, ours = Rustling().fit(X, y).model_, HMMTagger.textbook(n_jobs=n_jobs).fit(X, y)
        test = X_test[:n_sentences]
        times = race(theirs.predict, ours.predict, inputs=lambda test=test: (fresh(test),))
        yield timed_row(
            "T4", f"textbook() predict, {len(ours.classes_)} tags", "rustling", *times, target
        )


def t5(n_jobs: int) -> Iterator[Row]:
    for name in "Brown", "Turkish UPOS+FEATS":
        corpora = load(ENGLISH), load(name)
        taggers = HMMTagger(n_jobs=n_jobs), HMMTagger(n_jobs=n_jobs)
        fits = race(
            lambda data, _: taggers[0].fit(*data),  # noqa: B023
            lambda _, data: taggers[1].fit(*data),  # noqa: B023
            inputs=lambda corpora=corpora: [(fresh(c[0]), fresh(c[1])) for c in corpora],
        )
        predictions = race(
            lambda X, _: taggers[0].predict(X),  # noqa: B023
            lambda _, X: taggers[1].predict(X),  # noqa: B023
            inputs=lambda corpora=corpora: [fresh(c[2]) for c in corpora],
        )
        tags = f"{len(taggers[1].classes_)} tags"
        for job, times, part in ("fit", fits, 0), ("predict", predictions, 2):
            a_token = (seconds / count(c[part]) for seconds, c in zip(times, corpora))
            yield timed_row(
                "T5", f"HMMTagger() {job} a token, {tags}", "itself, 17 tags", *a_token, 0.1
            )

        tracemalloc.start()
        HMMTagger(n_jobs=n_jobs).fit(*corpora[1][:2]).predict(corpora[1][2])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(
            "T5", f"peak memory, {tags}", "the limit", "1 GB", f"{peak / 1e9:.2f} GB", 1e9 / peak, 1
        )


@cache
def english_ids() -> tuple[np.ndarray, list[int]]:
    X = load(ENGLISH)[0]
    ids: dict[str, int] = {}
    flat = [ids.setdefault(word, len(ids)) for sentence in X for word in sentence]
    return np.array(flat)[:, None], list(map(len, X))


def h1(n_jobs: int) -> Iterator[Row]:
    """Whole fits over their iterations; ours include reading strings and the spelling model."""
    X = load(ENGLISH)[0]
    for n_states in 17, 49:
        theirs = CategoricalHMM(
            n_states, n_iter=ITERATIONS, tol=-np.inf, implementation="scaling", random_state=0
        )
        ours = BaumWelchTagger(
            n_states=n_states, max_iter=ITERATIONS, tol=0, random_state=0, n_jobs=n_jobs
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            times = race(
                lambda X, m=theirs: m.fit(*english_ids()), ours.fit, inputs=lambda: (fresh(X),)
            )
        each = (seconds / ITERATIONS for seconds in times)
        yield timed_row("H1", f"Baum-Welch iteration, {n_states} states", "hmmlearn", *each, 10)


def h2(n_jobs: int) -> Iterator[Row]:
    X, y, X_test, _ = load(ENGLISH)
    ours, theirs = (
        HMMTagger.textbook(n_jobs=n_jobs).fit(X, y),
        CategoricalHMM(17, implementation="scaling"),
    )
    transitions = ours.transition_matrix().values
    theirs.startprob_, theirs.transmat_ = transitions[0], transitions[1:]
    theirs.emissionprob_ = ours.emission_matrix().values
    unknown = len(ours.vocabulary_)
    ids = np.array([[ours.vocabulary_.get(word, unknown)] for words in X_test for word in words])
    lengths = list(map(len, X_test))
    for job, their_method, our_method, target in (
        ("posteriors", theirs.predict_proba, ours.predict_proba, 4),
        ("forward", theirs.score, ours.score_samples, 3),
    ):
        times = race(
            lambda X, f=their_method: f(ids, lengths), our_method, inputs=lambda: (fresh(X_test),)
        )
        yield timed_row("H2", f"textbook() {job}", "hmmlearn, from ids", *times, target)


def e1(n_jobs: int) -> Iterator[Row]:
    X, y, _, _ = load(ENGLISH)
    grid = {"k": np.logspace(-6, 0, 10).tolist()}
    searches = (
        GridSearchCV(model, grid, cv=5) for model in (Rustling(), HMMTagger.textbook(n_jobs=n_jobs))
    )
    times = race(*(search.fit for search in searches), inputs=lambda: (fresh(X), fresh(y)))
    yield timed_row("E1", "GridSearchCV, 10 × 5 fits", "rustling", *times, 2)


JOBS = {"T1": t1, "T2 T6": t2_t6, "T3": t3, "T4": t4, "T5": t5, "H1": h1, "H2": h2, "E1": e1}


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    for names, job in JOBS.items():
        if set(names.split()) & set(ids):
            yield from job(n_jobs)
