"""Counting n-grams, and adding counts together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Corpus, Vocabulary, as_sentences, read_corpus
from skseq._ngram.kernels import END, ROOT, START, add_at
from skseq._ngram.text import as_text, new_lexicon, translation
from skseq._ngram.trie import MAX_COUNT, Trie, TrieBuilder

# Sentences are read in small batches, which stay in the cache, and counted in large ones.
_SENTENCES_A_BATCH = 4096
_TOKENS_A_PART = 1 << 23


class Counts(NamedTuple):
    """How often each n-gram of a trie occurs.

    The root counts every event of the text. The unigram ``<s>`` is no event, and has zero.
    """

    lexicon: Vocabulary
    trie: Trie
    values: np.ndarray

    @property
    def unigrams(self) -> np.ndarray:
        return self.values[self.trie.level(1)]

    @property
    def n_tokens(self) -> int:
        return int(self.values[ROOT]) - int(self.unigrams[END])

    def has_same_words(self, other: "Counts") -> bool:
        """Whether the texts have the same words, equally often and first seen in the same order."""
        is_equal = np.array_equal(self.unigrams, other.unigrams)
        return is_equal and self.lexicon.to_bytes() == other.lexicon.to_bytes()

    def truncate(self, order: int) -> "Counts":
        if order == self.trie.order:
            return self  # Pickle would store views of the same arrays a second time.
        trie = self.trie.truncate(order)
        return Counts(self.lexicon, trie, self.values[: len(trie.words)])

    def select(self, keep: np.ndarray) -> "Counts":
        """The n-grams for which ``keep`` is true. A word goes when its unigram does."""
        words = keep[self.trie.level(1)]
        lexicon = self.lexicon if words.all() else self.lexicon.select(np.flatnonzero(words))
        return Counts(lexicon, self.trie.select(keep), self.values[keep])


def with_progress(items: Iterable[Any], unit: str, total: int | None = None) -> Iterable[Any]:
    from tqdm.auto import tqdm

    return tqdm(items, "Counting", total, unit=f" {unit}")


def batches(X: Any, verbose: int = 0) -> Iterator[Corpus]:
    """Check and read any iterable of sentences, a little at a time and in one pass."""
    if (
        not isinstance(X, Iterable)
        or isinstance(X, str | bytes | Mapping | Set)
        or hasattr(X, "columns")
    ):
        as_sentences(X)  # Raises the error that shows the right shape.
    sentences, n_read = iter(with_progress(X, "sentences") if verbose else X), 0
    while batch := list(islice(sentences, _SENTENCES_A_BATCH)):
        yield read_corpus(batch, first_index=n_read)
        n_read += len(batch)


def count(corpora: Iterable[Corpus], order: int) -> Iterator[Counts]:
    """Count a text of any length, as one or more parts for `stack_up`."""
    lexicon, streams, n_tokens = new_lexicon(), [np.empty(0, np.uint32)], 0
    for corpus in corpora:
        if n_tokens >= _TOKENS_A_PART:
            yield _count_stream(lexicon, np.concatenate(streams), order)
            lexicon, streams, n_tokens = new_lexicon(), [], 0
        streams.append(as_text(lexicon.add(corpus), corpus.offsets).stream)
        n_tokens += len(streams[-1])
    yield _count_stream(lexicon, np.concatenate(streams), order)


def count_words(X: Any) -> Counts:
    """The unigram counts of some sentences."""
    return merge(stack_up(count(batches(X), 1)))


def _count_stream(lexicon: Vocabulary, stream: np.ndarray, order: int) -> Counts:
    builder = TrieBuilder(len(lexicon))
    ones = np.ones(len(stream), np.uint32)
    unigrams = _totals(stream, ones, len(lexicon))
    unigrams[START] = 0
    levels = [unigrams.sum(dtype=np.uint32, keepdims=True), unigrams]
    # For each occurrence of an n-gram: where it ends, its last word and its index in its level.
    ends, words, ngrams = np.arange(len(stream)), stream, stream
    for _ in range(order - 1):
        continues = np.flatnonzero(words != END)
        ends = ends.take(continues) + 1
        words = stream.take(ends)
        ngrams, size = builder.add_level(ngrams.take(continues), words)
        levels.append(_totals(ngrams, ones, size))
    return Counts(lexicon, builder.build(), np.concatenate(levels))


def _totals(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size, np.uint32)
    add_at(totals, places, values)
    return totals


def stack_up(parts: Iterable[Counts], stack: Sequence[Counts] = ()) -> list[Counts]:
    """Add parts to a stack, merging a part with those after it once they are twice its size.

    An n-gram is thus merged a logarithmic number of times, however small the parts are.
    """
    stack = list(stack)
    for part in parts:
        stack.append(part)
        if sum(int(each.values[ROOT]) for each in stack) > MAX_COUNT:
            raise ValueError(f"A model counts at most {MAX_COUNT:,} tokens. Give it less text.")
        sizes = [len(each.values) for each in stack]
        for i, size in enumerate(sizes):
            if sum(sizes[i + 1 :]) >= 2 * size:
                stack[i:] = [merge(stack[i:])]
                break
    return stack


def merge(parts: Sequence[Counts]) -> Counts:
    """The counts of the parts' texts laid end to end."""
    if len(parts) == 1:
        return parts[0]
    lexicon = new_lexicon()
    word_maps = [lexicon.add(part.lexicon.as_corpus()).view(np.uint32) for part in parts]
    return _add_up(parts, word_maps, lexicon)


def restrict(counts: Counts, lexicon: Vocabulary) -> Counts:
    """The counts of the same text, with ``<unk>`` for each word that ``lexicon`` lacks."""
    return _add_up([counts], [translation(counts.lexicon, lexicon)], lexicon)


def _add_up(parts: Sequence[Counts], word_maps: list[np.ndarray], lexicon: Vocabulary) -> Counts:
    builder = TrieBuilder(len(lexicon))
    levels = [np.array([sum(part.values[ROOT] for part in parts)], np.uint32)]
    # The new index, within its level, of each part's n-grams in turn.
    ngrams, size = np.concatenate(word_maps), len(lexicon)
    for n in range(1, parts[0].trie.order + 1):
        if n > 1:
            moved = np.split(ngrams, np.cumsum([part.trie.size(n - 1) for part in parts]))
            parents = [new.take(part.trie.parents(n)) for part, new in zip(parts, moved)]
            words = [
                new[part.trie.words[part.trie.level(n)]] for part, new in zip(parts, word_maps)
            ]
            ngrams, size = builder.add_level(np.concatenate(parents), np.concatenate(words))
        values = np.concatenate([part.values[part.trie.level(n)] for part in parts])
        levels.append(_totals(ngrams, values, size))
    return Counts(lexicon, builder.build(), np.concatenate(levels))
