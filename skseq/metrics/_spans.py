"""The spans that BIO and IOBES tags mark."""

import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skseq._validation import check_choice
from skseq.metrics._alignment import Alignment

_SPAN_TAG = re.compile(r"[OBIES]|[BIESLU]-.+")
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)
_ROLES = dict(zip("OBIESLU", [_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE, _END, _SINGLE]))


class Spans(NamedTuple):
    """Per token, the id in ``types`` of the true and the predicted span that start there, or -1.

    ``matched`` marks where both start, with the same type and the same end.
    """

    true: np.ndarray
    predicted: np.ndarray
    matched: np.ndarray
    types: list[str]


def _is_span_tag(tag: Any) -> bool:
    return isinstance(tag, str) and _SPAN_TAG.fullmatch(tag) is not None


def marks_spans(tags: Iterable[Any]) -> bool:
    """Whether a tag set is BIO or IOBES, with something besides ``O``."""
    others = set(tags) - {"O"}
    return bool(others) and all(map(_is_span_tag, others))


def check_span_tags(tags: Iterable[Any]) -> None:
    """Refuse a tag set that is neither BIO nor IOBES."""
    for tag in tags:
        if not _is_span_tag(tag):
            raise ValueError(
                f"Spans need BIO or IOBES tags such as 'B-PER', 'I-PER' and 'O', but {tag!r} is "
                "among the tags. For part-of-speech tags, use token_accuracy or macro_f1."
            )


def find_spans(tags: Alignment, mode: str = "conlleval", scheme: str | None = None) -> Spans:
    """Find the true and the predicted spans, and those that match."""
    check_choice("mode", mode, ("conlleval", "strict"))
    check_choice("scheme", scheme, (None, "bio", "iobes"))
    check_span_tags(tags.tagset)
    roles = np.array([_ROLES[tag[0]] for tag in tags.tagset], np.int8)
    types = sorted({tag[2:] for tag in tags.tagset if tag != "O"})
    numbers = {name: number for number, name in enumerate(types)}
    type_ids = np.array([numbers.get(tag[2:], -1) for tag in tags.tagset], np.int32)
    scheme = _strict_scheme(scheme, roles, tags.true) if mode == "strict" else None
    (true, true_ends), (predicted, predicted_ends) = (
        _spans_of(roles[ids], type_ids[ids], tags.offsets, scheme)
        for ids in (tags.true, tags.predicted)
    )
    matched = (true >= 0) & (true == predicted) & (true_ends == predicted_ends)
    return Spans(true, predicted, matched, types)


def _strict_scheme(scheme: str | None, roles: np.ndarray, true: np.ndarray) -> str:
    has_ends = (roles >= _END).any()
    if scheme == "bio" and has_ends:
        raise ValueError("scheme is 'bio', but there are E- or S- tags. Give scheme='iobes'.")
    if scheme is None and has_ends and _OUTSIDE < roles[true].max() < _END:
        warnings.warn(
            "y_pred has IOBES tags but y_true seems to be BIO, so none of its spans is well "
            "formed. To compare across schemes, use mode='conlleval'.",
            stacklevel=2,
        )
    return scheme or ("iobes" if has_ends else "bio")


def _spans_of(
    roles: np.ndarray, types: np.ndarray, offsets: np.ndarray, scheme: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Per token, the type and the last token of the span that starts there, or -1."""
    continues = np.zeros(len(roles) + 1, bool)
    continues[1:-1] = (
        ((roles[:-1] == _BEGIN) | (roles[:-1] == _INSIDE))
        & ((roles[1:] == _INSIDE) | (roles[1:] == _END))
        & (types[:-1] == types[1:])
    )
    continues[offsets] = False
    first = np.flatnonzero((roles != _OUTSIDE) & ~continues[:-1])
    last = np.flatnonzero((roles != _OUTSIDE) & ~continues[1:])
    if scheme:
        well_formed = roles[first] == _BEGIN
        if scheme == "iobes":
            well_formed = well_formed & (roles[last] == _END) | (roles[first] == _SINGLE)
        first, last = first[well_formed], last[well_formed]
    span_types, ends = np.full((2, len(roles)), -1)
    span_types[first], ends[first] = types[first], last
    return span_types, ends
