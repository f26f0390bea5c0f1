"""Reading the shards' tries as one, which may have more nodes and larger counts than 32 bits hold.

An n-gram's *index* is its place among all those of its order. A seam has the index that the first
of its shards gives it, and its counts are kept here, as no shard has them whole.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skseq._ngram.shards.counting import ADJUSTED, COUNTS, Edge, Level
from skseq._ngram.shards.workshop import Folder


class Seam(NamedTuple):
    at: int
    plain: int
    adjusted: int


class Span(NamedTuple):
    """A run of n-grams of one order, and where a worker finds them."""

    indices: range
    parts: list[tuple[int, slice]]  # Shards, each with some of its nodes.
    seams: list[Seam]

    def read(self, folder: Folder, array: int, dtype: type = np.uint32) -> np.ndarray:
        parts = [folder.read(f"shard-{shard}", array, nodes) for shard, nodes in self.parts]
        return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)

    def counts(self, folder: Folder, adjusted: bool = False) -> np.ndarray:
        counts = self.read(folder, ADJUSTED if adjusted else COUNTS, np.int64)
        for seam in self.seams:
            counts[seam.at - self.indices.start] = seam.adjusted if adjusted else seam.plain
        return counts


class JoinedOrder:
    """The n-grams of one order, in all the shards that have been added."""

    def __init__(self) -> None:
        self.levels: list[Level] = []
        self.bounds = [0]  # Shard s is the first to have those from bounds[s] up to bounds[s + 1].
        self.n_opening = 0
        self._seams: list[Seam] = []
        self._last: Edge | None = None  # All that is known so far of the last n-gram.

    @property
    def size(self) -> int:
        return self.bounds[-1]

    def add(self, level: Level) -> None:
        if level.opens_with_seam:
            self._add_to_last(level.edges[0])
        n_new = level.nodes.stop - level.nodes.start - level.opens_with_seam
        if n_new:
            self._last = level.edges[1]
        if level.n_opening:
            self.n_opening += level.n_opening - level.opens_with_seam
        self.bounds.append(self.size + n_new)
        self.levels.append(level._replace(edges=()))

    def _add_to_last(self, edge: Edge) -> None:
        assert self._last is not None
        times, before = self._last.times + edge.times, np.union1d(self._last.before, edge.before)
        self._last = Edge(times, before)
        if self._seams and self._seams[-1].at == self.size - 1:
            self._seams.pop()
        self._seams.append(Seam(self.size - 1, times, len(before) or times))

    def index(self, shard: int, node: int) -> int:
        level = self.levels[shard]
        return self.bounds[shard] + node - level.nodes.start - level.opens_with_seam

    def span(self, first: int, stop: int) -> Span:
        parts = []
        for shard in range(bisect_right(self.bounds, first) - 1, bisect_left(self.bounds, stop)):
            low, high = max(first, self.bounds[shard]), min(stop, self.bounds[shard + 1])
            shift = self.index(shard, 0)
            if low < high:
                parts.append((shard, slice(low - shift, high - shift)))
        seams = self._seams[bisect_left(self._seams, (first,)) : bisect_left(self._seams, (stop,))]
        return Span(range(first, stop), parts, seams)


def join(shards: Iterable[list[Level]], order: int) -> list[JoinedOrder]:
    orders = [JoinedOrder() for _ in range(order)]
    for levels in shards:
        for joined, level in zip(orders, levels):
            joined.add(level)
    return orders
