"""Tokens that stand for other words than they spell, as ``del`` stands for ``de el``."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Contractions:
    table: dict[str, tuple[str, ...]]

    @classmethod
    def learn(
        cls, tokens: list[str], offsets: np.ndarray, words: dict[int, tuple[str, ...]]
    ) -> "Contractions":
        counts, seen = Counter(tokens), defaultdict[str, Counter](Counter)
        for i, forms in words.items():
            seen[tokens[i]][forms] += 1
        return cls(
            {t: c.most_common(1)[0][0] for t, c in seen.items() if 2 * c.total() > counts[t]}
        )

    def find(self, tokens: list[str], offsets: np.ndarray) -> dict[int, tuple[str, ...]]:
        return {i: self.table[token] for i, token in enumerate(tokens) if token in self.table}

    def stored_state(self) -> dict[str, Any]:
        return {"contractions": self.table}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Contractions":
        table = state.get("contractions")
        if not isinstance(table, dict) or not all(
            isinstance(words, tuple) and words and all(isinstance(w, str) for w in words)
            for words in table.values()
        ):
            raise ValueError("its 'contractions' are not a table of words")
        return cls(table)
