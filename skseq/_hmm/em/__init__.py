"""Baum-Welch: sentences with few tags or none go in, and first-order tables come out.

Read ``steps`` first: it has the E-step and the M-step. ``supervision`` reads what the user knows,
and ``setup`` turns that into the counts and zeros that stay fixed while EM runs. ``starts`` makes
the first tables, and ``runs`` repeats the steps until they converge.
"""
