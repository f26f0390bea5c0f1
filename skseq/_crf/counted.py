"""Weights that come from counting, for data in which a token is only a faint hint of its tag.

The solver learns from the tokens that it gets wrong. In long runs those are just the few around
each change of tag, and most features of the neighbours are noise. So it fits that noise, while
counting learns from every token. And an HMM is a CRF too, with these weights:

    a(previous, tag) = log P(tag | previous)
    w(feature, tag)  = log P(tag | feature) / P(tag)

The solver may still find what counting cannot. So a part of the data is held out, to choose a
weighted mean of the two sets of weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._chain import marginals
from skseq._spans import count_pairs
from skseq._tagger.dependence import prior_weights
from skseq._tagger.labels import runs_of

# The weights of features × tags, and the transitions as `skseq._chain` takes them.
Tables = tuple[csr_array, np.ndarray]
Solver = Callable[..., Tables]  # It takes a `TrainingSet`.

_N_BLOCKS, _ONE_HELD_OUT_IN = 20, 4
# Counting takes features for independent. Those that repeat each other must count for less.
_STRENGTHS = (1, 0.5, 0.25, 0.1, 0.03)
_SOLVERS_SHARES = (0, 0.25, 0.5, 0.75, 1)
_MOST_WEIGHTS = 1 << 22


class TrainingSet(NamedTuple):
    """What a solver learns from. ``features`` is tokens × features, and ``tags`` has the tags' ids.

    Only the ratios of the ``sentence_weights`` matter, and none may be zero.
    """

    features: csr_array
    tags: np.ndarray
    offsets: np.ndarray
    n_tags: int
    sentence_weights: np.ndarray

    def only(self, keep: np.ndarray) -> TrainingSet:
        """The tokens for which ``keep`` is true. A gap ends a sentence."""
        offsets, sentences = runs_of(keep, self.offsets)
        weights = self.sentence_weights[sentences]
        return TrainingSet(self.features[keep], self.tags[keep], offsets, self.n_tags, weights)

    @property
    def token_weights(self) -> np.ndarray:
        return (self.sentence_weights / np.median(self.sentence_weights)).repeat(
            np.diff(self.offsets)
        )


def blended(data: TrainingSet, countable: np.ndarray, solve: Solver) -> Tables:
    """Return the best mean of the solver's weights and those counted for these features."""
    blocks = np.arange(len(data.tags)) * _N_BLOCKS // len(data.tags)
    is_held_out = blocks % _ONE_HELD_OUT_IN == 1
    rest, held_out = data.only(~is_held_out), data.only(is_held_out)
    table, transitions = _counted(rest, countable)
    strength = min(_STRENGTHS, key=lambda s: _loss((s * table, transitions), held_out))
    both = (strength * table, transitions), solve(rest)
    share = min(_SOLVERS_SHARES, key=lambda share: _loss(_mean(*both, share), held_out))

    table, transitions = _counted(data, countable)
    if not share:
        return strength * table, transitions
    return _mean((strength * table, transitions), solve(data), share)


def counted_transitions(data: TrainingSet) -> np.ndarray:
    """log P(tag | previous tag). Each row has one more step, which all the tags share."""
    pairs = count_pairs(data.tags, data.offsets, data.n_tags).toarray()[:, :-1]
    pairs += 1 / data.n_tags
    logs = np.log(pairs / pairs.sum(axis=1, keepdims=True))
    return np.pad(logs, ((0, 0), (0, 1)))  # A sentence may end after any tag.


def _counted(data: TrainingSet, countable: np.ndarray) -> Tables:
    """Only the commonest features get weights, and none that has values other than 0 and 1."""
    features, (n_tokens, n_features) = data.features, data.features.shape
    transitions = counted_transitions(data)
    is_set = features.data == 1
    times = np.bincount(features.indices, is_set, n_features)
    times[features.indices[~is_set & (features.data != 0)]] = 0
    chosen = countable[np.argsort(-times[countable], kind="stable")][: _MOST_WEIGHTS // data.n_tags]
    chosen = chosen[times[chosen] > 0]
    if not len(chosen):
        return csr_array((n_features, data.n_tags)), transitions

    cells = data.token_weights, data.tags, np.arange(n_tokens + 1)
    counts = csr_array(features[:, chosen].T @ csr_array(cells, (n_tokens, data.n_tags)))
    m, shares = prior_weights(counts)[:, None], (counts.sum(axis=0) + 1e-9) / counts.sum()
    odds = (counts.toarray() / shares + m) / (counts.sum(axis=1)[:, None] + m)
    places = np.ones(len(chosen)), (chosen, np.arange(len(chosen)))
    table = csr_array(places, (n_features, len(chosen))) @ csr_array(np.log(odds))
    return table, transitions


def _mean(first: Tables, second: Tables, share: float) -> Tables:
    table, transitions = ((1 - share) * a + share * b for a, b in zip(first, second))
    return table, transitions


def _loss(tables: Tables, data: TrainingSet) -> float:
    """The squared error of the tags' probabilities."""
    errors = marginals((data.features @ tables[0]).toarray(), tables[1], data.offsets)
    errors[np.arange(len(errors)), data.tags] -= 1
    return float(data.token_weights @ np.einsum("it,it->i", errors, errors))
