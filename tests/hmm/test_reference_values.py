"""Textbook examples, with values from enumeration over exact fractions."""

import math
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from skseq import BaumWelchTagger, HMMTagger

X = [
    sentence.split()
    for sentence in (
        "el gato come pescado",
        "el perro bebe agua",
        "un gato duerme",
        "el gato come carne",
        "la gata bebe leche",
    )
]
y = [list("DNVN"[: len(sentence)]) for sentence in X]
ABA = {
    "start": {0: 0.6, 1: 0.4},
    "transitions": {0: {0: 0.7, 1: 0.3}, 1: {0: 0.4, 1: 0.6}},
    "emissions": {0: {"a": 0.9, "b": 0.1}, 1: {"a": 0.2, "b": 0.8}},
}
GATO = {
    "start": {"D": 0.8, "N": 0.1, "V": 0.1},
    "transitions": {
        "D": {"N": 0.9, "V": 0.1},
        "N": {"D": 0.1, "N": 0.1, "V": 0.8},
        "V": {"D": 0.4, "N": 0.5, "V": 0.1},
    },
    "emissions": {"D": {"el": 0.6}, "N": {"gato": 0.5}, "V": {"come": 0.7}},
}


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=1e-15)


def test_maximum_likelihood_estimates():
    tagger = HMMTagger.textbook(k=0, end_state=True).fit(X, y)
    values, rows, columns = tagger.transition_matrix()
    assert (rows, columns) == (["<s>", "D", "N", "V"], ["D", "N", "V", "</s>"])
    assert values == exactly(
        np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 5 / 9, 4 / 9], [0, 4 / 5, 0, 1 / 5]])
    )
    assert tagger.transition_counts_.toarray().tolist() == [
        [5, 0, 0, 0],
        [0, 5, 0, 0],
        [0, 0, 5, 4],
        [0, 4, 0, 1],
    ]
    emissions = tagger.parameters()["emissions"]
    assert [emissions["D"]["el"], emissions["N"]["gato"], emissions["V"]["come"]] == exactly(
        [3 / 5, 3 / 9, 2 / 5]
    )
    assert tagger.emission_counts_.shape == (3, 13)
    assert tagger.emission_counts_[1, tagger.vocabulary_["gato"]] == 3
    assert tagger.emission_matrix().values.shape == (3, 14)


@pytest.mark.parametrize(
    "text, path, log_joint, add_one, log_forward, add_one_with_end, unsmoothed",
    [
        (
            "el gato come pescado",
            "DNVN",
            -4.722961466,
            F(405, 2673566),
            -8.403054948,
            F(800, 32273761),
            F(32, 18225),
        ),
        (
            "un perro bebe agua",
            "DNVN",
            -6.920184710,
            F(405, 10694264),
            -9.696304926,
            F(200, 32273761),
            F(32, 164025),
        ),
        (
            "la gata duerme",
            "DNV",
            -5.416105758,
            F(27, 66424),
            -7.444709392,
            F(16, 323817),
            F(1, 2025),
        ),
        ("el come", "DN", -16.523565581, F(9, 1748), -4.564515024, F(10, 5681), None),
        ("el elefante come", "DNV", -17.439859013, F(81, 132848), -7.072690216, F(8, 107939), None),
    ],
)
def test_textbook_paths(text, path, log_joint, add_one, log_forward, add_one_with_end, unsmoothed):
    sentence = text.split()

    def joint(**params):
        return math.exp(HMMTagger.textbook(**params).fit(X, y).decode([sentence])[0][0][1])

    assert HMMTagger.textbook().fit(X, y).decode([sentence]) == [
        [(list(path), pytest.approx(log_joint, abs=1e-9))]
    ]
    assert joint(k=1) == exactly(float(add_one))
    assert joint(k=1, end_state=True) == exactly(float(add_one_with_end))
    assert HMMTagger.textbook(k=1).fit(X, y).score_samples([sentence]) == pytest.approx(
        log_forward, abs=1e-9
    )
    tagger = HMMTagger.textbook(k=0, end_state=True).fit(X, y)
    if unsmoothed:
        assert joint(k=0, end_state=True) == exactly(float(unsmoothed))
    else:
        assert tagger.score_samples([sentence]) == -np.inf
        for method in tagger.predict, tagger.predict_proba:
            with pytest.raises(ValueError, match=r"Sentence 1 has no possible path.*k=0"):
                method([X[0], sentence])


def test_viterbi_by_hand():
    trellis = HMMTagger.from_parameters(**GATO).trellis(["el", "gato", "come"])
    assert trellis.viterbi == exactly(np.diag([0.48, 0.216, 0.12096]))
    assert trellis.path == ["D", "N", "V"]
    assert trellis.backpointer.tolist() == [[-1, -1, -1], [-1, 0, -1], [-1, -1, 1]]
    # β of the middle token is each tag's transition to V times come|V, reached or not.
    assert trellis.backward[1] == exactly([0.07, 0.56, 0.07])
    assert "0.12096" in str(trellis)
    frames = trellis.to_frames()
    assert frames["viterbi"].loc["gato", "N"] == exactly(0.216)
    assert frames["backpointer"].loc["come", "V"] == "N"


def test_leftover_emission_mass_belongs_to_unlisted_words():
    tagger = HMMTagger.from_parameters(**GATO)
    assert np.exp(tagger.score_samples([["perro"]])) == exactly(0.8 * 0.4 + 0.1 * 0.5 + 0.1 * 0.3)


def test_all_three_problems():
    tagger, sentence = HMMTagger.from_parameters(**ABA), list("aba")
    assert np.exp(tagger.score_samples([sentence])) == exactly(0.10893)
    assert [(tags, math.exp(log)) for tags, log in tagger.decode([sentence], 3)[0]] == [
        ([0, 1, 0], exactly(729 / 15625)),
        ([0, 0, 0], exactly(11907 / 500000)),
        ([0, 1, 1], exactly(243 / 15625)),
    ]
    assert tagger.predict_proba([sentence])[0][:, 0] == exactly(np.array([2943, 943, 2877]) / 3631)

    with pytest.warns(ConvergenceWarning):
        learned = BaumWelchTagger(init=ABA, k=0, max_iter=1).fit([sentence])
    start, transitions, emissions, end = learned.parameters().values()
    assert [
        start[0],
        transitions[0][0],
        transitions[1][0],
        emissions[0]["a"],
        emissions[1]["a"],
    ] == exactly([2943 / 3631, 4326 / 9715, 653 / 1055, 5820 / 6763, 103 / 295])
    assert end is None
    assert learned.history_ == [exactly(math.log(0.10893))]


def test_deleted_interpolation_by_hand():
    # Left out, the 5 start→D, 5 D→N, 5 N→V and 4 V→N events are each best predicted by the bigram,
    # and the unigram keeps the one vote that it is always given.
    tagger = HMMTagger(order=1, smoothing="interpolation", end_state=False).fit(X, y)
    assert tagger.lambdas_ == exactly((1 / 20, 19 / 20))


@pytest.mark.parametrize("end_state", [False, True])
def test_parameters_round_trip(end_state):
    tagger = HMMTagger.textbook(k=0.5, end_state=end_state).fit(X, y)
    copy, test = HMMTagger.from_parameters(**tagger.parameters()), [*X, ["el", "elefante"]]
    assert copy.score_samples(test) == exactly(tagger.score_samples(test))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"start": {"D": 0.8}}, "start sums to 0.8"),
        ({"start": {"N": 0.5, "D": 0.5}, "transitions": np.eye(3)}, "different orders"),
        ({"start": {"D": 0.5, "A": 0.5}}, "start names the tag 'A'"),
        ({"start": 0.8}, "start must be a dict or an array"),
        ({"start": [0.8, 0.2]}, "start has 2 items, but emissions has 3 rows"),
        ({"start": [0.33, 0.33, 0.31]}, "start sums to 0.97"),
        ({"start": [0.3333, 0.3333, 0.3324]}, "start sums to 0.999"),
        (
            {"transitions": GATO["transitions"] | {"N": {"D": 0.7, "V": 0.7}}},
            r"transitions\['N'\] sums to 1.4",
        ),
        (
            {"emissions": GATO["emissions"] | {"V": {"a": 0.7, "b": 0.7}}},
            r"emissions\['V'\] sums to 1.4",
        ),
        ({"emissions": GATO["emissions"] | {"V": {"a": -0.1}}}, r"emissions\['V'\]\['a'\] is -0.1"),
        (
            {"emissions": GATO["emissions"] | {"V": {"a": math.nan}}},
            r"emissions\['V'\]\['a'\] is nan",
        ),
        ({"end": {"V": 0.2}}, r"transitions\['V'\] with end\['V'\] sums to 1.2"),
    ],
)
def test_rows_that_are_no_distribution_are_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        HMMTagger.from_parameters(**GATO | change)


def test_hmmlearns_arrays_are_parameters():
    hmm = pytest.importorskip("hmmlearn.hmm")
    theirs, ids = hmm.CategoricalHMM(3, n_iter=5, random_state=0), [0, 3, 1, 1, 2, 0, 3, 3, 1]
    theirs.fit(np.array(ids)[:, None])
    ours = HMMTagger.from_parameters(theirs.startprob_, theirs.transmat_, theirs.emissionprob_)
    log_joint, path = theirs.decode(np.array(ids)[:, None])
    assert ours.decode([ids]) == [[(path.tolist(), exactly(log_joint))]]


def test_data_frames_are_read_by_label_and_arrays_in_the_order_of_the_emissions():
    def frame(rows):
        return pd.DataFrame.from_dict(rows, orient="index").fillna(0).loc[["V", "D", "N"]]

    expected = HMMTagger.from_parameters(**GATO).parameters()
    transitions, emissions = frame(GATO["transitions"]), frame(GATO["emissions"])
    assert (
        HMMTagger.from_parameters(pd.Series(GATO["start"]), transitions, emissions).parameters()
        == expected
    )
    in_order = transitions[["V", "D", "N"]].to_numpy()
    assert HMMTagger.from_parameters([0.1, 0.8, 0.1], in_order, emissions).parameters() == expected


def test_rounded_rows_are_used_as_they_were_typed():
    thirds = [0.33, 0.33, 0.33]
    tagger = HMMTagger.from_parameters(thirds, [thirds] * 3, [[0.67, 0.17, 0.17]] * 3)
    assert np.exp(tagger.score_samples([[0, 1]], [[2, 0]])) == exactly(0.33 * 0.67 * 0.33 * 0.17)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "fixed", [["start"], ["transitions"], ["emissions"], ["start", "emissions"]]
)
def test_fixed_parts_keep_their_values_and_the_rest_take_the_usual_step(fixed):
    def one_step(**params):
        return BaumWelchTagger(init=ABA, k=0, max_iter=1, **params).fit([list("aba")]).parameters()

    assert one_step(fixed=fixed) == one_step() | {name: ABA[name] for name in fixed}
    history = BaumWelchTagger(init=ABA, fixed=fixed, tol=0).fit([list("abaabbb")]).history_
    assert (np.diff(history) > -1e-12).all()
