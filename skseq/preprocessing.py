"""Pipeline steps that turn raw text into sentences of tokens, and tidy the tokens."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import regex
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags

from skseq._corpus import (
    Ragged,
    Vocabulary,
    as_sentences,
    column_names,
    gc_paused,
    read_arrow,
    read_words,
    split_labels,
)
from skseq._corpus.ragged import RaggedOutput
from skseq._validation import check_choice, check_texts
from skseq._word import LONG_TEXT, normalized

__all__ = ["TokenNormalizer", "Tokenizer"]

# Finding the words of scripts written without spaces takes a dictionary, so they go by character.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]]"
_WORD = rf"""
    (?![\p{{M}}\p{{Join_Control}}]) {_LETTER}+
    (?: ['’·״\u00ad] {_LETTER}+ | (?<=\d) [.,:] \d {_LETTER}* )*  # don't, col·legi, 3.14
  | \p{{Katakana}} [\p{{Katakana}}ー]*
  | (?![\s\p{{Cf}}]) \X
"""
_CHARACTER = regex.compile(r"\X")
# Below the combining marks, each code point is a character, but for CR before LF.
_MAY_COMBINE = re.compile("[\r\u0300-\U0010ffff]")
_DIGIT = regex.compile(r"\d")

# A flag is two of these letters. At each flag, \X counts back to the start of the whole run.
_MANY_FLAGS = re.compile("[\U0001f1e6-\U0001f1ff]{34,}")


def _tokens(split: Callable[[str], list[str]], text: str) -> list[str]:
    """Compose a text and split it. Long runs of flags are first cut, between two flags."""
    text = normalized("NFC", text)
    if len(text) < LONG_TEXT or text.isascii():
        return split(text)
    cuts = [
        cut
        for run in _MANY_FLAGS.finditer(text)
        for cut in range(run.start() + 32, run.end() - 1, 32)
    ]
    pieces = (text[start:stop] for start, stop in pairwise([0, *cuts, len(text)]))
    return list(chain.from_iterable(map(split, pieces)))


def _characters(text: str) -> list[str]:
    return _CHARACTER.findall(text) if _MAY_COMBINE.search(text) else list(text)


_SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "word": regex.compile(_WORD, regex.VERBOSE | regex.VERSION1).findall,
    "char": _characters,
}


class _TextStep(RaggedOutput, BaseEstimator, ABC):
    """A transformer that learns nothing. ``TransformerMixin`` would make tables of its output."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters. There is nothing to learn, so ``X`` is not read."""
        self._check_parameters()
        return self

    @abstractmethod
    def transform(self, X: Any) -> Any:
        """Return sentences of tokens."""

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The same as `transform`."""
        return self.transform(X)

    @abstractmethod
    def _check_parameters(self) -> None:
        """Refuse a parameter that has no meaning."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


class Tokenizer(_TextStep):
    """Splits each string into words or characters.

    Text is first composed (NFC), so an accent gives the same token however it was typed.

    Parameters
    ----------
    unit : {"word", "char"}, default="word"
        A word is a run of letters, marks and digits, which may hold an apostrophe or a number's
        separators. Each punctuation mark or symbol is a token, and so is each character of a
        script written without spaces, such as Chinese or Thai. A character is what a reader sees
        as one (a grapheme cluster); with ``"char"``, spaces are tokens too.
    lowercase : bool, default=False

    Examples
    --------
    >>> Tokenizer(lowercase=True).transform(["¿Cuánto? It's 3.50 €."])
    [['¿', 'cuánto', '?', "it's", '3.50', '€', '.']]
    >>> Tokenizer(unit="char").transform(["el ñu"])
    [['e', 'l', ' ', 'ñ', 'u']]
    """

    def __init__(self, *, unit: str = "word", lowercase: bool = False) -> None:
        self.unit = unit
        self.lowercase = lowercase

    def _check_parameters(self) -> None:
        check_choice("unit", self.unit, _SPLITTERS)
        check_choice("lowercase", self.lowercase, (True, False))

    def transform(self, X: Any) -> Any:
        """Split strings into tokens.

        Parameters
        ----------
        X : iterable of str
            One string for each sentence.

        Returns
        -------
        list of lists of str
            Or a pandas Series of them, if ``X`` is one.
        """
        self._check_parameters()
        texts = check_texts(read_arrow(X), "leave out the Tokenizer")
        if self.lowercase:
            texts = [text.lower() for text in texts]
        split = _SPLITTERS[self.unit]
        with gc_paused():
            return _like(X, Ragged([_tokens(split, text) for text in texts]))


class TokenNormalizer(_TextStep):
    """Respells each token, keeping one for one so that tags still line up.

    Parameters
    ----------
    lowercase : bool, default=True
    digits : bool, default=True
        Write every digit, of any script, as ``0``.
    form : {"NFC", "NFKC", "NFD", "NFKD", None}, default="NFC"
        The Unicode normal form. ``"NFKC"`` also undoes ligatures and full-width letters.

    Examples
    --------
    >>> TokenNormalizer().transform([["En", "1605", "salió"]])
    [['en', '0000', 'salió']]
    """

    def __init__(self, *, lowercase: bool = True, digits: bool = True, form: Any = "NFC") -> None:
        self.lowercase = lowercase
        self.digits = digits
        self.form = form

    def _check_parameters(self) -> None:
        check_choice("lowercase", self.lowercase, (True, False))
        check_choice("digits", self.digits, (True, False))
        check_choice("form", self.form, ("NFC", "NFKC", "NFD", "NFKD", None))

    def transform(self, X: Any) -> Any:
        """Respell the words that are strings. Integers and a token's other columns pass through.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        list of lists of tokens
            Or a pandas Series of them, if ``X`` is one.
        """
        self._check_parameters()
        sentences = as_sentences(X)
        corpus, words = read_words(sentences), Vocabulary()
        ids = words.add(corpus)
        respelled = (self._respell(word) if isinstance(word, str) else word for word in words)
        spellings = np.fromiter(respelled, object, len(words))
        result = split_labels(spellings, ids, corpus.offsets)
        if columns := column_names(sentences):
            result = Ragged(
                [_with_word(token, columns[0], word) for token, word in zip(tokens, new_words)]
                for tokens, new_words in zip(sentences, result)
            )
        return _like(X, result)

    def _respell(self, word: str) -> str:
        if self.form:
            word = normalized(self.form, word)
        if self.lowercase:
            word = word.lower()
        return _DIGIT.sub("0", word) if self.digits and not word.isalpha() else word


def _with_word(token: Any, column: Any, word: Any) -> Any:
    if isinstance(token, Mapping):
        return {**token, column: word}
    return (word, *token[1:])


def _like(X: Any, sentences: Ragged) -> Any:
    """Keep a Series' index, by which a ``ColumnTransformer`` joins later features to their rows."""
    if not hasattr(X, "iloc"):
        return sentences
    import pandas as pd

    return pd.Series(np.asarray(sentences), X.index, name=X.name)
