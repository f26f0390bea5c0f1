"""A CRF's weights for people to read: those of one sentence, and each tag's strongest."""

from functools import cache
from typing import Any

import numpy as np

from skseq._corpus import tokens_of
from skseq._crf.model import CRFModel
from skseq._crf.span_ends import states_of_tokens
from skseq._explain import ChainScoring, Parts, leads
from skseq._io.text_table import Table, Tabular
from skseq._tagger import Tokens

# A change may run through thousands of tokens, so features are listed only this far each way.
_NEAR = 2
_OTHER_PARTS = ("transitions", "words further off")  # A user's feature may have such a name.


class CRFScoring(ChainScoring):
    """The score is the sum of the weights of a tagging's features and transitions."""

    def __init__(self, model: CRFModel, tokens: Tokens) -> None:
        self._model, self._features = model, model.feature_matrix(tokens)
        self._words = tokens_of(tokens.words.spellings(np.arange(tokens.words.n_tokens)))
        self._in_words = cache(model.in_words)
        scores = (self._features @ model.weights.features).toarray()
        super().__init__(scores, model.strict_transitions)

    def parts(self, token: int, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> Parts:
        yield "transitions", self.lead_in_steps(changed, ours, theirs)
        near = range(max(token - _NEAR, changed.start), min(token + _NEAR + 1, changed.stop))
        for i in near:
            owner = "" if i == token else f" (of {self._words[i]!r})"
            row = slice(*self._features.indptr[i : i + 2])
            ids, values = self._features.indices[row], self._features.data[row]
            weights = self._model.weights.features[ids].toarray().astype(float)
            gains = values * (weights[:, ours[i]] - weights[:, theirs[i]])
            for feature, gain in zip(ids.tolist(), gains.tolist()):
                name = self._in_words(feature)
                yield (f"feature {name!r}" if name in _OTHER_PARTS else name) + owner, gain
        further = np.delete(
            leads(self.scores, changed, ours, theirs), np.array(near) - changed.start
        )
        yield "words further off", further.sum()

    def states_of(self, tags: np.ndarray) -> np.ndarray:
        if not self._model.has_span_ends:
            return tags
        return states_of_tokens(self._model.tags, tags, np.array([0, len(tags)]))

    def tags_of(self, states: np.ndarray) -> np.ndarray:
        return self._model.tags_of_states[states]


class TopFeatures(Tabular, dict[Any, list[tuple[str, float]]]):
    """A dict from each tag to its (feature, weight) pairs, which prints as a table."""

    def to_frame(self) -> Any:
        """Return a pandas data frame with the columns tag, feature and weight."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=["tag", "feature", "weight"])

    def _rows(self) -> list[tuple[Any, str, float]]:
        return [(tag, *pair) for tag, pairs in self.items() for pair in pairs]

    def _table(self) -> Table:
        rows = [[str(tag), name, f"{weight:+.2f}"] for tag, name, weight in self._rows()]
        return Table(["tag", "feature", "weight"], rows)


def top_features(model: CRFModel, n: int | None) -> TopFeatures:
    by_state, in_words, top = model.weights.features.tocsc(), cache(model.in_words), TopFeatures()
    for tag_id, tag in enumerate(model.tags):
        cells = by_state[:, np.flatnonzero(model.tags_of_states == tag_id)].tocoo()
        cells.eliminate_zeros()
        places = [""] if cells.shape[1] == 1 else [" (span goes on)", " (span ends)"]
        top[tag] = [
            (in_words(cells.row[i]) + places[cells.col[i]], float(cells.data[i]))
            for i in np.argsort(-cells.data, kind="stable")[:n]
        ]
    return top


def transition_weights(model: CRFModel) -> np.ndarray:
    """Tags × tags, with the edge last: the mean of the steps between their states, or -inf."""
    steps, size = model.strict_transitions, len(model.tags) + 1
    tags = np.append(model.tags_of_states, size - 1)
    cells = (tags[:, None] * size + tags)[steps > -np.inf]
    sums, counts = (np.bincount(cells, w, size * size) for w in (steps[steps > -np.inf], None))
    return np.where(counts > 0, sums / counts.clip(1), -np.inf).reshape(size, size)
