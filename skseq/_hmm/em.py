"""Expectation-maximisation for a first-order HMM. Each iteration raises

weight · log P(unlabelled sentences) + Σ fixed count · log probability
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._hmm.counts import BOUNDARY
from skseq._hmm.emissions import Lexicon, with_values
from skseq._hmm.forward_backward import ExpectedCounts, sum_paths
from skseq._hmm.lattice import Beam
from skseq._hmm.problem import Problem, Tally
from skseq._hmm.settings import DEFAULT_K, Settings
from skseq._hmm.smoothing import divide
from skseq._hmm.transitions import bigram_matrix
from skseq._native.simd import aligned
from skseq._native.threads import in_threads


class Tables(NamedTuple):
    """Probabilities: the transition matrix, with the boundary last, and the emissions."""

    matrix: np.ndarray
    lexicon: Lexicon


def start(problem: Problem, random: np.random.RandomState) -> tuple[Tables, bool]:
    """The first parameters, and whether chance had a part in them."""
    told, tags = problem.told, problem.pattern.indices
    unknown = problem.unknown.sum(axis=0)
    if told.init is not None:
        is_new = np.arange(len(told.words)) >= len(told.init.words)
        unknown = told.init.leftover() / (is_new.sum() + 1)
        given = told.init.emissions.copy()
        given.resize(*problem.pattern.shape)
        entries = problem.at_entries(given) + is_new[problem.entry_words] * unknown[tags]
        transitions = told.init.matrix * problem.allowed
    else:
        # Even when k is 0, EM must start with every sentence possible.
        unsmoothed = DEFAULT_K * (problem.k == 0)
        transitions = problem.labelled.transitions + (problem.k + unsmoothed) * problem.allowed
        entries = problem.labelled.entries + problem.prior + unsmoothed * (not problem.is_spelled)
        if not problem.labelled.entries.any():
            entries += divide(problem.frequency, np.diff(problem.pattern.indptr))[
                problem.entry_words
            ]

    is_twin = _twins(transitions, with_values(problem.pattern, entries))
    if is_twin.any():  # EM could never tell these states apart.
        entries = entries * np.where(is_twin[tags], random.exponential(size=len(entries)), 1)
        noise = random.exponential(size=transitions.shape)
        transitions = transitions * np.where(is_twin | is_twin[:, None], noise, 1)
    return _normalise(problem, Tally(transitions, entries), unknown), bool(is_twin.any())


def expect(problem: Problem, tables: Tables, n_jobs: int | None) -> tuple[float, Tally]:
    """The E-step: the objective, and the weighted counts that the sentences would give."""
    batch, lexicon, size = problem.batch, tables.lexicon, len(tables.matrix)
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
        remedy = "Set k or unlabeled_weight above 0."
        if problem.told.init is not None:
            remedy = (
                "Give its words and transitions some probability in init, or leave some in each "
                "emission row for the words that none lists."
            )
        index = problem.sentence_ids[log_likelihoods.argmin()]
        raise ValueError(f"Sentence {index} has no possible path. {remedy}")
    objective = problem.weight * log_likelihoods.sum() + (
        _log_dot(problem.fixed.transitions, tables.matrix)
        + _log_dot(problem.fixed.entries, lexicon.probabilities[:-1])
        + _log_dot(problem.unknown.sum(axis=0), lexicon.floor[:-1])
    )
    transitions = problem.weight * total.transitions[:, :size] * tables.matrix * problem.allowed
    return float(objective), Tally(transitions, problem.weight * total.entries[:-1])


def maximise(problem: Problem, expected: Tally) -> Tables:
    """The M-step: supervised estimation on the expected and the fixed counts."""
    counts = Tally(*map(np.add, expected, problem.fixed))
    if not problem.k:  # A state that nothing visits emits all its words alike.
        totals = np.bincount(problem.pattern.indices, counts.entries, len(problem.told.tags))
        if not totals.all():
            counts.entries[(totals == 0)[problem.pattern.indices]] = 1
    return _normalise(problem, counts, problem.unknown.sum(axis=0))


def _normalise(problem: Problem, counts: Tally, unknown: np.ndarray) -> Tables:
    previous, tag = np.nonzero(problem.allowed)
    pair_counts = counts.transitions[previous, tag]
    matrix = bigram_matrix(Settings(k=0.0), previous, tag, pair_counts, problem.allowed)
    if not problem.end_state:
        matrix[:-1, BOUNDARY] = 1
    return Tables(
        matrix, problem.layout.normalised(np.append(counts.entries, 1), np.append(unknown, 0))
    )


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
