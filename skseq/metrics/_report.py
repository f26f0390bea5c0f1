"""Where a tagging goes wrong: scores for each tag and span type, and the confusion matrix."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import UNKNOWN, Vocabulary
from skseq._io.text_table import Table, Tabular
from skseq._spans import marks_spans
from skseq._validation import check_choice, check_dense_size
from skseq.metrics._alignment import Alignment, align
from skseq.metrics._spans import find_spans


class Scores(NamedTuple):
    """``support`` is the number of true cases. Nothing out of nothing is 0."""

    precision: float
    recall: float
    f1: float
    support: int


class Report(Tabular, Mapping[Any, Scores]):
    """What `tagging_report` returns: maps each tag to its precision, recall, f1 and support.

    Attributes
    ----------
    averages : dict
        The ``"micro"``, ``"macro"`` and ``"weighted"`` averages over the tags.
    spans, span_averages : dict
        The same for span types. Empty unless the tags mark spans.
    """

    def __init__(self, tags: Alignment, mode: str) -> None:
        self._tags, self.averages = _score(
            list(tags.tagset), tags.true[tags.correct], tags.true, tags.predicted
        )
        self.spans: dict[Any, Scores] = {}
        self.span_averages: dict[str, Scores] = {}
        if mode != "conlleval" or marks_spans(tags.tagset):
            true, predicted, matched, types = find_spans(tags, mode)
            self.spans, self.span_averages = _score(
                types, true[matched], true[true >= 0], predicted[predicted >= 0]
            )

    def __getitem__(self, tag: Any) -> Scores:
        return self._tags[tag]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tags)

    def __len__(self) -> int:
        return len(self._tags)

    def to_frame(self) -> Any:
        """Return the scores as a pandas data frame, indexed by level and label."""
        import pandas as pd

        columns = ["level", "label", *Scores._fields]
        return pd.DataFrame(self._rows(), columns=columns).set_index(columns[:2])

    def _rows(self) -> list[tuple[Any, ...]]:
        levels: dict[str, Mapping[Any, Scores]] = {
            "tag": self._tags,
            "all tags": self.averages,
            "span": self.spans,
            "all spans": self.span_averages,
        }
        return [(level, label, *row) for level in levels for label, row in levels[level].items()]

    def _table(self) -> Table:
        rows = [
            [level, str(label), *(f"{100 * share:.2f}" for share in shares), f"{support:,}"]
            for level, label, *shares, support in self._rows()
        ]
        return Table(["level", "label", "precision", "recall", "F1", "support"], rows)


def _score(labels: list[Any], *ids: np.ndarray) -> tuple[dict[Any, Scores], dict[str, Scores]]:
    """Score each label, and average, from the ids of the right, true and predicted cases."""
    counts = np.array([np.bincount(cases, minlength=len(labels)) for cases in ids])
    occurs = np.flatnonzero(counts.any(axis=0))
    counts = counts[:, occurs]
    shares, support = _shares(*counts), counts[1]
    total = int(support.sum())
    averages = {
        "micro": _shares(*counts.sum(axis=1)),
        "macro": shares.sum(axis=1) / max(len(occurs), 1),
        "weighted": shares @ support / max(total, 1),
    }
    rows = map(Scores, *shares.tolist(), support.tolist())
    return (
        {labels[index]: row for index, row in zip(occurs, rows)},
        {name: Scores._make([*row.tolist(), total]) for name, row in averages.items()},
    )


def _shares(right: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Precision, recall and F1."""
    return np.array([right, right, 2 * right]) / np.maximum([predicted, true, true + predicted], 1)


def tagging_report(y_true: Any, y_pred: Any, *, mode: str = "conlleval") -> Report:
    """Give precision, recall and F1 for each tag and, with span tags such as BIO, each span type.

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of tags
    mode : {"conlleval", "strict"}, default="conlleval"
        How spans are read; see `span_f1`.

    Returns
    -------
    Report
        Prints in percent, and holds shares of 1.

    Examples
    --------
    >>> report = tagging_report([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    >>> report["N"].recall
    1.0
    >>> report
    level     label     precision  recall      F1  support
    tag       D            100.00  100.00  100.00        1
    tag       N             66.67  100.00   80.00        2
    tag       V              0.00    0.00    0.00        1
    all tags  micro         75.00   75.00   75.00        4
    all tags  macro         55.56   66.67   60.00        4
    all tags  weighted      58.33   75.00   65.00        4
    """
    return Report(align(y_true, y_pred), mode)


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    normalize: str | None = None,
    sample_weight: Any = None,
) -> np.ndarray:
    """Count how often each true tag (row) was predicted as each tag (column).

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of tags
    labels : sequence of tags, optional
        The tags to show, in order. By default, those of both arguments, sorted.
    normalize : {"true", "pred", "all"}, optional
        Divide by the total of each row, of each column or of the matrix.
    sample_weight : array of shape (n_sentences,), optional
        Each token counts with its sentence's weight.

    Returns
    -------
    array of shape (n_labels, n_labels)

    Examples
    --------
    >>> confusion_matrix([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    array([[1, 0, 0],
           [0, 2, 0],
           [0, 1, 0]])
    """
    axes = {"true": 1, "pred": 0, "all": None}
    check_choice("normalize", normalize, (None, *axes))
    tags = align(y_true, y_pred, kinds_may_differ=True)
    shown = tags.tagset if labels is None else Vocabulary(labels)
    check_dense_size((len(shown), len(shown)), "Choose some tags with labels.")
    ids = tags.tagset.lookup(shown.as_corpus())
    counts = tags.confusions(sample_weight)[ids][:, ids].toarray()
    counts[ids == UNKNOWN] = counts[:, ids == UNKNOWN] = 0
    if normalize is None:
        return counts
    totals = counts.sum(axis=axes[normalize], keepdims=True)
    return counts / np.where(totals, totals, 1)
