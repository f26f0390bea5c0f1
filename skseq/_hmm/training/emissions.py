"""P(word | tag), by add-k or with the help of the spelling model."""

import numpy as np
from scipy.sparse import csr_array

from skseq._arrays import by_entry, divide, with_unknown_row, with_values
from skseq._corpus import Corpus
from skseq._hmm.settings import SpellingRecipe
from skseq._hmm.spelling.features import BOUNDARY_SHAPE, N_SHAPES
from skseq._hmm.spelling.model import SpellingModel
from skseq._hmm.spelling.training import learn_spelling
from skseq._hmm.tables import BOUNDARY, EmissionTable
from skseq._tagger.dependence import prior_weights


def add_k_emissions(counts: EmissionTable, k: float) -> EmissionTable:
    """P(word | tag) = (c(word, tag) + k) / (c(tag) + k · the words that the tag may emit)."""
    is_seen = np.bincount(counts.tags, counts.probabilities, len(counts.floor)) > 0
    added = np.where(is_seen, k, 1.0)  # A tag never seen is uniform, even if k is 0.
    added[BOUNDARY] = 0
    smoothed = counts.probabilities + added.take(counts.tags)
    return normalised(counts._replace(probabilities=smoothed, floor=added))


def normalised(counts: EmissionTable) -> EmissionTable:
    """Turn a table that holds counts into one of probabilities."""
    size = len(counts.floor)
    open_tags = counts.tags[counts.is_open.repeat(np.diff(counts.starts))]
    n_floored = counts.is_open.sum() - np.bincount(open_tags, minlength=size)
    totals = np.bincount(counts.tags, counts.probabilities, size) + counts.floor * n_floored
    # A tag with nothing counted has only the unknown word to emit.
    floor = divide(counts.floor, totals, otherwise=1)
    totals[totals == 0] = 1
    return counts._replace(
        probabilities=counts.probabilities / totals.take(counts.tags), floor=floor
    )


def spelled_emissions(
    recipe: SpellingRecipe,
    words: Corpus,
    counts: csr_array,
    is_initial: np.ndarray,
    kept_tag: int,
    is_cut: np.ndarray,
    dictionary: csr_array,
) -> tuple[SpellingModel, csr_array, np.ndarray, np.ndarray]:
    """Learn the spelling model, and smooth counts of words × tags with it.

    Returns the model, the smoothed counts, each word's shape, and the unknown word's counts.
    """
    spelling, prior = learn_spelling(recipe, words, counts, is_initial, kept_tag, is_cut)
    guesses, shapes = spelling.guess_vocabulary(words, is_initial, counts.shape[1])
    blended = narrowed(_blend(recipe, counts, guesses, kept_tag), dictionary, recipe.listed_count)
    return spelling, blended, shapes, _unknown_counts(recipe, counts, shapes, is_cut, prior)


def alphabet_emissions(
    recipe: SpellingRecipe, counts: csr_array, dictionary: csr_array
) -> EmissionTable:
    """P(symbol | tag), where every tag emits an unknown symbol equally often.

    The least bias would add up over a stretch of unknown symbols, and make a run of its own.
    """
    every_tag = recipe._replace(least_known_odds=0, most_guesses=counts.shape[1])
    blended = _blend(every_tag, counts, csr_array(counts.shape), -1)
    blended = narrowed(blended, dictionary, recipe.listed_count)
    unknown = 0.5 * blended.sum(axis=0) / blended.sum()
    return normalised(EmissionTable.from_rows(with_unknown_row(blended), unknown))


def _blend(
    recipe: SpellingRecipe, counts: csr_array, guesses: csr_array, kept_tag: int
) -> csr_array:
    """Share each word's count between its own tags and those that its spelling suggests.

    c'(word, tag) = n · (c(word, tag) + α · P(tag | spelling) + m · P(tag)) / (n + α + m)

    Here n is c(word). For text, m is 0.
    """
    n = np.maximum(counts.sum(axis=1), 0)
    n[n == 0] = 1  # A word that only the tag dictionary knows.
    guesses = recipe.guess_weight * guesses
    if recipe.has_prior:
        shares = counts.sum(axis=0) / counts.sum()
        shares[np.argsort(-shares, kind="stable")[recipe.most_guesses :]] = 0
        guesses += csr_array(prior_weights(counts)[:, None]) @ csr_array([shares])
        guesses.sort_indices()
    weighted = guesses.data
    least = recipe.least_known_odds * by_entry(guesses, counts.max(axis=1).toarray().ravel())
    likely = with_values(guesses, weighted * ((weighted >= least) | (guesses.indices == kept_tag)))
    blended = counts + likely
    return with_values(blended, blended.data * by_entry(blended, divide(n, blended.sum(axis=1))))


def _unknown_counts(
    recipe: SpellingRecipe,
    counts: csr_array,
    shapes: np.ndarray,
    is_cut: np.ndarray,
    prior: np.ndarray,
) -> np.ndarray:
    """How often an unknown word is expected, as shapes × tags.

    After Good (1953), that is as often as the words seen once, with those cut by
    ``min_count``, and half a word more so that no shape is impossible.
    """
    n_tags = counts.shape[1]
    totals = counts.sum(axis=1)
    stands_in = by_entry(counts, is_cut | (totals <= 1) & (totals >= recipe.least_count))
    cells = by_entry(counts, shapes.astype(np.int64)) * n_tags + counts.indices
    table = np.bincount(cells, counts.data * stands_in, N_SHAPES * n_tags).reshape(-1, n_tags)
    spread = (prior + 1e-3 / n_tags) * (np.arange(N_SHAPES) != BOUNDARY_SHAPE)[:, None]
    return table + 0.5 * spread / spread.sum()


def narrowed(counts: csr_array, dictionary: csr_array, added: float) -> csr_array:
    """Give each listed word an entry for each of its listed tags, plus ``added``, and no other."""
    if not dictionary.nnz:
        return counts
    is_unlisted = np.diff(dictionary.indptr) == 0
    entries = with_values(counts, counts.data * by_entry(counts, is_unlisted)) + dictionary
    rows = by_entry(entries, np.arange(len(is_unlisted)))
    return with_values(entries, counts[rows, entries.indices] + added * ~is_unlisted[rows])
