"""Fitting one entry of a comparison, with care for the searches inside it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skseq._base import check_best_score, check_winner
from skseq._compare.folds import over_labelled

Pair = tuple[Any, Any]
Chosen = dict[str, Any] | None


def fit_clone(estimator: Any, train: Pair, dev: Pair | None, has_gaps: bool) -> tuple[Any, Chosen]:
    """Return a fitted clone, and the parameters that it chose if it is, or ends in, a search."""
    model = clone(estimator)
    if has_gaps:
        for search in _searches_in(model):
            search.cv = over_labelled(search.cv)
    if dev is not None and ends_in_search(model):
        model, chosen = _choose_on_dev(model, train, dev)
    else:
        model = model.fit(*train)
        chosen = getattr(_last_step(model), "best_params_", None)
    for search in _searches_in(model):
        check_best_score(getattr(search, "best_score_", 0))
    return model, chosen


def ends_in_search(model: Any) -> bool:
    return _is_search(_last_step(model))


def _last_step(model: Any) -> Any:
    return _last_step(model[-1]) if isinstance(model, Pipeline) else model


def _is_search(model: Any) -> bool:
    # scikit-learn keeps the searches' common base class private.
    has_parts = all(hasattr(model, name) for name in ("estimator", "cv", "refit"))
    return has_parts and not isinstance(model, FrozenEstimator)


def _searches_in(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from _searches_in(step)
    elif _is_search(model):
        yield model
        yield from _searches_in(getattr(model, "best_estimator_", model.estimator))


def _choose_on_dev(model: Any, train: Pair, dev: Pair) -> tuple[Any, Chosen]:
    """Let a search choose on ``dev``, then fit its winner on ``train`` alone."""
    (X, y), (X_dev, y_dev) = train, dev
    if isinstance(model, Pipeline):
        head, (name, last) = model[:-1], model.steps[-1]
        if head.steps:
            X, X_dev = head.fit_transform(X, y), head.transform(X_dev)
        winner, chosen = _choose_on_dev(last, (X, y), (X_dev, y_dev))
        return Pipeline([*head.steps, (name, winner)]), chosen

    # The search's own last fit would train on dev too, so it is switched off.
    refit, n_train, n_dev = model.refit, _count(X), _count(X_dev)
    model.set_params(cv=[(np.arange(n_train), n_train + np.arange(n_dev))], refit=False)
    results = model.fit(_join(X, X_dev), None if y is None else y + y_dev).cv_results_
    if callable(refit):
        best = refit(results)
    elif not model.multimetric_:
        best = model.best_index_
        check_best_score(model.best_score_)
    elif f"rank_test_{refit}" in results:
        best = results[f"rank_test_{refit}"].argmin()
        check_best_score(results[f"mean_test_{refit}"][best])
    else:
        raise ValueError("This search has several scorers. Set refit to the one that chooses.")
    chosen = results["params"][best]
    winner = clone(model.estimator).set_params(**clone(chosen, safe=False))
    check_winner(winner, chosen)
    return winner.fit(X, y), chosen


def _count(samples: Any) -> int:
    return samples.shape[0] if sparse.issparse(samples) else len(samples)


def _join(first: Any, second: Any) -> Any:
    """Join two sets of samples. Steps before a classifier may have made them matrices."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    if getattr(first, "ndim", 1) == 2:
        return np.vstack([first, second])
    return [*first, *second]
