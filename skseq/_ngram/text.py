"""Sentences as one stream of word ids, with ``<s>`` and ``</s>`` in place."""

from typing import NamedTuple

import numpy as np

from skseq._corpus import Vocabulary
from skseq._ngram.kernels import START, UNK, add_markers

MARKERS = ("<s>", "<unk>", "</s>")


class Text(NamedTuple):
    """Sentence ``s`` is ``stream[offsets[s] : offsets[s + 1]]``, and opens with ``START``."""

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
        """Turn one probability a place into its logarithm, in place, with zero at each ``<s>``."""
        probs[self.offsets[:-1]] = 1
        with np.errstate(divide="ignore"):
            return np.log(probs, out=probs)

    def sentence_sums(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a place in the stream into one a sentence."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=np.float64)


def new_lexicon() -> Vocabulary:
    """A vocabulary of the markers alone. Words follow them."""
    return Vocabulary(MARKERS)


def as_text(ids: np.ndarray, offsets: np.ndarray, close: bool = True) -> Text:
    """Wrap sentences of lexicon ids in markers; a sentence beginning is not to be closed."""
    stream = np.empty(len(ids) + 2 * len(offsets), np.uint32)
    starts = np.empty(len(offsets), np.int64)
    add_markers(ids, offsets, close, stream, starts)
    return Text(stream[: starts[-1]], starts)


def translation(source: Vocabulary, target: Vocabulary) -> np.ndarray:
    """The id in ``target`` of each word of ``source``, with ``UNK`` for those it lacks."""
    ids = target.lookup(source.as_corpus())
    return np.where(ids < 0, UNK, ids).astype(np.uint32)
