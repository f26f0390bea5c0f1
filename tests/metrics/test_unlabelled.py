"""None in the true tags: only the labelled tokens are scored."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq import MostFrequentTagBaseline, metrics

TOKEN = st.tuples(st.sampled_from("abc"), st.sampled_from([*"NVD", None]), st.sampled_from("NVX"))
SENTENCES = st.lists(st.tuples(st.lists(TOKEN, max_size=6), st.booleans()), max_size=6)


@pytest.mark.parametrize("container", [list, iter, pd.Series])
@given(SENTENCES)
def test_every_metric_equals_that_of_the_labelled_tokens_alone(container, sentences):
    sentences = [*sentences, ([("a", "N", "N"), ("b", "V", "N")], True)]
    X, y, y_pred = ([[token[i] for token in row] for row, _ in sentences] for i in range(3))
    y = [tags if has_tags else None for tags, (_, has_tags) in zip(y, sentences)]
    kept = [[token for token in row if has_tags and token[1]] for row, has_tags in sentences]
    X_kept, *tags_kept = ([[token[i] for token in row] for row in kept] for i in range(3))
    weights = {"sample_weight": np.arange(len(X)) + 1}
    for metric in (
        metrics.token_accuracy,
        metrics.sentence_accuracy,
        metrics.macro_f1,
        metrics.many_to_one_accuracy,
        metrics.confusion_matrix,
    ):
        found = metric(container(y), y_pred, **weights)
        np.testing.assert_array_equal(found, metric(*tags_kept, **weights))
    for metric in (metrics.known_word_accuracy, metrics.unknown_word_accuracy):
        assert metric(container(y), y_pred, X, {"a"}) == metric(*tags_kept, X_kept, {"a"})
    assert dict(metrics.tagging_report(y, y_pred)) == dict(metrics.tagging_report(*tags_kept))


def test_no_span_reaches_across_a_gap():
    y = [["B-X", None, "I-X", "O"], None]
    report = metrics.tagging_report(y, [["B-X", "I-X", "O", "O"], ["B-X"]])
    assert report.spans["X"] == pytest.approx((1, 0.5, 2 / 3, 2))


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        ([None, [None]], [["N"], ["N"]], "no tags to score"),
        ([None, ["N", None]], [["N"], ["N"]], "Sentence 1 has length 1 in y_pred but 2"),
        ([None, ["N"]], [["N"]], "y_pred has 1 sentences"),
        ([None, ["N"]], [["N"], [None]], "Sentence 1 of y_pred has None"),
        ([None, [0.5]], [["N"], ["N"]], "Sentence 1 of y_true has 0.5"),
        (None, [["N"]], "y_true is None"),
    ],
)
def test_other_faults_are_still_refused(y_true, y_pred, message):
    with pytest.raises(ValueError, match=message):
        metrics.token_accuracy(y_true, y_pred)


def test_booleans_are_the_same_tags_as_zero_and_one():
    assert metrics.token_accuracy([[True, False, True]], [[1, 0, 0]]) == pytest.approx(2 / 3)
    assert metrics.confusion_matrix([np.array([True, False])], [[1, 1]]).tolist() == [
        [0, 1],
        [0, 1],
    ]


@pytest.mark.parametrize("token", [lambda word: (word, "x"), lambda word: {"n": 1, "word": word}])
def test_scorers_read_gaps_and_tokens_with_columns(token):
    tagger = MostFrequentTagBaseline(lowercase=True).fit([["el", "gato"]], [["D", "N"]])
    X = [[token("El"), token("gato"), token("el"), token("ñu")], [token("el")]]
    y = [["D", "V", None, "?"], None]
    assert metrics.get_scorer("known_word_accuracy")(tagger, X, y) == 0.5
    assert metrics.get_scorer("accuracy")(tagger, X, y) == pytest.approx(1 / 3)
