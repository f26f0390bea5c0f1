"""Answering what a smoother asks about all the counts, from the shards."""

from dataclasses import dataclass

import numpy as np

from skseq._corpus import offsets_of
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.shards.counting import COUNTS, read_trie
from skseq._ngram.shards.dealing import BLANK, Division, shards_of
from skseq._ngram.shards.joining import JoinedOrder
from skseq._ngram.shards.smoothing import Block, Survey
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.tuning import Events, evenly_spaced, event_counts


@dataclass
class StatisticsOfShards:
    """See `tuning.Statistics`."""

    shop: Workshop
    division: Division
    orders: list[JoinedOrder]
    blocks: list[Block]
    surveys: list[Survey]
    n_types: int
    n_outcomes: int

    def tallies(self, largest: int) -> np.ndarray:
        tallies = np.zeros((len(self.orders), largest + 1), np.int64)
        for block, survey in zip(self.blocks, self.surveys):
            tallies[block.n - 1] += survey.tallies[: largest + 1]
        return tallies

    def last_ngrams(self) -> list[tuple[int, int]]:
        folder, found = self.shop.folder, []
        for n in range(1, len(self.division.last_ngram) + 1):
            record = np.full((1, len(self.orders) + 1), BLANK, np.uint32)
            record[0, 1 : n + 1] = self.division.last_ngram[n - 1 :: -1]
            # The shard of this record has the n-gram, if only as a seam.
            shard = int(shards_of(record, np.zeros(1, np.int64), self.division.splitters)[0])
            node = int(_find(read_trie(folder, shard), record[:, 1 : n + 1])[0])
            index = self.orders[n - 1].index(shard, node)
            span = self.orders[n - 1].span(index, index + 1)
            found.append((span.counts(folder)[0], span.counts(folder, adjusted=True)[0]))
        return found

    def events(self) -> Events:
        order, shards = len(self.orders), range(self.division.n_shards)
        # In the whole trie, the events come by order and then by shard.
        sizes = np.array([[level.n_events for level in each.levels] for each in self.orders])
        bounds, bounds_in_shard = offsets_of(sizes.ravel()), sizes.cumsum(axis=0) - sizes
        picks = evenly_spaced(bounds[-1])
        runs = bounds.searchsorted(picks, "right") - 1
        picks += bounds_in_shard.ravel()[runs] - bounds[runs]
        by_shard = [np.flatnonzero(runs % len(shards) == shard) for shard in shards]

        ngrams = np.empty((len(picks), order), np.uint32)
        items = [(shard, picks[places]) for shard, places in enumerate(by_shard)]
        for shard, rows in enumerate(self.shop.run("choosing events", _events_at, items)):
            ngrams[by_shard[shard]] = rows
        self.shop.folder.write("events", ngrams, runs // len(shards) + 1)
        found = np.zeros((2, order, len(picks)), np.int64)
        for places, values in self.shop.run("holding events out", _counts_of_events, shards):
            found.ravel()[places] += values
        return Events(found[0], found[1], self.n_types, self.n_outcomes)


def _find(trie: NGramTrie, ngrams: np.ndarray) -> np.ndarray:
    """The node of each row of words, or ``ROOT`` if the trie lacks it."""
    nodes, is_found = np.full(len(ngrams), ROOT, np.uint32), np.ones(len(ngrams), bool)
    for words in ngrams.T.copy():
        nodes = trie.find(nodes, words) * is_found
        is_found = nodes != ROOT
    return nodes


def _events_at(folder: Folder, item: tuple[int, np.ndarray]) -> np.ndarray:
    """The n-grams of these of a shard's events, each at the end of a row."""
    shard, picks = item
    trie = read_trie(folder, shard)
    ends = event_counts(trie, folder.read(f"shard-{shard}", COUNTS)).cumsum()
    nodes, ngrams = ends.searchsorted(picks, "right"), np.empty((len(picks), trie.order), np.uint32)
    for column in reversed(range(trie.order)):
        ngrams[:, column] = trie.words[nodes]
        nodes = np.maximum(trie.parents_of(nodes), ROOT)
    return ngrams


def _counts_of_events(folder: Folder, shard: int) -> tuple[np.ndarray, np.ndarray]:
    """A shard's part of the counts and totals of `Events`, as the places and values not zero."""
    trie, counts = read_trie(folder, shard), folder.read(f"shard-{shard}", COUNTS)
    ngrams, lengths = folder.read("events").reshape(-1, trie.order), folder.read("events", 1)
    cumulative, found = offsets_of(counts), np.zeros((2, trie.order, len(ngrams)), np.int64)
    for n in range(1, trie.order + 1):
        histories = _find(trie, ngrams[:, trie.order - n : -1])
        totals = cumulative[trie.first[histories + 1]] - cumulative[trie.first[histories]]
        found[0, n - 1] = counts[_find(trie, ngrams[:, trie.order - n :])]
        found[1, n - 1] = totals * ((histories != ROOT) | (n == 1))
        if n > 1:  # An event near the start of its sentence has no longer n-gram.
            found[:, n - 1, lengths < n] = found[:, n - 2, lengths < n]
    places = np.flatnonzero(found)
    return places, found.ravel()[places]
