"""True and predicted tags, side by side as ids."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skseq._corpus import Vocabulary, read_corpus, sorted_vocabulary
from skseq._tagger.labels import as_rows, keep_labelled, read_truth, run_offsets
from skseq._validation import check_parallel, check_same_kind, check_sample_weight


class Alignment(NamedTuple):
    """Each labelled token's true and predicted id in the sorted ``tagset``.

    ``offsets`` cuts the tokens into sentences. ``run_offsets`` also cuts them wherever a token
    without a label was left out, so that no span reaches across such a gap.
    """

    true: np.ndarray
    predicted: np.ndarray
    offsets: np.ndarray
    tagset: Vocabulary
    run_offsets: np.ndarray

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

    def check_kinds(self) -> None:
        """Refuse integers on one side and strings on the other, of which none could be right."""
        tags = self.tagset.tokens
        # Integers sort before strings, so the lowest and the highest id show every kind.
        if len(self.true) and isinstance(tags[0], str) != isinstance(tags[-1], str):
            check_same_kind(*(tags[[ids.min(), ids.max()]] for ids in (self.predicted, self.true)))

    def weights(self, sample_weight: Any) -> np.ndarray:
        """One checked weight for each sentence."""
        weights = check_sample_weight(sample_weight, self.n_sentences)
        if not weights @ self.lengths:
            raise ValueError(
                "There are no tags to score. Give a non-empty sentence, with weight. If y has None "
                "for some sentences, give a search cv=skseq.LabeledFolds()."
            )
        return weights

    def confusions(self, sample_weight: Any = None) -> sparse.csr_array:
        """How often each true tag (row) was predicted as each tag (column)."""
        weights = self.weights(sample_weight).astype(int if sample_weight is None else float)
        entries = (weights.repeat(self.lengths), (self.true, self.predicted))
        return sparse.csr_array(entries, shape=(len(self.tagset),) * 2)


def align(y_true: Any, y_pred: Any, kinds_may_differ: bool = False) -> Alignment:
    """Check that two taggings match token for token, and number their tags.

    The kinds may differ where numbered states are rightly set beside named tags.
    """
    tags = align_all(y_true, {"y_pred": y_pred})["y_pred"]
    if not kinds_may_differ:
        tags.check_kinds()
    return tags


def align_all(
    y_true: Any, predictions: dict[str, Any], true_name: str = "y_true"
) -> dict[str, Alignment]:
    """Align several named taggings with the truth, numbering their tags alike."""
    y_true = as_rows(y_true, true_name)
    truth, some_are_missing = read_truth(y_true, true_name)
    seen = Vocabulary()
    true, predicted = seen.add(truth), {}
    for name, y_pred in predictions.items():
        if some_are_missing:
            y_pred = keep_labelled(as_rows(y_pred, name), y_true, (name, true_name))
        tags = read_corpus(y_pred, name)
        check_parallel(truth.offsets, tags.offsets, (true_name, name))
        predicted[name] = seen.add(tags)
    tagset = sorted_vocabulary(seen)
    rank = tagset.lookup(seen.as_corpus())
    true, runs = rank[true], run_offsets(y_true) if some_are_missing else truth.offsets
    return {
        name: Alignment(true, rank[ids], truth.offsets, tagset, runs)
        for name, ids in predicted.items()
    }
