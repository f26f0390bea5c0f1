"""Learning the spelling model from the rare words, which unknown words resemble most."""

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import by_entry
from skseq._corpus import Corpus
from skseq._hmm.settings import SpellingRecipe
from skseq._hmm.spelling import features, regression
from skseq._hmm.spelling.model import SpellingModel


def learn_spelling(
    recipe: SpellingRecipe,
    words: Corpus,
    counts: csr_array,
    is_initial: np.ndarray,
    kept_tag: int = -1,
    is_cut: np.ndarray | None = None,
) -> tuple[SpellingModel, np.ndarray]:
    """Return the model, and the share of each tag among the rare words.

    Parameters
    ----------
    recipe : SpellingRecipe
    words : Corpus
        The vocabulary.
    counts : sparse array of words × tags
    is_initial : array of bool
        Whether each word mostly opens a sentence, where a capital says little.
    kept_tag : int
        A tag that every guess must include, or -1.
    is_cut : array of bool, optional
        The words that ``min_count`` cuts. They are examples, but the model does not list them.
    """
    totals = counts.sum(axis=1)
    seen = np.flatnonzero((totals > 0) & (totals >= min(recipe.least_count, totals.max())))
    listed = seen if is_cut is None or recipe.lists_cut_words else seen[~is_cut[seen]]
    relatives = _list_relatives(words, listed[np.argsort(-totals[listed], kind="stable")], counts)

    rare = seen[totals[seen] <= max(recipe.rare_count, np.median(totals[seen]))]
    # Multiplying by the golden ratio shuffles alike in every version of NumPy.
    rare = rare[np.argsort(rare * 0x9E3779B9 & 0xFFFFFFFF)][: recipe.most_examples]
    shares = counts[rare]
    shares.data /= by_entry(shares, totals[rare])
    prior = shares.sum(axis=0) / len(rare)

    commonest = np.argsort(-prior, kind="stable")[: recipe.most_tags]
    tags = np.union1d(commonest[prior[commonest] > 0], [kept_tag])
    tags = tags[tags >= 0].astype(np.int32)
    if len(tags) < len(prior):
        shares = shares[:, tags]
    covered = shares.sum(axis=1)
    if not covered.all():
        rare, shares, covered = rare[covered > 0], shares[covered > 0], covered[covered > 0]
    shares.data /= by_entry(shares, covered)

    keys, _ = features.describe_tokens(relatives, recipe.classes, words, rare, is_initial[rare])
    if recipe.min_count > 1:
        keys = _without_rare(keys, totals[rare], recipe.min_count)
    feature_rows, weights = _fit_weights(recipe, keys, shares)
    kept_column = int(np.searchsorted(tags, kept_tag)) if kept_tag >= 0 else -1
    limits = kept_column, recipe.least_odds, recipe.most_guesses
    return SpellingModel(relatives, feature_rows, weights, tags, *limits, recipe.classes), prior


def _list_relatives(words: Corpus, commonest_first: np.ndarray, counts: csr_array) -> np.ndarray:
    relatives = _hash_table(5 * len(commonest_first))
    spellings = features.character_table(), words.text, words.starts
    features.index_relatives(*spellings, commonest_first, _usual_tags(counts), relatives)
    return relatives


def _without_rare(keys: np.ndarray, word_counts: np.ndarray, min_count: int) -> np.ndarray:
    """Keep in each word's row the features that so many tokens have. A zero ends a row."""
    ids = np.unique(keys.ravel(), return_inverse=True)[1]
    is_rare = np.bincount(ids, word_counts.repeat(keys.shape[1]))[ids] < min_count
    kept = np.where(is_rare.reshape(keys.shape), np.uint64(0), keys)
    return np.take_along_axis(kept, np.argsort(kept == 0, axis=1, kind="stable"), axis=1)


def _fit_weights(
    recipe: SpellingRecipe, keys: np.ndarray, shares: csr_array
) -> tuple[np.ndarray, np.ndarray]:
    n_features = len(keys)
    while True:  # Until the hash table proves large enough.
        feature_rows = _hash_table(3 * n_features)
        rows, n_features = features.number_features(keys, feature_rows, True)
        if 2 * n_features < len(feature_rows):
            break
    weights = np.zeros((n_features + 1, shares.shape[1]), np.float32)
    fewest, most = recipe.epochs
    n_epochs = min(max(round(recipe.steps / len(keys)), fewest), most)
    starts, columns = (ids.astype(np.int32, copy=False) for ids in (shares.indptr, shares.indices))
    regression.train(
        weights, rows, starts, columns, shares.data, n_epochs, recipe.learning_rate, recipe.inertia
    )
    return feature_rows, weights


def _hash_table(n_keys: int) -> np.ndarray:
    return np.zeros((1 << (3 * n_keys // 2 + 1).bit_length(), 2), np.uint32)


def _usual_tags(counts: csr_array) -> np.ndarray:
    """Each row's last largest column. SciPy's ``argmax`` loops over rows in Python."""
    filled = np.flatnonzero(np.diff(counts.indptr))
    largest, tags = np.zeros(counts.shape[0]), np.zeros(counts.shape[0], np.int32)
    largest[filled] = np.maximum.reduceat(counts.data, counts.indptr[filled])
    is_largest = counts.data == by_entry(counts, largest)
    tags[filled] = np.maximum.reduceat(counts.indices * is_largest, counts.indptr[filled])
    return tags
