"""Sums over long sentences in which zeros keep states apart, against arithmetic in logarithms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from skseq import BaumWelchTagger, HMMTagger

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def in_logs(start, transitions, emissions, words):
    """The log-likelihood, the posteriors and the expected transition counts."""
    with np.errstate(divide="ignore", invalid="ignore"):
        start, moves, emitted = np.log(start), np.log(transitions), np.log(emissions).T[words]
        alpha, beta = np.zeros((2, *emitted.shape))
        alpha[0] = start + emitted[0]
        for i in range(1, len(words)):
            alpha[i] = np.logaddexp.reduce(alpha[i - 1][:, None] + moves) + emitted[i]
            beta[-i - 1] = np.logaddexp.reduce(moves + emitted[-i] + beta[-i], axis=1)
        total = logsumexp(alpha[-1])
        pairs = alpha[:-1, :, None] + moves + (emitted + beta)[1:, None] - total
        return total, np.exp(alpha + beta - total), np.exp(pairs).sum(axis=0)


def distributions(n_rows, n_columns, weights):
    row = st.lists(st.sampled_from(weights), min_size=n_columns, max_size=n_columns).filter(any)
    rows = st.lists(row, min_size=n_rows, max_size=n_rows).map(np.array)
    return rows.map(lambda rows: rows / rows.sum(axis=1, keepdims=True))


runs = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from([1, 3, 60, 400])), min_size=1, max_size=4
)


@given(
    distributions(1, 3, [0.0, 1, 5]),
    distributions(3, 3, [0.0, 0, 0, 1e-250, 0.01, 1]),
    distributions(3, 2, [0.0, 1e-250, 1e-120, 1e-9, 0.1, 1, 1]),
    runs,
)
def test_likelihoods_posteriors_and_counts_are_exact(start, transitions, emissions, runs):
    words = [word for word, length in runs for _ in range(length)]
    total, posteriors, pairs = in_logs(start[0], transitions, emissions, words)
    init = {"start": start[0], "transitions": transitions, "emissions": emissions}
    tagger = HMMTagger.from_parameters(**init)
    assert tagger.score_samples([words])[0] == pytest.approx(total, rel=1e-11, abs=1e-9)
    if total == -np.inf:
        return
    assert tagger.predict_proba([words])[0] == pytest.approx(posteriors, abs=1e-7)
    assert tagger.trellis(words).posterior == pytest.approx(posteriors, abs=1e-7)
    stepped = BaumWelchTagger(init=init, fixed=list(init), k=0, max_iter=1).fit([words])
    assert stepped.history_[0] == pytest.approx(total, rel=1e-11, abs=1e-9)
    assert stepped.transition_counts_.toarray()[1:] == pytest.approx(pairs, abs=1e-5)
    assert stepped.emission_counts_.sum(axis=1) == pytest.approx(posteriors.sum(axis=0), abs=1e-5)


def test_a_state_that_fades_and_then_wins():
    tagger = HMMTagger.from_parameters(
        {"A": 1},
        {"A": {"A": 0.99, "B": 0.01}, "B": {"B": 1}},
        {"A": {"a": 0.9, "b": 0.1}, "B": {"a": 0.1, "b": 0.9}},
    )
    batch = [["a"], ["b"] * 400 + ["a"] * 800, []]
    assert tagger.score_samples(batch) == pytest.approx([np.log(0.9), -1017.4, 0], abs=0.05)
    assert tagger.predict_proba(batch)[1][600] == pytest.approx([1, 0])


@pytest.mark.parametrize("lexicalize", [False, True])
def test_a_second_order_state_that_fades_and_then_wins(lexicalize):
    """Only a span that opens the sentence can go on to its end, so there is exactly one path."""
    words = [["open", "x"], ["x"] * 30, ["open", "last"]]
    tags = [["B-X", "I-X"], ["O"] * 30, ["B-X", "I-X"]]
    dictionary = {"open": "B-X", "x": ["I-X", "O"], "last": "I-X"}
    tagger = HMMTagger(constraints="bio", tag_dictionary=dictionary, lexicalize=lexicalize)
    sentence = ["open", *["x"] * 2000, "last"]
    ((path, log_joint),) = tagger.fit(words, tags).decode([sentence])[0]
    assert path == ["B-X"] + ["I-X"] * 2001
    assert tagger.score_samples([sentence])[0] == pytest.approx(log_joint, rel=1e-11)
    assert tagger.predict_proba([sentence])[0][1000] == pytest.approx([0, 1, 0])
