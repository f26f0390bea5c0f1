"""An accent is the same to a tagger however it was typed."""

from unicodedata import normalize

import numpy as np
import pytest
from sklearn.base import clone

from skseq import BaumWelchTagger, CRFTagger, HMMTagger, MostFrequentTagBaseline, VotingTagger
from skseq.datasets import load_sample

X, y = load_sample("es")
TAGGERS = [
    BaumWelchTagger(),
    CRFTagger(max_iter=3),
    HMMTagger(),
    MostFrequentTagBaseline(unknown="suffix"),
    VotingTagger().set_params(crf__max_iter=3),
]


def in_form(form, sentences):
    return [[normalize(form, w) if isinstance(w, str) else w for w in row] for row in sentences]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("tagger", TAGGERS, ids=lambda tagger: type(tagger).__name__)
@pytest.mark.parametrize("test", [X[200:], [["Él", 7, "", "\ud800", "a\0ñ", "한국", "murió"]]])
def test_new_text_may_be_in_either_form(tagger, form, test):
    tagger = clone(tagger).fit(in_form(form, X[:200]), y[:200])
    composed, decomposed = (tagger.predict_proba(in_form(f, test)) for f in ("NFC", "NFD"))
    np.testing.assert_array_equal(np.vstack(list(composed)), np.vstack(list(decomposed)))


def test_a_tagger_that_knows_both_forms_keeps_them_apart():
    words = [["\u00e9", "e\u0301", "\u00f1"]]
    tagger = MostFrequentTagBaseline().fit(words, [["A", "B", "C"]])
    assert tagger.predict([[*words[0], "n\u0303"]]) == [["A", "B", "C", "C"]]
