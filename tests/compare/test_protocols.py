"""Development sets, outside systems, several corpora, richer tokens and tags, and missing tags."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, GroupKFold, HalvingGridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skseq import BaumWelchTagger, NGramLanguageModel, compare, metrics
from skseq import MostFrequentTagBaseline as Baseline
from skseq._compare.corpora import side_by_side
from skseq._search.options import LabeledFolds
from skseq.datasets import load_sample
from skseq.preprocessing import TokenNormalizer

X, y = load_sample("es")
TRAIN, DEV, TEST = ((X[part], y[part]) for part in np.s_[:200, 200:300, 300:])
TAGGERS = {"plain": Baseline(), "suffix": Baseline(unknown="suffix")}
GRID = {"unknown": ["most_frequent", "suffix"]}


class Spy(Baseline):
    fits = []

    def fit(self, X, y):
        self.fits.append(list(X))
        return super().fit(X, y)


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(Spy(), GRID),
        make_pipeline(GridSearchCV(Spy(), GRID)),
        make_pipeline("passthrough", GridSearchCV(Spy(), GRID)),
        GridSearchCV(Spy(), GRID, scoring={"a": metrics.get_scorer("accuracy")}, refit="a"),
        GridSearchCV(Spy(), GRID, refit=lambda results: results["mean_test_score"].argmax()),
        HalvingGridSearchCV(Spy(), GRID, random_state=0),
    ],
)
@pytest.mark.parametrize("favourite", GRID["unknown"])
def test_a_search_chooses_on_dev_and_nothing_trains_on_it(search, favourite):
    winner = Baseline(unknown=favourite).fit(*TRAIN)
    Spy.fits.clear()
    result = compare({"search": search}, *TRAIN, dev=(DEV[0], winner.predict(DEV[0])), test=TEST)
    assert result.best_params == {"search": [{"unknown": favourite}]}
    assert result.predictions["search"] == winner.predict(TEST[0])
    assert [sorted(seen) for seen in Spy.fits] == [sorted(TRAIN[0])] * 3


def test_language_models_and_classifiers_choose_on_dev():
    search = make_pipeline(TokenNormalizer(), GridSearchCV(NGramLanguageModel(), {"k": [10, 1e-9]}))
    result = compare({"lm": search}, TRAIN[0], dev=TRAIN[0], test=TEST[0])
    assert result.best_params["lm"] == [{"k": 1e-9}]

    texts, labels = ["aa bb", "aa", "cc"], [0, 0, 1]
    search = make_pipeline(CountVectorizer(), GridSearchCV(MultinomialNB(), {"alpha": [1e3, 0.1]}))
    options = {"dev": (["cc"], [1]), "test": (texts, labels), "predictions": {"ones": [1, 1, 1]}}
    result = compare({"nb": search}, texts, labels, **options)
    assert result.best_params["nb"] == [{"alpha": 0.1}]
    assert result.scores["ones"]["accuracy"] == pytest.approx(1 / 3)


def test_dev_without_a_search_warns_and_each_estimator_is_fitted_once():
    Spy.fits.clear()
    with pytest.warns(UserWarning, match="dev has no effect"):
        compare([Spy()], *TRAIN, dev=DEV, test=TEST)
    assert Spy.fits == [TRAIN[0]]


def test_outside_predictions_score_as_the_estimator_that_made_them():
    inside = compare(TAGGERS, *TRAIN, test=TEST)
    for estimators in ({"plain": Baseline()}, {}):
        given = {name: iter(tags) for name, tags in inside.predictions.items()}
        given = {name: tags for name, tags in given.items() if name not in estimators}
        outside = compare(estimators, *TRAIN, test=TEST, predictions=given)
        assert (outside.intervals, outside.p_values) == (inside.intervals, inside.p_values)
        assert outside.confusions("suffix") == inside.confusions("suffix")
        assert str(outside).split("\n")[2].split()[-2:] == ["-", "-"]


def test_span_tags_that_cannot_be_scored_are_refused_before_any_fit():
    Spy.fits.clear()
    words, iob1, bmes = [["a", "b", "c"]], [["I-X", "B-X", "O"]], [["B-X", "M-X", "E-X"]]
    with pytest.raises(ValueError, match="IOB1"):
        compare([Spy()], words, iob1, test=(words, iob1), scoring="strict_span_f1")
    with pytest.raises(ValueError, match="An integer never equals a string"):
        compare([Spy()], words, bmes, test=(words, bmes), predictions={"ids": [[1, 2, 3]]})
    assert not Spy.fits
    for tags in (iob1, bmes):
        result = compare([Spy()], words, tags, test=(words, tags))
        assert (result.measure, result.scores["Spy"]["span_f1"]) == ("span_f1", 1)


def test_upos_and_features_are_reported_apart():
    truth = [["NOUN|Case=Nom|Number=Sing", "VERB|Tense=Past", "ADV", "PUNCT", "ADJ|Case=Nom"]]
    y_pred = [["NOUN|Number=Sing|Case=Nom", "VERB", "ADP", "PUNCT", "DET|Case=Nom"]]
    data = [list("abcde")], truth
    result = compare({}, *data, test=data, predictions={"theirs": y_pred})
    scores = result.scores["theirs"]
    assert (scores["upos_accuracy"], scores["features_accuracy"]) == (0.6, 0.8)
    assert "UPOS  features" in str(result)
    assert "upos_accuracy" not in compare(TAGGERS, *TRAIN, test=TEST).scores["plain"]


@pytest.mark.parametrize("token", [lambda word: (word, "x"), lambda word: {"n": 1, "word": word}])
def test_tokens_with_columns_are_scored_by_their_words(token):
    tokens = [list(map(token, sentence)) for sentence in X]
    plain, rich = (compare(TAGGERS, sentences, y, cv=2) for sentences in (X, tokens))
    assert rich.intervals == plain.intervals
    assert rich.confusions("plain") == plain.confusions("plain")
    case = rich.disagreements("plain", "suffix")[0]
    assert case.tokens == tokens[case.sentence]


@pytest.mark.filterwarnings("ignore:Baum-Welch has not converged")
def test_unlabelled_sentences_join_every_training_part_and_are_never_tested():
    gaps = [[None, *tags[1:]] for tags in y[:30]] + [None] * 40 + [[None] * len(X[70])]
    tagger = BaumWelchTagger(max_iter=2, random_state=0)
    search = GridSearchCV(tagger, {"k": [0.1]}, cv=2, scoring=metrics.get_scorer("accuracy"))
    entries = {"em": tagger, "search": search, "own": clone(search).set_params(cv=LabeledFolds(2))}
    result = compare(entries, X[:71], gaps, cv=3)
    assert result.predictions["search"] == result.predictions["own"]
    assert result.indices.tolist() == list(range(30))
    expected, known = [], []
    for train, test in KFold(3).split(range(30)):
        rows = [*train, *range(30, 71)]
        tagger.fit([X[i] for i in rows], [gaps[i] for i in rows])
        expected += tagger.predict([X[i] for i in test])
        seen = {word for i in train for word in X[i][1:]}
        known += [word in seen for i in test for word in X[i][1:]]
    assert result.predictions["em"] == expected
    right = np.array([a == b for rows in zip(y, expected) for a, b in list(zip(*rows))[1:]])
    assert result.scores["em"]["accuracy"] == pytest.approx(right.mean())
    assert result.scores["em"]["known_word_accuracy"] == pytest.approx(right[known].mean())
    assert sum(each.n_tokens for each in result.confusions("em", 1000)) == (~right).sum()
    assert search.cv == 2


def test_unlabelled_test_sentences_are_left_out():
    gaps = [None if i % 2 else tags for i, tags in enumerate(TEST[1])]
    result = compare(TAGGERS, *TRAIN, test=(TEST[0], gaps), predictions={"truth": gaps})
    expected = compare(TAGGERS, *TRAIN, test=(TEST[0][::2], TEST[1][::2]))
    assert result.indices.tolist() == list(range(0, len(gaps), 2))
    assert result.intervals["plain"] == expected.intervals["plain"]
    assert result.scores["truth"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("cv", "groups"), [(GroupKFold(2), [0, 1, 1, 0]), ([([0], [1, 2]), ([1, 2], [0, 3])], None)]
)
def test_labelled_folds_take_groups_and_given_splits(cv, groups):
    folds, tags = LabeledFolds(cv), [["N"], None, ["V"], ["N"]]
    splits = {tuple(test): set(train) for train, test in folds.split(X[:4], tags, groups)}
    assert splits.keys() == {(2,), (0, 3)}
    assert all(1 in train and train.isdisjoint(test) for test, train in splits.items())
    assert folds.get_n_splits() == folds.get_n_splits(X[:4], tags, groups) == 2


def test_side_by_side_marks_only_a_clear_winner():
    results = {
        "clear": compare(TAGGERS, *TRAIN, test=TEST, predictions={"<b>": TEST[1]}),
        "tied": compare({"plain": Baseline(), "suffix": Baseline()}, X, y, cv=2),
    }
    table = pickle.loads(pickle.dumps(side_by_side(results)))
    assert table.best == {"clear": "<b>", "tied": None}
    plain = [result.scores["plain"]["accuracy"] for result in results.values()]
    assert table.to_frame().loc["plain"].tolist() == pytest.approx([*plain, np.mean(plain)])
    assert str(table).split("\n")[3].split() == ["<b>", "*100.00", "-", "-"]
    assert "<b>" not in table.to_html() + table.to_markdown() + table.to_latex()
    unknown = side_by_side(results, "unknown_word_accuracy")
    assert (
        unknown.scores["plain"]["tied"] == results["tied"].scores["plain"]["unknown_word_accuracy"]
    )
    assert unknown.best == table.best
    assert side_by_side(results, "fit_time").best == {"clear": None, "tied": None}
    with pytest.raises(ValueError, match="For 'clear', measure must be"):
        side_by_side(results, "span_f1")
    with pytest.raises(ValueError, match="takes a dict"):
        side_by_side(list(results.values()))


def test_side_by_side_takes_no_mean_of_different_measures():
    models = {"add-one": NGramLanguageModel(k=1), "default": NGramLanguageModel()}
    table = side_by_side({"text": compare(models, X, cv=2), "tags": compare(TAGGERS, X, y, cv=2)})
    assert (table.best, table.means) == ({"text": "default", "tags": "suffix"}, {})
    assert "text (fair perplexity)  tags (accuracy)" in str(table)


def test_numbered_predictions_for_named_tags_are_scored_only_as_states():
    states = {"states": [[0] * len(tags) for tags in TEST[1]]}
    with pytest.raises(ValueError, match="An integer never equals a string"):
        compare({}, *TRAIN, test=TEST, predictions=states)
    result = compare({}, *TRAIN, test=TEST, predictions=states, scoring="many_to_one_accuracy")
    expected = metrics.many_to_one_accuracy(TEST[1], states["states"])
    assert result.scores["states"]["many_to_one_accuracy"] == pytest.approx(expected)


@pytest.mark.parametrize("form", ["to_text", "to_markdown", "to_html", "to_latex"])
def test_the_legend_of_the_star_comes_only_with_a_star(form):
    right, wrong = y[:40], [["X"] * len(tags) for tags in y[:40]]
    for other in right, wrong:
        result = compare({}, X, y, test=(X[:40], right), predictions={"a": right, "b": other})
        text = getattr(side_by_side({"es": result}), form)()
        assert ("better than each of the others" in text) == (other is wrong)
