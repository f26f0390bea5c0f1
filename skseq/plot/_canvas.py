"""What the pictures share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from sklearn.utils.validation import check_is_fitted

from skseq._io.text_table import visible
from skseq._validation import check_number
from skseq.metrics._scorers import final_step

INK, ACCENT, SHADES = "#1f5c99", "#d1495b", "Blues"
# Without these, Matplotlib typesets what lies between two dollar signs.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The axes given, or those of a new figure of this many inches."""
    return ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def tagger_in(estimator: Any, needs: str, kind: str, sentences: Any = ()) -> tuple[Any, Any]:
    """The fitted tagger, even inside a search or a pipeline, and the sentences as they reach it."""
    check_is_fitted(estimator)
    tagger, sentences = final_step(estimator, sentences)
    if not hasattr(tagger, needs):
        raise ValueError(f"This picture is of {kind}, and {type(tagger).__name__} is not one.")
    return tagger, sentences


def label_ticks(axis: Axis, labels: Iterable[Any], **style: Any) -> None:
    """Put the labels at 0, 1, 2 and so on, as plain text."""
    texts = list(map(visible, labels))
    axis.set_ticks(range(len(texts)), texts, **PLAIN, **style)


def label_inches(labels: Iterable[Any]) -> float:
    """About how much room the longest label takes."""
    return 0.085 * max(len(visible(label)) for label in labels)


def largest(weights: np.ndarray, max_tags: int) -> np.ndarray:
    """The places of the ``max_tags`` largest weights, in their own order."""
    check_number("max_tags", max_tags, 1, integer=True)
    return np.sort(np.argsort(-weights, kind="stable")[:max_tags])


def part_shown(n_shown: int, n_tags: int) -> str:
    return f" ({n_shown} of {n_tags:,} tags)" if n_shown < n_tags else ""
