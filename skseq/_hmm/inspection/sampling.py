"""Drawing tagged sentences from a model."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skseq._hmm.decoding.arcs import emission_row, transition_row
from skseq._hmm.spelling.features import BOUNDARY_SHAPE
from skseq._hmm.tables import HMMTables

Past = tuple[int, int, int, int]  # The two previous tags, and the previous word's root and shape.


class Emittable(NamedTuple):
    """All that one tag may emit: the unknown word stands once for each of its shapes."""

    words: np.ndarray
    roots: np.ndarray
    shapes: np.ndarray
    given_tag: np.ndarray


class Sampler:
    """A model's distributions, one row at a time."""

    def __init__(self, tables: HMMTables) -> None:
        self.tables = tables
        self.outcomes = lru_cache(256)(self._outcomes)
        self._cumulative = lru_cache(256)(lambda tag: self.outcomes(tag).given_tag.cumsum())
        self._entry_words = tables.emissions.entry_words()
        levels, boundary = tables.levels, len(tables.tags)
        root = 0 if levels is None else int(levels.entries["root"][-1])
        self.start: Past = boundary, boundary, root, BOUNDARY_SHAPE

    def transitions(self, past: Past) -> np.ndarray:
        """P(tag | past), with the end last if there is an end state."""
        tables = self.tables
        row = (
            tables.transitions[past[1]]
            if tables.levels is None
            else transition_row(tables.levels, past)
        )
        return row if tables.end_state else row[:-1]

    def emissions(self, past: Past, tag: int) -> np.ndarray:
        """P(outcome | past, tag) for each of the tag's outcomes."""
        outcomes, levels = self.outcomes(tag), self.tables.levels
        return (
            outcomes.given_tag if levels is None else emission_row(levels, past, tag, *outcomes[1:])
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
        past, lexical = self.start, self.tables.levels is not None and self.tables.levels.lexical
        while len(tags) < max_length:
            tag = draw(self.transitions(past).cumsum())
            if tag >= len(self.tables.tags):
                break
            outcome = draw(self.emissions(past, tag).cumsum() if lexical else self._cumulative(tag))
            words.append(self.outcomes(tag).words[outcome])
            tags.append(tag)
            past = self.after(past, tag, outcome)
        return words, tags

    def _outcomes(self, tag: int) -> Emittable:
        tables, table = self.tables, self.tables.emissions
        entries = np.flatnonzero(table.tags == tag)
        own = self._entry_words[entries]
        floored = np.setdiff1d(np.flatnonzero(table.is_open), own, assume_unique=True)
        shapes, floors = table.shapes[floored], np.full(len(floored), table.floor[tag])
        if tables.spelling is not None and tables.unknown_counts[:, tag].any():
            shapes = np.flatnonzero(tables.unknown_counts[:, tag]).astype(np.uint8)
            floored = floored.repeat(len(shapes))
            floors = table.unknown_by_shape(tables.unknown_counts)[shapes, tag]
        roots = np.full(len(own) + len(floored), tag + 1)
        if tables.levels is not None:
            roots[: len(own)] = tables.levels.entries["root"][entries]
        return Emittable(
            np.concatenate([own, floored]),
            roots,
            np.concatenate([table.shapes[own], shapes]),
            np.concatenate([table.probabilities[entries], floors]),
        )
