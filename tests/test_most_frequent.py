import sys
import tracemalloc
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq import MostFrequentTagBaseline, _most_frequent
from skseq.datasets import from_pairs, load_sample, read_conllu
from tests.ngram.corpora import peak_memory

pairs = st.tuples(st.sampled_from(["a", "A", "ba", "cb", 7]), st.sampled_from(["N", "V", "D", 3]))
corpora = st.lists(st.lists(pairs, min_size=1, max_size=5), min_size=1, max_size=6)
PROBE = [["a", "A", "ba", "cb", 7, "za", "b", "?"], []]


def assert_same(one, other):
    assert one.predict(PROBE) == other.predict(PROBE)
    np.testing.assert_allclose(one.predict_proba(PROBE)[0], other.predict_proba(PROBE)[0])


@given(corpora, st.sampled_from([0, 0.5]))
def test_equals_a_counter_for_each_word(corpus, k):
    counts, overall = defaultdict(Counter), Counter()
    for word, tag in sum(corpus, []):
        counts[word][tag] += 1
        overall[tag] += 1
    model = MostFrequentTagBaseline(k=k).fit(*from_pairs(corpus))
    tags = model.classes_.tolist()
    for word, tag, row in zip(PROBE[0], model.predict(PROBE)[0], model.predict_proba(PROBE)[0]):
        seen = counts.get(word, overall)
        assert tag == seen.most_common(1)[0][0]
        assert row == pytest.approx([(seen[t] + k) / (seen.total() + k * len(tags)) for t in tags])
    expected = [[counts[word][tag] for word in model.vocabulary_] for tag in tags]
    assert model.emission_counts_.toarray().tolist() == expected


@given(corpora, st.sampled_from(["most_frequent", "rare", "suffix"]), st.booleans())
def test_partial_fit_and_weights_equal_one_fit(corpus, unknown, lowercase):
    def new():
        return MostFrequentTagBaseline(unknown=unknown, lowercase=lowercase)

    X, y = from_pairs(corpus)
    stepwise = new()
    for words, tags in zip(X, y):
        stepwise.partial_fit([words], [tags])
    assert_same(stepwise, new().fit(X, y))
    weighted = new().fit([*X, ["?"]], [*y, ["Z"]], [2] + [1] * (len(X) - 1) + [0])
    assert_same(weighted, new().fit(X[:1] + X, y[:1] + y))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["D", "D", "D"]),
        ({"unknown": "rare"}, ["N", "N", "N"]),
        ({"unknown": "suffix"}, ["V", "N", "N"]),
        ({"unknown": "suffix", "lowercase": True}, ["V", "D", "N"]),
    ],
)
def test_unknown_words(options, expected):
    X, y = [["the"] * 4 + ["dog", "rug", "walking"]], [list("DDDDNNV")]
    model = MostFrequentTagBaseline(**options).fit(X, y)
    assert model.predict([["singing", "THE", "zzz"]]) == [expected]


def test_failed_calls_and_set_params_leave_the_model():
    X, y = load_sample("es")
    model = MostFrequentTagBaseline().fit(X, y)
    with pytest.raises(ValueError, match="Sentence 0"):
        model.partial_fit([["new", "words"]], [["X"]])
    with pytest.raises(ValueError, match="lowercase has changed"):
        model.set_params(lowercase=True).partial_fit(X, y)
    with pytest.raises(ValueError, match="k must be"):
        model.set_params(k=-1).fit(X, y)
    assert_same(model, MostFrequentTagBaseline().fit(X, y))
    assert list(model.set_params(k=0).fit([["a"]], [["N"]]).vocabulary_) == ["a"]


def test_memory_is_not_tags_times_words():
    X, y = [[f"w{i}" for i in range(20_000)]], [[i % 5000 for i in range(20_000)]]
    MostFrequentTagBaseline().fit([["compile"]], [["first"]])
    tracemalloc.start()
    score = MostFrequentTagBaseline(unknown="suffix").fit(X, y).score(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert score == 1 and peak < 50e6


@pytest.mark.parametrize(("name", "accuracy"), [("en_ewt", 0.8620), ("vi_vtb", 0.8233)])
def test_treebank_accuracy(data, name, accuracy):
    train, test = (read_conllu(data / f"{name}-ud-{part}.conllu.gz") for part in ("train", "test"))
    assert MostFrequentTagBaseline().fit(*train).score(*test) == pytest.approx(accuracy, abs=5e-5)


def test_a_small_batch_does_not_copy_the_counts_so_far():
    model = MostFrequentTagBaseline().fit([[f"w{i}" for i in range(200_000)]], [[0] * 200_000])
    batches = [([[f"v{i}"]], [[i % 3]]) for i in range(100)]
    model.partial_fit(*batches[0]).partial_fit(*batches[0]).partial_fit(*batches[0])
    assert peak_memory(lambda: [model.partial_fit(*batch) for batch in batches]) < 400_000
    assert model.predict([["v4", "v98", "w7"]]) == [[1, 2, 0]]


def test_an_interrupt_at_any_line_leaves_the_old_model_or_the_new():
    def interrupted_at(n):
        lines, model = count(), MostFrequentTagBaseline().fit([["a"]], [["N"]])

        def trace(frame, event, argument):
            if event == "line" and next(lines) == n:
                raise KeyboardInterrupt
            return trace if frame.f_code.co_filename == _most_frequent.__file__ else None

        old_trace = sys.gettrace()
        sys.settrace(trace)
        with suppress(KeyboardInterrupt):
            model.partial_fit([["b", "a", "a"]], [["D", "V", "V"]])
        sys.settrace(old_trace)
        return tuple(model.predict([["a", "b"]])[0])

    assert set(map(interrupted_at, range(120))) == {("N", "N"), ("V", "D")}


def test_editing_the_counts_changes_no_model():
    model = MostFrequentTagBaseline().fit([["a", "a", "a"]], [["N", "N", "V"]])
    model.emission_counts_.data[:] = 9
    assert model.predict_proba([["a"]])[0].tolist() == [[2 / 3, 1 / 3]]
