from itertools import product

import numpy as np
import pytest
from scipy import stats

from skseq import MostFrequentTagBaseline, compare
from skseq._compare.statistics import holm, intervals, permutation_p_value
from skseq.datasets import load_sample
from skseq.metrics import macro_f1
from skseq.metrics._alignment import align_all
from skseq.metrics._tallies import TALLIES, ratio_of


def simulate(rng, n_sentences, gap=0.0):
    """Two systems whose errors come in bursts, which would fool a test over tokens."""
    lengths = rng.integers(1, 40, n_sentences)
    skill = rng.beta(4, 0.5, (2, n_sentences)) * [[1], [1 - gap]]
    return [ratio_of(rng.binomial(lengths, row), lengths) for row in skill]


def test_equal_systems_are_called_different_one_time_in_twenty():
    rng = np.random.default_rng(0)
    p_values = np.array([permutation_p_value(*simulate(rng, 60), rng) for _ in range(500)])
    assert 0.03 <= np.mean(p_values < 0.05) <= 0.07


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    systems = [tally for _ in range(200) for tally in simulate(rng, 300)]
    low, high = intervals(systems, rng).T
    assert 0.92 <= np.mean((low <= 4 / 4.5) & (high >= 4 / 4.5)) <= 0.98


def test_p_value_equals_enumerating_every_swap():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=(8, 4))
    a, b = (np.where(rng.random(y.shape) < skill, y, 3) for skill in (0.8, 0.6))
    gaps = [
        abs(macro_f1(y, np.where(swap, b, a)) - macro_f1(y, np.where(swap, a, b)))
        for swap in np.array(list(product([False, True], repeat=8)))[..., None]
    ]
    tallies = map(TALLIES["f1_macro"], align_all(y, {"a": a, "b": b}).values())
    exact = np.mean(np.array(gaps) >= gaps[0] - 1e-12)
    assert permutation_p_value(*tallies, rng) == pytest.approx(exact, abs=0.015)


def test_grouping_many_sentences_agrees_with_the_normal_limit():
    rng = np.random.default_rng(2)
    a, b = simulate(rng, 100_000, gap=0.001)
    right, lengths = a.counts.T
    error = np.linalg.norm(right - a.value() * lengths) / lengths.sum()
    assert np.diff(intervals([a], rng)[0]) == pytest.approx(2 * 1.96 * error, rel=0.08)
    change = right - b.counts[:, 0]
    expected = 2 * stats.norm.sf(abs(change.sum()) / np.linalg.norm(change))
    assert permutation_p_value(a, b, rng) == pytest.approx(expected, abs=0.02)


def test_holm():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6, 0.7]))
    np.testing.assert_allclose(corrected, [0.12, np.nan, 0.05, 0.12, 1, 1])


@pytest.mark.parametrize("source", [int, np.random.default_rng, np.random.RandomState])
def test_any_random_state_seeds_the_intervals(source):
    taggers, data = [MostFrequentTagBaseline()], load_sample("es")
    one, same, other = (compare(taggers, *data, random_state=source(n)) for n in (0, 0, 1))
    assert one.intervals == same.intervals != other.intervals
