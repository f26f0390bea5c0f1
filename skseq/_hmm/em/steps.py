"""Expectation-maximisation for a first-order HMM (Baum et al., 1970; Rabiner, 1989, III.C).

The E-step finds how often each transition and emission is expected to be used, under the tables
so far. The M-step makes new tables from those counts, as if they had been observed. Each
iteration raises

    weight · log P(unlabelled sentences) + Σ fixed count · log probability
"""

import numpy as np

from skseq._arrays import divide
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.decoding.forward_backward import ExpectedCounts
from skseq._hmm.em.setup import EMSetup, SoftCounts
from skseq._hmm.tables import BOUNDARY, EmissionTable, HMMTables
from skseq._native.simd import aligned
from skseq._native.threads import Pieces, share_out


def expect(
    setup: EMSetup, tables: HMMTables, n_jobs: int | None
) -> tuple[float, float, SoftCounts]:
    """The E-step: the objective, the log-likelihood, and the counts that the sentences give."""
    batch, decoder, size = setup.batch, Decoder(tables), len(tables.transitions)
    log_likelihoods = np.empty(len(batch.offsets) - 1)

    def count(pieces: Pieces) -> ExpectedCounts:
        pairs = np.zeros((size, size))
        sums = ExpectedCounts(np.zeros(len(tables.emissions.tags)), pairs, aligned(pairs))
        for first, stop in pieces:
            piece = batch._replace(offsets=batch.offsets[first : stop + 1])
            log_likelihoods[first:stop] = decoder.sum_paths(piece, 0.0, expected=sums)
        return sums

    total, *others = share_out(count, batch.offsets, n_jobs)
    for other in others:
        for sums, more in zip(total, other):
            sums += more
    _check_possible(setup, log_likelihoods)

    fixed, emissions = setup.fixed, tables.emissions
    objective = (
        setup.weight * log_likelihoods.sum()
        + _log_dot(fixed.transitions, tables.transitions)
        + sum(_log_dot(fixed.entries[b], emissions.probabilities[b]) for b in setup.blocks())
        + _log_dot(setup.unknown.sum(axis=0), emissions.floor[:-1])
    )
    transitions = total.transitions + total.unweighted[:, :size] * tables.transitions
    entries = np.multiply(total.entries, setup.weight, out=total.entries)
    expected = SoftCounts(setup.weight * transitions * setup.allowed, entries)
    return float(objective), float(log_likelihoods.sum()), expected


def maximise(setup: EMSetup, tables: HMMTables, expected: SoftCounts) -> HMMTables:
    """The M-step: supervised estimation on the expected and the fixed counts."""
    transitions = transitions_from(setup, expected.transitions + setup.fixed.transitions)
    if "emissions" in setup.held:
        return tables._replace(transitions=transitions)
    entries = expected.entries + setup.fixed.entries
    if not setup.k:  # A state that nothing visits emits all its words alike.
        is_unvisited = setup.as_table(entries).sum(axis=0) == 0
        if is_unvisited.any():
            entries[:-1][is_unvisited[setup.layout.tags[:-1]]] = 1
    emissions = emissions_from(setup, entries, setup.unknown.sum(axis=0))
    return tables._replace(transitions=transitions, emissions=emissions)


def transitions_from(setup: EMSetup, counts: np.ndarray) -> np.ndarray:
    """Normalise each row. One with no counts is uniform, and those that are held do not move."""
    counts = np.where(counts.any(axis=1, keepdims=True), counts, setup.allowed)
    matrix = divide(counts, counts.sum(axis=1, keepdims=True))
    if not setup.end_state:
        matrix[:-1, BOUNDARY] = 1
    init = setup.given.init
    if init is not None and "start" in setup.held:
        matrix[BOUNDARY] = init.transitions[BOUNDARY]
    if init is not None and "transitions" in setup.held:
        matrix[:-1] = init.transitions[:-1]
    return matrix


def emissions_from(setup: EMSetup, entries: np.ndarray, unknown: np.ndarray) -> EmissionTable:
    """Normalise each tag's counts, in place."""
    totals = setup.as_table(entries).sum(axis=0) + unknown
    # A tag with nothing counted has only the unknown word to emit.
    floor = divide(unknown, totals, otherwise=1)
    totals[totals == 0] = 1
    for block in setup.blocks():
        entries[block] /= totals.take(setup.layout.tags[block])
    entries[BOUNDARY] = 1
    return setup.layout._replace(probabilities=entries, floor=np.append(floor, 0))


def _check_possible(setup: EMSetup, log_likelihoods: np.ndarray) -> None:
    if np.isfinite(log_likelihoods).all():
        return
    remedy = "Set k or unlabeled_weight above 0."
    if setup.given.init is not None:
        remedy = (
            "Give its words and transitions some probability in init, or leave some in each "
            "emission row for the words that none lists."
        )
    index = setup.sentence_ids[log_likelihoods.argmin()]
    raise ValueError(f"Sentence {index} has no possible path. {remedy}")


def _log_dot(counts: np.ndarray, probabilities: np.ndarray) -> float:
    """Σ count · log probability. Only a start from given parameters can have counted a zero."""
    if not counts.any():
        return 0.0
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    logs *= counts
    return float(logs.sum())
