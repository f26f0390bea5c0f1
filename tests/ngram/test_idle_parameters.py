"""A parameter that can change nothing must not seem to."""

import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skseq import LanguageModelClassifier, LanguageModelMixture, NGramLanguageModel, compare, save
from tests.ngram.corpora import zipf_text

TEXT = zipf_text(60)
pytestmark = pytest.mark.filterwarnings("ignore:.* has no effect")


@pytest.fixture
def read(tmp_path):
    NGramLanguageModel().fit(TEXT).to_arpa(tmp_path / "lm.arpa")
    return NGramLanguageModel.from_arpa(tmp_path / "lm.arpa")


@pytest.mark.parametrize(
    "name, value", [("prune", (0, 1)), ("order", 2), ("min_count", 2), ("vocabulary", ["w1"])]
)
def test_an_arpa_model_refuses_a_training_parameter(read, name, value, tmp_path):
    before, path = read.get_params(), tmp_path / "out"
    read.set_params(**{name: value})
    for use in (
        lambda: read.to_arpa(path),
        lambda: save(read, path),
        lambda: read.fit(TEXT),
        lambda: clone(read).fit(TEXT),
        lambda: LanguageModelMixture([read]).fit(TEXT),
    ):
        with pytest.raises(ValueError, match=f"{name} cannot change.*ARPA.*Set it back"):
            use()
    assert not path.exists()
    read.set_params(**before | {"n_jobs": 2}).to_arpa(path)


@pytest.mark.filterwarnings("ignore")
def test_an_arpa_model_has_nothing_to_search(read):
    with pytest.raises(ValueError, match="prune has no effect on a given model"):
        GridSearchCV(read, {"prune": [None, (0, 1)]}, cv=2).fit(TEXT)


@pytest.mark.parametrize(
    "options, name, values",
    [
        ({}, "backoff", [0.1, 0.4]),
        ({"smoothing": "katz"}, "k", [0.1, 1]),
        ({"smoothing": "add_k", "order": 2}, "lambdas", [(0.5, 0.5), (0.1, 0.9)]),
        ({"k": 1}, "discount", [None, 0.5]),
        ({"vocabulary": ["w1"]}, "min_count", [1, 2]),
    ],
)
def test_a_search_over_identical_models_names_no_winner(options, name, values):
    lm, labels = NGramLanguageModel(**options), [0, 1] * 30
    for model, key in [
        (lm, name),
        (Pipeline([("lm", lm)]), f"lm__{name}"),
        (LanguageModelMixture([("lm", lm)]), f"lm__{name}"),
        (LanguageModelClassifier(lm), f"estimator__{name}"),
    ]:
        with pytest.raises(ValueError, match=f"{name} has no effect.*no winner"):
            GridSearchCV(model, {key: values}, cv=2).fit(TEXT, labels)
    with pytest.raises(ValueError, match="no winner"):
        compare([GridSearchCV(lm, {name: values})], TEXT, dev=TEXT, test=TEXT)


@pytest.mark.parametrize(
    "grid", [{"smoothing": ["add_k", "kneser_ney"], "k": [1, 2]}, {"k": [None, 1]}]
)
def test_a_parameter_that_only_the_winner_ignores_may_be_searched(grid):
    search = GridSearchCV(NGramLanguageModel(), grid, cv=2).fit(TEXT)
    assert search.best_estimator_.discounts_.shape == (3, 3)
