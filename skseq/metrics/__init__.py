"""Scores for tag sequences, and scorers that bring them to scikit-learn's searches.

Read ``_scores`` first. Each score lines up the tags (``_alignment``), counts something in each
sentence (``_tallies``), and applies a formula to the totals.
"""

from skseq.metrics._report import Report, confusion_matrix, tagging_report
from skseq.metrics._scorers import get_scorer, get_scorer_names
from skseq.metrics._scores import (
    known_word_accuracy,
    macro_f1,
    many_to_one_accuracy,
    sentence_accuracy,
    span_f1,
    token_accuracy,
    unknown_word_accuracy,
    weighted_f1,
)
from skseq.metrics._spans import spans

__all__ = [
    "Report",
    "confusion_matrix",
    "get_scorer",
    "get_scorer_names",
    "known_word_accuracy",
    "macro_f1",
    "many_to_one_accuracy",
    "sentence_accuracy",
    "span_f1",
    "spans",
    "tagging_report",
    "token_accuracy",
    "unknown_word_accuracy",
    "weighted_f1",
]
