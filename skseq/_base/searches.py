"""What estimators do for searches: share work among candidates, and stop an untested winner.

To share work, an estimator lists its ``_smoothing_parameters``. `SmoothingSearchCV` then gives one
`SharedSentences`, with the same tags and weights, to the candidates that differ in nothing else.
Each of them passes every step that does not depend on those parameters through ``once``:

    X, once = unshared(X)
    counts = once("counts", lambda: count(X))

The first candidate takes the step, and the others get its result. On any other ``X`` the step is
simply taken, so a model has one way of fitting.
"""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np


class Once(Protocol):
    def __call__[Result](self, name: Hashable, step: Callable[[], Result], /) -> Result: ...


class SharedSentences(Sequence[Any]):
    """Sentences that keep what has been worked out from them. Nothing may change either."""

    def __init__(self, sentences: Sequence[Any]) -> None:
        self.sentences = sentences
        self._results: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, key: Any) -> Any:
        return self.sentences[key]

    def once[Result](self, name: Hashable, step: Callable[[], Result], /) -> Result:
        if name not in self._results:
            self._results[name] = step()
        return self._results[name]


def every_time[Result](name: Hashable, step: Callable[[], Result], /) -> Result:
    """The `Once` of a model that shares with no other."""
    return step()


def unshared(X: Any) -> tuple[Any, Once]:
    """The sentences themselves, and the way to take a step on them."""
    return (X.sentences, X.once) if type(X) is SharedSentences else (X, every_time)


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
