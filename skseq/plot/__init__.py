"""Pictures of models and results. Each function takes ``ax`` and returns it.

Without ``ax``, a figure is made that is large enough for the labels.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("skseq.plot needs Matplotlib. Install it with: pip install matplotlib")

from skseq.plot._heat_maps import confusion_matrix, transition_matrix
from skseq.plot._scores import comparison, history, lambda_simplex
from skseq.plot._trellis import trellis

__all__ = [
    "comparison",
    "confusion_matrix",
    "history",
    "lambda_simplex",
    "transition_matrix",
    "trellis",
]
