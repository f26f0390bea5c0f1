"""Which tag may follow which."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from skseq._hmm.counts import BOUNDARY, Counts

_SPAN_TAG = re.compile(r"O|[BIESLU](-.*)?", re.DOTALL)


def allowed_transitions(
    tags: Collection[Any], end_state: bool, constraints: str | None = None
) -> np.ndarray:
    """Return previous tag × tag, true where allowed; the last row is the start, column the end."""
    allowed = _valid_spans(tags) if constraints else np.ones((len(tags) + 1,) * 2, bool)
    allowed[BOUNDARY, BOUNDARY] = False
    allowed[:, BOUNDARY] &= end_state
    return allowed


def may_end(tags: Collection[Any], constraints: str | None) -> np.ndarray:
    """Return whether a sentence may stop after each tag."""
    return _valid_spans(tags)[:-1, BOUNDARY] if constraints else np.ones(len(tags), bool)


def standalone_tag(tags: Collection[Any], counts: Counts) -> int:
    """Return the commonest tag that can fill a whole sentence validly, as ``O`` can, or -1.

    Tags that mostly break the scheme are refused, as no valid tagging would resemble them.
    """
    valid = _valid_spans(tags)
    frequency = np.bincount(counts.tag % len(valid), counts.count, len(valid))[:-1]
    n_broken = counts.count[~valid[counts.previous_tag, counts.tag]].sum()
    if n_broken > frequency[[tag[0] in "BSU" for tag in tags]].sum():
        raise ValueError(
            "constraints='bio' needs each span to open with a B- tag, but most spans in y do not. "
            "Convert IOB1 or IO tags to BIO, or set constraints=None."
        )
    stands_alone = (valid.diagonal() & valid[BOUNDARY] & valid[:, BOUNDARY])[:-1]
    return int(np.argmax((frequency + 1) * stands_alone)) if stands_alone.any() else -1


def _valid_spans(tags: Collection[Any]) -> np.ndarray:
    for tag in tags:
        if not (isinstance(tag, str) and _SPAN_TAG.fullmatch(tag)):
            raise ValueError(
                f"constraints='bio' needs BIO or IOBES tags, such as 'B-PER', 'I-PER' and 'O', but "
                f"one tag is {tag!r}. Set constraints=None for other tags."
            )
    prefix = np.array([tag[0] for tag in tags] + ["O"])
    kind = np.unique([tag[2:] for tag in tags] + [""], return_inverse=True)[1]
    is_open = np.isin(prefix, ["B", "I"])[:, None]
    continues = np.isin(prefix, ["I", "E", "L"])
    must_close = np.isin(prefix, ["E", "L", "S", "U"]).any()
    return np.where(continues, is_open & (kind[:, None] == kind), ~(is_open & must_close))
