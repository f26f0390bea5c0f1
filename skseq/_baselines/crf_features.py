"""From sentences to a sparse matrix of tokens × features."""

import math
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from skseq._corpus import UNKNOWN, Corpus, gc_paused, read_corpus

FeatureFunction = Callable[[list[Any]], Iterable[Any]]

_TOKENS_AT_ONCE = 4096
_REPEATS = re.compile(r"(.)\1+")


def built_in_features(sentence: list[Any]) -> Iterator[list[str]]:
    """Name each token's features. Stored models depend on these names: never change one."""
    words = list(map(str, sentence))
    # Two places of padding on each side, so that token i is at i + 2.
    lower = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(_shape, words), "</s>", "</s>"]
    for i, word in enumerate(words, 2):
        before, this, after = lower[i - 1 : i + 2]
        yield [
            *_spelling_features(word),
            f"first={i == 2} {shapes[i]}",
            f"shape-1={shapes[i - 1]}",
            f"shape+1={shapes[i + 1]}",
            f"shapes={shapes[i - 1]} {shapes[i]} {shapes[i + 1]}",
            f"word-2={lower[i - 2]}",
            f"word-1={before}",
            f"word+1={after}",
            f"word+2={lower[i + 2]}",
            f"suffix-1={before[-3:]}",
            f"suffix+1={after[-3:]}",
            f"pair-1={before} {this}",
            f"pair+1={this} {after}",
        ]


@lru_cache(1 << 13)
def _spelling_features(word: str) -> tuple[str, ...]:
    lower = word.lower()
    return (
        "bias",
        f"word={word}",
        f"lower={lower}",
        f"shape={_shape(word)}",
        f"length={min(len(word), 8)}",
        *[f"suffix={lower[-n:]}" for n in range(1, min(len(lower), 5) + 1)],
        *[f"prefix={lower[:n]}" for n in range(1, min(len(lower), 5) + 1)],
    )


@lru_cache(1 << 13)
def _shape(word: str) -> str:
    """``McDonald's`` is ``XxXx'x``, and ``3.14`` is ``d.d``."""
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return _REPEATS.sub(lambda run: run[1], "".join(kinds))


def feature_matrix(
    sentences: list[list[Any]],
    function: FeatureFunction | None,
    ids_of: Callable[[Corpus], np.ndarray],
    first_index: int = 0,
) -> csr_array:
    """Return tokens × features, where ``ids_of`` numbers the names and drops ``UNKNOWN`` ones.

    The matrix is only as wide as its highest id needs.
    """
    items: Iterator[Any] = chain.from_iterable(
        _user_features(function, sentence, index) if function else built_in_features(sentence)
        for index, sentence in enumerate(sentences, first_index)
        if sentence
    )
    parts = []
    with gc_paused():
        while batch := list(islice(items, _TOKENS_AT_ONCE)):
            names = read_corpus(list(map(list, batch)) if function else batch)
            ids = ids_of(names)
            values = (ids != UNKNOWN).astype(float)
            if function:
                values *= np.fromiter(chain.from_iterable(map(dict.values, batch)), float)
            shape = len(batch), ids.max(initial=0) + 1
            parts.append(csr_array((values, ids.clip(0), names.offsets), shape))
    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize(part.shape[0], width)
    return vstack(parts, format="csr")


def _user_features(
    function: FeatureFunction, sentence: list[Any], index: int
) -> list[dict[str, float]]:
    result = function(sentence)
    is_sequence = isinstance(result, Iterable) and not isinstance(result, str | Mapping)
    items = list(result) if is_sequence else []
    if len(items) != len(sentence) or not all(isinstance(item, Mapping) for item in items):
        raise ValueError(
            f"features must return one dict for each token, such as {{'suffix': 'ed'}}, but gave "
            f"{reprlib.repr(items or result)} for the {len(sentence)} tokens of sentence {index}."
        )
    return [dict(_flatten(item, "", index)) for item in items]


def _flatten(item: Mapping[Any, Any], prefix: str, index: int) -> Iterator[tuple[str, float]]:
    """Read a dict as CRFsuite does: text joins the feature's name, and a number is its value."""
    for key, value in item.items():
        if isinstance(value, str):
            yield f"{prefix}{key}={value}", 1.0
        elif isinstance(value, Real | np.bool_) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)
        elif isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}=", index)
        elif isinstance(value, list | tuple | set) and all(isinstance(v, str) for v in value):
            yield from ((f"{prefix}{key}={member}", 1.0) for member in sorted(value))
        else:
            raise ValueError(
                f"features gave {key!r} the value {reprlib.repr(value)} in sentence {index}. Give "
                "a string, a finite number, a list of strings or a dict, or leave the key out."
            )
