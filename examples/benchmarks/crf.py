"""Speed of the CRF beside sklearn-crfsuite, which is given the same features in plain Python."""

import re
import time
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from corpora import load
from harness import Row, fresh, race, timed_row
from sklearn_crfsuite import CRF

from skseq import CRFTagger, crf_features


@lru_cache(1 << 13)
def spelling(word: str) -> tuple[str, list[str]]:
    """The word's shape, and the features that need no neighbour."""
    pattern = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    lower, shape, length = word.lower(), re.sub(r"(.)\1+", r"\1", pattern), min(len(word), 8)
    sizes = range(1, min(len(lower), 5) + 1)
    return shape, [
        "bias",
        f"word={word}",
        f"lower={lower}",
        f"shape={shape}",
        f"length={length}",
        *[f"suffix={lower[-n:]}" for n in sizes],
        *[f"prefix={lower[:n]}" for n in sizes],
        *[f"long suffix={lower[-n:]}" for n in (6, 7) if n <= len(lower)],
        *([f"long prefix={lower[:6]}"] if len(lower) >= 6 else []),
        f"cased prefix={word[:3]}",
        f"ends={lower[:3]} {lower[-2:]}",
        f"pattern={pattern[:6]}",
        f"shape suffix={shape} {lower[-2:]}",
        f"prefix length={lower[:1]} {length}",
        f"suffix length={lower[-1:]} {length}",
    ]


def features(words: list[str]) -> list[list[str]]:
    spellings = list(map(spelling, words))
    lower = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *[shape for shape, _ in spellings], "</s>", "</s>"]
    return [
        [
            *own,
            f"first={i == 0} {shape}",
            f"shape-2={shapes[i]}",
            f"shape-1={shapes[i + 1]}",
            f"shape+1={shapes[i + 3]}",
            f"shape+2={shapes[i + 4]}",
            f"shapes={shapes[i + 1]} {shape} {shapes[i + 3]}",
            f"word-2={a}",
            f"word-1={b}",
            f"word+1={d}",
            f"word+2={e}",
            f"suffix-1={b[-3:]}",
            f"suffix+1={d[-3:]}",
            f"pair-1={b} {c}",
            f"pair+1={c} {d}",
            f"pair-2={a} {b}",
            f"pair+2={d} {e}",
            f"around={b} {d}",
            f"word-1 shape={b} {shape}",
            f"shape word+1={shape} {d}",
        ]
        for i, (shape, own) in enumerate(spellings)
        for a, b, c, d, e in [lower[i : i + 5]]
    ]


@cache
def fit_crfsuite() -> tuple[CRF, float]:
    """CRFsuite's L-BFGS with the settings that skseq gives it. It is too slow to time twice."""
    X, y, _, _ = load("English UPOS")
    assert all(list(map(set, features(s))) == list(map(set, crf_features(s))) for s in X[:200])
    start = time.process_time()
    peer = CRF(c1=0.01, c2=0.02, max_iterations=100, all_possible_transitions=True)
    return peer.fit(map(features, X), y), time.process_time() - start


def rows(n_jobs: int, wanted: Collection[str]) -> Iterator[Row]:
    """Neither side uses a second thread."""
    X, y, X_test, _ = load("English UPOS")
    (peer, peer_seconds), tagger = fit_crfsuite(), CRFTagger().fit(X, y)
    if "C1" in wanted:
        (ours,) = race(lambda X: CRFTagger().fit(X, y), inputs=lambda: (fresh(X),))
        yield timed_row("C1", "Fit a CRF, English", "CRFsuite L-BFGS", peer_seconds, ours, 15)
    if "C2" in wanted:
        times = race(
            lambda X: peer.predict(map(features, X)),
            tagger.predict,
            inputs=lambda: (spelling.cache_clear() or fresh(X_test),),
        )
        yield timed_row("C2", "Tag with a CRF, English", "sklearn-crfsuite", *times, 10)
