"""The features that templates found for some tokens, ready for training or for tagging."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import UNKNOWN
from skseq._native.jit import kernel
from skseq._native.simd import prefetch


class FeatureIds(NamedTuple):
    """Token ``i`` has the features ``own[types[i]]`` and ``others[i]``, except any ``UNKNOWN``."""

    own: np.ndarray
    types: np.ndarray
    others: np.ndarray

    def by_token(self) -> np.ndarray:
        """Return tokens × templates of ids."""
        return np.hstack([self.own.take(self.types, axis=0), self.others])

    def matrix(self, n_features: int) -> csr_array:
        """Return tokens × features."""
        ids = self.by_token()
        is_known = ids != UNKNOWN
        starts = np.zeros(len(ids) + 1, np.int32 if ids.size < 2**31 else np.int64)
        np.cumsum(is_known.sum(axis=1), out=starts[1:])
        values = np.ones(starts[-1], np.float32)
        return csr_array((values, ids[is_known], starts), (len(ids), n_features))

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Return tokens × tags, adding each type's own weights only once.

        ``weights`` is features × tags, with one more row of zeros for ``UNKNOWN``, which is -1.
        """
        scores = np.zeros((len(self.own), weights.shape[1]), weights.dtype)
        _add_rows(weights, np.ascontiguousarray(self.own), scores)
        scores = scores.take(self.types, axis=0)
        _add_rows(weights, np.ascontiguousarray(self.others), scores)
        return scores


@kernel
def _add_rows(weights: np.ndarray, ids: np.ndarray, scores: np.ndarray) -> None:
    n_tokens, n_templates = ids.shape
    for i in range(n_tokens):
        ahead = min(i + 2, n_tokens - 1)
        for template in range(n_templates):
            prefetch(weights, ids[ahead, template])
            feature = ids[i, template]
            for tag in range(weights.shape[1]):
                scores[i, tag] += weights[feature, tag]
