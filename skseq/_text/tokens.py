"""Finding where tokens end, as a labelling of the places between characters (Xue, 2003).

Cut ``c`` is the place just before character ``c``. Most cuts need no thought: none falls inside
``the``, and in most languages every space ends a token. The CRF decides the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Vocabulary
from skseq._persistence.checks import stored_flag
from skseq._text.characters import FIRST_EMOJI, PARAGRAPH
from skseq._text.decider import Decider
from skseq._text.keys import are_in, joined, key_set, keys_state, quiet_keys, salt_of, stored_keys
from skseq._text.lexicon import Lexicon
from skseq._text.spelling import Spelling

_TIMES_SEEN_WHOLE, _TIMES_SEEN_GLUED = 3, 50
_DROPOUT = 0.3
_MOST_PIECES = 5  # Known tokens are looked for among this many neighbouring pieces.
_REACH = 4  # Features see this many characters on each side.
_NGRAMS = (-1, 0), (0, 1), (-2, 0), (-1, 1), (0, 2), (-3, 0), (0, 3), (-2, 2), (-4, 0), (0, 4)
_SKIPPED_LETTERS = (-2, -1), (1, 2)


class Habits(NamedTuple):
    """What the treebank always does.

    It never cuts inside the runs ``whole``, nor between the letters ``glued``. It always cuts at a
    space, except between the shapes ``joining``. It keeps URLs and e-mail addresses whole, or cuts
    them up; if it has none, they are taken to be whole.
    """

    whole: Vocabulary
    glued: Vocabulary
    joining: Vocabulary
    keeps_addresses: bool

    @classmethod
    def learn(cls, text: Spelling, is_end: np.ndarray) -> Habits:
        n_ends, starts, stops = is_end.cumsum(), text.runs.bounds[:-1], text.runs.bounds[1:]
        is_cut = n_ends[stops - 1] > n_ends[starts]
        whole = quiet_keys(text.key(starts, stops), is_cut, max(_TIMES_SEEN_WHOLE, text.min_count))
        inner_spaces = np.flatnonzero((text.is_space & ~is_end)[1:-1]) + 1
        are_cut = [n_ends[stop - 1] > n_ends[start] for start, stop in text.addresses()]
        keeps_addresses = bool(2 * sum(are_cut) <= len(are_cut))
        habits = cls(
            whole, Vocabulary(), key_set(_shapes_around(text, inner_spaces)), keeps_addresses
        )
        cuts, _ = habits.cuts(text)
        cuts = cuts[~text.is_space[cuts]]
        fewest = max(_TIMES_SEEN_GLUED, text.min_count)
        glued = quiet_keys(_letters_around(text, cuts), is_end[cuts], fewest)
        return habits._replace(glued=glued)

    def cuts(self, text: Spelling) -> tuple[np.ndarray, np.ndarray]:
        """The cuts that may end a token, and which of them are open. The others surely do."""
        bounds = text.runs.bounds
        is_joined = are_in(text.key(bounds[:-1], bounds[1:]), self.whole)[text.runs.of]
        is_joined[bounds[1:] - 1] = False
        for start, stop in text.addresses() if self.keeps_addresses else ():
            is_joined[start : stop - 1] = True
        cuts = np.flatnonzero(text.characters.may_end() & ~is_joined) + 1
        cuts = cuts[~are_in(_letters_around(text, cuts), self.glued)]
        is_open = ~text.is_space[cuts]
        if text.characters.codes.max() >= FIRST_EMOJI:  # Few treebanks have any to learn from.
            is_inside, is_edge = text.characters.emoji_cuts(cuts)
            cuts, is_open = cuts[~is_inside], (is_open & ~is_edge)[~is_inside]
        spaced = np.flatnonzero(text.is_space[cuts] & (text.characters.codes[cuts] != PARAGRAPH))
        is_open[spaced] = are_in(_shapes_around(text, cuts[spaced]), self.joining)
        return cuts, is_open


@dataclass(frozen=True, eq=False)
class TokenSplitter:
    habits: Habits
    decider: Decider

    @classmethod
    def learn(cls, text: Spelling, lexicon: Lexicon, ends: np.ndarray) -> TokenSplitter:
        is_end = np.zeros(len(text.letters), bool)
        is_end[ends] = True
        habits = Habits.learn(text, is_end)
        cuts, is_open = habits.cuts(text)
        features = _features(text, lexicon, cuts, np.flatnonzero(is_open))
        return cls(habits, Decider.learn(features, is_end[cuts[is_open]], _DROPOUT, text.min_count))

    def ends(self, text: Spelling, lexicon: Lexicon) -> np.ndarray:
        """The cuts at which tokens end."""
        cuts, is_open = self.habits.cuts(text)
        rows, is_end = np.flatnonzero(is_open), ~is_open
        if len(rows):
            scores = self.decider.scores(_features(text, lexicon, cuts, rows), len(rows))
            is_end[rows] = self.decider.best_answers(scores, text.paragraphs.of[cuts[rows]])
        return cuts[is_end]

    def stored_state(self) -> dict[str, Any]:
        return {
            "whole_runs": keys_state(self.habits.whole),
            "glued_letters": keys_state(self.habits.glued),
            "joining_shapes": keys_state(self.habits.joining),
            "keeps_addresses": self.habits.keeps_addresses,
            **self.decider.stored_state("token"),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> TokenSplitter:
        names = "whole_runs", "glued_letters", "joining_shapes"
        whole, glued, joining = (stored_keys(state, name) for name in names)
        habits = Habits(whole, glued, joining, stored_flag(state, "keeps_addresses"))
        return cls(habits, Decider.restore(state, "token"))


def _letters_around(text: Spelling, cuts: np.ndarray) -> np.ndarray:
    return joined(text.characters.codes[cuts - 1], text.characters.codes[cuts])


def _shapes_around(text: Spelling, spaces: np.ndarray) -> np.ndarray:
    return joined(text.shapes[spaces - 1], text.shapes[spaces + 1])


def _features(
    text: Spelling, lexicon: Lexicon, cuts: np.ndarray, rows: np.ndarray
) -> Iterator[np.ndarray]:
    """The features of ``cuts[rows]``. A feature at a space is not the same as one elsewhere."""
    at = cuts[rows]
    is_spaced = text.is_space[at] * salt_of(0)
    after = at + text.is_space[at]
    for keys in _spelling_features(text, lexicon, at, after):
        yield keys + is_spaced
    for keys in _lexicon_features(text, lexicon, cuts, rows):
        yield keys + is_spaced


def _spelling_features(
    text: Spelling, lexicon: Lexicon, at: np.ndarray, after: np.ndarray
) -> Iterator[np.ndarray]:
    """The text on the left stops ``at`` the cut, and that on the right starts ``after`` it."""
    first, last = text.paragraphs.start(at) - 1, text.paragraphs.stop(at)
    places = {step: np.maximum(at + step, first) for step in range(-_REACH, 0)}
    places |= {step: np.minimum(after + step, last) for step in range(_REACH)}
    letters = {step: text.letters[place] for step, place in places.items()}
    shapes = {step: text.shapes[places[step]] for step in range(-2, 2)}
    for steps in (*_NGRAMS, *_SKIPPED_LETTERS):
        yield joined(*[letters[step] for step in range(*steps)])
    yield (pair := joined(shapes[-1], shapes[0]))
    yield joined(pair, shapes[-2], shapes[1])

    start, stop = text.runs.start(at - 1), text.runs.stop(after)
    left, right = text.key(start, at), text.key(after, stop)
    left_class = lexicon.classes_of(text, start, at)
    is_right_known = lexicon.classes_of(text, after, stop) > 0
    is_known = lexicon.classes_of(text, start, stop) > 0
    yield from (left, right, joined(right, left_class))
    yield joined(pair, left_class > 0, is_right_known, is_known)
    yield joined(right, left_class > 0, is_known)
    yield joined(left, is_right_known, is_known)

    start, stop = text.chunks.start(at - 1), text.chunks.stop(after)
    yield joined(text.key(start, at), shapes[0])
    yield joined(text.key(after, stop), shapes[-1])
    yield joined(text.shared_key(start, np.minimum(start + _REACH, at)), pair)
    yield joined(text.shared_key(np.maximum(stop - _REACH, after), stop), pair)
    left, right = text.outline(start, at), text.outline(after, stop)
    yield from (joined(left, shapes[0]), joined(right, shapes[-1]), joined(left, right))
    yield joined(left, right, text.shapes[np.minimum(stop + 1, last)])


def _lexicon_features(
    text: Spelling, lexicon: Lexicon, cuts: np.ndarray, rows: np.ndarray
) -> Iterator[np.ndarray]:
    """The longest known tokens that end at a cut, start there or cross it. Chinese needs these.

    Piece ``p`` is the text between ``cuts[p - 1]`` and ``cuts[p]``.
    """
    starts, n_cuts = text.characters.starts(cuts), len(cuts)
    is_open = np.zeros(n_cuts, bool)
    is_open[rows] = True
    # For each cut: such a token's number of pieces, and its class.
    ending, starting, crossing = np.zeros((3, 2, n_cuts + 1), np.uint64)
    firsts = np.flatnonzero(is_open | np.roll(is_open, 1))
    for size in range(1, _MOST_PIECES + 1):
        classes = lexicon.classes_of(text, starts[firsts], cuts[firsts + size - 1])
        known, classes = firsts[classes > 0], classes[classes > 0]
        for table, step in [(ending, size - 1), (starting, -1)]:
            table[0][known + step], table[1][known + step] = size, classes
        for step in range(size - 1):
            crossing[0][known + step], crossing[1][known + step] = size, classes
        if size == 1:
            alone = ending[1].copy()
        firsts = firsts[is_open[firsts + size - 1]]
    # A row also reads its neighbours' tables, and must not see into another paragraph that way.
    edges = np.flatnonzero(text.characters.codes[cuts] == PARAGRAPH)
    ending[:, edges] = starting[:, edges] = 0

    (n_ending, end_class), (n_starting, start_class) = ending[:, rows], starting[:, rows]
    n_crossing, cross_class = crossing[:, rows]
    left, right = (text.key(starts[piece], cuts[piece]) for piece in (rows, rows + 1))
    classes, is_crossed = joined(alone[rows], alone[rows + 1]), n_crossing > 0
    sizes = joined(n_ending, n_starting, is_crossed)
    yield joined(n_ending, n_starting, n_crossing)
    yield joined(left, right)
    yield joined(left, is_crossed, np.minimum(n_starting, 2))
    yield joined(right, is_crossed, np.minimum(n_ending, 2))
    yield joined(end_class, start_class, is_crossed)
    yield joined(cross_class, n_crossing)
    yield from (joined(end_class, right), joined(start_class, left))
    yield from (joined(end_class, sizes), joined(start_class, sizes))
    yield joined(classes, is_crossed)
    yield from (joined(classes, starting[1][rows + 1]), joined(classes, ending[1][rows - 1]))
