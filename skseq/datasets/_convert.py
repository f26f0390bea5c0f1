"""From other shapes in memory to ``(X, y)``."""

import math
import reprlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from skseq._corpus import as_sentences, gc_paused
from skseq.datasets._readers import as_pair
from skseq.datasets._records import Layout
from skseq.datasets._rows import gather


def from_pairs(sentences: Iterable[Iterable[Any]]) -> tuple[list[list[Any]], list[list[Any]]]:
    """Split sentences of ``(word, tag)`` pairs, as NLTK keeps them, into ``X`` and ``y``.

    Parameters
    ----------
    sentences : iterable of sequences of pairs

    Returns
    -------
    X, y : lists of lists

    Examples
    --------
    >>> from_pairs([[("el", "DET"), ("gato", "NOUN")]])
    ([['el', 'gato']], [['DET', 'NOUN']])
    """
    X, y = [], []
    with gc_paused():
        for index, pairs in enumerate(as_sentences(sentences, "sentences")):
            for pair in pairs:
                # A word of two letters would unpack as happily as a pair.
                if not isinstance(pair, (tuple, list, np.ndarray)) or len(pair) != 2:
                    raise ValueError(
                        f"Sentence {index} holds {reprlib.repr(pair)}, which is no (word, tag) "
                        "pair. Give a list of sentences, such as [[('el', 'DET'), ('gato', "
                        "'NOUN')]]; wrap a single sentence in a list."
                    )
            X.append([word for word, _ in pairs])
            y.append([tag for _, tag in pairs])
    return X, y


def from_frame(
    frame: Any,
    sentence: Hashable | list[Hashable] = "sentence",
    token: Hashable | list[Hashable] = "token",
    tag: Hashable | None = "tag",
    *,
    partly_tagged: bool = False,
) -> tuple[list[list[Any]], Any]:
    """Turn a table with one token a row into ``X`` and ``y``, keeping the order of its rows.

    Parameters
    ----------
    frame : table
        A pandas or Polars data frame, an Arrow table, a dict of lists, or anything else from
        which pandas makes a frame.
    sentence : column name or list of them
        What tells sentences apart, such as ``["document", "sentence"]``. A sentence's rows must
        be together. Its id may stand on its first row alone.
    token : column name or list of them
        With several, each token is a tuple: the word first, then extra columns.
    tag : column name or None
        ``None`` takes the tokens alone.
    partly_tagged : bool
        Read a missing tag, and the tag ``_``, as ``None``.

    Returns
    -------
    X : list of lists
    y : list of lists, or None if ``tag`` is

    Examples
    --------
    >>> table = {"sentence": [1, 1, 2], "token": ["el", "gato", "sí"], "tag": ["D", "N", "I"]}
    >>> from_frame(table)
    ([['el', 'gato'], ['sí']], [['D', 'N'], ['I']])
    """
    names, column, labels = _open_frame(frame)
    keys = sentence if isinstance(sentence, list) else [sentence]
    tokens = token if isinstance(token, list) else [token]
    for name in [*keys, *tokens] + [tag] * (tag is not None):
        if names.count(name) != 1:
            raise ValueError(
                f"The table needs one column named {name!r}, but has {names}. Name the right "
                "ones with sentence=, token= and tag=."
            )
    if tag in tokens:
        raise ValueError(f"The tags, {tag!r}, cannot be part of the tokens. Choose other columns.")
    chosen = [*tokens, *[tag] * (tag is not None), *keys]
    cells = list(map(column, chosen))
    if len(set(map(len, cells))) > 1:
        raise ValueError("The columns differ in length. Give each one a value for every token.")

    def error(row: int, problem: str) -> ValueError:
        if "no value" in problem:
            problem += " pandas reads words such as 'NA' as missing unless keep_default_na=False."
        label = row if labels is None else labels[row]
        return ValueError(f"Row {label}{problem.removeprefix('this row')}")

    layout = Layout("table", chosen, partly_tagged=partly_tagged)
    layout = layout.in_order(len(tokens), tag is not None)
    X, y = as_pair(gather(enumerate(zip(*cells)), layout, error))
    return X, None if tag is None else y


def _open_frame(frame: Any) -> tuple[list[Any], Callable[[Any], list[Any]], Any]:
    """The names of the columns, a function that gives one as a list, and any labels of rows."""
    if hasattr(frame, "to_pydict"):  # Arrow
        return frame.column_names, lambda name: _without_nan(frame[name].to_pylist()), None
    if hasattr(frame, "get_column"):  # Polars
        return frame.columns, lambda name: _without_nan(frame[name].to_list()), None
    if isinstance(frame, dict) and all(isinstance(cells, list) for cells in frame.values()):
        return list(frame), lambda name: _without_nan(frame[name]), None

    import pandas as pd

    frame = pd.DataFrame(frame)

    def column(name: Any) -> list[Any]:
        return frame[name].astype(object).where(frame[name].notna(), None).tolist()

    return list(frame.columns), column, frame.index


def _without_nan(cells: list[Any]) -> list[Any]:
    if not any(issubclass(kind, float) for kind in set(map(type, cells))):
        return cells
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
