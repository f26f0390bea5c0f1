"""A fitted model stays whole: through Ctrl-C, copies, threads and edits to what it hands out."""

import copy
import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, groupby
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from sklearn.base import clone

import skseq
from skseq import LanguageModelClassifier, LanguageModelMixture, NGramLanguageModel
from skseq._immutable import derived
from tests.ngram.corpora import assert_same_model, peak_memory, zipf_text
from tests.ngram.oracle import TINY

OTHER, LABELS = [["un", "gato"], ["un", "zorro", "come"], ["un"]], ["x", "y", "x"]
PACKAGE = str(Path(skseq.__file__).parent)
MODELS = {
    "ngrams": NGramLanguageModel(order=2),
    "mixture": LanguageModelMixture([NGramLanguageModel(order=1), NGramLanguageModel(order=2)]),
    "classifier": LanguageModelClassifier(NGramLanguageModel(order=2)),
}


def answers(model):
    return model.classes_.tolist(), model.predict_proba([["el"], ["un", "zorro"]]).tolist()


def interrupted(call, skip):
    """Run a call, and press Ctrl-C at the first line of the package that is not in ``skip``."""

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if event == "line" and (place := (frame.f_code, frame.f_lineno)) not in skip:
            skip.add(place)
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
        gc.enable()
    return False


@pytest.mark.parametrize(
    ("name", "method"), [*((name, "fit") for name in MODELS), ("ngrams", "partial_fit")]
)
def test_ctrl_c_at_any_line_leaves_the_old_model_or_the_new(name, method):
    gc.collect()  # A reader that an earlier test left would take the Ctrl-C as it is closed.

    def train(model):
        return answers(getattr(model, method)(OTHER, ["b", "a", "c"]))

    original = clone(MODELS[name]).fit(TINY, LABELS)
    old, new, lines = answers(original), train(copy.copy(original)), set()
    for _ in count():
        model = copy.copy(original)
        if not interrupted(lambda model=model: train(model), lines):
            break
        assert answers(model) in (old, new)
    assert len(lines) > 200 and answers(original) == old


@pytest.mark.parametrize(
    ("model", "attributes"),
    [
        (NGramLanguageModel(), ["classes_", "discounts_", "n_ngrams_"]),
        (NGramLanguageModel(smoothing="interpolation"), ["lambdas_"]),
        (MODELS["mixture"], ["classes_", "weights_", "estimators_"]),
        (MODELS["classifier"], ["classes_", "class_prior_", "estimators_"]),
    ],
)
def test_editing_a_fitted_attribute_changes_nothing(model, attributes, tmp_path):
    def state():
        skseq.save(model, tmp_path / "model")
        shown = [repr(getattr(model, name)) for name in attributes]
        return answers(model), shown, (tmp_path / "model").read_bytes()

    model = clone(model).fit(TINY, LABELS)
    before = state()
    for name in attributes:
        getattr(model, name)[0] = 0
    for member in getattr(model, "estimators_", []):
        member.partial_fit(OTHER)
    if hasattr(model, "count_matrix"):
        model.count_matrix().values.data[:] = 9
        assert model.count_matrix().values.max() == 2
    assert state() == before


def test_threads_that_first_use_a_model_together_share_one_smoothed_model():
    lm, start = NGramLanguageModel().partial_fit(zipf_text(5000)), Barrier(8)

    def first_use(_):
        start.wait(timeout=20)
        return lm.vocabulary_

    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(first_use, range(8))
    assert all(words is first for words in others)


def test_one_model_does_not_wait_while_another_works_out_a_table():
    both = Barrier(2)

    class State:
        @derived
        def table(self):
            return both.wait(timeout=20)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda state: state.table, [State(), State()])) == {0, 1}


def reusing_a_list(sentences):
    buffer = []
    for sentence in sentences:
        buffer[:] = sentence
        yield buffer


def in_groups(sentences):
    rows = [(i, word) for i, sentence in enumerate(sentences) for word in sentence]
    return ((word for _, word in group) for _, group in groupby(rows, lambda row: row[0]))


def as_maps(sentences):
    return [map(str, sentence) for sentence in sentences]


@pytest.mark.parametrize("wrap", [reusing_a_list, in_groups, as_maps])
@pytest.mark.parametrize("name", MODELS)
def test_each_sentence_is_read_once_when_it_is_yielded(name, wrap):
    expected, model = clone(MODELS[name]).fit(TINY, LABELS), clone(MODELS[name])
    assert answers(model.fit(wrap(TINY), LABELS)) == answers(expected)
    assert (model.predict_proba(wrap(OTHER)) == expected.predict_proba(OTHER)).all()
    if name != "classifier":
        assert (model.fit_transform(wrap(TINY)) == expected.transform(TINY)).all()


def test_a_small_call_does_not_index_a_given_vocabulary_again():
    lm = NGramLanguageModel(vocabulary=[f"word{i}" for i in range(50_000)])
    first, second = (peak_memory(lambda: lm.partial_fit(TINY)) for _ in range(2))
    assert second < first / 3


def test_partial_fit_sees_a_vocabulary_that_has_changed():
    words = ["el", "gato"]
    lm = NGramLanguageModel(vocabulary=words)
    for sentence in TINY:
        lm.partial_fit([sentence])
    words.append("un")
    assert "un" in lm.partial_fit(OTHER).vocabulary_
    lm.set_params(vocabulary=["come", "el", "un"]).partial_fit([])
    assert_same_model(lm, clone(lm).fit(TINY + OTHER), TINY)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_n_jobs_is_checked(n_jobs):
    lm = NGramLanguageModel(n_jobs=n_jobs)
    for call in (
        lm.fit,
        lm.partial_fit,
        LanguageModelMixture([NGramLanguageModel()], n_jobs=n_jobs).fit,
        lambda X: LanguageModelClassifier(lm).fit(X, np.array(LABELS)),
        NGramLanguageModel().fit(TINY).set_params(n_jobs=n_jobs).score,
    ):
        with pytest.raises(ValueError, match="n_jobs must be"):
            call(TINY)
