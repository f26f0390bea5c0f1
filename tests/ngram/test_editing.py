"""``shrink`` and ``merge``: from one model's tables to another's."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, load, save
from skseq.datasets import read_conllu
from tests.ngram import editing_oracle as oracle
from tests.ngram.corpora import brown, peak_memory, ptb, zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY
from tests.ngram.test_kenlm_module import assert_agrees_with_kenlm

TEXT, OTHER = zipf_text(500), zipf_text(300, seed=2, n_words=900)
TEST = zipf_text(150, seed=1, n_words=1500)
texts = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=6), min_size=1, max_size=8)
parameters = st.fixed_dictionaries(
    {
        "order": st.integers(1, 4),
        "smoothing": st.sampled_from(SMOOTHERS),
        "min_count": st.integers(1, 3),
        "open_vocabulary": st.booleans(),
        "prune": st.sampled_from([None, None, (1,)]),
    }
)


def from_text(text):
    return NGramLanguageModel.from_arpa(io.StringIO(text))


def ngrams_of(lm):
    trie, tokens = lm._tables.trie, lm._tokens
    return [tuple(row) for n in range(1, trie.order + 1) for row in tokens[trie.ngrams(n)].tolist()]


def mixture_of(members, weights):
    return LanguageModelMixture(members, weights=weights).fit([])


def assert_is_sound(lm):
    """Every distribution sums to 1, and every n-gram has its history and its suffix."""
    trie, ngrams = lm._tables.trie, set(ngrams_of(lm))
    contexts = [row for n in range(trie.order) for row in trie.ngrams(n)]
    np.testing.assert_allclose([lm._distribution(row).sum() for row in contexts], 1, atol=1e-9)
    assert all({ngram[1:], ngram[:-1]} <= ngrams for ngram in ngrams if len(ngram) > 1)


def assert_equals_oracle(lm, expected, rtol):
    assert set(ngrams_of(lm)) == set(expected.probs)
    pairs = [(w, h) for h in expected.histories if "</s>" not in h for w in expected.words[1:]]
    found = [lm.prob(*pair) for pair in pairs]
    np.testing.assert_allclose(found, [expected.prob(*pair) for pair in pairs], rtol=rtol)


# Shrinking.


@pytest.mark.parametrize(("order", "size"), [(2, 12), (3, 8), (3, 25), (4, 10), (4, 30)])
def test_shrink_equals_the_oracle(order, size):
    model = oracle.random_model(np.random.default_rng(size), "abcd", order, density=0.6)
    assert len(model.probs) > size
    small = from_text(oracle.arpa_text(model)).shrink(size)
    assert_equals_oracle(small, oracle.pruned(model, size), rtol=1e-6)


def test_ngrams_that_add_nothing_go_first_and_change_nothing():
    model = oracle.random_model(np.random.default_rng(0), "abcd", 3, density=0.5)
    bigrams = [ngram for ngram in model.probs if len(ngram) == 2]
    idle = {(*h, g[1]): model.prob(g[1], h) for h in bigrams for g in bigrams if g[0] == h[1]}
    padded = oracle.Model(idle | model.probs, 3)
    padded = oracle.Model(dict(sorted(padded.probs.items(), key=lambda item: len(item[0]))), 3)
    assert len(padded.probs) > len(model.probs) + 5
    assert_equals_oracle(from_text(oracle.arpa_text(padded)).shrink(len(model.probs)), model, 1e-6)


@given(texts, parameters, st.floats(0, 1))
def test_any_shrunk_model_is_a_distribution_of_the_size_asked_for(X, params, part):
    lm = NGramLanguageModel(**params).fit(X)
    size = lm.n_ngrams_[0] + int(part * sum(lm.n_ngrams_[1:]))
    small = lm.shrink(size)
    assert sum(small.n_ngrams_) == size
    assert small.classes_.tolist() == lm.classes_.tolist()
    assert_is_sound(small)
    assert np.isfinite(small.score_samples(X))[np.isfinite(lm.score_samples(X))].all()


@pytest.mark.parametrize("smoothing", SMOOTHERS[1:])
def test_kenlm_reads_a_shrunk_model(tmp_path, smoothing):
    lm = NGramLanguageModel(order=4, smoothing=smoothing).fit(TEXT)
    for size in 900, lm.n_ngrams_[0] + 3:
        small = lm.shrink(size)
        small.to_arpa(tmp_path / "lm.arpa")
        assert_agrees_with_kenlm(small, tmp_path / "lm.arpa", TEST[:50])


def test_a_file_that_lacks_suffixes_and_does_not_sum_to_one_is_mended():
    model = oracle.random_model(np.random.default_rng(3), "abcd", 4, density=0.7)
    needed = {ngram[:-1] for ngram in model.probs if ngram[0] == "a"}
    kept = {g: p for g, p in model.probs.items() if len(g) == 1 or g[0] == "a" or g in needed}
    assert any(len(ngram) == 4 and ngram[2:] not in kept for ngram in kept)
    lm = from_text(oracle.arpa_text(oracle.Model(kept, 4)))
    merged, X = mixture_of([lm], [1]).merge(), [list("abcdabdcaabbacadaa"), list("dcab")]
    for same in merged, lm.shrink():
        np.testing.assert_allclose(same.score_samples(X), lm.score_samples(X))
        assert_is_sound(same)
    assert sum(lm.shrink(sum(lm.n_ngrams_)).n_ngrams_) <= sum(lm.n_ngrams_) < sum(merged.n_ngrams_)
    crooked = from_text(oracle.arpa_text(oracle.Model({g: p * 0.9 for g, p in kept.items()}, 4)))
    for edited in crooked.shrink(len(kept) - 1), mixture_of([crooked], [1]).merge():
        assert_is_sound(edited)


def test_what_is_almost_impossible_stays_possible():
    X = [list("abcdefgh")] * 50_000 + [list("ba")]
    lm = NGramLanguageModel(order=8, smoothing="witten_bell").fit(X)
    expected = lm.prob("z", list("abcdefg"))
    assert 0 < expected < 1e-30
    merged = mixture_of([lm, lm], [0.5, 0.5]).merge()
    assert merged.prob("z", list("abcdefg")) == pytest.approx(expected, rel=1e-6, abs=0)
    small = lm.shrink(sum(lm.n_ngrams_) - 1)
    assert small.prob("z", list("abcdefg")) > 0
    assert_is_sound(small)


def test_a_size_that_is_not_reached_changes_no_score():
    lm = NGramLanguageModel().fit(TEXT)
    for same in lm.shrink(), lm.shrink(10**12), lm.shrink(sum(lm.n_ngrams_)):
        np.testing.assert_array_equal(same.score_samples(TEST), lm.score_samples(TEST))


def test_orders_that_are_emptied_go():
    lm = NGramLanguageModel(order=4).fit(TEXT)
    unigrams = lm.shrink(lm.n_ngrams_[0])
    assert (unigrams.order, unigrams.n_ngrams_) == (1, lm.n_ngrams_[:1])


def test_a_size_under_the_number_of_words_is_refused():
    lm = NGramLanguageModel().fit(TINY)
    with pytest.raises(ValueError, match="7 n-grams when it has 8 unigrams.*max_vocabulary"):
        lm.shrink(7)
    for size in 0, 0.5, "10", True:
        with pytest.raises(ValueError, match="n_ngrams must be"):
            lm.shrink(size)


@pytest.mark.parametrize("size", [None, 400])
def test_a_shrunk_model_holds_nothing_that_was_dropped(tmp_path, size):
    lm = NGramLanguageModel(min_count=2).fit([*TEXT, ["a", "secret"]])
    small = lm.shrink(size)
    save(small, tmp_path / "lm", counts=True)
    assert b"secret" in pickle.dumps(lm)
    assert b"secret" not in pickle.dumps(small) + (tmp_path / "lm").read_bytes()
    assert b"secret" not in pickle.dumps(mixture_of([lm, small], [0.5, 0.5]).merge())
    assert load(tmp_path / "lm")._tables.counts is None
    assert load(tmp_path / "lm").score(TEST) == small.score(TEST)
    assert small._vocabulary.n_cut == lm._vocabulary.n_cut  # So `score` stays fair.


def test_memory_grows_no_faster_than_the_model():
    def bytes_per_ngram(n_sentences):
        lm = NGramLanguageModel(order=4).fit(zipf_text(n_sentences, n_words=5000))
        size = sum(lm.n_ngrams_)
        return peak_memory(lambda: lm.shrink(size // 3)) / size

    assert bytes_per_ngram(20_000) < 1.1 * bytes_per_ngram(2000)


def test_the_penn_treebank_loses_little(data):
    lm = NGramLanguageModel(order=5).fit(ptb(data, "train"))
    assert lm.shrink(82_080).perplexity(ptb(data, "test")) < 183


def test_a_packed_and_mapped_model_takes_every_step(tmp_path):
    lm = NGramLanguageModel(order=4).fit(TEXT)
    save(lm.shrink(2000, bits=8), tmp_path / "lm")
    packed, plain = load(tmp_path / "lm", mmap_mode="r"), lm.shrink(2000)
    assert packed._tables.is_packed
    packed.to_arpa(tmp_path / "lm.arpa")
    assert_agrees_with_kenlm(packed, tmp_path / "lm.arpa", TEST[:50])
    np.testing.assert_array_equal(*(each.token_table(TEST)["length"] for each in (packed, plain)))
    other = NGramLanguageModel().fit(OTHER)
    for step in lambda m: m.shrink(900), lambda m: mixture_of([m, other], [0.5, 0.5]).merge():
        assert_is_sound(edited := step(packed))
        assert edited.perplexity(TEST) == pytest.approx(step(plain).perplexity(TEST), rel=0.01)
    with pytest.raises(ValueError, match="bits must be None or an integer from 2 to 16"):
        lm.shrink(bits=1)


# Merging.


def assert_merges_as_the_oracle_does(mixture, members):
    listed = {ngram for member in members for ngram in ngrams_of(member)}
    order = max(map(len, listed))
    listed = sorted(listed, key=lambda ngram: (len(ngram), ngram != ("<s>",)))
    expected = oracle.Model({g: mixture.prob(g[-1], g[:-1]) for g in listed}, order)
    merged = mixture.merge()
    assert merged.classes_.tolist() == mixture.classes_.tolist()
    assert_equals_oracle(merged, expected, rtol=1e-8)


def small_members():
    first, second = zipf_text(15, n_words=8), zipf_text(15, seed=1, n_words=14)
    return [
        NGramLanguageModel(order=3, min_count=5).fit(first),
        NGramLanguageModel(order=2, smoothing="katz", min_count=3).fit(second),
        NGramLanguageModel(order=1, open_vocabulary=False).fit(TINY),
        from_text(oracle.arpa_text(oracle.random_model(np.random.default_rng(0), "ab", 3, 0.5))),
    ]


def test_merge_equals_the_oracle():
    members = small_members()
    assert_merges_as_the_oracle_does(mixture_of(members, [0.4, 0.3, 0.1, 0.2]), members)


def test_nested_mixtures_merge():
    members = small_members()
    inner = mixture_of([members[1], mixture_of(members[2:], [0.3, 0.7])], [0.6, 0.4])
    assert_merges_as_the_oracle_does(mixture_of([inner, members[0]], [0.8, 0.2]), members)


@given(st.lists(st.tuples(texts, parameters), min_size=1, max_size=3))
def test_any_merged_model_is_a_distribution(recipes):
    members = [NGramLanguageModel(**params).fit(X) for X, params in recipes]
    assert_is_sound(mixture_of(members, [1 / len(members)] * len(members)).merge())


@pytest.mark.parametrize("smoothing", SMOOTHERS)
def test_one_member_merges_to_itself(smoothing):
    lm = NGramLanguageModel(smoothing=smoothing).fit(TEXT)
    idle = NGramLanguageModel(order=4).fit(TEXT)
    merged = mixture_of([lm, idle], [1, 0]).merge()
    assert merged.n_ngrams_ == lm.n_ngrams_
    np.testing.assert_allclose(merged.score_samples(TEST), lm.score_samples(TEST))


def test_ids_merge_with_their_digits():
    ids, digits = (NGramLanguageModel().fit(X) for X in ([[7, 12, 7]], [["12", "7", "3"]]))
    mixture = mixture_of([ids, digits], [0.5, 0.5])
    X = [[7, 12, 7], [12, 7, 3]]
    np.testing.assert_allclose(mixture.merge().score_samples(X), mixture.score_samples(X))


def test_kenlm_reads_a_merged_model(tmp_path):
    members = NGramLanguageModel(order=4).fit(TEXT), NGramLanguageModel(min_count=2).fit(OTHER)
    merged = mixture_of(list(members), [0.7, 0.3]).merge()
    merged.to_arpa(tmp_path / "lm.arpa")
    assert_agrees_with_kenlm(merged, tmp_path / "lm.arpa", TEST)


def test_a_cache_or_a_class_model_is_refused():
    with pytest.raises(ValueError, match="cache=False"):
        LanguageModelMixture([NGramLanguageModel().fit(TINY)], cache=True).fit(TINY).merge()
    inner = mixture_of([ClassLanguageModel(2).fit(TINY)], [1])
    with pytest.raises(ValueError, match="ClassLanguageModel is no back-off model"):
        mixture_of([NGramLanguageModel().fit(TINY), inner], [0.5, 0.5]).merge()
    with pytest.raises(ValueError, match="not fitted"):
        LanguageModelMixture([NGramLanguageModel()]).merge()


def test_brown_and_the_english_treebank_merge_within_half_a_percent(data):
    def lower(X):
        return [[word.lower() for word in sentence] for sentence in X]

    train, dev, test = (
        lower(read_conllu(data / f"en_ewt-ud-{split}.conllu.gz")[0])
        for split in ("train", "dev", "test")
    )
    members = [NGramLanguageModel(order=4).fit(X) for X in (lower(brown(data)), train)]
    mixture = LanguageModelMixture(members).fit(dev)
    assert mixture.merge().perplexity(test) == pytest.approx(mixture.perplexity(test), rel=0.005)


# What comes of either.


@pytest.fixture(params=["shrink", "pack", "merge"])
def edited(request):
    lm = NGramLanguageModel(smoothing="witten_bell").fit(TEXT)
    if request.param != "merge":
        return lm.shrink(800) if request.param == "shrink" else lm.shrink(bits=8)
    return mixture_of([lm, NGramLanguageModel().fit(OTHER)], [0.5, 0.5]).merge()


def test_it_is_kept_by_clones_searches_and_files(edited, tmp_path):
    expected = edited.score(TEST)
    save(edited, tmp_path / "lm")
    assert clone(load(tmp_path / "lm")).fit(TINY).score(TEST) == expected
    assert cross_val_score(edited, TEST, cv=[([0], np.arange(len(TEST)))]) == [expected]
    with pytest.raises(ValueError, match="merge or shrink"):
        GridSearchCV(edited, {"min_count": [2, 3]}, error_score="raise").fit(TEST)


def test_its_errors_say_where_it_came_from(edited, tmp_path):
    for job in lambda: edited.partial_fit(TINY), lambda: edited.ngram_counts(1):
        with pytest.raises(ValueError, match="merge or shrink has none"):
            job()
    with pytest.raises(ValueError, match=r"prune cannot change.*call shrink\("):
        edited.set_params(prune=(0, 1)).to_arpa(tmp_path / "lm.arpa")
