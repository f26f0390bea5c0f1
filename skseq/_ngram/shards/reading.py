"""Cutting the text into passages, and turning each into a chunk of ids.

A chunk is a stream of ids with one more before it and ``order - 1`` after it, so that each of its
own places has all of its n-gram at hand. Those matter where a huge line had to be cut. At order 3:

    line       a b c d e f g
    passages   a b c d e                   c d e f g
    chunks     (</s>) <s> a b c (d e)      (c) d e f g </s> (<s> <s>)
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import corpus_of
from skseq._corpus.kernels import hash_tokens
from skseq._io.files import BLOCK_SIZE, name_of
from skseq._ngram.markers import END, MARKERS, N_MARKERS, START, new_symbols, with_markers
from skseq._ngram.shards.workshop import Folder, Workshop
from skseq._ngram.training.files import can_travel, sentences_of
from skseq.datasets._readers import read_plain_text

# The arrays of a chunk's file, and those of its lexicon's, which has the words by their hashes.
STREAM, SYMBOLS = range(2)
HASHES, IDS, COUNTS, STARTS, SPELLINGS = range(5)
MAX_WORD_LENGTH = 16 << 20
# Passages start small, so that a short text is shared out too, and grow with what has been read.
_SMALLEST_PASSAGE, _GROWTH = BLOCK_SIZE, 1 / 4
_GROUPS_PER_WORKER = 4


class Passage(NamedTuple):
    name: str
    continues: bool  # Whether its first line opened in the passage before,
    is_cut: bool  # and whether its last goes on in the next.


class Chunk(NamedTuple):
    n_places: int
    n_events: int  # The places that are not <s>.
    n_tokens: int  # The events that are not </s>.
    n_words: int
    n_letters: int  # The bytes of its distinct words.


def read_text(
    shop: Workshop, sources: list[Any], encoding: str, format: str | None, order: int, size: int
) -> list[Chunk]:
    """Write a chunk and a lexicon for each passage of at most about ``size`` characters."""
    n_groups = min(len(sources), _GROUPS_PER_WORKER * shop.n_workers) if can_travel(sources) else 1
    groups = [
        (group, sources[len(sources) * group // n_groups : len(sources) * (group + 1) // n_groups])
        for group in range(n_groups)
    ]
    written = shop.run("reading", _write_passages, groups, encoding, format, order, size)
    passages = [passage for of_group in written for passage in of_group]
    chunks: list[Chunk] = []
    for chunk in shop.run("finding words", _write_chunk, [*enumerate(passages)], order):
        shop.folder.remove(passages[len(chunks)].name)
        chunks.append(chunk)
    return chunks


def own_places(stream: np.ndarray, order: int) -> np.ndarray:
    return stream[1 : len(stream) - order + 1]


def _write_passages(
    folder: Folder, encoding: str, format: str | None, order: int, size: int, group: tuple[int, Any]
) -> list[Passage]:
    number, sources = group

    def blocks() -> Iterator[tuple[str, str]]:
        for source in sources:
            for text in read_plain_text(source, encoding, format, whole_lines=False):
                yield name_of(source), text

    passages: list[Passage] = []
    for text, is_cut in _cut(blocks(), order, size):
        continues = bool(passages) and passages[-1].is_cut
        passages.append(Passage(f"passage-{number}-{len(passages)}", continues, is_cut))
        data = text.encode("utf-8", "surrogatepass")
        folder.write(passages[-1].name, np.frombuffer(data, np.uint8))
    return passages


def _cut(blocks: Iterable[tuple[str, str]], order: int, largest: int) -> Iterator[tuple[str, bool]]:
    """Yield passages, each with whether it stops inside a line."""
    held, n_held, n_read, size = list[str](), 0, 0, _SMALLEST_PASSAGE
    for name, block in blocks:
        held.append(block)
        n_held += len(block)
        n_read += len(block)
        if n_held < size:
            continue
        text = "".join(held)
        stop = text.rfind("\n") + 1
        passage, rest = (text[:stop], text[stop:]) if stop else _cut_line(text, order)
        if passage:
            yield passage, not stop
        elif len(rest) > MAX_WORD_LENGTH:
            raise ValueError(
                f"{name} has over {MAX_WORD_LENGTH >> 20} MiB of one line with next to no words. "
                "Check that this is a text file, with spaces between its tokens."
            )
        held, n_held = [rest], len(rest)
        size = max(min(int(n_read * _GROWTH), largest), _SMALLEST_PASSAGE, 2 * len(rest))
    if n_held:
        yield "".join(held), False


def _cut_line(text: str, order: int) -> tuple[str, str]:
    """A line's beginning as two parts that share ``order`` words, or as nothing and itself."""
    parts = text.rsplit(None, order + 1)  # The last word may not be whole yet.
    # A marker at either end of a line would be taken to wrap it.
    if len(parts) < order + 2 or parts[1] == MARKERS[START] or parts[-2] == MARKERS[END]:
        return "", text
    return " ".join(parts[:-1]) + "\n", " ".join(parts[1:]) + " " * text[-1].isspace()


def _write_chunk(folder: Folder, order: int, item: tuple[int, Passage]) -> Chunk:
    number, passage = item
    data, symbols, streams, first = folder.read(passage.name).tobytes(), new_symbols(), [], 0
    while first < len(data):  # A block at a time stays in the processor's cache.
        stop = data.index(b"\n", min(first + BLOCK_SIZE, len(data) - 1)) + 1
        corpus = sentences_of(data[first:stop].decode("utf-8", "surrogatepass"))
        streams.append(with_markers(symbols.add(corpus), corpus.offsets).stream)
        first = stop
    stream = np.concatenate([[np.uint32(END)], *streams, np.full(order - 1, START, np.uint32)])
    # The markers around a part of a line are not the text's.
    stream = stream[2 * passage.continues : len(stream) - order * passage.is_cut]
    folder.write(f"chunk-{number}", stream, np.frombuffer(symbols.to_bytes(), np.uint8))

    counts = np.bincount(own_places(stream, order), minlength=len(symbols))
    words, hashes = symbols.as_corpus(), np.empty(len(symbols), np.uint32)
    hash_tokens(words.text, words.starts, hashes)
    ids = N_MARKERS + hashes[N_MARKERS:].argsort()
    text, starts, _ = corpus_of(words.spellings(ids))
    folder.write(f"lexicon-{number}", hashes[ids], ids, counts[ids], starts, text)
    n_places = int(counts.sum())
    n_events = n_places - int(counts[START])
    return Chunk(n_places, n_events, n_events - int(counts[END]), len(ids), len(text))
