"""Columns from Arrow, Polars, pandas and datasets give what lists give."""

import pickle
import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skseq
from skseq import metrics
from skseq._corpus import PackedSentences, as_sentences, read_corpus, take_sentences
from skseq._corpus.batches import batches
from skseq.datasets import load_sample
from skseq.preprocessing import Tokenizer, TokenNormalizer

X, y = (list(rows[:40]) for rows in load_sample("es"))


def sliced(rows):
    return pa.array([rows[-1], *rows, rows[0]])[1:-1]


def chunked(rows):
    whole = pa.array(rows)
    return pa.chunked_array([whole[:1], whole[1:1], whole[1:]])


def encoded(rows):
    whole = pa.array(rows)
    return pa.ListArray.from_arrays(whole.offsets, whole.values.dictionary_encode())


def in_pandas(rows):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(rows)), range(len(rows), 0, -1))


def in_polars(rows):
    whole = pl.Series([rows[-1], *rows], dtype=pl.from_arrow(pa.array(rows)).dtype)
    return pl.concat([whole[1:2], whole[2:]], rechunk=False)


def in_datasets(rows):
    backwards = datasets.Dataset.from_dict({"rows": rows[::-1]})
    return backwards.select(list(range(len(rows)))[::-1])["rows"]


LIBRARIES = [chunked, in_pandas, in_polars, in_datasets]
LAYOUTS = [pa.array, sliced, chunked, encoded, in_pandas, in_polars]
STRING_LAYOUTS = [
    lambda rows: pa.array(rows, pa.large_list(pa.large_string())),
    lambda rows: pa.array(rows, pa.list_(pa.string_view())),
    lambda rows: pl.Series(rows, dtype=pl.List(pl.Categorical)),
]


def layout_of(corpus):
    return corpus.text[: corpus.starts[-1]].tobytes(), *(part.tolist() for part in corpus[1:])


def rows_of(tokens):
    return st.lists(st.lists(tokens, max_size=4), min_size=1, max_size=5).filter(any)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(rows_of(st.text("añ語😀\0", max_size=9)) | rows_of(st.integers(-(2**63), 2**63 - 1)))
def test_a_column_is_read_like_its_lists(rows):
    tokens = sum(rows, [])
    are_strings = isinstance(tokens[0], str)
    for make in LAYOUTS + STRING_LAYOUTS * are_strings:
        sentences = as_sentences(make(rows))
        assert isinstance(sentences, PackedSentences) != (are_strings and "\0" in "".join(tokens))
        assert layout_of(read_corpus(sentences)) == layout_of(read_corpus(rows))
        assert list(sentences) == rows


@settings(max_examples=60, derandomize=True, deadline=None)
@given(rows_of(st.text("añ", max_size=12)), st.slices(5))
def test_packed_sentences_behave_like_a_list(rows, cut):
    packed, order = as_sentences(pa.array(rows)), np.array([0, len(rows) - 1, 0])
    for found, expected in [
        (packed[cut], rows[cut]),
        (packed[cut] + packed, rows[cut] + rows),
        (rows + packed[cut] + rows, rows + rows[cut] + rows),
        (pickle.loads(pickle.dumps(packed[cut])), rows[cut]),
        (take_sentences(packed, order), [rows[0], rows[-1], rows[0]]),
    ]:
        assert list(found) == expected
        assert layout_of(read_corpus(found)) == layout_of(read_corpus(expected))


@pytest.mark.parametrize(
    "column, rows",
    [
        (pa.array([["a", "b"], ["c", "d"]], pa.list_(pa.string(), 2))[1:], [["c", "d"]]),
        (pl.Series([["a", "b"], ["c", "d"]], dtype=pl.Array(pl.String, 2))[1:], [["c", "d"]]),
        (pl.Series([["b"], ["a"]], dtype=pl.List(pl.Enum(["a", "b"]))), [["b"], ["a"]]),
        (pa.array([[2**64 - 1]], pa.list_(pa.uint64())), [[2**64 - 1]]),
        (pa.array([["a"], ["b"]], pa.list_view(pa.string())), [["a"], ["b"]]),
        (pa.array([[True], []]), [[True], []]),
        (pa.array([[""], [""]]), [[""], [""]]),
        (pa.array([[], []]), [[], []]),
        (pa.chunked_array([], pa.list_(pa.string())), []),
        (pl.Series([], dtype=pl.List(pl.String)), []),
        (list(pa.array([["a"], ["b", "c"]])), [["a"], ["b", "c"]]),
    ],
)
def test_rarer_types(column, rows):
    assert layout_of(read_corpus(column)) == layout_of(read_corpus(rows))


@pytest.mark.parametrize("make", LIBRARIES)
@pytest.mark.parametrize("bad", [None, ["a", None]])
def test_a_null_is_refused_with_its_row(make, bad):
    column = make([["a"], []] * 2100 + [bad, ["b"]])
    for read in read_corpus, lambda column: list(batches(column)):
        with pytest.raises(ValueError, match="Sentence 4200 of X (is|has) None"):
            read(column)


@pytest.mark.parametrize("tokens", [[b"\xff1"], [b"\xc3", b"\xb1"], [b"\xed\xa0\x80"], [b"\0\xff"]])
def test_bytes_that_are_not_utf8_are_refused(tokens):
    column = pa.array([[b"a"], [], tokens, [b"b"]]).view(pa.list_(pa.string()))
    for each in column, pl.from_arrow(column):
        with pytest.raises(ValueError, match="Sentence 2 of X has b.* not UTF-8"):
            read_corpus(each)


def test_offsets_that_run_backwards_are_refused():
    offsets = pa.py_buffer(np.array([0, 900, 2], np.int32))
    tokens = pa.StringArray.from_buffers(2, offsets, pa.py_buffer(b"ab"))
    with pytest.raises(ValueError, match="damaged"):
        read_corpus(pa.ListArray.from_arrays([0, 2], tokens))


@pytest.mark.parametrize("make", LIBRARIES)
def test_raw_text_needs_a_tokenizer(make):
    column = make(["El gato", "sí"])
    with pytest.raises(ValueError, match="Sentence 0 of X is the str .*Tokenizer"):
        read_corpus(column)
    steps = make_pipeline(Tokenizer(), TokenNormalizer())
    assert list(steps.fit_transform(column)) == [["el", "gato"], ["sí"]]


@pytest.mark.parametrize(
    "model, method",
    [
        (skseq.HMMTagger(), "predict_proba"),
        (skseq.MostFrequentTagBaseline(), "predict_proba"),
        (skseq.CRFTagger(max_iter=2), "predict_proba"),
        (skseq.BaumWelchTagger(max_iter=2, random_state=0), "predict_proba"),
        (skseq.VotingTagger(), "predict_proba"),
        (skseq.NGramLanguageModel(), "token_log_probs"),
        (skseq.NGramLanguageModel(), "predict_proba"),
        (
            skseq.LanguageModelMixture(
                [(f"{n}", skseq.NGramLanguageModel(order=n)) for n in (1, 2)]
            ),
            "score_samples",
        ),
        (skseq.ClassLanguageModel(n_classes=5, order=2), "score_samples"),
        (skseq.LanguageModelClassifier(), "predict_proba"),
        (skseq.WordClusterer(n_clusters=5), "transform"),
        (TokenNormalizer(), "transform"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
@pytest.mark.parametrize("make", LIBRARIES)
def test_estimators(make, model, method):
    is_classifier = isinstance(model, skseq.LanguageModelClassifier)
    labels = ["odd", "even"] * 20 if is_classifier else y
    expected = getattr(clone(model).fit(X[:30], labels[:30]), method)(X[30:])
    found = getattr(clone(model).fit(make(X[:30]), make(labels[:30])), method)(make(X[30:]))
    for row, expected_row in zip(found, expected, strict=True):
        np.testing.assert_array_equal(row, expected_row)


@pytest.mark.parametrize("make", LIBRARIES)
def test_structs_are_tokens_with_columns(make):
    rows = [[{"end": word[-1], "word": word} for word in words] for words in X]
    model = skseq.CRFTagger(max_iter=2)
    assert model.fit(make(rows), y).predict(make(rows)) == model.fit(rows, y).predict(rows)


@pytest.mark.parametrize("make", LIBRARIES)
def test_searches_metrics_and_comparisons(make):
    def results(make):
        search = GridSearchCV(skseq.HMMTagger.textbook(), {"k": [0.01, 1]}, cv=2)
        y_pred = search.fit(make(X), make(y)).predict(X)
        taggers = {"baseline": skseq.MostFrequentTagBaseline(), "search": search}
        folds = skseq.compare(taggers, make(X), make(y), cv=2)
        test, dev = (make(X[30:]), y[30:]), (make(X[:5]), make(y[:5]))
        held_out = skseq.compare(taggers, make(X[:30]), make(y[:30]), test=test, dev=dev)
        models = skseq.compare({"model": skseq.NGramLanguageModel()}, make(X), cv=2)
        classes = {"classifier": skseq.LanguageModelClassifier()}
        return [
            search.cv_results_["mean_test_score"].tolist(),
            metrics.get_scorer("unknown_word_accuracy")(
                clone(search).fit(X[:9], y[:9]), make(X), make(y)
            ),
            metrics.token_accuracy(make(y), make(y_pred)),
            (folds.y_true, folds.predictions, held_out.y_true, held_out.predictions),
            models.predictions["model"].tolist(),
            skseq.compare(classes, make(X), make([0, 1] * 20), cv=2).predictions,
        ]

    assert results(make) == results(list)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("make", LIBRARIES)
def test_a_null_in_y_is_no_label(make):
    gaps = [None, [None, *y[1][1:]], *y[2:]]
    model = skseq.BaumWelchTagger(max_iter=2, random_state=0)
    y_pred = clone(model).fit(X, gaps).predict(X)
    assert model.fit(make(X), make(gaps)).predict(X) == y_pred
    assert metrics.token_accuracy(make(gaps), y_pred) == metrics.token_accuracy(gaps, y_pred)


def test_class_labels_and_transforms_of_datasets():
    features = datasets.Features(tags=datasets.Sequence(datasets.ClassLabel(names=["O", "B-X"])))
    dataset = datasets.Dataset.from_dict({"tags": [[1, 0], [0], [1]]}, features)
    for view in dataset, dataset.select([2, 0]), dataset.select(range(1, 3)):
        sentences = as_sentences(view["tags"])
        assert isinstance(sentences, PackedSentences) and list(sentences) == list(view["tags"])
    changed = dataset.with_transform(lambda batch: {"tags": [["x"] for _ in batch["tags"]]})
    assert as_sentences(changed["tags"]) == [["x"]] * 3


def test_polars_needs_no_other_library():
    code = """
import sys
sys.modules["pyarrow"] = None
from skseq._corpus import as_sentences
assert as_sentences(iter([["a"]])) == [["a"]] and "polars" not in sys.modules
import polars as pl
for rows in [["a"], ["b", "c"]], [[1], [2, 3]]:
    sentences = as_sentences(pl.Series(rows))
    assert sentences.corpus.n_tokens == 3 and list(sentences) == rows
for rows in [["a"], [], ["b", None]], [["a"], [], ["\\0"]]:
    assert as_sentences(pl.Series(rows)) == rows
"""
    subprocess.run([sys.executable, "-c", code], check=True)
