"""Counting text files, without making a Python string of each word."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from skseq._corpus import Corpus
from skseq._corpus.batches import with_progress
from skseq._ngram.lines import split_lines
from skseq._ngram.training.counts import NGramCounts, count, merge, stack_up
from skseq.datasets._readers import read_plain_text

# What str.split takes for whitespace.
_ASCII_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f "
_OTHER_SPACES = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


def sources_of(paths: Any) -> list[Any]:
    """Open files as they are, and paths as strings that hold for a worker in another folder."""
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "read")
    sources = [paths] if is_one else list(paths)
    if not all(isinstance(each, str | os.PathLike) or hasattr(each, "read") for each in sources):
        raise ValueError("paths must be a path or a list of paths. For sentences, use fit.")
    return [
        source if hasattr(source, "read") else os.path.abspath(os.path.expanduser(source))
        for source in sources
    ]


def can_travel(sources: list[Any]) -> bool:
    """Whether other processes could read these. An open file has to stay here."""
    return all(isinstance(source, str) for source in sources)


def count_files(
    sources: list[Any],
    encoding: str,
    format: str | None,
    order: int,
    n_jobs: int | None,
    verbose: int,
) -> Iterable[NGramCounts]:
    """Each file's counts in the order given, whichever worker finishes first."""
    run = Parallel(n_jobs if len(sources) > 1 and can_travel(sources) else 1, return_as="generator")
    parts = run(delayed(_count_file)(source, encoding, format, order) for source in sources)
    return with_progress(parts, "files", len(sources)) if verbose > 0 else parts


def _count_file(source: Any, encoding: str, format: str | None, order: int) -> NGramCounts:
    corpora = map(sentences_of, read_plain_text(source, encoding, format))
    return merge(stack_up(count(corpora, order)))


def sentences_of(text: str) -> Corpus:
    """The words of whole lines, without the lines that have none."""
    lines = split_lines(text if text.isascii() else _OTHER_SPACES.sub(" ", text), _ASCII_SPACES)
    return lines._replace(offsets=np.append(0, lines.offsets[1:][np.diff(lines.offsets) > 0]))
