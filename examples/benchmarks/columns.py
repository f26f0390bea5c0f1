"""Each estimator on the columns of data frames, against the same call on lists."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import datasets
import polars as pl
import pyarrow as pa
from harness import DATA, Row, race, timed_row

import skseq
from skseq.datasets import read_conllu

KINDS: dict[str, Callable[[list], Any]] = {
    "Arrow": pa.array,
    "Polars": pl.Series,
    "datasets": lambda rows: datasets.Dataset.from_dict({"rows": rows})["rows"],
}


def column_rows(job: str, call: Callable[..., Any], *inputs: list) -> Iterator[Row]:
    sides = [inputs, *([make(rows) for rows in inputs] for make in KINDS.values())]
    on_lists, *times = race(*(lambda side=side: call(*side) for side in sides))
    for kind, seconds in zip(KINDS, times):
        yield timed_row("A1", f"{job}, {kind}", "lists", on_lists, seconds, 1.2)


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    X, y = read_conllu(DATA / "en_ewt-ud-train.conllu.gz")
    X_test, y_test = read_conllu(DATA / "en_ewt-ud-test.conllu.gz")
    baseline, hmm = skseq.MostFrequentTagBaseline(), skseq.HMMTagger(n_jobs=n_jobs)
    yield from column_rows("MostFrequentTagBaseline fit", baseline.fit, X, y)
    yield from column_rows("MostFrequentTagBaseline predict", baseline.predict, X_test)
    yield from column_rows("HMMTagger fit", hmm.fit, X, y)
    yield from column_rows("HMMTagger predict", hmm.predict, X_test)
    yield from column_rows("CRFTagger predict", skseq.CRFTagger().fit(X, y).predict, X_test)
    y_pred = list(hmm.predict(X_test))
    yield from column_rows("token_accuracy", skseq.metrics.token_accuracy, y_test, y_pred)

    model = skseq.NGramLanguageModel(n_jobs=n_jobs)
    yield from column_rows("NGramLanguageModel fit", model.fit, X)
    yield from column_rows("NGramLanguageModel score_samples", model.score_samples, X_test)
    classifier, halves = skseq.LanguageModelClassifier(), [2 * i // len(X) for i in range(len(X))]
    yield from column_rows("LanguageModelClassifier fit", lambda X: classifier.fit(X, halves), X)
    yield from column_rows("LanguageModelClassifier predict", classifier.predict, X_test)
    yield from column_rows(
        "WordClusterer transform", skseq.WordClusterer().fit(X).transform, X_test
    )
