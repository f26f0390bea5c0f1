"""Every estimator, through every part of scikit-learn that users put it in."""

import json
import pickle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    learning_curve,
    permutation_test_score,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks, estimator_html_repr
from sklearn.utils.validation import has_fit_parameter

import skseq
from skseq.datasets import load_sample
from skseq.preprocessing import Tokenizer, TokenNormalizer

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings(
        "ignore::DeprecationWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
    ),
]


class Case(NamedTuple):
    estimator: Any
    target: str | None  # What ``y`` holds.
    parameter: str
    values: list


def ngrams(**params):
    return skseq.NGramLanguageModel(**params)


CASES = {
    "hmm": Case(skseq.HMMTagger(), "tags", "k", [0.1, 10.0]),
    "textbook": Case(skseq.HMMTagger.textbook(), "tags", "k", [0.1, 10.0]),
    "baum_welch": Case(skseq.BaumWelchTagger(), "tags", "k", [0.1, 10.0]),
    "unsupervised": Case(
        skseq.BaumWelchTagger(n_states=3, max_iter=3, random_state=0), None, "k", [0.1, 10.0]
    ),
    "baseline": Case(skseq.MostFrequentTagBaseline(), "tags", "unknown", ["rare", "suffix"]),
    "crf": Case(skseq.CRFTagger(max_iter=3), "tags", "dropout", [0.1, 0.9]),
    "crfsuite": Case(skseq.CRFTagger(algorithm="lbfgs", max_iter=3), "tags", "c2", [0.1, 10.0]),
    "vote": Case(skseq.VotingTagger(), "tags", "crf__max_iter", [1, 2]),
    "search": Case(
        skseq.SmoothingSearchCV(skseq.HMMTagger.textbook(), {"k": [0.1, 10.0]}, cv=2),
        "tags",
        "estimator__min_count",
        [1, 2],
    ),
    "clusterer": Case(skseq.WordClusterer(), None, "n_clusters", [2, 10]),
    "ngram": Case(ngrams(), None, "k", [0.1, 10.0]),
    "classes": Case(skseq.ClassLanguageModel(10), None, "n_classes", [2, 10]),
    "cache": Case(skseq.LanguageModelMixture([ngrams()], cache=True), None, "cache", [False, True]),
    "mixture": Case(
        skseq.LanguageModelMixture([ngrams(order=1), ngrams()]),
        None,
        "weights",
        [(0.2, 0.8), (0.8, 0.2)],
    ),
    "classifier": Case(
        skseq.LanguageModelClassifier(ngrams()), "classes", "estimator__order", [1, 2]
    ),
}
# A search routes metadata, sets its output and refuses bad input as GridSearchCV does.
MODELS = [name for name in CASES if name != "search"]
for_models = pytest.mark.parametrize("case", MODELS, indirect=True)
SPANISH, ENGLISH = load_sample("es"), load_sample("en")
WORDS, TAGS = ([row for pair in zip(a[:24], b) for row in pair] for a, b in zip(SPANISH, ENGLISH))
FOLDS = KFold(2)


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]._replace(estimator=clone(CASES[request.param].estimator))


def examples(case, container="ragged"):
    X, y = WORDS, TAGS
    if container == "equal":
        X, y = [row[:3] for row in X], [row[:3] for row in y]
    y = {"tags": y, "classes": ["es", "en"] * (len(X) // 2), None: None}[case.target]
    if container == "series":  # With an index that is no position.
        index = np.arange(len(X))[::-1] + 5
        return pd.Series(X, index), y and pd.Series(y, index)
    return X, y


@pytest.fixture(params=["ragged", "equal", "series"])
def inputs(request, case):
    return examples(case, request.param)


def by_hand(estimator, X, y):
    """Each fold's fitted model and test data."""
    for folds in FOLDS.split(X):
        train, test = (
            [None if v is None else [list(v)[i] for i in fold] for v in (X, y)] for fold in folds
        )
        yield clone(estimator).fit(*train), test


def scores_by_hand(case, inputs):
    candidates = (
        clone(case.estimator).set_params(**{case.parameter: value}) for value in case.values
    )
    return np.array(
        [[model.score(*test) for model, test in by_hand(c, *inputs)] for c in candidates]
    )


def test_searches_and_curves(case, inputs):
    grid, expected = {case.parameter: case.values}, scores_by_hand(case, inputs)
    assert np.isfinite(expected).all()
    for search in (
        GridSearchCV(case.estimator, grid, cv=FOLDS),
        RandomizedSearchCV(case.estimator, grid, n_iter=2, cv=FOLDS),
    ):
        assert search.fit(*inputs).best_score_ == pytest.approx(expected.mean(axis=1).max())
        assert len(search.predict(inputs[0])) == len(WORDS)
    halving = HalvingGridSearchCV(
        case.estimator, grid, cv=2, factor=2, min_resources=24, random_state=0
    )
    assert np.isfinite(halving.fit(*inputs).cv_results_["mean_test_score"]).all()
    _, scores = validation_curve(
        case.estimator, *inputs, param_name=case.parameter, param_range=case.values, cv=FOLDS
    )
    assert scores == pytest.approx(expected)
    _, _, scores = learning_curve(case.estimator, *inputs, cv=2, train_sizes=[0.5, 1.0])
    assert np.isfinite(scores).all()


def test_cross_validation(case, inputs):
    folds = list(by_hand(case.estimator, *inputs))
    expected = pytest.approx([model.score(*test) for model, test in folds])
    assert cross_val_score(case.estimator, *inputs, cv=FOLDS) == expected
    assert cross_validate(case.estimator, *inputs, cv=FOLDS)["test_score"] == expected
    predictions = [row for model, test in folds for row in model.predict(test[0])]
    assert list(cross_val_predict(case.estimator, *inputs, cv=FOLDS)) == predictions


def test_two_workers(case):
    inputs = examples(case)
    search = GridSearchCV(case.estimator, {case.parameter: case.values}, cv=FOLDS, n_jobs=2).fit(
        *inputs
    )
    assert search.cv_results_["mean_test_score"] == pytest.approx(
        scores_by_hand(case, inputs).mean(axis=1)
    )


@for_models
def test_pipeline_with_metadata_routing(case, inputs):
    X, y = inputs
    lowered, weights = TokenNormalizer(lowercase=True).fit_transform(X), np.arange(len(X)) % 3 + 1.0
    if getattr(case.estimator, "algorithm", None) == "lbfgs":
        weights = weights % 2  # CRFsuite takes a sentence or leaves it.
    fit_weights = (
        {"sample_weight": weights} if has_fit_parameter(case.estimator, "sample_weight") else {}
    )
    alone = clone(case.estimator).fit(lowered, y, **fit_weights)
    with sklearn.config_context(enable_metadata_routing=True):
        model = case.estimator.set_score_request(sample_weight=True)
        if fit_weights:
            model.set_fit_request(sample_weight=True)
        pipeline = Pipeline([("normalize", TokenNormalizer(lowercase=True)), ("model", model)])
        pipeline.fit(X, y, **fit_weights)
        assert pipeline.score(X, y) == pytest.approx(alone.score(lowered, y))
        weighted = alone.score(lowered, y, sample_weight=weights)
        assert pipeline.score(X, y, sample_weight=weights) == pytest.approx(weighted)
        scores = cross_val_score(pipeline, X, y, cv=2, params={"sample_weight": weights})
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("output", ["default", "pandas"])
@for_models
def test_a_pipeline_can_set_its_output(case, output):
    X, y = examples(case)
    texts = list(map(" ".join, X))
    y = [["A"] * len(row) for row in Tokenizer().transform(texts)] if case.target == "tags" else y
    pipeline = make_pipeline(Tokenizer(), TokenNormalizer(), case.estimator)
    expected = clone(pipeline).fit(texts, y).score(texts, y)
    assert pipeline.set_output(transform=output).fit(texts, y).score(texts, y) == expected


@pytest.mark.parametrize("step", [skseq.MostFrequentTagBaseline(), skseq.WordClusterer(5)])
def test_features_are_named_after_a_step_that_gives_tokens(step):
    pipeline = make_pipeline(step, ngrams()).set_output(transform="pandas").fit(WORDS, TAGS)
    assert list(pipeline.transform(WORDS)) == list(pipeline.get_feature_names_out())


def test_clone_pickle_and_repr(case, inputs):
    model = case.estimator
    assert type(model).__name__ in estimator_html_repr(model)
    model.fit(*inputs)
    assert type(model).__name__ in estimator_html_repr(model)
    assert pickle.loads(pickle.dumps(model)).score(*inputs) == model.score(*inputs)
    with pytest.raises(NotFittedError):
        clone(model).predict(inputs[0])


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimator_repr",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
    ],
)
def test_the_checks_that_need_no_numeric_data(case, check):
    getattr(estimator_checks, check)(type(case.estimator).__name__, case.estimator)


@for_models
def test_a_second_fit_forgets_and_a_failed_one_does_not(case):
    X, y = examples(case)
    expected = clone(case.estimator).fit(X, y).score(X, y)
    model = case.estimator.fit(X[:10], y and y[:10]).fit(X, y)
    with pytest.raises(ValueError, match="[Ss]entence 47"):
        model.fit([*X[:-1], [None] * len(X[-1])], y)
    assert model.score(X, y) == expected


@pytest.mark.parametrize(
    "X, message",
    [
        ("el gato", "Tokenizer"),
        (["el gato", "un perro"], "Tokenizer"),
        (["el", "gato"], r"\[tokens\]"),
        ([["el"], [float("nan")]], "Sentence 1"),
        (pd.DataFrame({"word": ["el", "gato"]}), "from_frame"),
    ],
)
@for_models
def test_wrong_shapes_name_the_remedy(case, X, message):
    y = {"tags": [["A"], ["B"]], "classes": ["es", "en"], None: None}[case.target]
    with pytest.raises(ValueError, match=message):
        case.estimator.fit(X, y)
    with pytest.raises(ValueError, match=message):
        case.estimator.fit(*examples(case)).predict(X)


def test_pairs_of_word_and_tag_name_the_remedy(case):
    if case.target is None and isinstance(case.estimator, skseq.BaumWelchTagger):
        pytest.skip("with no tags to learn, the second column is only an extra one")
    y = {"tags": [["DET"], ["NOUN"]], "classes": ["es", "en"], None: None}[case.target]
    with pytest.raises(ValueError, match="from_pairs"):
        case.estimator.fit([[("el", "DET")], [("gato", "NOUN")]], y)


def check_probabilities_out_of_fold(estimator, X, y, **options):
    found = cross_val_predict(estimator, X, y, cv=FOLDS, method="predict_proba", **options)
    tags = clone(estimator).fit(X, y).classes_.tolist()
    expected = [
        pd.DataFrame(row, columns=model.classes_).reindex(columns=tags, fill_value=0).to_numpy()
        for model, test in by_hand(estimator, X, y)
        for row in model.predict_proba(test[0])
    ]
    assert [row.tolist() for row in found] == [row.tolist() for row in expected]


def test_probabilities_out_of_fold_through_other_estimators():
    tagger = skseq.MostFrequentTagBaseline()
    X, y = [["a", "b"], [], ["c"], ["a", "d"]], [[2, 1], [], None, [2, 0]]
    pipeline = make_pipeline(TokenNormalizer(), tagger)
    check_probabilities_out_of_fold(pipeline, X, y, n_jobs=2)
    check_probabilities_out_of_fold(FrozenEstimator(clone(tagger).fit(X, y)), X, y)
    check_probabilities_out_of_fold(GridSearchCV(pipeline, {}, cv=2), WORDS, TAGS)
    check_probabilities_out_of_fold(CASES["search"].estimator, WORDS, TAGS)


@pytest.mark.parametrize("routing", [False, True])
def test_probabilities_out_of_fold_are_fitted_with_their_weights(routing):
    X, y, params = [["a"]] * 4, [["A"], ["B"]] * 2, {"sample_weight": [1, 0, 0, 1]}
    tagger = skseq.MostFrequentTagBaseline()
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            tagger.set_fit_request(sample_weight=True)
        found = cross_val_predict(tagger, X, y, cv=2, method="predict_proba", params=params)
    assert np.concatenate(found).tolist() == [[0, 1], [0, 1], [1, 0], [1, 0]]


def test_a_classifier_after_a_tagger_keeps_its_own_probabilities_out_of_fold():
    tagger = FrozenEstimator(skseq.MostFrequentTagBaseline().fit(WORDS, TAGS))
    model = make_pipeline(tagger, skseq.LanguageModelClassifier(ngrams()))
    found = cross_val_predict(model, WORDS, ["es", "en"] * 24, cv=2, method="predict_proba")
    assert found.shape == (48, 2)


def test_a_permutation_test_needs_sentences_of_one_length():
    tagger = skseq.MostFrequentTagBaseline()
    X, y = examples(CASES["baseline"], "equal")
    assert permutation_test_score(tagger, X, y, cv=2, n_permutations=9)[2] == 0.1
    with pytest.raises(ValueError, match="has length .* in X but"):
        permutation_test_score(tagger, WORDS, TAGS, cv=2, n_permutations=1)


@pytest.mark.parametrize("name", [name for name in MODELS if CASES[name].target == "tags"])
class TestTaggers:
    @pytest.fixture
    def tagger(self, name):
        return clone(CASES[name].estimator)

    @pytest.mark.parametrize("wrap", [iter, tuple, np.array, pd.Series])
    def test_any_container_and_integers(self, tagger, wrap):
        X, y = [[1, 2], [3, 2]], [[10, 20], [10, 20]]
        predicted = tagger.fit(wrap(X), wrap(y)).predict(wrap(X))
        assert predicted == y and type(predicted[0][0]) is int
        assert (
            json.loads(json.dumps(predicted))
            == pd.DataFrame({"x": X}).assign(y=predicted)["y"].tolist()
        )
        assert not is_classifier(tagger)

    @pytest.mark.parametrize("container", ["ragged", "equal", "series"])
    def test_probabilities_out_of_fold_have_a_column_for_every_tag(self, name, tagger, container):
        X, y = examples(CASES[name], container)
        # Each fold lacks a tag, so columns of equal number could still mean different tags.
        rows = [["AAA", *row[1:]] if i == 0 else row for i, row in enumerate(y)]
        rows[-1] = ["ZZZ", *rows[-1][1:]]
        y = pd.Series(rows, y.index) if container == "series" else rows
        check_probabilities_out_of_fold(tagger, X, y)

    def test_empty_sentences(self, tagger):
        with pytest.raises(ValueError, match="no tokens"):
            tagger.fit([[]], [[]])
        tagger.fit([[], ["a"]], [[], ["A"]])
        assert tagger.predict([[], ["a"], []]) == [[], ["A"], []]
        assert tagger.predict([]) == []
        assert [p.shape for p in tagger.predict_proba([[], ["a"]])] == [(0, 1), (1, 1)]

    def test_lengths_must_match(self, tagger):
        with pytest.raises(ValueError, match="2 sentences but y has 1"):
            tagger.fit([["a"], ["b"]], [["A"]])
        with pytest.raises(ValueError, match="Sentence 1 has length 1 in X but 2 in y"):
            tagger.fit([["a"], ["b"]], [["A"], ["A", "B"]])

    def test_markers_are_ordinary_words(self, tagger):
        X, y = [["<s>", "<unk>", "</s>"]] * 3, [["A", "B", "C"]] * 3
        assert tagger.fit(X, y).predict(X) == y
        assert set(tagger.vocabulary_) == set(X[0])


@pytest.mark.parametrize("name", ["CRFTagger", "BaumWelchTagger", "WordClusterer"])
def test_a_generator_may_be_the_random_state(name, tmp_path):
    words, tags = (part[:30] for part in skseq.datasets.load_sample("es"))
    options = {"BaumWelchTagger": {"n_states": 5, "tol": 0.1}, "WordClusterer": {"n_clusters": 5}}

    def result(seed):
        model = getattr(skseq, name)(**options.get(name, {}))
        model.set_params(random_state=np.random.default_rng(seed))
        skseq.save(model.fit(words, tags if name == "CRFTagger" else None), tmp_path / "model")
        loaded = skseq.load(tmp_path / "model")
        assert loaded.random_state.random() == model.random_state.random()
        return np.concatenate(
            list(getattr(loaded, "predict_proba", loaded.predict)(words))
        ).tolist()

    assert result(0) == result(0) != result(1)


def test_a_generator_may_drive_sampling():
    tagger = skseq.HMMTagger().fit(*skseq.datasets.load_sample("es"))
    one, same, other = (tagger.sample(3, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert one == same != other
