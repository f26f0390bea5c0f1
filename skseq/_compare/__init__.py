"""Comparing estimators: running them on the same folds, the statistics, and the result."""
