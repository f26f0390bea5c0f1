"""Inference: tables and sentences go in, and tags, posteriors and likelihoods come out.

If Viterbi is new to you, read ``skseq/_chain.py`` first. Then read ``lattice`` and ``viterbi``.
The algorithms (``viterbi``, ``n_best``, ``forward_backward`` and ``log_space``) are written in
terms of ``steps``, which ``dense`` and ``contextual`` each implement for one kind of model.
``decoder`` calls them from Python.
"""
