"""Choosing the model's words, from more distinct words than memory could hold.

Each task takes the words whose hashes lie in one range, from the lexicons of all the chunks. So it
has their whole counts, and can drop the rare ones before any process sees them all.
"""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skseq._corpus import Vocabulary, corpus_of
from skseq._ngram.markers import new_symbols
from skseq._ngram.settings import Settings
from skseq._ngram.shards.reading import COUNTS, HASHES, IDS, SPELLINGS, STARTS, Chunk
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.estimate import common_words

# What a vocabulary takes at its peak, with the tables that have a row for each word.
_BYTES_PER_WORD, _BYTES_PER_LETTER = 160, 12
_SMALL_VOCABULARY_BYTES = 32 << 20  # This much is allowed, however small `memory` is.


class Words(NamedTuple):
    spellings: bytes
    counts: np.ndarray
    debuts: np.ndarray  # Where each first appears: its chunk's number, above its id there.

    def common(self, settings: Settings) -> Words:
        """Those that pass the cut-offs, in order of first appearance."""
        places = self.debuts.argsort()
        kept = places[common_words(self.counts[places], settings)]
        spellings = corpus_of(self.spellings).spellings(kept)
        return Words(spellings, self.counts[kept], self.debuts[kept])


_NO_WORDS = Words(b"", np.empty(0, np.int64), np.empty(0, np.int64))


def choose_symbols(
    shop: Workshop, chunks: list[Chunk], settings: Settings, memory: int
) -> tuple[bytes, int]:
    """The spellings of the model's symbols, and how many distinct words the text has."""
    room = max(memory, _SMALL_VOCABULARY_BYTES)
    n_bytes = sum(_bytes_for(chunk.n_words, chunk.n_letters) for chunk in chunks)
    bounds = np.linspace(0, 2**32, math.ceil(n_bytes / room) + 1).astype(np.int64).tolist()
    cut_offs = None if settings.vocabulary is not None else settings
    kept, n_seen = _NO_WORDS, 0
    for words, n_distinct in shop.run(
        "choosing words",
        _add_up,
        [*pairwise(bounds)],
        [chunk.n_words for chunk in chunks],
        cut_offs,
    ):
        kept, n_seen = _joined([kept, words]), n_seen + n_distinct
        if settings.max_vocabulary is not None:
            kept = kept.common(settings)
        if _bytes_for(len(kept.counts), len(kept.spellings)) > room:
            raise ValueError(
                f"The model would know {len(kept.counts):,} words or more, spelled in "
                f"{len(kept.spellings):,} bytes, which is too many for {room / 2**20:,.0f} MiB in "
                "each worker. Cut the vocabulary with min_count or max_vocabulary, or raise memory."
            )
    for number in range(len(chunks)):
        shop.folder.remove(f"lexicon-{number}")
    return settings.vocabulary or new_symbols().to_bytes() + kept.common(settings).spellings, n_seen


def _bytes_for(n_words: int, n_letters: int) -> int:
    return _BYTES_PER_WORD * n_words + _BYTES_PER_LETTER * n_letters


def _joined(parts: list[Words]) -> Words:
    spellings, counts, debuts = zip(*parts)
    return Words(b"".join(spellings), np.concatenate(counts), np.concatenate(debuts))


def _add_up(
    folder: Folder, n_words: list[int], cut_offs: Settings | None, hashes: tuple[int, int]
) -> tuple[Words, int]:
    """The words in a range of hashes that could be the model's, and how many there are in all."""
    found = _joined([_in_lexicon(folder, *lexicon, hashes) for lexicon in enumerate(n_words)])
    distinct = Vocabulary()
    ids = distinct.add(corpus_of(found.spellings))
    if cut_offs is None:
        return _NO_WORDS, len(distinct)
    counts, debuts = np.zeros(len(distinct), np.int64), np.full(len(distinct), 2**63 - 1)
    np.add.at(counts, ids, found.counts)
    np.minimum.at(debuts, ids, found.debuts)
    return Words(distinct.to_bytes(), counts, debuts).common(cut_offs), len(distinct)


def _in_lexicon(folder: Folder, number: int, n_words: int, hashes: tuple[int, int]) -> Words:
    name = f"lexicon-{number}"

    def hash_at(place: int) -> int:
        return int(folder.read(name, HASHES, slice(place, place + 1))[0])

    first, stop = (bisect_left(range(n_words), bound, key=hash_at) for bound in hashes)
    starts = folder.read(name, STARTS, slice(first, stop + 1))
    return Words(
        folder.read(name, SPELLINGS, slice(starts[0], starts[-1])).tobytes(),
        folder.read(name, COUNTS, slice(first, stop)),
        folder.read(name, IDS, slice(first, stop)) + (number << 32),
    )
