"""A smoothed model in back-off form, as an ARPA file has it. Every smoother ends up here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skseq._ngram.kernels import RUN, find_best, find_histories, look_up
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.trie import Trie


@dataclass
class Tables:
    """P(w | h) = probs[hw] where the trie has hw, and otherwise weights[h] P(w | h')."""

    outcomes: Outcomes
    trie: Trie
    probs: np.ndarray  # One a node, with zero for the root.
    weights: np.ndarray  # One for each node that is short enough to be a history.

    def probabilities(self, stream: np.ndarray) -> np.ndarray:
        """The probability of each word, after those since the last ``<s>``."""
        trie, out = self.trie, np.empty(len(stream))
        look_up(trie.first, trie.words, self.probs, self.weights, trie.order, stream, out)
        return out

    def histories(self, context: np.ndarray) -> np.ndarray:
        """The nodes of the endings of a context that the model has, longest first."""
        nodes = np.empty(self.trie.order, np.int64)
        ending = context[max(len(context) - self.trie.order + 1, 0) :]
        return nodes[: find_histories(self.trie.first, self.trie.words, ending, nodes)]

    def scales(self, histories: np.ndarray) -> list[float]:
        """For each of `histories`, the product of the weights of the longer ones."""
        return [1.0, *self.weights[histories[:-1]].cumprod().tolist()]

    def distribution(self, context: np.ndarray) -> np.ndarray:
        """The probability of each word of the lexicon after a context."""
        histories = self.histories(context)
        scales = self.scales(histories)
        probs = scales[-1] * self.probs[self.trie.level(1)]
        for history, scale in zip(histories[-2::-1], scales[-2::-1]):
            children = self.trie.children(history)
            probs[self.trie.words[children]] = scale * self.probs[children]
        return probs

    def best(self, context: np.ndarray, n: int, prefix: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The ``n`` likeliest words that open with ``prefix``, and their probabilities, unsorted.

        Places that no word can fill have probability zero.
        """
        words, probs = np.zeros(n, np.int64), np.zeros(n)
        find_best(
            self.trie.first,
            self.trie.words,
            self.probs,
            self.weights,
            self._run_maxima,
            self.histories(context),
            self.outcomes.spellings.text,
            self.outcomes.spellings.starts,
            np.frombuffer(prefix, np.uint8),
            words,
            probs,
        )
        return words, probs

    @cached_property
    def _run_maxima(self) -> np.ndarray:
        return np.maximum.reduceat(self.probs, np.arange(0, len(self.probs), RUN))
