"""The probabilities of a tag and of its word, given their context.

Every level has the form  P = term + backoff · P(level below). A path that the tries lack leads to
node 0, whose term is 0 and whose backoff is 1, so that level changes nothing. There is a worked
example in ``training/context``.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.tables import ContextLevels
from skseq._hmm.trie import MASK_BITS, child
from skseq._native.jit import helper, kernel


class History(NamedTuple):
    """The two previous tags, the previous word's root and shape, and their backoff weights."""

    t2: uint64
    t1: uint64
    root: uint64
    shape: uint64
    tags_backoff: float
    word_backoff: float
    both_backoff: float


@helper
def history_of(levels: ContextLevels, t2: int, t1: int, root: int, shape: int) -> History:
    by_tags = by_word = by_both = 1.0
    if levels.second_order:
        by_tags = levels.trigrams.nodes[levels.pairs[t2, t1]].backoff
    if levels.lexical:
        by_word = levels.after_word.nodes[root].backoff
        if levels.second_order:
            nodes = levels.before_word.nodes
            by_both = nodes[child(nodes, uint64(root), nodes, uint64(t2), _few(levels))].backoff
    return History(uint64(t2), uint64(t1), uint64(root), uint64(shape), by_tags, by_word, by_both)


@helper
def _few(levels: ContextLevels) -> bool:
    """Whether there are so few tags that a node's mask alone finds its children."""
    return len(levels.pairs) <= MASK_BITS


@helper
def transition_in_context(levels: ContextLevels, history: History, tag: uint64) -> float:
    """P(t | t₂, t₁, w₁)."""
    tags, after, few = levels.trigrams, levels.after_word, _few(levels)
    p = levels.bigrams[history.t1, tag]
    if not levels.end_state and tag == len(levels.bigrams) - 1:
        return p
    if levels.second_order:
        pair = uint64(levels.pairs[history.t1, tag])
        leaf = child(tags.nodes, pair, tags.leaves, history.t2, few)
        p = tags.leaves[leaf].term + history.tags_backoff * p
    if levels.lexical:
        node = child(after.nodes, history.root, after.nodes, tag, few)
        p = after.nodes[node].term + history.word_backoff * p
        if levels.second_order:
            leaf = child(after.nodes, node, after.leaves, history.t2, few)
            p = after.leaves[leaf].term + history.both_backoff * p
    return p


@helper
def emission_in_context(
    levels: ContextLevels, history: History, tag: uint64, root: uint64, shape: int, p: float
) -> float:
    """P(w | t₁, w₁, t), from p = P(w | t)."""
    if not levels.lexical:
        return p
    after, before, few = levels.after_word, levels.before_word, _few(levels)
    node = child(before.nodes, root, before.nodes, history.t1, few)
    weight = levels.shape_weights[levels.pairs[history.t1, tag], history.shape, shape]
    p = before.nodes[node].term + weight * p
    given = child(after.nodes, history.root, after.nodes, tag, few)
    parent = node if given else uint64(0)
    leaf = child(before.nodes, parent, before.leaves, history.root, False)
    return before.leaves[leaf].term + after.nodes[given].backoff * p


@kernel
def transition_row(levels: ContextLevels, past: tuple[int, int, int, int]) -> np.ndarray:
    """Every tag's probability after ``past``, which is (t₂, t₁, root, shape)."""
    history, row = history_of(levels, *past), np.empty(len(levels.bigrams))
    for tag in range(len(row)):
        row[tag] = transition_in_context(levels, history, uint64(tag))
    return row


@kernel
def emission_row(
    levels: ContextLevels,
    past: tuple[int, int, int, int],
    tag: int,
    roots: np.ndarray,
    shapes: np.ndarray,
    given_tag: np.ndarray,
) -> np.ndarray:
    """The probabilities of one tag's words after ``past``."""
    history, row = history_of(levels, *past), np.empty(len(roots))
    for i in range(len(row)):
        root = uint64(roots[i])
        row[i] = emission_in_context(levels, history, uint64(tag), root, shapes[i], given_tag[i])
    return row


@kernel
def path_arcs(
    levels: ContextLevels,
    tags: np.ndarray,
    roots: np.ndarray,
    shapes: np.ndarray,
    given_tag: np.ndarray,
) -> np.ndarray:
    """Transition times emission, for each step along a path that starts at the boundary."""
    arcs = np.empty(len(given_tag))
    for i in range(len(arcs)):
        history = history_of(levels, tags[max(i - 1, 0)], tags[i], roots[i], shapes[i])
        tag, root = uint64(tags[i + 1]), uint64(roots[i + 1])
        emission = emission_in_context(levels, history, tag, root, shapes[i + 1], given_tag[i])
        arcs[i] = transition_in_context(levels, history, tag) * emission
    return arcs
