"""Data from a known HMM, unlike any text: the defaults must tag it nearly as well as that HMM."""

from bisect import bisect
from itertools import groupby

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skseq import BaumWelchTagger, CRFTagger, HMMTagger, VotingTagger, load, save
from skseq.metrics import many_to_one_accuracy, token_accuracy

TAGGERS = [HMMTagger, CRFTagger, VotingTagger]


def draw_model(n_states, n_symbols, run_length, evidence, seed):
    """``evidence`` is how far apart the states' log probabilities of a symbol are."""
    random, stays = np.random.default_rng(seed), np.eye(n_states)
    switches = random.uniform(0.5, 1.5, stays.shape) * (1 - stays)
    switches /= switches.sum(axis=1, keepdims=True)
    differences = random.normal(size=(n_states, n_symbols))
    differences -= differences.mean(axis=0)
    emissions = np.exp(
        random.normal(0, 0.5, n_symbols) + evidence * differences / differences.std()
    )
    return {
        "start": np.full(n_states, 1 / n_states),
        "transitions": stays + (switches - stays) / run_length,
        "emissions": emissions / emissions.sum(axis=1, keepdims=True),
    }


def draw_data(model, n_tokens, length, seed):
    random, steps = (
        np.random.default_rng(seed),
        model["transitions"].cumsum(axis=1)[:, :-1].tolist(),
    )
    y = []
    for chances in random.random((max(n_tokens // length, 1), min(length, n_tokens))).tolist():
        state = int(random.integers(len(steps)))
        y.append([state := bisect(steps[state], chance) for chance in chances])
    X, states = np.zeros_like(y), np.array(y)
    for state, row in enumerate(model["emissions"]):
        X[states == state] = random.choice(len(row), (states == state).sum(), p=row)
    return X.tolist(), y


def n_runs(y):
    return sum(len(list(groupby(row))) for row in y)


def islands(seed):
    random, states = np.random.default_rng(seed), np.repeat([0, 1] * 20, [5000, 800] * 20).tolist()
    return [[int(random.random() < (0.4, 0.7)[state]) for state in states]], [states]


@pytest.mark.parametrize("tagger", TAGGERS)
def test_islands_are_found(tagger, tmp_path):
    save(tagger().fit(*islands(0)), tmp_path / "model")
    X, y = islands(1)
    found = load(tmp_path / "model").predict(X)
    assert token_accuracy(y, found) > 0.995 and n_runs(found) == 40


@pytest.mark.parametrize(
    "options",
    [
        {"n_states": 2},
        {"init": {"start": [0.5, 0.5]}},
        {"init": {"transitions": [[0.5, 0.5], [0.5, 0.5]]}},
        {"init": {"emissions": [[0.6, 0.4], [0.4, 0.6]]}},
        {"init": {"transitions": {"a": {"a": 0.99, "b": 0.01}, "b": {"a": 0.1, "b": 0.9}}}},
    ],
)
def test_islands_are_found_without_tags(options):
    tagger, (X, y) = BaumWelchTagger(random_state=0, **options).fit(islands(0)[0]), islands(1)
    found = tagger.predict(X)
    assert tagger.converged_ and many_to_one_accuracy(y, found) > 0.995 and n_runs(found) == 40


@settings(max_examples=8)
@given(
    n_states=st.integers(2, 20),
    n_symbols=st.sampled_from([4, 20, 200]),
    run_length=st.sampled_from([1.2, 3, 30, 300]),
    length=st.sampled_from([15, 200, 10**6]),
    seed=st.integers(0, 100),
)
@example(2, 2000, 2000, 10**6, 0)
@example(20, 20, 200, 10**6, 0)
@example(5, 200, 1.5, 15, 0)
def test_the_defaults_are_near_the_true_model(n_states, n_symbols, run_length, length, seed):
    # The shorter a run, the more each of its tokens must say.
    evidence = np.clip(7 / np.sqrt(min(run_length, length)), 0.2, 1.2)
    model = draw_model(n_states, n_symbols, run_length, evidence, seed)
    train, test = draw_data(model, 100_000, length, 1), draw_data(model, 40_000, length, 2)
    best = HMMTagger.from_parameters(**model).score(*test)
    # The vote holds the two others, which saves fitting each twice.
    vote = VotingTagger().fit(*train)
    for tagger in *vote.estimators_, vote:
        assert tagger.score(*test) > best - 0.015


@pytest.mark.parametrize(
    ("n_states", "n_symbols", "run_length", "evidence", "length"),
    [
        (2, 4, 3000, 0.1, 10**6),
        (2, 4, 1.2, 0.7, 20),
        (3, 500, 500, 0.3, 10**6),
        (5, 20, 20, 1, 200),
        (10, 8, 300, 0.6, 10**6),
    ],
)
def test_baum_welch_is_near_the_true_model(n_states, n_symbols, run_length, evidence, length):
    model = draw_model(n_states, n_symbols, run_length, evidence, 0)
    (train, _), (X, y) = draw_data(model, 100_000, length, 1), draw_data(model, 40_000, length, 2)
    tagger = BaumWelchTagger(n_states=n_states, random_state=0).fit(train)
    best = HMMTagger.from_parameters(**model).score(X, y)
    assert many_to_one_accuracy(y, tagger.predict(X)) > best - 0.015


@pytest.mark.parametrize("tagger", [HMMTagger, CRFTagger, BaumWelchTagger])
@pytest.mark.parametrize("step", [2, 100])
def test_a_label_here_and_there_is_enough(tagger, step):
    [x], [z] = islands(0)
    labels = [state if i % step == 0 else None for i, state in enumerate(z[:58_000])]
    assert tagger().fit([x[:58_000]], [labels]).score(*islands(1)) > 0.99


@pytest.mark.parametrize("tagger", [HMMTagger(), BaumWelchTagger(n_states=2, random_state=0)])
def test_a_stretch_of_unknown_symbols_is_no_run(tagger):
    X, y = islands(0)
    tagger.fit(X, y if isinstance(tagger, HMMTagger) else None)
    gappy = ["N" if 1000 < i % 5800 < 2000 else symbol for i, symbol in enumerate(islands(1)[0][0])]
    assert n_runs(tagger.predict([gappy])) == 40


def test_a_plateau_is_not_convergence():
    flat = {"transitions": [[0.5, 0.5]] * 2, "emissions": [[0.6, 0.4], [0.3, 0.7]]}
    with pytest.warns(match="has not converged"):
        assert not BaumWelchTagger(init=flat, max_iter=10).fit(islands(0)[0]).converged_


@pytest.mark.parametrize("tagger", [HMMTagger, CRFTagger])
def test_cycles_are_long_runs_too(tagger):
    """Two kinds of gene, each with a state for each place in a codon."""
    model = draw_model(6, 4, 2, 0.2, 0)
    model["transitions"] = np.kron([[0.999, 0.001], [0.001, 0.999]], np.roll(np.eye(3), 1, axis=1))
    train, test = draw_data(model, 60_000, 10**6, 1), draw_data(model, 30_000, 10**6, 2)
    best = HMMTagger.from_parameters(**model).score(*test)
    assert tagger().fit(*train).score(*test) > best - 0.015


def test_a_crf_with_its_own_features_finds_runs():
    tagger = CRFTagger(features=lambda symbols: [{"symbol": str(s), "one": 0.5} for s in symbols])
    assert tagger.fit(*islands(0)).score(*islands(1)) > 0.995


def test_a_rare_word_that_opens_each_run_is_not_taken_for_noise():
    def log(seed):
        random = np.random.default_rng(seed)
        runs = [(n % 3, random.integers(50, size=random.integers(20, 200))) for n in range(200)]
        random.shuffle(runs)
        words = [word for tag, events in runs for word in (f"begin {tag}", *events.tolist())]
        return [words], [[tag for tag, events in runs for _ in range(len(events) + 1)]]

    assert HMMTagger().fit(*log(0)).score(*log(1)) > 0.99


def test_what_the_counts_settle_is_the_same_in_batches_and_after_loading(tmp_path):
    X, y = draw_data(draw_model(3, 30, 50, 0.5, 0), 6000, 200, 1)
    save(HMMTagger().fit(X[:20], y[:20]), tmp_path / "model")
    grown, whole = load(tmp_path / "model").partial_fit(X[20:], y[20:]), HMMTagger().fit(X, y)
    save(whole, tmp_path / "model")
    for tagger in grown, load(tmp_path / "model"):
        assert tagger.score_samples(X).tolist() == whole.score_samples(X).tolist()
    with pytest.raises(ValueError, match="Only a first-order model"):
        HMMTagger(smoothing="witten_bell").fit(X, y).parameters()
    assert len(whole.parameters()["transitions"]) == 3
