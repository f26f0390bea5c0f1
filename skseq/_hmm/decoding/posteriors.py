"""Each token's probability of each tag, and the tags that are most often right."""

import numpy as np

from skseq._chain import best_tags, marginals
from skseq._corpus import Corpus
from skseq._hmm.decoding.decoder import Arrays, Decoder, in_pieces
from skseq._hmm.decoding.lattice import Batch
from skseq._hmm.tables import HMMTables
from skseq._native.threads import in_threads

_CELLS_AT_ONCE = 1 << 20


def posteriors(decoder: Decoder, corpus: Corpus, beam: float, n_jobs: int | None) -> Arrays:
    """Tag probabilities as tokens × tags, and each sentence's log-likelihood."""
    n_tags, offsets = len(decoder.tables.tags), corpus.offsets
    result = np.zeros((corpus.n_tokens, n_tags))

    def run(first: int, stop: int) -> np.ndarray:
        batch, rows = (
            decoder.batch(corpus.part(first, stop)),
            result[offsets[first] : offsets[stop]],
        )
        log_likelihoods = decoder.sum_paths(batch, beam, rows)
        add_doubt(decoder.tables, batch, rows)
        return log_likelihoods

    return result, np.concatenate(in_threads(run, offsets, n_jobs, _CELLS_AT_ONCE // n_tags))


def add_doubt(tables: HMMTables, batch: Batch, rows: np.ndarray) -> None:
    """Give a little probability to each tag that the lattice left out, but that is possible.

    The lattice holds a few candidates for each word, and now and then the true tag is not among
    them. A probability of zero would make the log-loss of a whole test set infinite.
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
    rows[is_possible & (rows == 0)] = tables.doubt / len(tables.tags)
    totals = rows.sum(axis=1, keepdims=True)
    np.divide(rows, totals, out=rows, where=totals > 0)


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
