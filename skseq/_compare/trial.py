"""One estimator on one fold: the work that is sent to a joblib worker."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from skseq._compare.fitting import Pair, fit_clone
from skseq._corpus import read_corpus
from skseq._native.stopwatch import timed
from skseq._ngram.vocabulary import ModelVocabulary
from skseq.metrics._scorers import final_step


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
