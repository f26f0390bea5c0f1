import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

from skseq import NGramLanguageModel, WordClusterer
from skseq._clusters import count_bigrams, exchange, find_classes
from skseq._clusters.exchange import Exchange
from skseq._corpus import batches, offsets_of
from skseq.datasets import load_sample

TEXT = load_sample("en")[0]
N_WORDS, N_CLASSES = 7, 3
SENTENCES = st.lists(st.lists(st.integers(-1, N_WORDS - 1), max_size=8), min_size=1, max_size=8)


def counted(sentences):
    ids = np.array([word for sentence in sentences for word in sentence], np.int32)
    return count_bigrams(ids, offsets_of(list(map(len, sentences))), N_WORDS)


def log_likelihood(sentences, classes):
    """Of the class bigram model, token by token from its definition."""
    class_of = {"edge": "edge", -1: "unknown", **dict(enumerate(classes))}
    pairs = [pair for sentence in sentences for pair in pairwise(["edge", *sentence, "edge"])]
    words = Counter(word for _, word in pairs)
    sizes = Counter(class_of[word] for _, word in pairs)
    cells = Counter((class_of[a], class_of[b]) for a, b in pairs)
    return sum(
        math.log(cells[class_of[a], class_of[b]] / sizes[class_of[a]])
        + math.log(words[b] / sizes[class_of[b]])
        for a, b in pairs
    )


@given(SENTENCES, st.lists(st.integers(0, N_CLASSES - 1), min_size=N_WORDS, max_size=N_WORDS))
def test_each_exchange_is_the_best_one_and_never_lowers_the_likelihood(sentences, start):
    exchange = Exchange(counted(sentences), np.array(start), N_CLASSES)
    for word in [*range(N_WORDS)] * 2:
        old = exchange.classes.tolist()
        choices = [[*old[:word], k, *old[word + 1 :]] for k in range(N_CLASSES)]
        n_moved = exchange.improve(np.array([word]))
        new = exchange.classes.tolist()
        assert new in choices and n_moved == (new != old)
        found = log_likelihood(sentences, new)
        assert found == pytest.approx(max(log_likelihood(sentences, each) for each in choices))
        assert new == old or found > log_likelihood(sentences, old)


@given(SENTENCES, st.integers(1, 9))
def test_no_class_is_empty(sentences, n_classes):
    classes = find_classes(counted(sentences), n_classes)
    assert classes.dtype == np.int32 and set(classes) == set(range(min(n_classes, N_WORDS)))


def test_planted_classes_are_found():
    rng = np.random.default_rng(0)
    X = [[f"{kind}{rng.integers(8)}" for kind in "dnvan"] for _ in range(300)]
    groups = WordClusterer(4).fit(X).top_words(None)
    assert sorted("".join(word[0] for word in group) for group in groups) == [
        kind * 8 for kind in "adnv"
    ]


def test_seeds_parts_and_iterators(monkeypatch, capsys):
    labels = WordClusterer(20).fit(TEXT).labels_.tolist()
    assert WordClusterer(20, random_state=1).fit(TEXT).labels_.tolist() != labels
    monkeypatch.setattr(batches, "_SENTENCES_PER_BATCH", 7)
    monkeypatch.setattr(exchange, "_TOKENS_PER_PART", 100)
    assert WordClusterer(20, verbose=1).fit(iter(TEXT)).labels_.tolist() == labels
    assert "Clustering" in capsys.readouterr().err


def test_top_words_and_transform_agree_with_the_labels():
    model, counts = WordClusterer(10).fit(TEXT), Counter(word for row in TEXT for word in row)
    label = {word: model.labels_[i] for word, i in model.vocabulary_.items()}
    ranking = [word for word, _ in counts.most_common()]
    expected = [[word for word in ranking if label[word] == k][:3] for k in range(10)]
    assert model.top_words(3) == expected and expected[0][0] == ranking[0]
    assert model.transform([[], [ranking[5], "zzz"]]) == [[], [label[ranking[5]], -1]]
    pipeline = make_pipeline(WordClusterer(10), NGramLanguageModel()).fit(TEXT)
    assert set(pipeline[-1].vocabulary_) == set(range(10))


def test_the_score_by_hand():
    model = WordClusterer(1).fit([["a", "a", "b"]])
    # The edge, the unknown word and the one class have 2/7, 1/7 and 4/7 with one added to each.
    probs = [(1 + 4 / 7) / 2 * 1 / 3, 2 / 7 / 5, 2 / 7]
    assert model.score([["b", "z"]]) == pytest.approx(np.log(probs).mean())


@pytest.mark.parametrize(
    "params", [{"n_clusters": 0}, {"n_clusters": 10**5}, {"max_iter": 0}, {"random_state": "a"}]
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        WordClusterer(**params).fit(TEXT)


@pytest.mark.parametrize("X", [[], [[]]])
def test_no_tokens(X):
    with pytest.raises(ValueError, match="no tokens"):
        WordClusterer().fit(X)
