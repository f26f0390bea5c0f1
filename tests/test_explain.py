"""Explanations, held to every tagging of a short sentence, scored by other means."""

import pickle
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.exceptions import NotFittedError

import skseq
from skseq import BaumWelchTagger, CRFTagger, HMMTagger, VotingTagger
from skseq._tagger import Tokens
from skseq.datasets import load_sample

WORDS = ["el", "la", "gato", "gata", "canto", "come", "Ana", "bajo", "sobre", "pato"]
PLAIN, CHUNKS, NAMES = ["A", "B", "C"], ["B-X", "I-X", "B-Y", "O"], ["B-X", "I-X", "O"]
TINY = [["el", "canto"], ["yo", "canto"]], [["DET", "NOUN"], ["PRON", "VERB"]]


def is_bio(tags):
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in zip(["O", *tags], tags))


def draw_tags(random, tagset, n):
    shares = [0.2, 0.2, 0.6] if tagset == NAMES else None
    while not is_bio(tags := random.choice(tagset, n, p=shares).tolist()):
        pass
    return tags


def draw_corpus(random, tagset, n_sentences=40):
    y = [draw_tags(random, tagset, random.integers(1, 6)) for _ in range(n_sentences)]
    X = [[WORDS[2 * tagset.index(tag) + random.integers(4)] for tag in tags] for tags in y]
    return X, y


def draw_sentence(random):
    return random.choice([*WORDS, "rato", "Eva"], random.integers(1, 6)).tolist()


def all_taggings(tagger, sentence):
    return list(product(tagger.classes_.tolist(), repeat=len(sentence)))


def check(tagger, sentence, scores, truth, is_exact=True, reach=np.inf):
    """``scores`` has every tagging's. Those over ``reach`` behind the best are not searched."""
    tags = tagger.predict([sentence])[0]
    ours = scores[tuple(tags)]
    for given in None, truth:
        explanation = tagger.explain(sentence, given)
        assert explanation.tags == tags
        for i, found in enumerate(explanation):
            assert found.is_wrong == (given is not None and given[i] != tags[i])
            best = max(score for other, score in scores.items() if other[i] != tags[i])
            if found.runner_up is None:
                assert not found.is_wrong and not found.parts and found.runner_up_tags is None
                assert best <= max(scores.values()) - reach
                continue
            assert found.runner_up_tags[i] == found.runner_up != tags[i]
            theirs = scores[tuple(found.runner_up_tags)]
            if ours > -np.inf:  # Posterior decoding may give an impossible tagging.
                assert sum(found.parts.values()) == pytest.approx(ours - theirs, abs=1e-4)
                assert found.margin == pytest.approx(ours - theirs, abs=1e-4)
            if found.is_wrong:
                assert found.runner_up == given[i]
                assert all(tag in both for tag, *both in zip(found.runner_up_tags, tags, given))
            elif is_exact and best > ours - reach:
                assert theirs == pytest.approx(best, abs=1e-4)


def check_hmm(tagger, random, tagset):
    for _ in range(4):
        sentence = draw_sentence(random)
        if tagger.score_samples([sentence])[0] == -np.inf:
            with pytest.raises(ValueError, match="no possible path"):
                tagger.explain(sentence)
            continue
        taggings = all_taggings(tagger, sentence)
        scores = dict(zip(taggings, tagger.score_samples([sentence] * len(taggings), taggings)))
        is_exact = scores[tuple(tagger.predict([sentence])[0])] == max(scores.values())
        # A tag that the spelling model does not offer costs about 40, and is no runner-up.
        reach = 25 if tagger.spelling else np.inf
        truth = random.choice(tagset, len(sentence)).tolist()
        check(tagger, sentence, scores, truth, is_exact, reach)


@pytest.mark.parametrize("seed", range(60))
def test_an_hmms_parts_add_up_and_its_runner_up_is_the_next_best(seed):
    random = np.random.default_rng(seed)
    tagset = [PLAIN, CHUNKS][seed % 2]
    options = {
        "order": [1, 2],
        "lexicalize": [False, True],
        "spelling": [False, True],
        "end_state": [False, True],
        "k": [None, None, 0, 0.5],
        "min_count": [1, 8],
        "beam": [0, 0.0005, 0.9],
        "decoder": ["viterbi", "viterbi", "posterior"],
        "constraints": [None, "auto"],
        "tag_dictionary": [None, {"el": tagset[0], "rato": tagset[1:]}],
    }
    chosen = {name: values[random.integers(len(values))] for name, values in options.items()}
    check_hmm(HMMTagger(**chosen).fit(*draw_corpus(random, tagset)), random, tagset)


@pytest.mark.filterwarnings("ignore:Baum-Welch has not converged")
@pytest.mark.parametrize("seed", range(6))
def test_so_it_is_for_given_and_unsupervised_hmms(seed):
    random = np.random.default_rng(seed)
    X, y = draw_corpus(random, PLAIN)
    steps = random.dirichlet([1] * 3, 3) * (1 - np.eye(3))
    emissions = {
        tag: dict(zip(WORDS, random.dirichlet([1] * len(WORDS)) * 0.9)) for tag in range(3)
    }
    given = HMMTagger.from_parameters([0.5, 0.5, 0], steps / steps.sum(1)[:, None], emissions)
    check_hmm(given, random, [0, 1, 2])
    check_hmm(HMMTagger.textbook().fit(X, y), random, PLAIN)
    check_hmm(BaumWelchTagger(n_states=3, max_iter=5, random_state=0).fit(X), random, [0, 1, 2])
    partly = BaumWelchTagger(max_iter=3, tag_dictionary={"el": "A"}, end_state=seed % 2 == 0)
    check_hmm(partly.fit(X, y[:20] + [None] * 20), random, PLAIN)


def test_an_hmms_parts_are_the_ratios_of_a_hand_calculation():
    tagger = HMMTagger.from_parameters(
        start={"hot": 0.8, "cold": 0.2},
        transitions={"hot": {"hot": 0.6, "cold": 0.4}, "cold": {"hot": 0.5, "cold": 0.5}},
        emissions={"hot": {1: 0.2, 2: 0.4, 3: 0.4}, "cold": {1: 0.5, 2: 0.4, 3: 0.1}},
    )
    found = tagger.explain([3, 1, 3])[1]
    assert (found.token, found.tag, found.runner_up_tags) == (1, "cold", ["hot"] * 3)
    ratios = {"word": 0.5 / 0.2, "transitions": 0.4 * 0.5 / (0.6 * 0.6)}
    assert found.parts == pytest.approx({name: np.log(ratio) for name, ratio in ratios.items()})


def test_an_hmm_names_the_evidence_that_the_data_was_built_on():
    X = [["to", "run"], ["a", "run"]] * 20 + [["to", "go"], ["a", "cat"]]
    y = [["P", "V"], ["P", "N"]] * 21
    tagger = HMMTagger().fit(X, y)
    assert next(iter(tagger.explain(["to", "run"])[1].parts)) == "word before"
    tagger = HMMTagger().fit(*load_sample("en"))
    known, unknown = (tagger.explain([word], ["VERB"])[0] for word in ("the", "blorpingly"))
    assert next(iter(known.parts)) == "word does not offer the tag"
    assert "spelling" in unknown.parts and "word" not in unknown.parts


def crf_scores(tagger, sentence):
    """Add up the stored weights for each tagging. predict_proba vouches for the sums."""
    model, classes = tagger._state, tagger.classes_.tolist()
    by_state = (model.feature_matrix(Tokens.read([sentence])) @ model.weights.features).toarray()
    in_spans, scores = [tag for tag in classes if tag != "O"], {}
    for tags in all_taggings(tagger, sentence):
        states = [
            len(classes) + in_spans.index(tag)
            if model.has_span_ends and tag != "O" and following[0] != "I"
            else classes.index(tag)
            for tag, following in zip(tags, [*tags[1:], "O"])
        ]
        score = by_state[range(len(tags)), states].sum()
        score += model.weights.transitions[[-1, *states], [*states, -1]].sum()
        scores[tags] = score if is_bio(tags) or not tagger.scheme_ else -np.inf
    shares = softmax(list(scores.values()))
    marginals = np.tensordot(shares, np.array(list(scores))[:, :, None] == np.array(classes), 1)
    np.testing.assert_allclose(marginals, tagger.predict_proba([sentence])[0], atol=1e-4)
    return scores


def own_features(sentence):
    # One of them has the name of another part, and must not be lost for it.
    return [{"w": word, "size": len(word) / 3, "transitions": True} for word in sentence]


@pytest.mark.parametrize("algorithm", ["adagrad", "lbfgs"])
@pytest.mark.parametrize("tagset", [PLAIN, CHUNKS, NAMES])
@pytest.mark.parametrize("source", ["built in", "columns", "own", "classes"])
def test_a_crfs_parts_add_up_and_its_runner_up_is_the_next_best(algorithm, tagset, source):
    random = np.random.default_rng(len(source))
    X, y = draw_corpus(random, tagset)
    if source == "classes":
        X, y = X + X * 120, y + [None] * (120 * len(y))

    def tokens(words):
        return [(word, word[-1]) for word in words] if source == "columns" else words

    function = own_features if source == "own" else None
    tagger = CRFTagger(features=function, algorithm=algorithm, max_iter=10)
    tagger.fit(list(map(tokens, X)), y)
    is_chunker = algorithm == "adagrad" and tagset == CHUNKS
    assert tagger._state.has_span_ends == is_chunker
    for _ in range(4):
        sentence = tokens(draw_sentence(random))
        truth = draw_tags(random, tagset, len(sentence))
        check(tagger, sentence, crf_scores(tagger, sentence), truth)

    # No two features may share their words, and none may keep a stored name.
    top = tagger.top_features(None)
    assert sum(map(len, map(dict, top.values()))) == tagger._state.weights.features.count_nonzero()
    names = " ".join(name for pairs in top.values() for name, _ in pairs)
    assert ("=" in names) == (source == "own")
    assert ("previous column 1 'o'" in names) == (source == "columns")
    assert ("next word is like '" in names) == (source == "classes")
    assert ("(span ends)" in names) == is_chunker


def test_weights_and_margins_are_crfsuites_own():
    from sklearn_crfsuite import CRF

    def features(sentence):
        return [{"w": word, "end": word[-1]} for word in sentence]

    X, y = draw_corpus(np.random.default_rng(0), PLAIN)
    ours = CRFTagger(features=features, c1=0, c2=0.1, max_iter=500).fit(X, y)
    peer = CRF(c1=0, c2=0.1, all_possible_transitions=True).fit(list(map(features, X)), y)
    top, steps = ours.top_features(None), ours.transition_matrix().to_frame()
    weights = {(name.replace("=", ":"), tag): w for tag in top for name, w in top[tag]}
    assert weights == pytest.approx(peer.state_features_, abs=0.01)
    expected = peer.transition_features_
    assert {pair: steps.loc[pair] for pair in expected} == pytest.approx(expected, abs=0.01)
    assert ours.top_features(2) == {tag: sorted(top[tag], key=lambda p: -p[1])[:2] for tag in top}

    sentence = ["el", "gato", "come", "bajo"]
    explanation = ours.explain(sentence)
    peer.tagger_.set(features(sentence))
    for found in explanation:
        odds = np.divide(*map(peer.tagger_.probability, (explanation.tags, found.runner_up_tags)))
        assert found.margin == pytest.approx(np.log(odds), abs=0.02)
        for name in f"w={found.token}", f"end={found.token[-1]}":
            gain = dict(top[found.tag]).get(name, 0) - dict(top[found.runner_up]).get(name, 0)
            assert found.parts.get(name, 0) == pytest.approx(gain)


def test_the_features_of_a_span_that_changes_as_a_whole_name_their_words():
    X, y = [list("abcde"), list("vwxyz")], [[f"B-{kind}"] + [f"I-{kind}"] * 4 for kind in "XY"]
    tagger = CRFTagger(features=lambda sentence: [[word] for word in sentence]).fit(X, y)
    parts = tagger.explain(X[0], y[1])[0].parts
    assert parts.keys() == {"transitions", "a", "b (of 'b')", "c (of 'c')", "words further off"}


def test_a_chunkers_transitions_are_laid_out_as_an_hmms_are():
    X, y = draw_corpus(np.random.default_rng(0), CHUNKS)
    crf = CRFTagger().fit(X, y)
    ours, hmm = crf.transition_matrix(), HMMTagger(constraints="bio").fit(X, y).transition_matrix()
    assert (ours.rows, ours.columns) == (hmm.rows, hmm.columns)
    np.testing.assert_array_equal(np.isfinite(ours.values), hmm.values > 0)
    assert list(crf.top_features()) == ours.rows[1:] == ["B-X", "B-Y", "I-X", "O"]
    # State 0 is a B-X that goes on. An I-X is state 2, or 6 if it ends the span.
    assert ours.values[1, 2] == pytest.approx(crf._state.weights.transitions[0, [2, 6]].mean())


def test_built_in_features_are_put_in_words():
    X = [[{"word": "El", "pos": "D"}, {"word": "a=b", "pos": "N"}]]
    top = CRFTagger().fit(X, [["x", "y"]]).top_features(None)
    assert set(dict(top["y"])) >= {
        "word 'a=b'",
        "previous and own word 'el a=b'",
        "previous column 'pos' 'D'",
        "later word, with shape 'x=x'",
    }
    assert "first word, with shape 'Xx'" in dict(top["x"])
    assert top.to_frame().values.tolist() == [[tag, *pair] for tag in top for pair in top[tag]]


@pytest.mark.parametrize("seed", range(6))
def test_a_votes_parts_are_its_members(seed):
    random, tagset = np.random.default_rng(seed), [PLAIN, CHUNKS, NAMES][seed % 3]
    vote = VotingTagger(weights=[1, 3]).fit(*draw_corpus(random, tagset))
    ids = {tag: n for n, tag in enumerate(vote.classes_)}

    def score(tagger, tags, floor):
        rows = tagger.predict_proba([sentence])[0] + floor
        return np.log(rows[range(len(rows)), [[ids[tag] for tag in t] for t in tags]]).sum(axis=1)

    for _ in range(4):
        sentence = draw_sentence(random)
        taggings = all_taggings(vote, sentence)
        scores = np.where(list(map(is_bio, taggings)), score(vote, taggings, 0), -np.inf)
        check(vote, sentence, dict(zip(taggings, scores)), draw_tags(random, tagset, len(sentence)))
        explanation = vote.explain(sentence)
        both = explanation.tags, explanation[0].runner_up_tags
        for name, weight in ("hmm", 0.25), ("crf", 0.75):
            lead = np.subtract(*score(vote.named_estimators_[name], both, 1e-3))
            assert explanation[0].parts.get(name, 0) == pytest.approx(weight * lead)


@pytest.mark.parametrize(
    "path",
    [
        path
        for kind in ("hmm", "textbook", "baum_welch", "crf", "vote")
        for path in sorted(Path(__file__).parent.glob(f"persistence/fixtures/v*/*{kind}*.skseq"))
        if "columns" not in path.name
    ],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_stored_models_explain_themselves(path):
    tagger = skseq.load(path)
    sentence = list(tagger.vocabulary_)[:3]
    explanation = tagger.explain(sentence)
    assert explanation.tags == tagger.predict([sentence])[0]
    for found in explanation:
        if found.runner_up is not None and hasattr(tagger, "score_samples"):
            both = tagger.score_samples([sentence] * 2, [explanation.tags, found.runner_up_tags])
            assert found.margin == pytest.approx(both[0] - both[1])
    if isinstance(tagger, CRFTagger):
        assert "=" not in str(tagger.top_features())


def test_a_change_that_runs_through_a_long_sentence():
    stay, emissions = np.eye(2), [[0.6, 0.4], [0.4, 0.6]]
    explanation = HMMTagger.from_parameters([0.5, 0.5], stay, emissions).explain([0] * 1500)
    assert explanation[700].runner_up_tags == [1] * 1500
    assert [found.margin for found in explanation] == pytest.approx([1500 * np.log(1.5)] * 1500)


@pytest.mark.parametrize("kind", [HMMTagger, HMMTagger.textbook, CRFTagger, VotingTagger])
class TestEveryTagger:
    def test_no_tokens_and_no_other_tag(self, kind):
        tagger = kind().fit([[1, 2]], [[7, 7]])
        empty, alone = tagger.explain([], []), tagger.explain(np.array([1, 3]))
        assert empty.tags == [] and len(empty.to_frame()) == 0 and "token" in str(empty)
        assert alone.to_frame().values.tolist() == [[n, 7, None, np.inf, {}, False] for n in (1, 3)]
        assert "no other tag" in str(alone) and "no other tag" in str(alone[0])

    def test_tokens_and_tags_stay_text(self, kind):
        tagger = kind().fit([["<b>", "&"], ["&", "<b>"]], [["<i>", "<u>"], ["<i>", "<u>"]])
        explanation = pickle.loads(pickle.dumps(tagger.explain(["<b>", "&"], ["<u>", None])))
        shown = [explanation, explanation[0], explanation[:1]]
        for each in shown + ([tagger.top_features()] if kind is CRFTagger else []):
            html = each._repr_html_()
            assert "&lt;b&gt;" in html and not any(tag in html for tag in ("<b>", "<i>", "<u>"))

    def test_bad_input(self, kind):
        with pytest.raises(NotFittedError):
            kind().explain(["el"])
        tagger = kind().fit(*TINY)
        for sentence in "el canto", [["el", "canto"]], None, 3, {"el"}:
            with pytest.raises(ValueError, match="one sentence as a flat list"):
                tagger.explain(sentence)
        with pytest.raises(ValueError, match="strings or integers"):
            tagger.explain(["el", 1.5])
        for tags, cause in (["DET"], "1 tags for 2"), (["DET", "X"], "'X' at position 1"):
            with pytest.raises(ValueError, match=cause):
                tagger.explain(["el", "canto"], tags)


def test_a_printed_row_adds_up_and_starts_with_the_strongest_reason():
    explanation = CRFTagger().fit(*TINY).explain(["yo", "canto"])
    for found, line in zip(explanation, str(explanation).splitlines()[1:]):
        values = list(map(float, re.findall(r"[+-]\d+\.\d\d", line)))
        assert len(values) < len(found.parts) and values[0] == round(max(found.parts.values()), 2)
        assert sum(values) == pytest.approx(found.margin, abs=0.02)


def test_a_tie_goes_to_the_tag_of_predict():
    tagger = HMMTagger.textbook(k=1).fit([["a"], ["a"]], [["X"], ["Y"]])
    explanation = tagger.explain(["a"] * 3)
    assert [(found.tag, found.runner_up, found.margin) for found in explanation] == [
        ("X", "Y", 0)
    ] * 3
    assert "a tie" in str(explanation)


def test_a_tagging_that_the_beam_lost_is_shown():
    steps, emissions = np.eye(2), [[0.9, 0.1], [0.2, 0.8]]
    tagger = HMMTagger.from_parameters([0.5, 0.5], steps, emissions).set_params(beam=0.5)
    explanation = tagger.explain([0, 1])
    assert explanation[0].margin == pytest.approx(np.log(0.09 / 0.16))
    assert "the beam" in str(explanation)


def test_a_feature_named_like_a_part_stays_apart():
    X, y = [["a", "b"], ["b", "a"], ["a", "a"]], [["A", "B"], ["B", "A"], ["A", "A"]]

    def parts(name):
        tagger = CRFTagger(features=lambda words: [{name: 1.0, "w": word} for word in words])
        return tagger.fit(X, y).explain(["a"])[0].parts

    assert parts("transitions")["transitions"] == parts("bias")["transitions"]
    assert parts("transitions")["feature 'transitions'"] == parts("bias")["bias"]
