"""Every answer of the lattice, against enumeration of all taggings."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skseq import HMMTagger
from skseq._hmm.inspection.sampling import Sampler
from tests.hmm.oracle import Oracle

WORDS = ["a", "b", "Cat", "dogs", "7"]


def corpora(tags="XYZ"):
    pairs = st.tuples(st.sampled_from(WORDS), st.sampled_from(tags))
    return st.lists(st.lists(pairs, min_size=1, max_size=5), min_size=1, max_size=7).map(
        lambda rows: ([[w for w, _ in row] for row in rows], [[t for _, t in row] for row in rows])
    )


sentences = st.lists(st.sampled_from([*WORDS, "new", "New"]), min_size=1, max_size=4)


@st.composite
def options(draw):
    order = draw(st.sampled_from([1, 2]))
    smoothing = draw(st.sampled_from(["add_k", "interpolation", "witten_bell"]))
    lambdas = {1: (0.3, 0.7), 2: (0.2, 0.3, 0.5)}[order] if smoothing == "interpolation" else None
    return {
        "order": order,
        "smoothing": smoothing,
        "k": draw(st.sampled_from([0, 1e-6, 0.1, 1])),
        "lambdas": lambdas,
        "lexicalize": draw(st.booleans()),
        "min_count": draw(st.sampled_from([1, 1, 2, 99])),
        "end_state": draw(st.booleans()),
    }


def spelled(params):
    return {**params, "k": params["k"] if params["smoothing"] == "add_k" else None}


def check_against(joints, tagger, sentence):
    (found,) = tagger.decode([sentence], n_best=10**9)
    assert {tuple(tags): math.exp(log) for tags, log in found} == pytest.approx(
        joints, rel=1e-9, abs=0
    )
    assert len(found) == len(joints)
    assert all(a[1] >= b[1] for a, b in zip(found, found[1:]))
    assert tagger.decode([sentence], n_best=2) == [found[:2]]
    assert tagger.decode([sentence]) == [found[:1]]
    if not joints:
        assert tagger.score_samples([sentence])[0] == -np.inf
        with pytest.raises(ValueError, match="Sentence 1 has no possible path"):
            tagger.predict([[], sentence])
        return

    total = sum(joints.values())
    assert tagger.score_samples([sentence])[0] == pytest.approx(math.log(total), abs=1e-9)
    (best,) = tagger.predict([sentence])
    assert joints[tuple(best)] == pytest.approx(max(joints.values()), rel=1e-9, abs=0)
    posteriors = [
        [sum(p for tags, p in joints.items() if tags[i] == tag) / total for tag in tagger.classes_]
        for i in range(len(sentence))
    ]
    check_joints(joints, tagger, sentence)
    # Tags that the spelling model left out get a little, and the faintest others stay above them.
    (found,), exact = tagger.predict_proba([sentence]), np.array(posteriors)
    searched = found * (exact > 0) if tagger.spelling else found
    assert searched.sum(axis=1) == pytest.approx(1, abs=0.005 if tagger.spelling else 1e-9)
    floor = 0.004 / exact.shape[1] * (found != searched).any(axis=1, keepdims=True)
    lifted = np.maximum(exact, floor + exact / 2) * (exact > 0)
    assert searched / searched.sum(axis=1)[:, None] == pytest.approx(
        lifted / lifted.sum(axis=1)[:, None], abs=1e-9
    )
    trellis = tagger.trellis(sentence)
    assert trellis.path == best
    assert trellis.posterior == pytest.approx(found, abs=1e-9)
    assert (trellis.forward * trellis.backward).sum(axis=1) / total == pytest.approx(1)
    tagger.set_params(beam=1.0)
    assert tuple(tagger.predict([sentence])[0]) in joints
    chosen = tagger.set_params(decoder="posterior").predict([sentence])[0]
    if tagger.constraints is None:
        columns = list(tagger.classes_)
        for row, tag in zip(posteriors, chosen):
            assert row[columns.index(tag)] == pytest.approx(max(row))


def check_joints(joints, tagger, sentence):
    taggings = list(product(tagger.classes_, repeat=len(sentence)))
    found = np.exp(tagger.score_samples([sentence] * len(taggings), taggings))
    expected = [joints.get(tags, 0) for tags in taggings]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-19 if tagger.spelling else 0)
    first, others = taggings[0][0], [None] * (len(sentence) - 1)
    marginal = sum(p for tags, p in joints.items() if tags[0] == first)
    assert np.exp(tagger.score_samples([sentence], [[first, *others]])) == pytest.approx(marginal)


@settings(max_examples=300)
@given(corpora(), options(), sentences)
def test_equals_the_formulas_and_enumeration(corpus, params, sentence):
    tagger = HMMTagger(spelling=False, beam=0, **params).fit(*corpus)
    check_against(Oracle(*corpus, **params).joints(sentence), tagger, sentence)


def sampler_joints(tagger, sentence):
    """Enumerate taggings with the sampler's rows, which do not go through the lattice."""
    sampler, joints = Sampler(tagger._decoder.tables), {}
    for tags in product(range(len(tagger.classes_)), repeat=len(sentence)):
        past, p = sampler.start, 1.0
        for word, tag in zip(sentence, tags):
            where = np.flatnonzero(sampler.outcomes(tag).words == tagger.vocabulary_[word])
            if not len(where):
                break
            p *= sampler.transitions(past)[tag] * sampler.emissions(past, tag)[where[0]]
            past = sampler.after(past, tag, where[0])
        else:
            p *= sampler.transitions(past)[-1] if tagger.end_state else 1
            joints[tuple(tagger.classes_[list(tags)])] = p
    return {tags: p for tags, p in joints.items() if p > 0}


@settings(max_examples=100)
@given(corpora(), options(), sentences)
def test_spelled_models_equal_enumeration(corpus, params, sentence):
    tagger = HMMTagger(beam=0, **spelled(params)).fit(*corpus)
    if all(word in tagger.vocabulary_ for word in sentence):
        joints = sampler_joints(tagger, sentence)
    else:  # The sum, the best path and the n-best list must still agree with each other.
        joints = {tuple(tags): math.exp(log) for tags, log in tagger.decode([sentence], 99)[0]}
    check_against(joints, tagger, sentence)


@settings(max_examples=150)
@given(
    corpora(["O", "O", "B-X", "B-X", "I-X"]), options(), st.booleans(), st.booleans(), st.booleans()
)
def test_every_distribution_sums_to_one(corpus, params, spelling, constrained, listed):
    X, y = corpus[0] + [["a"] * 30], corpus[1] + [["B-X"] * 30]
    tagger = HMMTagger(
        spelling=spelling,
        constraints="bio" if constrained else None,
        tag_dictionary={"b": ["O", "B-Y"], "other": "O"} if listed else None,
        **(spelled(params) if spelling else params),
    ).fit(X, y)
    sampler, random = Sampler(tagger._decoder.tables), np.random.default_rng(0)
    past = sampler.start
    for _ in range(12):  # A walk that ignores the probabilities meets seen and unseen histories.
        assert sampler.transitions(past).sum() == pytest.approx(1, abs=1e-12)
        for tag in range(len(tagger.classes_)):
            assert sampler.emissions(past, tag).sum() == pytest.approx(1, abs=1e-12)
        tag = int(random.integers(len(tagger.classes_)))
        past = sampler.after(past, tag, random.integers(len(sampler.outcomes(tag).words)))
    for matrix in tagger.transition_matrix(), tagger.emission_matrix():
        assert matrix.values.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("order, lexicalize", [(1, False), (2, True)])
@pytest.mark.parametrize("k", [1e-6, 1])
def test_many_tags_equal_enumeration(order, lexicalize, k):
    """Past 64 tags the tries are searched, and sparse rows are visited by their peaks."""
    random = np.random.default_rng(0)
    X = random.choice(WORDS, (70, 3)).tolist()
    y = [[i, *random.integers(70, size=2).tolist()] for i in range(70)]
    params = {"order": order, "smoothing": "add_k", "k": k, "lambdas": None}
    params |= {"lexicalize": lexicalize, "min_count": 1, "end_state": True}
    oracle = Oracle(X, y, **params)
    for sentence in ["a", "new"], ["7", "Cat"]:
        joints = oracle.joints(sentence)
        tagger = HMMTagger(spelling=False, beam=0, **params).fit(X, y)
        best = sorted(map(math.log, joints.values()), reverse=True)[:5]
        assert [log for _, log in tagger.decode([sentence], 5)[0]] == pytest.approx(best)
        assert math.log(joints[tuple(tagger.predict([sentence])[0])]) == pytest.approx(best[0])
        assert tagger.score_samples([sentence])[0] == pytest.approx(math.log(sum(joints.values())))
