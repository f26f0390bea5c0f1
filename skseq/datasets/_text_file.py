"""What the readers of text files share: the shape of a result, and checks that it makes sense."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from skseq._corpus import gc_paused, split_arrays
from skseq._io.text_file import TextFile

Sentences = list[list[Any]]

NO_VALUE = "_"

_SPAN_TAG = re.compile(r"O|[BIESLUM][-_]\S+")
UPOS = re.compile("ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X")


def as_rows(flat: list[Any], offsets: np.ndarray) -> Sentences:
    """Cut tokens or tags into a plain list of sentences."""
    with gc_paused():
        return list(split_arrays(flat, offsets))


def check_some_tags(file: TextFile, line: int, tags: Iterable[Any], remedy: str) -> None:
    """Refuse a file that has a placeholder for every tag, the first of them at ``line``."""
    if all(tag in (NO_VALUE, None) for tag in tags):
        raise file.error(line, f"this tag and all the others are '_'. {remedy}")


def check_not_blanked(file: TextFile, line: int, n_blanked: int, n_words: int) -> None:
    """Refuse a file in which too many words are ``_`` for them to be real underscores."""
    if n_blanked > max(1, n_words / 2) or n_blanked > max(50, n_words / 10):
        raise file.error(
            line,
            f"{n_blanked:,} of the {n_words:,} words are blanked ('_'), as a corpus does when its "
            "licence does not cover the text. Restore the words as the corpus's README says, or "
            "use another corpus.",
        )


def lost_word_error(file: TextFile, line: int, previous: int, id: int) -> ValueError:
    return file.error(
        line,
        f"the id {id} follows {previous}, so a word is lost or out of place. Restore it, or "
        "number the words again.",
    )


def are_span_tags(cells: Collection[Any]) -> bool:
    """Whether these distinct cells are tags such as ``O`` and ``B-PER``, and not ``O`` alone."""
    return all(_SPAN_TAG.fullmatch(str(cell)) for cell in cells) and any(c != "O" for c in cells)


def is_usual_tag(cell: Any) -> bool:
    """Whether this is a span tag or a universal part of speech."""
    return bool(_SPAN_TAG.fullmatch(str(cell)) or UPOS.fullmatch(str(cell)))


def look_swapped(words: Collection[Any], tags: Collection[Any], min_tags: int) -> bool:
    """Whether the distinct words are more like a tag set than the distinct tags are.

    Numbers alone tell only from ``min_tags`` tags upward.
    """
    if len(tags) >= min_tags and len(tags) > 2 * len(words):
        return True
    if len(tags) > len(words) > 1 and not any(map(is_usual_tag, tags)):
        # As with NN and VBZ. Single capitals may be real tokens, such as the letters of DNA.
        in_capitals = "".join(map(str, words)).isupper() and any(len(str(w)) > 1 for w in words)
        if in_capitals and any(str(tag).islower() for tag in tags):
            return True
    is_tag_set = len(words) > 1 and all(map(is_usual_tag, words))
    return is_tag_set and len(tags) >= len(words) and not all(map(is_usual_tag, tags))
