"""Drawing the next word, without working out the probability of every word."""

import math
from bisect import bisect
from itertools import accumulate
from typing import Any

import numpy as np

from skseq._ngram.markers import END, UNK
from skseq._ngram.querying.tables import BackoffTables

_MAX_TRIES = 16


def tempered_sums(probs: np.ndarray, temperature: float) -> np.ndarray:
    """Running sums of (p / max p) ^ (1 / temperature), which cannot all underflow."""
    return np.cumsum((probs / probs.max()) ** (1 / temperature))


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
        self._lists: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}

    def __call__(self, context: np.ndarray) -> int | None:
        """The next word, or None if rejections make it quicker to list all."""
        histories = self._tables.histories(context)
        lists = [self._list(history) for history in histories.tolist()]
        log_masses = [
            math.log(scale) / self._temperature + log_mass if scale else -math.inf
            for scale, (_, _, log_mass) in zip(self._tables.scales(histories), lists)
        ]
        largest = max(log_masses)
        bounds = list(accumulate(math.exp(log_mass - largest) for log_mass in log_masses))
        for _ in range(_MAX_TRIES if largest > -math.inf else 0):
            chosen = bisect(bounds, self._rng.random() * bounds[-1])
            words, sums, _ = lists[chosen]
            word = words[pick(sums, self._rng)]
            if not any(_has(longer, word) for longer, _, _ in lists[:chosen]):
                return int(word)
        return None

    def _list(self, history: int) -> tuple[np.ndarray, np.ndarray, float]:
        """A history's words, the running sums of their tempered probabilities, and its log mass."""
        if history not in self._lists:
            children = self._tables.trie.children(history)
            words = self._tables.trie.words[children]
            sums = probs = self._tables.probs[children] * (words >= self._lowest)
            log_mass = -math.inf
            if largest := probs.max(initial=0):
                sums = tempered_sums(probs, self._temperature)
                log_mass = math.log(largest) / self._temperature + math.log(sums[-1])
            self._lists[history] = words, sums, log_mass
        return self._lists[history]


def _has(words: np.ndarray, word: np.uint32) -> bool:
    place = words.searchsorted(word)
    return bool(place < len(words) and words[place] == word)
