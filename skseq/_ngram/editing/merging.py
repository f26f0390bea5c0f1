"""One back-off model for a mixture of several.

Each n-gram that any member lists gets exactly the mixture's probability. The other words after a
history share what is left in proportion to the order below, which is the only approximation.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skseq._ngram.editing.graph import Graph, all_parents, graph_of, union
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.training.builder import add_at, take
from skseq._ngram.vocabulary import ModelVocabulary

_ROUNDING = 1e-12


class Part(NamedTuple):
    """An n-gram model in a mixture. The arrays have one value for each symbol of the mixture."""

    tables: BackoffTables
    weight: float
    own_ids: np.ndarray  # The model's id for the symbol, which is <unk> if it lacks the word.
    shares: np.ndarray  # The symbol's share of the probability of that id.


def merged(parts: Sequence[Part], vocabulary: ModelVocabulary, n_jobs: int | None) -> BackoffTables:
    parts = [part._replace(tables=part.tables.unpacked()) for part in parts if part.weight]
    word_maps = [vocabulary.lookup(p.tables.vocabulary.spellings).view(np.uint32) for p in parts]
    trie = union([part.tables.trie for part in parts], word_maps, len(vocabulary.symbols))
    graph = graph_of(trie, n_jobs)
    probs, left = np.zeros(len(graph.parents)), np.zeros(graph.trie.n_histories)
    for part in parts:
        own_probs, own_left = _laid_over(graph, part, n_jobs)
        probs += part.weight * own_probs
        left += part.weight * own_left
    mixed = graph.normalised(probs, left)
    return BackoffTables(replace(vocabulary, seen=None), graph.trie, mixed.probs, mixed.weights)


def _laid_over(graph: Graph, part: Part, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """A member's probability of each n-gram of the graph, and what each history leaves over."""
    tables, words = part.tables, graph.trie.words
    probs, weights, own_nodes = looked_up(graph, tables, take(part.own_ids, words), n_jobs)
    probs *= take(part.shares, words)

    # An n-gram with <unk> in it holds for each word that the member lacks, and the graph does not
    # list all of those. After such a history, more is left over than backing off would give.
    listed = np.zeros(tables.trie.n_histories + 1)  # The last is for the longest n-grams.
    add_at(listed, all_parents(tables.trie), tables.probs)
    listed[ROOT] = 0
    unlisted = listed.take(own_nodes[: len(weights)], mode="clip")
    unlisted -= graph.sums(probs * (own_nodes != ROOT))
    known = np.where(unlisted > _ROUNDING, np.maximum(1 - graph.sums(probs), unlisted), 0)
    return probs, graph.left_over(probs, weights, known)


def looked_up(
    graph: Graph, tables: BackoffTables, words: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A model's probabilities and weights for the graph's nodes, and its own node for each.

    ``words`` has the last word of each node, as an id of the model.
    """
    trie = graph.trie
    probs, weights = np.zeros(len(words)), np.ones(trie.n_histories)
    own_nodes = np.full(len(words), ROOT, np.uint32)
    for n in range(1, trie.order + 1):
        nodes = trie.nodes(n)
        if n == 1:
            found = words[nodes] + np.uint32(1)
        else:
            found = _children(tables, take(own_nodes, graph.parents[nodes]), words[nodes], n_jobs)
        backed_off = take(weights, graph.parents[nodes]) * take(probs, graph.suffixes[nodes])
        probs[nodes] = np.where(found, take(tables.probs, found), backed_off)
        own_nodes[nodes] = found
        if n < min(trie.order, tables.trie.order):
            weights[nodes] = np.where(found, take(tables.weights, found), 1)
    return probs, weights, own_nodes


def _children(
    tables: BackoffTables, nodes: np.ndarray, words: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Each node's child for a word. ``ROOT`` stands for none, among the nodes too."""
    children = np.full(len(nodes), ROOT, np.uint32)
    places = np.flatnonzero((nodes != ROOT) & (nodes < tables.trie.n_histories))
    children[places] = tables.trie.find(nodes[places], words[places], n_jobs)
    return children
