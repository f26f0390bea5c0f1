"""``skseq tag``: raw text, or the tokens of a tagged file, to CoNLL-U."""

import re
from argparse import Namespace
from collections.abc import Iterator
from io import StringIO
from itertools import chain, pairwise, repeat
from typing import Any

from skseq._command.batches import line_blocks, token_batches, words_of
from skseq._command.console import say, write
from skseq._command.models import Model, column_for
from skseq._command.options import PLAIN_FORMATS
from skseq._command.source import Source, find_format, opened
from skseq._command.splitting import split_line
from skseq._corpus import gc_paused
from skseq._io.formats import declared_columns
from skseq._text.stream import WINDOW, Piece
from skseq.datasets._conllu_text import ConlluFormatter, check_form
from skseq.datasets._conllu_writer import retagged

_BLANK_LINES = re.compile(r"\n[^\S\n]*\n\s*")
_CHARACTERS_PER_WRITE = 1 << 15


def run(args: Namespace) -> None:
    model = Model.load(args.model)
    if not model.is_tagger:
        raise ValueError(
            f"{args.model} holds a {type(model.last).__name__}, which is not a tagger. Give a "
            "tagger from skseq train. A language model is for skseq score."
        )
    column = args.tag or column_for(model.tags)
    formatter = ConlluFormatter(column, args.placeholder_tree)
    with opened(args.file, args, writes_as_it_reads=True) as source:
        format = find_format(source, args, model.tags)
        # Only the ten standard columns have a sure place for the tags.
        is_copied = format == "conllu" and not declared_columns(source.start.head)
        if args.keep_annotation and not is_copied:
            raise ValueError(f"{source.name} is not plain CoNLL-U. Leave out --keep-annotation.")
        if format not in PLAIN_FORMATS:
            say(f"reading the tokens of {source.name}, in format {format}.", args.quiet)
        if is_copied:
            pieces = _from_conllu(model, source, column, args)
        elif format not in PLAIN_FORMATS:
            pieces = _from_tokens(model, source, format, formatter, args)
        elif format == "text" and model.text_tagger is not None:
            pieces = _from_text(model, source, formatter)
        else:
            if format == "text":
                say("this tagger learned no spacing, so it reads one sentence a line.", args.quiet)
            pieces = _from_lines(model, source, format, formatter)
        with gc_paused():  # Millions of words come and go, and none of them is part of a cycle.
            for piece in pieces:
                write(piece)


def _from_text(model: Model, source: Source, formatter: ConlluFormatter) -> Iterator[str]:
    parts = _with_whole_gaps(_tagged_parts(model.text_tagger, source))
    lines, size = list[str](), 0
    for part, following in pairwise(chain[Any](parts, [None])):
        ends = following is None or following.opens_paragraph
        lines += formatter.paragraph(part.text, part.sentences, part.opens_paragraph, ends)
        size += len(part.text)
        if size > _CHARACTERS_PER_WRITE or following is None:
            yield "".join(lines)
            lines, size = [], 0


def _with_whole_gaps(parts: Iterator[Piece]) -> Iterator[Piece]:
    """Give the whitespace that runs on past a window to the words beside it."""
    held: Piece | None = None
    gaps: list[str] = []
    for part in parts:
        if not part.sentences:
            gaps.append(part.text)
            continue
        if held is None:
            part = _shifted(part, "".join(gaps) + part.text)
        else:
            start = part.sentences[0][0].start
            yield held._replace(text="".join([held.text, *gaps, part.text[:start]]))
            part = _shifted(part, part.text[start:])
        held, gaps = part, []
    if held is not None:
        yield held._replace(text="".join([held.text, *gaps]))


def _shifted(part: Piece, text: str) -> Piece:
    """The same words, in a text that has more or less whitespace before them."""
    if not (n := len(text) - len(part.text)):
        return part
    moved = [[w._replace(start=w.start + n, end=w.end + n) for w in s] for s in part.sentences]
    return Piece(text, moved, part.opens_paragraph)


def _tagged_parts(tagger: Any, source: Source) -> Iterator[Piece]:
    """Whole paragraphs are quickest to tag. From the first huge one on, windows overlap."""
    blocks, held = iter(source), ""
    while len(held) <= WINDOW and (block := next(blocks, "")):
        held += block
        first_word, last_word = len(held) - len(held.lstrip()), len(held.rstrip())
        starts = [0, *(gap.end() for gap in _BLANK_LINES.finditer(held, first_word, last_word))]
        texts, held = [held[start:stop] for start, stop in pairwise(starts)], held[starts[-1] :]
        yield from map(Piece, texts, tagger.predict(texts), repeat(True))
    yield from tagger._tag_blocks(chain([held], blocks))


def _from_lines(
    model: Model, source: Source, format: str, formatter: ConlluFormatter
) -> Iterator[str]:
    known = set(getattr(model.last, "vocabulary_", ()))
    for block in line_blocks(source):
        lines = [line for line in block.split("\n") if line.strip()]
        if not lines:
            continue
        joined: Any = [()] * len(lines)
        if format == "tokens":
            X = list(map(str.split, lines))
        elif model.tokenizer is not None:
            X = list(filter(None, model.split(lines)))
        else:
            X, joined = map(list, zip(*(split_line(line, known) for line in lines)))
        y = model.predict(X) if X else []
        if model.tokenizer is not None and model.tokenizer.unit == "char":
            # A space is a token for such a model, but cannot be one in CoNLL-U.
            y = [[tag for c, tag in zip(*pair) if c.strip()] for pair in zip(X, y)]
            X = [[c.strip() for c in characters if c.strip()] for characters in X]
        yield "".join(map(formatter.sentence, X, y, joined))


def _from_tokens(
    model: Model, source: Source, format: str, formatter: ConlluFormatter, args: Namespace
) -> Iterator[str]:
    for batch in token_batches(source, format, args):
        if X := list(filter(None, batch.X)):
            words = words_of(X)
            for word in set(chain.from_iterable(words)):
                check_form(word, source.name)
            yield "".join(map(formatter.sentence, words, model.predict(X)))


def _from_conllu(model: Model, source: Source, column: str, args: Namespace) -> Iterator[str]:
    for text, X, _ in token_batches(source, "conllu", args):
        options = column, args.keep_annotation, args.placeholder_tree
        yield retagged(StringIO(text), X, model.predict(X), *options).rstrip("\n") + "\n\n"
