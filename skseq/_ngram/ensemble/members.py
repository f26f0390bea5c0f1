"""Several language models, answering over one vocabulary: the union of theirs.

A member shares out its ``<unk>`` evenly among all that it does not know. Those are the other
members' words and whatever the union's own ``<unk>`` stands for. So each member's probabilities
still sum to 1.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._immutable import derived
from skseq._ngram.base import LanguageModel
from skseq._ngram.markers import UNK, new_symbols, translation
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.checks import check_stored


@dataclass(frozen=True, eq=False)
class AlignedMembers:
    """Fitted models that nobody else holds, so that none is fitted again under these ids."""

    models: tuple[LanguageModel, ...]
    stored_n_cut: int | None = None  # A file has the number of cut words, and not the words.

    @derived
    def vocabulary(self) -> ModelVocabulary:
        return union_of([model._vocabulary for model in self.models], self.stored_n_cut)

    @derived
    def _alignments(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each member and each symbol of the union: the member's id, and its share of that."""
        alignments = []
        for model in self.models:
            ids = translation(self.vocabulary.spellings, model._vocabulary.symbols)
            shares = np.where(ids == UNK, unknown_share(model._vocabulary, self.vocabulary), 1.0)
            shares[UNK] *= self.vocabulary.n_unknown
            alignments.append((ids, shares))
        return alignments

    def probabilities(self, stream: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each word in the stream."""
        for model, (ids, shares) in zip(self.models, self._alignments):
            yield model._probabilities(ids.take(stream)) * shares.take(stream)

    def distributions(self, context: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each symbol after a context."""
        for model, (ids, shares) in zip(self.models, self._alignments):
            yield model._distribution(ids[context]).take(ids) * shares


def union_of(vocabularies: Sequence[ModelVocabulary], n_cut: int | None = None) -> ModelVocabulary:
    """The words that any of them knows. Its cut words are the training words that none knows."""
    symbols, seen = new_symbols(), new_symbols()
    for vocabulary in vocabularies:
        symbols.add(vocabulary.spellings)
        seen.add(vocabulary.spellings)
        if vocabulary.seen is not None:
            seen.add(vocabulary.seen.as_corpus())
    if n_cut is None:
        # A model saved without its cut words still knows their number. The union has seen at
        # least as many words as that model has, and just as many if all had the same text.
        n_seen = max(len(seen), *(len(each.symbols) + each.n_cut for each in vocabularies))
        n_cut = n_seen - len(symbols)
    return ModelVocabulary(symbols, any(each.is_open for each in vocabularies), n_cut, seen)


def unknown_share(member: ModelVocabulary, union: ModelVocabulary) -> float:
    """The part of a member's ``<unk>`` that goes to each word that it does not know."""
    return 1 / (len(union.symbols) - len(member.symbols) + union.n_unknown)


def stored_weights(state: Mapping[str, Any], name: str, n_models: int) -> np.ndarray:
    weights = check_stored(state, name, np.float64, (n_models,), 0, 1)
    if abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"its {name!r} does not sum to 1")
    return weights
