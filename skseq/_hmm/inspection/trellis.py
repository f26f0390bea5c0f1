"""The tables that a course works out by hand."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skseq._corpus import Corpus
from skseq._hmm.decoding.decoder import EXACT_STATES, Decoder
from skseq._hmm.decoding.lattice import Batch, Beam
from skseq._hmm.decoding.log_space import log_tables
from skseq._hmm.decoding.posteriors import add_doubt
from skseq._hmm.decoding.viterbi import viterbi_table
from skseq._io.text_table import Table, Tabular
from skseq._validation import check_dense_size


@dataclass(repr=False, eq=False)
class Trellis(Tabular):
    """One sentence's tables, each an array of tokens × tags.

    It prints as a table in a terminal and in a notebook. In a second-order model a state is a pair
    of tags: a cell then holds the best (Viterbi), the sum (forward, posterior) or the
    forward-weighted mean (backward) over the earlier tag. ``posterior`` is as in ``predict_proba``,
    so with the spelling model it keeps a little for tags whose other cells are 0.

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
            tables: dict[str, tuple[np.ndarray, Any]] = {
                "Viterbi": (self.log_viterbi, _number),
                "back-pointer": (self._pointed(), lambda tag: "" if tag is None else str(tag)),
                "forward": (self.log_forward, _number),
                "backward": (self.log_backward, _number),
                "posterior": (np.log(self.posterior), _number),
            }
        is_reached = np.isfinite(self.log_viterbi).any(axis=0) | (len(self.tags) <= 10)
        rows = [
            [name if n == 0 else "", str(self.tags[tag]), *map(show, table[:, tag])]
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


def make_trellis(decoder: Decoder, corpus: Corpus, tokens: list[Any], beam: float) -> Trellis:
    """Work out the tables of a corpus of one sentence, which has a path."""
    tags, n_tokens = list(decoder.tables.tags), len(tokens)
    shape = n_tokens, len(tags) + 1
    check_dense_size((5, *shape), "Pass a shorter sentence, or use decode and predict_proba.")
    batch, wide = decoder.batch(corpus), decoder.beam(beam, EXACT_STATES)

    lattice, state_tags = viterbi_table(decoder.in_logs, batch, wide)
    first_state = lattice.first_state[: n_tokens + 3]
    # The states of the tokens, as opposed to those of the two boundaries, and the cell of each.
    inside = slice(first_state[1], first_state[-2])
    cells = np.arange(n_tokens).repeat(np.diff(first_state[1:-1])), state_tags[inside]

    scores, log_viterbi = lattice.scores[inside], np.full(shape, -np.inf)
    np.maximum.at(log_viterbi, cells, scores)
    is_best = (scores == log_viterbi[cells]) & (scores > -np.inf)
    source_tags = state_tags[first_state[cells[0]] + lattice.backpointers[inside]]
    backpointer = np.full(shape, len(tags))
    np.minimum.at(backpointer, (cells[0][is_best], cells[1][is_best]), source_tags[is_best])
    backpointer[backpointer == len(tags)] = -1

    last = lattice.scores[first_state[-2] : first_state[-1]]
    state, path = int(last.argmax()), []
    for i in range(n_tokens, 0, -1):
        state = lattice.backpointers[first_state[i + 1] + state]
        path.append(tags[state_tags[first_state[i] + state]])

    log_forward, log_backward, posterior, total = _sum_tables(decoder, batch, wide, inside, cells)
    add_doubt(decoder.tables, batch, posterior)
    return Trellis(
        tokens,
        tags,
        path[::-1],
        log_viterbi[:, :-1],
        backpointer[:, :-1],
        log_forward,
        log_backward,
        posterior,
        float(last.max()),
        total,
    )


def _sum_tables(
    decoder: Decoder, batch: Batch, beam: Beam, inside: slice, cells: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The log forward and log backward tables, the posteriors, and the log-likelihood."""
    n_tokens, is_dense = len(batch.words), decoder.tables.levels is None
    lattice, betas = log_tables(decoder.in_logs, batch, beam, is_dense)
    alpha, beta, both = np.full((3, n_tokens, len(decoder.tables.tags) + 1), -np.inf)
    np.logaddexp.at(alpha, cells, lattice.scores[inside])
    np.logaddexp.at(both, cells, lattice.scores[inside] + betas[inside])
    if is_dense:
        beta[cells] = betas[inside]
    else:  # A cell has several states, so it shows their mean β.
        np.subtract(both, alpha, out=beta, where=alpha > -np.inf)
    scales = lattice.scales[1 : n_tokens + 2].cumsum()[:, None]
    log_forward, log_backward = alpha + scales[:-1], beta + (scales[-1] - scales[:-1])
    return log_forward[:, :-1], log_backward[:, :-1], np.exp(both[:, :-1]), float(scales[-1, 0])
