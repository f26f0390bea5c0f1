"""The tag dictionary: for some words, the only tags that they may have."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary, read_corpus, read_tokens


class TagDictionary(NamedTuple):
    """The word ``word[i]`` may have the tag ``tag[i]``."""

    words: Vocabulary
    tags: Vocabulary
    word: np.ndarray
    tag: np.ndarray
    source: dict[Any, Any] | None = None  # A copy of what it was read from.

    def as_table(self, words: Vocabulary, tags: Vocabulary) -> csr_array:
        """Ones at the listed pairs, in a model's words × tags, which include them all."""
        word_ids, tag_ids = words.lookup(self.words.as_corpus()), tags.lookup(self.tags.as_corpus())
        cells = word_ids[self.word], tag_ids[self.tag]
        return csr_array((np.ones(len(self.word)), cells), (len(words), len(tags)))


def read_tag_dictionary(tag_dictionary: Any, last: TagDictionary | None = None) -> TagDictionary:
    """Check a mapping from each word to its tag or tags, unless it is the same as the ``last``."""
    if not isinstance(tag_dictionary, Mapping | None):
        raise ValueError(
            "tag_dictionary must map each word to its possible tags, such as "
            f"{{'bajo': ['ADP', 'ADJ']}}, not be a {type(tag_dictionary).__name__}."
        )
    given = tag_dictionary or {}
    with suppress(ValueError):  # Arrays of tags cannot be compared so.
        if last is not None and last.source == given:
            return last
    source = {word: copy(tags) for word, tags in given.items()}
    rows = {
        word: set(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else {tags}
        for word, tags in given.items()
    }
    for word, row in rows.items():
        if not row or None in row:
            raise ValueError(
                f"tag_dictionary gives {word!r} no tag. List one, or leave the word out to "
                "allow it every tag."
            )
    words, tags = Vocabulary(), Vocabulary()
    word = words.add(read_tokens(list(rows), "tag_dictionary's words"))
    listed = read_corpus([sorted(row, key=repr) for row in rows.values()], "tag_dictionary")
    return TagDictionary(
        words, tags, word.repeat(np.diff(listed.offsets)), tags.add(listed), source
    )
