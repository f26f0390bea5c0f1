"""What the algorithms ask of a model. ``dense`` and ``contextual`` each implement all of it.

A model is a `DenseModel` or a `ContextualModel`. It holds either probabilities or, if its
``in_logs`` is true, their logarithms, and the lattice then does too. These functions can be
called only from kernels, where Numba chooses the body from the type of the model.
"""

from typing import Any

import numpy as np

from skseq._hmm.decoding.lattice import Batch, Lattice


def new_lattice(model: Any, batch: Batch) -> Lattice:
    """Allocate enough for any sentence of the batch."""
    raise NotImplementedError


def lay_out(model: Any, lattice: Lattice, batch: Batch, sentence: int, least_odds: float) -> None:
    """Fill in a sentence's candidates. It may skip those under ``least_odds`` of a word's best."""
    raise NotImplementedError


def step_shape(model: Any, lattice: Lattice, i: int) -> tuple[int, int, int]:
    """Return the rows, groups and columns of the step into position ``i``."""
    raise NotImplementedError


def fill_arcs(model: Any, lattice: Lattice, i: int, group: int) -> bool:
    """Make ``lattice.arcs`` hold a group's arcs into position ``i``, from each living state.

    Returns whether any such state may be alive.
    """
    raise NotImplementedError


def emissions_from(model: Any, lattice: Lattice, state: int, count: int) -> Any:
    """Return, as lanes, the factors of these states that the arcs do not hold already."""
    raise NotImplementedError


def viterbi_step(model: Any, lattice: Lattice, i: int, n_live: int, margin: float) -> int:
    """Fill position ``i`` with δ, and drop the states that are under the best plus ``margin``.

    ``n_live`` is what the step before returned, for a model that keeps ``lattice.live`` up.
    """
    raise NotImplementedError


def predecessor(model: Any, lattice: Lattice, i: int, state: int) -> int:
    """Return the state before this one on its best path."""
    raise NotImplementedError


def tag_of(model: Any, lattice: Lattice, i: int, state: int) -> int:
    """Return the tag that a state gives to position ``i``."""
    raise NotImplementedError


def add_posteriors(
    model: Any, lattice: Lattice, betas: np.ndarray, i: int, out: np.ndarray
) -> None:
    """Add α · β for each state of position ``i`` to its tag's place in ``out``, which is zero."""
    raise NotImplementedError
