"""Tries of depth three, each node's children side by side and sorted by symbol.

With two roots, the paths 1 → a → x, 1 → b → x, 1 → b → y and 2 → a → y are laid out like this:

    nodes    0      1     2     3      4     5     6     7
             none   root  root  spare  1→a   1→b   2→a   spare

    leaves   0      1      2      3      4
             none   1→a→x  1→b→x  1→b→y  2→a→y

A node's children run from its ``first_child`` up to that of the next node, which is what the
spares are for. A search that fails gives 0. Node 0 has no children, a term of 0 and a backoff of
1, so the caller can go on without testing for it.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._arrays import group
from skseq._native.jit import helper, kernel

# Bit ``symbol % 64`` of a node's mask is set for each of its children.
NODE = np.dtype(
    [("mask", "u8"), ("first_child", "u4"), ("symbol", "u4"), ("term", "f8"), ("backoff", "f8")]
)
LEAF = np.dtype([("symbol", "u4"), ("term", "f8")])
MASK_BITS = 64


class ContextTrie(NamedTuple):
    """Roots and middle nodes, then leaves. In both, number 0 stands for any unseen path."""

    nodes: np.ndarray
    leaves: np.ndarray


@helper
def child(
    nodes: np.ndarray, parent: uint64, children: np.ndarray, symbol: uint64, few_symbols: bool
) -> uint64:
    """Find a node's child with this symbol, or 0.

    With no more symbols than mask bits, its place is the number of lower bits that are set.
    """
    node, bit = nodes[parent], uint64(1) << (symbol & uint64(MASK_BITS - 1))
    if few_symbols:
        place = node.first_child + _count_bits(node.mask & (bit - uint64(1)))
        return place * uint64(node.mask & bit != 0)  # A branch here would often be mispredicted.
    if not node.mask & bit:
        return uint64(0)
    low = uint64(node.first_child)
    size = nodes[parent + uint64(1)].first_child - low
    while size > 1:
        half = size >> uint64(1)
        low += half * uint64(children[low + half].symbol <= symbol)
        size -= half
    return low * uint64(children[low].symbol == symbol)


@helper
def _count_bits(bits: uint64) -> uint64:
    """The compiler knows this idiom, and makes it one instruction."""
    bits -= (bits >> uint64(1)) & uint64(0x5555555555555555)
    bits = (bits & uint64(0x3333333333333333)) + ((bits >> uint64(2)) & uint64(0x3333333333333333))
    bits = (bits + (bits >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * uint64(0x0101010101010101)) >> uint64(56)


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
