"""Back-off tables as a file holds them, and the checks that make them safe for the kernels.

Arrays are stored just as the kernels read them, and checked a block at a time. So they can stay in
a mapped file of any size. A packed array is a dict of the fields of its record.
"""

from typing import Any

import numpy as np
from numpy import uint64

from skseq._native.jit import kernel
from skseq._native.threads import in_threads
from skseq._ngram.querying.lookup import ROOT, RUN
from skseq._ngram.querying.packed import (
    BLOCK,
    PADDING,
    Bits,
    Offsets,
    PackedArray,
    Rounded,
    for_kernels,
    is_whole,
)
from skseq._ngram.querying.tables import VALUES, BackoffTables
from skseq._ngram.querying.trie import MAX_COUNT, MAX_ORDER, NGramTrie
from skseq._persistence.checks import LARGEST, State, check_stored

_LARGEST_PROB = np.finfo(float).max
_LARGEST_WEIGHT = 1e101  # An ARPA file may have weights up to 1e100.
_LIMITS = dict(zip(VALUES, (_LARGEST_PROB, _LARGEST_WEIGHT, LARGEST, LARGEST, _LARGEST_WEIGHT)))
_NODES_AT_ONCE = 1 << 17
_THREADS = 2


def arrays_state(tables: BackoffTables) -> dict[str, Any]:
    """The trie and its values, with all that would otherwise be worked out from them."""
    arrays = {"words": tables.trie.words, "first": tables.trie.first}
    arrays |= {name: getattr(tables, name) for name in VALUES}
    state = {name: _state_of(array) for name, array in arrays.items()}
    state["run_maxima"] = tables.run_maxima
    return state if tables.is_packed else state | {"links": tables.links}


def _state_of(array: Any) -> Any:
    if not isinstance(array, PackedArray):
        return array
    fields = array.record._asdict()
    if isinstance(array.record, Rounded):
        del fields["orders"]  # The trie has them.
        fields |= fields.pop("codes")._asdict()
    return {"size": len(array), **fields}


def _is_packed(state: State) -> bool:
    return isinstance(state.get("words"), dict)


def stored_trie(state: State, n_words: int) -> NGramTrie:
    if _is_packed(state):
        words = PackedArray(_bits(state, "words"), state["words"]["size"])
        first = PackedArray(_offsets(state, "first"), state["first"]["size"])
        return checked_trie(state, words, first, n_words)
    plain = (check_stored(state, name, np.uint32, (None,)) for name in ("words", "first"))
    return checked_trie(state, next(plain), next(plain), n_words)


def stored_values(state: State, trie: NGramTrie) -> dict[str, Any]:
    """Those of the `VALUES` that the model has."""
    values: dict[str, Any] = {}
    for name, high in _LIMITS.items():
        size = len(trie.words) if name == "probs" else trie.n_histories
        if state.get(name) is None and name not in ("probs", "weights"):
            continue
        if _is_packed(state):
            values[name] = PackedArray(_rounded(state, name, size, trie, high), size)
        else:
            values[name] = check_stored(state, name, np.float64, (size,), 0, high)
    if values["probs"][ROOT] or ("short_probs" in values) != ("short_weights" in values):
        raise ValueError("its tables are inconsistent")
    return values


def stored_shortcuts(state: State, trie: NGramTrie) -> dict[str, np.ndarray]:
    """What `BackoffTables.knowing` takes."""
    n_runs = -(-len(trie.words) // RUN)
    maxima = check_stored(state, "run_maxima", np.float64, (n_runs,), 0, _LARGEST_PROB)
    if _is_packed(state):
        return {"run_maxima": maxima}
    links = check_stored(state, "links", np.uint32, (trie.n_histories,))
    for n in range(trie.order):  # Each must lead to a lower order, so that backing off ends.
        if links[trie.nodes(n)].max(initial=ROOT) >= max(trie.starts[n], 1):
            raise ValueError("its 'links' do not lead to shorter histories")
    return {"run_maxima": maxima, "links": links}


def _fields(state: State, name: str) -> tuple[State, int]:
    """The parts of a packed array, and its length."""
    fields = state.get(name)
    if not (isinstance(fields, dict) and _is_count(fields.get("size"), MAX_COUNT)):
        raise ValueError(f"its {name!r} is not a packed array")
    return fields, fields["size"]


def _is_count(value: Any, high: int) -> bool:
    return type(value) is int and 0 <= value <= high


def _bits(state: State, name: str) -> Bits:
    fields, size = _fields(state, name)
    data, width = check_stored(fields, "data", np.uint8, (None,)), fields.get("width")
    if not _is_count(width, 32) or size * fields["width"] > 8 * (len(data) - PADDING):
        raise ValueError(f"its {name!r} has too few bits")
    return Bits(data, fields["width"])


def _offsets(state: State, name: str) -> Offsets:
    fields, size = _fields(state, name)
    blocks = check_stored(fields, "blocks", np.uint64, (-(-size // BLOCK) + 1, 2))
    offsets = Offsets(blocks, check_stored(fields, "lows", np.uint8, (None,)))
    if not is_whole(*for_kernels(PackedArray(offsets, size))):
        raise ValueError(f"its {name!r} has too few bits")
    return offsets


def _rounded(state: State, name: str, size: int, trie: NGramTrie, high: float) -> Rounded:
    fields, n_codes = _fields(state, name)
    books = check_stored(fields, "books", np.float64, (None,), 0, high)
    starts = check_stored(fields, "book_starts", np.uint32, (trie.order + 1,), 0, len(books))
    if n_codes != size or not len(books):
        raise ValueError(f"its {name!r} does not match its n-grams")
    return Rounded(_bits(state, name), np.array(trie.starts[1:-1], np.uint32), starts, books)


def checked_trie(state: State, words: Any, first: Any, n_words: int) -> NGramTrie:
    order = state.get("order")
    if type(order) is not int or not 1 <= order <= MAX_ORDER:
        raise ValueError("its 'order' is out of range")
    if not _is_sorted_trie(words, first, n_words):
        raise ValueError("its 'words' are not a sorted tree of n-grams")
    starts = [0, 1]
    while len(starts) < order + 2 and starts[-1] < len(first):
        starts.append(int(first[starts[-1]]))
    trie = NGramTrie(words, first, starts)
    if (trie.order, trie.n_histories, starts[-1]) != (order, len(first) - 1, len(words)):
        raise ValueError("its n-grams do not match its 'order'")
    if trie.n_words != n_words:
        raise ValueError("its unigrams do not match its 'lexicon'")
    return trie


def _is_sorted_trie(words: Any, first: Any, n_words: int) -> bool:
    """Whether the runs of children lie end to end, and each has distinct known words in order."""
    if not (len(first) and len(words)) or first[0] != 1 or words[ROOT]:
        return False
    cuts = np.append(np.arange(0, len(first) - 1, _NODES_AT_ONCE), len(first) - 1)

    def are_sorted(begin: int, stop: int) -> bool:
        blocks = (first[cuts[i] : cuts[i + 1] + 1] for i in range(begin, stop))
        return all(_are_sorted_runs(words, bounds, n_words) for bounds in blocks)

    return all(in_threads(are_sorted, cuts, _THREADS))


def _are_sorted_runs(words: np.ndarray, bounds: np.ndarray, n_words: int) -> bool:
    if bounds[0] == ROOT or (bounds[1:] < bounds[:-1]).any() or bounds[-1] > len(words):
        return False
    for start in range(bounds[0], bounds[-1], _NODES_AT_ONCE):
        stop = min(start + _NODES_AT_ONCE, int(bounds[-1]))
        low, high = bounds.searchsorted(np.array([start, stop], np.uint32))
        block = for_kernels(words[start - 1 : stop], bounds[low : high + 1])
        if block[0].max() >= n_words or not _falls_only_between_runs(*block, start - 1):
            return False
    return True


@kernel
def _falls_only_between_runs(words: np.ndarray, bounds: np.ndarray, base: int) -> bool:
    """Whether each word that is no later than the one before opens a run.

    ``words`` start at the node ``base``. Counting such words twice over needs no branch.
    """
    n_falls = 0
    for i in range(1, len(words)):
        n_falls += words[uint64(i)] <= words[uint64(i - 1)]
    for run in range(len(bounds) - 1):
        place = uint64(bounds[run] - base)
        has_children = bounds[run] < bounds[uint64(run + 1)]
        n_falls -= has_children & (words[place] <= words[place - uint64(1)])
    return n_falls == 0
