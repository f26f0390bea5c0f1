"""P(word | tag), as sparse rows over each word's candidate tags."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._hmm.smoothing import divide
from skseq._hmm.spelling_features import BOUNDARY_SHAPE, N_SHAPES

# A word's spelling counts for as much as this many sightings of the word.
_GUESS_WEIGHT = 1.0
# A tag never seen with a word is kept only if it has this share of the word's commonest.
_LEAST_ODDS = 0.002
# The count that a tag gets for being listed for a word in the tag dictionary.
LISTED_COUNT = 0.1


class Lexicon(NamedTuple):
    """Emission probabilities for the known words, then the unknown word, then the boundary.

    An *entry* is one of a word's tags: word ``w`` owns ``starts[w]`` up to ``starts[w + 1]``. If
    the word is open, each tag that it has no entry for emits it with probability ``floor[tag]``.
    """

    starts: np.ndarray
    tags: np.ndarray
    probabilities: np.ndarray
    is_open: np.ndarray
    floor: np.ndarray
    shapes: np.ndarray

    @property
    def unknown(self) -> int:
        return len(self.is_open) - 2

    def entry_words(self) -> np.ndarray:
        return np.arange(len(self.is_open)).repeat(np.diff(self.starts))

    def dense(self) -> np.ndarray:
        """P(word | tag) as tags × words, the unknown word last."""
        matrix = self.floor[:, None] * self.is_open
        matrix[self.tags, self.entry_words()] = self.probabilities
        return matrix[:-1, :-1]

    def normalised(self, counts: np.ndarray, floor: np.ndarray) -> "Lexicon":
        """The same entries, with probabilities in proportion to these counts.

        ``floor`` is what each tag counts for each open word that it has no entry for.
        """
        n_floored = np.full(len(floor), self.is_open.sum())
        if np.diff(self.starts)[self.is_open].any():
            open_tags = self.tags[self.is_open.repeat(np.diff(self.starts))]
            n_floored -= np.bincount(open_tags, minlength=len(floor))
        total = np.bincount(self.tags, counts, len(floor)) + floor * n_floored
        # A tag with nothing counted has only the unknown word to emit.
        floor = divide(floor, total, otherwise=1)
        total[total == 0] = 1
        return self._replace(probabilities=counts / total.take(self.tags), floor=floor)


def make_lexicon(
    values: csr_array, is_open: np.ndarray, floor: np.ndarray, shapes: np.ndarray | None = None
) -> Lexicon:
    """Lay out words × tags for the kernels, adding a boundary word that only its own tag emits."""
    n_words, n_tags = values.shape
    return Lexicon(
        np.append(values.indptr, values.nnz + 1).astype(np.int32),
        np.append(values.indices, np.int32(n_tags)).astype(np.int32, copy=False),
        np.append(values.data, 1.0),
        np.append(is_open, False),
        np.append(floor, 0.0),
        np.append(
            np.zeros(n_words, np.uint8) if shapes is None else shapes, np.uint8(BOUNDARY_SHAPE)
        ),
    )


def only_unknown(n_words: int) -> np.ndarray:
    """``is_open`` for known words that have nothing but their entries, then the unknown word."""
    return np.arange(n_words + 1) == n_words


def with_unknown_row(matrix: csr_array) -> csr_array:
    """Words × tags with an empty last row, for the unknown word."""
    rows = matrix.data, matrix.indices, np.append(matrix.indptr, matrix.indptr[-1])
    return csr_array(rows, (matrix.shape[0] + 1, matrix.shape[1]))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """A matrix with the same entries, explicit zeros included, and these values."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def by_entry(matrix: csr_array, by_word: np.ndarray) -> np.ndarray:
    """Repeat each word's value for each of its entries."""
    return by_word.repeat(np.diff(matrix.indptr))


def add_k_lexicon(counts: csr_array, is_open: np.ndarray, k: float) -> Lexicon:
    """P(word | tag) = (c(word, tag) + k) / (c(tag) + k · the words that the tag may emit)."""
    added = np.where(counts.sum(axis=0) > 0, k, 1.0)  # A tag never seen is uniform, even if k is 0.
    lexicon = make_lexicon(with_values(counts, counts.data + added[counts.indices]), is_open, added)
    return lexicon.normalised(lexicon.probabilities, lexicon.floor)


def spelled_counts(counts: csr_array, guesses: csr_array, kept_tag: int = -1) -> csr_array:
    """Share each word's count between its own tags and those that its spelling suggests.

    c'(word, tag) = n · (c(word, tag) + α · P(tag | spelling)) / (n + α), where n = c(word)
    """
    n = np.maximum(counts.sum(axis=1), 0)
    n[n == 0] = 1  # A word that only the tag dictionary knows.
    weighted = _GUESS_WEIGHT * guesses.data
    least = _LEAST_ODDS * by_entry(guesses, counts.max(axis=1).toarray().ravel())
    likely = with_values(guesses, weighted * ((weighted >= least) | (guesses.indices == kept_tag)))
    blended = counts + likely
    return with_values(blended, blended.data * by_entry(blended, divide(n, blended.sum(axis=1))))


def unknown_counts(
    counts: csr_array, shapes: np.ndarray, is_cut: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """How often an unknown word is expected, as shapes × tags.

    After Good and Turing, that is as often as the words seen once, with those cut by
    ``min_count``, and half a word more so that no shape is impossible.
    """
    n_tags = counts.shape[1]
    stands_in = by_entry(counts, is_cut | (counts.sum(axis=1) <= 1))
    cells = by_entry(counts, shapes.astype(np.int64)) * n_tags + counts.indices
    table = np.bincount(cells, counts.data * stands_in, N_SHAPES * n_tags).reshape(-1, n_tags)
    spread = (prior + 1e-3 / n_tags) * (np.arange(N_SHAPES) != BOUNDARY_SHAPE)[:, None]
    return table + 0.5 * spread / spread.sum()


def unknown_by_shape(lexicon: Lexicon, unknown: np.ndarray) -> np.ndarray:
    """P(unknown word, shape | tag) from its counts, as shapes × tags."""
    return divide(unknown, unknown.sum(axis=0)) * lexicon.floor[:-1]


def narrowed(counts: csr_array, dictionary: csr_array, added: float) -> csr_array:
    """Give each listed word an entry for each of its listed tags, plus ``added``, and no other."""
    if not dictionary.nnz:
        return counts
    is_unlisted = np.diff(dictionary.indptr) == 0
    entries = with_values(counts, counts.data * by_entry(counts, is_unlisted)) + dictionary
    rows = by_entry(entries, np.arange(len(is_unlisted)))
    return with_values(entries, counts[rows, entries.indices] + added * ~is_unlisted[rows])
