"""Counting each shard's records into a trie of its own.

A shard also lists the n-grams of its two splitters, whether or not it has met them. So its first
n-gram of each order is the last one of the shard before, as far as their splitter has words. Such
an n-gram is a *seam*, and `joining` adds its parts together. No other is in two shards.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._native.jit import kernel
from skseq._native.simd import prefetch
from skseq._ngram.markers import END, START
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.settings import Settings
from skseq._ngram.shards.dealing import BLANK, deal, read_splitters
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.builder import TrieBuilder, take, totals_at
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES
from skseq._ngram.training.tuning import event_counts, opening_nodes

# The arrays of a shard's file. Only Kneser-Ney has adjusted counts, and only below the top order.
WORDS, FIRST, COUNTS, ADJUSTED, STARTS = range(5)
# The records of all the shards would take order + 1 times the room of the ids. So the chunks are
# read this many times, and each wave's records are removed before the next are dealt.
N_WAVES = 4
_SHARDS_PER_WORKER = 4  # A smaller wave would leave workers idle at its end.
_AHEAD = 16  # How many records ahead a loop asks for the memory that it will need.
_MIXER = uint64(0x9E3779B97F4A7C15)
_NO_WORDS = np.empty(0, np.uint32)


class Edge(NamedTuple):
    """What a shard knows of its first or its last n-gram of some order."""

    times: int
    before: np.ndarray  # The distinct words that came before it, if the smoother counts them.


class Level(NamedTuple):
    """A shard's n-grams of one order."""

    nodes: slice
    opens_with_seam: bool
    n_opening: int  # How many open with <s>.
    n_events: int
    first_child: int  # The node at which the children start of those that are no opening seam.
    edges: tuple[Edge, ...]


def n_waves(n_shards: int, n_workers: int) -> int:
    return min(max(n_shards // (_SHARDS_PER_WORKER * n_workers), 1), N_WAVES)


def read_trie(folder: Folder, shard: int) -> NGramTrie:
    words, first, starts = (folder.read(f"shard-{shard}", i) for i in (WORDS, FIRST, STARTS))
    return NGramTrie(words, first, starts.tolist())


def count_shards(
    shop: Workshop, n_chunks: int, n_shards: int, n_symbols: int, settings: Settings
) -> Iterator[list[Level]]:
    """Deal the records and count them, a wave at a time. Yields each shard's levels."""
    folder, waves, n_bytes = shop.folder, n_waves(n_shards, shop.n_workers), 0
    for wave in range(waves):
        shards = range(n_shards * wave // waves, n_shards * (wave + 1) // waves)
        of_all = f" {wave + 1} of {waves}" if waves > 1 else ""
        list(shop.run(f"dealing{of_all}", deal, range(n_chunks), settings, shards))
        shared = settings, n_symbols, n_chunks, shards.start
        yield from shop.run(f"counting{of_all}", _count, shards, *shared)
        # The first shards have the commonest words, so those to come will be no smaller.
        n_bytes += sum(folder.size(f"shard-{shard}") for shard in shards)
        folder.check_room(n_bytes / shards.stop * (n_shards - shards.stop))
        for number in range(n_chunks):
            folder.remove(f"records-{shards.start}-{number}")
    for number in range(n_chunks):
        folder.remove(f"stream-{number}")


def _count(
    folder: Folder, settings: Settings, n_symbols: int, n_chunks: int, wave_start: int, shard: int
) -> list[Level]:
    splitters = read_splitters(folder, settings.order)
    splitters[:, 0] = END  # As records, they have nothing before them.
    # The first shard has no lower splitter, and the last no upper one.
    lower, upper = splitters[max(shard - 1, 0) : shard], splitters[shard : shard + 1]
    dealt = (folder.read(f"records-{wave_start}-{i}", shard - wave_start) for i in range(n_chunks))
    records = np.concatenate([lower.ravel(), upper.ravel(), *dealt]).reshape(-1, settings.order + 1)
    unigrams = range(lower[0, 1] if len(lower) else 0, upper[0, 1] + 1 if len(upper) else n_symbols)
    trie, counts, adjusted, befores = _count_records(records, n_symbols, unigrams, settings)

    # The splitters were listed, not met. And <s> is no event.
    lower_length, upper_length = _length(lower), _length(upper)
    for n in range(1, settings.order + 1):
        if n <= lower_length:
            counts[trie.nodes(n)][0] -= 1
        if n <= upper_length:
            counts[trie.nodes(n)][-1] -= 1
    if START in unigrams:
        counts[START + 1] = 0
    # An n-gram that opens with <s> has nothing before it to count.
    np.copyto(adjusted, counts[: len(adjusted)], where=adjusted == 0)
    folder.write(f"shard-{shard}", trie.words, trie.first, counts, adjusted, np.array(trie.starts))
    return list(_levels(trie, counts, befores, lower_length))


def _length(splitter: np.ndarray) -> int:
    """How many words a splitter has, given as one row or none. Only its first can be ``<s>``."""
    return len(splitter) + int(np.count_nonzero(splitter[:, 2:] != BLANK))


def _levels(
    trie: NGramTrie, counts: np.ndarray, befores: list[list[np.ndarray]], seam_length: int
) -> Iterator[Level]:
    events = event_counts(trie, counts)
    for n, opening in enumerate(opening_nodes(trie), 1):
        nodes, is_seam = trie.nodes(n), n <= seam_length
        edges = [nodes.start, nodes.stop - 1] if trie.size(n) else []
        yield Level(
            nodes,
            is_seam,
            n_opening=opening.stop - opening.start,
            n_events=int(events[nodes].sum()),
            first_child=int(trie.first[nodes.start + is_seam]) if n < trie.order else 0,
            edges=tuple(map(Edge, counts[edges].tolist(), befores[n - 1])),
        )


def _count_records(
    records: np.ndarray, n_symbols: int, unigrams: range, settings: Settings
) -> tuple[NGramTrie, np.ndarray, np.ndarray, list[list[np.ndarray]]]:
    """The trie, its counts and its adjusted counts; and the words before each order's edges."""
    (before, *columns), times = _distinct(records)
    builder = TrieBuilder(n_symbols, unigrams)
    counts, adjusted, befores = [np.zeros(1, np.uint32)], [np.zeros(1, np.uint32)], []
    # For each record that is still long enough: its row, and its n-gram's index in its order.
    rows = np.arange(len(times), dtype=np.uint32)
    ngrams, size = columns[0] - np.uint32(unigrams.start), len(unigrams)
    for n, column in enumerate(columns, 1):
        if n > 1:
            words = take(column, rows)
            goes_on = words != BLANK
            rows, before, times = rows[goes_on], before[goes_on], times[goes_on]
            ngrams, size = builder.add_order(ngrams[goes_on], words[goes_on])
        counts.append(totals_at(ngrams, times, size))
        if SMOOTHER_CLASSES[settings.smoothing].counts_contexts and n < settings.order:
            adjusted.append(np.zeros(size, np.uint32))
            _count_contexts(ngrams, before, np.full(size, END, np.uint32), adjusted[-1])
            befores.append([_contexts(before[ngrams == edge]) for edge in (0, size - 1)])
        else:
            befores.append([_NO_WORDS, _NO_WORDS])
    return builder.build(), np.concatenate(counts), np.concatenate(adjusted), befores


def _contexts(before: np.ndarray) -> np.ndarray:
    """The distinct words of a sorted array, without the ``</s>`` that stands for none."""
    return before[(np.diff(before, prepend=END) != 0) & (before != END)]


def _distinct(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The records as columns, sorted by the word before, and how often each one occurs.

    Equal records are brought together by a hash, and counted as one from here on. Where two hashes
    are the same, some may stay apart, which costs only time.
    """
    keys, row_bits = np.empty(len(records), np.uint64), len(records).bit_length()
    _sorting_keys(records, int(records[:, 0].max(initial=END)).bit_length(), row_bits, keys)
    keys.sort()  # Much quicker than argsort.
    keys &= uint64((1 << row_bits) - 1)
    columns, times = np.empty(records.shape[::-1], np.uint32), np.zeros(len(keys), np.uint32)
    size = _gather_distinct(records, keys, columns, times)
    return columns[:, :size], times[:size]


@kernel
def _sorting_keys(records: np.ndarray, word_bits: int, row_bits: int, keys: np.ndarray) -> None:
    """From the top, a key has the word before, a hash of the n-gram, and the record's row."""
    for i in range(len(records)):
        mixed = uint64(0)
        for n in range(1, records.shape[1]):
            mixed = (mixed + uint64(records[i, n])) * _MIXER
        key = uint64(records[i, 0]) << uint64(64 - word_bits) | mixed >> uint64(word_bits)
        keys[i] = key >> uint64(row_bits) << uint64(row_bits) | uint64(i)


@kernel
def _gather_distinct(
    records: np.ndarray, rows: np.ndarray, columns: np.ndarray, times: np.ndarray
) -> int:
    size = uint64(0)
    for i in range(len(rows)):
        prefetch(records, rows[min(i + _AHEAD, len(rows) - 1)])
        row, previous, is_new = rows[i], rows[max(i - 1, 0)], i == 0
        for n in range(records.shape[1]):
            is_new |= records[row, n] != records[previous, n]
            columns[n, size] = records[row, n]
        size += uint64(is_new)
        times[size - uint64(1)] += 1
    return int(size)


@kernel
def _count_contexts(
    ngrams: np.ndarray, before: np.ndarray, latest: np.ndarray, n_contexts: np.ndarray
) -> None:
    """Count the distinct words before each n-gram, from occurrences that are sorted by them."""
    for i in range(len(ngrams)):
        n_contexts[ngrams[i]] += (before[i] != latest[ngrams[i]]) & (before[i] != END)
        latest[ngrams[i]] = before[i]
