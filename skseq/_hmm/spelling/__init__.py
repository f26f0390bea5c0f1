"""The spelling model: a word goes in, and a guess at its tags comes out.

Read ``model`` first. ``features`` describes a word, and ``regression`` weighs those features.
The weights are learned in ``training``.
"""
