"""Choosing the tags that are most often right, rather than the likeliest sequence."""

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Corpus
from skseq._hmm.emissions import make_lexicon, only_unknown
from skseq._hmm.lattice import Batch, Beam
from skseq._hmm.model import NO_LABELS, Model
from skseq._hmm.spelling import Guesses
from skseq._hmm.viterbi import best_paths

_CELLS_A_BLOCK = 1 << 22


def posterior_tags(
    model: Model, corpus: Corpus, beam: float, n_jobs: int | None, constrained: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's likeliest tag, and each sentence's log-likelihood; a block at a time."""
    tags, log_likelihoods = [], []
    block = corpus.offsets[:-1] * model.n_tags // _CELLS_A_BLOCK
    cuts = [0, *(np.flatnonzero(np.diff(block)) + 1), corpus.n_sentences]
    for first, stop in zip(cuts, cuts[1:]):
        part = corpus.part(first, stop)
        posteriors = np.zeros((part.n_tokens, model.n_tags))
        log_likelihoods.append(model.sum_paths(part, beam, n_jobs, posteriors))
        tags.append(
            _best_valid(model, part, posteriors) if constrained else posteriors.argmax(axis=1)
        )
    return np.concatenate(tags), np.concatenate(log_likelihoods)


def _best_valid(model: Model, corpus: Corpus, posteriors: np.ndarray) -> np.ndarray:
    """The possible path with the greatest sum of posteriors.

    That is Viterbi with every possible transition free and exp(posterior) for an emission.
    """
    rows = csr_array(posteriors)
    guesses = Guesses(
        rows.indptr.astype(np.int32),
        rows.indices.astype(np.int32),
        np.exp(rows.data),
        np.zeros(corpus.n_tokens, np.uint8),
    )
    batch = Batch(
        -1 - np.arange(corpus.n_tokens, dtype=np.int32), corpus.offsets, guesses, NO_LABELS
    )
    lexicon = make_lexicon(csr_array((1, model.n_tags)), only_unknown(0), np.zeros(model.n_tags))
    free = Model(model.vocabulary, np.sign(model.matrix), lexicon, model.end_state)
    tags = np.zeros(corpus.n_tokens, np.int32)
    best_paths(*free.viterbi_tables, batch, Beam(0.0, 0), tags, np.empty(corpus.n_sentences))
    return tags
