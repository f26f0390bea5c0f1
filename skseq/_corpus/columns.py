"""Tokens that carry more than a word: tuples such as ``("gato", "NOUN")``, and dicts.

A tuple's word comes first. A dict's word is under "word", "form", "token" or "text", in capitals
or not, and failing those it is the first value that is a string.
"""

import reprlib
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from skseq._corpus.corpus import Corpus
from skseq._corpus.packed import PackedSentences
from skseq._corpus.ragged import gc_paused
from skseq._corpus.sentences import as_sentences, read_corpus, read_strings

Sentences = list[Sequence[Any]]

_WORD_KEYS = ("word", "form", "token", "text")


def read_words(X: Any, name: str = "X") -> Corpus:
    """Read the words of sentences whose tokens are plain, tuples or dicts.

    Examples
    --------
    >>> read_words([[("el", "DET"), ("gato", "NOUN")], [("sí", "INTJ")]]).offsets.tolist()
    [0, 2, 3]
    """
    sentences = as_sentences(X, name)
    corpus = read_strings(sentences)
    if corpus is not None:
        return corpus
    columns = column_names(sentences, name)
    if not columns:
        return read_corpus(sentences, name)
    return read_corpus(read_column(sentences, columns[0], name), name)


def column_names(sentences: Sentences, name: str = "X") -> list[Any]:
    """The places or keys of the tokens' columns, the word's first. Plain tokens have none."""
    if isinstance(sentences, PackedSentences):
        return []
    first = next(chain.from_iterable(sentences), None)
    if isinstance(first, Mapping):
        named = [key for word in _WORD_KEYS for key in first if str(key).lower() == word]
        strings = [key for key, value in first.items() if isinstance(value, str)]
        keys = dict.fromkeys(chain([*named, *strings][:1], *_checked(sentences, Mapping, name)))
        return list(keys)
    if isinstance(first, tuple | list):
        if set(map(len, _checked(sentences, tuple | list, name))) != {len(first)}:
            raise _mismatch(sentences, lambda token: len(token) == len(first), name)
        return list(range(len(first)))
    return []


def read_column(sentences: Sentences, column: Any, name: str = "X") -> Sentences:
    """One column of tokens that `column_names` has checked."""
    pick = itemgetter(column)
    try:
        with gc_paused():
            return [list(map(pick, sentence)) for sentence in sentences]
    except KeyError:
        raise _mismatch(sentences, lambda token: column in token, name) from None


def _checked(sentences: Sentences, kind: Any, name: str) -> list[Any]:
    tokens = list(chain.from_iterable(sentences))
    if not all(issubclass(found, kind) for found in set(map(type, tokens))):
        raise _mismatch(sentences, lambda token: isinstance(token, kind), name)
    return tokens


def _mismatch(sentences: Sentences, fits: Any, name: str) -> ValueError:
    index, position, token = next(
        (index, position, token)
        for index, sentence in enumerate(sentences)
        for position, token in enumerate(sentence)
        if not fits(token)
    )
    return ValueError(
        f"Sentence {index} of {name} has {reprlib.repr(token)} at position {position}, which does "
        f"not have the columns of the first token, "
        f"{reprlib.repr(next(chain.from_iterable(sentences)))}. Give every token the same columns. "
        f"If {name} holds documents, join their sentences into one list."
    )
