"""Smoothers for one level of context.

Each takes the ``counts`` of distinct events and the id of each event's context, and returns the
two parts of

    P(outcome | context) = term[event] + backoff[context] · P(outcome | shorter context)

An unseen event has a term of 0, and an unseen context a backoff of 1.
"""

from typing import NamedTuple

import numpy as np

from skseq._arrays import divide


class SmoothedLevel(NamedTuple):
    term: np.ndarray
    backoff: np.ndarray


def add_k(
    counts: np.ndarray, contexts: np.ndarray, k: float, n_outcomes: np.ndarray
) -> SmoothedLevel:
    """(c + k) / (n + k · outcomes), where the shorter context's distribution is uniform."""
    added = k * n_outcomes
    total = np.bincount(contexts, counts, len(added)) + added
    return SmoothedLevel(divide(counts, total[contexts]), divide(added, total, otherwise=1))


def interpolate(
    counts: np.ndarray, contexts: np.ndarray, n_contexts: int, weight: float
) -> SmoothedLevel:
    """weight · c / n + (1 - weight) · P(shorter), as in Jelinek and Mercer (1980)."""
    total = np.bincount(contexts, counts, n_contexts)
    return SmoothedLevel(weight * divide(counts, total[contexts]), 1 - weight * (total > 0))


def witten_bell(
    counts: np.ndarray, contexts: np.ndarray, n_contexts: int, strength: float, discount: float = 0
) -> SmoothedLevel:
    """(c - discount + (strength + discount) · types · P(shorter)) / (n + strength · types).

    With a strength of 1 and no discount, this is method C of Witten and Bell (1991).
    ``types`` is the number of distinct outcomes seen in the context. An event whose weight is
    under 1 is that fraction of a type.
    """
    seen = np.minimum(counts, 1)
    types = np.bincount(contexts, seen, n_contexts)
    total = np.bincount(contexts, counts, n_contexts) + strength * types
    return SmoothedLevel(
        divide(counts - discount * seen, total[contexts]),
        divide((strength + discount) * types, total, otherwise=1),
    )
