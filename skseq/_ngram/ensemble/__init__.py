"""Models made of models: language models go in, and a mixture or a classifier comes out.

Read `mixture` first, and then `blend`, which is what it has learned. `members` lets models with
different vocabularies answer over one, and `cache` adds what a text has just said.
`classifier` has one model for each class, which `class_models` keeps small.
"""
