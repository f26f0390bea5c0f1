"""Stopping a search that would name a winner which it has not tested."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np


def refuse_an_empty_search() -> None:
    """Stop a search from naming a winner when all its candidates scored NaN, or were one model.

    scikit-learn has no hook for this. But it ends by fitting the winner, and that fit can find
    the search among its callers.
    """
    frame, being_fitted = inspect.currentframe(), list[Any]()
    while frame is not None:
        if frame.f_code.co_name in ("fit", "checked_fit"):
            caller = frame.f_locals.get("self")
            results = getattr(caller, "__dict__", {})
            winner = results.get("best_estimator_")
            is_refit = winner is not None and any(winner is each for each in being_fitted)
            if is_refit:
                check_best_score(results.get("best_score_", 0))
                check_winner(winner, results.get("best_params_", {}))
            being_fitted.append(caller)
        frame = frame.f_back


def check_best_score(score: float) -> None:
    """Refuse the result of a search in which no candidate has a score."""
    if np.isnan(score):
        raise ValueError(
            "Every candidate of this search scored NaN, so there is no best one. scikit-learn's "
            "own scorers, such as scoring='accuracy', cannot read sentences: leave scoring out, or "
            "pass skseq.metrics.get_scorer(name). If y has None, pass cv=skseq.LabeledFolds(). "
            "Otherwise, error_score='raise' shows why scoring failed."
        )


def check_winner(winner: Any, chosen: Mapping[str, Any]) -> None:
    """Let each estimator inside a search's winner check the parameters that were chosen for it."""
    parts = {"": winner, **winner.get_params()}
    by_part: dict[str, dict[str, Any]] = {}
    for key, value in chosen.items():
        path, _, name = key.rpartition("__")
        by_part.setdefault(path, {})[name] = value
    for path, own in by_part.items():
        if hasattr(parts.get(path), "_check_searched"):
            parts[path]._check_searched(own)
