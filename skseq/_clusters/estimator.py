"""Word clustering, as a scikit-learn estimator."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import Tags, TransformerTags

from skseq._base import SequenceEstimator, fit_method
from skseq._clusters.exchange import (
    EDGE,
    MAX_CLASSES,
    MAX_PASSES,
    N_FIXED,
    class_bigrams,
    count_text,
    find_classes,
    with_edges,
)
from skseq._corpus import UNKNOWN, Ragged, Vocabulary, as_sentences, read_corpus, split_arrays
from skseq._corpus.batches import batches
from skseq._corpus.ragged import RaggedOutput
from skseq._persistence.checks import check_stored, sparse_state, stored_sparse, stored_vocabulary
from skseq._validation import check_number, check_sample_weight, random_source


class FittedClusters(NamedTuple):
    words: Vocabulary
    classes: np.ndarray
    counts: np.ndarray  # Of each word.
    pairs: csr_array  # Of classes, numbered as in `exchange`.


class WordClusterer(RaggedOutput, SequenceEstimator):
    """Groups words that stand in similar places, by the exchange algorithm. It needs no tags.

    Parameters
    ----------
    n_clusters : int, default=100
        How many classes, up to 10,000. A text with fewer words has one class for each word.
    max_iter : int, default=20
        The most passes over the vocabulary. Fitting stops sooner once 99% of the words stay put.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of the common words that the classes start from.
    verbose : int, default=0
        Show progress.

    Attributes
    ----------
    vocabulary_ : mapping
        Each word's place in ``labels_``, in order of first appearance.
    labels_ : array of shape (n_words,)
        Each word's class. The classes are numbered in the order of their commonest words.

    References
    ----------
    Kneser and Ney (1993), "Improved Clustering Techniques for Class-Based Statistical Language
    Modelling".

    Examples
    --------
    >>> X = [["el", "gato", "come"], ["un", "perro", "come"], ["el", "perro", "duerme"]]
    >>> clusterer = WordClusterer(3).fit(X)
    >>> clusterer.top_words()
    [['el', 'un'], ['come', 'duerme'], ['perro', 'gato']]
    >>> clusterer.transform([["un", "gato", "vuela"]])
    [[0, 2, -1]]
    """

    _state: FittedClusters

    def __init__(
        self,
        n_clusters: int = 100,
        *,
        max_iter: int = MAX_PASSES,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find a class for each word of a text.

        Parameters
        ----------
        X : iterable of sequences of tokens
            It is read once, a little at a time, so it need not fit in memory.
        y : ignored
        """
        check_number("n_clusters", self.n_clusters, 1, MAX_CLASSES, integer=True)
        check_number("max_iter", self.max_iter, 1, integer=True)
        random = random_source(self.random_state)
        words, bigrams = count_text(batches(X, self.verbose))
        if not words:
            raise ValueError("X has no tokens to learn from. Give a non-empty sentence.")
        classes = find_classes(bigrams, self.n_clusters, random, self.max_iter, self.verbose)
        pairs = class_bigrams(bigrams, classes, classes.max() + 1).astype(np.float64)
        self._state = FittedClusters(words, classes, bigrams.sum(axis=1)[N_FIXED:], pairs)
        return self

    def transform(self, X: Any) -> Ragged:
        """Replace each token by its class, or by -1 if it was not in the training text.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        list of lists of int
        """
        _, classes, offsets = self._read(X)
        return split_arrays(classes.tolist(), offsets)

    def predict(self, X: Any) -> Ragged:
        """Return the same as `transform`, so that the classes can be used as tags."""
        return self.transform(X)

    def fit_transform(self, X: Any, y: Any = None) -> Ragged:
        """Fit on ``X`` and `transform` it."""
        sentences = as_sentences(X)  # Fitting would use up an iterator.
        return self.fit(sentences).transform(sentences)

    def top_words(self, n: int | None = 10) -> list[list[Any]]:
        """Return the ``n`` commonest words of each class, commonest first; all if ``n`` is None."""
        check_number("n", n, integer=True, optional=True)
        words, classes, counts, _ = self._fitted
        ranking = np.lexsort((-counts, classes))
        groups = np.split(words.tokens[ranking], np.bincount(classes).cumsum()[:-1])
        return [group[:n].tolist() for group in groups]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log probability per token, ends included, under the class bigram model.

        The model has Witten-Bell smoothing, so held-out text shows which ``n_clusters`` is best.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : ignored
        sample_weight : array of shape (n_sentences,), optional
        """
        ids, classes, offsets = self._read(X)
        weights = check_sample_weight(sample_weight, len(offsets) - 1)
        if not weights.any():
            raise ValueError("X has no sentences to score. Give at least one, with weight.")
        pairs, counts = self._state.pairs, self._state.counts
        stream, sizes = with_edges(classes, offsets), pairs.sum(axis=1)
        previous, following = stream[:-1], stream[1:]
        n_kinds = np.maximum(np.diff(pairs.indptr), 1)[previous]
        unigrams = (sizes[following] + 1) / (sizes.sum() + len(sizes))
        probs = (pairs[previous, following] + n_kinds * unigrams) / (sizes[previous] + n_kinds)
        shares = counts / np.bincount(self._state.classes, counts)[self._state.classes]
        probs[following != EDGE] *= np.where(ids == UNKNOWN, 1, shares[ids])
        return float(np.average(np.log(probs), weights=weights.repeat(np.diff(offsets) + 1)))

    def _read(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each token's id and class, and the offsets of the sentences."""
        fitted, corpus = self._fitted, read_corpus(X)
        ids = fitted.words.lookup(corpus)
        return ids, np.where(ids == UNKNOWN, UNKNOWN, fitted.classes[ids]), corpus.offsets

    @property
    def vocabulary_(self) -> Vocabulary:
        return self._fitted.words

    @property
    def labels_(self) -> np.ndarray:
        return self._fitted.classes.copy()

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        fitted = self._fitted
        state = {"words": fitted.words.to_bytes(), "labels": fitted.classes}
        return state | {"counts": fitted.counts} | sparse_state("pairs", fitted.pairs)

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        words = stored_vocabulary(state, "words")
        if not words:
            raise ValueError("its 'words' are missing")
        classes = check_stored(state, "labels", np.int32, (len(words),), 0, MAX_CLASSES - 1)
        counts = check_stored(state, "counts", np.int64, (len(words),), 1)
        size = int(classes.max()) + 1 + N_FIXED
        pairs = stored_sparse(state, "pairs", (size, size), 1)
        self._state = FittedClusters(words, classes, counts, pairs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
