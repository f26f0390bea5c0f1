"""One base for the estimators that hold others: the vote, the mixture and so on."""

from collections.abc import Mapping
from copy import copy, deepcopy
from typing import Any, ClassVar, Self

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skseq._base.estimator import SequenceEstimator


class Composite(SequenceEstimator):
    """Lets a name such as ``crf__dropout`` reach a member's parameter, even a default member's.

    The parameter ``_holder`` has the members. If it is ``"estimators"``, that is a list, whose
    entries are (name, member) pairs or bare members. Otherwise it is the one member.
    """

    _holder: ClassVar[str] = "estimators"

    def _default(self) -> Any:
        """What ``None`` stands for in the holder."""

    @property
    def _held(self) -> Any:
        held = getattr(self, self._holder)
        return self._default() if held is None else held

    def _entries(self) -> list[tuple[str, Any]]:
        """Each member after its name, which may be empty. Nothing is checked before ``fit``."""
        held = self._held
        if self._holder != "estimators":
            return [(self._holder, held)]
        return list(map(_with_name, held)) if isinstance(held, list | tuple) else []

    def _check_names(self) -> None:
        names = [name for name, _ in self._entries() if name]
        taken = [*self.get_params(deep=False), *names]
        if clashes := [name for name in names if taken.count(name) > 1 or "__" in name]:
            raise ValueError(
                f"A member is named {clashes[0]!r}. The names must differ, hold no '__', and be no "
                f"parameter of the {type(self).__name__}."
            )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With ``deep``, add the members and their parameters by name."""
        nested = {}
        for name, member in self._entries() if deep else ():
            if name:
                nested[name] = member
            if name and hasattr(member, "get_params") and not isinstance(member, type):
                nested |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return nested | super().get_params(deep=False)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace members by name, or set members' parameters."""
        given = params.pop(self._holder, getattr(self, self._holder))
        setattr(self, self._holder, given)
        entries = self._entries()
        names = {name for name, _ in entries if name}
        if names.isdisjoint(key.partition("__")[0] for key in params):
            return super().set_params(**params)

        keeps_members = names.isdisjoint(params)
        held = [(name, params.pop(name, old)) if name else old for name, old in entries]
        setattr(self, self._holder, held if self._holder == "estimators" else held[0][1])
        super().set_params(**params)
        if given is None and keeps_members and repr(self._held) == repr(self._default()):
            setattr(self, self._holder, None)
        return self

    def _stored_parameters(self) -> dict[str, Any]:
        parameters = super()._stored_parameters()
        if self._holder != "estimators":  # It is only a template, so its own text stays out.
            parameters[self._holder] = clone(parameters[self._holder], safe=False)
        return parameters

    def __sklearn_clone__(self) -> Self:
        if self._holder == "estimators":
            _refuse_fitted_members(self._held)
        return super().__sklearn_clone__()

    def _check_searched(self, chosen: Mapping[str, Any]) -> None:
        # A search clones what its grid holds, so a fitted member there was trained again.
        if self._holder == "estimators":
            _refuse_fitted_members(list(chosen.values()))


def handed_out(member: Any) -> Any:
    """A fitted member that a user may fit again. Ours never change a state, so they share it."""
    return copy(member) if isinstance(member, SequenceEstimator) else deepcopy(member)


def _with_name(entry: Any) -> tuple[str, Any]:
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)
    return (entry[0], entry[1]) if is_pair else ("", entry)


def _refuse_fitted_members(estimators: Any) -> None:
    """Refuse to clone a fitted member, given alone or in a list of members or of named pairs.

    Kept, it may have seen the test folds. Trained again, it would lose the text that it came with.
    """
    if isinstance(estimators, list | tuple):
        for entry in estimators:
            _refuse_fitted_members(entry)
    elif isinstance(estimators, Pipeline):
        _refuse_fitted_members(estimators.steps[-1:])
    elif _loses_training_in_a_clone(estimators):
        raise ValueError(
            f"The member {type(estimators).__name__} is already fitted, so a search, "
            "cross-validation or compare cannot tell what to do with it. If it never saw the text "
            "to be tested, keep it with sklearn.frozen.FrozenEstimator(member). To have it trained "
            "again on each fold, pass sklearn.clone(member)."
        )


def _loses_training_in_a_clone(model: Any) -> bool:
    if isinstance(model, FrozenEstimator) or getattr(model, "_is_given", False):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError, TypeError, AttributeError:  # The last two: it is no estimator.
        return False
    return True
