from itertools import chain

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from skseq import LanguageModelMixture, NGramLanguageModel, compare, load, save
from skseq._base import fit_method
from skseq._corpus import Vocabulary
from skseq._ngram.base import LanguageModel
from skseq._ngram.markers import MARKERS, START
from skseq._ngram.vocabulary import ModelVocabulary
from tests.ngram.corpora import ptb, zipf_text
from tests.ngram.oracle import TINY

TRAIN, HELD_OUT = zipf_text(500), zipf_text(200, seed=1)


def members():
    return [NGramLanguageModel(order=1), NGramLanguageModel(smoothing="witten_bell")]


def test_members_with_different_vocabularies_give_one_distribution():
    closed = NGramLanguageModel(open_vocabulary=False).fit([["un", "gato"]])
    cut = NGramLanguageModel(order=2, min_count=2).fit(TINY)
    other = NGramLanguageModel(k=1).fit([["un", "zorro", "come"]])
    mixture = LanguageModelMixture([closed, cut, other], weights=[0.2, 0.3, 0.5]).fit([["el"]])
    assert set(mixture.vocabulary_) == {"un", "gato", "el", "duerme", "zorro", "come"}
    for context in [], ["el"], ["un", "zorro"], ["nada"]:
        row = mixture.predict_proba([context])[0]
        assert row.sum() == approx(1, abs=1e-12)
        assert row == approx([mixture.prob(word, ["<s>", *context]) for word in mixture.classes_])
    assert mixture.unknown_rate([["zorro", "perro"]]) == 0.5


def test_a_mixture_of_one_is_that_model():
    lm = NGramLanguageModel(min_count=3)
    mixture, lm = LanguageModelMixture([lm]).fit(TRAIN), lm.fit(TRAIN)
    assert mixture.score(HELD_OUT) == approx(lm.score(HELD_OUT))
    assert mixture.perplexity(HELD_OUT, count_unknown=False) == approx(
        lm.perplexity(HELD_OUT, count_unknown=False)
    )


@pytest.mark.parametrize("wrap", [lambda member: member, FrozenEstimator])
def test_fitted_members_are_kept_and_their_weights_are_the_best(wrap):
    fitted = [member.fit(TRAIN) for member in members()]
    mixture = LanguageModelMixture([wrap(member) for member in fitted]).fit(HELD_OUT)
    assert [m.score(TRAIN) for m in mixture.estimators_] == [m.score(TRAIN) for m in fitted]
    a, b = (np.exp(np.concatenate(member.token_log_probs(HELD_OUT))) for member in fitted)
    best = minimize_scalar(lambda w: -np.log(w * a + (1 - w) * b).sum(), bounds=(0, 1))
    assert mixture.weights_ == approx([best.x, 1 - best.x], abs=1e-3)


def test_weights_never_come_from_a_members_own_training_text():
    unfitted = members()
    expected = LanguageModelMixture(unfitted).fit(iter(TRAIN))
    assert not hasattr(unfitted[0], "classes_")
    assert expected.weights_[0] > 0.1  # On the training text, the trigram would take it all.
    assert expected.estimators_[1].score(HELD_OUT) == members()[1].fit(TRAIN).score(HELD_OUT)


def test_a_fitted_member_is_never_trained_again_even_on_its_own_text():
    # The same words as often, in the same order of first appearance, but other bigrams.
    member = NGramLanguageModel(order=2).fit([["a", "b", "a", "b"]])
    mixture = LanguageModelMixture([member]).fit([["a", "b", "b", "a"]])
    assert mixture.prob("b", ["b"]) == member.prob("b", ["b"])


PLACES = [
    lambda member: member,
    lambda member: ("name", member),
    lambda member: LanguageModelMixture([member]),
    lambda member: LanguageModelMixture([("name", LanguageModelMixture([member]))]),
]
REMEDIES = r"already fitted.*FrozenEstimator\(member\).*clone\(member\)"


@pytest.mark.parametrize("place", PLACES)
def test_a_fitted_member_cannot_reach_the_test_folds(place, tmp_path):
    mixture = LanguageModelMixture([place(NGramLanguageModel().fit(TRAIN)), members()[0]])
    assert "w1" in mixture.fit(TINY).vocabulary_  # A direct fit keeps the member.
    save(mixture, tmp_path / "mixture")
    for run in (
        lambda: clone(mixture),
        lambda: clone(load(tmp_path / "mixture")),
        lambda: cross_val_score(make_pipeline(mixture), TRAIN),
        lambda: GridSearchCV(mixture, {"cache": [False]}).fit(TRAIN),
        lambda: compare([mixture], TRAIN),
    ):
        with pytest.raises(ValueError, match=REMEDIES):
            run()
    assert "LanguageModelMixture" in repr(mixture) and mixture._repr_html_()


@pytest.mark.parametrize("place", PLACES)
def test_a_frozen_member_is_kept_and_a_cloned_one_is_trained_again(place):
    member = NGramLanguageModel().fit(TINY)
    for remedy in FrozenEstimator, clone:
        mixture = LanguageModelMixture([place(remedy(member)), NGramLanguageModel()])
        expected = mixture.fit(TRAIN[250:]).score(TRAIN[:250])
        assert cross_val_score(mixture, TRAIN, cv=2)[0] == expected
        assert ("gato" in clone(mixture).fit(TRAIN).vocabulary_) == (remedy is FrozenEstimator)


def test_a_fitted_member_in_a_grid_must_be_frozen_too():
    fitted = [NGramLanguageModel().fit(X) for X in (TINY, TRAIN)]
    mixture = LanguageModelMixture([("general", NGramLanguageModel())])
    for grid in {"general": fitted}, {"estimators": [[member] for member in fitted]}:
        with pytest.raises(ValueError, match=REMEDIES):
            GridSearchCV(mixture, grid, cv=2).fit(HELD_OUT)
    search = GridSearchCV(mixture, {"general": [*map(FrozenEstimator, fitted)]}, cv=2).fit(HELD_OUT)
    assert len(set(search.cv_results_["mean_test_score"])) == 2


def test_weights_can_be_searched_when_every_member_is_frozen():
    fitted = [NGramLanguageModel().fit(X) for X in (TINY, TRAIN)]
    mixture = LanguageModelMixture(list(map(FrozenEstimator, fitted)))
    search = GridSearchCV(mixture, {"weights": [(0.99, 0.01), (0.01, 0.99)]}, cv=2)
    assert search.fit(HELD_OUT).best_estimator_.weights_ == approx([0.01, 0.99])


class Uniform(LanguageModel):
    """A third kind of language model, with nothing but the abstract hooks."""

    @fit_method
    def fit(self, X, y=None):
        self._state = ModelVocabulary(Vocabulary([*MARKERS, *chain.from_iterable(X)]))
        return self

    @property
    def _vocabulary(self):
        return self._fitted

    def _probabilities(self, stream):
        return np.full(len(stream), 1 / self._state.n_outcomes)

    def _distribution(self, context):
        return (np.arange(len(self._state.symbols)) != START) / self._state.n_outcomes

    def _stored_state(self, counts):
        return {"symbols": self._state.symbols}

    def _restore_state(self, state, version):
        self._state = ModelVocabulary(state["symbols"])


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_third_kind_of_model_is_a_member_like_any_other(is_fitted):
    uniform, bigrams = Uniform().fit(TINY) if is_fitted else Uniform(), NGramLanguageModel(order=2)
    mixture = LanguageModelMixture([uniform, bigrams], weights=[0.25, 0.75]).fit(TINY)
    expected = 0.25 / 7 + 0.75 * clone(bigrams).fit(TINY).prob("gato", ["el"])
    assert mixture.suggest(["el"], 1) == [("gato", approx(expected))]
    assert np.exp(mixture.token_log_probs(TINY)[0][1]) == approx(expected)
    assert mixture.predict_proba([[], ["nada"]]).sum(axis=1) == approx([1, 1])
    assert mixture.sample(top_k=1) == [["el", "gato", "duerme"]]
    assert mixture.set_params(weights=None).fit(TRAIN).weights_[1] > 0.5


def test_a_model_without_the_hooks_is_told_which_it_lacks():
    with pytest.raises(TypeError, match="_distribution.*_probabilities.*_vocabulary.*fit"):
        type("Unfinished", (LanguageModel,), {})()


def test_an_arpa_member_survives_cloning(tmp_path):
    NGramLanguageModel().fit(TINY).to_arpa(tmp_path / "lm.arpa")
    read = NGramLanguageModel.from_arpa(tmp_path / "lm.arpa")
    mixture = clone(LanguageModelMixture([read, NGramLanguageModel()])).fit(TRAIN)
    assert "gato" in mixture.vocabulary_ and "w1" in mixture.vocabulary_


def test_named_members_are_searchable():
    mixture = LanguageModelMixture(list(zip(["short", "long"], members())))
    grid = {"long": [NGramLanguageModel()], "long__order": [1, 2]}
    search = GridSearchCV(mixture, grid, cv=2).fit(TRAIN)
    best = search.best_estimator_.estimators_[1]
    assert (best.order, best.smoothing, mixture.get_params()["long__order"]) == (2, "auto", 3)


@pytest.mark.parametrize("X", [TINY[:1], [[], ["a"]], TINY])
def test_tiny_texts(X):
    assert np.isfinite(LanguageModelMixture(members()).fit(X).score(HELD_OUT))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimators": []}, "estimators must be"),
        ({"estimators": NGramLanguageModel()}, "estimators must be"),
        ({"estimators": ["katz"]}, "estimators must be"),
        ({"estimators": members(), "weights": [1, 1]}, "weights must be"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        LanguageModelMixture(**params).fit(TINY)


def test_no_worse_than_its_best_member_on_the_penn_treebank(data):
    models = [
        NGramLanguageModel(order=2),
        NGramLanguageModel(smoothing="katz"),
        NGramLanguageModel(),
    ]
    mixture, test = LanguageModelMixture(models).fit(ptb(data, "train")), ptb(data, "test")
    assert mixture.perplexity(test) <= min(lm.perplexity(test) for lm in mixture.estimators_)


def test_fitted_members_with_given_weights_need_no_text():
    a, b = (member.fit(TINY) for member in members())
    mixture = LanguageModelMixture([a, b], weights=[0.25, 0.75]).fit([])
    expected = 0.25 * a.prob("gato", ["el"]) + 0.75 * b.prob("gato", ["el"])
    assert mixture.prob("gato", ["el"]) == approx(expected)
    with pytest.raises(ValueError, match="no tokens"):
        LanguageModelMixture([a, b]).fit([])


def test_fitting_a_member_again_leaves_the_mixture_as_it_was():
    member = NGramLanguageModel(min_count=2).fit(TRAIN)
    mixture = LanguageModelMixture([member, NGramLanguageModel()]).fit(HELD_OUT)
    before = mixture.score(HELD_OUT)
    member.partial_fit(TINY * 2)
    mixture.estimators_[1].fit(TINY)
    assert mixture.score(HELD_OUT) == before


@pytest.mark.parametrize("name", ["a", "weights", "b__c"])
def test_a_name_that_a_search_could_not_tell_apart_is_refused(name):
    with pytest.raises(ValueError, match=f"named '{name}'"):
        LanguageModelMixture(list(zip(["a", name], members()))).fit(TRAIN)


@pytest.mark.parametrize("n, prefix", [(1, ""), (3, ""), (2, "w1"), (2, "w19"), (1, "none")])
def test_the_top_words_are_those_of_the_whole_distribution(n, prefix):
    other = [[word + "1" for word in sentence] for sentence in HELD_OUT]
    fitted = [
        NGramLanguageModel(min_count=9).fit(TRAIN),
        NGramLanguageModel(order=2, smoothing="mle").fit(TRAIN + other),
        NGramLanguageModel(k=0.1).fit(other),
    ]
    mixture = LanguageModelMixture(fitted, weights=[0.5, 0.3, 0.2]).fit([])
    beginnings = [sentence[:3] for sentence in HELD_OUT[:20] + other[:20]] + [["w1"] * 40]
    fits = [word.startswith(prefix) and word != "<unk>" for word in mixture.classes_]
    for beginning, row in zip(beginnings, mixture.predict_proba(beginnings)):
        found = mixture.suggest(beginning, n, prefix)
        assert [prob for _, prob in found] == approx(sorted(row[fits], reverse=True)[:n])
        assert all(prob == approx(mixture.prob(word, ["<s>", *beginning])) for word, prob in found)
