"""Integer tokens, which every text file turns into words."""

import numpy as np
import pytest
from pytest import approx

from skseq import (
    ClassLanguageModel,
    LanguageModelClassifier,
    LanguageModelMixture,
    NGramLanguageModel,
    load,
    save,
)
from skseq._command.main import main
from tests.ngram.corpora import assert_same_model, write_text, zipf_text

TRAIN, TEST = (
    [[int(word[1:]) - 3 for word in sentence] for sentence in text]
    for text in (zipf_text(300), zipf_text(40, seed=1, n_words=900))
)


def as_text(X):
    return [list(map(str, sentence)) for sentence in X]


def answers(lm, X):
    word, context = X[0][0], X[1][:1]
    return np.concatenate(
        [
            lm.score_samples(X),
            lm.score_samples(X[:1]),
            lm.predict_proba(X[:5]).ravel(),
            [lm.score(X), lm.unknown_rate(X), lm.prob(word, context), lm.suggest(context)[0][1]],
        ]
    )


@pytest.fixture(params=["arpa", "text", "saved"])
def from_file(request, tmp_path):
    path = tmp_path / "file"
    if request.param == "arpa":
        NGramLanguageModel().fit(TRAIN).to_arpa(path)
        return NGramLanguageModel.from_arpa(path)
    lm = NGramLanguageModel().fit_files(write_text(path, as_text(TRAIN)))
    if request.param == "text":
        return lm
    save(lm, path)
    return load(path)


def test_a_model_from_a_file_takes_the_integers(from_file):
    lm = NGramLanguageModel().fit(TRAIN)
    assert answers(from_file, TEST) == approx(answers(lm, TEST), rel=1e-5)
    assert answers(from_file, [*map(np.array, TEST)]) == approx(answers(lm, TEST), rel=1e-5)
    assert from_file.predict(TEST).tolist() == list(map(str, lm.predict(TEST)))
    ours, theirs = (model.advance(model.start(), TEST[0])[0] for model in (from_file, lm))
    assert ours == approx(theirs, rel=1e-5)


def test_a_mixture_takes_an_id_and_its_digits_for_one_word(from_file):
    other = NGramLanguageModel(order=2).fit(TEST)
    expected = LanguageModelMixture([NGramLanguageModel().fit(TRAIN), other], weights=[0.5, 0.5])
    mixture = LanguageModelMixture([from_file, other], weights=[0.5, 0.5]).fit([])
    for X in TEST, as_text(TEST):
        assert answers(mixture, X) == approx(answers(expected.fit([]), TEST), rel=1e-5)


@pytest.mark.parametrize(
    "lm",
    [
        NGramLanguageModel(min_count=2),
        ClassLanguageModel(5),
        LanguageModelMixture([NGramLanguageModel()], cache=True),
    ],
)
def test_a_model_of_integers_takes_their_text(lm, tmp_path, capsys):
    lm.fit(TRAIN)
    assert answers(lm, as_text(TEST)).tolist() == answers(lm, TEST).tolist()
    save(lm, tmp_path / "lm")
    main(["score", str(tmp_path / "lm"), str(write_text(tmp_path / "ids", as_text(TEST)))])
    found = [float(row.split("\t")[0]) for row in capsys.readouterr().out.splitlines()]
    assert found == approx([lm.perplexity([sentence]) for sentence in TEST], rel=1e-4)


def test_training_joins_the_ids_of_a_file_with_integers(tmp_path):
    path = write_text(tmp_path / "ids", as_text(TRAIN[:200]))
    grown = NGramLanguageModel().fit_files(path).partial_fit(TRAIN[200:])
    assert grown.score(TEST) == NGramLanguageModel().fit(TRAIN).score(TEST)
    listed = NGramLanguageModel(vocabulary=range(50))
    assert listed.fit_files(path).score(TEST) == listed.fit(TRAIN[:200]).score(TEST)
    classifier, labels = LanguageModelClassifier(listed), [0, 1] * 150
    expected = classifier.fit(TRAIN, labels).predict_proba(TEST)
    assert classifier.fit(as_text(TRAIN), labels).predict_proba(as_text(TEST)) == approx(expected)


def test_more_text_follows_the_integers_of_the_first():
    grown = NGramLanguageModel().fit(TRAIN[:200]).partial_fit(as_text(TRAIN[200:]))
    assert_same_model(grown, NGramLanguageModel().fit(TRAIN), TEST)
    mixed = NGramLanguageModel().fit([["a", 7]]).partial_fit([["7", "07", "-0", "-1", "7a", ""]])
    assert list(mixed.vocabulary_) == ["a", 7, "07", "-0", -1, "7a", ""]


def test_a_model_that_has_both_tells_them_apart():
    both = NGramLanguageModel(order=1).fit([[1, "1", "1", "07", 8]])
    assert both.prob(1) < both.prob("1")
    assert both.prob(7) == both.prob("08") == both.prob("<unk>") < both.prob("8")
    members = [NGramLanguageModel().fit([[token]]) for token in (1, "1")]
    mixture = LanguageModelMixture([*members, both], weights=[0.3, 0.3, 0.4]).fit([])
    assert mixture.classes_.tolist() == [1, "1", "07", 8, "</s>", "<unk>"]
    assert mixture.predict_proba([[], [1], ["1"]]).sum(axis=1) == approx(1)
