r"""Writing tables as an ARPA file, in the strict form that every toolkit reads.

A line has an n-gram's log10 probability, its words and, if it can be a history, its log10 weight:

    \data\
    ngram 1=3
    ngram 2=1

    \1-grams:
    -99     <s>     -0.3
    -0.3    </s>    0
    -0.3    hola    0

    \2-grams:
    -0.125  <s> hola

    \end\
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skseq._corpus import Corpus, Vocabulary, read_tokens
from skseq._io.files import atomic_write
from skseq._ngram.arpa.kernels import NUMBER_WIDTH, write_ngrams
from skseq._ngram.arpa.spaces import UNWRITABLE, escaped, unescaped
from skseq._ngram.markers import UNK
from skseq._ngram.querying.tables import BackoffTables

# The format's way to write the logarithm of zero.
LOG_ZERO = -99.0
_LINES_PER_BLOCK = 1 << 14


def write_arpa(tables: BackoffTables, path: Any) -> None:
    spellings = _spellings(tables.vocabulary.symbols)
    with atomic_write(path) as file:
        for block in _blocks(tables, spellings):
            file.write(block)


def _spellings(symbols: Vocabulary) -> Corpus:
    """The words as text, if each will read back as one word and as no other."""
    words = list(map(str, symbols))
    text = "".join(words)
    if "" in words or "<U+" in text or UNWRITABLE.search(text):
        for word in words:
            if not word or UNWRITABLE.search(escaped(word)) or unescaped(word) != word:
                raise ValueError(
                    f"The token {word!r} cannot go in an ARPA file, where words are non-empty text "
                    "with spaces between them, and <U+0020> means a space. Respell it before "
                    "fitting (a space as '_', say), or store the model with skseq.save."
                )
        if UNWRITABLE.search(text):
            words = list(map(escaped, words))
    if len(set(words)) < len(words):
        raise ValueError(
            "An integer token and a string are spelt alike, so an ARPA file could not tell them "
            "apart. Use tokens of one type, or store the model with skseq.save."
        )
    return read_tokens(words)


def _blocks(tables: BackoffTables, spellings: Corpus) -> Iterator[Any]:
    trie, is_closed = tables.trie, not tables.vocabulary.is_open
    orders = range(1, trie.order + 1)
    sizes = [trie.size(n) for n in orders]
    if is_closed:
        sizes[0] -= 1  # There is no line for <unk>.
    if trie.order == 1:
        sizes.append(0)  # KenLM refuses a file that has no section for bigrams.
    header = "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))
    yield f"\\data\\\n{header}".encode()

    widths = np.diff(spellings.starts)
    for n in orders:
        yield f"\n\\{n}-grams:\n".encode()
        columns = trie.ngrams(n), tables.probs[trie.nodes(n)], tables.weights[trie.nodes(n)]
        if is_closed and n == 1:
            columns = tuple(column[np.arange(len(column)) != UNK] for column in columns)
        for first in range(0, len(columns[0]), _LINES_PER_BLOCK):
            ngrams, probs, weights = (
                column[first : first + _LINES_PER_BLOCK] for column in columns
            )
            out = np.empty(widths.take(ngrams).sum() + 2 * NUMBER_WIDTH * len(ngrams), np.uint8)
            words = spellings.text, spellings.starts
            yield out[: write_ngrams(_log10(probs), ngrams, _log10(weights), *words, out)].data
    if trie.order == 1:
        yield b"\n\\2-grams:\n"
    yield b"\n\\end\\\n"


def _log10(values: np.ndarray) -> np.ndarray:
    return np.log10(values, out=np.full(len(values), LOG_ZERO), where=values > 0)
