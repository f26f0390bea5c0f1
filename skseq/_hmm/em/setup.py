"""What stays fixed while Baum-Welch runs: the sentences, the zeros, and the counts to add.

Labelled counts, ``k`` and the spelling model's guesses all become one set of fixed counts.

Each word has an entry for nearly every state, so an array by entry is the largest thing here.
Few are kept, and work on them is done in place or a block at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import by_entry, with_unknown_row, with_values
from skseq._corpus import offsets_of
from skseq._hmm.decoding.lattice import NO_LABELS, Batch
from skseq._hmm.em.supervision import Supervision
from skseq._hmm.settings import DEFAULT_K, SpellingRecipe
from skseq._hmm.spelling.features import N_SHAPES
from skseq._hmm.spelling.model import NO_GUESSES, SpellingModel
from skseq._hmm.tables import EmissionTable
from skseq._hmm.training.counts import list_events
from skseq._hmm.training.emissions import spelled_emissions
from skseq._hmm.training.transitions import possible_transitions, transition_outcomes
from skseq._tagger.labels import UNLABELLED

# By default all unlabelled tokens together count for this many labelled ones. Given more say, EM
# drifts from the tags towards whatever classes fit the words best.
_UNLABELLED_TOKENS = 500
_ENTRIES_A_BLOCK = 1 << 15


class SoftCounts(NamedTuple):
    """Counts of the transitions, laid out as their matrix is, and of the emission entries."""

    transitions: np.ndarray
    entries: np.ndarray


class LabelCounts(NamedTuple):
    """The same for labelled tokens, which fill few entries."""

    transitions: np.ndarray
    emissions: csr_array  # Words × tags.


class EMSetup:
    """The sentences to explain, the parameters that may be non-zero, and the fixed counts."""

    def __init__(
        self,
        given: Supervision,
        k: float,
        spelling: bool,
        end_state: bool,
        weight: float | None,
        held: frozenset[str],
    ) -> None:
        self.given, self.k, self.end_state, self.held = given, k, end_state, held
        self.frequency = np.bincount(given.word_ids, minlength=len(given.words))
        self.allowed = transition_outcomes(possible_transitions(given.tags, None), end_state)
        if given.init is not None:
            self.allowed[given.rows] &= given.init.transitions[given.rows] > 0
        self.layout = _possible_entries(given)

        labels = given.labels.copy()
        marked = np.flatnonzero(labels != UNLABELLED)
        # A label that the dictionary or init rules out says nothing usable.
        labels[marked[self._entries_of(given.word_ids[marked], labels[marked]) < 0]] = UNLABELLED
        lengths = np.diff(given.offsets)
        is_open = np.diff(offsets_of(labels == UNLABELLED)[given.offsets]) > 0
        self.sentence_ids, tokens = np.flatnonzero(is_open), is_open.repeat(lengths)
        clamps = labels[tokens] if (labels[tokens] >= 0).any() else NO_LABELS
        self.batch = Batch(given.word_ids[tokens], offsets_of(lengths[is_open]), NO_GUESSES, clamps)

        n_labelled = int((labels != UNLABELLED).sum())
        n_unlabelled = len(labels) - n_labelled
        if weight is None:
            weight = min(1, _UNLABELLED_TOKENS / max(1, n_unlabelled)) if n_labelled else 1.0
        self.weight = weight
        self.n_tokens = n_labelled + weight * n_unlabelled

        self.labelled = self._count(labels, np.ones(len(lengths)))
        # The E-step counts the labels of partly labelled sentences too, at the unlabelled weight.
        self.recounted = self._count(labels, is_open * min(weight, 1.0))
        self.spelling: SpellingModel | None = None
        self.unknown = np.zeros((N_SHAPES, len(given.tags)))
        if spelling and n_labelled:
            entries = self._spelled_counts()
        else:
            self.unknown[0] = k
            entries = np.full(len(self.layout.tags), k)
            self.add_at_entries(entries, self.labelled.emissions)
        self.add_at_entries(entries, -self.recounted.emissions)
        transitions = self.labelled.transitions - self.recounted.transitions + k * self.allowed
        self.fixed = SoftCounts(transitions, np.maximum(entries, 0, out=entries))

    def blocks(self) -> Iterator[slice]:
        """Runs of the words' entries, which is all of them but the boundary's."""
        n_entries = len(self.layout.tags) - 1
        for first in range(0, n_entries, _ENTRIES_A_BLOCK):
            yield slice(first, min(first + _ENTRIES_A_BLOCK, n_entries))

    def words_of(self, block: slice) -> np.ndarray:
        entries = np.arange(block.start, block.stop, dtype=np.int32)
        return self.layout.starts.searchsorted(entries, "right") - 1

    def as_table(self, entries: np.ndarray) -> csr_array:
        """A view of values by entry as words × tags."""
        shape = len(self.given.words), len(self.given.tags)
        return csr_array((entries[:-1], self.layout.tags[:-1], self.layout.starts[:-2]), shape)

    def add_at_entries(self, entries: np.ndarray, table: csr_array) -> None:
        """Add a table of words × tags to values by entry, leaving out the cells that have none."""
        places = self._entries_of(by_entry(table, np.arange(table.shape[0])), table.indices)
        entries[places[places >= 0]] += table.data[places >= 0]

    def mostly_initial(self) -> np.ndarray:
        """Whether each word opens a sentence more often than not."""
        given = self.given
        firsts = given.word_ids[given.offsets[:-1][np.diff(given.offsets) > 0]]
        return 2 * np.bincount(firsts, minlength=len(given.words)) > self.frequency

    def _entries_of(self, words: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The entry of each of these pairs, or -1."""
        if not len(words):
            return np.zeros(0, np.int32)
        numbers = self.as_table(np.arange(1, len(self.layout.tags) + 1, dtype=np.int32))
        return numbers[words, tags] - 1

    def _count(self, labels: np.ndarray, weights: np.ndarray) -> LabelCounts:
        given, shape = self.given, (len(self.given.words), len(self.given.tags))
        if not weights.any() or (labels == UNLABELLED).all():
            return LabelCounts(np.zeros(self.allowed.shape), csr_array(shape))
        events = list_events(given.word_ids, labels, given.offsets, weights, 1, False)
        events = events.where(events.tag != UNLABELLED)
        pairs = events.where(events.previous_tag != UNLABELLED).transitions(len(given.tags))
        return LabelCounts(pairs.toarray() * self.allowed, events.emissions(*shape))

    def _spelled_counts(self) -> np.ndarray:
        """The labelled counts smoothed as `HMMTagger` does it, in place of add-k."""
        given, counts = self.given, self.labelled.emissions
        is_new = counts.sum(axis=1) == 0
        self.spelling, blended, _, self.unknown = spelled_emissions(
            SpellingRecipe(),
            given.words.as_corpus(),
            counts,
            self.mostly_initial(),
            -1,
            is_new,
            given.dictionary,
        )
        # Words with no label share as much as the unknown word has, by their frequency.
        share = np.maximum(self.frequency, 1) * is_new
        scale = np.where(is_new, self.unknown.sum() * share / max(share.sum(), 1), 1)
        entries = np.zeros(len(self.layout.tags))
        self.add_at_entries(entries, with_values(blended, blended.data * by_entry(blended, scale)))
        # A state with no label would otherwise never be reached.
        unlabelled_share = (counts.sum(axis=0) == 0) * DEFAULT_K / len(given.tags)
        if unlabelled_share.any():
            for block in self.blocks():
                entries[block] += (
                    unlabelled_share[self.layout.tags[block]] * scale[self.words_of(block)]
                )
        return entries


def _possible_entries(given: Supervision) -> EmissionTable:
    """An entry for each word and tag that neither the dictionary nor ``init`` rules out."""
    possible = given.dictionary.astype(bool).toarray()
    possible[~possible.any(axis=1)] = True
    if given.init is not None:
        n_listed = len(given.init.words)
        possible[:n_listed] &= given.init.emissions.astype(bool).toarray()
        possible[n_listed:] &= given.init.leftover() > 0
    tags = np.broadcast_to(np.arange(len(given.tags), dtype=np.int32), possible.shape)[possible]
    starts = offsets_of(possible.sum(axis=1)).astype(np.int32)
    pattern = csr_array((np.ones(len(tags), bool), tags, starts), possible.shape)
    layout = EmissionTable.from_rows(with_unknown_row(pattern), np.zeros(len(given.tags)))
    return layout._replace(probabilities=np.zeros(0))
