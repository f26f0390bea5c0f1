"""The conditional random field that the HMM is compared with."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skseq._baselines.crf_features import FeatureFunction, feature_matrix
from skseq._baselines.crf_kernels import forward_backward, viterbi
from skseq._baselines.crf_training import train
from skseq._baselines.entries import LARGEST, Entries, stored_entries
from skseq._corpus import Corpus, Vocabulary, split_labels
from skseq._corpus.corpus import tokens_of
from skseq._persistence.checks import check_stored, stored_tagset, stored_vocabulary
from skseq._tagger import Labels, Tagger, read_tagged_corpus
from skseq._validation import check_choice, check_number, warn_unused

_C1, _C2 = 0.01, 0.02
_PENALTIES = {"lbfgs": ("c1", "c2"), "l2sgd": ("c2",), "ap": (), "pa": (), "arow": ()}
_SCORES_AT_ONCE = 1 << 19
# Factors stay above exp(-230), so that a product of three never rounds to zero.
_LOWEST_SCORE = -230


class CRFTagger(Tagger):
    """A linear-chain conditional random field, trained by CRFsuite, on the same input as the HMM.

    Of equally good paths, the one whose last tags come first in ``classes_`` wins.

    Parameters
    ----------
    features : callable, optional
        Takes a sentence and returns one dict for each token, as for sklearn-crfsuite. The
        built-in features are the word, its length, prefixes and suffixes to 5 letters, the
        words two places either way, the neighbours' shapes and suffixes, and both word pairs.
    algorithm : {"lbfgs", "l2sgd", "ap", "pa", "arow"}, default="lbfgs"
        All but the first shuffle the sentences, with no seed that can be set.
    c1 : float, default=0.01
        The L1 penalty, for ``"lbfgs"``.
    c2 : float, default=0.02
        The L2 penalty, for ``"lbfgs"`` and ``"l2sgd"``.
    max_iter : int, default=100
    verbose : int, default=0
        Whether to print each iteration.

    Attributes
    ----------
    classes_ : array of shape (n_tags,)
        The tags, sorted.
    vocabulary_ : mapping
        The training words.

    Examples
    --------
    >>> X = [["el", "canto"], ["yo", "canto"]]
    >>> y = [["DET", "NOUN"], ["PRON", "VERB"]]
    >>> CRFTagger().fit(X, y).predict([["yo", "bailo"]])
    [['PRON', 'VERB']]
    """

    def __init__(
        self,
        *,
        features: FeatureFunction | None = None,
        algorithm: str = "lbfgs",
        c1: float = _C1,
        c2: float = _C2,
        max_iter: int = 100,
        verbose: int = 0,
    ):
        self.features = features
        self.algorithm = algorithm
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights. The time grows with the tokens and with the square of the tags,
        of which there may be 4,000.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        """
        options = self._training_options()
        words, tags, tagset, _ = read_tagged_corpus(X, y)
        vocabulary, names = Vocabulary(), Vocabulary()
        ids = vocabulary.add(words)
        sentences = split_labels(vocabulary.tokens, ids, words.offsets)
        features = feature_matrix(sentences, self.features, names.add)
        if not len(names):
            raise ValueError("features gave only empty dicts. Give the tokens some feature.")
        weights, transitions = train(features, tags, words.offsets, len(tagset), **options)
        used = np.flatnonzero(np.diff(weights.indptr))
        self._set_model(self.features, names.select(used), weights[used], transitions)
        self._state = Labels(vocabulary, tagset)
        return self

    def _training_options(self) -> dict[str, Any]:
        if not (self.features is None or callable(self.features)):
            raise ValueError(
                "features must be None or a function from a sentence to one dict for each token, "
                f"not {self.features!r}."
            )
        check_choice("algorithm", self.algorithm, _PENALTIES)
        check_number("max_iter", self.max_iter, 1, 2**31 - 1, integer=True)
        options = {"algorithm": self.algorithm, "max_iterations": int(self.max_iter)}
        for name, value, default in ("c1", self.c1, _C1), ("c2", self.c2, _C2):
            check_number(name, value)
            if name in _PENALTIES[self.algorithm]:
                options[name] = float(value)
            elif value != default:
                warn_unused(name, f"with algorithm={self.algorithm!r}")
        if self.algorithm == "l2sgd" and not self.c2:
            raise ValueError("algorithm='l2sgd' needs c2 above 0. Raise it, or use 'lbfgs'.")
        return {**options, "verbose": bool(self.verbose)}

    def _set_model(
        self,
        function: FeatureFunction | None,
        names: Vocabulary,
        weights: csr_array,
        transitions: np.ndarray,
    ) -> None:
        self._function, self._names = function, names
        self._weights, self._transitions = weights, transitions

    def _decode(
        self,
        corpus: Corpus,
        decode: Callable[[np.ndarray, np.ndarray], np.ndarray],
        out: np.ndarray,
    ) -> np.ndarray:
        """Fill ``out`` with ``decode(scores, offsets)``, for a bounded batch at a time."""
        tokens = tokens_of(corpus.text[: corpus.starts[-1]].tobytes())
        size = _SCORES_AT_ONCE // len(self.classes_)
        cuts = np.searchsorted(corpus.offsets, range(0, corpus.n_tokens, size), "right") - 1
        for first, stop in pairwise([*dict.fromkeys(cuts.tolist()), corpus.n_sentences]):
            offsets = corpus.offsets[first : stop + 1]
            sentences = [tokens[a:b] for a, b in pairwise(offsets.tolist())]
            features = feature_matrix(sentences, self._function, self._names.lookup, first)
            features.resize(features.shape[0], len(self._names))
            scores = (features @ self._weights).toarray()
            out[offsets[0] : offsets[-1]] = decode(scores, offsets - offsets[0])
        return out

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            return viterbi(scores, self._transitions, offsets)

        return self._decode(corpus, decode, np.empty(corpus.n_tokens, np.int32))

    def _posteriors(self, corpus: Corpus) -> np.ndarray:
        transitions = _factors(self._transitions, axis=None)

        def decode(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            products = forward_backward(_factors(scores, axis=1), transitions, offsets)
            return products / products.sum(axis=1, keepdims=True)

        return self._decode(corpus, decode, np.empty((corpus.n_tokens, len(self.classes_))))

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        weights = self._weights.tocoo()
        rows, tag_ids = np.array(weights.coords, np.int32)
        return {
            "words": self.vocabulary_.to_bytes(),
            "tags": self._tagset.to_bytes(),
            "features": self._function,  # None, or a function, which save refuses.
            "feature_names": self._names.to_bytes(),
            "transitions": self._transitions,
            **Entries(rows, tag_ids, weights.data)._asdict(),
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        names, tagset = stored_vocabulary(state, "feature_names"), stored_tagset(state)
        shape = len(names), len(tagset)
        weights = stored_entries(state, *shape, low=-LARGEST).as_table(*shape)
        square = len(tagset), len(tagset)
        transitions = check_stored(state, "transitions", np.float64, square, -LARGEST, LARGEST)
        words = stored_vocabulary(state, "words")
        self._set_model(None, names, weights, transitions)
        self._state = Labels(words, tagset)


def _factors(scores: np.ndarray, axis: int | None) -> np.ndarray:
    """Exponentiate scores, scaled so that the largest along ``axis`` is 1."""
    return np.exp((scores - scores.max(axis, keepdims=True)).clip(_LOWEST_SCORE))
