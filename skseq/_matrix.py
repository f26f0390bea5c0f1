"""A table of counts or probabilities, with its labels."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from skseq._io.text_table import Table, Tabular
from skseq._validation import check_dense_size

_SHOWN_ROWS, _SHOWN_COLUMNS = 30, 20


class _Labelled(NamedTuple):
    values: Any
    rows: list[Any]
    columns: list[Any]


class Matrix(Tabular, _Labelled):
    """A labelled table: ``values[i, j]`` is of the outcome ``columns[j]`` given ``rows[i]``.

    It unpacks as ``values, rows, columns``. Printing shows at most 30 rows and 20 columns;
    `to_frame`, ``to_text``, ``to_markdown``, ``to_latex`` and ``to_html`` give all of it.

    Examples
    --------
    >>> from skseq import HMMTagger
    >>> HMMTagger.textbook(k=1).fit([["el", "gato"]], [["DET", "NOUN"]]).transition_matrix()
              DET    NOUN
    <s>    0.6667  0.3333
    DET    0.3333  0.6667
    NOUN      0.5     0.5
    """

    def to_frame(self) -> Any:
        """Return a pandas data frame. A history of words is labelled as one string."""
        import pandas as pd

        values = self._dense(len(self.rows), len(self.columns))
        return pd.DataFrame(values, list(map(_label, self.rows)), self.columns, copy=True)

    def _dense(self, n_rows: int, n_columns: int) -> np.ndarray:
        values = self.values[:n_rows, :n_columns]
        check_dense_size(values.shape, "Take the part that you need from its values.")
        return values.toarray() if issparse(values) else values

    def _table(self, n_rows: int | None = None, n_columns: int | None = None) -> Table:
        rows, columns = self.rows[:n_rows], self.columns[:n_columns]
        # A cell of text takes about eight times the room of a number.
        check_dense_size((len(rows), len(columns), 8), "Print it, or use part of its values.")
        values = self._dense(len(rows), len(columns)).tolist()
        cells = [[str(_label(label)), *map(_number, row)] for label, row in zip(rows, values)]
        notes = []
        if (len(rows), len(columns)) != self.values.shape:
            size = f"{len(self.rows):,} rows and {len(self.columns):,} columns"
            notes.append(f"This is the first corner of {size}. to_frame() has them all.")
        return Table(["", *map(str, columns)], cells, notes)

    def __repr__(self) -> str:
        return self._table(_SHOWN_ROWS, _SHOWN_COLUMNS).to_text()

    def _repr_html_(self) -> str:
        return self._table(_SHOWN_ROWS, _SHOWN_COLUMNS).to_html()


def _label(row: Any) -> Any:
    return " ".join(map(str, row)) if isinstance(row, tuple) else row


def _number(value: float) -> str:
    return str(value) if isinstance(value, Integral) else f"{value:.4g}"
