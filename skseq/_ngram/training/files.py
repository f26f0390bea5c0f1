"""Counting text files, without making a Python string of each word."""

import os
import re
from collections.abc import Iterable, Iterator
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


def count_files(
    paths: Any, encoding: str, format: str | None, order: int, n_jobs: int | None, verbose: int
) -> Iterable[NGramCounts]:
    """Each file's counts in the order given, whichever worker finishes first."""
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "read")
    shards = [paths] if is_one else list(paths)
    if all(isinstance(shard, str | os.PathLike) for shard in shards):
        # Workers may be in another folder.
        shards = [os.path.abspath(os.path.expanduser(shard)) for shard in shards]
    elif all(isinstance(shard, str | os.PathLike) or hasattr(shard, "read") for shard in shards):
        n_jobs = 1  # An open file cannot travel.
    else:
        raise ValueError("paths must be a path or a list of paths. For sentences, use fit.")
    run = Parallel(1 if len(shards) == 1 else n_jobs, return_as="generator")
    parts = run(delayed(_count_file)(shard, encoding, format, order) for shard in shards)
    return with_progress(parts, "files", len(shards)) if verbose else parts


def _count_file(source: Any, encoding: str, format: str | None, order: int) -> NGramCounts:
    return merge(stack_up(count(_sentences(source, encoding, format), order)))


def _sentences(source: Any, encoding: str, format: str | None) -> Iterator[Corpus]:
    for text in read_plain_text(source, encoding, format):
        lines = split_lines(text if text.isascii() else _OTHER_SPACES.sub(" ", text), _ASCII_SPACES)
        yield lines._replace(offsets=np.append(0, lines.offsets[1:][np.diff(lines.offsets) > 0]))
