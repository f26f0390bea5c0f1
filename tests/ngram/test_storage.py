"""What the three estimators store: all that they need, and nothing that they cut."""

import io
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skseq import (
    ClassLanguageModel,
    LanguageModelClassifier,
    LanguageModelMixture,
    NGramLanguageModel,
    load,
    save,
)
from skseq._persistence.archive import FORMAT_VERSION
from tests.ngram.corpora import assert_same_model, zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY
from tests.ngram.test_arpa import ARPA

TRAIN, TEST = zipf_text(1500), zipf_text(100, seed=1, n_words=900)


def restored(estimator, state=None):
    copy = clone(estimator)
    copy._restore_state(state or estimator._stored_state(True), FORMAT_VERSION)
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


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skseq"


def through_a_file(model, path, **options):
    save(model, path, **options)
    return load(path)


SECRET = [*TRAIN, ["w1", "hunter2", "w2"]]
CUTS = [
    {"min_count": 3},
    {"max_vocabulary": 50, "open_vocabulary": False},
    {"vocabulary": ["w9", "never seen", "w1", "w2", "w3"]},
    {"prune": (1, 1, 2)},
    {"min_count": 2, "prune": (0, 1)},
]


def answers(lm):
    contexts = [], ["w1"], ["nada"], ["w2", "w1"], ["<s>"], ["w3", "w1", "w2"]
    return {
        "classes": lm.classes_.tolist(),
        "score": lm.score(TEST),
        "features": lm.transform(TEST).tolist(),
        "raw": [lm.prob(w, h, normalize=False) for w in ("w1", "w9", "w77") for h in contexts],
        "suggestions": lm.suggest(["w1"]),
        "estimates": [np.asarray(getattr(lm, n, 0)).tolist() for n in ("discounts_", "lambdas_")],
    }


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_a_file_holds_only_what_the_model_kept_and_gives_the_same_answers(smoothing, cut, path):
    lm = NGramLanguageModel(smoothing=smoothing, **cut).fit(SECRET)
    loaded = through_a_file(lm, path)
    first = path.read_bytes()
    assert b"hunter2" not in first
    assert answers(loaded) == answers(lm)
    for order in 1, 3:
        ours, theirs = loaded.count_matrix(order), lm.count_matrix(order)
        assert ours.rows == theirs.rows and not (ours.values != theirs.values).nnz
    with pytest.raises(ValueError, match="counts=True"):
        loaded.partial_fit(TINY)
    save(loaded, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("cut", [{"max_vocabulary": 5}, {"min_count": 5, "prune": (0, 5)}])
def test_a_small_model_has_a_small_file(cut, path):
    lm = NGramLanguageModel(order=5, **cut).fit(TRAIN)
    save(lm, path, counts=True)
    full = path.stat().st_size
    save(lm, path)
    assert path.stat().st_size < full / 3


def test_counts_are_kept_always_or_never_on_request(path):
    cut = NGramLanguageModel(min_count=2).fit(SECRET)
    assert "hunter2" in through_a_file(cut, path, counts=True).partial_fit(SECRET).vocabulary_
    whole = NGramLanguageModel().fit(TRAIN)
    assert "gato" in through_a_file(whole, path).partial_fit(TINY).vocabulary_
    loaded = through_a_file(whole, path, counts=False)
    assert answers(loaded) == answers(whole)
    for call in loaded.count_matrix, lambda: loaded.partial_fit(TINY):
        with pytest.raises(ValueError, match="counts=True"):
            call()
    assert not clone(loaded).__sklearn_is_fitted__()


def test_a_mixture_stores_no_cut_word_and_each_member_once(path):
    given = NGramLanguageModel(min_count=2).fit(SECRET)
    save(given, path)
    size = path.stat().st_size
    inner = LanguageModelMixture([NGramLanguageModel(order=1, prune=[1])])
    mixture = LanguageModelMixture([("given", given), inner]).fit([*TEST, ["hunter3"]])
    loaded = through_a_file(mixture, path)
    assert b"hunter" not in path.read_bytes() and path.stat().st_size < 1.5 * size
    assert answers(loaded) == answers(mixture)
    assert answers(through_a_file(mixture.set_params(estimators=[]), path)) == answers(loaded)


def test_loaded_models_of_one_text_mix_as_they_did(path):
    models = [NGramLanguageModel(**cut).fit(SECRET) for cut in CUTS]
    loaded = [through_a_file(lm, path) for lm in models]
    ours, theirs = (LanguageModelMixture(each).fit(TEST) for each in (loaded, models))
    assert answers(ours) == answers(theirs)


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("smoothing", ["kneser_ney", "add_k", "stupid_backoff"])
def test_a_classifier_stores_no_cut_word(smoothing, cut, path):
    template = NGramLanguageModel(smoothing=smoothing, **cut).fit(SECRET)
    labels = np.minimum(np.arange(len(SECRET)) % 100, 2)
    classifier = LanguageModelClassifier(template).fit(SECRET, labels)
    for counts in "auto", False:
        loaded = through_a_file(classifier, path, counts=counts)
        assert b"hunter2" not in path.read_bytes()
        assert (loaded.predict_proba(TEST) == classifier.predict_proba(TEST)).all()
        assert answers(loaded.estimators_[0]) == answers(classifier.estimators_[0])


def test_later_tuning_cannot_change_a_saved_model(path, monkeypatch):
    for name in "interpolation", "kneser_ney", "absolute", "katz":
        lm = NGramLanguageModel(smoothing=name).fit(TINY * 3)
        save(lm, path)
        with monkeypatch.context() as patch:
            patch.setattr("skseq._ngram.training.tuning._MAX_ITERATIONS", 1)
            patch.setattr("skseq._ngram.training.tuning._FALLBACK", 0.3)
            assert clone(lm).fit(TINY * 3).score(TINY) != lm.score(TINY)
            assert load(path).score(TINY) == lm.score(TINY)


def test_an_arpa_model_survives_cloning_also_after_saving(path):
    read = NGramLanguageModel.from_arpa(io.StringIO(ARPA))
    for model in read, through_a_file(read, path):
        assert_same_model(clone(model).fit(TRAIN), read, TINY)


def damage(value, rng):
    if rng.random() < 0.3 or not isinstance(value, np.ndarray | bytes) or not len(value):
        return [None, 0, -1, 2, 1.5, "x", b"", [], [9], True, np.zeros(1)][rng.integers(11)]
    array = np.frombuffer(value, np.uint8).copy() if isinstance(value, bytes) else value.copy()
    if rng.random() < 0.2:
        array = array[:-1]
    else:
        array[rng.integers(len(array))] = rng.choice([0, 1, 2, 3, 7, 255])
    return array.tobytes() if isinstance(value, bytes) else array


@pytest.mark.parametrize("counts", ["auto", True])
@pytest.mark.parametrize("kind", [*SMOOTHERS, "arpa"])
def test_a_damaged_state_is_refused_or_harmless(kind, counts):
    if kind == "arpa":
        lm = NGramLanguageModel.from_arpa(io.StringIO(ARPA))
    else:
        lm = NGramLanguageModel(smoothing=kind, prune=(0, 0, 1)).fit(TINY)
    rng, state, n_refused = np.random.default_rng(0), lm._stored_state(counts), 0
    for name in list(state) * 20:
        try:
            with warnings.catch_warnings(action="ignore"):
                copy = restored(lm, state | {name: damage(state[name], rng)})
        except ValueError as error:
            assert str(error).startswith("its ")
            n_refused += 1
        else:
            assert not np.isnan(copy.score_samples(TINY)).any()
            assert copy.prob("el", normalize=False) >= 0
            assert len(copy.suggest(["el"], 2)) <= 2
    assert n_refused > 8 * len(state)


@pytest.mark.parametrize(
    "cut", [{"min_count": 2}, {"max_vocabulary": 50}, {"vocabulary": [f"w{i}" for i in range(50)]}]
)
@pytest.mark.parametrize("options", [{}, {"open_vocabulary": False}, {"prune": (0, 1)}, {"k": 1}])
def test_no_kind_of_model_saves_a_word_that_it_cut(cut, options, path):
    def model():
        return NGramLanguageModel(**cut, **options)

    text, labels = [*TRAIN, ["w1", "hunter2"]], np.arange(len(TRAIN) + 1) % 2
    other = model().fit([*TEST, ["hunter3"]])
    kinds = [
        model().fit(text),
        model().partial_fit(text[-9:]).partial_fit(text[:-9]),
        through_a_file(model().fit(text), path, counts=True),
        LanguageModelMixture([model(), FrozenEstimator(other)]).fit(text),
        LanguageModelMixture([LanguageModelMixture([model(), other])], cache=True).fit(text),
        LanguageModelMixture([model().fit(text), ClassLanguageModel(3).fit(TRAIN)]).fit(text),
        LanguageModelClassifier(model()).fit(text, labels),
        LanguageModelClassifier(model().fit(text)).fit(text, labels).estimators_[len(TRAIN) % 2],
    ]
    for kind in kinds:
        save(kind, path)
        assert b"w1\0" in path.read_bytes() and b"hunter" not in path.read_bytes()
