"""Our own solver: stochastic gradient ascent on the likelihood, one sentence at a time.

The gradient of log P(tags | words) has a simple form. For the weight of a feature and a tag, it is
how often they came together, less how often the model expects them to. So each token has an
*error* for each tag: 1 for the true tag, less the tag's probability from forward-backward. Each of
the token's features moves its weights a step in the direction of those errors.

Four ideas make this quick and accurate:

- AdaGrad (Duchi, Hazan and Singer, 2011) divides a feature's step by the root of its squared
  gradients so far. Rare features learn from a few examples, while common ones settle down.
- Dropout (Srivastava et al., 2014) hides some features at random. The model cannot lean on the
  word alone, so it learns from endings and neighbours too, which it needs for unknown words.
- The true tag's score is lowered by a margin while training (Gimpel and Smith, 2010). So the model
  goes on learning from a token until it is clearly right, and not only just right.
- A beam drops the tags that are already very unlikely, so once the model has learned a little, the
  time grows with the number of tags and not with its square.
"""

import numpy as np
from scipy.sparse import csr_array, vstack
from tqdm.auto import tqdm

from skseq._corpus import offsets_of, ranges
from skseq._crf.counted import Tables, TrainingSet, counted_transitions
from skseq._crf.gradient import Examples, Step, WeightTables, learn, room_for

# These were chosen on development data in five languages. Both rates fall to 0 as training goes on.
_RATE, _TRANSITION_RATE, _FIRST_SQUARES = 0.5, 0.3, 1.0
_MARGIN, _SHARPNESS, _SHARPNESS_PER_BEAM = 4.0, 0.65, 20
_BEAM_PER_TAG, _LEAST_ERROR = 2e-5, 2e-3
# Smaller weights change almost no tag, and they are most of the weights.
_SMALLEST_WEIGHT = 0.02
# The commonest features get a weight for every tag, until there are this many (128 MiB).
_MOST_DENSE_WEIGHTS = 1 << 25
# By default there are as many passes as score this many tokens × tags, within these limits.
_SCORES_IN_ALL, _FEWEST_PASSES, _MOST_PASSES = 40_000_000, 12, 25
# A longer sentence is learned in pieces, as it would give too few steps.
_LONGEST = 256
_MANY_TAGS, _MOST_STEPS_PER_TOKEN = 1000, 400_000
_TOKENS_PER_BATCH, _STEPS_PER_CALL = 500, 200_000_000


def train(
    data: TrainingSet,
    *,
    n_passes: int | None,
    dropout: float,
    random: np.random.RandomState,
    caution: float = 1.0,
    verbose: bool = False,
) -> Tables:
    """Return the weights of features × tags, and the transitions as `skseq._chain` takes them.

    ``caution`` is as `caution_for` gives it. The margin, the beam and the size of the steps all
    shrink as it grows.
    """
    features, tags, n_tags = data.features, data.tags, data.n_tags
    if n_passes is None:
        n_passes = min(max(_SCORES_IN_ALL // (len(tags) * n_tags), _FEWEST_PASSES), _MOST_PASSES)
    counts = np.zeros(features.shape[1], np.int64)
    np.add.at(counts, features.indices, 1)
    features, ranks, scales = _by_frequency(features, counts)
    examples = _examples(data._replace(features=features))
    weights = _zero_weights(features, counts, examples.tags, n_tags)
    room = room_for(examples, weights.dense)
    transitions = np.zeros((n_tags + 1, n_tags + 1))
    squares, beam = np.full_like(transitions, _FIRST_SQUARES), _BEAM_PER_TAG * n_tags
    if caution > 1:  # Small steps would take too long to make a change of tag costly enough.
        transitions = (1 - 1 / caution) * counted_transitions(data)
    # No token of a long run can be clearly right by itself, and its errors all point one way.
    rate, margin = _RATE / np.sqrt(caution), _MARGIN / caution
    # Until some tags stand out, the beam drops none. With thousands, that would take too long.
    least_share = n_tags / _MOST_STEPS_PER_TOKEN if n_tags > _MANY_TAGS else 0.0
    step = Step(rate, float(dropout), margin, beam / caution, least_share, _LEAST_ERROR)

    # Transitions change once per batch. That costs tags² steps, so many tags need larger batches.
    n_sentences = len(examples.offsets) - 1
    n_batches = min(len(tags) // max(_TOKENS_PER_BATCH, 2 * n_tags) + 1, n_sentences)
    # Ctrl-C is heard only between calls of the kernel.
    n_pieces = len(tags) // n_batches * n_tags**2 // _STEPS_PER_CALL + 1
    with tqdm(desc="CRF", total=n_passes, unit="pass", disable=not verbose) as progress:
        for done in range(n_passes):
            log_likelihood = 0.0
            seeds = random.randint(2**62, size=n_batches, dtype=np.int64)
            for n, batch in enumerate(np.array_split(random.permutation(n_sentences), n_batches)):
                left = 1 - (done + n / n_batches) / n_passes
                moves, gradient = np.exp(transitions), np.zeros(transitions.shape)
                step = step._replace(rate=rate * left)
                dice = seeds[n : n + 1].view(np.uint64)
                for piece in np.array_split(batch, min(n_pieces, len(batch))):
                    arrays = weights, moves, gradient, room, dice
                    log_likelihood += learn(examples, piece, *arrays, step)
                squares += gradient**2
                transitions += _TRANSITION_RATE * left * gradient / np.sqrt(squares)
            progress.set_postfix(loss=-log_likelihood / len(tags), refresh=False)
            progress.update()

    # When tagging, no feature is hidden, so each must count for less.
    table = _large_weights(weights, 1 - dropout, _SMALLEST_WEIGHT / caution)[ranks]
    # The margin makes the model too sure of itself, unless a narrow beam has kept it from pushing
    # unlikely tags down. Scaling every weight mends the probabilities, and changes no best path.
    sharpness = min(_SHARPNESS + _SHARPNESS_PER_BEAM * beam, 1.1) ** (1 / caution)
    table.data *= (sharpness / scales).repeat(np.diff(table.indptr))
    return table, sharpness * transitions


def _by_frequency(
    features: csr_array, counts: np.ndarray
) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Number the commonest features first, and scale values to at most 1, which the rate suits.

    Returns the new matrix, and each old feature's new number and divisor.
    """
    ids, values, scales = features.indices, features.data, np.ones(features.shape[1])
    if len(values) and max(values.max(), -values.min()) > 1:
        np.maximum.at(scales, ids, np.abs(values, dtype=float))
        values = values / scales[ids]
    ranks = np.empty(len(counts), np.int32)
    ranks[np.argsort(-counts, kind="stable")] = np.arange(len(counts))
    parts = values.astype(np.float32), ranks[ids], features.indptr.copy()
    ranked = csr_array(parts, features.shape)
    ranked.eliminate_zeros()
    return ranked, ranks, scales


def _examples(data: TrainingSet) -> Examples:
    """Cut long sentences into pieces and leave out empty ones."""
    features, tags, offsets, _, sentence_weights = data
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


def _zero_weights(
    features: csr_array, counts: np.ndarray, tags: np.ndarray, n_tags: int
) -> WeightTables:
    """A feature that is rare has weights only for the tags that it was seen with."""
    n_features = features.shape[1]
    n_dense = min(int((counts > 1).sum()), _MOST_DENSE_WEIGHTS // n_tags)
    rare = np.flatnonzero(features.indices >= n_dense)
    cells = features.indices[rare], tags[features.indptr.searchsorted(rare, "right") - 1]
    seen = csr_array((np.ones(len(rare), bool), cells), (n_features, n_tags))
    return WeightTables(
        np.zeros((n_dense, n_tags), np.float32),
        seen.indptr.astype(np.int64),
        seen.indices.astype(np.uint32),
        np.zeros(seen.nnz, np.float32),
        np.full(n_features, _FIRST_SQUARES),
    )


def _large_weights(weights: WeightTables, scale: float, smallest: float) -> csr_array:
    """All the weights times ``scale`` as one sparse table, without the smallest."""
    n_dense, n_tags = weights.dense.shape
    is_large = np.abs(weights.dense) >= smallest / scale
    cells = np.flatnonzero(is_large)
    dense = weights.dense.ravel()[cells], cells % n_tags, offsets_of(is_large.sum(axis=1))
    values = weights.values * (np.abs(weights.values) >= smallest / scale)
    sparse = values, weights.tags, weights.starts[n_dense:]
    shapes = (n_dense, n_tags), (len(weights.squares) - n_dense, n_tags)
    table = vstack(list(map(csr_array, (dense, sparse), shapes)), "csr", float)
    table.eliminate_zeros()
    return table * scale
