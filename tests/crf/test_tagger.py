import copy
import signal
import time
import tracemalloc
import zlib
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from skseq import (
    CRFTagger,
    HMMTagger,
    MostFrequentTagBaseline,
    VotingTagger,
    crf_features,
    load,
    save,
)
from skseq._corpus import Vocabulary
from skseq._crf import adagrad, span_ends
from skseq._crf import model as crf_model
from skseq.datasets import convert_spans, load_sample, read_conll, read_conllu
from skseq.metrics import span_f1

X, y = load_sample("es")
TRAIN, TEST = (X[:100], y[:100]), (X[300:], y[300:])
TAGGERS = [CRFTagger, HMMTagger, MostFrequentTagBaseline, VotingTagger]


def probabilities(tagger, sentences=TEST[0]):
    return np.vstack(list(tagger.predict_proba(sentences)))


@pytest.fixture(scope="module")
def model():
    return CRFTagger().fit(*TRAIN)


def test_the_seed_alone_decides_the_model(model):
    assert np.array_equal(probabilities(CRFTagger().fit(*TRAIN)), probabilities(model))
    other = CRFTagger(random_state=1).fit(*TRAIN)
    assert not np.array_equal(probabilities(other), probabilities(model))


def test_it_beats_crfsuite_or_comes_close(model):
    assert model.score(*TEST) > CRFTagger(algorithm="lbfgs").fit(*TRAIN).score(*TEST) - 0.005


def test_marginals_equal_brute_force():
    def features(sentence):
        return [[word] for word in sentence]

    tagger = CRFTagger(features=features).fit([list("abca"), list("cb")], [[0, 1, 2, 1], [0, 2]])
    names, table, transitions = tagger._state.weights
    scores = table.toarray()[[names[word] for word in "cab"]]
    paths = np.array(list(product(range(3), repeat=3)))
    padded = np.pad(paths, [(0, 0), (1, 1)], constant_values=-1)
    totals = scores[range(3), paths].sum(1) + transitions[padded[:, :-1], padded[:, 1:]].sum(1)
    expected = np.tensordot(softmax(totals), np.eye(3)[paths], 1)
    np.testing.assert_allclose(probabilities(tagger, [list("cab")]), expected)
    assert tagger.predict([list("cab")]) == [paths[totals.argmax()].tolist()]


def test_sparse_weights_score_as_dense_ones_do(model, monkeypatch):
    expected = probabilities(model)
    monkeypatch.setattr(crf_model, "_MOST_DENSE_WEIGHTS", 0)
    np.testing.assert_allclose(probabilities(CRFTagger().fit(*TRAIN)), expected, atol=1e-5)


def test_memory_is_not_features_times_tags(monkeypatch):
    for module in adagrad, crf_model:
        monkeypatch.setattr(module, "_MOST_DENSE_WEIGHTS", 1 << 16)
    words = [[f"w{i}{j}" for j in range(10)] for i in range(300)]
    tags = [[(10 * i + j) % 600 for j in range(10)] for i in range(300)]
    CRFTagger().fit(words[:1], tags[:1]).predict(words[:1])
    tracemalloc.start()
    CRFTagger(max_iter=1).fit(words, tags).predict(words[:5])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("features", [None, lambda words: [[word[-2:]] for word in words]])
def test_weight_zero_leaves_a_sentence_out(features):
    weighted = CRFTagger(features=features).fit(X[:12], y[:12], [0, 7] * 6)
    plain = CRFTagger(features=features).fit(X[1:12:2], y[1:12:2])
    assert np.array_equal(probabilities(weighted), probabilities(plain))


def test_the_parameters_choose_the_algorithm(capsys):
    def fitted(**options):
        return probabilities(CRFTagger(max_iter=3, **options).fit(X[:5], y[:5]), X[5:7])

    assert np.array_equal(fitted(c2=0.02), fitted(algorithm="lbfgs"))
    assert np.array_equal(fitted(verbose=1), fitted(algorithm="adagrad"))
    assert "3/3" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="dropout has no effect"):
        fitted(c1=0.1, dropout=0.5)
    with pytest.raises(ValueError, match="dropout must be"):
        fitted(dropout=1)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        CRFTagger(c1=0.1).fit(X[:2], y[:2], [1, 2])


@pytest.mark.parametrize("scheme", ["bio", "iobes", "bilou", "iob1"])
@pytest.mark.parametrize("tagger", [CRFTagger(), CRFTagger(algorithm="lbfgs"), VotingTagger()])
def test_no_span_is_invalid(tagger, scheme):
    words = [["Mira", "sings"], ["Port", "Sol"], ["Ana", "Ana"]] * 3
    tags = convert_spans([["B-PER", "O"], ["B-LOC", "I-LOC"], ["B-PER", "B-PER"]] * 3, scheme)
    probes = [list(p) for n in (1, 2, 3) for p in product(["Mira", "Sol", "Port", "Ana"], repeat=n)]
    predicted = tagger.fit(words, tags).predict(probes)
    assert predicted == convert_spans(predicted, scheme)


def test_each_valid_tagging_has_exactly_one_path_of_states():
    tags = Vocabulary(["B-A", "B-B", "I-A", "O"])
    allowed, tag_ids = span_ends.allowed_steps(tags), span_ends.tags_of_states(tags)
    paths = [p for p in product(range(7), repeat=3) if allowed[[-1, *p], [*p, -1]].all()]
    taggings = [tags.tokens[tag_ids[list(path)]].tolist() for path in paths]
    every = list(map(list, product(tags, repeat=3)))
    assert sorted(taggings) == [row for row, bio in zip(every, convert_spans(every)) if row == bio]
    offsets = np.arange(len(paths) + 1) * 3
    found = span_ends.states_of_tokens(tags, tag_ids[np.ravel(paths)], offsets)
    assert found.tolist() == np.ravel(paths).tolist()


def test_constraints(tmp_path):
    words, tags = [["Mira"], ["Port", "Sol"]], [["B-PER"], ["B-LOC", "I-LOC"]]
    save(CRFTagger().fit(words, tags), tmp_path / "model")
    tagger = load(tmp_path / "model")
    assert tagger.scheme_ == "bio" and probabilities(tagger, [["Sol"]])[0, 2] == 0
    assert probabilities(CRFTagger(constraints=None).fit(words, tags), [["Sol"]])[0, 2] > 0
    np.testing.assert_allclose(probabilities(tagger, words).sum(axis=1), 1)
    assert probabilities(tagger, words).argmax(axis=1).tolist() == [1, 0, 2]
    broken = [["B-PER"], ["B-PER", "I-LOC"]]
    assert CRFTagger().fit(words, broken).predict(words) == broken
    with pytest.raises(ValueError, match="constraints='iobes', most spans"):
        CRFTagger(constraints="iobes").fit(words, tags)


def test_a_sentence_that_no_valid_path_fits_gets_its_best_one():
    tagger = CRFTagger().fit([["Port", "Sol"]], [["B-LOC", "E-LOC"]])
    assert tagger.predict([["Sol"], ["Port"]]) == [["E-LOC"], ["B-LOC"]]
    np.testing.assert_allclose(probabilities(tagger, [["Sol"], ["a", "b"]]).sum(axis=1), 1)


@pytest.mark.parametrize("tagger", [CRFTagger(), MostFrequentTagBaseline(unknown="suffix")])
def test_true_is_one_whatever_the_batch(tagger):
    tagger.fit([["blue"], ["glue"], ["x1"], [21]], [["ADJ"], ["ADJ"], ["NUM"], ["NUM"]])
    expected = probabilities(tagger, [[1]])
    for batch in [[True], [1]], [[1], [True]], [[np.True_]]:
        assert (probabilities(tagger, batch) == expected).all()


@pytest.mark.parametrize("make", TAGGERS)
def test_a_copy_keeps_its_model(make):
    tagger = make().fit(X[:10], y[:10])
    kept, expected = copy.copy(tagger), tagger.predict(X[20:25])
    getattr(tagger, "partial_fit", tagger.fit)(*(part[:10] for part in load_sample("en")))
    assert kept.predict(X[20:25]) == expected


@pytest.mark.parametrize("token", [lambda w, c: (w, c), lambda w, c: {"hint": c, "word": w}])
class TestExtraColumns:
    @staticmethod
    def joined(token, sentences, column):
        return [[token(w, column(t)) for w, t in zip(*pair)] for pair in zip(*sentences)]

    def test_the_crf_reads_them_and_stores_them(self, token, tmp_path):
        train, test = (self.joined(token, part, str.lower) for part in (TRAIN, TEST))
        save(CRFTagger(max_iter=5).fit(train, TRAIN[1]), tmp_path / "model")
        tagger = load(tmp_path / "model")
        assert tagger.score(test, TEST[1]) > 0.98 and "el" in tagger.vocabulary_
        with pytest.raises(ValueError, match="fitted on tokens with extra columns"):
            tagger.predict(TEST[0])
        with pytest.raises(ValueError, match="Sentence 0 .*your own features"):
            tagger.predict([[token("el", 0.5)]])

    @pytest.mark.parametrize("make", [HMMTagger, MostFrequentTagBaseline])
    def test_the_others_read_the_word(self, token, make):
        train, test = (self.joined(token, part, str.lower) for part in (TRAIN, TEST))
        assert make().fit(train, TRAIN[1]).predict(test) == make().fit(*TRAIN).predict(TEST[0])

    @pytest.mark.parametrize("make", TAGGERS)
    def test_a_column_of_the_tags_is_refused(self, token, make):
        with pytest.raises(ValueError, match="is y itself.*from_pairs"):
            make().fit(self.joined(token, TRAIN, str), TRAIN[1])

    def test_a_function_gets_the_tokens_as_they_were_given(self, token):
        sentences, seen = [[token("el", 0.5), token(True, None)]], []
        tagger = CRFTagger(features=lambda s: seen.append(s) or [{"a": 1}, ["b", "b"]])
        assert tagger.fit(sentences, [["A", "B"]]).predict(sentences) == [["A", "B"]]
        assert all(a is b for sentence in seen for a, b in zip(sentence, sentences[0]))


def test_tokens_that_are_dicts_of_features():
    sentences = [[{"bias": 1.0, "w": "el", "BOS": True}, {"bias": 1.0, "w": "gato", "n": 0.4}]]
    with pytest.raises(ValueError, match="features=list"):
        CRFTagger().fit(sentences, [["D", "N"]])
    assert CRFTagger(features=list).fit(sentences, [["D", "N"]]).score(sentences, [["D", "N"]]) == 1


def test_treebank_accuracy(data):
    train, dev = (read_conllu(data / f"vi_vtb-ud-{part}.conllu.gz") for part in ("train", "dev"))
    vote = VotingTagger().fit(*train)
    hmm, crf = (member.score(*dev) for member in vote.estimators_)
    assert crf > 0.862 and vote.score(*dev) > max(hmm, crf)


def test_accuracy_on_entities(data):
    train, dev = (read_conll(data / f"conll2002-esp.{part}.gz") for part in ("train", "testa"))
    assert span_f1(dev[1], CRFTagger().fit(*train).predict(dev[0])) > 0.765


def test_a_huge_token_has_short_features(tmp_path):
    huge = "ab" * 1_000_000
    assert max(map(len, crf_features([huge, huge])[0])) < 2100
    tagger = CRFTagger().fit([*X[:20], ["El", huge]], [*y[:20], ["DET", "X"]])
    save(tagger, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1.5 * len(huge)
    assert tagger.predict([["El", huge]]) == [["DET", "X"]]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="It needs a timer that sends signals.")
def test_signals_are_heard_while_thousands_of_tags_are_learned():
    """Python hears a signal, such as Ctrl-C, only between calls of a kernel."""
    words = X + load_sample("en")[0]
    tags = [[zlib.crc32(word.encode()) % 4000 for word in row] for row in words]
    CRFTagger(max_iter=1).fit(words[:2], tags[:2])  # So that nothing is left to compile.
    heard = [time.process_time()]
    old_handler = signal.signal(signal.SIGPROF, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        tagger = CRFTagger(max_iter=2).fit(words, tags)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, old_handler)
    assert np.diff(heard).max() < 1
    assert len(tagger.classes_) > 1500 and tagger.score(words[:50], tags[:50]) > 0.9


def test_a_function_of_one_token_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"takes \(sent, i\).*for i in range"):
        CRFTagger(features=lambda sent, i: {"word": sent[i]}).fit([["el"]], [["D"]])
    tagger = CRFTagger(features=lambda sent, n=2: [[word[:n]] for word in sent])
    assert tagger.fit([["el", "gato"]], [["D", "N"]]).predict([["gas"]]) == [["N"]]
