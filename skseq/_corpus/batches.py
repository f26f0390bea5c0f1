"""Reading a text that may not fit in memory."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice
from typing import Any

from skseq._corpus.arrow import as_column
from skseq._corpus.corpus import Corpus
from skseq._corpus.packed import PackedSentences
from skseq._corpus.sentences import each_sentence, read_corpus

_SENTENCES_PER_BATCH = 4096  # So few stay in the cache.


def with_progress(items: Iterable[Any], unit: str, total: int | None = None) -> Iterable[Any]:
    from tqdm.auto import tqdm

    return tqdm(items, "Counting", total, unit=f" {unit}")


def batches(X: Any, verbose: int = 0) -> Iterator[Corpus]:
    """Check and read any iterable of sentences, a little at a time and in one pass."""
    column = X if isinstance(X, PackedSentences) else as_column(X)
    if column is not None:
        firsts: Iterable[int] = range(0, len(column), _SENTENCES_PER_BATCH)
        for first in with_progress(firsts, "batches") if verbose > 0 else firsts:
            yield read_corpus(column[first : first + _SENTENCES_PER_BATCH], first_index=first)
        return
    # A list holds its sentences for good, so they need not be copied as they are read.
    sentences = iter(X) if isinstance(X, list) else each_sentence(X)
    if verbose > 0:
        total = len(X) if isinstance(X, Sized) else None
        sentences = iter(with_progress(sentences, "sentences", total))
    n_read = 0
    while batch := list(islice(sentences, _SENTENCES_PER_BATCH)):
        yield read_corpus(batch, first_index=n_read)
        n_read += len(batch)
