"""The CRF behind each decision about a text. It answers yes or no for each of a run of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from skseq._chain import best_tags
from skseq._corpus import Vocabulary
from skseq._crf import adagrad
from skseq._crf.counted import TrainingSet
from skseq._immutable import derived
from skseq._native.jit import kernel
from skseq._native.simd import prefetch
from skseq._persistence.checks import check_stored
from skseq._text.keys import KEY_BITS, as_tokens, keys_state, salt_of, scattered, spelled

# These were chosen on development data in five languages.
_ROWS_PER_CHAIN = 32
_ROWS_IN_ALL, _FEWEST_PASSES, _MOST_PASSES = 1_500_000, 5, 20
_BLOCK = 64
_WEIGHT_LIMITS = -1e9, 1e9

# For each kind of feature, an array with one key for each row.
Features = Iterable[np.ndarray]


@dataclass(frozen=True, eq=False)
class Decider:
    """``weights`` has the score for yes less that for no, for each of the sorted ``features``."""

    features: np.ndarray
    weights: np.ndarray
    transitions: np.ndarray

    @classmethod
    def learn(
        cls,
        features: Features,
        answers: np.ndarray,
        dropout: float,
        min_count: int,
        chained: bool = True,
    ) -> Decider:
        """If the rows are ``chained``, also learn how an answer depends on the one before it.

        A feature that is in fewer than ``min_count`` rows gets no weight, and so is not kept.
        """
        names, n_rows = Vocabulary(), len(answers)
        if not n_rows:
            return cls(np.zeros(0, np.uint64), np.zeros(0, np.float32), np.zeros((3, 3)))
        ids = np.column_stack([names.add(as_tokens(keys, k)) for k, keys in enumerate(features)])
        starts = np.arange(0, ids.size + 1, ids.shape[1])
        values = np.ones(ids.size, np.float32)
        if min_count > 1:
            values[np.bincount(ids.ravel())[ids.ravel()] < min_count] = 0
        offsets = np.append(np.arange(0, n_rows, _ROWS_PER_CHAIN if chained else 1), n_rows)
        matrix = csr_array((values, ids.ravel(), starts))
        table, transitions = adagrad.train(
            TrainingSet(matrix, answers.astype(np.int32), offsets, 2, np.ones(len(offsets) - 1)),
            n_passes=min(max(_ROWS_IN_ALL // n_rows, _FEWEST_PASSES), _MOST_PASSES),
            dropout=dropout,
            random=np.random.RandomState(0),
        )
        weights = table @ np.array([-1.0, 1.0])
        used, first = np.unique(scattered(keys_state(names))[weights != 0], return_index=True)
        return cls(used, weights[weights != 0][first].astype(np.float32), transitions)

    def scores(self, features: Features, n_rows: int) -> np.ndarray:
        """How strongly each row's features say yes."""
        scores = np.zeros(n_rows, np.float32)
        for kind, keys in enumerate(features):
            _add_weights(*self._table, keys, salt_of(kind), scores)
        return scores

    @derived
    def _table(self) -> tuple[np.ndarray, np.ndarray, int]:
        """The features and weights, spread out so that a feature's top bits say where it is.

        If that slot is taken, the feature is in the next free one. This is several times quicker
        than a `Vocabulary`, which must be ready for words of any length.
        """
        n_bits, ranks = len(self.features).bit_length() + 1, np.arange(len(self.features))
        shift = KEY_BITS - n_bits
        slots = np.maximum.accumulate((self.features.astype(np.int64) >> shift) - ranks) + ranks
        size = max(1 << n_bits, int(slots.max(initial=0)) + 1) + 1
        features, weights = np.full(size, 1 << KEY_BITS, np.uint64), np.zeros(size, np.float32)
        features[slots], weights[slots] = self.features, self.weights
        return features, weights, shift

    def log_odds(self, features: Features, n_rows: int) -> np.ndarray:
        """The log odds of yes, for rows that are not chained."""
        no, yes = self.transitions[-1, :2] + self.transitions[:2, -1]
        return self.scores(features, n_rows) + (yes - no)

    def best_answers(self, scores: np.ndarray, paragraphs: np.ndarray) -> np.ndarray:
        """The best path through the rows of each paragraph, given each row's paragraph."""
        offsets = np.append(np.flatnonzero(np.diff(paragraphs, prepend=-1)), len(scores))
        both = np.column_stack([np.zeros(len(scores)), scores])
        return best_tags(both, self.transitions, offsets) == 1

    def stored_state(self, name: str) -> dict[str, Any]:
        return {
            f"{name}_features": self.features,
            f"{name}_weights": self.weights,
            f"{name}_transitions": self.transitions,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], name: str) -> Decider:
        features = check_stored(state, f"{name}_features", np.uint64, (None,), 0, 2**KEY_BITS - 1)
        if (features[1:] <= features[:-1]).any():
            raise ValueError(f"its '{name}_features' are out of order")
        return cls(
            features,
            check_stored(state, f"{name}_weights", np.float32, features.shape, *_WEIGHT_LIMITS),
            check_stored(state, f"{name}_transitions", np.float64, (3, 3), *_WEIGHT_LIMITS),
        )


@kernel
def _add_weights(
    features: np.ndarray,
    weights: np.ndarray,
    shift: int,
    keys: np.ndarray,
    salt: uint64,
    scores: np.ndarray,
) -> None:
    """Add the weight of each row's key to its score. Small blocks let the cache misses overlap."""
    wanted = np.empty(_BLOCK, uint64)
    for first in range(0, len(scores), _BLOCK):
        size = min(_BLOCK, len(scores) - first)
        for j in range(size):
            wanted[j] = scattered(spelled(keys[first + j], salt))
            prefetch(features, wanted[j] >> uint64(shift))
            prefetch(weights, wanted[j] >> uint64(shift))
        for j in range(size):
            slot = wanted[j] >> uint64(shift)
            for _ in range(2):  # These steps are common, and this way they cost no branch.
                slot += uint64(features[slot] < wanted[j])
            while features[slot] < wanted[j]:
                slot += uint64(1)
            scores[first + j] += weights[slot] * np.float32(features[slot] == wanted[j])
