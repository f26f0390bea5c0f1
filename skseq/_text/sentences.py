"""Finding which tokens end a sentence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._text.characters import PARAGRAPH, PROPERTIES
from skseq._text.decider import Decider
from skseq._text.keys import are_in, joined, keys_state, quiet_keys, stored_keys
from skseq._text.lexicon import Neighbours, TokenRows
from skseq._text.spelling import Spelling

# Between two shapes, such as two small letters, a sentence may end too seldom to be worth asking.
_FEWEST_CASES, _NEGLIGIBLE_SHARE = 200, 0.001
_DROPOUT = 0.1


@dataclass(frozen=True, eq=False)
class SentenceSplitter:
    quiet: Vocabulary
    decider: Decider

    @classmethod
    def learn(cls, text: Spelling, tokens: TokenRows, is_last: np.ndarray) -> SentenceSplitter:
        shapes = _shapes_around(text, tokens.ends)
        quiet = quiet_keys(shapes, is_last, _FEWEST_CASES, _NEGLIGIBLE_SHARE)
        rows = np.flatnonzero(~are_in(shapes, quiet))
        features = _features(text, tokens, rows)
        return cls(quiet, Decider.learn(features, is_last[rows], _DROPOUT, text.min_count))

    def are_last(self, text: Spelling, tokens: TokenRows) -> np.ndarray:
        """Whether each token ends a sentence."""
        is_last = text.characters.codes[tokens.ends] == PARAGRAPH
        rows = np.flatnonzero(is_last | ~are_in(_shapes_around(text, tokens.ends), self.quiet))
        if not is_last[rows].all():
            scores = self.decider.scores(_features(text, tokens, rows), len(rows))
            scores[is_last[rows]] = 1e3
            paragraphs = text.paragraphs.of[tokens.starts[rows]]
            is_last[rows] |= self.decider.best_answers(scores, paragraphs)
        return is_last

    def stored_state(self) -> dict[str, Any]:
        return {"quiet_shapes": keys_state(self.quiet), **self.decider.stored_state("sentence")}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> SentenceSplitter:
        return cls(stored_keys(state, "quiet_shapes"), Decider.restore(state, "sentence"))


def _shapes_around(text: Spelling, ends: np.ndarray) -> np.ndarray:
    is_spaced = text.is_space[ends] & (text.characters.codes[ends] != PARAGRAPH)
    return joined(text.shapes[ends - 1], is_spaced, text.shapes[ends + is_spaced])


def _features(text: Spelling, tokens: TokenRows, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The features of the place after each of these tokens. Neighbour 1 is the token after it."""
    starts, ends = tokens.starts, tokens.ends
    near = Neighbours(text, tokens, rows)
    word, word_class = near(tokens.keys), near(tokens.classes)
    outline = near(text.outline(starts, ends))
    initial, spaced = near(text.shapes[starts]), near(text.is_space[ends])
    category = near(PROPERTIES.category[text.characters.codes[starts]])
    ending = near(text.key(np.maximum(starts, ends - 3), ends))
    last_letter, following = text.letters[ends[rows] - 1], joined(spaced(0), initial(1))

    yield from (word(0), last_letter, following, joined(last_letter, following))
    yield from (joined(word(0), spaced(0)), joined(word(0), following))
    yield (next_word := joined(word(1), initial(1)))
    yield from (joined(word(0), next_word), joined(outline(0), next_word))
    yield from (joined(next_word, word(2)), joined(outline(1), word(2)))
    yield from (joined(word(-1), word(0)), joined(word(-2), outline(0)))
    yield from (joined(word(-1), outline(0), initial(1)), joined(word(0), outline(1), outline(2)))
    yield joined(word(0), near(text.key(starts, np.minimum(starts + 4, ends)))(1), initial(1))
    yield from (joined(ending(0), initial(1)), joined(ending(-1), outline(0)))

    yield joined(spaced(0), category(0), category(1))
    yield joined(spaced(0), outline(1))
    yield (outlines := joined(outline(0), spaced(0), outline(1)))
    yield joined(outlines, spaced(1), outline(2))
    yield joined(outline(-1), spaced(-1), outline(0), following)
    yield joined(outline(-2), outline(-1), outline(0))
    yield joined(outline(1), outline(2), outline(3))
    yield joined(near(np.minimum(ends - starts, 4))(-1), outline(-1), outline(0))

    yield (next_class := joined(word_class(1), initial(1)))
    yield from (joined(word_class(0), next_class), joined(word(0), next_class))
    yield joined(next_class, word_class(2), initial(2))
    yield from (joined(word_class(-1), word(0)), joined(word(0), word_class(1), word_class(2)))
    yield joined(word_class(0), outline(0), initial(1))
    yield joined(word_class(-1), word(0), initial(1))

    # An abbreviation shows in the whole chunk, even if its full stop was cut off.
    start, stop = text.chunks.start(ends[rows] - 1), ends[rows]
    chunk = joined(text.outline(start, stop), initial(1))
    yield text.key(start, stop)
    yield from (joined(chunk, np.minimum(stop - start, 6)), joined(chunk, word_class(-1) > 0))
