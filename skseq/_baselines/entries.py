"""The sparse table that each baseline holds, in the form in which it is stored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._persistence.checks import check_stored

# Far past any real count or weight, yet sums of such numbers cannot overflow.
LARGEST = 1e200


class Entries(NamedTuple):
    """The filled cells of a table that has one column a tag."""

    rows: np.ndarray
    tag_ids: np.ndarray
    values: np.ndarray

    def as_table(self, n_rows: int, n_tags: int) -> csr_array:
        return csr_array((self.values, (self.rows, self.tag_ids)), shape=(n_rows, n_tags))


def stored_entries(state: Mapping[str, Any], n_rows: int, n_tags: int, low: float) -> Entries:
    """Entries that lie inside the table, with values of at least ``low``."""
    rows = check_stored(state, "rows", np.int32, (None,), 0, n_rows - 1)
    return Entries(
        rows,
        check_stored(state, "tag_ids", np.int32, rows.shape, 0, n_tags - 1),
        check_stored(state, "values", np.float64, rows.shape, low, LARGEST),
    )
