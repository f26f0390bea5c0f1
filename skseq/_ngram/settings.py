"""The checked parameters of a model, fixed when it is fitted."""

from collections.abc import Iterable, Mapping, Set
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import read_tokens, sorted_vocabulary
from skseq._ngram.markers import new_symbols
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._validation import check_choice, check_lambdas, check_number, warn_unused

# Each smoother, with the parameter that it reads.
SMOOTHERS = {
    "mle": None,
    "add_k": "k",
    "interpolation": "lambdas",
    "witten_bell": None,
    "absolute": "discount",
    "katz": None,
    "kneser_ney": "discount",
    "stupid_backoff": "backoff",
}


class Settings(NamedTuple):
    """Plain values, with ``smoothing`` resolved and ``prune`` given for every order."""

    order: int
    smoothing: str
    k: float
    lambdas: list[float] | None
    discount: float | None
    backoff: float
    min_count: int
    max_vocabulary: int | None
    vocabulary: bytes | None  # Symbols, as `Vocabulary.to_bytes` spells them.
    open_vocabulary: bool
    prune: list[int]
    n_unlisted: int = 0  # Outcomes that have no symbol. See `ensemble.class_models`.
    stored_discounts: np.ndarray | None = None


def check_settings(params: Mapping[str, Any], spelt_vocabulary: bytes | None = None) -> Settings:
    """Refuse parameters that make no model, and warn of those that have no effect.

    ``spelt_vocabulary`` saves reading a ``vocabulary`` that has been read before.
    """
    order = params["order"]
    check_number("order", order, 1, MAX_ORDER, integer=True)
    check_choice("smoothing", params["smoothing"], ("auto", *SMOOTHERS))
    check_number("k", params["k"], 0, 1e100, optional=True)
    check_number("discount", params["discount"], 0, 1, optional=True)
    check_number("backoff", params["backoff"], 0, 1, optional=True)
    check_number("min_count", params["min_count"], 1, integer=True)
    check_number("max_vocabulary", params["max_vocabulary"], 1, integer=True, optional=True)
    check_choice("open_vocabulary", params["open_vocabulary"], (True, False))

    smoothing, unused = _choose_smoothing(params), unused_parameters(params)
    for name, (_, reason) in unused.items():
        if params[name] is not None and (name != "min_count" or params[name] != 1):
            warn_unused(name, reason)
    options: dict[str, Any] = {"k": 1.0, "lambdas": None, "discount": None, "backoff": 0.4}
    for name in options:
        if (value := params[name]) is not None and name not in unused:
            options[name] = (
                check_lambdas(value, order).tolist() if name == "lambdas" else float(value)
            )
    return Settings(
        order=int(order),
        smoothing=smoothing,
        min_count=int(params["min_count"]),
        max_vocabulary=params["max_vocabulary"] and int(params["max_vocabulary"]),
        vocabulary=spelt_vocabulary or _spell_symbols(params["vocabulary"]),
        open_vocabulary=bool(params["open_vocabulary"]),
        prune=_check_prune(params["prune"], order),
        **options,
    )


def unused_parameters(params: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """Each parameter that could have no effect here, with the one that decides so, and how."""
    smoothing = _choose_smoothing(params)
    unused = {
        name: ("smoothing", f"with smoothing={smoothing!r}")
        for name in SMOOTHERS.values()
        if name and name != SMOOTHERS[smoothing]
    }
    if params["vocabulary"] is not None:
        for name in "min_count", "max_vocabulary":
            unused[name] = "vocabulary", "when vocabulary is given"
    return unused


def check_weights(name: str, weights: Any, n: int) -> np.ndarray:
    """Return ``n`` weights, refusing any that do not make a distribution."""
    try:
        return check_lambdas(weights, n)
    except ValueError:
        raise ValueError(
            f"{name} must be None or {n} non-negative numbers that sum to 1, not {weights!r}."
        ) from None


def _choose_smoothing(params: Mapping[str, Any]) -> str:
    if params["smoothing"] != "auto":
        return str(params["smoothing"])
    if params["k"] is not None and params["lambdas"] is not None:
        raise ValueError(
            "k selects add-k and lambdas selects interpolation. Give only one, or set smoothing."
        )
    if params["k"] is not None:
        return "add_k"
    return "kneser_ney" if params["lambdas"] is None else "interpolation"


def _spell_symbols(words: Any) -> bytes | None:
    if words is None:
        return None
    if isinstance(words, str | bytes) or not hasattr(words, "__len__"):
        raise ValueError(
            f"vocabulary must be None or a list of words, such as ['el', 'gato'], not {words!r}."
        )
    symbols = new_symbols()
    # A set's order changes with the hash seed, and the order of the words breaks ties.
    ordered = sorted_vocabulary(words) if isinstance(words, Set) else words
    symbols.add(read_tokens(list(ordered), "vocabulary"))
    return symbols.to_bytes()


def _check_prune(prune: Any, order: int) -> list[int]:
    if prune is None:
        return [0] * order
    given = list(prune) if isinstance(prune, Iterable) else []
    if not (
        0 < len(given) <= order
        and all(isinstance(threshold, Integral) for threshold in given)
        and all(low <= high for low, high in pairwise([0, *given]))
    ):
        raise ValueError(
            f"prune must be None or up to {order} counts that never fall, from the unigram upward, "
            f"not {prune!r}. For example, (0, 1) drops the longer n-grams that were seen once."
        )
    return [int(threshold) for threshold in given + given[-1:] * (order - len(given))]
