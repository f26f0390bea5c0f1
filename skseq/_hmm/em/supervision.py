"""What Baum-Welch is given: sentences, some labels, a dictionary, parameters."""

from collections.abc import Mapping
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary
from skseq._hmm.dictionary import read_tag_dictionary
from skseq._hmm.inspection.parameters import Parameters, read_some_parameters
from skseq._tagger import Tokens, joint_tagset, refuse_tags_as_a_column
from skseq._tagger.dependence import bridged
from skseq._tagger.labels import UNLABELLED, as_rows, read_labels


class Supervision(NamedTuple):
    words: Vocabulary
    tags: Vocabulary
    word_ids: np.ndarray
    labels: np.ndarray  # Each token's tag, or UNLABELLED.
    offsets: np.ndarray
    dictionary: csr_array  # Ones at the listed pairs, as words × tags.
    init: Parameters | None
    parts: frozenset[str]  # Those that were given. The others in ``init`` are stand-ins.

    @property
    def rows(self) -> np.ndarray:
        """Which rows of the transitions ``init`` has. The last is the start."""
        return np.append(
            np.full(len(self.tags), "transitions" in self.parts), "start" in self.parts
        )


def read_supervision(
    X: Any, y: Any, n_states: int | None, tag_dictionary: Any, init: Any
) -> Supervision:
    """Check the inputs, and number their words and tags together."""
    (sentences, corpus), listed = Tokens.read(X), read_tag_dictionary(tag_dictionary)
    if not corpus.n_tokens:
        raise ValueError("X has no tokens to learn from. Give at least one non-empty sentence.")
    y = y if y is None else as_rows(y)
    seen = Vocabulary()
    labels = read_labels(y, corpus.offsets, seen.add)
    refuse_tags_as_a_column(sentences, y or [])
    given, parts = _read_init(init)
    tags = _choose_tags(joint_tagset(seen, listed.tags), n_states, given)

    words = Vocabulary() if given is None else Vocabulary.from_bytes(given.words.to_bytes())
    word_ids = words.add(corpus)
    words.add(listed.words.as_corpus())
    dictionary = listed.as_table(words, tags)
    is_labelled = labels != UNLABELLED
    labels[is_labelled] = tags.lookup(seen.as_corpus())[labels[is_labelled]]
    labels = bridged(labels, corpus.offsets)
    return Supervision(words, tags, word_ids, labels, corpus.offsets, dictionary, given, parts)


def _read_init(init: Any) -> tuple[Parameters | None, frozenset[str]]:
    if init is None:
        return None, frozenset()
    is_mapping = isinstance(init, Mapping)
    parts = {name: part for name, part in init.items() if part is not None} if is_mapping else {}
    known = {"start", "transitions", "emissions", *["end"] * ("transitions" in parts)}
    if not parts or not set(parts) <= known:
        raise ValueError(
            "init must be a dict with some of the keys 'start', 'transitions' and 'emissions', as "
            "a tagger's parameters() returns. With 'transitions' it may have 'end' too."
        )
    return read_some_parameters(**parts), frozenset(parts)


def _choose_tags(named: Vocabulary, n_states: int | None, given: Parameters | None) -> Vocabulary:
    if given is not None:
        for tag in named:
            if tag not in given.tags:
                raise ValueError(
                    f"y or tag_dictionary has the tag {tag!r}, but init does not. Add its rows."
                )
        if n_states not in (None, len(given.tags)):
            raise ValueError(
                f"n_states is {n_states}, but init has {len(given.tags)} tags. Leave n_states out."
            )
        return given.tags
    if n_states is None and not named:
        raise ValueError(
            "Nothing says what the states are. Give n_states, tag_dictionary, init or some tags."
        )
    if n_states is None:
        return named
    if n_states < len(named):
        raise ValueError(
            f"n_states is {n_states}, but y and tag_dictionary name {len(named)} tags. Leave "
            "n_states out, or fit without y to induce states."
        )
    return joint_tagset(
        named, islice((n for n in count() if n not in named), n_states - len(named))
    )
