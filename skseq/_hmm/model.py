"""A fitted HMM's tables, and the questions that they answer about a corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from skseq._corpus import Corpus, Vocabulary
from skseq._hmm.context import Context
from skseq._hmm.emissions import Lexicon, unknown_by_shape
from skseq._hmm.forward_backward import sum_paths
from skseq._hmm.lattice import Batch, Beam
from skseq._hmm.n_best import n_best_paths
from skseq._hmm.plain_viterbi import LogMatrix, log_matrix
from skseq._hmm.spelling import Guesses, Speller
from skseq._hmm.spelling_features import number_unknown
from skseq._hmm.viterbi import best_paths
from skseq._native.simd import aligned
from skseq._native.threads import in_threads

NO_GUESSES = Guesses(
    np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.uint8)
)
NO_LABELS = np.zeros(0, np.int32)
# Sums and n-best lists are exact unless a position has more states than this.
EXACT_STATES = 400

Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Model:
    """Everything that decoding reads. ``unknown`` counts unknown words, as shapes × tags."""

    vocabulary: Vocabulary
    matrix: np.ndarray  # P(tag | previous tag): the last row is the start, the last column the end.
    lexicon: Lexicon
    end_state: bool
    context: Context | None = None
    speller: Speller | None = None
    unknown: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    @cached_property
    def unknown_tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The unknown word's counts, kept above zero, and its emissions."""
        return np.maximum(self.unknown, 1e-200), unknown_by_shape(self.lexicon, self.unknown)

    @cached_property
    def viterbi_tables(self) -> tuple[LogMatrix | None, Lexicon, Context | None]:
        """A plain model's logarithms are taken once; a context's, arc by arc."""
        if self.context is not None:
            return None, self.lexicon, self.context
        with np.errstate(divide="ignore"):
            entries, floor = np.log(self.lexicon.probabilities), np.log(self.lexicon.floor)
        return (
            log_matrix(self.matrix),
            self.lexicon._replace(probabilities=entries, floor=floor),
            None,
        )

    @cached_property
    def sum_tables(self) -> tuple[np.ndarray, Lexicon, Context | None]:
        matrix = aligned(self.matrix) if self.context is None else self.matrix
        return matrix, self.lexicon, self.context

    @property
    def n_tags(self) -> int:
        return len(self.lexicon.floor) - 1

    def batch(self, corpus: Corpus) -> Batch:
        """Look the words up, and guess at the unknown ones."""
        words, guesses = self.vocabulary.lookup(corpus), NO_GUESSES
        if self.speller is not None:
            tokens, is_initial = number_unknown(words, corpus.offsets, corpus.text, corpus.starts)
            if len(tokens):
                guesses = self.speller.guess(corpus, tokens, is_initial, self.unknown_tables)
        return Batch(words, corpus.offsets, guesses, NO_LABELS)

    def best_paths(self, corpus: Corpus, beam: float, n_jobs: int | None) -> Arrays:
        """Each token's tag on its sentence's best path, and each path's log joint."""

        def run(part: Corpus) -> Arrays:
            results = np.empty(part.n_tokens, np.int32), np.empty(part.n_sentences)
            best_paths(*self.viterbi_tables, self.batch(part), Beam(beam, 0), *results)
            return results

        return _in_parts(run, corpus, n_jobs)

    def n_best_paths(self, corpus: Corpus, n_best: int, beam: float, n_jobs: int | None) -> Arrays:
        """Tags as ranks × tokens, and log joints as ranks × sentences: -inf past the last path."""

        def run(part: Corpus) -> Arrays:
            tags = np.zeros((n_best, part.n_tokens), np.int32)
            results = tags, np.full((n_best, part.n_sentences), -np.inf)
            n_best_paths(*self.viterbi_tables, self.batch(part), Beam(beam, EXACT_STATES), *results)
            return results

        return _in_parts(run, corpus, n_jobs)

    def sum_paths(
        self, corpus: Corpus, beam: float, n_jobs: int | None, posteriors: np.ndarray | None = None
    ) -> np.ndarray:
        """Each sentence's log-likelihood. Posteriors go to a zeroed tokens × tags array, if any."""
        log_likelihoods, offsets = np.empty(corpus.n_sentences), corpus.offsets

        def run(first: int, stop: int) -> None:
            batch, wide = self.batch(corpus.part(first, stop)), Beam(beam, EXACT_STATES)
            rows = None if posteriors is None else posteriors[offsets[first] : offsets[stop]]
            sum_paths(*self.sum_tables, batch, wide, log_likelihoods[first:stop], rows, None)

        in_threads(run, offsets, n_jobs)
        return log_likelihoods


def _in_parts(run: Callable[[Corpus], Arrays], corpus: Corpus, n_jobs: int | None) -> Arrays:
    if n_jobs is None or n_jobs == 1:  # The microseconds count when there is one sentence.
        return run(corpus)
    parts = in_threads(lambda *ends: run(corpus.part(*ends)), corpus.offsets, n_jobs)
    return parts[0] if len(parts) == 1 else tuple(map(np.hstack, zip(*parts)))
