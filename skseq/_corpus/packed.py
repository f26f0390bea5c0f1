"""Sentences that have been read already, and that still behave like a list of lists."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skseq._corpus.corpus import PADDING, Corpus, corpus_of, pack, tokens_of
from skseq._corpus.ragged import gc_paused, offsets_of, ranges, split_arrays
from skseq._immutable import derived


class PackedSentences(Sequence[Any]):
    """The sentences of a corpus. Python strings are made only if someone asks for a sentence.

    `read_corpus` hands back ``corpus`` at no cost, and a slice is packed too.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def take(self, indices: np.ndarray) -> PackedSentences:
        """The sentences at these indices, none of which is negative."""
        text, starts, offsets = self.corpus
        lengths = offsets[indices + 1] - offsets[indices]
        tokens = ranges(offsets[indices], lengths)
        return PackedSentences(pack(text, starts[tokens], starts[tokens + 1] - 1, lengths))

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return self._lists[key]
        first, stop, step = key.indices(len(self))
        if step != 1 or stop < first:
            return self.take(np.arange(first, stop, step))
        text, starts, offsets = self.corpus.part(first, stop)
        text = text[starts[0] : starts[-1] + PADDING]
        return PackedSentences(Corpus(text, starts - starts[0], offsets))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._lists)

    def __len__(self) -> int:
        return self.corpus.n_sentences

    def __add__(self, other: Sequence[Any]) -> Sequence[Any]:
        if not isinstance(other, PackedSentences):
            return [*self, *other]
        lengths = np.concatenate([self._lengths(), other._lengths()])
        return _packed(self._spellings() + other._spellings(), lengths)

    def __radd__(self, other: Sequence[Any]) -> Sequence[Any]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled array may come back with other flags, for which each kernel would compile again.
        return _packed, (self._spellings(), self._lengths())

    def _lengths(self) -> np.ndarray:
        return np.diff(self.corpus.offsets)

    def _spellings(self) -> bytes:
        return self.corpus.text[: self.corpus.starts[-1]].tobytes()

    @derived
    def _lists(self) -> list[Any]:
        with gc_paused():
            return split_arrays(tokens_of(self._spellings()), self.corpus.offsets)


def _packed(spellings: bytes, lengths: np.ndarray) -> PackedSentences:
    return PackedSentences(corpus_of(spellings)._replace(offsets=offsets_of(lengths)))


def take_sentences(sentences: Sequence[Any], indices: np.ndarray) -> Any:
    """The sentences at these indices: packed if they were, and otherwise as a list."""
    if isinstance(sentences, PackedSentences):
        return sentences.take(indices)
    return [sentences[index] for index in indices.tolist()]


def count_tokens(sentences: Sequence[Any]) -> int:
    """How many tokens `as_sentences` has given, without unpacking them."""
    if isinstance(sentences, PackedSentences):
        return sentences.corpus.n_tokens
    return sum(map(len, sentences))
