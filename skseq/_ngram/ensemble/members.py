"""Several language models, answering over one vocabulary: the union of theirs.

A member's ``<unk>`` stands for all that it does not know: the other members' words, and whatever
the union's own ``<unk>`` stands for. First the member is widened, so that ``<unk>`` holds a floor
for each *foreign* word, one that only the others' texts have. Then ``<unk>`` is shared out. So each
member's probabilities still sum to 1.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._corpus import offsets_of, ranges
from skseq._immutable import derived, work_out
from skseq._ngram.base import LanguageModel
from skseq._ngram.markers import START, UNK, new_symbols
from skseq._ngram.querying.sampling import pick
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._ngram.vocabulary import ModelVocabulary, add_either_way
from skseq._persistence.checks import check_stored
from skseq._persistence.ready import get_ready


@dataclass(frozen=True, eq=False)
class Member:
    """One model, which takes and gives the ids of the union."""

    narrow: LanguageModel
    n_foreign: int
    union: ModelVocabulary

    @derived
    def model(self) -> LanguageModel:
        return self.narrow._widened(self.n_foreign)

    @derived
    def n_unknown(self) -> float:
        """How many shares of ``<unk>`` stay with it, where each word that is lacked has one."""
        return self.union.n_cut + self._never_seen_shares()

    def _never_seen_shares(self) -> float:
        """One, unless the model has learned that unknown words are commoner than its floor.

        So it is with a text that had ``<unk>`` in it, or the ARPA file of a cut model. That outcome
        then loses no larger a part of its probability than the floor does.
        """
        own, unknown = self.narrow._vocabulary, np.array([UNK], np.uint32)
        if not self.n_foreign or not (before := self.narrow._probabilities(unknown)[0]):
            return 1.0
        kept = before / own.n_unknown * (1 - own.foreign_part(self.n_foreign))
        rest = self.model._probabilities(unknown)[0] - kept
        return max(1.0, kept / rest * (own.n_cut + self.n_foreign))

    @derived
    def own_ids(self) -> np.ndarray:
        ids = np.full(len(self.union.symbols), UNK, np.uint32)
        ids[self._union_ids] = np.arange(len(self._union_ids))
        return ids

    @derived
    def _union_ids(self) -> np.ndarray:
        return self.union.lookup(self.narrow._vocabulary.spellings).view(np.uint32)

    @derived
    def shares(self) -> np.ndarray:
        """Each symbol's share of the probability of the model's own id for it."""
        n_lacked = len(self.union.symbols) - len(self._union_ids)
        shares = np.where(self.own_ids == UNK, 1 / (n_lacked + self.n_unknown), 1.0)
        shares[UNK] *= self.n_unknown
        return shares

    @derived
    def needs_no_translation(self) -> bool:
        """So it is when all the members learned from one text and kept every word."""
        has_same_ids = np.array_equal(self.own_ids, np.arange(len(self.own_ids)))
        return has_same_ids and bool((self.shares == 1).all())

    @derived
    def _unknown(self) -> tuple[np.ndarray, np.ndarray]:
        """The symbols that share the model's ``<unk>``, and the running sums of their shares."""
        ids = np.flatnonzero(self.own_ids == UNK)
        return ids, self.shares[ids].cumsum()

    def _context(self, context: np.ndarray) -> np.ndarray:
        context = context[-MAX_ORDER:]
        context = context[max(np.flatnonzero(context == START), default=0) :]
        return self.own_ids.take(context)

    def probabilities(self, stream: np.ndarray) -> np.ndarray:
        if self.needs_no_translation:
            return self.model._probabilities(stream)
        return self.model._probabilities(self.own_ids.take(stream)) * self.shares.take(stream)

    def distribution(self, context: np.ndarray) -> np.ndarray:
        probs = self.model._distribution(self._context(context))
        return probs if self.needs_no_translation else probs.take(self.own_ids) * self.shares

    def nominees(
        self, contexts: list[np.ndarray], n: int, prefix: bytes
    ) -> tuple[np.ndarray, np.ndarray]:
        """The model's top words after each context, and the most that it gives any other."""
        ids, probs = np.zeros((len(contexts), n), np.int64), np.zeros((len(contexts), n))
        for row, context in enumerate(contexts):
            words, found = self.model._candidates(self.own_ids.take(context), n, prefix)
            if len(words) > n:
                best = np.argsort(found)[-n:]
                words, found = words[best], found[best]
            ids[row, : len(words)], probs[row, : len(words)] = words, found
        return np.where(probs > 0, self._union_ids[ids], UNK), probs.min(axis=1)

    def sampler(self, rng: Any) -> Callable[[np.ndarray], int]:
        quick_draw = self.model._sampler(1.0, rng, with_unknown=True)

        def draw(context: np.ndarray) -> int:
            own_context = self._context(context)
            word = quick_draw(own_context)
            if word is None:
                sums = self.model._distribution(own_context).cumsum()
                word = pick(sums, rng) if sums[-1] else UNK
            if word == UNK:
                ids, sums = self._unknown
                return int(ids[pick(sums, rng)])
            return int(self._union_ids[word])

        return draw


@dataclass(frozen=True, eq=False)
class AlignedMembers:
    """Fitted models that nobody else holds, so that none is fitted again under these ids."""

    models: tuple[LanguageModel, ...]
    stored_n_cut: int | None = None  # A file has the number of cut words, and not the words.
    stored_n_foreign: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if any(model._memory for model in self.models):
            raise ValueError("A member has a cache. Set cache=True on the outer mixture instead.")

    @derived
    def vocabulary(self) -> ModelVocabulary:
        return union_of([model._vocabulary for model in self.models], self.stored_n_cut)

    @derived
    def n_foreign(self) -> tuple[int, ...]:
        """For each member that lacks a word, how many words only the others have met."""
        union, owns = self.vocabulary, (model._vocabulary for model in self.models)
        return self.stored_n_foreign or tuple(
            union.n_seen - own.n_seen if len(own.symbols) < len(union.symbols) else 0
            for own in owns
        )

    def widened(self, n_foreign: int) -> AlignedMembers:
        """The same members, beside this many words that none of them has met."""
        n_cut = self.vocabulary.n_cut + n_foreign
        return AlignedMembers(self.models, n_cut, tuple(n + n_foreign for n in self.n_foreign))

    @derived
    def aligned(self) -> list[Member]:
        return [Member(*each, self.vocabulary) for each in zip(self.models, self.n_foreign)]

    def probabilities(self, stream: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each word in the stream."""
        return (member.probabilities(stream) for member in self.aligned)

    def distributions(self, context: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's probability of each symbol after a context."""
        return (member.distribution(context) for member in self.aligned)

    def samplers(self, rng: Any) -> list[Callable[[np.ndarray], int]]:
        """For each member, a way to draw any outcome, ``<unk>`` too."""
        return [member.sampler(rng) for member in self.aligned]

    def nominees(
        self, contexts: list[np.ndarray], n: int, prefix: bytes
    ) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """Pool each member's top ``n`` words after each beginning of a sentence.

        Returns a row of words for each, every member's probabilities for those, and the most that
        it gives any other word. Spare places in a row hold ``<unk>``, and so does the first.
        """
        tops, floors = zip(*(member.nominees(contexts, n, prefix) for member in self.aligned))
        ids = np.sort(np.concatenate([np.full((len(contexts), 1), UNK), *tops], axis=1))
        ids[:, 1:][ids[:, 1:] == ids[:, :-1]] = UNK
        ngrams, ends = _ngrams(contexts, ids)
        rows = [probs[ends] for probs in self.probabilities(ngrams)]
        bounds = []
        for member, floor, probs in zip(self.aligned, floors, rows):
            if len(member.model._vocabulary.symbols) < len(self.vocabulary.symbols):
                floor = np.maximum(floor, probs[:, 0] / member.n_unknown)
            bounds.append(floor)
        return ids, rows, bounds


@get_ready.register
def _get_members_ready(members: AlignedMembers) -> None:
    for member in members.aligned:
        get_ready(member.model._state)
        work_out(member, "needs_no_translation")
        work_out(member, "shares")


def _ngrams(contexts: list[np.ndarray], ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stream that has each word of ``ids`` after its row's context, and the words' places."""
    contexts = [context[-MAX_ORDER:] for context in contexts]
    lengths = np.array([len(context) for context in contexts])
    starts, sizes = (
        column.repeat(ids.shape[1]) for column in (offsets_of(lengths)[:-1], lengths + 1)
    )
    stream = np.concatenate(contexts).take(ranges(starts, sizes), mode="clip")
    ends = sizes.cumsum().reshape(ids.shape) - 1
    stream[ends] = ids
    return stream, ends


def union_of(vocabularies: Sequence[ModelVocabulary], n_cut: int | None = None) -> ModelVocabulary:
    """The words that any of them knows. Its cut words are the training words that none knows."""
    symbols, seen = new_symbols(), new_symbols()
    for vocabulary in vocabularies:
        add_either_way(symbols, vocabulary.symbols)
        add_either_way(seen, vocabulary.symbols)
        if vocabulary.seen is not None:
            add_either_way(seen, vocabulary.seen)
    if n_cut is None:
        # A model saved without its cut words still knows their number. The union has seen at
        # least as many words as that model has, and just as many if all had the same text.
        n_seen = max(len(seen), *(each.n_seen for each in vocabularies))
        n_cut = n_seen - len(symbols)
    return ModelVocabulary(symbols, any(each.is_open for each in vocabularies), n_cut, seen)


def stored_weights(state: Mapping[str, Any], name: str, n_models: int) -> np.ndarray:
    weights = check_stored(state, name, np.float64, (n_models,), 0, 1)
    if abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"its {name!r} does not sum to 1")
    return weights
