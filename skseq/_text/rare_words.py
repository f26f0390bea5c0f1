"""Keeping the words that the tagger's ``min_count`` cut out of the rest of the model too.

A key hides nothing: anyone can work out the key of a guess, and the keys of a word's beginnings
spell it letter by letter. So each part keeps only what it saw at least ``min_count`` times.
"""

from collections import Counter
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import UNKNOWN, Vocabulary, read_words
from skseq._tagger import Tagger
from skseq._text.treebank import Treebank


class Cut(NamedTuple):
    """A ``min_count``, and the tokens that it is not enough to hide.

    Keys know no case. So a name that is there three times as ``Ana`` and twice as ``ANA`` passes
    a count of five, though the tagger cut both. Its tokens are ``blurred``.
    """

    min_count: int
    blurred: np.ndarray


NO_CUT = Cut(1, np.zeros(0, np.int64))


def find_cut(tagger: Any, treebank: Treebank) -> Cut:
    """What a fitted tagger cut. A vote keeps every word that one of its members keeps."""
    tagger = getattr(tagger, "best_estimator_", tagger)
    parts = [part for part in (tagger, *tagger.get_params().values()) if isinstance(part, Tagger)]
    min_count = min((n for part in parts if (n := getattr(part, "min_count", 1)) > 1), default=1)
    if min_count == 1 or all(are_known := _are_known(tagger, treebank.sentences()[0])):
        return NO_CUT
    folded = ["".join(letter.lower()[0] for letter in form) for form in treebank.forms]
    common = {word for word, count in Counter(folded).items() if count >= min_count}
    common.difference_update(compress(folded, are_known))
    words = np.flatnonzero([word in common for word in folded])
    return Cut(min_count, np.unique(treebank.first_words.searchsorted(words, "right") - 1))


def _are_known(tagger: Any, sentences: Any) -> list[bool]:
    """Whether the tagger knows each word, as the earlier steps of its pipeline respell it."""
    if hasattr(tagger, "steps"):
        for _, step in tagger.steps[:-1]:
            sentences = step.transform(sentences) if hasattr(step, "transform") else sentences
        return _are_known(tagger[-1], sentences)
    if hasattr(tagger, "estimators_"):  # Each member of a vote may respell words in its own way.
        return list(map(any, zip(*(_are_known(each, sentences) for each in tagger.estimators_))))
    if not isinstance(getattr(tagger, "vocabulary_", None), Vocabulary):
        return []  # Another library's tagger, which cannot be saved.
    return (tagger.vocabulary_.lookup(read_words(sentences)) != UNKNOWN).tolist()
