"""Viterbi and forward-backward over token scores, as the textbook has them. Start reading here.

A tagging of a sentence is a path through a table that has one row per token and one column per
tag. The path collects ``scores[i, tag]`` at each token, and ``transitions[previous, tag]`` at each
step. The last row of ``transitions`` scores the first tag, and its last column scores the last::

    start ──────> DET ──────> NOUN ──────> end
                  "el"        "gato"

In an HMM these numbers are log probabilities, and in a CRF they are sums of weights. In both, a
path's probability is proportional to the exponential of its total, and -inf forbids a choice.

There are too many paths to list. But all that the rest of a sentence needs to know about a path
is the tag that it has reached. So one number per token and tag can stand for every path that ends
there: their maximum in Viterbi's algorithm, and their sum in the forward algorithm.

Sentences lie end to end: sentence ``s`` has the rows from ``offsets[s]`` up to ``offsets[s + 1]``.

See Rabiner (1989), "A tutorial on hidden Markov models and selected applications in speech
recognition", sections III and V.A.

Examples
--------
Alone, the second token prefers tag 0. But a tag is not allowed to follow itself:

>>> scores = np.log([[0.9, 0.1], [0.6, 0.4]])
>>> transitions = np.array([[-np.inf, 0, 0], [0, -np.inf, 0], [0, 0, 0]])
>>> best_tags(scores, transitions, np.array([0, 2])).tolist()
[0, 1]
>>> marginals(scores, transitions, np.array([0, 2])).round(2).tolist()
[[0.86, 0.14], [0.14, 0.86]]
"""

from collections.abc import Callable

import numpy as np

from skseq._native.jit import helper, kernel
from skseq._native.threads import in_threads

# A product of four numbers that are at least this large cannot round to zero.
_TINY = 1e-75
# The working tables of one piece of a batch stay small enough for the processor's cache.
_CELLS_AT_ONCE = 1 << 16


def best_tags(
    scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray, n_jobs: int | None = None
) -> np.ndarray:
    """Return the tags of each sentence's best path, or zeros if it has no path.

    Of equally good paths, the one whose last differing tag comes first wins.
    """
    transitions = np.array(transitions, float, order="C")
    bounds = transitions[:, :-1].min(axis=1), transitions[:, :-1].max(axis=1)

    def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        tags = np.zeros(len(scores), np.int32)
        _viterbi(scores, transitions, *bounds, offsets, np.full(scores.shape, -np.inf), tags)
        return tags

    return _in_pieces(decode, scores, offsets, np.empty(len(scores), np.int32), n_jobs)


@kernel
def _viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    worst_steps: np.ndarray,
    best_steps: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    tags: np.ndarray,
) -> None:
    """``best[i, tag]`` becomes the total of the best path that gives token ``i`` this tag."""
    n_tags = edge = scores.shape[1]
    for s in range(len(offsets) - 1):
        first, stop = offsets[s], offsets[s + 1]
        for i in range(first, stop):
            if i == first:
                for tag in range(n_tags):
                    best[i, tag] = transitions[edge, tag]
            else:
                # Every tag can be reached with this total, so a path that falls short is skipped.
                sure = -np.inf
                for previous in range(n_tags):
                    sure = max(sure, best[i - 1, previous] + worst_steps[previous])
                for previous in range(n_tags):
                    so_far = best[i - 1, previous]
                    if so_far > -np.inf and so_far + best_steps[previous] >= sure:
                        for tag in range(n_tags):
                            best[i, tag] = max(best[i, tag], so_far + transitions[previous, tag])
            for tag in range(n_tags):
                best[i, tag] += scores[i, tag]

        # Finding each step again on the way back is cheaper than keeping back-pointers.
        following = edge
        for i in range(stop - 1, first - 1, -1):
            highest = -np.inf
            for tag in range(n_tags):
                total = best[i, tag] + transitions[tag, following]
                if total > highest:
                    tags[i], highest = tag, total
            if highest == -np.inf:
                break
            following = tags[i]


def marginals(
    scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray, n_jobs: int | None = None
) -> np.ndarray:
    """Return each token's probability of each tag, or zeros if its sentence has no path.

    Multiplying probabilities is much quicker than adding them up as logarithms. But a tag that
    falls far behind would round to zero, although later tokens might rule out all the others.
    A sentence in which that could happen is done again in logarithms.
    """
    transitions = np.array(transitions, float, order="C")
    moves = _exponentials(transitions, axis=None)
    has_tiny_move = ((moves < _TINY) & (transitions > -np.inf)).any()

    def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        factors = _exponentials(scores, axis=1)
        is_tiny = (factors < _TINY) & (scores > -np.inf)
        alpha, beta = np.zeros(scores.shape), np.zeros(scores.shape)
        _forward_backward(factors, moves, offsets, alpha, beta)
        is_tiny |= (alpha < _TINY) & (alpha > 0)
        if has_tiny_move or is_tiny.any():
            at_risk = np.flatnonzero(is_tiny.any(axis=1) | has_tiny_move)
            for s in np.unique(offsets.searchsorted(at_risk, "right") - 1):
                rows = slice(offsets[s], offsets[s + 1])
                alpha[rows], beta[rows] = _marginals_in_logs(scores[rows], transitions), 1
        return alpha * beta

    return _in_pieces(decode, scores, offsets, np.empty(scores.shape), n_jobs)


@helper(fastmath={"reassoc", "contract"})
def forward(
    factors: np.ndarray,
    moves: np.ndarray,
    first: int,
    stop: int,
    alpha: np.ndarray,
    beam: float,
    least_share: float,
) -> float:
    """Return the log of the sum over a sentence's paths, from exponentiated scores.

    ``alpha[i, tag]`` becomes the sum over the paths that give token ``i`` this tag. Each row is
    scaled to sum to 1, and its row of ``factors`` is scaled alike, ready for `backward`.

    A tag with less than ``beam`` times the best one's sum is dropped, which saves its work at the
    next token, as in Pal, Sutton and McCallum's sparse forward-backward (2006). So is one with
    under ``least_share`` of the total, unless it is the best. With both at 0, the sums are exact.
    """
    n_tags = edge = factors.shape[1]
    log_sum = 0.0
    for i in range(first, stop):
        for tag in range(n_tags):
            alpha[i, tag] = moves[edge, tag] if i == first else 0.0
        if i > first:
            for previous in range(n_tags):
                so_far = alpha[i - 1, previous]
                if so_far > 0:
                    for tag in range(n_tags):
                        alpha[i, tag] += so_far * moves[previous, tag]
        if i == stop - 1:
            for tag in range(n_tags):
                factors[i, tag] *= moves[tag, edge]
        total = highest = 0.0
        for tag in range(n_tags):
            alpha[i, tag] *= factors[i, tag]
            total += alpha[i, tag]
            highest = alpha[i, tag] if alpha[i, tag] > highest else highest
        if not total > 1e-305:
            return -np.inf
        least = max(beam * highest, least_share * total)
        leader = 0
        if highest < least:  # No tag stands out. One must go on, and not all that tie with it.
            while alpha[i, leader] < highest:
                leader += 1
        for tag in range(n_tags):
            factors[i, tag] /= total
            alpha[i, tag] = alpha[i, tag] / total if alpha[i, tag] >= least else 0.0
        if highest < least:
            alpha[i, leader] = highest / total
        log_sum += np.log(total)
    return log_sum


@helper(fastmath={"reassoc", "contract"})
def backward(
    factors: np.ndarray,
    moves: np.ndarray,
    first: int,
    stop: int,
    alpha: np.ndarray,
    beta: np.ndarray,
) -> None:
    """After `forward`, make ``beta[i, tag]`` the sum over the ways to finish from this tag.

    Then a tag's probability is ``alpha[i, tag] * beta[i, tag]``, and that of a step is
    ``alpha[i - 1, previous] * moves[previous, tag] * factors[i, tag] * beta[i, tag]``.
    """
    n_tags = factors.shape[1]
    for i in range(stop - 1, first - 1, -1):
        for tag in range(n_tags):
            onward = 0.0
            if alpha[i, tag] > 0:
                if i == stop - 1:
                    onward = 1.0
                else:
                    for later in range(n_tags):
                        onward += moves[tag, later] * factors[i + 1, later] * beta[i + 1, later]
            beta[i, tag] = onward


@kernel
def _forward_backward(
    factors: np.ndarray, moves: np.ndarray, offsets: np.ndarray, alpha: np.ndarray, beta: np.ndarray
) -> None:
    for s in range(len(offsets) - 1):
        if forward(factors, moves, offsets[s], offsets[s + 1], alpha, 0.0, 0.0) > -np.inf:
            backward(factors, moves, offsets[s], offsets[s + 1], alpha, beta)


def _marginals_in_logs(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """One sentence's marginals. The backward sums are the forward sums of its mirror image."""
    before = _log_sums(scores, transitions)
    after = _log_sums(scores[::-1].copy(), transitions.T.copy())[::-1]
    shares = _exponentials(before + scores + after, axis=1)
    return shares / shares.sum(axis=1, keepdims=True).clip(1)


@kernel
def _log_sums(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The log of the sum over the paths that arrive at each cell, before its own score."""
    n_tokens, n_tags = scores.shape
    sums = np.empty((n_tokens, n_tags))
    for tag in range(n_tags):
        sums[0, tag] = transitions[n_tags, tag]
    for i in range(1, n_tokens):
        highest = -np.inf
        for tag in range(n_tags):
            total = -np.inf
            for previous in range(n_tags):
                so_far = sums[i - 1, previous] + scores[i - 1, previous]
                total = np.logaddexp(total, so_far + transitions[previous, tag])
            sums[i, tag], highest = total, max(highest, total)
        if highest > -np.inf:  # Keeping the numbers near zero keeps their last digits.
            for tag in range(n_tags):
                sums[i, tag] -= highest
    return sums


def _exponentials(scores: np.ndarray, axis: int | None) -> np.ndarray:
    """Exponentiate, scaled so that the largest along ``axis`` is 1 unless all are 0."""
    highest = scores.max(axis, keepdims=True)
    return np.exp(scores - np.where(highest > -np.inf, highest, 0))


def _in_pieces(
    decode: Callable[[np.ndarray, np.ndarray], np.ndarray],
    scores: np.ndarray,
    offsets: np.ndarray,
    result: np.ndarray,
    n_jobs: int | None,
) -> np.ndarray:
    """Fill ``result`` with ``decode(scores, offsets)``, a few sentences at a time."""
    offsets = np.asarray(offsets, np.int64)

    def task(first: int, stop: int) -> None:
        rows = slice(offsets[first], offsets[stop])
        piece = np.require(scores[rows], float, ["C", "W"])
        result[rows] = decode(piece, offsets[first : stop + 1] - offsets[first])

    in_threads(task, offsets, n_jobs, max(_CELLS_AT_ONCE // scores.shape[1], 1))
    return result
