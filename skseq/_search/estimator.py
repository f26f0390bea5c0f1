"""A grid search that counts each fold once."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.parallel import Parallel, delayed

from skseq._base import check_best_score, check_winner
from skseq._persistence.checks import stored_flag
from skseq._persistence.values import is_fitted
from skseq._search.fitting import Candidate, Judge, Outcome, Part, SharedFits
from skseq._search.results import (
    choose_best,
    metric_names,
    parameter_columns,
    report_failures,
    tabulate,
)
from skseq._validation import warn
from skseq.metrics._scorers import Scorer

_STORED = ("n_splits_", "multimetric_", "best_index_", "best_score_", "refit_time_")


class SmoothingSearchCV(GridSearchCV):
    """``GridSearchCV``, made quicker by counting each fold once for all the ways to smooth it.

    It takes the same arguments, and gives the same scores, ranks and winner. Candidates share
    their counts if they differ only in these parameters, also as a pipeline's last step:

    - `NGramLanguageModel`: ``smoothing``, ``k``, ``lambdas``, ``discount`` and ``backoff``;
    - `HMMTagger`: ``smoothing``, ``k``, ``lambdas``, ``beam`` and ``decoder``;
    - `MostFrequentTagBaseline`: ``k`` and ``unknown``.

    Any other candidate is simply fitted.

    Parameters
    ----------
    estimator : estimator or Pipeline
    param_grid : dict of name to values, or list of such dicts
    scoring : scorer, or list or dict of scorers, optional
        By default, the estimator's own ``score``. See `skseq.metrics.get_scorer`.
    n_jobs : int, optional
        joblib workers. Each takes one fold at a time, with all the candidates that share counts.
    refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in ``GridSearchCV``.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, cv_results_
        These and the others are as in ``GridSearchCV``. The time that counting takes is charged to
        the first candidate that needs the counts.

    Examples
    --------
    >>> from skseq import NGramLanguageModel, lambda_grid
    >>> from skseq.datasets import load_sample
    >>> search = SmoothingSearchCV(NGramLanguageModel(), {"lambdas": lambda_grid(3, step=0.1)})
    >>> search.fit(load_sample("es")[0]).best_params_
    {'lambdas': (0.6, 0.3, 0.1)}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, and fit the best one on all the sentences.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
        **params
            Such as ``groups`` and ``sample_weight``, as in ``GridSearchCV``.
        """
        complaints = self._check_as_grid_search(X, y, params)
        grid = list(ParameterGrid(self.param_grid))
        groups = _sharing_groups(self.estimator, grid)
        if len(groups) == len(grid):
            # On a twin, so that a search that fails leaves the last result whole.
            twin = type(self).__new__(type(self))
            twin.__dict__ = self._unfitted_attributes()
            self.__dict__ = vars(GridSearchCV.fit(twin, X, y, **params))
            return self

        for complaint in complaints:
            warn(str(complaint.message), complaint.category)
        X, y = indexable(X, y)
        fit_params, score_params, split_params = self._routed(params, complaints)
        whole = Part(X, y, fit_params, score_params)
        if self._has_own_scorers and hasattr(self.estimator, "_smoothing_parameters"):
            whole = whole.packed()
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(cv.split(X, y, **split_params))
        outcomes = self._run(whole, folds, groups, len(grid))
        report_failures(outcomes, self.error_score)
        results, metrics = tabulate(grid, outcomes), metric_names(outcomes)

        fitted = choose_best(results, self.refit, metrics)
        if self.refit:
            winner = _with_params(self.estimator, fitted["best_params_"])
            check_best_score(fitted.get("best_score_", 0))
            check_winner(winner, fitted["best_params_"])
            start = time.perf_counter()
            winner.fit(*whole.data, **fit_params)
            fitted |= {"best_estimator_": winner, "refit_time_": time.perf_counter() - start}
            if hasattr(winner, "feature_names_in_"):
                fitted["feature_names_in_"] = winner.feature_names_in_
        self._become(results, n_splits_=len(folds), multimetric_=metrics is not None, **fitted)
        return self

    def _check_as_grid_search(self, X: Any, y: Any, params: dict[str, Any]) -> list[Any]:
        """Have scikit-learn check all the arguments, and return its warnings.

        Its checks are private, so its ``fit`` runs on a twin, whose splitter then stops it.
        """
        is_too_few = isinstance(self.cv, Integral) and int(self.cv) < 2  # Let it refuse that too.
        cv = self.cv if is_too_few else _Stop(self.cv)
        twin = type(self)(**self.get_params(deep=False) | {"cv": cv})
        with warnings.catch_warnings(record=True) as caught, suppress(_Checked):
            warnings.simplefilter("always")
            GridSearchCV.fit(twin, X, y, **params)
        return caught

    def _routed(self, params: dict[str, Any], complaints: list[Any]) -> tuple[dict[str, Any], ...]:
        """The keywords for the estimator, for the scorer and for the splitter."""
        if sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return routed.estimator.fit, routed.scorer.score, routed.splitter.split
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        weights = params.get("sample_weight")
        # Several scorers sort out for themselves which of them takes the weights.
        takes_weights = _is_several(self.scoring) or not any(
            "does not support sample_weight" in str(each.message) for each in complaints
        )
        is_weighted = weights is not None and takes_weights
        score_params = {"sample_weight": weights} if is_weighted else {}
        return fit_params, score_params, {"groups": params.get("groups")}

    @property
    def _has_own_scorers(self) -> bool:
        scorers = self.scoring.values() if isinstance(self.scoring, dict) else [self.scoring]
        return all(scorer is None or type(scorer) is Scorer for scorer in scorers)

    def _run(
        self, whole: Part, folds: list[Any], groups: list[list[Candidate]], n_candidates: int
    ) -> list[Outcome]:
        """Return the outcome of every fit, candidate by candidate."""
        if not folds:
            raise ValueError(
                "No fits were performed. Was the CV iterator empty? Were there no candidates?"
            )
        if self.verbose > 0:
            print(
                f"Fitting {len(folds)} folds for each of {n_candidates} candidates, "
                f"totalling {len(folds) * n_candidates} fits"
            )
        judge = Judge(
            check_scoring(self.estimator, self.scoring, raise_exc=self.error_score == "raise"),
            self._has_own_scorers,
            self.error_score,
            ("test", "train") if self.return_train_score else ("test",),
            self.verbose,
            len(folds),
            n_candidates,
        )

        def jobs() -> Iterator[SharedFits]:
            for fold, indices in enumerate(folds):
                train, test = map(whole.take, indices)
                yield from (SharedFits(fold, train, test, group, judge) for group in groups)

        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch)
        outcomes: dict[tuple[int, int], Outcome] = {}
        for found in parallel(delayed(SharedFits.run)(job) for job in jobs()):
            outcomes |= found
        return [outcomes[key] for key in sorted(outcomes)]

    def _become(self, results: dict[str, Any], **fitted: Any) -> None:
        """Replace all the fitted attributes at once."""
        if _is_several(self.scoring):
            named = self.scoring if isinstance(self.scoring, dict) else {n: n for n in self.scoring}
            scorer: Any = {name: check_scoring(self.estimator, named[name]) for name in named}
        else:
            scorer = check_scoring(self.estimator, self.scoring)
        fitted |= {"scorer_": scorer, "cv_results_": results}
        self.__dict__ = self._unfitted_attributes() | fitted

    def _unfitted_attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_")}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cv_results_")

    def _stored_parameters(self) -> dict[str, Any]:
        # A fitted estimator among these is only a template, so its own text stays out.
        parameters = self.get_params(deep=False)
        return parameters | clone(
            {n: parameters[n] for n in ("estimator", "param_grid")}, safe=False
        )

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        results = self.cv_results_
        state = {name: getattr(self, name) for name in _STORED if hasattr(self, name)}
        return state | {
            "winner": getattr(self, "best_estimator_", None),
            "candidates": clone(results["params"], safe=False),
            "columns": {name: results[name] for name in results if not name.startswith("param")},
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        candidates, columns, winner = map(state.get, ("candidates", "columns", "winner"))
        if not (
            isinstance(candidates, list)
            and isinstance(columns, dict)
            and all(isinstance(params, dict) for params in candidates)
            and all(np.shape(column) == (len(candidates),) for column in columns.values())
        ):
            raise ValueError("its 'columns' do not match its 'candidates'")
        if not hasattr(self.estimator, "fit"):
            raise ValueError("its 'estimator' is not an estimator")
        stored_flag(state, "multimetric_")
        fitted = {name: state[name] for name in _STORED if name in state}
        if "best_index_" in fitted:
            if fitted["best_index_"] not in range(len(candidates)):
                raise ValueError("its 'best_index_' is not that of a candidate")
            fitted["best_params_"] = candidates[fitted["best_index_"]]
        if self.refit or winner is not None:
            if not (self.refit and hasattr(winner, "fit") and is_fitted(winner)):
                raise ValueError("its 'refit' does not match its best estimator")
            fitted["best_estimator_"] = winner
        times = {name: columns[name] for name in columns if name.endswith("_time")}
        self._become(times | parameter_columns(candidates) | columns, **fitted)

    def _check_live_parameters(self) -> None:
        """Loading asks this of every estimator. The best model has checked its own."""


class _Checked(Exception):
    pass


class _Stop:
    """A splitter that ends a search as soon as that has checked its arguments."""

    def __init__(self, cv: Any) -> None:
        self.cv = cv

    def split(self, *args: Any, **kwargs: Any) -> Any:
        raise _Checked

    get_n_splits = split

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.cv)

    def __repr__(self) -> str:
        return repr(self.cv)


def _is_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | dict)


def _with_params(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def _sharing_groups(estimator: Any, grid: list[dict[str, Any]]) -> list[list[Candidate]]:
    """Put together the candidates that differ only in smoothing. Each of the others is alone."""
    groups: dict[Any, list[Candidate]] = {}
    for number, params in enumerate(grid):
        last = model = _with_params(estimator, params)
        prefix = ""
        if isinstance(model, Pipeline):
            prefix, last = f"{model.steps[-1][0]}__", model.steps[-1][1]
        smoothing = {prefix + name for name in getattr(last, "_smoothing_parameters", ())}
        # Values need be neither hashable nor comparable, but a grid hands out the same objects.
        others = frozenset((name, id(params[name])) for name in params.keys() - smoothing)
        groups.setdefault(others if smoothing else number, []).append(
            Candidate(number, params, model)
        )
    return list(groups.values())
