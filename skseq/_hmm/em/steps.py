"""Expectation-maximisation for a first-order HMM (Baum et al., 1970; Rabiner, 1989, III.C).

The E-step finds how often each transition and emission is expected to be used, under the tables
so far. The M-step makes new tables from those counts, as if they had been observed. Each
iteration raises

    weight · log P(unlabelled sentences) + Σ fixed count · log probability
"""

import numpy as np

from skseq._hmm.arrays import divide
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.decoding.forward_backward import ExpectedCounts
from skseq._hmm.em.setup import EMSetup, SoftCounts
from skseq._hmm.settings import DEFAULT_K
from skseq._hmm.tables import BOUNDARY, EmissionTable, HMMTables
from skseq._native.simd import aligned
from skseq._native.threads import Pieces, share_out


def expect(setup: EMSetup, tables: HMMTables, n_jobs: int | None) -> tuple[float, SoftCounts]:
    """The E-step: the objective, and the weighted counts that the sentences would give."""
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
    return float(objective), SoftCounts(setup.weight * transitions * setup.allowed, entries)


def maximise(setup: EMSetup, tables: HMMTables, expected: SoftCounts) -> HMMTables:
    """The M-step: supervised estimation on the expected and the fixed counts."""
    transitions = _transitions_from(setup, expected.transitions + setup.fixed.transitions)
    if "emissions" in setup.held:
        return tables._replace(transitions=transitions)
    entries = expected.entries + setup.fixed.entries
    if not setup.k:  # A state that nothing visits emits all its words alike.
        is_unvisited = setup.as_table(entries).sum(axis=0) == 0
        if is_unvisited.any():
            entries[:-1][is_unvisited[setup.layout.tags[:-1]]] = 1
    emissions = _emissions_from(setup, entries, setup.unknown.sum(axis=0))
    return tables._replace(transitions=transitions, emissions=emissions)


def start(setup: EMSetup, random: np.random.RandomState) -> tuple[HMMTables, bool]:
    """The first tables, and whether chance had a part in them."""
    given, tags = setup.given, setup.layout.tags
    (transitions, entries), unknown = (
        _counts_from_labels(setup) if given.init is None else _counts_from_init(setup)
    )

    is_twin = _twins(transitions, np.cos(np.arange(len(given.words))) @ setup.as_table(entries))
    if is_twin.any():  # EM could never tell these states apart.
        if "emissions" not in setup.held:
            for block in setup.blocks():
                noise = random.exponential(size=block.stop - block.start)
                entries[block] *= np.where(is_twin[tags[block]], noise, 1)
        noise = random.exponential(size=transitions.shape)
        transitions = transitions * np.where(is_twin | is_twin[:, None], noise, 1)

    if "emissions" in setup.held:
        entries[BOUNDARY] = 1
        emissions = setup.layout._replace(probabilities=entries, floor=np.append(unknown, 0))
    else:
        emissions = _emissions_from(setup, entries, unknown)
    transitions = _transitions_from(setup, transitions)
    return HMMTables(given.words, given.tags, transitions, emissions, setup.end_state), bool(
        is_twin.any()
    )


def _counts_from_init(setup: EMSetup) -> tuple[SoftCounts, np.ndarray]:
    """Words that ``init`` does not list share what its rows leave with the unknown word."""
    init, layout = setup.given.init, setup.layout
    assert init is not None
    unknown = init.leftover() / (len(setup.given.words) - len(init.words) + 1)
    entries, first_new = np.zeros(len(layout.tags)), layout.starts[len(init.words)]
    entries[first_new:-1] = unknown[layout.tags[first_new:-1]]
    setup.add_at_entries(entries, init.emissions)
    return SoftCounts(init.transitions * setup.allowed, entries), unknown


def _counts_from_labels(setup: EMSetup) -> tuple[SoftCounts, np.ndarray]:
    # Even when k is 0, EM must start with every sentence possible.
    least = DEFAULT_K if setup.k == 0 else 0.0
    transitions = setup.labelled.transitions + (setup.k + least) * setup.allowed
    entries = setup.fixed.entries + (least if setup.spelling is None else 0.0)
    setup.add_at_entries(entries, setup.recounted.emissions)
    if not setup.labelled.emissions.nnz:  # Share each word's count evenly among its tags.
        shares = divide(setup.frequency, np.diff(setup.layout.starts[:-2]))
        for block in setup.blocks():
            entries[block] += shares[setup.words_of(block)]
    return SoftCounts(transitions, entries), setup.unknown.sum(axis=0)


def _transitions_from(setup: EMSetup, counts: np.ndarray) -> np.ndarray:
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


def _emissions_from(setup: EMSetup, entries: np.ndarray, unknown: np.ndarray) -> EmissionTable:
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


def _twins(transitions: np.ndarray, emission_fingerprints: np.ndarray) -> np.ndarray:
    """Which states have the emissions of another, and its transitions in some order."""
    signatures = [
        hash(
            (
                emission_fingerprints[state],
                transitions[BOUNDARY, state],
                *np.sort(outgoing),
                *np.sort(incoming),
            )
        )
        for state, (outgoing, incoming) in enumerate(zip(transitions[:-1], transitions.T[:-1]))
    ]
    _, kind, n_alike = np.unique(signatures, return_inverse=True, return_counts=True)
    return np.append(n_alike[kind] > 1, False)


def _log_dot(counts: np.ndarray, probabilities: np.ndarray) -> float:
    """Σ count · log probability. Only a start from given parameters can have counted a zero."""
    if not counts.any():
        return 0.0
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    logs *= counts
    return float(logs.sum())
