"""True tags with gaps: ``None`` stands for a sentence, or a single token, that has no label."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, pairwise, repeat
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
from skseq._validation import check_parallel

Rows = list[Any]
# The tag id of a token that has no tag. -1 is taken, by a tag that the model does not know.
UNLABELLED = -2


def read_labels(y: Any, offsets: np.ndarray) -> tuple[Corpus, np.ndarray]:
    """Return the tags that are there, and which of the tokens with these offsets have one."""
    if y is None:
        return read_corpus([]), np.zeros(offsets[-1], bool)
    rows = as_rows(y)
    try:
        tags = read_corpus(rows, "y")
    except ValueError:  # Looking for None only now keeps fully labelled text fast.
        if not has_gaps(rows):
            raise
    else:
        check_parallel(offsets, tags.offsets)
        return tags, np.ones(offsets[-1], bool)

    lengths = chain(np.diff(offsets).tolist(), repeat(0))
    expected = [n if row is None else len(row) for row, n in zip(rows, lengths)]
    check_parallel(offsets, offsets_of(np.array(expected)))
    has_tag = np.repeat([row is not None for row in rows], expected)
    has_tag[has_tag.copy()] = [tag is not None for row in filter(None, rows) for tag in row]
    return read_corpus(
        [[tag for tag in row or () if tag is not None] for row in rows], "y"
    ), has_tag


def as_rows(y: Any, name: str = "y") -> Rows:
    """Like `as_sentences`, but a sentence may be ``None``."""
    if isinstance(y, list) and set(map(type, y)) <= {list, tuple, NoneType}:
        return y
    y = read_arrow(y, name)
    if isinstance(y, PackedSentences):
        return as_sentences(y)
    if not isinstance(y, Iterable) or isinstance(y, str | Mapping | Set) or hasattr(y, "columns"):
        return as_sentences(y, name)  # This says what is wrong.
    return [
        None if row is None else next(each_sentence([row], name, index))
        for index, row in enumerate(y)
    ]


def has_gaps(y: Rows) -> bool:
    """Whether any sentence or tag is ``None``."""
    return any(row is None for row in y) or NoneType in set(map(type, chain.from_iterable(y)))


def is_labelled(tags: Sequence[Any] | None) -> bool:
    """Whether a sentence has a tag. An empty one lacks none, so it counts as labelled."""
    return tags is not None and (len(tags) == 0 or any(tag is not None for tag in tags))


def keep_labelled(rows: Rows, y: Rows, names: tuple[str, str]) -> Rows:
    """Return the tokens of ``rows`` that have a tag in ``y``. No sentence loses its place."""
    lengths = [0 if row is None else len(row) for row in rows]
    expected = [n if tags is None else len(tags) for tags, n in zip(y, chain(lengths, repeat(0)))]
    check_parallel(offsets_of(np.array(lengths)), offsets_of(np.array(expected)), names)
    return [
        [token for token, tag in zip(row or (), tags or ()) if tag is not None]
        for row, tags in zip(rows, y)
    ]


def run_offsets(y: Rows) -> np.ndarray:
    """Among the labelled tokens, where each unbroken run starts, and where the last one stops."""
    lengths = []
    for tags in filter(None, y):
        gaps = [position for position, tag in enumerate(tags) if tag is None]
        lengths += [stop - start - 1 for start, stop in pairwise([-1, *gaps, len(tags)])]
    return offsets_of(np.array(lengths, np.int64))
