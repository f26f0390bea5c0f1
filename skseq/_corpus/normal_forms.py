"""Unicode can write ``é`` as one character (NFC) or as ``e`` and an accent (NFD).

A model knows its words in the form of its training text, and reads new text in that form.
"""

import numpy as np

from skseq._corpus.corpus import Corpus, corpus_of, pack
from skseq._word import LONG_TEXT, normalized


def usual_form(words: Corpus) -> str:
    """The normal form that changes the fewest of these words."""
    if is_in_form("NFC", words):
        return "NFC"
    lengths = np.diff(words.starts)
    return min("NFC", "NFD", key=lambda f: np.sum(np.diff(in_form(f, words).starts) != lengths))


def is_in_form(form: str, corpus: Corpus) -> bool:
    text = corpus.text
    if len(text) > LONG_TEXT:  # Only what is not ASCII can change, with the letter before it.
        is_high = text >= 0x80
        is_high[:-1] |= is_high[1:].copy()
        text = text[is_high]
    data = text.tobytes()
    if data.isascii():
        return True
    letters = data.decode(errors="surrogateescape")
    return normalized(form, letters) == letters


def in_form(form: str, corpus: Corpus) -> Corpus:
    """The same sentences, with every token in this form."""
    data = corpus.text[corpus.starts[0] : corpus.starts[-1]].tobytes()
    letters = normalized(form, data.decode(errors="surrogateescape"))
    return corpus_of(letters.encode(errors="surrogateescape"))._replace(offsets=corpus.offsets)


def partly_in_form(form: str, corpus: Corpus, chosen: np.ndarray) -> Corpus:
    """The same sentences, with the chosen tokens in this form."""
    other = in_form(form, corpus)
    old, new = corpus.starts, other.starts + len(corpus.text)
    firsts, stops = np.where(chosen, new[:-1], old[:-1]), np.where(chosen, new[1:], old[1:]) - 1
    return pack(np.concatenate([corpus.text, other.text]), firsts, stops, np.diff(corpus.offsets))
