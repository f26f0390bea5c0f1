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

from skseq._native.jit import helper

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
