"""States, fragments and single sentences. `test_kenlm_module` checks them against KenLM."""

import numpy as np
import pytest
from pytest import approx

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY

TRAIN = zipf_text(300, n_words=30)
TEST = [*zipf_text(40, seed=1, n_words=50), []]
FLAGS = [{"bos": bos, "eos": eos} for bos in (True, False) for eos in (True, False)]


def walk(lm, words, bos=True):
    """Each word's log probability, and the last state."""
    states, log_probs = [lm.start(bos)], []
    for word in words:
        (log_prob,), states = lm.advance(states, [word])
        log_probs.append(log_prob)
    return log_probs, int(states[0])


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize("params", [{"order": 1}, {"order": 4}, {"prune": (0, 2)}])
def test_states_batches_and_single_sentences_agree(smoothing, params):
    lm = NGramLanguageModel(smoothing=smoothing, **params).fit(TRAIN)
    for flags in FLAGS:
        totals = lm.score_samples(TEST, **flags)
        for words, row, total in zip(TEST, lm.token_log_probs(TEST, **flags), totals):
            assert walk(lm, words + ["</s>"] * flags["eos"], flags["bos"])[0] == approx(row)
            assert lm.score_samples([words], **flags)[0] == total == approx(row.sum())
            assert lm.token_log_probs([words], **flags)[0].tolist() == row.tolist()


@pytest.mark.parametrize(
    "lm",
    [NGramLanguageModel(), LanguageModelMixture([ClassLanguageModel(5), NGramLanguageModel()])],
)
def test_a_fragment_has_only_its_own_words_as_context(lm):
    lm.fit(TRAIN)
    for words, row in zip(TEST, lm.token_log_probs(TEST, bos=False, eos=False)):
        assert np.exp(row) == approx([lm.prob(word, words[:i]) for i, word in enumerate(words)])
    wrapped = [["<s>", *words, "</s>"] for words in TEST]
    assert lm.score_samples(wrapped, bos=False, eos=False) == approx(lm.score_samples(TEST))


def test_equal_states_have_equal_futures():
    lm, futures = NGramLanguageModel(order=4, prune=(0, 1)).fit(TRAIN), {}
    beginnings = [words[:i] for words in TEST for i in range(len(words))]
    for beginning, row in zip(beginnings, lm.predict_proba(beginnings)):
        state = walk(lm, beginning)[1]
        assert futures.setdefault(state, row) == approx(row)
        assert np.exp(lm.advance(state, lm.classes_)[0]) == approx(row)
    assert len(futures) < len(set(map(tuple, beginnings)))


def test_many_words_at_once_and_none():
    lm = NGramLanguageModel().fit(TINY)
    states = np.full(70_000, lm.start())
    log_probs, after = lm.advance(states, ["el"] * len(states))
    assert log_probs == approx(np.log(lm.prob("el", ["<s>"]))) and len(set(after)) == 1
    assert (states == lm.start()).all()
    assert [len(part) for part in lm.advance([], [])] == [0, 0]


def test_a_long_sentence_does_not_underflow():
    lm, words = NGramLanguageModel().fit(TINY), ["el", "zorro"] * 3000
    assert lm.score_samples([words])[0] == approx(lm.token_log_probs([words])[0].sum())


@pytest.mark.parametrize(
    "states, words, message",
    [
        ([0, -1], ["el", "el"], "-1 at position 1"),
        ([10**6], ["el"], "no state of this model"),
        (np.array([2**64 - 1], np.uint64), ["el"], "no state of this model"),
        ([10**30], ["el"], "must be integers"),
        ([0.5], ["el"], "must be integers"),
        ([True], ["el"], "must be integers"),
        ([[0]], ["el"], "must be integers"),
        ([0, 0], ["el"], "2 states but 1 words"),
        ([0], "el", "wrap a single word"),
        ([0], [None], "None at position 0"),
    ],
)
def test_bad_states_and_words(states, words, message):
    with pytest.raises(ValueError, match=message):
        NGramLanguageModel().fit(TINY).advance(states, words)


def test_bad_flags_and_single_sentences():
    lm = NGramLanguageModel().fit(TINY)
    with pytest.raises(ValueError, match="eos"):
        lm.score_samples(TINY, eos="no")
    with pytest.raises(ValueError, match="Tokenizer"):
        lm.score_samples(["el gato"])
    for odd in ["el\0gato", "el"], [1, "el"], ("el",), np.array(["el"]):
        assert lm.score_samples([odd])[0] == lm.score_samples([odd, odd])[1]
