"""The tokens of the treebank, as evidence about a new text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary
from skseq._persistence.checks import check_stored
from skseq._text.keys import as_tokens, keys_state, stored_keys
from skseq._text.spelling import Spelling

_N_PARTS = 10
_REACH = 3


class TokenRows(NamedTuple):
    """Each token's span in the characters, the key of its letters, and its class in the lexicon."""

    starts: np.ndarray
    ends: np.ndarray
    keys: np.ndarray
    classes: np.ndarray


class Neighbours:
    """Reads the values of the tokens near some ``rows``. Past the paragraph's edge they are 0."""

    def __init__(self, text: Spelling, tokens: TokenRows, rows: np.ndarray) -> None:
        paragraphs = np.append(text.paragraphs.of[tokens.starts], [-1] * _REACH)
        self._places = {
            step: np.where(paragraphs[rows + step] == paragraphs[rows], rows + step, -1)
            for step in range(-_REACH, _REACH + 1)
        }

    def __call__(self, values: np.ndarray) -> Callable[[int], np.ndarray]:
        """Given a value for each token, return a function from a step to the values there."""
        padded = np.append(values.astype(np.uint64, copy=False), np.uint64(0))
        return cache(lambda step: padded[self._places[step]])


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Known tokens. ``classes`` numbers each one's usual tag from 1, and ends with 0 for the rest.

    Every token of the training text is known, so a model would learn to trust the lexicon blindly.
    To prevent that, the training text is cut into parts. A token that occurs in only one part, its
    ``home``, counts as unknown there, as a new word will be in a new text.
    """

    tokens: Vocabulary
    classes: np.ndarray
    homes: np.ndarray | None = None

    @classmethod
    def learn(cls, text: Spelling, ends: np.ndarray, tags: np.ndarray) -> Lexicon:
        """Return the lexicon to train with. ``tags`` has a tag id for each token."""
        tokens = Vocabulary()
        ids = tokens.add(as_tokens(text.key(text.characters.starts(ends), ends)))
        usual = csr_array((np.ones(len(ids)), (ids, tags))).argmax(axis=1)
        parts, homes = _parts(text, ends), np.zeros(len(tokens) + 1, np.int64)
        homes[ids] = parts
        homes[ids[homes[ids] != parts]] = -1
        classes = np.append(usual + 1, 0).astype(np.int32)
        kept = np.flatnonzero(np.bincount(ids) >= text.min_count)
        rows = np.append(kept, -1)
        return cls(tokens.select(kept), classes[rows], homes[rows])

    def for_new_text(self) -> Lexicon:
        return Lexicon(self.tokens, self.classes)

    def classes_of(self, text: Spelling, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The class of each span of the text, which is 0 unless it is a known token."""
        return self._classes(text, text.key(starts, stops), stops)

    def look_up(self, text: Spelling, ends: np.ndarray) -> TokenRows:
        """Describe the tokens that end at these cuts."""
        starts = text.characters.starts(ends)
        keys = text.key(starts, ends)
        return TokenRows(starts, ends, keys, self._classes(text, keys, ends))

    def _classes(self, text: Spelling, keys: np.ndarray, stops: np.ndarray) -> np.ndarray:
        ids = self.tokens.lookup(as_tokens(keys))
        classes = self.classes.take(ids)
        if self.homes is not None:
            classes[self.homes[ids] == _parts(text, stops)] = 0
        return classes

    def stored_state(self) -> dict[str, Any]:
        return {"lexicon": keys_state(self.tokens), "lexicon_classes": self.classes}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Lexicon:
        tokens = stored_keys(state, "lexicon")
        return cls(tokens, check_stored(state, "lexicon_classes", np.int32, (len(tokens) + 1,), 0))


def _parts(text: Spelling, places: np.ndarray) -> np.ndarray:
    return places * _N_PARTS // len(text.letters)
