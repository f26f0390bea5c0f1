"""Taggers that learn from sentences and tokens with no tags."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score

from skseq import (
    CRFTagger,
    HMMTagger,
    LabeledFolds,
    MostFrequentTagBaseline,
    VotingTagger,
    compare,
    load,
    save,
)
from skseq.datasets import load_sample, read_conllu

X, y = load_sample("es")
FEW = y[:60] + [None] * (len(y) - 60)
LEARNERS = [HMMTagger(), CRFTagger(), VotingTagger()]


def two_kinds_of_name():
    """Only untagged text shows that the odd-numbered names are days and the others are people."""
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(200)]
    picks = random.integers(200, size=7000)
    untagged = [["on", names[n]] if n % 2 else [names[n], "said"] for n in picks]
    bare = [[name] for name in names], [["DAY" if n % 2 else "PERSON"] for n in range(200)]
    return untagged + bare[0][120:], bare


@pytest.mark.parametrize("tagger", LEARNERS)
def test_word_classes_carry_tags_to_words_that_were_never_tagged(tagger, tmp_path):
    untagged, (words, tags) = two_kinds_of_name()
    alone = clone(tagger).fit(words[:120], tags[:120]).score(words[120:], tags[120:])
    tagger = clone(tagger).fit(words[:120] + untagged, tags[:120] + [None] * len(untagged))
    assert alone < 0.7 and tagger.score(words[120:], tags[120:]) > 0.85

    save(tagger, tmp_path / "model")
    test = [*words, ["on", words[0][0].upper(), 7]]
    expected = np.concatenate(tagger.predict_proba(test)).tolist()
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(tagger)):
        assert np.concatenate(copy.predict_proba(test)).tolist() == expected


@pytest.mark.parametrize(
    "tagger", [*LEARNERS, CRFTagger(c2=0.1, max_iter=30), MostFrequentTagBaseline()]
)
def test_a_partly_tagged_sentence_is_used_for_what_it_has(tagger):
    holes = [[tag if (i + j) % 3 else None for j, tag in enumerate(row)] for i, row in enumerate(y)]
    whole = clone(tagger).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    partly = clone(tagger).fit([*X[::2], []], [*holes[::2], None])
    assert partly.score(X[1::2], y[1::2]) > whole - 0.06

    pairs = [pair for rows in zip(partly.predict(X), holes) for pair in zip(*rows) if pair[1]]
    assert partly.score(X, holes) == pytest.approx(np.mean([a == b for a, b in pairs]))


def test_the_baseline_skips_what_has_no_tag():
    tagger, alone = (MostFrequentTagBaseline().fit(*data) for data in [(X, FEW), (X[:60], y[:60])])
    assert dict(tagger.vocabulary_) == dict(alone.vocabulary_)
    assert (tagger.emission_counts_ != alone.emission_counts_).nnz == 0


@pytest.mark.parametrize("tagger", [HMMTagger(constraints="bio"), CRFTagger(), VotingTagger()])
def test_a_gap_inside_a_span_breaks_no_scheme(tagger):
    words = [["Port", "Sol", "Alto", "sleeps"]] * 6
    tags = [["B-X", "I-X", "I-X", "O"], None] + [[None, "I-X", None, "O"]] * 4
    assert tagger.fit(words, tags).predict([["Sol", "Alto"]]) == [["B-X", "I-X"]]


def test_extra_columns_own_features_and_weights():
    tokens = [[(word, word[-1]) for word in words] for words in X]
    weights = np.arange(len(X)) % 2
    for tagger in CRFTagger(), CRFTagger(features=lambda row: [{"end": end} for _, end in row]):
        expected = clone(tagger).fit(tokens[1::2], FEW[1::2]).predict(tokens)
        assert tagger.fit(tokens, FEW, sample_weight=weights).predict(tokens) == expected


def test_a_sentence_with_no_possible_path_is_left_out():
    tagger = HMMTagger.textbook(k=0).fit([["a", "b"], ["new"], ["a"]], [["A", "B"], None, None])
    assert tagger.emission_counts_.toarray().tolist() == [[1.3, 0], [0, 1]]


def test_partial_fit_refuses_gaps_but_carries_on_after_them(tmp_path):
    tagger = HMMTagger().fit(X * 3, FEW * 3)
    with pytest.raises(ValueError, match="partial_fit takes only tagged sentences"):
        tagger.partial_fit(X, FEW)
    save(tagger, tmp_path / "model")
    loaded = load(tmp_path / "model").partial_fit(X[60:99], y[60:99])
    assert loaded.decode(X) == tagger.partial_fit(X[60:99], y[60:99]).decode(X)


@pytest.mark.parametrize("tagger", [*LEARNERS, MostFrequentTagBaseline()])
def test_errors(tagger):
    with pytest.raises(ValueError, match="no tokens with tags.*BaumWelchTagger"):
        tagger.fit(X[:2], [None, None])
    with pytest.raises(ValueError, match="Sentence 1 has length"):
        tagger.fit(X[:2], [None, [None]])
    with pytest.raises(ValueError, match="integer never equals a string"):
        clone(tagger).fit([["a", "b"]], [[0, 1]]).score([["a", "b"]], [["0", "1"]])


def test_searches_and_comparisons_score_the_labelled_sentences():
    search = GridSearchCV(HMMTagger(), {"order": [1, 2]}, cv=LabeledFolds(2)).fit(X, FEW)
    result = compare({"hmm": HMMTagger(), "baseline": MostFrequentTagBaseline()}, X, FEW, cv=2)
    assert result.best == "hmm" and len(result.indices) == 60
    assert result.scores["hmm"]["accuracy"] == pytest.approx(
        search.cv_results_["mean_test_score"][1], abs=0.01
    )


@pytest.mark.parametrize("name", ["groups", "documents"])
def test_folds_ask_for_the_groups_that_their_splitter_asks_for(name):
    tagger, groups = MostFrequentTagBaseline(), np.arange(len(X)) % 7
    expected = cross_val_score(tagger, X[:60], y[:60], groups=groups[:60], cv=GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        folds = GroupKFold(2)
        cv = LabeledFolds(folds if name == "groups" else folds.set_split_request(groups=name))
        assert cross_val_score(tagger, X, FEW, cv=cv, params={name: groups}) == pytest.approx(
            expected
        )
        search = GridSearchCV(tagger, {}, cv=cv).fit(X, FEW, **{name: groups})
        assert search.best_score_ == pytest.approx(expected.mean())
        with pytest.raises(TypeError, match="not routed"):
            cross_val_score(tagger, X, FEW, cv=LabeledFolds(2), params={name: groups})


def test_folds_take_a_generator_of_splits():
    folds = KFold(2, shuffle=True, random_state=0)
    expected = cross_val_score(MostFrequentTagBaseline(), X, FEW, cv=list(folds.split(X))).mean()
    search = GridSearchCV(MostFrequentTagBaseline(), {}, cv=LabeledFolds(folds.split(X)))
    for each in search, clone(search):
        assert each.fit(X, FEW).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("tagger", [HMMTagger(), CRFTagger()])
def test_the_gain_on_a_treebank(tagger, data):
    (X, y), dev = (read_conllu(data / f"en_ewt-ud-{split}.conllu.gz") for split in ("train", "dev"))
    alone = clone(tagger).fit(X[:100], y[:100]).score(*dev)
    assert clone(tagger).fit(X, y[:100] + [None] * (len(X) - 100)).score(*dev) > alone + 0.035
