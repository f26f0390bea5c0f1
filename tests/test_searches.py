"""A search never returns a model that it could not score, and never retrains a given one."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

import skseq
from skseq import (
    CRFTagger,
    HMMTagger,
    LanguageModelMixture,
    NGramLanguageModel,
    compare,
    lambda_grid,
)
from skseq import MostFrequentTagBaseline as Baseline
from skseq.datasets import load_sample
from skseq.metrics import get_scorer
from skseq.preprocessing import TokenNormalizer

pytestmark = pytest.mark.filterwarnings(
    "ignore:Scoring failed", "ignore:One or more of the", "ignore::RuntimeWarning"
)

X, y = (part[:60] for part in load_sample("es"))
GRID = {"k": [10, 0.1]}
REFUSAL = "Every candidate of this search scored NaN.*get_scorer"


class Outsider(BaseEstimator):
    """A tagger from another library, which knows nothing of the danger."""

    def __init__(self, k=1):
        self.k = k

    def fit(self, X, y):
        self.tag_ = y[0][0]
        return self

    def predict(self, X):
        return [[self.tag_] * len(sentence) for sentence in X]


def blind(estimator, grid=GRID, kind=GridSearchCV, **options):
    return kind(estimator, grid, **{"scoring": "accuracy", "cv": 2} | options)


SEARCHES = {
    "hmm": blind(HMMTagger.textbook()),
    "baseline": blind(Baseline()),
    "baum-welch": blind(skseq.BaumWelchTagger(max_iter=1)),
    "crf": blind(skseq.CRFTagger(), {}),
    "vote": blind(skseq.VotingTagger([("baseline", Baseline())]), {}),
    "language model": blind(NGramLanguageModel()),
    "around a pipeline": blind(
        make_pipeline(TokenNormalizer(), Baseline()), {"mostfrequenttagbaseline__k": [10, 0.1]}
    ),
    "in a pipeline": make_pipeline(TokenNormalizer(), blind(Baseline())),
    "processes": blind(Baseline(), n_jobs=2),
    "random": blind(Baseline(), kind=RandomizedSearchCV, n_iter=2),
    "halving": blind(Baseline(), kind=HalvingGridSearchCV),
    "several scorers": blind(Baseline(), scoring=["accuracy"], refit="accuracy"),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_without_scores_is_refused(name):
    with pytest.raises(ValueError, match=REFUSAL):
        clone(SEARCHES[name]).fit(X, y)


def test_the_refused_search_works_once_it_has_a_good_scorer():
    search = blind(Baseline(), {"unknown": ["most_frequent", "suffix"]})
    with pytest.raises(ValueError, match=REFUSAL):
        search.fit(X, y)
    search.set_params(scoring=get_scorer("accuracy")).fit(X, y)
    fresh = clone(search).fit(X, y)
    assert (search.best_params_, search.best_score_) == (fresh.best_params_, fresh.best_score_)
    assert search.predict(X) == fresh.predict(X)


@pytest.mark.parametrize("options", [{"cv": 2}, {"test": (X, y), "dev": (X, y)}])
def test_compare_gives_the_same_error_whatever_the_estimator(options):
    messages = set()
    for search in (blind(HMMTagger.textbook()), blind(Outsider())):
        for entry in (search, make_pipeline(TokenNormalizer(), search)):
            with pytest.raises(ValueError, match=REFUSAL) as caught:
                compare([entry], X, y, **options)
            messages.add(str(caught.value))
    assert len(messages) == 1


def test_a_tagger_from_parameters_is_scored_as_it_is():
    given = HMMTagger.from_parameters(**HMMTagger.textbook(k=1).fit(X[:3], y[:3]).parameters())
    expected = given.score(X, y)
    assert expected < HMMTagger.textbook(k=1).fit(X, y).score(X, y) - 0.1
    result = compare({"bare": given, "piped": make_pipeline(given)}, X, y, test=(X, y))
    assert [scores["accuracy"] for scores in result.scores.values()] == pytest.approx(
        [expected] * 2
    )
    everything = np.arange(len(X))
    assert cross_val_score(given, X, y, cv=[(everything, everything)]) == pytest.approx([expected])


def test_a_mixture_keeps_its_given_member_in_compare(tmp_path):
    NGramLanguageModel().fit(load_sample("es")[0]).to_arpa(tmp_path / "model.arpa")
    given = NGramLanguageModel.from_arpa(tmp_path / "model.arpa")
    mixture = LanguageModelMixture([given, NGramLanguageModel()])
    result = compare({"mixture": mixture, "plain": NGramLanguageModel()}, X[:40], test=X[40:])
    expected = mixture.fit(X[:40]).perplexity(X[40:])
    assert result.scores["mixture"]["perplexity"] == pytest.approx(expected)
    assert result.scores["mixture"]["unknown_rate"] == 0
    assert result.best == "mixture"


def test_every_candidate_of_the_textbook_hmm_is_another_model():
    grid = {"k": [0.01, 1.0], "lambdas": lambda_grid(2, step=0.25)}
    search = GridSearchCV(HMMTagger.textbook(), grid, cv=2).fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) >= 5  # Two tie.
    with pytest.raises(ValueError, match="lambdas must be 2"):
        HMMTagger.textbook(lambdas=(0.2, 0.3, 0.5)).fit(X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("tagger", "grid", "message"),
    [
        (HMMTagger(), {"k": [0.1, 1], "lambdas": lambda_grid(3, 0.25)}, "Give only one"),
        (HMMTagger(smoothing="witten_bell"), {"k": [0.1, 1]}, "k has no effect"),
        (HMMTagger(smoothing="add_k"), {"lambdas": lambda_grid(3, 0.25)}, "lambdas has no effect"),
        (CRFTagger(algorithm="ap", max_iter=1), {"dropout": [0.1, 0.5]}, "dropout has no effect"),
    ],
)
def test_a_search_over_one_and_the_same_tagger_has_no_winner(tagger, grid, message):
    with pytest.raises(ValueError, match=message):
        GridSearchCV(tagger, grid, cv=2).fit(X[:20], y[:20])
