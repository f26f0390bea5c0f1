"""What every tagger shares: reading tagged sentences, and the methods that users call."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Tags, TransformerTags

from skseq._base import SequenceEstimator
from skseq._corpus import (
    Corpus,
    Ragged,
    Vocabulary,
    as_sentences,
    column_names,
    read_corpus,
    read_words,
    sorted_vocabulary,
    split_arrays,
    split_labels,
)
from skseq._validation import check_dense_size, check_parallel, check_sample_weight, check_tag_count


class TaggedCorpus(NamedTuple):
    """Checked training data: the words, each token's id in the sorted ``tagset``, and weights."""

    words: Corpus
    tags: np.ndarray
    tagset: Vocabulary
    weights: np.ndarray


class Tokens(NamedTuple):
    """Sentences as they were given, for a tagger that reads more than their ``words``."""

    sentences: list[Sequence[Any]]
    words: Corpus

    @classmethod
    def read(cls, X: Any) -> "Tokens":
        sentences = as_sentences(X)
        return cls(sentences, read_words(sentences))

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
    (sentences, words), y = Tokens.read(X), as_sentences(y, "y")
    tags = read_corpus(y, "y")
    check_parallel(words.offsets, tags.offsets)
    if not len(known_tags):  # In a small later batch, a column may equal the tags by chance.
        refuse_tags_as_a_column(sentences, y)
    weights = check_sample_weight(sample_weight, words.n_sentences)
    extreme = np.flatnonzero((weights > 1e50) | (weights < 1e-50) & (weights > 0))
    if len(extreme):
        raise ValueError(
            f"sample_weight is {weights[extreme[0]]} for sentence {extreme[0]}. Weights are "
            "counts: give 0, or a number from 1e-50 to 1e50."
        )
    if not weights.all():
        words, tags, weights = (
            words.select(weights > 0),
            tags.select(weights > 0),
            weights[weights > 0],
        )
    if not words.n_tokens and not len(known_tags):
        raise ValueError(
            "X has no tokens to learn from. Give at least one non-empty sentence, with a weight "
            "above zero."
        )
    seen = Vocabulary()
    tag_ids = seen.add(tags)
    tagset = joint_tagset(known_tags, seen)
    return TaggedCorpus(words, tagset.lookup(seen.as_corpus())[tag_ids], tagset, weights)


def refuse_tags_as_a_column(sentences: list[Sequence[Any]], y: list[Sequence[Any]]) -> None:
    """A tagger that could read its answers would score perfectly, and have learned nothing."""
    for column in column_names(sentences)[1:]:
        pairs = zip(chain.from_iterable(sentences), chain.from_iterable(y))
        values = ((t.get(column) if isinstance(t, Mapping) else t[column], tag) for t, tag in pairs)
        if all(np.isscalar(value) and value == tag for value, tag in values):
            raise ValueError(
                f"Column {column!r} of the tokens in X is y itself, so a tagger could copy its "
                "answers. Take that column out of X. For (word, tag) pairs, "
                "X, y = skseq.datasets.from_pairs(pairs) does so."
            )


class Labels(NamedTuple):
    words: Vocabulary
    tags: Vocabulary


class Tagger(SequenceEstimator):
    """Gives each token a tag. A variant supplies ``fit`` and the abstract methods.

    Its fitted state has the known ``words`` and the sorted ``tags``, as vocabularies.
    This is no ``ClassifierMixin``: scikit-learn would try to stratify folds on ragged ``y``.
    """

    def _read(self, X: Any) -> Any:
        """Check sentences for the two methods below. They get the words, or else `Tokens`."""
        return read_words(X)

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
        self._check_fitted()
        corpus = self._read(X)
        return split_labels(self._tagset.tokens, self._best_tags(corpus), corpus.offsets)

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
        sample_weight : array of shape (n_sentences,), optional
            Each token counts with its sentence's weight.
        """
        self._check_fitted()
        corpus, truth = self._read(X), read_corpus(y, "y")
        check_parallel(corpus.offsets, truth.offsets)
        weights = check_sample_weight(sample_weight, truth.n_sentences)
        weights = weights.repeat(np.diff(corpus.offsets))
        if not weights.any():
            raise ValueError("X has no tokens to score. Give a non-empty sentence, with weight.")
        correct = self._best_tags(corpus) == self._tagset.lookup(truth)
        return float(np.average(correct, weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
