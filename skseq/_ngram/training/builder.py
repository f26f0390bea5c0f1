"""Building a trie, by sorting the n-grams of one order after another.

An n-gram is a pair of numbers here: its history's index, and its last word. Two counting sorts,
by word and then by history, put the pairs in order in linear time. Each kernel does one piece of
one pass, so that Ctrl-C is noticed however large the text is.
"""

from collections.abc import Iterator

import numpy as np
from numpy import uint32, uint64

from skseq._native.jit import kernel
from skseq._native.simd import prefetch
from skseq._ngram.querying.trie import MAX_COUNT, NGramTrie

_PIECE = 1 << 21
_AHEAD = 24  # How many items ahead a scattering loop asks for the memory that it will need.
# While it is sorted, an item is 64 bits: a history or a word, above its place in the input.
_HALF = uint64(32)


class TrieBuilder:
    """Builds a trie one order at a time, starting from the unigrams.

    A shard's trie has only the ``unigrams`` that its n-grams can open with.
    """

    def __init__(self, n_words: int, unigrams: range | None = None) -> None:
        unigrams = unigrams or range(n_words)
        self._n_words = n_words
        self._words = [
            np.zeros(1, np.uint32),
            np.arange(unigrams.start, unigrams.stop, dtype=np.uint32),
        ]
        self._first = [np.ones(1, np.uint32)]
        self._starts = [0, 1, len(unigrams) + 1]

    def add_order(self, parents: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, int]:
        """Add n-grams, given by their history's index in the last order and their last word.

        They may come in any order and repeat. Returns each one's index in the new order, and
        how many distinct ones there are.
        """
        n_items, n_nodes = len(words), self._starts[-1]
        if n_nodes + n_items > MAX_COUNT:
            raise ValueError(f"A model holds at most {MAX_COUNT:,} n-grams. Lower its order.")
        word_bounds = _bucket_bounds(words, self._n_words)
        parent_bounds = _bucket_bounds(parents, len(self._words[-1]))
        by_word, by_parent = np.empty((2, n_items + 1), np.uint64)
        word_places, parent_places = word_bounds[:-1].copy(), parent_bounds[:-1].copy()
        for begin, stop in _pieces(n_items):
            _sort_by_word(parents, words, word_places, by_word, begin, stop)
        for begin, stop in _pieces(n_items):
            _sort_by_parent(by_word, word_bounds, parent_places, by_parent, begin, stop)

        ranks = by_word.view(np.uint32)[: n_items + 1]  # Its memory is free again.
        ranks[:] = 0
        add_at(ranks, parent_bounds, np.ones_like(parent_bounds))
        numbers, distinct = np.empty(n_items, np.uint32), np.empty(n_items, np.uint32)
        size = 0
        for begin, stop in _pieces(n_items):
            size = _number_pairs(by_parent, ranks, numbers, distinct, size, begin, stop)
        ranks[-1] = size
        self._first.append(ranks.take(parent_bounds[:-1]) + np.uint32(n_nodes))
        self._words.append(distinct[:size])
        self._starts.append(n_nodes + size)
        return numbers, size

    def build(self) -> NGramTrie:
        first = np.concatenate([*self._first, np.array(self._starts[-1:], np.uint32)])
        return NGramTrie(np.concatenate(self._words), first, self._starts)


def add_at(totals: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """``np.add.at``, without first copying the indices to 64 bits."""
    for begin, stop in _pieces(len(places)):
        _add_at(totals, places[begin:stop], values[begin:stop])


def totals_at(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size, np.uint32)
    add_at(totals, places, values)
    return totals


def take(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """``values.take(places)``, likewise."""
    found = np.empty(len(places), values.dtype)
    _take(values, places, found)
    return found


def _pieces(n_items: int) -> Iterator[tuple[int, int]]:
    for begin in range(0, n_items, _PIECE):
        yield begin, min(begin + _PIECE, n_items)


def _bucket_bounds(keys: np.ndarray, n_keys: int) -> np.ndarray:
    """Where the items of each key will start once they are sorted, and where the last stop."""
    sizes = np.zeros(n_keys + 1, np.uint32)
    ones = np.ones(min(len(keys), _PIECE), np.uint32)
    for begin, stop in _pieces(len(keys)):
        _add_at(sizes[1:], keys[begin:stop], ones)
    return sizes.cumsum(out=sizes)


@kernel
def _add_at(totals: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(places)):
        totals[places[i]] += values[i]


@kernel
def _take(values: np.ndarray, places: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(places)):
        found[i] = values[places[i]]


@kernel
def _sort_by_word(
    parents: np.ndarray,
    words: np.ndarray,
    next_places: np.ndarray,
    by_word: np.ndarray,
    begin: int,
    stop: int,
) -> None:
    """Put each item, with its history, at the next free place for its word."""
    for i in range(begin, stop):
        prefetch(next_places, words[uint64(min(i + 2 * _AHEAD, stop - 1))])
        prefetch(by_word, next_places[words[uint64(min(i + _AHEAD, stop - 1))]])
        word = words[uint64(i)]
        by_word[next_places[word]] = uint64(parents[uint64(i)]) << _HALF | uint64(i)
        next_places[word] += 1


@kernel
def _sort_by_parent(
    by_word: np.ndarray,
    word_bounds: np.ndarray,
    next_places: np.ndarray,
    by_parent: np.ndarray,
    begin: int,
    stop: int,
) -> None:
    """Put each item, with its word, at the next free place for its history."""
    for word in range(len(word_bounds) - 1):
        for i in range(max(word_bounds[word], begin), min(word_bounds[word + 1], stop)):
            prefetch(next_places, by_word[uint64(min(i + 2 * _AHEAD, stop - 1))] >> _HALF)
            prefetch(by_parent, next_places[by_word[uint64(min(i + _AHEAD, stop - 1))] >> _HALF])
            parent, item = by_word[uint64(i)] >> _HALF, uint32(by_word[uint64(i)])
            by_parent[next_places[parent]] = uint64(word) << _HALF | uint64(item)
            next_places[parent] += 1


@kernel
def _number_pairs(
    by_parent: np.ndarray,
    ranks: np.ndarray,
    numbers: np.ndarray,
    distinct_words: np.ndarray,
    n_pairs: int,
    begin: int,
    stop: int,
) -> int:
    """Number the distinct pairs among the sorted items, and return how many there are so far.

    ``ranks`` comes in above zero wherever a new history starts. It leaves with the number of
    distinct pairs before each place.
    """
    previous = by_parent[max(begin - 1, 0)] >> _HALF
    for i in range(begin, stop):
        prefetch(numbers, uint32(by_parent[uint64(min(i + 2 * _AHEAD, stop - 1))]))
        word, item = by_parent[uint64(i)] >> _HALF, uint32(by_parent[uint64(i)])
        is_new = (ranks[uint64(i)] > 0) | (word != previous)
        ranks[uint64(i)], previous = n_pairs, word
        n_pairs += is_new
        distinct_words[uint64(n_pairs - 1)] = word
        numbers[item] = n_pairs - 1
    return n_pairs
