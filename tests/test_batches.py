"""A result depends on its own sentence alone: not on its company, its place or the workers.

The exception is a mixture with a cache, which reads a batch as one document.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone

import skseq
from skseq import (
    BaumWelchTagger,
    ClassLanguageModel,
    CRFTagger,
    HMMTagger,
    LanguageModelClassifier,
    LanguageModelMixture,
    MostFrequentTagBaseline,
    NGramLanguageModel,
    TextTagger,
    VotingTagger,
    WordClusterer,
    preprocessing,
)
from skseq.datasets import load_sample
from tests.text.examples import NOUNS, VERBS, spanish, unspaced

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, TAGS = (rows[:120] for rows in load_sample("es"))
SPANS = [
    [{"DET": "B-NP", "NOUN": "I-NP" if a == "DET" else "B-NP"}.get(b, "O") for a, b in pairs]
    for pairs in (zip([None, *tags], tags) for tags in TAGS)
]
PARAGRAPHS = spanish(60)
ODD_WORDS = ["", "Zorblat", "zorblat", "cantándole", "1605", "中文", "a\0b", "<s>", "</s>", "<unk>"]
WORDS = st.sampled_from(sum(X[:8], [])) | st.sampled_from(ODD_WORDS) | st.text(max_size=3)
SENTENCES = st.sampled_from(load_sample("es")[0]) | st.lists(WORDS, max_size=6)
PIECES = st.sampled_from([*" \n\r.,\ufeff\u0301\u200d😀", "\n\n", "del", "www.a.es", *X[0]])
TEXTS = st.sampled_from(PARAGRAPHS[0]) | st.lists(PIECES, max_size=8).map("".join)
UNSPACED = st.lists(st.sampled_from(["我们", *NOUNS[:2], VERBS[0], *"我们。"]), max_size=3).map(
    "".join
)
METHODS = {
    "predict": {},
    "predict_proba": {},
    "predict_log_proba": {},
    "predict_joint_log_proba": {},
    "transform": {},
    "score_samples": {},
    "token_log_probs": {},
    "decode": {},
    "decode n best": {"n_best": 3},
}


class Case(NamedTuple):
    estimator: Any
    training: tuple = (X, TAGS)
    samples: Any = SENTENCES
    empty: Any = ()


def ngrams(**params):
    return NGramLanguageModel(**params)


CASES = {
    "hmm": Case(HMMTagger()),
    "hmm_cut": Case(HMMTagger(order=1, min_count=2, decoder="posterior")),
    "hmm_spans": Case(HMMTagger(constraints="bio"), (X, SPANS)),
    "hmm_self_trained": Case(HMMTagger(), (X, TAGS[:60] + [None] * 60)),
    "textbook": Case(HMMTagger.textbook()),
    "baum_welch": Case(BaumWelchTagger(n_states=3, max_iter=3, random_state=0), (X,)),
    "baseline": Case(MostFrequentTagBaseline(unknown="suffix")),
    "crf": Case(CRFTagger(max_iter=3)),
    "crf_spans": Case(CRFTagger(max_iter=3), (X, SPANS)),
    "crf_self_trained": Case(CRFTagger(max_iter=3), (X, TAGS[:60] + [None] * 60)),
    "crf_own_features": Case(CRFTagger(features=skseq.crf_features, max_iter=3)),
    "crfsuite": Case(CRFTagger(algorithm="lbfgs", max_iter=3)),
    "vote": Case(VotingTagger()),
    "vote_spans": Case(VotingTagger(), (X, SPANS)),
    "clusterer": Case(WordClusterer(10)),
    "ngram": Case(ngrams()),
    "ngram_cut": Case(ngrams(smoothing="katz", min_count=2)),
    "classes": Case(ClassLanguageModel(10)),
    "mixture": Case(LanguageModelMixture([ngrams(min_count=2), ClassLanguageModel(10)])),
    "classifier": Case(LanguageModelClassifier(), (X, ["a", "b", "c"] * 40)),
    "search": Case(skseq.SmoothingSearchCV(HMMTagger.textbook(), {"k": [0.1, 1.0]}, cv=2)),
    "normalizer": Case(preprocessing.TokenNormalizer()),
    "tokenizer": Case(preprocessing.Tokenizer(), PARAGRAPHS, TEXTS, ""),
    "text": Case(TextTagger(), PARAGRAPHS, TEXTS, ""),
    "text_without_spaces": Case(TextTagger(), unspaced(), UNSPACED, ""),
}


@cache
def fitted(name):
    return clone(CASES[name].estimator).fit(*CASES[name].training)


def results(model, batch):
    """For each sample, what each method gives."""
    found = [{} for _ in batch]
    for name, options in METHODS.items():
        if method := getattr(model, name.split()[0], None):
            for sample, result in zip(found, method(batch, **options), strict=True):
                sample[name] = result.tolist() if isinstance(result, np.ndarray) else result
    return found


def test_every_public_estimator_is_here():
    public = [getattr(home, name) for home in (skseq, preprocessing) for name in home.__all__]
    estimators = {c for c in public if isinstance(c, type) and issubclass(c, BaseEstimator)}
    assert estimators == {type(case.estimator) for case in CASES.values()}


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=40)
@given(data=st.data())
def test_any_company_and_order(name, data):
    model, case = fitted(name), CASES[name]
    batch = data.draw(st.lists(case.samples | st.just(case.empty), min_size=2, max_size=8))
    alone = [results(model, [sample])[0] for sample in batch]
    assert results(model, batch) == alone
    order = data.draw(st.permutations(range(len(batch))))
    assert results(model, [batch[i] for i in order]) == [alone[i] for i in order]


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=2)
@given(data=st.data(), seed=st.integers(0, 99))
def test_a_large_batch_on_any_number_of_workers(name, data, seed):
    """The batch is large enough to be cut into pieces, and shared among threads."""
    model, case = fitted(name), CASES[name]
    samples = [case.empty, *case.training[0][:9], *data.draw(st.lists(case.samples, max_size=6))]
    alone = [results(model, [sample])[0] for sample in samples]
    size = 30_000 * len(samples) // sum(map(len, samples)) // 2
    picks = np.random.default_rng(seed).integers(len(samples), size=size)
    knobs = [key for key in model.get_params() if key.endswith("n_jobs")]
    for n_jobs in (1, 3) if knobs else (1,):
        workers = clone(model).set_params(**dict.fromkeys(knobs, n_jobs)).fit(*case.training)
        found = results(workers, [samples[i] for i in picks])
        assert [i for i, result in zip(picks, found) if result != alone[i]] == []


def test_a_cache_is_the_exception():
    model = LanguageModelMixture([ngrams()], cache=True).fit(X)
    first, second = model.score_samples([X[0], X[0]])
    assert first == model.score_samples([X[0]])[0] and first != second
