"""Decoding a linear chain. ``scores`` is tokens × tags; ``transitions`` is previous × next tag."""

import numpy as np

from skseq._native.jit import kernel


@kernel
def viterbi(scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the tags of each sentence's best path, leaving Viterbi's table in ``scores``."""
    n_tokens, n_tags = scores.shape
    tags = np.empty(n_tokens, np.int32)
    best = np.empty(n_tags)
    for s in range(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1] - 1
        for i in range(first, last):
            for tag in range(n_tags):
                best[tag] = -np.inf
            for previous in range(n_tags):
                for tag in range(n_tags):
                    best[tag] = max(best[tag], scores[i, previous] + transitions[previous, tag])
            for tag in range(n_tags):
                scores[i + 1, tag] += best[tag]
        # Finding each step again on the way back is cheaper than keeping back-pointers.
        for i in range(last, first - 1, -1):
            tags[i], highest = 0, -np.inf
            for tag in range(n_tags):
                score = scores[i, tag] + (transitions[tag, tags[i + 1]] if i < last else 0.0)
                if score > highest:
                    tags[i], highest = tag, score
    return tags


@kernel
def forward_backward(
    factors: np.ndarray, transitions: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return forward × backward, up to a factor a token, from exponentiated scores."""
    n_tokens, n_tags = factors.shape
    result = np.zeros((n_tokens, n_tags))
    backward, ahead = np.empty(n_tags), np.empty(n_tags)
    for s in range(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1] - 1
        for i in range(first, last + 1):
            for previous in range(n_tags if i > first else 0):
                for tag in range(n_tags):
                    result[i, tag] += result[i - 1, previous] * transitions[previous, tag]
            total = 0.0
            for tag in range(n_tags):
                result[i, tag] = factors[i, tag] * (result[i, tag] if i > first else 1.0)
                total += result[i, tag]
            for tag in range(n_tags):
                result[i, tag] /= total
        for i in range(last, first, -1):
            total = 0.0
            for tag in range(n_tags):
                ahead[tag] = factors[i, tag] * (backward[tag] if i < last else 1.0)
                total += ahead[tag]
            for previous in range(n_tags):
                onward = 0.0
                for tag in range(n_tags):
                    onward += transitions[previous, tag] * ahead[tag]
                backward[previous] = onward / total
                result[i - 1, previous] *= backward[previous]
    return result
