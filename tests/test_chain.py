from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from skseq._chain import best_tags, marginals


@st.composite
def chains(draw, values):
    n_tags = draw(st.integers(1, 3))
    offsets = np.cumsum([0, *draw(st.lists(st.integers(0, 4), max_size=3))])
    numbers = st.sampled_from(values)
    scores = draw(arrays(float, (int(offsets[-1]), n_tags), elements=numbers, fill=st.nothing()))
    transitions = draw(arrays(float, (n_tags + 1, n_tags + 1), elements=numbers, fill=st.nothing()))
    scores.flags.writeable = transitions.flags.writeable = False
    return scores, transitions, offsets


def totals_of_paths(scores, transitions):
    return {
        path: scores[range(len(path)), path].sum()
        + sum(transitions[step] for step in pairwise([-1, *path, -1]))
        for path in product(range(scores.shape[1]), repeat=len(scores))
    }


@given(chains([0, 1, 2, -1, -np.inf]))
def test_best_tags_equal_brute_force_with_ties(chain):
    scores, transitions, offsets = chain
    expected = []
    for start, stop in pairwise(np.unique(offsets)):
        totals = totals_of_paths(scores[start:stop], transitions)
        expected += min(totals, key=lambda path: (-totals[path], path[::-1]))
    assert best_tags(*chain).tolist() == expected


@pytest.mark.parametrize("values", [[0, 0.3, 2, -5], [0, 1, -np.inf], [0, -150, 900, -np.inf]])
@given(st.data())
def test_marginals_equal_brute_force(values, data):
    scores, transitions, offsets = chain = data.draw(chains(values))
    expected = np.zeros(scores.shape)
    for start, stop in pairwise(np.unique(offsets)):
        totals = totals_of_paths(scores[start:stop], transitions)
        if max(totals.values()) > -np.inf:
            for path, probability in zip(totals, softmax(list(totals.values()))):
                expected[range(start, stop), path] += probability
    np.testing.assert_allclose(marginals(*chain), expected, atol=1e-12)


def test_a_tag_that_falls_far_behind_can_still_win():
    """Tag 1 can never be left, so a path is known by the place where it changes to that tag."""
    scores = np.log([[0.1, 0.9]] * 400 + [[0.9, 0.1]] * 800)
    with np.errstate(divide="ignore"):
        transitions = np.log([[0.99, 0.01, 1], [0, 1, 1], [1, 0, 0]])
    totals = [
        scores[:n, 0].sum()
        + scores[n:, 1].sum()
        + (n - 1) * np.log(0.99)
        + np.log(0.01) * (n < 1200)
        for n in range(1, 1201)
    ]
    expected = softmax(totals)[::-1].cumsum()[::-1]
    found = marginals(np.tile(scores, (9, 1)), transitions, np.arange(10) * 1200, n_jobs=2)
    np.testing.assert_allclose(found[:, 0], np.tile(expected, 9), atol=1e-9)
    assert found[600, 0] == pytest.approx(1)
