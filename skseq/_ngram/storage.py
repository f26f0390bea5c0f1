"""A model's state as plain arrays, and the checks that make a loaded one safe for the kernels.

A model that was fitted stores its counts and is smoothed again on first use, as after
``partial_fit``. One that was read from an ARPA file has only its tables to store.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._ngram.counts import Counts
from skseq._ngram.estimation import Training
from skseq._ngram.file_kernels import is_sorted_trie
from skseq._ngram.kernels import END, ROOT, START
from skseq._ngram.outcomes import Outcomes
from skseq._ngram.settings import SMOOTHERS, Settings, check_settings
from skseq._ngram.tables import Tables
from skseq._ngram.text import new_lexicon
from skseq._ngram.trie import MAX_ORDER, Trie
from skseq._persistence.checks import check_stored

State = Mapping[str, Any]
_LARGE = 255


def state_of(source: Training | Tables) -> dict[str, Any]:
    if isinstance(source, Tables):
        return _trie_state(source.outcomes.lexicon, source.trie) | {
            "open_vocabulary": source.outcomes.is_open,
            "probs": source.probs,
            "weights": source.weights,
        }
    lexicon, trie, values = source.counts
    return _trie_state(lexicon, trie) | _pack("counts", values) | source.settings._asdict()


def source_of(state: State, n_jobs: int | None) -> Training | Tables:
    lexicon = _lexicon(state, "lexicon")
    trie = _trie(state, len(lexicon))
    if "probs" in state:
        probs = check_stored(state, "probs", np.float64, trie.words.shape, 0, np.finfo(float).max)
        weights = check_stored(state, "weights", np.float64, (trie.n_histories,), 0, 1e101)
        if probs[ROOT] or not isinstance(state.get("open_vocabulary"), bool):
            raise ValueError("its tables are inconsistent")
        return Tables(Outcomes(lexicon, state["open_vocabulary"], lexicon), trie, probs, weights)

    counts = Counts(lexicon, trie, _unpack(state, "counts", len(trie.words)))
    if (
        counts.unigrams.sum(dtype=np.int64) != counts.values[ROOT]
        or counts.unigrams[START]
        or not counts.values[END + 1 :].min()
    ):
        raise ValueError("its 'counts' are not those of a text")
    return Training(_settings(state), [counts], n_jobs)


def _trie_state(lexicon: Vocabulary, trie: Trie) -> dict[str, Any]:
    state = {"order": trie.order, "lexicon": lexicon.to_bytes(), "words": trie.words}
    return state | _pack("n_children", np.diff(trie.first))


def _pack(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Nearly all counts fit in a byte. The rest are set apart, in order."""
    small = np.minimum(values, _LARGE).astype(np.uint8)
    return {name: small, f"large_{name}": values[small == _LARGE]}


def _unpack(state: State, name: str, length: int | None) -> np.ndarray:
    small = check_stored(state, name, np.uint8, (length,))
    places = np.flatnonzero(small == _LARGE)
    values = small.astype(np.uint32)
    values[places] = check_stored(state, f"large_{name}", np.uint32, places.shape)
    return values


def _lexicon(state: State, name: str) -> Vocabulary:
    spellings = state.get(name)
    if isinstance(spellings, bytes) and spellings.startswith(new_lexicon().to_bytes()):
        lexicon = Vocabulary.from_bytes(spellings)
        with suppress(ValueError):
            # Decoding the words is the test that they are words; all in one piece is quicker.
            is_text = "\ufffd" not in spellings.decode(errors="replace")
            if lexicon.to_bytes() == spellings and (is_text or len(lexicon.tokens)):
                return lexicon
    raise ValueError(f"its {name!r} is not a list of distinct words")


def _trie(state: State, n_words: int) -> Trie:
    order = state.get("order")
    if type(order) is not int or not 1 <= order <= MAX_ORDER:
        raise ValueError("its 'order' is out of range")
    words = check_stored(state, "words", np.uint32, (None,))
    n_children = _unpack(state, "n_children", None)
    first, opens = np.empty(len(n_children) + 1, np.uint32), np.zeros(len(words) + 1, bool)
    if not is_sorted_trie(words, n_words, n_children, first, opens) or words[ROOT]:
        raise ValueError("its 'words' and 'n_children' are not a sorted tree of n-grams")
    starts = [0, 1]
    while len(starts) < order + 2 and starts[-1] < len(first):
        starts.append(int(first[starts[-1]]))
    trie = Trie(words, first, starts)
    if (trie.order, trie.n_histories, starts[-1]) != (order, len(n_children), len(words)):
        raise ValueError("its n-grams do not match its 'order'")
    if trie.n_words != n_words:
        raise ValueError("its unigrams do not match its 'lexicon'")
    return trie


def _settings(state: State) -> Settings:
    try:
        settings = Settings(*(state[name] for name in Settings._fields))
        used = SMOOTHERS[settings.smoothing]
        unused = {name: None for name in SMOOTHERS.values() if name and name != used}
        checked = check_settings(settings._asdict() | unused | {"vocabulary": None})
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"its settings are incomplete or wrong ({error})") from None
    if settings.vocabulary is not None:
        _lexicon(state, "vocabulary")
    # Checking rescales lambdas, which could change their last digits.
    lambdas = checked.lambdas and [float(weight) for weight in settings.lambdas or ()]
    return checked._replace(lambdas=lambdas, vocabulary=settings.vocabulary)
