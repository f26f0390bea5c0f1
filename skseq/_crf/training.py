"""From tagged sentences to a model, whichever solver finds the weights."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Vocabulary, offsets_of
from skseq._crf.blocks import Block
from skseq._crf.counted import Solver, Tables, TrainingSet, blended
from skseq._crf.model import CRFModel, Weights
from skseq._crf.span_ends import are_worth_marking, states_of_tokens, tags_of_states
from skseq._spans import count_pairs
from skseq._tagger import TaggedCorpus, Tokens
from skseq._tagger.dependence import Events, caution_for, is_like_text
from skseq._tagger.labels import UNLABELLED

Sentences = list[Sequence[Any]]

# Training holds several tables of tags × tags, and CRFsuite crashes when an allocation fails.
MAX_TAGS = 4000
# What a guessed tag counts for, and about how many are guessed. More would add little.
_GUESS_WEIGHT, _MOST_GUESSES = 0.3, 200_000


class Trainer(NamedTuple):
    """What `CRFTagger` has settled before any weight is learned."""

    blocks: tuple[Block, ...]
    scheme: str | None
    solve: Solver
    is_ours: bool  # CRFsuite is the outside reference, so it gets the tags just as they are.

    def train(self, sentences: Sentences, corpus: TaggedCorpus) -> CRFModel:
        """Learn from the labelled tokens. One that has no tag still serves as a neighbour."""
        if corpus.has_gaps:
            corpus = corpus.select(_count_by_sentence(corpus, corpus.tags != UNLABELLED) > 0)
        runs, names, words = corpus.labelled_runs(), Vocabulary(), Vocabulary()
        features = self._feature_matrix(_only(sentences, corpus), names)
        if corpus.has_gaps:
            features = features[corpus.tags != UNLABELLED]
        word_ids = words.add(runs.words)

        tags, offsets = runs.tagset, runs.words.offsets
        states, n_states = runs.tags, len(tags)
        has_ends = self.is_ours and self.scheme == "bio" and 2 * n_states <= MAX_TAGS
        # Beside a gap, nothing says whether a span has ended.
        has_ends = has_ends and not corpus.has_gaps and are_worth_marking(tags, states)
        if has_ends:
            states, n_states = states_of_tokens(tags, states, offsets), len(tags_of_states(tags))
        data = TrainingSet(features, states, offsets, n_states, runs.weights)
        if self.is_ours:
            table, transitions = self._solve_with_care(data, word_ids, names)
        else:
            table, transitions = self.solve(data)
        used = np.flatnonzero(np.diff(table.indptr))
        weights = Weights(names.select(used), table[used], transitions)
        return CRFModel(words, tags, self.blocks, weights, self.scheme, has_ends)

    def self_train(self, sentences: Sentences, corpus: TaggedCorpus) -> CRFModel:
        """Let a first model fill in the missing tags, and learn again with those counting less."""
        corpus = corpus.bridged()
        first_model = self.train(sentences, corpus)
        lengths = np.diff(corpus.words.offsets)
        n_missing = _count_by_sentence(corpus, corpus.tags == UNLABELLED)
        step = max(round(n_missing.sum() / _MOST_GUESSES), 1)
        keep = (n_missing < lengths) | ((np.arange(len(lengths)) % step == 0) & (lengths > 0))
        corpus = corpus.select(keep)
        tokens = Tokens([sentences[n] for n in corpus.numbers.tolist()], corpus.words)
        weights = corpus.weights * (1 - (1 - _GUESS_WEIGHT) * n_missing[keep] / lengths[keep])
        filled = corpus._replace(
            tags=first_model.best_tags(tokens, None, corpus.tags), weights=weights
        )
        return self.train(sentences, filled)

    def _solve_with_care(
        self, data: TrainingSet, word_ids: np.ndarray, names: Vocabulary
    ) -> Tables:
        """Text needs the solver alone. Other data may be better served by counting."""
        caution = caution_for(count_pairs(data.tags, data.offsets, data.n_tags))
        before = np.roll(word_ids, 1), np.roll(data.tags, 1)
        events = Events(word_ids, data.tags, *before, np.ones(len(word_ids)))
        if is_like_text(events, caution):
            return self.solve(data)
        is_countable = [any(block.is_countable(name) for block in self.blocks) for name in names]
        return blended(data, np.flatnonzero(is_countable), partial(self.solve, caution=caution))

    def _feature_matrix(self, tokens: Tokens, names: Vocabulary) -> csr_array:
        """Return tokens × features, and add the features to ``names``."""
        found = [block.finder(tokens, names.add)(0, len(tokens.sentences)) for block in self.blocks]
        features, *others = (each.matrix(len(names)) for each in found)
        if not features.data.any():
            raise ValueError("features gave only empty dicts or zeros. Give tokens some feature.")
        return sum(others, features)


def _count_by_sentence(corpus: TaggedCorpus, chosen: np.ndarray) -> np.ndarray:
    return np.diff(offsets_of(chosen)[corpus.words.offsets])


def _only(sentences: Sentences, corpus: TaggedCorpus) -> Tokens:
    """Empty the sentences that the corpus lacks. The others keep their numbers, for messages."""
    if len(sentences) == len(corpus.numbers):
        return Tokens(sentences, corpus.words)
    lengths = np.zeros(len(sentences), np.int64)
    lengths[corpus.numbers] = np.diff(corpus.words.offsets)
    kept = [tokens if length else [] for tokens, length in zip(sentences, lengths)]
    return Tokens(kept, corpus.words._replace(offsets=offsets_of(lengths)))
