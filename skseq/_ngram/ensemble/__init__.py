"""Models made of models: language models go in, and a mixture or a classifier comes out.

Read `mixture` first. `members` lets models with different vocabularies answer over one.
`classifier` has one model for each class, which `class_models` keeps small.
"""
