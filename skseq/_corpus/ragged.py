"""Rows of unequal length: flat arrays with offsets inside, one list a sentence outside."""

import gc
from itertools import pairwise
from typing import Any, Self

import numpy as np


class Ragged(list):
    """A list of rows that NumPy sees as one-dimensional, even when they are equally long."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.fromiter(self, object, len(self))


class RaggedOutput:
    """For a pipeline step that gives rows of tokens, which make no table."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: tokens make no table. This lets a pipeline set the output of later steps."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``["tokens"]``, so that a pipeline can name the features of later steps."""
        return np.array(["tokens"], object)


class gc_paused:
    """Hold off the cycle collector, which would rescan a result as each row is added to it."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *error: object) -> None:
        if self._was_enabled:
            gc.enable()


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where rows of these lengths start when laid end to end, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate ``range(start, start + length)`` for each pair."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def split_arrays(values: Any, offsets: np.ndarray) -> Ragged:
    """Cut a flat array (or list) into one slice a sentence."""
    return Ragged([values[start:stop] for start, stop in pairwise(offsets.tolist())])


def split_labels(labels: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> Ragged:
    """Turn flat ids into one list a sentence of the objects in ``labels``."""
    flat = labels.take(ids).tolist()
    if len(offsets) == 2:
        return Ragged([flat])
    with gc_paused():
        return split_arrays(flat, offsets)
