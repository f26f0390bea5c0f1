"""Each token's probability of each tag, and the tags that are most often right."""

import numpy as np

from skseq._chain import best_tags, marginals
from skseq._corpus import Corpus
from skseq._hmm.decoding.decoder import Arrays, Decoder, in_pieces
from skseq._hmm.decoding.lattice import Batch
from skseq._hmm.tables import HMMTables
from skseq._native.jit import kernel
from skseq._native.threads import in_threads

_CELLS_AT_ONCE = 1 << 20


def posteriors(decoder: Decoder, corpus: Corpus, beam: float, n_jobs: int | None) -> Arrays:
    """Tag probabilities as tokens × tags, and each sentence's log-likelihood."""
    n_tags, offsets = len(decoder.tables.tags), corpus.offsets
    result = np.zeros((corpus.n_tokens, n_tags))

    def run(first: int, stop: int) -> np.ndarray:
        batch = decoder.batch(corpus.part(first, stop))
        rows = result[offsets[first] : offsets[stop]]
        log_likelihoods = decoder.sum_paths(batch, beam, rows)
        add_doubt(decoder.tables, batch, rows)
        return log_likelihoods

    return result, np.concatenate(in_threads(run, offsets, n_jobs, _CELLS_AT_ONCE // n_tags))


def add_doubt(tables: HMMTables, batch: Batch, rows: np.ndarray) -> None:
    """Give a little probability to each tag that the lattice left out, but that is possible.

    The lattice holds a few candidates for each word, and now and then the true tag is not among
    them. A probability of zero would make the log-loss of a whole test set infinite. A
    candidate that is as unlikely as those tags is lifted too, so that no order changes.
    """
    if not tables.doubt:
        return
    is_possible = np.ones(rows.shape, bool)
    listed = np.flatnonzero(np.isin(batch.words, tables.listed_words))
    if len(listed):
        is_possible[listed] = tables.emissions.rows()[batch.words[listed]].toarray() > 0
    if not (tables.transitions[:-1].all() and tables.transitions[-1, :-1].all()):
        is_possible = (
            marginals(_log_of(is_possible), _log_of(tables.transitions > 0), batch.offsets) > 0
        )
    floor, unknown = tables.doubt / len(tables.tags), tables.emissions.floor
    _add_floor(rows, batch.offsets, is_possible, floor, tables.transitions, unknown)


@kernel
def _add_floor(
    rows: np.ndarray,
    offsets: np.ndarray,
    is_possible: np.ndarray,
    floor: float,
    transitions: np.ndarray,
    unknown_emissions: np.ndarray,
) -> None:
    """The tags that were left out get up to a tenth less than ``floor``, which ranks them.

    They rank as they would for an unknown word, between its neighbours' likeliest tags.
    """
    n_tags = edge = rows.shape[1]
    fits = np.empty(n_tags)
    for s in range(len(offsets) - 1):
        before, here = edge, rows[offsets[s]].argmax() if offsets[s] < offsets[s + 1] else edge
        for i in range(offsets[s], offsets[s + 1]):
            after = rows[i + 1].argmax() if i + 1 < offsets[s + 1] else edge
            best_fit, total, any_left_out = 1e-300, 0.0, False
            for tag in range(n_tags):
                fits[tag] = transitions[before, tag] * transitions[tag, after]
                fits[tag] *= unknown_emissions[tag]
                best_fit = max(best_fit, fits[tag])
                any_left_out |= is_possible[i, tag] and rows[i, tag] == 0
            for tag in range(n_tags):
                if rows[i, tag] > 0 and any_left_out:
                    rows[i, tag] = max(rows[i, tag], floor + rows[i, tag] / 2)
                elif is_possible[i, tag] and any_left_out:
                    rows[i, tag] = floor * (0.9 + 0.099 * fits[tag] / best_fit)
                total += rows[i, tag]
            for tag in range(n_tags if total > 0 else 0):
                rows[i, tag] /= total
            before, here = here, after


def likeliest_tags(
    decoder: Decoder, corpus: Corpus, beam: float, n_jobs: int | None, as_path: bool
) -> Arrays:
    """Each token's likeliest tag, and each sentence's log-likelihood.

    With ``as_path``, the tags are those of the possible path with the largest sum of posteriors.
    """
    tables = decoder.tables

    def run(part: Corpus) -> Arrays:
        rows = np.zeros((part.n_tokens, len(tables.tags)))
        log_likelihoods = decoder.sum_paths(decoder.batch(part), beam, rows)
        if not as_path:
            return rows.argmax(axis=1), log_likelihoods
        scores = np.where(rows > 0, rows, -np.inf)
        return best_tags(scores, _log_of(tables.transitions > 0), part.offsets), log_likelihoods

    return in_pieces(run, corpus, n_jobs, _CELLS_AT_ONCE // len(tables.tags))


def _log_of(is_possible: np.ndarray) -> np.ndarray:
    return np.where(is_possible, 0.0, -np.inf)
