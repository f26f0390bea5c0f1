"""The kernel that learns from one sentence at a time. ``adagrad`` explains the method."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._chain import backward, forward
from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch

_ANY_ORDER = {"reassoc", "contract"}  # Lets the compiler add several numbers at once.


class Examples(NamedTuple):
    """Token ``i`` has the features ``ids[starts[i] : starts[i + 1]]``, with those ``values``."""

    starts: np.ndarray
    ids: np.ndarray
    values: np.ndarray
    tags: np.ndarray
    offsets: np.ndarray
    sentence_weights: np.ndarray


class WeightTables(NamedTuple):
    """The first features have a row of ``dense``. The rest have weights for a few tags only.

    Those of feature ``f`` are ``values[starts[f] : starts[f + 1]]``, for those ``tags``.
    ``squares`` is each feature's sum of squared gradients.
    """

    dense: np.ndarray
    starts: np.ndarray
    tags: np.ndarray
    values: np.ndarray
    squares: np.ndarray


class Step(NamedTuple):
    """How to learn from a batch. An error below ``least_error`` is not worth a step."""

    rate: float
    dropout: float
    margin: float
    beam: float
    least_share: float
    least_error: float


class Room(NamedTuple):
    """Working space for one sentence.

    ``kept[ends[i] : ends[i + 1]]`` says where the features of its token ``i`` are in `Examples`.
    """

    kept: np.ndarray
    ends: np.ndarray
    scores: np.ndarray
    factors: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray
    errors: np.ndarray
    wrong_tags: np.ndarray


def room_for(examples: Examples, dense: np.ndarray) -> Room:
    """Enough working space for any of the sentences."""
    n_tokens, n_tags = np.diff(examples.offsets).max(), dense.shape[1]
    return Room(
        np.empty(np.diff(examples.starts[examples.offsets]).max(), np.uint64),
        np.zeros(n_tokens + 1, np.int64),
        np.empty(n_tags, dense.dtype),
        np.empty((n_tokens, n_tags)),
        np.empty((n_tokens, n_tags)),
        np.empty((n_tokens, n_tags)),
        np.empty(n_tags),
        np.empty(n_tags, np.uint32),
    )


@kernel
def learn(
    examples: Examples,
    batch: np.ndarray,
    weights: WeightTables,
    moves: np.ndarray,
    gradient: np.ndarray,
    room: Room,
    dice: np.ndarray,
    step: Step,
) -> float:
    """Take one step for each sentence of the batch, and return their weighted log-likelihood.

    ``moves`` has the exponentials of the transitions, whose ``gradient`` is only added up.
    ``dice`` holds the state of the random numbers from one call to the next.
    """
    log_likelihood = 0.0
    for b in range(len(batch)):
        first, stop = examples.offsets[batch[b]], examples.offsets[batch[b] + 1]
        weight = examples.sentence_weights[batch[b]]
        dice[0] = _hide_features(examples, first, stop, weights.dense, step.dropout, dice[0], room)
        true_total = _score_tokens(examples, first, stop, weights, step.margin, room)
        log_sum = forward(
            room.factors, moves, 0, stop - first, room.alpha, step.beam, step.least_share
        )
        backward(room.factors, moves, 0, stop - first, room.alpha, room.beta)
        true_total += _count_steps(examples.tags, first, stop, weight, moves, room, gradient)
        _move_weights(examples, first, stop, weight, step, room, weights)
        log_likelihood += weight * (true_total - log_sum)
    return log_likelihood


@helper
def _hide_features(
    examples: Examples,
    first: int,
    stop: int,
    dense: np.ndarray,
    dropout: float,
    dice: uint64,
    room: Room,
) -> uint64:
    """Choose the features to keep, by a linear congruential generator whose state is ``dice``."""
    n_kept = np.int64(0)
    for i in range(first, stop):
        for k in range(examples.starts[i], examples.starts[i + 1]):
            dice = dice * uint64(6364136223846793005) + uint64(1442695040888963407)
            room.kept[uint64(n_kept)] = k  # Overwritten unless it is kept: no branch to miss.
            n_kept += np.int64(dice >> uint64(32)) >= dropout * 2**32
            prefetch(dense, examples.ids[uint64(k)])
        room.ends[i - first + 1] = n_kept
    return dice


@helper(fastmath=_ANY_ORDER)
def _score_tokens(
    examples: Examples, first: int, stop: int, weights: WeightTables, margin: float, room: Room
) -> float:
    """Fill ``factors`` with exponentiated scores, and return the true tags' total score."""
    dense, scores = weights.dense, room.scores
    n_dense, n_tags = dense.shape
    true_total = 0.0
    for i in range(stop - first):
        for tag in range(n_tags):
            scores[tag] = 0
        for j in range(room.ends[i], room.ends[i + 1]):
            k = room.kept[uint64(j)]
            feature, value = examples.ids[k], examples.values[k]
            if feature < n_dense:
                for tag in range(n_tags):
                    scores[tag] += value * dense[feature, tag]
            else:
                for cell in range(weights.starts[feature], weights.starts[feature + 1]):
                    scores[weights.tags[cell]] += value * weights.values[cell]
        true_tag = examples.tags[first + i]
        scores[true_tag] -= margin
        highest = scores[0]
        for tag in range(n_tags):
            highest = scores[tag] if scores[tag] > highest else highest
        for tag in range(n_tags):
            room.factors[i, tag] = np.exp(scores[tag] - highest)
        true_total += scores[true_tag] - highest
    return true_total


@helper(fastmath=_ANY_ORDER)
def _count_steps(
    tags: np.ndarray,
    first: int,
    stop: int,
    weight: float,
    moves: np.ndarray,
    room: Room,
    gradient: np.ndarray,
) -> float:
    """Add the true steps less the expected ones to ``gradient``. Return the true ones' score."""
    factors, alpha, beta = room.factors, room.alpha, room.beta
    n_tags = edge = alpha.shape[1]
    last, true_total = stop - first - 1, 0.0
    for i in range(first, stop + 1):
        previous = tags[i - 1] if i > first else edge
        tag = tags[i] if i < stop else edge
        gradient[previous, tag] += weight
        true_total += np.log(moves[previous, tag])
    for tag in range(n_tags):
        gradient[edge, tag] -= weight * alpha[0, tag] * beta[0, tag]
        gradient[tag, edge] -= weight * alpha[last, tag] * beta[last, tag]
    for i in range(1, last + 1):
        for previous in range(n_tags):
            so_far = weight * alpha[i - 1, previous]
            if so_far > 0:
                for tag in range(n_tags):
                    onward = moves[previous, tag] * factors[i, tag] * beta[i, tag]
                    gradient[previous, tag] -= so_far * onward
    return true_total


@helper
def _move_weights(
    examples: Examples,
    first: int,
    stop: int,
    weight: float,
    step: Step,
    room: Room,
    weights: WeightTables,
) -> None:
    """Move the weights of each token's features in the direction of its errors."""
    dense, errors, wrong_tags = weights.dense, room.errors, room.wrong_tags
    n_dense, n_tags = dense.shape
    for i in range(stop - first):
        n_wrong, square = 0, 0.0
        for tag in range(n_tags):
            # A tag that went on only because none stood out is no likelier for that.
            onward = room.beta[i, tag] if room.alpha[i, tag] >= step.least_share else 1.0
            error = (tag == examples.tags[first + i]) - room.alpha[i, tag] * onward
            errors[tag] = weight * error
            if abs(error) > step.least_error:
                wrong_tags[n_wrong] = tag
                n_wrong += 1
                square += errors[tag] * errors[tag]
        if n_wrong == 0:
            continue
        for j in range(room.ends[i], room.ends[i + 1]):
            k = room.kept[uint64(j)]
            feature, value = examples.ids[k], examples.values[k]
            weights.squares[feature] += value * value * square
            size = step.rate * value / np.sqrt(weights.squares[feature])
            if feature < n_dense:
                for w in range(n_wrong):
                    dense[feature, wrong_tags[w]] += size * errors[wrong_tags[w]]
            else:
                for cell in range(weights.starts[feature], weights.starts[feature + 1]):
                    weights.values[cell] += size * errors[weights.tags[cell]]
