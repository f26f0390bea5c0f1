"""The probabilities of a tag and of its word, given the levels of context that ``context`` built.

Every level has the form  P = term + backoff · P(level below).
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from skseq._hmm.trie import MASK_BITS, child
from skseq._native.jit import helper, kernel

if TYPE_CHECKING:
    from skseq._hmm.context import Context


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
def history_of(context: "Context", t2: int, t1: int, root: int, shape: int) -> History:
    by_tags = by_word = by_both = 1.0
    if context.second_order:
        by_tags = context.tags.nodes[context.pairs[t2, t1]].backoff
    if context.lexical:
        by_word = context.after.nodes[root].backoff
        if context.second_order:
            nodes = context.before.nodes
            by_both = nodes[child(nodes, uint64(root), nodes, uint64(t2), _few(context))].backoff
    return History(uint64(t2), uint64(t1), uint64(root), uint64(shape), by_tags, by_word, by_both)


@helper
def _few(context: "Context") -> bool:
    return len(context.pairs) <= MASK_BITS


@helper
def transition_in_context(context: "Context", history: History, tag: uint64) -> float:
    """P(t | t₂, t₁, w₁)."""
    tags, after, few = context.tags, context.after, _few(context)
    p = context.bigrams[history.t1, tag]
    if not context.end_state and tag == len(context.bigrams) - 1:
        return p
    if context.second_order:
        pair = uint64(context.pairs[history.t1, tag])
        leaf = child(tags.nodes, pair, tags.leaves, history.t2, few)
        p = tags.leaves[leaf].term + history.tags_backoff * p
    if context.lexical:
        node = child(after.nodes, history.root, after.nodes, tag, few)
        p = after.nodes[node].term + history.word_backoff * p
        if context.second_order:
            leaf = child(after.nodes, node, after.leaves, history.t2, few)
            p = after.leaves[leaf].term + history.both_backoff * p
    return p


@helper
def emission_in_context(
    context: "Context", history: History, tag: uint64, root: uint64, shape: int, p: float
) -> float:
    """P(w | t₁, w₁, t), from p = P(w | t)."""
    if not context.lexical:
        return p
    after, before, few = context.after, context.before, _few(context)
    node = child(before.nodes, root, before.nodes, history.t1, few)
    weight = context.shape_weights[context.pairs[history.t1, tag], history.shape, shape]
    p = before.nodes[node].term + weight * p
    given = child(after.nodes, history.root, after.nodes, tag, few)
    leaf = child(before.nodes, node * uint64(given > 0), before.leaves, history.root, False)
    return before.leaves[leaf].term + after.nodes[given].backoff * p


@kernel
def transition_row(context: "Context", past: tuple[int, int, int, int]) -> np.ndarray:
    """Every tag's probability after ``past``, which is (t₂, t₁, root, shape)."""
    history, row = history_of(context, *past), np.empty(len(context.bigrams))
    for tag in range(len(row)):
        row[tag] = transition_in_context(context, history, uint64(tag))
    return row


@kernel
def emission_row(
    context: "Context",
    past: tuple[int, int, int, int],
    tag: int,
    roots: np.ndarray,
    shapes: np.ndarray,
    given_tag: np.ndarray,
) -> np.ndarray:
    """The probabilities of one tag's words after ``past``."""
    history, row = history_of(context, *past), np.empty(len(roots))
    for i in range(len(row)):
        root = uint64(roots[i])
        row[i] = emission_in_context(context, history, uint64(tag), root, shapes[i], given_tag[i])
    return row
