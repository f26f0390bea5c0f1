"""One n-gram model for each class, over a shared vocabulary, in the room of the n-grams seen.

If every class listed every shared word, the size would be classes × vocabulary. But all the words
that a class never saw behave alike in its model: they have the same probability, and nothing
follows them. So a class lists its own words and, last, one unseen word that stands in for the
rest. Those others are "unlisted": they count among the outcomes, and have no node.

Pruning unigrams takes the unseen words out of a class's vocabulary altogether. Then nothing stands
in for them, and the class shares out its ``<unk>``, as a mixture's member does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary, corpus_of
from skseq._immutable import work_out
from skseq._ngram.ensemble.members import union_of
from skseq._ngram.markers import UNK, translation
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.settings import Settings
from skseq._ngram.training.counts import NGramCounts
from skseq._ngram.training.estimate import FittedNGrams
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.ready import get_ready


@dataclass(frozen=True, eq=False)
class ClassModels:
    vocabulary: ModelVocabulary
    models: tuple[FittedNGrams, ...]
    has_stand_ins: bool

    def probabilities(self, stream: np.ndarray) -> Iterator[np.ndarray]:
        """Each class's probability of each word in a stream of the shared ids."""
        distinct, places = np.unique(stream, return_inverse=True)
        words = corpus_of(self.vocabulary.spellings.spellings(distinct))
        for model in self.models:
            own = model.tables.vocabulary
            missing = len(own.symbols) - 1 if self.has_stand_ins else UNK
            ids = translation(words, own.symbols, missing).take(places)
            probs = model.tables.probabilities(ids)
            if not self.has_stand_ins:
                probs[ids == UNK] *= 1 / (self.vocabulary.n_seen - len(own.symbols) + 1)
                probs[stream == UNK] *= self.vocabulary.n_unknown
            yield probs

    def in_full(self) -> list[FittedNGrams]:
        """The same models with every shared word listed, as users are to see them."""
        if not self.has_stand_ins:
            return list(self.models)
        models, spelt = [], self.vocabulary.symbols.to_bytes()
        for model in self.models:
            if model.settings is None:
                models.append(FittedNGrams(ready_tables=_widened(model.tables, self.vocabulary)))
            else:  # It takes no room until it is used.
                settings = model.settings._replace(vocabulary=spelt, n_unlisted=0)
                models.append(replace(model, settings=settings, ready_tables=None))
        return models


@get_ready.register
def _get_classes_ready(classes: ClassModels) -> None:
    for model in classes.models:
        work_out(model, "tables")  # A classifier only scores, so it needs no more.


def smooth_classes(
    texts: Sequence[NGramCounts], symbols: Vocabulary, settings: Settings, n_jobs: int | None
) -> ClassModels:
    """Make a model of each class's counts, as if ``symbols`` were its ``vocabulary``."""
    shared = ModelVocabulary(symbols, settings.open_vocabulary)
    has_stand_ins = settings.prune[0] == 0
    models = []
    for counts in texts:
        ids = shared.lookup(counts.symbols.as_corpus())
        ids, n_unlisted = np.unique(ids[ids >= 0]), 0
        if has_stand_ins and len(ids) < len(symbols):
            first_unseen = np.count_nonzero(ids == np.arange(len(ids)))
            ids = np.append(ids, first_unseen)
            n_unlisted = len(symbols) - len(ids)
        own = settings._replace(vocabulary=shared.spellings.spellings(ids), n_unlisted=n_unlisted)
        models.append(FittedNGrams((counts,), own, n_jobs).smoothed())
    if not has_stand_ins:
        shared = replace(union_of([model.tables.vocabulary for model in models]), seen=None)
    return ClassModels(shared, tuple(models), has_stand_ins)


def _widened(tables: BackoffTables, shared: ModelVocabulary) -> BackoffTables:
    """The same tables over the shared ids, with a copy of the stand-in for each unseen word."""
    trie, own = tables.trie, tables.vocabulary
    own_ids = translation(shared.spellings, own.symbols, missing=len(own.symbols) - 1)
    longer = np.arange(trie.starts[2], len(trie.words))
    sources = np.concatenate([[0], own_ids + 1, longer])  # The node that each new node copies.
    starts = [0, 1, *(start + len(own_ids) - trie.n_words for start in trie.starts[2:])]
    histories = sources[: starts[-2]]

    shared_ids = translation(own.spellings, shared.symbols)
    words = np.concatenate([[0], np.arange(len(own_ids)), shared_ids[trie.words[longer]]])
    n_children = np.diff(trie.first)[histories]
    n_children[0] = len(own_ids)
    first = np.append(1, n_children).cumsum()
    arrays: dict[str, Any] = {}
    for names, nodes in (
        (("probs", "counts"), sources),
        (("weights", "score_sums", "short_probs", "short_weights"), histories),
    ):
        for name in names:
            if getattr(tables, name) is not None:
                arrays[name] = getattr(tables, name)[nodes]
    if first[-1] != len(words):
        raise ValueError("A class's model does not match the shared vocabulary. Fit it again.")
    wide = NGramTrie(words.astype(np.uint32), first.astype(np.uint32), starts)
    vocabulary = replace(own, symbols=shared.symbols)
    return replace(tables, vocabulary=vocabulary, trie=wide, ready_links=None, **arrays)
