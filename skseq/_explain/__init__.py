"""Why a token got its tag: a model's scores go in, and an `Explanation` comes out.

Start with ``base``, which sets each token's tag against its runner-up. A model takes part through
a `Scoring`, from ``scoring``. What users get is in ``result``.
"""

from skseq._explain.base import ExplainingTagger, one_sentence
from skseq._explain.scoring import ChainScoring, Parts, Paths, Scoring, difference, leads

__all__ = [
    "ChainScoring",
    "ExplainingTagger",
    "Parts",
    "Paths",
    "Scoring",
    "difference",
    "leads",
    "one_sentence",
]
