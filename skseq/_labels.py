"""Reading tags of which some are missing."""

from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np

from skseq._corpus import Corpus, as_sentences, offsets_of, read_corpus
from skseq._validation import check_parallel

# The tag id of a token that has no tag. -1 is taken, by a tag that the model does not know.
UNLABELLED = -2


def read_labels(y: Any, offsets: np.ndarray) -> tuple[Corpus, np.ndarray]:
    """Read tags, with ``None`` for a sentence or token without; say which tokens have one."""
    lengths = np.diff(offsets).tolist()
    if y is None:
        return read_corpus([]), np.zeros(offsets[-1], bool)
    if isinstance(y, Iterable) and not isinstance(y, str | Mapping) and not hasattr(y, "columns"):
        y = ([None] * n if row is None else row for row, n in zip(y, chain(lengths, repeat(0))))
    rows = as_sentences(y, "y")
    check_parallel(offsets, offsets_of(np.fromiter(map(len, rows), np.int64)))
    is_labelled = np.fromiter((tag is not None for row in rows for tag in row), bool, offsets[-1])
    return read_corpus([[tag for tag in row if tag is not None] for row in rows], "y"), is_labelled
