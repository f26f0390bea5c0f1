"""Scores of estimators, of iterations and of interpolation weights."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from skseq._compare.result import Comparison
from skseq._compare.table import column_of
from skseq._validation import check_choice
from skseq.plot._canvas import (
    ACCENT,
    INK,
    PLAIN,
    SHADES,
    axes,
    label_inches,
    label_ticks,
    tagger_in,
)

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
_ORDERS = ("unigram", "bigram", "trigram")
# The triangle spends its shades on the best scores, where the choice is made.
_GAMMA = 3


def comparison(result: Comparison, *, measure: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each estimator's score with its 95% interval.

    Parameters
    ----------
    result : Comparison
        From `skseq.compare`.
    measure : str, optional
        A score that has intervals, such as ``"unknown_word_accuracy"``; by default the one that
        ranks the estimators.
    ax : matplotlib.axes.Axes, optional
    """
    names, measure = list(result.scores), measure or result.measure
    check_choice("measure", measure, result.intervals[names[0]])
    column = column_of(measure)
    ax = axes(ax, 5.5 + label_inches(names), 0.9 + 0.45 * len(names))
    for row, name in enumerate(names):
        score = result.scores[name][measure]
        color = ACCENT if name == result.best and measure == result.measure else INK
        bounds = np.multiply(result.intervals[name][measure], column.scale)
        ax.plot(bounds, [row, row], "|-", color=color)
        ax.plot(score * column.scale, row, "o", color=color)
        # In the margin, where even an infinite score has a place.
        ax.text(1.02, row, column.write(score), va="center", transform=ax.get_yaxis_transform())
    label_ticks(ax.yaxis, names)
    unit = " (%)" if column.scale == 100 else ""
    label = f"{measure.replace('_', ' ').replace('f1', 'F1')}{unit}, with 95% intervals"
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=label)
    _lighten(ax)
    return ax


def history(tagger: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the Baum-Welch objective at each iteration.

    Parameters
    ----------
    tagger : fitted BaumWelchTagger
    ax : matplotlib.axes.Axes, optional
    """
    tagger, _ = tagger_in(tagger, "history_", "a BaumWelchTagger")
    ax = axes(ax, 6, 3.5)
    ax.plot(range(1, len(tagger.history_) + 1), tagger.history_, ".-")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="iteration", ylabel="objective", title="Baum-Welch")
    _lighten(ax)
    return ax


def lambda_simplex(search: Any, *, score: str = "score", ax: Axes | None = None) -> Axes:
    """Draw a search's scores over ``lambdas``: a triangle for three weights, a curve for two.

    Where other parameters vary too, each point shows its best score. A star marks the best of all.

    Parameters
    ----------
    search : fitted search, such as GridSearchCV
    score : str, default="score"
        With several scorers, the name of the one to draw.
    ax : matplotlib.axes.Axes, optional
    """
    weights, scores = _scores_by_lambdas(search, score)
    best, label = scores.argmax(), f"mean test {score}"
    ax = axes(ax, 6.2, 4.6)
    if weights.shape[1] == 2:
        points = np.column_stack([weights[:, 1], scores])
        ax.plot(*points[weights[:, 1].argsort()].T, ".-", color=INK)
        ax.set_xlabel("bigram weight")
        ax.set_ylabel(label, **PLAIN)
        _lighten(ax)
    else:
        points = weights @ _CORNERS
        cells = _draw_triangle(ax, points, scores)
        bar = ax.figure.colorbar(cells, ax=ax, shrink=0.75, format="{x:.4g}")
        ticks = scores.min() + np.ptp(scores) * np.linspace(0, 1, 5) ** (1 / _GAMMA)
        bar.set_ticks(np.unique(ticks).tolist())
        bar.set_label(label, **PLAIN)
    ax.plot(*points[best], "*", markersize=14, color=ACCENT, markeredgecolor="white")
    ax.set_title(f"Best lambdas: ({', '.join(f'{weight:.3g}' for weight in weights[best])})")
    return ax


def _scores_by_lambdas(search: Any, score: str) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(search, "cv_results_"):
        raise ValueError(f"search must be a fitted search, such as GridSearchCV, not {search!r}.")
    results, prefix = search.cv_results_, "mean_test_"
    check_choice("score", score, [key[len(prefix) :] for key in results if key.startswith(prefix)])
    best: dict[tuple[float, ...], float] = {}
    for params, value in zip(results["params"], results[prefix + score]):
        for name, lambdas in params.items():
            if name.rpartition("__")[2] == "lambdas" and lambdas is not None and np.isfinite(value):
                best[tuple(lambdas)] = max(value, best.get(tuple(lambdas), value))
    if set(map(len, best)) not in ({2}, {3}):
        raise ValueError(
            "The search needs finite scores for lambdas that all have two weights, or all three. "
            "Search over {'lambdas': skseq.lambda_grid(3, step=0.1)}."
        )
    return np.array(list(best)), np.array(list(best.values()))


def _draw_triangle(ax: Axes, points: np.ndarray, scores: np.ndarray) -> PolyCollection:
    """Draw a hexagon round each point; on a regular grid they tile the triangle."""
    spacing = min(np.median(KDTree(points).query(points, k=2)[0][:, 1]), 0.25)
    angles = np.radians(np.arange(30, 390, 60))
    hexagon = spacing / 3**0.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    cells = PolyCollection(
        list(points[:, None] + hexagon),
        array=scores,
        cmap=SHADES,
        norm=PowerNorm(_GAMMA),
        ec="white",
    )
    ax.add_collection(cells)
    ax.fill(*_CORNERS.T, fill=False, color="0.4", linewidth=0.8)
    for (x, y), order in zip(_CORNERS, _ORDERS):
        ax.text(x, y + (0.04 if y else -0.05), f"all {order}", ha="center", va="center")
    ax.set(aspect="equal", xlim=(-0.12, 1.12), ylim=(-0.1, 0.96))
    ax.set_axis_off()
    return cells


def _lighten(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
