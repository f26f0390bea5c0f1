"""Keeping span tags valid, for the taggers that decode token scores with ``skseq._chain``."""

from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._spans import (
    SCHEMES,
    allowed_transitions,
    check_span_tags,
    find_scheme,
    marks_spans,
    share_broken,
)
from skseq._tagger import TaggedCorpus
from skseq._validation import check_choice

# Real corpora have a few slips. With more than this share, the tags follow some other rule.
_MOST_BROKEN = 0.01
# The cost of a forbidden step. It is finite, so that a sentence with no valid tagging (one word,
# where every known tag needs a neighbour) still gets its best one.
FORBIDDEN = -1e12


def choose_scheme(constraints: Any, corpus: TaggedCorpus) -> str | None:
    """Return the span scheme to enforce, given a tagger's ``constraints`` and training data."""
    check_choice("constraints", constraints, ("auto", None, *SCHEMES))
    tags = corpus.tagset
    if constraints is None or constraints == "auto" and not marks_spans(tags):
        return None
    pairs = corpus.tag_pairs()
    scheme = find_scheme(tags, pairs) if constraints == "auto" else str(constraints)
    share = share_broken(tags, pairs, scheme)
    if share <= _MOST_BROKEN:
        return scheme
    if constraints == "auto":
        return None
    raise ValueError(
        f"{share:.0%} of the spans in y break constraints={constraints!r}. Use constraints='auto', "
        "or rewrite the tags with skseq.datasets.convert_spans."
    )


def constrained(transitions: np.ndarray, tags: Vocabulary, scheme: str | None) -> np.ndarray:
    """Return the transitions with ``FORBIDDEN`` in place of each step that the scheme forbids."""
    if scheme is None:
        return transitions
    return np.where(allowed_transitions(tags, scheme), transitions, FORBIDDEN)


def stored_scheme(state: dict[str, Any], tags: Vocabulary) -> str | None:
    """The checked ``scheme`` of a loaded model."""
    scheme = state.get("scheme", "missing")
    check_choice("its 'scheme'", scheme, (None, *SCHEMES))
    if scheme is not None:
        check_span_tags(tags)
    return scheme
