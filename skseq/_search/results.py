"""From the outcome of each fit to ``cv_results_`` and a winner, by ``GridSearchCV``'s rules."""

from collections import Counter
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from skseq._search.fitting import Outcome
from skseq._validation import warn

Results = dict[str, Any]


def report_failures(outcomes: list[Outcome], error_score: Any) -> None:
    errors = Counter(outcome.fit_error for outcome in outcomes if outcome.fit_error)
    details = "error_score='raise' stops at the first.\n" + "\n".join(
        f"{'-' * 80}\n{n} fits failed with the following error:\n{error}"
        for error, n in errors.items()
    )
    if errors.total() == len(outcomes):
        raise ValueError(f"\nAll the {len(outcomes)} fits failed.\n{details}")
    if errors:
        warn(
            f"\n{errors.total()} fits failed out of a total of {len(outcomes)}.\n"
            f"Their scores are set to {error_score}. {details}",
            FitFailedWarning,
        )


def metric_names(outcomes: list[Outcome]) -> list[str] | None:
    """The names of the scores, or None if there is just one."""
    scores = (outcome.scores["test"] for outcome in outcomes)
    return next((list(each) for each in scores if isinstance(each, dict)), None)


def tabulate(candidates: list[dict[str, Any]], outcomes: list[Outcome]) -> Results:
    """Make ``cv_results_`` of the outcomes, which come candidate by candidate."""
    results: Results = {}

    def add(name: str, values: list[Any], with_folds: bool = False) -> np.ndarray:
        table = np.array(values, np.float64).reshape(len(candidates), -1)
        for fold, column in enumerate(table.T if with_folds else ()):
            results[f"split{fold}_{name}"] = column
        results[f"mean_{name}"], results[f"std_{name}"] = table.mean(axis=1), table.std(axis=1)
        return results[f"mean_{name}"]

    add("fit_time", [outcome.fit_time for outcome in outcomes])
    add("score_time", [outcome.score_time for outcome in outcomes])
    results |= parameter_columns(candidates)
    for metric in metric_names(outcomes) or ["score"]:
        for side in outcomes[0].scores:
            scores = [outcome.scores[side] for outcome in outcomes]
            # After a failure, one error score stands for every metric.
            values = [each[metric] if isinstance(each, dict) else each for each in scores]
            means = add(f"{side}_{metric}", values, with_folds=True)
            if not np.isfinite(means).all():
                warn(f"One or more of the {side} scores are non-finite: {means}")
            if side == "test":
                results[f"rank_test_{metric}"] = _ranks(means)
    return results


def parameter_columns(candidates: list[dict[str, Any]]) -> Results:
    """A column for each parameter, masked where a candidate leaves it alone, and ``params``."""
    columns: Results = {}
    for name in dict.fromkeys(name for params in candidates for name in params):
        values = {row: params[name] for row, params in enumerate(candidates) if name in params}
        dtype = np.dtype(object)
        with suppress(ValueError):  # Sequences of several lengths make no array.
            array = np.array(list(values.values()))
            if array.ndim == 1 and array.dtype.kind != "U":
                dtype = array.dtype
        column = columns[f"param_{name}"] = np.ma.masked_all(len(candidates), dtype)
        for row, value in values.items():
            column[row] = value
    return columns | {"params": candidates}


def _ranks(means: np.ndarray) -> np.ndarray:
    """The best has rank 1, and NaN comes last."""
    last = means[~np.isnan(means)].min(initial=0) - 1
    return rankdata(-np.nan_to_num(means, nan=last), method="min").astype(np.int32)


def choose_best(results: Results, refit: Any, metrics: list[str] | None) -> dict[str, Any]:
    """The ``best_`` attributes that a search has under this ``refit``, but for the estimator."""
    if callable(refit):
        index = refit(results)
        if not isinstance(index, Integral):
            raise TypeError("best_index_ returned is not an integer")
        if not 0 <= int(index) < len(results["params"]):
            raise IndexError("best_index_ index out of range")
        return {"best_index_": index, "best_params_": results["params"][index]}
    if metrics is not None and refit not in metrics:
        if refit is False:
            return {}
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key, to a "
            f"callable or to False, not {refit!r}."
        )
    metric = "score" if metrics is None else refit
    index = results[f"rank_test_{metric}"].argmin()
    best = {"best_index_": index, "best_params_": results["params"][index]}
    return best | {"best_score_": results[f"mean_test_{metric}"][index]}
