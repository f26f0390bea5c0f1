"""The inner loop of the CoNLL-U reader."""

import numpy as np

from skseq._native.jit import kernel


@kernel
def copy_cells(data: np.ndarray, sources: np.ndarray, starts: np.ndarray, text: np.ndarray) -> None:
    """Copy cell ``i`` from ``data[sources[i]:]`` to ``text[starts[i] : starts[i + 1] - 1]``."""
    for i in range(len(sources)):
        for j in range(starts[i + 1] - starts[i] - 1):
            text[starts[i] + j] = data[sources[i] + j]
