"""What a model must say of one sentence, for its tags to be explained."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skseq._spans import FORBIDDEN

Parts = Iterable[tuple[str, float]]


class Paths(NamedTuple):
    """The best path through each node. Token ``i`` has the nodes from ``first_node[i]`` on."""

    first_node: np.ndarray
    states: np.ndarray  # By node, as are the next three.
    totals: np.ndarray  # The score of that path, or -inf if there is none.
    back: np.ndarray  # Its node at the token before.
    onward: np.ndarray  # Its node at the token after.


class Scoring(ABC):
    """A *path* has a state for each token. That is the tag's id, unless the model has more."""

    order: int  # How many states before it a token's score depends on.

    @abstractmethod
    def paths(self) -> Paths:
        """Search the sentence from both ends."""

    @abstractmethod
    def parts(self, token: int, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> Parts:
        """Split the lead of our path over theirs. They differ only in ``changed``."""

    def states_of(self, tags: np.ndarray) -> np.ndarray:
        return tags

    def tags_of(self, states: np.ndarray) -> np.ndarray:
        return states


class ChainScoring(Scoring):
    """For a model whose ``scores`` and ``transitions`` are as `skseq._chain` takes them."""

    order = 1

    def __init__(self, scores: np.ndarray, transitions: np.ndarray) -> None:
        self.scores = scores
        self.transitions = np.where(transitions == FORBIDDEN, -np.inf, transitions)

    def paths(self) -> Paths:
        n_tokens, n_states = self.scores.shape
        before, back = _best_arrivals(self.scores, self.transitions)
        after, onward = _best_arrivals(self.scores[::-1], self.transitions.T)
        first_node = np.arange(n_tokens + 1) * n_states
        return Paths(
            first_node,
            np.tile(np.arange(n_states), n_tokens),
            (before + self.scores + after[::-1]).ravel(),
            (back + first_node[:-1, None] - n_states).ravel(),
            (onward[::-1] + first_node[1:, None]).ravel(),
        )

    def lead_in_steps(self, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> float:
        """What the transitions add to our lead."""
        # The edge is the last row and column. Further off than one token, the paths agree.
        near = slice(max(changed.start - 1, 0), changed.stop + 1)
        paths = (np.concatenate([[-1], path[near], [-1]]) for path in (ours, theirs))
        return difference(*(self.transitions[path[:-1], path[1:]] for path in paths)).sum()


def leads(scores: np.ndarray, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """What each changed token's row of ``scores`` adds to our lead."""
    tokens = np.arange(changed.start, changed.stop)
    return scores[tokens, ours[changed]] - scores[tokens, theirs[changed]]


def difference(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """What is impossible on both paths favours neither."""
    return np.subtract(ours, theirs, out=np.zeros(ours.shape), where=ours != theirs)


def _best_arrivals(scores: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best total on arriving at each cell, before its own score, and the state it came from."""
    totals, sources = np.empty(scores.shape), np.zeros(scores.shape, np.int64)
    totals[0] = transitions[-1, :-1]
    for i in range(1, len(scores)):
        offers = transitions[:-1, :-1].T + (totals[i - 1] + scores[i - 1])
        totals[i], sources[i] = offers.max(axis=1), offers.argmax(axis=1)
    return totals, sources
