"""Searching for parameters: an estimator, a grid and sentences go in; scores and a winner come out.

Read `estimator` first. It groups the candidates that differ only in smoothing, and has `fitting`
score each group on each fold. `results` lays the scores out as ``GridSearchCV`` does. `options` has
a grid and a splitter that suit any search. How a model shares its work is in `_base/searches.py`.
"""
