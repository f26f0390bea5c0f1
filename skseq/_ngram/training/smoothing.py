"""The eight smoothers. Each says what an n-gram keeps, and what goes to the order below.

Chen and Goodman (1998), "An Empirical Study of Smoothing Techniques for Language Modeling",
describe all but the last of them in one notation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from skseq._base import Once
from skseq._immutable import derived
from skseq._native.jit import kernel
from skseq._ngram.markers import START, UNK
from skseq._ngram.settings import Settings
from skseq._ngram.training.builder import add_at, take
from skseq._ngram.training.tuning import (
    KATZ_LIMIT,
    Statistics,
    absolute_discount,
    deleted_lambdas,
    good_turing_discounts,
    lmplz_tallies,
    modified_discounts,
)


class Smoothed(NamedTuple):
    """P(w | h) for each n-gram hw, and for each history h the weight of the order below.

    The names are those of the fields of `BackoffTables`, which explains the last three.
    """

    probs: np.ndarray
    weights: np.ndarray
    short_probs: np.ndarray | None = None
    short_weights: np.ndarray | None = None
    score_sums: np.ndarray | None = None

    def columns(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The values that there are for each n-gram, and those for each history, by name."""
        made = {name: values for name, values in self._asdict().items() if values is not None}
        return {name: made.pop(name) for name in ("probs", "short_probs") if name in made}, made


@dataclass
class NGramsOfOrder:
    """The n-grams hw of one order: all of them, or those that follow a run of its histories.

    Below, h' is the history h without its first word.
    """

    n: int
    counts: np.ndarray  # c(hw)
    parents: np.ndarray  # The index of h among the histories.
    n_histories: int
    lower: np.ndarray  # P(w | h'); under the unigrams, the uniform floor.
    lower_sums: np.ndarray | None  # Σ_w S(w | h'), for stupid backoff.
    pruned: np.ndarray  # The indices of the n-grams that the model will not keep.
    n_opening: int  # This many of the first histories open with <s>, and so cannot be longer.
    n_outcomes: int
    once: Once  # Shares what the counts alone decide with the other candidates of a search.

    @derived
    def totals(self) -> np.ndarray:
        """c(h) = Σ_w c(hw)"""
        return self.once(("totals", self.n), lambda: self.sum(self.counts))

    @property
    def opening(self) -> slice:
        """The n-grams whose history opens with ``<s>``."""
        return slice(0, int(self.parents.searchsorted(np.uint32(self.n_opening))))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Add up the values of each history's n-grams."""
        sums = np.zeros(self.n_histories)
        add_at(sums, self.parents, values.astype(np.float64, copy=False))
        return sums

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each n-gram the value of its history."""
        return take(values, self.parents)

    def kept(self, values: np.ndarray) -> np.ndarray:
        """The values, with zero for the pruned n-grams."""
        values = values.astype(np.float64)
        values[self.pruned] = 0
        return values

    def interpolate(self, own: np.ndarray, reserved: np.ndarray) -> Smoothed:
        """P(w | h) = (own(hw) + reserved(h) P(w | h')) / (Σ_w own(hw) + reserved(h))

        What a pruned n-gram owned is reserved too. An unseen history passes all its weight down.
        """
        totals = (self.totals if own is self.counts else self.sum(own)) + reserved
        own = own.astype(np.float64, copy=False)
        is_unseen = totals == 0
        totals += is_unseen
        reserved = reserved + is_unseen
        np.add.at(reserved, self.parents[self.pruned], own[self.pruned])
        probs = np.empty(len(own))
        _interpolate(own, reserved, totals, self.parents, self.lower, probs)
        return Smoothed(probs, reserved / totals)

    def unseen_mass(self) -> np.ndarray:
        """Σ P(w | h') over the words w that the model does not list after h."""
        is_full = self.sum(self.kept(self.lower > 0)) == self.n_outcomes
        return np.where(is_full, 0, np.maximum(1 - self.sum(self.kept(self.lower)), 0))

    def back_off(self, own: np.ndarray, scale: np.ndarray, unseen: np.ndarray) -> Smoothed:
        """P(w | h) ∝ own(hw) if hw is listed, and otherwise scale(h) P(w | h')."""
        totals = self.sum(self.kept(own)) + scale * unseen
        empty = totals == 0
        totals[empty] = 1
        return Smoothed(own / self.spread(totals), np.where(empty, 1, scale / totals))


def floor(is_kept: np.ndarray, settings: Settings) -> tuple[np.ndarray, int]:
    """The uniform distribution under the unigrams that pruning keeps, and its outcomes' number."""
    is_outcome = is_kept.copy()
    is_outcome[[START, UNK]] = False, settings.open_vocabulary
    n_outcomes = int(is_outcome.sum()) + settings.n_unlisted
    return is_outcome / n_outcomes, n_outcomes


@kernel
def _interpolate(
    own: np.ndarray,
    reserved: np.ndarray,
    totals: np.ndarray,
    parents: np.ndarray,
    lower: np.ndarray,
    probs: np.ndarray,
) -> None:
    for i in range(len(probs)):
        probs[i] = (own[i] + reserved[parents[i]] * lower[i]) / totals[parents[i]]


class Smoother(ABC):
    """`tune` is called first, and then `smooth` for each order, from the unigrams upward.

    `smooth` changes nothing in the smoother, so the parts of an order can be done anywhere.
    """

    # Which of the optional fields of `Smoothed` it fills.
    extras: ClassVar[tuple[str, ...]] = ()
    # Whether a shorter n-gram is counted by the distinct words before it.
    counts_contexts: ClassVar[bool] = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # What `tune` works out, under the names of `BackoffTables`' fields.
        self.constants: dict[str, Any] = {}

    def tune(self, statistics: Statistics) -> None:  # noqa: B027
        """Look at all orders together, and choose the parameters that the user left open."""

    @abstractmethod
    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        """Return the probabilities of these n-grams, and the weights of their histories."""

    def _use_discounts(self, estimated: list[np.ndarray]) -> None:
        """A loaded model keeps the discounts that it was saved with."""
        stored = self.settings.stored_discounts
        self.discounts = np.array(estimated) if stored is None else stored
        self.constants["discounts"] = self.discounts


def maximum_likelihood(ngrams: NGramsOfOrder) -> Smoothed:
    """P(w | h) = c(hw) / c(h)"""
    return ngrams.interpolate(ngrams.counts, np.zeros(ngrams.n_histories))


def witten_bell(ngrams: NGramsOfOrder) -> Smoothed:
    """P(w | h) = (c(hw) + T(h) P(w | h')) / (c(h) + T(h)), where T(h) distinct words follow h."""
    return ngrams.interpolate(ngrams.counts, ngrams.sum(ngrams.counts > 0))


def floored_unigram(ngrams: NGramsOfOrder, settings: Settings) -> Smoothed:
    """Where the textbook has the plain unigram, an open vocabulary needs the floor under it."""
    return witten_bell(ngrams) if settings.open_vocabulary else maximum_likelihood(ngrams)


def discounts_of(counts: np.ndarray, discounts: np.ndarray, beyond: float) -> np.ndarray:
    """``discounts[r - 1]`` for each count r, ``beyond`` for larger ones, and none for zero."""
    return np.concatenate([[0], discounts, [beyond]]).take(counts, mode="clip")


class MaximumLikelihood(Smoother):
    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        return maximum_likelihood(ngrams)


class WittenBell(Smoother):
    """Witten and Bell (1991), "The Zero-Frequency Problem"."""

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        return witten_bell(ngrams)


class AddK(Smoother):
    """P(w | h) = (c(hw) + k) / (c(h) + k V)

    That is interpolation with the floor itself, so the shorter histories hand it up unchanged.
    Lidstone (1920), "Note on the General Case of the Bayes-Laplace Formula".
    """

    extras = ("short_probs", "short_weights")

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        added = np.full(ngrams.n_histories, self.settings.k * ngrams.n_outcomes)
        alone = ngrams.interpolate(ngrams.counts, added)
        if ngrams.n == self.settings.order:
            return alone._replace(short_weights=np.ones(ngrams.n_histories))
        # In a sentence, only a history that opens with <s> is ever as short as this.
        opens_sentence = ngrams.parents < ngrams.n_opening
        smoothed = ngrams.interpolate(np.where(opens_sentence, ngrams.counts, 0), added)
        weights = alone.weights if ngrams.n > 1 else np.ones(1)
        return smoothed._replace(short_probs=alone.probs, short_weights=weights)


class Interpolation(Smoother):
    """P(w | h) = Σ_n λ_n c(h_n w) / c(h_n), where h_n is the last n - 1 words of h.

    Jelinek and Mercer (1980), "Interpolated Estimation of Markov Source Parameters from Sparse
    Data".
    """

    def tune(self, statistics: Statistics) -> None:
        if self.settings.lambdas is None:
            self.lambdas = deleted_lambdas(statistics.events())
        else:
            self.lambdas = np.array(self.settings.lambdas)
        self.constants["lambdas"] = self.lambdas

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        if ngrams.n == 1:
            return floored_unigram(ngrams, self.settings)
        below = self.lambdas[: ngrams.n - 1].sum()
        if below == 0:
            return maximum_likelihood(ngrams)
        own = self.lambdas[ngrams.n - 1] * ngrams.counts
        # At a sentence's start, this history is also the history of every higher order.
        own[ngrams.opening] = self.lambdas[ngrams.n - 1 :].sum() * ngrams.counts[ngrams.opening]
        return ngrams.interpolate(own, below * ngrams.totals)


class Absolute(Smoother):
    """P(w | h) = (c(hw) - D + D T(h) P(w | h')) / c(h)

    Ney, Essen and Kneser (1994), "On Structuring Probabilistic Dependences in Stochastic Language
    Modelling".
    """

    def tune(self, statistics: Statistics) -> None:
        given = self.settings.discount
        tallies = statistics.tallies(2)
        self._use_discounts(
            [np.array([absolute_discount(n) if given is None else given]) for n in tallies]
        )

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        discounts = self.discounts[ngrams.n - 1]
        taken = discounts_of(ngrams.counts, discounts, beyond=discounts[-1])
        return ngrams.interpolate(ngrams.counts - taken, ngrams.sum(taken))


class KneserNey(Absolute):
    """Absolute discounting in which a shorter n-gram counts the distinct words before it.

    Kneser and Ney (1995), "Improved Backing-off for M-gram Language Modeling". The three
    discounts for each order are Chen and Goodman's.
    """

    counts_contexts = True

    def tune(self, statistics: Statistics) -> None:
        if self.settings.discount is None:
            self._use_discounts(modified_discounts(lmplz_tallies(statistics)))
        else:
            self._use_discounts([np.array([self.settings.discount])] * self.settings.order)


class Katz(Smoother):
    """P(w | h) = d_r r / c(h) if hw was seen r times; unseen words share the rest as P(w | h').

    Katz (1987), "Estimation of Probabilities from Sparse Data for the Language Model Component of
    a Speech Recognizer".
    """

    def tune(self, statistics: Statistics) -> None:
        tallies = statistics.tallies(KATZ_LIMIT + 1)
        self._use_discounts([good_turing_discounts(n) for n in tallies])

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        taken = discounts_of(ngrams.counts, self.discounts[ngrams.n - 1], beyond=0)
        if ngrams.n > 1:
            taken[ngrams.pruned] = ngrams.counts[ngrams.pruned]
        own, reserved = ngrams.counts - taken, ngrams.sum(taken)
        # Where every count is too large to be discounted, one more event is imagined.
        reserved[reserved == 0] = 1
        if ngrams.n == 1:
            return ngrams.interpolate(own, reserved)
        unseen = ngrams.unseen_mass()
        return ngrams.back_off(own, reserved / np.where(unseen > 0, unseen, 1), unseen)


class StupidBackoff(Smoother):
    """S(w | h) = c(hw) / c(h) if hw was seen, and otherwise α S(w | h'). P = S / Σ_w S.

    Brants et al. (2007), "Large Language Models in Machine Translation".
    """

    extras = ("score_sums",)

    def tune(self, statistics: Statistics) -> None:
        self.constants["backoff"] = self.settings.backoff

    def smooth(self, ngrams: NGramsOfOrder) -> Smoothed:
        if ngrams.lower_sums is None:
            return floored_unigram(ngrams, self.settings)._replace(score_sums=np.ones(1))
        own = ngrams.counts / ngrams.spread(ngrams.totals)
        scale, unseen = self.settings.backoff * ngrams.lower_sums, ngrams.unseen_mass()
        sums = ngrams.sum(ngrams.kept(own)) + scale * unseen
        return ngrams.back_off(own, scale, unseen)._replace(score_sums=sums)


SMOOTHER_CLASSES: dict[str, type[Smoother]] = {
    "mle": MaximumLikelihood,
    "add_k": AddK,
    "interpolation": Interpolation,
    "witten_bell": WittenBell,
    "absolute": Absolute,
    "katz": Katz,
    "kneser_ney": KneserNey,
    "stupid_backoff": StupidBackoff,
}
