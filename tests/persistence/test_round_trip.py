import json
import pickle

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

import skseq
from skseq import CRFTagger, MostFrequentTagBaseline, load, save
from skseq._corpus import Vocabulary
from skseq._persistence.values import ESTIMATORS
from skseq.preprocessing import Tokenizer, TokenNormalizer
from tests.persistence.make_fixtures import FIXTURES
from tests.persistence.models import MODELS, MORE, X, outputs, y


def by_save(model, path):
    save(model, path, counts=True)
    return load(path)


def by_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def by_skops(model, path):
    skops.io.dump(model, path)
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))


ROUTES = {
    "save": by_save,
    "gzip": lambda model, path: by_save(model, path.with_suffix(".gz")),
    "xz": lambda model, path: by_save(model, path.with_suffix(".xz")),
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "joblib": by_joblib,
    "skops": by_skops,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my model.skseq"


def test_every_estimator_is_storable_and_tested():
    public = {name for name in skseq.__all__ if hasattr(getattr(skseq, name), "fit")}
    assert {type(make()).__name__ for make in MODELS.values()} == set(ESTIMATORS) == public


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", MODELS)
def test_scores_are_identical_and_partial_fit_carries_on(name, route, path):
    model = MODELS[name]()
    copy = ROUTES[route](model, path)
    assert repr(copy) == repr(model) and outputs(copy) == outputs(model)
    if hasattr(model, "partial_fit"):
        assert outputs(copy.partial_fit(*MORE)) == outputs(model.partial_fit(*MORE))


@pytest.mark.parametrize("route", ROUTES)
def test_a_mapped_packed_model_stays_packed(route, path):
    save(MODELS["kneser_ney"]().shrink(bits=6), path)
    mapped = load(path, mmap_mode="r")
    expected, copy = outputs(mapped), ROUTES[route](mapped, path.with_name("copy"))
    assert outputs(copy) == expected and copy._tables.is_packed


@pytest.mark.parametrize("name", MODELS)
def test_set_params_after_fit_changes_no_score(name, path):
    model = MODELS[name]()
    expected = outputs(model)
    changes = {"k": 7.0, "order": 1, "lowercase": True, "c1": 9.0, "estimator": None}
    if name == "search":  # It has no default for None to stand for.
        changes["estimator"] = skseq.HMMTagger()
    model.set_params(**{key: changes[key] for key in changes.keys() & model.get_params().keys()})
    assert outputs(by_save(model, path)) == expected


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_saves_to_the_same_bytes(name, path):
    copy = by_save(MODELS[name](), path)
    first = path.read_bytes()
    save(copy, path, counts=True)
    assert path.read_bytes() == first


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*/*.skseq")), ids=lambda path: path.stem)
def test_files_of_earlier_releases(fixture):
    expected = json.loads(fixture.with_suffix(".json").read_text())
    model = load(fixture)
    found = outputs(model, expected.pop("sentences"))
    assert found["predict"] == expected.pop("predict")
    # The release of format 2 gave an HMM's unlikely tags their 0.004 in the wrong order.
    has_floor = isinstance(model, skseq.HMMTagger | skseq.BaumWelchTagger | skseq.VotingTagger)
    for method, scores in expected.items():
        was_wrong = has_floor and method == "predict_proba" and fixture.parent.name == "v2"
        atol = 0.004 if was_wrong else 1e-7
        np.testing.assert_allclose(found[method], scores, rtol=1e-5, atol=atol)


def test_every_model_has_a_fixture():
    assert set(MODELS) <= {path.stem for path in FIXTURES.glob("*/*.skseq")}


def through_a_parameter(value, path):
    return by_save(MODELS["baseline"]().set_params(k=value), path).k


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, 0.1, float("-inf"), float("nan"), "\ud800\0ñ", b"\xff"],
        {1: (2, [3]), "type": {"a"}, (1, 2): frozenset([4])},
        [np.float32(0.1), np.float64("inf"), np.uint64(2**63), np.True_],
        [np.arange(6).reshape(2, 3).T, np.empty((0, 2), np.float32), np.array(True)],
        np.array(["a", 1, None], object),
        [("name", MostFrequentTagBaseline(k=2)), FrozenEstimator(MODELS["baseline"]())],
    ],
)
def test_parameters_keep_their_types(value, path):
    assert repr(through_a_parameter(value, path)) == repr(value)


def test_vocabularies_random_states_and_other_byte_orders(path):
    random_state = np.random.RandomState(3)
    random_state.normal()
    values = [Vocabulary(["b", 1]), random_state, np.array([1, 2], ">i4"), np.array(["ab"])]
    vocabulary, copy, numbers, words = through_a_parameter(values, path)
    assert isinstance(vocabulary, Vocabulary) and dict(vocabulary) == {"b": 0, 1: 1}
    assert copy.normal(size=3).tolist() == random_state.normal(size=3).tolist()
    assert numbers.tolist() == [1, 2] and words.tolist() == ["ab"]


class Subclass(MostFrequentTagBaseline):
    pass


def own_features():
    return CRFTagger(features=lambda words: [{"word": word} for word in words]).fit(X, y)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (own_features, "CRFTagger's 'features'.*function.*joblib.dump"),
        (lambda: own_features().set_params(features=None), "CRFTagger's 'features'"),
        (lambda: make_pipeline(MODELS["kneser_ney"](), SVC()), "step 'svc'.*joblib.dump"),
        (lambda: make_pipeline(Tokenizer(), CRFTagger()), "not fitted"),
        (lambda: make_pipeline(Tokenizer(unit="page"), MODELS["hmm"]()), "unit must be"),
        (lambda: GridSearchCV(CRFTagger(), {}), "GridSearchCV.*best_estimator_"),
        (lambda: Subclass().fit(X, y), "not a Subclass"),
        (lambda: MODELS["baseline"]().set_params(k=[1j]), "'k', which holds the complex"),
        (lambda: "model.skseq", r"save\(estimator, path\)"),
        (CRFTagger, "not fitted"),
    ],
)
def test_what_cannot_be_stored_leaves_the_old_file(make, message, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        save(make(), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("counts", ["auto", False])
@pytest.mark.parametrize("name", MODELS)
def test_scores_do_not_need_the_counts(name, counts, path):
    model = MODELS[name]()
    save(model, path, counts=counts)
    assert outputs(load(path)) == outputs(model)


@pytest.mark.parametrize("change", [{"beam": 2}, {"decoder": "best"}, {"n_jobs": 0}])
def test_save_never_writes_what_load_would_refuse(change, path):
    path.write_text("old")
    with pytest.raises(ValueError, match=f"would not load again: {next(iter(change))}"):
        save(MODELS["hmm"]().set_params(**change), path)
    assert path.read_text() == "old"


def test_a_pipeline_of_skseq_steps(path):
    texts = [" ".join(words) for words in X]
    steps = {
        "split": make_pipeline(Tokenizer(lowercase=True), TokenNormalizer(form="NFKC")),
        "nothing": "passthrough",
        "tag": FrozenEstimator(MODELS["hmm"]()),
        "score": skseq.NGramLanguageModel(order=2),
    }
    pipeline = Pipeline(list(steps.items())).fit(texts)
    copy = by_save(pipeline, path)
    assert repr(copy) == repr(pipeline)
    assert copy.score_samples(texts).tolist() == pipeline.score_samples(texts).tolist()
