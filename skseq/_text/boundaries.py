"""A CRF that finds where tokens and sentences end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._chain import best_tags
from skseq._corpus import Vocabulary
from skseq._crf import adagrad
from skseq._persistence.checks import check_stored
from skseq._text.characters import PARAGRAPH, PROPERTIES, Characters
from skseq._text.features import cut_features
from skseq._text.keys import SpanKeys, as_tokens, keys_state, stored_keys

INSIDE, TOKEN_END, SENTENCE_END = range(3)


@dataclass(frozen=True, eq=False)
class Boundaries:
    features: Vocabulary
    weights: np.ndarray
    transitions: np.ndarray

    @classmethod
    def learn(cls, characters: Characters, labels: np.ndarray) -> "Boundaries":
        cuts, features = np.flatnonzero(characters.may_end()) + 1, Vocabulary()
        keys = cut_features(characters, SpanKeys(PROPERTIES.folded[characters.codes]), cuts).T
        ids = features.add(as_tokens(keys))
        matrix = csr_array(
            (np.ones(len(ids), np.float32), ids, np.arange(0, len(ids) + 1, keys.shape[1]))
        )
        offsets = np.append(np.arange(0, len(cuts), 64), len(cuts))
        table, transitions = adagrad.train(
            matrix,
            labels[cuts],
            offsets,
            3,
            np.ones(len(offsets) - 1),
            n_passes=5,
            dropout=0.2,
            random=np.random.RandomState(0),
        )
        used = np.flatnonzero(np.diff(table.indptr))
        weights = np.pad(table[used].toarray().astype(np.float32), ((0, 1), (0, 0)))
        return cls(features.select(used), weights, transitions)

    def labels(self, characters: Characters) -> np.ndarray:
        cuts = np.flatnonzero(characters.may_end()) + 1
        keys = cut_features(characters, SpanKeys(PROPERTIES.folded[characters.codes]), cuts)
        scores = np.zeros((len(cuts), 3))
        for ids in self.features.lookup(as_tokens(keys)).reshape(keys.shape):
            scores += self.weights.take(ids, axis=0)
        is_last = characters.codes[cuts] == PARAGRAPH
        scores[is_last, :SENTENCE_END] = -np.inf
        labels = np.zeros(len(characters.codes), np.int8)
        labels[cuts] = best_tags(
            scores, self.transitions, np.append(0, np.flatnonzero(is_last) + 1)
        )
        return labels

    def stored_state(self) -> dict[str, Any]:
        return {
            "features": keys_state(self.features),
            "weights": self.weights,
            "transitions": self.transitions,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Boundaries":
        features = stored_keys(state, "features")
        weights = check_stored(state, "weights", np.float32, (len(features) + 1, 3), -1e9, 1e9)
        return cls(
            features, weights, check_stored(state, "transitions", np.float64, (4, 4), -1e9, 1e9)
        )
