"""Fitting, vocabularies, scores and bad input."""

import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_union

from skseq import NGramLanguageModel, lambda_grid
from skseq._ngram.training import builder, counts
from tests.ngram.corpora import assert_same_model, brown, peak_memory, zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY, Oracle

TRAIN, TEST = zipf_text(600), zipf_text(100, seed=1, n_words=900)


@given(
    cuts=st.lists(st.integers(1, 60), max_size=8),
    params=st.sampled_from(
        [{}, {"min_count": 2}, {"max_vocabulary": 9}, {"prune": (0, 1)}, {"smoothing": "katz"}]
    ),
)
def test_partial_fit_equals_one_fit(cuts, params):
    lm, bounds = NGramLanguageModel(**params), [0, *sorted(cuts), 60]
    for start, stop in zip(bounds, bounds[1:]):
        lm.partial_fit(TRAIN[start:stop])
        if stop % 2:
            lm.score(TEST[:1])
    assert_same_model(lm, NGramLanguageModel(**params).fit(TRAIN[:60]), TEST)


def test_a_small_call_does_not_copy_the_counts_so_far():
    lm = NGramLanguageModel().fit(zipf_text(30_000, n_words=30_000)).partial_fit(TINY)
    assert peak_memory(lambda: [lm.partial_fit(TINY) for _ in range(20)]) < sum(lm.n_ngrams_)


def test_a_stream_is_counted_in_parts_with_the_same_result(monkeypatch):
    whole = NGramLanguageModel(order=4).fit(TRAIN)
    monkeypatch.setattr("skseq._corpus.batches._SENTENCES_PER_BATCH", 7)
    monkeypatch.setattr(counts, "TOKENS_PER_PART", 100)
    monkeypatch.setattr(builder, "_PIECE", 13)
    assert_same_model(NGramLanguageModel(order=4).fit(iter(TRAIN)), whole, TEST)
    with pytest.raises(ValueError, match="Sentence 600 of X has None"):
        NGramLanguageModel().fit([*TRAIN, ["a", None]])


def test_a_second_fit_forgets_and_a_failed_one_changes_nothing():
    lm = NGramLanguageModel().fit(TRAIN).fit(TINY)
    for fit in lm.fit, lm.partial_fit:
        with pytest.raises(ValueError):
            fit([["nuevo"]] * 5000 + [["a", math.nan]])
    with pytest.raises(ValueError, match="counted at order 3"):
        lm.set_params(order=2).partial_fit(TINY)
    assert_same_model(lm, NGramLanguageModel().fit(TINY), TINY)


def test_counts_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(counts, "MAX_COUNT", 20)
    lm = NGramLanguageModel().fit(TINY)
    with pytest.raises(ValueError, match="at most 20"):
        lm.partial_fit(TINY)


def test_containers_and_integer_tokens():
    pd = pytest.importorskip("pandas")
    expected = NGramLanguageModel().fit(TINY)
    for convert in iter, tuple, np.array, pd.Series, lambda X: [iter(s) for s in X]:
        lm = NGramLanguageModel().fit(convert(TINY))
        assert lm.score(convert(TINY)) == expected.score(TINY)
    numbered = NGramLanguageModel().fit(np.array([[7, 1, 2], [7, 1, 3], [7, 4, 2]]))
    assert numbered.score([[7, 1, 2]]) == expected.score(TINY[:1])
    assert numbered.predict([[7]]).tolist() == [1]
    assert numbered.prob(np.int64(1), np.array([7])) == expected.prob("gato", ["el"])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("el gato", "X is the str .*Tokenizer"),
        (["el gato"], "Sentence 0 .*Tokenizer"),
        ([[("el", "DET")]], "from_pairs"),
        (None, "X is None"),
        ([], "no tokens"),
        ([[], ["<s>", "</s>"]], "no tokens"),
    ],
)
def test_bad_text(X, message):
    with pytest.raises(ValueError, match=message):
        NGramLanguageModel().fit(X)


@pytest.mark.parametrize(
    "params",
    [
        {"order": 0},
        {"order": 33},
        {"order": 2.0},
        {"smoothing": "laplace"},
        {"k": -1},
        {"k": math.nan},
        {"k": 1, "lambdas": (0.2, 0.3, 0.5)},
        {"lambdas": (0.5, 0.5)},
        {"discount": 1.5},
        {"backoff": -1},
        {"min_count": 0},
        {"max_vocabulary": 0},
        {"vocabulary": "words.txt"},
        {"vocabulary": [None]},
        {"open_vocabulary": "no"},
        {"prune": (1, 0)},
        {"prune": (0, 0, 0, 1)},
        {"prune": 1},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        NGramLanguageModel(**params).fit(TINY)


@pytest.mark.parametrize(
    "params",
    [
        {"k": 1, "smoothing": "katz"},
        {"backoff": 0.3},
        {"discount": 0.5, "k": 1},
        {"min_count": 2, "vocabulary": ["el"]},
    ],
)
def test_a_parameter_with_no_effect_warns(params):
    with pytest.warns(UserWarning, match=f"{next(iter(params))} has no effect"):
        NGramLanguageModel(**params).fit(TINY)


def test_unfitted():
    lm = NGramLanguageModel()
    for method in lm.score, lm.predict, lm.transform, lm.to_arpa:
        with pytest.raises(NotFittedError):
            method(TINY)
    assert not hasattr(lm, "classes_")


def test_markers():
    lm = NGramLanguageModel().fit(TINY)
    for padding in 1, 2:
        wrapped = [["<s>"] * padding + s + ["</s>"] * padding for s in TINY]
        assert_same_model(NGramLanguageModel().fit(wrapped), lm, wrapped)
        assert lm.perplexity(wrapped, count_end=False) == lm.perplexity(TINY, count_end=False)
    inside = [["el", word, "gato"] for word in ("zorro", "<unk>", "<s>", "</s>")]
    assert len(set(lm.score_samples(inside))) == 1
    literal = NGramLanguageModel().fit([["el", "<unk>", "gato"]] * 3)
    assert_same_model(NGramLanguageModel().fit(inside[1:]), literal, TINY)


def test_the_trie_is_laid_out_as_its_picture_shows():
    trie = NGramLanguageModel(order=2).fit([["la", "la", "luna"]])._tables.trie
    assert trie.words[1:].tolist() == [0, 1, 2, 3, 4, 3, 3, 4, 2]
    assert (trie.first.tolist(), trie.starts) == ([1, 6, 7, 7, 7, 9, 10], [0, 1, 6, 10])


def test_vocabulary_choices():
    def words(**params):
        lm = NGramLanguageModel(**params).fit(TINY)
        assert lm.classes_.tolist() == [*lm.vocabulary_, "</s>", "<unk>"]
        assert all(lm.classes_[lm.vocabulary_[word]] == word for word in lm.vocabulary_)
        return list(lm.vocabulary_)

    assert words() == ["el", "gato", "duerme", "come", "perro"]
    assert words(min_count=2) == words(prune=[1]) == ["el", "gato", "duerme"]
    assert words(max_vocabulary=2) == ["el", "gato"]
    assert words(vocabulary=["zorro", "<unk>", "el", "el"]) == ["zorro", "el"]
    assert words(vocabulary={"zorro", "el"}) == ["el", "zorro"]


def test_the_scores_agree_with_each_other():
    lm, X = NGramLanguageModel().fit(TINY), [["el", "zorro", "come"], [], ["el"]]
    rows = lm.token_log_probs(X)
    assert [len(row) for row in rows] == [4, 1, 2]
    assert np.exp(rows[0][2:]) == approx(
        [lm.prob("come", ["el", "x"]), lm.prob("</s>", ["x", "come"])]
    )
    totals = lm.score_samples(X)
    assert totals == approx([row.sum() for row in rows])
    assert lm.score(X) == approx(-math.log(lm.perplexity(X))) == totals.sum() / 7
    assert lm.perplexity(X, count_unknown=False) == approx(np.exp((rows[0][1] - totals.sum()) / 6))
    assert lm.score(X, sample_weight=[2, 0, 1]) == approx(lm.score([X[0], X[0], X[2]]))
    assert lm.unknown_rate(X) == 1 / 4
    assert lm.transform(X) == approx(np.column_stack([totals / [4, 1, 2], [1 / 3, 0, 0]]))
    assert lm.token_log_probs([]) == lm.score_samples([]).tolist() == lm.predict([]).tolist() == []
    for method in lm.score, lm.perplexity:
        with pytest.raises(ValueError, match="X has no"):
            method([])


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_long_list_is_scored_in_batches(n_jobs):
    lm, X = NGramLanguageModel(n_jobs=n_jobs).fit(TRAIN), TEST * 30
    assert lm.score_samples(iter(X)).tolist() == lm.score_samples(TEST).tolist() * 30
    assert [len(row) - 1 for row in lm.token_log_probs(X)] == list(map(len, X))
    assert lm.perplexity(X) == approx(lm.perplexity(TEST))
    with pytest.raises(ValueError, match="Sentence 3000 of X"):
        lm.score([*X, "el gato"])


def test_features_charge_for_cut_words():
    lm = NGramLanguageModel(min_count=3).fit(TRAIN)
    gibberish, normal = ["xq", "zzv", "qq", "vx"], ["w2", "w4", "w3", "w1"]
    features = lm.transform([gibberish, normal])[:, 0]
    assert features == approx([lm.score([gibberish]), lm.score([normal])])
    assert features[0] < features[1]


def test_transform_feeds_a_later_step():
    pytest.importorskip("pandas")
    union = make_union(NGramLanguageModel(order=1), NGramLanguageModel())
    frame = union.set_output(transform="pandas").fit_transform(TINY)
    assert frame.shape == (3, 4)
    assert frame.columns[-1] == "ngramlanguagemodel-2__unknown_rate"
    assert NGramLanguageModel().fit_transform(iter(TINY)) == approx(frame.to_numpy()[:, 2:])


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize("cut", [{}, {"min_count": 2}, {"max_vocabulary": 1}, {"prune": [1]}])
def test_score_is_a_distribution_over_the_same_outcomes_whatever_the_cut(smoothing, cut):
    lm = NGramLanguageModel(smoothing=smoothing, **cut).fit(TINY)
    total = lm.prob("</s>", ["<s>"])
    for word in "el", "gato", "duerme", "come", "perro", "never seen":
        if closing := lm.prob("</s>", ["<s>", word]):
            total += math.exp(2 * lm.score([[word]])) / closing
        else:  # Maximum likelihood knows one opening, and no sentence of one word.
            total += lm.prob(word, ["<s>"])
    assert total == approx(1)


@pytest.mark.parametrize(
    ("grid", "winners"),
    [
        ({"k": [0.001, 0.1, 10]}, [0.001, 0.1]),
        ({"lambdas": lambda_grid(3, 0.25)}, [(0.5, 0.25, 0.25)]),
        ({"order": [1, 3]}, [3]),
        ({"smoothing": SMOOTHERS[1:]}, ["kneser_ney"]),
        ({"min_count": [1, 5, 10**6]}, [1, 5]),
    ],
)
def test_searches_on_text_with_many_unknown_words(data, grid, winners):
    search = GridSearchCV(NGramLanguageModel(), grid, cv=3).fit(brown(data)[:3000])
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert next(iter(search.best_params_.values())) in winners


@pytest.mark.parametrize("order", [1, 2, 3])
def test_matrices(order):
    lm, oracle = NGramLanguageModel().fit(TINY), Oracle(TINY, order=3, smoothing="kneser_ney")
    values, histories, outcomes = lm.count_matrix(order)
    assert sparse.issparse(values)
    found = {(*histories[i], outcomes[j]): c for (i, j), c in values.todok().items()}
    assert found == {ngram: c for ngram, c in oracle.counts.items() if len(ngram) == order}
    probabilities = lm.probability_matrix(order)
    assert probabilities[1:] == (histories, lm.classes_.tolist())
    expected = [[oracle.prob(word, history) for word in outcomes] for history in histories]
    assert probabilities.values == approx(np.array(expected))
    with pytest.raises(ValueError, match="order must be"):
        lm.count_matrix(4)


def test_a_dense_result_past_the_limit_is_refused():
    lm = NGramLanguageModel(order=2).fit([list(range(30_000))])
    with pytest.raises(ValueError, match="4 GiB.*count_matrix"):
        lm.probability_matrix()
    with pytest.raises(ValueError, match="4 GiB.*suggest"):
        lm.predict_proba([[]] * 30_000)


def test_a_sentence_of_a_million_tokens():
    tokens = np.random.default_rng(0).choice(list("abc"), 10**6).tolist()
    lm = NGramLanguageModel(order=2, smoothing="mle").fit([tokens])
    pairs = Counter(zip(tokens, [*tokens[1:], "</s>"]))
    totals = Counter(tokens)
    expected = math.fsum(c * math.log(c / totals[first]) for (first, _), c in pairs.items())
    assert lm.score_samples([tokens]) == approx([expected], rel=1e-12)


def test_long_histories_carry_across_the_blocks_of_a_long_sentence():
    tokens = list("abcabd" * 900)
    lm = NGramLanguageModel(order=32).fit([tokens[:100]])
    expected = [lm.prob(word, tokens[i - 31 : i]) for i, word in enumerate(tokens) if i >= 31]
    assert np.exp(lm.token_log_probs([tokens])[0][31:-1]) == approx(expected, rel=1e-12)


def test_threads_share_a_model_that_is_still_to_be_smoothed():
    X = zipf_text(4000)

    def use(lm):
        return lm.score(X), lm.suggest(["w1"]), lm.sample(3, random_state=0), len(lm.classes_)

    expected = use(NGramLanguageModel().fit(X))
    shared = NGramLanguageModel(n_jobs=2).partial_fit(X[:3900]).partial_fit(X[3900:])
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(use, [shared] * 12)) == [expected] * 12


def test_pickle_and_read_only_arrays(tmp_path):
    import joblib

    lm = NGramLanguageModel(smoothing="stupid_backoff").fit(TRAIN)
    assert_same_model(pickle.loads(pickle.dumps(lm)), lm, TEST)
    joblib.dump(lm, tmp_path / "lm")
    mapped = joblib.load(tmp_path / "lm", mmap_mode="r")
    assert mapped.suggest(["w1"]) == lm.suggest(["w1"])
    assert_same_model(mapped.partial_fit(TEST), lm.partial_fit(TEST), TEST)


def test_verbose_shows_progress(capsys):
    NGramLanguageModel(verbose=1).fit(TINY)
    assert "3/3" in capsys.readouterr().err
