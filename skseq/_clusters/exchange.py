"""The exchange algorithm: move each word to the class that makes the text likeliest, and repeat.

The model is P(word | previous word) = P(class | previous class) P(word | class). Write N(c, d) for
how often class d follows class c, N(c) for how often c occurs, and f(n) for n log n. Apart from a
term that no move changes, the log-likelihood of the text is

    Σ_c Σ_d f(N(c, d)) - 2 Σ_c f(N(c))

A word touches only the cells of the classes that stand next to it, so trying it in every class is
cheap. Kneser and Ney (1993), "Improved Clustering Techniques for Class-Based Statistical Language
Modelling"; Martin, Liermann and Ney (1998), "Algorithms for Bigram and Trigram Word Clustering".

The counts of pairs are a sparse square table. Row and column 0 are the edge of a sentence, 1 is any
unknown word, and word ``w`` is ``w + 2``.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import coo_array, csr_array
from scipy.special import xlogy
from tqdm.auto import tqdm

from skseq._corpus import Corpus, Vocabulary, offsets_of
from skseq._native.jit import helper, kernel
from skseq._native.threads import in_threads
from skseq._validation import random_source

EDGE = 0
N_FIXED = 2  # The edge and the unknown word keep a class each, which no word joins.
_TOKENS_PER_PART = 1 << 22
MAX_CLASSES = 10_000  # The table of pairs of classes is dense.
MAX_PASSES = 20
_FOUNDERS = 3
_SETTLED = 0.01  # A pass that moves no more than this share of the words is the last.
_TABLE_SIZE = 1 << 20
_ROUNDING = 1e-12  # A smaller gain, as a share of the largest term, may be no gain at all.


def with_edges(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The table's index for each token, with ``EDGE`` before, between and after the sentences."""
    return np.insert(ids.astype(np.int32) + N_FIXED, offsets, EDGE)


def count_bigrams(ids: np.ndarray, offsets: np.ndarray, n_words: int) -> csr_array:
    """Count the pairs in sentences of word ids. An id of -1 is a word that is to get no class."""
    stream, size = with_edges(ids, offsets), n_words + N_FIXED
    ones = np.ones(len(stream) - 1, np.int64)
    return coo_array((ones, (stream[:-1], stream[1:])), (size, size)).tocsr()


def count_text(corpora: Iterable[Corpus]) -> tuple[Vocabulary, csr_array]:
    """Number the words of a text of any length, and count its pairs a part at a time."""
    words, total = Vocabulary(), csr_array((N_FIXED, N_FIXED), dtype=np.int64)
    ids, lengths, n_tokens = [np.empty(0, np.int32)], [np.empty(0, np.int64)], 0

    def with_this_part() -> csr_array:
        part = count_bigrams(np.concatenate(ids), offsets_of(np.concatenate(lengths)), len(words))
        total.resize(part.shape)
        return total + part

    for corpus in corpora:
        # Adding takes as long as the total is large, so the parts grow with it.
        if n_tokens >= max(_TOKENS_PER_PART, total.nnz // 4):
            total, ids, lengths, n_tokens = with_this_part(), [], [], 0
        ids.append(words.add(corpus))
        lengths.append(np.diff(corpus.offsets))
        n_tokens += corpus.n_tokens
    return words, with_this_part()


def class_bigrams(bigrams: csr_array, classes: np.ndarray, n_classes: int) -> csr_array:
    """The same table, with each word replaced by its class."""
    rows, pairs = table_classes(classes), bigrams.tocoo()
    size = n_classes + N_FIXED
    return coo_array((pairs.data, (rows[pairs.row], rows[pairs.col])), (size, size)).tocsr()


def table_classes(classes: np.ndarray) -> np.ndarray:
    """For each row of a table of words, its row in the table of their classes."""
    return np.concatenate([np.arange(N_FIXED), classes + N_FIXED], dtype=np.int32)


class Side(NamedTuple):
    """What stands on one side of each word and of each class: either before it, or after it."""

    starts: np.ndarray  # With the next two, a sparse table that has one row for each word.
    neighbours: np.ndarray
    counts: np.ndarray
    pairs: np.ndarray  # pairs[c, k] is how often class c stands on this side of class k.
    # For the word that is being moved: how often each class stands there, and a list of those.
    tally: np.ndarray
    met: np.ndarray


class Exchange:
    """A clustering that is being improved. Words and classes are numbered as in the table."""

    def __init__(self, bigrams: csr_array, classes: np.ndarray, n_classes: int) -> None:
        pairs = class_bigrams(bigrams, classes, n_classes).toarray()
        self._rows = table_classes(classes)
        self._sizes = pairs.sum(axis=1)
        self._before, self._after = _side(bigrams.T.tocsr(), pairs), _side(bigrams, pairs.T)
        numbers = np.arange(min(2 * self._sizes.sum() + 1, _TABLE_SIZE), dtype=np.float64)
        self._table = xlogy(numbers, numbers)

    @property
    def classes(self) -> np.ndarray:
        return self._rows[N_FIXED:] - np.int32(N_FIXED)

    def improve(self, words: np.ndarray) -> int:
        """Give each of these words in turn its best class, and return how many moved."""
        rows = words.astype(np.int64) + N_FIXED
        state = self._before, self._after, self._rows, self._sizes, self._table
        work = offsets_of(self._after.starts[rows + 1] - self._after.starts[rows] + 1)
        return sum(in_threads(lambda first, stop: _exchange(*state, rows[first:stop]), work, 1))


def find_classes(
    bigrams: csr_array,
    n_classes: int,
    random_state: Any = 0,
    max_passes: int = MAX_PASSES,
    verbose: int = 0,
) -> np.ndarray:
    """Return an int32 class for each word of a table that `count_bigrams` made.

    No class is empty, so fewer words than ``n_classes`` give fewer classes. Class 0 has the
    commonest word, class 1 the commonest of the other words, and so on.
    """
    commonest = np.argsort(-bigrams.sum(axis=1)[N_FIXED:], kind="stable")
    n_words = len(commonest)
    if n_words <= n_classes:
        return np.argsort(commonest).astype(np.int32)
    # A few common words are dealt to each class, and the rest wait in class 0, which ends better
    # than dealing them all. Taking a class's last word cannot raise the likelihood: none empties.
    founders = random_source(random_state).permutation(commonest[: _FOUNDERS * n_classes])
    classes = np.zeros(n_words, np.int32)
    classes[founders] = np.arange(len(founders)) % n_classes
    exchange = Exchange(bigrams, classes, n_classes)
    with tqdm(desc="Clustering", total=max_passes, unit="pass", disable=not verbose) as progress:
        for _ in range(max_passes):
            n_moved = exchange.improve(commonest)
            progress.set_postfix(moved=n_moved, refresh=False)
            progress.update()
            if n_moved <= _SETTLED * n_words:
                break
    _, best_ranks = np.unique(exchange.classes[commonest], return_index=True)
    return best_ranks.argsort().argsort().astype(np.int32)[exchange.classes]


def _side(words: csr_array, pairs: np.ndarray) -> Side:
    sparse = words.indptr.astype(np.int64), words.indices.astype(np.int32, copy=False), words.data
    return Side(*sparse, np.ascontiguousarray(pairs), *np.zeros((2, len(pairs)), np.int64))


@helper
def _f(table: np.ndarray, n: int) -> float:
    return table[uint64(n)] if n < len(table) else n * math.log(n)


@helper
def _tally(side: Side, classes: np.ndarray, word: int) -> tuple[int, int, int]:
    """Count the classes beside a word. Return their number, and the word's count and repeats."""
    n_met = total = repeats = 0
    for i in range(side.starts[word], side.starts[word + 1]):
        neighbour, count = side.neighbours[i], side.counts[i]
        total += count
        if neighbour == word:  # As in "very very": this neighbour moves with the word.
            repeats = count
            continue
        c = classes[neighbour]
        if side.tally[c] == 0:
            side.met[n_met] = c
            n_met += 1
        side.tally[c] += count
    return n_met, total, repeats


@helper
def _add(side: Side, other: Side, n_met: int, k: int, sign: int) -> None:
    """Add the tallied pairs to class ``k``, or take them away. Each side has a copy of a cell."""
    for i in range(n_met):
        c = side.met[i]
        side.pairs[c, k] += sign * side.tally[c]
        other.pairs[k, c] += sign * side.tally[c]


@helper
def _add_gains(
    gains: np.ndarray, cells: np.ndarray, count: int, most: int, table: np.ndarray
) -> None:
    """Add what each cell's term gains by ``count`` more. No cell is over ``most``."""
    if most + count < len(table):  # Nearly all the time goes here, where no test is needed.
        for k in range(len(gains)):
            gains[k] += table[uint64(cells[k] + count)] - table[uint64(cells[k])]
    else:
        for k in range(len(gains)):
            gains[k] += _f(table, cells[k] + count) - _f(table, cells[k])


@kernel
def _exchange(
    before: Side,
    after: Side,
    classes: np.ndarray,
    sizes: np.ndarray,
    table: np.ndarray,
    words: np.ndarray,
) -> int:
    """Take each word out of its class, and put it where the log-likelihood gains most."""
    gains, n_moved = np.empty(len(sizes)), 0
    margin = _ROUNDING * _f(table, sizes.sum())
    for word in words:
        n_before, count, repeats = _tally(before, classes, word)
        n_after, _, _ = _tally(after, classes, word)
        old = best = classes[word]
        _add(before, after, n_before, old, -1)
        _add(after, before, n_after, old, -1)
        before.pairs[old, old] = after.pairs[old, old] = after.pairs[old, old] - repeats
        sizes[old] -= count

        for k in range(len(gains)):
            gains[k] = 2 * (_f(table, sizes[k]) - _f(table, sizes[k] + count))
            left, right = before.tally[k], after.tally[k]
            if repeats or (left and right):
                # Both sides add to the cell (k, k), and the loops below take them one by one.
                cell = after.pairs[k, k]
                gains[k] += _f(table, cell + left + right + repeats) + _f(table, cell)
                gains[k] -= _f(table, cell + left) + _f(table, cell + right)
        for i in range(n_before):
            c = before.met[i]
            _add_gains(gains, before.pairs[c], before.tally[c], sizes[c] + count, table)
        for i in range(n_after):
            c = after.met[i]
            _add_gains(gains, after.pairs[c], after.tally[c], sizes[c] + count, table)
        most = gains[old] + margin
        for k in range(N_FIXED, len(gains)):
            if gains[k] > most:
                best, most = k, gains[k] + margin

        _add(before, after, n_before, best, 1)
        _add(after, before, n_after, best, 1)
        before.pairs[best, best] = after.pairs[best, best] = after.pairs[best, best] + repeats
        sizes[best] += count
        classes[word] = best
        n_moved += best != old
        for k in range(len(gains)):
            before.tally[k] = after.tally[k] = 0
    return n_moved
