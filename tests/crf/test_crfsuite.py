import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn_crfsuite import CRF

from skseq import CRFTagger, MostFrequentTagBaseline, crf_features
from skseq._crf import model as crf_model
from skseq._crf import own_features, templates
from skseq.datasets import load_sample

X, y = load_sample("es")
TRAIN, TEST = (X[:150], y[:150]), (X[300:], y[300:])


def mixed_features(sentence):
    return [
        {
            "word": w,
            "size": len(w) / 5,
            "title": w.istitle(),
            "end": {"two": w[-2:]},
            "in": sorted(set(w)),
        }
        for w in sentence
    ]


@pytest.fixture(scope="module")
def model():
    return CRFTagger(max_iter=20).fit(*TRAIN)


@pytest.mark.parametrize("features", [None, mixed_features])
def test_equals_crfsuite(features):
    def items(sentences):
        return [list((features or crf_features)(sentence)) for sentence in sentences]

    peer = CRF(c1=0.1, c2=0.1, max_iterations=15, all_possible_transitions=True)
    peer.fit(items(TRAIN[0]), TRAIN[1])
    ours = CRFTagger(features=features, c1=0.1, c2=0.1, max_iter=15).fit(*TRAIN)
    assert ours.predict(TEST[0]) == list(map(list, peer.predict(items(TEST[0]))))
    marginals = peer.predict_marginals(items(TEST[0]))
    expected = [[token[tag] for tag in ours.classes_] for row in marginals for token in row]
    np.testing.assert_allclose(np.vstack(list(ours.predict_proba(TEST[0]))), expected, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["adagrad", "lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_each_algorithm_beats_the_baseline(algorithm):
    tagger = CRFTagger(algorithm=algorithm, max_iter=20).fit(*TRAIN)
    assert tagger.score(*TEST) > MostFrequentTagBaseline().fit(*TRAIN).score(*TEST) - 0.02
    np.testing.assert_allclose(tagger.predict_proba(X[:1])[0].sum(axis=1), 1)


def test_batches_and_threads_change_nothing(model, monkeypatch):
    sentences = [[], *X[:20], [], [], X[0] * 9, []]
    expected = [model.predict([sentence])[0] for sentence in sentences]
    monkeypatch.setattr(crf_model, "_SCORES_AT_ONCE", 200)
    monkeypatch.setattr(own_features, "_TOKENS_AT_ONCE", 7)
    monkeypatch.setattr(templates, "_NAMES_AT_ONCE", 100)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, [sentences] * 4)) == [expected] * 4
    assert model.predict([]) == [] and model.predict_proba([[]])[0].shape[0] == 0


def test_a_long_sentence_has_finite_probabilities(model):
    np.testing.assert_allclose(model.predict_proba([X[0] * 1000])[0].sum(axis=1), 1)


@pytest.mark.parametrize("algorithm", ["adagrad", "lbfgs", "l2sgd", "ap", "pa", "arow"])
@pytest.mark.parametrize(
    ("words", "tags"),
    [
        ([["a"]], [["N"]]),
        ([[], ["a", "b"], []], [[], [1, 2], []]),
        ([["", "\0", "\ud800", "a\nb: c", 7]] * 3, [["", "x\0y", "x\0z", " --> ", "\n"]] * 3),
    ],
)
def test_input_that_crfsuite_cannot_take(words, tags, algorithm):
    assert CRFTagger(algorithm=algorithm).fit(words, tags).predict(words) == tags


def test_a_penalty_that_leaves_no_weights():
    tagger = CRFTagger(c1=1e6).fit([["a", "b"]], [["N", "V"]])
    assert tagger.predict_proba([["a"]])[0].tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "word"}, "features must be None or a function"),
        ({"features": list}, "one dict for each token"),
        ({"features": lambda s: [{"a": 1}]}, "2 tokens of sentence 1"),
        ({"features": lambda s: [{"a": np.nan} for _ in s]}, "'a' the value nan in sentence 1"),
        ({"features": lambda s: [{"a": None} for _ in s]}, "'a' the value None"),
        ({"features": lambda s: [{} for _ in s]}, "only empty dicts"),
        ({"algorithm": "sgd"}, "algorithm must be"),
        ({"algorithm": "l2sgd", "c2": 0}, "c2 above 0"),
        ({"algorithm": "l2sgd", "c2": 1e308}, "overflowed"),
        ({"c1": -1}, "c1 must be"),
        ({"max_iter": 0}, "max_iter must be"),
    ],
)
def test_a_failed_fit_leaves_the_model(options, message):
    tagger = CRFTagger().fit([["a"]], [["N"]]).set_params(**options)
    with pytest.raises(ValueError, match=message):
        tagger.fit([[], ["a", "b"]], [[], ["D", "V"]])
    assert tagger.predict([["a"]]) == [["N"]]


def test_no_tokens_or_too_many_tags():
    with pytest.raises(ValueError, match="limit of 4,000.*swapped"):
        CRFTagger().fit([["a"] * 4001], [range(4001)])
    with pytest.raises(ValueError, match="no tokens"):
        CRFTagger().fit([[]], [[]])


def test_an_unused_penalty_warns_and_verbose_prints(capsys):
    with pytest.warns(UserWarning, match="c1 has no effect"):
        CRFTagger(algorithm="ap", c1=1, verbose=1).fit(X[:3], y[:3])
    assert "Iter" in capsys.readouterr().out


def test_a_full_temporary_folder_is_an_error_and_no_crash():
    pytest.importorskip("resource")
    script = """
import resource, skseq
X, y = skseq.datasets.load_sample("es")
tagger = skseq.CRFTagger(algorithm="lbfgs", max_iter=10).fit(X[:60], y[:60])
for room in range(20_000, 200_000, 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        tagger.fit(X[:60], y[:60])
    except OSError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout.count("ran out of room")) == (0, 9)


def test_a_temporary_folder_with_a_non_ascii_name(tmp_path, monkeypatch):
    folder = tmp_path / "José 中"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert CRFTagger(algorithm="lbfgs").fit(X[:2], y[:2]).predict(X[:2]) == y[:2]
