"""Where a CRF's features come from. A model has a list of blocks, and adds up their scores.

A new source of features is a new `Block`. `blocks_for` then chooses it, and `stored_blocks` reads
back its ``state``.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from skseq._clusters.features import WordClasses, stored_word_classes, word_classes_state
from skseq._corpus import Vocabulary
from skseq._crf.features import (
    KnownWords,
    built_in_ids,
    built_in_words,
    class_ids,
    class_in_words,
    extra_columns,
    read_columns,
)
from skseq._crf.own_features import FeatureFunction, FeatureValues, own_features
from skseq._crf.templates import FeatureIds, Numbering
from skseq._persistence.checks import State
from skseq._tagger import Tokens

# It finds the features of the sentences from ``first`` up to ``stop``.
Finder = Callable[[int, int], FeatureIds | FeatureValues]


class Block(ABC):
    @abstractmethod
    def finder(self, tokens: Tokens, number: Numbering) -> Finder:
        """Check what this block reads of the tokens. ``number`` gives each feature its id."""

    def prepared(self, words: Vocabulary, number: Numbering) -> Block:
        """The same block, made quicker for a fitted model that knows these words."""
        return self

    def is_countable(self, name: str) -> bool:
        """Whether a feature of this block may serve as an HMM's emission. See ``counted``."""
        return False

    def in_words(self, name: str) -> str | None:
        """Say what a feature means, if it is this block's and its name is hard to read."""
        return None

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What a model file holds of it."""


@dataclass(frozen=True)
class BuiltIn(Block):
    """The built-in features of the words, and of these extra ``columns``."""

    columns: tuple[Any, ...]
    known: KnownWords | None = None

    def finder(self, tokens: Tokens, number: Numbering) -> Finder:
        known = self.known
        if known is not None:
            return lambda first, stop: known.feature_ids(tokens.words.part(first, stop))
        if self.columns and (missing := set(self.columns) - set(extra_columns(tokens.sentences))):
            raise ValueError(
                f"This CRFTagger was fitted on tokens with extra columns, but the tokens of X have "
                f"no column {min(missing, key=str)!r}. Give them the same columns."
            )
        columns = [tokens.words, *read_columns(tokens.sentences, self.columns)]
        return lambda first, stop: built_in_ids([c.part(first, stop) for c in columns], number)

    def prepared(self, words: Vocabulary, number: Numbering) -> Block:
        return self if self.columns else BuiltIn((), KnownWords(words, number))

    def is_countable(self, name: str) -> bool:
        return re.match(r"(word|column\d+)=", name) is not None

    def in_words(self, name: str) -> str | None:
        return built_in_words(name, self.columns)

    def state(self) -> dict[str, Any]:
        return {"columns": list(self.columns)}


@dataclass(frozen=True)
class OwnFunction(Block):
    """The features that a user's function gives."""

    function: FeatureFunction

    def finder(self, tokens: Tokens, number: Numbering) -> Finder:
        sentences = tokens.sentences
        return lambda first, stop: own_features(self.function, sentences[first:stop], number, first)

    def is_countable(self, name: str) -> bool:
        return True

    def state(self) -> dict[str, Any]:
        return {"features": self.function}  # `save` refuses this, and says why.


@dataclass(frozen=True)
class Classes(Block):
    """The classes of a word and of its neighbours, which were learned from unlabelled text."""

    classes: WordClasses

    def finder(self, tokens: Tokens, number: Numbering) -> Finder:
        return lambda first, stop: class_ids(self.classes, tokens.words.part(first, stop), number)

    def in_words(self, name: str) -> str | None:
        return class_in_words(name, self.classes)

    def state(self) -> dict[str, Any]:
        return word_classes_state(self.classes)


def blocks_for(
    function: FeatureFunction | None, columns: tuple[Any, ...], classes: WordClasses | None
) -> tuple[Block, ...]:
    first: Block = BuiltIn(columns) if function is None else OwnFunction(function)
    return (first,) if classes is None else (first, Classes(classes))


def stored_blocks(state: State) -> tuple[Block, ...]:
    columns = state.get("columns")
    if not (isinstance(columns, list) and all(isinstance(c, str | int) for c in columns)):
        raise ValueError("its 'columns' are not a list of places or keys")
    return blocks_for(None, tuple(columns), stored_word_classes(state))
