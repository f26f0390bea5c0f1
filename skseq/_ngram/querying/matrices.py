"""A model's counts and probabilities as labelled tables of histories × outcomes."""

from typing import Any

import numpy as np
from scipy import sparse

from skseq._corpus import gc_paused
from skseq._matrix import Matrix
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.vocabulary import ModelVocabulary


def seen_histories(trie: NGramTrie, order: int) -> np.ndarray:
    """The word ids of the histories that an n-gram of this order continues, one per row."""
    return trie.ngrams(order - 1)[np.diff(trie.bounds(order)) > 0]


def labelled(values: Any, histories: np.ndarray, vocabulary: ModelVocabulary) -> Matrix:
    with gc_paused():
        labels = list(zip(*vocabulary.symbols.tokens[histories.T].tolist()))
    return Matrix(values, labels if histories.shape[1] else [()], vocabulary.labels.tolist())


def count_matrix(tables: BackoffTables, counts: np.ndarray, order: int) -> Matrix:
    trie, nodes = tables.trie, tables.trie.nodes(order)
    bounds = trie.bounds(order).astype(np.int64)
    rows = np.append(0, bounds[1:][np.diff(bounds) > 0])
    values = sparse.csr_array(
        (counts[nodes].astype(np.int64), trie.words[nodes].astype(np.int64), rows),
        shape=(len(rows) - 1, trie.n_words),
    )[:, tables.vocabulary.ids]
    values.eliminate_zeros()
    values.sort_indices()
    return labelled(values, seen_histories(trie, order), tables.vocabulary)
