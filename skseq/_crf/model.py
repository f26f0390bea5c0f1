"""A fitted CRF: from sentences to scores, and from scores to tags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from skseq._chain import best_tags, marginals
from skseq._corpus import Corpus, Vocabulary
from skseq._crf.feature_ids import FeatureIds
from skseq._crf.features import KnownWords, built_in_ids, class_ids, extra_columns, read_columns
from skseq._crf.own_features import FeatureFunction, own_matrix
from skseq._crf.span_ends import allowed_steps, tags_of_states
from skseq._immutable import derived
from skseq._tagger import Tokens
from skseq._valid_paths import FORBIDDEN, constrained
from skseq._word_classes import WordClasses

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
    """All that `CRFTagger` has learned. With no ``function``, it reads these extra ``columns``."""

    words: Vocabulary
    tags: Vocabulary
    function: FeatureFunction | None
    columns: tuple[Any, ...]
    weights: Weights
    scheme: str | None
    has_span_ends: bool  # Whether the weights are for the states of ``span_ends``, not for tags.
    classes: WordClasses | None

    def best_tags(self, tokens: Tokens, labels: np.ndarray | None = None) -> np.ndarray:
        """Return the best tags that agree with ``labels``, wherever those are not negative."""

        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            return self._tags_of_states[best_tags(scores, self._valid_transitions, offsets)]

        return self._decode(tokens, decode, np.empty(tokens.words.n_tokens, np.int32), labels)

    def marginals(self, tokens: Tokens) -> np.ndarray:
        free, n_tags = self.weights.transitions, len(self.tags)

        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            found = marginals(scores, self._strict_transitions, offsets)
            if (has_no_path := ~found.any(axis=1)).any():
                found[has_no_path] = marginals(scores, free, offsets)[has_no_path]
            if self.has_span_ends:
                found[:, self._tags_of_states[n_tags:]] += found[:, n_tags:]
            return found[:, :n_tags]

        return self._decode(tokens, decode, np.empty((tokens.words.n_tokens, n_tags)))

    @derived
    def _tags_of_states(self) -> np.ndarray:
        return tags_of_states(self.tags) if self.has_span_ends else np.arange(len(self.tags))

    @derived
    def _valid_transitions(self) -> np.ndarray:
        if self.has_span_ends:
            return np.where(allowed_steps(self.tags), self.weights.transitions, FORBIDDEN)
        return constrained(self.weights.transitions, self.tags, self.scheme)

    @derived
    def _strict_transitions(self) -> np.ndarray:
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
    def _known_words(self) -> KnownWords:
        return KnownWords(self.words, self.weights.names.lookup)

    def _decode(
        self,
        tokens: Tokens,
        decode: Callable[[np.ndarray, np.ndarray], np.ndarray],
        result: np.ndarray,
        labels: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fill ``result`` with ``decode(scores, offsets)``, for a bounded batch at a time."""
        columns = [tokens.words, *self._extra_columns(tokens.sentences)] if len(result) else []
        lookup = self.weights.names.lookup
        size = min(_TOKENS_AT_ONCE, _SCORES_AT_ONCE // len(self.tags))
        for first, stop in tokens.batches(size):
            part = [column.part(first, stop) for column in columns]
            if self.function is not None:
                scores = self._own_scores(self.function, tokens.sentences[first:stop], first)
            elif self.columns:
                scores = self._scores(built_in_ids(part, lookup))
            else:
                scores = self._scores(self._known_words.feature_ids(part[0]))
            if self.classes is not None:
                scores += self._scores(class_ids(self.classes, part[0], lookup))
            offsets = tokens.offsets[first : stop + 1]
            rows = slice(offsets[0], offsets[-1])
            if labels is not None:
                given = labels[rows, np.newaxis]
                scores[(given >= 0) & (given != self._tags_of_states)] = -np.inf
            result[rows] = decode(scores, offsets - offsets[0])
        return result

    def _scores(self, ids: FeatureIds) -> np.ndarray:
        """Add up the weights of each token's features, for each tag."""
        names, table, _ = self.weights
        if self._dense_weights is None:
            return (ids.matrix(len(names)) @ table).toarray()
        return ids.scores(self._dense_weights)

    def _own_scores(self, function: FeatureFunction, sentences: Any, first: int) -> np.ndarray:
        names, table, _ = self.weights
        features = own_matrix(function, sentences, names.lookup, first)
        features.resize(features.shape[0], len(names))
        return (features @ table).toarray()

    def _extra_columns(self, sentences: list[Sequence[Any]]) -> list[Corpus]:
        if self.columns and (missing := set(self.columns) - set(extra_columns(sentences))):
            raise ValueError(
                f"This CRFTagger was fitted on tokens with extra columns, but the tokens of X have "
                f"no column {min(missing, key=str)!r}. Give them the same columns."
            )
        return read_columns(sentences, self.columns)
