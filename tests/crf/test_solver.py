"""The solver against brute force over every path, and against finite differences of that."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.special import logsumexp

from skseq._chain import best_tags, marginals
from skseq._crf import adagrad
from skseq._crf.counted import TrainingSet
from skseq._crf.gradient import Examples, Step, WeightTables, learn, room_for

N_FEATURES, N_DENSE, N_TAGS = 5, 3, 3
# The last two features have weights for some tags only.
PATTERN = np.array([[1, 1, 1]] * N_DENSE + [[1, 0, 1], [0, 1, 0]], bool)


def log_likelihood(features, tags, weights, transitions, margin):
    scores = features @ weights - margin * np.eye(N_TAGS)[tags]

    def total(path):
        steps = sum(transitions[step] for step in pairwise([-1, *path, -1]))
        return scores[range(len(path)), path].sum() + steps

    return total(tags) - logsumexp(
        [total(path) for path in product(range(N_TAGS), repeat=len(tags))]
    )


@pytest.mark.parametrize(("weight", "margin"), [(1.0, 0.0), (2.5, 1.5)])
@pytest.mark.parametrize("n_tokens", [1, 2, 4])
def test_likelihood_and_gradient(n_tokens, weight, margin):
    random = np.random.RandomState(n_tokens)
    features = random.normal(size=(n_tokens, N_FEATURES)).astype(np.float32)
    features *= random.rand(*features.shape) < 0.8
    tags = random.randint(N_TAGS, size=n_tokens).astype(np.int32)
    weights = random.normal(size=PATTERN.shape).astype(np.float32) * PATTERN
    transitions = random.normal(size=(N_TAGS + 1, N_TAGS + 1))

    def objective(flat):
        table = np.zeros(PATTERN.shape)
        table[PATTERN], steps = np.split(flat, [PATTERN.sum()])
        return weight * log_likelihood(features, tags, table, steps.reshape(4, 4), margin)

    rows, sparse = csr_array(features), csr_array(PATTERN & (np.arange(5) >= N_DENSE)[:, None])
    examples = Examples(
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.uint32),
        rows.data,
        tags,
        np.array([0, n_tokens]),
        np.array([weight]),
    )
    # A rate that cancels the root of these huge squares makes the step equal to the gradient.
    parameters = WeightTables(
        weights[:N_DENSE].copy(),
        sparse.indptr.astype(np.int64),
        sparse.indices.astype(np.uint32),
        weights[N_DENSE:][PATTERN[N_DENSE:]],
        np.full(N_FEATURES, 1e12),
    )
    step = Step(rate=1e6, dropout=0.0, margin=margin, beam=0.0, least_share=0.0, least_error=0.0)
    gradient, room = np.zeros(transitions.shape), room_for(examples, parameters.dense)
    found = learn(
        examples,
        np.array([0]),
        parameters,
        np.exp(transitions),
        gradient,
        room,
        np.zeros(1, np.uint64),
        step,
    )

    before = np.concatenate([weights[PATTERN], transitions.ravel()])
    moved = np.concatenate([parameters.dense.ravel(), parameters.values]) - weights[PATTERN]
    assert found == pytest.approx(objective(before), abs=1e-5)
    expected = approx_fprime(before, objective)
    np.testing.assert_allclose(np.concatenate([moved, gradient.ravel()]), expected, atol=1e-5)


def train(features, tags, offsets, n_tags, weights=None):
    weights = np.ones(len(offsets) - 1) if weights is None else weights
    options = {"n_passes": None, "dropout": 0.0, "random": np.random.RandomState(0)}
    return adagrad.train(
        TrainingSet(csr_array(features), tags, offsets, n_tags, weights), **options
    )


@pytest.mark.parametrize("most_dense", [0, 6, 1000])
@pytest.mark.parametrize("scale", [1, 1e9])
def test_any_share_of_dense_weights_and_any_scale_is_learned(most_dense, scale, monkeypatch):
    monkeypatch.setattr(adagrad, "_MOST_DENSE_WEIGHTS", most_dense)
    tags, offsets = np.random.RandomState(0).randint(3, size=700), np.array([0, 0, 100, 700, 700])
    features = np.eye(3)[(tags + 1) % 3] * scale
    weights, transitions = train(features, tags, offsets, 3)
    assert best_tags(features @ weights, transitions, offsets).tolist() == tags.tolist()


def test_transitions_alone_are_learned():
    tags, offsets = np.tile([2, 0, 1], 200), np.arange(0, 601, 6)
    weights, transitions = train(np.ones((600, 1)), tags, offsets, 3)
    scores = np.ones((9, 1)) @ weights
    assert best_tags(scores, transitions, np.array([0, 9])).tolist() == [2, 0, 1] * 3


@pytest.mark.parametrize("heavier", [0, 1])
def test_the_heavier_sentences_win(heavier):
    tags = np.tile([0, 1], 50)
    found = train(np.ones((100, 1)), tags, np.arange(101), 2, np.where(tags == heavier, 3e40, 1e40))
    assert marginals(found[0].toarray(), found[1], np.array([0, 1]))[0, heavier] > 0.7
