"""Checks on parameters, parallel inputs and sizes."""

import inspect
import math
import reprlib
import warnings
from collections.abc import Collection, Iterable, Mapping, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

MAX_TAGS = 10_000
MAX_DENSE_BYTES = 4 << 30


def check_parallel(
    offsets: np.ndarray, other: np.ndarray, names: tuple[str, str] = ("X", "y")
) -> None:
    """Refuse two corpora, given by their sentence offsets, unless they match token for token."""
    if len(offsets) != len(other):
        raise ValueError(
            f"{names[0]} has {len(offsets) - 1} sentences but {names[1]} has {len(other) - 1}: "
            f"sentence {min(len(offsets), len(other)) - 1} has no partner. "
            "Give one tag sequence for each sentence."
        )
    differences = np.flatnonzero(offsets != other)
    if len(differences):
        index = differences[0] - 1
        raise ValueError(
            f"Sentence {index} has length {offsets[index + 1] - offsets[index]} in {names[0]} but "
            f"{other[index + 1] - other[index]} in {names[1]}. Give exactly one tag for each token."
        )


def is_sequence(value: Any) -> bool:
    """Whether this has items in an order, and is no string and no data frame."""
    is_other = isinstance(value, str | bytes | Mapping | Set) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not is_other


def check_texts(X: Any, if_split: str) -> list[str]:
    """Return raw texts as a list of strings. ``if_split`` is the remedy for lists of tokens."""
    shape = "X must be a sequence of strings, such as ['el gato', 'un perro']"
    if hasattr(X, "columns"):
        raise ValueError(f"X is a data frame, but {shape}. Pass its column of text.")
    if not is_sequence(X):
        remedy = "Wrap a single text in a list: [text]."
        raise ValueError(f"X is {reprlib.repr(X)}, but {shape}. {remedy}")
    texts = list(X)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            remedy = "Decode or convert it, or drop it if it is missing."
            if is_sequence(text):
                remedy = f"For text that is already split into tokens, {if_split}."
            raise ValueError(f"Text {index} of X is {reprlib.repr(text)}, but {shape}. {remedy}")
    return texts


def check_same_kind(predicted: Iterable[Any], true: Iterable[Any]) -> None:
    """Refuse to score integers against strings, as ``1`` against ``"1"``: none could be right."""
    ours, theirs = ({isinstance(tag, str): tag for tag in tags} for tags in (predicted, true))
    if ours and theirs and ours.keys().isdisjoint(theirs):
        raise ValueError(
            f"The predicted tags are like {ours.popitem()[1]!r}, but the true tags are like "
            f"{theirs.popitem()[1]!r}. An integer never equals a string, so convert one of them."
        )


def check_sample_weight(sample_weight: Any, n_sentences: int) -> np.ndarray:
    """Return one finite, non-negative weight a sentence; ones if none are given."""
    if sample_weight is None:
        return np.ones(n_sentences)
    expected = f"sample_weight must hold one number for each of the {n_sentences} sentences"
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}.") from error
    if weights.shape != (n_sentences,):
        raise ValueError(f"{expected}, but has shape {weights.shape}.")
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} for sentence {bad[0]}. "
            "Give finite weights of zero or more."
        )
    return weights


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    integer: bool = False,
    optional: bool = False,
) -> None:
    """Refuse a parameter unless it is a finite number from ``low`` to ``high``."""
    if optional and value is None:
        return
    # The plain types come first, as they are quicker to test.
    kinds = (int, Integral) if integer else (float, int, Real)
    is_number = isinstance(value, kinds) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value < math.inf):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(
            f"{name} must be {'None or ' * optional}{'an integer' if integer else 'a number'} "
            f"{span}, not {value!r}."
        )


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse what is no number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be None, a number of workers, or -1 for all, not {n_jobs!r}."
        )


def random_source(random_state: Any) -> np.random.RandomState:
    """The random numbers of a seed, a ``RandomState``, a ``Generator``, or NumPy's own for None."""
    from sklearn.utils import check_random_state  # Here, so that reading a file need not load it.

    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    if not isinstance(random_state, np.random.RandomState):
        check_number("random_state", random_state, 0, 2**32 - 1, integer=True, optional=True)
    return check_random_state(random_state)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a parameter unless it is one of ``choices``."""
    if not (value is None or np.isscalar(value)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_lambdas(lambdas: Any, n: int) -> np.ndarray:
    """Return ``n`` interpolation weights, refusing any that do not make a distribution."""
    try:
        weights = np.array(lambdas, dtype=float)
    except TypeError, ValueError:
        weights = np.empty(0)
    if weights.shape != (n,) or not (weights >= 0).all() or not abs(weights.sum() - 1) < 1e-6:
        raise ValueError(
            f"lambdas must be {n} non-negative weights that sum to 1, from the unigram upward, "
            f"not {lambdas!r}. skseq.lambda_grid({n}, step) lists such weights."
        )
    return weights / weights.sum()


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the caller's own line, not at one of this package."""
    package, level, frame = str(Path(__file__).parent), 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def warn_unused(name: str, reason: str) -> None:
    """Warn that a parameter is set but has no effect."""
    warn(f"{name} has no effect {reason}.")


def check_tag_count(n_tags: int) -> None:
    """Refuse a tag set so large that it is surely a vocabulary."""
    if n_tags > MAX_TAGS:
        raise ValueError(
            f"There are {n_tags:,} distinct tags, over the limit of {MAX_TAGS:,}. X and y may be "
            "swapped: X holds the words and y the tags."
        )


def check_dense_size(shape: tuple[int, ...], remedy: str) -> None:
    """Refuse to build a float64 result past the limit, naming what to use instead."""
    n_bytes = 8 * math.prod(map(int, shape))
    if n_bytes > MAX_DENSE_BYTES:
        raise ValueError(
            f"The result would be {' × '.join(f'{n:,}' for n in shape)} numbers "
            f"({n_bytes / 2**30:,.1f} GiB), over the limit of {MAX_DENSE_BYTES >> 30} GiB. {remedy}"
        )
