"""From estimators and sentences to a table of scores, with intervals and tests.

Read ``running`` first. It checks the ``data``, cuts it into folds, and runs one ``trial`` for
each estimator and fold. Then ``result`` turns the outputs into ``measures``, adds the
``statistics`` and prints a ``table``. ``corpora`` joins several results.
"""
