"""The counts that a supervised HMM is made from.

"el/DET gato/NOUN" is three events: DET emits "el" after the boundary, NOUN emits "gato" after
DET and "el", and the boundary follows. Every probability of the model is a ratio of sums of these.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import group
from skseq._corpus import Vocabulary
from skseq._hmm.settings import Settings
from skseq._hmm.tables import BOUNDARY
from skseq._immutable import derived
from skseq._tagger import TaggedCorpus, joint_tagset


class EventCounts(NamedTuple):
    """How often each distinct event was seen: a ``word`` with its ``tag``, after what preceded.

    A column that the model does not look at holds ``BOUNDARY`` throughout, so its events merge.
    """

    word: np.ndarray
    tag: np.ndarray
    previous_tag: np.ndarray
    earlier_tag: np.ndarray
    previous_word: np.ndarray
    times: np.ndarray

    def where(self, keep: np.ndarray) -> EventCounts:
        return EventCounts(*(column[keep] for column in self))

    def renumbered(
        self, words: np.ndarray, tags: np.ndarray, boundary: tuple[int, int] = (BOUNDARY, BOUNDARY)
    ) -> EventCounts:
        """Replace each id by its item in ``words`` or ``tags``, and the boundary by its own."""
        words = np.append(words, boundary[0]).astype(np.int32)
        tags = np.append(tags, boundary[1]).astype(np.int32)
        return EventCounts(
            words.take(self.word),
            tags.take(self.tag),
            tags.take(self.previous_tag),
            tags.take(self.earlier_tag),
            words.take(self.previous_word),
            self.times,
        )

    def emissions(self, n_words: int, n_tags: int) -> csr_array:
        """c(word, tag), as words × tags."""
        real = self.word != BOUNDARY
        return csr_array((self.times[real], (self.word[real], self.tag[real])), (n_words, n_tags))

    def transitions(self, n_tags: int) -> csr_array:
        """c(previous tag, tag), with the boundary as the last row and column."""
        size = n_tags + 1
        cells = self.previous_tag % size, self.tag % size
        return csr_array((self.times, cells), (size, size))


NO_EVENTS = EventCounts._make([*np.zeros((5, 0), np.int32), np.zeros(0)])


@dataclass(frozen=True)
class CorpusCounts:
    """The events of some sentences, with the vocabularies that number them."""

    words: Vocabulary
    tags: Vocabulary
    events: EventCounts

    def __getstate__(self) -> dict[str, Any]:
        return {"words": self.words, "tags": self.tags, "events": self.events}

    @derived
    def tag_pairs(self) -> Any:
        return self.events.transitions(len(self.tags)).tocoo()

    def word_counts(self, where: np.ndarray | bool = True) -> np.ndarray:
        events = self.events
        return np.bincount(events.word + 1, events.times * where, len(self.words) + 1)[1:]

    def mostly_initial(self) -> np.ndarray:
        """Whether each word opens a sentence more often than not."""
        return 2 * self.word_counts(self.events.previous_tag == BOUNDARY) > self.word_counts()


def count_events(
    corpus: TaggedCorpus, settings: Settings, factors: np.ndarray | None = None
) -> CorpusCounts:
    """Count tagged sentences. ``factors`` may scale what each token counts for."""
    words = Vocabulary()
    tokens = words.add(corpus.words), corpus.tags, corpus.words.offsets, corpus.weights
    events = list_events(*tokens, settings.order, settings.lexicalize)
    if factors is not None:  # The end of a sentence counts as its last token does.
        ends = np.unique(corpus.words.offsets)[1:]
        events = events._replace(times=events.times * np.insert(factors, ends, factors[ends - 1]))
    return CorpusCounts(words, corpus.tagset, add_up(events))


def list_events(
    words: np.ndarray,
    tags: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    order: int,
    lexicalize: bool,
) -> EventCounts:
    """List one event for each token and one for the end of each non-empty sentence."""
    lengths = np.diff(offsets)
    filled = lengths > 0
    word, tag = (np.insert(ids, offsets[1:][filled], BOUNDARY) for ids in (words, tags))
    # Each sentence's closing boundary is also the next one's opening boundary.
    previous_tag = np.roll(tag, 1)
    unused = np.full_like(tag, BOUNDARY)
    return EventCounts(
        word,
        tag,
        previous_tag,
        np.where(previous_tag == BOUNDARY, unused, np.roll(tag, 2)) if order == 2 else unused,
        np.roll(word, 1) if lexicalize else unused,
        weights.repeat(lengths + filled),
    )


def add_up(events: EventCounts) -> EventCounts:
    """Sum the counts of equal events. The result is sorted, whatever the order of the events."""
    ids, examples = group(*events[:-1])
    return events.where(examples)._replace(times=np.bincount(ids, events.times).astype(float))


def merge(parts: Sequence[CorpusCounts]) -> CorpusCounts:
    """The counts of the parts' sentences, laid end to end."""
    if len(parts) == 1:
        return parts[0]
    words, tags = Vocabulary(), joint_tagset(*(part.tags for part in parts))
    renumbered = [
        part.events.renumbered(
            words.add(part.words.as_corpus()), tags.lookup(part.tags.as_corpus())
        )
        for part in parts
    ]
    return CorpusCounts(words, tags, add_up(EventCounts(*map(np.concatenate, zip(*renumbered)))))


def count_tag_pairs(parts: Sequence[CorpusCounts], tags: Vocabulary) -> np.ndarray:
    """c(previous tag, tag) over all the parts, without the cost of merging their words."""
    counts = np.zeros((len(tags) + 1, len(tags) + 1))
    for part in parts:
        ids, pairs = np.append(tags.lookup(part.tags.as_corpus()), BOUNDARY), part.tag_pairs
        counts[ids[pairs.row], ids[pairs.col]] += pairs.data
    return counts
