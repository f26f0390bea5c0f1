"""From sentences to ids and offsets, and from flat arrays back to ragged results."""

from skseq._corpus.corpus import (
    Corpus,
    Token,
    as_sentences,
    corpus_of,
    read_corpus,
    read_tokens,
    tokens_of,
)
from skseq._corpus.ragged import (
    Matrix,
    Ragged,
    gc_paused,
    offsets_of,
    ranges,
    split_arrays,
    split_labels,
)
from skseq._corpus.stored import stored_tagset, stored_vocabulary
from skseq._corpus.validation import (
    MAX_TAGS,
    check_choice,
    check_dense_size,
    check_lambdas,
    check_n_jobs,
    check_number,
    check_parallel,
    check_sample_weight,
    check_stored,
    check_tag_count,
    warn_unused,
)
from skseq._corpus.vocabulary import UNKNOWN, Vocabulary, sorted_vocabulary

__all__ = [
    "MAX_TAGS",
    "UNKNOWN",
    "Corpus",
    "Matrix",
    "Ragged",
    "Token",
    "Vocabulary",
    "as_sentences",
    "check_choice",
    "check_dense_size",
    "check_lambdas",
    "check_n_jobs",
    "check_number",
    "check_parallel",
    "check_sample_weight",
    "check_stored",
    "check_tag_count",
    "corpus_of",
    "gc_paused",
    "offsets_of",
    "ranges",
    "read_corpus",
    "read_tokens",
    "sorted_vocabulary",
    "split_arrays",
    "split_labels",
    "stored_tagset",
    "stored_vocabulary",
    "tokens_of",
    "warn_unused",
]
