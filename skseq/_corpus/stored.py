"""Checks on the parts of a loaded model. Kernels check no index, so nothing is taken on trust."""

from collections.abc import Mapping
from typing import Any

from skseq._corpus.validation import MAX_TAGS
from skseq._corpus.vocabulary import Vocabulary, sorted_vocabulary


def stored_vocabulary(state: Mapping[str, Any], name: str) -> Vocabulary:
    """A vocabulary of distinct, readable tokens."""
    spellings = state.get(name)
    if not isinstance(spellings, bytes):
        raise ValueError(f"its {name!r} is missing")
    vocabulary = Vocabulary.from_bytes(spellings)
    if vocabulary.to_bytes() != spellings or len(set(vocabulary)) != len(vocabulary):
        raise ValueError(f"its {name!r} is not a list of distinct tokens")
    return vocabulary


def stored_tagset(state: Mapping[str, Any]) -> Vocabulary:
    """The tags, which are sorted."""
    tagset = stored_vocabulary(state, "tags")
    if not 0 < len(tagset) <= MAX_TAGS or sorted_vocabulary(tagset).to_bytes() != state["tags"]:
        raise ValueError("its 'tags' are too few, too many or out of order")
    return tagset
