"""What every tagger shares.

``base`` has the methods that users call. ``corpus`` checks training data, whose tags ``labels``
reads. ``dependence`` measures how far that data is from text, and ``out_of_fold`` serves one
function of scikit-learn.
"""

from skseq._tagger.base import Tagger
from skseq._tagger.corpus import (
    TaggedCorpus,
    Tokens,
    joint_tagset,
    read_tagged_corpus,
    refuse_tags_as_a_column,
)

__all__ = [
    "TaggedCorpus",
    "Tagger",
    "Tokens",
    "joint_tagset",
    "read_tagged_corpus",
    "refuse_tags_as_a_column",
]
