"""Sentences and their tags, checked and numbered for a tagger."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Vocabulary,
    as_sentences,
    column_names,
    corpus_of,
    read_words,
    sorted_vocabulary,
)
from skseq._native.threads import in_threads
from skseq._spans import count_pairs
from skseq._tagger.dependence import bridged
from skseq._tagger.labels import UNLABELLED, Rows, as_rows, read_labels, runs_of
from skseq._validation import check_sample_weight, check_tag_count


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

    def with_tagset(self, tagset: Vocabulary) -> TaggedCorpus:
        """The same tags, numbered by a tag set that has them all."""
        # The last two items are what the negative ids pick, so that they stay as they are.
        new_ids = np.array([*tagset.lookup(self.tagset.as_corpus()), UNLABELLED, UNKNOWN], np.int32)
        return self._replace(tags=new_ids.take(self.tags), tagset=tagset)

    def select(self, keep: np.ndarray) -> TaggedCorpus:
        """The sentences for which ``keep`` is true."""
        tags = self.tags[keep.repeat(np.diff(self.words.offsets))]
        return TaggedCorpus(
            self.words.select(keep), tags, self.tagset, self.weights[keep], self.numbers[keep]
        )

    def bridged(self) -> TaggedCorpus:
        """The same, with tags for the gaps that lie inside long runs."""
        return self._replace(tags=bridged(self.tags, self.words.offsets)) if self.has_gaps else self

    def labelled_runs(self) -> TaggedCorpus:
        """The labelled tokens alone, with each unbroken run of them as a sentence."""
        if not self.has_gaps:
            return self
        tokens = self.tags != UNLABELLED
        offsets, sentences = runs_of(tokens, self.words.offsets)
        words = corpus_of(self.words.spellings(np.flatnonzero(tokens)))._replace(offsets=offsets)
        return TaggedCorpus(
            words, self.tags[tokens], self.tagset, self.weights[sentences], self.numbers[sentences]
        )

    def tag_pairs(self) -> Any:
        """How often each tag follows each, as `count_pairs` has it. A gap is in no pair."""
        return count_pairs(self.tags, self.words.offsets, len(self.tagset))


class Tokens(NamedTuple):
    """Sentences as they were given, for a tagger that reads more than their ``words``."""

    sentences: list[Sequence[Any]]
    words: Corpus

    @classmethod
    def read(cls, X: Any, known: Vocabulary | None = None) -> Tokens:
        sentences = as_sentences(X)
        words = read_words(sentences)
        return cls(sentences, words if known is None else known.respelled(words))

    @property
    def offsets(self) -> np.ndarray:
        return self.words.offsets

    def in_batches(self, task: Callable[[int, int], None], size: int, n_jobs: int | None) -> None:
        """Call ``task(first, stop)`` for non-empty runs of sentences of about ``size`` tokens."""
        n_tokens = self.words.n_tokens
        if n_jobs not in (None, 1):  # Each thread needs a batch.
            size = min(size, n_tokens // effective_n_jobs(n_jobs) + 1)
        if n_tokens <= size:
            return task(0, len(self.sentences)) if n_tokens else None
        firsts = self.offsets.searchsorted(range(0, n_tokens, size), "right") - 1
        cuts = [*dict.fromkeys(firsts.tolist()), len(self.sentences)]

        def run(first: int, stop: int) -> None:
            for batch in range(first, stop):
                task(cuts[batch], cuts[batch + 1])

        in_threads(run, self.offsets[cuts], n_jobs)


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
    seen = Vocabulary()
    tag_ids = read_labels(y, words.offsets, seen.add)
    if not len(known_tags):  # In a small later batch, a column may equal the tags by chance.
        refuse_tags_as_a_column(sentences, y)
    weights = check_sample_weight(sample_weight, words.n_sentences)
    extreme = np.flatnonzero((weights > 1e50) | (weights < 1e-50) & (weights > 0))
    if len(extreme):
        raise ValueError(
            f"sample_weight is {weights[extreme[0]]} for sentence {extreme[0]}. Weights are "
            "counts: give 0, or a number from 1e-50 to 1e50."
        )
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
