import math
import random
import re
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq import BaumWelchTagger, HMMTagger
from skseq.datasets import load_sample
from tests.hmm.test_reference_values import ABA

X, y = load_sample("es")
MODELS = [
    {},
    {"order": 1},
    {"smoothing": "interpolation", "min_count": 2},
    HMMTagger.textbook().get_params(),
]


def same_answers(a, b):
    test = [*X[::9], ["Una", "zarigüeya", "cantaba", "12"]]
    assert dict(a.vocabulary_) == dict(b.vocabulary_)
    assert (a.emission_counts_ != b.emission_counts_).nnz == 0
    assert a.decode(test) == b.decode(test)


@pytest.mark.parametrize("params", MODELS)
def test_partial_fit_equals_one_fit(params):
    tagger = HMMTagger(**params)
    for i in range(0, len(X), 7):
        tagger.partial_fit(X[i : i + 7], y[i : i + 7])
        if i == 70:
            tagger.predict(X[:1])
    same_answers(tagger, HMMTagger(**params).fit(X, y))


@pytest.mark.parametrize("params", MODELS)
def test_weights_are_repetitions(params):
    weights = np.arange(len(X)) % 3
    rows = np.arange(len(X)).repeat(weights)
    repeated = HMMTagger(**params).fit([X[i] for i in rows], [y[i] for i in rows])
    same_answers(HMMTagger(**params).fit(X, y, sample_weight=weights), repeated)


def test_a_failed_partial_fit_changes_nothing():
    tagger = HMMTagger().fit(X, y)
    with pytest.raises(ValueError, match="Sentence 1"):
        tagger.partial_fit([["nueva"], ["otra", None]], [["NEW"], ["A", "B"]])
    with pytest.raises(ValueError, match="order or lexicalize has changed"):
        tagger.set_params(order=1).partial_fit([["nueva"]], [["NEW"]])
    same_answers(tagger, HMMTagger().fit(X, y))


def test_threads_change_nothing():
    tagger, test = HMMTagger().fit(X[:300], y[:300]), X * 4

    def answers(_=None):
        posteriors = np.concatenate(tagger.predict_proba(test))
        return tagger.predict(test), tagger.decode(test, 2), posteriors.tobytes()

    expected = answers()
    tagger.set_params(n_jobs=3)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(answers, range(2))) == [expected] * 2


@pytest.mark.parametrize("params", MODELS)
def test_ties_go_to_the_first_tag(params):
    tagger = HMMTagger(**params | {"spelling": False}).fit(
        [["a", "a"]] * 2, [["Y", "Y"], ["X", "X"]]
    )
    assert tagger.predict([["a", "a"]]) == [["X", "X"]]


def test_spelling_tells_unknown_words_apart():
    tagger = HMMTagger().fit(X, y)
    sentence = ["Los", "zorros", "caminaban", "sigilosamente", "por", "Tombuctú", "en", "1987", "."]
    assert sum(word not in tagger.vocabulary_ for word in sentence) >= 4
    assert tagger.predict([sentence]) == [
        ["DET", "NOUN", "VERB", "ADV", "ADP", "PROPN", "ADP", "NUM", "PUNCT"]
    ]


@given(
    st.lists(
        st.one_of(st.text(), st.text(min_size=200, max_size=300), st.integers()),
        min_size=1,
        max_size=4,
    )
)
def test_any_token_can_be_learned_and_guessed(tokens):
    tagger = HMMTagger().fit([tokens, ["a"]], [["T"] * len(tokens), ["U"]])
    assert np.isfinite(
        tagger.score_samples([tokens, [f"{token}\U0010ffff" for token in tokens]])
    ).all()


@pytest.mark.parametrize("params", MODELS)
def test_tag_dictionary_narrows_words(params):
    dictionary = {"bajo": "ADV", "como": ["VERB", "NEW"], "zarigüeya": {"NEW"}}
    tagger = HMMTagger(**params | {"tag_dictionary": dictionary}).fit(X, y)
    (tags,) = tagger.predict([["bajo", "como", "zarigüeya"]])
    assert tags in (["ADV", "VERB", "NEW"], ["ADV", "NEW", "NEW"])
    assert np.count_nonzero(tagger.predict_proba([["como"]])[0]) == 2


SCHEMES = {
    "bio": (["O", "BX", "BX IX", "BY IY IY"], r"(O|BX(IX)*|BY(IY)*)*"),
    "iobes": (["O", "SX", "BX EX", "BY IY EY"], r"(O|SX|BX(IX)*EX|BY(IY)*EY)*"),
    "bilou": (["O", "UX", "BX LX", "BY IY LY"], r"(O|UX|BX(IX)*LX|BY(IY)*LY)*"),
    "bilo": (["O", "BX", "BX LX", "BY IY LY"], r"(O|BX(LX)?|BY((IY)*LY)?)*"),
    "bmes": (["O", "SX", "BX EX", "BY MY EY"], r"(O|SX|BXEX|BY(MY)*EY)*"),
    "iob1": (["O", "IX", "IY IY", "IY BY IY"], r"(O|IX|IY(BY|IY)*)*"),
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("params", [*MODELS, {"end_state": False, "beam": 1}])
def test_constraints_allow_no_invalid_span(scheme, params):
    spans, valid = SCHEMES[scheme]
    chance = random.Random(0)
    tags = [
        [
            tag if tag == "O" else "-".join(tag)
            for tag in " ".join(chance.choices(spans, k=4)).split()
        ]
        for _ in range(300)
    ]
    words = [[tag.lower() for tag in row] for row in tags]
    test = [chance.choices([*words[0], "i-x", "i-y", "new"], k=5) for _ in range(100)]

    def all_valid(rows):
        return all(re.fullmatch(valid, "".join(row).replace("-", "")) for row in rows)

    assert not all_valid(HMMTagger(**params).fit(words, tags).predict(test))
    tagger = HMMTagger(**params | {"constraints": "bio"}).fit(words, tags)
    assert all_valid(tagger.predict(test))
    assert all_valid(path for paths in tagger.decode(test, 5) for path, _ in paths)
    assert all_valid(tagger.sample(30, random_state=0, max_length=6)[1])
    assert all_valid(tagger.set_params(decoder="posterior").predict(test))


def test_constraints_refuse_other_tags():
    with pytest.raises(ValueError, match="need BIO or IOBES tags.*'ADJ'.*constraints=None"):
        HMMTagger(constraints="bio").fit(X, y)
    with pytest.raises(ValueError, match="most spans.*convert_spans"):
        HMMTagger(constraints="bio").fit([["a", "b", "c"]], [["B-X", "I-Y", "I-Z"]])


@pytest.mark.parametrize(
    "tags", ["B-PER L-PER O B-LOC", "I-PER I-PER O I-LOC", "I-PER B-PER O I-LOC", "B E S S"]
)
@pytest.mark.parametrize("params", MODELS)
def test_constraints_allow_the_training_tags_of_any_scheme(tags, params):
    words = [["Mira", "Sol", "likes", "Oslo"]]
    tagger = HMMTagger(**params | {"constraints": "bio", "min_count": 1})
    assert tagger.fit(words * 3, [tags.split()] * 3).predict(words) == [tags.split()]


def test_no_tag_is_impossible_for_being_unlikely():
    tagger = HMMTagger().fit(X[:300], y[:300])
    test = X[300:] + load_sample("en")[0][:50]
    assert np.concatenate(tagger.predict_proba(test)).min() > 0
    assert np.isfinite(tagger.score_samples(test, [["SYM"] * len(row) for row in test])).all()
    induced = BaumWelchTagger().fit(X, y[:100] + [None] * (len(X) - 100))
    assert np.concatenate(induced.predict_proba(test)).min() > 0


def test_the_floor_changes_no_order_and_leaves_no_tie():
    tagger = HMMTagger().fit(X[:300], y[:300])
    for words, rows in zip(X[300:320], tagger.predict_proba(X[300:320])):
        for i, row in enumerate(rows):
            labels = [
                [tag if j == i else None for j in range(len(words))] for tag in tagger.classes_
            ]
            log_joints = tagger.score_samples([words] * len(labels), labels)
            has_path = log_joints > log_joints.max() - 25  # The others have an emission of 1e-20.
            n = has_path.sum()
            assert np.argsort(-row)[:n].tolist() == np.argsort(-log_joints)[:n].tolist()
            assert np.sort(row)[-2] > np.sort(row)[-3]


def test_what_a_constraint_or_a_dictionary_rules_out_stays_impossible():
    words, tags = [["Mira", "Sol", "sings"]] * 50, [["B-X", "I-X", "O"]] * 50
    tagger = HMMTagger(constraints="bio", tag_dictionary={"sings": "O"}).fit(words, tags)
    test = ["Sol", "sings", "Sol", "Mira"]
    is_possible = tagger.predict_proba([test])[0] > 0
    assert is_possible.astype(int).tolist() == [[1, 0, 1], [0, 0, 1], [1, 0, 1], [1, 1, 1]]
    taggings = [["O"] * 4, ["O", "B-X", "O", "O"], ["I-X", "O", "O", "O"], ["?", "O", "O", "O"]]
    assert np.isfinite(tagger.score_samples([test] * 4, taggings)).tolist() == [True] + [False] * 3


@pytest.mark.parametrize(
    "params", [{}, {"k": 0.1, "spelling": False, "lexicalize": False, "order": 1}]
)
def test_samples_follow_the_model(params):
    tagger = HMMTagger(**params).fit(
        [["a", "b"], ["a"], ["b", "b"], ["a"]] * 3, [["X", "Y"], ["X"], ["X", "Y"], ["Y"]] * 3
    )
    words, tags = tagger.sample(3000, random_state=0)
    assert (words[:20], tags[:20]) == tagger.sample(20, random_state=0)
    drawn = Counter((tuple(w), tuple(t)) for w, t in zip(words, tags))
    for sentence in ("a",), ("a", "b"), ("b", "b"):
        for path, log_joint in tagger.decode([sentence], 4)[0]:
            assert drawn[sentence, tuple(path)] / 3000 == pytest.approx(
                math.exp(log_joint), abs=0.03
            )


def test_a_million_tokens_in_one_sentence():
    n = 500_000
    sentence, tagger = ["a", "b"] * n, HMMTagger.from_parameters(**ABA)
    ((tags, log_joint),) = tagger.decode([sentence])[0]
    assert tags == [0, 1] * n
    assert log_joint == pytest.approx(
        math.log(0.6 / 0.4) + n * math.log(0.4 * 0.9 * 0.3 * 0.8), rel=1e-10
    )
    # Each further "a b" multiplies the likelihood by the leading eigenvalue of its matrix.
    A = np.array([[0.7, 0.3], [0.4, 0.6]])
    growth = abs(np.linalg.eigvals((A * [0.9, 0.2]) @ (A * [0.1, 0.8]))).max()
    long, short = tagger.score_samples([sentence, sentence[:200]])
    assert long - short == pytest.approx((n - 100) * math.log(growth), rel=1e-10)
    assert np.abs(tagger.predict_proba([sentence])[0].sum(axis=1) - 1).max() < 1e-9

    tagger = HMMTagger().fit(X, y)
    unit = tagger.predict([X[0] * 3])[0][len(X[0]) : 2 * len(X[0])]
    repeats = 10**6 // len(X[0])
    assert tagger.predict([X[0] * repeats])[0][len(unit) : -len(unit)] == unit * (repeats - 2)


def test_thousands_of_tags_take_little_memory():
    words = [[f"w{(i * 7 + j) % 30_000}" for j in range(10)] for i in range(6000)]
    tags = [[int(word[1:]) % 2000 for word in row] for row in words]
    tracemalloc.start()
    accuracy = HMMTagger().fit(words, tags).score(words[:100], tags[:100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 30_000 * 2000 * 8 / 2


def test_limits():
    with pytest.raises(ValueError, match="X and y may be swapped"):
        HMMTagger().fit([["a"] * 10_001], [list(range(10_001))])
    tagger = HMMTagger.textbook().fit([["a"] * 1000], [list(range(1000))])
    with pytest.raises(ValueError, match="4 GiB. Use predict"):
        tagger.predict_proba([["a"] * 600_000])
    with pytest.raises(ValueError, match="lattice would take over 4 GiB"):
        tagger.predict([["a"] * 600_000])
    with pytest.raises(ValueError, match="Lower n_best"):
        tagger.decode([["a"] * 10], n_best=10**9)


def test_trellis_keeps_tokens_as_text_and_tiny_numbers_readable():
    trellis = HMMTagger.textbook().fit([["<b>"]], [["$"]]).trellis(["<b>", *["?"] * 60])
    assert "<b>" not in trellis._repr_html_() and "&lt;b&gt;" in trellis._repr_html_()
    assert "e-361" in str(trellis)


@pytest.mark.parametrize(
    "params",
    [
        {"order": 3},
        {"k": -1},
        {"k": math.nan},
        {"lambdas": (0.5, 0.5)},
        {"smoothing": "kn"},
        {"beam": 5},
        {"decoder": "best"},
        {"min_count": 0},
        {"spelling": "no"},
        {"n_jobs": 0},
        {"tag_dictionary": {"a": []}},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        HMMTagger(**params).fit(X, y)


@pytest.mark.parametrize("params", [{"k": 1}, {"lambdas": (0.2, 0.3, 0.5)}])
def test_a_parameter_without_effect_warns(params):
    with pytest.warns(UserWarning, match=f"{next(iter(params))} has no effect"):
        HMMTagger(smoothing="witten_bell", **params).fit(X, y)


def test_fit_without_tags_points_to_baum_welch():
    with pytest.raises(ValueError, match="BaumWelchTagger"):
        HMMTagger().fit(X)


@pytest.mark.parametrize("params", [{}, {"order": 1, "lexicalize": False}, {"min_count": 10**6}])
def test_an_unknown_word_gets_no_more_than_the_known_ones_leave(params):
    tagger = HMMTagger(end_state=False, **params).fit(X[:20], y[:20])
    known = np.exp(tagger.score_samples([[word] for word in tagger.vocabulary_])).sum()
    one_of_each_shape = [["zzz"], ["Zzz"], ["ZZZ"], ["777"], ["@@"]]
    assert 0 < np.exp(tagger.score_samples(one_of_each_shape)).sum() <= 1 - known + 1e-12


def test_the_beam_tightens_on_a_crowd_of_states_and_keeps_a_path():
    chance = np.random.default_rng(0)
    tags = chance.integers(30, size=(300, 6)).tolist()
    tagger = HMMTagger(spelling=False, smoothing="witten_bell").fit(tags, tags)
    test = [["new"] * 4]
    ((_, log_joint),), log_likelihood = tagger.decode(test)[0], tagger.score_samples(test)[0]
    assert tagger.predict_proba(test)[0].sum(axis=1) == pytest.approx(1)
    tagger.set_params(beam=0)
    assert -np.inf < log_joint <= tagger.decode(test)[0][0][1]
    assert log_joint <= log_likelihood < tagger.score_samples(test)[0]


def test_errors_name_what_cannot_work():
    with pytest.raises(ValueError, match="no tag emits the unknown word 'c'.*from_parameters"):
        HMMTagger.from_parameters(**ABA).predict([["a"], ["b", "c"]])
    with pytest.raises(ValueError, match="constraints"):
        HMMTagger(constraints="bio").fit([["a", "b"]], [["B-X", "E-X"]]).predict([["a"]])
    with pytest.raises(ValueError, match="sample_weight is 1e.308 for sentence 0"):
        HMMTagger().fit([["a"]], [["A"]], sample_weight=[1e308])
    with pytest.raises(ValueError, match="flat list"):
        HMMTagger.from_parameters(**ABA).trellis([["a", "b"]])
