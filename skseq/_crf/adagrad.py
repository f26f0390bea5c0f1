"""Our own solver: stochastic gradient ascent on the likelihood, one sentence at a time.

The gradient of log P(tags | words) has a simple form. For the weight of a feature and a tag, it is
how often they came together, less how often the model expects them to. So each token has an
*error* for each tag: 1 for the true tag, less the tag's probability from forward-backward. Each of
the token's features moves its weights a step in the direction of those errors.

Three ideas make this quick and accurate:

- AdaGrad (Duchi, Hazan and Singer, 2011) divides a feature's step by the root of its squared
  gradients so far. Rare features learn from a few examples, while common ones settle down.
- Dropout (Srivastava et al., 2014) hides some features at random. The model cannot lean on the
  word alone, so it learns from endings and neighbours too, which it needs for unknown words.
- A beam drops the tags that are already very unlikely, so the time grows with the number of tags
  and not with its square.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array, vstack
from tqdm.auto import tqdm

from skseq._chain import backward, forward
from skseq._corpus import offsets_of, ranges
from skseq._native.jit import kernel
from skseq._native.simd import prefetch

_RATE, _FIRST_SQUARES = 0.4, 1.0
_TRANSITION_RATE = 0.15
_BEAM = 1e-4
_MARGIN = 3.0
# Smaller weights change almost no tag, and they are most of the weights.
_SMALLEST_WEIGHT = 0.02
# The commonest features get a weight for every tag, until there are this many (128 MiB).
_MOST_DENSE_WEIGHTS = 1 << 25
_LEAST_COUNT = 2
# A longer sentence is learned in pieces, as it would give too few steps.
_LONGEST = 256
_TOKENS_PER_BATCH = 500
_TOKENS_IN_ALL, _PASSES = 2_000_000, (10, 25)


class Examples(NamedTuple):
    """Token ``i`` has the features ``ids[starts[i] : starts[i + 1]]``, with those ``values``."""

    starts: np.ndarray
    ids: np.ndarray
    values: np.ndarray
    tags: np.ndarray
    offsets: np.ndarray
    sentence_weights: np.ndarray


class Weights(NamedTuple):
    """The first features have a row of ``dense``. The rest have weights for a few tags only.

    Those of feature ``f`` are ``values[starts[f] : starts[f + 1]]``, for those ``tags``.
    ``squares`` is each feature's sum of squared gradients.
    """

    dense: np.ndarray
    starts: np.ndarray
    tags: np.ndarray
    values: np.ndarray
    squares: np.ndarray


class Room(NamedTuple):
    """Working space for one sentence. Token ``i`` has ``kept[ends[i] : ends[i + 1]]``."""

    kept: np.ndarray
    ends: np.ndarray
    scores: np.ndarray
    factors: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray
    errors: np.ndarray
    wrong_tags: np.ndarray


def train(
    features: csr_array,
    tags: np.ndarray,
    offsets: np.ndarray,
    n_tags: int,
    sentence_weights: np.ndarray,
    *,
    n_passes: int | None,
    dropout: float,
    random: np.random.RandomState,
    verbose: bool = False,
) -> tuple[csr_array, np.ndarray]:
    """Return the weights of features × tags, and the transitions as `skseq._chain` takes them.

    ``features`` is tokens × features, and ``tags`` has each token's tag id. Only the ratios of
    the ``sentence_weights`` matter, and none may be zero.
    """
    n_passes = n_passes or int(np.clip(_TOKENS_IN_ALL // len(tags), *_PASSES))
    features, ranks, scales = _by_frequency(features)
    examples = _examples(features, tags, offsets, sentence_weights)
    weights = _zero_weights(features, examples.tags, n_tags)
    room = room_for(examples, weights.dense)
    transitions = np.zeros((n_tags + 1, n_tags + 1))
    squares = np.full_like(transitions, _FIRST_SQUARES)

    # Transitions change once per batch. That costs tags² steps, so many tags need larger batches.
    n_sentences = len(examples.offsets) - 1
    n_batches = min(len(tags) // max(_TOKENS_PER_BATCH, 2 * n_tags) + 1, n_sentences)
    with tqdm(desc="CRF", total=n_passes, unit="pass", disable=not verbose) as progress:
        for done in range(n_passes):
            log_likelihood = 0.0
            seeds = random.randint(2**62, size=n_batches, dtype=np.int64)
            for n, batch in enumerate(np.array_split(random.permutation(n_sentences), n_batches)):
                left = 1 - (done + n / n_batches) / n_passes
                moves, gradient = np.exp(transitions), np.zeros(transitions.shape)
                options = _RATE * left, dropout, _BEAM, seeds[n], _MARGIN
                batch = batch.astype(np.int64, copy=False)
                log_likelihood += learn(examples, batch, weights, moves, gradient, room, *options)
                squares += gradient**2
                transitions += _TRANSITION_RATE * left * gradient / np.sqrt(squares)
            progress.set_postfix(loss=-log_likelihood / len(tags), refresh=False)
            progress.update()

    # When tagging, no feature is hidden, so each must count for less.
    table = _large_weights(weights, 1 - dropout)[ranks]
    table.data /= scales.repeat(np.diff(table.indptr))
    return table, transitions


def _by_frequency(features: csr_array) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Number the commonest features first, and scale values to at most 1, which the rate suits.

    Returns the new matrix, and each old feature's new number and divisor.
    """
    ids, values, scales = features.indices, features.data, np.ones(features.shape[1])
    if len(values) and max(values.max(), -values.min()) > 1:
        np.maximum.at(scales, ids, np.abs(values, dtype=float))
        values = values / scales[ids]
    counts = np.zeros(features.shape[1], np.int64)
    np.add.at(counts, ids, 1)
    ranks = np.empty(len(counts), np.int32)
    ranks[np.argsort(-counts, kind="stable")] = np.arange(len(counts))
    parts = values.astype(np.float32), ranks[ids], features.indptr.copy()
    ranked = csr_array(parts, features.shape)
    ranked.eliminate_zeros()
    return ranked, ranks, scales


def _examples(
    features: csr_array, tags: np.ndarray, offsets: np.ndarray, sentence_weights: np.ndarray
) -> Examples:
    """Cut long sentences into pieces and leave out empty ones."""
    n_pieces = -(-np.diff(offsets) // _LONGEST)
    firsts = offsets[:-1].repeat(n_pieces) + _LONGEST * ranges(np.zeros_like(n_pieces), n_pieces)
    weights = sentence_weights.repeat(n_pieces)
    return Examples(
        features.indptr.astype(np.int64),
        features.indices.astype(np.int32, copy=False).view(np.uint32),
        features.data,
        tags.astype(np.int32),
        np.append(firsts, len(tags)),
        weights / np.median(weights),
    )


def _zero_weights(features: csr_array, tags: np.ndarray, n_tags: int) -> Weights:
    """Past the dense rows, a feature has weights only for the tags that it was seen with."""
    n_tokens, n_features = features.shape
    n_dense = min(n_features, _MOST_DENSE_WEIGHTS // n_tags)
    if _LEAST_COUNT > 1:
        n_dense = min(n_dense, (np.bincount(features.indices) >= _LEAST_COUNT).sum())
    rare = np.flatnonzero(features.indices >= n_dense)
    cells = features.indices[rare], tags[features.indptr.searchsorted(rare, "right") - 1]
    seen = csr_array((np.ones(len(rare), bool), cells), (n_features, n_tags))
    return Weights(
        np.zeros((n_dense, n_tags), np.float32),
        seen.indptr.astype(np.int64),
        seen.indices.astype(np.uint32),
        np.zeros(seen.nnz, np.float32),
        np.full(n_features, _FIRST_SQUARES),
    )


def room_for(examples: Examples, dense: np.ndarray) -> Room:
    """Enough working space for any of the sentences."""
    n_tokens, n_tags = np.diff(examples.offsets).max(), dense.shape[1]
    return Room(
        np.empty(np.diff(examples.starts[examples.offsets]).max(), np.uint64),
        np.zeros(n_tokens + 1, np.int64),
        np.empty(n_tags, dense.dtype),
        *np.empty((3, n_tokens, n_tags)),
        np.empty(n_tags),
        np.empty(n_tags, np.uint32),
    )


def _large_weights(weights: Weights, scale: float) -> csr_array:
    """All the weights times ``scale`` as one sparse table, without the smallest."""
    n_dense, n_tags = weights.dense.shape
    is_large = np.abs(weights.dense) >= _SMALLEST_WEIGHT / scale
    cells = np.flatnonzero(is_large)
    dense = weights.dense.ravel()[cells], cells % n_tags, offsets_of(is_large.sum(axis=1))
    values = weights.values * (np.abs(weights.values) >= _SMALLEST_WEIGHT / scale)
    sparse = values, weights.tags, weights.starts[n_dense:]
    shapes = (n_dense, n_tags), (len(weights.squares) - n_dense, n_tags)
    table = vstack(list(map(csr_array, (dense, sparse), shapes)), "csr", float)
    table.eliminate_zeros()
    return table * scale


@kernel(fastmath={"reassoc", "contract"})
def learn(
    examples: Examples,
    batch: np.ndarray,
    weights: Weights,
    moves: np.ndarray,
    gradient: np.ndarray,
    room: Room,
    rate: float,
    dropout: float,
    beam: float,
    seed: int,
    margin: float,
) -> float:
    """Take one step for each sentence of the batch, and return their log-likelihood.

    ``moves`` has the exponentials of the transitions, whose ``gradient`` is only added up.
    """
    starts, ids, values, true_tags, offsets, sentence_weights = examples
    dense, row_starts, row_tags, row_values, squares = weights
    kept, ends, scores, factors, alpha, beta, errors, wrong_tags = room
    n_dense, n_tags = dense.shape
    edge, dice, log_likelihood = n_tags, uint64(seed), 0.0
    for b in range(len(batch)):
        first, weight = offsets[batch[b]], sentence_weights[batch[b]]
        n_tokens = offsets[batch[b] + 1] - first

        # Hide some features, by Knuth's linear congruential generator.
        n_kept = 0
        for i in range(n_tokens):
            for k in range(starts[first + i], starts[first + i + 1]):
                dice = dice * uint64(6364136223846793005) + uint64(1442695040888963407)
                kept[uint64(n_kept)] = k
                n_kept += np.int64(dice >> uint64(32)) >= dropout * 2**32
                prefetch(dense, ids[uint64(k)])
            ends[i + 1] = n_kept

        # Score each tag of each token, and find the probabilities.
        true_score = 0.0
        for i in range(n_tokens):
            for tag in range(n_tags):
                scores[tag] = 0
            for j in range(ends[i], ends[i + 1]):
                feature, value = ids[kept[uint64(j)]], values[kept[uint64(j)]]
                if feature < n_dense:
                    for tag in range(n_tags):
                        scores[tag] += value * dense[feature, tag]
                else:
                    for cell in range(row_starts[feature], row_starts[feature + 1]):
                        scores[row_tags[cell]] += value * row_values[cell]
            scores[true_tags[first + i]] -= margin
            highest = scores[0]
            for tag in range(n_tags):
                highest = scores[tag] if scores[tag] > highest else highest
            for tag in range(n_tags):
                factors[i, tag] = np.exp(scores[tag] - highest)
            true_score += scores[true_tags[first + i]] - highest
        log_sum = forward(factors, moves, 0, n_tokens, alpha, beam)
        backward(factors, moves, 0, n_tokens, alpha, beta)

        true_previous = edge
        for i in range(n_tokens):
            true_tag = true_tags[first + i]
            true_score += np.log(moves[true_previous, true_tag])
            gradient[true_previous, true_tag] += weight
            true_previous = true_tag

            n_wrong, square = 0, 0.0
            for tag in range(n_tags):
                probability = alpha[i, tag] * beta[i, tag]
                error = (tag == true_tag) - probability
                errors[tag] = weight * error
                if abs(error) > 10 * beam:
                    wrong_tags[n_wrong] = tag
                    n_wrong += 1
                    square += errors[tag] ** 2
                if probability > 0:
                    if i == n_tokens - 1:
                        gradient[tag, edge] -= weight * probability
                    if i == 0:
                        gradient[edge, tag] -= weight * probability
                    else:
                        onward = weight * factors[i, tag] * beta[i, tag]
                        for previous in range(n_tags):
                            if alpha[i - 1, previous] > 0:
                                arrival = alpha[i - 1, previous] * moves[previous, tag]
                                gradient[previous, tag] -= arrival * onward
            if n_wrong == 0:
                continue

            for j in range(ends[i], ends[i + 1]):
                feature, value = ids[kept[uint64(j)]], values[kept[uint64(j)]]
                squares[feature] += value * value * square
                step = rate * value / np.sqrt(squares[feature])
                if feature < n_dense:
                    for w in range(n_wrong):
                        dense[feature, wrong_tags[w]] += step * errors[wrong_tags[w]]
                else:
                    for cell in range(row_starts[feature], row_starts[feature + 1]):
                        row_values[cell] += step * errors[row_tags[cell]]
        gradient[true_previous, edge] += weight
        log_likelihood += weight * (true_score + np.log(moves[true_previous, edge]) - log_sum)
    return log_likelihood
