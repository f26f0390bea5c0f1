"""TextTagger in scikit-learn, and with bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from skseq import CRFTagger, HMMTagger, NGramLanguageModel, TextTagger, Word
from tests.test_sklearn import Case, test_the_checks_that_need_no_numeric_data  # noqa: F401
from tests.text.examples import spanish

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
TEXTS, Y = spanish(40)
EL, MAR = Word("El", "DET", 0, 2), Word("mar", "NOUN", 3, 6)


@pytest.mark.parametrize("wrap", [list, lambda rows: pd.Series(rows, np.arange(8)[::-1] + 5)])
def test_a_search_reaches_the_default_tagger(wrap):
    def by_hand(k):
        model = TextTagger(HMMTagger(k=k))
        halves = [(TEXTS[:4], Y[:4]), (TEXTS[4:], Y[4:])]
        return np.mean([model.fit(*a).score(*b) for a, b in (halves, halves[::-1])])

    model = TextTagger()
    search = GridSearchCV(model, {"tagger__k": [0.01, 100.0]}, cv=2).fit(wrap(TEXTS), wrap(Y))
    assert search.cv_results_["mean_test_score"] == pytest.approx([by_hand(0.01), by_hand(100.0)])
    assert search.best_estimator_.tagger_.k == search.best_params_["tagger__k"]
    assert model.tagger is None and model.get_params()["tagger__k"] == HMMTagger().k


def test_cross_val_predict_and_pipelines():
    model = make_pipeline(TextTagger())
    found = cross_val_predict(model, TEXTS, Y, cv=KFold(2))
    assert list(found[:4]) == model.fit(TEXTS[4:], Y[4:]).predict(TEXTS[:4])


def test_the_tagger_is_cloned_and_handed_out_as_a_copy():
    tagger = CRFTagger(max_iter=3)
    model = TextTagger(tagger).fit(iter(TEXTS), iter(Y))
    expected = model.predict(TEXTS)
    assert not hasattr(tagger, "classes_")
    assert model.tagger_.predict([[w.form for w in expected[0][0]]]) == [
        [w.tag for w in expected[0][0]]
    ]
    model.tagger_.fit([["a"]], [["A"]])
    assert model.predict(np.array(TEXTS)) == expected and "NOUN" in model.classes_


def test_clone_pickle_and_refit():
    model = TextTagger().fit(TEXTS[:2], Y[:2]).fit(TEXTS, Y)
    expected = clone(model).fit(TEXTS, Y).predict(TEXTS)
    with pytest.raises(ValueError, match="tags must be"):
        model.fit(["El"], [[[EL._replace(tag=1.5)]]])
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS) == expected
    assert "TextTagger" in estimator_html_repr(model)
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)


@pytest.fixture
def case():
    """For the one shared test that needs no sentences."""
    return Case(TextTagger(), "words", "tagger__k", [])


@pytest.mark.parametrize(
    "X, message",
    [
        ("El mar", r"Wrap a single text in a list"),
        ([["El", "mar"]], "Text 0 .* already split .* tagger_"),
        ([b"El mar"], "Text 0 .* Decode"),
        (["El mar", float("nan")], "Text 1 .* missing"),
        (pd.DataFrame({"text": ["El mar"]}), "column"),
    ],
)
def test_wrong_texts_name_the_remedy(X, message):
    with pytest.raises(ValueError, match=message):
        TextTagger().fit(X, [[[EL, MAR]]])
    with pytest.raises(ValueError, match=message):
        TextTagger().fit(["El mar"], [[[EL, MAR]]]).predict(X)


@pytest.mark.parametrize(
    "y, message",
    [
        (None, "read_paragraphs"),
        ([], "1 texts but y has 0"),
        ([[]], "no words"),
        ([None], "no words"),
        ([["DET", "NOUN"]], r"A sentence of y\[0\] is the str 'DET'"),
        ([[EL, MAR]], r"A word of y\[0\] is the str 'El'"),
        ([[[EL, ("mar", "NOUN")]]], r"A word of y\[0\] is the tuple"),
        ([[[EL, MAR._replace(end=7)]]], "'mar' of text 0 lies outside"),
        ([[[EL._replace(start=-6), MAR]]], "'El' of text 0 lies outside"),
        ([[[EL, Word("x", "X", 2, 3), MAR]]], "'x' of text 0 is blank"),
        ([[[MAR, EL]]], "'El' of text 0 is out of order"),
        ([[[EL], [EL, MAR]]], "'El' of text 0 is out of order"),
        ([[[EL, MAR._replace(form="sol")]]], "'sol' of text 0 does not match.* 3 to 6.*'mar'"),
        ([[[EL]]], "No word covers text 0 at 3, where it has 'mar'"),
        ([[[MAR]]], "No word covers text 0 at 0"),
    ],
)
def test_words_must_fit_their_text(y, message):
    with pytest.raises(ValueError, match=message):
        TextTagger().fit(["El mar"], y)
    with pytest.raises(ValueError, match=message):
        TextTagger().fit(["El mar"], [[[EL, MAR]]]).score(["El mar"], y)


@pytest.mark.parametrize("tagger", ["hmm", HMMTagger, NGramLanguageModel(), TextTagger()])
def test_the_tagger_must_be_one(tagger):
    with pytest.raises(ValueError, match="tagger must be None or a tagger"):
        TextTagger(tagger).fit(TEXTS, Y)
