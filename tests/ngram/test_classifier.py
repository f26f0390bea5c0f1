import gzip
import io
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, cross_validate
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skseq import LanguageModelClassifier, NGramLanguageModel, load, save
from skseq.preprocessing import Tokenizer
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS
from tests.ngram.test_arpa import ARPA

# The two classes have the same words, in opposite orders.
X = zipf_text(300) + [sentence[::-1] for sentence in zipf_text(200, seed=1)]
y = ["forward"] * 300 + ["backward"] * 200


def test_bayes_rule_over_one_shared_vocabulary():
    classifier = LanguageModelClassifier(NGramLanguageModel(order=2, min_count=2)).fit(X, y)
    words = list(NGramLanguageModel(min_count=2).fit(X).vocabulary_)
    assert list(classifier.vocabulary_) == words
    assert classifier.classes_.tolist() == ["backward", "forward"]
    test = [*zipf_text(30, seed=2, n_words=900), []]
    models = [
        NGramLanguageModel(order=2, vocabulary=words).fit(part) for part in (X[300:], X[:300])
    ]
    joint = np.column_stack([lm.score_samples(test) for lm in models]) + np.log([0.4, 0.6])
    assert classifier.predict_proba(test) == approx(softmax(joint, axis=1))
    assert (classifier.predict(test) == classifier.classes_[joint.argmax(axis=1)]).all()
    assert classifier.predict([]).shape == (0,)


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"order": 1},
        {"min_count": 2, "open_vocabulary": False},
        {"min_count": 2, "prune": (0, 1)},
        {"prune": (1, 1)},
    ],
)
def test_each_class_is_the_model_that_lists_the_whole_vocabulary(smoothing, params):
    template, test = NGramLanguageModel(smoothing=smoothing, **params), zipf_text(40, 2, 900)
    classifier = LanguageModelClassifier(template).fit(X, y)
    words = list(NGramLanguageModel(min_count=template.min_count).fit(X).vocabulary_)
    template = clone(template).set_params(vocabulary=words, min_count=1)
    models = [clone(template).fit(part) for part in (X[300:], X[:300])]
    joint = classifier.predict_joint_log_proba(test) - np.log([0.4, 0.6])
    known = classifier.vocabulary_
    n_unknown = classifier._state.class_models.vocabulary.n_unknown

    def shares(model):
        """A class shares out <unk> among the unigrams that only it has pruned."""
        lacked = known.keys() - model.vocabulary_.keys()
        sizes = dict.fromkeys(model.vocabulary_, len(lacked) + n_unknown) | dict.fromkeys(lacked, 1)
        parts = [[sizes.get(word, n_unknown) for word in sentence] for sentence in test]
        return [np.log(np.divide(part, len(lacked) + n_unknown)).sum() for part in parts]

    for ours, model, column in zip(classifier.estimators_, models, joint.T):
        assert ours.n_ngrams_ == model.n_ngrams_
        assert ours.predict_proba(test) == approx(model.predict_proba(test), rel=1e-12)
        assert column == approx(model.score_samples(test) + shares(model), rel=1e-12)


def test_memory_and_file_follow_the_ngrams_and_not_classes_times_words(tmp_path):
    def sizes(n_classes):
        sentences = [[f"{i}.{j}" for j in range(100)] for i in range(n_classes)] * 3
        classifier = LanguageModelClassifier().fit(sentences, [*range(n_classes)] * 3)
        assert classifier.predict(sentences[:2]).tolist() == [0, 1]
        save(classifier, tmp_path / "model")
        return np.array([len(pickle.dumps(classifier)), (tmp_path / "model").stat().st_size])

    assert (sizes(40) < 5 * sizes(10)).all()  # Classes times words would be 16 times as much.


def test_a_model_from_an_arpa_file_is_no_template():
    with pytest.raises(ValueError, match="ARPA"):
        LanguageModelClassifier(NGramLanguageModel.from_arpa(io.StringIO(ARPA))).fit(X, y)


def test_a_sentence_that_no_class_can_give_keeps_the_prior():
    classifier = LanguageModelClassifier(
        NGramLanguageModel(smoothing="mle"), class_prior=[0.9, 0.1]
    )
    assert classifier.fit(X, y).predict_proba([["nada"]]) == approx(np.array([[0.9, 0.1]]))


@pytest.mark.parametrize("estimator", [None, NGramLanguageModel()])
def test_nested_parameters_are_searchable(estimator):
    classifier = LanguageModelClassifier(estimator)
    assert classifier.get_params()["estimator__order"] == 3
    assert clone(classifier).set_params(**classifier.get_params()).estimator is estimator
    search = GridSearchCV(classifier, {"estimator__order": [1, 2]}, cv=3).fit(X, y)
    assert search.best_estimator_.estimators_[0].order == 2
    assert classifier.get_params()["estimator__order"] == 3


def test_the_stock_scorers_work():
    assert is_classifier(LanguageModelClassifier())
    scoring = ["accuracy", "f1", "roc_auc", "neg_log_loss"]
    labels = np.equal(y, "forward").astype(int)
    scores = cross_validate(
        LanguageModelClassifier(), X, labels, scoring=scoring, error_score="raise"
    )
    assert scores["test_roc_auc"].mean() > 0.7


@pytest.mark.parametrize(
    ("sentences", "labels", "message"),
    [
        ([["a"], ["b"]], None, "requires y"),
        ([["a"], ["b"]], ["x"], "2 sentences and y has 1"),
        ([["a"], ["b", "c"]], [["x"], ["y", "z"]], "HMMTagger"),
        ([["a"], ["b"]], ["x", None], "none missing"),
        ([["a"], ["b"]], ["x", float("nan")], "sentence 1 is nan"),
        ([["a"], ["b"]], [1, "x"], "all of one type"),
        ([["a"], ["b"]], [0.5, 1.5], "one class label"),
        ([["a"], []], ["x", "y"], "Class 'y' has no tokens"),
        ([["a"], ["b"], [None]], ["x", "y", "x"], "Sentence 2"),
        (["el gato", "the cat"], ["x", "y"], "Tokenizer"),
    ],
)
def test_bad_input(sentences, labels, message):
    with pytest.raises(ValueError, match=message):
        LanguageModelClassifier().fit(sentences, labels)


def test_it_beats_naive_bayes_at_identifying_languages(data):
    with gzip.open(data / "udhr.tsv.gz", "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines][1:]
    languages, snippets = zip(
        *[(name, text[i : i + 15]) for name, text in rows for i in range(0, len(text) - 14, 15)]
    )
    ours = make_pipeline(Tokenizer(unit="char"), LanguageModelClassifier())
    theirs = make_pipeline(CountVectorizer(analyzer="char", ngram_range=(1, 3)), MultinomialNB())
    ours, theirs = (
        cross_val_score(
            pipeline, snippets, languages, cv=StratifiedKFold(5, shuffle=True, random_state=0)
        ).mean()
        for pipeline in (ours, theirs)
    )
    assert ours > theirs


def test_the_words_of_a_fitted_template_are_not_saved(tmp_path):
    template = NGramLanguageModel(order=2).fit([["hunter2"]])
    classifier = LanguageModelClassifier(template).fit(X, y)
    save(classifier, tmp_path / "model")
    assert b"hunter2" not in (tmp_path / "model").read_bytes()
    loaded = load(tmp_path / "model")
    assert loaded.estimator.order == 2 and "hunter2" in template.vocabulary_
    assert (loaded.predict_proba(X) == classifier.predict_proba(X)).all()
