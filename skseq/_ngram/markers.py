"""Sentences as one stream of ids, with the markers ``<s>`` and ``</s>`` in place.

A model's symbols are the three markers and then its words. If it knows "el" and "gato":

    sentences   el gato             el zorro
    symbols     <s> el gato </s>    <s> el <unk> </s>
    stream      0   3  4    2       0   3  1     2

A fragment from inside a sentence opens with ``</s>`` instead: nothing is ever counted after that
marker, so the next word has no history. A fragment may also lack its closing ``</s>``.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import Corpus, Vocabulary
from skseq._native.jit import kernel

MARKERS = ("<s>", "<unk>", "</s>")
START, UNK, END = 0, 1, 2
N_MARKERS = 3
_SMALL = 1e-100


class MarkedText(NamedTuple):
    """Sentence ``s`` is ``stream[offsets[s] : offsets[s + 1]]``, and opens with a marker."""

    stream: np.ndarray
    offsets: np.ndarray

    @property
    def n_sentences(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_event(self) -> np.ndarray:
        """Which places are predicted: all but ``<s>``, which is only ever context."""
        return self.stream != START

    def logarithms(self, probs: np.ndarray) -> np.ndarray:
        """Turn each probability into its logarithm, in place, with zero at each ``<s>``."""
        probs[self.offsets[:-1]] = 1
        with np.errstate(divide="ignore"):
            return np.log(probs, out=probs)

    def log_products(self, probs: np.ndarray) -> np.ndarray:
        """Each sentence's log probability, given a probability for each place in the stream."""
        totals = np.empty(self.n_sentences)
        log_products(probs, self.offsets, totals)
        return totals

    def sentence_sums(self, values: np.ndarray) -> np.ndarray:
        """Add up the values of each sentence, given one for each place in the stream."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=np.float64)


def new_symbols() -> Vocabulary:
    """A vocabulary of the markers alone. Words follow them."""
    return Vocabulary(MARKERS)


def with_markers(
    ids: np.ndarray, offsets: np.ndarray, close: bool = True, bos: bool = True, eos: bool = True
) -> MarkedText:
    """Wrap sentences of symbol ids in markers; a sentence beginning is not to be closed.

    Without ``bos`` or ``eos``, a sentence has that marker only if it came with it.
    """
    stream = np.empty(len(ids) + 2 * len(offsets), np.uint32)
    starts = np.empty(len(offsets), np.int64)
    add_markers(ids, offsets, close, bos, eos, stream, starts)
    return MarkedText(stream[: starts[-1]], starts)


def translation(source: Corpus, target: Vocabulary, missing: int = UNK) -> np.ndarray:
    """The id in ``target`` of each token of ``source``, with ``missing`` for those it lacks."""
    ids = target.lookup(source)
    return np.where(ids < 0, missing, ids).astype(np.uint32)


@kernel
def add_markers(
    ids: np.ndarray,
    offsets: np.ndarray,
    close: bool,
    bos: bool,
    eos: bool,
    stream: np.ndarray,
    starts: np.ndarray,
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
        stream[size] = START if bos or first > offsets[sentence] else END
        size += 1
        for i in range(first, stop):
            word = ids[uint64(i)]
            stream[uint64(size)] = word if word >= N_MARKERS else UNK
            size += 1
        if close and (eos or stop < offsets[sentence + 1]):
            stream[size] = END
            size += 1
        starts[sentence + 1] = size


@kernel
def log_products(probs: np.ndarray, offsets: np.ndarray, totals: np.ndarray) -> None:
    """Logarithms are slow, so one is taken only when the product is about to be out of range."""
    for sentence in range(len(totals)):
        total, product = 0.0, 1.0
        for i in range(offsets[sentence] + 1, offsets[sentence + 1]):
            prob = probs[uint64(i)]
            if _SMALL < product * prob < 1 / _SMALL:
                product *= prob
            else:
                total, product = total + math.log(product) + math.log(prob), 1.0
        totals[sentence] = total + math.log(product)
