"""All that a mixture has learned, and the answers that it gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from skseq._immutable import derived
from skseq._ngram.base import Draw
from skseq._ngram.ensemble.cache import Cache
from skseq._ngram.ensemble.members import AlignedMembers
from skseq._ngram.markers import UNK
from skseq._ngram.querying.sampling import pick

_MAX_TRIES = 8
_NOMINEES = 4  # From each member, for each word that is wanted.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Blend:
    members: AlignedMembers
    weights: np.ndarray
    cache: Cache | None = None

    @derived
    def memory(self) -> int:
        return self.cache.memory if self.cache else 0

    @derived
    def _worths(self) -> np.ndarray:
        assert self.cache is not None
        unigrams = _average(self.weights, self.members.distributions(np.empty(0, np.uint32)))
        return self.cache.worths(unigrams, self.members.vocabulary.is_open)

    def cache_parts(self, stream: np.ndarray) -> np.ndarray:
        """The probability of each word under the members, and then under each part of the cache."""
        assert self.cache is not None
        known = self.members.vocabulary.known(stream)
        probs = _average(self.weights, self.members.probabilities(known))
        return self.cache.parts(stream, probs, self._worths)

    def probabilities(self, stream: np.ndarray) -> np.ndarray:
        if self.cache is None:
            return _average(self.weights, self.members.probabilities(stream))
        return _average(self.cache.weights, self.cache_parts(stream))

    def distribution(self, context: np.ndarray) -> np.ndarray:
        if self.cache is None:
            return _average(self.weights, self.members.distributions(context))
        repeats, known = self.repeats(context), self.members.vocabulary.known(context)
        probs = _average(self.weights, self.members.distributions(known))
        return (1 - repeats.sum()) * probs + np.bincount(known, repeats, len(probs))

    def repeats(self, context: np.ndarray) -> np.ndarray:
        assert self.cache is not None
        return self.cache.repeats(context, self._worths)

    def candidates(
        self, contexts: list[np.ndarray], n: int, prefix: bytes
    ) -> list[tuple[np.ndarray, ...] | None]:
        """For each context, words that include the top ``n``; None if all must be looked at.

        Each member names its own top words. A word that none names has at most the average of
        their lowest. Fagin, Lotem and Naor (2001), "Optimal Aggregation Algorithms for Middleware".
        """
        n_nominees = _NOMINEES * (n + 1)
        if self.memory or n_nominees > len(self.members.vocabulary.symbols) // 8:
            return [None] * len(contexts)
        ids, rows, floors = self.members.nominees(contexts, n_nominees, prefix)
        probs = _average(self.weights, rows) * (ids != UNK)
        bounds = _average(self.weights, floors) * (1 + _ROUNDING)
        is_sure = (bounds == 0) | ((probs > bounds[:, None]).sum(axis=1) >= n)
        return [top if sure else None for top, sure in zip(zip(ids, probs), is_sure.tolist())]

    def sampler(self, rng: Any, with_unknown: bool) -> Draw:
        """Choose a place to copy from or a member, and leave the word to that one."""
        draws, sums = self.members.samplers(rng), self.weights.cumsum()

        def draw_any(context: np.ndarray) -> int:
            if self.cache is not None:
                repeats, context = self.repeats(context), self.members.vocabulary.known(context)
                if rng.random() < repeats.sum():
                    return int(context[pick(repeats.cumsum(), rng)])
            return draws[pick(sums, rng)](context)

        return draw_any if with_unknown else _without_unknown(draw_any)


def _average(weights: np.ndarray, rows: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(iadd, map(np.multiply, weights, rows))


def _without_unknown(draw_any: Callable[[np.ndarray], int]) -> Draw:
    def draw(context: np.ndarray) -> int | None:
        for _ in range(_MAX_TRIES):
            if (word := draw_any(context)) != UNK:
                return word
        return None

    return draw
