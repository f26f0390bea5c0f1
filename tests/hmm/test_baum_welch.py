import math
import tracemalloc
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from skseq import BaumWelchTagger, HMMTagger
from skseq.datasets import load_sample
from skseq.metrics import many_to_one_accuracy
from tests.hmm.test_reference_values import ABA

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = load_sample("en")
labelled_tokens = st.tuples(st.sampled_from("abc"), st.sampled_from([0, 1, None, None]))
partly_labelled = st.lists(
    st.lists(labelled_tokens, min_size=1, max_size=4), min_size=1, max_size=5
)


def unzip(rows):
    return [[word for word, _ in row] for row in rows], [[tag for _, tag in row] for row in rows]


@given(partly_labelled)
def test_one_step_equals_enumeration(rows):
    init = ABA | {
        "emissions": {0: {"a": 0.7, "b": 0.1, "c": 0.2}, 1: {"a": 0.2, "b": 0.5, "c": 0.3}}
    }
    words, labels = unzip(rows)
    starts, emitted, k = Counter(), Counter(), 0.5
    for sentence, row in zip(words, labels):
        joints = {
            tags: init["start"][tags[0]]
            * math.prod(init["transitions"][a][b] for a, b in pairwise(tags))
            * math.prod(init["emissions"][tag][word] for tag, word in zip(tags, sentence))
            for tags in product(*([0, 1] if tag is None else [tag] for tag in row))
        }
        for tags, joint in joints.items():
            starts[tags[0]] += joint / sum(joints.values())
            for pair in zip(tags, sentence):
                emitted[pair] += joint / sum(joints.values())
    learned = BaumWelchTagger(init=init, k=k, max_iter=1).fit(words, labels).parameters()
    assert learned["start"][0] == pytest.approx((starts[0] + k) / (len(rows) + 2 * k))
    for tag, word in product((0, 1), "abc"):
        total = sum(emitted[tag, other] for other in "abc") + 4 * k
        assert learned["emissions"][tag][word] == pytest.approx((emitted[tag, word] + k) / total)


@given(
    partly_labelled,
    st.sampled_from([0, 0.1]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0.2, 3]),
)
@pytest.mark.filterwarnings("ignore:unlabeled_weight has no effect")
def test_the_objective_never_falls(rows, k, spelling, end_state, weight):
    tagger = BaumWelchTagger(
        n_states=3,
        k=k,
        spelling=spelling,
        end_state=end_state,
        unlabeled_weight=weight,
        tol=0,
        max_iter=15,
        random_state=0,
    ).fit(*unzip(rows))
    assert (np.diff(tagger.history_) > -1e-9).all()
    for matrix in tagger.transition_matrix(), tagger.emission_matrix():
        assert matrix.values.sum(axis=1) == pytest.approx(1)


def test_all_labels_give_the_supervised_model():
    tagger = BaumWelchTagger(k=0.1, spelling=False).fit(X, y)
    supervised = HMMTagger.textbook(k=0.1).fit(X, y)
    assert tagger.converged_
    assert tagger.score_samples([*X, ["new"]]) == pytest.approx(
        supervised.score_samples([*X, ["new"]])
    )
    assert (tagger.transition_counts_ != supervised.transition_counts_).nnz == 0


def test_structural_zeros_stay_zero():
    init = {
        "start": {0: 1},
        "transitions": {0: {0: 0.5, 1: 0.5}, 1: {1: 1}},
        "emissions": {0: {"a": 1}, 1: {"a": 0.5, "b": 0.5}},
    }
    learned = BaumWelchTagger(init=init, k=1).fit([list("aabab")]).parameters()
    assert learned["start"][1] == learned["transitions"][1][0] == learned["emissions"][0]["b"] == 0
    learned = (
        BaumWelchTagger(n_states=2, tag_dictionary={"a": 0}, k=1).fit([list("aabab")]).parameters()
    )
    assert learned["emissions"][1]["a"] == 0


def test_a_state_never_visited_gives_no_nan():
    init = ABA | {"start": {0: 1}, "transitions": {0: {0: 1}, 1: {0: 0.5, 1: 0.5}}}
    tagger = BaumWelchTagger(init=init, k=0).fit([list("aab")])
    assert tagger.emission_matrix().values.tolist() == [
        pytest.approx([2 / 3, 1 / 3, 0]),
        [0.5, 0.5, 0],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_states_separate_from_a_symmetric_start(seed):
    half = {0: 0.5, 1: 0.5}
    init = {
        "start": half,
        "transitions": {0: half, 1: half},
        "emissions": dict.fromkeys(half, {"a": 0.5, "b": 0.5}),
    }
    sentences = [list("ababababab")] * 5
    tagger = BaumWelchTagger(init=init, random_state=seed).fit(sentences)
    assert tagger.predict(sentences)[0] in ([0, 1] * 5, [1, 0] * 5)


def test_restarts_keep_the_best_run_and_seeds_repeat():
    def fit(random_state=1, **params):
        return BaumWelchTagger(n_states=8, max_iter=30, random_state=random_state, **params).fit(X)

    one, several = fit(), fit(n_init=4)
    assert one.history_ == fit().history_
    shared = np.random.RandomState(1)
    ends = [fit(shared).history_[-1] for _ in range(4)]
    assert len(set(ends)) == 4 and several.history_[-1] == max(ends)
    assert many_to_one_accuracy(y, several.predict(X)) > 0.3
    assert one.score(X) == pytest.approx(one.score_samples(X).sum() / sum(map(len, X)))


def test_threads_give_the_same_objective():
    one, two = (
        BaumWelchTagger(n_states=5, max_iter=5, random_state=0, n_jobs=n).fit(X * 3) for n in (1, 2)
    )
    assert one.history_ == pytest.approx(two.history_, rel=1e-12)


def test_progress_and_convergence_are_reported(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        tagger = BaumWelchTagger(n_states=3, max_iter=2, verbose=1).fit(X)
    assert (tagger.n_iter_, tagger.converged_) == (2, False)
    assert "Baum-Welch" in capsys.readouterr().err


@pytest.mark.parametrize(
    "params, labels, message",
    [
        ({}, None, "Give n_states"),
        ({"n_states": 1}, [["A", "B"]], "n_states is 1"),
        ({"n_states": 2}, [None, None], "X has 1 sentences but y has 2"),
        ({"n_states": 2}, [[None]], "Sentence 0 has length 2"),
        ({"init": ABA}, None, "Sentence 0 has no possible path"),
        ({"init": ABA}, [["A", None]], "tag 'A'"),
        ({"n_states": 2, "fixed": ["start"]}, None, "there is no init"),
        ({"init": ABA, "fixed": "end"}, None, "fixed must be one of"),
        ({"init": {"end": {"a": 1}}}, None, "init must be a dict with"),
    ],
)
def test_bad_input_is_explained(params, labels, message):
    with pytest.raises(ValueError, match=message):
        BaumWelchTagger(**params).fit([["a", "z"]], labels)


@pytest.mark.parametrize("n_labelled", [0, 100])
def test_memory_stays_within_what_the_limit_assumes(n_labelled):
    words = [[f"w{8 * i + j}" for j in range(8)] for i in range(750)]
    labels = [[i % 17 for i in range(8)]] * n_labelled + [None] * (750 - n_labelled)
    tagger = BaumWelchTagger(n_states=300, max_iter=2)
    tagger.fit(words[:3], labels[:3])  # Loading the kernels takes memory too.
    tracemalloc.start()
    tagger.fit(words, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 48 * 6000 * 300
    with pytest.raises(ValueError, match="6,000 words and 6,000 states, over the limit"):
        tagger.set_params(n_states=6000).fit(words)


@pytest.mark.parametrize("part", ["start", "transitions", "emissions"])
def test_one_part_of_init_may_be_given_and_kept_alone(part):
    words = [["a", "b", "b", "a"], ["b", "a", "a"]]
    parts = {
        "start": {"x": 1.0, "y": 0.0},
        "transitions": {"x": {"x": 0.25, "y": 0.75}, "y": {"x": 0.0, "y": 1.0}},
        "emissions": {"x": {"a": 0.75, "b": 0.25}, "y": {"a": 0.5, "b": 0.5}},
    }
    tagger = BaumWelchTagger(init={part: parts[part]}, fixed=[part], tol=0.01, random_state=0)
    assert tagger.fit(words).parameters()[part] == parts[part]
    assert tagger.history_[-1] > tagger.history_[0]
    with pytest.raises(ValueError, match="no init has that part"):
        tagger.set_params(fixed=list(parts)).fit(words)
