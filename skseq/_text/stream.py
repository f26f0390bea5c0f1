"""Tagging any amount of text in bounded memory, one window of characters at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skseq._corpus import split_arrays
from skseq._text.characters import PARAGRAPH, Characters, count_line_breaks
from skseq._text.model import LONGEST_SENTENCE, Found, Sentences, TextModel

WINDOW = 1 << 17
# The model is shown this many characters on each side of the sentences that are taken from it.
_CONTEXT = 2000


class Piece(NamedTuple):
    """Part of a paragraph. The spans of its words index its own ``text``."""

    text: str
    sentences: Sentences
    opens_paragraph: bool


class _Part(NamedTuple):
    """Text that ends between sentences, its words, and which sentences follow a blank line."""

    text: str
    found: Found
    follow_blank: np.ndarray


def tag_texts(model: TextModel, texts: list[str]) -> Iterator[Sentences]:
    """Yield the sentences of each text. Short texts share a window."""
    batch, size = list[str](), 0
    for text in texts:
        if size + len(text) > WINDOW:
            yield from _tag_batch(model, batch)
            batch, size = [], 0
        if len(text) > WINDOW:
            yield _tag_long_text(model, text)
        else:
            batch.append(text)
            size += len(text) + 1
    yield from _tag_batch(model, batch)


def tag_blocks(model: TextModel, blocks: Iterable[str]) -> Iterator[Piece]:
    """Yield the text that the blocks make up, in pieces that stay within a paragraph."""
    gap = "\n\n"  # The whitespace since the last word.
    for text, found, follow_blank in _parts(model, blocks):
        if not found.forms:
            yield Piece(text, [], False)
            gap = _shortened(gap + text)
            continue
        starts = found.sentence_starts
        opens = count_line_breaks(gap + text[: starts[0]]) > 1
        origins = [0, *starts[1:][follow_blank[1:]].tolist()]
        for start, stop, sentences in zip(origins, [*origins[1:], None], model.tag(found, origins)):
            yield Piece(text[start:stop], sentences, opens or start > 0)
        gap = text[found.spans[1, -1] :]


def split_texts(model: TextModel, texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the sentences of all the texts, as untagged words."""
    blocks = (text.removeprefix("\ufeff") + "\n\n" for text in texts)
    for _, found, _ in _parts(model, blocks):
        yield from split_arrays(found.forms, found.offsets)


def _tag_batch(model: TextModel, texts: list[str]) -> list[Sentences]:
    if not texts:
        return []
    characters = Characters.read(texts)
    return model.tag(model.split(characters), characters.origins)


def _tag_long_text(model: TextModel, text: str) -> Sentences:
    sentences, n_done = [], 0
    for part in _parts(model, [text]):
        sentences += model.tag(part.found, [-n_done])[0]
        n_done += len(part.text)
    return sentences


def _parts(model: TextModel, blocks: Iterable[str]) -> Iterator[_Part]:
    """Where the windows start depends on the text alone, and not on where the blocks end."""
    waiting, size, context = list[str](), 0, ""
    for block in blocks:
        if not isinstance(block, str):
            raise ValueError(f"Each block must be a string, not {type(block).__name__}. Decode it.")
        waiting.append(block)
        size += len(block)
        if size <= WINDOW:
            continue
        text, n_done = "".join(waiting), 0
        while len(text) - n_done > WINDOW:
            window = text[n_done : n_done + WINDOW]
            # The text after the window cannot change a sentence that starts this early.
            part = _split(model, context, window, WINDOW - LONGEST_SENTENCE - _CONTEXT)
            yield part
            n_done, context = n_done + len(part.text), part.text[-_CONTEXT:]
        waiting, size = [text[n_done:]], len(text) - n_done
    if size:
        yield _split(model, context, "".join(waiting), size)


def _split(model: TextModel, context: str, window: str, limit: int) -> _Part:
    """The window, up to its first sentence that starts at ``limit`` or later."""
    characters = Characters.read([context + window])
    origin = int(characters.origins[0]) + len(context)
    found = model.split(characters, origin)
    starts = found.sentence_starts
    follow_blank = characters.codes[characters.places.searchsorted(starts) - 1] == PARAGRAPH
    n_kept = int(starts.searchsorted(origin + limit))
    stop = starts[n_kept] - origin if n_kept < len(starts) else len(window)
    found = found._replace(spans=found.spans - origin).part(0, n_kept)
    return _Part(window[:stop], found, follow_blank[:n_kept])


def _shortened(gap: str) -> str:
    """Whitespace that makes a blank line whenever ``gap`` does, whatever follows it."""
    n_breaks = count_line_breaks(gap) - count_line_breaks(gap[-1])
    return "\n" * min(n_breaks, 2) + " " + gap[-1]
