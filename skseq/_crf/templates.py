"""Feature templates, filled in and numbered without making a Python string for each feature.

A template is a feature's name with blanks, such as ``"pair={lower-1} {lower}"``. A blank names an
*aspect* of a token, and may add the place of a neighbour and a cut:

    {lower}         this token's aspect "lower"
    {lower-1}       that of the token before it
    {lower+1[-3:]}  the last three letters of that of the next token; [:3] is the first three
    {lower[-3:]!}   the same cut, but a token with fewer letters does not get this feature

Equal tokens have equal aspects, so the caller works them out once for each *type* of token. A
template that looks at one token only is also filled in once per type.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64
from scipy.sparse import csr_array

from skseq._corpus import UNKNOWN, Corpus, read_corpus
from skseq._corpus.corpus import PADDING
from skseq._corpus.kernels import read_bytes
from skseq._native.jit import helper, kernel
from skseq._native.simd import prefetch

# Gives each name an id, or UNKNOWN. This is a vocabulary's ``add`` or its ``lookup``.
Numbering = Callable[[Corpus], np.ndarray]
# For each aspect's name, its value for each type.
Aspects = Mapping[str, list[str]]

# Two types stand for the places before and after a sentence. The caller's types follow them.
BEFORE, AFTER, N_PADS = 0, 1, 2
_NAMES_AT_ONCE = 1 << 15
_PART = re.compile(r"\{(\w+)([+-]\d+)?(?:\[(?::(\d+)|(-\d+):)\])?(!)?\}|([^{]+)")


class FeatureIds(NamedTuple):
    """Token ``i`` has the features ``own[types[i]]`` and ``others[i]``, except any ``UNKNOWN``."""

    own: np.ndarray
    types: np.ndarray
    others: np.ndarray

    def by_token(self) -> np.ndarray:
        """Return tokens × templates of ids."""
        return np.hstack([self.own.take(self.types, axis=0), self.others])

    def matrix(self, n_features: int) -> csr_array:
        """Return tokens × features."""
        ids = self.by_token()
        is_known = ids != UNKNOWN
        starts = np.zeros(len(ids) + 1, np.int32 if ids.size < 2**31 else np.int64)
        np.cumsum(is_known.sum(axis=1), out=starts[1:])
        values = np.ones(starts[-1], np.float32)
        return csr_array((values, ids[is_known], starts), (len(ids), n_features))

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Return tokens × tags, adding each type's own weights only once.

        ``weights`` is features × tags, with one more row of zeros for ``UNKNOWN``, which is -1.
        """
        scores = np.zeros((len(self.own), weights.shape[1]), weights.dtype)
        _add_rows(weights, np.ascontiguousarray(self.own), scores)
        scores = scores.take(self.types, axis=0)
        _add_rows(weights, np.ascontiguousarray(self.others), scores)
        return scores


class _Part(NamedTuple):
    """A blank, whose ``piece`` is its aspect, or else the fixed text between blanks."""

    piece: str
    is_blank: bool
    place: int
    cut: int
    is_strict: bool


class Templates:
    """Some templates, ready to be filled in.

    Examples
    --------
    >>> from skseq._corpus import Vocabulary
    >>> templates, names = Templates(["end={word[-2:]}", "{word-1} {word}"]), Vocabulary()
    >>> aspects = {"word": ["<s>", "</s>", "el", "gato"]}
    >>> ids = templates.feature_ids(aspects, np.array([2, 3]), np.array([0, 2]), names.add)
    >>> names.tokens[ids.by_token()].tolist()
    [['end=el', '<s> el'], ['end=to', 'el gato']]
    """

    def __init__(self, templates: Sequence[str]) -> None:
        # Narrow templates see one token, and are grouped by its place.
        narrow: dict[int, list[list[_Part]]] = {0: []}
        wide = []
        for template in templates:
            parts = [
                _Part(
                    aspect or text, bool(aspect), int(at or 0), int(head or tail or 0), bool(bang)
                )
                for aspect, at, head, tail, bang, text in _PART.findall(template)
            ]
            seen = {part.place for part in parts if part.is_blank} or {0}
            if len(seen) == 1:
                narrow.setdefault(seen.pop(), []).append([p._replace(place=0) for p in parts])
            else:
                wide.append(parts)
        self._reach = max(map(abs, [*narrow, *(part.place for parts in wide for part in parts)]))
        self._narrow, self._wide = _Group(sum(narrow.values(), [])), _Group(wide)
        bounds = pairwise(accumulate(map(len, narrow.values()), initial=0))
        self._runs = [(place, slice(*run)) for place, run in zip(narrow, bounds)]

    @property
    def wide_aspects(self) -> list[str]:
        """The aspects that the templates which see several tokens read."""
        return self._wide.aspects

    def type_ids(self, aspects: Aspects, number: Numbering) -> np.ndarray:
        """Fill in the templates that see one token. Return types × templates of ids."""
        every_type = np.arange(len(next(iter(aspects.values()))))
        return self._narrow.numbered(aspects, every_type, every_type, number)

    def feature_ids(
        self,
        aspects: Aspects,
        types: np.ndarray,
        offsets: np.ndarray,
        number: Numbering,
        type_ids: np.ndarray | None = None,
    ) -> FeatureIds:
        """Find each token's features. ``types`` has its index into the lists of ``aspects``.

        A caller that already has the `type_ids` needs to give only the `wide_aspects`.
        """
        if type_ids is None:
            type_ids = self.type_ids(aspects, number)
        padded, positions = _padded(types, offsets, self._reach)
        wide = self._wide.numbered(aspects, padded, positions, number)
        (_, own), *around = self._runs
        narrow = [type_ids[:, run].take(padded[positions + at], axis=0) for at, run in around]
        return FeatureIds(type_ids[:, own], types, np.concatenate([*narrow, wide], axis=1))


class _Group:
    """Templates that are filled in together, with their parts as the arrays that `_spell` reads."""

    def __init__(self, templates: list[list[_Part]]) -> None:
        parts = list(chain.from_iterable(templates))
        self.aspects = list(dict.fromkeys(part.piece for part in parts if part.is_blank))
        self._texts = list(dict.fromkeys(part.piece for part in parts if not part.is_blank))
        rows = [
            ((self.aspects if part.is_blank else self._texts).index(part.piece), *part[1:])
            for part in parts
        ]
        self._parts = np.array(rows, np.int64).reshape(-1, len(_Part._fields))
        self._starts = np.cumsum([0, *map(len, templates)], dtype=np.int64)

    def numbered(
        self, aspects: Aspects, types: np.ndarray, positions: np.ndarray, number: Numbering
    ) -> np.ndarray:
        """Fill in each template at each of these positions in ``types``, and number the names."""
        pieces = read_corpus([self._texts, *(aspects[name] for name in self.aspects)])
        n_templates = len(self._starts) - 1
        ids = np.empty((len(positions), n_templates), np.int32)
        size = _NAMES_AT_ONCE // max(n_templates, 1)
        text = np.empty(32 * ids[:size].size + PADDING, np.uint8)
        for first in range(0, len(positions), size):
            here = positions[first : first + size]
            starts = np.zeros(len(here) * n_templates + 1, np.int64)
            while not _spell(self._parts, self._starts, *pieces, types, here, text, starts):
                text = np.empty(4 * len(text), np.uint8)
            written = text.view()
            written.flags.writeable = False  # Like any corpus, or the lookup would compile again.
            found = number(Corpus(written, starts, np.array([0, len(starts) - 1])))
            found[starts[1:] - starts[:-1] == 1] = UNKNOWN
            ids[first : first + size] = found.reshape(len(here), n_templates)
        return ids


def _padded(types: np.ndarray, offsets: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The types with ``reach`` pads on both sides of each sentence, and where the tokens are."""
    if len(offsets) == 2:  # The microseconds count when there is one sentence.
        padded = np.full(len(types) + 2 * reach, AFTER, np.int64)
        padded[:reach], padded[reach : reach + len(types)] = BEFORE, types
        return padded, np.arange(reach, reach + len(types))
    shifts = reach * (2 * np.arange(len(offsets) - 1) + 1)
    positions = np.arange(len(types)) + shifts.repeat(offsets[1:] - offsets[:-1])
    padded = np.full(len(types) + 2 * reach * len(shifts), BEFORE, np.int64)
    padded[(offsets[1:] + shifts)[:, None] + np.arange(reach)] = AFTER
    padded[positions] = types
    return padded, positions


@kernel
def _spell(
    parts: np.ndarray,
    part_starts: np.ndarray,
    pieces: np.ndarray,
    piece_starts: np.ndarray,
    aspect_starts: np.ndarray,
    types: np.ndarray,
    positions: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
) -> bool:
    """Write names to ``text`` as a `Corpus` has them, and return whether there was room.

    A feature that is left out gets an empty name.
    """
    end = n_names = 0
    for i in range(len(positions)):
        for template in range(len(part_starts) - 1):
            for p in range(part_starts[template], part_starts[template + 1]):
                piece, cut = parts[p, 0], parts[p, 3]
                if parts[p, 1]:
                    piece = aspect_starts[piece + 1] + types[positions[i] + parts[p, 2]]
                first, stop = piece_starts[piece], piece_starts[piece + 1] - 1

                # In UTF-8, each byte starts a letter unless its first two bits are 10.
                if cut > 0:
                    limit, stop = stop, first
                    while cut > 0 and stop < limit:
                        stop += 1
                        cut -= pieces[stop] >> 6 != 2
                elif cut < 0:
                    limit, first = first, stop
                    while cut < 0 and first > limit:
                        first -= 1
                        cut += pieces[first] >> 6 != 2
                if cut != 0 and parts[p, 4]:
                    end = starts[n_names]
                    break

                if end + stop - first + PADDING >= len(text):
                    return False
                _copy(pieces, first, stop, text, end)
                end += stop - first
            text[end] = 0
            end, n_names = end + 1, n_names + 1
            starts[n_names] = end
    return True


@helper
def _copy(source: np.ndarray, first: int, stop: int, target: np.ndarray, start: int) -> None:
    """Copy eight bytes at a time, and so up to seven too many."""
    while first < stop:
        eight = read_bytes(source, first, 8)
        for i in range(8):  # Compiles to a single store.
            target[uint64(start) + uint64(i)] = eight >> uint64(8 * i)
        first, start = first + 8, start + 8


@kernel
def _add_rows(weights: np.ndarray, ids: np.ndarray, scores: np.ndarray) -> None:
    n_tokens, n_templates = ids.shape
    for i in range(n_tokens):
        ahead = min(i + 2, n_tokens - 1)
        for template in range(n_templates):
            prefetch(weights, ids[ahead, template])
            feature = ids[i, template]
            for tag in range(weights.shape[1]):
                scores[i, tag] += weights[feature, tag]
