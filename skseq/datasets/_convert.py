"""From other shapes in memory to ``(X, y)``."""

import reprlib
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from skseq._corpus import as_sentences, gc_paused
from skseq.datasets._text_file import as_rows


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
    token: Hashable = "token",
    tag: Hashable | None = "tag",
) -> tuple[list[list[Any]], Any]:
    """Turn a table with one token a row into ``X`` and ``y``, keeping the order of its rows.

    Parameters
    ----------
    frame : pandas.DataFrame, or anything that makes one
    sentence : column name or list of them
        What tells sentences apart, such as ``["document", "sentence"]``. A sentence's rows must
        be together. Its id may stand on its first row alone.
    token : column name
    tag : column name or None
        ``None`` takes the tokens alone.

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
    import pandas as pd

    frame = pd.DataFrame(frame)
    keys = sentence if isinstance(sentence, list) else [sentence]
    for name in [*keys, token] + [tag] * (tag is not None):
        if list(frame.columns).count(name) != 1:
            raise ValueError(
                f"The table needs one column named {name!r}, but has {list(frame.columns)}. Name "
                "the right ones with sentence=, token= and tag=."
            )
    offsets = _sentence_offsets(frame[keys])
    X = as_rows(_values(frame[token]), offsets)
    return X, None if tag is None else as_rows(_values(frame[tag]), offsets)


def _sentence_offsets(keys: Any) -> np.ndarray:
    keys = keys.mask(keys.isin([""]))
    is_blank = keys.isna().any(axis=1).to_numpy()
    ids = keys.ffill().groupby(list(keys), sort=False, dropna=False, observed=True).ngroup()
    steps = np.diff(ids.to_numpy(), prepend=-1)
    # Blanks are plain only where ids are written once: otherwise a row may be either neighbour's.
    if is_blank.any() and (is_blank[0] or (~is_blank & (steps == 0)).any()):
        raise ValueError(
            f"Row {keys.index[is_blank.argmax()]} has no sentence id in {list(keys)}. Fill it in, "
            "or drop the row."
        )
    if (steps < 0).any():
        raise ValueError(
            f"Row {keys.index[(steps < 0).argmax()]} returns to an earlier sentence id in "
            f"{list(keys)}. If ids restart in each document, pass both columns as sentence=[...]; "
            f"if the rows are mixed, use frame.sort_values({list(keys)}, kind='stable')."
        )
    return np.append(np.flatnonzero(steps), len(steps))


def _values(column: Any) -> list[Any]:
    is_missing = (column.isna() | column.isin([""])).to_numpy()
    if is_missing.any():
        raise ValueError(
            f"Row {column.index[is_missing.argmax()]} has no value in {column.name!r}. Fill it in "
            "or drop the row. pandas reads words such as 'NA' and 'null' as missing unless "
            "keep_default_na=False."
        )
    return column.tolist()
