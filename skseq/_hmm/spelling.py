"""P(tag | spelling), learned from the rare words, which unknown words resemble most."""

import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Corpus
from skseq._hmm import spelling_features, spelling_regression
from skseq._hmm.spelling_features import CAPITAL, DIGIT, LOWER, OTHER

# A guess that is under this share of a word's best is not worth a place in the lattice.
_LEAST_ODDS = 0.005
_RARE_COUNT = 40
# These two bound the model's size, however many words and tags there are.
_MAX_EXAMPLES = 60_000
_MAX_TAGS = 256
# Few examples need more passes to be learned.
_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 65_000, 2, 5
_LEARNING_RATE, _INERTIA = 0.5, 4.0


class Guesses(NamedTuple):
    """For each of some words, a sparse row of values by tag, and the word's shape."""

    starts: np.ndarray
    tags: np.ndarray
    values: np.ndarray
    shapes: np.ndarray


class Speller:
    """A logistic regression from a word's spelling to its tag.

    Parameters
    ----------
    words : Corpus
        The vocabulary.
    counts : sparse array of words × tags
    is_initial : array of bool
        Whether each word mostly opens a sentence, where a capital says little.
    kept_tag : int
        A tag that every guess must include, or -1.
    """

    def __init__(
        self, words: Corpus, counts: csr_array, is_initial: np.ndarray, kept_tag: int = -1
    ) -> None:
        totals = counts.sum(axis=1)
        seen = np.flatnonzero(totals)
        self.relatives = _hash_table(5 * len(seen))
        commonest_first = seen[np.argsort(-totals[seen], kind="stable")]
        spelling_features.index_relatives(
            _characters(),
            words.text,
            words.starts,
            commonest_first,
            _usual_tags(counts),
            self.relatives,
        )

        rare = seen[totals[seen] <= max(_RARE_COUNT, np.median(totals[seen]))]
        # Multiplying by the golden ratio shuffles alike in every version of NumPy.
        rare = rare[np.argsort(rare * 0x9E3779B9 & 0xFFFFFFFF)][:_MAX_EXAMPLES]
        shares = counts[rare]
        shares.data = shares.data / totals[rare].repeat(np.diff(shares.indptr))
        self.prior = shares.sum(axis=0) / len(rare)

        commonest = np.argsort(-self.prior, kind="stable")[:_MAX_TAGS]
        tags = np.union1d(commonest[self.prior[commonest] > 0], [kept_tag])
        self.tags = tags[tags >= 0].astype(np.int32)
        self.kept_column = int(np.searchsorted(self.tags, kept_tag)) if kept_tag >= 0 else -1
        shares = shares[:, self.tags]
        covered = shares.sum(axis=1)
        rare, shares, covered = rare[covered > 0], shares[covered > 0], covered[covered > 0]
        shares.data /= covered.repeat(np.diff(shares.indptr))
        self._train(self._describe(words, rare, is_initial[rare])[0], shares)

    def guess(
        self,
        corpus: Corpus,
        tokens: np.ndarray,
        is_initial: np.ndarray,
        unknown: tuple[np.ndarray, np.ndarray],
    ) -> Guesses:
        """The likely tags of these tokens, with emissions from the ``unknown`` word's tables."""
        keys, shapes = self._describe(corpus, tokens, is_initial)
        features, _ = spelling_features.number_features(keys, self.features, False)
        rows = spelling_regression.guess(
            self.weights, self.tags, self.kept_column, _LEAST_ODDS, features, shapes, *unknown
        )
        return Guesses._make([*rows, shapes])

    def guess_vocabulary(
        self, words: Corpus, is_initial: np.ndarray
    ) -> tuple[csr_array, np.ndarray]:
        """P(tag | spelling) as words × tags, and each word's shape."""
        n_words, n_tags = words.n_tokens, len(self.prior)
        starts, tags, values, shapes = self.guess(
            words, np.arange(n_words), is_initial, (np.ones((0, 0)),) * 2
        )
        rows = values[: starts[-1]], tags[: starts[-1]], starts
        return csr_array(rows, (n_words, n_tags)), shapes

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib may hand over a read-only table, which the kernel that can also fill it rejects.
        vars(self).update(state, features=np.array(state["features"]))

    def _describe(
        self, corpus: Corpus, tokens: np.ndarray, is_initial: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        flags = is_initial.view(np.uint8)
        return spelling_features.describe(
            _characters(), self.relatives, corpus.text, corpus.starts, tokens, flags
        )

    def _train(self, keys: np.ndarray, shares: csr_array) -> None:
        n_features = len(keys)
        while True:
            self.features = _hash_table(3 * n_features)
            features, n_features = spelling_features.number_features(keys, self.features, True)
            if 2 * n_features < len(self.features):
                break
        self.weights = np.zeros((n_features + 1, len(self.tags)), np.float32)
        n_epochs = min(max(round(_STEPS / len(keys)), _MIN_EPOCHS), _MAX_EPOCHS)
        targets = shares.indptr.astype(np.int32), shares.indices.astype(np.int32), shares.data
        spelling_regression.train(
            self.weights, features, *targets, n_epochs, _LEARNING_RATE, _INERTIA
        )


def _hash_table(n_keys: int) -> np.ndarray:
    return np.zeros((1 << (3 * n_keys // 2 + 1).bit_length(), 2), np.uint32)


def _usual_tags(counts: csr_array) -> np.ndarray:
    """Each row's largest column; SciPy's ``argmax`` loops over rows in Python."""
    lengths = np.diff(counts.indptr)
    rows = np.arange(len(lengths)).repeat(lengths)
    largest = np.zeros(len(lengths))
    np.maximum.at(largest, rows, counts.data)
    tags = np.zeros(len(lengths), np.int32)
    is_largest = counts.data == largest[rows]
    np.maximum.at(tags, rows[is_largest], counts.indices[is_largest].astype(np.int32))
    return tags


@cache
def _characters() -> np.ndarray:
    """Each code point's lowercase form and kind, as ``lower << 3 | kind``.

    The table stops where ideographs begin, but for the punctuation and wide forms among them.
    """
    table = np.arange(0x10000, dtype=np.int32) << 3 | LOWER
    kinds = {"Lu": CAPITAL, "Lt": CAPITAL, "L": LOWER, "M": LOWER, "N": DIGIT}
    for code in *range(0x3040), *range(0xFE00, 0x10000):
        character = chr(code)
        category = unicodedata.category(character)
        kind = kinds.get(category, kinds.get(category[0], OTHER))
        table[code] = ord(character.lower()[0]) << 3 | kind
    return table
