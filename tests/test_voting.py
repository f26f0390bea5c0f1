import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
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


def test_a_fitted_member_is_neither_kept_nor_trained_again_in_silence():
    fitted = HMMTagger().fit(X, y)
    vote = VotingTagger([("hmm", fitted), ("baseline", BASELINE)])
    with pytest.raises(ValueError, match=r"FrozenEstimator\(member\).*clone\(member\)"):
        cross_val_score(vote, *TRAIN)
    search = GridSearchCV(VotingTagger([("hmm", HMMTagger())]), {"hmm": [fitted]}, cv=2)
    with pytest.raises(ValueError, match="already fitted"):
        search.fit(*TRAIN)
    assert len(vote.fit(*TRAIN).named_estimators_.hmm.vocabulary_) < len(fitted.vocabulary_)
    frozen, fresh = (clone(clone_of(fitted)) for clone_of in (FrozenEstimator, clone))
    scores = [cross_val_score(VotingTagger([("hmm", m)]), *TRAIN).mean() for m in (frozen, fresh)]
    assert scores[0] > 0.99 > 0.9 > scores[1]


def test_routed_weights_reach_the_members_that_ask_for_them():
    weights = np.arange(40) % 3
    weighted, plain = (probabilities(HMMTagger().fit(*TRAIN, w)) for w in (weights, None))
    with config_context(enable_metadata_routing=True):
        requests = {"yes": True, "no": False, "alias": "other"}
        members = [(n, HMMTagger().set_fit_request(sample_weight=r)) for n, r in requests.items()]
        vote = VotingTagger(members).fit(*TRAIN, sample_weight=weights, other=weights)
        for member, expected in zip(vote.estimators_, [weighted, plain, weighted]):
            np.testing.assert_array_equal(probabilities(member), expected)
        with pytest.raises(UnsetMetadataPassedError):
            VotingTagger([("hmm", HMMTagger())]).fit(*TRAIN, sample_weight=weights)

        vote, everything = VotingTagger().set_score_request(sample_weight=False), np.arange(40)
        options = {"cv": [(everything, everything)], "params": {"sample_weight": weights}}
        [vote] = cross_validate(vote, *TRAIN, return_estimator=True, **options)["estimator"]
        np.testing.assert_array_equal(probabilities(vote.named_estimators_.hmm), weighted)
    with pytest.raises(TypeError, match="'other'.*enable_metadata_routing"):
        VotingTagger().fit(*TRAIN, other=weights)
