import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from skseq import NGramLanguageModel
from tests.ngram.corpora import ptb, zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY, Oracle

SMOOTHED = [name for name in SMOOTHERS if name != "mle"]
sentences = st.lists(st.sampled_from(["a", "a", "a", "b", "b", "c", "d", "<unk>"]), max_size=6)
corpora = st.lists(sentences, min_size=1, max_size=8).filter(any)


@st.composite
def settings_for(draw, smoothing):
    order = draw(st.integers(1, 4))
    params = {
        "order": order,
        "smoothing": smoothing,
        "min_count": draw(st.sampled_from([1, 1, 2, 100])),
        "open_vocabulary": draw(st.booleans()),
    }
    if draw(st.booleans()):
        params["prune"] = sorted(draw(st.lists(st.integers(0, 2), min_size=1, max_size=order)))
    if smoothing == "interpolation":
        weights = draw(st.lists(st.integers(1, 5), min_size=order, max_size=order))
        params["lambdas"] = [weight / sum(weights) for weight in weights]
    option = {"add_k": "k", "absolute": "discount", "kneser_ney": "discount"}
    option["stupid_backoff"] = "backoff"
    if smoothing in option and draw(st.booleans()):
        params[option[smoothing]] = draw(st.sampled_from([0.01, 0.75, 1]))
    return params


def assert_equals_oracle(X, params, contexts):
    lm, oracle = NGramLanguageModel(**params).fit(X), Oracle(X, **params)
    assert lm.classes_.tolist() == oracle.outcomes
    for context in contexts:
        for opening in [], ["<s>"]:
            probs = [lm.prob(word, opening + context) for word in oracle.outcomes]
            expected = [oracle.prob(word, opening + context) for word in oracle.outcomes]
            assert probs == approx(expected, rel=1e-9, abs=1e-12)
            assert sum(probs) == approx(1, abs=1e-12)
        assert lm.predict_proba([context])[0] == approx(probs, rel=1e-12)
        if params["smoothing"] == "stupid_backoff":
            raw = [lm.prob(word, context, normalize=False) for word in oracle.outcomes]
            assert raw == approx([oracle.raw(w, oracle.history(context)) for w in oracle.outcomes])


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@given(X=corpora, unseen=st.lists(st.sampled_from("abcdz"), max_size=4), draws=st.data())
def test_distributions_sum_to_one_and_equal_the_formulas(smoothing, X, unseen, draws):
    seen = X[-1][: draws.draw(st.integers(0, 5))]
    assert_equals_oracle(X, draws.draw(settings_for(smoothing)), [seen, seen[1:], unseen])


@pytest.mark.parametrize("smoothing", ["absolute", "katz", "kneser_ney"])
def test_estimated_discounts_equal_the_formulas(smoothing):
    X = zipf_text(300, n_words=40)
    params = {"order": 3, "smoothing": smoothing}
    assert (NGramLanguageModel(**params).fit(X).discounts_[1:, 0] != 0.5).all()
    assert_equals_oracle(X, params, [["w1", "w2"], ["w2"]])


@pytest.mark.parametrize("is_open", [False, True])
class TestTextbookValues:
    def fit(self, is_open, **params):
        return NGramLanguageModel(open_vocabulary=is_open, **params).fit(TINY)

    def test_unigrams_count_the_end_but_not_the_start(self, is_open):
        lm = self.fit(is_open, order=1, smoothing="mle")
        assert [lm.prob(w) for w in ("el", "gato", "</s>", "<s>")] == approx(
            [1 / 4, 1 / 6, 1 / 4, 0]
        )
        assert len(lm.classes_) == 6 + is_open

    def test_maximum_likelihood(self, is_open):
        lm = self.fit(is_open, order=2, smoothing="mle")
        assert lm.prob("gato", ["el"]) == approx(2 / 3)
        assert lm.prob("come", ["perro"]) == 0
        assert np.exp(lm.score_samples(TINY[:1])) == approx([1 / 3])
        assert lm.perplexity(TINY) == approx(3 ** (1 / 4))
        assert lm.perplexity(TINY, count_end=False) == approx(3 ** (1 / 3))
        assert self.fit(is_open, smoothing="mle").prob("duerme", ["el", "gato"]) == approx(1 / 2)

    def test_add_one(self, is_open):
        lm = self.fit(is_open, order=2, k=1)
        sentences = np.exp(lm.score_samples([["el", "perro", "come"], TINY[0]]))
        expected = [1 / 8, 1 / 400, 2 / 225] if is_open else [1 / 7, 16 / 3969, 1 / 72]
        assert [lm.prob("come", ["perro"]), *sentences] == approx(expected, rel=1e-12)


def test_textbook_interpolation_backoff_and_cut_off():
    closed = {"open_vocabulary": False}
    lm = NGramLanguageModel(lambdas=(0.2, 0.3, 0.5), **closed).fit(TINY)
    assert lm.prob("duerme", ["el", "gato"]) == approx(13 / 30, rel=1e-12)
    assert lm.prob("el", ["<s>"]) == approx(0.2 / 4 + 0.3 + 0.5)
    lm = NGramLanguageModel(order=2, smoothing="stupid_backoff", **closed).fit(TINY)
    assert lm.prob("come", ["perro"], normalize=False) == approx(1 / 30, rel=1e-12)
    lm = NGramLanguageModel(order=2, smoothing="mle", min_count=2).fit(TINY)
    assert np.exp(lm.score_samples(TINY[2:])) == approx([1 / 6])


def test_both_perplexity_conventions():
    X = [["a", "b", "c"], ["d", "e", "f"]]  # Sentences of 0.168 and 0.1764.
    probs = dict(zip("abcdef", [0.8, 0.5, 0.7, 0.6, 0.7, 0.7])) | {"</s>": 0.6}
    lines = "".join(f"{np.log10(prob)} {word}\n" for word, prob in probs.items())
    arpa = f"\\data\\\nngram 1=8\n\n\\1-grams:\n-99 <s>\n{lines}\n\\end\\\n"
    lm = NGramLanguageModel.from_arpa(io.StringIO(arpa))
    assert lm.perplexity(X, count_end=False) == approx(1.7976233)
    assert lm.perplexity(X) == approx(1.5524729)


DEGENERATE = {
    "three sentences": (TINY, {}),
    "singletons": ([["a", "b", "c", "d"]], {}),
    "one word": ([["a"]] * 20, {}),
    "characters": ([list("abracadabra alakazam")] * 7, {"order": 32}),
    "capped": (zipf_text(200), {"max_vocabulary": 3}),
    "every outcome follows": ([["a", "a", "<unk>", "a"]] * 9, {"order": 2}),
}


@pytest.mark.parametrize("smoothing", SMOOTHED)
@pytest.mark.parametrize("name", DEGENERATE)
def test_small_texts_give_finite_perplexity_on_unknown_words(smoothing, name):
    X, params = DEGENERATE[name]
    lm = NGramLanguageModel(smoothing=smoothing, **params).fit(X)
    test = [["zorro", *X[0], "zorro", "zorro"], X[0][:1] + ["zorro"], []]
    assert math.isfinite(lm.perplexity(test))
    probs = lm.predict_proba([*test, X[0][:1], X[0]])
    assert probs.min() > 0
    assert probs.sum(axis=1) == approx(1)


def test_only_mle_or_a_closed_vocabulary_gives_infinity():
    for params in {"smoothing": "mle"}, {"open_vocabulary": False}:
        assert NGramLanguageModel(**params).fit(TINY).perplexity([["zorro"]]) == math.inf


def test_discounts_fall_back_one_order_at_a_time():
    assert NGramLanguageModel().fit(TINY).discounts_.tolist().count([0.5, 1, 1.5]) >= 1
    discounts = NGramLanguageModel().fit(zipf_text(500, n_words=12)).discounts_
    assert discounts[0].tolist() == [0.5, 1, 1.5] != discounts[2].tolist()
    assert not hasattr(NGramLanguageModel(k=1).fit(TINY), "discounts_")


def test_estimated_lambdas_do_as_well_as_the_best_of_a_grid():
    train, test = zipf_text(3000), zipf_text(3000, seed=1)
    lm = NGramLanguageModel(smoothing="interpolation").fit(train)
    grid = [(i / 10, j / 10, 1 - (i + j) / 10) for i in range(1, 9) for j in range(1, 10 - i)]
    best = max(NGramLanguageModel(lambdas=each).fit(train).score(test) for each in grid)
    assert lm.lambdas_.sum() == approx(1)
    assert lm.score(test) > best - 1e-3


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"order": 3}, approx(148.28, abs=0.05)),
        ({"order": 5}, approx(141.19, abs=0.05)),
        ({"smoothing": "katz"}, approx(165.2, rel=0.05)),
        ({"smoothing": "katz", "prune": (0, 0, 1)}, approx(165.2, rel=0.005)),
    ],
)
def test_published_perplexities(data, params, expected):
    lm = NGramLanguageModel(**params).fit(ptb(data, "train"))
    assert lm.perplexity(ptb(data, "test")) == expected
