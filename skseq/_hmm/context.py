"""The levels of context above P(tag | previous tag) and P(word | tag).

A sentence is drawn in the order … t₂, t₁, w₁, t, w. Each line below backs off to the one above:

    P(t | t₁)                  P(w | t), its shape drawn given (t₁, t) and the shape of w₁
    P(t | t₂, t₁)              P(w | t₁, t)
    P(t | t₁, w₁)              P(w | t₁, w₁, t)
    P(t | t₂, t₁, w₁)

The levels live in three tries. A node holds the ``term`` of its path as an event, and the
``backoff`` of its path as the context of the next draw.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._hmm.counts import Counts
from skseq._hmm.emissions import Lexicon
from skseq._hmm.settings import Settings
from skseq._hmm.smoothing import Level, divide, witten_bell
from skseq._hmm.spelling_kernels import N_SHAPES
from skseq._hmm.transitions import smooth_tags
from skseq._hmm.trie import LEAF, NODE, Trie, build_trie, find_middles

# Witten-Bell strengths and the discount, chosen on development sets in five languages.
_TRANSITION_STRENGTH, _EMISSION_STRENGTH, _SHAPE_STRENGTH, _DISCOUNT = 3.0, 3.0, 20.0, 0.7


ENTRY = np.dtype([("root", "u4"), ("odds", "f4")])
_NO_TRIE = Trie(np.zeros(0, NODE), np.zeros(0, LEAF))


class Context(NamedTuple):
    """What the kernels read.

    A root of ``after`` and ``before`` is a word with its tag. Roots 1 to ``n_tags + 1`` are each
    tag with the unknown word, or with a word that was never seen with it.
    """

    second_order: bool
    lexical: bool
    end_state: bool
    pairs: np.ndarray  # (t₁, t) → its middle node in ``tags``
    tags: Trie  # t₁ → t → t₂
    after: Trie  # (w₁, t₁) → t → t₂
    before: Trie  # (w, t) → t₁ → the root of (w₁, t₁)
    shape_weights: np.ndarray  # [pair, shape of w₁, shape of w] → the weight on P(w | t)
    # For each entry of the lexicon, its root, and its tag's odds against the word's likeliest.
    entries: np.ndarray


class _Events(NamedTuple):
    """One level's distinct events, which are a run of nodes, with their counts and contexts."""

    first_node: int
    counts: np.ndarray
    first_context: int
    contexts: np.ndarray
    n_contexts: int

    @classmethod
    def tally(cls, node: np.ndarray, context: np.ndarray, count: np.ndarray) -> "_Events":
        first_node, first_context = int(node.min()), int(context.min())
        node = node - first_node
        counts = np.bincount(node, count)
        contexts = np.zeros(len(counts), np.intp)
        contexts[node] = context - first_context
        return cls(first_node, counts, first_context, contexts, int(contexts.max()) + 1)

    def witten_bell(self, strength: float) -> Level:
        return witten_bell(self.counts, self.contexts, self.n_contexts, strength, _DISCOUNT)

    def store(self, level: Level, terms: np.ndarray, backoffs: np.ndarray) -> None:
        terms[self.first_node :][: len(level.term)] = level.term
        backoffs[self.first_context :][: len(level.backoff)] = level.backoff


def build_context(
    settings: Settings, counts: Counts, allowed: np.ndarray, lexicon: Lexicon, unknown: np.ndarray
) -> tuple[Context, np.ndarray]:
    """Build the levels; also return the count with which each event enters P(t | t₁).

    ``counts`` numbers the boundary after the last tag and word. ``unknown`` is
    the unknown word's counts, as shapes × tags.
    """
    t2, t1, t = counts.earlier_tag, counts.previous_tag, counts.tag
    size, second_order = len(allowed), settings.order == 2
    tag_count = counts.count * allowed[t1, t]
    tags, pair, triple = build_trie(size, t1 + 1, t, t2)
    pairs = np.zeros((size, size), np.uint32)
    pairs[t1, t] = pair
    entries = np.zeros(len(lexicon.tags), ENTRY)
    entries["root"], entries["odds"] = (
        lexicon.tags + 1,
        _odds(lexicon, np.bincount(t, counts.count, size)),
    )
    after = before = _NO_TRIE
    shape_weights = np.ones((1, N_SHAPES, N_SHAPES))

    if settings.lexicalize:
        root, previous_root = _number_roots(lexicon, counts, entries["root"])
        n_roots = max(size, int(entries["root"].max()))
        after, next_tag, next_tag_in_context = build_trie(n_roots, previous_root, t, t2)
        before, last_tag, last_word = build_trie(n_roots, root, t1, previous_root)

        events = _Events.tally(next_tag, previous_root, tag_count)
        events.store(
            events.witten_bell(_TRANSITION_STRENGTH), after.nodes["term"], after.nodes["backoff"]
        )
        if second_order:
            # The context (t₂, t₁, w₁) is the event (t₁, t, w) of one token earlier.
            context = find_middles(before.nodes, previous_root, t2)
            events = _Events.tally(next_tag_in_context, context, tag_count * (context > 0))
            events.store(
                events.witten_bell(_TRANSITION_STRENGTH),
                after.leaves["term"],
                before.nodes["backoff"],
            )
        if settings.smoothing == "witten_bell":
            tag_count = _once_each(next_tag_in_context, tag_count)

        word_count = counts.count * (root > size)
        events = _Events.tally(last_word, next_tag, word_count)
        events.store(
            events.witten_bell(_EMISSION_STRENGTH), before.leaves["term"], after.nodes["backoff"]
        )
        shape_weights = _shape_ratios(lexicon, unknown, counts, pair, word_count)
        events = _Events.tally(last_tag, pair, _once_each(last_word, word_count))
        pair_backoff = np.ones(len(shape_weights))
        events.store(events.witten_bell(_EMISSION_STRENGTH), before.nodes["term"], pair_backoff)
        shape_weights *= pair_backoff[:, None, None]

    if second_order:
        # Node 0 must stay neutral, so the opening context (start, start) gets the start's root.
        pairs[-1, -1] = size
        context = pairs[t2, t1].astype(np.intp)
        events = _Events.tally(triple, context, tag_count * (context > 0))
        n_outcomes = np.zeros(events.n_contexts)
        n_outcomes[context - events.first_context] = allowed.sum(axis=1)[t1]
        level = smooth_tags(settings, 2, events.counts, events.contexts, n_outcomes)
        events.store(level, tags.leaves["term"], tags.nodes["backoff"])

    tables = pairs, tags, after, before, shape_weights, entries
    return Context(second_order, settings.lexicalize, settings.end_state, *tables), tag_count


def _number_roots(
    lexicon: Lexicon, counts: Counts, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each entry that was seen its own item of ``roots``; return each event's two roots."""
    size = len(lexicon.floor)
    numbers = csr_array((np.arange(1, len(roots) + 1), lexicon.tags, lexicon.starts))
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

    As in Kneser-Ney smoothing, a lower level then counts contexts and not repetitions: it is only
    needed where the longer context is new.
    """
    return count / np.maximum(np.bincount(node, count), 1)[node]


def _shape_ratios(
    lexicon: Lexicon, unknown: np.ndarray, counts: Counts, pair: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """P(shape | t₁, t, previous shape) / P(shape | t), by pair node, previous shape and shape."""
    size, n_pairs = len(lexicon.floor), int(pair.max()) + 1
    if not unknown.any():  # Without the spelling model all words have one shape.
        return np.ones((n_pairs, N_SHAPES, N_SHAPES))
    cells = lexicon.tags * N_SHAPES + lexicon.shapes[lexicon.entry_words()]
    given_tag = np.bincount(cells, lexicon.probabilities, size * N_SHAPES).reshape(size, -1)
    given_tag[:-1] += (divide(unknown, unknown.sum(axis=0)) * lexicon.floor[:-1]).T
    pair_tag = np.zeros(n_pairs, np.intp)
    pair_tag[pair] = counts.tag

    context = pair * N_SHAPES + lexicon.shapes[counts.previous_word]
    n_contexts = n_pairs * N_SHAPES
    table = np.bincount(
        context * N_SHAPES + lexicon.shapes[counts.word], count, n_contexts * N_SHAPES
    )
    level = witten_bell(table, np.arange(n_contexts).repeat(N_SHAPES), n_contexts, _SHAPE_STRENGTH)
    term = level.term.reshape(n_pairs, N_SHAPES, N_SHAPES)
    return divide(term, given_tag[pair_tag, None]) + level.backoff.reshape(n_pairs, N_SHAPES, 1)


def _odds(lexicon: Lexicon, tag_counts: np.ndarray) -> np.ndarray:
    joint = lexicon.probabilities * np.maximum(tag_counts, 1)[lexicon.tags]
    words = lexicon.entry_words()
    best = np.zeros(len(lexicon.is_open))
    np.maximum.at(best, words, joint)
    return divide(joint, best[words]).astype(np.float32)
