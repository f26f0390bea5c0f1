"""What every tagger shares: reading tagged sentences, and the methods that users call."""

import ctypes
import inspect
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags

from skseq._base import SequenceEstimator
from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Ragged,
    Vocabulary,
    as_sentences,
    column_names,
    read_tokens,
    read_words,
    sorted_vocabulary,
    split_arrays,
    split_labels,
    tokens_of,
)
from skseq._corpus.ragged import RaggedOutput
from skseq._labels import UNLABELLED, Rows, as_rows, read_labels
from skseq._spans import count_pairs
from skseq._validation import (
    check_dense_size,
    check_same_kind,
    check_sample_weight,
    check_tag_count,
)


class TaggedCorpus(NamedTuple):
    """Checked training data. Each token has its id in the sorted ``tagset``, or ``UNLABELLED``."""

    words: Corpus
    tags: np.ndarray
    tagset: Vocabulary
    weights: np.ndarray  # By sentence, as is the next.
    numbers: np.ndarray  # The place in ``X``.

    @property
    def has_gaps(self) -> bool:
        return bool(self.tags.min(initial=0) == UNLABELLED)

    def with_tagset(self, tagset: Vocabulary) -> "TaggedCorpus":
        """The same tags, numbered by a tag set that has them all."""
        # The last two items are what the negative ids pick, so that they stay as they are.
        new_ids = np.array([*tagset.lookup(self.tagset.as_corpus()), UNLABELLED, UNKNOWN], np.int32)
        return self._replace(tags=new_ids.take(self.tags), tagset=tagset)

    def select(self, keep: np.ndarray) -> "TaggedCorpus":
        """The sentences for which ``keep`` is true."""
        tags = self.tags[keep.repeat(np.diff(self.words.offsets))]
        return TaggedCorpus(
            self.words.select(keep), tags, self.tagset, self.weights[keep], self.numbers[keep]
        )

    def labelled_runs(self) -> "TaggedCorpus":
        """The labelled tokens alone, with each unbroken run of them as a sentence."""
        if not self.has_gaps:
            return self
        has_tag, offsets = self.tags != UNLABELLED, self.words.offsets
        cuts = np.union1d(offsets, np.flatnonzero(np.diff(has_tag)) + 1)
        words, sentences = (
            self.words._replace(offsets=cuts),
            offsets.searchsorted(cuts[:-1], "right") - 1,
        )
        runs = self._replace(
            words=words, weights=self.weights[sentences], numbers=self.numbers[sentences]
        )
        return runs.select(has_tag[cuts[:-1]])

    def tag_pairs(self) -> Any:
        """How often each tag follows each, as `count_pairs` has it. A gap is in no pair."""
        return count_pairs(self.tags, np.unique(self.words.offsets), len(self.tagset))


class Tokens(NamedTuple):
    """Sentences as they were given, for a tagger that reads more than their ``words``."""

    sentences: list[Sequence[Any]]
    words: Corpus

    @classmethod
    def read(cls, X: Any, known: Vocabulary | None = None) -> "Tokens":
        sentences = as_sentences(X)
        words = read_words(sentences)
        return cls(sentences, words if known is None else known.respelled(words))

    @property
    def offsets(self) -> np.ndarray:
        return self.words.offsets

    def batches(self, n_tokens: int) -> Iterable[tuple[int, int]]:
        """The first and the stop of runs of sentences, none empty, of about ``n_tokens`` each."""
        firsts = self.offsets.searchsorted(range(0, self.words.n_tokens, n_tokens), "right") - 1
        return pairwise([*dict.fromkeys(firsts.tolist()), len(self.sentences)])


def joint_tagset(*groups: Iterable[Any]) -> Vocabulary:
    """The tags of all the groups, sorted."""
    names = dict.fromkeys(chain(*groups))
    check_tag_count(len(names))
    return sorted_vocabulary(names)


def read_tagged_corpus(
    X: Any, y: Any, sample_weight: Any = None, known_tags: Any = ()
) -> TaggedCorpus:
    """Check training data, leaving out sentences of weight zero as if they were never given."""
    if y is None:
        raise ValueError(
            "This tagger requires y to be passed, but the target y is None. Give one tag for "
            "each token: X, y = skseq.datasets.from_pairs(pairs) splits (word, tag) pairs. Or "
            "learn from untagged text with skseq.BaumWelchTagger."
        )
    (sentences, words), y = Tokens.read(X), as_rows(y)
    tags, has_tag = read_labels(y, words.offsets)
    if not len(known_tags):  # In a small later batch, a column may equal the tags by chance.
        refuse_tags_as_a_column(sentences, y)
    weights = check_sample_weight(sample_weight, words.n_sentences)
    extreme = np.flatnonzero((weights > 1e50) | (weights < 1e-50) & (weights > 0))
    if len(extreme):
        raise ValueError(
            f"sample_weight is {weights[extreme[0]]} for sentence {extreme[0]}. Weights are "
            "counts: give 0, or a number from 1e-50 to 1e50."
        )
    seen, tag_ids = Vocabulary(), np.full(words.n_tokens, UNLABELLED, np.int32)
    tag_ids[has_tag] = seen.add(tags)
    corpus = TaggedCorpus(words, tag_ids, seen, weights, np.arange(words.n_sentences))
    used = np.arange(len(seen))
    if not weights.all():
        corpus = corpus.select(weights > 0)
        used = np.unique(corpus.tags[corpus.tags != UNLABELLED])
    if not len(used) and not len(known_tags):
        raise ValueError(
            "X has no tokens with tags to learn from. Give at least one non-empty sentence with "
            "tags, and a weight above zero. With no tags at all, use skseq.BaumWelchTagger."
        )
    return corpus.with_tagset(joint_tagset(known_tags, seen.tokens[used]))


def refuse_tags_as_a_column(sentences: list[Sequence[Any]], y: Rows) -> None:
    """A tagger that could read its answers would score perfectly, and have learned nothing."""
    for column in column_names(sentences)[1:]:
        rows = (zip(tokens, tags) for tokens, tags in zip(sentences, y) if tags is not None)
        pairs = [pair for pair in chain.from_iterable(rows) if pair[1] is not None]
        values = ((t.get(column) if isinstance(t, Mapping) else t[column], tag) for t, tag in pairs)
        if pairs and all(np.isscalar(value) and value == tag for value, tag in values):
            raise ValueError(
                f"Column {column!r} of the tokens in X is y itself, so a tagger could copy its "
                "answers. Take that column out of X. For (word, tag) pairs, "
                "X, y = skseq.datasets.from_pairs(pairs) does so."
            )


class Tagger(RaggedOutput, SequenceEstimator):
    """Gives each token a tag. A variant supplies ``fit`` and the abstract methods.

    Its fitted state has the known ``words`` and the sorted ``tags``, as vocabularies.
    This is no ``ClassifierMixin``: scikit-learn would try to stratify folds on ragged ``y``.
    """

    def _read(self, X: Any) -> Any:
        """Check sentences for the two methods below. They get the words, or else `Tokens`."""
        return self._state.words.respelled(read_words(X))

    @abstractmethod
    def _best_tags(self, corpus: Any, /) -> np.ndarray:
        """Return each token's index into ``classes_``."""

    @abstractmethod
    def _posteriors(self, corpus: Any, /) -> np.ndarray:
        """Return tag probabilities as one array of tokens × ``classes_``."""

    @property
    def _tagset(self) -> Vocabulary:
        return self._fitted.tags

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        all_integers = all(type(tag) is int and abs(tag) < 2**63 for tag in self._tagset)
        return self._tagset.tokens.astype(np.int64 if all_integers else object)

    @property
    def vocabulary_(self) -> Vocabulary:
        """The known words, which read like a dict from word to id."""
        return self._fitted.words

    def predict(self, X: Any) -> Ragged:
        """Tag sentences.

        Parameters
        ----------
        X : sequence of sequences of tokens
            A token is a word, or a tuple or dict with a word and extra columns.

        Returns
        -------
        list of lists
            One tag for each token.
        """
        tags, corpus = self._fitted.tags, self._read(X)
        return split_labels(tags.tokens, self._best_tags(corpus), corpus.offsets)

    def predict_proba(self, X: Any) -> Ragged:
        """Give each token's probability of having each tag.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        list of arrays
            For each sentence, tokens × ``classes_``.
        """
        self._check_fitted()
        corpus = self._read(X)
        check_dense_size(
            (corpus.offsets[-1], len(self._tagset)),
            "Use predict, or pass fewer sentences per call.",
        )
        return split_arrays(self._posteriors(corpus), corpus.offsets)

    def transform(self, X: Any) -> Ragged:
        """Return the predicted tags, so that they can be the tokens of a later pipeline step."""
        return self.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of tokens tagged correctly.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
            A sentence or a token that has ``None`` is not counted.
        sample_weight : array of shape (n_sentences,), optional
            Each token counts with its sentence's weight.
        """
        self._check_fitted()
        corpus = self._read(X)
        truth, has_tag = read_labels(as_rows(y), corpus.offsets)
        weights = check_sample_weight(sample_weight, len(corpus.offsets) - 1)
        weights = weights.repeat(np.diff(corpus.offsets))[has_tag]
        if not weights.any():
            raise ValueError(
                "X has no tokens to score. Give a non-empty sentence with tags, and with weight. "
                "In a search with unlabelled sentences, pass cv=skseq.LabeledFolds()."
            )
        given = self._tagset.lookup(truth)
        if (given == UNKNOWN).all():
            check_same_kind(self._tagset, tokens_of(truth.spellings(np.arange(1))))
        correct = self._best_tags(corpus)[has_tag] == given
        return float(np.average(correct, weights=weights))

    def __sklearn_tags__(self) -> Tags:
        _redirect_cross_val_predict()
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags


class _FoldProbabilities(BaseEstimator):
    """Predicts a tagger's probabilities, with a column of zeros for each of ``tags`` it lacks."""

    def __init__(self, tagger: Any, tags: set[Any]) -> None:
        self.tagger = tagger
        self.tags = tags

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.tagger.fit(X, y, **params)
        return self

    def predict(self, X: Any) -> Ragged:
        known = self.tagger.classes_.tolist()
        tagset = joint_tagset(known, self.tags)
        columns, rows = tagset.lookup(read_tokens(known)), Ragged()
        for probabilities in self.tagger.predict_proba(X):
            rows.append(np.zeros((len(probabilities), len(tagset))))
            rows[-1][:, columns] = probabilities
        return rows


def _redirect_cross_val_predict() -> None:
    """Turn a calling ``cross_val_predict(method="predict_proba")`` into one that can work.

    For that method scikit-learn makes ``y`` an array of class numbers, which rows of tags do not
    survive, and it has no hook to prevent that. But just before, it asks for the estimator's tags.
    So this finds it among the callers, and changes two of its arguments: it is to call
    ``predict``, for which it leaves ``y`` alone, on a `_FoldProbabilities`.
    """
    frame = inspect.currentframe()
    while frame is not None and not (
        frame.f_code.co_name == "cross_val_predict"
        and frame.f_globals.get("__name__", "").startswith("sklearn.")
    ):
        frame = frame.f_back
    if frame is None:
        return
    arguments = frame.f_locals
    estimator, y = arguments["estimator"], arguments["y"]
    if arguments["method"] != "predict_proba" or y is None or not _ends_in_tagger(estimator):
        return
    tags = {tag for row in as_rows(y) for tag in row or ()} - {None}
    arguments["estimator"], arguments["method"] = _FoldProbabilities(estimator, tags), "predict"
    if sys.version_info < (3, 13):  # Until then, f_locals is a copy.
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


def _ends_in_tagger(estimator: Any) -> bool:
    """Whether this is a tagger, or a pipeline, search or frozen estimator that ends in one."""
    if hasattr(estimator, "steps"):
        return _ends_in_tagger(estimator.steps[-1][1])
    if hasattr(estimator, "estimator"):
        return _ends_in_tagger(estimator.estimator)
    return isinstance(estimator, Tagger)
