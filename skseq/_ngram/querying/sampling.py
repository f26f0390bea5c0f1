"""Drawing the next word, without working out the probability of every word."""

import math
from bisect import bisect
from itertools import accumulate
from typing import Any

import numpy as np

from skseq._ngram.markers import END, UNK
from skseq._ngram.querying.tables import BackoffTables

_MAX_TRIES = 16
# A sampler keeps this many running sums in full, and after that one for each part of a list.
_ROOM, _LONGEST_IN_FULL, _PART = 1 << 18, 1 << 15, 64
_MANY_LISTS = 1 << 13  # Once it keeps so many, a list of one part is made anew when needed.


def _tempered(probs: np.ndarray, largest: float, temperature: float) -> np.ndarray:
    shares = probs / largest
    if temperature != 1:
        shares **= 1 / temperature
    return shares


def tempered_sums(probs: np.ndarray, temperature: float) -> np.ndarray:
    """Running sums of (p / max p) ^ (1 / temperature), which cannot all underflow."""
    return _tempered(probs, probs.max(), temperature).cumsum()


def pick(sums: np.ndarray, rng: Any) -> int:
    """An index, with a chance in proportion to its step in the running sums."""
    return int(sums.searchsorted(rng.random() * sums[-1], "right"))


class Sampler:
    """Rejection sampling from back-off tables.

    Pick one of the context's histories by the mass that it lists, and a word in its list. The
    word stands unless a longer history lists it too, and so has the say on its probability.
    """

    def __init__(
        self, tables: BackoffTables, temperature: float, rng: Any, with_unknown: bool
    ) -> None:
        self._tables, self._temperature, self._rng = tables, temperature, rng
        self._lowest = UNK if with_unknown else END
        self._lists: dict[int, _WordList | _LongWordList] = {}
        self._room = _ROOM

    def __call__(self, context: np.ndarray) -> int | None:
        """The next word, or None if rejections make it quicker to list all."""
        histories = self._tables.histories(context)
        lists = [self._list(history) for history in histories.tolist()]
        log_masses = [
            math.log(scale) / self._temperature + words.log_mass if scale else -math.inf
            for scale, words in zip(self._tables.scales(histories), lists)
        ]
        largest = max(log_masses)
        bounds = list(accumulate(math.exp(log_mass - largest) for log_mass in log_masses))
        for _ in range(_MAX_TRIES if largest > -math.inf else 0):
            chosen = bisect(bounds, self._rng.random() * bounds[-1])
            word = lists[chosen].draw(self._rng)
            if not any(longer.has(word) for longer in lists[:chosen]):
                return int(word)
        return None

    def _list(self, history: int) -> _WordList | _LongWordList:
        if history in self._lists:
            return self._lists[history]
        children = self._tables.trie.children(history)
        size = int(children.stop - children.start)
        is_long = size > max(min(self._room, _LONGEST_IN_FULL), _PART)
        self._room -= 0 if is_long else size
        kind = _LongWordList if is_long else _WordList
        words = kind(self._tables, children, self._lowest, self._temperature)
        if size > _PART or len(self._lists) < _MANY_LISTS:
            self._lists[history] = words
        return words


class _WordList:
    """The children of a history, and the running sums of their tempered probabilities."""

    def __init__(
        self, tables: BackoffTables, children: slice, lowest: int, temperature: float
    ) -> None:
        self._words = tables.trie.words[children]
        probs, self.log_mass = tables.probs[children], -math.inf
        if len(probs) and self._words[0] < lowest:
            probs = probs * (self._words >= lowest)
        if len(probs) and (largest := probs[probs.argmax()]):  # On few, this is quicker than max.
            self._sums = _tempered(probs, largest, temperature).cumsum()
            self.log_mass = math.log(largest) / temperature + math.log(self._sums[-1])

    def draw(self, rng: Any) -> np.uint32:
        return self._words[pick(self._sums, rng)]

    def has(self, word: np.uint32) -> bool:
        return _has(self._words, word)


class _LongWordList:
    """The same draws in far less room: it picks a part of the list, and then reads that part."""

    def __init__(
        self, tables: BackoffTables, children: slice, lowest: int, temperature: float
    ) -> None:
        self._tables, self._temperature = tables, temperature
        start, self._stop = int(children.start), int(children.stop)
        self._start = start + np.count_nonzero(tables.trie.words[start : start + lowest] < lowest)
        probs = tables.probs[self._start : self._stop]
        parts = np.arange(0, len(probs), _PART)
        self._first_words = tables.trie.words.take(self._start + parts)
        self._largest, self.log_mass = probs.max(), -math.inf
        if self._largest:
            shares = _tempered(probs, self._largest, temperature)
            self._sums = np.append(0, np.add.reduceat(shares, parts).cumsum())
            self.log_mass = math.log(self._largest) / temperature + math.log(self._sums[-1])

    def draw(self, rng: Any) -> np.uint32:
        target = rng.random() * self._sums[-1]
        part = self._sums.searchsorted(target, "right") - 1
        begin = self._start + part * _PART
        probs = self._tables.probs[begin : min(begin + _PART, self._stop)]
        sums = _tempered(probs, self._largest, self._temperature).cumsum()
        # Rounding must not carry the target past the part's last possible word.
        rest = min(target - self._sums[part], math.nextafter(sums[-1], 0))
        return self._tables.trie.words[begin + sums.searchsorted(rest, "right")]

    def has(self, word: np.uint32) -> bool:
        words = self._tables.trie.words
        part = int(self._first_words.searchsorted(word, "right")) - 1
        begin = self._start + max(part, 0) * _PART
        return _has(words[begin : min(begin + _PART, self._stop)], word)


def _has(words: np.ndarray, word: np.uint32) -> bool:
    place = words.searchsorted(word)
    return bool(place < len(words) and words[place] == word)
