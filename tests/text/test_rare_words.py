"""A saved TextTagger gives away no word that its tagger cut."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skseq import HMMTagger, TextTagger, VotingTagger, load, save
from skseq._text.characters import Characters
from skseq._text.keys import are_in
from skseq._text.spelling import Spelling
from skseq.preprocessing import TokenNormalizer
from tests.text.examples import paragraphs, spanish

TEXTS, Y = spanish(100)
CUT = HMMTagger(min_count=5)
TAGGERS = {
    "hmm": CUT,
    "vote": VotingTagger([("a", CUT), ("b", HMMTagger(min_count=9))]),
    "pipeline": make_pipeline(TokenNormalizer(lowercase=False), CUT),
}
# Each has the name under five times in any one spelling.
USES = {
    "word": ["Vino|{0}|~.", "{0}|~,|sal|del=de+el|mar|~."] * 2,
    "cases": ["Vino|{0}|~.", "Vino|{1}|~.", "Ya|{1}le={1}+el|~."] * 2 + ["Vino|{0}|~."] * 2,
    "contraction": ["Sal|de{0}=de+{0}|~.", "Sal|{0}l={0}+el|~."] * 2,
    "rule": ["Sal|{0}caminándolo={0}+caminándolo|~.", "Sal|{0}escribiéndolo={0}+escribiéndolo|~."],
    "no spaces": ["{0}|~我|~们|~喜|~欢|~看|~书|~。"] * 3,
}


def fitted(tagger, use, name, unlabelled=()):
    texts, y = paragraphs([each.format(name, name.upper()) for each in USES[use]], 1)
    y = [*Y, *y, *[None] * len(unlabelled)]
    return TextTagger(tagger).fit([*TEXTS, *texts, *unlabelled], y)


def splitting_state(model):
    """All that is stored, but for the tagger."""
    state = model._stored_state("auto") | {"tagger": None}
    return {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in state.items()}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("tagger", TAGGERS)
def test_neither_a_cut_word_nor_its_key_is_in_the_file(tagger, use, tmp_path):
    save(fitted(TAGGERS[tagger], use, "Zorblat"), tmp_path / "model")
    assert b"zorblat" not in (tmp_path / "model").read_bytes().lower()
    state = load(tmp_path / "model")._state
    key = Spelling(Characters.read(["Zorblat"])).key(np.array([1]), np.array([8]))
    assert not are_in(key, state.lexicon.tokens) and not are_in(key, state.tokens.habits.whole)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("unlabelled", [[], TEXTS[:1]])
def test_another_word_in_its_place_gives_the_same_model(use, unlabelled):
    """So no key, of the word or of a piece of it, can tell which word it was."""
    one, other = (fitted(CUT, use, name, unlabelled) for name in ("Жукова", "Шмелиц"))
    assert splitting_state(one) == splitting_state(other)


@pytest.mark.parametrize("use", USES)
def test_a_vote_cuts_what_all_its_members_cut(use):
    vote = VotingTagger([("a", TAGGERS["pipeline"]), ("b", HMMTagger(min_count=9, order=1))])
    expected, found = (fitted(tagger, use, "Zorblat") for tagger in (CUT, vote))
    assert splitting_state(found) == splitting_state(expected)


def test_a_frozen_tagger_is_asked_too():
    tagger = FrozenEstimator(fitted(CUT, "contraction", "Zorblat").tagger_)
    assert "Zorblat" not in repr(splitting_state(fitted(tagger, "contraction", "Zorblat")))


def test_common_words_and_contractions_stay():
    [[words]] = fitted(CUT, "word", "Zorblat").predict(["Zorblat salió DEL mar."])
    assert [word.form for word in words] == ["Zorblat", "salió", "DE", "EL", "mar", "."]


@pytest.mark.parametrize(
    "tagger",
    [
        make_pipeline(TokenNormalizer(), HMMTagger()),
        make_pipeline(TokenNormalizer(), "passthrough", HMMTagger(min_count=2)),
        VotingTagger([("a", CUT), ("b", make_pipeline(TokenNormalizer(), HMMTagger()))]),
    ],
)
def test_a_tagger_that_cuts_nothing_changes_nothing(tagger):
    expected, found = (TextTagger(each).fit(TEXTS[:5] * 2, Y[:5] * 2) for each in (None, tagger))
    assert splitting_state(found) == splitting_state(expected)
