"""From sentences to ids and offsets, and from flat arrays back to ragged results.

Read ``corpus`` first: it lays tokens end to end. ``sentences`` checks what users give and reads it
into that form. ``vocabulary`` turns the tokens into ids, and ``ragged`` cuts a flat result into one
row for each sentence. ``columns`` reads tokens that are tuples or dicts. ``arrow`` reads the
columns of data frames, and ``packed`` lets them pass for lists. ``normal_forms`` makes an
accent the same however it was typed.
"""

from skseq._corpus.arrow import read_arrow
from skseq._corpus.columns import column_names, read_column, read_words
from skseq._corpus.corpus import Corpus, Token, corpus_of, text_of, tokens_of
from skseq._corpus.kernels import UNKNOWN
from skseq._corpus.packed import PackedSentences, count_tokens, take_sentences
from skseq._corpus.ragged import Ragged, gc_paused, offsets_of, ranges, split_arrays, split_labels
from skseq._corpus.sentences import as_sentences, each_sentence, read_corpus, read_tokens
from skseq._corpus.vocabulary import Vocabulary, sorted_vocabulary

__all__ = [
    "UNKNOWN",
    "Corpus",
    "PackedSentences",
    "Ragged",
    "Token",
    "Vocabulary",
    "as_sentences",
    "column_names",
    "corpus_of",
    "count_tokens",
    "each_sentence",
    "gc_paused",
    "offsets_of",
    "ranges",
    "read_arrow",
    "read_column",
    "read_corpus",
    "read_tokens",
    "read_words",
    "sorted_vocabulary",
    "split_arrays",
    "split_labels",
    "take_sentences",
    "text_of",
    "tokens_of",
]
