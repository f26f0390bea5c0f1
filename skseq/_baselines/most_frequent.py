"""The baseline that gives each word the tag that it had most often."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from skseq._baselines.entries import Entries, stored_entries
from skseq._corpus import UNKNOWN, Corpus, Vocabulary, read_tokens
from skseq._persistence.checks import stored_tagset, stored_vocabulary
from skseq._tagger import Labels, Tagger, read_tagged_corpus
from skseq._validation import MAX_TAGS, check_choice, check_number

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

    emission_counts_: csc_array

    def __init__(self, *, k: float = 0, unknown: str = "most_frequent", lowercase: bool = False):
        self.k = k
        self.unknown = unknown
        self.lowercase = lowercase

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count how often each word has each tag.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
            A weight of 2 counts as the sentence given twice.
        """
        return self._count(X, y, sample_weight, resume=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add to the counts, giving the model of one `fit` on all the sentences so far.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
        """
        return self._count(X, y, sample_weight, resume=self.__sklearn_is_fitted__())

    def _count(self, X: Any, y: Any, sample_weight: Any, resume: bool) -> Self:
        settings = _Settings.checked(self.k, self.unknown, self.lowercase)
        if resume and settings.lowercase != self._settings.lowercase:
            raise ValueError("lowercase has changed since the counts were made. Call fit instead.")
        words, tags, tagset, weights = read_tagged_corpus(
            X, y, sample_weight, self._tagset if resume else ()
        )
        vocabulary = Vocabulary.from_bytes(self.vocabulary_.to_bytes()) if resume else Vocabulary()
        if settings.lowercase:
            types, type_ids = _lowercase_types(words)
            word_ids = vocabulary.add(types)[type_ids]
        else:
            word_ids = vocabulary.add(words)
        seen = Entries(word_ids, tags, weights.repeat(np.diff(words.offsets)))
        if resume:
            renumbered = tagset.lookup(self._tagset.as_corpus())[self._counts.tag_ids]
            seen = _joined(self._counts._replace(tag_ids=renumbered), seen)
        self._estimate(_summed(seen), vocabulary, tagset, settings)
        return self

    def _estimate(
        self, counts: Entries, vocabulary: Vocabulary, tagset: Vocabulary, settings: _Settings
    ) -> None:
        """Build one table with a row for each word, then each suffix, then any other word."""
        word_totals = np.bincount(counts.rows, counts.values)[counts.rows]
        suffixes, parts = Vocabulary(), [counts]
        if settings.unknown == "suffix":
            ids = suffixes.add(_suffixes_of(vocabulary)).reshape(-1, _LONGEST_SUFFIX)
            # Each word has one vote, shared among its tags: unknown words resemble rare ones.
            shares = counts.tag_ids, counts.values / word_totals
            rows = len(vocabulary) + ids[counts.rows].ravel()
            parts.append(_summed(Entries(rows, *(a.repeat(_LONGEST_SUFFIX) for a in shares))))
        last_row = len(vocabulary) + len(suffixes)
        others = counts._replace(rows=np.full_like(counts.rows, last_row))
        is_rare = word_totals <= 1
        if settings.unknown != "most_frequent" and is_rare.any():
            others = Entries(*(column[is_rare] for column in others))
        entries = _joined(*parts, _summed(others))
        table, best = entries.as_table(last_row + 1, len(tagset)), _best_of_rows(entries)

        self._settings, self._counts, self._suffixes = settings, counts, suffixes
        self._table, self._best = table, best
        self.emission_counts_ = table[: len(vocabulary)].T
        self._state = Labels(vocabulary, tagset)

    def _rows(self, corpus: Corpus) -> np.ndarray:
        """Each token's row of the table. ``UNKNOWN`` is -1, which is the last."""
        if self._settings.lowercase:
            types, type_ids = _lowercase_types(corpus)
            return self._rows_as_spelled(types)[type_ids]
        return self._rows_as_spelled(corpus)

    def _rows_as_spelled(self, corpus: Corpus) -> np.ndarray:
        rows = self.vocabulary_.lookup(corpus)
        if len(self._suffixes) and (is_unknown := rows == UNKNOWN).any():
            one_a_sentence = corpus._replace(offsets=np.arange(corpus.n_tokens + 1))
            unknown = Vocabulary()
            type_ids = unknown.add(one_a_sentence.select(is_unknown))
            ids = self._suffixes.lookup(_suffixes_of(unknown)).reshape(-1, _LONGEST_SUFFIX)
            longest = ids[np.arange(len(ids)), (ids != UNKNOWN).argmax(axis=1)][type_ids]
            rows[is_unknown] = np.where(
                longest == UNKNOWN, UNKNOWN, len(self.vocabulary_) + longest
            )
        return rows

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        return self._best.take(self._rows(corpus))

    def _posteriors(self, corpus: Corpus) -> np.ndarray:
        # P(tag | word) = (count(word, tag) + k) / (count(word) + k × number of tags)
        counts = self._table[self._rows(corpus)].toarray()
        counts += self._settings.k
        counts /= counts.sum(axis=1, keepdims=True)
        return counts

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        return {
            "words": self.vocabulary_.to_bytes(),
            "tags": self._tagset.to_bytes(),
            **self._counts._asdict(),
            **self._settings._asdict(),
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        settings = _Settings.checked(*map(state.get, _Settings._fields))
        vocabulary, tagset = stored_vocabulary(state, "words"), stored_tagset(state)
        counts = stored_entries(state, len(vocabulary), len(tagset), low=math.ulp(0))
        if not len(vocabulary) or len(np.unique(counts.rows)) != len(vocabulary):
            raise ValueError("it has no words, or a word with no count")
        self._estimate(counts, vocabulary, tagset, settings)


def _lowercase_types(corpus: Corpus) -> tuple[Corpus, np.ndarray]:
    """Each distinct word in lower case, and which of them each token is."""
    types = Vocabulary()
    ids = types.add(corpus)
    return read_tokens([word.lower() if isinstance(word, str) else word for word in types]), ids


def _suffixes_of(words: Vocabulary) -> Corpus:
    """Each word's endings, longest first. Spaces in front make the short words long enough."""
    starts = range(-_LONGEST_SUFFIX, 0)
    padded = (str(word).rjust(_LONGEST_SUFFIX) for word in words)
    return read_tokens([word[start:] for word in padded for start in starts])


def _joined(*parts: Entries) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts)))


def _summed(entries: Entries) -> Entries:
    """Add up the entries of each cell, keeping cells in the order of their first entry."""
    keys = entries.rows.astype(np.int64) * MAX_TAGS + entries.tag_ids
    cells, cell_ids = np.unique(keys, return_inverse=True)
    firsts = np.full(len(cells), len(keys))
    np.minimum.at(firsts, cell_ids, np.arange(len(keys)))
    firsts.sort()
    totals = np.bincount(cell_ids, entries.values)
    return Entries(entries.rows[firsts], entries.tag_ids[firsts], totals[cell_ids[firsts]])


def _best_of_rows(entries: Entries) -> np.ndarray:
    """The tag of each row's first largest entry. No row is empty."""
    largest = np.zeros(entries.rows.max() + 1)
    np.maximum.at(largest, entries.rows, entries.values)
    winners = np.flatnonzero(entries.values == largest[entries.rows])
    _, firsts = np.unique(entries.rows[winners], return_index=True)
    return entries.tag_ids[winners[firsts]]
