"""What a model can predict, and how its ids appear to users.

A text file has no integers, so a language model takes the id 7 and the word "7" for one token.
Only a vocabulary that holds both tells them apart. In a spelling, an integer is its digits after
a mark.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from skseq._corpus import UNKNOWN, Corpus, Vocabulary, corpus_of
from skseq._corpus.corpus import spelling_of
from skseq._corpus.normal_forms import is_in_form
from skseq._immutable import derived
from skseq._ngram.lines import has_inner_spaces
from skseq._ngram.markers import END, N_MARKERS, UNK, MarkedText, with_markers
from skseq._word import normalized

_MARK = spelling_of(0).removesuffix(b"0")
_NUMERAL = re.compile(rb"\0(?=(?:0|-?[1-9][0-9]*)\0)")  # The NUL before a word such as "7".


@dataclass(frozen=True, eq=False)
class ModelVocabulary:
    """A model's symbols. Its outcomes are the words, ``</s>`` and, if it is open, ``<unk>``.

    The views are built on first use: scoring needs none, and Python strings are bulky.
    """

    symbols: Vocabulary  # The markers, then the known words.
    is_open: bool = True
    n_cut: int = 0  # How many words of the training text the model does not know.
    seen: Vocabulary | None = None  # The symbols of the training text, if they were kept.

    @property
    def n_outcomes(self) -> int:
        return len(self.symbols) - N_MARKERS + (2 if self.is_open else 1)

    @property
    def n_unknown(self) -> int:
        """How many outcomes ``<unk>`` stands for: the words that were cut, and one never seen."""
        return self.n_cut + 1

    @property
    def n_seen(self) -> int:
        """How many symbols the model has met, known or cut."""
        return len(self.symbols) + self.n_cut

    def widened(self, n_foreign: int) -> ModelVocabulary:
        """The same symbols, with an ``<unk>`` that stands for this many more words."""
        return replace(self, n_cut=self.n_cut + n_foreign)

    def foreign_part(self, n_foreign: int) -> float:
        """The part of a uniform distribution that this many more outcomes would take."""
        return n_foreign / (self.n_outcomes + n_foreign)

    def lookup(self, corpus: Corpus, all_strings: bool = False) -> np.ndarray:
        """Each token's id, or ``UNKNOWN``. An integer and its digits stand for each other."""
        if self._has_integers or (not all_strings and has_integers(corpus)):
            return lookup_either_way(self.symbols, corpus)
        return self.symbols.lookup(corpus)

    def encode(
        self,
        corpus: Corpus,
        close: bool = True,
        bos: bool = True,
        eos: bool = True,
        new_words: Vocabulary | None = None,
    ) -> MarkedText:
        """Unknown words become ``<unk>``, or join ``new_words`` and get ids after the symbols."""
        ids = self.lookup(corpus)
        if new_words is not None:
            unknown = np.flatnonzero(ids == UNKNOWN)
            ids[unknown] = len(self.symbols) + new_words.add(corpus_of(corpus.spellings(unknown)))
        return with_markers(ids, corpus.offsets, close, bos, eos)

    def known(self, ids: np.ndarray) -> np.ndarray:
        """The ids, with ``<unk>`` for each new word."""
        return np.where(ids < len(self.symbols), ids, np.uint32(UNK))

    def opening_with(self, prefix: bytes) -> np.ndarray:
        """The ids, ``</s>`` included and ``<unk>`` not, whose spellings open with this prefix."""
        text, starts, _ = self.spellings
        if not prefix:
            return np.arange(END, len(self.symbols))
        ids = np.flatnonzero(self._first_bytes[END:] == prefix[0]) + END
        for place, byte in enumerate(prefix[1:], 1):  # A shorter word drops out at its closing NUL.
            ids = ids[text.take(starts.take(ids) + place) == byte]
        return ids

    def in_own_form(self, line: str) -> str:
        """A line of text in the Unicode normal form of the words, if they all have one."""
        if line.isascii() or self._only_form is None:
            return line
        return normalized(self._only_form, line)

    @derived
    def _only_form(self) -> str | None:
        form = self.symbols.normal_form
        return form if is_in_form(form, self.spellings) else None

    @derived
    def _has_integers(self) -> bool:
        return has_integers(self.symbols.as_corpus())

    @derived
    def has_inner_spaces(self) -> bool:
        """Whether a word holds whitespace, such as U+00A0, that KenLM takes for a letter."""
        return has_inner_spaces(self.symbols.to_bytes().decode(errors="ignore"))

    @derived
    def _first_bytes(self) -> np.ndarray:
        return self.spellings.text.take(self.spellings.starts[:-1])

    @derived
    def ids(self) -> np.ndarray:
        """The id of each outcome, in the order of ``classes_``."""
        markers = [END, UNK] if self.is_open else [END]
        return np.append(np.arange(N_MARKERS, len(self.symbols)), markers)

    @derived
    def labels(self) -> np.ndarray:
        return self.symbols.tokens[self.ids]

    @derived
    def words(self) -> Vocabulary:
        return self.symbols.select(np.arange(N_MARKERS, len(self.symbols)))

    @derived
    def spellings(self) -> Corpus:
        return self.symbols.as_corpus()


def has_integers(corpus: Corpus) -> bool:
    return _MARK in _text_of(corpus)


def _text_of(corpus: Corpus) -> bytes:
    return corpus.text[corpus.starts[0] : corpus.starts[-1]].tobytes()


def lookup_either_way(symbols: Vocabulary, corpus: Corpus) -> np.ndarray:
    """Each token's id; failing that, the id of its other spelling, or else ``UNKNOWN``."""
    ids = symbols.lookup(corpus)
    unknown = np.flatnonzero(ids == UNKNOWN)
    ids[unknown] = symbols.lookup(_other_spellings(corpus.spellings(unknown)))
    return ids


def add_either_way(symbols: Vocabulary, words: Vocabulary) -> None:
    """Add the words that ``symbols`` has in neither spelling, and those that come in both."""
    corpus = words.as_corpus()
    if has_integers(corpus) or has_integers(symbols.as_corpus()):
        others = _other_spellings(words.to_bytes())
        is_new = (symbols.lookup(others) == UNKNOWN) | (words.lookup(others) != UNKNOWN)
        corpus = corpus_of(corpus.spellings(np.flatnonzero(is_new)))
    symbols.add(corpus)


def id_types(symbols: Vocabulary) -> set[type]:
    """Whether a text has ids as ``int``, as ``str``, or both."""
    spellings = symbols.to_bytes()
    found = {int: _MARK in spellings, str: _NUMERAL.search(spellings)}
    return {kind for kind in found if found[kind]}


def spelt_as(types: set[type], corpus: Corpus) -> Corpus:
    """More text, with its ids spelt as in the earlier text if that had only one of `id_types`."""
    if types == {str} and has_integers(corpus):
        spellings = _text_of(corpus).replace(_MARK, b"")
    elif types == {int} and _NUMERAL.search(text := b"\0" + _text_of(corpus)):
        spellings = _NUMERAL.sub(b"\0" + _MARK, text)[1:]
    else:
        return corpus
    return corpus_of(spellings)._replace(offsets=corpus.offsets)


def _other_spellings(spellings: bytes) -> Corpus:
    """Unmark each integer and mark each word. A marked word that is no number matches nothing."""
    marked = (b"\0" + spellings).replace(b"\0", b"\0" + _MARK)
    return corpus_of(marked.replace(2 * _MARK, b"")[1:-1])
