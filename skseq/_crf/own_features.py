"""From a user's feature function, written as for sklearn-crfsuite, to tokens × features."""

import inspect
import math
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import UNKNOWN, gc_paused, offsets_of, read_corpus
from skseq._crf.templates import Numbering

FeatureFunction = Callable[[list[Any]], Iterable[Any]]

_TOKENS_AT_ONCE = 4096


class FeatureValues(NamedTuple):
    """Token ``i`` has the features ``ids[starts[i] : starts[i + 1]]``, with those ``values``."""

    values: np.ndarray
    ids: np.ndarray
    starts: np.ndarray

    def matrix(self, n_features: int) -> csr_array:
        """Return tokens × features."""
        matrix = csr_array(tuple(self), (len(self.starts) - 1, max(n_features, 1)))
        return matrix if n_features else matrix[:, :0]


def check_function(function: Any) -> None:
    """Refuse a ``features`` parameter that cannot be called with one sentence."""
    if not callable(function):
        raise ValueError(
            "features must be None or a function from a sentence to one dict for each token, "
            f"not {function!r}."
        )
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except TypeError, ValueError:  # Some compiled functions have no signature.
        return
    try:
        signature.bind([])
    except TypeError:
        raise ValueError(
            f"features must take one argument, a whole sentence, but it takes {signature}. If f "
            "describes only token i, pass a function of sent that returns "
            "[f(sent, i) for i in range(len(sent))]."
        ) from None


def own_features(
    function: FeatureFunction, sentences: list[Sequence[Any]], number: Numbering, first: int = 0
) -> FeatureValues:
    """Call the function on each sentence. Errors count the sentences from ``first``."""
    items = chain.from_iterable(
        _features_of(list(sentence), function, index)
        for index, sentence in enumerate(sentences, first)
        if len(sentence)
    )
    parts = []
    with gc_paused():
        while batch := list(islice(items, _TOKENS_AT_ONCE)):
            names = read_corpus(list(map(list, batch)))
            values = np.fromiter(chain.from_iterable(map(dict.values, batch)), float)
            parts.append((number(names), values, np.diff(names.offsets)))
    ids, values, lengths = map(np.concatenate, zip(*parts))
    return FeatureValues(values * (ids != UNKNOWN), ids.clip(0), offsets_of(lengths))


def _features_of(
    sentence: list[Any], function: FeatureFunction, index: int
) -> list[dict[str, float]]:
    n_tokens, result = len(sentence), function(sentence)
    is_sequence = isinstance(result, Iterable) and not isinstance(result, str | Mapping)
    items = list(result) if is_sequence else []
    if len(items) != n_tokens or not all(isinstance(i, Mapping) or _are_names(i) for i in items):
        raise ValueError(
            "features must return one dict for each token, such as {'suffix': 'ed'}, or one list "
            f"of strings, but gave {reprlib.repr(items or result)} for the {n_tokens} tokens of "
            f"sentence {index}."
        )
    return [
        dict(_flatten(item, "", index)) if isinstance(item, Mapping) else _counted(item)
        for item in items
    ]


def _are_names(value: Any) -> bool:
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return is_collection and all(isinstance(name, str) for name in value)


def _counted(names: Iterable[str]) -> dict[str, Any]:
    """A name that is listed twice counts twice. Sorting hides the changing order of a set."""
    return Counter(sorted(names))


def _flatten(item: Mapping[Any, Any], prefix: str, index: int) -> Iterator[tuple[str, float]]:
    """Read a dict as CRFsuite does: text joins the feature's name, and a number is its value."""
    for key, value in item.items():
        if isinstance(value, str):
            yield f"{prefix}{key}={value}", 1.0
        elif isinstance(value, float | int | Real | np.bool_) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)
        elif isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}=", index)
        elif _are_names(value):
            yield from ((f"{prefix}{key}={member}", 1.0) for member in sorted(value))
        else:
            raise ValueError(
                f"features gave {key!r} the value {reprlib.repr(value)} in sentence {index}. Give "
                "a string, a finite number, a list of strings or a dict, or leave the key out."
            )
