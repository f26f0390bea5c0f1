"""What every estimator shares.

Read ``estimator`` first. ``composite`` is for those that hold other estimators, and ``searches``
stops a search whose result would mislead.
"""

from skseq._base.composite import Composite, handed_out
from skseq._base.estimator import SequenceEstimator, fit_method
from skseq._base.searches import check_best_score, check_winner

__all__ = [
    "Composite",
    "SequenceEstimator",
    "check_best_score",
    "check_winner",
    "fit_method",
    "handed_out",
]
