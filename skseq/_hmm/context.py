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
from skseq._hmm.emissions import Lexicon, unknown_by_shape
from skseq._hmm.grouping import group
from skseq._hmm.settings import Settings
from skseq._hmm.smoothing import Level, divide, witten_bell
from skseq._hmm.spelling_features import N_SHAPES
from skseq._hmm.transitions import smooth_tags
from skseq._hmm.trie import LEAF, NODE, Trie, build_trie, find_middles

# Witten-Bell strengths and the discount, chosen on development sets in five languages.
_STRENGTH, _DISCOUNT, _SHAPE_STRENGTH = 3.0, 0.7, 20.0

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
    bigrams: np.ndarray  # P(t | t₁)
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

    def store(self, level: Level, terms: np.ndarray, backoffs: np.ndarray) -> None:
        terms[self.first_node :][: len(level.term)] = level.term
        backoffs[self.first_context :][: len(level.backoff)] = level.backoff

    def smooth(self, terms: np.ndarray, backoffs: np.ndarray) -> None:
        """Store a lexical level."""
        level = witten_bell(self.counts, self.contexts, self.n_contexts, _STRENGTH, _DISCOUNT)
        self.store(level, terms, backoffs)


def build_context(
    settings: Settings, counts: Counts, allowed: np.ndarray, lexicon: Lexicon, unknown: np.ndarray
) -> tuple[Context, np.ndarray]:
    """Build all but ``bigrams``, and return the count with which each event enters those.

    ``counts`` numbers the boundary after the last tag and word. ``unknown`` is
    the unknown word's counts, as shapes × tags.
    """
    t2, t1, t = counts.earlier_tag, counts.previous_tag, counts.tag
    size = len(allowed)
    tags, pair, triple = build_trie(size, t1 + 1, t, t2)
    pairs = np.zeros((size, size), np.uint32)
    pairs[t1, t] = pair
    # Node 0 must stay neutral, so the opening context (start, start) gets the start's root.
    pairs[-1, -1] = size
    entries = np.zeros(len(lexicon.tags), ENTRY)
    entries["root"] = lexicon.tags + 1
    entries["odds"] = _odds(lexicon, np.bincount(t, counts.count, size))
    switches = settings.order == 2, settings.lexicalize, settings.end_state
    context = Context(
        *switches, np.ones((0, 0)), pairs, tags, _NO_TRIE, _NO_TRIE, np.ones((0, 0, 0)), entries
    )

    tag_count = counts.count * allowed[t1, t]
    if context.lexical:
        context, novel_count = _add_words(context, counts, tag_count, pair, lexicon, unknown)
        tag_count = novel_count if settings.smoothing == "witten_bell" else tag_count
    if context.second_order:  # P(t | t₂, t₁)
        history = pairs[t2, t1].astype(np.intp)
        events = _Events.tally(triple, history, tag_count * (history > 0))
        n_outcomes = np.zeros(events.n_contexts)
        n_outcomes[history - events.first_context] = allowed.sum(axis=1)[t1]
        level = smooth_tags(settings, 2, events.counts, events.contexts, n_outcomes)
        events.store(level, tags.leaves["term"], tags.nodes["backoff"])
    return context, tag_count


def _add_words(
    context: Context,
    counts: Counts,
    tag_count: np.ndarray,
    pair: np.ndarray,
    lexicon: Lexicon,
    unknown: np.ndarray,
) -> tuple[Context, np.ndarray]:
    """Add the lexical levels; also return ``tag_count`` with each previous word counted once."""
    t2, t1, t, size = counts.earlier_tag, counts.previous_tag, counts.tag, len(context.pairs)
    root, previous_root = _number_roots(lexicon, counts, context.entries["root"])
    n_roots = max(size, int(context.entries["root"].max()))
    after, t1_w1_t, t2_t1_w1_t = build_trie(n_roots, previous_root, t, t2)
    before, t1_t_w, t1_w1_t_w = build_trie(n_roots, root, t1, previous_root)

    # P(t | t₁, w₁)
    _Events.tally(t1_w1_t, previous_root, tag_count).smooth(
        after.nodes["term"], after.nodes["backoff"]
    )
    if context.second_order:  # P(t | t₂, t₁, w₁), whose context is the last token's (t₁, t, w).
        t2_t1_w1 = find_middles(before.nodes, previous_root, t2)
        events = _Events.tally(t2_t1_w1_t, t2_t1_w1, tag_count * (t2_t1_w1 > 0))
        events.smooth(after.leaves["term"], before.nodes["backoff"])

    # P(w | t₁, w₁, t)
    word_count = counts.count * (root > size)
    _Events.tally(t1_w1_t_w, t1_w1_t, word_count).smooth(
        before.leaves["term"], after.nodes["backoff"]
    )
    # P(w | t₁, t), with its backoff folded into the shape's ratio.
    backoff = np.ones(pair.max() + 1)
    _Events.tally(t1_t_w, pair, _once_each(t1_w1_t_w, word_count)).smooth(
        before.nodes["term"], backoff
    )
    weights = _shape_ratios(lexicon, unknown, counts, pair, word_count)
    weights *= backoff[:, None, None]

    context = context._replace(after=after, before=before, shape_weights=weights)
    return context, _once_each(t2_t1_w1_t, tag_count)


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
    given_tag[:-1] += unknown_by_shape(lexicon, unknown).T

    shape, context = (
        lexicon.shapes[counts.word],
        pair * N_SHAPES + lexicon.shapes[counts.previous_word],
    )
    event, seen = group(context, shape)
    level = witten_bell(
        np.bincount(event, count), context[seen], n_pairs * N_SHAPES, _SHAPE_STRENGTH
    )
    ratios = level.backoff.repeat(N_SHAPES).reshape(-1, N_SHAPES)
    ratios[context[seen], shape[seen]] += divide(
        level.term, given_tag[counts.tag[seen], shape[seen]]
    )
    return ratios.reshape(n_pairs, N_SHAPES, N_SHAPES)


def _odds(lexicon: Lexicon, tag_counts: np.ndarray) -> np.ndarray:
    joint = lexicon.probabilities * np.maximum(tag_counts, 1)[lexicon.tags]
    words = lexicon.entry_words()
    best = np.zeros(len(lexicon.is_open))
    np.maximum.at(best, words, joint)
    return divide(joint, best[words]).astype(np.float32)
