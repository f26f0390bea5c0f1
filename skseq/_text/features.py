"""What the model sees around a cut: a place where a token might end.

Cut ``c`` lies just before character ``c``. A feature is a key, such as that of the two characters
on its left. Stored models hold these keys, so the features belong to the file format.
"""

from collections.abc import Iterator

import numpy as np

from skseq._text.characters import IS_SPACE, PARAGRAPH, PROPERTIES, Characters
from skseq._text.keys import SpanKeys, joined

_REACH = 5


def cut_features(characters: Characters, spans: SpanKeys, cuts: np.ndarray) -> np.ndarray:
    """Return keys as features × cuts."""
    keys = np.array(list(_features(characters, spans, cuts)), np.uint64)
    return keys + joined(np.arange(1, len(keys) + 1), np.zeros(1), np.zeros(1))[:, None]


def _features(characters: Characters, spans: SpanKeys, cuts: np.ndarray) -> Iterator[np.ndarray]:
    edges = np.flatnonzero(characters.codes == PARAGRAPH)
    paragraph = edges.searchsorted(cuts)
    first, last = edges[paragraph - 1], edges[paragraph]
    around = characters.codes[(cuts + np.arange(-_REACH, _REACH)[:, None]).clip(first, last)]
    letters, shapes = PROPERTIES.folded[around], PROPERTIES.shape[around]
    for start, stop in [
        (-1, 0),
        (0, 1),
        (1, 2),
        (-2, -1),
        (-2, 0),
        (-1, 1),
        (0, 2),
        (-3, 0),
        (-2, 1),
        (-1, 2),
        (0, 3),
        (-2, 2),
        (-4, 0),
        (0, 4),
    ]:
        yield joined(*letters[_REACH + start : _REACH + stop])
    for start, stop in [(-1, 1), (-1, 2), (-2, 2), (-3, 3), (0, 2)]:
        yield joined(*shapes[_REACH + start : _REACH + stop])
    spaces = np.flatnonzero(characters.flags == IS_SPACE)
    chunk = spaces.searchsorted(cuts)
    is_spaced = spaces[chunk] == cuts
    following = chunk + (is_spaced & (cuts < last))
    left, right = spans(spaces[chunk - 1] + 1, cuts), spans(cuts, spaces[following])
    yield from (joined(left, is_spaced), right, joined(left, right))
    yield joined(left, *shapes[_REACH : _REACH + 2])
    yield joined(right, shapes[_REACH - 1], shapes[_REACH + 1])
