"""Scorers for searches and cross-validation."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from skseq._corpus import as_sentences
from skseq._validation import check_choice
from skseq.metrics import _scores
from skseq.preprocessing import TokenNormalizer

_TAG_SCORES: dict[str, Any] = {
    "accuracy": _scores.token_accuracy,
    "sentence_accuracy": _scores.sentence_accuracy,
    "f1_macro": _scores.macro_f1,
    "f1_weighted": _scores.weighted_f1,
    "span_f1": _scores.span_f1,
    "strict_span_f1": partial(_scores.span_f1, mode="strict"),
    "many_to_one_accuracy": _scores.many_to_one_accuracy,
}
_WORD_SCORES = {
    "known_word_accuracy": _scores.known_word_accuracy,
    "unknown_word_accuracy": _scores.unknown_word_accuracy,
}
# A score goes by scikit-learn's name for it and by that of its function.
ALIASES = {
    "token_accuracy": "accuracy",
    "macro_f1": "f1_macro",
    "weighted_f1": "f1_weighted",
    "perplexity": "neg_perplexity",
}


def final_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the model inside fitted searches and pipelines, and ``X`` as it reaches that model."""
    if isinstance(estimator, FrozenEstimator):
        return final_step(estimator.estimator, X)
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_, X)
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.transform(X)
        return final_step(estimator[-1], X)
    return estimator, X


class Scorer:
    """Scores a fitted estimator on ``X`` and ``y``; greater is better. See `get_scorer`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._weight_request: bool | str | None = None

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        if self.name in _TAG_SCORES:
            return _TAG_SCORES[self.name](y, estimator.predict(X), sample_weight=sample_weight)
        model, X = final_step(estimator, X)
        if self.name in _WORD_SCORES:
            X = as_sentences(X)
            y_pred = model.predict(X)
            if getattr(model, "lowercase", False):  # Then so is its vocabulary.
                X = TokenNormalizer(digits=False, form=None).transform(X)
            score = _WORD_SCORES[self.name]
            return score(y, y_pred, X, model.vocabulary_, sample_weight=sample_weight)
        if not hasattr(model, "perplexity"):
            raise ValueError(
                f"Perplexity is for language models, not for {type(model).__name__}. "
                "Use get_scorer('accuracy'), or the estimator's own score."
            )
        with np.errstate(over="ignore"):
            return -float(np.exp(-model.score(X, sample_weight=sample_weight)))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, ask for ``sample_weight``, decline it, or give it an alias."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Tell scikit-learn what `set_score_request` asked for."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # Without routing, a weighted search with several scorers asks this of each.
        return True

    def __repr__(self) -> str:
        return f"get_scorer({self.name!r})"


def get_scorer_names() -> list[str]:
    """List the names that `get_scorer` takes.

    Examples
    --------
    >>> get_scorer_names()[:3]
    ['accuracy', 'f1_macro', 'f1_weighted']
    """
    return sorted([*_TAG_SCORES, *_WORD_SCORES, "neg_perplexity", *ALIASES])


def get_scorer(name: str) -> Scorer:
    """Return a scorer to pass as ``scoring``. scikit-learn's own cannot read ragged tags.

    Parameters
    ----------
    name : str
        For taggers: ``"accuracy"``, ``"sentence_accuracy"``, ``"f1_macro"``, ``"f1_weighted"``,
        ``"span_f1"``, ``"strict_span_f1"``, ``"known_word_accuracy"``,
        ``"unknown_word_accuracy"`` or ``"many_to_one_accuracy"``. For language models,
        ``"neg_perplexity"`` (or ``"perplexity"``) gives ``-exp(-score)``: negated because a search
        maximises, and from ``score`` so that a smaller vocabulary gains nothing.

    Returns
    -------
    callable
        ``scorer(estimator, X, y=None, sample_weight=None)``. The estimator may be a pipeline or
        a search.

    Examples
    --------
    >>> from skseq import MostFrequentTagBaseline
    >>> tagger = MostFrequentTagBaseline().fit([["el", "gato", "gato"]], [["D", "N", "N"]])
    >>> get_scorer("unknown_word_accuracy")(tagger, [["un", "perro"]], [["D", "N"]])
    0.5
    """
    check_choice("The scorer's name", name, get_scorer_names())
    return Scorer(ALIASES.get(name, name))
