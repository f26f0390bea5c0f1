"""From counts to a model."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary
from skseq._hmm import emissions
from skseq._hmm.constraints import allowed_transitions, may_end, standalone_tag
from skseq._hmm.context import build_context
from skseq._hmm.counts import BOUNDARY, Counts
from skseq._hmm.emissions import by_entry
from skseq._hmm.model import Model
from skseq._hmm.settings import Settings
from skseq._hmm.spelling import Speller
from skseq._hmm.spelling_features import N_SHAPES
from skseq._hmm.transitions import (
    bigram_matrix,
    deleted_interpolation,
)


class Evidence(NamedTuple):
    """All that a supervised model is derived from. ``listed`` is the tag dictionary's pairs."""

    words: Vocabulary
    tags: Vocabulary
    counts: Counts
    listed_words: np.ndarray
    listed_tags: np.ndarray

    def dictionary(self) -> csr_array:
        """Ones at the listed pairs, as words × tags."""
        cells = self.listed_words, self.listed_tags
        shape = len(self.words), len(self.tags)
        return csr_array((np.ones(len(self.listed_words)), cells), shape).sign()

    def known_words(self, min_count: float) -> np.ndarray:
        """The ids of the words that keep their own emissions."""
        if min_count <= 1:
            return np.arange(len(self.words))
        is_known = self.word_counts() >= min_count
        is_known[self.listed_words] = True
        return np.flatnonzero(is_known)

    def word_counts(self, where: np.ndarray | bool = True) -> np.ndarray:
        counts = self.counts
        return np.bincount(counts.word + 1, counts.count * where, len(self.words) + 1)[1:]

    def mostly_initial(self) -> np.ndarray:
        """Whether each word opens a sentence more often than not."""
        return 2 * self.word_counts(self.counts.previous_tag == BOUNDARY) > self.word_counts()


def with_lambdas(settings: Settings, evidence: Evidence) -> Settings:
    """Estimate interpolation weights if they are wanted and not given."""
    if settings.smoothing != "interpolation" or settings.lambdas is not None:
        return settings
    counts = evidence.counts
    counts = counts if settings.end_state else counts.where(counts.tag != BOUNDARY)
    return settings._replace(lambdas=deleted_interpolation(counts, settings.order))


def estimate(settings: Settings, evidence: Evidence) -> Model:
    """Derive every table of a model."""
    settings = with_lambdas(settings, evidence)
    words, tags = evidence.words, evidence.tags.tokens
    n_tags = len(tags)
    allowed = allowed_transitions(tags, settings.end_state, settings.constraints)
    kept_tag = standalone_tag(tags, evidence.counts) if settings.constraints else -1

    # Known words keep their order; the rest merge into one unknown word after them.
    known = evidence.known_words(settings.min_count)
    new_ids = np.full(len(words), len(known))
    new_ids[known] = np.arange(len(known))
    vocabulary = words if len(known) == len(words) else words.select(known)
    word_tag, dictionary = evidence.counts.emissions(len(words), n_tags), evidence.dictionary()

    speller, unknown = None, np.zeros((N_SHAPES, n_tags))
    if settings.spelling:
        spellings, is_initial = words.as_corpus(), evidence.mostly_initial()
        speller = Speller(spellings, word_tag, is_initial, kept_tag)
        guesses, shapes = speller.guess_vocabulary(spellings, is_initial)
        unknown = emissions.unknown_counts(word_tag, shapes, new_ids == len(known), speller.prior)
        blended = emissions.narrowed(
            emissions.spelled_counts(word_tag, guesses, kept_tag),
            dictionary,
            emissions.LISTED_COUNT,
        )
        blended = emissions.with_unknown_row(blended[known])
        is_open, shapes = emissions.only_unknown(len(known)), np.pad(shapes[known], (0, 1))
        lexicon = emissions.make_lexicon(blended, is_open, unknown.sum(axis=0), shapes)
        lexicon = lexicon.normalised(lexicon.probabilities, lexicon.floor)
    else:
        word_tag = emissions.narrowed(word_tag, dictionary, 0.0)
        cells = by_entry(word_tag, new_ids), word_tag.indices
        is_open = np.append(np.diff(dictionary.indptr)[known] == 0, True)
        merged = csr_array((word_tag.data, cells), (len(known) + 1, n_tags))
        lexicon = emissions.add_k_lexicon(merged, is_open, settings.k)

    counts, context = evidence.counts, None
    if settings.order == 2 or settings.lexicalize:
        counts = counts.renumbered(new_ids, np.arange(n_tags), (len(known) + 1, n_tags))
        context, tag_counts = build_context(settings, counts, allowed, lexicon, unknown)
        counts = counts._replace(count=tag_counts)
    pairs = counts.transitions(n_tags).tocoo()
    seen = allowed[pairs.row, pairs.col] & (pairs.data > 0)
    matrix = bigram_matrix(settings, pairs.row[seen], pairs.col[seen], pairs.data[seen], allowed)
    if not settings.end_state:
        matrix[:-1, BOUNDARY] = may_end(tags, settings.constraints)
    context = context and context._replace(bigrams=matrix)
    return Model(vocabulary, matrix, lexicon, settings.end_state, context, speller, unknown)
