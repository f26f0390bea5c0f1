"""Finding the distinct rows of a table of integers."""

import numpy as np


def group(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows in sorted order.

    Returns each row's number, and for each number the index of a row that has it.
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
        order = keys.argsort()
        keys = keys[order]
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    ids = np.empty(len(keys), np.intp)
    ids[order] = is_first.cumsum() - 1
    return ids, order.compress(is_first)
