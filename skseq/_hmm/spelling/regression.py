"""Kernels that fit and apply a logistic regression from a word's features to its tags."""

import numpy as np
from numpy import float32

from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch


@helper(forceinline=False)
def _softmax(weights: np.ndarray, features: np.ndarray, i: int, out: np.ndarray) -> float:
    """Write P(tag | features[i]) to ``out``, and return the largest."""
    for feature in features[min(i + 1, len(features) - 1)]:
        prefetch(weights, feature)
        prefetch(weights, feature + 1)  # A row seldom ends where a cache line does.
    for t in range(len(out)):
        out[t] = 0
    for feature in features[i]:
        if not feature:
            break
        row = weights[feature]
        for t in range(len(out)):
            out[t] += row[t]
    best, total = _largest(out), float32(0)
    for t in range(len(out)):
        # exp(x) as (1 + x / 1024) ** 1024: close enough, the same everywhere, and it vectorises.
        power = float32(1) + max(out[t] - best, float32(-20)) * float32(1 / 1024)
        for _ in range(10):
            power *= power
        out[t] = power
    for t in range(len(out)):
        total += out[t]
    for t in range(len(out)):
        out[t] *= float32(1) / total
    return float(1 / total)


@helper(fastmath=True)
def _largest(values: np.ndarray) -> float:
    largest = values[0]
    for i in range(len(values)):
        largest = values[i] if values[i] > largest else largest
    return largest


@kernel
def train(
    weights: np.ndarray,
    features: np.ndarray,
    target_starts: np.ndarray,
    target_columns: np.ndarray,
    target_shares: np.ndarray,
    n_epochs: int,
    rate: float,
    inertia: float,
) -> None:
    """Fit the weights by AdaGrad (Duchi et al., 2011), with one step size for each feature."""
    squared_errors = np.zeros(len(weights), np.float32)
    error = np.zeros(weights.shape[1], np.float32)
    for epoch in range(n_epochs):
        for i in range(len(features)):
            _softmax(weights, features, i, error)
            for j in range(target_starts[i], target_starts[i + 1]):
                error[target_columns[j]] -= target_shares[j]
            squared = float32(0)
            for t in range(len(error)):
                squared += error[t] * error[t]
            if squared < 1e-3:  # Already right: the step would not repay its time.
                continue
            progress = (epoch + i / len(features)) / n_epochs
            slowed_rate = float32(rate * (1 - progress / 2))
            for feature in features[i]:
                if not feature:
                    break
                squared_errors[feature] += squared
                step = slowed_rate / np.sqrt(float32(inertia) + squared_errors[feature])
                row = weights[feature]
                for t in range(len(error)):
                    row[t] -= step * error[t]


@kernel
def guess(
    weights: np.ndarray,
    column_tags: np.ndarray,
    kept_column: int,
    least_odds: float,
    most_guesses: int,
    features: np.ndarray,
    shapes: np.ndarray,
    priors: np.ndarray,
    emissions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return P(tag | spelling) for each word's likely tags, as sparse rows.

    Given ``priors`` and ``emissions`` of the unknown word by shape and tag, return emissions:

        P(word | tag) = P(unknown, shape | tag) · P(spelling | unknown, shape, tag)

    By Bayes' rule the last factor is in proportion to guess / prior. Its scale is the same for
    all tags, and is taken to be the largest that leaves it a probability.
    """
    starts = np.zeros(len(features) + 1, np.int32)
    tags = np.empty((most_guesses + 1) * len(features) + 1, np.int32)
    values = np.empty(len(tags), np.float64)
    p = np.zeros(weights.shape[1], np.float32)
    columns = np.empty(len(p) + 1, np.int32)
    for i in range(len(features)):
        best = _softmax(weights, features, i, p)
        least = float32(least_odds * best)
        if kept_column >= 0:
            p[kept_column] = max(p[kept_column], least)
        n = 0
        for t in range(len(column_tags)):
            columns[n] = t
            n += p[t] >= least
        while n > most_guesses:  # Drop the weakest.
            weakest = 0 if columns[0] != kept_column else 1
            for j in range(n):
                if p[columns[j]] <= p[columns[weakest]] and columns[j] != kept_column:
                    weakest = j
            n -= 1
            for j in range(weakest, n):
                columns[j] = columns[j + 1]
        first, shape, largest = starts[i], shapes[i], 0.0
        starts[i + 1] = first + n
        for g in range(first, first + n):
            tags[g], values[g] = column_tags[columns[g - first]], p[columns[g - first]]
            if len(priors):
                values[g] /= priors[shape, tags[g]]
                largest = max(largest, values[g])
        if len(priors):
            for g in range(first, first + n):
                values[g] *= emissions[shape, tags[g]] / largest
    return starts, tags, values
