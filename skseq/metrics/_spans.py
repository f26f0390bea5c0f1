"""The true and the predicted spans, read by the grammar in `skseq._spans`."""

from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Vocabulary, read_tokens
from skseq._spans import (
    END,
    OUTSIDE,
    SpanTags,
    count_pairs,
    find_scheme,
    read_span_tags,
    share_broken,
    span_bounds,
)
from skseq._validation import check_choice, warn
from skseq.metrics._alignment import Alignment


def spans(tags: Any) -> list[tuple[str, int, int]]:
    """List the spans of one sentence as ``(type, start, stop)``.

    Parameters
    ----------
    tags : sequence of str
        BIO, IOB1, IO, IOBES, BILOU, BILO or BMES tags. A tag that cannot continue a span starts
        one. The type of a bare ``B`` or ``I`` is ``""``.

    Returns
    -------
    list of tuples
        The words of a span are ``tokens[start:stop]``.

    Examples
    --------
    >>> spans(["B-PER", "I-PER", "O", "B-LOC"])
    [('PER', 0, 2), ('LOC', 3, 4)]
    """
    corpus, tagset = read_tokens(tags, "tags"), Vocabulary()
    ids = tagset.add(corpus)
    span_tags = read_span_tags(tagset)
    first, last = span_bounds(span_tags, ids, corpus.offsets)
    types = [span_tags.types[type_id] for type_id in span_tags.type_ids[ids[first]]]
    return list(zip(types, first.tolist(), (last + 1).tolist()))


class Spans(NamedTuple):
    """Per token, the id in ``types`` of the true and the predicted span that start there, or -1.

    ``matched`` marks where both start, with the same type and the same end.
    """

    true: np.ndarray
    predicted: np.ndarray
    matched: np.ndarray
    types: list[str]


def find_spans(tags: Alignment, mode: str = "conlleval", scheme: str | None = None) -> Spans:
    """Find the true and the predicted spans, and those that match."""
    check_choice("mode", mode, ("conlleval", "strict"))
    check_choice("scheme", scheme, (None, "bio", "iobes", "bilou", "bilo", "bmes"))
    span_tags = read_span_tags(tags.tagset)
    scheme = _strict_scheme(tags, span_tags, scheme) if mode == "strict" else None

    def types_and_ends(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, last = span_bounds(span_tags, ids, tags.run_offsets, scheme)
        types, ends = np.full((2, len(ids)), -1)
        types[first], ends[first] = span_tags.type_ids[ids[first]], last
        return types, ends

    true, true_ends = types_and_ends(tags.true)
    predicted, predicted_ends = types_and_ends(tags.predicted)
    matched = (true >= 0) & (true == predicted) & (true_ends == predicted_ends)
    return Spans(true, predicted, matched, list(span_tags.types))


def _strict_scheme(tags: Alignment, span_tags: SpanTags, scheme: str | None) -> str:
    """The scheme to hold spans to. Refuses a truth whose own spans would mostly be dropped."""
    has_closing_tags = (span_tags.roles >= END).any()
    if scheme == "bio" and has_closing_tags:
        raise ValueError("scheme is 'bio', but there are E- or S- tags. Give scheme='iobes'.")
    pairs = count_pairs(tags.true, tags.run_offsets, len(tags.tagset))
    found = find_scheme(tags.tagset, pairs)
    remedy = "Convert both taggings with skseq.datasets.convert_spans, or use mode='conlleval'."
    if found in ("iob1", "io"):
        raise ValueError(
            f"y_true has {found.upper()} tags, whose spans open with I-. Strict scoring would "
            f"leave those spans out. {remedy}"
        )
    if scheme is not None:
        return scheme
    if share_broken(tags.tagset, pairs, found) > 0.5:
        raise ValueError(
            f"Most spans of y_true are not well formed in {found.upper()}, the nearest scheme. "
            f"Strict scoring would leave them out. {remedy}"
        )
    if has_closing_tags and OUTSIDE < span_tags.roles[tags.true].max() < END:
        warn(
            "y_pred has IOBES tags but y_true seems to be BIO, so the spans of y_pred are not "
            f"well formed. {remedy}"
        )
    return found
