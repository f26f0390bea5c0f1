"""SmoothingSearchCV against GridSearchCV, in five folds and with equal scores."""

import gzip
from collections.abc import Iterator

import numpy as np
from corpora import load
from harness import DATA, Row, race, timed_row
from sklearn.model_selection import GridSearchCV

from skseq import HMMTagger, NGramLanguageModel, SmoothingSearchCV, lambda_grid

LAMBDAS = {"lambdas": lambda_grid(3, step=0.1)}
SMOOTHERS = [
    "add_k",
    "interpolation",
    "witten_bell",
    "absolute",
    "katz",
    "kneser_ney",
    "stupid_backoff",
]
TRIGRAM = NGramLanguageModel()
# Each row's job, estimator, grid and target.
SEARCHES = {
    "G1": ("Trigram on PTB, 36 lambdas", TRIGRAM, LAMBDAS, 8),
    "G2": ("Trigram on PTB, 36 values of k", TRIGRAM, {"k": np.logspace(-4, 0, 36)}, 8),
    "G3": ("Trigram on PTB, 36 discounts", TRIGRAM, {"discount": np.linspace(0.1, 1, 36)}, 4),
    "G4": ("Trigram on PTB, 7 smoothers", TRIGRAM, {"smoothing": SMOOTHERS}, 4),
    "G5": (
        "Textbook HMM on English, 10 values of k",
        HMMTagger.textbook(),
        {"k": np.logspace(-6, 0, 10)},
        4,
    ),
    "G6": ("HMM on English, 36 lambdas", HMMTagger(), LAMBDAS, 1.8),
}


def sentences_for(estimator: object) -> tuple:
    if estimator is not TRIGRAM:
        return load("English UPOS")[:2]
    with gzip.open(DATA / "ptb.train.txt.gz", "rt", encoding="utf-8") as lines:
        return ([line.split() for line in lines],)


def row(id: str, n_jobs: int) -> Row:
    job, estimator, grid, target = SEARCHES[id]
    data = sentences_for(estimator)
    theirs, ours = (
        kind(estimator, grid, n_jobs=n_jobs) for kind in (GridSearchCV, SmoothingSearchCV)
    )
    times = race(theirs.fit, ours.fit, inputs=lambda: data)
    for name, column in theirs.cv_results_.items():
        if name.endswith("test_score"):
            np.testing.assert_array_equal(ours.cv_results_[name], column)
    return timed_row(id, job, "GridSearchCV", *times, target)


def rows(n_jobs: int, ids: list[str]) -> Iterator[Row]:
    return (row(id, n_jobs) for id in ids)
