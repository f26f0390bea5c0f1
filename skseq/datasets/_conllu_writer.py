"""Writing CoNLL-U: from tokens, from running text, or into a copy of an existing file."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from skseq._corpus import as_sentences, offsets_of, read_corpus
from skseq._io.files import LINE_ENDS, Source, atomic_write, name_of, read_blocks, with_plain_lines
from skseq._io.formats import RANGE_OR_EMPTY_NODE
from skseq._io.text_file import TextFile
from skseq._validation import check_choice, check_parallel
from skseq._word import Word
from skseq.datasets._conllu import TAG_COLUMNS
from skseq.datasets._conllu_rows import column_names, read_words, split_row
from skseq.datasets._conllu_text import (
    ConlluFormatter,
    check_form,
    tag_cells,
    tree_cells,
    with_entry,
)
from skseq.datasets._spacing import spacing_entries
from skseq.datasets._text_file import Sentences

_LINE_END = re.compile(f"({'|'.join(LINE_ENDS)})")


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
    first, X = _peek(X)
    pieces: Iterable[str]
    if isinstance(first, str):
        if template is not None:
            raise ValueError("A template takes sentences of tokens as X, not texts. Leave it out.")
        pieces = _paragraphs(X, y, ConlluFormatter(tag, placeholder_tree))
    elif template is None:
        X, y = _checked(X, y, tag)
        _check_forms(X)
        pieces = map(ConlluFormatter(tag, placeholder_tree).sentence, X, y)
    else:
        pieces = [retagged(template, X, y, tag, keep_annotation, placeholder_tree, encoding)]

    encoder = codecs.getincrementalencoder(encoding)()
    with atomic_write(path) as file:
        for piece in pieces:
            try:
                file.write(encoder.encode(piece))
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"{name_of(path)} cannot hold {error.object[error.start]!r} in {encoding}. "
                    "Replace that character, or choose another encoding."
                ) from None


def retagged(
    template: Source,
    X: Any,
    y: Any,
    tag: str | None = None,
    keep_annotation: bool = True,
    placeholder_tree: bool = False,
    encoding: str = "utf-8",
) -> str:
    """The text of a CoNLL-U file, or of any run of its sentences, with new tags."""
    X, y = _checked(X, y, tag)
    blocks = list(read_blocks(template, encoding, verbatim=True))
    plain = ((line, with_plain_lines(text, line)) for line, text in blocks)
    file = TextFile(name_of(template), plain)
    lines = _word_lines(file, X, tag)
    names = column_names(file)

    text = "".join(text for _, text in blocks)
    mark = "\ufeff" * text.startswith("\ufeff")
    pieces = [*_LINE_END.split(text.removeprefix(mark)), ""]
    rows, ends = pieces[::2], pieces[1::2]
    if not keep_annotation:
        for index, row in enumerate(rows):
            id = "".join(row.removeprefix("\ufeff").split()[:1])
            if "." in id and RANGE_OR_EMPTY_NODE.fullmatch(id):
                rows[index] = ends[index] = ""
            elif id and not id.startswith("#"):
                rows[index] = _without_annotation(row, names)

    cells = {name: tag_cells(name, tag) for name in set(chain.from_iterable(y))}
    for tags in y:
        for position, name in enumerate(tags):
            index = next(lines) - 1
            new = cells[name] | tree_cells(position == 0) if placeholder_tree else cells[name]
            if tag == "misc":
                new = new | {"MISC": with_entry(_cells(rows[index], names)["MISC"], new["MISC"])}
            rows[index] = _with_cells(rows[index], names, new)
    return mark + "".join(chain.from_iterable(zip(rows, ends)))


def _peek(X: Any) -> tuple[Any, Any]:
    """The first item of ``X``, and ``X`` as it was."""
    if isinstance(X, Iterator):
        first = next(X, None)
        # A generator may fill the same list again, so it must not run ahead of its reader.
        return first, X if first is None else chain([first], X)
    is_sequence = isinstance(X, Iterable) and not (isinstance(X, str) or hasattr(X, "columns"))
    return next(iter(X), None) if is_sequence else None, X


def _paragraphs(texts: Any, y: Any, formatter: ConlluFormatter) -> Iterator[str]:
    for index, (text, sentences) in enumerate(zip_longest(texts, y)):
        if not isinstance(text, str) or sentences is None:
            raise ValueError(f"Text {index} or its words are missing. Give one list for each text.")
        sentences = [list(words) for words in sentences]
        if not set(map(type, chain.from_iterable(sentences))) <= {Word}:
            raise ValueError(
                f"Item {index} of X is a string, so y must hold its sentences as lists of Word. "
                "For tokens and tags, give lists of sentences, such as [['el', 'gato']]."
            )
        try:
            yield from formatter.paragraph(text, sentences)
        except ValueError as error:
            raise ValueError(f"Text {index}: {error}") from None


def _checked(X: Any, y: Any, tag: str | None) -> tuple[Sentences, Any]:
    """Return the words as text, and tags that CoNLL-U can hold, one for each word."""
    X = [[w[0] if isinstance(w, tuple) else w for w in tokens] for tokens in as_sentences(X)]
    y = as_sentences(y, "y")
    check_parallel(read_corpus(X).offsets, offsets_of(np.fromiter(map(len, y), int, len(y))))
    read_corpus([["_" if name is None else name for name in tags] for tags in y], "y")
    seen: set[Any] = set()
    for index, tags in enumerate(y):
        if not tags:
            raise ValueError(f"Sentence {index} is empty, which CoNLL-U cannot hold. Drop it.")
        for name in set(tags) - seen:
            seen.add(name)
            try:
                tag_cells(name, tag)
            except ValueError as error:
                raise ValueError(f"Sentence {index} of y: {error}") from None
    return [list(map(str, words)) for words in X], y


def _check_forms(X: Sentences) -> None:
    seen: set[str] = set()
    for index, words in enumerate(X):
        for word in sorted(set(words) - seen):
            seen.add(word)
            check_form(word, f"Sentence {index} of X")


def _word_lines(file: TextFile, X: Sentences, tag: str | None) -> Iterator[int]:
    """The line of the template on which each word of ``X`` stands."""
    columns = ("MISC",) if tag == "misc" else TAG_COLUMNS[tag or "upos"]
    (forms, *_), lines, offsets = read_words(file, ("FORM", *columns))
    remedy = "Tag the sentences that read_conllu(template, tag=None) gives."
    if len(X) != len(offsets) - 1:
        raise ValueError(f"{file.name} has {len(offsets) - 1} sentences, X has {len(X)}. {remedy}")
    for index, (ours, theirs) in enumerate(zip(X, forms.as_rows(offsets))):
        if ours != theirs:
            problem = f"this sentence does not have the words of sentence {index} of X. {remedy}"
            raise file.error(lines[offsets[index]], problem)
    return iter(lines.tolist())


def _cells(row: str, names: list[str]) -> dict[str, str]:
    return dict(zip(names, split_row(row, len(names))[1::2]))


def _without_annotation(row: str, names: list[str]) -> str:
    old = _cells(row, names)
    new = {name: "_" for name in names if name not in ("ID", "FORM")}
    new["MISC"] = "|".join(spacing_entries(old.get("MISC", ""))) or "_"
    return _with_cells(row, names, new)


def _with_cells(row: str, names: list[str], cells: dict[str, str]) -> str:
    """Change some cells of a row, and keep the others and what separates them."""
    parts = split_row(row, len(names))
    for name, cell in cells.items():
        if name in names:
            parts[2 * names.index(name) + 1] = cell
    return "".join(parts)
