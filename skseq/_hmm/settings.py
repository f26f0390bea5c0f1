"""The checked parameters that decide how counts become an ``HMMTagger``'s probabilities."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Vocabulary, read_corpus, read_tokens
from skseq._validation import check_choice, check_lambdas, check_number, warn_unused

DEFAULT_K = 0.01


class Settings(NamedTuple):
    order: int = 1
    smoothing: str = "add_k"
    k: float = DEFAULT_K
    lambdas: tuple[float, ...] | None = None
    spelling: bool = False
    lexicalize: bool = False
    min_count: float = 1
    end_state: bool = False
    constraints: str | None = None


def check_k(k: Any) -> None:
    """Keep k where a product of two probabilities cannot underflow."""
    check_number("k", k, 0, 1e100)
    if k:
        check_number("k, unless it is 0,", k, 1e-100, 1e100)


def read_settings(params: Mapping[str, Any]) -> Settings:
    """Check an ``HMMTagger``'s parameters, and resolve those left to choose themselves."""
    order, smoothing, k, lambdas = (params[n] for n in ("order", "smoothing", "k", "lambdas"))
    check_number("order", order, 1, 2, integer=True)
    check_choice("smoothing", smoothing, ("auto", "add_k", "interpolation", "witten_bell"))
    if k is not None:
        check_k(k)
    check_number("min_count", params["min_count"], 1, integer=True)
    check_choice("constraints", params["constraints"], (None, "bio"))
    for switch in "spelling", "lexicalize", "end_state":
        check_choice(switch, params[switch], (True, False))

    if smoothing == "auto" and lambdas is not None:
        smoothing = "interpolation"
    elif smoothing == "auto":
        smoothing = "witten_bell" if k is None else "add_k"
    if k is not None and smoothing != "add_k" and params["spelling"]:
        warn_unused("k", f"with {smoothing} smoothing and spelling=True")
    if lambdas is not None and smoothing != "interpolation":
        warn_unused("lambdas", f"with {smoothing} smoothing")
        lambdas = None
    if lambdas is not None:
        check_lambdas(lambdas, order + 1)
    return Settings(
        int(order),
        str(smoothing),
        DEFAULT_K if k is None else float(k),
        None if lambdas is None else tuple(map(float, lambdas)),
        bool(params["spelling"]),
        bool(params["lexicalize"]),
        int(params["min_count"]),
        bool(params["end_state"]),
        params["constraints"],
    )


class TagDictionary(NamedTuple):
    """The tags that some words are limited to: ``word[i]`` may have ``tag[i]``."""

    words: Vocabulary
    tags: Vocabulary
    word: np.ndarray
    tag: np.ndarray

    def ids(self, words: Vocabulary, tags: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
        """The pairs as ids in a model's vocabularies; ``words`` gains those that it lacks."""
        word_ids, tag_ids = words.add(self.words.as_corpus()), tags.lookup(self.tags.as_corpus())
        return word_ids[self.word], tag_ids[self.tag]


def read_tag_dictionary(tag_dictionary: Any) -> TagDictionary:
    """Check a mapping from each word to its tag or tags."""
    if not isinstance(tag_dictionary, Mapping | None):
        raise ValueError(
            "tag_dictionary must map each word to its possible tags, such as "
            f"{{'bajo': ['ADP', 'ADJ']}}, not be a {type(tag_dictionary).__name__}."
        )
    rows = {
        word: set(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else {tags}
        for word, tags in (tag_dictionary or {}).items()
    }
    for word, row in rows.items():
        if not row or None in row:
            raise ValueError(
                f"tag_dictionary gives {word!r} no tag. List one, or leave the word out to "
                "allow it every tag."
            )
    words, tags = Vocabulary(), Vocabulary()
    word = words.add(read_tokens(list(rows), "tag_dictionary's words"))
    listed = read_corpus([sorted(row, key=repr) for row in rows.values()], "tag_dictionary")
    return TagDictionary(words, tags, word.repeat(np.diff(listed.offsets)), tags.add(listed))
