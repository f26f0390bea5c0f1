"""Kernels over the trie of `trie.NGramTrie`: they find n-grams, and score and rank words.

Any of their tables may be one of `packed`'s records, so they only index and prefetch those.
Indices are unsigned wherever speed matters: Numba tests each signed one for a negative value.
"""

from typing import Any

import numpy as np
from numpy import uint32, uint64

from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch
from skseq._ngram.markers import END, START, UNK, add_markers, log_products
from skseq._ngram.querying.packed import two_from

# The empty history. It is nobody's child, so it also stands for "not found".
ROOT = 0
_BLOCK = 2048  # This many searches run together.
_HALF = uint64(32)
# The largest probability in each run of this many nodes is known, so most runs can be skipped.
RUN = 64


@helper
def _halve(words: np.ndarray, low: uint64, span: uint64, target: uint64) -> tuple[uint64, uint64]:
    """One step of a binary search: ``if words[low + half] <= target: low += half``.

    The processor would guess that branch wrongly half the time. So ``goes_right`` is a mask
    instead, which the subtraction fills with ones exactly when it goes below zero.
    """
    half = span >> uint64(1)
    goes_right = (uint64(words[low + half]) - target - uint64(1)) >> _HALF
    return low + (half & goes_right), span - half


@helper
def search(first: np.ndarray, words: np.ndarray, work: np.ndarray, size: Any) -> None:
    """Replace each parent in ``work[0]`` by its child for the word in ``work[1]``, or ``ROOT``.

    The binary searches take turns, each fetching its next word meanwhile, so none waits on memory.
    """
    lows, targets, spans, active = work[0], work[1], work[2], work[3]
    for j in range(size):
        prefetch(first, lows[j])
    n_active = uint64(0)
    for j in range(size):
        low, stop = two_from(first, uint64(lows[j]))
        span = stop - low
        prefetch(words, low + (span >> uint64(1)))
        lows[j], spans[j], active[n_active] = low * uint64(span > 0), span, j
        n_active += uint64(span > 1)
    while n_active:
        n_left = uint64(0)
        for a in range(n_active):
            j = active[a]
            low, span = _halve(words, uint64(lows[j]), uint64(spans[j]), uint64(targets[j]))
            prefetch(words, low + (span >> uint64(1)))
            lows[j], spans[j], active[n_left] = low, span, j
            n_left += uint64(span > 1)
        n_active = n_left
    for j in range(size):
        lows[j] *= uint32(words[lows[j]] == targets[j])


@kernel
def find_children(
    first: np.ndarray, words: np.ndarray, parents: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> None:
    """Write the child of each parent for each target word to ``out``, or ``ROOT`` if none."""
    work = np.empty((4, _BLOCK), np.uint32)
    for begin in range(0, len(out), _BLOCK):
        size = min(_BLOCK, len(out) - begin)
        for j in range(size):
            work[0, j], work[1, j] = parents[uint64(begin + j)], targets[uint64(begin + j)]
        search(first, words, work, size)
        for j in range(size):
            out[uint64(begin + j)] = work[0, j]


@kernel
def look_up(
    first: np.ndarray,
    words: np.ndarray,
    probs: np.ndarray,
    weights: np.ndarray,
    order: int,
    stream: np.ndarray,
    out: np.ndarray,
    out_lengths: np.ndarray,
) -> None:
    """Write each word's probability to ``out``, and its n-gram's length if there is room for that.

    P(w | h) = probs[hw] where the trie has hw, and otherwise weights[h] P(w | h less its first).
    Every word of a block starts with its unigram, and each round tries histories that are one word
    longer. Only then are values read: that of the longest n-gram, and the weights of longer misses.
    """
    capacity = min(_BLOCK, len(stream))
    work, misses = np.empty((8, capacity), np.uint32), np.empty((order * capacity, 3), np.uint32)
    places, histories, longest, lengths = work[4], work[5], work[6], work[7]
    found = np.empty(capacity, np.float64)
    # Blocks overlap by one history, so that each can be scored alone.
    for begin in range(0, len(stream), _BLOCK - order):
        base = max(begin - order + 1, 0)
        size = min(begin + _BLOCK - order, len(stream)) - base
        for j in range(size):
            places[j], lengths[j] = j, 1
            longest[j] = work[0, j] = stream[uint64(base + j)] + 1
        n_matches, n_misses = np.int64(size), uint64(0)
        for n in range(2, order + 1):
            # Each n-gram that was found is a history for the word that follows it.
            n_histories = uint64(0)
            for j in range(n_matches):
                node, place = work[0, j], places[j] + 1
                word = stream[uint64(base + min(place, size - 1))]
                work[0, n_histories], work[1, n_histories] = node, word
                histories[n_histories], places[n_histories] = node, place
                goes_on = (stream[uint64(base + place - 1)] != END) & (word != START)
                n_histories += uint64((node != ROOT) & goes_on & (place < size))
            n_matches = np.int64(n_histories)
            search(first, words, work, n_matches)
            for j in range(n_matches):
                node, place = work[0, j], places[j]
                longest[place] = max(longest[place], node)  # Longer n-grams have later nodes.
                lengths[place] = max(lengths[place], uint32(n) * uint32(node != ROOT))
                misses[n_misses, 0], misses[n_misses, 1] = place, histories[j]
                misses[n_misses, 2] = n
                n_misses += uint64(node == ROOT)
        for j in range(size):
            prefetch(probs, longest[j])
        for j in range(n_misses):
            prefetch(weights, misses[j, 1])
        for j in range(size):
            found[j] = probs[longest[j]]
        for j in range(n_misses):
            if misses[j, 2] > lengths[misses[j, 0]]:
                found[misses[j, 0]] *= weights[misses[j, 1]]
        for i in range(begin, base + size):
            out[uint64(i)] = found[uint64(i - base)]
        for i in range(begin, min(base + size, len(out_lengths))):
            out_lengths[uint64(i)] = lengths[uint64(i - base)]


@kernel
def score_sentence(
    first: np.ndarray,
    words: np.ndarray,
    probs: np.ndarray,
    weights: np.ndarray,
    order: int,
    ids: np.ndarray,
    bos: bool,
    eos: bool,
    total: np.ndarray,
) -> None:
    """The steps that a batch takes, in one call: for one sentence, the calls cost the most."""
    stream, offsets = np.empty(len(ids) + 2, np.uint32), np.empty((2, 2), np.int64)
    offsets[0, 0], offsets[0, 1] = 0, len(ids)
    add_markers(ids, offsets[0], np.bool_(True), bos, eos, stream, offsets[1])
    found = np.empty(offsets[1, 1])
    look_up(first, words, probs, weights, order, stream[: len(found)], found, found[:0])
    log_products(found, offsets[1], total)


@helper
def find_child(first: np.ndarray, words: np.ndarray, parent: Any, word: Any) -> Any:
    """The child of one parent for one word, or ``ROOT``: a plain binary search."""
    low, high = np.int64(first[parent]), np.int64(first[parent + 1])
    stop = high
    while low < high:
        middle = (low + high) >> 1
        if words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and words[low] == word else ROOT


@helper
def find_node(first: np.ndarray, words: np.ndarray, ngram: np.ndarray, begin: Any) -> Any:
    """The node of the words of ``ngram`` from ``begin`` on, or ``ROOT``."""
    node = np.int64(ROOT)
    for i in range(begin, len(ngram)):
        unigram = np.int64(ngram[i]) + 1  # This needs no search.
        is_unigram = node == ROOT and unigram < first[node + 1]
        node = unigram if is_unigram else find_child(first, words, node, ngram[i])
        if node == ROOT:
            break
    return node


@helper
def find_parent(first: np.ndarray, n_histories: int, node: Any) -> Any:
    """The history of a node: the last one whose children start no later than it."""
    low, high = np.int64(0), np.int64(n_histories)
    while high - low > 1:
        middle = (low + high) >> 1
        if first[middle] <= node:
            low = middle
        else:
            high = middle
    return low


@kernel
def find_ngrams(
    first: np.ndarray, words: np.ndarray, n_histories: int, begin: int, rows: np.ndarray
) -> None:
    """Fill each row with the words of a node, from ``begin`` on. All are of one order."""
    last = rows.shape[1] - 1
    path = np.empty(last + 1, np.int64)  # The nodes from a unigram down to the n-gram.
    path[last] = begin
    for j in range(last, 0, -1):
        path[j - 1] = find_parent(first, n_histories, path[j])
    for i in range(len(rows)):
        path[last] = begin + i
        for j in range(last, 0, -1):
            while first[uint64(path[j - 1] + 1)] <= path[j]:
                path[j - 1] += 1
        for j in range(last + 1):
            rows[i, j] = words[uint64(path[j])]


@kernel
def find_histories(
    first: np.ndarray, words: np.ndarray, context: np.ndarray, histories: np.ndarray
) -> int:
    """List the endings of ``context`` that the trie has, longest first, down to ``ROOT``."""
    n_found = 0
    for begin in range(len(context) + 1):
        node = find_node(first, words, context, begin)
        if node != ROOT or begin == len(context):
            histories[n_found] = node
            n_found += 1
    return n_found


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
