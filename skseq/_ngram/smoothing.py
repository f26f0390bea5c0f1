"""The eight smoothers. Each says what an n-gram keeps, and what goes to the order below."""

from dataclasses import dataclass, field

import numpy as np

from skseq._ngram.counts import Counts
from skseq._ngram.discounts import (
    KATZ_LIMIT,
    absolute_discount,
    counts_of_counts,
    good_turing_discounts,
    lmplz_tallies,
    modified_discounts,
)
from skseq._ngram.held_out import deleted_lambdas
from skseq._ngram.kernels import add_at
from skseq._ngram.level import Level, Smoothed
from skseq._ngram.settings import Settings


@dataclass
class Findings:
    """What a smoother worked out on the way, and the estimator has a use for."""

    discounts: list[np.ndarray] = field(default_factory=list)
    lambdas: np.ndarray | None = None
    score_sums: np.ndarray | None = None  # Stupid backoff's Σ_w S(w | h), for each history.


class Smoother:
    """`smooth` is called once for each order, from the unigrams upward."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.findings = Findings()

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        """Look at all orders together, and return the counts that are to be smoothed."""
        return counts.values

    def smooth(self, level: Level) -> Smoothed:
        raise NotImplementedError


def maximum_likelihood(level: Level) -> Smoothed:
    """P(w | h) = c(hw) / c(h)"""
    return level.interpolate(level.counts, np.zeros(level.n_histories))


def witten_bell(level: Level) -> Smoothed:
    """P(w | h) = (c(hw) + T(h) P(w | h')) / (c(h) + T(h)), where T(h) distinct words follow h."""
    return level.interpolate(level.counts, level.sum(level.counts > 0))


def floored_unigram(level: Level, settings: Settings) -> Smoothed:
    """Where the textbook has the plain unigram, an open vocabulary needs the floor under it."""
    return witten_bell(level) if settings.open_vocabulary else maximum_likelihood(level)


def discounts_of(counts: np.ndarray, discounts: np.ndarray, beyond: float) -> np.ndarray:
    """``discounts[r - 1]`` for each count r, ``beyond`` for larger ones, and none for zero."""
    return np.concatenate([[0], discounts, [beyond]]).take(counts, mode="clip")


class MaximumLikelihood(Smoother):
    def smooth(self, level: Level) -> Smoothed:
        return maximum_likelihood(level)


class WittenBell(Smoother):
    def smooth(self, level: Level) -> Smoothed:
        return witten_bell(level)


class AddK(Smoother):
    """P(w | h) = (c(hw) + k) / (c(h) + k V)

    That is interpolation with the floor itself, so the shorter histories hand it up unchanged.
    """

    def smooth(self, level: Level) -> Smoothed:
        own = level.counts
        if level.n < self.settings.order:
            own = own * (level.parents < level.n_opening)
        added = self.settings.k * level.n_outcomes
        return level.interpolate(own, np.full(level.n_histories, added))


class Interpolation(Smoother):
    """P(w | h) = Σ_n λ_n c(h_n w) / c(h_n), where h_n is the last n - 1 words of h."""

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        if self.settings.lambdas is None:
            self.lambdas = deleted_lambdas(counts, suffixes, n_outcomes)
        else:
            self.lambdas = np.array(self.settings.lambdas)
        self.findings.lambdas = self.lambdas
        return counts.values

    def smooth(self, level: Level) -> Smoothed:
        if level.n == 1:
            return floored_unigram(level, self.settings)
        below = self.lambdas[: level.n - 1].sum()
        if below == 0:
            return maximum_likelihood(level)
        own = np.full(level.n_histories, self.lambdas[level.n - 1])
        # At a sentence's start, this history is also the history of every higher order.
        own[: level.n_opening] = self.lambdas[level.n - 1 :].sum()
        return level.interpolate(level.spread(own) * level.counts, below * level.totals)


class Absolute(Smoother):
    """P(w | h) = (c(hw) - D + D T(h) P(w | h')) / c(h)"""

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        given = self.settings.discount
        self.findings.discounts = [
            np.array([absolute_discount(n) if given is None else given])
            for n in counts_of_counts(counts.trie, counts.values, 2)
        ]
        return counts.values

    def smooth(self, level: Level) -> Smoothed:
        discounts = self.findings.discounts[level.n - 1]
        taken = discounts_of(level.counts, discounts, beyond=discounts[-1])
        return level.interpolate(level.counts - taken, level.sum(taken))


class KneserNey(Absolute):
    """Absolute discounting in which a shorter n-gram counts the distinct words before it."""

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        adjusted = np.zeros_like(counts.values)
        add_at(adjusted, suffixes, np.ones_like(counts.values))
        # The longest n-grams, and those that open with <s>, have nothing before them to count.
        np.copyto(adjusted, counts.values, where=adjusted == 0)
        if self.settings.discount is None:
            self.findings.discounts = modified_discounts(lmplz_tallies(counts, adjusted, suffixes))
        else:
            self.findings.discounts = [np.array([self.settings.discount])] * counts.trie.order
        return adjusted


class Katz(Smoother):
    """P(w | h) = d_r r / c(h) if hw was seen r times; unseen words share the rest as P(w | h')."""

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        tallies = counts_of_counts(counts.trie, counts.values, KATZ_LIMIT + 1)
        self.findings.discounts = [good_turing_discounts(n) for n in tallies]
        return counts.values

    def smooth(self, level: Level) -> Smoothed:
        taken = discounts_of(level.counts, self.findings.discounts[level.n - 1], beyond=0)
        if level.n > 1:
            taken[level.pruned] = level.counts[level.pruned]
        own, reserved = level.counts - taken, level.sum(taken)
        # Where every count is too large to be discounted, one more event is imagined.
        reserved[reserved == 0] = 1
        if level.n == 1:
            return level.interpolate(own, reserved)
        unseen = level.unseen_mass()
        return level.back_off(own, reserved / np.where(unseen > 0, unseen, 1), unseen)


class StupidBackoff(Smoother):
    """S(w | h) = c(hw) / c(h) if hw was seen, and otherwise α S(w | h'). P = S / Σ_w S."""

    def prepare(self, counts: Counts, suffixes: np.ndarray, n_outcomes: int) -> np.ndarray:
        self.trie, self.suffixes = counts.trie, suffixes
        self.sums = self.findings.score_sums = np.ones(counts.trie.n_histories)
        return counts.values

    def smooth(self, level: Level) -> Smoothed:
        if level.n == 1:
            return floored_unigram(level, self.settings)
        histories = self.trie.level(level.n - 1)
        own = level.counts / level.spread(level.totals)
        scale, unseen = (
            self.settings.backoff * self.sums[self.suffixes[histories]],
            level.unseen_mass(),
        )
        self.sums[histories] = level.sum(level.kept(own)) + scale * unseen
        return level.back_off(own, scale, unseen)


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
