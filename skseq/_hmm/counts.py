"""The counts that a supervised HMM is made from."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._hmm.grouping import group

# The tag and word before a sentence and after it. As an index it picks a table's last row.
BOUNDARY = -1


class Counts(NamedTuple):
    """How often each distinct event was seen: a ``word`` with its ``tag``, after what preceded.

    A column that the model does not look at holds ``BOUNDARY`` throughout, so its events merge.
    """

    word: np.ndarray
    tag: np.ndarray
    previous_tag: np.ndarray
    earlier_tag: np.ndarray
    previous_word: np.ndarray
    count: np.ndarray  # type: ignore[assignment]

    def where(self, keep: np.ndarray) -> "Counts":
        return Counts(*(column[keep] for column in self))

    def renumbered(
        self, words: np.ndarray, tags: np.ndarray, boundary: tuple[int, int] = (BOUNDARY, BOUNDARY)
    ) -> "Counts":
        """Replace each id by its item in ``words`` or ``tags``, and the boundary by its own."""
        words, tags = (np.append(*ids).astype(np.int32) for ids in zip((words, tags), boundary))
        new_ids = words, tags, tags, tags, words
        return Counts._make([*map(np.take, new_ids, self), self.count])

    def emissions(self, n_words: int, n_tags: int) -> csr_array:
        """c(word, tag), as words × tags."""
        real = self.word != BOUNDARY
        return csr_array((self.count[real], (self.word[real], self.tag[real])), (n_words, n_tags))

    def transitions(self, n_tags: int) -> csr_array:
        """c(previous tag, tag), with the boundary as the last row and column."""
        size = n_tags + 1
        cells = self.previous_tag % size, self.tag % size
        return csr_array((self.count, cells), (size, size))


def list_events(
    words: np.ndarray,
    tags: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    order: int,
    lexicalize: bool,
) -> Counts:
    """List one event for each token and one for the end of each non-empty sentence."""
    lengths = np.diff(offsets)
    filled = lengths > 0
    word, tag = (np.insert(ids, offsets[1:][filled], BOUNDARY) for ids in (words, tags))
    # Each sentence's closing boundary is also the next one's opening boundary.
    previous_tag = np.roll(tag, 1)
    unused = np.full_like(tag, BOUNDARY)
    return Counts(
        word,
        tag,
        previous_tag,
        np.where(previous_tag == BOUNDARY, unused, np.roll(tag, 2)) if order == 2 else unused,
        np.roll(word, 1) if lexicalize else unused,
        weights.repeat(lengths + filled),
    )


def add_up(*parts: Counts) -> Counts:
    """Sum the counts of equal events. The result is sorted, whatever the order of the parts."""
    events = parts[0] if len(parts) == 1 else Counts(*map(np.concatenate, zip(*parts)))
    ids, examples = group(*events[:-1])
    return events.where(examples)._replace(count=np.bincount(ids, events.count))
