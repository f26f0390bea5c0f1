"""The timing method that every benchmark shares."""

import gc
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("SKSEQ_DATA", Path(__file__).parents[3] / "shared" / "data"))
REPEATS = 5


@dataclass
class Row:
    """One line of the report. ``ratio`` and ``target`` are larger when skseq does better."""

    id: str
    job: str
    peer: str
    peer_figure: str
    our_figure: str
    ratio: float
    target: float


def fresh(sentences: list[list[str]]) -> list[list[str]]:
    """Copy sentences into new strings: a string caches its hash, which flatters a repeat."""
    return [[token.encode().decode() for token in sentence] for sentence in sentences]


def race(*sides: Callable[..., Any], inputs: Callable[[], tuple] = tuple) -> list[float]:
    """Return each side's median seconds: warm, taking turns, on new ``inputs()`` for every run."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(1 + REPEATS):
        for side, record in zip(sides, times):
            arguments = inputs()
            gc.collect()
            start = time.perf_counter()
            result = side(*arguments)
            record.append(time.perf_counter() - start)
            del result, arguments
    return [statistics.median(record[1:]) for record in times]


def timed_row(id: str, job: str, peer: str, theirs: float, ours: float, target: float) -> Row:
    """A row for two times in seconds."""
    return Row(id, job, peer, _duration(theirs), _duration(ours), theirs / ours, target)


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
