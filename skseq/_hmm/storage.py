"""The stored form of the HMMs: counts where a model comes from them, and otherwise its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary
from skseq._hmm.counts import BOUNDARY, Counts
from skseq._hmm.emissions import make_lexicon, only_unknown
from skseq._hmm.estimation import Evidence
from skseq._hmm.model import Model
from skseq._hmm.settings import Settings, read_settings
from skseq._persistence.checks import check_stored, stored_tagset, stored_vocabulary

State = Mapping[str, Any]
# Far past any real count, yet sums of such numbers cannot overflow.
LARGEST = 1e200


def store_settings(settings: Settings) -> dict[str, Any]:
    """The parameters as they were at ``fit``, which a later ``set_params`` does not reach."""
    return {**settings._asdict(), "lambdas": settings.lambdas and list(settings.lambdas)}


def restore_settings(state: State) -> Settings:
    params = {name: state.get(name) for name in Settings._fields}
    if params["smoothing"] != "add_k" and params["spelling"]:
        params["k"] = None  # It has no effect, and any warning was given at ``fit``.
    return read_settings(params)


def store_evidence(evidence: Evidence) -> dict[str, Any]:
    return {
        "words": evidence.words.to_bytes(),
        "tags": evidence.tags.to_bytes(),
        "listed_words": evidence.listed_words,
        "listed_tags": evidence.listed_tags,
        **evidence.counts._asdict(),
    }


def restore_evidence(state: State) -> Evidence:
    words, tags = stored_vocabulary(state, "words"), stored_tagset(state)
    count = check_stored(state, "count", np.float64, (None,), np.nextafter(0, 1), LARGEST)
    columns = (
        check_stored(
            state, name, np.int32, count.shape, BOUNDARY, len(words if "word" in name else tags) - 1
        )
        for name in Counts._fields[:-1]
    )
    counts = Counts._make([*columns, count])
    is_end = counts.word == BOUNDARY
    if is_end.all() or (is_end != (counts.tag == BOUNDARY)).any():
        raise ValueError("its counts have no word, or a word without a tag")
    listed = check_stored(state, "listed_words", np.int32, (None,), 0, len(words) - 1)
    listed_tags = check_stored(state, "listed_tags", np.int32, listed.shape, 0, len(tags) - 1)
    return Evidence(words, tags, counts, listed, listed_tags)


def store_sparse(name: str, matrix: csr_array) -> dict[str, Any]:
    return {
        f"{name}_starts": matrix.indptr.astype(np.int64),
        f"{name}_columns": matrix.indices.astype(np.int32),
        f"{name}_values": matrix.data,
    }


def restore_sparse(
    state: State, name: str, shape: tuple[int, int], high: float = LARGEST
) -> csr_array:
    values = check_stored(state, f"{name}_values", np.float64, (None,), 0, high)
    columns = check_stored(state, f"{name}_columns", np.int32, values.shape, 0, shape[1] - 1)
    starts = check_stored(state, f"{name}_starts", np.int64, (shape[0] + 1,), 0, len(values))
    if starts[0] or starts[-1] != len(values) or (np.diff(starts) < 0).any():
        raise ValueError(f"its {name!r} has rows out of order")
    matrix = csr_array((values, columns, starts), shape, copy=True)
    if not matrix.has_canonical_format:
        raise ValueError(f"its {name!r} has columns out of order")
    return matrix


def store_tables(model: Model, tags: Vocabulary) -> dict[str, Any]:
    """A first-order model in which only the unknown word is open."""
    lexicon = model.lexicon
    rows = lexicon.probabilities[:-1], lexicon.tags[:-1], lexicon.starts[:-1]
    return {
        "words": model.vocabulary.to_bytes(),
        "tags": tags.to_bytes(),
        "end_state": model.end_state,
        "transitions": model.matrix,
        "unknown_emissions": lexicon.floor[:-1],
        **store_sparse("emissions", csr_array(rows, (lexicon.unknown + 1, len(tags)))),
    }


def restore_tables(state: State) -> tuple[Model, Vocabulary]:
    words, tags = stored_vocabulary(state, "words"), stored_tagset(state)
    high = 1.001
    matrix = check_stored(state, "transitions", np.float64, (len(tags) + 1,) * 2, 0, high)
    floor = check_stored(state, "unknown_emissions", np.float64, (len(tags),), 0, high)
    emissions = restore_sparse(state, "emissions", (len(words) + 1, len(tags)), high)
    lexicon = make_lexicon(emissions, only_unknown(len(words)), floor)
    return Model(words, matrix.copy(), lexicon, state.get("end_state") is True), tags
