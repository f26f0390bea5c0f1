"""True and predicted tags, side by side as ids."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skseq._corpus import Vocabulary, read_corpus, sorted_vocabulary
from skseq._validation import check_parallel, check_sample_weight


class Alignment(NamedTuple):
    """Each token's true and predicted id in the sorted ``tagset``, and the sentence offsets."""

    true: np.ndarray
    predicted: np.ndarray
    offsets: np.ndarray
    tagset: Vocabulary

    @property
    def n_sentences(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def correct(self) -> np.ndarray:
        return self.true == self.predicted

    def sentence_counts(self, chosen: np.ndarray) -> np.ndarray:
        """How many tokens of each sentence a mask selects."""
        return np.diff(np.searchsorted(np.flatnonzero(chosen), self.offsets))

    def weights(self, sample_weight: Any) -> np.ndarray:
        """One checked weight a sentence."""
        weights = check_sample_weight(sample_weight, self.n_sentences)
        if not weights @ self.lengths:
            raise ValueError("There are no tags to score. Give a non-empty sentence, with weight.")
        return weights

    def confusions(self, sample_weight: Any = None) -> sparse.csr_array:
        """How often each true tag (row) was predicted as each tag (column)."""
        weights = self.weights(sample_weight).astype(int if sample_weight is None else float)
        entries = (weights.repeat(self.lengths), (self.true, self.predicted))
        return sparse.csr_array(entries, shape=(len(self.tagset),) * 2)


def align(y_true: Any, y_pred: Any) -> Alignment:
    """Check that two taggings match token for token, and number their tags."""
    return align_all(y_true, {"y_pred": y_pred})["y_pred"]


def align_all(y_true: Any, predictions: dict[str, Any]) -> dict[str, Alignment]:
    """Align several named taggings with the truth, numbering their tags alike."""
    seen, truth = Vocabulary(), read_corpus(y_true, "y_true")
    true, predicted = seen.add(truth), {}
    for name, y_pred in predictions.items():
        tags = read_corpus(y_pred, name)
        check_parallel(truth.offsets, tags.offsets, ("y_true", name))
        predicted[name] = seen.add(tags)
    tagset = sorted_vocabulary(seen)
    rank = tagset.lookup(seen.as_corpus())
    true = rank[true]
    return {
        name: Alignment(true, rank[ids], truth.offsets, tagset) for name, ids in predicted.items()
    }
