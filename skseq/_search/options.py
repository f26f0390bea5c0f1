"""What to pass to any search: a grid of interpolation weights, and folds for partly tagged text."""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from skseq._tagger.labels import as_rows, is_labelled
from skseq._validation import check_number

_MAX_WEIGHTS = 10_000_000


def lambda_grid(n: int, step: float = 0.1) -> list[tuple[float, ...]]:
    """List every tuple of ``n`` positive multiples of ``step`` that sum to 1.

    Parameters
    ----------
    n : int
        The number of weights: a language model's ``order``, or a tagger's ``order + 1``.
    step : float, default=0.1
        The spacing of the grid, which must divide 1.

    Returns
    -------
    list of tuples
        Values for ``lambdas``, in increasing order.

    Examples
    --------
    >>> lambda_grid(3, step=0.25)
    [(0.25, 0.25, 0.5), (0.25, 0.5, 0.25), (0.5, 0.25, 0.25)]
    """
    check_number("n", n, 1, 1000, integer=True)
    check_number("step", step, 1e-9, 1)
    n_steps = round(1 / step)
    if not math.isclose(n_steps * step, 1, rel_tol=1e-6):
        raise ValueError(f"step must divide 1, as 0.1, 0.05 and 1 / 3 do, but is {step!r}.")
    if n > n_steps:
        raise ValueError(
            f"{n} weights of at least {step} cannot sum to 1. Give a step of 1 / {n} or less."
        )
    # A tuple is a choice of n - 1 places at which to cut the steps.
    if n * math.comb(n_steps - 1, n - 1) > _MAX_WEIGHTS:
        raise ValueError(
            f"The grid would hold over {_MAX_WEIGHTS // n:,} tuples of {n} weights. Give a larger "
            "step, or let smoothing='interpolation' estimate the weights."
        )
    if n == 1:
        return [(1.0,)]
    return [
        tuple((stop - start) / n_steps for start, stop in pairwise((0, *cuts, n_steps)))
        for cuts in combinations(range(1, n_steps), n - 1)
    ]


class LabeledFolds:
    """Cuts folds over the labelled sentences, and adds the others to every training part.

    Pass it as ``cv`` to a search when ``y`` has ``None`` for some sentences. Ordinary folds could
    leave nothing to score, or nothing to learn from. `compare` uses it by itself.

    Parameters
    ----------
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn. Given splits, or a ``PredefinedSplit``, count all the sentences.

    Examples
    --------
    >>> X, y = [["a"], ["b"], ["c"]], [["X"], None, ["Y"]]
    >>> [(train.tolist(), test.tolist()) for train, test in LabeledFolds(2).split(X, y)]
    [([1, 2], [0]), ([0, 1], [2])]
    """

    def __init__(self, cv: Any = 5) -> None:
        self.cv = list(cv) if isinstance(cv, Iterator) else cv  # A search reads it several times.

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of the training and the test sentences of each fold."""
        has_tags = np.array([is_labelled(tags) for tags in as_rows(y)], bool)
        if not has_tags.any():
            raise ValueError("y has no labelled sentence to test on. Give tags for some sentences.")
        is_rule = self.cv is None or isinstance(self.cv, Integral) or hasattr(self.cv, "split")
        if is_rule and not isinstance(self.cv, PredefinedSplit):
            indices = np.flatnonzero(has_tags)
        else:
            indices = np.arange(len(has_tags))
        if groups is not None:
            if len(groups) != len(has_tags):
                raise ValueError(f"groups needs a value for each of the {len(has_tags)} sentences.")
            groups = np.asarray(groups)[indices]
        unlabelled = np.flatnonzero(~has_tags)
        for train, test in check_cv(self.cv).split(indices, None, groups):
            train, test = indices[train], indices[test]
            yield np.sort(np.append(train[has_tags[train]], unlabelled)), test[has_tags[test]]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        if y is None:
            return check_cv(self.cv).get_n_splits(X, y, groups)
        return sum(1 for _ in self.split(X, y, groups))

    def get_metadata_routing(self) -> Any:
        """Ask for what ``cv`` asks for, such as ``groups``."""
        return get_routing_for_object(self.cv)

    def __repr__(self) -> str:
        return f"LabeledFolds({self.cv!r})"


def over_labelled(cv: Any) -> LabeledFolds:
    return cv if isinstance(cv, LabeledFolds) else LabeledFolds(cv)
