"""All that an n-gram model has learned: the one record that its estimator holds."""

from dataclasses import dataclass
from typing import Any

from skseq._immutable import derived, work_out
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.settings import Settings
from skseq._ngram.training.counts import NGramCounts, merge
from skseq._ngram.training.estimate import estimate


@dataclass(frozen=True, eq=False)
class FittedNGrams:
    """Counts and the settings to smooth them by, or else tables that came from a file."""

    stack: tuple[NGramCounts, ...] = ()
    settings: Settings | None = None
    n_jobs: int | None = None
    # A file may hold counts without the words that the model cut. This many are then missing.
    n_cut_from_stack: int = 0
    # The `vocabulary` parameter that the settings spell, and its words at the time.
    vocabulary_source: tuple[Any, list[Any]] | None = None

    ready_tables: BackoffTables | None = None
    is_given: bool = False  # Whether some other program may have trained it.

    @derived
    def tables(self) -> BackoffTables:
        """The counts are smoothed on first use, so that small batches stay cheap."""
        if self.ready_tables is not None:
            return self.ready_tables
        assert self.settings is not None
        return estimate(merge(self.stack), self.settings, self.n_jobs, self.n_cut_from_stack)

    def smoothed(self) -> "FittedNGrams":
        """Smooth now, so that an error comes before the model is replaced."""
        work_out(self, "tables")
        return self

    @property
    def has_all_counts(self) -> bool:
        return bool(self.stack) and not self.n_cut_from_stack

    def spelt(self, vocabulary: Any) -> bytes | None:
        """The spelling of a ``vocabulary`` parameter, if it is unchanged since it was last read."""
        if self.settings is None or self.vocabulary_source is None:
            return None
        source, words = self.vocabulary_source
        return self.settings.vocabulary if vocabulary is source and list(source) == words else None
