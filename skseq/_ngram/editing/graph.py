"""A trie in which each n-gram also knows its history and its ending, and the sums along those.

        "el gato come" ── parent ──→ "el gato"
              │                          │
            suffix                     suffix
              ↓                          ↓
          "gato come"  ── parent ──→  "gato"

The trie has every n-gram's parent and suffix, as KenLM expects. So the words that are listed after
a history h are among those listed after h', which is h without its first word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skseq._ngram.arpa.reader import trie_of
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.training.builder import TrieBuilder, add_at, take


class Distributions(NamedTuple):
    probs: np.ndarray  # P(w | h), for each n-gram hw.
    left: np.ndarray  # For each history h, Σ P(w | h) over the words that it does not list,
    unseen: np.ndarray  # and Σ P(w | h') over the same words.

    @property
    def weights(self) -> np.ndarray:
        return ratio(self.left, self.unseen, otherwise=1)


class Graph(NamedTuple):
    trie: NGramTrie
    parents: np.ndarray
    suffixes: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up the values of each history's n-grams."""
        sums = np.zeros(self.trie.n_histories)
        add_at(sums, self.parents, values)
        return sums

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each n-gram the value of its history."""
        return take(values, self.parents)

    def handed_down(self, values: np.ndarray, parts: np.ndarray | None = None) -> np.ndarray:
        """Add each node's value, or a part of it, to its suffix, from the longest n-grams down.

        ``values`` has one for each node, or for each history.
        """
        values = values.copy()
        for n in range(self.trie.order, 0, -1):
            if (nodes := self.trie.nodes(n)).stop <= len(values):
                given = values[nodes] if parts is None else values[nodes] * parts[nodes]
                add_at(values, self.suffixes[nodes], given)
        return values

    def left_over(
        self, probs: np.ndarray, weights: np.ndarray, known: np.ndarray | None = None
    ) -> np.ndarray:
        """What each history gives to the words that it does not list, where that is not ``known``.

        One minus the listed probabilities would be lost in their rounding wherever it is small.
        """
        gaps, left = self._gaps(probs), np.zeros(len(weights))
        for n in range(1, self.trie.order):
            nodes = self.trie.nodes(n)
            left[nodes] = weights[nodes] * (take(left, self.suffixes[nodes]) + gaps[nodes])
            if known is not None:
                np.copyto(left[nodes], known[nodes], where=known[nodes] > 0)
        return left

    def normalised(self, probs: np.ndarray, left: np.ndarray) -> Distributions:
        """Scale each history's n-grams and what it leaves over, so that together they sum to 1."""
        totals = self.sums(probs) + left
        probs = probs * self.spread(ratio(np.ones(len(totals)), totals, otherwise=0))
        left = ratio(left, totals, otherwise=1)
        unseen = take(left, self.suffixes[: len(left)]) + self._gaps(probs)
        return Distributions(probs, left, unseen)

    def _gaps(self, probs: np.ndarray) -> np.ndarray:
        """Σ P(w | h') over the words that h' lists and h does not."""
        listed = take(self.sums(probs), self.suffixes[: self.trie.n_histories])
        gaps = np.maximum(listed - self.sums(take(probs, self.suffixes)), 0)
        gaps[ROOT] = 0
        return gaps

    def select(self, keep: np.ndarray) -> Graph:
        """The nodes for which ``keep`` is true; it must be for their parents and suffixes too."""
        nodes = np.cumsum(keep, dtype=np.uint32) - np.uint32(1)
        links = take(nodes, self.parents[keep]), take(nodes, self.suffixes[keep])
        return Graph(self.trie.select(keep), *links)


def ratio(numerators: np.ndarray, denominators: np.ndarray, otherwise: float) -> np.ndarray:
    out = np.full(len(numerators), float(otherwise))
    return np.divide(numerators, denominators, out=out, where=denominators > 0)


def graph_of(trie: NGramTrie, n_jobs: int | None) -> Graph:
    """The graph of these n-grams, and of any suffixes that another toolkit has pruned."""
    suffixes, lacking = trie.suffixes(n_jobs), []
    for n in range(3, trie.order + 1):
        if (is_lacking := suffixes[trie.nodes(n)] < trie.starts[n - 1]).any():
            lacking.append(trie.ngrams(n)[is_lacking])
    if lacking:
        endings = [
            np.concatenate([ngrams[:, -n:] for ngrams in lacking if ngrams.shape[1] > n])
            for n in range(1, lacking[-1].shape[1])
        ]
        same_ids = np.arange(trie.n_words, dtype=np.uint32)
        trie = union([trie, trie_of(trie.n_words, endings)[0]], [same_ids] * 2, trie.n_words)
        suffixes = trie.suffixes(n_jobs)
    return Graph(trie, all_parents(trie), suffixes)


def all_parents(trie: NGramTrie) -> np.ndarray:
    """Each node's parent. The root is its own."""
    n_children = np.diff(trie.first)
    n_children[ROOT] += 1
    return np.arange(trie.n_histories, dtype=np.uint32).repeat(n_children)


def union(tries: Sequence[NGramTrie], word_maps: Sequence[np.ndarray], n_words: int) -> NGramTrie:
    """The n-grams of any of these tries, whose words get new ids from ``word_maps``."""
    builder = TrieBuilder(n_words)
    # Each trie's n-grams of the last order, as indices among those of the union.
    places = dict(enumerate(word_maps))
    for n in range(2, max(trie.order for trie in tries) + 1):
        longer = {i: trie for i, trie in enumerate(tries) if trie.order >= n}
        parents = [places[i].take(trie.parents(n)) for i, trie in longer.items()]
        words = [take(word_maps[i], trie.words[trie.nodes(n)]) for i, trie in longer.items()]
        indices, _ = builder.add_order(np.concatenate(parents), np.concatenate(words))
        places = dict(zip(longer, np.split(indices, np.cumsum([*map(len, words)]))))
    return builder.build()
