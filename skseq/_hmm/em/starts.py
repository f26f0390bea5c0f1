"""Where Baum-Welch starts. It climbs to the nearest top, so the start decides what it finds."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse import csr_array

from skseq._arrays import divide
from skseq._clusters import count_bigrams, find_classes
from skseq._corpus import ranges
from skseq._hmm.em.setup import EMSetup, SoftCounts
from skseq._hmm.em.steps import emissions_from, transitions_from
from skseq._hmm.settings import DEFAULT_K
from skseq._hmm.tables import BOUNDARY, HMMTables

_WIDTHS = (4, 16, 64, 256, 1024, 4096)
# Clustering takes time as the square of each of these.
_MOST_WINDOWS, _MOST_WORDS = 2000, 500
_LONGER_THAN_A_SENTENCE = 200
_SHARED = 0.1  # So much is spread over all the states, so that any word can move to any.


def usual_start(setup: EMSetup, random: np.random.RandomState) -> tuple[HMMTables, bool]:
    """The tables that the labels and ``init`` give, and whether chance had a part in them."""
    given, tags = setup.given, setup.layout.tags
    (transitions, entries), unknown = _first_counts(setup)
    is_twin = _twins(transitions, np.cos(np.arange(len(given.words))) @ setup.as_table(entries))
    if _knows_only_transitions(setup):  # However those differ, no state has words of its own.
        is_twin[:-1] = len(given.tags) > 1
    if is_twin.any():  # EM could never tell these states apart.
        if "emissions" not in setup.held:
            for block in setup.blocks():
                noise = random.exponential(size=block.stop - block.start)
                entries[block] *= np.where(is_twin[tags[block]], noise, 1)
        if not _knows_only_transitions(setup):
            noise = random.exponential(size=transitions.shape)
            transitions = transitions * np.where(is_twin | is_twin[:, None], noise, 1)
    return _tables(setup, SoftCounts(transitions, entries), unknown), bool(is_twin.any())


def informed_starts(setup: EMSetup) -> Iterator[HMMTables]:
    """Starts for data in which each token is only a faint hint of its state.

    From a random start, EM stays there on a plateau where the states mean nothing. But a whole
    window of tokens is a strong hint, if runs are long. So windows are clustered by their words,
    and each cluster becomes a state. That is done for windows of a few tokens, of some tens, and
    so on up to thousands. For states that change all the time, words are clustered instead.
    """
    given, n_states = setup.given, len(setup.given.tags)
    is_settled = _has_anchors(setup) or {"transitions", "emissions"} <= given.parts
    if n_states == 1 or is_settled or _is_prose(setup):
        return
    if "emissions" not in given.parts:
        bigrams = count_bigrams(given.word_ids, given.offsets, len(given.words))
        cells = np.arange(len(given.words)), find_classes(bigrams, n_states)
        yield _start(setup, csr_array((setup.frequency, cells), (len(given.words), n_states)), 0)
    for width in _WIDTHS:
        windows = _windows(setup, width)
        if windows.shape[0] >= 2 * n_states:
            yield _start(setup, csr_array(windows.T @ _clusters(windows, n_states)), 2 * width)


def _start(setup: EMSetup, counts: csr_array, run_length: int) -> HMMTables:
    """Tables from counts of words × states, but for the parts that ``init`` has."""
    (transitions, entries), unknown = _first_counts(setup)
    states = np.arange(counts.shape[1])
    # Rows that are all the same are no start, but the very plateau.
    is_flat = (transitions[:-1] == transitions[0]).all()
    if is_flat or "transitions" not in setup.given.parts:
        transitions[:-1] = setup.allowed[:-1] / len(states)
        transitions[states, states] += run_length * setup.allowed[states, states]
    if "emissions" not in setup.given.parts:
        entries *= _SHARED * counts.sum() / setup.n_tokens
        setup.add_at_entries(entries, counts)
    return _tables(setup, SoftCounts(transitions, entries), unknown)


def _has_anchors(setup: EMSetup) -> bool:
    """Whether labels or a dictionary tie some states to some words."""
    return bool(setup.labelled.emissions.nnz or setup.given.dictionary.nnz)


def _knows_only_transitions(setup: EMSetup) -> bool:
    parts = setup.given.parts
    return "transitions" in parts and "emissions" not in parts and not _has_anchors(setup)


def _is_prose(setup: EMSetup) -> bool:
    """Text has short sentences, in which a word follows itself far less than by chance."""
    words, lengths = setup.given.word_ids, np.diff(setup.given.offsets)
    chance = ((setup.frequency / len(words)) ** 2).sum()
    repeats = np.count_nonzero(words[1:] == words[:-1]) / len(words)
    is_short = np.average(lengths, weights=lengths) < _LONGER_THAN_A_SENTENCE
    return bool(is_short and repeats < chance / 2)


def _windows(setup: EMSetup, width: int) -> csr_array:
    """Windows × words of counts, for windows that are evenly spread and each within a sentence."""
    given = setup.given
    n_windows = np.diff(given.offsets) // width
    places = ranges(np.zeros_like(n_windows), n_windows)
    firsts = given.offsets[:-1].repeat(n_windows) + width * places
    firsts = firsts[:: len(firsts) // _MOST_WINDOWS + 1]
    words = given.word_ids[firsts[:, None] + np.arange(width)].ravel()
    cells = np.arange(len(firsts)).repeat(width), words
    return csr_array((np.ones(len(words)), cells), (len(firsts), len(given.words)))


def _clusters(windows: csr_array, n_clusters: int) -> csr_array:
    """Windows × clusters, with a 1 in each row."""
    totals = windows.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _MOST_WORDS)]
    points = windows[:, common].toarray() / np.sqrt(totals[common])  # Each with the same noise.
    points -= points.mean(axis=0)
    # n clusters differ in n - 1 directions at most. The others hold only noise.
    directions = np.linalg.eigh(points.T @ points)[1][:, 1 - n_clusters :]
    clusters = fcluster(ward(points @ directions), n_clusters, "maxclust") - 1
    return csr_array(np.eye(n_clusters)[clusters])


def _tables(setup: EMSetup, counts: SoftCounts, unknown: np.ndarray) -> HMMTables:
    if "emissions" in setup.held:
        counts.entries[BOUNDARY] = 1
        emissions = setup.layout._replace(probabilities=counts.entries, floor=np.append(unknown, 0))
    else:
        emissions = emissions_from(setup, counts.entries, unknown)
    given, transitions = setup.given, transitions_from(setup, counts.transitions)
    return HMMTables(given.words, given.tags, transitions, emissions, setup.end_state)


def _first_counts(setup: EMSetup) -> tuple[SoftCounts, np.ndarray]:
    """The parts that ``init`` has, and the rest from the labels. Also the unknown word's counts."""
    init, parts = setup.given.init, setup.given.parts
    # Even when k is 0, EM must start with every sentence possible.
    least = DEFAULT_K if setup.k == 0 else 0.0
    transitions = setup.labelled.transitions + (setup.k + least) * setup.allowed
    if init is not None:
        rows = setup.given.rows
        transitions[rows] = (init.transitions * setup.allowed)[rows]
    if init is not None and "emissions" in parts:
        # Words that it does not list share what its rows leave with the unknown word.
        unknown = init.leftover() / (len(setup.given.words) - len(init.words) + 1)
        entries, first_new = np.zeros(len(setup.layout.tags)), setup.layout.starts[len(init.words)]
        entries[first_new:-1] = unknown[setup.layout.tags[first_new:-1]]
        setup.add_at_entries(entries, init.emissions)
        return SoftCounts(transitions, entries), unknown

    entries = setup.fixed.entries + (least if setup.spelling is None else 0.0)
    setup.add_at_entries(entries, setup.recounted.emissions)
    if not setup.labelled.emissions.nnz:  # Share each word's count evenly among its tags.
        shares = divide(setup.frequency, np.diff(setup.layout.starts[:-2]))
        for block in setup.blocks():
            entries[block] += shares[setup.words_of(block)]
    return SoftCounts(transitions, entries), setup.unknown.sum(axis=0)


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
