"""What people who study surprisal and counts ask to see: a table of tokens, and n-gram counts."""

from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from itertools import chain, repeat, starmap
from typing import Any

import numpy as np

from skseq._corpus import UNKNOWN, Corpus, gc_paused, read_tokens
from skseq._ngram.markers import UNK, new_symbols, with_markers
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._validation import check_number

NGram = tuple[Any, ...]
_NGRAMS_PER_BLOCK = 1 << 16


def token_table(
    corpus: Corpus,
    vocabulary: ModelVocabulary,
    has_cache: bool,
    matches_of: Callable[[np.ndarray], np.ndarray],
) -> dict[str, np.ndarray]:
    """A row for each event. ``matches_of`` gives a stream's two rows, as the tables do."""
    tokens = new_symbols()  # The text's own words, so that an unknown one keeps its spelling.
    text = with_markers(tokens.add(corpus), corpus.offsets)
    ids = vocabulary.lookup(tokens.as_corpus())
    is_unknown, new = (ids == UNKNOWN) | (ids == UNK), np.flatnonzero(ids == UNKNOWN)
    ids[new] = len(vocabulary.symbols) + np.arange(len(new)) if has_cache else UNK
    probs, lengths = matches_of(ids.view(np.uint32).take(text.stream))

    events = np.flatnonzero(text.is_event)
    words, sizes = text.stream.take(events), np.diff(text.offsets) - 1
    return {
        "sentence": np.arange(len(sizes)).repeat(sizes),
        "position": events - (text.offsets[:-1] + 1).repeat(sizes),
        "token": tokens.tokens.take(words),
        "log_prob": text.logarithms(probs).take(events),
        "length": lengths.take(events).astype(np.int64),
        "unknown": is_unknown.take(words),
    }


class NGramCounter(Mapping[NGram, int]):
    """The counts of one order. It reads like a ``Counter`` of tuples, straight from the trie."""

    def __init__(
        self, vocabulary: ModelVocabulary, trie: NGramTrie, counts: np.ndarray, n: int
    ) -> None:
        self._vocabulary, self._trie, self._n = vocabulary, trie, n
        self._counts = counts[trie.nodes(n)]

    def __getitem__(self, ngram: NGram) -> int:
        if not isinstance(ngram, tuple):
            raise TypeError(
                f"An n-gram is a tuple of tokens, such as ('el', 'gato') or ('el',), not {ngram!r}."
            )
        if len(ngram) != self._n:
            return 0
        node = ROOT
        for word in self._vocabulary.lookup(read_tokens(list(ngram), "ngram")).view(np.uint32):
            children = self._trie.children(node)
            node = int(children.start) + int(self._trie.words[children].searchsorted(word))
            if node == children.stop or self._trie.words[node] != word:
                return 0
        return int(self._counts[node - self._trie.starts[self._n]])

    def __contains__(self, ngram: Any) -> bool:
        return isinstance(ngram, tuple) and self[ngram] > 0

    def get(self, ngram: Any, default: Any = None) -> Any:
        return self[ngram] or default

    def __len__(self) -> int:
        return int(np.count_nonzero(self._counts))

    def __iter__(self) -> Iterator[NGram]:
        return (ngram for ngram, _ in self.items())

    def items(self) -> ItemsView[NGram, int]:
        return _Items(self)

    def values(self) -> ValuesView[int]:
        return _Values(self)

    def elements(self) -> Iterator[NGram]:
        """Return each n-gram as often as it was seen."""
        return chain.from_iterable(starmap(repeat, self.items()))

    def total(self) -> int:
        """Return the sum of the counts."""
        return int(self._counts.sum(dtype=np.int64))

    def most_common(self, n: int | None = None) -> list[tuple[NGram, int]]:
        """Return the ``n`` commonest n-grams, or all, with their counts. Ties keep their order."""
        check_number("n", n, integer=True, optional=True)
        least = np.partition(self._counts, -n)[-n] if n and n < len(self) else 1
        places = np.flatnonzero(self._counts >= least)
        ranking = np.argsort(-self._counts[places].astype(np.int64), kind="stable")
        return self._pairs(places[ranking[:n]])

    def __repr__(self) -> str:
        shown = [f"{ngram!r}: {count}" for ngram, count in self.most_common(3)]
        return f"NGramCounter({{{', '.join(shown + ['...'] * (len(self) > 3))}}})"

    def _blocks(self) -> Iterator[np.ndarray]:
        """The places of the n-grams that were seen, some at a time."""
        for first in range(0, len(self._counts), _NGRAMS_PER_BLOCK):
            yield first + np.flatnonzero(self._counts[first : first + _NGRAMS_PER_BLOCK])

    def _pairs(self, places: np.ndarray) -> list[tuple[NGram, int]]:
        trie, columns = self._trie, []
        nodes = places + trie.starts[self._n]
        for _ in range(self._n):
            columns.append(self._vocabulary.symbols.by_id[trie.words[nodes]].tolist())
            nodes = trie.parents_of(nodes)
        with gc_paused():
            return list(zip(zip(*reversed(columns)), self._counts[places].tolist()))


class _Items(ItemsView[NGram, int]):
    """The inherited views would look up each n-gram again."""

    _mapping: NGramCounter

    def __iter__(self) -> Iterator[tuple[NGram, int]]:
        for places in self._mapping._blocks():
            yield from self._mapping._pairs(places)


class _Values(ValuesView[int]):
    _mapping: NGramCounter

    def __iter__(self) -> Iterator[int]:
        for places in self._mapping._blocks():
            yield from self._mapping._counts[places].tolist()
