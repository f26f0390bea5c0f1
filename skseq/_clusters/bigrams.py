"""How often each word follows each other word, as a sparse square table.

Row and column 0 are the edge of a sentence, 1 is any unknown word, and word ``w`` is ``w + 2``.
"""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array, csr_array

from skseq._corpus import Corpus, Vocabulary, offsets_of

EDGE = 0
N_FIXED = 2  # The edge and the unknown word keep a class each, which no word joins.
_TOKENS_PER_PART = 1 << 22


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
