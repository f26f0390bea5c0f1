"""The fitted states of the HMM estimators. Each has ``words``, ``tags`` and a ``decoder``."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

from scipy.sparse import csr_array

from skseq._base import Once, every_time
from skseq._corpus import Vocabulary
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.dictionary import TagDictionary
from skseq._hmm.settings import Settings
from skseq._hmm.training.counts import NO_EVENTS, CorpusCounts, merge
from skseq._hmm.training.estimate import Learned, build_tables, learn, suited_to
from skseq._immutable import derived, work_out


@dataclass(frozen=True)
class CountedModel:
    """An `HMMTagger` that was fitted on text.

    Each step from the counts to the decoder is taken on first use. So many small calls of
    ``partial_fit`` stay cheap, and a pickle need hold only the counts.
    """

    settings: Settings
    tags: Vocabulary
    parts: tuple[CorpusCounts, ...]  # Empty if the model was saved without its counts.
    dictionary: TagDictionary
    loaded: Learned | None = None  # What a file held, which is never learned again.
    once: Once | None = None  # Shares steps among the candidates of a search.

    def __getstate__(self) -> dict[str, Any]:
        names = (field.name for field in fields(self) if field.name != "once")
        return {name: getattr(self, name) for name in names}

    def all_counts(self) -> CorpusCounts:
        """The parts as one, with the dictionary's words and tags among them."""
        if not len(self.dictionary.words):
            return merge(self.parts)
        return merge([CorpusCounts(self.dictionary.words, self.tags, NO_EVENTS), *self.parts])

    @derived
    def learned(self) -> Learned:
        if self.loaded is not None:
            return self.loaded
        once = self.once or every_time
        counts = once("all counts", self.all_counts)
        dictionary = self.dictionary.as_table(counts.words, counts.tags)
        return learn(suited_to(counts, self.settings, once), counts, dictionary, once)

    @derived
    def decoder(self) -> Decoder:
        return Decoder(build_tables(self.learned, self.once or every_time))

    def finished(self) -> Self:
        """Take every step now, so that counts which make no model are refused here."""
        work_out(self, "decoder")
        return self

    @property
    def words(self) -> Vocabulary:
        return self.learned.words


class EMReport(NamedTuple):
    """What Baum-Welch found on the way: its last counts, and the objective at each iteration."""

    emission_counts: csr_array  # Words × tags.
    transition_counts: csr_array  # As users see it, with the start first.
    history: tuple[float, ...]
    converged: bool


@dataclass(frozen=True)
class TabledModel:
    """A model that is its tables: they were given as parameters, or found by Baum-Welch."""

    decoder: Decoder
    report: EMReport | None = None

    @property
    def words(self) -> Vocabulary:
        return self.decoder.tables.words

    @property
    def tags(self) -> Vocabulary:
        return self.decoder.tables.tags
