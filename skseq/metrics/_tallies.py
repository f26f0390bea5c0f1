"""Each score as counts for each sentence and a formula on their totals.

Weighting, resampling or swapping sentences is then one matrix product, whatever the score.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skseq.metrics._alignment import Alignment
from skseq.metrics._spans import find_spans


def ratio(totals: np.ndarray) -> np.ndarray:
    """The first total over the second: NaN for nothing out of nothing."""
    with np.errstate(invalid="ignore"):
        return totals[..., 0] / totals[..., 1]


class Tally(NamedTuple):
    """``counts`` has a row per sentence, and may be sparse. ``formula`` uses the last axis."""

    counts: Any
    formula: Callable[[np.ndarray], np.ndarray] = ratio

    def value(self, weights: np.ndarray | None = None) -> float:
        totals = self.counts.sum(axis=0) if weights is None else weights @ self.counts
        return float(self.formula(totals))


def ratio_of(numerators: np.ndarray, denominators: np.ndarray) -> Tally:
    return Tally(np.column_stack([numerators, denominators]).astype(float))


def accuracy(tags: Alignment) -> Tally:
    return ratio_of(tags.sentence_counts(tags.correct), tags.lengths)


def accuracy_among(tags: Alignment, chosen: np.ndarray) -> Tally:
    return ratio_of(tags.sentence_counts(tags.correct & chosen), tags.sentence_counts(chosen))


def accuracy_of_part(tags: Alignment, part: Callable[[Any], Hashable]) -> Tally:
    """The accuracy when only some part of each tag has to be right."""
    numbers: dict[Hashable, int] = {}
    ids = np.array([numbers.setdefault(part(tag), len(numbers)) for tag in tags.tagset], int)
    return accuracy(tags._replace(true=ids[tags.true], predicted=ids[tags.predicted]))


def sentence_accuracy(tags: Alignment) -> Tally:
    has_tokens = tags.lengths > 0
    return ratio_of(has_tokens & (tags.sentence_counts(~tags.correct) == 0), has_tokens)


def span_f1(tags: Alignment, mode: str = "conlleval", scheme: str | None = None) -> Tally:
    # F1 = 2 · matched / (true + predicted)
    spans = find_spans(tags, mode, scheme)
    true, predicted, matched = map(
        tags.sentence_counts, (spans.true >= 0, spans.predicted >= 0, spans.matched)
    )
    return ratio_of(2 * matched, true + predicted)


def tag_f1(tags: Alignment, weighted: bool) -> Tally:
    # Three blocks with a column per tag: right, true and predicted.
    shape = (tags.n_sentences, len(tags.tagset))
    every = np.ones(len(tags.true))
    blocks = [
        sparse.csr_array((values, ids, tags.offsets), shape=shape)
        for values, ids in [
            (every * tags.correct, tags.true),
            (every, tags.true),
            (every, tags.predicted),
        ]
    ]
    return Tally(sparse.hstack(blocks, format="csr"), partial(_mean_f1, weighted=weighted))


def _mean_f1(totals: np.ndarray, weighted: bool) -> np.ndarray:
    right, true, predicted = np.split(totals, 3, axis=-1)
    occurs = true + predicted > 0
    f1 = 2 * right / np.where(occurs, true + predicted, 1)
    weights = true if weighted else occurs
    return ratio(np.stack([(f1 * weights).sum(axis=-1), weights.sum(axis=-1)], axis=-1))


def many_to_one_accuracy(tags: Alignment, sample_weight: Any = None) -> Tally:
    commonest_tags = tags.confusions(sample_weight).argmax(axis=0)
    return accuracy(tags._replace(predicted=commonest_tags[tags.predicted]))


# The scores that need only the tags, under their scorers' names.
TALLIES: dict[str, Callable[[Alignment], Tally]] = {
    "accuracy": accuracy,
    "sentence_accuracy": sentence_accuracy,
    "f1_macro": partial(tag_f1, weighted=False),
    "f1_weighted": partial(tag_f1, weighted=True),
    "span_f1": span_f1,
    "strict_span_f1": partial(span_f1, mode="strict"),
    "many_to_one_accuracy": many_to_one_accuracy,
}
