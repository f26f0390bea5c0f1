"""``token_table`` and ``ngram_counts``."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel
from skseq._ngram import base, inspection
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import TINY, Oracle

TEXT, TEST = zipf_text(400), [*zipf_text(100, seed=1, n_words=900), [], ["<unk>", "w1"]]


def test_each_token_and_each_end_has_a_row():
    table = NGramLanguageModel().fit(TINY).token_table([["el", "gato", "vuela"], [], ["<s>", 7]])
    assert list(table) == ["sentence", "position", "token", "log_prob", "length", "unknown"]
    assert table["sentence"].tolist() == [0, 0, 0, 0, 1, 2, 2]
    assert table["position"].tolist() == [0, 1, 2, 3, 0, 0, 1]
    assert table["token"].tolist() == ["el", "gato", "vuela", "</s>", "</s>", 7, "</s>"]
    assert table["length"].tolist() == [2, 3, 1, 1, 1, 1, 1]
    assert table["unknown"].nonzero()[0].tolist() == [2, 5]


def test_no_sentences_give_no_rows():
    assert {len(column) for column in NGramLanguageModel().fit(TINY).token_table([]).values()} == {
        0
    }


@pytest.mark.parametrize("params", [{}, {"min_count": 3}, {"prune": (0, 1)}, {"order": 1}])
def test_the_table_equals_kenlms_full_scores(tmp_path, monkeypatch, params):
    kenlm = pytest.importorskip("kenlm")
    monkeypatch.setattr(base, "_TOKENS_PER_BLOCK", 100)
    lm = NGramLanguageModel(**{"order": 4} | params).fit(TEXT)
    lm.to_arpa(tmp_path / "lm.arpa")
    theirs, table = kenlm.Model(str(tmp_path / "lm.arpa")), lm.token_table(TEST)
    rows = [row for sentence in TEST for row in theirs.full_scores(" ".join(sentence))]
    log_probs, lengths, unknown = map(list, zip(*rows))
    np.testing.assert_allclose(table["log_prob"] / math.log(10), log_probs, atol=1e-5)
    assert (table["length"].tolist(), table["unknown"].tolist()) == (lengths, unknown)


@pytest.mark.parametrize(
    "model",
    [
        NGramLanguageModel(k=0.1),
        ClassLanguageModel(5, order=3),
        LanguageModelMixture([NGramLanguageModel(), ClassLanguageModel(5, order=3)], cache=True),
    ],
)
def test_every_model_gives_its_own_log_probs(model):
    table = model.fit(TEXT).token_table(TEST)
    np.testing.assert_allclose(table["log_prob"], np.concatenate(model.token_log_probs(TEST)))
    assert set(table["length"].tolist()) == {1, 2, 3}


def test_a_mixture_has_the_longest_match_of_its_members():
    members = [NGramLanguageModel(order=2).fit(TEXT), NGramLanguageModel().fit(TEST[::2])]
    table = LanguageModelMixture(members, weights=[0.5, 0.5]).fit([]).token_table(TEST)
    first, second = (member.token_table(TEST) for member in members)
    np.testing.assert_array_equal(table["length"], np.maximum(first["length"], second["length"]))
    np.testing.assert_array_equal(table["unknown"], first["unknown"] & second["unknown"])


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("params", [{}, {"min_count": 3}, {"prune": (0, 1)}])
def test_counts_read_like_a_counter(monkeypatch, n, params):
    monkeypatch.setattr(inspection, "_NGRAMS_PER_BLOCK", 50)
    counts = NGramLanguageModel(**params).fit(TEXT).ngram_counts(n)
    oracle = Oracle(TEXT, order=3, smoothing="mle", **params)
    expected = Counter(
        {g: c for g, c in oracle.counts.items() if len(g) == n and oracle.is_kept(g)}
    )
    assert counts == expected == Counter(counts)
    assert (len(counts), counts.total()) == (len(expected), expected.total())
    assert list(zip(counts, counts.values())) == list(counts.items())
    assert Counter(counts.elements()) == expected
    for top in None, 0, 1, 40, 10**6:
        assert counts.most_common(top) == Counter(counts).most_common(top)


def test_what_was_not_seen_counts_zero():
    lm = NGramLanguageModel(min_count=2).fit(TINY)
    counts = lm.ngram_counts(2)
    assert counts["el", "<unk>"] == counts.get(("el", "<unk>")) == 1
    for ngram in ("el", "perro"), ("gato", "el"), ("</s>", "el"), ("el",), ():
        assert (counts[ngram], ngram in counts, counts.get(ngram)) == (0, False, None)
    assert ("<s>",) not in lm.ngram_counts(1)
    assert repr(counts).startswith("NGramCounter({('<s>', 'el'): 3, ")
    with pytest.raises(TypeError, match="tuple of tokens"):
        lm.ngram_counts(1)["el"]
    with pytest.raises(ValueError, match="n must be an integer from 1 to 3"):
        lm.ngram_counts(4)


def test_counts_may_be_large_and_read_only():
    lm = NGramLanguageModel().fit(TINY)
    counts = lm._tables.counts.astype(np.int64) << 32
    counts.flags.writeable = False
    lm._state = replace(lm._state, ready_tables=replace(lm._tables, counts=counts))
    assert lm.ngram_counts(2).most_common(1) == [(("<s>", "el"), 3 << 32)]
    assert lm.ngram_counts(1).total() == 12 << 32
