"""What a model can predict, and how its word ids appear to users."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skseq._corpus import Corpus, Vocabulary
from skseq._ngram.kernels import END, N_MARKERS, UNK
from skseq._ngram.text import Text, as_text, translation


@dataclass
class Outcomes:
    """The views are built on first use: scoring needs none, and Python strings are bulky."""

    lexicon: Vocabulary  # The markers, then the known words.
    is_open: bool  # Whether <unk> is an outcome.
    seen: Vocabulary  # The lexicon of the training text, before any word was cut.

    def __len__(self) -> int:
        return len(self.lexicon) - N_MARKERS + 1 + self.is_open

    def encode(self, corpus: Corpus, close: bool = True) -> Text:
        return as_text(self.lexicon.lookup(corpus), corpus.offsets, close)

    def opening_with(self, prefix: bytes) -> np.ndarray:
        """The lexicon ids, ``</s>`` included and ``<unk>`` not, whose spellings open so."""
        text, starts, _ = self.spellings
        ids = np.arange(END, len(self.lexicon))
        for place, byte in enumerate(prefix):  # A shorter word drops out at its closing NUL.
            ids = ids[text.take(starts.take(ids) + place) == byte]
        return ids

    @cached_property
    def ids(self) -> np.ndarray:
        """The lexicon id of each outcome: the words, ``</s>`` and perhaps ``<unk>``."""
        return np.append(np.arange(N_MARKERS, len(self.lexicon)), [END, UNK])[: len(self)]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.lexicon.tokens[self.ids]

    @cached_property
    def words(self) -> Vocabulary:
        return self.lexicon.select(np.arange(N_MARKERS, len(self.lexicon)))

    @cached_property
    def spellings(self) -> Corpus:
        return self.lexicon.as_corpus()

    @cached_property
    def n_unknown(self) -> int:
        """How many outcomes ``<unk>`` stands for: the words that were cut, and one never seen."""
        if self.seen is self.lexicon:
            return 1
        return int(np.count_nonzero(translation(self.seen, self.lexicon) == UNK))
