"""What stays fixed while Baum-Welch runs.

Labelled counts, ``k`` and the spelling model's guesses all become one set of fixed counts.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import offsets_of
from skseq._hmm import emissions
from skseq._hmm.constraints import allowed_transitions
from skseq._hmm.counts import list_events
from skseq._hmm.emissions import by_entry, make_lexicon, only_unknown, with_values
from skseq._hmm.lattice import Batch
from skseq._hmm.model import NO_GUESSES, NO_LABELS
from skseq._hmm.settings import DEFAULT_K
from skseq._hmm.spelling import Speller
from skseq._hmm.spelling_features import N_SHAPES
from skseq._hmm.supervision import UNLABELLED, Supervision
from skseq._validation import check_dense_size

# By default all unlabelled tokens together count for this many labelled ones. Given more say, EM
# drifts from the tags towards whatever classes fit the words best.
_UNLABELLED_TOKENS = 500


class Tally(NamedTuple):
    """Counts: of transitions, laid out as the matrix is, and of each entry of the lexicon."""

    transitions: np.ndarray
    entries: np.ndarray


class Problem:
    """The sentences to explain, the parameters that may be non-zero, and the fixed counts."""

    def __init__(
        self, told: Supervision, k: float, spelling: bool, end_state: bool, weight: float | None
    ) -> None:
        self.told, self.k, self.end_state = told, k, end_state
        n_words, n_tags = len(told.words), len(told.tags)
        self.frequency = np.bincount(told.word_ids, minlength=n_words)
        self.allowed = allowed_transitions(told.tags.tokens, end_state)
        if told.init is not None:
            self.allowed &= told.init.matrix > 0
        self.pattern = _possible_entries(told)
        self.entry_words = by_entry(self.pattern, np.arange(n_words))
        self.layout = make_lexicon(
            emissions.with_unknown_row(self.pattern), only_unknown(n_words), np.zeros(n_tags)
        )

        labels = told.labels.copy()
        marked = np.flatnonzero(labels != UNLABELLED)
        if len(marked):  # A label that the dictionary or init rules out says nothing usable.
            labels[marked[self.pattern[told.word_ids[marked], labels[marked]] == 0]] = UNLABELLED
        lengths = np.diff(told.offsets)
        is_open = np.diff(offsets_of(labels == UNLABELLED)[told.offsets]) > 0
        self.sentence_ids, tokens = np.flatnonzero(is_open), is_open.repeat(lengths)
        clamps = labels[tokens] if (labels[tokens] >= 0).any() else NO_LABELS
        self.batch = Batch(told.word_ids[tokens], offsets_of(lengths[is_open]), NO_GUESSES, clamps)

        n_labelled = int((labels != UNLABELLED).sum())
        n_unlabelled = len(labels) - n_labelled
        if weight is None:
            weight = min(1, _UNLABELLED_TOKENS / max(1, n_unlabelled)) if n_labelled else 1.0
        self.weight = weight
        self.n_tokens = n_labelled + weight * n_unlabelled

        self.labelled = self._count(labels, np.ones(len(lengths)))
        # The E-step counts the labels of partly labelled sentences too, at the unlabelled weight.
        self.recounted = self._count(labels, is_open * min(weight, 1.0))
        self.prior, self.unknown = np.full(self.pattern.nnz, k), np.zeros((N_SHAPES, n_tags))
        self.unknown[0] = k
        self.is_spelled = spelling and n_labelled > 0
        if self.is_spelled:
            self._add_spelling()
        self.fixed = Tally(
            self.labelled.transitions - self.recounted.transitions + k * self.allowed,
            np.maximum(self.labelled.entries - self.recounted.entries + self.prior, 0),
        )

    def _count(self, labels: np.ndarray, weights: np.ndarray) -> Tally:
        told, n_tags = self.told, len(self.told.tags)
        tally = Tally(np.zeros(self.allowed.shape), np.zeros(self.pattern.nnz))
        if not weights.any() or (labels == UNLABELLED).all():
            return tally
        events = list_events(told.word_ids, labels, told.offsets, weights, 1, False)
        events = events.where(events.tag != UNLABELLED)
        pairs = events.where(events.previous_tag != UNLABELLED).transitions(n_tags)
        word_tag = events.emissions(len(told.words), n_tags)
        return Tally(pairs.toarray() * self.allowed, self.at_entries(word_tag))

    def at_entries(self, matrix: csr_array) -> np.ndarray:
        return matrix[self.entry_words, self.pattern.indices]

    def sparse(self, entries: np.ndarray) -> csr_array:
        """Counts by entry as words × tags."""
        matrix = with_values(self.pattern, entries).copy()
        matrix.eliminate_zeros()
        return matrix

    def mostly_initial(self) -> np.ndarray:
        told = self.told
        firsts = told.word_ids[told.offsets[:-1][np.diff(told.offsets) > 0]]
        return 2 * np.bincount(firsts, minlength=len(told.words)) > self.frequency

    def _add_spelling(self) -> None:
        """Smooth emissions as `HMMTagger` does, in place of add-k."""
        counts, spellings = self.sparse(self.labelled.entries), self.told.words.as_corpus()
        speller = Speller(spellings, counts, self.mostly_initial())
        guesses, shapes = speller.guess_vocabulary(spellings, self.mostly_initial())
        is_new = counts.sum(axis=1) == 0
        self.unknown = emissions.unknown_counts(counts, shapes, is_new, speller.prior)
        blended = emissions.spelled_counts(counts, guesses)
        blended = self.at_entries(
            emissions.narrowed(blended, self.told.dictionary, emissions.LISTED_COUNT)
        )
        # Words with no label share as much as the unknown word has, by their frequency.
        share = np.maximum(self.frequency, 1) * is_new
        scale = np.where(is_new, self.unknown.sum() * share / max(share.sum(), 1), 1)
        has_no_label = (counts.sum(axis=0) == 0)[self.pattern.indices]
        blended += has_no_label * DEFAULT_K / len(self.told.tags)
        self.prior = blended * scale[self.entry_words] - self.labelled.entries


def _possible_entries(told: Supervision) -> csr_array:
    """Ones at each (word, tag) that neither the dictionary nor the given parameters rule out."""
    n_words, n_tags = told.dictionary.shape
    # EM holds several arrays of this size at once.
    check_dense_size((4, n_words, n_tags), "Use fewer states, or merge rare words beforehand.")
    possible = told.dictionary.astype(bool).toarray()
    possible[~possible.any(axis=1)] = True
    if told.init is not None:
        n_given = len(told.init.words)
        possible[:n_given] &= told.init.emissions.toarray() > 0
        possible[n_given:] &= told.init.leftover() > 0
    tags = np.broadcast_to(np.arange(n_tags, dtype=np.int32), possible.shape)[possible]
    starts = offsets_of(possible.sum(axis=1)).astype(np.int32)
    return csr_array((np.ones(len(tags)), tags, starts), possible.shape)
