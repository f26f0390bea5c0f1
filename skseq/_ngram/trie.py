"""The set of n-grams, as a tree in two sorted arrays."""

from typing import NamedTuple

import numpy as np

from skseq._native.threads import in_threads
from skseq._ngram.kernels import ROOT, find_children, number_pairs

MAX_ORDER = 32
MAX_COUNT = 2**32 - 1


class Trie(NamedTuple):
    """Each n-gram is a node, and the child of its history: the same words without the last.

    Node 0 is the empty history. Every word ``w`` has a unigram, node ``w + 1``. Then come the
    bigrams in sorted order, and so on. Counts and probabilities are arrays beside ``words``.
    """

    words: np.ndarray  # Each node's last word.
    first: np.ndarray  # The children of node i run from first[i] up to first[i + 1].
    starts: list[int]  # The n-grams run from starts[n] up to starts[n + 1].

    @property
    def order(self) -> int:
        return len(self.starts) - 2

    @property
    def n_words(self) -> int:
        return self.size(1)

    @property
    def n_histories(self) -> int:
        """How many nodes are short enough to have children."""
        return self.starts[-2]

    def size(self, n: int) -> int:
        return self.starts[n + 1] - self.starts[n]

    def level(self, n: int) -> slice:
        """The nodes of the n-grams."""
        return slice(self.starts[n], self.starts[n + 1])

    def children(self, node: int) -> slice:
        return slice(self.first[node], self.first[node + 1])

    def bounds(self, n: int) -> np.ndarray:
        """Where each history's run starts among the n-grams, and where the last one stops."""
        return self.first[self.starts[n - 1] : self.starts[n] + 1] - np.uint32(self.starts[n])

    def parents(self, n: int) -> np.ndarray:
        """Each n-gram's history, as an index into the level above."""
        runs_ended = np.bincount(self.bounds(n)[1:], minlength=self.size(n) + 1)[:-1]
        return np.cumsum(runs_ended, out=runs_ended)

    def ngrams(self, n: int) -> np.ndarray:
        """The words of the n-grams, one n-gram a row."""
        rows = np.empty((self.size(n), n), np.uint32)
        nodes = np.arange(self.size(n))
        for length in range(n, 0, -1):
            rows[:, length - 1] = self.words[self.level(length)][nodes]
            nodes = self.parents(length)[nodes]
        return rows

    def find(self, parents: np.ndarray, words: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The child of each parent for each word, or ``ROOT`` where it has none."""
        out = np.empty(len(words), np.uint32)

        def search(begin: int, stop: int) -> None:
            part = slice(begin * 64, stop * 64)
            find_children(self.first, self.words, parents[part], words[part], out[part])

        in_threads(search, np.arange(0, len(words) + 64, 64), n_jobs)
        return out

    def suffixes(self, n_jobs: int | None = None) -> np.ndarray:
        """Each node's n-gram without its first word, which counts of a text always hold."""
        links = np.full(len(self.words), ROOT, np.uint32)
        for n in range(2, self.order + 1):
            level = self.level(n)
            if n == 2:
                links[level] = self.words[level] + 1
            else:
                shorter = links[self.level(n - 1)].take(self.parents(n))
                links[level] = self.find(shorter, self.words[level], n_jobs)
        return links

    def truncate(self, order: int) -> "Trie":
        """The n-grams of up to ``order`` words."""
        starts = self.starts[: order + 2]
        return Trie(self.words[: starts[-1]], self.first[: starts[-2] + 1], starts)

    def select(self, keep: np.ndarray) -> "Trie":
        """The nodes for which ``keep`` is true; it must be for their histories and words too."""
        n_before = np.zeros(len(keep) + 1, np.uint32)
        np.cumsum(keep, dtype=np.uint32, out=n_before[1:])
        words = n_before[self.words[keep] + 1] - np.uint32(1)
        first = n_before[self.first[np.append(keep[: self.n_histories], True)]]
        return Trie(words, first, n_before[self.starts].tolist())


class TrieBuilder:
    """Builds a trie one order at a time, starting from the unigrams."""

    def __init__(self, n_words: int) -> None:
        self._words = [np.zeros(1, np.uint32), np.arange(n_words, dtype=np.uint32)]
        self._first = [np.ones(1, np.uint32)]
        self._starts = [0, 1, n_words + 1]

    def add_level(self, parents: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, int]:
        """Add n-grams, given by their index in the last level and their last word.

        They may come in any order and repeat. Returns each one's index in the new level, and
        the size of that level.
        """
        if self._starts[-1] + len(words) > MAX_COUNT:
            raise ValueError(f"A model holds at most {MAX_COUNT:,} n-grams. Lower its order.")
        first = np.zeros(len(self._words[-1]), np.uint32)
        numbers, distinct = np.empty(len(words), np.uint32), np.empty(len(words), np.uint32)
        word_starts = np.zeros(len(self._words[1]), np.uint32)
        scratch = np.empty((2, len(words) + 1), np.uint64)
        size = number_pairs(parents, words, word_starts, first, scratch, numbers, distinct)
        first += np.uint32(self._starts[-1])
        self._words.append(distinct[:size])
        self._first.append(first)
        self._starts.append(self._starts[-1] + size)
        return numbers, size

    def build(self) -> Trie:
        end = np.array(self._starts[-1:], np.uint32)
        return Trie(np.concatenate(self._words), np.concatenate([*self._first, end]), self._starts)
