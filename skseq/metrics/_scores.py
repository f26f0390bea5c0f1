"""One number for a tagging."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skseq._corpus import UNKNOWN, Vocabulary, as_sentences, read_words
from skseq._tagger.labels import as_rows, keep_labelled
from skseq.metrics import _tallies
from skseq.metrics._alignment import align


def token_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of tokens tagged correctly.

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of tags
        Here and in every metric, ``None`` in ``y_true`` leaves a sentence or a token unscored.
    sample_weight : array of shape (n_sentences,), optional
        Each token counts with its sentence's weight.

    Examples
    --------
    >>> token_accuracy([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    0.75
    """
    tags = align(y_true, y_pred)
    return _tallies.accuracy(tags).value(tags.weights(sample_weight))


def sentence_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the share of the non-empty sentences in which every tag is correct.

    The parameters are those of `token_accuracy`.

    Examples
    --------
    >>> sentence_accuracy([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    0.5
    """
    tags = align(y_true, y_pred)
    return _tallies.sentence_accuracy(tags).value(tags.weights(sample_weight))


def macro_f1(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean F1 of the tags that are in either argument, each counting equally.

    The parameters are those of `token_accuracy`.

    Examples
    --------
    >>> macro_f1([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    0.6
    """
    tags = align(y_true, y_pred)
    return _tallies.tag_f1(tags, weighted=False).value(tags.weights(sample_weight))


def weighted_f1(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the mean F1 of the tags, each counting as often as it is in ``y_true``.

    The parameters are those of `token_accuracy`.

    Examples
    --------
    >>> weighted_f1([["D", "N", "V"], ["N"]], [["D", "N", "N"], ["N"]])
    0.65
    """
    tags = align(y_true, y_pred)
    return _tallies.tag_f1(tags, weighted=True).value(tags.weights(sample_weight))


def span_f1(
    y_true: Any,
    y_pred: Any,
    *,
    mode: str = "conlleval",
    scheme: str | None = None,
    sample_weight: Any = None,
) -> float:
    """Return F1 over spans, where a span is right only with its exact extent and type.

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of str
        BIO, IOB1, IO, IOBES, BILOU, BILO or BMES tags. Any other tag is an error. Where
        ``y_true`` has ``None``, true and predicted spans are cut as at the end of a sentence.
    mode : {"conlleval", "strict"}, default="conlleval"
        With ``"conlleval"``, a tag that cannot continue a span starts one, as ``I-PER`` does
        after ``O``. With ``"strict"``, an ill-formed span is no span. Strict mode refuses IOB1
        and IO tags: convert them with `skseq.datasets.convert_spans`.
    scheme : {"bio", "iobes", "bilou", "bilo", "bmes"}, optional
        What is well formed in strict mode. By default, the scheme that ``y_true`` follows.
    sample_weight : array of shape (n_sentences,), optional
        Each span counts with its sentence's weight.

    Examples
    --------
    >>> y_true, y_pred = [["B-PER", "O", "B-LOC"]], [["B-PER", "O", "I-LOC"]]
    >>> span_f1(y_true, y_pred), round(span_f1(y_true, y_pred, mode="strict"), 3)
    (1.0, 0.667)
    """
    tags = align(y_true, y_pred)
    weights = tags.weights(sample_weight)
    return _defined(_tallies.span_f1(tags, mode, scheme).value(weights), "spans")


def known_word_accuracy(
    y_true: Any, y_pred: Any, X: Any, vocabulary: Iterable[Any], *, sample_weight: Any = None
) -> float:
    """Return the accuracy on the tokens that are in a vocabulary.

    Parameters
    ----------
    y_true, y_pred : sequence of sequences of tags
    X : sequence of sequences of tokens
        The sentences that were tagged.
    vocabulary : collection of tokens
        The training words, such as a fitted tagger's ``vocabulary_``.
    sample_weight : array of shape (n_sentences,), optional
        Each token counts with its sentence's weight.

    Examples
    --------
    >>> known_word_accuracy([["D", "N"]], [["D", "V"]], [["el", "ñu"]], {"el", "gato"})
    1.0
    """
    return _word_accuracy(y_true, y_pred, X, vocabulary, sample_weight, known=True)


def unknown_word_accuracy(
    y_true: Any, y_pred: Any, X: Any, vocabulary: Iterable[Any], *, sample_weight: Any = None
) -> float:
    """Return the accuracy on the tokens that are not in a vocabulary.

    The parameters are those of `known_word_accuracy`.

    Examples
    --------
    >>> unknown_word_accuracy([["D", "N"]], [["D", "V"]], [["el", "ñu"]], {"el", "gato"})
    0.0
    """
    return _word_accuracy(y_true, y_pred, X, vocabulary, sample_weight, known=False)


def many_to_one_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Return the accuracy of induced states, each read as the true tag that it meets most often.

    More states score higher for free, so compare models that have equally many.
    The parameters are those of `token_accuracy`.

    Examples
    --------
    >>> many_to_one_accuracy([["D", "N", "V", "N"]], [[0, 1, 1, 2]])
    0.75
    """
    tags = align(y_true, y_pred, kinds_may_differ=True)
    return _tallies.many_to_one_accuracy(tags, sample_weight).value(tags.weights(sample_weight))


def _word_accuracy(
    y_true: Any, y_pred: Any, X: Any, vocabulary: Any, sample_weight: Any, known: bool
) -> float:
    y_true, X = as_rows(y_true, "y_true"), as_sentences(X)
    tags, corpus = align(y_true, y_pred), read_words(X)
    if not np.array_equal(corpus.offsets, tags.offsets):
        corpus = read_words(keep_labelled(X, y_true, ("X", "y_true")))
    if isinstance(vocabulary, str) or not isinstance(vocabulary, Iterable):
        raise ValueError("vocabulary must be a set of words, or a fitted tagger's vocabulary_.")
    if not isinstance(vocabulary, Vocabulary):
        vocabulary = Vocabulary(list(vocabulary))
    chosen = (vocabulary.lookup(corpus) != UNKNOWN) == known
    score = _tallies.accuracy_among(tags, chosen).value(tags.weights(sample_weight))
    return _defined(score, "known words" if known else "unknown words")


def _defined(score: float, things: str) -> float:
    """Zero in place of NaN, which in one fold would hide what the other folds of a search say."""
    if math.isnan(score):
        message = f"There are no {things} to score, so the score is set to 0."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
        return 0.0
    return score
