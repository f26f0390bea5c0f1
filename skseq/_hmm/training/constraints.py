"""Which tag may follow which."""

import numpy as np

from skseq import _spans
from skseq._corpus import Vocabulary
from skseq._hmm.tables import BOUNDARY


def choose_scheme(tags: Vocabulary, pair_counts: np.ndarray) -> str:
    """Return the span scheme of the training tags, refusing tags that mostly break it."""
    try:
        _spans.check_span_tags(tags)
    except ValueError as error:
        raise ValueError(f"{error} For such tags, set constraints=None.") from None
    scheme = _spans.find_scheme(tags, pair_counts)
    if _spans.share_broken(tags, pair_counts, scheme) > 0.5:
        raise ValueError(
            "constraints='bio' needs tags that follow one span scheme, but most spans so far "
            f"break the nearest, which is {scheme.upper()}. Rewrite the tags with "
            "skseq.datasets.convert_spans, or set constraints=None."
        )
    return scheme


def possible_transitions(tags: Vocabulary, scheme: str | None) -> np.ndarray:
    """Previous tag × tag, true where possible. The last row is the start, and column the end."""
    if scheme is not None:
        return _spans.allowed_transitions(tags, scheme)
    possible = np.ones((len(tags) + 1, len(tags) + 1), bool)
    possible[BOUNDARY, BOUNDARY] = False
    return possible


def transition_outcomes(possible: np.ndarray, end_state: bool) -> np.ndarray:
    """The transitions that share each row's probability: with no end state, the end does not."""
    outcomes = possible.copy()
    outcomes[:, BOUNDARY] &= end_state
    return outcomes


def standalone_tag(possible: np.ndarray, tag_counts: np.ndarray) -> int:
    """Return the commonest tag that can fill a whole sentence validly, as ``O`` can, or -1."""
    stands_alone = (possible.diagonal() & possible[BOUNDARY] & possible[:, BOUNDARY])[:-1]
    return int(np.argmax((tag_counts + 1) * stands_alone)) if stands_alone.any() else -1
