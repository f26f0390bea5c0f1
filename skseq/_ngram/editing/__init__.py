"""Editing: back-off tables go in, and other tables come out. No text and no counts are needed.

`merging` makes one model of several, and `pruning` a smaller one. Read `graph` first: both end by
working out the back-off weights that make each distribution sum to 1.
"""
