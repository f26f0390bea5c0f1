"""Texts that the language-model tests share."""

import gzip
import tracemalloc
from functools import cache

import numpy as np


@cache
def ptb(folder, split):
    with gzip.open(folder / f"ptb.{split}.txt.gz", "rt", encoding="utf-8") as lines:
        return [line.split() for line in lines]


@cache
def brown(folder):
    with gzip.open(folder / "brown.tagged.gz", "rt", encoding="utf-8") as lines:
        return [
            [pair.rpartition("/")[0] for pair in line.split()] for line in lines if line.strip()
        ]


def zipf_text(n_sentences, seed=0, n_words=400):
    """Random sentences with a long tail of rare words, each word depending on the one before."""
    rng = np.random.default_rng(seed)
    sentences = []
    for length in rng.integers(1, 12, n_sentences):
        ranks = rng.zipf(1.4, length) % n_words
        ranks[1:] += ranks[:-1] % 3
        sentences.append([f"w{rank}" for rank in ranks])
    return sentences


def write_text(path, sentences):
    path.write_text("".join(" ".join(s) + "\n" for s in sentences), encoding="utf-8")
    return path


def peak_memory(job):
    """The most bytes that a job holds at once."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_same_model(ours, theirs, X):
    assert ours.classes_.tolist() == theirs.classes_.tolist()
    assert ours.n_ngrams_ == theirs.n_ngrams_
    assert ours.score(X) == theirs.score(X)
    np.testing.assert_array_equal(ours.score_samples(X), theirs.score_samples(X))
