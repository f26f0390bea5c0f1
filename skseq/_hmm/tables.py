"""A fitted HMM as tables of probabilities: what training makes, and all that inference reads.

The start and the end of a sentence are one extra tag, the *boundary*, which is numbered last. It
emits one extra word. So a sentence of n words is a path of n + 2 tags, with no special cases.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import divide
from skseq._corpus import Vocabulary
from skseq._hmm.spelling.features import BOUNDARY_SHAPE
from skseq._hmm.spelling.model import SpellingModel
from skseq._hmm.trie import ContextTrie

# The boundary's tag and word. As an index it picks a table's last row.
BOUNDARY = -1


class EmissionTable(NamedTuple):
    """P(word | tag) for the known words, then the unknown word, then the boundary.

    An *entry* is one of a word's tags: word ``w`` owns ``starts[w]`` up to ``starts[w + 1]``. If
    the word is open, each tag that it has no entry for emits it with probability ``floor[tag]``.
    """

    starts: np.ndarray
    tags: np.ndarray  # By entry, in order within each word.
    probabilities: np.ndarray  # By entry.
    is_open: np.ndarray  # By word.
    floor: np.ndarray  # By tag.
    shapes: np.ndarray  # By word: lowercase, capitalised and so on.

    @classmethod
    def from_rows(
        cls,
        known: csr_array,
        floor: np.ndarray,
        is_open: np.ndarray | None = None,
        shapes: np.ndarray | None = None,
    ) -> EmissionTable:
        """Lay out words × tags, whose last row is the unknown word, and add the boundary.

        By default, the unknown word alone is open, and all words have one shape.
        """
        n_words, n_tags = known.shape
        if is_open is None:
            is_open = np.arange(n_words) == n_words - 1
        if shapes is None:
            shapes = np.zeros(n_words, np.uint8)
        return cls(
            np.append(known.indptr, known.nnz + 1).astype(np.int32),
            np.append(known.indices, np.int32(n_tags)).astype(np.int32, copy=False),
            np.append(known.data, 1.0),
            np.append(is_open, False),
            np.append(floor, 0.0),
            np.append(shapes, np.uint8(BOUNDARY_SHAPE)),
        )

    def rows(self) -> csr_array:
        """The entries as words × tags, without the boundary."""
        shape = len(self.is_open) - 1, len(self.floor) - 1
        return csr_array((self.probabilities[:-1], self.tags[:-1], self.starts[:-1]), shape)

    def entry_words(self) -> np.ndarray:
        return np.arange(len(self.is_open)).repeat(np.diff(self.starts))

    def dense(self) -> np.ndarray:
        """P(word | tag) as tags × words, the unknown word last."""
        matrix = self.floor[:, None] * self.is_open
        matrix[self.tags, self.entry_words()] = self.probabilities
        return matrix[:-1, :-1]

    def unknown_by_shape(self, unknown_counts: np.ndarray) -> np.ndarray:
        """P(unknown word, shape | tag) from its counts, as shapes × tags."""
        return divide(unknown_counts, unknown_counts.sum(axis=0)) * self.floor[:-1]


# For an entry of the emission table: its root, and its tag's odds against the word's likeliest.
ENTRY = np.dtype([("root", "u4"), ("odds", "f4")])


class ContextLevels(NamedTuple):
    """The levels of context above P(t | t₁) and P(w | t). ``training/context`` explains them.

    A *root* of the two lexical tries is a word with its tag. Roots 1 to ``n_tags + 1`` stand for
    each tag with the unknown word, or with a word that was never seen with that tag.
    """

    second_order: bool
    lexical: bool
    end_state: bool
    bigrams: np.ndarray  # P(t | t₁)
    pairs: np.ndarray  # (t₁, t) → its middle node in ``trigrams``
    trigrams: ContextTrie  # t₁ → t → t₂
    after_word: ContextTrie  # (w₁, t₁) → t → t₂
    before_word: ContextTrie  # (w, t) → t₁ → the root of (w₁, t₁)
    shape_weights: np.ndarray  # [pair, shape of w₁, shape of w] → the weight on P(w | t)
    entries: np.ndarray  # One ENTRY for each entry of the emission table.


class HMMTables(NamedTuple):
    """A whole model. The first five fields are the HMM of a textbook."""

    words: Vocabulary
    tags: Vocabulary
    transitions: np.ndarray  # P(tag | previous tag). The last row is the start, the column the end.
    emissions: EmissionTable
    end_state: bool  # Without one, the end's column holds 1 wherever a sentence may stop.
    levels: ContextLevels | None = None
    spelling: SpellingModel | None = None
    unknown_counts: np.ndarray = np.zeros((0, 0))  # Shapes × tags, for the spelling model.
    listed_words: np.ndarray = np.zeros(0, np.int32)  # Those that a dictionary limits to some tags.
    # The chance that a token's true tag is not among its candidates. See ``decoding/posteriors``.
    doubt: float = 0.0
    caution: float = 1.0  # What a beam is divided by, so that it keeps the start of a long run.

    def with_spelling(
        self, spelling: SpellingModel | None, unknown_counts: np.ndarray, doubt: float
    ) -> HMMTables:
        """Add a spelling model to Baum-Welch's tables, where only a listed word lacks an entry."""
        listed = np.flatnonzero(np.diff(self.emissions.starts[:-2]) < len(self.tags))
        return self._replace(
            spelling=spelling, unknown_counts=unknown_counts, listed_words=listed, doubt=doubt
        )
