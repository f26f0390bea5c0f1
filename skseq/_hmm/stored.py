"""The HMMs as plain values, and the checks that make loaded ones safe for the kernels.

The keys are part of the file format, and so are the features in ``spelling/features``.

A version 1 file holds no spelling model, but the counts to train it on. It is trained on loading,
with the constants of that release.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._clusters.features import stored_word_classes, word_classes_state
from skseq._corpus import Vocabulary
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.dictionary import read_tag_dictionary
from skseq._hmm.fitted import CountedModel, EMReport, TabledModel
from skseq._hmm.settings import Settings, SpellingRecipe, Strengths, read_settings
from skseq._hmm.spelling.features import BOUNDARY_SHAPE, N_SHAPES
from skseq._hmm.spelling.model import SpellingModel
from skseq._hmm.spelling.training import learn_spelling
from skseq._hmm.tables import BOUNDARY, EmissionTable, HMMTables
from skseq._hmm.training.counts import CorpusCounts, EventCounts
from skseq._hmm.training.estimate import Learned, learn
from skseq._persistence.checks import (
    LARGEST,
    State,
    check_stored,
    sparse_state,
    stored_flag,
    stored_sparse,
    stored_tagset,
    stored_vocabulary,
)
from skseq._spans import SCHEMES
from skseq._tagger.dependence import caution_for
from skseq._validation import check_choice, check_number

_VERSION_1_RECIPE = SpellingRecipe(
    rare_count=40,
    most_examples=60_000,
    most_tags=256,
    steps=65_000,
    epochs=(2, 5),
    learning_rate=0.5,
    inertia=4.0,
    least_odds=0.005,
    most_guesses=12,
    guess_weight=1.0,
    least_known_odds=0.002,
    listed_count=0.1,
    lists_cut_words=True,
)
# That release had no doubt. This much changes no score, and keeps the log-loss finite.
_VERSION_1_STRENGTHS = Strengths(
    bigram=1.0, trigram=5.0, lexical=3.0, discount=0.7, shape=20.0, doubt=1e-13
)
_STRENGTH_KEYS = {
    "bigram_strength": "bigram",
    "trigram_strength": "trigram",
    "lexical_strength": "lexical",
    "lexical_discount": "discount",
    "shape_strength": "shape",
    "doubt": "doubt",
}
_SETTING_KEYS = (
    "order",
    "smoothing",
    "k",
    "lambdas",
    "spelling",
    "lexicalize",
    "min_count",
    "end_state",
)
# The settings that the counts may settle. In version 2, they settled only the lambdas.
_SETTLED_KEYS = ("lambdas", "order", "lexicalize")
_MOST_PROBABILITY = 1.001


def counted_state(model: CountedModel, counts: bool | str) -> dict[str, Any]:
    learned, settings = model.learned, model.settings
    if counts is True and not model.parts:
        raise ValueError(
            "This tagger was saved without its counts, so it has none to keep. Leave counts out, "
            "or fit it again."
        )
    keeps_counts = bool(model.parts) and (
        counts is True or (counts == "auto" and not learned.has_cut_words)
    )
    state = {
        **{key: getattr(settings, key) for key in _SETTING_KEYS},
        **{key: getattr(settings.strengths, name) for key, name in _STRENGTH_KEYS.items()},
        "scheme": settings.scheme,
        **{f"{key}_in_use": getattr(learned.settings, key) for key in _SETTLED_KEYS},
        "word_pairs": learned.settings.word_pairs,
        "tags": learned.tags.to_bytes(),
        **_counts_state(learned.words, learned.events),
        **_emissions_state(learned.emissions),
        "is_open": learned.emissions.is_open[:-1],
        "shapes": learned.emissions.shapes[:-1],
        "listed_words": learned.listed_words,
        **_spelling_state(learned.spelling, learned.unknown_counts),
        "has_counts": keeps_counts,
        "is_self_trained": settings.is_self_trained,
    }
    if keeps_counts and learned.has_cut_words:
        uncut = model.all_counts()
        classes = word_classes_state(settings.recipe.classes)
        state["uncut"] = _counts_state(uncut.words, uncut.events) | classes
    return state


def restore_counted(state: State, version: int) -> CountedModel:
    if version == 1:
        return _restore_counted_version_1(state)
    words, tags = stored_vocabulary(state, "words"), stored_tagset(state)
    check_choice("its 'scheme'", state.get("scheme"), (None, *SCHEMES))
    strengths = Strengths(
        **{name: _number(state, key, 0, 1e6) for key, name in _STRENGTH_KEYS.items()}
    )
    check_number(
        "its 'lexical_discount' and 'doubt'", max(strengths.discount, strengths.doubt), 0, 1
    )
    settings = _restore_settings(state)._replace(scheme=state.get("scheme"), strengths=strengths)
    settled = {key: state.get(f"{key}_in_use", state.get(key)) for key in _SETTLED_KEYS}
    in_use = _restore_settings({**state, **settled})
    if version > 2:
        in_use = in_use._replace(word_pairs=stored_flag(state, "word_pairs"))

    n_rows = len(words) + 1
    emissions = _restore_emissions(
        state,
        len(words),
        len(tags),
        check_stored(state, "is_open", np.bool_, (n_rows,)),
        check_stored(state, "shapes", np.uint8, (n_rows,), 0, BOUNDARY_SHAPE - 1),
    )
    events = _restore_events(state, n_rows, len(tags))
    caution = caution_for(events.transitions(len(tags)))
    learned = Learned(
        in_use._replace(scheme=settings.scheme, strengths=strengths, caution=caution),
        words,
        tags,
        events,
        emissions,
        check_stored(state, "listed_words", np.int32, (None,), 0, len(words) - 1),
        *_restore_spelling(state, len(tags)),
    )
    parts: tuple[CorpusCounts, ...] = ()
    classes = learned.spelling.classes if learned.spelling else None
    if stored_flag(state, "has_counts"):
        uncut = state.get("uncut", {}) if learned.has_cut_words else state
        parts, classes = (_restore_counts(uncut, tags),), stored_word_classes(uncut) or classes
    if stored_flag(state, "is_self_trained"):  # partial_fit needs to know.
        settings = settings.self_trained(classes)
    return CountedModel(settings, tags, parts, read_tag_dictionary(None), learned)


def _restore_counted_version_1(state: State) -> CountedModel:
    tags = stored_tagset(state)
    counts = _restore_counts(state, tags)
    check_choice("its 'constraints'", state.get("constraints"), (None, "bio"))
    scheme = state.get("constraints")
    if scheme and any(str(tag).startswith(("E", "L", "S", "U")) for tag in tags):
        scheme = "iobes"
    settings = _restore_settings(state)._replace(
        scheme=scheme, recipe=_VERSION_1_RECIPE, strengths=_VERSION_1_STRENGTHS
    )
    listed = check_stored(state, "listed_words", np.int32, (None,), 0, len(counts.words) - 1)
    cells = listed, check_stored(state, "listed_tags", np.int32, listed.shape, 0, len(tags) - 1)
    dictionary = csr_array((np.ones(len(listed)), cells), (len(counts.words), len(tags))).sign()
    learned = learn(settings._replace(caution=caution_for(counts.tag_pairs)), counts, dictionary)
    return CountedModel(settings, tags, (counts,), read_tag_dictionary(None), learned)


def tabled_state(model: TabledModel) -> dict[str, Any]:
    tables, report = model.decoder.tables, model.report
    state = {
        "words": tables.words.to_bytes(),
        "tags": tables.tags.to_bytes(),
        "end_state": tables.end_state,
        "transitions": tables.transitions,
        **_emissions_state(tables.emissions),
        **_spelling_state(tables.spelling, tables.unknown_counts),
        "doubt": tables.doubt,
    }
    if report is not None:
        state |= sparse_state("emission_counts", report.emission_counts)
        state |= sparse_state("transition_counts", report.transition_counts)
        state |= {"history": np.array(report.history, float), "converged": report.converged}
    return state


def restore_tabled(state: State, version: int, with_report: bool) -> TabledModel:
    words, tags = stored_vocabulary(state, "words"), stored_tagset(state)
    shape, end_state = (len(words), len(tags)), stored_flag(state, "end_state")
    square = len(tags) + 1, len(tags) + 1
    transitions = check_stored(state, "transitions", np.float64, square, 0, _MOST_PROBABILITY)
    tables = HMMTables(words, tags, transitions, _restore_emissions(state, *shape), end_state)
    if version > 1:
        spelling, unknown = _restore_spelling(state, len(tags))
        tables = tables.with_spelling(spelling, unknown, _number(state, "doubt", 0, 1))
    elif "unknown" in state:
        counts = stored_sparse(state, "spelling_counts", shape)
        if not counts.data.any():
            raise ValueError("its spelling model has no counts")
        is_initial = check_stored(state, "is_initial", np.bool_, (len(words),))
        spelling, _ = learn_spelling(_VERSION_1_RECIPE, words.as_corpus(), counts, is_initial)
        unknown = _restore_unknown(state, len(tags))
        tables = tables.with_spelling(spelling, unknown, _VERSION_1_STRENGTHS.doubt)
    if not with_report:
        return TabledModel(Decoder(tables))
    report = EMReport(
        stored_sparse(state, "emission_counts", shape),
        stored_sparse(state, "transition_counts", (len(tags) + 1, len(tags) + end_state)),
        tuple(check_stored(state, "history", np.float64, (None,)).tolist()),
        stored_flag(state, "converged"),
    )
    return TabledModel(Decoder(tables), report)


def _number(state: State, key: str, low: float, high: float, integer: bool = False) -> Any:
    check_number(f"its {key!r}", state.get(key), low, high, integer=integer)
    return state[key] if integer else float(state[key])


def _restore_settings(state: State) -> Settings:
    params = {key: state.get(key) for key in _SETTING_KEYS}
    if params["smoothing"] != "add_k" and params["spelling"]:
        params["k"] = None  # It has no effect, and any warning was given at ``fit``.
    return read_settings(params)


def _counts_state(words: Vocabulary, events: EventCounts) -> dict[str, Any]:
    return {
        "words": words.to_bytes(),
        "word": events.word,
        "tag": events.tag,
        "previous_tag": events.previous_tag,
        "earlier_tag": events.earlier_tag,
        "previous_word": events.previous_word,
        "count": events.times,
    }


def _restore_counts(state: State, tags: Vocabulary) -> CorpusCounts:
    words = stored_vocabulary(state, "words")
    return CorpusCounts(words, tags, _restore_events(state, len(words), len(tags)))


def _restore_events(state: State, n_words: int, n_tags: int) -> EventCounts:
    times = check_stored(state, "count", np.float64, (None,), np.nextafter(0, 1), LARGEST)

    def ids(key: str, n: int) -> np.ndarray:
        return check_stored(state, key, np.int32, times.shape, BOUNDARY, n - 1)

    events = EventCounts(
        word=ids("word", n_words),
        tag=ids("tag", n_tags),
        previous_tag=ids("previous_tag", n_tags),
        earlier_tag=ids("earlier_tag", n_tags),
        previous_word=ids("previous_word", n_words),
        times=times,
    )
    is_end = events.word == BOUNDARY
    if is_end.all() or (is_end != (events.tag == BOUNDARY)).any():
        raise ValueError("its counts have no word, or a word without a tag")
    return events


def _emissions_state(emissions: EmissionTable) -> dict[str, Any]:
    return {
        **sparse_state("emissions", emissions.rows()),
        "unknown_emissions": emissions.floor[:-1],
    }


def _restore_emissions(
    state: State,
    n_words: int,
    n_tags: int,
    is_open: np.ndarray | None = None,
    shapes: np.ndarray | None = None,
) -> EmissionTable:
    rows = stored_sparse(state, "emissions", (n_words + 1, n_tags), 0, _MOST_PROBABILITY)
    floor = check_stored(state, "unknown_emissions", np.float64, (n_tags,), 0, _MOST_PROBABILITY)
    return EmissionTable.from_rows(rows, floor, is_open, shapes)


def _spelling_state(spelling: SpellingModel | None, unknown_counts: np.ndarray) -> dict[str, Any]:
    if spelling is None:
        return {}
    return {
        "unknown": unknown_counts,
        "spelling_relatives": spelling.relatives,
        "spelling_features": spelling.feature_rows,
        "spelling_weights": spelling.weights,
        "spelling_tags": spelling.tags,
        "spelling_kept_column": spelling.kept_column,
        "spelling_least_odds": spelling.least_odds,
        "spelling_most_guesses": spelling.most_guesses,
        **word_classes_state(spelling.classes),
    }


def _restore_spelling(state: State, n_tags: int) -> tuple[SpellingModel | None, np.ndarray]:
    if "unknown" not in state:
        return None, np.zeros((N_SHAPES, n_tags))
    tags = check_stored(state, "spelling_tags", np.int32, (None,), 0, n_tags - 1)
    weights = check_stored(state, "spelling_weights", np.float32, (None, len(tags)), -1e6, 1e6)
    if not weights.size or (np.diff(tags) <= 0).any():
        raise ValueError("its spelling model has no weights, or tags out of order")
    spelling = SpellingModel(
        _restore_hash_table(state, "spelling_relatives", 2**32),
        _restore_hash_table(state, "spelling_features", len(weights)),
        weights,
        tags,
        _number(state, "spelling_kept_column", -1, len(tags) - 1, integer=True),
        _number(state, "spelling_least_odds", 0, 1),
        _number(state, "spelling_most_guesses", 2, 256, integer=True),
        stored_word_classes(state),
    )
    return spelling, _restore_unknown(state, n_tags)


def _restore_unknown(state: State, n_tags: int) -> np.ndarray:
    return check_stored(state, "unknown", np.float64, (N_SHAPES, n_tags), 0, LARGEST)


def _restore_hash_table(state: State, key: str, n_values: int) -> np.ndarray:
    table = check_stored(state, key, np.uint32, (None, 2))
    # A search wraps round with a mask, and stops only at a free row.
    if len(table).bit_count() != 1 or table[:, 1].all() or int(table[:, 1].max()) >= n_values:
        raise ValueError(f"its {key!r} is not a hash table")
    return table
