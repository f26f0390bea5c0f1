"""Scoring a text a piece at a time, so that threads can share it and Ctrl-C is noticed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary, as_sentences, count_tokens, read_corpus
from skseq._native.threads import in_threads
from skseq._ngram.markers import MarkedText
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._validation import check_n_jobs

_SENTENCES_PER_BATCH = 1024
_TOKENS_IN_A_MOMENT = 50_000  # So few are scored in one piece.
# Batches are cut as if every sentence were this long, since measuring them would slow scoring.
_USUAL_LENGTH = 16
_TOKENS_PER_BLOCK = 1 << 17


def in_batches(
    task: Callable[[MarkedText], Any],
    X: Any,
    vocabulary: ModelVocabulary,
    n_jobs: int | None,
    bos: bool = True,
    eos: bool = True,
) -> list[Any]:
    """Run a task on the sentences, in batches that stay in the cache and that threads share."""
    check_n_jobs(n_jobs)
    sentences = X if isinstance(X, list) else as_sentences(X)

    def run(first: int, stop: int) -> Any:
        corpus = read_corpus(sentences[first:stop], first_index=first)
        return task(vocabulary.encode(corpus, bos=bos, eos=eos))

    if len(sentences) <= _SENTENCES_PER_BATCH:
        sentences = as_sentences(sentences)
        if count_tokens(sentences) <= _TOKENS_IN_A_MOMENT:
            return [run(0, len(sentences))]
    offsets = np.arange(0, (len(sentences) + 1) * _USUAL_LENGTH, _USUAL_LENGTH)
    return in_threads(run, offsets, n_jobs, _SENTENCES_PER_BATCH * _USUAL_LENGTH)


def running_text(X: Any, vocabulary: ModelVocabulary, **markers: bool) -> MarkedText:
    """All the sentences as one stream, in which a cache can tell the unknown words apart."""
    return vocabulary.encode(read_corpus(X), new_words=Vocabulary(), **markers)


def in_blocks(
    task: Callable[[np.ndarray], np.ndarray], stream: np.ndarray, memory: int, n_jobs: int | None
) -> np.ndarray:
    """Return ``task(stream)``, whose last axis has a value for each place, a block at a time.

    A value may depend on the ``memory`` ids before it, so each block comes with those. Blocks
    are always cut at the same places, so not even the rounding depends on the threads.
    """
    check_n_jobs(n_jobs)
    cuts = np.append(np.arange(0, max(len(stream), 1), _TOKENS_PER_BLOCK), len(stream))

    def run_block(block: int) -> np.ndarray:
        begin = max(cuts[block] - memory - MAX_ORDER, 0)
        return task(stream[begin : cuts[block + 1]])[..., cuts[block] - begin :]

    runs = in_threads(lambda first, stop: [*map(run_block, range(first, stop))], cuts, n_jobs)
    return np.concatenate([values for run in runs for values in run], axis=-1)
