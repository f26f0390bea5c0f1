"""What every estimator shares: one fitted state that never changes, and hooks for storing it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skseq._validation import check_best_score, check_n_jobs, warn_unused

Fit = TypeVar("Fit", bound=Callable[..., Any])


class SequenceEstimator(BaseEstimator, ABC):
    """An estimator whose samples are sentences.

    All that it has learned is one immutable record, ``_state``. A fit builds a new record aside,
    and assigns it as its last step. So an error or Ctrl-C leaves the old model whole, and copies
    and threads can share a state. Fitted attributes are properties that hand out copies.
    """

    _state: Any
    # The parameters that are read when predicting. The others matter only to the next fit.
    _live_parameters: ClassVar[tuple[str, ...]] = ("n_jobs", "verbose")
    # On a copy that `fit` must leave as it is: the parameters that it was made with.
    _kept_parameters: dict[str, Any] | None = None

    @abstractmethod
    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        """Return the model as plain values, under keys of its own. ``counts`` is as in `save`."""

    @abstractmethod
    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        """Check all that a file of this format version holds, and make it the fitted state."""

    def _check_live_parameters(self) -> None:
        """Refuse a value that would make predicting fail. Fitting and loading call this."""
        check_n_jobs(getattr(self, "n_jobs", None))

    @property
    def _is_given(self) -> bool:
        """Whether the model came from outside, so that its parameters could not make it again."""
        return False

    @property
    def _fitted(self) -> Any:
        try:
            return self._state
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            ) from None

    def _check_fitted(self) -> None:
        # check_is_fitted builds the tags on each call, which takes longer than a sentence does.
        _ = self._fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def _kept_copy(self) -> Self:
        """Return a copy that holds this fitted model, and whose ``fit`` leaves it as it is."""
        copy = super().__sklearn_clone__()
        copy._state = self._fitted
        copy._kept_parameters = self._kept_parameters or copy.get_params(deep=False)
        return copy

    def __sklearn_clone__(self) -> Self:
        # A search fits each clone. It would score some other model than the one it was given.
        if self._is_given or self._kept_parameters is not None:
            return self._kept_copy()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


def fit_method(fit: Fit) -> Fit:
    """Wrap a method that trains a `SequenceEstimator` in the checks that all such methods share."""

    @wraps(fit)
    def checked_fit(self: SequenceEstimator, *args: Any, **kwargs: Any) -> Any:
        self._check_live_parameters()
        _refuse_a_search_without_scores()
        if self._kept_parameters is None:
            return fit(self, *args, **kwargs)
        if fit.__name__ == "partial_fit":
            raise ValueError(
                "This is a clone of a given model, which stays as it is. Call partial_fit on a "
                "model that was fitted on text."
            )
        for name, value in self._kept_parameters.items():
            if name not in self._live_parameters and repr(getattr(self, name)) != repr(value):
                warn_unused(name, "on a given model, which is never trained again")
        return self

    return cast(Fit, checked_fit)


def _refuse_a_search_without_scores() -> None:
    """Stop a search from returning its first candidate when every candidate has scored NaN.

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
            being_fitted.append(caller)
        frame = frame.f_back
