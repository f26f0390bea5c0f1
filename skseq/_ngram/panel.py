"""Several language models, answering over one vocabulary: the union of theirs."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from skseq._ngram.kernels import UNK
from skseq._ngram.language_model import LanguageModel
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.text import new_lexicon, translation
from skseq._persistence.checks import check_stored


class Panel:
    """A member shares out its ``<unk>`` evenly among all that it does not know.

    Those are the other members' words and whatever the union's own ``<unk>`` stands for, so each
    member's probabilities still sum to 1.
    """

    def __init__(self, members: Sequence[LanguageModel]) -> None:
        # Fitting a member again would change the ids below under the kernels' feet. A shallow
        # copy is safe from that, since a fit replaces a model's state and never alters it.
        self._members = list(map(copy, members))
        theirs = [member._outcomes for member in members]
        lexicon, seen = new_lexicon(), new_lexicon()
        for outcomes in theirs:
            lexicon.add(outcomes.lexicon.as_corpus())
            seen.add(outcomes.seen.as_corpus())
        self.outcomes = Outcomes(lexicon, any(outcomes.is_open for outcomes in theirs), seen)
        self._ids = [translation(lexicon, outcomes.lexicon) for outcomes in theirs]
        self._shares = [self._share_out(ids == UNK) for ids in self._ids]

    @property
    def members(self) -> list[LanguageModel]:
        return list(map(copy, self._members))

    def _share_out(self, is_unknown: np.ndarray) -> np.ndarray:
        claims = is_unknown.astype(np.float64)
        claims[UNK] = self.outcomes.n_unknown
        return np.where(is_unknown, claims / claims.sum(), 1)

    def probabilities(self, stream: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each word in the stream."""
        for member, ids, shares in zip(self._members, self._ids, self._shares):
            yield member._probabilities(ids.take(stream)) * shares.take(stream)

    def distributions(self, context: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each word of the lexicon after a context."""
        for member, ids, shares in zip(self._members, self._ids, self._shares):
            yield member._distribution(ids[context]).take(ids) * shares


def stored_panel(state: Mapping[str, Any]) -> Panel:
    members = state.get("estimators")
    if not (
        isinstance(members, list)
        and members
        and all(
            isinstance(each, LanguageModel) and each.__sklearn_is_fitted__() for each in members
        )
    ):
        raise ValueError("its 'estimators' are not fitted language models")
    return Panel(members)


def stored_weights(state: Mapping[str, Any], name: str, panel: Panel) -> np.ndarray:
    weights = check_stored(state, name, np.float64, (len(panel.members),), 0, 1)
    if abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"its {name!r} does not sum to 1")
    return weights
