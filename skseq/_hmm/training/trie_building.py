"""Building the tries that ``skseq/_hmm/trie.py`` describes."""

import numpy as np
from numpy import uint64

from skseq._hmm.arrays import group
from skseq._hmm.trie import LEAF, MASK_BITS, NODE, ContextTrie, child
from skseq._native.jit import kernel


def build_trie(
    n_roots: int, root: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[ContextTrie, np.ndarray, np.ndarray]:
    """Store paths that start at roots numbered from 1; also return each one's middle and leaf."""
    leaf, examples = group(root, first, second)
    root, first, second = root[examples], first[examples], second[examples]
    opens = np.ones(len(examples), bool)
    opens[1:] = (root[1:] != root[:-1]) | (first[1:] != first[:-1])
    root, first = root.compress(opens), first.compress(opens)

    # A spare node closes each run of parents, so that a node's children end where the next's begin.
    middle = n_roots + 1 + opens.cumsum()
    nodes = np.zeros(middle[-1] + 2, NODE)
    leaves = np.zeros(len(examples) + 1, LEAF)
    nodes["backoff"] = 1
    nodes["symbol"][n_roots + 2 : -1], leaves["symbol"][1:] = first, second
    _link(nodes[: n_roots + 2], root, first, n_roots + 2)
    _link(nodes[n_roots + 2 :], middle - (n_roots + 2), second, 1)
    return ContextTrie(nodes, leaves), middle[leaf], leaf + 1


def _link(parents: np.ndarray, parent: np.ndarray, symbol: np.ndarray, first_child: int) -> None:
    n_children = np.bincount(parent, minlength=len(parents))
    firsts = n_children.cumsum() - n_children
    parents["first_child"] = first_child + firsts
    bits = np.uint64(1) << (symbol & (MASK_BITS - 1)).astype(np.uint64)
    has_children = np.flatnonzero(n_children)
    parents["mask"][has_children] = np.bitwise_or.reduceat(bits, firsts[has_children])


@kernel
def find_middles(nodes: np.ndarray, roots: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """Each root's child with the symbol beside it, or 0."""
    found = np.empty(len(roots), np.int64)
    for i in range(len(roots)):
        found[i] = child(nodes, uint64(roots[i]), nodes, uint64(symbols[i]), False)
    return found
