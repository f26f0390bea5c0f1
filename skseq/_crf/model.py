"""A fitted CRF: from sentences to scores, and from scores to tags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from skseq._chain import best_tags, marginals
from skseq._corpus import Vocabulary
from skseq._crf.blocks import Block
from skseq._crf.own_features import FeatureValues
from skseq._crf.span_ends import allowed_steps, tags_of_states
from skseq._crf.templates import FeatureIds
from skseq._immutable import derived, work_out
from skseq._persistence.ready import get_ready
from skseq._spans import FORBIDDEN, constrained
from skseq._tagger import Tokens

# Dense weights are several times quicker to add up, but may take 128 MiB at most.
_MOST_DENSE_WEIGHTS = 1 << 25
_TOKENS_AT_ONCE, _SCORES_AT_ONCE = 1 << 16, 1 << 21


class Weights(NamedTuple):
    """Row ``f`` of ``features`` has the weight, for each tag, of the feature ``names[f]``."""

    names: Vocabulary
    features: csr_array
    transitions: np.ndarray


@dataclass(frozen=True, eq=False)
class CRFModel:
    """All that `CRFTagger` has learned."""

    words: Vocabulary
    tags: Vocabulary
    blocks: tuple[Block, ...]
    weights: Weights
    scheme: str | None
    has_span_ends: bool  # Whether the weights are for the states of ``span_ends``, not for tags.

    def best_tags(
        self, tokens: Tokens, n_jobs: int | None, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the best tags that agree with ``labels``, wherever those are not negative."""

        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            return self.tags_of_states[best_tags(scores, self._valid_transitions, offsets)]

        return self._decode(
            tokens, decode, np.empty(tokens.words.n_tokens, np.int32), n_jobs, labels
        )

    def marginals(self, tokens: Tokens, n_jobs: int | None) -> np.ndarray:
        free, n_tags = self.weights.transitions, len(self.tags)

        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            found = marginals(scores, self.strict_transitions, offsets)
            if (has_no_path := ~found.any(axis=1)).any():
                found[has_no_path] = marginals(scores, free, offsets)[has_no_path]
            if self.has_span_ends:
                found[:, self.tags_of_states[n_tags:]] += found[:, n_tags:]
            return found[:, :n_tags]

        return self._decode(tokens, decode, np.empty((tokens.words.n_tokens, n_tags)), n_jobs)

    def feature_matrix(self, tokens: Tokens) -> csr_array:
        """Return tokens × features."""
        names, n_sentences = self.weights.names, len(tokens.sentences)
        found = (block.finder(tokens, names.lookup) for block in self._prepared_blocks)
        first, *others = (find(0, n_sentences).matrix(len(names)) for find in found)
        return sum(others, first).astype(float)

    def in_words(self, feature: int) -> str:
        """Say what a feature means. One that no block can put better keeps its name."""
        name = self.weights.names.tokens[feature]
        return next(filter(None, (block.in_words(name) for block in self.blocks)), name)

    @derived
    def tags_of_states(self) -> np.ndarray:
        return tags_of_states(self.tags) if self.has_span_ends else np.arange(len(self.tags))

    @derived
    def _valid_transitions(self) -> np.ndarray:
        if self.has_span_ends:
            return np.where(allowed_steps(self.tags), self.weights.transitions, FORBIDDEN)
        return constrained(self.weights.transitions, self.tags, self.scheme)

    @derived
    def strict_transitions(self) -> np.ndarray:
        """A forbidden step is impossible here, and not just costly."""
        return np.where(self._valid_transitions == FORBIDDEN, -np.inf, self._valid_transitions)

    @derived
    def _dense_weights(self) -> np.ndarray | None:
        """The weights as `FeatureIds.scores` takes them, unless they would be too many."""
        table = self.weights.features
        if table.shape[0] * table.shape[1] > _MOST_DENSE_WEIGHTS:
            return None
        zeros = csr_array((1, table.shape[1]), dtype=np.float32)
        return vstack([table.astype(np.float32), zeros], "csr").toarray()

    @derived
    def _prepared_blocks(self) -> list[Block]:
        return [block.prepared(self.words, self.weights.names.lookup) for block in self.blocks]

    def _decode(
        self,
        tokens: Tokens,
        decode: Callable[[np.ndarray, np.ndarray], np.ndarray],
        result: np.ndarray,
        n_jobs: int | None,
        labels: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fill ``result`` with ``decode(scores, offsets)``, for a bounded batch at a time."""
        if not len(result):
            return result
        number = self.weights.names.lookup
        find, *others = (block.finder(tokens, number) for block in self._prepared_blocks)

        def run(first: int, stop: int) -> None:
            scores = self._scores(find(first, stop))
            for find_more in others:
                scores += self._scores(find_more(first, stop))
            offsets = tokens.offsets[first : stop + 1]
            rows = slice(offsets[0], offsets[-1])
            if labels is not None:
                given = labels[rows, np.newaxis]
                scores[(given >= 0) & (given != self.tags_of_states)] = -np.inf
            result[rows] = decode(scores, offsets - offsets[0])

        tokens.in_batches(run, min(_TOKENS_AT_ONCE, _SCORES_AT_ONCE // len(self.tags)), n_jobs)
        return result

    def _scores(self, features: FeatureIds | FeatureValues) -> np.ndarray:
        """Add up the weights of each token's features, for each tag."""
        names, table, _ = self.weights
        if isinstance(features, FeatureIds) and self._dense_weights is not None:
            return features.scores(self._dense_weights)
        return (features.matrix(len(names)) @ table).toarray()


@get_ready.register
def _get_crf_ready(model: CRFModel) -> None:
    work_out(model, "_dense_weights")
    work_out(model, "_prepared_blocks")
