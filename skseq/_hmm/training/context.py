"""The levels of context above P(tag | previous tag) and P(word | tag).

A sentence is drawn in the order … t₂, t₁, w₁, t, w. Each line below backs off to the one above:

    P(t | t₁)                  P(w | t), its shape drawn given (t₁, t) and the shape of w₁
    P(t | t₂, t₁)              P(w | t₁, t)
    P(t | t₁, w₁)              P(w | t₁, w₁, t)
    P(t | t₂, t₁, w₁)

Take "to run", where "run" is a noun as often as a verb. Suppose that P(VERB | PART) is 0.5, but
that all 10 times that the particle was "to", a verb came next. That is n = 10 events of d = 1
distinct outcome, so with a strength of 3 and a discount of 0.7 the lexical level has

    term    = (10 - 0.7) / (10 + 3 · 1) = 0.715      on the node (to, PART) → VERB
    backoff = (3 + 0.7) · 1 / (10 + 3 · 1) = 0.285   on the root (to, PART)

    P(VERB | PART, to) = 0.715 + 0.285 · 0.5 = 0.858

NOUN has no node there, so it gets just 0.285 · P(NOUN | PART). In general, a node of the three
tries holds the ``term`` of its path as an event, and the ``backoff`` of its path as the context
of the next draw. Lexicalised HMMs go back to Lee, Tsujii and Rim (2000).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import divide, group
from skseq._hmm.settings import Settings, Strengths
from skseq._hmm.spelling.features import N_SHAPES
from skseq._hmm.tables import ENTRY, ContextLevels, EmissionTable
from skseq._hmm.training.counts import EventCounts
from skseq._hmm.training.smoothing import SmoothedLevel, witten_bell
from skseq._hmm.training.transitions import smooth_tags
from skseq._hmm.trie import LEAF, NODE, ContextTrie, build_trie, find_middles

_NO_TRIE = ContextTrie(np.zeros(0, NODE), np.zeros(0, LEAF))


class _Events(NamedTuple):
    """One level's distinct events, which are a run of nodes, with their counts and contexts."""

    first_node: int
    counts: np.ndarray
    first_context: int
    contexts: np.ndarray
    n_contexts: int

    @classmethod
    def tally(cls, node: np.ndarray, context: np.ndarray, count: np.ndarray) -> _Events:
        first_node, first_context = int(node.min()), int(context.min())
        node = node - first_node
        counts = np.bincount(node, count)
        contexts = np.zeros(len(counts), np.intp)
        contexts[node] = context - first_context
        return cls(first_node, counts, first_context, contexts, int(contexts.max()) + 1)

    def store(self, level: SmoothedLevel, terms: np.ndarray, backoffs: np.ndarray) -> None:
        terms[self.first_node :][: len(level.term)] = level.term
        backoffs[self.first_context :][: len(level.backoff)] = level.backoff

    def smooth(self, strengths: Strengths, terms: np.ndarray, backoffs: np.ndarray) -> None:
        """Store a lexical level."""
        level = witten_bell(
            self.counts, self.contexts, self.n_contexts, strengths.lexical, strengths.discount
        )
        self.store(level, terms, backoffs)


def build_levels(
    settings: Settings,
    counts: EventCounts,
    allowed: np.ndarray,
    emissions: EmissionTable,
    unknown: np.ndarray,
) -> tuple[ContextLevels, np.ndarray]:
    """Build all but ``bigrams``, and return the count with which each event enters those.

    ``counts`` numbers the boundary after the last tag and word. ``unknown`` is
    the unknown word's counts, as shapes × tags.
    """
    t2, t1, t = counts.earlier_tag, counts.previous_tag, counts.tag
    size = len(allowed)
    trigrams, pair, triple = build_trie(size, t1 + 1, t, t2)
    pairs = np.zeros((size, size), np.uint32)
    pairs[t1, t] = pair
    # The opening context (start, start) is no event, and so has no middle node. Its backoff
    # goes on the start's root, since node 0 stands for every unseen context.
    pairs[-1, -1] = size
    entries = np.zeros(len(emissions.tags), ENTRY)
    entries["root"] = emissions.tags + 1
    entries["odds"] = _odds(emissions, np.bincount(t, counts.times, size))
    switches = settings.order == 2, settings.lexicalize, settings.end_state
    levels = ContextLevels(
        *switches, np.ones((0, 0)), pairs, trigrams, _NO_TRIE, _NO_TRIE, np.ones((0, 0, 0)), entries
    )

    tag_count = counts.times * allowed[t1, t]
    if levels.lexical:
        levels, novel_count = _add_words(
            settings, levels, counts, tag_count, pair, emissions, unknown
        )
        tag_count = novel_count if settings.smoothing == "witten_bell" else tag_count
    if levels.second_order:  # P(t | t₂, t₁)
        history = pairs[t2, t1].astype(np.intp)
        events = _Events.tally(triple, history, tag_count * (history > 0))
        n_outcomes = np.zeros(events.n_contexts)
        n_outcomes[history - events.first_context] = allowed.sum(axis=1)[t1]
        level = smooth_tags(settings, 2, events.counts, events.contexts, n_outcomes)
        events.store(level, trigrams.leaves["term"], trigrams.nodes["backoff"])
    return levels, tag_count


def _add_words(
    settings: Settings,
    levels: ContextLevels,
    counts: EventCounts,
    tag_count: np.ndarray,
    pair: np.ndarray,
    emissions: EmissionTable,
    unknown: np.ndarray,
) -> tuple[ContextLevels, np.ndarray]:
    """Add the lexical levels; also return ``tag_count`` with each previous word counted once."""
    t2, t1, t, size = counts.earlier_tag, counts.previous_tag, counts.tag, len(levels.pairs)
    strengths = settings.strengths
    root, previous_root = _number_roots(emissions, counts, levels.entries["root"])
    n_roots = max(size, int(levels.entries["root"].max()))
    after, t1_w1_t, t2_t1_w1_t = build_trie(n_roots, previous_root, t, t2)
    before, t1_t_w, t1_w1_t_w = build_trie(n_roots, root, t1, previous_root)

    # P(t | t₁, w₁)
    _Events.tally(t1_w1_t, previous_root, tag_count).smooth(
        strengths, after.nodes["term"], after.nodes["backoff"]
    )
    if levels.second_order:  # P(t | t₂, t₁, w₁), whose context is the last token's (t₁, t, w).
        t2_t1_w1 = find_middles(before.nodes, previous_root, t2)
        events = _Events.tally(t2_t1_w1_t, t2_t1_w1, tag_count * (t2_t1_w1 > 0))
        events.smooth(strengths, after.leaves["term"], before.nodes["backoff"])

    # P(w | t₁, w₁, t)
    word_count = novel_count = counts.times * (root > size)
    if settings.word_pairs:
        _Events.tally(t1_w1_t_w, t1_w1_t, word_count).smooth(
            strengths, before.leaves["term"], after.nodes["backoff"]
        )
        novel_count = _once_each(t1_w1_t_w, word_count)
    # P(w | t₁, t), with its backoff folded into the shape's ratio.
    backoff = np.ones(pair.max() + 1)
    _Events.tally(t1_t_w, pair, novel_count).smooth(strengths, before.nodes["term"], backoff)
    weights = _shape_ratios(strengths.shape, emissions, unknown, counts, pair, word_count)
    weights *= backoff[:, None, None]

    levels = levels._replace(after_word=after, before_word=before, shape_weights=weights)
    return levels, _once_each(t2_t1_w1_t, tag_count)


def _number_roots(
    emissions: EmissionTable, counts: EventCounts, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each entry that was seen its own item of ``roots``; return each event's two roots."""
    size = len(emissions.floor)
    numbers = csr_array(
        (np.arange(1, len(roots) + 1), emissions.tags, emissions.starts),
        (len(emissions.is_open), size),
    )
    entry = numbers[counts.word, counts.tag]
    is_seen = np.zeros(len(roots) + 1, bool)
    is_seen[entry] = True
    roots[is_seen[1:]] = size + 1 + np.arange(is_seen[1:].sum())
    previous_entry = numbers[counts.previous_word, counts.previous_tag]
    return (
        np.where(entry > 0, roots[entry - 1], counts.tag + 1),
        np.where(previous_entry > 0, roots[previous_entry - 1], counts.previous_tag + 1),
    )


def _once_each(node: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Scale counts so that each node's add up to at most 1.

    As in Kneser and Ney (1995), a lower level then counts contexts and not repetitions: it is only
    needed where the longer context is new.
    """
    return count / np.maximum(np.bincount(node, count), 1)[node]


def _shape_ratios(
    strength: float,
    emissions: EmissionTable,
    unknown: np.ndarray,
    counts: EventCounts,
    pair: np.ndarray,
    count: np.ndarray,
) -> np.ndarray:
    """P(shape | t₁, t, previous shape) / P(shape | t), by pair node, previous shape and shape."""
    size, n_pairs = len(emissions.floor), int(pair.max()) + 1
    if not unknown.any():  # Without the spelling model all words have one shape.
        return np.ones((n_pairs, N_SHAPES, N_SHAPES))
    cells = emissions.tags * N_SHAPES + emissions.shapes[emissions.entry_words()]
    given_tag = np.bincount(cells, emissions.probabilities, size * N_SHAPES).reshape(size, -1)
    given_tag[:-1] += emissions.unknown_by_shape(unknown).T

    shape = emissions.shapes[counts.word]
    context = pair * N_SHAPES + emissions.shapes[counts.previous_word]
    event, seen = group(context, shape)
    level = witten_bell(np.bincount(event, count), context[seen], n_pairs * N_SHAPES, strength)
    ratios = level.backoff.repeat(N_SHAPES).reshape(-1, N_SHAPES)
    ratios[context[seen], shape[seen]] += divide(
        level.term, given_tag[counts.tag[seen], shape[seen]]
    )
    return ratios.reshape(n_pairs, N_SHAPES, N_SHAPES)


def _odds(emissions: EmissionTable, tag_counts: np.ndarray) -> np.ndarray:
    joint = emissions.probabilities * np.maximum(tag_counts, 1)[emissions.tags]
    words = emissions.entry_words()
    best = np.zeros(len(emissions.is_open))
    np.maximum.at(best, words, joint)
    return divide(joint, best[words]).astype(np.float32)
