"""A fitted HMM's tables, and the questions that they answer about a corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from skseq._corpus import Corpus, Vocabulary
from skseq._hmm.context import Context
from skseq._hmm.emissions import Lexicon, unknown_scale
from skseq._hmm.forward_backward import sum_paths
from skseq._hmm.lanes import aligned
from skseq._hmm.lattice import Batch, Beam
from skseq._hmm.spelling import Guesses, Speller
from skseq._hmm.spelling_kernels import number_unknown
from skseq._hmm.transitions import Transitions, plain_transitions
from skseq._hmm.viterbi import best_paths, n_best_paths
from skseq._jit import in_threads

NO_GUESSES = Guesses(
    np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.uint8)
)
NO_LABELS = np.zeros(0, np.int32)
# Sums and n-best lists are exact unless a position has more states than this.
EXACT_STATES = 400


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
    def _unknown_scale(self) -> np.ndarray:
        return unknown_scale(self.lexicon, self.unknown)

    @cached_property
    def viterbi_tables(self) -> tuple[Transitions, Lexicon, Context | None]:
        """A plain model's logarithms are taken once; a context's, arc by arc."""
        if self.context is not None:
            return Transitions(self.matrix), self.lexicon, self.context
        with np.errstate(divide="ignore"):
            logs = {
                name: np.log(getattr(self.lexicon, name)) for name in ("probabilities", "floor")
            }
        return plain_transitions(self.matrix), self.lexicon._replace(**logs), None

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
                guesses = self.speller.guess(corpus, tokens, is_initial, self._unknown_scale)
        return Batch(words, corpus.offsets, guesses, NO_LABELS)

    def best_paths(
        self, corpus: Corpus, beam: float, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each token's tag on its sentence's best path, and each path's log joint."""
        tags, log_joints = np.empty(corpus.n_tokens, np.int32), np.empty(corpus.n_sentences)

        def run(batch: Batch, tokens: slice, sentences: slice) -> None:
            best_paths(
                *self.viterbi_tables, batch, Beam(beam, 0), tags[tokens], log_joints[sentences]
            )

        self._in_threads(run, corpus, n_jobs)
        return tags, log_joints

    def n_best_paths(
        self, corpus: Corpus, n_best: int, beam: float, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Tags as ranks × tokens, and log joints as ranks × sentences: -inf past the last path."""

        def run(batch: Batch, tokens: slice, sentences: slice) -> tuple[np.ndarray, np.ndarray]:
            tags = np.zeros((n_best, len(batch.words)), np.int32)
            log_joints = np.full((n_best, len(batch.offsets) - 1), -np.inf)
            n_best_paths(*self.viterbi_tables, batch, Beam(beam, EXACT_STATES), tags, log_joints)
            return tags, log_joints

        tags, log_joints = map(np.hstack, zip(*self._in_threads(run, corpus, n_jobs)))
        return tags, log_joints

    def sum_paths(
        self, corpus: Corpus, beam: float, n_jobs: int | None, posteriors: np.ndarray | None = None
    ) -> np.ndarray:
        """Each sentence's log-likelihood. Posteriors go to a zeroed tokens × tags array, if any."""
        log_likelihoods = np.empty(corpus.n_sentences)

        def run(batch: Batch, tokens: slice, sentences: slice) -> None:
            outputs = log_likelihoods[sentences], None if posteriors is None else posteriors[tokens]
            sum_paths(*self.sum_tables, batch, Beam(beam, EXACT_STATES), *outputs, None)

        self._in_threads(run, corpus, n_jobs)
        return log_likelihoods

    def _in_threads(
        self, run: Callable[[Batch, slice, slice], Any], corpus: Corpus, n_jobs: int | None
    ) -> list[Any]:
        def task(first: int, stop: int) -> Any:
            tokens = slice(corpus.offsets[first], corpus.offsets[stop])
            return run(self.batch(corpus.part(first, stop)), tokens, slice(first, stop))

        return in_threads(task, corpus.offsets, n_jobs)
