"""The CRF behind each decision about a text. It answers yes or no for each of a run of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._chain import best_tags
from skseq._corpus import Vocabulary
from skseq._crf import adagrad
from skseq._persistence.checks import check_stored
from skseq._text.keys import as_tokens, keys_state, stored_keys

# These were chosen on development data in five languages.
_DROPOUT, _ROWS_PER_CHAIN = 0.3, 32
_ROWS_IN_ALL, _FEWEST_PASSES, _MOST_PASSES = 1_500_000, 5, 20
_WEIGHT_LIMITS = -1e9, 1e9

# For each kind of feature, an array with one key for each row.
Features = Iterable[np.ndarray]


@dataclass(frozen=True, eq=False)
class Decider:
    """``weights`` has each feature's score for yes less that for no, then 0 for unknown ones."""

    features: Vocabulary
    weights: np.ndarray
    transitions: np.ndarray

    @classmethod
    def learn(cls, features: Features, answers: np.ndarray, chained: bool = True) -> "Decider":
        """If the rows are ``chained``, also learn how an answer depends on the one before it."""
        names, n_rows = Vocabulary(), len(answers)
        if not n_rows:
            return cls(names, np.zeros(1, np.float32), np.zeros((3, 3)))
        ids = np.column_stack([names.add(as_tokens(keys, k)) for k, keys in enumerate(features)])
        starts = np.arange(0, ids.size + 1, ids.shape[1])
        offsets = np.append(np.arange(0, n_rows, _ROWS_PER_CHAIN if chained else 1), n_rows)
        table, transitions = adagrad.train(
            csr_array((np.ones(ids.size, np.float32), ids.ravel(), starts)),
            answers.astype(np.int32),
            offsets,
            2,
            np.ones(len(offsets) - 1),
            n_passes=min(max(_ROWS_IN_ALL // n_rows, _FEWEST_PASSES), _MOST_PASSES),
            dropout=_DROPOUT,
            random=np.random.RandomState(0),
        )
        weights = table @ np.array([-1.0, 1.0])
        used = np.flatnonzero(weights)
        return cls(names.select(used), np.append(weights[used], 0).astype(np.float32), transitions)

    def scores(self, features: Features) -> np.ndarray:
        """How strongly each row's features say yes."""
        found = (self.features.lookup(as_tokens(keys, k)) for k, keys in enumerate(features))
        return sum(map(self.weights.take, found), np.zeros(1, np.float32))

    def log_odds(self, features: Features) -> np.ndarray:
        """The log odds of yes, for rows that are not chained."""
        no, yes = self.transitions[-1, :2] + self.transitions[:2, -1]
        return self.scores(features) + (yes - no)

    def best_answers(self, scores: np.ndarray, paragraphs: np.ndarray) -> np.ndarray:
        """The best path through the rows of each paragraph, given each row's paragraph."""
        offsets = np.append(np.flatnonzero(np.diff(paragraphs, prepend=-1)), len(scores))
        both = np.column_stack([np.zeros(len(scores)), scores])
        return best_tags(both, self.transitions, offsets) == 1

    def stored_state(self, name: str) -> dict[str, Any]:
        return {
            f"{name}_features": keys_state(self.features),
            f"{name}_weights": self.weights,
            f"{name}_transitions": self.transitions,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], name: str) -> "Decider":
        features = stored_keys(state, f"{name}_features")
        shape = (len(features) + 1,)
        return cls(
            features,
            check_stored(state, f"{name}_weights", np.float32, shape, *_WEIGHT_LIMITS),
            check_stored(state, f"{name}_transitions", np.float64, (3, 3), *_WEIGHT_LIMITS),
        )
