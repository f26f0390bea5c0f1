"""Word classes as features, which let a tagger learn from text that has no tags.

"Tuesday" may be missing from the tagged sentences. But untagged text shows it in the same places
as "Monday", so the two fall in one class, and the class's tag is learned from "Monday". See
Miller, Guinness and Zamanian (2004), "Name tagging with word clusters and discriminative training".
"""

from typing import Any, NamedTuple

import numpy as np

from skseq._clusters.exchange import count_bigrams, find_classes
from skseq._corpus import UNKNOWN, Corpus, Vocabulary, read_tokens, tokens_of
from skseq._persistence.checks import State, check_stored, stored_vocabulary

# Coarse classes are learned from few tags, and fine ones say more once there are enough.
_N_CLASSES = (30, 100, 300)
_TOKENS_PER_CLASS = 400  # With less text than this, a clustering is mostly noise.
_LEAST_COUNT = 3  # A word seen less often gets a class by luck, which misleads more than it helps.


class WordClasses(NamedTuple):
    """Lowercased words, and each one's class in up to three clusterings."""

    words: Vocabulary
    classes: np.ndarray

    def of(self, corpus: Corpus, tokens: np.ndarray) -> np.ndarray:
        """The classes of the tokens at these indices, a row for each, or ``UNKNOWN``."""
        ids = self.words.lookup(_lowercased(tokens_of(corpus.spellings(tokens))))
        rows = np.full((len(ids), self.classes.shape[1]), UNKNOWN, np.int32)
        rows[ids != UNKNOWN] = self.classes[ids[ids != UNKNOWN]]
        return rows

    def only(self, words: Vocabulary) -> WordClasses:
        """Forget the words that are not among these in any case."""
        ids = np.unique(self.words.lookup(_lowercased(words.tokens.tolist())))
        ids = ids[ids != UNKNOWN]
        return WordClasses(self.words.select(ids), self.classes[ids])


def learn_word_classes(corpus: Corpus) -> WordClasses | None:
    """Cluster the words that a text has often enough, unless it is too short for that."""
    sizes = [n for n in _N_CLASSES if n * _TOKENS_PER_CLASS <= corpus.n_tokens]
    types, lowercased = Vocabulary(), Vocabulary()
    type_ids = types.add(corpus)
    ids = lowercased.add(_lowercased(types.tokens.tolist()))[type_ids]
    is_kept = np.bincount(ids) >= _LEAST_COUNT
    if not sizes or not is_kept.any():
        return None
    new_ids = np.where(is_kept, is_kept.cumsum() - 1, UNKNOWN)
    bigrams = count_bigrams(new_ids[ids], corpus.offsets, int(is_kept.sum()))
    classes = np.column_stack([find_classes(bigrams, n) for n in sizes])
    return WordClasses(lowercased.select(np.flatnonzero(is_kept)), classes)


def _lowercased(words: list[Any]) -> Corpus:
    return read_tokens([word.lower() if isinstance(word, str) else word for word in words])


def word_classes_state(classes: WordClasses | None) -> dict[str, Any]:
    if classes is None:
        return {}
    return {"class_words": classes.words.to_bytes(), "word_classes": classes.classes}


def stored_word_classes(state: State) -> WordClasses | None:
    if "class_words" not in state:
        return None
    words = stored_vocabulary(state, "class_words")
    classes = check_stored(state, "word_classes", np.int32, (len(words), None), 0)
    if not 1 <= classes.shape[1] <= 3:  # The spelling model has room for three more features.
        raise ValueError("its 'word_classes' have too few or too many clusterings")
    return WordClasses(words, classes)
