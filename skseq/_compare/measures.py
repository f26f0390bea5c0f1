"""From what the estimators put out to the scores of a comparison."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer, get_scorer_names

from skseq._compare.data import Data
from skseq._compare.table import COLUMNS
from skseq._compare.trial import Likelihoods
from skseq._corpus import Vocabulary, ranges, read_corpus, read_words
from skseq._ngram.ensemble.members import union_of
from skseq._ngram.markers import N_MARKERS
from skseq._spans import marks_spans
from skseq._validation import check_choice
from skseq.metrics._alignment import Alignment, align
from skseq.metrics._scorers import ALIASES, Scorer
from skseq.metrics._tallies import TALLIES, Tally, accuracy_among, accuracy_of_part, ratio, ratio_of

_WORD_MEASURES = ["known_word_accuracy", "unknown_word_accuracy", "ambiguous_word_accuracy"]
_LIKELIHOOD_MEASURES = ["fair_perplexity", "perplexity", "known_word_perplexity", "unknown_rate"]
_STOCK_SCORERS = set(get_scorer_names()) - set(TALLIES)

# The two parts of a tag such as NOUN|Gender=Masc|Number=Sing.
_UPOS_AND_FEATURES = re.compile(r"[A-Z]+(\|[^|=]+=[^|]+)*")
_PARTS: dict[str, Callable[[Any], Any]] = {
    "upos_accuracy": lambda tag: str(tag).split("|")[0],
    "features_accuracy": lambda tag: frozenset(str(tag).split("|")[1:]) - {"_"},
}


class Scoring(NamedTuple):
    """The scores that are tallied by sentence, the ranking one first, and the caller's own."""

    measures: list[str]
    scorers: dict[str, Callable[..., float]]


class Measured(NamedTuple):
    """One estimator's scores: tallies with a row for each sentence tested, and plain figures."""

    tallies: dict[str, Tally]
    figures: dict[str, float]


def read_scoring(scoring: Any, data: Data) -> Scoring:
    """Put the scores asked for before the usual ones, refusing any that the data cannot have."""
    if not isinstance(scoring, Mapping | list | tuple):
        scoring = [] if scoring is None else [scoring]
    if not isinstance(scoring, Mapping):
        scoring = numbered((_name_of(score), score) for score in scoring)
    scorers, asked = {}, []
    for name, score in scoring.items():
        if data.classifies and isinstance(score, str) and score in _STOCK_SCORERS:
            scorers[str(name)] = get_scorer(score)
        elif callable(score) and not isinstance(score, Scorer):
            scorers[str(name)] = score
        else:
            asked.append(score.name if isinstance(score, Scorer) else score)

    for name in scorers:
        if name in COLUMNS:
            raise ValueError(
                f"scoring has a scorer named {name!r}, and so has the table. Rename yours, as in "
                f"scoring={{'my {name}': scorer}}."
            )

    if data.sentences.tags is None:
        for name in asked:
            check_choice("Without y, scoring", name, ["neg_perplexity", *_LIKELIHOOD_MEASURES])
        return Scoring(_LIKELIHOOD_MEASURES, scorers)
    asked = [ALIASES.get(name, name) if isinstance(name, str) else name for name in asked]
    tagset = Vocabulary()
    tagset.add(read_corpus(data.sentences.labelled()[1]))
    usual = ["accuracy"] if data.classifies else _usual_measures(tagset)
    for name in asked:
        check_choice("scoring", name, dict.fromkeys([*TALLIES, *usual]))
    try_span_measures(asked, data.sentences.tags, data.sentences.tags)
    return Scoring(list(dict.fromkeys([*asked, *usual])), scorers)


def try_span_measures(measures: list[str], y_true: Any, y_pred: Any) -> None:
    """Span scores refuse some tags. Let them do so before any time is spent on fitting."""
    for name in measures:
        if "span" in name:
            TALLIES[name](align(y_true, y_pred))


def _usual_measures(tagset: Vocabulary) -> list[str]:
    measures = ["accuracy"]
    if marks_spans(tagset):
        measures.insert(0, "span_f1")
    elif _has_features(tagset):
        measures.extend(_PARTS)
    return [*measures, *_WORD_MEASURES, "sentence_accuracy"]


def _has_features(tagset: Vocabulary) -> bool:
    tags = list(map(str, tagset))
    return all(map(_UPOS_AND_FEATURES.fullmatch, tags)) and any("|" in tag for tag in tags)


def numbered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict in which a name that comes again is ``name (2)``, and so on."""
    named, seen = {}, Counter[str]()
    for name, value in pairs:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = value
    return named


def _name_of(score: Any) -> str:
    return score if isinstance(score, str) else getattr(score, "__name__", repr(score))


def measure_tags(
    alignments: dict[str, Alignment], data: Data, measures: list[str]
) -> dict[str, Measured]:
    """Score each estimator's predictions for the sentences tested."""
    chosen = {}
    if not data.classifies:
        n_tags = _tags_seen_in_training(data)
        chosen = dict(zip(_WORD_MEASURES, [n_tags > 0, n_tags == 0, n_tags > 1]))

    def tally(tags: Alignment, name: str) -> Tally:
        if name in chosen:
            return accuracy_among(tags, chosen[name])
        if name in _PARTS:
            return accuracy_of_part(tags, _PARTS[name])
        return TALLIES[name](tags)

    return {
        estimator: Measured({name: tally(tags, name) for name in measures}, {})
        for estimator, tags in alignments.items()
    }


def _tags_seen_in_training(data: Data) -> np.ndarray:
    """For each token tested, how many different tags its word had in that fold's training part."""
    tokens, labels = data.sentences.labelled()
    corpus, vocabulary, tagset = read_words(tokens), Vocabulary(), Vocabulary()
    words, tags = vocabulary.add(corpus), tagset.add(read_corpus(labels))
    lengths = np.diff(corpus.offsets)
    n_tags = []
    for split in data.splits:
        train, test = (ranges(corpus.offsets[part], lengths[part]) for part in split)
        entries = np.ones(len(train), bool), (words[train], tags[train])
        seen = sparse.csr_array(entries, shape=(len(vocabulary), len(tagset)))
        n_tags.append(np.diff(seen.indptr)[words[test]])
    return np.concatenate(n_tags)


def measure_likelihoods(folds: list[Likelihoods]) -> Measured:
    """Score a language model on all its folds together."""
    log_probs, fair_log_probs, known_log_probs, n_tokens, n_unknown = (
        np.concatenate([getattr(fold.sentences, field) for fold in folds])
        for field in ("log_probs", "fair_log_probs", "known_log_probs", "n_tokens", "n_unknown")
    )
    n_events = n_tokens + 1  # The end of a sentence is predicted too.
    known = np.array([known_log_probs.sum(), (n_events - n_unknown).sum()])
    tallies = {
        "fair_perplexity": Tally(np.column_stack([fair_log_probs, n_events]), _perplexity),
        "perplexity": Tally(np.column_stack([log_probs, n_events]), _perplexity),
        "unknown_rate": ratio_of(n_unknown, n_tokens),
    }
    figures = {
        "known_word_perplexity": float(_perplexity(known)),
        "vocabulary_size": float(
            np.mean([len(fold.vocabulary.symbols) - N_MARKERS for fold in folds])
        ),
    }
    return Measured(tallies, figures)


def _perplexity(totals: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(-ratio(totals))


def count_foreign_words(fold: Sequence[Likelihoods]) -> list[int]:
    """For each language model of one fold, how many words only the others have met."""
    if not _have_same_tokens(fold):
        return [0] * len(fold)
    joint = union_of([model.vocabulary for model in fold])
    return [joint.n_seen - model.vocabulary.n_seen for model in fold]


def _have_same_tokens(fold: Sequence[Likelihoods]) -> bool:
    return len({model.text_checksum for model in fold}) == 1


def why_unranked(models: list[list[Likelihoods]]) -> str | None:
    """Say why not even fair perplexity can rank these language models, if it cannot."""
    if not all(map(_have_same_tokens, zip(*models))):
        return "their pipelines give them different tokens"
    totals = [sum(fold.sentences.log_probs.sum() for fold in folds) for folds in models]
    if not np.isfinite(totals).any():
        return "each gives some sentence probability zero"
    return None
