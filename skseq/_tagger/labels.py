"""True tags with gaps: ``None`` stands for a sentence, or a single token, that has no label."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np

from skseq._corpus import (
    Corpus,
    PackedSentences,
    as_sentences,
    each_sentence,
    offsets_of,
    read_arrow,
    read_corpus,
)
from skseq._validation import check_parallel, is_sequence

Rows = list[Any]
# The tag id of a token that has no tag. -1 is taken, by a tag that the model does not know.
UNLABELLED = -2


def read_labels(y: Any, offsets: np.ndarray, number: Callable[[Corpus], np.ndarray]) -> np.ndarray:
    """Return the tag id of each of the tokens with these offsets, or ``UNLABELLED``.

    ``number`` gives the ids. It is a vocabulary's ``add`` or its ``lookup``.
    """
    if y is None:
        return np.full(offsets[-1], UNLABELLED, np.int32)
    rows = as_rows(y)
    tags, has_gaps = read_truth(rows, "y")
    if not has_gaps:
        check_parallel(offsets, tags.offsets)
        return number(tags)
    lengths = np.diff(offsets)
    _check_lengths(lengths.tolist(), rows, ("X", "y"))
    has_tag = np.repeat([row is not None for row in rows], lengths)
    has_tag[has_tag.copy()] = _are_tags(rows)
    ids = np.full(offsets[-1], UNLABELLED, np.int32)
    ids[has_tag] = number(tags)
    return ids


def read_truth(y: Rows, name: str) -> tuple[Corpus, bool]:
    """Return the tags that are not ``None``, and whether any sentence or tag is."""
    try:
        return read_corpus(y, name), False
    except ValueError:  # Looking for None only now keeps fully labelled text fast.
        if None not in y and all(_are_tags(y)):
            raise
    return read_corpus([[tag for tag in row or () if tag is not None] for row in y], name), True


def as_rows(y: Any, name: str = "y") -> Rows:
    """Like `as_sentences`, but a sentence may be ``None``."""
    if isinstance(y, list) and set(map(type, y)) <= {list, tuple, NoneType}:
        return y
    y = read_arrow(y, name)
    if isinstance(y, PackedSentences) or not is_sequence(y):
        return as_sentences(y, name)  # This keeps the one, and says what is wrong with the other.
    return [
        None if row is None else next(each_sentence([row], name, index))
        for index, row in enumerate(y)
    ]


def is_labelled(tags: Sequence[Any] | None) -> bool:
    """Whether a sentence has a tag. An empty one lacks none, so it counts as labelled."""
    return tags is not None and (len(tags) == 0 or any(tag is not None for tag in tags))


def keep_labelled(rows: Rows, y: Rows, names: tuple[str, str]) -> Rows:
    """Return the tokens of ``rows`` that have a tag in ``y``. No sentence loses its place."""
    _check_lengths([len(row or ()) for row in rows], y, names)
    return [
        [token for token, tag in zip(row or (), tags or ()) if tag is not None]
        for row, tags in zip(rows, y)
    ]


def run_offsets(y: Rows) -> np.ndarray:
    """Among the labelled tokens, where each unbroken run starts, and where the last one stops."""
    offsets = offsets_of(np.array([len(tags or ()) for tags in y]))
    return runs_of(np.array(_are_tags(y), bool), offsets)[0]


def runs_of(keep: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut sentences wherever tokens are left out. Return the runs' offsets and their sentences.

    Examples
    --------
    >>> runs_of(np.array([True, False, True, True, True]), np.array([0, 4, 5]))
    (array([0, 1, 3, 4]), array([0, 0, 1]))
    """
    cuts = np.union1d(offsets, np.flatnonzero(np.diff(keep)) + 1)
    is_kept = keep[cuts[:-1]]
    return offsets_of(np.diff(cuts)[is_kept]), offsets.searchsorted(cuts[:-1][is_kept], "right") - 1


def _are_tags(y: Rows) -> list[bool]:
    return [tag is not None for row in filter(None, y) for tag in row]


def _check_lengths(lengths: list[int], y: Rows, names: tuple[str, str]) -> None:
    """``None`` in place of a sentence's tags fits any length."""
    expected = [n if tags is None else len(tags) for tags, n in zip(y, chain(lengths, repeat(0)))]
    check_parallel(offsets_of(np.array(lengths)), offsets_of(np.array(expected)), names)
