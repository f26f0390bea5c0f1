"""Cutting a model to a size, with no text but the one that it would write itself.

1. Work out how often each n-gram would occur in that text, by running the model as a Markov chain.
2. Drop the n-grams without which that text would lose the least probability.
3. Fit the n-grams that are left to the same text, in which they now stand in for the dropped ones.

Dropping one n-gram changes the worth of others, so steps 2 and 3 take turns. Step 2 is relative
entropy pruning, but a history is weighed by step 1. The product of the model's probabilities for
its words would be wrong under Kneser-Ney, whose lower orders are not frequencies.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skseq._ngram.editing.graph import Distributions, Graph, graph_of, ratio
from skseq._ngram.editing.merging import looked_up
from skseq._ngram.markers import END, START
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.training.builder import add_at, take

# These three were chosen on the Penn Treebank's validation text, where more gains under 0.5%.
_STEPS_TO_SETTLE = 8  # After as many words as the longest n-gram has.
_ROUNDS = (4, 2, 1.4, 1.1, 1)  # The size after each, as a multiple of the one that is wanted.
_FITS_PER_ROUND = 2
# Each history is visited a little, so that one which the text never reaches keeps its distribution.
_LEAST_VISITS, _LEAST_PART = 1e-30, 1e-6
_NGRAMS_PER_BLOCK = 1 << 16


class _Usage(NamedTuple):
    """How often each thing happens, per word of the model's own text."""

    visits: np.ndarray  # A history is the longest that the model has for the words so far.
    back_offs: np.ndarray  # A history is tried, and does not list the next word.
    uses: np.ndarray  # An n-gram is the longest that the model has for a word.
    counts: np.ndarray  # An n-gram occurs, by itself or as the end of a longer one.

    def select(self, graph: Graph, keep: np.ndarray) -> _Usage:
        """The same text in a model with fewer n-grams. Each leaves its work to its suffix."""
        is_dropped, kept_histories = ~keep, keep[: len(self.visits)]
        return _Usage(
            graph.handed_down(self.visits, is_dropped)[kept_histories],
            (self.back_offs + graph.sums(self.counts * is_dropped))[kept_histories],
            graph.handed_down(self.uses, is_dropped)[keep],
            self.counts[keep],
        )


def pruned(tables: BackoffTables, n_ngrams: int | None, n_jobs: int | None) -> BackoffTables:
    """Tables of at most this many n-grams, which hold nothing else of the training text."""
    # Only a file from another toolkit can lack suffixes, and it has no counts and is not packed.
    graph = None
    if tables.counts is None and not tables.is_packed:
        graph, tables = _with_suffixes(tables, n_jobs)
    trie, vocabulary = tables.trie, replace(tables.vocabulary, seen=None)
    if n_ngrams is None or n_ngrams >= trie.starts[-1] - 1:
        return replace(tables, vocabulary=vocabulary, counts=None, discounts=None, lambdas=None)
    if n_ngrams < trie.n_words:
        raise ValueError(
            f"A model cannot be cut to {n_ngrams:,} n-grams when it has {trie.n_words:,} unigrams, "
            "since every word and marker keeps its own. Ask for at least that many, or train a "
            "model of fewer words with min_count or max_vocabulary."
        )

    if graph is None:
        graph, tables = _with_suffixes(tables.unpacked(), n_jobs)
    # This undoes the rounding of a file.
    model = graph.normalised(tables.probs, graph.left_over(tables.probs, tables.weights))
    usage = _usage(graph, model)
    for multiple in _ROUNDS:
        if (n_nodes := int(multiple * n_ngrams) + 1) < len(graph.parents):
            keep = _worthiest(graph, _losses(graph, model, usage), n_nodes)
            # The first guess is the old probabilities, with the dropped ones left over.
            left = (model.left + graph.sums(model.probs * ~keep))[keep[: len(model.left)]]
            usage, graph = usage.select(graph, keep), graph.select(keep)
            model = graph.normalised(model.probs[keep], left)
            for _ in range(_FITS_PER_ROUND):
                model = _fitted_better(graph, model, usage)

    order = max(n for n in range(1, trie.order + 1) if graph.trie.size(n))
    trie = graph.trie.truncate(order)
    return BackoffTables(vocabulary, trie, model.probs, model.weights[: trie.n_histories])


def _with_suffixes(tables: BackoffTables, n_jobs: int | None) -> tuple[Graph, BackoffTables]:
    """The same model, with each suffix that it left to backing off listed, as KenLM expects."""
    graph = graph_of(tables.trie, n_jobs)
    if graph.trie is tables.trie:
        return graph, tables
    probs, weights, _ = looked_up(graph, tables, graph.trie.words, n_jobs)
    return graph, BackoffTables(tables.vocabulary, graph.trie, probs, weights)


def _chances(graph: Graph, visits: np.ndarray, reach: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """What each n-gram's probability is multiplied by, to give how often it is used.

    That is the ``reach`` of its history: the visits, and what longer histories have ``passed``
    down. But a longer history passes nothing down for a word that it lists itself.
    """
    chances, longer = graph.spread(reach), slice(graph.trie.starts[2], None)
    add_at(chances, graph.suffixes[longer], take(-passed, graph.parents[longer]))
    return np.maximum(chances, graph.spread(visits), out=chances)  # Whatever the rounding.


def _usage(graph: Graph, model: Distributions) -> _Usage:
    """Start with no history, and write a few words: by then the start no longer shows."""
    trie, weights = graph.trie, model.weights
    # The history after each n-gram. After a sentence's end, another sentence starts.
    following = graph.suffixes.copy()
    following[: trie.n_histories] = np.arange(trie.n_histories)
    following[trie.words == END] = START + 1

    def step(visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = graph.handed_down(visits, weights)
        uses = _chances(graph, visits, reach, reach * weights)
        uses *= model.probs
        return reach, uses

    visits = np.zeros(trie.n_histories)
    visits[ROOT] = 1
    for _ in range(trie.order + _STEPS_TO_SETTLE):
        before, visits = visits, np.zeros(trie.n_histories)
        add_at(visits, following, step(before)[1])
    visits += _LEAST_PART * graph.handed_down(visits + _LEAST_VISITS)
    reach, uses = step(visits)
    return _Usage(visits, reach * model.left, uses, graph.handed_down(uses))


def _losses(graph: Graph, model: Distributions, usage: _Usage) -> np.ndarray:
    """How much the text's log probability would fall if each n-gram alone were dropped.

    Its own occurrences would back off, and so change the weight for all the others that do.
    """
    losses, weights = np.empty(len(model.probs)), model.weights
    for first in range(0, len(losses), _NGRAMS_PER_BLOCK):
        nodes = slice(first, first + _NGRAMS_PER_BLOCK)
        probs, histories = model.probs[nodes], graph.parents[nodes].astype(np.intp)
        lower = take(model.probs, graph.suffixes[nodes])
        new_weights = ratio(model.left[histories] + probs, model.unseen[histories] + lower, 1)
        own = usage.counts[nodes] * _log_ratio(probs, new_weights * lower)
        others = usage.back_offs[histories] * _log_ratio(weights[histories], new_weights)
        losses[nodes] = own + others
    return losses


def _log_ratio(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    tiny = np.finfo(float).tiny  # What is impossible never happens, and 0 × log 0 would be NaN.
    return np.log(before + tiny) - np.log(after + tiny)


def _worthiest(graph: Graph, worths: np.ndarray, n_nodes: int) -> np.ndarray:
    """Which nodes to keep. One is worth as much as any that has it for a parent or a suffix."""
    trie = graph.trie
    worths[: trie.starts[2]] = np.inf
    for n in range(trie.order, 2, -1):
        nodes = trie.nodes(n)
        for links in graph.parents, graph.suffixes:
            np.maximum.at(worths[: nodes.start], links[nodes], worths[nodes])
    least = np.partition(worths, -n_nodes)[-n_nodes]
    keep = worths > least
    # Ties go to the earlier nodes, among which are the parents and suffixes of the later ones.
    keep[np.flatnonzero(worths == least)[: n_nodes - np.count_nonzero(keep)]] = True
    return keep


def _fitted_better(graph: Graph, model: Distributions, usage: _Usage) -> Distributions:
    """One step towards the likeliest probabilities: each n-gram's uses, over its chances."""
    passed = ratio(usage.back_offs, model.unseen, otherwise=0)
    reach = usage.visits.copy()
    add_at(reach, graph.suffixes[1 : len(reach)], passed[1:])
    probs = usage.uses / _chances(graph, usage.visits, reach, passed)
    return graph.normalised(probs, usage.back_offs / reach)
