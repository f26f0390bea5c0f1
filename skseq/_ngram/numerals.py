"""A text file has no integers, so a language model takes the id 7 and the word "7" for one token.

Only a vocabulary that holds both tells them apart. The functions here work on spellings, in which
an integer is its digits after a mark.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from skseq._corpus import UNKNOWN, Corpus, Vocabulary, corpus_of
from skseq._corpus.corpus import spelling_of

_MARK = spelling_of(0).removesuffix(b"0")
_NUMERAL = re.compile(rb"\0-?[0-9]+\0")


def has_integers(corpus: Corpus) -> bool:
    return _MARK in corpus.text[corpus.starts[0] : corpus.starts[-1]].tobytes()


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


def spelt_like(earlier: Sequence[Vocabulary], corpora: Iterable[Corpus]) -> Iterator[Corpus]:
    """More text, with its integers as words if the earlier text had its ids only as words."""
    for corpus in corpora:
        if has_integers(corpus):
            before = b"".join(symbols.to_bytes() for symbols in earlier)
            if _MARK not in before and _NUMERAL.search(before):
                spellings = corpus.spellings(np.arange(corpus.n_tokens)).replace(_MARK, b"")
                corpus = corpus_of(spellings)._replace(offsets=corpus.offsets)
        yield corpus


def _other_spellings(spellings: bytes) -> Corpus:
    """Unmark each integer and mark each word. A marked word that is no number matches nothing."""
    marked = (b"\0" + spellings).replace(b"\0", b"\0" + _MARK)
    return corpus_of(marked.replace(2 * _MARK, b"")[1:-1])
