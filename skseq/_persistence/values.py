"""Estimators and their values as JSON, with bulk data set aside in buffers.

What JSON has a word for is itself. Anything else is an object whose ``type`` says what it is.
"""

import math
import reprlib
from collections.abc import Callable, KeysView, Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

import skseq
from skseq._corpus import Vocabulary

# The only classes that a file can name.
ESTIMATORS = (
    "BaumWelchTagger",
    "CRFTagger",
    "ClassLanguageModel",
    "HMMTagger",
    "LanguageModelClassifier",
    "LanguageModelMixture",
    "MostFrequentTagBaseline",
    "NGramLanguageModel",
    "SmoothingSearchCV",
    "TextTagger",
    "VotingTagger",
    "WordClusterer",
)
_STEPS = ("TokenNormalizer", "Tokenizer")  # These learn nothing, and so have no state.
# The states of these hold n-gram tables, whose arrays may stay where they lie in a mapped file.
_USED_IN_PLACE = ("LanguageModelClassifier", "NGramLanguageModel")
_DTYPES = {
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_TWISTER_WORDS = 624


def is_ours(value: Any) -> bool:
    """Whether this is one of our estimators. A subclass is not: loading would lose its code."""
    name = type(value).__name__
    return name in ESTIMATORS and type(value) is getattr(skseq, name)


def is_fitted(model: Any) -> bool:
    """Whether one of our estimators, or each of them in a pipeline, has been fitted."""
    if isinstance(model, FrozenEstimator):
        return is_fitted(model.estimator)
    if isinstance(model, Pipeline):
        return all(is_fitted(step) for _, step in model.steps)
    return not is_ours(model) or model.__sklearn_is_fitted__()


def _is_step(value: Any) -> bool:
    name = type(value).__name__
    return name in _STEPS and type(value) is getattr(skseq.preprocessing, name)


class Packer:
    """Turns values into JSON, collecting in ``buffers`` the bytes that it refers to by name."""

    def __init__(self, counts: bool | str) -> None:
        self._counts = counts
        self.buffers: dict[str, Any] = {}

    def encode(self, value: Any, place: str) -> Any:
        """``place`` names the value in an error."""
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, np.generic) and value.dtype.name in _DTYPES:
            return {
                "type": "scalar",
                "dtype": value.dtype.name,
                "value": self.encode(value.item(), place),
            }
        if isinstance(value, float):
            return value if math.isfinite(value) else {"type": "float", "value": str(value)}
        if isinstance(value, list | range | KeysView):
            return [self.encode(item, place) for item in value]
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                items = list(value) if kind is tuple else sorted(value, key=repr)
                return {"type": name, "items": self.encode(items, place)}
        if isinstance(value, bytes):
            return {"type": "bytes", "buffer": self._set_aside(value)}
        if isinstance(value, Vocabulary):
            return {"type": "vocabulary", "buffer": self._set_aside(value.to_bytes())}
        if isinstance(value, Mapping):
            return {
                "type": "dict",
                "items": self.encode([[*item] for item in value.items()], place),
            }
        if isinstance(value, np.ndarray) and value.dtype.name in _DTYPES:
            data = np.ascontiguousarray(value, value.dtype.newbyteorder("<")).ravel()
            buffer = self._set_aside(data.view(np.uint8).data)
            return {
                "type": "array",
                "dtype": data.dtype.name,
                "shape": value.shape,
                "buffer": buffer,
            }
        if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
            items = self.encode(value.ravel().tolist(), place)
            return {"type": "objects", "shape": value.shape, "items": items}
        if isinstance(value, np.random.RandomState):
            state: Any = value.get_state()
            if isinstance(state, tuple):  # Only the Mersenne Twister's is.
                return {"type": "random_state", "items": self.encode([*state[1:]], place)}
        if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
            return {"type": "generator", "state": self.encode(value.bit_generator.state, place)}
        if isinstance(value, FrozenEstimator):
            return {"type": "frozen", "value": self.encode(value.estimator, place)}
        if type(value) is Pipeline:
            steps = [[name, self.encode(step, f"the step {name!r}")] for name, step in value.steps]
            return {"type": "pipeline", "steps": steps}
        if is_ours(value) or _is_step(value):
            return self._estimator(value)
        return self._search_option(value, place)

    def _search_option(self, value: Any, place: str) -> dict[str, Any]:
        from sklearn.model_selection import KFold  # Here, as few models need it.

        if type(value) is KFold:
            options = [value.n_splits, value.shuffle, value.random_state]
            return {"type": "k_fold", "items": self.encode(options, place)}
        if type(value) is skseq.LabeledFolds:
            return {"type": "labeled_folds", "value": self.encode(value.cv, place)}
        if type(value) is type(skseq.metrics.get_scorer("accuracy")):
            return {"type": "scorer", "name": value.name, "weights": value._weight_request}
        raise _cannot_store(value, place)

    def _estimator(self, estimator: Any) -> dict[str, Any]:
        name = type(estimator).__name__

        def fields(values: dict[str, Any]) -> dict[str, Any]:
            return {key: self.encode(value, f"{name}'s {key!r}") for key, value in values.items()}

        given = estimator._stored_parameters() if is_ours(estimator) else estimator.get_params()
        parameters = fields(given)
        state = None
        if is_ours(estimator) and estimator.__sklearn_is_fitted__():
            state = fields(estimator._stored_state(self._counts))
        return {"type": "estimator", "class": name, "parameters": parameters, "state": state}

    def _set_aside(self, data: Any) -> str:
        name = f"buffers/{len(self.buffers)}"
        self.buffers[name] = data
        return name


class Unpacker:
    """Undoes `Packer`, and lists in ``fitted`` the fitted estimators that it has made.

    ``read_buffer(name, in_place)`` gives a buffer as an array of bytes, which may be read-only and
    shared only if ``in_place`` is true.
    """

    def __init__(self, read_buffer: Callable[[str, bool], np.ndarray], version: int) -> None:
        self._read_buffer, self._version = read_buffer, version
        self.fitted: list[Any] = []

    def decode(self, value: Any, in_place: bool = False) -> Any:
        if isinstance(value, list):
            return [self.decode(item, in_place) for item in value]
        if not isinstance(value, dict):
            return value
        match value:
            case {"type": "float", "value": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"type": "scalar", "dtype": str(dtype), "value": number} if dtype in _DTYPES:
                return np.dtype(dtype).type(self.decode(number))
            case {"type": str(name), "items": list(items)} if name in _COLLECTIONS:
                return _COLLECTIONS[name](self.decode(items))
            case {"type": "dict", "items": list(items)}:
                return dict(self.decode(items, in_place))
            case {"type": "bytes", "buffer": name}:
                return self._read_buffer(name, False).tobytes()
            case {"type": "vocabulary", "buffer": name}:
                return Vocabulary.from_bytes(self._read_buffer(name, False).tobytes())
            case {"type": "array", "dtype": str(dtype), "shape": list(shape), "buffer": name}:
                return _array(self._read_buffer(name, in_place), dtype, shape)
            case {"type": "objects", "shape": list(shape), "items": list(items)}:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case {"type": "random_state", "items": list(items)}:
                return _random_state(*self.decode(items))
            case {"type": "generator", "state": state}:
                generator = np.random.default_rng()
                generator.bit_generator.state = self.decode(state)
                return generator
            case {"type": "frozen", "value": estimator}:
                return FrozenEstimator(self.decode(estimator))
            case {"type": "pipeline", "steps": list(steps)}:
                return _pipeline(self.decode(steps))
            case {"type": "k_fold", "items": list(items)}:
                from sklearn.model_selection import KFold

                n_splits, shuffle, random_state = self.decode(items)
                return KFold(n_splits, shuffle=shuffle, random_state=random_state)
            case {"type": "labeled_folds", "value": cv}:
                return skseq.LabeledFolds(self.decode(cv))
            case {"type": "scorer", "name": name, "weights": bool() | str() | None as weights}:
                return skseq.metrics.get_scorer(name).set_score_request(sample_weight=weights)
            case {"type": "estimator", "class": name, "parameters": dict(given), "state": state}:
                return self._estimator(name, given, state)
        raise ValueError(f"it holds the unknown value {reprlib.repr(value)}")

    def _estimator(self, name: str, parameters: dict[str, Any], state: Any) -> Any:
        if name not in (*ESTIMATORS, *_STEPS):
            raise ValueError(f"it names the unknown estimator {name!r}")

        def fields(values: dict[str, Any], in_place: bool = False) -> dict[str, Any]:
            return {key: self.decode(value, in_place) for key, value in values.items()}

        if name in _STEPS:
            return getattr(skseq.preprocessing, name)(**fields(parameters)).fit([])
        estimator = getattr(skseq, name)(**fields(parameters))
        if self._version == 1 and parameters.get("n_jobs") == 0:  # It meant one thread.
            estimator.n_jobs = None
        if state is not None:
            estimator._restore_state(fields(state, name in _USED_IN_PLACE), self._version)
            estimator._check_live_parameters()
            self.fitted.append(estimator)
        return estimator


def _pipeline(steps: list[Any]) -> Pipeline:
    if not steps:
        raise ValueError("its pipeline has no steps")
    for index, (name, step) in enumerate(steps, 1):
        is_skipped = step is None or (isinstance(step, str) and step == "passthrough")
        can_serve = hasattr(step, "fit" if index == len(steps) else "transform")
        if not (isinstance(name, str) and (is_skipped or can_serve)):
            raise ValueError(f"step {index} of its pipeline has no name, or cannot stand there")
    return Pipeline([(name, step) for name, step in steps])


def _array(data: np.ndarray, dtype: str, shape: list[int]) -> np.ndarray:
    if dtype not in _DTYPES or (dtype == "bool" and data.max(initial=0) > 1):
        raise ValueError(f"it holds an array that cannot have the type {dtype!r}")
    return data.view(np.dtype(dtype).newbyteorder("<")).astype(dtype, copy=False).reshape(shape)


def _random_state(
    key: Any, position: Any, has_gaussian: Any, gaussian: Any
) -> np.random.RandomState:
    if not 0 <= position <= _TWISTER_WORDS or not np.any(key):  # NumPy checks neither.
        raise ValueError("its random state is impossible")
    random_state = np.random.RandomState()
    random_state.set_state(("MT19937", key, position, has_gaussian, gaussian))
    return random_state


def _cannot_store(value: Any, place: str) -> ValueError:
    if hasattr(value, "fit"):
        remedy = "Use skseq's own estimators there (of a search, its best_estimator_)"
    elif hasattr(value, "split"):
        remedy = "Set it to a number of folds or a list of splits"
    elif callable(value):
        remedy = "A model file holds no code: fit without the function"
    else:
        remedy = "Set it to plain numbers, strings, lists or dicts (a seed for a random generator)"
    return ValueError(
        f"Cannot save {place}, which holds the {type(value).__name__} {reprlib.repr(value)}. "
        f"{remedy}, or store the estimator with joblib.dump."
    )
