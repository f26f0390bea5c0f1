"""Which tag may follow which, and P(tag | previous tags) by the chosen smoother."""

import numpy as np

from skseq._arrays import divide, group
from skseq._corpus import Vocabulary
from skseq._hmm.settings import Settings
from skseq._hmm.tables import BOUNDARY
from skseq._hmm.training import smoothing
from skseq._hmm.training.counts import EventCounts
from skseq._spans import allowed_transitions


def possible_transitions(tags: Vocabulary, scheme: str | None) -> np.ndarray:
    """Previous tag × tag, true where possible. The last row is the start, and column the end."""
    if scheme is not None:
        return allowed_transitions(tags, scheme)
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


def smooth_tags(
    settings: Settings, order: int, counts: np.ndarray, contexts: np.ndarray, n_outcomes: np.ndarray
) -> smoothing.SmoothedLevel:
    """Smooth the level that sees ``order`` previous tags; ``n_outcomes`` is given by context."""
    n_contexts = len(n_outcomes)
    if settings.smoothing == "witten_bell":
        strength = settings.strengths.bigram if order == 1 else settings.strengths.trigram
        return smoothing.witten_bell(counts, contexts, n_contexts, strength)
    if settings.lambdas is not None:
        # Nested this way, the weights multiply out to the lambdas.
        up_to_here = sum(settings.lambdas[: order + 1])
        weight = settings.lambdas[order] / up_to_here if up_to_here else 1.0
        return smoothing.interpolate(counts, contexts, n_contexts, weight)
    if settings.smoothing == "add_k" and order == settings.order:
        return smoothing.add_k(counts, contexts, settings.k, n_outcomes)
    if settings.smoothing == "add_k":  # It skips the lower orders.
        return smoothing.interpolate(counts, contexts, n_contexts, 0.0)
    raise NotImplementedError(settings.smoothing)


def bigram_matrix(
    settings: Settings,
    previous_tag: np.ndarray,
    tag: np.ndarray,
    counts: np.ndarray,
    allowed: np.ndarray,
) -> np.ndarray:
    """P(tag | previous tag) from the counts of distinct allowed pairs; zero where not allowed."""
    if settings.smoothing == "add_k":  # The others back off to the unigram, and it to a uniform.
        matrix = allowed.astype(float)
    else:
        unigram = np.bincount(tag, counts, len(allowed))
        matrix = allowed * np.where(unigram > 0, unigram, 1)  # A tag only in the dictionary.
    level = smooth_tags(settings, 1, counts, previous_tag, allowed.sum(axis=1))
    matrix *= divide(level.backoff, matrix.sum(axis=1))[:, None]
    matrix[previous_tag, tag] += level.term
    return matrix


def with_lambdas(settings: Settings, events: EventCounts) -> Settings:
    """Estimate interpolation weights, if they are wanted and not given."""
    if settings.smoothing != "interpolation" or settings.lambdas is not None:
        return settings
    if not settings.end_state:
        events = events.where(events.tag != BOUNDARY)
    return settings._replace(lambdas=_deleted_interpolation(events, settings.order))


def _deleted_interpolation(counts: EventCounts, order: int) -> tuple[float, ...]:
    """Each event votes for the order that predicts it best once it is left out (Brants, 2000)."""
    history = [counts.previous_tag, counts.earlier_tag]
    everything = np.zeros_like(counts.tag)

    def others(*columns: np.ndarray) -> np.ndarray:
        ids, _ = group(everything, *columns)
        return np.maximum(np.bincount(ids, counts.times)[ids] - 1, 0)

    left_out = [
        divide(others(*history[:n], counts.tag), others(*history[:n])) for n in range(order + 1)
    ]
    votes = np.bincount(np.argmax(left_out, axis=0), counts.times, order + 1).astype(float)
    votes[0] = max(votes[0], 1)  # Or an unseen pair of tags would be impossible.
    return tuple((votes / votes.sum()).tolist())
