import pickle
import time
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

from skseq import (
    ClassLanguageModel,
    LanguageModelClassifier,
    LanguageModelMixture,
    NGramLanguageModel,
    compare,
    metrics,
)
from skseq import MostFrequentTagBaseline as Baseline
from skseq._io import progress
from skseq.datasets import load_sample
from skseq.preprocessing import Tokenizer

X, y = load_sample("es")
TEXTS = [" ".join(sentence) for sentence in X]
TAGGERS = {"plain": Baseline(), "suffix": Baseline(unknown="suffix")}
SHUFFLED = KFold(3, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def result():
    return compare(TAGGERS, X, y, cv=SHUFFLED)


def test_predictions_are_those_of_cross_val_predict(result):
    assert result.indices.tolist() == list(range(len(X)))
    assert result.y_true == y
    for name, tagger in TAGGERS.items():
        assert result.predictions[name] == list(cross_val_predict(tagger, X, y, cv=SHUFFLED))
        assert not hasattr(tagger, "classes_")


def test_scores_equal_counting_by_hand(result):
    right, predicted = defaultdict(list), result.predictions["suffix"]
    for train, test in SHUFFLED.split(X):
        n_tags = Counter(word for word, _ in {pair for i in train for pair in zip(X[i], y[i])})
        for i in test:
            right["sentence_accuracy"].append(y[i] == predicted[i])
            for word, true, tag in zip(X[i], y[i], predicted[i]):
                kinds = [["unknown"], ["known"], ["known", "ambiguous"]][min(n_tags[word], 2)]
                for measure in ["accuracy", *(f"{kind}_word_accuracy" for kind in kinds)]:
                    right[measure].append(true == tag)
    assert len(right) == 5
    for measure, outcomes in right.items():
        low, high = result.intervals["suffix"][measure]
        assert low < result.scores["suffix"][measure] == pytest.approx(np.mean(outcomes))
        assert high > np.mean(outcomes)
    assert result.best == "suffix"
    assert result.p_values["plain", "suffix"] == result.p_values["suffix", "plain"] < 0.001


def test_confusions_and_disagreements(result):
    plain, suffix = result.predictions.values()
    errors = [row for rows in map(zip, y, plain, X) for row in rows if row[0] != row[1]]
    pair, n = Counter(row[:2] for row in errors).most_common(1)[0]
    (top,) = result.confusions("plain", 1)
    assert top[:3] == (*pair, n)
    assert {(*pair, word) for word in top.words} <= set(errors)
    expected = [(i, X[i], y[i], a, b) for i, (a, b) in enumerate(zip(plain, suffix)) if a != b]
    assert result.disagreements("plain", "suffix") == expected
    with pytest.raises(ValueError, match="one of 'plain', 'suffix'"):
        result.confusions("hmm")


def test_every_rendering_shows_the_figure(result):
    result = pickle.loads(pickle.dumps(result))
    accuracy = metrics.token_accuracy(y, result.predictions["plain"])
    for text in [str(result), result._repr_html_(), result.to_markdown(), result.to_latex()]:
        assert f"{100 * accuracy:.2f}" in text
    row = result.to_frame().loc["plain"]
    assert row.low < row.accuracy == accuracy < row.high
    assert row.p_value < 0.001


def test_names_and_chosen_parameters_stay_text():
    search = GridSearchCV(make_pipeline(Baseline()), {"mostfrequenttagbaseline__k": [1]}, cv=2)
    result = compare({"<b>$|_%": search, "other": Baseline()}, X[:20], y[:20], cv=2)
    assert "<b>" not in result.to_html() + result.to_markdown()
    assert result.to_markdown().count(r"&lt;b&gt;\$\|\_%") == 3
    assert result.to_latex().count(r"\textless{}b\textgreater{}\$\textbar{}\_\%") == 3
    assert r"baseline\_\_k=1 in 2 folds" in result.to_latex()
    assert result.p_values["<b>$|_%", "other"] == 1


def test_a_search_sees_only_its_training_part():
    class Spy(Baseline):
        seen = set()

        def fit(self, X, y):
            self.seen.update(map(tuple, X))
            return super().fit(X, y)

    search = GridSearchCV(Spy(), {"unknown": ["rare", "suffix"]})
    result = compare([search], X[:300], y[:300], test=(X[300:], y[300:]))
    assert Spy.seen == set(map(tuple, X[:300]))
    assert result.best_params == {"GridSearchCV": [{"unknown": "suffix"}]}
    assert "chose unknown=suffix." in str(result)
    assert result.indices.tolist() == list(range(len(X) - 300))


def test_testing_a_sentence_again_is_no_new_evidence():
    split = (np.arange(300), np.arange(300, 310))
    once, often = (compare(TAGGERS, X, y, cv=[split] * n) for n in (1, 6))
    assert once.p_values == often.p_values
    assert once.intervals == often.intervals


def test_bio_tags_are_ranked_by_span_f1():
    spans = [[{"DET": "B-NP", "NOUN": "I-NP"}.get(tag, "O") for tag in tags] for tags in y]
    result = compare(TAGGERS, X, spans, cv=2)
    assert result.measure == "span_f1"
    assert result.scores["plain"]["span_f1"] == metrics.span_f1(spans, result.predictions["plain"])


def test_scoring_takes_names_and_scorers():
    own = make_scorer(metrics.weighted_f1)
    scoring = {"own": own, "macro": metrics.get_scorer("macro_f1"), "strict": "sentence_accuracy"}
    result = compare(TAGGERS, X, y, cv=2, scoring=scoring)
    scores = result.scores["plain"]
    assert result.measure == "f1_macro"
    assert scores["f1_macro"] == pytest.approx(metrics.macro_f1(y, result.predictions["plain"]))
    assert scores["own"] == cross_val_score(Baseline(), X, y, cv=2, scoring=own).mean()


def test_containers_groups_and_processes_change_nothing(result):
    groups = np.zeros(len(X))
    for fold, (_, test) in enumerate(SHUFFLED.split(X)):
        groups[test] = fold
    series = pd.Series(y, index=np.arange(len(y))[::-1])
    other = compare(TAGGERS, iter(X), series, cv=GroupKFold(3), groups=groups, n_jobs=2)
    assert other.predictions == result.predictions
    assert (other.intervals, other.p_values) == (result.intervals, result.p_values)


def test_no_unknown_words_and_one_sentence_show_as_dashes():
    result = compare(TAGGERS, [["a", "b"]], [[1, 2]], test=([["a"]], [[1]]))
    assert str(result).split("\n")[1].split()[:6] == ["plain", "100.00", "-", "-", "100.00", "-"]


def test_language_models_are_ranked_fairly():
    models = {
        "no words": NGramLanguageModel(min_count=10**6),
        "cut": NGramLanguageModel(min_count=2),
        "whole": NGramLanguageModel(),
        "mle": NGramLanguageModel(smoothing="mle"),
    }
    result = compare(models, X[:300], test=X[300:])
    assert result.scores["no words"]["perplexity"] < result.scores["whole"]["perplexity"]
    assert result.best in ("cut", "whole")
    assert "inf" in str(result).split("\n")[4]
    for name, model in models.items():
        model.fit(X[:300])
        expected = {
            "fair_perplexity": np.exp(-model.score(X[300:])),
            "perplexity": model.perplexity(X[300:]),
            "known_word_perplexity": model.perplexity(X[300:], count_unknown=False),
            "unknown_rate": model.unknown_rate(X[300:]),
        }
        assert {key: result.scores[name][key] for key in expected} == pytest.approx(expected)


def test_language_models_of_different_things_are_not_ranked():
    units = [make_pipeline(Tokenizer(unit=unit), NGramLanguageModel()) for unit in ("word", "char")]
    result = compare(units, TEXTS, cv=2)
    assert (result.best, result.p_values) == (None, {})
    assert "cannot be ranked" in str(result)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_models_of_different_texts_are_ranked_over_their_joint_vocabulary(n_jobs):
    texts, test = {"tiny": [["."]], "some": X[100:130], "most": X[130:]}, X[:100]
    models = {name: FrozenEstimator(NGramLanguageModel().fit(text)) for name, text in texts.items()}
    assert max(models, key=lambda name: models[name].score(test)) == "tiny"
    result = compare(models | {"own": NGramLanguageModel()}, X[100:110], test=test, n_jobs=n_jobs)
    assert result.best == "most" and result.p_values["most", "tiny"] < 0.01
    words = list(NGramLanguageModel().fit(X[100:]).vocabulary_)
    for name, text in (texts | {"own": X[100:110]}).items():
        joint, alone = (NGramLanguageModel(vocabulary=v).fit(text) for v in (words, None))
        assert result.scores[name]["fair_perplexity"] == pytest.approx(joint.perplexity(test), 1e-3)
        assert result.scores[name]["perplexity"] == pytest.approx(alone.perplexity(test))


def test_knowing_few_words_wins_nothing_wherever_the_model_comes_from(tmp_path):
    NGramLanguageModel(max_vocabulary=3).fit(X).to_arpa(tmp_path / "cut.arpa")
    tiny = FrozenEstimator(NGramLanguageModel().fit([["."]]))
    few = [
        NGramLanguageModel.from_arpa(tmp_path / "cut.arpa"),
        make_pipeline("passthrough", tiny),
        LanguageModelMixture([tiny, tiny], weights=[0.5, 0.5]),
        FrozenEstimator(ClassLanguageModel(2).fit(X[:2])),
        NGramLanguageModel(vocabulary=["de", "zzz"]),
    ]
    assert compare([("plain", NGramLanguageModel()), *few], X, cv=3).best == "plain"


def test_a_model_from_an_arpa_file_is_tested_as_it_is(tmp_path):
    NGramLanguageModel(k=1).fit(X[:50]).to_arpa(tmp_path / "model.arpa")
    model = NGramLanguageModel.from_arpa(tmp_path / "model.arpa")
    pipeline = make_pipeline("passthrough", model)
    result = compare({"bare": model, "piped": pipeline}, X, cv=2)
    for scores in result.scores.values():
        assert scores["perplexity"] == pytest.approx(model.perplexity(X))
    assert pipeline[-1] is model


def test_language_models_may_give_data_frames():
    models = {"array": NGramLanguageModel(), "frame": NGramLanguageModel()}
    models["frame"].set_output(transform="pandas")
    array, frame = compare(models, X, cv=2).scores.values()
    assert array["unknown_rate"] == frame["unknown_rate"] > 0


def test_infinite_perplexities_have_no_best():
    models = [NGramLanguageModel(smoothing="mle"), NGramLanguageModel(open_vocabulary=False)]
    result = compare(models, X, cv=2)
    assert result.best is None and "probability zero" in str(result)


def test_no_scorer_takes_the_column_of_another():
    scorers = [lambda *_: 0.25, lambda *_: 0.5]
    scores = compare(TAGGERS, X, y, cv=2, scoring=scorers).scores["plain"]
    assert (scores["<lambda>"], scores["<lambda> (2)"]) == (0.25, 0.5)
    with pytest.raises(ValueError, match="Rename yours"):
        compare(TAGGERS, X, y, scoring={"accuracy": scorers[0]})


def test_classifiers_take_the_names_of_stock_scorers():
    labels = [len(sentence) > 9 for sentence in X]
    result = compare({"lm": LanguageModelClassifier()}, X, labels, cv=2, scoring="roc_auc")
    expected = cross_val_score(LanguageModelClassifier(), X, labels, cv=2, scoring="roc_auc")
    assert result.scores["lm"]["roc_auc"] == pytest.approx(expected.mean())


def test_classifiers_of_raw_text():
    texts = TEXTS[:60] + [" ".join(sentence) for sentence in load_sample("en")[0][:60]]
    texts, labels = [text[:8] for text in texts], ["es"] * 60 + ["en"] * 60
    model = make_pipeline(Tokenizer(unit="char"), LanguageModelClassifier())
    result = compare({"chars": model}, texts, labels, cv=3)
    expected = cross_val_predict(model, texts, labels, cv=3)
    assert result.predictions["chars"] == expected.tolist()
    assert result.scores["chars"]["accuracy"] == np.mean(expected == labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimators": {}}, "non-empty dict"),
        ({"estimators": {"class": Baseline}}, "not an estimator"),
        ({"y": [*y[:-1], []]}, f"Sentence {len(y) - 1} has length"),
        ({"y": None}, "requires y"),
        ({"X": TEXTS}, "Tokenizer"),
        ({"test": X}, r"\(X_test, y_test\)"),
        ({"test": (X, y[:5])}, "y_test has 5"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"n_jobs": "2"}, "n_jobs must be"),
        ({"estimators": {"theirs": y}}, "^.{,600}predictions=.{,30}$"),
        ({"estimators": [tuple(y)]}, "^.{,600}predictions=.{,30}$"),
        ({"dev": (X, y)}, "dev needs test"),
        ({"test": (X, y), "dev": X}, r"\(X_dev, y_dev\)"),
        ({"test": (X, [None] * len(X))}, "y_test has no tags"),
        ({"y": [None] * len(X)}, "no labelled sentence"),
        ({"y": [None, *y[:-1]]}, "Sentence 1 has length"),
        ({"predictions": {"theirs": y}}, "predictions needs test"),
        ({"test": (X, y), "predictions": y}, "must be a dict"),
        ({"test": (X, y), "predictions": {"theirs": y[:5]}}, r"predictions\['theirs'\] has 5"),
        ({"test": (X, y), "predictions": {"plain": y}}, "Rename one"),
        ({"scoring": "f2"}, "scoring must be one of"),
        ({"scoring": "span_f1"}, "BIO or IOBES"),
        ({"estimators": [NGramLanguageModel()]}, "leave out y"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"estimators": TAGGERS, "X": X, "y": y, **arguments})


def test_cv_with_a_test_set_warns():
    with pytest.warns(UserWarning, match="cv has no effect"):
        compare(TAGGERS, X, y, test=(X, y), cv=3)


@pytest.mark.parametrize(("verbose", "shown"), [(0, True), (-1, False)])
def test_progress_shows_during_a_long_fit(monkeypatch, capsys, verbose, shown):
    class Slow(Baseline):
        def fit(self, X, y):
            time.sleep(1.2)
            return super().fit(X, y)

    monkeypatch.setattr(progress, "_LONG_RUN_SECONDS", 0.1)
    compare({"slow": Slow()}, X, y, test=(X, y), verbose=verbose)
    out, err = capsys.readouterr()
    assert (out, "fitting slow: 0 of 1" in err) == ("", shown)
