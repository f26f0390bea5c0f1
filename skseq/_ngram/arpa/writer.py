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

Spaces divide the words, so those of a character model are spelled as ``<U+0020>``.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import regex
from numpy import uint64

from skseq._corpus import Corpus, Vocabulary, read_tokens
from skseq._io.files import atomic_write
from skseq._native.jit import helper, kernel
from skseq._ngram.markers import UNK
from skseq._ngram.querying.tables import BackoffTables

# The format's way to write the logarithm of zero.
LOG_ZERO = -99.0
_LINES_PER_BLOCK = 1 << 14
# Other whitespace, such as U+00A0, is a letter to KenLM, and is escaped only along with these.
_UNWRITABLE = re.compile(r"[ \t\r\n\0\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\s\0\ud800-\udfff]")
# An empty word, an integer, or anything else that could need one of the checks on spellings.
_UNUSUAL = re.compile(rb"[ \t\r\n\xfd-\xff]|\0\0|<U\+|\xed[\xa0-\xbf]")
_CHARACTER = regex.compile(r"\X")
_CODE = re.compile(r"<U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})>")
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DECIMALS = 7
# The most bytes that a log probability and the separator after it take.
_NUMBER_WIDTH = _DECIMALS + 6


def write_arpa(tables: BackoffTables, path: Any) -> None:
    spellings = writable_spellings(tables.vocabulary.symbols)
    with atomic_write(path) as file:
        for block in _blocks(tables, spellings):
            file.write(block)


def writable_spellings(symbols: Vocabulary) -> Corpus:
    """The words as text, if each will read back as one word and as no other."""
    if not _UNUSUAL.search(symbols.to_bytes()):
        return symbols.as_corpus()
    words = list(map(str, symbols))
    text = "".join(words)
    if "" in words or "<U+" in text or _UNWRITABLE.search(text):
        for word in words:
            if not word or _UNWRITABLE.search(escaped(word)) or unescaped(word) != word:
                raise ValueError(
                    f"The token {word!r} cannot go in an ARPA file, where words are non-empty text "
                    "with spaces between them, and <U+0020> means a space. Respell it before "
                    "fitting (a space as '_', say), or store the model with skseq.save."
                )
        if _UNWRITABLE.search(text):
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
        for first in range(0, trie.size(n), _LINES_PER_BLOCK):
            ngrams = trie.ngrams(n, slice(first, first + _LINES_PER_BLOCK))
            nodes = slice(trie.starts[n] + first, trie.starts[n] + first + len(ngrams))
            columns = ngrams, tables.probs[nodes], tables.weights[nodes]
            if is_closed and n == 1:
                columns = tuple(column[ngrams[: len(column), 0] != UNK] for column in columns)
            ngrams, probs, weights = columns
            out = np.empty(widths.take(ngrams).sum() + 2 * _NUMBER_WIDTH * len(ngrams), np.uint8)
            words = spellings.text, spellings.starts
            yield out[: write_ngrams(_log10(probs), ngrams, _log10(weights), *words, out)].data
    if trie.order == 1:
        yield b"\n\\2-grams:\n"
    yield b"\n\\end\\\n"


def _log10(values: np.ndarray) -> np.ndarray:
    return np.log10(values, out=np.full(len(values), LOG_ZERO), where=values > 0)


def escaped(token: str) -> str:
    """The code points of a space or the like. Other tokens stay as they are."""
    if _INVISIBLE.search(token) and _CHARACTER.fullmatch(token):
        return "".join(f"<U+{ord(letter):04X}>" for letter in token)
    return token


def unescaped(word: str) -> str:
    """Undo `escaped`, for exactly the words that it can write."""
    token = _CODE.sub(lambda match: chr(int(match[1], 16)), word)
    return token if token != word and escaped(token) == word else word


def with_spaces(symbols: Vocabulary) -> Vocabulary:
    """The symbols of a file, unescaped. One stays if the file has that character itself too."""
    if b"<U+" not in symbols.to_bytes():
        return symbols
    tokens = map(unescaped, symbols)
    return Vocabulary([word if token in symbols else token for word, token in zip(symbols, tokens)])


@helper
def _write_decimal(out: np.ndarray, size: int, value: float) -> int:
    """Write a number under 1000 without trailing zeros, and return where it stops."""
    digits = uint64(abs(value) * 10**_DECIMALS + 0.5)
    if value < 0 and digits:
        out[size] = _MINUS
        size += 1
    point = size + 1 + (digits >= 10 * 10**_DECIMALS) + (digits >= 100 * 10**_DECIMALS)
    stop = point + 1 + _DECIMALS
    for place in range(stop - 1, size - 1, -1):
        if place != point:
            out[uint64(place)] = uint64(_ZERO) + digits % uint64(10)
            digits //= uint64(10)
    out[point] = _POINT
    while out[stop - 1] == _ZERO:
        stop -= 1
    return point if stop == point + 1 else stop


@kernel
def write_ngrams(
    log_probs: np.ndarray,
    ngrams: np.ndarray,
    log_weights: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write a line for each n-gram, with its back-off weight if any. Returns the bytes used."""
    size = 0
    for i in range(len(ngrams)):
        size = _write_decimal(out, size, log_probs[i])
        for j in range(ngrams.shape[1]):
            out[size] = _SPACE if j else _TAB
            size += 1
            for place in range(starts[ngrams[i, j]], starts[ngrams[i, j] + 1] - 1):
                out[uint64(size)] = spellings[uint64(place)]
                size += 1
        if len(log_weights):
            out[size] = _TAB
            size = _write_decimal(out, size + 1, log_weights[i])
        out[size] = _NEWLINE
        size += 1
    return size
