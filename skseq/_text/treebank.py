"""Checking texts and their words, and turning them into what the models learn from."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import offsets_of, split_arrays
from skseq._text.characters import IS_SPACE, Characters, plain_form

_SOURCE = "texts, y = skseq.datasets.read_paragraphs(path) reads both from a CoNLL-U file."


def read_texts(texts: Any) -> list[str]:
    """Return ``texts`` as a list of strings, refusing any other shape."""
    if not _is_sequence(texts):
        remedy = "Wrap a single text in a list: [text]."
        if hasattr(texts, "columns"):
            remedy = "Pass the data frame's column of texts."
        raise ValueError(f"texts must be a sequence of strings, not {_shown(texts)}. {remedy}")
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            remedy = "Decode or convert it, or drop it if it is missing."
            if _is_sequence(text):
                remedy = (
                    "TextTagger splits raw text itself. For sentences that are already split into "
                    "tokens, use a tagger such as HMMTagger, or a fitted TextTagger's tagger_."
                )
            raise ValueError(f"Text {index} must be a string, not {_shown(text)}. {remedy}")
    return texts


class Treebank(NamedTuple):
    """Texts with their true words, end to end.

    Sentence ``s`` has the words from ``offsets[s]`` up to ``offsets[s + 1]``. Word ``w`` is in
    text ``owners[w]``, at ``spans[w]``. Token ``t`` stops before character ``ends[t]``, and its
    words start at ``first_words[t]``.
    """

    characters: Characters
    forms: list[str]
    tags: list[Any]
    offsets: np.ndarray
    owners: np.ndarray
    spans: np.ndarray
    ends: np.ndarray
    first_words: np.ndarray

    @classmethod
    def read(cls, texts: list[str], y: Any) -> "Treebank":
        paragraphs = _read_paragraphs(y, len(texts))
        sentences = [sentence for sentence in chain.from_iterable(paragraphs) if sentence]
        if not sentences:
            raise ValueError(f"y has no words. Give at least one sentence. {_SOURCE}")
        forms, tags, *places = map(list, zip(*chain.from_iterable(sentences)))
        spans = np.array(places, np.int64).T
        owners = np.arange(len(texts)).repeat([sum(map(len, each)) for each in paragraphs])
        offsets = offsets_of(np.array(list(map(len, sentences))))
        plain = {form: plain_form(form) or form for form in set(forms)}
        characters = Characters.read(texts)
        ends, first_words = _find_tokens(characters, spans + characters.origins[owners, None])
        forms = list(map(plain.__getitem__, forms))
        return cls(characters, forms, tags, offsets, owners, spans, ends, first_words)

    def sentences(self) -> tuple[list[list[str]], list[list[Any]]]:
        """The words and the tags, as a tagger takes them."""
        return split_arrays(self.forms, self.offsets), split_arrays(self.tags, self.offsets)

    def are_last(self) -> np.ndarray:
        """Whether each token ends a sentence."""
        return np.isin(self.first_words[1:], self.offsets)

    def contractions(self) -> dict[int, tuple[str, ...]]:
        """The words of each token that has several."""
        firsts = self.first_words
        several = np.flatnonzero(np.diff(firsts) > 1).tolist()
        return {token: tuple(self.forms[firsts[token] : firsts[token + 1]]) for token in several}


def _find_tokens(characters: Characters, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each token ends, and its first word. Words join where no token may end."""
    visible = np.flatnonzero(characters.flags != IS_SPACE)
    lasts = visible[characters.places[visible].searchsorted(spans[:, 1]) - 1]
    is_last = characters.may_end()[lasts] & np.append(lasts[1:] != lasts[:-1], True)
    return lasts[is_last] + 1, np.append(0, np.flatnonzero(is_last) + 1)


def _read_paragraphs(y: Any, n_texts: int) -> list[list[list[Any]]]:
    if y is None:
        raise ValueError(f"TextTagger requires y to be passed, but the target y is None. {_SOURCE}")
    paragraphs = [[list(sentence) for sentence in paragraph] for paragraph in y]
    if len(paragraphs) != n_texts:
        raise ValueError(f"There are {n_texts} texts, but y has {len(paragraphs)}. {_SOURCE}")
    return paragraphs


def _is_sequence(value: Any) -> bool:
    is_other = isinstance(value, str | bytes | Mapping | Set) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not is_other


def _shown(value: Any) -> str:
    return "None" if value is None else f"the {type(value).__name__} {reprlib.repr(value)}"
