"""Finding the likeliest next words, without working out the probability of every word."""

import numpy as np

from skseq._native.jit import helper, kernel
from skseq._ngram.markers import END, UNK
from skseq._ngram.querying.lookup import ROOT, find_child

# The largest probability in each run of this many nodes is known, so most runs can be skipped.
RUN = 64


@helper
def _beats(prob: float, word: int, other_prob: float, other_word: int) -> bool:
    """Ties go to the earlier of ``classes_``, which has ``</s>`` after the words."""
    if prob != other_prob:
        return prob > other_prob
    return word != END and (other_word == END or word < other_word)


@helper
def _replace_worst(words: np.ndarray, probs: np.ndarray, word: int, prob: float) -> None:
    """``heapq.heapreplace``, for a heap in two arrays that has its worst word on top."""
    place, below = 0, 1
    while below < len(words):
        right = min(below + 1, len(words) - 1)
        if _beats(probs[below], words[below], probs[right], words[right]):
            below = right
        if not _beats(prob, word, probs[below], words[below]):
            break
        words[place], probs[place] = words[below], probs[below]
        place, below = below, 2 * below + 1
    words[place], probs[place] = word, prob


@kernel
def find_best(
    first: np.ndarray,
    words: np.ndarray,
    probs: np.ndarray,
    weights: np.ndarray,
    run_maxima: np.ndarray,
    histories: np.ndarray,
    spellings: np.ndarray,
    spelling_starts: np.ndarray,
    prefix: np.ndarray,
    best_words: np.ndarray,
    best_probs: np.ndarray,
) -> None:
    """Keep the likeliest words that open with ``prefix`` in a heap, which comes in as zeros.

    ``histories`` run from the longest down. A word counts under the first one that lists it.
    """
    scale = 1.0
    for rank in range(len(histories)):
        node, stop = np.int64(first[histories[rank]]), np.int64(first[histories[rank] + 1])
        while node < stop:
            word = np.int64(words[node])
            bound = scale * run_maxima[node // RUN]
            if word > END and not _beats(bound, word, best_probs[0], best_words[0]):
                node += RUN - node % RUN
                continue
            prob = scale * probs[node]
            node += 1
            fits = word > UNK and _beats(prob, word, best_probs[0], best_words[0])
            for i in range(len(prefix)):  # A shorter word fails at its closing NUL.
                fits = fits and spellings[spelling_starts[word] + i] == prefix[i]
            for longer in range(rank):
                fits = fits and find_child(first, words, histories[longer], word) == ROOT
            if fits:
                _replace_worst(best_words, best_probs, word, prob)
        scale *= weights[histories[rank]]
