"""Drawing tagged sentences from a model."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skseq._hmm.arcs import emission_row, transition_row
from skseq._hmm.model import Model
from skseq._hmm.spelling_features import BOUNDARY_SHAPE

Past = tuple[int, int, int, int]  # The two previous tags, and the previous word's root and shape.


class Outcomes(NamedTuple):
    """All that one tag may emit: the unknown word stands once for each of its shapes."""

    words: np.ndarray
    roots: np.ndarray
    shapes: np.ndarray
    given_tag: np.ndarray


class Sampler:
    """A model's distributions, one row at a time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.outcomes = lru_cache(256)(self._outcomes)
        self._cumulative = lru_cache(256)(lambda tag: self.outcomes(tag).given_tag.cumsum())
        self._entry_words = model.lexicon.entry_words()
        context, boundary = model.context, model.n_tags
        root = 0 if context is None else int(context.entries["root"][-1])
        self.start: Past = boundary, boundary, root, BOUNDARY_SHAPE

    def transitions(self, past: Past) -> np.ndarray:
        """P(tag | past), with the end last if there is an end state."""
        model = self.model
        row = (
            model.matrix[past[1]] if model.context is None else transition_row(model.context, past)
        )
        return row if model.end_state else row[:-1]

    def emissions(self, past: Past, tag: int) -> np.ndarray:
        """P(outcome | past, tag) for each of the tag's outcomes."""
        outcomes, context = self.outcomes(tag), self.model.context
        return (
            outcomes.given_tag
            if context is None
            else emission_row(context, past, tag, *outcomes[1:])
        )

    def after(self, past: Past, tag: int, outcome: int) -> Past:
        outcomes = self.outcomes(tag)
        return past[1], tag, int(outcomes.roots[outcome]), int(outcomes.shapes[outcome])

    def sentence(
        self, random: np.random.RandomState, max_length: int
    ) -> tuple[list[int], list[int]]:
        """Draw word ids and tag ids."""

        def draw(cumulative: np.ndarray) -> int:
            return int(cumulative.searchsorted(random.random_sample() * cumulative[-1], "right"))

        words: list[int] = []
        tags: list[int] = []
        past, lexical = self.start, self.model.context is not None and self.model.context.lexical
        while len(tags) < max_length:
            tag = draw(self.transitions(past).cumsum())
            if tag >= self.model.n_tags:
                break
            outcome = draw(self.emissions(past, tag).cumsum() if lexical else self._cumulative(tag))
            words.append(self.outcomes(tag).words[outcome])
            tags.append(tag)
            past = self.after(past, tag, outcome)
        return words, tags

    def _outcomes(self, tag: int) -> Outcomes:
        model, lexicon = self.model, self.model.lexicon
        entries = np.flatnonzero(lexicon.tags == tag)
        own = self._entry_words[entries]
        floored = np.setdiff1d(np.flatnonzero(lexicon.is_open), own, assume_unique=True)
        shapes, floors = lexicon.shapes[floored], np.full(len(floored), lexicon.floor[tag])
        if model.speller is not None and model.unknown[:, tag].any():
            shapes = np.flatnonzero(model.unknown[:, tag]).astype(np.uint8)
            floored = floored.repeat(len(shapes))
            floors = model.unknown_tables[1][shapes, tag]
        roots = np.full(len(own) + len(floored), tag + 1)
        if model.context is not None:
            roots[: len(own)] = model.context.entries["root"][entries]
        return Outcomes(
            np.concatenate([own, floored]),
            roots,
            np.concatenate([lexicon.shapes[own], shapes]),
            np.concatenate([lexicon.probabilities[entries], floors]),
        )
