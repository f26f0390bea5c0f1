"""What a file holds of a model, and the checks on a loaded one.

A file holds a trie and one of two things beside it.

- Counts, settings and the estimated discounts or lambdas. These are smoothed again on loading,
  and take a quarter of the room of tables. They are the counts of the whole text, or those that
  are left once the cut words have become ``<unk>``.
- Back-off tables, where counts could not give them again: after pruning, from an ARPA file, or
  when the user wants no counts in the file. A model that was built on disk has them too, so that
  it can be mapped. `querying.stored` has their arrays.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._immutable import work_out
from skseq._ngram.markers import END, START, new_symbols
from skseq._ngram.querying.lookup import ROOT
from skseq._ngram.querying.stored import (
    arrays_state,
    checked_trie,
    stored_shortcuts,
    stored_trie,
    stored_values,
)
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.querying.trie import MAX_COUNT, NGramTrie
from skseq._ngram.settings import SMOOTHERS, Settings, check_settings
from skseq._ngram.training.counts import NGramCounts, merge
from skseq._ngram.training.estimate import FittedNGrams, kept_counts
from skseq._ngram.training.tuning import KATZ_LIMIT
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.checks import check_stored, stored_flag, stored_vocabulary
from skseq._persistence.ready import get_ready

State = Mapping[str, Any]
_LARGE_COUNT = 255


def state_of(fitted: FittedNGrams, counts: bool | str) -> dict[str, Any]:
    """What a file is to hold. ``counts`` is as in `save`."""
    tables, settings = fitted.tables, fitted.settings
    if not counts or settings is None:
        return _tables_state(tables, fitted.is_given, with_counts=bool(counts))
    text, n_cut = merge(fitted.stack), fitted.n_cut_from_stack
    if counts == "auto":
        kept = kept_counts(tables)
        if kept is None or not kept.is_whole:
            return _tables_state(tables, fitted.is_given, with_counts=True)
        if tables.vocabulary.n_cut > n_cut:
            text, n_cut = kept.seen(), tables.vocabulary.n_cut
    return {
        "order": text.trie.order,
        "lexicon": text.symbols.to_bytes(),
        "words": text.trie.words,
        **_in_bytes("n_children", np.diff(text.trie.first)),
        **_in_bytes("counts", text.values),
        "n_cut": n_cut,
        "smoothing": settings.smoothing,
        "k": settings.k,
        "lambdas": None if tables.lambdas is None else tables.lambdas.tolist(),
        "discount": settings.discount,
        "discounts": tables.discounts,
        "backoff": settings.backoff,
        "min_count": settings.min_count,
        "max_vocabulary": settings.max_vocabulary,
        "vocabulary": settings.vocabulary,
        "open_vocabulary": settings.open_vocabulary,
        "prune": settings.prune,
        "n_unlisted": settings.n_unlisted,
    }


def _tables_state(tables: BackoffTables, is_given: bool, with_counts: bool) -> dict[str, Any]:
    state = {
        "order": tables.trie.order,
        "lexicon": tables.vocabulary.symbols.to_bytes(),
        **arrays_state(tables),
        "open_vocabulary": tables.vocabulary.is_open,
        "n_cut": tables.vocabulary.n_cut,
        "is_given": is_given,
        "discounts": tables.discounts,
        "lambdas": tables.lambdas,
        "backoff": tables.backoff,
    }
    if with_counts and tables.counts is not None:
        state["counts"] = tables.counts
    return state


def _in_bytes(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Nearly all counts fit in a byte. The rest are set apart, in order."""
    small = np.minimum(values, _LARGE_COUNT).astype(np.uint8)
    return {name: small, f"large_{name}": values[small == _LARGE_COUNT]}


def restored(state: State, version: int, n_jobs: int | None) -> FittedNGrams:
    """Check all that a file holds, and return the model."""
    if version == 1:  # It had tables only for ARPA models, and otherwise every count.
        state = {"n_cut": 0, "n_unlisted": 0, "is_given": True, "backoff": 1.0, **state}
    symbols = stored_symbols(state, "lexicon")
    if "probs" in state:
        tables = _tables(state, symbols) if version >= 3 else _tables_before_3(state, symbols)
        return FittedNGrams(ready_tables=tables, is_given=stored_flag(state, "is_given"))

    trie = _counted_trie(state, len(symbols))
    counts = NGramCounts(symbols, trie, _from_bytes(state, "counts", len(trie.words)))
    if (
        counts.unigrams.sum(dtype=np.int64) != counts.values[ROOT]
        or counts.unigrams[START]
        or not counts.values[END + 1 :].min()
    ):
        raise ValueError("its 'counts' are not those of a text")
    return FittedNGrams((counts,), _settings(state), n_jobs, stored_count(state, "n_cut"))


@get_ready.register
def _get_ngrams_ready(fitted: FittedNGrams) -> None:
    if not fitted.tables.is_packed:
        work_out(fitted.tables, "links")
    work_out(fitted.tables, "run_maxima")


def stored_symbols(state: State, name: str) -> Vocabulary:
    try:
        symbols = stored_vocabulary(state, name)
    except ValueError:
        raise ValueError(f"its {name!r} is not a list of distinct words") from None
    if not state[name].startswith(new_symbols().to_bytes()):
        raise ValueError(f"its {name!r} does not open with the three markers")
    return symbols


def stored_count(state: State, name: str) -> int:
    if type(state.get(name)) is not int or not 0 <= state[name] <= MAX_COUNT:
        raise ValueError(f"its {name!r} is not a count")
    return state[name]


def _from_bytes(state: State, name: str, length: int | None) -> np.ndarray:
    small = check_stored(state, name, np.uint8, (length,))
    places = np.flatnonzero(small == _LARGE_COUNT)
    values = small.astype(np.uint32)
    values[places] = check_stored(state, f"large_{name}", np.uint32, places.shape)
    return values


def _optional(
    state: State, name: str, shape: tuple[int | None, ...], high: float
) -> np.ndarray | None:
    if state.get(name) is None:
        return None
    return check_stored(state, name, np.float64, shape, 0, high)


def _tables(state: State, symbols: Vocabulary) -> BackoffTables:
    trie, counts = stored_trie(state, len(symbols)), None
    if "counts" in state:
        is_wide = getattr(state["counts"], "dtype", None) == np.int64
        kind, low = (np.int64, 0) if is_wide else (np.uint32, None)
        counts = check_stored(state, "counts", kind, (len(trie.words),), low)
    return _with_values(state, symbols, trie, counts).knowing(**stored_shortcuts(state, trie))


def _tables_before_3(state: State, symbols: Vocabulary) -> BackoffTables:
    trie = _counted_trie(state, len(symbols))
    counts = _from_bytes(state, "counts", len(trie.words)) if "counts" in state else None
    return _with_values(state, symbols, trie, counts)


def _with_values(
    state: State, symbols: Vocabulary, trie: NGramTrie, counts: np.ndarray | None
) -> BackoffTables:
    backoff = state.get("backoff")
    if not (isinstance(backoff, float) and 0 <= backoff <= 1):
        raise ValueError("its 'backoff' is out of range")
    is_open = stored_flag(state, "open_vocabulary")
    return BackoffTables(
        ModelVocabulary(symbols, is_open, stored_count(state, "n_cut")),
        trie,
        counts=counts,
        discounts=_optional(state, "discounts", (trie.order, None), KATZ_LIMIT),
        lambdas=_optional(state, "lambdas", (trie.order,), 1),
        backoff=backoff,
        **stored_values(state, trie),
    )


def _settings(state: State) -> Settings:
    names = "order", "smoothing", "min_count", "max_vocabulary", "open_vocabulary", "prune"
    try:
        params = {name: state[name] for name in names}
        params |= dict.fromkeys(["k", "lambdas", "discount", "backoff", "vocabulary"])
        if option := SMOOTHERS[state["smoothing"]]:
            params[option] = state[option]
        settings = check_settings(params)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"its settings are incomplete or wrong ({error})") from None
    if state.get("vocabulary") is not None:
        settings = settings._replace(vocabulary=stored_symbols(state, "vocabulary").to_bytes())
    if settings.lambdas is not None:  # Checking rescaled them, which could change a last digit.
        settings = settings._replace(lambdas=[float(weight) for weight in state["lambdas"]])
    discounts = _optional(state, "discounts", (settings.order, None), KATZ_LIMIT)
    if discounts is not None:
        counts = np.arange(1, discounts.shape[1] + 1)
        if not discounts.size or (discounts > counts).any():
            raise ValueError("its 'discounts' take more than a count has")
    n_unlisted = stored_count(state, "n_unlisted")
    return settings._replace(stored_discounts=discounts, n_unlisted=n_unlisted)


def _counted_trie(state: State, n_words: int) -> NGramTrie:
    """A trie that is stored as each history's number of children, which takes less room."""
    # Training would compile its kernels again for the read-only words of a mapped file.
    words = np.require(check_stored(state, "words", np.uint32, (None,)), requirements="W")
    # A sum that overflows falls, and is refused.
    first = np.append(np.uint32(1), _from_bytes(state, "n_children", None)).cumsum(dtype=np.uint32)
    return checked_trie(state, words, first, n_words)
