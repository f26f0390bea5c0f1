"""From sentences to ids and offsets, and from flat arrays back to ragged results.

Read ``corpus`` first: it checks sentences and lays their tokens end to end. ``vocabulary`` turns
those tokens into ids, and ``ragged`` cuts a flat result into one row for each sentence.
``columns`` reads tokens that are tuples or dicts.
"""

from skseq._corpus.columns import column_names, read_column, read_words
from skseq._corpus.corpus import (
    Corpus,
    Token,
    as_sentences,
    corpus_of,
    each_sentence,
    read_corpus,
    read_tokens,
    text_of,
    tokens_of,
)
from skseq._corpus.kernels import UNKNOWN
from skseq._corpus.ragged import Ragged, gc_paused, offsets_of, ranges, split_arrays, split_labels
from skseq._corpus.vocabulary import Vocabulary, sorted_vocabulary

__all__ = [
    "UNKNOWN",
    "Corpus",
    "Ragged",
    "Token",
    "Vocabulary",
    "as_sentences",
    "column_names",
    "corpus_of",
    "each_sentence",
    "gc_paused",
    "offsets_of",
    "ranges",
    "read_column",
    "read_corpus",
    "read_tokens",
    "read_words",
    "sorted_vocabulary",
    "split_arrays",
    "split_labels",
    "text_of",
    "tokens_of",
]
