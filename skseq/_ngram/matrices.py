"""A model's counts and probabilities as labelled tables of histories × outcomes."""

from typing import Any

import numpy as np
from scipy import sparse

from skseq._corpus import gc_paused
from skseq._matrix import Matrix
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.tables import Tables
from skseq._ngram.trie import Trie


def seen_histories(trie: Trie, order: int) -> np.ndarray:
    """The word ids of the histories that an n-gram of this order continues, one a row."""
    return trie.ngrams(order - 1)[np.diff(trie.bounds(order)) > 0]


def labelled(values: Any, histories: np.ndarray, outcomes: Outcomes) -> Matrix:
    with gc_paused():
        labels = list(zip(*outcomes.lexicon.tokens[histories.T].tolist()))
    return Matrix(values, labels if histories.shape[1] else [()], outcomes.labels.tolist())


def count_matrix(tables: Tables, counts: np.ndarray, order: int) -> Matrix:
    trie, nodes = tables.trie, tables.trie.level(order)
    bounds = trie.bounds(order).astype(np.int64)
    rows = np.append(0, bounds[1:][np.diff(bounds) > 0])
    values = sparse.csr_array(
        (counts[nodes].astype(np.int64), trie.words[nodes].astype(np.int64), rows),
        shape=(len(rows) - 1, trie.n_words),
    )[:, tables.outcomes.ids]
    values.eliminate_zeros()
    values.sort_indices()
    return labelled(values, seen_histories(trie, order), tables.outcomes)
