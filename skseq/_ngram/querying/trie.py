"""The set of n-grams, as a tree in two sorted arrays.

Each n-gram is a node, and the child of its history: the same words without the last. This is the
trie of bigrams for the three-word corpus "la la luna":

                                0 root
          ┌──────────┬──────────┼─────────────┬──────────────┐
        1 <s>     2 <unk>    3 </s>         4 la           5 luna        unigrams
          │                              ┌────┴────┐         │
        6 la                           7 la     8 luna     9 </s>        bigrams

    node     0    1    2      3     4   5     6   7   8     9
    words    -    <s>  <unk>  </s>  la  luna  la  la  luna  </s>
    first    1    6    7      7     7   9     10
    starts   0 (the root), 1 (unigrams), 6 (bigrams), 10 (the end)

Nodes are numbered row by row. So the children of "la" are the nodes from ``first[4]`` up to
``first[5]``, and a binary search among their words finds "la luna". Every symbol ``w`` has a
unigram, node ``w + 1``, even if the text lacks it. The root is nobody's child, so a search that
finds nothing answers 0.

The layout is that of Heafield (2011), "KenLM: Faster and Smaller Language Model Queries", except
that an n-gram is read forwards here.
"""

from typing import NamedTuple

import numpy as np

from skseq._native.threads import in_threads
from skseq._ngram.querying.lookup import ROOT, find_children, find_ngrams
from skseq._ngram.querying.packed import for_kernels

MAX_ORDER = 32
MAX_COUNT = 2**32 - 1
_SEARCHES_PER_STEP = 64


class NGramTrie(NamedTuple):
    """The n-grams alone. Their counts and probabilities are arrays beside ``words``."""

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

    def nodes(self, n: int) -> slice:
        """The nodes of the n-grams."""
        return slice(self.starts[n], self.starts[n + 1])

    def children(self, node: int) -> slice:
        return slice(self.first[node], self.first[node + 1])

    def bounds(self, n: int) -> np.ndarray:
        """Where each history's run starts among the n-grams, and where the last one stops."""
        return self.first[self.starts[n - 1] : self.starts[n] + 1] - np.uint32(self.starts[n])

    def parents(self, n: int) -> np.ndarray:
        """Each n-gram's history, as an index among the n-grams that are one word shorter."""
        runs_ended = np.bincount(self.bounds(n)[1:], minlength=self.size(n) + 1)[:-1]
        return np.cumsum(runs_ended, out=runs_ended)

    def parents_of(self, nodes: np.ndarray) -> np.ndarray:
        """The node of the history of each of these nodes."""
        return self.first.searchsorted(nodes.astype(np.uint32), "right") - 1

    def ngrams(self, n: int, part: slice = slice(None)) -> np.ndarray:
        """The words of the n-grams, or of a part of them, one n-gram per row."""
        nodes = range(self.starts[n], self.starts[n + 1])[part]
        rows = np.empty((len(nodes), n), np.uint32)
        if n:  # The root has no words.
            find_ngrams(*for_kernels(self.first, self.words), self.n_histories, nodes.start, rows)
        return rows

    def find(self, parents: np.ndarray, words: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The child of each parent for each word, or ``ROOT`` where it has none."""
        (words,) = for_kernels(words)
        out, trie = np.empty(len(words), np.uint32), for_kernels(self.first, self.words)

        def search(begin: int, stop: int) -> None:
            part = slice(begin * _SEARCHES_PER_STEP, stop * _SEARCHES_PER_STEP)
            find_children(*trie, parents[part], words[part], out[part])

        in_threads(
            search, np.arange(0, len(words) + _SEARCHES_PER_STEP, _SEARCHES_PER_STEP), n_jobs
        )
        return out

    def suffixes(self, n_jobs: int | None = None) -> np.ndarray:
        """Each node's n-gram without its first word, which counts of a text always hold."""
        links = np.full(len(self.words), ROOT, np.uint32)
        for n in range(2, self.order + 1):
            nodes = self.nodes(n)
            if n == 2:
                links[nodes] = self.words[nodes] + 1
            else:
                shorter = links[self.nodes(n - 1)].take(self.parents(n))
                links[nodes] = self.find(shorter, self.words[nodes], n_jobs)
        return links

    def links(self) -> np.ndarray:
        """Each history's longest ending that the trie has, short of the history itself.

        That of "a b c" is the child for "c" of the link of "a b", or else of that link's link.
        """
        links = np.full(self.n_histories, ROOT, np.uint32)
        for n in range(2, self.order):
            shorter = links[self.nodes(n - 1)].take(self.parents(n))
            words = self.words[self.nodes(n)]
            found = self.find(shorter, words) if n > 2 else words + np.uint32(1)
            while len(missing := np.flatnonzero(found == ROOT)):
                shorter[missing] = links[shorter[missing]]
                found[missing] = self.find(shorter[missing], words[missing])
            links[self.nodes(n)] = found
        return links

    def truncate(self, order: int) -> NGramTrie:
        """The n-grams of up to ``order`` words."""
        starts = self.starts[: order + 2]
        return NGramTrie(self.words[: starts[-1]], self.first[: starts[-2] + 1], starts)

    def select(self, keep: np.ndarray) -> NGramTrie:
        """The nodes for which ``keep`` is true; it must be for their histories and words too."""
        n_before = np.zeros(len(keep) + 1, np.uint32)
        np.cumsum(keep, dtype=np.uint32, out=n_before[1:])
        words = n_before[self.words[keep] + 1] - np.uint32(1)
        first = n_before[self.first[np.append(keep[: self.n_histories], True)]]
        return NGramTrie(words, first, n_before[self.starts].tolist())
