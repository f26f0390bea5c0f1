"""What every estimator shares.

Read ``estimator`` first. ``composite`` is for those that hold other estimators, and ``searches``
lets a search's candidates share their counts, and stops a search whose result would mislead.
"""

from skseq._base.composite import Composite, handed_out
from skseq._base.estimator import SequenceEstimator, fit_method
from skseq._base.searches import (
    Once,
    SharedSentences,
    check_best_score,
    check_winner,
    every_time,
    unshared,
)

__all__ = [
    "Composite",
    "Once",
    "SequenceEstimator",
    "SharedSentences",
    "check_best_score",
    "check_winner",
    "every_time",
    "fit_method",
    "handed_out",
    "unshared",
]
