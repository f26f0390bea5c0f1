"""P(tag | spelling): a logistic regression on a word's affixes, shape and known relatives.

It does the job of the suffix trie in TnT (Brants, 2000), with features like those of Ratnaparkhi
(1996). "Xylophones" ends in "-s" and "-es", opens a sentence and has a capital. If "xylophone" is
a known noun, that is a feature too.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._clusters.features import WordClasses
from skseq._corpus import Corpus
from skseq._hmm.spelling import features, regression


class Guesses(NamedTuple):
    """For each of some words, a sparse row of values by tag, and the word's shape."""

    starts: np.ndarray
    tags: np.ndarray
    values: np.ndarray
    shapes: np.ndarray


NO_GUESSES = Guesses(
    np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.uint8)
)


@dataclass(frozen=True)
class SpellingModel:
    """What was learned. The two hash tables have rows of (fingerprint, value)."""

    relatives: np.ndarray  # From a known word's spelling to its usual tag.
    feature_rows: np.ndarray  # From a feature to its row of weights.
    weights: np.ndarray  # Features × columns.
    tags: np.ndarray  # Each column's tag.
    kept_column: int  # One that every guess must include, or -1.
    least_odds: float  # A guess under this share of a word's best is dropped.
    most_guesses: int
    classes: WordClasses | None  # From unlabelled text, if there was any.

    def guess(
        self,
        corpus: Corpus,
        tokens: np.ndarray,
        is_initial: np.ndarray,
        unknown: tuple[np.ndarray, np.ndarray],
    ) -> Guesses:
        """The likely tags of these tokens, with emissions from the ``unknown`` word's tables."""
        keys, shapes = features.describe_tokens(
            self.relatives, self.classes, corpus, tokens, is_initial
        )
        rows, _ = features.number_features(keys, self.feature_rows, False)
        limits = self.kept_column, self.least_odds, self.most_guesses
        starts, tags, values = regression.guess(
            self.weights, self.tags, *limits, rows, shapes, *unknown
        )
        return Guesses(starts, tags, values, shapes)

    def guess_vocabulary(
        self, words: Corpus, is_initial: np.ndarray, n_tags: int
    ) -> tuple[csr_array, np.ndarray]:
        """P(tag | spelling) as words × tags, and each word's shape."""
        no_tables = np.ones((0, 0)), np.ones((0, 0))
        starts, tags, values, shapes = self.guess(
            words, np.arange(words.n_tokens), is_initial, no_tables
        )
        rows = values[: starts[-1]], tags[: starts[-1]], starts
        return csr_array(rows, (words.n_tokens, n_tags)), shapes

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib may hand over a read-only table, which the kernel that can also fill it rejects.
        vars(self).update(state, feature_rows=np.array(state["feature_rows"]))
