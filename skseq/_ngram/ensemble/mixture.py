"""A weighted average of language models."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skseq._corpus import as_sentences, read_corpus
from skseq._ngram.counts import Counts, count_words
from skseq._ngram.held_out import mixture_weights
from skseq._ngram.language_model import LanguageModel
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.panel import Panel, stored_panel, stored_weights
from skseq._ngram.settings import check_weights

_HOLD_OUT_EVERY = 10


class LanguageModelMixture(LanguageModel):
    """Interpolates language models: P(w | h) = Σ_i weight_i P_i(w | h).

    It scores, predicts and samples as `NGramLanguageModel` does, over all its members' words.

    Parameters
    ----------
    estimators : list of language models, or of (name, model) pairs
        Names make nested parameters such as ``name__order`` searchable. A member that was already
        fitted on other text, or read from an ARPA file, is used as it is; `fit` trains copies of
        the rest. Searches clone a mixture, which keeps ARPA models but forgets the fit of any
        other member that is not wrapped in ``sklearn.frozen.FrozenEstimator``.
    weights : sequence of float, optional
        One a member, summing to 1. If not given, they are learned by EM on held-out text.
    n_jobs : int, optional
        Threads for scoring.

    Attributes
    ----------
    estimators_ : list of fitted language models
        Copies, which share their tables: fitting a member again leaves the mixture as it was.
    weights_ : array of shape (n_estimators,)
    classes_ : array of shape (n_classes,)
    vocabulary_ : mapping

    Examples
    --------
    >>> from skseq import NGramLanguageModel
    >>> cats = NGramLanguageModel().fit([["el", "gato", "duerme"]])
    >>> dogs = NGramLanguageModel().fit([["un", "perro", "ladra"]])
    >>> held_out = [["el", "gato", "duerme"], ["el", "gato"], ["un", "perro", "ladra"]]
    >>> mixture = LanguageModelMixture([cats, dogs]).fit(held_out)
    >>> mixture.weights_.round(1)
    array([0.6, 0.4])
    >>> mixture.predict([["un"]])
    array(['perro'], dtype=object)
    """

    def __init__(self, estimators: Any, *, weights: Any = None, n_jobs: int | None = None) -> None:
        self.estimators = estimators
        self.weights = weights
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the members that need it, and learn the weights.

        The weights come from every tenth sentence, held out of a first training; then the members
        are trained on everything. If no member needs training, all of ``X`` is held-out text.

        Parameters
        ----------
        X : sequence of sequences of tokens
            It may be empty if the members are fitted and ``weights`` is given.
        y : ignored
        """
        members = self._members()
        weights = self.weights
        if weights is not None:
            weights = check_weights("weights", weights, len(members))
        sentences = as_sentences(X)
        words = count_words(sentences)
        is_ready = [_is_ready(member, words) for member in members]
        if not words.n_tokens and (weights is None or not all(is_ready)):
            raise ValueError("X has no tokens to learn from. Give a non-empty sentence.")

        def train(text: list[Any]) -> Panel:
            return Panel(
                [_thawed(m) if ready else clone(m).fit(text) for m, ready in zip(members, is_ready)]
            )

        if weights is None and not all(is_ready):
            step = min(_HOLD_OUT_EVERY, len(sentences))
            rest = [sentence for i, sentence in enumerate(sentences, 1) if i % step]
            weights = np.full(len(members), 1 / len(members))
            if count_words(rest).n_tokens:
                weights = _learn_weights(train(rest), sentences[step - 1 :: step])
        panel = train(sentences)
        self.weights_ = _learn_weights(panel, sentences) if weights is None else weights
        self._panel = panel
        return self

    def _entries(self) -> list[tuple[str, Any]]:
        """Each member after its name, which may be empty. Nothing is checked before `fit`."""
        given = self.estimators if isinstance(self.estimators, list | tuple) else []
        return list(map(_name_and_model, given))

    def _members(self) -> list[Any]:
        members = [model for _, model in self._entries()]
        if not members or not all(isinstance(_thawed(each), LanguageModel) for each in members):
            raise ValueError(
                "estimators must be a list of language models or of (name, model) pairs, such as "
                f"[NGramLanguageModel(order=2), NGramLanguageModel()], not {self.estimators!r}."
            )
        names = [name for name, _ in self._entries() if name]
        taken = [*super().get_params(deep=False), *names]
        if clashes := [name for name in names if taken.count(name) > 1 or "__" in name]:
            raise ValueError(
                f"A member is named {clashes[0]!r}. Give each a name of its own, without '__', "
                "that is no parameter of the mixture."
            )
        return members

    def _named_members(self) -> dict[str, Any]:
        return {name: model for name, model in self._entries() if name}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, also the named members and theirs."""
        params = super().get_params(deep)
        for name, model in self._named_members().items() if deep else ():
            params[name] = model
            params.update({f"{name}__{key}": value for key, value in model.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace a named member, or set one of its parameters."""
        self.estimators = params.pop("estimators", self.estimators)
        for name in self._named_members().keys() & params.keys():
            new = name, params.pop(name)
            self.estimators = [new if _name_and_model(e)[0] == name else e for e in self.estimators]
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        # An ARPA model's parameters do not describe it, so a clone of it would be another model.
        copy = super().__sklearn_clone__()
        if isinstance(self.estimators, list | tuple):
            copy.estimators = type(self.estimators)(
                entry if _is_from_arpa(_name_and_model(entry)[1]) else cloned
                for entry, cloned in zip(self.estimators, copy.estimators)
            )
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_panel")

    @property
    def estimators_(self) -> list[LanguageModel]:
        self._check_fitted()
        return self._panel.members

    @property
    def _outcomes(self) -> Outcomes:
        self._check_fitted()
        return self._panel.outcomes

    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        return self._average(self._panel.probabilities(stream))

    def _distribution(self, context: np.ndarray) -> np.ndarray:
        return self._average(self._panel.distributions(context))

    def _average(self, probs: Iterable[np.ndarray]) -> np.ndarray:
        return reduce(np.add, map(np.multiply, self.weights_, probs))

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        return {"estimators": self.estimators_, "weights": self.weights_}

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        panel = stored_panel(state)
        self._panel, self.weights_ = panel, stored_weights(state, "weights", panel)


def _name_and_model(entry: Any) -> tuple[str, Any]:
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)
    return (entry[0], entry[1]) if is_pair else ("", entry)


def _thawed(member: Any) -> Any:
    return member.estimator if isinstance(member, FrozenEstimator) else member


def _is_from_arpa(member: Any) -> bool:
    return getattr(member, "_is_from_arpa", False)


def _is_ready(member: Any, words: Counts) -> bool:
    """Whether a member is fitted, and on other text: it would find its own far too likely."""
    if isinstance(member, FrozenEstimator):
        return True
    if not member.__sklearn_is_fitted__():
        return False
    if isinstance(member, LanguageModelMixture):
        return all(_is_ready(inner, words) for inner in member.estimators_)
    return _is_from_arpa(member) or not member._source.counts.has_same_words(words)


def _learn_weights(panel: Panel, held_out: list[Any]) -> np.ndarray:
    text = panel.outcomes.encode(read_corpus(held_out))
    return mixture_weights(np.array(list(panel.probabilities(text.stream)))[:, text.is_event])
