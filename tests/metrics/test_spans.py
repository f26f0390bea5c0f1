import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB2, IOBES

from skseq import MostFrequentTagBaseline
from skseq.datasets import read_conll
from skseq.metrics import span_f1, spans, tagging_report

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")


def taggings(prefixes):
    tag = st.sampled_from(["O", *(f"{p}-{kind}" for p in prefixes for kind in ("PER", "A-B"))])
    pair = st.tuples(tag, tag) | tag.map(lambda tag: (tag, tag))
    sentences = st.lists(st.lists(pair, max_size=12), min_size=1, max_size=8).filter(any)
    return sentences.map(lambda rows: [[[p[i] for p in row] for row in rows] for i in (0, 1)])


@given(taggings("BI") | taggings("BIES") | taggings("IE"))
def test_conlleval_mode_equals_seqeval(tagging):
    assert span_f1(*tagging) == pytest.approx(seqeval.f1_score(*tagging, zero_division=0))


@pytest.mark.parametrize(
    ("prefixes", "ours", "theirs"),
    [("BI", "bio", IOB2), ("BIES", "iobes", IOBES), ("BILU", "iobes", BILOU)],
)
@given(data=st.data())
def test_strict_mode_equals_seqeval(prefixes, ours, theirs, data):
    # A span that opens with B keeps the truth from looking like IOB1.
    tagging = [[*y, ["B-PER"]] for y in data.draw(taggings(prefixes))]
    expected = seqeval.f1_score(*tagging, mode="strict", scheme=theirs, zero_division=0)
    assert span_f1(*tagging, mode="strict", scheme=ours) == pytest.approx(expected)


@pytest.mark.parametrize("mode", ["conlleval", "strict"])
def test_spanish_entities_score_as_in_seqeval(data, mode):
    X, y = read_conll(data / "conll2002-esp.testa.gz")
    X_test, y_test = read_conll(data / "conll2002-esp.testb.gz")
    y_pred = MostFrequentTagBaseline().fit(X, y).predict(X_test)
    options = {"mode": "strict", "scheme": IOB2} if mode == "strict" else {}
    expected = seqeval.classification_report(y_test, y_pred, output_dict=True, **options)
    assert span_f1(y_test, y_pred, mode=mode) == pytest.approx(expected["micro avg"]["f1-score"])
    report = tagging_report(y_test, y_pred, mode=mode)
    ours = report.spans | {f"{name} avg": row for name, row in report.span_averages.items()}
    assert list(ours) == list(expected)
    np.testing.assert_allclose([*ours.values()], [[*row.values()] for row in expected.values()])


def test_a_weight_counts_as_repeating_the_sentence():
    y_true, y_pred = [["B-X", "I-X"], ["B-X", "B-Y"]], [["B-X", "O"], ["B-X", "O"]]
    repeated = span_f1([*y_true, y_true[1]], [*y_pred, y_pred[1]])
    assert span_f1(y_true, y_pred, sample_weight=[1, 2]) == repeated == 0.5


@pytest.mark.parametrize("tags", [["DET", "NOUN"], ["IN", "SYM"], ["O", "B-X", "PER"], [0, 1]])
def test_plain_tags_are_refused(tags):
    with pytest.raises(ValueError, match="BIO or IOBES"):
        span_f1([tags], [tags])
    assert not tagging_report([tags], [tags]).spans


def test_integer_tags_are_told_to_use_their_names():
    with pytest.raises(ValueError, match="Map the integers to their names"):
        span_f1([[0, 1, 2]], [[0, 1, 1]])


def test_middle_tags_mark_spans():
    y = [["B-ORG", "M-ORG", "E-ORG", "O"], ["O", "B-ORG", "M-ORG", "E-ORG"]]
    assert list(map(spans, y)) == [[("ORG", 0, 3)], [("ORG", 1, 4)]]
    assert span_f1(y, [y[0], ["O"] * 4], mode="strict") == pytest.approx(2 / 3)
    assert spans(["B", "M", "E", "S"]) == [("", 0, 3), ("", 3, 4)]


def test_strict_mode_reads_a_lone_b_as_a_span_in_bilo():
    y = [["B-PER", "L-PER", "O", "B-LOC"]]
    assert span_f1(y, [["B-PER", "L-PER", "O", "O"]], mode="strict") == pytest.approx(2 / 3)


@pytest.mark.parametrize("scheme", [None, "bio"])
def test_strict_mode_refuses_iob1(scheme):
    y = [["I-PER", "B-PER", "O"], ["I-LOC", "O"], ["I-PER", "O"], ["I-PER", "O"]]
    y_pred = [["O", "B-PER", "O"], *[["O", "O"]] * 3]
    assert span_f1(y, y_pred) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="IOB1.*convert_spans"):
        span_f1(y, y_pred, mode="strict", scheme=scheme)


def test_strict_mode_refuses_a_truth_that_is_mostly_ill_formed():
    y = [["B-X", "O"], *[["O", "I-X"]] * 5]
    with pytest.raises(ValueError, match="convert_spans"):
        span_f1(y, y, mode="strict")


@given(taggings("BI") | taggings("BIES"))
def test_the_spans_of_a_sentence_are_seqeval_s(tagging):
    for tags in tagging[0]:
        expected = seqeval.sequence_labeling.get_entities(tags)
        assert spans(tags) == [(name, first, last + 1) for name, first, last in expected]


def test_mixed_schemes_are_pointed_out():
    with pytest.warns(UserWarning, match="seems to be BIO"):
        span_f1([["B-X"]], [["S-X"]], mode="strict")
    with pytest.raises(ValueError, match="scheme='iobes'"):
        span_f1([["S-X"]], [["S-X"]], mode="strict", scheme="bio")
