"""Supervised training: tagged sentences go in, and an `HMMTables` comes out.

Read ``estimate`` first. It takes the events that ``counts`` has added up, and calls ``emissions``,
``transitions`` and ``context`` to smooth them with the formulas in ``smoothing``.
"""
