"""From counts to tables, in three steps.

`suited_to` settles what the settings leave to the counts. `learn` does all else that needs the
whole training text: it trains the spelling model, finds each word's emissions, and forgets the
words that ``min_count`` cuts. What it returns is what a model file holds. `build_tables` then
smooths the transitions and the levels of context, by formulas.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import by_entry, with_unknown_row
from skseq._base import Once, every_time
from skseq._corpus import Vocabulary
from skseq._hmm.settings import Settings
from skseq._hmm.spelling.features import N_SHAPES
from skseq._hmm.spelling.model import SpellingModel
from skseq._hmm.tables import BOUNDARY, EmissionTable, HMMTables
from skseq._hmm.training.context import build_levels
from skseq._hmm.training.counts import CorpusCounts, EventCounts, add_up
from skseq._hmm.training.emissions import (
    add_k_emissions,
    alphabet_emissions,
    narrowed,
    normalised,
    spelled_emissions,
)
from skseq._hmm.training.transitions import (
    bigram_matrix,
    possible_transitions,
    standalone_tag,
    transition_outcomes,
    with_lambdas,
)
from skseq._tagger.dependence import (
    Events,
    caution_for,
    helps,
    is_alphabet,
    is_like_text,
    word_pairs_help,
    words_mark_changes,
)

_FEW_TAGS = 20  # With context, a token costs up to the cube of its number of tags.


class Learned(NamedTuple):
    """All that a tagger keeps of its training text. In ``events``, cut words are ``len(words)``."""

    settings: Settings  # Those in use: with any estimated lambdas, and perhaps less context.
    words: Vocabulary
    tags: Vocabulary
    events: EventCounts
    emissions: EmissionTable
    listed_words: np.ndarray
    spelling: SpellingModel | None
    unknown_counts: np.ndarray

    @property
    def has_cut_words(self) -> bool:
        return bool((self.events.word == len(self.words)).any())


def suited_to(counts: CorpusCounts, settings: Settings, once: Once = every_time) -> Settings:
    """Be cautious with long runs, and leave out any context that only adds noise."""
    word, tag, previous_tag, earlier_tag, previous_word, times = counts.events
    events = Events(word, tag, previous_word, previous_tag, times)
    caution = once("caution", lambda: caution_for(counts.tag_pairs))
    recipe = settings.recipe._replace(min_count=settings.min_count)
    # Without the previous words in the counts, only long runs can show that this is no text.
    is_text = is_like_text(events, caution) if settings.lexicalize else caution == 1
    if is_text:
        return settings._replace(recipe=recipe)

    settings = settings._replace(caution=caution, recipe=recipe.with_caution(caution))
    if not settings.may_simplify:
        return settings
    if settings.lexicalize and not word_pairs_help(events):
        settings = settings._replace(word_pairs=False, lexicalize=words_mark_changes(events))
    if not helps(tag, [previous_tag], earlier_tag, times):
        settings = settings._replace(order=1)
    return settings


def learn(
    settings: Settings, counts: CorpusCounts, dictionary: csr_array, once: Once = every_time
) -> Learned:
    """``dictionary`` has ones at the pairs of the tag dictionary, as words × tags."""
    # `suited_to` may have dropped context under some ways of smoothing, and not under others.
    name = "lexicon", settings.order, settings.lexicalize
    learned = once(name, lambda: _learn_lexicon(settings, counts, dictionary))
    if not settings.spelling:
        learned = learned._replace(emissions=add_k_emissions(learned.emissions, settings.k))
    return learned._replace(settings=with_lambdas(settings, learned.events))


def _learn_lexicon(settings: Settings, counts: CorpusCounts, dictionary: csr_array) -> Learned:
    """What no way of smoothing changes. Without spelling, the emissions are left as counts."""
    words, n_tags = counts.words, len(counts.tags)
    is_listed = np.diff(dictionary.indptr) > 0
    is_known = np.ones(len(words), bool)
    if settings.min_count > 1:
        is_known = is_listed | (counts.word_counts() >= settings.min_count)
    # Known words keep their order. The rest merge into one unknown word after them.
    known = np.flatnonzero(is_known)
    new_ids = np.where(is_known, is_known.cumsum() - 1, len(known))
    word_tag = counts.events.emissions(len(words), n_tags)

    spelling, unknown = None, np.zeros((N_SHAPES, n_tags))
    if settings.spelling and is_known.all() and _has_plain_symbols(settings, word_tag):
        emissions = alphabet_emissions(settings.recipe, word_tag, dictionary)
    elif settings.spelling:
        kept_tag = -1
        if settings.scheme is not None:  # So that every sentence has a valid path.
            possible = possible_transitions(counts.tags, settings.scheme)
            kept_tag = standalone_tag(possible, word_tag.sum(axis=0))
        spelling, blended, shapes, unknown = spelled_emissions(
            settings.recipe,
            words.as_corpus(),
            word_tag,
            counts.mostly_initial(),
            kept_tag,
            ~is_known,
            dictionary,
        )
        rows, shapes = with_unknown_row(blended[known]), np.pad(shapes[known], (0, 1))
        emissions = normalised(EmissionTable.from_rows(rows, unknown.sum(axis=0), shapes=shapes))
    else:
        word_tag = narrowed(word_tag, dictionary, 0.0)
        cells = by_entry(word_tag, new_ids), word_tag.indices
        merged = csr_array((word_tag.data, cells), (len(known) + 1, n_tags))
        is_open = np.append(~is_listed[known], True)
        emissions = EmissionTable.from_rows(merged, np.zeros(n_tags), is_open)

    events = counts.events
    if not is_known.all():
        words, events = words.select(known), add_up(events.renumbered(new_ids, np.arange(n_tags)))
        if spelling is not None and spelling.classes is not None:
            spelling = replace(spelling, classes=spelling.classes.only(words))
    listed = np.flatnonzero(is_listed[known]).astype(np.int32)
    return Learned(settings, words, counts.tags, events, emissions, listed, spelling, unknown)


def _has_plain_symbols(settings: Settings, word_tag: csr_array) -> bool:
    """Whether there is no spelling to learn, and each word can afford to have every tag."""
    has_context = settings.order == 2 or settings.lexicalize
    if not settings.recipe.has_prior or (has_context and word_tag.shape[1] > _FEW_TAGS):
        return False
    return is_alphabet(word_tag.sum(axis=1))


def build_tables(learned: Learned, once: Once = every_time) -> HMMTables:
    settings, words, tags, events, emissions, listed, spelling, unknown = learned
    possible = possible_transitions(tags, settings.scheme)
    levels = None
    if settings.order == 2 or settings.lexicalize:
        if settings.order == 1:  # The counts may have more context than is in use.
            events = events._replace(earlier_tag=np.full_like(events.tag, BOUNDARY))
        same_ids = np.arange(len(words) + 1), np.arange(len(tags))
        events = events.renumbered(*same_ids, boundary=(len(words) + 1, len(tags)))
        outcomes = transition_outcomes(possible, settings.end_state)
        levels, bigram_times = build_levels(settings, events, outcomes, emissions, unknown)
        pairs = events._replace(times=bigram_times).transitions(len(tags))
    else:
        pairs = once("tag pairs", lambda: events.transitions(len(tags)))
    transitions = _smooth_bigrams(settings, pairs, possible)
    if levels is not None:
        levels = levels._replace(bigrams=transitions)
    may_drop_tags = spelling is not None or levels is not None
    doubt = settings.strengths.doubt if may_drop_tags and not settings.is_unsmoothed else 0.0
    return HMMTables(
        words,
        tags,
        transitions,
        emissions,
        settings.end_state,
        levels,
        spelling,
        unknown,
        listed,
        doubt,
        settings.caution,
    )


def first_order_transitions(settings: Settings, learned: Learned) -> np.ndarray:
    """P(tag | previous tag), as a plain first-order model with these settings would have it."""
    settings = with_lambdas(settings._replace(order=1), learned.events)
    pairs = learned.events.transitions(len(learned.tags))
    return _smooth_bigrams(settings, pairs, possible_transitions(learned.tags, settings.scheme))


def _smooth_bigrams(settings: Settings, counts: csr_array, possible: np.ndarray) -> np.ndarray:
    outcomes = transition_outcomes(possible, settings.end_state)
    pairs = counts.tocoo()
    seen = outcomes[pairs.row, pairs.col] & (pairs.data > 0)
    matrix = bigram_matrix(settings, pairs.row[seen], pairs.col[seen], pairs.data[seen], outcomes)
    if not settings.end_state:
        matrix[:-1, BOUNDARY] = possible[:-1, BOUNDARY]
    return matrix
