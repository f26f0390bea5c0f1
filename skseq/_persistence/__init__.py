"""Stored models: an estimator goes in, and a file that holds no code comes out.

Read ``archive`` first: it has `save` and `load`. ``values`` turns what an estimator stores into
JSON and buffers, and ``members`` writes, reads and maps those. ``checks`` is what an estimator uses
to test what it is given back, and ``ready`` finishes it.
"""
