"""The sentences of a comparison, checked and split into folds."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from skseq._corpus import as_sentences, read_corpus
from skseq._validation import check_parallel, warn_unused
from skseq.preprocessing import Tokenizer


class Data(NamedTuple):
    """``X`` and ``y`` as the estimators take them, with any test set at their end.

    ``words`` and ``tags`` are the same as sentences of tokens. To a classifier, a whole sample is
    one token with one tag. Without ``y``, there are no ``tags``.
    """

    X: list[Any]
    y: Any
    words: list[Any]
    tags: Any
    splits: list[tuple[np.ndarray, np.ndarray]]
    first_test_index: int
    classifies: bool

    @property
    def tested(self) -> np.ndarray:
        """The index of each sentence tested, fold after fold."""
        return np.concatenate([test for _, test in self.splits])


def take(rows: Any, indices: np.ndarray) -> Any:
    return None if rows is None else [rows[index] for index in indices.tolist()]


def read_data(estimators: Collection[Any], X: Any, y: Any, test: Any, cv: Any, groups: Any) -> Data:
    """Check everything before the first fit, so that errors count sentences as the caller does."""
    classifies = all(map(is_classifier, estimators))
    tokenizer = next(filter(None, map(_tokenizer_of, estimators)), None)
    parts = _read(X, y, "", tokenizer, classifies)
    n_sentences = len(parts[0])
    if test is None:
        splitter = check_cv(cv, parts[1] if classifies else None, classifier=classifies)
        splits = [
            (np.arange(n_sentences)[train], np.arange(n_sentences)[held_out])
            for train, held_out in splitter.split(parts[0], parts[1], groups)
        ]
        if not splits:
            raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
        return Data(*parts, splits, 0, classifies)

    for name, is_set in {"cv": cv != 5, "groups": groups is not None}.items():
        if is_set:
            warn_unused(name, "when test is given")
    is_pair = isinstance(test, tuple | list) and len(test) == 2
    if y is None and not (is_pair and test[1] is None):
        test = (test, None)
    elif not is_pair or (y is not None and test[1] is None):
        raise ValueError("test must be the pair (X_test, y_test), as skseq.datasets readers give.")
    test_parts = _read(test[0], test[1], "_test", tokenizer, classifies)
    if not test_parts[0]:
        raise ValueError("X_test has no sentences. Give some, or leave test out to cross-validate.")
    joined = [None if a is None else a + b for a, b in zip(parts, test_parts)]
    split = np.arange(n_sentences), n_sentences + np.arange(len(test_parts[0]))
    return Data._make([*joined, [split], n_sentences, classifies])


def _read(
    X: Any, y: Any, suffix: str, tokenizer: Any, classifies: bool
) -> tuple[Any, Any, Any, Any]:
    """Return ``X``, ``y``, the words and the tags."""
    names = ("X" + suffix, "y" + suffix)
    words: list[Any]
    if classifies:
        if y is None or isinstance(X, str) or hasattr(X, "columns"):
            raise ValueError(
                "Classifiers need a sequence of texts in X, and a label for each in y."
            )
        X, y = list(X), list(y)
        words, tags = [[sample] for sample in X], [[label] for label in y]
        check_parallel(np.arange(len(X) + 1), read_corpus(tags, names[1]).offsets, names)
        return X, y, words, tags
    X = list(X) if isinstance(X, Iterator) else X
    words = list(as_sentences(tokenizer.transform(X) if tokenizer else X, names[0]))
    offsets = read_corpus(words, names[0]).offsets
    if y is not None:
        y = list(as_sentences(y, names[1]))
        check_parallel(offsets, read_corpus(y, names[1]).offsets, names)
    return list(X) if tokenizer else words, y, words, y


def _tokenizer_of(estimator: Any) -> Any:
    """The step that splits raw text at the start of a pipeline, even from inside a search."""
    if isinstance(estimator, Pipeline):
        return _tokenizer_of(estimator[0])
    if hasattr(estimator, "estimator"):
        return _tokenizer_of(estimator.estimator)
    return estimator if isinstance(estimator, Tokenizer) else None
