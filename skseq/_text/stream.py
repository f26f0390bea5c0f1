"""Tagging any amount of text in bounded memory, one window of characters at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skseq._corpus import gc_paused
from skseq._text.characters import count_line_breaks
from skseq._text.model import LONGEST_SENTENCE, Sentences, TextModel
from skseq._word import Word

WINDOW = 1 << 17
# The model is shown this many characters on each side of the sentences that are taken from it.
_CONTEXT = 1000


class Piece(NamedTuple):
    """Part of a paragraph. The spans of its words index its own ``text``."""

    text: str
    sentences: Sentences
    opens_paragraph: bool


def tag_texts(model: TextModel, texts: list[str]) -> Iterator[Sentences]:
    """Yield the sentences of each text. Short texts share a batch."""
    batch, size = list[str](), 0
    for text in texts:
        if batch and size + len(text) > WINDOW:
            yield from model.tag(batch)
            batch, size = [], 0
        if len(text) <= WINDOW:
            batch.append(text)
            size += len(text) + 1
            continue
        sentences, origin = [], 0
        for part, found in _windows(model, [text]):
            sentences += _moved(found, origin)
            origin += len(part)
        yield sentences
    if batch:
        yield from model.tag(batch)


def tag_blocks(model: TextModel, blocks: Iterable[str]) -> Iterator[Piece]:
    """Yield the text that the blocks make up, in pieces that stay within a paragraph."""
    gap = "\n\n"  # The whitespace since the last word.
    for text, sentences in _windows(model, blocks):
        origin = first = end = 0
        opens = False
        for s, words in enumerate(sentences):
            start = words[0].start
            gap += text[end:start]
            if gap != " " and count_line_breaks(gap) > 1:
                if s:
                    yield Piece(text[origin:start], _moved(sentences[first:s], -origin), opens)
                    origin, first = start, s
                opens = True
            gap, end = "", words[-1].end
        yield Piece(text[origin:], _moved(sentences[first:], -origin), opens)
        gap += text[end:]
        if len(gap) > WINDOW:
            gap = "\n" * min(count_line_breaks(gap[:-1].rstrip("\r")), 2) + " " + gap[-1]


def _windows(model: TextModel, blocks: Iterable[str]) -> Iterator[tuple[str, Sentences]]:
    """Yield the text in parts that end between sentences, wherever the blocks end."""
    waiting, size, context = list[str](), 0, ""
    for block in blocks:
        if not isinstance(block, str):
            raise ValueError(f"Each block must be a string, not {type(block).__name__}. Decode it.")
        waiting.append(block)
        size += len(block)
        if size <= WINDOW:
            continue
        text, done = "".join(waiting), 0
        while len(text) - done > WINDOW:
            part, sentences = _settled(model, text[done : done + WINDOW], context)
            yield part, sentences
            done, context = done + len(part), part[-_CONTEXT:]
        waiting, size = [text[done:]], len(text) - done
    if size:
        text = "".join(waiting)
        yield text, model.tag([text], context)[0]


def _settled(model: TextModel, window: str, context: str) -> tuple[str, Sentences]:
    """The start of a window, with the sentences that the text after the window cannot change."""
    [sentences] = model.tag([window], context)
    stop = len(window)
    while sentences and sentences[-1][0].start > WINDOW - LONGEST_SENTENCE - _CONTEXT:
        stop = sentences.pop()[0].start
    return window[:stop], sentences


def _moved(sentences: Sentences, shift: int) -> Sentences:
    if not shift:
        return sentences
    new = tuple.__new__
    with gc_paused():
        return [
            [new(Word, (form, tag, start + shift, end + shift)) for form, tag, start, end in words]
            for words in sentences
        ]
