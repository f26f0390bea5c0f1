"""Kernels that build, search and score the trie of n-grams that `trie.Trie` describes.

Indices are unsigned wherever speed matters: Numba tests each signed one for a negative value.
"""

from typing import Any

import numpy as np
from numpy import uint32, uint64

from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch

# Every vocabulary opens with the three markers.
START, UNK, END = 0, 1, 2
N_MARKERS = 3
# The empty history. It is nobody's child, so it also stands for "not found".
ROOT = 0
# Probabilities are summarised in runs of this many, so that a search can skip most of them.
RUN = 64
_BLOCK = 2048
_AHEAD = 24  # How many items ahead a scattering loop asks for the memory that it will need.
_HALF = uint64(32)


@kernel
def add_markers(
    ids: np.ndarray, offsets: np.ndarray, close: bool, stream: np.ndarray, starts: np.ndarray
) -> None:
    """Copy sentences to ``stream``, each after one ``<s>`` and, with ``close``, before a ``</s>``.

    Markers that already wrap a sentence are dropped; elsewhere they are unknown words.
    """
    size = 0
    starts[0] = 0
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        while first < stop and ids[first] == START:
            first += 1
        while close and first < stop and ids[stop - 1] == END:
            stop -= 1
        stream[size] = START
        size += 1
        for i in range(first, stop):
            word = ids[uint64(i)]
            stream[uint64(size)] = word if word >= N_MARKERS else UNK
            size += 1
        if close:
            stream[size] = END
            size += 1
        starts[sentence + 1] = size


@helper
def _bucket_starts(keys: np.ndarray, starts: np.ndarray) -> None:
    for i in range(len(keys)):
        starts[keys[i]] += 1
    total = 0
    for key in range(len(starts)):
        starts[key], total = total, total + starts[key]


@kernel
def number_pairs(
    parents: np.ndarray,
    words: np.ndarray,
    word_starts: np.ndarray,
    parent_starts: np.ndarray,
    scratch: np.ndarray,
    numbers: np.ndarray,
    distinct_words: np.ndarray,
) -> np.int64:
    """Number the distinct (parent, word) pairs in sorted order, and return how many there are.

    Two counting sorts, by word and then by parent, take linear time. ``word_starts`` and
    ``parent_starts`` come in as zeros; the second leaves as each parent's first number.
    """
    _bucket_starts(words, word_starts)
    _bucket_starts(parents, parent_starts)
    last = len(words) - 1
    for i in range(len(words)):
        prefetch(word_starts, words[min(i + 2 * _AHEAD, last)])
        prefetch(scratch[0], word_starts[words[min(i + _AHEAD, last)]])
        scratch[0, word_starts[words[i]]] = uint64(parents[i]) << _HALF | uint64(i)
        word_starts[words[i]] += 1
    begin = uint32(0)
    for word in range(len(word_starts)):
        for place in range(begin, word_starts[word]):
            prefetch(parent_starts, scratch[0, min(place + 2 * _AHEAD, last)] >> _HALF)
            prefetch(scratch[1], parent_starts[scratch[0, min(place + _AHEAD, last)] >> _HALF])
            parent, item = scratch[0, place] >> _HALF, uint32(scratch[0, place])
            scratch[1, parent_starts[parent]] = uint64(word) << _HALF | uint64(item)
            parent_starts[parent] += 1
        begin = word_starts[word]

    # Bucket ends become flags, so that one loop without branches can number the pairs.
    for place in range(len(words)):
        scratch[0, place] = 0
    for parent in range(len(parent_starts)):
        scratch[0, parent_starts[parent]] = 1
    n_pairs, previous = uint64(0), ~uint64(0)
    for place in range(len(words)):
        prefetch(numbers, uint32(scratch[1, min(place + 2 * _AHEAD, last)]))
        word, item = scratch[1, place] >> _HALF, uint32(scratch[1, place])
        is_new = scratch[0, place] | uint64(word != previous)
        scratch[0, place], previous = n_pairs, word
        n_pairs += is_new
        distinct_words[n_pairs - uint64(1)] = word
        numbers[item] = n_pairs - uint64(1)
    scratch[0, len(words)] = n_pairs
    begin = uint32(0)
    for parent in range(len(parent_starts)):
        parent_starts[parent], begin = scratch[0, begin], parent_starts[parent]
    return np.int64(n_pairs)


@kernel
def add_at(totals: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """``np.add.at``, without first copying the indices to 64 bits."""
    for i in range(len(places)):
        totals[places[i]] += values[i]


@helper
def _halve(words: np.ndarray, low: uint64, span: uint64, target: uint64) -> tuple[uint64, uint64]:
    """One step of a binary search. The borrow of a subtraction stands in for a branch."""
    half = span >> uint64(1)
    goes_right = (uint64(words[low + half]) - target - uint64(1)) >> _HALF
    return low + (half & goes_right), span - half


@helper
def _search(first: np.ndarray, words: np.ndarray, work: np.ndarray, size: Any) -> None:
    """Replace each parent in ``work[0]`` by its child for the word in ``work[1]``, or ``ROOT``.

    The binary searches take turns, each fetching its next word meanwhile, so none waits on memory.
    """
    lows, targets, spans, active = work[0], work[1], work[2], work[3]
    for j in range(size):
        prefetch(first, lows[j])
    n_active = uint64(0)
    for j in range(size):
        low = uint64(first[lows[j]])
        span = uint64(first[uint64(lows[j]) + uint64(1)]) - low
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
        _search(first, words, work, size)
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
) -> None:
    """Write each word's probability after the words before it to ``out``.

    P(w | h) = probs[hw] where the trie has hw, and otherwise weights[h] P(w | h less its first).
    """
    work = np.empty((6, _BLOCK), np.uint32)
    places, histories = work[4], work[5]
    found = np.empty(_BLOCK + 1, np.float64)
    # Blocks overlap by one history, so that each can be scored alone.
    for begin in range(0, len(stream), _BLOCK - order):
        base = max(begin - order + 1, 0)
        size = min(begin + _BLOCK - order, len(stream)) - base
        for j in range(size):
            places[j], work[0, j] = j, stream[uint64(base + j)] + 1
            found[j] = probs[work[0, j]]
        n_matches = np.int64(size)
        for _ in range(order - 1):
            # Each n-gram that was found is a history for the word that follows it.
            n_histories = uint64(0)
            for j in range(n_matches):
                node, place = work[0, j], places[j] + 1
                word = stream[uint64(base + min(place, size - 1))]
                work[0, n_histories], work[1, n_histories] = node, word
                histories[n_histories], places[n_histories] = node, place
                n_histories += uint64((node != ROOT) & (word != START) & (place < size))
            n_matches = np.int64(n_histories)
            _search(first, words, work, n_matches)
            for j in range(n_matches):
                prefetch(probs, work[0, j])
                prefetch(weights, histories[j] * uint32(work[0, j] == ROOT))
            for j in range(n_matches):
                # The root's probability is zero, which picks the right side without a branch.
                node, place = work[0, j], places[j]
                backed_off = weights[histories[j] * uint32(node == ROOT)] * found[place]
                found[place] = probs[node] + backed_off * (node == ROOT)
        for i in range(begin, base + size):
            out[uint64(i)] = found[uint64(i - base)]


@helper
def _child(first: np.ndarray, words: np.ndarray, parent: Any, word: Any) -> Any:
    low, high = np.int64(first[parent]), np.int64(first[parent + 1])
    stop = high
    while low < high:
        middle = (low + high) >> 1
        if words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and words[low] == word else ROOT


@kernel
def find_histories(
    first: np.ndarray, words: np.ndarray, context: np.ndarray, histories: np.ndarray
) -> int:
    """List the endings of ``context`` that the trie has, longest first, down to ``ROOT``."""
    n_found = 0
    for begin in range(len(context) + 1):
        node = ROOT
        for i in range(begin, len(context)):
            node = _child(first, words, node, context[i])
            if node == ROOT:
                break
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
    """Keep the likeliest words that open with ``prefix`` in a heap, with the worst on top.

    The heap comes in as zeros. A word counts under the longest of the histories that lists it.
    """
    scale = 1.0
    for level in range(len(histories)):
        node, stop = np.int64(first[histories[level]]), np.int64(first[histories[level] + 1])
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
            for longer in range(level):
                fits = fits and _child(first, words, histories[longer], word) == ROOT
            if not fits:
                continue
            place, below = 0, 1
            while below < len(best_words):
                right = min(below + 1, len(best_words) - 1)
                if _beats(
                    best_probs[below], best_words[below], best_probs[right], best_words[right]
                ):
                    below = right
                if not _beats(prob, word, best_probs[below], best_words[below]):
                    break
                best_words[place], best_probs[place] = best_words[below], best_probs[below]
                place, below = below, 2 * below + 1
            best_words[place], best_probs[place] = word, prob
        scale *= weights[histories[level]]
