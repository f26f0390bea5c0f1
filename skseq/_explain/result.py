"""What ``explain`` returns, and how it prints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._io.text_table import Table, Tabular

_PARTS_IN_A_ROW = 5
# A CRF tags in 32 bits, so a tie may come out this far below zero.
_ROUNDING = 1e-4


@dataclass(repr=False, eq=False)
class Decision(Tabular):
    """One token of an `Explanation`, which describes the attributes. It prints all its parts."""

    position: int
    token: Any
    parts: dict[str, float]
    is_wrong: bool
    _names: np.ndarray
    _predicted: np.ndarray
    # Only the stretch that differs is kept, or a long sentence would be copied for every token.
    _changed: slice
    _rivals: np.ndarray

    @property
    def tag(self) -> Any:
        return self._names[self._predicted[self.position]]

    @property
    def runner_up(self) -> Any:
        if not len(self._rivals):
            return None
        return self._names[self._rivals[self.position - self._changed.start]]

    @property
    def margin(self) -> float:
        return sum(self.parts.values(), 0.0) if len(self._rivals) else np.inf

    @property
    def runner_up_tags(self) -> list[Any] | None:
        tags = self._predicted.copy()
        tags[self._changed] = self._rivals
        return self._names[tags].tolist() if len(self._rivals) else None

    def _row(self) -> list[str]:
        if self.runner_up is None:
            return [str(self.token), str(self.tag), "", "", "no other tag is in the running"]
        shown = self.parts
        if len(shown) > _PARTS_IN_A_ROW:  # The two strongest reasons, and the strongest objection.
            pros, cons = ([n for n in self.parts if sign * self.parts[n] > 0] for sign in (1, -1))
            shown = {name: self.parts[name] for name in pros[:2] + cons[:1]}
            rest = [value for name, value in self.parts.items() if name not in shown]
            shown[f"{len(rest)} more"] = sum(rest)
        reasons = ", ".join(f"{name} {value:+.2f}" for name, value in shown.items()) or "a tie"
        rival = f"{self.runner_up} (true)" if self.is_wrong else str(self.runner_up)
        return [str(self.token), str(self.tag), rival, f"{self.margin:.2f}", reasons]

    def _table(self) -> Table:
        token, tag, rival, margin, reasons = self._row()
        notes = [
            f"{tag} leads {rival} by {margin} for {self.token!r}."
            if rival
            else f"{token}: {reasons}."
        ]
        if len(self._rivals) > 1:
            first, stop = self._changed.start, self._changed.stop
            tags = " ".join(map(str, self._names[self._rivals]))
            notes.append(f"The other tagging has {tags} for tokens {first} to {stop - 1}.")
        rows = [[name, f"{value:+.2f}"] for name, value in self.parts.items()]
        return Table(["part", f"for {tag}"], rows, notes)


class Explanation(Tabular, Sequence[Decision]):
    """Why each token of a sentence got its tag. It prints as a table, also in a notebook.

    ``explanation[i]`` is about token ``i``. It prints all its parts, and has these attributes:

    - ``position``, ``token``, ``tag`` and ``runner_up``, which is ``None`` if there is none.
    - ``runner_up_tags``: the whole tagging that the runner-up belongs to.
    - ``margin``: the score of `tags` less that of ``runner_up_tags``.
    - ``parts``: a dict of the reasons, largest first, which add up to the margin. One that is
      below zero speaks for the runner-up.
    - ``is_wrong``: whether ``true_tags`` had another tag here, which is then the runner-up.

    Examples
    --------
    >>> from skseq import HMMTagger
    >>> X, y = [["el", "canto"], ["yo", "canto"]], [["DET", "NOUN"], ["PRON", "VERB"]]
    >>> canto = HMMTagger.textbook(k=1).fit(X, y).explain(["yo", "canto"])[1]
    >>> canto.tag, canto.runner_up, list(canto.parts)
    ('VERB', 'NOUN', ['transitions'])
    """

    def __init__(self, decisions: list[Decision]) -> None:
        self._decisions = decisions

    def __len__(self) -> int:
        return len(self._decisions)

    def __getitem__(self, index: Any) -> Any:
        found = self._decisions[index]
        return Explanation(found) if isinstance(found, list) else found

    @property
    def tags(self) -> list[Any]:
        """The tags, as ``predict`` gives them."""
        return [decision.tag for decision in self]

    def to_frame(self) -> Any:
        """Return a pandas data frame, with a row for each token."""
        import pandas as pd

        # As objects, integer tags stay integers beside a None.
        columns = ["token", "tag", "runner_up", "margin", "parts", "is_wrong"]
        rows = [[getattr(decision, column) for column in columns] for decision in self]
        frame = pd.DataFrame(rows, [decision.position for decision in self], columns, object)
        return frame.astype({"margin": float, "is_wrong": bool})

    def _table(self) -> Table:
        notes = []
        if any(decision.margin < -_ROUNDING for decision in self):
            notes.append(
                "A margin below zero marks a better tagging, which the beam or "
                "decoder='posterior' passed over. With beam=0, the search is exact."
            )
        header = ["token", "tag", "runner-up", "margin", "decided by"]
        return Table(header, [decision._row() for decision in self], notes)
