"""Tags against tags."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm

from skseq import metrics
from skseq._corpus import Vocabulary
from skseq._crf.tagger import CRFTagger
from skseq._tagger.labels import as_rows
from skseq.metrics._alignment import align
from skseq.plot._canvas import (
    SHADES,
    axes,
    label_inches,
    label_ticks,
    largest,
    part_shown,
    tagger_in,
)

_MOST_COLUMNS_WITH_FIGURES = 20
# Red is against, blue is for, and grey is forbidden.
_SIGNED_SHADES = colormaps["RdBu"].with_extremes(bad="0.6")
_UNITS = {
    "true": "share of the true tag",
    "pred": "share of the predicted tag",
    "all": "share of all tokens",
    None: "tokens",
}


def transition_matrix(tagger: Any, *, max_tags: int = 60, ax: Axes | None = None) -> Axes:
    """Draw the probability of each tag after each tag or, for a CRF, its weight.

    Parameters
    ----------
    tagger : fitted HMMTagger, BaumWelchTagger or CRFTagger
    max_tags : int, default=60
        With more tags than this, those that receive the most probability are shown. For a
        CRF, it is those with the largest weights, of either sign.
    ax : matplotlib.axes.Axes, optional
    """
    tagger, _ = tagger_in(tagger, "transition_matrix", "an HMM or a CRF")
    values, rows, columns = tagger.transition_matrix()
    n_tags = len(rows) - 1
    unit = "weight" if isinstance(tagger, CRFTagger) else "probability"
    shown = largest(_sizes(values)[:, :n_tags].sum(axis=0), max_tags)
    down, across = [0, *shown + 1], [*shown, *range(n_tags, len(columns))]
    labels = [rows[i] for i in down], [columns[i] for i in across]
    ax = _heat_map(ax, values[np.ix_(down, across)], *labels, unit)
    ax.set(xlabel="next tag", ylabel="tag", title="Transitions" + part_shown(len(shown), n_tags))
    return ax


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    normalize: str | None = "true",
    max_tags: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often each true tag was predicted as each tag.

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of tags
    labels : sequence of tags, optional
        The tags to show, in order. Shares are still of all tokens, shown or not.
    normalize : {"true", "pred", "all", None}, default="true"
        Show shares of each row, of each column or of all tokens; or show counts.
    max_tags : int, default=60
        Without ``labels``, show at most this many of the commonest tags.
    ax : matplotlib.axes.Axes, optional
    """
    # Both are read twice, which would use up a generator.
    y_true, y_pred = as_rows(y_true, "y_true"), as_rows(y_pred, "y_pred")
    tags = align(y_true, y_pred, kinds_may_differ=True)
    if labels is None:
        counts = np.bincount(tags.true, minlength=len(tags.tagset))
        labels = tags.tagset.tokens[largest(counts, max_tags)]
    shown = list(Vocabulary(labels))
    # With the hidden tags last, the totals are whole and the corner is what is wanted.
    everything = Vocabulary([*shown, *tags.tagset])
    values = metrics.confusion_matrix(y_true, y_pred, labels=list(everything), normalize=normalize)
    ax = _heat_map(ax, values[: len(shown), : len(shown)], shown, shown, _UNITS[normalize])
    title = "Confusions" + part_shown(len(shown), len(everything))
    ax.set(xlabel="predicted tag", ylabel="true tag", title=title)
    return ax


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), abs(values), 0)


def _heat_map(ax: Axes | None, values: np.ndarray, rows: Any, columns: Any, unit: str) -> Axes:
    has_figures = len(columns) <= _MOST_COLUMNS_WITH_FIGURES
    side = max(len(columns) * (0.34 if has_figures else 0.16), 2.5) + label_inches(rows)
    ax = axes(ax, side + 1.6, side + 0.8)
    sizes, is_signed = _sizes(values), unit == "weight"
    most = sizes.max() or 1
    # On a square-root scale, small values still show beside the large ones.
    shade = Normalize(-most, most) if is_signed else PowerNorm(0.5, 0, most)
    image = ax.imshow(values, cmap=_SIGNED_SHADES if is_signed else SHADES, norm=shade)
    ax.figure.colorbar(image, ax=ax, label=unit, shrink=0.7, aspect=30)
    size = 9 if has_figures else 8
    label_ticks(ax.yaxis, rows, fontsize=size)
    label_ticks(ax.xaxis, columns, fontsize=size, rotation=90)
    if has_figures:
        digits = 0 if values.dtype.kind == "i" else 1 if is_signed else 2
        for row, column in np.argwhere(sizes >= 0.5 * 10**-digits):
            value = values[row, column]
            text = f"{value:.{digits}f}".removeprefix("" if is_signed else "0")
            depth = abs(value) / most if is_signed else shade(value)
            color = "white" if depth > 0.6 else "black"
            ax.text(column, row, text, color=color, fontsize=7, ha="center", va="center")
    return ax
