"""Making ``cross_val_predict(method="predict_proba")`` work on rows of tags."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skseq._corpus import Ragged, read_tokens
from skseq._tagger.corpus import joint_tagset
from skseq._tagger.labels import as_rows


class _FoldProbabilities(BaseEstimator):
    """Predicts a tagger's probabilities, with a column of zeros for each of ``tags`` it lacks."""

    def __init__(self, tagger: Any, tags: set[Any]) -> None:
        self.tagger = tagger
        self.tags = tags

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.tagger.fit(X, y, **params)
        return self

    def predict(self, X: Any) -> Ragged:
        known = self.tagger.classes_.tolist()
        tagset = joint_tagset(known, self.tags)
        columns, rows = tagset.lookup(read_tokens(known)), Ragged()
        for probabilities in self.tagger.predict_proba(X):
            rows.append(np.zeros((len(probabilities), len(tagset))))
            rows[-1][:, columns] = probabilities
        return rows


def redirect_cross_val_predict() -> None:
    """Turn a calling ``cross_val_predict(method="predict_proba")`` into one that can work.

    For that method scikit-learn makes ``y`` an array of class numbers, which rows of tags do not
    survive, and it has no hook to prevent that. But just before, it asks for the estimator's tags.
    So this finds it among the callers, and changes two of its arguments: it is to call
    ``predict``, for which it leaves ``y`` alone, on a `_FoldProbabilities`.
    """
    frame = inspect.currentframe()
    while frame is not None and not (
        frame.f_code.co_name == "cross_val_predict"
        and frame.f_globals.get("__name__", "").startswith("sklearn.")
    ):
        frame = frame.f_back
    if frame is None:
        return
    arguments = frame.f_locals
    estimator, y = arguments["estimator"], arguments["y"]
    if arguments["method"] != "predict_proba" or y is None or not _ends_in_tagger(estimator):
        return
    tags = {tag for row in as_rows(y) for tag in row or ()} - {None}
    arguments["estimator"], arguments["method"] = _FoldProbabilities(estimator, tags), "predict"


def _ends_in_tagger(estimator: Any) -> bool:
    """Whether this is a tagger, or a pipeline, search or frozen estimator that ends in one."""
    if hasattr(estimator, "steps"):
        return _ends_in_tagger(estimator.steps[-1][1])
    if hasattr(estimator, "estimator"):
        return _ends_in_tagger(estimator.estimator)
    return hasattr(estimator, "_posteriors")
