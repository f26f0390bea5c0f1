"""Mixing models that were trained on different texts."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, load, save
from skseq.datasets import read_conllu
from tests.ngram.corpora import brown, zipf_text
from tests.ngram.oracle import SMOOTHERS


def dialect(letter, n_sentences, seed):
    """A text that shares only its commonest words with the others."""
    text = zipf_text(n_sentences, seed, n_words=3000)
    return [[word if len(word) < 3 else letter + word for word in words] for words in text]


A, B, C = dialect("a", 600, 0), dialect("b", 200, 1), dialect("c", 50, 2)
TEST = dialect("a", 60, 3) + dialect("b", 60, 4)


def words_of(*texts):
    return list(dict.fromkeys(word for text in texts for words in text for word in words))


def mixed(*members, **options):
    weights = np.full(len(members), 1 / len(members))
    return LanguageModelMixture(members, weights=weights, **options).fit(TEST)


def through_arpa(lm, folder):
    lm.to_arpa(folder / "lm.arpa")
    return NGramLanguageModel.from_arpa(folder / "lm.arpa")


@pytest.mark.parametrize("smoothing", ["witten_bell", "absolute", "interpolation", "kneser_ney"])
@pytest.mark.parametrize("options", [{"order": 1}, {"order": 4}, {"prune": (0, 1)}])
def test_a_member_is_the_model_that_lists_the_joint_vocabulary(smoothing, options, tmp_path):
    if smoothing == "interpolation":  # What is estimated may depend on the vocabulary.
        order = options.get("order", 3)
        options = options | {"lambdas": [1 / order] * order}
    elif smoothing == "kneser_ney":
        options = options | {"discount": 0.7}
    own, joint = (
        [NGramLanguageModel(smoothing=smoothing, vocabulary=v, **options).fit(X) for X in (A, B, C)]
        for v in (None, words_of(A, B, C))
    )
    beginnings = [words[:3] for words in TEST[::10]]
    a, b, c = own
    nested = LanguageModelMixture([mixed(a, b), c], weights=[2 / 3, 1 / 3]).fit([])
    for mixture in mixed(a, b, c), mixed(through_arpa(a, tmp_path), b, c), nested:
        assert mixture.score_samples(TEST) == approx(mixed(*joint).score_samples(TEST), rel=1e-5)
        expected = mixed(*joint).predict_proba(beginnings)
        np.testing.assert_allclose(mixture.predict_proba(beginnings), expected, rtol=1e-5)


KINDS = {
    **{name: lambda X, _, s=name: NGramLanguageModel(smoothing=s).fit(X) for name in SMOOTHERS},
    "cut": lambda X, _: NGramLanguageModel(min_count=2).fit(X),
    "pruned": lambda X, _: NGramLanguageModel(smoothing="katz", prune=[1]).fit(X),
    "closed": lambda X, _: NGramLanguageModel(open_vocabulary=False).fit(X),
    "cut file": lambda X, folder: through_arpa(NGramLanguageModel(min_count=2).fit(X), folder),
    "classes": lambda X, _: ClassLanguageModel(8, order=3).fit(X),
    "nested": lambda X, _: mixed(
        NGramLanguageModel(min_count=2).fit(X), ClassLanguageModel(4).fit(C)
    ),
}


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_method_gives_one_distribution(kind, cache, tmp_path):
    mixture = mixed(*(KINDS[kind](X, tmp_path) for X in (A, B)), cache=cache)
    classes = mixture.classes_.tolist()
    for context in [], ["w1"], ["w1", "w2"], TEST[0][:2], ["never"]:
        row = mixture.predict_proba([context])[0]
        assert row.min() >= 0 and row.sum() == approx(1, abs=1e-6)
        probs = [mixture.prob(word, ["<s>", *context]) for word in classes[:-1:40]]
        assert probs == approx(row[:-1:40])
        if not cache:
            top = np.sort(row[np.not_equal(classes, "<unk>")])[::-1][:3]
            assert [prob for _, prob in mixture.suggest(context, 3)] == approx(top[top > 0])
    for context in [], ["w1"]:  # These stand inside a sentence.
        assert sum(mixture.prob(word, context) for word in classes) == approx(1, abs=1e-6)
    save(mixture, tmp_path / "mixture")
    assert load(tmp_path / "mixture").score_samples(TEST) == approx(mixture.score_samples(TEST))


def test_members_with_the_same_words_are_simply_averaged():
    a, b = (NGramLanguageModel(vocabulary=words_of(C)).fit(X) for X in (A, B))
    expected = (a.predict_proba(TEST[:5]) + b.predict_proba(TEST[:5])) / 2
    assert mixed(a, b).predict_proba(TEST[:5]) == approx(expected)


def test_a_member_draws_the_words_that_it_lacks_as_often_as_it_predicts_them():
    members = [NGramLanguageModel().fit(X) for X in (C, A)]
    mixture = LanguageModelMixture(members, weights=[1, 0]).fit([])
    row, lacked = mixture.predict_proba([[]])[0], set(words_of(A)) - set(words_of(C))
    expected = sum(row[mixture.vocabulary_[word]] for word in lacked) / (1 - row[-1])
    drawn = mixture.sample(4000, max_length=1, random_state=0)
    assert expected > 0.05
    assert np.mean([not lacked.isdisjoint(words) for words in drawn]) == approx(expected, abs=0.02)


@pytest.mark.parametrize("kind", ["katz", "cut file", "classes"])
def test_a_new_word_is_not_much_less_likely_than_to_the_members(kind, tmp_path):
    members = [KINDS[kind](X, tmp_path) for X in (A, B)]
    assert mixed(*members).prob("never") > 0.3 * min(lm.prob("never") for lm in members)


def test_a_mixture_of_an_earlier_format_keeps_its_probabilities_when_saved_again(tmp_path):
    fixtures = Path(__file__).parents[1] / "persistence" / "fixtures"
    paths = list(fixtures.glob("v[12]/*mixture*.skseq"))
    assert paths
    for mixture in map(load, paths):
        save(mixture, tmp_path / "again")
        expected = mixture.predict_proba([[], ["la"]])
        np.testing.assert_array_equal(
            load(tmp_path / "again").predict_proba([[], ["la"]]), expected
        )


def test_brown_and_the_english_web_treebank(data):
    def lower(X):
        return [[word.lower() for word in words] for words in X]

    train, dev, test = (
        lower(read_conllu(data / f"en_ewt-ud-{part}.conllu.gz")[0])
        for part in ("train", "dev", "test")
    )
    members = [NGramLanguageModel(order=4).fit(X) for X in (lower(brown(data)), train)]
    assert LanguageModelMixture(members).fit(dev).perplexity(test) == approx(361.8, abs=0.1)
