from collections import Counter
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as flat_metrics
from sklearn.exceptions import UndefinedMetricWarning

from skseq import metrics

pairs = st.tuples(st.sampled_from("ABCD"), st.sampled_from("ABCE"))
taggings = st.lists(st.lists(pairs, max_size=6), min_size=1, max_size=8).filter(any)


def unzip(sentences):
    return [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]


def flat(y):
    return list(chain.from_iterable(y))


@given(taggings, st.booleans())
def test_token_scores_equal_scikit_learns_on_flat_tags(sentences, weighted):
    y_true, y_pred = unzip(sentences)
    weights = np.arange(len(y_true)) + 0.5 if weighted else None
    ours = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weights}
    theirs = {
        "y_true": flat(y_true),
        "y_pred": flat(y_pred),
        "sample_weight": weights.repeat(list(map(len, y_true))) if weighted else None,
    }
    assert metrics.token_accuracy(**ours) == pytest.approx(flat_metrics.accuracy_score(**theirs))
    for score, average in [(metrics.macro_f1, "macro"), (metrics.weighted_f1, "weighted")]:
        assert score(**ours) == pytest.approx(flat_metrics.f1_score(**theirs, average=average))
    labels = ["Z", y_true[np.argmax(list(map(len, y_true)))][0], "E"]
    for normalize in (None, "true", "pred", "all"):
        np.testing.assert_allclose(
            metrics.confusion_matrix(**ours, labels=labels, normalize=normalize),
            flat_metrics.confusion_matrix(**theirs, labels=labels, normalize=normalize),
        )


@given(taggings)
def test_report_equals_scikit_learns(sentences):
    y_true, y_pred = unzip(sentences)
    report = metrics.tagging_report(y_true, y_pred)
    expected = flat_metrics.classification_report(
        flat(y_true), flat(y_pred), output_dict=True, zero_division=0
    )
    assert list(report) == sorted({*flat(y_true), *flat(y_pred)})
    averages = {f"{name} avg": report.averages[name] for name in ("macro", "weighted")}
    for label, scores in {**report, **averages}.items():
        assert scores == pytest.approx(tuple(expected[label].values()))


@given(taggings)
def test_sentence_and_many_to_one_accuracy_equal_counting(sentences):
    y_true, y_pred = unzip(sentences)
    right = [true == predicted for true, predicted in zip(y_true, y_pred) if true]
    assert metrics.sentence_accuracy(y_true, y_pred) == pytest.approx(np.mean(right))
    counts = Counter(flat(sentences))
    best = sum(max(counts[tag, state] for tag in "ABCD") for state in "ABCE")
    assert metrics.many_to_one_accuracy(y_true, y_pred) == pytest.approx(best / counts.total())


@pytest.mark.parametrize("container", [set, list, np.array, pd.Series, dict.fromkeys])
def test_known_and_unknown_words(container):
    arguments = [[1, 2, 2], [1]], [[1, 2, 1], [2]], [["el", "ñu", "gato"], ["un"]]
    vocabulary = container(["el", "gato", "un"])
    assert metrics.known_word_accuracy(*arguments, vocabulary) == 1 / 3
    assert metrics.known_word_accuracy(*arguments, vocabulary, sample_weight=[1, 0]) == 1 / 2
    assert metrics.unknown_word_accuracy(*arguments, vocabulary) == 1


def test_nothing_to_score():
    with pytest.warns(UndefinedMetricWarning, match="no unknown words"):
        assert metrics.unknown_word_accuracy([["D"]], [["D"]], [["el"]], {"el"}) == 0
    with pytest.raises(ValueError, match="no tags to score"):
        metrics.token_accuracy([[]], [[]])


@pytest.mark.parametrize(
    ("y_pred", "message"),
    [
        ([["D", "N"]], "y_true has 2 sentences but y_pred has 1"),
        ([["D"], ["N", "V"]], "Sentence 0 has length 2 in y_true but 1 in y_pred"),
        (["DN", "V"], "Sentence 0 of y_pred is the str"),
        ([["D", "N"], [None]], "Sentence 1 of y_pred has None"),
    ],
)
def test_mismatched_taggings_are_refused(y_pred, message):
    with pytest.raises(ValueError, match=message):
        metrics.token_accuracy([["D", "N"], ["V"]], y_pred)


def test_report_keeps_tags_as_text():
    report = metrics.tagging_report([["<b>", "PRP$", "|"]], [["<b>", "PRP$", "%"]])
    assert "&lt;b&gt;" in report._repr_html_()
    assert r"\|" in report.to_markdown()
    assert r"PRP\$" in report.to_latex()
    assert report.to_frame().loc[("tag", "PRP$"), "f1"] == 1


def test_integers_are_scored_against_strings_only_as_states():
    named, numbered = [["1", "2"]], [[1, 2]]
    for metric in metrics.token_accuracy, metrics.macro_f1, metrics.tagging_report:
        for pair in (named, numbered), (numbered, named):
            with pytest.raises(ValueError, match="An integer never equals a string"):
                metric(*pair)
    assert metrics.token_accuracy([["1", 2]], numbered) == 0.5
    assert metrics.many_to_one_accuracy(named, numbered) == 1
    assert metrics.confusion_matrix(named, numbered).sum() == 2
