"""The tables that a course works out by hand."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._corpus import Corpus
from skseq._hmm.forward_backward import sum_tables
from skseq._hmm.lattice import Beam, Lattice
from skseq._hmm.model import EXACT_STATES, Model
from skseq._hmm.smoothing import divide
from skseq._hmm.viterbi import viterbi_table
from skseq._io.text_table import Table, Tabular
from skseq._validation import check_dense_size


@dataclass(repr=False, eq=False)
class Trellis(Tabular):
    """One sentence's tables, each an array of tokens × tags.

    It prints as a table in a terminal and in a notebook. In a second-order model a state is a pair
    of tags: a cell then holds the best (Viterbi), the sum (forward, posterior) or the
    forward-weighted mean (backward) over the earlier tag.

    Attributes
    ----------
    tokens, tags : list
        The labels of the rows and columns.
    path : list
        The best tags.
    viterbi, forward, backward, posterior : array
        Probabilities. For long sentences use ``log_viterbi``, ``log_forward`` and ``log_backward``.
    backpointer : array
        The best previous tag as an index into ``tags``, or -1 where there is none.
    log_joint, log_likelihood : float
        Of the best path, and of all paths together.
    """

    tokens: list[Any]
    tags: list[Any]
    path: list[Any]
    log_viterbi: np.ndarray
    backpointer: np.ndarray
    log_forward: np.ndarray
    log_backward: np.ndarray
    posterior: np.ndarray
    log_joint: float
    log_likelihood: float

    @property
    def viterbi(self) -> np.ndarray:
        return np.exp(self.log_viterbi)

    @property
    def forward(self) -> np.ndarray:
        return np.exp(self.log_forward)

    @property
    def backward(self) -> np.ndarray:
        return np.exp(self.log_backward)

    def to_frames(self) -> dict[str, Any]:
        """Return the five tables as pandas data frames, by name; back-pointers are tags or None."""
        import pandas as pd

        names = "viterbi", "backpointer", "forward", "backward", "posterior"
        tables = {name: getattr(self, name) for name in names} | {"backpointer": self._pointed()}
        return {
            name: pd.DataFrame(table, self.tokens, self.tags, table.dtype)
            for name, table in tables.items()
        }

    def _pointed(self) -> np.ndarray:
        return np.array([*self.tags, None], object)[self.backpointer]

    def _table(self) -> Table:
        with np.errstate(divide="ignore"):
            tables = {
                "Viterbi": (self.log_viterbi, _number),
                "back-pointer": (self._pointed(), lambda tag: "" if tag is None else str(tag)),
                "forward": (self.log_forward, _number),
                "backward": (self.log_backward, _number),
                "posterior": (np.log(self.posterior), _number),
            }
        is_reached = np.isfinite(self.log_viterbi).any(axis=0) | (len(self.tags) <= 10)
        rows = [
            [name * (n == 0), str(self.tags[tag]), *map(show, table[:, tag])]  # type: ignore[call-overload]
            for name, (table, show) in tables.items()
            for n, tag in enumerate(np.flatnonzero(is_reached))
        ]
        notes = [
            f"Best path: {' '.join(map(str, self.path))}, probability {_number(self.log_joint)}.",
            f"All paths: {_number(self.log_likelihood)}.",
        ]
        if not is_reached.all():
            notes.append("Tags that no path reaches are left out.")
        return Table(["table", "tag", *map(str, self.tokens)], rows, notes)


def _number(log: float) -> str:
    """Write a probability from its logarithm, even where a float cannot hold it."""
    if log > -700 or log == -math.inf:
        return f"{math.exp(log):.5g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.5g}e{exponent:.0f}"


def make_trellis(
    model: Model, corpus: Corpus, tokens: list[Any], tags: list[Any], beam: float
) -> Trellis:
    """Work out the tables of a corpus of one sentence, which has a path."""
    shape = len(tokens), len(tags) + 1
    check_dense_size((5, *shape), "Pass a shorter sentence, or use decode and predict_proba.")
    arguments = model.batch(corpus), Beam(beam, EXACT_STATES)

    lattice, back = viterbi_table(*model.viterbi_tables, *arguments)
    position, tag = _name_states(lattice, len(tokens), model)
    inside = np.flatnonzero((position > 0) & (position <= len(tokens)))
    cells = position[inside] - 1, tag[inside]
    log_viterbi, backpointer = np.full(shape, -np.inf), np.full(shape, len(tags))
    np.maximum.at(log_viterbi, cells, lattice.scores[inside])
    is_best = (lattice.scores[inside] == log_viterbi[cells]) & (lattice.scores[inside] > -np.inf)
    source = lattice.first_state[cells[0]] + back[inside]
    np.minimum.at(backpointer, (cells[0][is_best], cells[1][is_best]), tag[source[is_best]])
    backpointer[backpointer == len(tags)] = -1

    last = lattice.scores[lattice.first_state[len(tokens) + 1] : len(position)]
    state, path = int(last.argmax()), []
    for i in range(len(tokens), 0, -1):
        state = back[lattice.first_state[i + 1] + state]
        path.append(tags[tag[lattice.first_state[i] + state]])

    lattice, betas = sum_tables(*model.sum_tables, *arguments)
    alpha, beta, posterior = np.zeros((3, *shape))
    np.add.at(alpha, cells, lattice.scores[inside])
    np.add.at(posterior, cells, lattice.scores[inside] * betas[inside])
    beta[cells] = betas[inside]
    if model.context is not None:
        beta = divide(posterior, alpha)
    log_scale = np.log(lattice.scales[1 : len(tokens) + 2]).cumsum()[:, None]
    with np.errstate(divide="ignore"):
        log_forward = np.log(alpha) + log_scale[:-1]
        log_backward = np.log(beta) + (log_scale[-1] - log_scale[:-1])
    tables = (t[:, :-1] for t in (log_viterbi, backpointer, log_forward, log_backward, posterior))
    return Trellis(tokens, tags, path[::-1], *tables, float(last.max()), float(log_scale[-1, 0]))  # type: ignore[arg-type, call-arg]


def _name_states(lattice: Lattice, n_tokens: int, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Each state's position and tag."""
    first_state, first_candidate = (
        a[: n_tokens + 3] for a in (lattice.first_state, lattice.first_candidate)
    )
    position = np.arange(n_tokens + 2).repeat(np.diff(first_state))
    column = (np.arange(len(position)) - first_state[position]) % np.diff(first_candidate)[position]
    if model.context is None:
        return position, column
    return position, lattice.tags[first_candidate[position] + column].astype(np.intp)
