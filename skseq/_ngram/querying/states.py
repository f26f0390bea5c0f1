"""Scoring one word at a time, as a decoder does. A state stands for all the words so far.

It is a node of the trie: the longest ending of those words that can still change a probability.
Each history links to the node of its own words without the first, so backing off is one step along
a link. Allauzen, Mohri and Roark (2003), "Generalized Algorithms for Constructing Statistical
Language Models".
"""

import math
import reprlib
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._native.jit import helper, implements, kernel
from skseq._native.simd import prefetch
from skseq._ngram.markers import UNK
from skseq._ngram.querying.lookup import ROOT, find_node, find_parent, search

_WORDS_IN_A_MOMENT = 1 << 16
_STATE = np.dtype(np.int64)
# A history whose n-grams were all pruned has the weight 1, but for the rounding of their sum.
ROUNDING = 1e-10


class FoundLinks(NamedTuple):
    """The links of packed tables, which have no room for them. Each is looked for when needed."""

    first: Any
    words: Any
    n_histories: int
    ngram: np.ndarray  # Room for the words of one history, so threads cannot share this record.


@implements(getitem, FoundLinks, forceinline=False)
def _link(links: FoundLinks, history: Any) -> Any:
    """Climb from a history to read its words, and then look up its endings, the longest first."""
    first, words, ngram = links.first, links.words, links.ngram
    node, begin, first_bigram = np.int64(history), len(ngram), first[np.int64(1)]
    while node >= first_bigram:
        begin -= 1
        ngram[begin] = words[node]
        node = find_parent(first, min(node, links.n_histories), node)
    link = np.int64(ROOT)
    while link == ROOT and begin < len(ngram):
        link = find_node(first, words, ngram, begin)
        begin += 1
    return link


@implements(prefetch, FoundLinks)
def _prefetch_link(links: FoundLinks, history: Any) -> None:
    pass


def checked_states(states: Any, n_words: int) -> np.ndarray:
    """A new array with one integer for each word. `advance` checks that they are states."""
    found = np.asarray(states)
    if (found.dtype.kind not in "iu" and found.size) or found.ndim > 1:
        raise ValueError(
            f"states must be integers that start or advance gave, not {reprlib.repr(states)}."
        )
    if found.ndim == 0:
        return np.full(n_words, found.astype(_STATE))
    if len(found) != n_words:
        raise ValueError(
            f"There are {len(found)} states but {n_words} words. Give one state for each word, "
            "or a single state for all of them."
        )
    return found.astype(_STATE)


def advance(tables: tuple[Any, ...], states: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Return each word's log probability, and replace each state by the one after its word.

    ``tables`` is `BackoffTables.for_advancing`.
    """
    log_probs, done = np.empty(len(ids)), 0
    while done < len(ids):
        n_good = _advance(*tables, states, ids, log_probs, done)
        if n_good == done:
            raise ValueError(
                f"states has {states[done]} at position {done}, which is no state of this model. "
                "Use only what its start and advance have returned since it was last fitted."
            )
        done = n_good
    return log_probs


@kernel
def _advance(
    first: np.ndarray,
    words: np.ndarray,
    probs: np.ndarray,
    weights: np.ndarray,
    links: np.ndarray,
    n_histories: int,
    states: np.ndarray,
    ids: np.ndarray,
    log_probs: np.ndarray,
    begin: int,
) -> int:
    """Advance from ``begin`` for a moment, or up to a number that is no state. Return where."""
    stop, limit = begin, min(len(ids), begin + _WORDS_IN_A_MOMENT)
    while stop < limit and 0 <= states[stop] < n_histories:
        stop += 1
    work = np.empty((7, stop - begin), np.uint32)
    waiting, targets, is_scored = work[4], work[5], work[6]
    states, log_probs = states[begin:stop], log_probs[begin:stop]
    size = 0
    for i in range(len(states)):
        targets[i] = ids[begin + i] if ids[begin + i] >= 0 else UNK
        waiting[size], is_scored[i], log_probs[i] = i, False, 1.0
        size += states[i] != ROOT
    # Each round tries every waiting word after its state, and backs off where that is not enough.
    while size:
        for j in range(size):
            work[0, j], work[1, j] = states[waiting[j]], targets[waiting[j]]
            prefetch(links, work[0, j])
            prefetch(weights, work[0, j])
        search(first, words, work, np.int64(size))
        for j in range(size):
            prefetch(probs, work[0, j])
            prefetch(first, work[0, j])
        n_tried, size = size, 0
        for j in range(n_tried):
            i, node = waiting[j], work[0, j]
            state = uint64(states[i])
            if not is_scored[i]:
                log_probs[i] *= weights[state] if node == ROOT else probs[node]
                is_scored[i] = node != ROOT
            if _is_state(first, weights, n_histories, node):
                states[i] = node
            else:
                states[i], waiting[size] = links[state], i
                size += states[i] != ROOT
    for i in range(len(states)):
        unigram = targets[i] + 1  # This needs no search.
        log_probs[i] = math.log(log_probs[i] if is_scored[i] else log_probs[i] * probs[unigram])
        if states[i] == ROOT and _is_state(first, weights, n_histories, unigram):
            states[i] = unigram
    return stop


@helper
def _is_state(first: np.ndarray, weights: np.ndarray, n_histories: int, node: int) -> bool:
    """A history that nothing follows and that has no weight is no different from its link."""
    if not ROOT < node < n_histories:
        return False
    return first[node] < first[node + 1] or abs(weights[node] - 1) > ROUNDING
