"""The sentences of a comparison, checked and split into folds."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from skseq._corpus import as_sentences, read_arrow, read_corpus, read_words, take_sentences
from skseq._search.options import over_labelled
from skseq._tagger.labels import as_rows, is_labelled, keep_labelled, read_truth
from skseq._validation import check_parallel, warn_unused
from skseq.metrics._alignment import align_all
from skseq.preprocessing import Tokenizer


class Sentences(NamedTuple):
    """``X`` and ``y`` as the estimators take them; ``tokens`` and ``tags`` as the scores do.

    To a classifier, a whole sample is one token with one tag. Without ``y``, there are no ``tags``.
    """

    X: Any  # A list, or `PackedSentences`.
    y: Any
    tokens: Any
    tags: Any
    has_gaps: bool = False  # Whether some sentence or token has None for its tag.

    def labelled(self) -> tuple[list[Any], list[Any]]:
        """The tokens that have a tag, and those tags."""
        if not self.has_gaps:
            return self.tokens, self.tags
        names = ("X", "y")
        return (
            keep_labelled(self.tokens, self.tags, names),
            keep_labelled(self.tags, self.tags, names),
        )

    def followed_by(self, other: Sentences) -> Sentences:
        y, tags = (None, None) if self.y is None else (self.y + other.y, self.tags + other.tags)
        has_gaps = self.has_gaps or other.has_gaps
        return Sentences(self.X + other.X, y, self.tokens + other.tokens, tags, has_gaps)

    def part(self, indices: np.ndarray) -> Sentences:
        X, y, tokens, tags = (take(rows, indices) for rows in self[:4])
        return Sentences(X, y, tokens, tags, self.has_gaps)


class Data(NamedTuple):
    """All the sentences, with any test set at their end, and the folds as indices into them."""

    sentences: Sentences
    splits: list[tuple[np.ndarray, np.ndarray]]
    first_test_index: int
    classifies: bool
    dev: tuple[Any, Any] | None = None

    @property
    def tested(self) -> np.ndarray:
        """The index of each sentence tested, fold after fold."""
        return np.concatenate([test for _, test in self.splits])


def take(rows: Any, indices: np.ndarray) -> Any:
    return None if rows is None else take_sentences(rows, indices)


def read_data(
    estimators: Collection[Any], X: Any, y: Any, test: Any, dev: Any, cv: Any, groups: Any
) -> Data:
    """Check everything before the first fit, so that errors count sentences as the caller does."""
    classifies = len(estimators) > 0 and all(map(is_classifier, estimators))
    tokenizer = next(filter(None, map(_tokenizer_of, estimators)), None)
    train = _read(X, y, "", tokenizer, classifies)
    if test is None:
        if dev is not None:
            raise ValueError("dev needs test as well. To score on dev itself, pass it as test.")
        return Data(train, _folds(train, cv, groups, classifies), 0, classifies)

    if cv != 5:
        warn_unused("cv", "when test is given")
    if groups is not None:
        warn_unused("groups", "when test is given")
    held_out = _read_held_out(test, "test", y is not None, tokenizer, classifies)
    if dev is not None:
        dev = _read_held_out(dev, "dev", y is not None, tokenizer, classifies)[:2]
    joined = train.followed_by(held_out)
    tested = np.arange(len(train.X), len(joined.X))
    if held_out.has_gaps:
        tested = tested[[is_labelled(tags) for tags in held_out.tags]]
    return Data(joined, [(np.arange(len(train.X)), tested)], len(train.X), classifies, dev)


def read_predictions(predictions: Any, data: Data, measures: list[str]) -> dict[str, list[Any]]:
    """Check what other systems gave for the test set, and keep the sentences that are scored."""
    if not isinstance(predictions, Mapping):
        raise ValueError("predictions must be a dict, such as {'other system': y_pred}.")
    if data.sentences.tags is None:
        raise ValueError("predictions holds tags or labels, so it cannot join language models.")
    checked = {}
    for name, y_pred in predictions.items():
        place = f"predictions[{name!r}]"
        rows = list(read_arrow(y_pred, place)) if data.classifies else as_rows(y_pred, place)
        tags = [[label] for label in rows] if data.classifies else rows
        aligned = align_all(data.sentences.tags[data.first_test_index :], {place: tags}, "y_test")
        if "many_to_one_accuracy" not in measures:  # That score is for numbered states.
            aligned[place].check_kinds()
        checked[name] = take(rows, data.tested - data.first_test_index)
    return checked


def _folds(sentences: Sentences, cv: Any, groups: Any, classifies: bool) -> list[Any]:
    if sentences.has_gaps:
        splitter = over_labelled(cv)
    else:
        splitter = check_cv(cv, sentences.y if classifies else None, classifier=classifies)
    indices = np.arange(len(sentences.X))
    splits = splitter.split(sentences.X, sentences.y, groups)
    folds = [(indices[train], indices[test]) for train, test in splits]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
    return folds


def _read_held_out(
    pair: Any, name: str, has_y: bool, tokenizer: Any, classifies: bool
) -> Sentences:
    """Read ``test`` or ``dev``. For language models, the sentences alone will do."""
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    if not has_y and not (is_pair and pair[1] is None):
        pair = (pair, None)
    elif not is_pair or (has_y and pair[1] is None):
        raise ValueError(
            f"{name} must be the pair (X_{name}, y_{name}), as skseq.datasets readers give."
        )
    sentences = _read(pair[0], pair[1], f"_{name}", tokenizer, classifies)
    if not sentences.X:
        raise ValueError(f"X_{name} has no sentences. Give some, or leave {name} out.")
    if sentences.has_gaps and not any(sentences.labelled()[1]):
        raise ValueError(f"y_{name} has no tags to score. Give some, or leave {name} out.")
    return sentences


def _read(X: Any, y: Any, suffix: str, tokenizer: Any, classifies: bool) -> Sentences:
    names = ("X" + suffix, "y" + suffix)
    X, y = read_arrow(X, names[0]), read_arrow(y, names[1])
    if classifies:
        if y is None or isinstance(X, str) or hasattr(X, "columns"):
            raise ValueError(
                "Classifiers need a sequence of texts in X, and a label for each in y."
            )
        X, y = list(X), list(y)
        labels = [[label] for label in y]
        check_parallel(np.arange(len(X) + 1), read_corpus(labels, names[1]).offsets, names)
        return Sentences(X, y, [[sample] for sample in X], labels)
    if tokenizer is None:
        X = tokens = as_sentences(X, names[0])[:]
    else:
        X = list(X) if isinstance(X, Iterator) else X
        tokens, X = list(tokenizer.transform(X)), list(X)
    offsets = read_words(tokens, names[0]).offsets
    if y is None:
        return Sentences(X, None, tokens, None)
    y = as_rows(y, names[1])[:]
    tags, has_gaps = read_truth(y, names[1])
    if has_gaps:
        keep_labelled(tokens, y, names)  # This checks the lengths.
    else:
        check_parallel(offsets, tags.offsets, names)
    return Sentences(X, y, tokens, y, has_gaps)


def _tokenizer_of(estimator: Any) -> Any:
    """The step that splits raw text at the start of a pipeline, even from inside a search."""
    if isinstance(estimator, Pipeline):
        return _tokenizer_of(estimator[0])
    if hasattr(estimator, "estimator"):
        return _tokenizer_of(estimator.estimator)
    return estimator if isinstance(estimator, Tokenizer) else None
