"""Making tables small: values are rounded to a codebook, and every array is packed into bits.

Each order has one codebook for its probabilities and one for its weights. Zero and one stay as they
are. The other codes are found by k-means over the logarithms, under one more rule: if the largest
of the values is R times the smallest, none moves by a factor of more than R ^ (1 / (2 ^ bits - 2)).

A word's probability is a product of at most ``order`` values. So it changes by a factor of at most
R ^ (order / (2 ^ bits - 2)), with the largest R of any codebook, and so does a distribution's sum.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from skseq._ngram.markers import START, UNK
from skseq._ngram.querying.packed import PackedArray, Rounded, pack_integers, pack_offsets
from skseq._ngram.querying.states import ROUNDING
from skseq._ngram.querying.tables import VALUES, BackoffTables
from skseq._validation import check_number

# Fewer would leave no code beside zero and one. With more, the codebooks outgrow the codes.
MIN_BITS, MAX_BITS = 2, 16
_ROUNDS = 30
_BINS = 256


def pack(tables: BackoffTables, bits: int) -> BackoffTables:
    """The same n-grams with values of ``bits`` bits, and without counts or links."""
    check_number("bits", bits, MIN_BITS, MAX_BITS, integer=True)
    tables = tables.unpacked()
    trie, importance = tables.trie, _importance(tables)
    arrays: dict[str, Any] = {
        name: _rounded(values, trie.starts, 2 ** int(bits), importance)
        for name in VALUES
        if (values := getattr(tables, name)) is not None
    }
    nodes: Any = pack_integers(trie.words), pack_offsets(trie.first)
    trie = trie._replace(words=nodes[0], first=nodes[1])
    return replace(tables, trie=trie, counts=None, ready_links=None, **arrays)


def _importance(tables: BackoffTables) -> dict[int, np.ndarray]:
    """How much each unigram and bigram counts: one, and one more on average for being used.

    A few of them, such as ". </s>", score much of any text, and their errors would not cancel out.
    """
    trie = tables.trie
    uses = {1: tables.probs[trie.nodes(1)].clip(max=1)}
    uses[1][[START, UNK]] = uses[1].max()  # A new text has more of these than the model says.
    if trie.order > 1:
        uses[2] = uses[1].take(trie.parents(2)) * tables.probs[trie.nodes(2)].clip(max=1)
    return {n: 1 + len(chances) * chances for n, chances in uses.items()}


def _rounded(
    values: np.ndarray, starts: list[int], n_codes: int, importance: dict[int, np.ndarray]
) -> PackedArray:
    codes, books = np.empty(len(values), np.uint32), []
    for n, (begin, stop) in enumerate(pairwise(starts)):
        book, codes[begin:stop] = _coded(values[begin:stop], n_codes, importance.get(n))
        books.append(book)
    book_starts = np.cumsum([0, *map(len, books[:-1])], dtype=np.uint32)
    orders = np.array(starts[1:-1], np.uint32)
    record = Rounded(pack_integers(codes).record, orders, book_starts, np.concatenate(books))
    return PackedArray(record, len(values))


def _coded(
    values: np.ndarray, n_codes: int, importance: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A codebook, and each value's place in it."""
    counts: np.ndarray
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= n_codes:
        return distinct, distinct.searchsorted(values)
    if importance is not None:
        counts = np.bincount(distinct.searchsorted(values), importance)
    # A history with the weight 1 and no children is no state, and rounding must not make it one.
    is_exact = (distinct == 0) | _is_one(distinct)
    exact = np.unique(distinct[is_exact].round())
    logs = _k_means(np.log(distinct[~is_exact]), counts[~is_exact], n_codes - len(exact))
    codes = np.exp((logs[:-1] + logs[1:]) / 2).searchsorted(values)
    for code, value in enumerate(exact, len(logs)):
        codes[_is_one(values) if value else values == 0] = code
    return np.append(np.exp(logs), exact), codes


def _is_one(values: np.ndarray) -> np.ndarray:
    return abs(values - 1) <= ROUNDING


def _k_means(points: np.ndarray, counts: np.ndarray, k: int) -> np.ndarray:
    """At most ``k`` centres for sorted points. Each point has one within a k-th of their span."""
    if len(points) <= k or points[0] == points[-1]:
        return np.unique(points)
    reach = (points[-1] - points[0]) / k
    sizes, sums = np.append(0, counts.cumsum()), np.append(0, (counts * points).cumsum())

    # The best centres are about as dense as the cube root of the points' density. Half start so,
    # and half are spread evenly, which puts every point within reach.
    edges = np.linspace(points[0], points[-1], _BINS + 1)
    density = np.cbrt(np.diff(sizes[[0, *points.searchsorted(edges[1:], "right")]]))
    shares = np.append(0, (density / density.sum() + 1 / _BINS).cumsum()) / 2
    borders = np.interp(np.arange(1, k) / k, shares, edges)
    for _ in range(_ROUNDS):
        cuts = np.unique(np.concatenate([[0, len(points)], points.searchsorted(borders)]))
        means = np.diff(sums[cuts]) / np.diff(sizes[cuts])
        lowest, highest = points[cuts[:-1]], points[cuts[1:] - 1]
        centres = means.clip(highest - reach, lowest + reach).clip(lowest, highest)
        borders = (centres[:-1] + centres[1:]) / 2
    return centres
