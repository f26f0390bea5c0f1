"""The n-grams of one order as a smoother sees them, and the two ways to join them to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skseq._immutable import derived
from skseq._ngram.training.builder import add_at


class Smoothed(NamedTuple):
    """P(w | h) for each n-gram hw, and for each history h the weight of the order below."""

    probs: np.ndarray
    weights: np.ndarray


@dataclass
class NGramsOfOrder:
    """The n-grams hw of one order. Below, h' is the history h without its first word."""

    n: int
    counts: np.ndarray  # c(hw)
    parents: np.ndarray  # The index of h among the histories.
    n_histories: int
    lower: np.ndarray  # P(w | h'); under the unigrams, the uniform floor.
    pruned: np.ndarray  # The indices of the n-grams that the model will not keep.
    n_opening: int  # This many of the first histories open with <s>, and so cannot be longer.
    n_outcomes: int

    @derived
    def totals(self) -> np.ndarray:
        """c(h) = Σ_w c(hw)"""
        return self.sum(self.counts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Add up the values of each history's n-grams."""
        sums = np.zeros(self.n_histories)
        add_at(sums, self.parents, values.astype(np.float64, copy=False))
        return sums

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each n-gram the value of its history."""
        return values.take(self.parents)

    def kept(self, values: np.ndarray) -> np.ndarray:
        """The values, with zero for the pruned n-grams."""
        values = values.astype(np.float64)
        values[self.pruned] = 0
        return values

    def interpolate(self, own: np.ndarray, reserved: np.ndarray) -> Smoothed:
        """P(w | h) = (own(hw) + reserved(h) P(w | h')) / (Σ_w own(hw) + reserved(h))

        What a pruned n-gram owned is reserved too. An unseen history passes all its weight down.
        """
        totals = self.sum(own) + reserved
        is_unseen = totals == 0
        totals[is_unseen] = 1
        reserved = np.where(is_unseen, 1.0, reserved)
        np.add.at(reserved, self.parents[self.pruned], own[self.pruned])
        probs = self.spread(reserved)
        probs *= self.lower
        probs += own
        probs /= self.spread(totals)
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
