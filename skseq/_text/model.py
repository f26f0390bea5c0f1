"""A fitted `TextTagger`: from a batch of texts to their sentences of tagged words."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import gc_paused, offsets_of, split_arrays
from skseq._text.boundaries import SENTENCE_END, TOKEN_END, Boundaries
from skseq._text.characters import Characters
from skseq._text.contractions import Contractions
from skseq._text.treebank import Treebank
from skseq._word import Word

# In characters. A stream can hold only so much while it waits for a sentence to end.
LONGEST_SENTENCE = 10_000

Sentences = list[list[Word]]


class TextModel(NamedTuple):
    boundaries: Boundaries
    contractions: Contractions
    tagger: Any

    @classmethod
    def learn(cls, treebank: Treebank, tagger: Any) -> "TextModel":
        """Learn all three parts. This fits ``tagger`` itself."""
        tagger.fit(*treebank.sentences())
        characters, ends, offsets = treebank.characters, treebank.ends, treebank.token_offsets()
        labels = np.zeros(len(characters.codes), np.int8)
        labels[ends], labels[ends[offsets[1:] - 1]] = TOKEN_END, SENTENCE_END
        contractions = Contractions.learn(characters.tokens(ends), offsets, treebank.contractions())
        return cls(Boundaries.learn(characters, labels), contractions, tagger)

    def tag(self, texts: Sequence[str], context: str = "") -> list[Sentences]:
        """Tag a batch. ``context`` is what came before the first text, up to a sentence's end."""
        characters = Characters.read([context + texts[0], *texts[1:]])
        origins = characters.origins.copy()
        origins[0] += len(context)
        labels = self.boundaries.labels(characters)
        if context:
            n_skipped = _end_context(labels, characters, origins[0])
        _cut_long_sentences(labels, characters)
        ends = np.flatnonzero(labels)
        tokens, starts = characters.tokens(ends), characters.starts(ends)
        if context:
            tokens, starts, ends = tokens[n_skipped:], starts[n_skipped:], ends[n_skipped:]
        if not tokens:
            return [[] for _ in texts]

        offsets = np.append(0, np.flatnonzero(labels[ends] == SENTENCE_END) + 1)
        spans = characters.places[np.array([starts, ends])]
        first_tokens = spans[0].searchsorted(origins)
        spans -= origins[:-1].repeat(np.diff(first_tokens))
        first_sentences = offsets.searchsorted(first_tokens)
        with gc_paused():
            return split_arrays(self._tagged(tokens, spans, offsets), first_sentences)

    def _tagged(self, forms: list[str], spans: np.ndarray, offsets: np.ndarray) -> Sentences:
        """Turn tokens into sentences of tagged words."""
        if contracted := self.contractions.find(forms, offsets):
            n_words = np.ones(len(forms), np.int64)
            n_words[list(contracted)] = list(map(len, contracted.values()))
            forms, spans = _expanded(forms, contracted), spans.repeat(n_words, axis=1)
            offsets = offsets_of(n_words)[offsets]
        tags = chain.from_iterable(self.tagger.predict(split_arrays(forms, offsets)))
        # Word's own constructor is written in Python, and would take longer than the tagging.
        words = map(tuple.__new__, repeat(Word), zip(forms, tags, *spans.tolist()))
        return split_arrays(list(words), offsets)


def _expanded(tokens: list[str], contracted: dict[int, tuple[str, ...]]) -> list[str]:
    forms, done = list[str](), 0
    for token in sorted(contracted):
        forms += tokens[done:token]
        forms += contracted[token]
        done = token + 1
    return forms + tokens[done:]


def _end_context(labels: np.ndarray, characters: Characters, stop: int) -> int:
    """End a sentence where the context does, and return how many tokens the context has."""
    end = characters.places.searchsorted(stop)
    end -= chr(characters.codes[end - 1]).isspace()
    if end:
        labels[end] = SENTENCE_END
    return int(np.count_nonzero(labels[: end + 1]))


def _cut_long_sentences(labels: np.ndarray, characters: Characters) -> None:
    """End a sentence at its last token within the limit, or else inside its first token."""
    places, ends = characters.places, np.flatnonzero(labels == SENTENCE_END)
    starts = characters.starts(ends)
    is_long = places[ends] - places[starts] > LONGEST_SENTENCE
    for start, end in zip(starts[is_long], ends[is_long]):
        while places[end] - places[start] > LONGEST_SENTENCE:
            limit = places.searchsorted(places[start] + LONGEST_SENTENCE, "right") - 1
            token_ends = np.flatnonzero(labels[start + 1 : limit + 1])
            cut = start + 1 + token_ends[-1] if len(token_ends) else limit
            cut -= chr(characters.codes[cut - 1]).isspace()
            labels[cut] = SENTENCE_END
            start = cut + chr(characters.codes[cut]).isspace()
