"""What every estimator shares: one fitted state that never changes, and hooks for storing it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, Self, cast

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from skseq._base.searches import refuse_an_empty_search
from skseq._validation import check_n_jobs, warn_unused


class SequenceEstimator(BaseEstimator, ABC):
    """An estimator whose samples are sentences.

    All that it has learned is one immutable record, ``_state``. A fit builds a new record aside,
    and assigns it as its last step. So an error or Ctrl-C leaves the old model whole, and copies
    and threads can share a state. Fitted attributes are properties that hand out copies.
    """

    _state: Any
    # The parameters that are read when predicting. The others matter only to the next fit.
    _live_parameters: ClassVar[tuple[str, ...]] = ("n_jobs", "verbose")
    # Candidates of a search that differ only in these can share their counts. See `searches`.
    _smoothing_parameters: ClassVar[tuple[str, ...]] = ()
    # On a copy that `fit` must leave as it is: the parameters that it was made with.
    _kept_parameters: dict[str, Any] | None = None

    @abstractmethod
    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        """Return the model as plain values, under keys of its own. ``counts`` is as in `save`."""

    @abstractmethod
    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        """Check all that a file of this format version holds, and make it the fitted state."""

    def _stored_parameters(self) -> dict[str, Any]:
        """Return the parameters that a file is to hold."""
        return self.get_params(deep=False)

    def _check_live_parameters(self) -> None:
        """Refuse a value that would make predicting fail. Fitting and loading call this."""
        check_n_jobs(getattr(self, "n_jobs", None))

    def _check_given_parameters(self) -> None:
        """Object to a training parameter that has been changed on a given model."""
        for name, value in (self._kept_parameters or {}).items():
            if name not in self._live_parameters and repr(getattr(self, name)) != repr(value):
                warn_unused(name, "on a given model, which is never trained again")

    def _check_searched(self, chosen: Mapping[str, Any]) -> None:
        """Refuse what a search chose for these parameters, if it did not test what it seems to."""
        if self._is_given:
            idle = dict.fromkeys(chosen, "on a given model, which is never trained again")
        else:
            idle = self._idle_parameters({*chosen})
        for name in chosen:
            if name in idle and name not in self._live_parameters:
                raise ValueError(
                    f"{name} has no effect {idle[name]}, so a search over it has no winner. "
                    "Leave it out of the search, or search a model that uses it."
                )

    def _idle_parameters(self, searched: set[str]) -> dict[str, str]:
        """The parameters that no candidate of a search over these reads, each with the reason."""
        return {}

    @property
    def _is_given(self) -> bool:
        """Whether the model came from outside, so that its parameters could not make it again."""
        return False

    @property
    def _fitted(self) -> Any:
        try:
            return self._state
        except AttributeError:
            raise self._not_fitted() from None

    def _check_fitted(self) -> None:
        # check_is_fitted builds the tags on each call, which takes longer than a sentence does.
        if not hasattr(self, "_state"):
            raise self._not_fitted()

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        # A search fits each clone. It would score some other model than the one it was given.
        if self._is_given:
            twin._state = self._state
            twin._kept_parameters = self._kept_parameters or twin.get_params(deep=False)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


def fit_method[Fit: Callable[..., Any]](fit: Fit) -> Fit:
    """Wrap a method that trains a `SequenceEstimator` in the checks that all such methods share."""

    @wraps(fit)
    def checked_fit(self: SequenceEstimator, *args: Any, **kwargs: Any) -> Any:
        self._check_live_parameters()
        self._check_given_parameters()
        refuse_an_empty_search()
        if self._kept_parameters is None:
            return fit(self, *args, **kwargs)
        if fit.__name__ == "partial_fit":
            raise ValueError(
                "This is a clone of a given model, which stays as it is. Call partial_fit on a "
                "model that was fitted on text."
            )
        return self

    return cast(Fit, checked_fit)
