"""The readers against the conllu package, and the baseline against a dict of counters."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import conllu
from harness import DATA, Row, fresh, race, timed_row

from skseq import MostFrequentTagBaseline
from skseq.datasets import read_conllu

TRAIN, TEST = DATA / "en_ewt-ud-train.conllu.gz", DATA / "en_ewt-ud-test.conllu.gz"


def read_with_conllu() -> tuple[list, list]:
    X, y = [], []
    with gzip.open(TRAIN, "rt", encoding="utf-8") as file:
        for sentence in conllu.parse_incr(file):
            words = [word for word in sentence if isinstance(word["id"], int)]
            X.append([word["form"] for word in words])
            y.append([word["upos"] for word in words])
    return X, y


def fit_counters(X: list, y: list) -> dict[str, str]:
    counts: dict[str, Counter] = defaultdict(Counter)
    for words, tags in zip(X, y):
        for word, tag in zip(words, tags):
            counts[word][tag] += 1
    return {word: tags.most_common(1)[0][0] for word, tags in counts.items()}


def baseline_rows() -> Iterator[Row]:
    X, y = read_conllu(TRAIN)
    times = race(fit_counters, MostFrequentTagBaseline().fit, inputs=lambda: (fresh(X), fresh(y)))
    yield timed_row("T7", "MostFrequentTagBaseline fit", "a Counter a word", *times, 2)

    best, model = fit_counters(X, y), MostFrequentTagBaseline().fit(X, y)
    X_test, _ = read_conllu(TEST)

    def look_up(X: list) -> list:
        return [[best.get(word, "NOUN") for word in words] for words in X]

    assert look_up(X_test) == model.predict(X_test)
    times = race(look_up, model.predict, inputs=lambda: (fresh(X_test),))
    yield timed_row("T7", "MostFrequentTagBaseline predict", "dict.get", *times, 0.8)


def rows(n_jobs: int, ids: Collection[str]) -> Iterator[Row]:
    """Nothing here uses threads, so ``n_jobs`` makes no difference."""
    if "T7" in ids:
        yield from baseline_rows()
    if "E2" in ids:
        yield from reader_rows()


def reader_rows() -> Iterator[Row]:
    assert read_with_conllu() == read_conllu(TRAIN)
    times = race(read_with_conllu, lambda: read_conllu(TRAIN))
    yield timed_row("E2", "read_conllu, English train", "conllu", *times, 15)
