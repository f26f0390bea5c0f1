"""A smoothed model in back-off form, as an ARPA file has it. Every smoother ends up here."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from skseq._corpus import gc_paused
from skseq._immutable import derived
from skseq._matrix import Matrix
from skseq._ngram.markers import END, START, UNK
from skseq._ngram.querying.lookup import ROOT, RUN, find_best, find_histories, look_up
from skseq._ngram.querying.packed import PackedArray, for_kernels
from skseq._ngram.querying.states import FoundLinks
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.vocabulary import ModelVocabulary

# The fields that have a number for each node or for each history, which packing rounds.
VALUES = ("probs", "weights", "score_sums", "short_probs", "short_weights")
_NODES_PER_BLOCK = RUN << 12


@dataclass(frozen=True, eq=False)
class BackoffTables:
    """P(w | h) = probs[hw] where the trie has hw, and otherwise weights[h] P(w | h').

    Here h' is the history h without its first word. The tables are all that passes from training
    to querying. In packed tables, the trie's arrays and the `VALUES` are each a `PackedArray`,
    which can only be indexed: a step that needs more starts from `unpacked`.
    """

    vocabulary: ModelVocabulary
    trie: NGramTrie
    probs: np.ndarray  # One for each node, with zero for the root.
    weights: np.ndarray  # One for each node that is short enough to be a history.

    # What users may ask to see. Each is None if the model has no such thing.
    counts: np.ndarray | None = None  # One for each node.
    discounts: np.ndarray | None = None
    lambdas: np.ndarray | None = None
    # Stupid backoff: its factor, and Σ_w S(w | h) for each history.
    backoff: float = 1.0
    score_sums: np.ndarray | None = None
    # Add-k: the probability and weight that each history has in the model that stops at its order.
    short_probs: np.ndarray | None = None
    short_weights: np.ndarray | None = None
    ready_shorter_models: list[BackoffTables] | None = None
    ready_links: np.ndarray | None = None  # The trie's `links`, if its maker knows them.

    def __getstate__(self) -> dict[str, Any]:
        # A pickle would store each view as one more copy.
        views = "for_scoring", "_with_links", "_for_ranking"
        return {name: value for name, value in vars(self).items() if name not in views}

    @property
    def is_packed(self) -> bool:
        return isinstance(self.probs, PackedArray)

    def unpacked(self) -> BackoffTables:
        """The same tables in NumPy's arrays."""
        if not self.is_packed:
            return self
        trie = self.trie._replace(words=self.trie.words[:], first=self.trie.first[:])
        arrays = {name: a[:] for name in VALUES if (a := getattr(self, name)) is not None}
        return replace(self, trie=trie, **arrays)

    @derived
    def links(self) -> np.ndarray:
        """Where each history backs off to."""
        return self.trie.links() if self.ready_links is None else self.ready_links

    @derived
    def run_maxima(self) -> np.ndarray:
        """The largest probability in each run of ``RUN`` nodes."""
        maxima = np.empty(-(-len(self.probs) // RUN))
        for begin in range(0, len(self.probs), _NODES_PER_BLOCK):
            probs = self.probs[begin : begin + _NODES_PER_BLOCK]
            runs = np.arange(0, len(probs), RUN)
            np.maximum.reduceat(probs, runs, out=maxima[begin // RUN :][: len(runs)])
        return maxima

    def knowing(self, **known: np.ndarray) -> BackoffTables:
        """The same tables, with `links` or `run_maxima` from a file. A changed copy has neither."""
        tables = replace(self)
        vars(tables).update(known)
        return tables

    def for_context(self, context: np.ndarray) -> BackoffTables:
        """Add-k has no lower orders, so a context that is cut short gets a model of its own."""
        is_short = len(context) < self.trie.order - 1
        if self.short_probs is not None and is_short and not {START, END} & {*context[:1]}:
            return self._shorter_models[len(context)]
        return self

    @derived
    def _shorter_models(self) -> list[BackoffTables]:
        if self.ready_shorter_models is not None:
            return self.ready_shorter_models
        assert self.short_probs is not None and self.short_weights is not None
        models = []
        for order in range(1, self.trie.order):
            trie = self.trie.truncate(order)
            ngrams, histories = trie.nodes(order), trie.nodes(order - 1)
            probs = np.append(self.probs[: ngrams.start], self.short_probs[ngrams])
            weights = np.append(self.weights[: histories.start], self.short_weights[histories])
            models.append(BackoffTables(self.vocabulary, trie, probs, weights))
        return models

    def with_lower_floor(self, part: float) -> BackoffTables:
        """Take this part of the floor from each outcome, and give all of it to ``<unk>``.

        The floor is what every outcome has at least. It reaches a word by backing off, so after a
        history it is scaled by all the weights on the way down, and no weight has to change.
        """
        if self.is_packed:
            return self.unpacked().with_lower_floor(part)
        trie, links = self.trie, self.links
        scales = self.weights.copy()
        for n in range(2, trie.order):
            scales[trie.nodes(n)] *= scales[links[trie.nodes(n)]]
        scales = np.append(0, scales.repeat(np.diff(trie.first)))  # Now one for each n-gram.
        scales[trie.words == START] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            floor = np.fmin.reduce(self.probs / scales)  # fmin passes over 0 / 0.
        scales[trie.words == UNK] *= 1 - self.vocabulary.n_outcomes
        shorter = None
        if self.short_probs is not None:
            shorter = [model.with_lower_floor(part) for model in self._shorter_models]
        probs = self.probs - part * floor * scales
        return replace(self, probs=probs, ready_shorter_models=shorter, ready_links=links)

    def score_sum(self, context: np.ndarray) -> float:
        """Σ_w S(w | context), which is 1 except under stupid backoff."""
        if self.score_sums is None:
            return 1.0
        longest = self.histories(context)[0]
        length = np.searchsorted(self.trie.starts, longest, "right") - 1
        n_unseen = min(len(context), self.trie.order - 1) - length
        return float(self.backoff**n_unseen * self.score_sums[longest])

    def probabilities(self, stream: np.ndarray) -> np.ndarray:
        """The probability of each word, after those since the last ``<s>``."""
        out = np.empty(len(stream))
        look_up(*self.for_scoring, stream, out, out[:0])
        return out

    def matches(self, stream: np.ndarray) -> np.ndarray:
        """Two rows: `probabilities`, and the length of each word's longest n-gram."""
        rows = np.empty((2, len(stream)))
        look_up(*self.for_scoring, stream, *rows)
        return rows

    def routes(self, stream: np.ndarray) -> np.ndarray:
        """The nodes whose values `probabilities` multiplies, which depend on the trie alone.

        A word's column has its longest n-gram, and then the longer histories that back off to it.
        The root, whose weight is 1, fills the other places.
        """
        routes = np.zeros((self.trie.order, len(stream)), np.intp)
        routes[0] = ngrams = stream + np.uint32(1)
        for length in range(1, self.trie.order):
            routes[length] = histories = np.roll(ngrams, 1) * (stream != START)
            places, ngrams = np.flatnonzero(histories), np.zeros_like(ngrams)
            ngrams[places] = self.trie.find(histories[places], stream[places])
            routes[1:] *= ngrams == ROOT
            np.maximum(routes[0], ngrams, out=routes[0])  # Longer n-grams have later nodes.
        return routes

    def along(self, routes: np.ndarray) -> np.ndarray:
        """The same as `probabilities`, from the stream's `routes` and with no searching."""
        probs = self.probs.take(routes[0])
        for histories in routes[1:]:
            probs *= self.weights.take(histories)
        return probs

    @derived
    def for_scoring(self) -> tuple[Any, ...]:
        """What `look_up` and `score_sentence` take first."""
        trie = self.trie
        return *for_kernels(trie.first, trie.words, self.probs, self.weights), trie.order

    @property
    def for_advancing(self) -> tuple[Any, ...]:
        """What `states.advance` takes first."""
        if not self.is_packed:
            return self._with_links
        first, words, probs, weights, order = self.for_scoring
        n_histories = self.trie.n_histories
        links = FoundLinks(first, words, n_histories, np.empty(order, np.uint32))
        return first, words, probs, weights, links, n_histories

    @derived
    def _with_links(self) -> tuple[Any, ...]:
        return *self.for_scoring[:4], *for_kernels(self.links), self.trie.n_histories

    @derived
    def _for_ranking(self) -> tuple[Any, ...]:
        return *self.for_scoring[:4], *for_kernels(self.run_maxima)

    def histories(self, context: np.ndarray) -> np.ndarray:
        """The nodes of the endings of a context that the model has, longest first."""
        nodes = np.empty(self.trie.order, np.int64)
        ending = context[max(len(context) - self.trie.order + 1, 0) :]
        return nodes[: find_histories(*self.for_scoring[:2], ending, nodes)]

    def scales(self, histories: np.ndarray) -> list[float]:
        """For each of `histories`, the product of the weights of the longer ones."""
        return [1.0, *self.weights[histories[:-1]].cumprod().tolist()]

    def distribution(self, context: np.ndarray) -> np.ndarray:
        """The probability of each symbol after a context."""
        histories = self.histories(context)
        scales = self.scales(histories)
        probs = scales[-1] * self.probs[self.trie.nodes(1)]
        for history, scale in zip(histories[-2::-1], scales[-2::-1]):
            children = self.trie.children(history)
            probs[self.trie.words[children]] = scale * self.probs[children]
        return probs

    def best(self, context: np.ndarray, n: int, prefix: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The ``n`` likeliest words that open with ``prefix``, and their probabilities, unsorted.

        Places that no word can fill have probability zero.
        """
        words, probs = np.zeros(n, np.int64), np.zeros(n)
        find_best(
            *self._for_ranking,
            self.histories(context),
            self.vocabulary.spellings.text,
            self.vocabulary.spellings.starts,
            np.frombuffer(prefix, np.uint8),
            words,
            probs,
        )
        return words, probs


def seen_histories(trie: NGramTrie, order: int) -> np.ndarray:
    """The word ids of the histories that an n-gram of this order continues, one per row."""
    return trie.ngrams(order - 1)[np.diff(trie.bounds(order)) > 0]


def labelled(values: Any, histories: np.ndarray, vocabulary: ModelVocabulary) -> Matrix:
    with gc_paused():
        labels = list(zip(*vocabulary.symbols.tokens[histories.T].tolist()))
    return Matrix(values, labels if histories.shape[1] else [()], vocabulary.labels.tolist())


def count_matrix(tables: BackoffTables, counts: np.ndarray, order: int) -> Matrix:
    trie, nodes = tables.trie, tables.trie.nodes(order)
    bounds = trie.bounds(order).astype(np.int64)
    rows = np.append(0, bounds[1:][np.diff(bounds) > 0])
    values = sparse.csr_array(
        (counts[nodes].astype(np.int64), trie.words[nodes].astype(np.int64), rows),
        shape=(len(rows) - 1, trie.n_words),
    )[:, tables.vocabulary.ids]
    values.eliminate_zeros()
    values.sort_indices()
    return labelled(values, seen_histories(trie, order), tables.vocabulary)
