"""A fitted `TextTagger`: from a batch of texts to their sentences of tagged words."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import Vocabulary, gc_paused, offsets_of, ranges, read_tokens, split_arrays
from skseq._text.characters import Characters
from skseq._text.contractions import Contractions, Words
from skseq._text.lexicon import Lexicon
from skseq._text.rare_words import NO_CUT, Cut
from skseq._text.sentences import SentenceSplitter
from skseq._text.spelling import Spelling
from skseq._text.tokens import TokenSplitter
from skseq._text.treebank import Treebank
from skseq._word import Word

# In characters. A stream can hold only so much while it waits for a sentence to end.
LONGEST_SENTENCE = 10_000

Sentences = list[list[Word]]


class Found(NamedTuple):
    """Words end to end, with ``spans`` as their starts and their ends in the characters' places.

    Sentence ``s`` has the words from ``offsets[s]`` up to ``offsets[s + 1]``.
    """

    forms: list[str]
    spans: np.ndarray
    offsets: np.ndarray

    @property
    def sentence_starts(self) -> np.ndarray:
        return self.spans[0, self.offsets[:-1]]

    def part(self, first: int, stop: int) -> Found:
        """The sentences from ``first`` up to ``stop``."""
        offsets = self.offsets[first : stop + 1]
        words = slice(offsets[0], offsets[-1])
        return Found(self.forms[words], self.spans[:, words], offsets - offsets[0])


class TextModel(NamedTuple):
    lexicon: Lexicon
    tokens: TokenSplitter
    sentences: SentenceSplitter
    contractions: Contractions
    tagger: Any

    @classmethod
    def learn(cls, treebank: Treebank, tagger: Any, cut: Cut = NO_CUT) -> TextModel:
        """Learn each step from the true result of the one before. ``tagger`` is only kept."""
        characters, ends = treebank.running_text()
        starts = characters.starts(ends)[cut.blurred]
        text = Spelling(characters, cut.min_count, ranges(starts, ends[cut.blurred] - starts))
        contracted = treebank.contractions()
        for token in cut.blurred.tolist():
            contracted.pop(token, None)
        tags = Vocabulary().add(read_tokens(map(str, treebank.tags)))
        lexicon = Lexicon.learn(text, ends, tags[treebank.first_words[:-1]])
        tokens = lexicon.look_up(text, ends)
        return cls(
            lexicon.for_new_text(),
            TokenSplitter.learn(text, lexicon, ends),
            SentenceSplitter.learn(text, tokens, treebank.are_last()),
            Contractions.learn(text, tokens, treebank.tokens, contracted),
            tagger,
        )

    def split(self, characters: Characters, context: int = 0) -> Found:
        """Find the words, leaving out those before the place ``context``, where a sentence ends."""
        text = Spelling(characters)
        ends = self.tokens.ends(text, self.lexicon)
        last_of_context = _last_cut(text, context)
        ends = _with_cuts(ends, [last_of_context] if last_of_context else [])
        ends = _with_cuts(ends, _cuts_in_long_tokens(text, ends))
        tokens, forms = self.lexicon.look_up(text, ends), characters.tokens(ends)
        spans = characters.places[np.array([tokens.starts, ends])]
        is_last = self.sentences.are_last(text, tokens) | (ends == last_of_context)
        offsets = _within_limit(np.append(0, np.flatnonzero(is_last) + 1), spans)
        found = _expanded(Found(forms, spans, offsets), self.contractions.find(text, tokens, forms))
        return found.part(int(found.sentence_starts.searchsorted(context)), len(offsets) - 1)

    def tag(self, found: Found, origins: np.ndarray | Sequence[int]) -> list[Sentences]:
        """Return the tagged sentences of the texts that start at ``origins``."""
        first_words = np.append(found.spans[0].searchsorted(origins), len(found.forms))
        spans = found.spans - np.repeat(origins, np.diff(first_words))
        with gc_paused():
            sentences = split_arrays(found.forms, found.offsets)
            tags = chain.from_iterable(self.tagger.predict(sentences) if sentences else ())
            # Word's own constructor is written in Python, and would take longer than the tagging.
            words = map(tuple.__new__, repeat(Word), zip(found.forms, tags, *spans.tolist()))
            sentences = split_arrays(list(words), found.offsets)
            return split_arrays(sentences, found.offsets.searchsorted(first_words))

    def stored_state(self) -> dict[str, Any]:
        return {
            **self.lexicon.stored_state(),
            **self.tokens.stored_state(),
            **self.sentences.stored_state(),
            **self.contractions.stored_state(),
            "tagger": self.tagger,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> TextModel:
        return cls(
            Lexicon.restore(state),
            TokenSplitter.restore(state),
            SentenceSplitter.restore(state),
            Contractions.restore(state),
            state["tagger"],
        )


def _last_cut(text: Spelling, place: int) -> int:
    """The last cut, up to a place in the given text, that does not follow whitespace, or 0."""
    places = text.characters.places
    # A character that NFC splits in two has one place for both parts.
    cut = int(places.searchsorted(places[places.searchsorted(place, "right") - 1]))
    return cut - 1 if cut and text.is_space[cut - 1] else cut


def _with_cuts(ends: np.ndarray, more: list[int]) -> np.ndarray:
    new = np.setdiff1d(np.array(more, np.int64), ends[ends.searchsorted(more)]) if more else ()
    return np.insert(ends, ends.searchsorted(new), new) if len(new) else ends


def _cuts_in_long_tokens(text: Spelling, ends: np.ndarray) -> list[int]:
    """A token cannot be longer than a sentence."""
    places, starts, cuts = text.characters.places, text.characters.starts(ends), []
    is_long = places[ends] - places[starts] > LONGEST_SENTENCE
    for start, end in zip(starts[is_long], ends[is_long]):
        while places[end] - places[start] > LONGEST_SENTENCE:
            cuts.append(_last_cut(text, places[start] + LONGEST_SENTENCE))
            start = cuts[-1] + text.is_space[cuts[-1]]
    return cuts


def _within_limit(offsets: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """End each sentence that is too long at its last token within the limit."""
    (starts, ends), more = spans, []
    is_long = ends[offsets[1:] - 1] - starts[offsets[:-1]] > LONGEST_SENTENCE
    for first, stop in zip(offsets[:-1][is_long], offsets[1:][is_long]):
        while (first := ends.searchsorted(starts[first] + LONGEST_SENTENCE, "right")) < stop:
            more.append(first)
    return np.union1d(offsets, more) if more else offsets


def _expanded(tokens: Found, contracted: dict[int, Words]) -> Found:
    """Put its words in the place of each contraction. They share its span."""
    if not contracted:
        return tokens
    forms, done, n_words = list[str](), 0, np.ones(len(tokens.forms), np.int64)
    for token, words in sorted(contracted.items()):
        forms += tokens.forms[done:token]
        forms += words
        done, n_words[token] = token + 1, len(words)
    forms += tokens.forms[done:]
    return Found(forms, tokens.spans.repeat(n_words, axis=1), offsets_of(n_words)[tokens.offsets])
