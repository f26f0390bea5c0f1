"""Next words, suggestions and samples."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chisquare

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel
from skseq._ngram.ensemble import mixture
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY

TRAIN = zipf_text(1500)


def model(kind, X):
    if kind == "mixture":
        members = [NGramLanguageModel(order=2, min_count=2), NGramLanguageModel()]
        return LanguageModelMixture(members).fit(X)
    return NGramLanguageModel(smoothing=kind).fit(X)


@pytest.mark.parametrize("kind", [*SMOOTHERS, "mixture"])
def test_suggestions_are_the_exact_top_of_the_distribution(kind):
    lm = model(kind, TRAIN)
    beginnings = [sentence[: i % 4] for i, sentence in enumerate(zipf_text(25, 1, n_words=500))]
    for beginning, best, row in zip(
        beginnings, lm.predict(beginnings), lm.predict_proba(beginnings)
    ):
        ranking = np.argsort(-row[:-1], kind="stable")
        # A mixture scores its nominees one by one, which multiplies in another order.
        rounding = 1e-15 if kind == "mixture" else 0
        ranked = [(lm.classes_[i], approx(row[i], rounding, 0)) for i in ranking if row[i]]
        assert best == ranked[0][0]
        for n, prefix in (1, ""), (7, ""), (10**9, ""), (4, "w3"), (4, "w399x"), (2, "é"):
            expected = [pair for pair in ranked if pair[0].startswith(prefix)][:n]
            assert lm.suggest(beginning, n, prefix) == expected


def test_the_unknown_word_is_never_predicted():
    lm = NGramLanguageModel(order=2).fit([["el", "<unk>"]] * 9 + [["el", "gato"]])
    assert lm.classes_[lm.predict_proba([["el"]]).argmax()] == "<unk>"
    assert lm.predict([["el"]]).tolist() == ["gato"]
    assert not any("<unk>" in sentence for sentence in lm.sample(50, random_state=0))


def test_a_sample_has_the_unknown_word_where_nothing_else_can_follow():
    lm = NGramLanguageModel(smoothing="mle").fit([["el", "<unk>"]])
    assert lm.sample() == [["el", "<unk>"]]
    assert lm.suggest(["el"]) == []


@pytest.mark.parametrize("kind", ["kneser_ney", "katz", "mixture"])
@pytest.mark.parametrize(("temperature", "top_k"), [(1, None), (0.6, None), (2, 3)])
def test_samples_follow_the_distribution(kind, temperature, top_k):
    lm, n = model(kind, TINY), 2000
    probs = lm.predict_proba([["el"]])[0][:-1] ** (1 / temperature)
    chosen = np.argsort(-probs, kind="stable")[:top_k]
    sentences = lm.sample(n, ["el"], 2, temperature, top_k, random_state=0)
    drawn = Counter([*sentence, "</s>"][1] for sentence in sentences)
    observed = [drawn[word] for word in lm.classes_[chosen]]
    assert sum(observed) == n
    assert chisquare(observed, n * probs[chosen] / probs[chosen].sum()).pvalue > 1e-3


def test_sampling_is_reproducible_yet_varied():
    lm = NGramLanguageModel().fit(TRAIN)
    sentences = lm.sample(20, max_length=6, random_state=1)
    assert sentences == lm.sample(20, max_length=6, random_state=1)
    assert len(set(map(tuple, sentences))) > 10
    assert max(map(len, sentences)) == 6
    assert len(lm.sample(2, random_state=np.random.default_rng(0))) == 2


def test_a_prompt_is_kept_and_a_cold_sample_is_greedy():
    lm = NGramLanguageModel().fit(TINY + TINY[:1])
    assert lm.sample(temperature=0) == lm.sample(temperature=1e-4) == [TINY[0]]
    assert lm.sample(prompt=["<s>", "zorro", "perro"], top_k=1) == [["zorro", "perro", "duerme"]]


def test_a_context_opens_a_sentence_only_if_it_says_so():
    lm = NGramLanguageModel(smoothing="mle").fit(TINY)
    assert lm.prob("el", ["<s>"]) == lm.prob("el", ("<s>", "<s>")) == 1
    assert lm.prob("el") == approx(1 / 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lm: lm.prob("gato", "el"), "context must be a sequence of tokens"),
        (lambda lm: lm.prob(["gato"], ["el"]), "word must be one token"),
        (lambda lm: lm.suggest("el gato"), "beginning must be .*Tokenizer"),
        (lambda lm: lm.suggest(["el"], n=0), "n must be"),
        (lambda lm: lm.suggest(["el"], prefix=None), "prefix must be"),
        (lambda lm: lm.sample(prompt="el"), "prompt must be"),
        (lambda lm: lm.sample(temperature=-1), "temperature must be"),
        (lambda lm: lm.predict(["el", "gato"]), r"\[tokens\]"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(NGramLanguageModel().fit(TINY))


@pytest.mark.parametrize(("kind", "temperature"), [("class", 0.6), ("class", 2), ("mixture", 0.6)])
def test_tempered_samples_need_not_score_every_word(monkeypatch, kind, temperature):
    monkeypatch.setattr(mixture, "_WORDS_SOON_SCORED", 0)
    classes, n = ClassLanguageModel(3, order=2), 3000
    lm = classes if kind == "class" else LanguageModelMixture([classes, NGramLanguageModel()])
    sentences = zipf_text(60, 0, n_words=12)
    prompt = next(filter(None, sentences))[:1]
    probs = lm.fit(sentences).predict_proba([prompt])[0][:-1] ** (1 / temperature)
    samples = lm.sample(n, prompt, 2, temperature, random_state=0)
    drawn = Counter([*sentence, "</s>"][1] for sentence in samples)
    observed = [drawn[word] for word in lm.classes_[:-1]]
    assert chisquare(observed, n * probs / probs.sum()).pvalue > 1e-3


@pytest.mark.parametrize("n", [1, 3, 30, 10**9])
def test_a_class_model_suggests_the_exact_top(n):
    lm = ClassLanguageModel(20).fit([*TRAIN, *[["<unk>"] * 9] * 50])
    beginnings = [["<unk>"], *(sentence[:2] for sentence in TRAIN[:20])]
    for beginning, row in zip(beginnings, lm.predict_proba(beginnings)):
        ranking = np.argsort(-row[:-1], kind="stable")[:n]
        assert lm.suggest(beginning, n) == [(lm.classes_[i], row[i]) for i in ranking]
