"""Models that are made of language models."""
