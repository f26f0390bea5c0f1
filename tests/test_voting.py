import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skseq import CRFTagger, HMMTagger, MostFrequentTagBaseline, VotingTagger, _voting, load, save
from skseq.datasets import load_sample
from skseq.preprocessing import TokenNormalizer

X, y = load_sample("es")
TRAIN, TEST = (X[:40], y[:40]), [[], *X[300:320], []]
BASELINE = MostFrequentTagBaseline()


def probabilities(tagger, sentences=TEST):
    return np.vstack(list(tagger.predict_proba(sentences)))


def test_it_is_the_weighted_geometric_mean(monkeypatch):
    monkeypatch.setattr(_voting, "_SCORES_AT_ONCE", 500)
    weights = np.arange(40) % 3
    vote = VotingTagger(weights=[1, 3]).fit(*map(iter, TRAIN), sample_weight=weights)
    hmm, crf = (probabilities(m.fit(*TRAIN, weights)) + 1e-3 for m in (HMMTagger(), CRFTagger()))
    product = hmm**0.25 * crf**0.75
    np.testing.assert_allclose(probabilities(vote), product / product.sum(axis=1, keepdims=True))
    assert sum(vote.predict(iter(TEST)), []) == vote.classes_[product.argmax(axis=1)].tolist()


def test_the_crf_counts_twice_on_spans():
    spans = [[{"PROPN": "B-NAME"}.get(tag, "O") for tag in tags] for tags in TRAIN[1]]
    default, given = (VotingTagger(weights=w).fit(TRAIN[0], spans) for w in (None, [1, 2]))
    assert default.scheme_ == "bio" and np.array_equal(*map(probabilities, (default, given)))


def test_members_and_their_parameters_have_names():
    vote = VotingTagger()
    assert vote.get_params()["crf__dropout"] == 0.25 and vote.estimators is None
    vote = clone(vote.set_params(crf__max_iter=1, hmm=BASELINE, weights=[1, 1]))
    assert [repr(member) for _, member in vote.estimators] == [
        "MostFrequentTagBaseline()",
        "CRFTagger(max_iter=1)",
    ]
    assert VotingTagger().get_params()["crf__max_iter"] is None
    vote.set_params(crf="drop").fit(*TRAIN)
    assert list(vote.named_estimators_) == ["hmm"]
    with pytest.raises(ValueError, match="Invalid parameter 'other'"):
        vote.set_params(other__k=1)


def test_given_and_frozen_members_are_never_trained(tmp_path):
    given = HMMTagger.from_parameters({"Z": 1}, {"Z": {"Z": 1}}, {"Z": {"a": 1}})
    frozen = FrozenEstimator(MostFrequentTagBaseline().fit([["a"]], [["Y"]]))
    members = [("given", given), ("frozen", frozen), ("new", BASELINE)]
    vote = clone(VotingTagger(members, weights=[3, 1, 1])).fit([["a"]], [["A"]])
    save(vote, tmp_path / "model")
    for each in vote, load(tmp_path / "model"):
        assert each.classes_.tolist() == ["A", "Y", "Z"] and each.predict([["a"]]) == [["Z"]]


def test_a_pipeline_is_a_member_and_members_are_handed_out_as_copies():
    pipeline = make_pipeline(TokenNormalizer(lowercase=True), BASELINE)
    vote = VotingTagger([("lower", pipeline), ("plain", BASELINE)]).fit(*TRAIN)
    expected = probabilities(vote)
    for member in vote.estimators_:
        member.fit([["a"]], [["A"]])
    assert np.array_equal(probabilities(vote), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "pairs"),
        ({"estimators": [BASELINE]}, "pairs"),
        ({"estimators": [("a", BASELINE), ("a", BASELINE)]}, "names must differ"),
        ({"estimators": [("a__b", BASELINE)]}, "no '__'"),
        ({"estimators": [("a", HMMTagger)]}, "'a' must be a tagger"),
        ({"estimators": [("a", "drop")]}, "Keep at least one"),
        ({"weights": [1]}, "each of the 2 members"),
        ({"weights": [1, -1]}, "0 or more"),
        ({"weights": [1, np.nan]}, "finite"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        VotingTagger(**options).fit(*TRAIN)
