"""What the tags and words of a training set depend on, so that a tagger can suit itself to it.

The taggers' shortcuts and constants were chosen on text. There a word nearly settles its tag, a tag
is forgotten within a few tokens, and the neighbouring words say a lot. In DNA, logs and sensor
readings, each symbol may be only a faint hint of a state that lasts for thousands of them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import group
from skseq._corpus import ranges

# Parts of speech are remembered for one or two tokens, and entities and chunks for up to four.
_TEXT_MEMORY = 8
# Less than this cannot show that a context is useless.
_FEWEST_TOKENS, _FEWEST_TOKENS_PER_WORD = 1000, 5
_FEWEST_GAPS, _FEWEST_RARE_WORDS, _RARE_COUNT = 30, 10, 40
_EVENTS_IN_A_SAMPLE = 3000
_LEAST_GAIN = 10  # In log-likelihood. A few lucky repeats can gain less.

Columns = Sequence[np.ndarray]


def caution_for(tag_pairs: Any) -> float:
    """Return how many times less readily than in text a tagger may drop an unlikely tag.

    If runs last m tokens, a new one starts with a probability of about 1 / m, and missing its start
    costs up to m tokens. So the caution grows as m². It is 1 for text.

    ``tag_pairs`` is a sparse table of counts, whose last row and column are a sentence's edge.

    Examples
    --------
    >>> restless = csr_array([[500, 500, 1], [500, 500, 0], [0, 1, 0]])
    >>> sticky = csr_array([[995, 5, 1], [5, 995, 0], [0, 1, 0]])
    >>> caution_for(restless), 100 < caution_for(sticky) < 200
    (1.0, True)
    """
    return max(_memory(csr_array(tag_pairs, dtype=float)) / _TEXT_MEMORY, 1.0) ** 2


def _memory(pairs: csr_array) -> float:
    """For how many tokens a tag goes on saying something about the later ones.

    Give each tag a random number. The number to expect n tokens after a tag depends less and less
    on that tag, and its spread shrinks by a factor of e in the time that is returned. Unlike the
    length of a run, this also finds cycles, such as the three places in the codons of a gene.
    """
    counts = pairs.sum(axis=1)
    shares, divisors = counts / counts.sum(), np.where(counts > 0, counts, 1)[:, None]
    numbers = np.cos(np.outer(np.arange(1, len(counts) + 1) ** 2, np.arange(1, 9)))
    spreads = []
    for n_steps in 0, 12, 24, 48:
        for _ in range(n_steps):
            numbers = pairs @ numbers / divisors
        numbers -= shares @ numbers
        spreads.append(np.sqrt(shares @ numbers**2 @ np.ones(8)))
        if spreads[-1] <= (0.03 if n_steps == 12 else 1e-6) * spreads[0]:
            return 1.0
    fading = np.log(spreads[-2] / spreads[-1]) / n_steps
    return float(1 / max(fading, 2 * shares[-1], 1e-9))  # On average, half a sentence is left.


def bridged(tags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """If tags come in long runs, give each gap between two equal labels that label.

    A gap is a stretch of negative ids. A label on every hundredth symbol would otherwise say
    nothing of how long the runs are, since no two labels are neighbours.

    Examples
    --------
    >>> tags = np.repeat([0, 1] * 3, 100)
    >>> sparse = np.where(np.arange(600) % 10 == 0, tags, -2)
    >>> int((bridged(sparse, np.array([0, 600])) == tags).sum())
    546
    """
    labelled = np.flatnonzero(tags >= 0)
    sentences = offsets.searchsorted(labelled, "right")
    is_gap = (np.diff(labelled) > 1) & (np.diff(sentences) == 0)
    before, after = labelled[:-1][is_gap], labelled[1:][is_gap]
    if len(before) < _FEWEST_GAPS:
        return tags
    lengths, agree = after - before - 1, tags[before] == tags[after]
    by_chance = 1 - ((np.bincount(tags[before]) / len(before)) ** 2).sum()
    # Across a gap, two labels differ as often as the gap is long beside the memory. Two standard
    # errors are added, so that a few lucky gaps fill nothing.
    fading = ((~agree).sum() + 2 * np.sqrt((~agree).sum() + 1)) / len(before)
    memory = lengths.mean() * by_chance / fading
    if memory < 2 * max(lengths.mean(), _TEXT_MEMORY):
        return tags
    chosen, filled = agree & (lengths < memory), tags.copy()
    before, lengths = before[chosen], lengths[chosen]
    filled[ranges(before + 1, lengths)] = tags[before].repeat(lengths)
    return filled


def is_alphabet(word_counts: np.ndarray) -> bool:
    """Whether nearly all the words are common, so that none shows what a new one would be like."""
    return bool(np.count_nonzero(word_counts <= _RARE_COUNT) < _FEWEST_RARE_WORDS)


def prior_weights(counts: csr_array) -> np.ndarray:
    """Return each word's m, such that (c(word, tag) + m · P(tag)) / (c(word) + m) predicts well.

    ``counts`` is words × tags, and each token is left out of them in its turn. The less that
    words say about their tags, the larger m is. They share one m, but for any word that clearly
    says more than the rest, such as the line that opens a section of a log.
    """
    cells, choices = counts.tocoo(), 2.0 ** np.arange(-12, 13)
    rest = np.maximum(cells.data - 1, 0)
    others = counts.sum(axis=1)[cells.row] - (cells.data - rest)
    shares = (counts.sum(axis=0) / counts.sum())[cells.col]
    by_cell = (cells.data * np.log((rest + m * shares) / (others + m)) for m in choices)
    likelihoods = np.array([np.bincount(cells.row, logs, counts.shape[0]) for logs in by_cell])
    likelihoods[likelihoods.sum(axis=1).argmax()] += _LEAST_GAIN
    return choices[likelihoods.argmax(axis=0)]


class Events(NamedTuple):
    """Tokens with the word and the tag before them, and how often each was seen so."""

    word: np.ndarray
    tag: np.ndarray
    previous_word: np.ndarray
    previous_tag: np.ndarray
    times: np.ndarray


def is_like_text(events: Events, caution: float) -> bool:
    """Whether there is no sign that the taggers' usual ways would not suit this data."""
    if caution > 1:
        return False
    n_words = np.count_nonzero(np.bincount(events.word + 1))
    return events.times.sum() < _FEWEST_TOKENS_PER_WORD * n_words or word_pairs_help(events)


def word_pairs_help(events: Events) -> bool:
    """Whether a word depends on the word before it, beyond what their two tags say."""

    def help_in(some: Events) -> bool:
        return helps(some.word, [some.tag, some.previous_tag], some.previous_word, some.times)

    # In text, what follows a few of the words is enough to show it.
    step = len(events.times) // _EVENTS_IN_A_SAMPLE
    if step > 1:
        rows = np.flatnonzero(events.previous_word % step == 0)
        sample = Events(*(column[rows] for column in events))
        if sample.times.sum() >= _FEWEST_TOKENS and help_in(sample):
            return True
    return help_in(events)


def words_mark_changes(events: Events) -> bool:
    """Whether some words go with a change of tag, as the first or last line of a section does."""
    word, tag, previous_word, previous_tag, times = events
    some_close = helps(tag, [previous_tag], previous_word, times)
    return some_close or helps(word, [tag], previous_tag, times)


def helps(outcome: np.ndarray, context: Columns, more: np.ndarray, times: np.ndarray) -> bool:
    """Whether ``more`` context raises the likelihood, with each event left out in its turn."""
    if times.sum() < _FEWEST_TOKENS:
        return True
    uniform = 1 / len(np.unique(outcome))
    plain = _left_out(outcome, context[:1], times, uniform, strength=1, discount=0)
    # One more level of smoothing may gain by itself, so the plain model gets one too.
    smoothed = _left_out(outcome, context, times, plain, strength=3, discount=0.7)
    lower = smoothed if len(context) > 1 else plain
    richer = _left_out(outcome, [*context, more], times, lower, strength=3, discount=0.7)
    return all(times @ np.log(richer / other) > _LEAST_GAIN for other in (lower, smoothed))


def _left_out(
    outcome: np.ndarray,
    context: Columns,
    counts: np.ndarray,
    lower: np.ndarray | float,
    strength: float,
    discount: float,
) -> np.ndarray:
    """Each event's Witten-Bell probability, from all the counts but one of its own."""
    contexts, _ = group(*context)
    events, _ = group(contexts, outcome)
    count = np.bincount(events, counts)[events]
    rest = np.maximum(count - 1, 0)
    seen, still_seen = np.minimum(count, 1), np.minimum(rest, 1)
    types = np.bincount(contexts, seen * counts / count)[contexts] - seen + still_seen
    types = np.maximum(types, 1e-6)  # So that a context with no other event has ``lower``.
    others = np.maximum(np.bincount(contexts, counts)[contexts] - seen, discount * types)
    kept = rest - discount * still_seen + (strength + discount) * types * lower
    return kept / (others + strength * types)
