"""One estimator on one fold: the work that is sent to a joblib worker."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skseq._base import check_best_score, check_winner
from skseq._corpus import read_corpus
from skseq._native.stopwatch import timed
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._search.options import over_labelled
from skseq.metrics._scorers import final_step

Pair = tuple[Any, Any]
Chosen = dict[str, Any] | None


class Likelihoods(NamedTuple):
    """What a language model made of the test sentences."""

    sentences: Any  # Its SentenceScores: arrays with one entry for each sentence.
    vocabulary: ModelVocabulary
    text_checksum: int


class Outcome(NamedTuple):
    """``output`` is the predictions or, without ``y``, the `Likelihoods`."""

    output: Any
    fit_seconds: float
    test_seconds: float
    best_params: dict[str, Any] | None
    scores: dict[str, float]


# Dask scatters each large argument that can be weakly referenced, and such data dies with the
# worker that holds it. With slots a trial stays part of its task, which Dask can run again.
@dataclass(slots=True)
class Trial:
    name: str
    estimator: Any
    train: Pair
    dev: Pair | None
    test: Pair
    has_gaps: bool
    scorers: dict[str, Callable[..., float]]
    n_foreign: int = 0  # How many words only the other language models have met.

    def run(self) -> Outcome:
        try:
            return self._run()
        except Exception as error:
            error.add_note(f"This came from {self.name!r}; sentences are counted within the fold.")
            raise

    def _run(self) -> Outcome:
        X, y = self.test
        (fitted, best_params), fit_seconds = timed(
            lambda: fit_clone(self.estimator, self.train, self.dev, self.has_gaps)
        )
        if y is None:
            output, test_seconds = _measure_likelihoods(fitted, X, self.n_foreign)
        elif hasattr(final_step(fitted, X[:1])[0], "perplexity"):
            raise ValueError("A language model gives no tags. To compare such models, leave out y.")
        else:
            output, test_seconds = timed(lambda: fitted.predict(X))
        scores = {name: float(scorer(fitted, X, y)) for name, scorer in self.scorers.items()}
        return Outcome(output, fit_seconds, test_seconds, best_params, scores)


def _measure_likelihoods(fitted: Any, X: Any, n_foreign: int) -> tuple[Likelihoods, float]:
    (model, X), preparing = timed(lambda: final_step(fitted, X))
    if not hasattr(model, "_sentence_scores"):
        raise ValueError(
            f"Without y, compare takes language models, and {type(model).__name__} is not one. "
            "Give the true tags as y."
        )
    scores, scoring = timed(lambda: model._sentence_scores(X))
    if n_foreign:
        fair_log_probs = model._widened(n_foreign)._sentence_scores(X).fair_log_probs
        scores = scores._replace(fair_log_probs=fair_log_probs)
    text, starts, _ = read_corpus(X)
    checksum = zlib.crc32(text[: starts[-1]].data)
    vocabulary = replace(model._vocabulary)  # Without its bulky views, as it may have to travel.
    return Likelihoods(scores, vocabulary, checksum), preparing + scoring


def fit_clone(estimator: Any, train: Pair, dev: Pair | None, has_gaps: bool) -> tuple[Any, Chosen]:
    """Return a fitted clone, and the parameters that it chose if it is, or ends in, a search."""
    model = clone(estimator)
    if has_gaps:
        for search in _searches_in(model):
            search.cv = over_labelled(search.cv)
    if dev is not None and ends_in_search(model):
        model, chosen = _choose_on_dev(model, train, dev)
    else:
        model = model.fit(*train)
        chosen = getattr(_last_step(model), "best_params_", None)
    for search in _searches_in(model):
        check_best_score(getattr(search, "best_score_", 0))
    return model, chosen


def ends_in_search(model: Any) -> bool:
    return _is_search(_last_step(model))


def _last_step(model: Any) -> Any:
    return _last_step(model[-1]) if isinstance(model, Pipeline) else model


def _is_search(model: Any) -> bool:
    # scikit-learn keeps the searches' common base class private.
    has_parts = all(hasattr(model, name) for name in ("estimator", "cv", "refit"))
    return has_parts and not isinstance(model, FrozenEstimator)


def _searches_in(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from _searches_in(step)
    elif _is_search(model):
        yield model
        yield from _searches_in(getattr(model, "best_estimator_", model.estimator))


def _choose_on_dev(model: Any, train: Pair, dev: Pair) -> tuple[Any, Chosen]:
    """Let a search choose on ``dev``, then fit its winner on ``train`` alone."""
    (X, y), (X_dev, y_dev) = train, dev
    if isinstance(model, Pipeline):
        head, (name, last) = model[:-1], model.steps[-1]
        if head.steps:
            X, X_dev = head.fit_transform(X, y), head.transform(X_dev)
        winner, chosen = _choose_on_dev(last, (X, y), (X_dev, y_dev))
        return Pipeline([*head.steps, (name, winner)]), chosen

    # The search's own last fit would train on dev too, so it is switched off.
    refit, n_train, n_dev = model.refit, _count(X), _count(X_dev)
    model.set_params(cv=[(np.arange(n_train), n_train + np.arange(n_dev))], refit=False)
    results = model.fit(_join(X, X_dev), None if y is None else y + y_dev).cv_results_
    if callable(refit):
        best = refit(results)
    elif not model.multimetric_:
        best = model.best_index_
        check_best_score(model.best_score_)
    elif f"rank_test_{refit}" in results:
        best = results[f"rank_test_{refit}"].argmin()
        check_best_score(results[f"mean_test_{refit}"][best])
    else:
        raise ValueError("This search has several scorers. Set refit to the one that chooses.")
    chosen = results["params"][best]
    winner = clone(model.estimator).set_params(**clone(chosen, safe=False))
    check_winner(winner, chosen)
    return winner.fit(X, y), chosen


def _count(samples: Any) -> int:
    return samples.shape[0] if sparse.issparse(samples) else len(samples)


def _join(first: Any, second: Any) -> Any:
    """Join two sets of samples. Steps before a classifier may have made them matrices."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    if getattr(first, "ndim", 1) == 2:
        return np.vstack([first, second])
    return [*first, *second]
