"""Class models and caches: true distributions that never look ahead."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import chisquare

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, WordClusterer
from skseq._ngram import base, class_based
from tests.ngram.corpora import ptb, zipf_text

TRAIN = [*zipf_text(300, n_words=30), ["w1", "<unk>", "w2"]]
# Each sentence comes twice, so that the cache earns a large weight.
BURSTY = [sentence for sentence in zipf_text(60, seed=1, n_words=40) for _ in range(2)]
SENTENCE = st.lists(st.sampled_from(["w1", "w2", "w3", "w9", "new", "other", "<unk>"]), max_size=5)
TEXT = st.lists(SENTENCE, max_size=4)


def mixed(*members, **params):
    return LanguageModelMixture(list(members), **params).fit(BURSTY)


def ngrams(**params):
    return NGramLanguageModel(**params).fit(TRAIN)


MAKERS = {
    "classes": lambda: ClassLanguageModel(5, order=3).fit(TRAIN),
    "mixture": lambda: mixed(model("classes"), ngrams(max_vocabulary=5), weights=[0.5, 0.5]),
    "cache": lambda: mixed(model("classes"), ngrams(min_count=20), cache=True),
    "closed": lambda: mixed(ngrams(open_vocabulary=False, k=1), cache=True),
    "nested": lambda: mixed(
        model("mixture"), NGramLanguageModel().fit([["new"]]), weights=[0.7, 0.3], cache=True
    ),
}
each_model = pytest.mark.parametrize("name", MAKERS)


@cache
def model(name):
    return MAKERS[name]()


def next_probs(lm, history, beginning):
    """The probability of each outcome, from scoring a text that goes on with it."""
    probs = {}
    for word in lm.classes_:
        sentence = beginning if word == "</s>" else [*beginning, word]
        probs[word] = np.exp(lm.token_log_probs([*history, sentence])[-1][len(beginning)])
    return probs


@each_model
@settings(max_examples=10)
@given(history=TEXT, beginning=SENTENCE)
def test_the_distribution_sums_to_one_after_any_history(name, history, beginning):
    lm = model(name)
    probs = next_probs(lm, history, beginning)
    suggested = dict(lm.suggest(beginning, n=1000, history=history))
    copies_of_new_words = sum(prob for word, prob in suggested.items() if word not in probs)
    assert sum(probs.values()) + copies_of_new_words == approx(1, abs=1e-10)
    probs.pop("<unk>", None)
    assert {word: suggested[word] for word in probs} == approx(probs)
    alone = next_probs(lm, [], beginning)
    for word, prob in lm.suggest(beginning, n=1000):
        if word not in alone:
            alone["<unk>"] += prob
    assert lm.predict_proba([["w1"], beginning])[1] == approx(list(alone.values()))


@each_model
@settings(max_examples=25)
@given(history=TEXT, beginning=SENTENCE, ending=SENTENCE, later=TEXT)
def test_later_words_never_change_an_earlier_probability(name, history, beginning, ending, later):
    short = np.concatenate(model(name).token_log_probs([*history, beginning]))[:-1]
    long = np.concatenate(model(name).token_log_probs([*history, beginning + ending, *later]))
    assert long[: len(short)].tolist() == short.tolist()


@each_model
def test_samples_follow_the_distribution(name):
    lm, history = model(name), [["w1", "w9", "new"], ["w1", "w9"]]
    probs = next_probs(lm, history, ["w1"])
    probs.pop("<unk>", None)
    samples = lm.sample(3000, ["w1"], max_length=2, random_state=0, history=history)
    drawn = Counter([*sentence, "</s>"][1] for sentence in samples)
    expected = np.array(list(probs.values())) * 3000 / sum(probs.values())
    assert chisquare([drawn[word] for word in probs], expected).pvalue > 1e-3


def test_a_class_model_is_its_formula(monkeypatch):
    monkeypatch.setattr(class_based, "TOKENS_PER_PART", 200)
    train, test = TRAIN[:-1], zipf_text(20, seed=2, n_words=50)
    lm = ClassLanguageModel(5, order=3).fit(iter(train))
    clusterer = WordClusterer(5, max_iter=class_based._PASSES).fit(train)
    assert lm.labels_.tolist() == clusterer.labels_.tolist()
    classes = NGramLanguageModel().fit(clusterer.transform(train))
    counts, sizes = Counter(sum(train, [])), Counter(sum(clusterer.transform(train), []))
    for words, labels in zip(test, clusterer.transform(test)):
        shares = [counts[word] / sizes[c] for word, c in zip(words, labels) if c >= 0]
        expected = classes.score_samples([labels]) + np.log(shares).sum()
        assert lm.score_samples([words]) == approx(expected)


def test_the_cache_is_its_formula():
    member, text = ngrams(), BURSTY[:8]
    lm = mixed(member, cache=True)
    orders, half_lives, priors, weights, common = lm._state.cache
    stream = [token for sentence in text for token in ["<s>", *sentence, "</s>"]]
    assert not set(stream) <= {"<s>", *lm.classes_}
    events = [i for i, token in enumerate(stream) if token != "<s>"]
    expected = []
    for i, prob in zip(events, np.exp(np.concatenate(member.token_log_probs(text)))):
        parts = [prob]
        for n, half_life, prior in zip(orders, half_lives, priors):
            counts = Counter()
            for j in events:
                if n - 1 <= j < i and stream[j - n + 1 : j] == stream[i - n + 1 : i]:
                    is_single = n == 1 and stream[j] in lm.classes_
                    worth = common / (common + member.prob(stream[j])) if is_single else 1
                    counts[stream[j]] += worth * 0.5 ** ((i - j) / half_life)
            parts.append((counts[stream[i]] + prior * prob) / (counts.total() + prior))
        expected.append(weights @ parts)
    assert np.exp(np.concatenate(lm.token_log_probs(text))) == approx(expected)


@pytest.mark.parametrize("name", ["cache", "nested"])
def test_scores_do_not_depend_on_pieces_threads_or_earlier_calls(name, monkeypatch):
    text, lm = zipf_text(4000, seed=3, n_words=40), MAKERS[name]()
    whole = lm.score_samples(text)
    monkeypatch.setattr(base, "_TOKENS_PER_BLOCK", 7001)
    in_blocks = lm.score_samples(iter(text))
    np.testing.assert_allclose(in_blocks, whole, rtol=1e-9)
    assert lm.set_params(n_jobs=2).score_samples(text).tolist() == in_blocks.tolist()
    assert lm.score_samples([]).shape == (0,)
    [(word, prob)] = lm.suggest(["w1"], n=1, prefix="w2", history=text)
    assert np.log(prob) == approx(lm.token_log_probs([*text, ["w1", word]])[-1][1])


def test_a_name_from_two_sentences_ago_is_completed_even_if_it_is_unknown():
    history = [["w1", "Zaragoza", "w2"], ["w3"]]
    [(word, prob)] = model("cache").suggest(["w1"], prefix="Z", history=history)
    assert word == "Zaragoza" and prob > 0.01
    assert model("cache").suggest(["w1"], prefix="Z") == []
    assert model("mixture").suggest(["w1"], prefix="Z", history=history) == []
    with pytest.raises(ValueError, match="Sentence 0 of history"):
        model("cache").suggest([], history=["w1", "w2"])


def test_an_unknown_word_is_no_repeat_of_another():
    member = NGramLanguageModel().fit(TRAIN[:-1])
    lm, junk = mixed(member, cache=True), [[f"junk{i}", f"more{i}"] for i in range(200)]
    assert lm.perplexity(junk) > member.perplexity(junk) / 10
    assert lm.unknown_rate(junk) == 1
    again, other = (lm.token_log_probs([["Ana"], [word]])[1][0] for word in ("Ana", "Eva"))
    assert again > other + 1
    assert lm.prob("Ana", ["Ana"]) > lm.prob("Eva", ["Ana"])


def test_a_cache_checks_n_jobs_when_it_scores():
    with pytest.raises(ValueError, match="n_jobs"):
        MAKERS["cache"]().set_params(n_jobs=0).score(BURSTY)


def test_the_cache_is_weighed_on_unbroken_runs():
    bursty = LanguageModelMixture([NGramLanguageModel()], weights=[1], cache=True).fit(BURSTY)
    plain = LanguageModelMixture([NGramLanguageModel()], cache=True).fit(zipf_text(2000))
    assert bursty.cache_weight_ > 0.5 and bursty.cache_weight_ > plain.cache_weight_
    assert model("mixture").cache_weight_ == 0


@pytest.mark.parametrize("X", [[["a"]], [[], ["a"]], [["<unk>"]]])
def test_tiny_texts(X):
    lm = LanguageModelMixture([ClassLanguageModel()], cache=True).fit(X)
    assert lm.predict_proba([["a", "a"]]).sum() == approx(1)


@pytest.mark.parametrize(
    "lm, X, message",
    [
        (ClassLanguageModel(0), TRAIN, "n_classes"),
        (ClassLanguageModel(order=0), TRAIN, "order"),
        (ClassLanguageModel(), [], "no tokens"),
        (ClassLanguageModel(), [[]], "no tokens"),
        (LanguageModelMixture([ClassLanguageModel()], cache="yes"), TRAIN, "cache"),
        (
            LanguageModelMixture([LanguageModelMixture([NGramLanguageModel()], cache=True)]),
            TRAIN,
            "on the outer mixture",
        ),
    ],
)
def test_bad_input(lm, X, message):
    with pytest.raises(ValueError, match=message):
        lm.fit(X)


def test_classes_and_a_cache_each_help_on_the_penn_treebank(data):
    train, valid, test = (ptb(data, split) for split in ("train", "valid", "test"))
    members = [NGramLanguageModel().fit(train), ClassLanguageModel(150).fit(train)]
    plain, cached = (LanguageModelMixture(members, cache=c).fit(valid) for c in (False, True))
    assert cached.perplexity(test) < 0.9 * plain.perplexity(test)
    assert plain.perplexity(test) < 0.92 * members[0].perplexity(test)
