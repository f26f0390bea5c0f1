"""Cross-validation when some sentences have no tags."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from skseq._tagger.labels import as_rows, is_labelled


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
