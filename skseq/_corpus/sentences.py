"""Checking the sentences that users give, and reading them into a `Corpus`.

One ``str.join`` and a kernel over its bytes are several times faster than a dict lookup per token.
"""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, chain
from typing import Any

import numpy as np

from skseq._corpus.arrow import read_arrow
from skseq._corpus.corpus import PADDING, Corpus, corpus_of, spelling_of
from skseq._corpus.kernels import find_starts
from skseq._corpus.packed import PackedSentences
from skseq._corpus.ragged import gc_paused

_PLAIN_SENTENCES = frozenset({list, tuple})
_LAST_NULS = "\0" * PADDING
# NumPy takes a dtype sooner than a scalar type, which counts when there is only one sentence.
_BYTE, _INDEX = np.dtype(np.uint8), np.dtype(np.int64)
_SHAPE = "such as [['el', 'gato'], ['un', 'perro']]"


def as_sentences(X: Any, name: str = "X", first_index: int = 0) -> Any:
    """Return ``X`` as a list of lists or tuples, or as `PackedSentences`. Refuse other shapes."""
    if isinstance(X, list) and _PLAIN_SENTENCES.issuperset(map(type, X)):
        return X
    X = read_arrow(X, name, first_index)
    if type(X) is PackedSentences:
        return X
    with gc_paused():
        return list(each_sentence(X, name, first_index))


def each_sentence(X: Any, name: str = "X", first_index: int = 0) -> Iterator[Sequence[Any]]:
    """Copy each sentence as soon as ``X`` yields it: a generator may use the same list again."""
    if not _is_sequence(X) or hasattr(X, "columns"):
        raise _shape_error(X, f"{name} is", name)
    for index, sentence in enumerate(read_arrow(X, name, first_index), first_index):
        if type(sentence) is list:
            yield sentence.copy()
        elif _is_sequence(sentence):
            yield sentence.tolist() if hasattr(sentence, "tolist") else list(sentence)
        else:
            raise _shape_error(sentence, f"Sentence {index} of {name} is", name)


def read_corpus(X: Any, name: str = "X", first_index: int = 0) -> Corpus:
    """Check sentences and lay them end to end. Errors number them from ``first_index``."""
    sentences = as_sentences(X, name, first_index)
    corpus = read_strings(sentences)
    if corpus is None:
        corpus = corpus_of(_spell_each(sentences, name, first_index))
        return corpus._replace(offsets=_offsets(sentences))
    return corpus


def read_strings(sentences: Sequence[Sequence[Any]]) -> Corpus | None:
    """The quick way to read. It gives None if a token is not a string, or has a NUL of its own."""
    if type(sentences) is PackedSentences:
        return sentences.corpus
    try:
        if len(sentences) == 1:
            n_tokens = len(sentences[0])
            pieces, offsets = [*sentences[0], _LAST_NULS], np.array((0, n_tokens), _INDEX)
        else:
            offsets = _offsets(sentences)
            n_tokens = offsets.item(-1)
            pieces = [*map("\0".join, filter(None, sentences)), _LAST_NULS]
        text = np.frombuffer("\0".join(pieces).encode("utf-8", "surrogatepass"), _BYTE)
    except TypeError:
        return None
    starts = np.empty(n_tokens + 1, _INDEX)
    if find_starts(text, starts) != n_tokens + PADDING:
        return None
    return Corpus(text, starts, offsets)


def _offsets(sentences: Sequence[Sequence[Any]]) -> np.ndarray:
    return np.fromiter(accumulate(map(len, sentences), initial=0), np.int64, len(sentences) + 1)


def read_tokens(tokens: Iterable[Any], name: str = "tokens") -> Corpus:
    """Read a flat run of tokens as a corpus of one sentence."""
    return read_corpus([tokens], name)


def _spell_each(sentences: list[Sequence[Any]], name: str, first_index: int) -> bytes:
    allowed = str | int | np.integer | np.bool_
    tokens = list(chain.from_iterable(sentences))
    if not all(issubclass(kind, allowed) for kind in set(map(type, tokens))):
        for index, sentence in enumerate(sentences, first_index):
            for position, token in enumerate(sentence):
                if not isinstance(token, allowed):
                    raise _token_error(token, f"Sentence {index} of {name}", position)
    spellings = {token: spelling_of(token) for token in dict.fromkeys(tokens)}
    return b"\0".join([*map(spellings.__getitem__, tokens), b""])


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def _shape_error(value: Any, place: str, name: str) -> ValueError:
    found = f"the {type(value).__name__} {reprlib.repr(value)}"
    if hasattr(value, "columns"):
        found = "a data frame"
        remedy = "Pass its column of sentences, or use skseq.datasets.from_frame on token rows."
    elif isinstance(value, str | bytes):
        remedy = (
            "Split raw text with skseq.preprocessing.Tokenizer; "
            "wrap the tokens of a single sentence in a list: [tokens]."
        )
    elif isinstance(value, int | np.integer):
        remedy = "Wrap a single sentence in a list: [tokens]."
    elif name == "y":
        remedy = "Convert it to that shape, or put None for a sentence that has no tags."
    else:
        remedy = "Convert it to that shape, or drop it if it is missing."
    return ValueError(
        f"{place} {'None' if value is None else found}, but {name} must be a sequence of "
        f"sentences, each a sequence of tokens or tags, {_SHAPE}. {remedy}"
    )


def _token_error(token: Any, place: str, position: int) -> ValueError:
    if isinstance(token, tuple | list) and len(token) == 2:
        remedy = (
            f"For (word, tag) pairs, X, y = skseq.datasets.from_pairs(pairs) gives the "
            f"right shape, {_SHAPE}."
        )
    elif isinstance(token, Iterable):
        remedy = f"Give plain tokens, {_SHAPE}."
    else:
        remedy = (
            "Convert it, or fill in or drop a missing value (pandas reads words such as 'NA' "
            "and 'null' as missing unless keep_default_na=False)."
        )
    return ValueError(
        f"{place} has {reprlib.repr(token)} at position {position}, but tokens and tags must be "
        f"strings or integers. {remedy}"
    )
