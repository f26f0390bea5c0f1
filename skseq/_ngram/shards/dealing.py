"""Dealing the places of the text out to shards of equal size.

Each place gives a *record*: the word before it, and its n-gram of the highest order. A shard gets
the records between two *splitters* in sorted order, so each order of the whole trie is the shards'
laid end to end. Splitters are records of a random sample, and may fall anywhere: among the n-grams
that open with a common word, or even among the copies of one n-gram.

    text        <s> la la luna </s>

    before      n-gram                   (</s> stands for no word before)
    </s>        <s>   la    la
    luna        </s>  -     -            shard 0
    ───────────────────────────────────────────
    <s>         la    la    luna         shard 1
    ───────────────────────────────────────────
    la          la    luna  </s>         shard 2
    la          luna  </s>  -
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import Vocabulary, corpus_of, offsets_of
from skseq._native.jit import helper, kernel
from skseq._ngram.markers import END, START, UNK
from skseq._ngram.settings import Settings
from skseq._ngram.shards.reading import STREAM, SYMBOLS, Chunk, own_places
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES
from skseq._ngram.vocabulary import lookup_either_way

BLANK = START  # It fills a record's row, as no word is ever followed by <s>.
# With so many, a shard's size is off by 6% on average.
_SAMPLES_PER_SHARD = 256


class Division(NamedTuple):
    # In place of the word before, a splitter has its place in its chunk, which breaks ties.
    splitters: np.ndarray
    last_ngram: list[int]  # As `Statistics.last_ngrams` means it, from its final word backwards.

    @property
    def n_shards(self) -> int:
        return len(self.splitters) + 1


def divide(shop: Workshop, chunks: list[Chunk], settings: Settings, n_shards: int) -> Division:
    """Give the chunks the ids of the folder's symbols, and choose splitters."""
    rate = _SAMPLES_PER_SHARD * n_shards / sum(chunk.n_places for chunk in chunks)
    samples, last_ngram = list[np.ndarray](), list[int]()
    for sample, last in shop.run("numbering", _translate, range(len(chunks)), settings, rate):
        shop.folder.remove(f"chunk-{len(samples)}")
        samples.append(sample)
        last_ngram = max(last_ngram, last)
    sample = np.concatenate(samples)
    ranking = np.lexsort([sample[:, 0], *sample.T[:0:-1]])
    n_shards = min(n_shards, len(sample) + 1)
    splitters = sample[ranking[np.arange(1, n_shards) * len(sample) // n_shards]]
    shop.folder.write("splitters", splitters)
    return Division(splitters, last_ngram)


def read_splitters(folder: Folder, order: int) -> np.ndarray:
    return folder.read("splitters").reshape(-1, order + 1)


def _translate(
    folder: Folder, settings: Settings, rate: float, number: int
) -> tuple[np.ndarray, list[int]]:
    symbols = Vocabulary.from_bytes(folder.read("symbols").tobytes())
    ids = lookup_either_way(symbols, corpus_of(folder.read(f"chunk-{number}", SYMBOLS).tobytes()))
    stream = np.where(ids < 0, UNK, ids).astype(np.uint32)[folder.read(f"chunk-{number}", STREAM)]
    folder.write(f"stream-{number}", stream)

    n_places, rng = len(own_places(stream, settings.order)), np.random.default_rng(number)
    places = 1 + rng.choice(n_places, rng.binomial(n_places, min(rate, 1)), replace=False)
    sample, places = _records(stream, places, settings)
    sample[:, 0] = places
    return sample, _last_ngram(stream, settings)


def _last_ngram(stream: np.ndarray, settings: Settings) -> list[int]:
    """Of the n-grams below the highest order, the greatest when they are read backwards."""
    backwards: list[int] = []
    places = np.flatnonzero(stream[1:] == stream[1:].max(initial=END)) + 1
    while len(places) and len(backwards) < settings.order - 1:
        backwards.append(int(stream[places].max()))
        places = places[(stream[places] == backwards[-1]) & (places > 0)] - 1
        words = stream[places]
        places = places[(words != END) & (settings.open_vocabulary | (words != UNK))]
    return backwards


def deal(folder: Folder, settings: Settings, shards: range, number: int) -> None:
    """Write one chunk's records for these shards, as an array for each."""
    stream, splitters = folder.read(f"stream-{number}"), read_splitters(folder, settings.order)
    words = own_places(stream, settings.order)
    lowest = splitters[shards.start - 1, 1] if shards.start else 0
    highest = (
        splitters[shards.stop - 1, 1] if shards.stop <= len(splitters) else words.max(initial=0)
    )
    places = 1 + np.flatnonzero((lowest <= words) & (words <= highest))
    records, places = _records(stream, places, settings)

    numbers = shards_of(records, places, splitters)
    bounds = offsets_of(np.bincount(numbers, minlength=len(splitters) + 1))
    dealt = np.empty_like(records)
    _scatter(records, numbers, bounds.copy(), dealt)
    hands = [dealt[bounds[shard] : bounds[shard + 1]] for shard in shards]
    folder.write(f"records-{shards.start}-{number}", *hands)


def shards_of(records: np.ndarray, places: np.ndarray, splitters: np.ndarray) -> np.ndarray:
    shards = np.zeros(len(records), np.int64)
    if len(splitters):
        _find_shards(records, places, splitters, shards)
    return shards


def _records(
    stream: np.ndarray, places: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The records at these places, and the places that have one."""
    if not settings.open_vocabulary:  # It learns nothing from an n-gram with an unknown word.
        places = places[stream[places] != UNK]
    records = np.empty((len(places), settings.order + 1), np.uint32)
    with_contexts = SMOOTHER_CLASSES[settings.smoothing].counts_contexts
    _copy_records(stream, places, settings.open_vocabulary, with_contexts, records)
    return records, places


@kernel
def _copy_records(
    stream: np.ndarray, places: np.ndarray, is_open: bool, with_contexts: bool, records: np.ndarray
) -> None:
    for i in range(len(places)):
        before, goes_on = stream[uint64(places[i] - 1)], True
        records[i, 0] = before if with_contexts & (is_open | (before != UNK)) else END
        for n in range(1, records.shape[1]):
            word = stream[uint64(places[i] + n - 1)]
            goes_on &= is_open | (word != UNK)
            records[i, n] = word if goes_on else BLANK
            goes_on &= word != END


@helper
def _opening(records: np.ndarray, i: int) -> int:
    """A record's first two words, as one number that sorts as they do."""
    return np.int64(records[i, 1]) << 32 | records[i, min(2, records.shape[1] - 1)]


@helper
def _reaches(records: np.ndarray, i: int, place: int, splitters: np.ndarray, j: int) -> bool:
    """Whether a record sorts at or after a splitter."""
    for n in range(1, records.shape[1]):
        if records[i, n] != splitters[j, n]:
            return records[i, n] > splitters[j, n]
    return place >= splitters[j, 0]


@kernel
def _find_shards(
    records: np.ndarray, places: np.ndarray, splitters: np.ndarray, shards: np.ndarray
) -> None:
    """Count the splitters that each record reaches."""
    # Most records are settled by their openings, in a search that has no branch to guess.
    openings = np.full(2 * len(splitters) + 1, np.iinfo(np.int64).max)
    for j in range(len(splitters)):
        openings[j] = _opening(splitters, j)
    for i in range(len(records)):
        opening, low, span = _opening(records, i), 0, len(splitters) + 1
        while span > 1:
            half = span >> 1
            low += half & ((openings[uint64(low + half - 1)] - opening) >> 63)
            span -= half
        high = low
        if openings[uint64(low)] == opening:
            step = 1
            while openings[uint64(low + step)] == opening:
                step *= 2
            high = min(low + step, len(splitters))
        while low < high:
            middle = (low + high) >> 1
            if _reaches(records, i, places[i], splitters, middle):
                low = middle + 1
            else:
                high = middle
        shards[i] = low


@kernel
def _scatter(
    records: np.ndarray, shards: np.ndarray, next_rows: np.ndarray, dealt: np.ndarray
) -> None:
    """Put each record at the next free row for its shard."""
    for i in range(len(records)):
        row = uint64(next_rows[uint64(shards[i])])
        next_rows[uint64(shards[i])] += 1
        for n in range(records.shape[1]):
            dealt[row, n] = records[i, n]
