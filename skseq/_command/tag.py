"""``skseq tag``: raw text, documents or the tokens of tagged files go in, and tagged words out."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, compress, pairwise, repeat
from typing import Any

import regex

from skseq._command.inputs import composed, files_in, opened, words_request
from skseq._command.main import describe, say, write
from skseq._command.models import Model, split_off_marks
from skseq._corpus import gc_paused
from skseq._io.formats import CONLLU_COLUMNS
from skseq._text.stream import WINDOW, Piece
from skseq.datasets._conllu_writer import ConlluWriter, check_forms, column_for
from skseq.datasets._layout import Contents
from skseq.datasets._lines import lines_of
from skseq.datasets._records import Excerpt, Passage, Sentences, Spans, row_offsets
from skseq.datasets._writers import TableWriter

_BLANK_LINES = re.compile(r"\n[^\S\n]*\n\s*")
_LINE = re.compile(r".*\n|.+")
_END = Piece("", [[]], True)
_CHARACTERS_AT_ONCE = 1 << 15


def tag(args: Namespace) -> None:
    model = Model.load(args.model)
    if not model.is_tagger:
        raise ValueError(
            f"{args.model} holds a {type(model.last).__name__}, which is not a tagger. Give a "
            "tagger from skseq train. A language model is for skseq score."
        )
    paths: list[str] = []
    for path in args.files:
        is_folder = os.path.isdir(os.path.expanduser(path))
        paths += files_in(path, sys.stdout, sys.stderr, args.model) if is_folder else [path]
    job = _Job(model, args, is_one_file=paths == args.files[:1])
    with gc_paused():  # Millions of words come and go, and none of them is part of a cycle.
        for text in job.results(paths):
            write(text)


class _Job:
    """One run of the command. Unless ``--output`` names a form, the first file settles it."""

    def __init__(self, model: Model, args: Namespace, is_one_file: bool) -> None:
        self._args, self._is_one_file, self._output = args, is_one_file, args.output
        self._request = words_request(args, model.tags)
        self._model = model
        self._known = () if model.text_tagger else set(getattr(model.last, "vocabulary_", ()))
        self._has_told_of_lines = model.text_tagger is not None
        self._writer: Any = TableWriter()
        if args.output != "table":
            column = args.tag or column_for(model.tags)
            self._writer = ConlluWriter(column, args.placeholder_tree, args.keep_annotation)

    def results(self, paths: list[str]) -> Iterator[str]:
        """Yield the output in pieces. Of several files, one that fails does not stop the others."""
        n_failed = 0
        for path in paths:
            try:
                with opened(path, self._request, self._args, writes_as_it_reads=True) as contents:
                    yield from self._of_file(contents)
            except (OSError, ValueError) as error:
                if self._is_one_file:
                    raise
                problem, n_failed = describe(error), n_failed + 1
                say(f"error: {problem}" if path in problem else f"error: {path}: {problem}")
        if n_failed:
            raise ValueError(f"{n_failed:,} of the {len(paths):,} files could not be tagged.")

    def _of_file(self, contents: Contents) -> Iterator[str]:
        file, layout, excerpts = contents
        self._output = self._output or ("jsonl" if layout.format == "documents" else "conllu")
        # Only the ten standard columns have a sure place for the tags.
        is_copied = layout.names == CONLLU_COLUMNS and layout.format == self._output == "conllu"
        if self._args.keep_annotation and not is_copied:
            raise ValueError(f"{file.name} is not plain CoNLL-U. Leave out --keep-annotation.")
        if self._output == "jsonl" and layout.format != "documents":
            raise ValueError(f"{file.name} has no JSON documents. Give --output conllu or table.")
        if layout.format in ("text", "documents") and not self._has_told_of_lines:
            self._has_told_of_lines = True
            say(
                "this tagger learned no spacing, so it reads one sentence a line.", self._args.quiet
            )

        if self._output == "table" or not self._is_one_file:
            self._writer.document = file.name
        if layout.format == "documents":
            yield from self._of_documents(contents)
        elif layout.is_plain:
            texts = (text for _, text, _ in file.stretches())
            yield from map(self._writer.write, self._of_text(texts, layout.format))
        for excerpt in map(self._tagged, excerpts):
            excerpt = excerpt._replace(words=list(map(str, excerpt.words)))
            if self._output == "conllu" and not is_copied:
                check_forms(dict.fromkeys(excerpt.words), file.name)
            yield self._writer.copy(excerpt) if is_copied else self._writer.write(excerpt)

    def _of_documents(self, contents: Contents) -> Iterator[str]:
        for documents in contents.documents():
            names = (d.record.get("id", f"{contents.file.name}:{d.line}") for d in documents)
            passages = [Passage(d.text, document=str(name)) for d, name in zip(documents, names)]
            if (tagger := self._model.text_tagger) is None:
                excerpt = self._by_line(passages, "documents")
            else:
                y = tagger.predict([document.text for document in documents])
                excerpt = self._finished(Excerpt.of_texts(passages, y))
            if self._output != "jsonl":
                yield self._writer.write(excerpt)
                continue
            found = ([[word._asdict() for word in s] for s in p] for p in excerpt.paragraphs()[1])
            yield "".join(d.with_key("sentences", value) for d, value in zip(documents, found))

    def _of_text(self, texts: Iterator[str], format: str) -> Iterator[Excerpt]:
        tagger, origin = self._model.text_tagger, 0
        if tagger is not None and format == "text":
            yield from map(self._finished, _excerpts(_paragraphs(tagger, texts)))
        elif tagger is not None and format == "lines":
            yield from map(self._tagged, _excerpts(_lines(tagger, texts)))
        else:
            for text in texts:
                yield self._by_line([Passage(text, origin=origin)], format)
                origin += len(text)

    def _by_line(self, passages: list[Passage], format: str) -> Excerpt:
        """Each line is a sentence, and no treebank has told how to find its tokens."""
        tokenizer = None if format == "tokens" else self._model.tokenizer
        lines: list[Any] = [lines_of(passage.text) for passage in passages]
        if format == "tokens" or tokenizer is not None:
            split: Any = self._model.split if tokenizer else partial(map, str.split)
            lines = [list(filter(None, split(some))) for some in lines]
            excerpt = Excerpt.of_sentences(list(chain.from_iterable(lines)))
            excerpt = excerpt.with_column("gap", " " * len(excerpt.words))
        else:
            excerpt = split_off_marks(chain.from_iterable(lines), self._known)
        excerpt = self._tagged(excerpt)
        if tokenizer is not None and tokenizer.unit == "char":
            excerpt = _without_spaces(excerpt)
        if self._output == "conllu" and format != "documents":  # It has no use for offsets.
            return excerpt
        offsets, starts, ends = row_offsets(lines), list[int](), list[int]()
        for passage, first, stop in zip(passages, offsets, offsets[1:]):
            words = excerpt.words[excerpt.offsets[first] : excerpt.offsets[stop]]
            for start, end in _locate(words, passage.text, is_composed=tokenizer is not None):
                starts.append(start)
                ends.append(end)
        return excerpt._replace(spans=Spans(passages, offsets, starts, ends))

    def _tagged(self, excerpt: Excerpt) -> Excerpt:
        return self._finished(self._model.tagged(excerpt))

    def _finished(self, excerpt: Excerpt) -> Excerpt:
        return self._model.with_probabilities(excerpt) if self._output == "table" else excerpt


def _without_spaces(excerpt: Excerpt) -> Excerpt:
    """A space is a token for a model of characters, but it is no word."""
    words = [word.strip() for word in excerpt.words]
    columns: Any = {name: list(compress(cells, words)) for name, cells in excerpt.columns.items()}
    sentences = [list(filter(None, sentence)) for sentence in excerpt.cut(words)]
    return Excerpt.of_sentences(sentences)._replace(columns=columns)


def _locate(words: Sequence[str], text: str, is_composed: bool) -> list[tuple[int, int]]:
    """The spans of words that were cut from a text, which may first have been composed."""
    if is_composed and composed(text) is not text:
        letters = [(composed(letter[0]), letter.span()) for letter in regex.finditer(r"\X", text)]
        places = [span for spelled, span in letters for _ in spelled]
        spans = _locate(words, "".join(spelled for spelled, _ in letters), False)
        return [(places[start][0], places[end - 1][1]) for start, end in spans]
    end = 0
    return [(start := text.index(word, end), end := start + len(word)) for word in words]


def _lines(tagger: Any, texts: Iterator[str]) -> Iterator[Piece]:
    """The model finds the words of each line, but the line is one sentence."""
    for lines in map(_LINE.findall, texts):
        for line, sentences in zip(lines, tagger.predict(lines)):
            yield Piece(line, [list(chain(*sentences))] if sentences else [], True)


def _paragraphs(tagger: Any, texts: Iterator[str]) -> Iterator[Piece]:
    """Whole paragraphs are quickest to tag. From the first huge one on, windows overlap."""
    held = ""
    while len(held) <= WINDOW and (text := next(texts, "")):
        held += text
        first_word, last_word = len(held) - len(held.lstrip()), len(held.rstrip())
        starts = [0, *(gap.end() for gap in _BLANK_LINES.finditer(held, first_word, last_word))]
        whole, held = [held[start:stop] for start, stop in pairwise(starts)], held[starts[-1] :]
        yield from map(Piece, whole, tagger.predict(whole), repeat(True))
    yield from tagger._tag_blocks(chain([held], texts))


def _excerpts(pieces: Iterator[Piece]) -> Iterator[Excerpt]:
    """Gather pieces of text. One that is all whitespace joins the words beside it."""
    passages, y, gaps, origin = list[Passage](), list[Sentences](), list[str](), 0
    for text, sentences, opens in chain(pieces, [_END]):
        if not sentences:
            gaps.append(text)
            continue
        gap, gaps = "".join(gaps), []
        if passages:
            passages[-1] = passages[-1]._replace(text=passages[-1].text + gap, closes=opens)
            origin += len(gap)
            if not text or origin - passages[0].origin > _CHARACTERS_AT_ONCE:
                yield Excerpt.of_texts(passages, y)
                passages, y = [], []
        elif n := len(gap):
            text = gap + text
            sentences = [
                [w._replace(start=w.start + n, end=w.end + n) for w in s] for s in sentences
            ]
        passages.append(Passage(text, opens, origin=origin))
        y.append(sentences)
        origin += len(text)
