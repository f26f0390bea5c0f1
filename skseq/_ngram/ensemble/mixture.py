"""A weighted average of language models, with weights that make held-out text likely."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skseq._base import Composite, fit_method
from skseq._corpus import as_sentences, take_sentences
from skseq._ngram.base import Draw, LanguageModel, in_blocks, running_text
from skseq._ngram.editing.merging import Part, merged
from skseq._ngram.ensemble.blend import Blend
from skseq._ngram.ensemble.cache import cache_state, new_cache, stored_cache
from skseq._ngram.ensemble.members import AlignedMembers, stored_weights
from skseq._ngram.estimator import NGramLanguageModel
from skseq._ngram.querying.trie import MAX_COUNT
from skseq._ngram.settings import check_weights
from skseq._ngram.stored import stored_count
from skseq._ngram.training.counts import count_sentences
from skseq._ngram.training.tuning import mixture_weights
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.checks import check_stored
from skseq._validation import check_choice

_WORDS_SOON_SCORED = 50_000  # With so few, scoring every word is quicker than drawing again.
_COLD_TRIES = 16
_CONTEXTS_AT_ONCE = 128
_HOLD_OUT_EVERY = 10
_LONGEST_RUN = 300  # In sentences: several times what a cache remembers well.


class LanguageModelMixture(Composite, LanguageModel):
    """Interpolates language models: P(w | h) = Σ_i weight_i P_i(w | h).

    It scores, predicts and samples as `NGramLanguageModel` does, over all its members' words.

    Parameters
    ----------
    estimators : list of language models, or of (name, model) pairs
        Names make nested parameters such as ``name__order`` searchable. `fit` uses a fitted
        member as it is, and trains copies of the others. In a search or in cross-validation, say
        which you mean: ``FrozenEstimator(model)`` is kept, and ``clone(model)`` is trained again.
    weights : sequence of float, optional
        One for each member, summing to 1. If not given, they are learned by EM on held-out text.
    cache : bool, default=False
        Make recent words and phrases more likely. The sentences of one scoring call are then one
        running text, in which each word sees only those before it. No call remembers another:
        `suggest` and `sample` take the earlier sentences as ``history``. A mixture with a cache
        cannot be a member of another.
    n_jobs : int, optional
        Threads for scoring.

    Attributes
    ----------
    estimators_ : list of fitted language models
        Copies, which share their tables: fitting a member again leaves the mixture as it was.
    weights_ : array of shape (n_estimators,)
    cache_weight_ : float
        The most that the cache can take from the members; zero if there is none.
    classes_ : array of shape (n_classes,)
    vocabulary_ : mapping

    References
    ----------
    Jelinek and Mercer (1980), "Interpolated Estimation of Markov Source Parameters from Sparse
    Data".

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

    _state: Blend

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        cache: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.cache = cache
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the members that need it, and learn the weights.

        The weights come from every tenth sentence, held out of a first training; then the members
        are trained on everything. If no member needs training, all of ``X`` is held-out text.
        It should be new to the fitted members, which would find their own text far too likely.
        A cache needs the sentences in their true order, and has unbroken runs of them held out.

        Parameters
        ----------
        X : sequence of sequences of tokens
            It may be empty if the members are fitted, ``weights`` is given and there is no cache.
        y : ignored
        """
        members = self._members()
        weights = self.weights
        if weights is not None:
            weights = check_weights("weights", weights, len(members))
        check_choice("cache", self.cache, (True, False))
        sentences = as_sentences(X)
        needs_training = not all(member.__sklearn_is_fitted__() for member in members)
        needs_weights = weights is None or self.cache
        if not _has_tokens(sentences) and (needs_weights or needs_training):
            raise ValueError("X has no tokens to learn from. Give a non-empty sentence.")

        if not (needs_training and needs_weights):
            self._state = self._blend(_trained(members, sentences), weights, sentences)
            return self
        rest, held_out = _split(sentences, _LONGEST_RUN if self.cache else 1)
        if not _has_tokens(rest):
            rest, held_out = sentences, []
        blend = self._blend(_trained(members, rest), weights, held_out)
        weights, cache = blend.weights, blend.cache
        del blend  # Its members are as large as the final ones.
        self._state = Blend(_trained(members, sentences), weights, cache)
        return self

    def _blend(self, members: AlignedMembers, weights: Any, held_out: list[Any]) -> Blend:
        """Learn the members' weights, unless they are given, and then those of any cache."""
        if weights is not None and not self.cache:
            return Blend(members, weights)
        text = running_text(held_out, members.vocabulary)

        def learned(rows: Callable[[np.ndarray], np.ndarray], memory: int) -> np.ndarray:
            return mixture_weights(
                in_blocks(rows, text.stream, memory, self.n_jobs)[:, text.is_event]
            )

        if weights is None:
            known = members.vocabulary.known
            weights = learned(lambda ids: np.array([*members.probabilities(known(ids))]), 0)
        if not self.cache:
            return Blend(members, weights)
        cache = new_cache()
        if held_out:
            blend = Blend(members, weights, cache)
            cache = cache._replace(weights=learned(blend.cache_parts, blend.memory))
        return Blend(members, weights, cache)

    def merge(self) -> NGramLanguageModel:
        """Return one n-gram model in place of the mixture, for `to_arpa`, `advance` and `shrink`.

        Each n-gram of any member keeps the probability that the mixture gives it, and the other
        words back off. The model has no counts, and behaves like one from ``from_arpa``. A cache
        or a `ClassLanguageModel` has no such form, and is refused.
        """
        self._check_live_parameters()
        if self._memory:
            raise ValueError(
                "A cache depends on the text so far, so it cannot be merged into an n-gram model. "
                "Fit the mixture with cache=False."
            )
        tables = merged([*self._parts()], self._vocabulary, self.n_jobs)
        return NGramLanguageModel._given(tables, self.n_jobs)

    def _parts(self) -> Iterator[Part]:
        """The n-gram models among the members, and among those of any nested mixture."""
        for member, weight in zip(self._state.members.aligned, self._state.weights.tolist()):
            model, ids, shares = member.model, member.own_ids, member.shares
            if isinstance(model, NGramLanguageModel):
                yield Part(model._tables, weight, ids, shares)
            elif isinstance(model, LanguageModelMixture):
                for tables, inner_weight, inner_ids, inner_shares in model._parts():
                    yield Part(
                        tables, weight * inner_weight, inner_ids[ids], shares * inner_shares[ids]
                    )
            else:
                raise ValueError(
                    f"A {type(model).__name__} is no back-off model of words, so it cannot be "
                    "merged. Leave it out, or keep the mixture and store it with skseq.save."
                )

    def _members(self) -> list[Any]:
        members = [_thawed(model) for _, model in self._entries()]
        if not members or not all(isinstance(each, LanguageModel) for each in members):
            raise ValueError(
                "estimators must be a list of language models or of (name, model) pairs, such as "
                f"[NGramLanguageModel(order=2), NGramLanguageModel()], not {self.estimators!r}."
            )
        self._check_names()
        return members

    @property
    def estimators_(self) -> list[LanguageModel]:
        return list(map(copy, self._fitted.members.models))

    @property
    def weights_(self) -> np.ndarray:
        return self._fitted.weights.copy()

    @property
    def cache_weight_(self) -> float:
        cache = self._fitted.cache
        return float(cache.weights[1:].sum()) if cache else 0.0

    @property
    def _vocabulary(self) -> ModelVocabulary:
        return self._fitted.members.vocabulary

    @property
    def _memory(self) -> int:
        return self._fitted.memory

    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        return self._state.probabilities(stream)

    def _matches(self, stream: np.ndarray) -> np.ndarray:
        known = self._vocabulary.known(stream)
        lengths = [
            member.model._matches(member.own_ids.take(known))[1]
            for member, weight in zip(self._state.members.aligned, self._state.weights)
            if weight
        ]
        return np.array([self._probabilities(stream), np.max(lengths, axis=0)])

    def _distribution(self, context: np.ndarray) -> np.ndarray:
        return self._state.distribution(context)

    def _repeats(self, context: np.ndarray) -> np.ndarray:
        return self._state.repeats(context)

    def _wider_state(self, n_foreign: int) -> Blend:
        return replace(self._state, members=self._state.members.widened(n_foreign))

    def _each_candidates(
        self, contexts: list[np.ndarray], n: int, prefix: bytes
    ) -> Iterator[tuple[np.ndarray, ...]]:
        for first in range(0, len(contexts), _CONTEXTS_AT_ONCE):
            some = contexts[first : first + _CONTEXTS_AT_ONCE]
            for context, found in zip(some, self._state.candidates(some, n, prefix)):
                yield found or self._candidates(context, n, prefix)

    def _sampler(self, temperature: float, rng: Any, with_unknown: bool = False) -> Draw:
        if temperature == 1:
            return self._state.sampler(rng, with_unknown)
        if temperature < 1 and not self._memory and len(self._tokens) > _WORDS_SOON_SCORED:
            return self._cold_sampler(temperature, rng)
        return super()._sampler(temperature, rng)

    def _cold_sampler(self, temperature: float, rng: Any) -> Draw:
        """Draw as at temperature 1, and keep a word with chance (p / max p) ^ (1/T - 1).

        A power of a sum cannot be taken member by member, but this rejection has the same result.
        """
        propose = self._state.sampler(rng, with_unknown=False)

        def draw(context: np.ndarray) -> int | None:
            [(_, top)] = self._tops([context], 1)
            for _ in range(_COLD_TRIES if len(top) else 0):
                if (word := propose(context)) is None:
                    break
                prob = self._probabilities(np.append(context, np.uint32(word)))[-1]
                if rng.random() < min(prob / top[0], 1) ** (1 / temperature - 1):
                    return word
            return None

        return draw

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        # A member that came fitted is in the parameters already, so only its place there is stored.
        places = {id(model._state): i for i, model in self._fitted_parameters().items()}
        members = [places.get(id(model._state), model) for model in self.estimators_]
        state = {"estimators": members, "weights": self.weights_, "n_cut": self._vocabulary.n_cut}
        state["n_foreign"] = np.array(self._state.members.n_foreign, np.int64)
        return state | (cache_state(self._state.cache) if self._state.cache else {})

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        models, given = state.get("estimators"), self._fitted_parameters()
        if isinstance(models, list):
            models = [copy(given.get(each)) if type(each) is int else each for each in models]
        if not (isinstance(models, list) and models and all(map(_is_fitted_model, models))):
            raise ValueError("its 'estimators' are not fitted language models")
        n_cut = None if version == 1 else stored_count(state, "n_cut")
        weights = stored_weights(state, "weights", len(models))
        cache = stored_cache(state) if any(key.startswith("cache_") for key in state) else None
        n_foreign = np.zeros(len(models), np.int64)  # Before format 3, no member was widened.
        if version >= 3:
            n_foreign = check_stored(state, "n_foreign", np.int64, n_foreign.shape, 0, MAX_COUNT)
        members = AlignedMembers(tuple(models), n_cut, tuple(n_foreign.tolist()))
        self._state = Blend(members, weights, cache)

    def _fitted_parameters(self) -> dict[int, LanguageModel]:
        """The fitted models among ``estimators``, by their places."""
        models = (_thawed(model) for _, model in self._entries())
        return {i: model for i, model in enumerate(models) if _is_fitted_model(model)}


def _thawed(member: Any) -> Any:
    return member.estimator if isinstance(member, FrozenEstimator) else member


def _is_fitted_model(value: Any) -> bool:
    return isinstance(value, LanguageModel) and value.__sklearn_is_fitted__()


def _has_tokens(sentences: list[Any]) -> bool:
    return count_sentences(sentences, order=1).n_tokens > 0


def _split(sentences: list[Any], longest_run: int) -> tuple[list[Any], list[Any]]:
    """The sentences to train on, and those to hold out: every tenth run of them."""
    step = min(_HOLD_OUT_EVERY, len(sentences))
    run = min(len(sentences) // step, longest_run)
    indices = np.arange(len(sentences))
    held = indices // run % step == step - 1
    return take_sentences(sentences, indices[~held]), take_sentences(sentences, indices[held])


def _trained(members: Sequence[LanguageModel], sentences: list[Any]) -> AlignedMembers:
    """Copies of the members, in which the unfitted ones have been trained."""
    models = map(_own_copy, members)
    return AlignedMembers(tuple(m if _is_fitted_model(m) else m.fit(sentences) for m in models))


def _own_copy(value: Any) -> Any:
    """Like `clone`, but what is fitted stays so, inside a nested mixture too."""
    if _is_fitted_model(value):
        value._check_given_parameters()
        return copy(value)  # A fit replaces a state, so a shallow copy is safe from it.
    if isinstance(value, LanguageModelMixture):
        return type(value)(**{k: _own_copy(v) for k, v in value.get_params(deep=False).items()})
    if type(value) in (list, tuple):
        return type(value)(map(_own_copy, value))
    return clone(value, safe=False)
