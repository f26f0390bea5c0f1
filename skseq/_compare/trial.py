"""One estimator on one fold: the work that is sent to a joblib worker."""

import gc
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.core.event import install_timer
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skseq._corpus import read_corpus
from skseq.metrics._scorers import final_step


class Likelihoods(NamedTuple):
    """What a language model made of the test sentences. The arrays have an entry a sentence."""

    log_probs: np.ndarray
    fair_log_probs: np.ndarray
    n_events: np.ndarray
    n_unknown: np.ndarray
    known_log_prob: float
    vocabulary_size: int
    text_checksum: int
    has_other_words: bool  # Whether its vocabulary comes from anywhere but the training part.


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
    train: tuple[Any, Any]
    test: tuple[Any, Any]
    scorers: dict[str, Callable[..., float]]

    def run(self) -> Outcome:
        try:
            return self._run()
        except Exception as error:
            error.add_note(f"This came from {self.name!r}; sentences are counted within the fold.")
            raise

    def _run(self) -> Outcome:
        X, y = self.test
        fitted, fit_seconds = timed(lambda: clone(self.estimator).fit(*self.train))
        if y is None:
            output, test_seconds = _measure_likelihoods(fitted, self.train[0], X)
        elif hasattr(final_step(fitted, X[:1])[0], "perplexity"):
            raise ValueError("A language model gives no tags. To compare such models, leave out y.")
        else:
            output, test_seconds = timed(lambda: fitted.predict(X))
        scores = {name: float(scorer(fitted, X, y)) for name, scorer in self.scorers.items()}
        search = fitted[-1] if isinstance(fitted, Pipeline) else fitted
        best_params = getattr(search, "best_params_", None)
        return Outcome(output, fit_seconds, test_seconds, best_params, scores)


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    """Run a job, and time it without what Numba spends on compiling or loading kernels."""
    compiling: list[float] = []
    full_collections = gc.get_stats()[-1]
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        result = job()
    seconds = time.perf_counter() - start - sum(compiling)
    # A short job would still be dwarfed by a first call's imports, or by one sweep of the heap.
    if seconds < 1 and (compiling or gc.get_stats()[-1] != full_collections):
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
    return result, seconds


def _measure_likelihoods(fitted: Any, X_train: Any, X: Any) -> tuple[Likelihoods, float]:
    (model, X), preparing = timed(lambda: final_step(fitted, X))
    if not hasattr(model, "perplexity"):
        raise ValueError(
            f"Without y, compare takes language models, and {type(model).__name__} is not one. "
            "Give the true tags as y."
        )
    log_probs, scoring = timed(lambda: model.score_samples(X))
    n_events = np.array([len(row) for row in model.token_log_probs(X)])
    n_unknown = np.rint(np.asarray(model.transform(X))[:, 1] * (n_events - 1))
    # The fair score charges every unknown word alike, so the total charge shows what each costs.
    charge = 0
    if n_unknown.any() and np.isfinite(log_probs).all():
        charge = (log_probs.sum() - model.score(X) * n_events.sum()) / n_unknown.sum()
    n_known = n_events.sum() - n_unknown.sum()
    likelihoods = Likelihoods(
        log_probs,
        log_probs - round(charge, 9) * n_unknown,
        n_events,
        n_unknown,
        -np.log(model.perplexity(X, count_unknown=False)) * n_known,
        len(model.vocabulary_),
        zlib.crc32(read_corpus(X).text.data),
        _has_other_words(fitted, X_train),
    )
    return likelihoods, preparing + scoring


def _has_other_words(fitted: Any, X_train: Any) -> bool:
    """Whether a model was fitted elsewhere, or knows a word that its training text lacks."""
    model, sentences = final_step(fitted, X_train)
    last = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    if isinstance(fitted, FrozenEstimator) or isinstance(last, FrozenEstimator):
        return True
    ids = model.vocabulary_.lookup(read_corpus(sentences))
    return bool(np.count_nonzero(np.bincount(ids[ids >= 0])) < len(model.vocabulary_))
