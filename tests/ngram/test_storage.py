"""The stored state of the three estimators; the file around it is tested with `save` and `load`."""

import io
import warnings

import numpy as np
import pytest
from sklearn.base import clone

from skseq import LanguageModelClassifier, LanguageModelMixture, NGramLanguageModel
from tests.ngram.corpora import assert_same_model, zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY
from tests.ngram.test_arpa import ARPA

TRAIN, TEST = zipf_text(1500), zipf_text(100, seed=1, n_words=900)


def restored(estimator, state=None):
    copy = clone(estimator)
    copy._restore_state(state or estimator._stored_state("auto"), 2)
    return copy


@pytest.mark.parametrize(
    "params",
    [
        *({"smoothing": name} for name in SMOOTHERS),
        {"lambdas": (0.1, 0.2, 0.7), "prune": (1, 2)},
        {"order": 1, "vocabulary": ["w1", "w2", 3], "open_vocabulary": False},
        {"order": 32, "max_vocabulary": 5, "discount": 0.5},
    ],
)
def test_scores_are_identical_and_partial_fit_carries_on(params):
    lm = NGramLanguageModel(**params).fit(TRAIN)
    copy = restored(lm)
    assert_same_model(copy, lm, TEST)
    assert_same_model(copy.partial_fit(TEST), clone(lm).fit(TRAIN + TEST), TEST)


def test_parameters_set_after_fit_change_nothing():
    lm = NGramLanguageModel().fit(TRAIN).set_params(order=2, k=3, min_count=9)
    assert_same_model(restored(lm), NGramLanguageModel().fit(TRAIN), TEST)


def test_arpa_models_mixtures_and_classifiers():
    read = NGramLanguageModel.from_arpa(io.StringIO(ARPA))
    assert_same_model(restored(read), read, TINY)
    mixture = LanguageModelMixture([read, NGramLanguageModel()]).fit(TRAIN)
    assert restored(mixture).score(TEST) == mixture.score(TEST)
    for labels in ["a", "b", "a"], [7, 3, 7], [True, False, True]:
        classifier = LanguageModelClassifier().fit(TINY, labels)
        assert restored(classifier).predict(TINY).tolist() == classifier.predict(TINY).tolist()


def damage(value, rng):
    if rng.random() < 0.3 or not isinstance(value, np.ndarray | bytes) or not len(value):
        return [None, 0, -1, 2, 1.5, "x", b"", [], [9], True, np.zeros(1)][rng.integers(11)]
    array = np.frombuffer(value, np.uint8).copy() if isinstance(value, bytes) else value.copy()
    if rng.random() < 0.2:
        array = array[:-1]
    else:
        array[rng.integers(len(array))] = rng.choice([0, 1, 2, 3, 7, 255])
    return array.tobytes() if isinstance(value, bytes) else array


@pytest.mark.parametrize("kind", [*SMOOTHERS, "arpa"])
def test_a_damaged_state_is_refused_or_harmless(kind):
    if kind == "arpa":
        lm = NGramLanguageModel.from_arpa(io.StringIO(ARPA))
    else:
        lm = NGramLanguageModel(smoothing=kind, prune=(0, 0, 1)).fit(TINY)
    rng, state, n_refused = np.random.default_rng(0), lm._stored_state("auto"), 0
    for name in list(state) * 20:
        try:
            with warnings.catch_warnings(action="ignore"):
                copy = restored(lm, state | {name: damage(state[name], rng)})
        except ValueError as error:
            assert str(error).startswith("its ")
            n_refused += 1
        else:
            assert not np.isnan(copy.score_samples(TINY)).any()
            assert len(copy.suggest(["el"], 2)) <= 2
    assert n_refused > 10 * len(state)
