"""Telling the last word of a span from the others, which BIO tags do not.

A phrase's last word has clues of its own, so a CRF does better with the richer IOBES tags (Ratinov
and Roth, 2009). Here the model gets them as hidden *states*, and its users still see BIO::

    tags     B-NP   I-NP   I-NP        B-VP        O
    states   B-NP   I-NP   last I-NP   last B-VP   O

The first states are the tags themselves. Then comes a "last" state for each tag but ``O``.
"""

import numpy as np

from skseq._corpus import Vocabulary
from skseq._spans import INSIDE, OUTSIDE, allowed_transitions, read_span_tags, span_bounds


def are_worth_marking(tags: Vocabulary, ids: np.ndarray) -> bool:
    """Whether spans cover most tokens, as chunks do. Entities have an ``O`` to show their end."""
    return bool((read_span_tags(tags).roles[ids] != OUTSIDE).mean() > 0.5)


def tags_of_states(tags: Vocabulary) -> np.ndarray:
    """Each state's tag id."""
    return np.append(np.arange(len(tags)), np.flatnonzero(read_span_tags(tags).roles != OUTSIDE))


def states_of_tokens(tags: Vocabulary, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each token's state, given its tag id."""
    _, last = span_bounds(read_span_tags(tags), ids, offsets)
    states = ids.copy()
    states[last] = len(tags) + tags_of_states(tags)[len(tags) :].searchsorted(ids[last])
    return states


def allowed_steps(tags: Vocabulary) -> np.ndarray:
    """State × state, with the start and the end last. Each valid tagging has exactly one path."""
    ids = np.append(tags_of_states(tags), len(tags))
    roles = read_span_tags(tags).roles[ids]
    must_go_on = (roles != OUTSIDE) & (np.arange(len(ids)) < len(tags))
    is_bio = allowed_transitions(tags, "bio")[np.ix_(ids, ids)]
    return is_bio & (must_go_on[:, None] == (roles == INSIDE))
