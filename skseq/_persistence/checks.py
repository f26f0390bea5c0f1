"""Checks on the parts of a loaded model. Kernels check no index, so nothing is taken on trust.

Each message finishes the sentence "The file is damaged: …".
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary, sorted_vocabulary
from skseq._validation import MAX_TAGS

State = Mapping[str, Any]
# Far past any real count or weight, yet sums of such numbers cannot overflow.
LARGEST = 1e200


def check_stored(
    state: State,
    name: str,
    dtype: Any,
    shape: tuple[int | None, ...],
    low: float | None = None,
    high: float | None = None,
) -> np.ndarray:
    """Return an array of a loaded model once it is safe for kernels, which check no index.

    ``None`` in ``shape`` is any length; ``low`` and ``high`` are inclusive and exclude NaN.
    """
    array = state.get(name)
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape))
    ):
        raise ValueError(f"its {name!r} is missing, or has the wrong type or shape")
    if array.size and not (
        (low is None or array.min() >= low) and (high is None or array.max() <= high)
    ):
        raise ValueError(f"its {name!r} holds a value out of range")
    return array


def stored_flag(state: State, name: str) -> bool:
    if not isinstance(state.get(name), bool):
        raise ValueError(f"its {name!r} is neither true nor false")
    return state[name]


def stored_vocabulary(state: State, name: str) -> Vocabulary:
    """A vocabulary of distinct, readable tokens."""
    spellings = state.get(name)
    if not isinstance(spellings, bytes):
        raise ValueError(f"its {name!r} is missing")
    vocabulary = Vocabulary.from_bytes(spellings)
    # Plain text needs no test but decoding. Integers could be spelled in two ways, as 1 and 01.
    is_text = "\ufffd" not in spellings.decode(errors="replace")
    is_distinct = is_text or len(set(vocabulary)) == len(vocabulary)
    if vocabulary.to_bytes() != spellings or not is_distinct:
        raise ValueError(f"its {name!r} is not a list of distinct tokens")
    return vocabulary


def stored_tagset(state: State) -> Vocabulary:
    """The tags, which are sorted."""
    tagset = stored_vocabulary(state, "tags")
    if not 0 < len(tagset) <= MAX_TAGS or sorted_vocabulary(tagset).to_bytes() != state["tags"]:
        raise ValueError("its 'tags' are too few, too many or out of order")
    return tagset


def stored_cells(
    state: State, names: tuple[str, str], n_columns: int, low: float = 0, high: float = LARGEST
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the values of a sparse table's filled cells, under these two names."""
    columns = check_stored(state, names[0], np.int32, (None,), 0, n_columns - 1)
    return columns, check_stored(state, names[1], np.float64, columns.shape, low, high)


def sparse_state(name: str, table: csr_array) -> dict[str, Any]:
    """A sparse table as the three arrays that `stored_sparse` reads."""
    table = table.sorted_indices()
    return {
        f"{name}_starts": table.indptr.astype(np.int64),
        f"{name}_columns": table.indices.astype(np.int32),
        f"{name}_values": table.data.astype(np.float64),
    }


def stored_sparse(
    state: State, name: str, shape: tuple[int, int], low: float = 0, high: float = LARGEST
) -> csr_array:
    """A table in compressed sparse rows, with each row's columns in order."""
    names = f"{name}_columns", f"{name}_values"
    columns, values = stored_cells(state, names, shape[1], low, high)
    starts = check_stored(state, f"{name}_starts", np.int64, (shape[0] + 1,), 0, len(values))
    if starts[0] or starts[-1] != len(values) or (np.diff(starts) < 0).any():
        raise ValueError(f"its {name!r} has rows out of order")
    table = csr_array((values, columns, starts), shape, copy=True)
    if not table.has_canonical_format:
        raise ValueError(f"its {name!r} has columns out of order")
    return table
