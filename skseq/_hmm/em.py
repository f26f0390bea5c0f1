"""Expectation-maximisation for a first-order HMM.

Labelled counts, ``k`` and the spelling model's guesses all enter as one set of fixed counts,
added in every M-step. Each iteration therefore raises

    weight · log P(unlabelled sentences) + Σ fixed count · log probability
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import check_dense_size, offsets_of
from skseq._hmm import emissions
from skseq._hmm.constraints import allowed_transitions
from skseq._hmm.counts import BOUNDARY, list_events
from skseq._hmm.emissions import Lexicon, by_entry, make_lexicon, only_unknown, with_values
from skseq._hmm.forward_backward import ExpectedCounts, sum_paths
from skseq._hmm.lanes import aligned
from skseq._hmm.lattice import Batch, Beam
from skseq._hmm.model import NO_GUESSES, NO_LABELS
from skseq._hmm.settings import DEFAULT_K, Settings
from skseq._hmm.smoothing import divide
from skseq._hmm.spelling import Speller
from skseq._hmm.spelling_features import N_SHAPES
from skseq._hmm.supervision import UNLABELLED, Supervision
from skseq._hmm.transitions import bigram_matrix
from skseq._jit import in_threads

# By default all unlabelled tokens together count for this many labelled ones. Given more say, EM
# drifts from the tags towards whatever classes fit the words best.
_UNLABELLED_TOKENS = 500


class Tables(NamedTuple):
    """Probabilities: the transition matrix, with the boundary last, and the emissions."""

    matrix: np.ndarray
    lexicon: Lexicon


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
            _with_unknown(self.pattern), only_unknown(n_words), np.zeros(n_tags)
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
        if weight is None:
            weight = (
                min(1, _UNLABELLED_TOKENS / max(1, len(labels) - n_labelled)) if n_labelled else 1.0
            )
        self.weight = weight
        self.n_tokens = n_labelled + weight * (len(labels) - n_labelled)

        self.labelled = self._count(labels, np.ones(len(lengths)))
        # The E-step counts the labels of partly labelled sentences too, at the unlabelled weight.
        self.recounted = self._count(labels, is_open * min(weight, 1.0))
        self.prior, self.unknown = np.full(self.pattern.nnz, k), np.zeros((N_SHAPES, n_tags))
        self.unknown[0] = k
        self.speller: Speller | None = None
        if spelling and n_labelled:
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
        return Tally(pairs.toarray() * self.allowed, self._at_entries(word_tag))

    def _at_entries(self, matrix: csr_array) -> np.ndarray:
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
        self.speller = Speller(spellings, counts, self.mostly_initial())
        guesses, shapes = self.speller.guess_vocabulary(spellings, self.mostly_initial())
        is_new = counts.sum(axis=1) == 0
        self.unknown = emissions.unknown_counts(counts, shapes, is_new, self.speller.prior)
        blended = emissions.spelled_counts(counts, guesses)
        blended = self._at_entries(
            emissions.narrowed(blended, self.told.dictionary, emissions.LISTED_COUNT)
        )
        # Words with no label share as much as the unknown word has, by their frequency.
        share = np.maximum(self.frequency, 1) * is_new
        scale = np.where(is_new, self.unknown.sum() * share / max(share.sum(), 1), 1)
        has_no_label = (counts.sum(axis=0) == 0)[self.pattern.indices]
        smoothed = (blended + has_no_label / len(self.told.tags) * DEFAULT_K) * scale[
            self.entry_words
        ]
        self.prior = smoothed - self.labelled.entries

    def start(self, random: np.random.RandomState) -> tuple[Tables, bool]:
        """The first parameters, and whether chance had a part in them."""
        told, tags = self.told, self.pattern.indices
        unknown = self.unknown.sum(axis=0)
        if told.init is not None:
            is_new = np.arange(len(told.words)) >= len(told.init.words)
            unknown = told.init.leftover() / (is_new.sum() + 1)
            given = told.init.emissions.copy()
            given.resize(*self.pattern.shape)
            entries = self._at_entries(given) + is_new[self.entry_words] * unknown[tags]
            transitions = told.init.matrix * self.allowed
        else:
            # Even when k is 0, EM must start with every sentence possible.
            unsmoothed = DEFAULT_K * (self.k == 0)
            transitions = self.labelled.transitions + (self.k + unsmoothed) * self.allowed
            entries = self.labelled.entries + self.prior + unsmoothed * (self.speller is None)
            if not self.labelled.entries.any():
                entries += divide(self.frequency, np.diff(self.pattern.indptr))[self.entry_words]

        is_twin = _twins(transitions, with_values(self.pattern, entries))
        if is_twin.any():  # EM could never tell these states apart.
            entries = entries * np.where(is_twin[tags], random.exponential(size=len(entries)), 1)
            noise = random.exponential(size=transitions.shape)
            transitions = transitions * np.where(is_twin | is_twin[:, None], noise, 1)
        return self._normalise(Tally(transitions, entries), unknown), bool(is_twin.any())

    def expect(self, tables: Tables, n_jobs: int | None) -> tuple[float, Tally]:
        """The E-step: the objective, and the weighted counts that the sentences would give."""
        batch, lexicon, size = self.batch, tables.lexicon, len(tables.matrix)
        log_likelihoods = np.empty(len(batch.offsets) - 1)

        def task(first: int, stop: int) -> ExpectedCounts:
            expected = ExpectedCounts(np.zeros(len(lexicon.tags)), aligned(np.zeros((size, size))))
            part = batch._replace(offsets=batch.offsets[first : stop + 1])
            outputs = log_likelihoods[first:stop], None, expected
            sum_paths(aligned(tables.matrix), lexicon, None, part, Beam(0.0, 0), *outputs)
            return expected

        total, *others = in_threads(task, batch.offsets, n_jobs)
        for other in others:
            for sums, more in zip(total, other):
                sums += more
        if not np.isfinite(log_likelihoods).all():
            raise ValueError(
                f"Sentence {self.sentence_ids[log_likelihoods.argmin()]} has no possible path "
                "under the starting parameters. Give its words and transitions some probability "
                "in init, or in each emission row leave some for the words that none lists."
            )
        objective = self.weight * log_likelihoods.sum() + (
            _log_dot(self.fixed.transitions, tables.matrix)
            + _log_dot(self.fixed.entries, lexicon.probabilities[:-1])
            + _log_dot(self.unknown.sum(axis=0), lexicon.floor[:-1])
        )
        transitions = self.weight * total.transitions[:, :size] * tables.matrix * self.allowed
        return float(objective), Tally(transitions, self.weight * total.entries[:-1])

    def maximise(self, expected: Tally) -> Tables:
        """The M-step: supervised estimation on the expected and the fixed counts."""
        counts = Tally(*map(np.add, expected, self.fixed))
        if not self.k:  # A state that nothing visits emits all its words alike.
            totals = np.bincount(self.pattern.indices, counts.entries, len(self.told.tags))
            if not totals.all():
                counts.entries[(totals == 0)[self.pattern.indices]] = 1
        return self._normalise(counts, self.unknown.sum(axis=0))

    def _normalise(self, counts: Tally, unknown: np.ndarray) -> Tables:
        previous, tag = np.nonzero(self.allowed)
        pair_counts = counts.transitions[previous, tag]
        matrix = bigram_matrix(Settings(k=0.0), previous, tag, pair_counts, self.allowed)
        if not self.end_state:
            matrix[:-1, BOUNDARY] = 1
        return Tables(
            matrix, self.layout.normalised(np.append(counts.entries, 1), np.append(unknown, 0))
        )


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


def _with_unknown(matrix: csr_array) -> csr_array:
    rows = matrix.data, matrix.indices, np.append(matrix.indptr, matrix.indptr[-1])
    return csr_array(rows, (matrix.shape[0] + 1, matrix.shape[1]))


def _twins(transitions: np.ndarray, word_tag: csr_array) -> np.ndarray:
    """Which states have the emissions of another, and its transitions in some order."""
    fingerprint = np.cos(np.arange(word_tag.shape[0])) @ word_tag
    signature = np.column_stack(
        [
            fingerprint,
            transitions[BOUNDARY, :-1],
            np.sort(transitions[:-1]),
            np.sort(transitions.T[:-1]),
        ]
    )
    _, kind, n_alike = np.unique(signature, axis=0, return_inverse=True, return_counts=True)
    return np.append(n_alike[kind.ravel()] > 1, False)


def _log_dot(counts: np.ndarray, probabilities: np.ndarray) -> float:
    """Σ count · log probability. Only a start from given parameters can have counted a zero."""
    if not counts.any():
        return 0.0
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    logs *= counts
    return float(logs.sum())
