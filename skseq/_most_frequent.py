"""The baseline that gives each word the tag that it had most often."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from skseq._arrays import group
from skseq._base import fit_method, unshared
from skseq._corpus import UNKNOWN, Corpus, Vocabulary, corpus_of, read_tokens, text_of
from skseq._immutable import derived, stacked
from skseq._persistence.checks import check_stored, stored_cells, stored_tagset, stored_vocabulary
from skseq._tagger import TaggedCorpus, Tagger, read_tagged_corpus
from skseq._validation import check_choice, check_number

_LONGEST_SUFFIX = 4


class _Settings(NamedTuple):
    """The parameters as they were at ``fit``, which a later ``set_params`` does not reach."""

    k: float
    unknown: str
    lowercase: bool

    @classmethod
    def checked(cls, k: Any, unknown: Any, lowercase: Any) -> Self:
        check_number("k", k, 0, 1e100)
        check_choice("unknown", unknown, ("most_frequent", "rare", "suffix"))
        check_choice("lowercase", lowercase, (False, True))
        return cls(float(k), str(unknown), bool(lowercase))


class _Entries(NamedTuple):
    """The filled cells of a table with one column per tag, in the order in which they were seen."""

    rows: np.ndarray
    tag_ids: np.ndarray
    values: np.ndarray


class _Counts(NamedTuple):
    words: Vocabulary
    tags: Vocabulary
    entries: _Entries


class _Table(NamedTuple):
    """One row for each word, then for each of the ``suffixes``, then for any other word."""

    suffixes: Vocabulary
    counts: csr_array
    best_tags: np.ndarray


@dataclass(frozen=True, eq=False)
class _Model:
    """The fitted state. The batches are added up when they are first needed."""

    settings: _Settings
    batches: tuple[_Counts, ...]

    @property
    def tags(self) -> Vocabulary:
        return self.batches[-1].tags

    @property
    def words(self) -> Vocabulary:
        return self.counts.words

    @derived
    def counts(self) -> _Counts:
        return _merged(self.batches)

    @derived
    def table(self) -> _Table:
        words, tags, counts = self.counts
        word_totals = np.bincount(counts.rows, counts.values)[counts.rows]
        suffixes, parts = Vocabulary(), [counts]
        if self.settings.unknown == "suffix":
            ids = suffixes.add(_suffixes_of(words)).reshape(-1, _LONGEST_SUFFIX)
            # Each word has one vote, shared among its tags: unknown words resemble rare ones.
            shares = counts.tag_ids, counts.values / word_totals
            rows = len(words) + ids[counts.rows].ravel()
            parts.append(_summed(_Entries(rows, *(a.repeat(_LONGEST_SUFFIX) for a in shares))))
        last_row = len(words) + len(suffixes)
        others = counts._replace(rows=np.full_like(counts.rows, last_row))
        is_rare = word_totals <= 1
        if self.settings.unknown != "most_frequent" and is_rare.any():
            others = _Entries(*(column[is_rare] for column in others))
        cells = _joined(*parts, _summed(others))
        table = csr_array((cells.values, (cells.rows, cells.tag_ids)), (last_row + 1, len(tags)))
        return _Table(suffixes, table, _best_of_rows(cells))

    def rows(self, corpus: Corpus) -> np.ndarray:
        """Each token's row of the table. ``UNKNOWN`` is -1, which is the last."""
        if self.settings.lowercase:
            types, type_ids = _lowercase_types(corpus)
            return self._rows_as_spelled(types)[type_ids]
        return self._rows_as_spelled(corpus)

    def _rows_as_spelled(self, corpus: Corpus) -> np.ndarray:
        rows, suffixes = self.words.lookup(corpus), self.table.suffixes
        if len(suffixes) and (is_unknown := rows == UNKNOWN).any():
            unknown = Vocabulary()
            type_ids = unknown.add(corpus_of(corpus.spellings(np.flatnonzero(is_unknown))))
            ids = suffixes.lookup(_suffixes_of(unknown)).reshape(-1, _LONGEST_SUFFIX)
            longest = ids[np.arange(len(ids)), (ids != UNKNOWN).argmax(axis=1)][type_ids]
            rows[is_unknown] = np.where(longest == UNKNOWN, UNKNOWN, len(self.words) + longest)
        return rows


class MostFrequentTagBaseline(Tagger):
    """Give each word the tag that it had most often in training, whatever its neighbours.

    A tie goes to the tag that came first in the training data.

    Parameters
    ----------
    k : float, default=0
        Added to each count in `predict_proba`. It changes no prediction.
    unknown : {"most_frequent", "rare", "suffix"}, default="most_frequent"
        An unknown word gets the most frequent tag of all tokens; of the words seen once; or of
        the words that share its longest ending, up to four letters, and failing that of the
        words seen once.
    lowercase : bool, default=False
        Whether to ignore case.

    Attributes
    ----------
    classes_ : array of shape (n_tags,)
        The tags, sorted.
    vocabulary_ : mapping
        Each training word's column in ``emission_counts_``.
    emission_counts_ : sparse array of shape (n_tags, n_words)

    Examples
    --------
    >>> X = [["el", "canto"], ["yo", "canto"], ["un", "canto"]]
    >>> y = [["DET", "NOUN"], ["PRON", "VERB"], ["DET", "NOUN"]]
    >>> MostFrequentTagBaseline().fit(X, y).predict([["yo", "canto"]])
    [['PRON', 'NOUN']]
    """

    _state: _Model
    _smoothing_parameters = ("k", "unknown")

    def __init__(self, *, k: float = 0, unknown: str = "most_frequent", lowercase: bool = False):
        self.k = k
        self.unknown = unknown
        self.lowercase = lowercase

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count how often each word has each tag.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
            A weight of 2 counts as the sentence given twice.
        """
        self._state = self._count(X, y, sample_weight, None)
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add to the counts, giving the model of one `fit` on all the sentences so far.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
        """
        self._state = self._count(X, y, sample_weight, getattr(self, "_state", None))
        return self

    def _count(self, X: Any, y: Any, sample_weight: Any, old: _Model | None) -> _Model:
        settings = _Settings.checked(self.k, self.unknown, self.lowercase)
        if old and settings.lowercase != old.settings.lowercase:
            raise ValueError("lowercase has changed since the counts were made. Call fit instead.")
        known_tags, batches = (old.tags, old.batches) if old else ((), ())
        X, once = unshared(X)
        new = once(
            "counts",
            lambda: _counted(read_tagged_corpus(X, y, sample_weight, known_tags), settings),
        )
        return _Model(settings, stacked(batches, new, lambda c: len(c.entries.rows) + 1, _merged))

    @property
    def emission_counts_(self) -> csc_array:
        """How often each tag had each word."""
        return self._fitted.table.counts[: len(self.vocabulary_)].T

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        model = self._state
        return model.table.best_tags.take(model.rows(corpus))

    def _posteriors(self, corpus: Corpus) -> np.ndarray:
        # P(tag | word) = (count(word, tag) + k) / (count(word) + k × number of tags)
        model = self._state
        counts = model.table.counts[model.rows(corpus)].toarray()
        counts += model.settings.k
        counts /= counts.sum(axis=1, keepdims=True)
        return counts

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        settings, (words, tags, entries) = self._state.settings, self._state.counts
        return {
            "words": words.to_bytes(),
            "tags": tags.to_bytes(),
            "rows": entries.rows,
            "tag_ids": entries.tag_ids,
            "values": entries.values,
            "k": settings.k,
            "unknown": settings.unknown,
            "lowercase": settings.lowercase,
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        settings = _Settings.checked(*map(state.get, ("k", "unknown", "lowercase")))
        words, tags = stored_vocabulary(state, "words"), stored_tagset(state)
        tag_ids, values = stored_cells(state, ("tag_ids", "values"), len(tags), low=math.ulp(0))
        rows = check_stored(state, "rows", np.int32, values.shape, 0, len(words) - 1)
        if not len(words) or len(np.unique(rows)) != len(words):
            raise ValueError("it has no words, or a word with no count")
        self._state = _Model(settings, (_Counts(words, tags, _Entries(rows, tag_ids, values)),))


def _counted(tagged: TaggedCorpus, settings: _Settings) -> _Counts:
    corpus, tags, tagset, weights, _ = tagged.labelled_runs()
    words = Vocabulary()
    if settings.lowercase:
        types, type_ids = _lowercase_types(corpus)
        word_ids = words.add(types)[type_ids]
    else:
        word_ids = words.add(corpus)
    entries = _summed(_Entries(word_ids, tags, weights.repeat(np.diff(corpus.offsets))))
    return _Counts(words, tagset, entries)


def _merged(batches: Sequence[_Counts]) -> _Counts:
    """Add up the counts of some batches. The last one knows the tags of all."""
    if len(batches) == 1:
        return batches[0]
    words, tags, parts = Vocabulary(), batches[-1].tags, []
    for batch in batches:
        rows = words.add(batch.words.as_corpus())[batch.entries.rows]
        tag_ids = tags.lookup(batch.tags.as_corpus())[batch.entries.tag_ids]
        parts.append(_Entries(rows, tag_ids, batch.entries.values))
    return _Counts(words, tags, _summed(_joined(*parts)))


def _lowercase_types(corpus: Corpus) -> tuple[Corpus, np.ndarray]:
    """Each distinct word in lower case, and which of them each token is."""
    types = Vocabulary()
    ids = types.add(corpus)
    return read_tokens([word.lower() if isinstance(word, str) else word for word in types]), ids


def _suffixes_of(words: Vocabulary) -> Corpus:
    """Each word's endings, longest first. Spaces in front make the short words long enough."""
    starts = range(-_LONGEST_SUFFIX, 0)
    padded = (text_of(word).rjust(_LONGEST_SUFFIX) for word in words)
    return read_tokens([word[start:] for word in padded for start in starts])


def _joined(*parts: _Entries) -> _Entries:
    return _Entries(*map(np.concatenate, zip(*parts)))


def _summed(entries: _Entries) -> _Entries:
    """Add up the entries of each cell, keeping cells in the order of their first entry."""
    cell_ids, firsts = group(entries.rows, entries.tag_ids)
    firsts.sort()
    totals = np.bincount(cell_ids, entries.values)
    return _Entries(entries.rows[firsts], entries.tag_ids[firsts], totals[cell_ids[firsts]])


def _best_of_rows(entries: _Entries) -> np.ndarray:
    """The tag of each row's first largest entry. No row is empty."""
    largest = np.zeros(entries.rows.max() + 1)
    np.maximum.at(largest, entries.rows, entries.values)
    winners = np.flatnonzero(entries.values == largest[entries.rows])
    _, firsts = np.unique(entries.rows[winners], return_index=True)
    return entries.tag_ids[winners[firsts]]
