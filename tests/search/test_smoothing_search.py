"""SmoothingSearchCV is held to GridSearchCV, which fits every candidate afresh."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skseq import (
    CRFTagger,
    HMMTagger,
    LabeledFolds,
    MostFrequentTagBaseline,
    NGramLanguageModel,
    SmoothingSearchCV,
    compare,
    lambda_grid,
    load,
    save,
)
from skseq.datasets import load_sample
from skseq.metrics import get_scorer, token_accuracy
from skseq.preprocessing import Tokenizer, TokenNormalizer
from tests.ngram.corpora import peak_memory, zipf_text
from tests.ngram.oracle import SMOOTHERS

X, y = (rows[:60] for rows in load_sample("es"))
SPANS = [["B-N" if tag == "NOUN" else "O" for tag in tags] for tags in y]
WEIGHTS, GROUPS = np.arange(60) % 4 * 0.7, np.arange(60) % 7
K, LAMBDAS = {"k": [0.01, 0.3, 2.0]}, {"lambdas": lambda_grid(3, step=0.25)}
BAD_K = {"k": [0.1, -1, 1.0]}
LM, TEXTBOOK = NGramLanguageModel(), HMMTagger.textbook()
ATTRIBUTES = "best_index_", "best_params_", "best_score_", "n_splits_", "multimetric_"

# Values for every parameter. Some make a fit fail, alone or together.
VALUES = {
    NGramLanguageModel: {
        "order": [1, 2, 3, 4],
        "smoothing": ["auto", *SMOOTHERS],
        "k": [None, 0, 0.1, 3, -1],
        "lambdas": [None, (0.2, 0.3, 0.5), (0, 0, 1), (0.6, 0.4)],
        "discount": [None, 0, 0.7, 1],
        "backoff": [None, 0.1, 0.9],
        "min_count": [1, 2, 10**6],
        "max_vocabulary": [None, 30],
        "vocabulary": [None, ["el", "la", ".", "nunca vista"]],
        "open_vocabulary": [True, False],
        "prune": [None, (0, 1), (1,)],
        "n_jobs": [None, 2],
        "verbose": [0],
    },
    HMMTagger: {
        "order": [1, 2],
        "smoothing": ["auto", "add_k", "interpolation", "witten_bell"],
        "k": [None, 0, 0.1, 3, -1],
        "lambdas": [None, (0.2, 0.3, 0.5), (0.9, 0.1, 0), (0.6, 0.4)],
        "spelling": [True, False],
        "lexicalize": [True, False],
        "min_count": [1, 3],
        "end_state": [True, False],
        "beam": [0, 0.0005, 0.9],
        "decoder": ["viterbi", "posterior"],
        "constraints": [None, "auto", "bio"],
        "tag_dictionary": [None, {"el": ["O"], "nuevo": ["B-M"]}],
        "n_jobs": [None, 2],
    },
    MostFrequentTagBaseline: {
        "k": [0, 1, -1],
        "unknown": ["most_frequent", "rare", "suffix"],
        "lowercase": [False, True],
    },
}


def run(kind, estimator, grid, data, options, params):
    """The fitted search or its error, and the opening words of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = kind(estimator, grid, **{"cv": 3} | options).fit(*data, **params)
        except (ValueError, TypeError, IndexError) as error:
            found = error
    return found, sorted(
        opening(each.message) for each in caught if each.category is not RuntimeWarning
    )


def opening(message):
    line = str(message).strip().splitlines()[0].replace("SmoothingSearchCV", "GridSearchCV")
    return type(message).__name__, line[:60]


def assert_same(estimator, grid, *data, params=None, **options):
    (theirs, their_warnings), (ours, our_warnings) = (
        run(kind, estimator, grid, data, options, params or {})
        for kind in (GridSearchCV, SmoothingSearchCV)
    )
    if isinstance(theirs, Exception):
        assert opening(ours) == opening(theirs)
        return ours
    assert our_warnings == their_warnings
    assert_same_results(ours, theirs)
    return ours


def assert_same_results(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for name, column in theirs.cv_results_.items():
        if name.startswith("param"):
            assert repr(ours.cv_results_[name]) == repr(column)
        elif not name.endswith("_time"):
            np.testing.assert_array_equal(ours.cv_results_[name], column, strict=True)
    for name in (*ATTRIBUTES, "best_estimator_", "scorer_"):
        assert repr(getattr(ours, name, "none")) == repr(getattr(theirs, name, "none"))


def grids(kind):
    def some_values(names):
        lists = {
            name: st.lists(st.sampled_from(VALUES[kind][name]), min_size=1, max_size=3)
            for name in names
        }
        return st.fixed_dictionaries(lists)

    names = st.lists(st.sampled_from(list(VALUES[kind])), max_size=2, unique=True)
    # Without two ways to smooth there would be nothing to share.
    smoothing = st.sampled_from([n for n in ("k", "lambdas", "smoothing") if n in VALUES[kind]])
    grid = st.builds(
        lambda others, name: others | {name: VALUES[kind][name]},
        names.flatmap(some_values),
        smoothing,
    )
    return grid | st.lists(grid | names.flatmap(some_values), min_size=2, max_size=2)


@pytest.mark.parametrize("kind", VALUES)
def test_the_random_grids_cover_every_parameter(kind):
    assert set(VALUES[kind]) == set(kind().get_params())


@settings(max_examples=50)
@given(grid=grids(NGramLanguageModel), with_train=st.booleans())
def test_any_grid_of_a_language_model(grid, with_train):
    text = [*X[:30], [], ["<s>", "el", "<unk>", 7, "</s>"], *X[:4]]
    assert_same(LM, grid, text, cv=2, return_train_score=with_train)


@pytest.mark.parametrize("tagger", [HMMTagger(), TEXTBOOK, MostFrequentTagBaseline()], ids=repr)
@settings(max_examples=15)
@given(data=st.data(), has_gaps=st.booleans(), has_weights=st.booleans())
def test_any_grid_of_a_tagger(tagger, data, has_gaps, has_weights):
    grid, tags = data.draw(grids(type(tagger))), data.draw(st.sampled_from([y, SPANS]))[:30]
    if has_gaps:
        tags = [None, [None, *tags[1][1:]], *tags[2:24], *[None] * 6]
    params = {"sample_weight": WEIGHTS[:30]} if has_weights else {}
    assert_same(tagger, grid, X[:30], tags, cv=LabeledFolds(2), params=params)


@pytest.mark.parametrize("n_states", [2, 70])
def test_settings_that_the_counts_settle_are_not_shared(n_states):
    rng, states = np.random.default_rng(0), np.arange(140).repeat(100) % n_states
    runs = [(states % 5 + rng.integers(3, size=len(states))).tolist() for _ in range(3)]
    ways = ["auto", "witten_bell", "add_k", "interpolation"]
    for smoothing in ways, ways[::-1]:
        grid, scorer = (
            {"smoothing": smoothing},
            lambda hmm, X, y: hmm.score_samples([X[0][:300]])[0],
        )
        found = assert_same(HMMTagger(), grid, runs, [states.tolist()] * 3, scoring=scorer)
        assert len(set(found.cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize("cut", [{}, {"prune": (1, 1, 2)}, {"min_count": 2, "prune": (0, 1)}])
def test_every_smoother_after_cutting_and_pruning(smoothing, cut):
    lm, grid = NGramLanguageModel(order=4, **cut), {"smoothing": ["kneser_ney", smoothing]}
    assert_same(lm, grid, zipf_text(300), scoring=get_scorer("perplexity"))


def failing(*args):
    raise ValueError("no score")


def two_scores(model, X, y):
    return {"a": model.score(X, y), "b": -len(X)}


def plain_accuracy(y_true, y_pred):
    return token_accuracy(y_true, y_pred)


SEVERAL = {"f1": get_scorer("f1_macro"), "new": get_scorer("unknown_word_accuracy")}
OPTIONS = [
    {},
    {"scoring": get_scorer("sentence_accuracy"), "return_train_score": True},
    {"scoring": make_scorer(plain_accuracy)},
    {"scoring": make_scorer(token_accuracy)},
    {"scoring": "accuracy"},
    {"scoring": ["accuracy", "f1_macro"], "refit": False},
    {"scoring": "no such name"},
    {"scoring": lambda *args: "text"},
    {"scoring": failing, "error_score": 0.5},
    {"scoring": failing, "error_score": "raise"},
    {"scoring": SEVERAL},
    {"scoring": SEVERAL, "refit": False},
    {"scoring": SEVERAL, "refit": "new", "return_train_score": True},
    {"scoring": SEVERAL | {"plain": make_scorer(plain_accuracy)}, "refit": "plain"},
    {"scoring": SEVERAL | {"bad": make_scorer(failing)}, "refit": "f1"},
    {"scoring": SEVERAL, "refit": lambda results: 2},
    {"scoring": two_scores},
    {"scoring": two_scores, "refit": "a"},
    {"refit": False},
    {"refit": lambda results: 9},
    {"refit": lambda results: "first"},
    {"error_score": -1},
    {"error_score": "raise"},
    {"error_score": "rise"},
    {"n_jobs": "all"},
    {"cv": 1},
    {"cv": []},
    {"cv": [(GROUPS > 1, GROUPS <= 1)]},
    {"cv": KFold(2, shuffle=True, random_state=0)},
]


@pytest.mark.parametrize("params", [{}, {"sample_weight": WEIGHTS}], ids=["plain", "weighted"])
@pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "-".join(each))
def test_options_warnings_and_errors(options, params):
    assert_same(TEXTBOOK, BAD_K, X, y, params=params, **options)


@pytest.mark.parametrize("grid", [{"k": [-1, -2]}, {"k": []}, {"k": 1}, {"kay": [1, 2]}, [], {}])
def test_grids_that_give_no_choice(grid):
    assert_same(LM, grid, X)


@pytest.mark.parametrize("bad", [["el gato"] * 9, [*X[:8], ["el", None]], pd.DataFrame({"a": X})])
def test_bad_sentences(bad):
    assert isinstance(assert_same(LM, K, bad, error_score="raise"), ValueError)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_groups_and_weights_reach_those_who_ask(routing, piped):
    with sklearn.config_context(enable_metadata_routing=routing):
        model, scorer, name = clone(TEXTBOOK), get_scorer("accuracy"), "sample_weight"
        if routing:
            model.set_fit_request(sample_weight="learning")
            scorer.set_score_request(sample_weight=True)
        params = {"groups": GROUPS} | {"learning" if routing else "m__" * piped + name: WEIGHTS}
        params |= {name: WEIGHTS[::-1].tolist()} if routing else {}
        model = Pipeline([("n", TokenNormalizer()), ("m", model)]) if piped else model
        grid, options = {"m__" * piped + "k": K["k"]}, {"cv": GroupKFold(3), "scoring": scorer}
        found = assert_same(model, grid, X, y, params=params, **options)
        assert found.n_splits_ == 3
        assert isinstance(assert_same(model, grid, X, y, params={"odd": 1}, **options), Exception)


def test_containers_and_tokens_with_columns():
    pa, index = pytest.importorskip("pyarrow"), np.arange(60)[::-1]
    for wrap in tuple, pa.array, lambda rows: pd.Series(rows, index):
        assert assert_same(TEXTBOOK, K, wrap(X), wrap(y)).best_score_ > 0
        assert assert_same(LM, K, wrap(X)).best_score_ < 0
    assert assert_same(LM, K, np.arange(60).reshape(20, 3) % 7).best_score_ < 0
    assert assert_same(TEXTBOOK, K, [[(w, len(w)) for w in row] for row in X], y).best_score_ > 0


def test_pipelines_and_models_that_share_nothing():
    steps = [("t", Tokenizer()), ("skip", "passthrough"), ("n", TokenNormalizer()), ("m", LM)]
    grid = [{"n__lowercase": [False, True], "m__k": K["k"]}, {"t__unit": ["char"]}]
    texts = list(map(" ".join, X))
    found = assert_same(Pipeline(steps), grid, texts, return_train_score=True)
    assert found.best_estimator_.memory is None
    grid = [{"m": [TEXTBOOK, MostFrequentTagBaseline()], "m__k": K["k"]}, {"m__max_iter": [1, 2]}]
    assert assert_same(Pipeline([("m", CRFTagger())]), grid, X, y).best_score_ > 0
    assert assert_same(Ridge(), {"alpha": [1, 9]}, np.c_[GROUPS, WEIGHTS], GROUPS).best_index_ == 0


@pytest.mark.parametrize("model", [LM, HMMTagger(), MostFrequentTagBaseline()], ids=repr)
@pytest.mark.parametrize("piped", [False, True])
def test_more_ways_to_smooth_read_the_training_text_no_more_often(model, piped):
    readings = []

    class Id(int):
        def __hash__(self):
            readings.append(self)
            return int(self)

    ids = [[Id(1), 2, 3]] * 6
    model = Pipeline([*[("f", FunctionTransformer(lambda X: X[:]))] * piped, ("m", model)])

    def n_readings(kind, n):
        readings.clear()
        grid = {"m__k": np.linspace(0.1, 1, n)}
        kind(model, grid, cv=2, scoring=lambda *args: 0, refit=False).fit(ids, [[0, 1, 1]] * 6)
        return len(readings)

    assert n_readings(SmoothingSearchCV, 9) == n_readings(GridSearchCV, 1) > 0


def test_memory_grows_with_neither_candidates_nor_folds():
    def peak(n_candidates, n_folds):
        folds = [(np.arange(5000), np.arange(5000, 5500))] * n_folds
        search = SmoothingSearchCV(LM, {"k": np.linspace(0.1, 1, n_candidates)}, cv=folds)
        return peak_memory(lambda: search.set_params(refit=False).fit(text))

    text = zipf_text(5500, n_words=5000)
    peak(2, 1)
    assert peak(12, 4) < 1.3 * peak(2, 1)


def test_two_workers_and_nested_cross_validation():
    assert_same(LM, [K, LAMBDAS, {"order": [1, 2]}], X, n_jobs=2, pre_dispatch=2)
    theirs, ours = (kind(TEXTBOOK, K, cv=2) for kind in (GridSearchCV, SmoothingSearchCV))
    assert cross_val_score(ours, X, y).tolist() == cross_val_score(theirs, X, y).tolist()


@pytest.mark.parametrize("verbose", [0, 1, 2, 3, 10])
def test_progress_has_the_same_lines(verbose, capsys):
    def lines(kind):
        kind(LM, K, cv=2, verbose=verbose).fit(X)
        return sorted(
            re.findall(r"^Fitting.*|^\[CV.*\] \w+|k=\d.\d", capsys.readouterr().out, re.M)
        )

    assert lines(SmoothingSearchCV) == lines(GridSearchCV)


@pytest.mark.filterwarnings("ignore")
def test_a_search_without_a_winner_is_refused_and_the_last_result_stays():
    search = SmoothingSearchCV(TEXTBOOK, K, cv=2).fit(X, y)
    expected = search.predict(X), search.best_score_
    with pytest.raises(ValueError, match="Every candidate of this search scored NaN"):
        search.set_params(scoring="accuracy").fit(X, y)
    assert (search.predict(X), search.best_score_) == expected
    assert not hasattr(search.set_params(scoring=None, refit=False).fit(X, y), "best_estimator_")
    with pytest.raises(ValueError, match="k has no effect with smoothing='katz'"):
        SmoothingSearchCV(NGramLanguageModel(smoothing="katz"), K).fit(X)
    given_model = HMMTagger.from_parameters({0: 1}, {0: {0: 1}}, {0: {"a": 1}})
    with pytest.raises(ValueError, match="on a given model"):
        SmoothingSearchCV(given_model, K, cv=2).fit([["a"]] * 4, [[0]] * 4)


@pytest.mark.parametrize(
    "tags", [y, y[:20] + [None] * 20 + y[40:], None], ids=["all", "some", "no"]
)
@pytest.mark.parametrize("with_dev", [False, True])
def test_in_a_comparison(tags, with_dev):
    def part(start, stop):
        return X[start:stop], tags and tags[start:stop]

    model = LM if tags is None else TEXTBOOK
    searches = {"grid": GridSearchCV(model, K, cv=2), "ours": SmoothingSearchCV(model, K, cv=2)}
    searches["piped"] = make_pipeline(FunctionTransformer(), searches["ours"])
    held_out = {"dev": part(40, 50), "test": part(50, 60)} if with_dev else {"cv": 2}
    result = compare(searches, *part(0, 40), **held_out)
    assert result.best_params["ours"] == result.best_params["piped"] == result.best_params["grid"]
    assert len({scores[result.measure] for scores in result.scores.values()}) == 1


def test_in_the_plots():
    pytest.importorskip("matplotlib").use("Agg")
    from matplotlib import pyplot

    from skseq import plot

    search = SmoothingSearchCV(HMMTagger(), LAMBDAS, cv=2).fit(X, y)
    assert str(search.best_params_["lambdas"]) in plot.lambda_simplex(search).get_title()
    drawn = (plot.transition_matrix(each).images[0] for each in (search, search.best_estimator_))
    np.testing.assert_array_equal(*(image.get_array() for image in drawn))
    pyplot.close("all")


@pytest.mark.parametrize("refit", ["f1", False])
def test_saving_keeps_the_results_and_no_template_s_words(refit, tmp_path):
    template, path = clone(TEXTBOOK).fit([["hunter2"]], [["A"]]), tmp_path / "search"
    cv, grid = LabeledFolds(KFold(2, shuffle=True, random_state=0)), [K, {"lambdas": [(0.5, 0.5)]}]
    search = SmoothingSearchCV(template, grid, scoring=SEVERAL, refit=refit, cv=cv).fit(X, y)
    save(search, path)
    assert b"hunter2" not in path.read_bytes()
    assert_same_results(load(path), search)
    assert_same_results(load(path).fit(X, y), search)
    assert not refit or load(path).score(X, y) == search.score(X, y)
    with pytest.raises(ValueError, match="'cv', which holds the GroupKFold.*number of folds"):
        save(search.set_params(cv=GroupKFold(2)), path)
