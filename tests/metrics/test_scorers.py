import pickle

import numpy as np
import pytest
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline

from skseq import MostFrequentTagBaseline, NGramLanguageModel, metrics
from skseq.datasets import load_sample
from skseq.metrics import get_scorer
from skseq.preprocessing import Tokenizer, TokenNormalizer

X, y = load_sample("es")
SPANS = [[{"DET": "B-NP", "NOUN": "I-NP"}.get(tag, "O") for tag in tags] for tags in y]
WEIGHTS = np.arange(len(X)) % 3
NAMES = [name for name in metrics.get_scorer_names() if "perplexity" not in name]


@pytest.mark.parametrize("name", NAMES)
def test_a_scorer_sees_through_searches_and_pipelines(name):
    steps = [
        ("case", TokenNormalizer()),
        ("none", "passthrough"),
        ("tag", MostFrequentTagBaseline()),
    ]
    scorer = pickle.loads(pickle.dumps(get_scorer(name)))
    search = GridSearchCV(
        Pipeline(steps), {"tag__k": [1]}, scoring=scorer, cv=2, error_score="raise"
    )
    search.fit(X[:300], SPANS[:300])

    plain = TokenNormalizer().transform(X)
    y_pred = MostFrequentTagBaseline().fit(plain[:300], SPANS[:300]).predict(plain[300:])
    known = {word for sentence in plain[:300] for word in sentence}
    function = {"accuracy": "token_accuracy", "f1_macro": "macro_f1", "f1_weighted": "weighted_f1"}
    expected = getattr(metrics, function.get(name, name.removeprefix("strict_")))(
        SPANS[300:],
        y_pred,
        *((plain[300:], known) if "known" in name else ()),
        **({"mode": "strict"} if "strict" in name else {}),
    )
    assert 0 < expected < 1
    assert scorer(search, X[300:], SPANS[300:]) == expected
    assert scorer(FrozenEstimator(search), X[300:], SPANS[300:]) == expected


def test_a_tagger_that_ignores_case_knows_any_casing():
    tagger = MostFrequentTagBaseline(lowercase=True).fit([["el", "gato"]], [["D", "N"]])
    assert get_scorer("known_word_accuracy")(tagger, [["El", "gato"]], [["D", "V"]]) == 0.5


@pytest.mark.parametrize("requested", [True, False])
def test_weights_are_routed_on_request(requested):
    train, test = np.arange(300), np.arange(300, len(X))
    with sklearn.config_context(enable_metadata_routing=True):
        tagger = MostFrequentTagBaseline().set_fit_request(sample_weight=False)
        scoring = {
            "asked": get_scorer("accuracy").set_score_request(sample_weight=requested),
            "weighted": get_scorer("f1_macro").set_score_request(sample_weight=True),
        }
        params = {"sample_weight": WEIGHTS}
        scores = cross_validate(tagger, X, y, cv=[(train, test)], scoring=scoring, params=params)
    weights = WEIGHTS[300:] if requested else None
    expected = tagger.fit(X[:300], y[:300]).score(X[300:], y[300:], weights)
    assert scores["test_asked"] == pytest.approx([expected])


def test_a_weighted_search_takes_several_scorers():
    scoring = {name: get_scorer(name) for name in ("accuracy", "f1_macro")}
    search = GridSearchCV(MostFrequentTagBaseline(), {"k": [0]}, scoring=scoring, refit="accuracy")
    assert search.fit(X, y, sample_weight=WEIGHTS).best_score_ > 0.5


@pytest.mark.parametrize("routing", [False, True])
def test_perplexity_scorer_gives_a_small_vocabulary_no_advantage(routing):
    texts = [" ".join(sentence) for sentence in X]
    model = make_pipeline(Tokenizer(), NGramLanguageModel(order=2))
    grid = {"ngramlanguagemodel__min_count": [10**6, 1]}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, grid, scoring=get_scorer("perplexity"), cv=2).fit(texts)
    assert search.best_index_ == 1
    perplexity = search.best_estimator_[-1].perplexity(Tokenizer().transform(texts))
    assert search.score(texts) == pytest.approx(-perplexity)


def test_wrong_name_or_model():
    with pytest.raises(ValueError, match="one of 'accuracy'"):
        get_scorer("f1")
    with pytest.raises(ValueError, match="for language models"):
        get_scorer("neg_perplexity")(MostFrequentTagBaseline().fit(X, y), X, y)
