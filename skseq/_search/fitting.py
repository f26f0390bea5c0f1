"""Some candidates on one fold: the work that is sent to a joblib worker."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from numbers import Number
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skseq._base import SharedSentences
from skseq._corpus import PackedSentences, as_sentences, read_corpus


class Part(NamedTuple):
    """Sentences, with the keywords for fitting on them and for scoring them."""

    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]

    @property
    def data(self) -> tuple[Any, ...]:
        return (self.X,) if self.y is None else (self.X, self.y)

    def packed(self) -> Part:
        """The same data, read once for all folds. Only skseq's own code is to see it."""
        return self._replace(X=_packed(self.X), y=_packed(self.y))

    def shared(self) -> Part:
        return self._replace(X=_shared(self.X))

    def take(self, indices: Any) -> Part:
        """Cut out some sentences, and their part of each keyword that has a value for each."""
        n_sentences = _length(self.X) or 0
        indices = np.arange(n_sentences)[indices]

        def cut(values: Any) -> Any:
            return _rows(values, indices) if _length(values) == n_sentences else values

        keywords = ({name: cut(value) for name, value in each.items()} for each in self[2:])
        return Part(cut(self.X), cut(self.y), *keywords)


class Candidate(NamedTuple):
    number: int
    params: dict[str, Any]
    model: Any  # Unfitted, with those parameters set.


class Outcome(NamedTuple):
    """``scores`` has a number or a dict of them for ``"test"``, and perhaps for ``"train"``."""

    scores: dict[str, Any]
    fit_time: float
    score_time: float
    fit_error: str | None = None


class Judge(NamedTuple):
    """How a search scores its candidates, and what it says meanwhile."""

    scorer: Callable[..., Any]
    is_ours: bool  # Whether only skseq's own code will see the sentences that are scored.
    error_score: Any
    sides: tuple[str, ...]  # "test", and perhaps "train".
    verbose: int
    n_folds: int
    n_candidates: int

    def score(self, model: Any, part: Part) -> Any:
        try:
            scores = self.scorer(model, *part.data, **part.score_params)
        except Exception:
            if self.error_score == "raise":
                raise
            return self._failed(format_exc())
        if not isinstance(scores, dict):
            return self._number(scores)
        # Of several scorers, one that fails leaves its traceback as its score.
        return {
            name: self._failed(score) if isinstance(score, str) else self._number(score)
            for name, score in scores.items()
        }

    def _failed(self, details: str) -> Any:
        warnings.warn(
            "Scoring failed. The score on this train-test partition for these parameters will be "
            f"set to {self.error_score}. Details: \n{details}",
            stacklevel=1,
        )
        return self.error_score

    def _number(self, score: Any) -> Any:
        if hasattr(score, "item") and np.size(score) == 1:
            score = score.item()
        if not isinstance(score, Number):
            raise ValueError(
                f"scoring must return a number, got {score} ({type(score)}) instead. "
                f"(scorer={self.scorer})"
            )
        return score

    def report(self, fold: int, candidate: Candidate, outcome: Outcome | None = None) -> None:
        """Print a fit's start or its end, if ``verbose`` asks for that."""
        if self.verbose <= (9 if outcome is None else 1):
            return
        place = f" {fold + 1}/{self.n_folds}" if self.verbose > 2 else ""
        place += f"; {candidate.number + 1}/{self.n_candidates}" if self.verbose > 9 else ""
        text = ", ".join(f"{name}={candidate.params[name]}" for name in sorted(candidate.params))
        if outcome is None:
            print(f"[CV{place}] START {text}")
            return
        for side, scores in outcome.scores.items() if self.verbose > 2 else ():
            named = scores if isinstance(scores, dict) else {"score": scores}
            text += "".join(f"; {side} {name}={score:.3f}" for name, score in named.items())
        print(f"[CV{place}] END {text}; total time={outcome.fit_time + outcome.score_time:.1f}s")


# With slots, Dask keeps this inside its task, and can run it again if a worker is lost.
@dataclass(slots=True)
class SharedFits:
    """Candidates that differ only in smoothing. What they share is dropped when `run` returns."""

    fold: int
    train: Part
    test: Part
    candidates: list[Candidate]
    judge: Judge

    def run(self) -> dict[tuple[int, int], Outcome]:
        """Return the outcomes under the numbers of their candidate and fold."""
        train, scored = self.train, dict(zip(self.judge.sides, (self.test, self.train)))
        first, memory = self.candidates[0].model, None
        if len(self.candidates) > 1 and (n_steps := _n_transformers(first)):
            memory = _FittedSteps(n_steps)
        elif len(self.candidates) > 1:
            train = train.shared()
            if self.judge.is_ours:
                scored = {side: part.shared() for side, part in scored.items()}

        outcomes = {}
        for candidate in self.candidates:
            model = clone(candidate.model)
            if memory is not None:
                model.memory = memory
            self.judge.report(self.fold, candidate)
            outcome = outcomes[candidate.number, self.fold] = self._try(model, train, scored)
            self.judge.report(self.fold, candidate, outcome)
        return outcomes

    def _try(self, model: Any, train: Part, scored: dict[str, Part]) -> Outcome:
        judge, start = self.judge, time.perf_counter()
        try:
            model.fit(*train.data, **train.fit_params)
        except Exception:
            if judge.error_score == "raise":
                raise
            scores = dict.fromkeys(scored, judge.error_score)
            return Outcome(scores, time.perf_counter() - start, 0.0, format_exc())
        fitted = time.perf_counter()
        scores = {"test": judge.score(model, scored["test"])}
        score_time = time.perf_counter() - fitted
        if "train" in scored:
            scores["train"] = judge.score(model, scored["train"])
        return Outcome(scores, fitted - start, score_time)


class _FittedSteps:
    """A pipeline's ``memory``: it fits each transformer once, and shares the last one's output."""

    def __init__(self, n_steps: int) -> None:
        self._n_steps = n_steps
        self._results: list[tuple[Any, Any]] = []

    def cache(self, fit_transform: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        """A pipeline asks this once in each fit, and calls the result for each step in turn."""
        steps = count()

        def fit_step(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
            step = next(steps)
            if step == len(self._results):
                X, transformer = fit_transform(*args, **kwargs)
                self._results.append((_shared(X) if step == self._n_steps - 1 else X, transformer))
            return self._results[step]

        return fit_step


def _n_transformers(model: Any) -> int:
    steps = model.steps[:-1] if isinstance(model, Pipeline) else []
    return sum(step not in (None, "passthrough") for _, step in steps)


def _shared(X: Any) -> Any:
    try:
        return SharedSentences(as_sentences(X))
    except ValueError:  # Each candidate will say what is wrong.
        return X


def _packed(rows: Any) -> Any:
    try:
        return PackedSentences(read_corpus(rows))
    except ValueError:  # They have gaps or columns, or each candidate will say what is wrong.
        return rows


def _length(values: Any) -> int | None:
    if getattr(values, "shape", None) is not None:
        return values.shape[0] if values.shape else None
    return len(values) if hasattr(values, "__len__") and not isinstance(values, str) else None


def _rows(values: Any, indices: np.ndarray) -> Any:
    if hasattr(values, "take") and not isinstance(values, np.ndarray):  # pandas, Arrow and ours.
        return values.take(indices)
    if hasattr(values, "shape"):
        return values[indices]
    return [values[index] for index in indices.tolist()]
