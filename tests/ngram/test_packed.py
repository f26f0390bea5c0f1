"""Tables of few bits: the arrays, the rounding, and a packed model as users meet it."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from skseq import LanguageModelMixture, NGramLanguageModel, load, save
from skseq._ngram.querying.packed import pack_integers, pack_offsets
from skseq._ngram.querying.rounding import pack
from skseq._ngram.training.estimate import FittedNGrams
from skseq.datasets import read_conllu
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY, Oracle
from tests.ngram.test_decoding import walk
from tests.ngram.test_kenlm_module import assert_agrees_with_kenlm
from tests.ngram.test_storage import damage

TRAIN, TEST = zipf_text(600), [*zipf_text(15, seed=1, n_words=900), *TINY, []]
HUB = [["w1", f"w{i}", "w2"] for i in range(3000)]  # One word has nearly all the bigrams.
UNUSUAL = {
    "unigrams": (TRAIN, {"order": 1}),
    "one word": ([["w1"]], {"order": 2}),
    "empty orders": (TINY, {"order": 9}),
    "all pruned": (TINY, {"order": 4, "prune": (0, 9)}),
    "closed": (TRAIN, {"open_vocabulary": False, "min_count": 3}),
    "hub": (HUB + TRAIN, {"order": 3}),
    "long": ([sum(TRAIN[:40], [])] * 2 + TEST, {"order": 32}),
    **{name: (TRAIN, {"order": 4, "smoothing": name, "prune": (0, 0, 1)}) for name in SMOOTHERS},
}


def with_tables(lm, tables):
    twin = copy(lm)
    twin._state = FittedNGrams(ready_tables=tables)
    return twin


def packed(lm, bits):
    return lm.shrink(bits=bits)


def answers(lm):
    beginnings = [words[:2] for words in TEST]
    return {
        "scores": lm.score_samples(TEST).tolist(),
        "one": lm.score_samples(TEST[:1], bos=False).tolist(),
        "walks": [walk(lm, [*words, "</s>"]) for words in TEST],
        "raw": [lm.prob("w2", words, normalize=False) for words in beginnings],
        "suggestions": [
            lm.suggest(words, 3, prefix) for words in beginnings for prefix in ("", "w2")
        ],
        "samples": list(lm.sample(5, max_length=9, random_state=0)),
        "distributions": lm.predict_proba(beginnings[:3]).tolist(),
        "matrix": lm.probability_matrix(1).values.tolist(),
    }


@pytest.mark.parametrize("size", [1, 31, 32, 33, 1000])
def test_arrays_read_back_as_they_were(size):
    rng = np.random.default_rng(size)
    cases = [(pack_integers, rng.integers(2**width, size=size)) for width in (0, 1, 7, 19, 32)]
    steps = [np.zeros(size), np.ones(size), rng.poisson(1, size), rng.zipf(1.3, size) % 10**6]
    cases += [(pack_offsets, each.cumsum()) for each in steps]
    cases.append((pack_offsets, np.sort(rng.choice([0, 2**32 - 1], size))))
    for make, values in cases:
        array, places = make(values.astype(np.uint32)), rng.integers(size, size=50)
        for key in slice(None), slice(5, 70), slice(size, None), slice(None, None, -3), places, -1:
            np.testing.assert_array_equal(array[key], values[key])
        for key in size, np.array([size]):
            with pytest.raises(IndexError):
                array[key]


@pytest.mark.parametrize("name", UNUSUAL)
def test_a_packed_model_answers_as_plain_tables_of_its_values_do(name, tmp_path):
    X, params = UNUSUAL[name]
    lm = NGramLanguageModel(**params).fit(X)
    small = packed(lm, 5)
    plain = with_tables(lm, replace(small._tables.unpacked(), trie=lm._tables.trie))
    expected = answers(plain)
    assert answers(small) == expected
    save(small, tmp_path / "model")
    mapped = load(tmp_path / "model", mmap_mode="r")
    assert answers(mapped) == expected
    save(mapped, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()
    mapped.to_arpa(tmp_path / "packed.arpa")
    plain.to_arpa(tmp_path / "plain.arpa")
    assert (tmp_path / "packed.arpa").read_bytes() == (tmp_path / "plain.arpa").read_bytes()


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_few_values_are_not_rounded_at_all(smoothing):
    options = {"lambdas": (0.2, 0.3, 0.5)} if smoothing == "interpolation" else {}
    lm = packed(NGramLanguageModel(smoothing=smoothing, **options).fit(TINY), 8)
    oracle = Oracle(TINY, order=3, smoothing=smoothing, **options)
    for context in ["<s>"], ["<s>", "el"], ["el", "gato"], ["come", "gato"]:
        for word in oracle.outcomes:
            assert lm.prob(word, context) == approx(oracle.prob(word, context))


@pytest.mark.parametrize("bits", [2, 3, 8, 10])
@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_values_and_sums_stay_within_the_stated_bound(smoothing, bits):
    lm = NGramLanguageModel(smoothing=smoothing, prune=(0, 0, 1)).fit(TRAIN)
    small, trie, ratio = packed(lm, bits), lm._tables.trie, 1.0
    for name in "probs", "weights":
        for n in range(trie.order + 1):
            before, after = (getattr(each._tables, name)[trie.nodes(n)] for each in (lm, small))
            assert len(set(after)) <= 2**bits
            assert ((after == 0) == (before == 0)).all() and (after[before == 1] == 1).all()
            if len(values := before[before > 0]):
                span = values.max() / values.min()
                moves = abs(np.log(after[before > 0] / values))
                assert moves.max() <= np.log(span) / (2**bits - 2) + 1e-9
                ratio = max(ratio, span)
    before, after = (each.predict_proba([w[:2] for w in TRAIN[:99]]).sum(1) for each in (lm, small))
    bound = ratio ** (trie.order / (2**bits - 2))
    assert (after <= before * bound).all() and (after >= before / bound).all()


def test_an_outlier_keeps_a_code_near_it():
    tables = NGramLanguageModel(order=2).fit(TRAIN)._tables
    probs = tables.probs.copy()
    probs[-3:] = 1e-30, 1e-20, 1e-10
    rounded = pack(replace(tables, probs=probs), 4).probs[-3:]
    assert abs(np.log10(rounded / probs[-3:])).max() <= 30 / 14


def test_eight_bits_keep_the_perplexity_and_the_states_in_a_quarter_of_the_room(tmp_path):
    lm = NGramLanguageModel(order=4, prune=(0, 0, 0, 1)).fit(zipf_text(9000))
    small, X = packed(lm, 8), zipf_text(500, seed=1)
    assert small.perplexity(X) == approx(lm.perplexity(X), rel=2e-3)
    assert [walk(small, words)[1] for words in TEST] == [walk(lm, words)[1] for words in TEST]
    save(lm, tmp_path / "plain", counts=False)
    save(small, tmp_path / "packed")
    assert (tmp_path / "packed").stat().st_size < (tmp_path / "plain").stat().st_size / 4


@pytest.mark.parametrize("smoothing", ["kneser_ney", "absolute", "witten_bell"])
@pytest.mark.parametrize("treebank", ["en_ewt", "tr_imst"])
def test_eight_bits_keep_the_perplexity_of_real_text(data, treebank, smoothing):
    """Here a few n-grams, such as ". </s>", score much of the text."""
    train, dev = (read_conllu(data / f"{treebank}-ud-{s}.conllu.gz")[0] for s in ("train", "dev"))
    whole = NGramLanguageModel(smoothing=smoothing).fit(train)
    for lm in whole, whole.shrink(whole.n_ngrams_[0] + sum(whole.n_ngrams_) // 5):
        assert lm.shrink(bits=8).perplexity(dev) == approx(lm.perplexity(dev), rel=1e-3)


def test_kenlm_gives_the_same_scores(tmp_path):
    small = packed(NGramLanguageModel(order=4, prune=(0, 1)).fit(TRAIN), 4)
    small.to_arpa(tmp_path / "lm.arpa")
    assert_agrees_with_kenlm(small, tmp_path / "lm.arpa", TEST)


def test_backing_off_passes_over_endings_that_the_model_lacks():
    lm = NGramLanguageModel(order=5).fit(TRAIN)
    tables = lm._tables
    trie, keep = tables.trie, np.random.default_rng(0).random(len(tables.probs)) < 0.7
    keep[: trie.starts[2]] = True
    for n in range(3, 6):
        keep[trie.nodes(n)] &= keep[trie.nodes(n - 1)][trie.parents(n)]
    arrays = {"probs": tables.probs[keep], "weights": tables.weights[keep[: trie.n_histories]]}
    gappy = with_tables(lm, replace(tables, trie=trie.select(keep), ready_links=None, **arrays))
    for model in gappy, packed(gappy, 6):
        with ThreadPoolExecutor(3) as threads:
            walks = threads.map(walk, [model] * 60, TRAIN[:60])
        for (log_probs, _), row in zip(walks, model.token_log_probs(TRAIN[:60], eos=False)):
            assert log_probs == approx(row)


@pytest.mark.parametrize("smoothing", ["kneser_ney", "add_k"])
def test_a_packed_member_of_a_mixture(smoothing, tmp_path):
    small = packed(NGramLanguageModel(smoothing=smoothing).fit(TRAIN), 6)
    plain = with_tables(small, small._tables.unpacked())
    for X in TRAIN, TINY:
        other = NGramLanguageModel(order=2).fit(X)
        ours, theirs = (LanguageModelMixture([each, other]).fit(TEST) for each in (small, plain))
        save(ours, tmp_path / f"{len(X)}")
        for mixture in ours, load(tmp_path / f"{len(X)}", mmap_mode="r"):
            assert mixture.score(TEST) == theirs.score(TEST)
            assert mixture.suggest(["w1"]) == theirs.suggest(["w1"])


@pytest.mark.parametrize("bits", [1, 17, 8.5, "8", True])
def test_other_numbers_of_bits_are_refused(bits):
    with pytest.raises(ValueError, match="bits must be"):
        packed(NGramLanguageModel().fit(TINY), bits)


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_packed_state_is_refused_or_harmless():
    state = packed(NGramLanguageModel(order=4).fit(TRAIN[:30]), 3)._stored_state(False)
    rng, n_refused = np.random.default_rng(0), 0
    places = [(name, key) for name in ("words", "first", "probs", "weights") for key in state[name]]
    for name, key in places * 30:
        lm, changed = NGramLanguageModel(), state[name] | {key: damage(state[name][key], rng)}
        try:
            lm._restore_state(state | {name: changed}, 3)
        except ValueError as error:
            assert str(error).startswith("its ")
            n_refused += 1
        else:
            assert walk(lm, TRAIN[1])[0] == approx(lm.token_log_probs(TRAIN[1:2], eos=False)[0])
            assert len(lm.suggest(["w1"], 2)) <= 2
    assert n_refused > 15 * len(places)


@pytest.mark.parametrize("temperature", [1, 0.1, 3])
@pytest.mark.parametrize("smoothing", ["kneser_ney", "mle"])
def test_samples_do_not_depend_on_the_room_that_the_sampler_has(
    smoothing, temperature, monkeypatch
):
    lm = NGramLanguageModel(smoothing=smoothing, min_count=2).fit(HUB[:500] * 2 + TRAIN)
    models = lm, packed(lm, 8), LanguageModelMixture([lm], weights=[1]).fit(TEST)

    def samples():
        return [list(each.sample(40, temperature=temperature, random_state=0)) for each in models]

    expected = samples()
    for name, value in ("_ROOM", 0), ("_PART", 3), ("_MANY_LISTS", 5):
        monkeypatch.setattr(f"skseq._ngram.querying.sampling.{name}", value)
    assert samples() == expected
