"""The promises about accuracy, checked on treebanks where they are at hand."""

from collections import defaultdict

import numpy as np
import pytest

from skseq import BaumWelchTagger, HMMTagger
from skseq.datasets import read_conllu


@pytest.fixture(scope="module")
def english(data):
    return [read_conllu(data / f"en_ewt-ud-{split}.conllu.gz") for split in ("train", "dev")]


def test_the_default_tagger_is_accurate_and_calibrated_and_its_beam_is_cheap(english):
    train, (X, y) = english
    tagger = HMMTagger().fit(*train)
    accuracy = tagger.score(X, y)
    assert accuracy > 0.953
    posteriors = np.concatenate(tagger.predict_proba(X))
    confidence, correct = (
        posteriors.max(axis=1),
        tagger.classes_[posteriors.argmax(axis=1)] == np.concatenate(y),
    )
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - correct)
    assert np.abs(gaps).sum() / len(correct) < 0.02
    assert tagger.set_params(beam=0).score(X, y) - accuracy < 0.0002


@pytest.mark.parametrize(
    "n_labelled, with_dictionary, least_gain",
    [(100, False, -0.003), (1000, False, -0.003), (100, True, 0.001)],
)
def test_unlabelled_text_does_no_harm(english, n_labelled, with_dictionary, least_gain):
    (X, y), test = english
    dictionary = defaultdict(set)
    for words, tags in zip(X, y) if with_dictionary else ():
        for word, tag in zip(words, tags):
            dictionary[word].add(tag)
    tagger = BaumWelchTagger(tag_dictionary=dictionary)
    supervised = tagger.fit(X[:n_labelled], y[:n_labelled]).score(*test)
    labels = y[:n_labelled] + [None] * (len(y) - n_labelled)
    assert tagger.fit(X, labels).score(*test) - supervised > least_gain


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_twenty_iterations_match_hmmlearn(english):
    X, y = english[1]
    start = HMMTagger.textbook(k=0.1).fit(X, y)
    ours = BaumWelchTagger(init=start.parameters(), k=0, max_iter=20, tol=0).fit(X)
    hmm = pytest.importorskip("hmmlearn.hmm")
    theirs = hmm.CategoricalHMM(
        17, n_iter=20, tol=-np.inf, init_params="", implementation="scaling"
    )
    transitions = start.transition_matrix().values
    theirs.startprob_, theirs.transmat_ = transitions[0], transitions[1:]
    theirs.emissionprob_ = start.emission_matrix().values
    theirs.n_features = len(start.vocabulary_) + 1
    ids = np.array([[start.vocabulary_[word]] for words in X for word in words]), list(map(len, X))
    theirs.fit(*ids)
    assert ours.history_ == pytest.approx(list(theirs.monitor_.history), rel=1e-9)
    assert ours.score_samples(X).sum() == pytest.approx(theirs.score(*ids), rel=1e-9)
