"""Counting n-grams, and adding counts together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._corpus import Corpus, Vocabulary
from skseq._corpus.batches import batches
from skseq._immutable import derived, stacked
from skseq._ngram.markers import END, N_MARKERS, START, UNK, new_symbols, with_markers
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.trie import MAX_COUNT, NGramTrie
from skseq._ngram.training.builder import TrieBuilder, totals_at
from skseq._ngram.vocabulary import id_types, lookup_either_way

TOKENS_PER_PART = 1 << 23


@dataclass(frozen=True, eq=False)
class NGramCounts:
    """How often each n-gram of a trie occurs.

    The root counts every event of the text. The unigram ``<s>`` is no event, and has zero.
    """

    symbols: Vocabulary
    trie: NGramTrie
    values: np.ndarray

    @property
    def unigrams(self) -> np.ndarray:
        return self.values[self.trie.nodes(1)]

    @property
    def n_tokens(self) -> int:
        return int(self.values[ROOT]) - int(self.unigrams[END])

    @property
    def is_whole(self) -> bool:
        """Whether pruning or a closed vocabulary has left out none of the text's n-grams."""
        expected = int(self.values[ROOT])
        for n in range(1, self.trie.order + 1):
            values, words = self.values[self.trie.nodes(n)], self.trie.words[self.trie.nodes(n)]
            if values.sum(dtype=np.int64) != expected:
                return False
            # Each sentence has one n-gram fewer of the next order. But <s> was no unigram.
            if n > 1:
                expected -= int(values[words == END].sum(dtype=np.int64))
        return True

    @derived
    def id_types(self) -> set[type]:
        return id_types(self.symbols)

    def seen(self) -> NGramCounts:
        """Without the words of a given vocabulary that the text never had."""
        is_seen = self.unigrams > 0
        is_seen[:N_MARKERS] = True
        if is_seen.all():
            return self
        return restrict(self, self.symbols.select(np.flatnonzero(is_seen)))

    def select(self, keep: np.ndarray) -> NGramCounts:
        """The n-grams for which ``keep`` is true. A word goes when its unigram does."""
        words = keep[self.trie.nodes(1)]
        symbols = self.symbols if words.all() else self.symbols.select(np.flatnonzero(words))
        return NGramCounts(symbols, self.trie.select(keep), self.values[keep])


def count(corpora: Iterable[Corpus], order: int) -> Iterator[NGramCounts]:
    """Count a text of any length, as one or more parts for `stack_up`."""
    symbols, streams, n_tokens = new_symbols(), [np.empty(0, np.uint32)], 0
    for corpus in corpora:
        if n_tokens >= TOKENS_PER_PART:
            yield count_stream(symbols, np.concatenate(streams), order)
            symbols, streams, n_tokens = new_symbols(), [], 0
        streams.append(with_markers(symbols.add(corpus), corpus.offsets).stream)
        n_tokens += len(streams[-1])
    yield count_stream(symbols, np.concatenate(streams), order)


def count_sentences(X: Any, order: int, verbose: int = 0) -> NGramCounts:
    """The counts of some sentences, in one part."""
    return merge(stack_up(count(batches(X, verbose), order)))


def count_stream(symbols: Vocabulary, stream: np.ndarray, order: int) -> NGramCounts:
    """The counts of a stream of whole sentences."""
    builder = TrieBuilder(len(symbols))
    ones = np.ones(len(stream), np.uint32)
    unigrams = totals_at(stream, ones, len(symbols))
    unigrams[START] = 0
    totals = [unigrams.sum(dtype=np.uint32, keepdims=True), unigrams]
    # For each occurrence of an n-gram: where it ends, its last word and its index in its order.
    ends, words, ngrams = np.arange(len(stream)), stream, stream
    for _ in range(order - 1):
        continues = np.flatnonzero(words != END)
        ends = ends.take(continues) + 1
        words = stream.take(ends)
        ngrams, size = builder.add_order(ngrams.take(continues), words)
        totals.append(totals_at(ngrams, ones, size))
    return NGramCounts(symbols, builder.build(), np.concatenate(totals))


def stack_up(
    parts: Iterable[NGramCounts], stack: tuple[NGramCounts, ...] = ()
) -> tuple[NGramCounts, ...]:
    """Return a stack of counts with these parts too. `merge` adds it up."""
    for part in parts:
        if sum(int(each.values[ROOT]) for each in (*stack, part)) > MAX_COUNT:
            raise ValueError(
                f"A model counts at most {MAX_COUNT:,} tokens in memory. Build a larger one on "
                "disk, with fit_files(paths, output=...)."
            )
        stack = stacked(stack, part, lambda counts: len(counts.values), merge)
    return stack


def merge(parts: Sequence[NGramCounts]) -> NGramCounts:
    """The counts of the parts' texts laid end to end."""
    if len(parts) == 1:
        return parts[0]
    symbols = new_symbols()
    word_maps = [symbols.add(part.symbols.as_corpus()).view(np.uint32) for part in parts]
    return _add_up(parts, word_maps, symbols)


def restrict(counts: NGramCounts, symbols: Vocabulary) -> NGramCounts:
    """The counts of the same text, with ``<unk>`` for each word that ``symbols`` lacks."""
    ids = lookup_either_way(symbols, counts.symbols.as_corpus())
    return _add_up([counts], [np.where(ids < 0, UNK, ids).astype(np.uint32)], symbols)


def _add_up(
    parts: Sequence[NGramCounts], word_maps: list[np.ndarray], symbols: Vocabulary
) -> NGramCounts:
    builder = TrieBuilder(len(symbols))
    totals = [np.array([sum(part.values[ROOT] for part in parts)], np.uint32)]
    # The new index, within its order, of each part's n-grams in turn.
    ngrams, size = np.concatenate(word_maps), len(symbols)
    for n in range(1, parts[0].trie.order + 1):
        if n > 1:
            moved = np.split(ngrams, np.cumsum([part.trie.size(n - 1) for part in parts]))
            parents = [new.take(part.trie.parents(n)) for part, new in zip(parts, moved)]
            words = [
                new[part.trie.words[part.trie.nodes(n)]] for part, new in zip(parts, word_maps)
            ]
            ngrams, size = builder.add_order(np.concatenate(parents), np.concatenate(words))
        values = np.concatenate([part.values[part.trie.nodes(n)] for part in parts])
        totals.append(totals_at(ngrams, values, size))
    return NGramCounts(symbols, builder.build(), np.concatenate(totals))
