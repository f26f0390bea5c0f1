"""Counting text files, without making a Python string of each word."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from skseq._corpus import Corpus
from skseq._corpus.corpus import PADDING
from skseq._ngram.counts import Counts, count, merge, stack_up, with_progress
from skseq._ngram.file_kernels import split_fields
from skseq.datasets._text_file import TextFile

# What str.split takes for whitespace.
_ASCII_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f "
_OTHER_SPACES = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


def split_lines(text: str, spaces: str) -> Corpus:
    """Cut whole lines at these ASCII characters, into one sentence a line, blank or not."""
    # A corpus spells a NUL inside a token as this byte, which UTF-8 never uses.
    data = np.frombuffer(text.encode("utf-8", "surrogatepass").replace(b"\0", b"\xfd"), np.uint8)
    is_space = np.zeros(256, bool)
    is_space[list(spaces.encode())] = True
    letters = np.zeros(len(data) + PADDING, np.uint8)
    starts = np.empty(len(data) // 2 + 2, np.int64)
    offsets = np.empty(np.count_nonzero(data == ord("\n")) + 1, np.int64)
    split_fields(data, is_space, letters, starts, offsets)
    return Corpus(letters, starts[: offsets[-1] + 1], offsets)


def count_files(
    paths: Any, encoding: str, order: int, n_jobs: int | None, verbose: int
) -> Iterable[Counts]:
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
    parts = run(delayed(_count_file)(shard, encoding, order) for shard in shards)
    return with_progress(parts, "files", len(shards)) if verbose else parts


def _count_file(source: Any, encoding: str, order: int) -> Counts:
    return merge(stack_up(count(_sentences(source, encoding), order)))


def _sentences(source: Any, encoding: str) -> Iterator[Corpus]:
    file = TextFile.open(source, encoding)
    if file.guess_format() == "conllu":
        raise file.error(1, "this is not one sentence a line.", "sentences")
    for _, text in file:
        lines = split_lines(text if text.isascii() else _OTHER_SPACES.sub(" ", text), _ASCII_SPACES)
        yield lines._replace(offsets=np.append(0, lines.offsets[1:][np.diff(lines.offsets) > 0]))
