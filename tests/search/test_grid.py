from itertools import product

import pytest

from skseq import lambda_grid


@pytest.mark.parametrize(("n", "n_steps"), [(1, 10), (2, 3), (3, 10), (3, 20), (4, 4), (5, 10)])
def test_grid_equals_enumeration(n, n_steps):
    parts = (p for p in product(range(1, n_steps + 1), repeat=n) if sum(p) == n_steps)
    assert lambda_grid(n, 1 / n_steps) == [tuple(i / n_steps for i in p) for p in parts]


def test_weights_print_as_they_would_be_typed():
    assert (0.1, 0.3, 0.6) in lambda_grid(3, step=0.1)


@pytest.mark.parametrize(
    ("n", "step", "message"),
    [
        (0, 0.1, "n must be"),
        (2.5, 0.1, "n must be"),
        (3, 0, "step must be"),
        (3, 0.3, "must divide 1"),
        (3, 0.5, "cannot sum to 1"),
        (10, 0.01, "larger step"),
        (2, 1e-9, "larger step"),
    ],
)
def test_impossible_and_huge_grids_are_refused(n, step, message):
    with pytest.raises(ValueError, match=message):
        lambda_grid(n, step)
