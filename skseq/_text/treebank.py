"""Checking texts and their words, and turning them into what the models learn from."""

import reprlib
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import offsets_of, read_arrow, split_arrays
from skseq._text.characters import IS_SPACE, PARAGRAPH, SPACE, Characters, plain_form
from skseq._validation import check_texts, is_sequence

_MOST_PARAGRAPHS_PER_SENTENCE, _SENTENCES_JOINED = 0.8, 10
_SOURCE = "texts, y = skseq.datasets.read_paragraphs(path) reads both from a CoNLL-U file."
_SHAPE = "For each text, y must hold its sentences, each a list of Word(form, tag, start, end)."
_SPANS = (
    "The spans must be in order and cover all but whitespace, and only the words of a contraction "
    "may share one. Count them from the start of their own text."
)


def read_texts(texts: Any) -> list[str]:
    """Return ``texts`` as a list of strings, refusing any other shape."""
    remedy = "use a tagger such as HMMTagger, or a fitted TextTagger's tagger_"
    return check_texts(read_arrow(texts), remedy)


class Treebank(NamedTuple):
    """Texts with their true words, end to end. The texts that have none are ``unlabelled``.

    Sentence ``s`` has the words from ``offsets[s]`` up to ``offsets[s + 1]``. Word ``w`` has the
    span ``spans[:, w]`` in the characters' places. Token ``t`` is ``tokens[t]``; it stops before
    character ``ends[t]``, and its words start at ``first_words[t]``.
    """

    characters: Characters
    forms: list[str]
    tags: list[Any]
    spans: np.ndarray
    offsets: np.ndarray
    tokens: list[str]
    ends: np.ndarray
    first_words: np.ndarray
    unlabelled: dict[int, str]

    @classmethod
    def read(cls, texts: list[str], y: Any) -> Treebank:
        paragraphs = _read_paragraphs(y, len(texts))
        unlabelled = {index: text for index, text in enumerate(texts) if index not in paragraphs}
        texts = [text if index in paragraphs else "" for index, text in enumerate(texts)]
        forms, tags, spans = _columns(paragraphs)
        owners = np.repeat(list(paragraphs), [sum(map(len, each)) for each in paragraphs.values()])
        offsets = offsets_of(np.array(list(map(len, chain.from_iterable(paragraphs.values())))))

        def refuse(are_wrong: np.ndarray, problem: str) -> None:
            for word in np.flatnonzero(are_wrong)[:1]:
                text, (start, end) = owners[word], spans[:, word]
                raise ValueError(
                    f"The word {forms[word]!r} of text {text} {problem}: from {start} to {end}, "
                    f"the text has {reprlib.repr(texts[text][max(start, 0) : end])}. {_SPANS}"
                )

        lengths = np.array(list(map(len, texts)))[owners]
        refuse((spans.min(axis=0) < 0) | (spans[1] > lengths), "lies outside it")
        plain = {form: plain_form(form) for form in set(forms)}
        plain_forms = list(map(plain.__getitem__, forms))
        shown = (texts[t][start:end] for t, start, end in zip(owners.tolist(), *spans.tolist()))
        refuse(np.array([not (a and b.strip()) for a, b in zip(plain_forms, shown)]), "is blank")
        characters = Characters.read(texts)
        placed = spans + characters.origins[owners]
        is_shared = np.append(False, (placed[:, 1:] == placed[:, :-1]).all(axis=0))
        is_shared[offsets[:-1]] = False
        refuse(np.append(False, placed[0, 1:] < placed[1, :-1]) & ~is_shared, "is out of order")

        _refuse_gaps(characters, placed[:, ~is_shared], texts)
        ends, first_words = _find_tokens(characters, placed)
        tokens, is_wrong = characters.tokens(ends), np.zeros(len(forms), bool)
        for token, word, n_words in zip(
            tokens, first_words.tolist(), np.diff(first_words).tolist()
        ):
            if n_words == 1 and token != plain_forms[word]:
                is_wrong[word] = token.replace(" ", "") != plain_forms[word].replace(" ", "")
        refuse(is_wrong, "does not match its span")
        return cls(
            characters, plain_forms, tags, placed, offsets, tokens, ends, first_words, unlabelled
        )

    def sentences(self) -> tuple[list[list[str]], list[list[Any]]]:
        """The words and the tags, as a tagger takes them."""
        return split_arrays(self.forms, self.offsets), split_arrays(self.tags, self.offsets)

    def running_text(self) -> tuple[Characters, np.ndarray]:
        """The characters and the tokens' ends, to learn from.

        Texts of one sentence each would teach that a sentence ends only with its text. So they are
        joined into paragraphs, with a space if most tokens have one after them.
        """
        codes, flags, places, origins = self.characters
        edges = np.flatnonzero(codes == PARAGRAPH)[1:]
        if len(edges) <= _MOST_PARAGRAPHS_PER_SENTENCE * (len(self.offsets) - 1):
            return self.characters, self.ends
        joints = np.delete(edges[:-1], np.s_[_SENTENCES_JOINED - 1 :: _SENTENCES_JOINED])
        if (flags[self.ends] == IS_SPACE).mean() >= 0.5:
            codes = codes.copy()
            codes[joints] = SPACE
            return Characters(codes, flags, places, origins), self.ends
        codes, flags, places = (np.delete(each, joints) for each in (codes, flags, places))
        return Characters(codes, flags, places, origins), self.ends - joints.searchsorted(self.ends)

    def are_last(self) -> np.ndarray:
        """Whether each token ends a sentence."""
        return np.isin(self.first_words[1:], self.offsets)

    def contractions(self) -> dict[int, tuple[str, ...]]:
        """The words of each token that has several."""
        firsts = self.first_words
        several = np.flatnonzero(np.diff(firsts) > 1).tolist()
        return {token: tuple(self.forms[firsts[token] : firsts[token + 1]]) for token in several}


def _find_tokens(characters: Characters, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each token ends, and its first word. Words also join where no token may end."""
    visible = np.flatnonzero(characters.flags != IS_SPACE)
    lasts = visible[characters.places[visible].searchsorted(spans[1]) - 1]
    is_last = characters.may_end()[lasts] & np.append(lasts[1:] != lasts[:-1], True)
    return lasts[is_last] + 1, np.append(0, np.flatnonzero(is_last) + 1)


def _refuse_gaps(characters: Characters, spans: np.ndarray, texts: list[str]) -> None:
    places = characters.places[characters.flags != IS_SPACE]
    firsts, stops = places.searchsorted(spans)
    expected = np.append(0, stops)
    for missed in expected[expected != np.append(firsts, len(places))][:1]:
        text = int(characters.origins.searchsorted(places[missed], "right")) - 1
        start = places[missed] - characters.origins[text]
        raise ValueError(
            f"No word covers text {text} at {start}, where it has "
            f"{texts[text][start : start + 20]!r}. {_SPANS}"
        )


def _read_paragraphs(y: Any, n_texts: int) -> dict[int, list[list[Any]]]:
    """The sentences, none of them empty, of each text that is labelled."""
    if y is None:
        raise ValueError(f"TextTagger requires y to be passed, but the target y is None. {_SOURCE}")
    given = _as_list(y, "y")
    if len(given) != n_texts:
        raise ValueError(f"X has {n_texts} texts but y has {len(given)}. {_SHAPE}")
    paragraphs = {}
    for index, paragraph in enumerate(given):
        if paragraph is not None:
            place = f"y[{index}]"
            sentences = (
                _as_list(each, f"A sentence of {place}") for each in _as_list(paragraph, place)
            )
            paragraphs[index] = list(filter(None, sentences))
    if not any(paragraphs.values()):
        raise ValueError(f"y has no words. Give at least one sentence. {_SOURCE}")
    return paragraphs


def _columns(paragraphs: dict[int, list[list[Any]]]) -> tuple[list[str], list[Any], np.ndarray]:
    """The forms, the tags and the spans of all the words."""
    words = []
    for index, sentences in paragraphs.items():
        for word in chain.from_iterable(sentences):
            match word:
                case [str(), _, int() | np.integer() as start, int() | np.integer() as end] if (
                    abs(int(start)) + abs(int(end)) < 2**62
                ):
                    words.append(word)
                case _:
                    raise ValueError(f"A word of y[{index}] is {_shown(word)}. {_SHAPE} {_SOURCE}")
    forms, tags, *spans = zip(*words)
    return list(forms), list(tags), np.array(spans, np.int64)


def _as_list(value: Any, place: str) -> list[Any]:
    if type(value) is not list and not is_sequence(value):
        raise ValueError(f"{place} is {_shown(value)}. {_SHAPE} {_SOURCE}")
    return list(value)


def _shown(value: Any) -> str:
    return "None" if value is None else f"the {type(value).__name__} {reprlib.repr(value)}"
