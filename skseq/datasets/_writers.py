"""Writing tagged words: `write_conllu`, and a table with a row for each word."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from skseq._corpus import as_sentences, gc_paused, read_corpus
from skseq._io.files import LINE_ENDS, Source, TextFile, atomic_write, name_of
from skseq._validation import check_choice, check_parallel
from skseq._word import Word
from skseq.datasets._conllu import TAG_COLUMNS
from skseq.datasets._conllu_writer import ConlluWriter, check_forms, tag_cells
from skseq.datasets._layout import decide
from skseq.datasets._records import Excerpt, Passage, Request, Sentences, row_offsets

_LINE_END = re.compile(f"({'|'.join(LINE_ENDS)})")
_SENTENCES_AT_ONCE = 200
# What a spreadsheet would run as a formula. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*\s*[-+@=].", re.DOTALL)


def write_conllu(
    path: str | os.PathLike[str],
    X: Any,
    y: Any,
    tag: str | None = None,
    *,
    template: Source | None = None,
    keep_annotation: bool = True,
    placeholder_tree: bool = False,
    encoding: str = "utf-8",
) -> None:
    """Write tagged sentences as CoNLL-U. The file is replaced only once the new one is whole.

    A token that the format forbids is refused: one that is empty or blank, has a space at either
    end, or holds a tab, a line break or two spaces in a row. So is a tag with whitespace.

    Parameters
    ----------
    path : path
        Compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``. It may be the template itself.
    X, y : sequences
        Sentences of tokens, and their tags. Integers are written as text, the tag ``None`` as
        ``_``, and a token with extra columns as its word.

        Or texts, and for each text its sentences of `Word`, as `read_paragraphs` gives them. Each
        text becomes a paragraph, with its whitespace recorded; a blank text is left out. Words
        that share a span become a range.
    tag : {"upos", "xpos", "upos+feats"}, optional
        The column that takes the tags, as in `read_conllu`. By default it is UPOS, and tags with
        features, such as ``NOUN|Number=Sing``, are refused.
    template : path or open file, optional
        A CoNLL-U file whose words are the sentences ``X``. It is copied with nothing changed but
        the tags. Without one, the other columns hold ``_``.
    keep_annotation : bool
        If false, only the template's comments, tokens, ranges and spacing are kept. Its other
        columns become ``_``, and its empty nodes are left out.
    placeholder_tree : bool
        Make the first word of each sentence the root and the head of the others. The CoNLL 2018
        scorer refuses a file with no trees.
    encoding : str
        Of the file and of the template.

    Examples
    --------
    >>> import tempfile
    >>> from skseq.datasets import read_conllu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_conllu(f"{folder}/out.conllu", [["el", "gato"]], [["DET", "NOUN"]])
    ...     read_conllu(f"{folder}/out.conllu")
    ([['el', 'gato']], [['DET', 'NOUN']])
    """
    check_choice("tag", tag, [*TAG_COLUMNS, None])
    writer = ConlluWriter(tag, placeholder_tree, keep_annotation)
    first, X = _peek(X)
    pieces: Iterable[str]
    if isinstance(first, str):
        if template is not None:
            raise ValueError("A template takes sentences of tokens as X, not texts. Leave it out.")
        pieces = map(writer.write, _excerpts_of_texts(X, y))
    elif template is None:
        pieces = map(writer.write, _excerpts_of_sentences(*_checked(X, y, tag)))
    else:
        pieces = [_into_template(writer, template, encoding, *_checked(X, y, tag))]

    encoder = codecs.getincrementalencoder(encoding)()
    with atomic_write(path) as file, gc_paused():
        for piece in pieces:
            try:
                file.write(encoder.encode(piece))
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"{name_of(path)} cannot hold {error.object[error.start]!r} in {encoding}. "
                    "Replace that character, or choose another encoding."
                ) from None


class TableWriter:
    r"""Spells tagged excerpts as a table, with tabs between its cells and a row for each word.

    Examples
    --------
    >>> writer = TableWriter()
    >>> writer.document = "sums"
    >>> print(writer.write(Excerpt(["=2"], [0, 1], {"tag": ["SYM"], "probability": [0.5]})))
    document sentence word tag start end probability
    sums     1        '=2  SYM           0.5000
    """

    def __init__(self) -> None:
        self.document: str | None = None  # The name of the one that the next words are from.
        self._heading = "document\tsentence\tword\ttag\tstart\tend\tprobability\n"
        self._n_sentences = 0

    def write(self, excerpt: Excerpt) -> str:
        """Offsets count from the start of the document. Words with no text have none."""
        words, spans, columns = excerpt.words, excerpt.spans, excerpt.columns
        cell = {value: _as_text(value) for value in {*words, *columns["tag"]}}
        rows, self._heading, firsts = [self._heading], "", set(excerpt.offsets)
        for (*_, origin, document), first, stop in excerpt.by_passage():
            self.document = document or self.document
            name = _as_text(self.document)
            for w in range(first, stop):
                self._n_sentences += w in firsts
                span = f"{origin + spans.starts[w]}\t{origin + spans.ends[w]}" if spans else "\t"
                tagged = f"{cell[words[w]]}\t{cell[columns['tag'][w]]}"
                probability = columns["probability"][w]
                rows.append(f"{name}\t{self._n_sentences}\t{tagged}\t{span}\t{probability:.4f}\n")
        return "".join(rows)


def _as_text(value: Any) -> str:
    """A cell that a spreadsheet shows, and does not run."""
    text = str(value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search('["\t\n\r]', text) else text


def _peek(X: Any) -> tuple[Any, Any]:
    """The first item of ``X``, and ``X`` as it was."""
    if isinstance(X, Iterator):
        first = next(X, None)
        # A generator may fill the same list again, so it must not run ahead of its reader.
        return first, X if first is None else chain([first], X)
    is_sequence = isinstance(X, Iterable) and not (isinstance(X, str) or hasattr(X, "columns"))
    return next(iter(X), None) if is_sequence else None, X


def _excerpts_of_texts(texts: Any, y: Any) -> Iterator[Excerpt]:
    passages, paragraphs, n_sentences = list[Passage](), list[Sentences](), 0
    for index, (text, sentences) in enumerate(zip_longest(texts, y)):
        if not isinstance(text, str) or sentences is None:
            raise ValueError(f"Text {index} or its words are missing. Give one list for each text.")
        sentences = list(filter(None, map(list, sentences)))
        if not set(map(type, chain.from_iterable(sentences))) <= {Word}:
            raise ValueError(
                f"Item {index} of X is a string, so y must hold its sentences as lists of Word. "
                "For tokens and tags, give lists of sentences, such as [['el', 'gato']]."
            )
        passages.append(Passage(text))
        paragraphs.append(sentences)
        if (n_sentences := n_sentences + len(sentences)) >= _SENTENCES_AT_ONCE:
            yield Excerpt.of_texts(passages, paragraphs)
            passages, paragraphs, n_sentences = [], [], 0
    yield Excerpt.of_texts(passages, paragraphs)


def _excerpts_of_sentences(X: Sentences, y: Any) -> Iterator[Excerpt]:
    seen: set[str] = set()
    for index, words in enumerate(X):
        if not seen.issuperset(words):
            check_forms(sorted(set(words) - seen), f"Sentence {index} of X")
            seen.update(words)
    for first in range(0, len(X), _SENTENCES_AT_ONCE):
        part = slice(first, first + _SENTENCES_AT_ONCE)
        yield Excerpt.of_sentences(X[part]).with_column("tag", chain.from_iterable(y[part]))


def _checked(X: Any, y: Any, tag: str | None) -> tuple[Sentences, Any]:
    """Return the words as text, and tags that CoNLL-U can hold, one for each word."""
    X, y = as_sentences(X), as_sentences(y, "y")
    are_strings = set(map(type, chain.from_iterable(X))) <= {str}
    X = X if are_strings else [[w[0] if isinstance(w, tuple) else w for w in words] for words in X]
    check_parallel(read_corpus(X).offsets, np.array(row_offsets(y)))
    read_corpus([["_" if name is None else name for name in tags] for tags in y], "y")
    seen: set[Any] = set()
    for index, tags in enumerate(y):
        if not tags:
            raise ValueError(f"Sentence {index} is empty, which CoNLL-U cannot hold. Drop it.")
        for name in () if seen.issuperset(tags) else set(tags) - seen:
            seen.add(name)
            try:
                tag_cells(name, tag)
            except ValueError as error:
                raise ValueError(f"Sentence {index} of y: {error}") from None
    return [list(words if are_strings else map(str, words)) for words in X], y


def _into_template(
    writer: ConlluWriter, template: Source, encoding: str, X: Sentences, y: Any
) -> str:
    """The template with new tags. Even its line ends and its byte-order mark stay as they are."""
    file = TextFile(template, encoding, keep=True)
    contents = decide(file, Request("words", "conllu"))
    names = contents.layout.names
    if missing := set(TAG_COLUMNS[writer.tag or "upos"]) - set(names):
        raise file.error(1, f"there is no {min(missing)} column for the tags. Declare it.")

    excerpts, n_done = list(contents.excerpts), 0
    text = "".join(file.as_saved)
    mark = "\ufeff" * text.startswith("\ufeff")
    pieces = [*_LINE_END.split(text.removeprefix(mark)), ""]
    rows, remedy = pieces[::2], "Tag the sentences that read_conllu(template, tag=None) gives."
    if len(X) != (n_sentences := sum(len(excerpt.offsets) - 1 for excerpt in excerpts)):
        raise ValueError(f"{file.name} has {n_sentences} sentences, X has {len(X)}. {remedy}")
    for excerpt in excerpts:
        first = n_done
        for words, line in zip(excerpt.X, excerpt.lines[excerpt.offsets[:-1]]):
            if words != X[n_done]:
                problem = f"this sentence does not have the words of sentence {n_done} of X."
                raise file.error(line, f"{problem} {remedy}")
            n_done += 1
        writer.retag(rows, 1, excerpt.with_column("tag", chain(*y[first:n_done])), names)
    return mark + "".join(row + end for row, end in zip(rows, pieces[1::2]) if row is not None)
