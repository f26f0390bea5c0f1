"""The questions that a model's tables answer about a corpus, asked from Python."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from skseq._corpus import Corpus
from skseq._hmm.decoding.contextual import ContextualModel
from skseq._hmm.decoding.dense import DenseModel, dense_in_logs
from skseq._hmm.decoding.forward_backward import ExpectedCounts, sum_paths
from skseq._hmm.decoding.lattice import Batch, Beam
from skseq._hmm.decoding.log_space import redo_in_logs
from skseq._hmm.decoding.n_best import n_best_paths
from skseq._hmm.decoding.viterbi import best_paths
from skseq._hmm.spelling.features import number_unknown
from skseq._hmm.spelling.model import NO_GUESSES
from skseq._hmm.tables import HMMTables
from skseq._immutable import derived
from skseq._native.jit import machine_code
from skseq._native.simd import aligned
from skseq._native.threads import in_threads

# Sums and n-best lists are exact unless a position has more states than this.
EXACT_STATES = 400
# The emission of a tag that the spelling model left out: possible, but too small to search for.
UNLIKELY = 1e-20

Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Decoder:
    """Hands the kernels the tables in the form that each needs, which is made on first use."""

    tables: HMMTables

    def __getstate__(self) -> dict[str, Any]:
        return {"tables": self.tables}

    @derived
    def plain(self) -> DenseModel | ContextualModel:
        tables = self.tables
        if tables.levels is None:
            return DenseModel(False, tables.emissions, aligned(tables.transitions))
        return ContextualModel(False, tables.emissions, tables.levels)

    @derived
    def in_logs(self) -> DenseModel | ContextualModel:
        tables = self.tables
        if tables.levels is None:
            return dense_in_logs(tables.emissions, tables.transitions)
        return ContextualModel(True, tables.emissions, tables.levels)

    @derived
    def unknown_word(self) -> tuple[np.ndarray, np.ndarray]:
        """Its counts, kept above zero, and its emissions. Both are shapes × tags."""
        counts = self.tables.unknown_counts
        return np.maximum(counts, 1e-200), self.tables.emissions.unknown_by_shape(counts)

    @derived
    def _faint(self) -> float:
        """How small an α may get before the scaled forward pass is in danger of losing it."""
        tables = self.tables
        least_transition = tables.transitions[:-1].min()
        if tables.levels is not None:
            least_transition *= tables.levels.trigrams.nodes["backoff"].min()
        if least_transition > 1e-60:
            return 0.0  # Any state is soon reached again from the leader, so no loss matters.
        emissions = tables.emissions
        parts = tables.transitions, emissions.probabilities, emissions.floor
        transition, entry, floor = (part.min(initial=1, where=part > 0) for part in parts)
        if transition * min(entry, floor) > 1e-200:
            return 1e-100
        return np.inf  # One step can take any α to zero.

    def beam(self, ratio: float, spare: int) -> Beam:
        return Beam(ratio / self.tables.caution, spare)

    def batch(self, corpus: Corpus) -> Batch:
        """Look the words up, and guess at the unknown ones."""
        spelling, guesses = self.tables.spelling, NO_GUESSES
        words = self.tables.words.lookup(corpus)
        if spelling is not None:
            tokens, is_initial = number_unknown(words, corpus.offsets, corpus.text, corpus.starts)
            if len(tokens):
                guesses = spelling.guess(corpus, tokens, is_initial, self.unknown_word)
        return Batch(words, np.ascontiguousarray(corpus.offsets, np.int64), guesses)

    def best_paths(
        self, corpus: Corpus, beam: float, n_jobs: int | None, labels: np.ndarray | None = None
    ) -> Arrays:
        """Each token's tag on the best path that has any ``labels``, and each path's log joint."""
        offsets = corpus.offsets
        tags, log_joints = np.empty(len(corpus.starts) - 1, np.int32), np.empty(len(offsets) - 1)
        narrow = self.beam(beam, 0)
        if len(offsets) == 2 and labels is None:  # The microseconds count for one sentence.
            self._viterbi(self.batch(corpus), narrow, tags, log_joints)
            return tags, log_joints

        def run(first: int, stop: int) -> None:
            tokens = slice(offsets[first], offsets[stop])
            batch = self.batch(corpus.part(first, stop))
            if labels is not None:
                batch = batch._replace(labels=labels[tokens], least_emission=UNLIKELY)
            self._viterbi(batch, narrow, tags[tokens], log_joints[first:stop])

        in_threads(run, offsets, n_jobs)
        return tags, log_joints

    @derived
    def _viterbi(self) -> Callable[..., None]:
        """The kernel for this model. `batch` always gives it arrays of the same types."""
        ids, offsets = np.zeros(0, np.int32), np.zeros(1, np.int64)
        example = Batch(ids, offsets, NO_GUESSES), Beam(0.0, 0), ids, np.zeros(0)
        return partial(machine_code(best_paths, self.in_logs, *example), self.in_logs)

    def n_best_paths(self, corpus: Corpus, n_best: int, beam: float, n_jobs: int | None) -> Arrays:
        """Tags as ranks × tokens, and log joints as ranks × sentences: -inf past the last path."""

        def run(part: Corpus) -> Arrays:
            tags = np.zeros((n_best, part.n_tokens), np.int32)
            results = tags, np.full((n_best, part.n_sentences), -np.inf)
            n_best_paths(self.in_logs, self.batch(part), self.beam(beam, EXACT_STATES), *results)
            return results

        return in_pieces(run, corpus, n_jobs)

    def log_likelihoods(
        self, corpus: Corpus, beam: float, n_jobs: int | None, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """Each sentence's log probability, over the taggings that have any ``labels`` given."""

        def run(first: int, stop: int) -> np.ndarray:
            batch = self.batch(corpus.part(first, stop))
            if labels is None:
                return self.sum_paths(batch, beam)
            return self._log_joints(
                batch, beam, labels[corpus.offsets[first] : corpus.offsets[stop]]
            )

        return np.concatenate(in_threads(run, corpus.offsets, n_jobs))

    def _log_joints(self, batch: Batch, beam: float, labels: np.ndarray) -> np.ndarray:
        tables = self.tables
        least = UNLIKELY if tables.doubt and tables.spelling is not None else 0.0
        log_joints = self.sum_paths(batch._replace(labels=labels, least_emission=least), beam)
        # What a dictionary rules out is not merely unlikely.
        listed = np.flatnonzero(np.isin(batch.words, tables.listed_words) & (labels >= 0))
        if len(listed):
            ruled_out = listed[tables.emissions.rows()[batch.words[listed], labels[listed]] == 0]
            log_joints[batch.offsets.searchsorted(ruled_out, "right") - 1] = -np.inf
        return log_joints

    def sum_paths(
        self,
        batch: Batch,
        beam: float,
        posteriors: np.ndarray | None = None,
        expected: ExpectedCounts | None = None,
    ) -> np.ndarray:
        """Each sentence's log-likelihood. The other results are added to the arrays given."""
        log_likelihoods, wide = np.empty(len(batch.offsets) - 1), self.beam(beam, EXACT_STATES)
        sum_paths(self.plain, batch, wide, self._faint, log_likelihoods, posteriors, expected)
        if np.isnan(log_likelihoods).any():
            redo_in_logs(self.in_logs, batch, wide, log_likelihoods, posteriors, expected)
        return log_likelihoods


def in_pieces(
    run: Callable[[Corpus], Arrays], corpus: Corpus, n_jobs: int | None, most_tokens: float = np.inf
) -> Arrays:
    """Run a task on parts of a corpus, and join each of its results along the last axis."""
    if len(corpus.offsets) <= 2:
        return run(corpus)
    parts = in_threads(lambda *ends: run(corpus.part(*ends)), corpus.offsets, n_jobs, most_tokens)
    return tuple(map(np.hstack, zip(*parts)))
