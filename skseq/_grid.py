"""Candidate interpolation weights for a search."""

import math
from itertools import combinations, pairwise

from skseq._validation import check_number

_MAX_WEIGHTS = 10_000_000


def lambda_grid(n: int, step: float = 0.1) -> list[tuple[float, ...]]:
    """List every tuple of ``n`` positive multiples of ``step`` that sum to 1.

    Parameters
    ----------
    n : int
        The number of weights: a language model's ``order``, or a tagger's ``order + 1``.
    step : float, default=0.1
        The spacing of the grid, which must divide 1.

    Returns
    -------
    list of tuples
        Values for ``lambdas``, in increasing order.

    Examples
    --------
    >>> lambda_grid(3, step=0.25)
    [(0.25, 0.25, 0.5), (0.25, 0.5, 0.25), (0.5, 0.25, 0.25)]
    """
    check_number("n", n, 1, 1000, integer=True)
    check_number("step", step, 1e-9, 1)
    n_steps = round(1 / step)
    if not math.isclose(n_steps * step, 1, rel_tol=1e-6):
        raise ValueError(f"step must divide 1, as 0.1, 0.05 and 1 / 3 do, but is {step!r}.")
    if n > n_steps:
        raise ValueError(
            f"{n} weights of at least {step} cannot sum to 1. Give a step of 1 / {n} or less."
        )
    # A tuple is a choice of n - 1 places at which to cut the steps.
    if n * math.comb(n_steps - 1, n - 1) > _MAX_WEIGHTS:
        raise ValueError(
            f"The grid would hold over {_MAX_WEIGHTS // n:,} tuples of {n} weights. Give a larger "
            "step, or let smoothing='interpolation' estimate the weights."
        )
    if n == 1:
        return [(1.0,)]
    return [
        tuple((stop - start) / n_steps for start, stop in pairwise((0, *cuts, n_steps)))
        for cuts in combinations(range(1, n_steps), n - 1)
    ]
