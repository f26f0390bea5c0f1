"""A saved tagger gives away no word that ``min_count`` cut."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skseq import HMMTagger, VotingTagger, load, save
from skseq.datasets import load_sample
from skseq.preprocessing import TokenNormalizer

X, y = load_sample("es")
CUT = HMMTagger(min_count=5)


def fitted(tagger, name):
    """There is enough text for word classes, and the name is common enough to get one."""
    words = X * 3 + [["Vino", name, "."]] * 4
    return clone(tagger).fit(words, y * 3 + [["VERB", "PROPN", "PUNCT"]] * 3 + [None])


@pytest.mark.parametrize(
    "tagger",
    [
        CUT,
        VotingTagger([("a", CUT), ("b", HMMTagger(min_count=5, order=1))]),
        VotingTagger([("a", make_pipeline(TokenNormalizer(), CUT))]),
    ],
)
def test_no_part_of_the_file_has_the_word(tagger, tmp_path):
    model = fitted(tagger, "Zenobia")
    save(model, tmp_path / "model")
    assert b"zenobia" not in (tmp_path / "model").read_bytes().lower()
    assert load(tmp_path / "model").predict(X) == model.predict(X)


def test_the_hashed_spelling_features_cannot_confirm_a_guess():
    guesses = [["Vino", "Ξψζφω", "."]], [["Vino", "Ωφζψξ", "."]]
    right, wrong = (fitted(CUT, "Ξψζφω").predict_proba(guess)[0] for guess in guesses)
    np.testing.assert_array_equal(right, wrong)


def test_with_its_counts_a_model_goes_on_as_if_it_was_never_saved(tmp_path):
    model, more = fitted(CUT, "Zenobia"), ([["Zenobia"]] * 2, [["PROPN"]] * 2)
    save(model, tmp_path / "model", counts=True)
    models = load(tmp_path / "model").partial_fit(*more), model.partial_fit(*more)
    np.testing.assert_array_equal(*(each.predict_proba([["zenobia"]])[0] for each in models))
