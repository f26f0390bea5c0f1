"""Smoothing and pruning the shards' counts into the arrays of the finished tables.

A task takes a *block*: the histories that one shard is the first to have, with all the n-grams that
follow them. The orders are done in turn, since a block looks up the order below in those arrays.

Only the calling process writes into them, and only while no task reads them. On a network file
system, two machines that write into one page can undo each other's work.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skseq._base import every_time
from skseq._corpus import offsets_of
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.trie import MAX_COUNT, NGramTrie
from skseq._ngram.settings import Settings
from skseq._ngram.shards.counting import FIRST, WORDS
from skseq._ngram.shards.joining import JoinedOrder, Span
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.builder import take
from skseq._ngram.training.estimate import survivors
from skseq._ngram.training.smoothing import NGramsOfOrder, Smoother, floor
from skseq._ngram.training.tuning import KATZ_LIMIT, tally
from skseq._persistence.members import map_file

# The arrays of the file of outcomes.
NEW_IDS, FLOOR, N_OUTCOMES = range(3)


class Block(NamedTuple):
    n: int
    histories: Span | None  # The unigrams' only history is the root.
    ngrams: Span
    n_opening: int

    def bounds(self, folder: Folder) -> np.ndarray:
        """Where each history's run starts among the n-grams, and where the last one stops."""
        if self.histories is None:
            return np.array([0, len(self.ngrams.indices)])
        starts = self.histories.read(folder, FIRST, np.int64)
        return np.append(starts - starts[0], len(self.ngrams.indices))


class Survey(NamedTuple):
    """What pruning leaves of a block, and the counts of its counts."""

    n_histories: int
    n_ngrams: int
    tallies: list[int]


class Task(NamedTuple):
    """A block, and the nodes of the finished trie at which its histories and n-grams start."""

    number: int
    block: Block
    first_history: int
    first_node: int


class TableFiles(NamedTuple):
    """The arrays of the model, which are files in the folder under their fields' names."""

    starts: list[int]
    dtypes: dict[str, Any]

    def length(self, name: str) -> int:
        if name in ("words", "probs", "counts"):
            return self.starts[-1]
        return self.starts[-2] + (name == "first")

    @property
    def n_bytes(self) -> int:
        return sum(
            self.length(name) * np.dtype(kind).itemsize for name, kind in self.dtypes.items()
        )

    def mapped(self, folder: Folder) -> tuple[NGramTrie, dict[str, np.ndarray]]:
        arrays = {
            name: map_file(folder.path / name).view(kind) for name, kind in self.dtypes.items()
        }
        return NGramTrie(arrays.pop("words"), arrays.pop("first"), self.starts), arrays


def blocks_of(orders: list[JoinedOrder]) -> list[Block]:
    blocks = [Block(1, None, orders[0].span(0, orders[0].size), 0)]
    for n, (histories, ngrams) in enumerate(pairwise(orders), 2):
        shards = np.flatnonzero(np.diff(histories.bounds)).tolist()
        firsts = [ngrams.index(shard, histories.levels[shard].first_child) for shard in shards]
        for shard, children in zip(shards, pairwise([*firsts, ngrams.size])):
            first, stop = histories.bounds[shard : shard + 2]
            n_opening = max(min(histories.n_opening, stop) - first, 0)
            blocks.append(Block(n, histories.span(first, stop), ngrams.span(*children), n_opening))
    return blocks


def survey(folder: Folder, smoother: Smoother, block: Block) -> Survey:
    keep_history, keep, _, to_smooth = _read_counts(folder, smoother, block)
    n_histories, n_ngrams = map(int, map(np.count_nonzero, (keep_history, keep)))
    return Survey(n_histories, n_ngrams, tally(to_smooth, KATZ_LIMIT + 1))


def _read_counts(folder: Folder, smoother: Smoother, block: Block) -> tuple[np.ndarray, ...]:
    """Which histories and n-grams are kept, and the n-grams' plain counts and those to smooth."""
    n, prune, keep_history = block.n, smoother.settings.prune, np.ones(1, bool)
    if (histories := block.histories) is not None:
        first = histories.indices.start
        keep_history = survivors(histories.counts(folder), n - 1, prune[n - 2], first)
    to_smooth = counts = block.ngrams.counts(folder)
    if smoother.counts_contexts and n < smoother.settings.order:
        to_smooth = block.ngrams.counts(folder, adjusted=True)
    return keep_history, survivors(counts, n, prune[n - 1]), counts, to_smooth


def lay_out(
    blocks: list[Block], surveys: list[Survey], smoother: Smoother, n_events: int
) -> TableFiles:
    sizes = [0] * smoother.settings.order
    for block, found in zip(blocks, surveys):
        sizes[block.n - 1] += found.n_ngrams
    if sum(sizes) >= MAX_COUNT:
        raise ValueError(
            f"The model would have {sum(sizes):,} n-grams, and one holds at most {MAX_COUNT:,}. "
            "Raise prune or min_count, or lower the order."
        )
    dtypes: dict[str, Any] = dict.fromkeys(["words", "first", "ready_links"], np.uint32)
    dtypes |= dict.fromkeys(["probs", "weights", *smoother.extras], np.float64)
    dtypes["counts"] = np.uint32 if n_events <= MAX_COUNT else np.int64
    return TableFiles(offsets_of(np.array([1, *sizes])).tolist(), dtypes)


def write_outcomes(folder: Folder, is_kept: np.ndarray, settings: Settings) -> int:
    """Tell the tasks which words pruning keeps. Returns the number of outcomes."""
    uniform, n_outcomes = floor(is_kept, settings)
    new_ids = is_kept.cumsum(dtype=np.uint32) - np.uint32(1)
    folder.write("outcomes", new_ids, uniform, np.array([n_outcomes]))
    return n_outcomes


def smooth_blocks(
    shop: Workshop,
    files: TableFiles,
    blocks: list[Block],
    surveys: list[Survey],
    smoother: Smoother,
    n_events: int,
) -> None:
    folder = shop.folder
    for name, dtype in files.dtypes.items():
        folder.allocate(name, files.length(name), dtype)
    folder.fill("first", ROOT, np.ones(1, np.uint32))
    # Blocks come in the order of the trie, so each writes where the one before it stops.
    histories = offsets_of(np.array([found.n_histories for found in surveys])).tolist()
    nodes = (1 + offsets_of(np.array([found.n_ngrams for found in surveys]))).tolist()
    tasks = [*map(Task, range(len(blocks)), blocks, histories, nodes)]
    for n in range(1, smoother.settings.order + 1):
        of_order = [task for task in tasks if task.block.n == n]
        done = list(shop.run(f"smoothing {n}-grams", _smooth, of_order, files, smoother))
        for task, places in zip(of_order, done):
            for index, (name, place) in enumerate(places.items()):
                folder.fill(name, place, folder.read(f"block-{task.number}", index))
            folder.remove(f"block-{task.number}")
    folder.fill("counts", ROOT, np.array([n_events], files.dtypes["counts"]))
    folder.fill("weights", ROOT, np.ones(1))  # The floor is part of the unigrams' probabilities.


def _smooth(folder: Folder, files: TableFiles, smoother: Smoother, task: Task) -> dict[str, int]:
    """Write a block's part of each array, and return where in the array that part belongs."""
    number, block, first_history, first_node = task
    keep_history, keep, counts, to_smooth = _read_counts(folder, smoother, block)
    kept, bounds = np.flatnonzero(keep), block.bounds(folder)
    parents = np.arange(len(keep_history), dtype=np.uint32).repeat(np.diff(bounds))
    words = take(folder.read("outcomes", NEW_IDS), block.ngrams.read(folder, WORDS)[kept])
    lower, lower_sums = np.zeros(len(keep)), None  # A pruned n-gram has no use for its lower order.
    if block.n == 1:
        suffixes, lower = np.full(len(kept), ROOT, np.uint32), folder.read("outcomes", FLOOR)
    else:
        trie, tables = files.mapped(folder)
        shorter = np.full(len(keep_history), ROOT, np.uint32)
        shorter[keep_history] = tables["ready_links"][first_history:][: keep_history.sum()]
        suffixes = trie.find(shorter[parents[kept]], words) if block.n > 2 else words + np.uint32(1)
        lower[kept] = tables["probs"].take(suffixes)
        if "score_sums" in tables:
            lower_sums = tables["score_sums"].take(shorter)

    ngrams = NGramsOfOrder(
        n=block.n,
        counts=to_smooth,
        parents=parents,
        n_histories=len(keep_history),
        lower=lower,
        lower_sums=lower_sums,
        pruned=np.flatnonzero(~keep),
        n_opening=block.n_opening,
        n_outcomes=int(folder.read("outcomes", N_OUTCOMES)[0]),
        once=every_time,
    )
    of_ngrams, of_histories = smoother.smooth(ngrams).columns()
    kept_histories = np.flatnonzero(keep_history)
    parts = {"words": words, "counts": counts[kept]}
    parts |= {name: values[kept] for name, values in of_ngrams.items()}
    if block.n < smoother.settings.order:
        parts["ready_links"] = suffixes
    places = dict.fromkeys(parts, first_node)
    for name, values in of_histories.items():
        parts[name], places[name] = values[kept_histories], first_history
    # A history's children stop where those of the next one start.
    parts["first"] = first_node + offsets_of(keep)[bounds[kept_histories + 1]]
    places["first"] = first_history + 1
    folder.write(f"block-{number}", *(np.asarray(parts[key], files.dtypes[key]) for key in places))
    return places
