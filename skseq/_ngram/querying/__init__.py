"""Querying: back-off tables and word ids go in, and probabilities or likely words come out.

Read `trie` first, for how n-grams are laid out, and then `tables`. The kernels are in `lookup`.
`rounding` makes tables small, in the arrays of `packed`, which the same kernels read.
Nothing here knows how the tables were made, so it serves every smoother and ARPA files.
"""
