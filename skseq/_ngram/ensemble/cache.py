"""A cache: words and phrases that a text has just used are likely to come again.

Each part of the cache counts the n-grams of one order in the text so far, and a count halves
every so many tokens. With P the probability that the mixture's members give, a part says

    (count(history, word) + prior × P) / (count(history) + prior)

which is P itself after a history that the text has not had. The parts and P are then averaged.
Kuhn and De Mori (1990), "A Cache-Based Natural Language Model for Speech Recognition"; Clarkson
and Robinson (1997), "Language Model Adaptation Using Mixtures and an Exponentially Decaying Cache".
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from skseq._native.jit import kernel
from skseq._ngram.ensemble.members import stored_weights
from skseq._ngram.markers import START, UNK
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._persistence.checks import check_stored

_HALF_LIVES_REMEMBERED = 40  # By then a count is under 1e-12.


class Cache(NamedTuple):
    """The arrays have one value for each part, except that ``weights`` opens with that of P."""

    orders: np.ndarray
    half_lives: np.ndarray
    priors: np.ndarray
    weights: np.ndarray
    # A "the" says little about the topic. So among single words, one this probable counts half.
    common: float

    @property
    def memory(self) -> int:
        """How many of the earlier tokens matter."""
        return math.ceil(_HALF_LIVES_REMEMBERED * self.half_lives.max())

    def worths(self, unigrams: np.ndarray, is_open: bool) -> np.ndarray:
        """What each symbol adds to a count: as a single word, and as the end of a phrase.

        One more column serves for all the ids after the symbols, which are those of new words.
        """
        unigrams = np.append(unigrams, 0)
        worths = np.array([self.common / (self.common + unigrams), np.ones(len(unigrams))])
        worths[:, START if is_open else [START, UNK, -1]] = 0  # These are no outcomes.
        return worths

    def parts(self, stream: np.ndarray, probs: np.ndarray, worths: np.ndarray) -> np.ndarray:
        """The probability of each word of a running text: ``probs``, and then under each part."""
        # Equal n-grams get equal numbers. A history is the shorter n-gram one place before.
        histories, ngrams = [np.zeros(len(stream), np.int64)], []
        for _ in range(self.orders.max()):
            pairs = histories[-1] << 32 | stream
            ngrams.append(np.unique(pairs, return_inverse=True)[1])
            histories.append(np.append(0, ngrams[-1] + 1)[:-1])
        rows = [probs]
        for order, half_life, prior in zip(self.orders, self.half_lives, self.priors):
            added = worths[min(order - 1, 1)].take(stream, mode="clip")
            hits = _decayed_counts(ngrams[order - 1], added, half_life)
            totals = _decayed_counts(histories[order - 1], added, half_life)
            rows.append((hits + prior * probs) / (totals + prior))
        return np.array(rows)

    def repeats(self, context: np.ndarray, worths: np.ndarray) -> np.ndarray:
        """For each place in a context, the probability that the next word is a copy of that one.

        What is left goes to the members. This is `parts` seen from the end of the text.
        """
        size, probs = len(context), np.zeros(len(context))
        places = [np.arange(size)]  # Those whose last 0, 1, ... words are the context's own.
        for back in range(1, self.orders.max()):
            found = places[-1][places[-1] >= back]
            places.append(found[context[found - back] == context[-back]] if len(found) else found)
        for order, half_life, prior, weight in zip(
            self.orders, self.half_lives, self.priors, self.weights[1:]
        ):
            found = places[order - 1]
            added = worths[min(order - 1, 1)].take(context[found], mode="clip")
            counts = added * np.exp2((found - size) / half_life)
            probs[found] += weight * counts / (counts.sum() + prior)
        return probs


def new_cache() -> Cache:
    """The settings were chosen on the Penn Treebank's validation text. A fit learns the weights."""
    return Cache(
        orders=np.array([1, 1, 2, 3], np.int64),
        half_lives=np.array([20.0, 200.0, 300.0, 300.0]),
        priors=np.array([0.1, 0.1, 0.3, 0.3]),
        weights=np.array([0.8, 0.05, 0.05, 0.05, 0.05]),
        common=1e-3,
    )


def cache_state(cache: Cache) -> dict[str, Any]:
    return {
        "cache_orders": cache.orders,
        "cache_half_lives": cache.half_lives,
        "cache_priors": cache.priors,
        "cache_weights": cache.weights,
        "cache_common": np.array([cache.common]),
    }


def stored_cache(state: Mapping[str, Any]) -> Cache:
    orders = check_stored(state, "cache_orders", np.int64, (None,), 1, MAX_ORDER)
    if not len(orders):
        raise ValueError("its cache has no parts")
    return Cache(
        orders,
        check_stored(state, "cache_half_lives", np.float64, orders.shape, 1, 1e5),
        check_stored(state, "cache_priors", np.float64, orders.shape, 1e-3, 1e6),
        stored_weights(state, "cache_weights", len(orders) + 1),
        float(check_stored(state, "cache_common", np.float64, (1,), 1e-12, 1e12)[0]),
    )


def _decayed_counts(keys: np.ndarray, added: np.ndarray, half_life: float) -> np.ndarray:
    """At each place, the sum of what the earlier places with the same key added, faded by age."""
    counts = np.empty(len(keys))
    _decay(keys, added, math.log(0.5) / half_life, np.full(len(keys) + 1, -1), counts)
    return counts


@kernel
def _decay(
    keys: np.ndarray, added: np.ndarray, rate: float, last_places: np.ndarray, counts: np.ndarray
) -> None:
    for i in range(len(keys)):
        last = last_places[keys[i]]
        counts[i] = 0 if last < 0 else (counts[last] + added[last]) * math.exp(rate * (i - last))
        last_places[keys[i]] = i
