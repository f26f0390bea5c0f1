"""Small operations on arrays that NumPy and SciPy lack."""

import numpy as np
from scipy.sparse import csr_array


def divide(a: np.ndarray, b: np.ndarray, otherwise: float = 0) -> np.ndarray:
    """a / b, or ``otherwise`` where b is zero."""
    out = np.full(np.broadcast_shapes(a.shape, b.shape), float(otherwise))
    return np.divide(a, b, out=out, where=b > 0)


def with_unknown_row(matrix: csr_array) -> csr_array:
    """Words × tags with an empty last row, for the unknown word."""
    rows = matrix.data, matrix.indices, np.append(matrix.indptr, matrix.indptr[-1])
    return csr_array(rows, (matrix.shape[0] + 1, matrix.shape[1]))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """A matrix with the same entries, explicit zeros included, and these values."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def by_entry(matrix: csr_array, by_word: np.ndarray) -> np.ndarray:
    """Repeat each word's value for each of its entries."""
    return by_word.repeat(np.diff(matrix.indptr))


def group(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows in sorted order.

    Returns each row's number, and for each number the index of the first row that has it.
    """
    n_rows = len(columns[0])
    index_bits = n_rows.bit_length()
    keys, n_keys = np.zeros(n_rows, np.int64), 1
    for column in columns if n_rows else ():
        low = int(column.min())
        n_values = int(column.max()) - low + 1
        if n_values == 1:
            continue
        if (n_keys * n_values) << index_bits >= 2**63:
            ids, examples = _number(keys, n_keys)
            keys, n_keys = ids.astype(np.int64), len(examples)
        keys *= n_values
        keys += column - low
        n_keys *= n_values
    return _number(keys, n_keys)


def _number(keys: np.ndarray, n_keys: int) -> tuple[np.ndarray, np.ndarray]:
    index_bits = len(keys).bit_length()
    if n_keys << index_bits < 2**63:
        # Sorting keys that carry their own index is several times faster than argsort.
        keys <<= index_bits
        keys |= np.arange(len(keys))
        keys.sort()
        order = keys & ((1 << index_bits) - 1)
        keys >>= index_bits
    else:
        order = keys.argsort(kind="stable")
        keys = keys[order]
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    ids = np.empty(len(keys), np.intp)
    ids[order] = is_first.cumsum() - 1
    return ids, order.compress(is_first)
