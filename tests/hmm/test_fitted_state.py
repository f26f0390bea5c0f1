"""A fitted HMM stays whole, and a stored one stays what it was."""

import copy
import gc
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import skseq
from skseq import BaumWelchTagger, HMMTagger, load, save
from skseq._hmm.settings import Settings, SpellingRecipe, Strengths
from skseq.datasets import load_sample

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
(X, y), (E, t) = load_sample("es"), load_sample("en")
FIXTURES = Path(__file__).parents[1] / "persistence" / "fixtures"


def answers(tagger, sentences=E[:30] + X[:5]):
    return tagger.decode(sentences), np.concatenate(tagger.predict_proba(sentences)).tolist()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skseq"


def test_a_copy_is_unchanged_by_partial_fit():
    tagger = HMMTagger().fit(X, y)
    twin = copy.copy(tagger)
    expected, n_words = answers(twin), len(twin.vocabulary_)
    tagger.partial_fit(E, t)
    assert len(twin.vocabulary_) == n_words and answers(twin) == expected


def interrupt_at(line_number, job):
    """Run a job until it reaches its nth distinct line of the package. Say if it was stopped."""
    package, seen = str(Path(skseq.__file__).parent), set()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(package):
            return None
        # Past a with block's last line, a trace function could skip its exit. A signal cannot.
        if event == "line" and frame.f_code.co_name != "__exit__":
            seen.add((frame.f_code, frame.f_lineno))
            if len(seen) > line_number:
                raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        job()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.parametrize(
    "tagger, method",
    [(HMMTagger(), "partial_fit"), (HMMTagger(), "fit"), (BaumWelchTagger(max_iter=1), "fit")],
)
def test_ctrl_c_at_any_line_leaves_the_old_model_or_the_new(tagger, method):
    gc.collect()  # A reader that an earlier test left would take the Ctrl-C as it is closed.

    def train(model):
        getattr(model, method)(E[:2], t[:2])
        return answers(model, [E[0][:3]])

    old = clone(tagger).fit(X[:2], y[:2])
    either = [answers(old, [E[0][:3]]), train(copy.copy(old))]
    for line_number in count():
        model = copy.copy(old)
        if not interrupt_at(line_number, lambda model=model: train(model)):
            break
        assert answers(model, [E[0][:3]]) in either
    assert line_number > 300


def test_partial_fit_refuses_what_could_not_be_used_or_loaded(path):
    tagger = HMMTagger(constraints="bio").fit([["a", "b"]], [["B-X", "O"]])
    with pytest.raises(ValueError, match="most spans"):
        tagger.partial_fit([["c", "d"]] * 50, [["O", "I-X"]] * 50)
    save(tagger, path)
    assert load(path).predict([["a", "b"]]) == [["B-X", "O"]]


def test_partial_fit_reads_a_dictionary_that_has_changed_in_place():
    tagger = HMMTagger(tag_dictionary={"bajo": ["ADJ"]}).fit(X[:9], y[:9])
    tagger.tag_dictionary["bajo"][0] = "NEW"
    assert tagger.partial_fit(X[9:], y[9:]).predict([["bajo"]]) == [["NEW"]]
    assert answers(tagger) == answers(clone(tagger).fit(X, y))


def test_threads_that_ask_at_once_share_one_set_of_tables():
    tagger = pickle.loads(pickle.dumps(HMMTagger(min_count=2).fit(X, y)))
    with ThreadPoolExecutor(8) as pool:
        vocabularies = list(pool.map(lambda _: tagger.vocabulary_, range(8)))
    assert len(set(map(id, vocabularies))) == 1


@pytest.mark.parametrize("tagger", [HMMTagger(), HMMTagger.textbook(), BaumWelchTagger()])
def test_editing_what_a_tagger_hands_out_changes_nothing(tagger, path):
    save(tagger.fit(X[:30], y[:30]), path)
    expected, stored = answers(tagger), path.read_bytes()
    tagger.emission_counts_.data[:] = tagger.transition_counts_.data[:] = 7
    tagger.transition_matrix().values[:] = tagger.emission_matrix().values[:] = 7
    tagger.classes_[:] = "?"
    getattr(tagger, "history_", []).clear()
    save(tagger, path)
    assert answers(tagger) == expected and path.read_bytes() == stored


@pytest.mark.parametrize("tagger", [HMMTagger(), BaumWelchTagger(n_states=3, max_iter=2), None])
def test_later_tuning_changes_no_stored_tagger(tagger, path, monkeypatch):
    if tagger is None:
        path = FIXTURES / "v1" / "large_hmm.skseq"
    else:
        save(tagger.fit(X, y if isinstance(tagger, HMMTagger) else None), path)
    expected, untuned = answers(load(path)), answers(HMMTagger().fit(X, y))
    recipe = SpellingRecipe(rare_count=2, least_odds=0.1, most_guesses=3, guess_weight=9)
    strengths = Strengths(9, 9, 9, 0.1, 9, 0.1)
    monkeypatch.setattr(SpellingRecipe.__new__, "__defaults__", tuple(recipe))
    monkeypatch.setattr(Strengths.__new__, "__defaults__", tuple(strengths))
    defaults = Settings._field_defaults | {"recipe": recipe, "strengths": strengths}
    monkeypatch.setattr(Settings.__new__, "__defaults__", tuple(defaults.values()))
    assert answers(HMMTagger().fit(X, y)) != untuned
    assert answers(load(path)) == expected


@pytest.mark.parametrize("params", [{}, {"spelling": False}, {"smoothing": "interpolation"}])
def test_cut_words_are_stored_only_when_asked_for(params, path):
    tagger = HMMTagger(min_count=5, **params).fit([*X, ["secreto7"]], [*y, ["X"]])
    save(tagger, path)
    assert b"secreto7" not in path.read_bytes()
    assert answers(load(path)) == answers(tagger) and load(path).lambdas_ == tagger.lambdas_
    assert (load(path).emission_counts_ != tagger.emission_counts_).nnz == 0
    with pytest.raises(ValueError, match="counts=True"):
        load(path).partial_fit(E, t)
    save(tagger, path, counts=True)
    assert answers(load(path).partial_fit(E, t)) == answers(tagger.partial_fit(E, t))


def test_a_tagger_from_parameters_is_tested_as_it_was_given():
    given = HMMTagger.from_parameters(**HMMTagger.textbook().fit(E, t).parameters())
    fold = [(np.arange(200), np.arange(200, 400))]
    expected = given.score(X[200:400], y[200:400])
    assert cross_val_score(given, X, y, cv=fold).tolist() == [expected]
    assert GridSearchCV(given, {"beam": [0]}, cv=fold).fit(X, y).best_score_ == expected
    with pytest.raises(ValueError, match="k has no effect on a given model"), pytest.warns():
        GridSearchCV(given, {"k": [1, 2]}, cv=fold).fit(X, y)
    assert given.set_params(k=0.1).fit(X, y).score(X[200:400], y[200:400]) > expected + 0.3
