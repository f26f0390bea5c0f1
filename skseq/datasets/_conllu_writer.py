"""Writing CoNLL-U, from nothing or into a copy of an existing file."""

import os
import re
import reprlib
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from skseq._corpus import as_sentences, read_corpus
from skseq._io.files import LINE_ENDS, Source, atomic_write, name_of, read_blocks, with_plain_lines
from skseq._validation import check_choice, check_parallel
from skseq.datasets._conllu import FORM, N_COLUMNS, TAG_COLUMNS, read_words, split_row
from skseq.datasets._text_file import Sentences, TextFile

_LINE_END = re.compile(f"({'|'.join(LINE_ENDS)})")
_CELL = re.compile(r"(?! )[^\t\n\r\0]+(?<! )")


def write_conllu(
    path: str | os.PathLike[str],
    X: Any,
    y: Any,
    tag: str = "upos",
    *,
    template: Source | None = None,
    encoding: str = "utf-8",
) -> None:
    """Write tagged sentences as CoNLL-U. The file is replaced only once the new one is whole.

    Parameters
    ----------
    path : path
        Gzipped if it ends in ``.gz``. It may be the template itself.
    X, y : sequences of sequences
        Tokens and their tags. Integers are written as text.
    tag : {"upos", "xpos", "upos+feats"}
        The column that takes the tags, as in `read_conllu`.
    template : path or open file, optional
        A CoNLL-U file whose words are ``X``. It is copied with nothing changed but the tags.
        Without one, the other columns hold ``_``.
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
    check_choice("tag", tag, TAG_COLUMNS)
    X, y = as_sentences(X), as_sentences(y, "y")
    check_parallel(read_corpus(X).offsets, read_corpus(y, "y").offsets)
    words, tags = _as_text(X, "X"), _as_text(y, "y")
    cells = {name: _tag_cells(name, tag) for name in dict.fromkeys(chain.from_iterable(tags))}
    if template is None:
        text = "".join(_new_sentences(words, tags, cells))
    else:
        text = _filled_template(template, encoding, words, tags, cells)
    try:
        data = text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name_of(path)} cannot hold {text[error.start]!r} in {encoding}. Replace that "
            "character, or choose another encoding."
        ) from None
    with atomic_write(path) as file:
        file.write(data)


def _as_text(sentences: list[Sequence[Any]], name: str) -> Sentences:
    """Spell out tokens or tags, refusing what would not be read back the same."""
    rows = [list(map(str, sentence)) for sentence in sentences]
    unfit = {cell for cell in set(chain.from_iterable(rows)) if not _CELL.fullmatch(cell)}
    for index, row in enumerate(rows):
        if not row:
            raise ValueError(f"Sentence {index} is empty, which CoNLL-U cannot hold. Drop it.")
        if unfit and not unfit.isdisjoint(row):
            raise ValueError(
                f"Sentence {index} of {name} has {reprlib.repr(min(unfit.intersection(row)))}, but "
                "a CoNLL-U cell cannot be empty, hold a tab, line break or NUL, or have a space "
                "at either end. Replace it."
            )
    return rows


def _tag_cells(name: str, tag: str) -> dict[int, str]:
    """What one tag puts in which column."""
    columns = TAG_COLUMNS[tag]
    parts = name.split("|", len(columns) - 1)
    if not all(map(_CELL.fullmatch, parts)):
        raise ValueError(f"With tag={tag!r}, tags look like 'NOUN|Number=Sing', not {name!r}.")
    return dict(zip_longest(columns, parts, fillvalue="_"))  # type: ignore[arg-type]


def _new_sentences(X: Sentences, y: Sentences, cells: dict[str, dict[int, str]]) -> Iterator[str]:
    endings = {
        name: "\t".join(filled.get(column, "_") for column in range(FORM + 1, N_COLUMNS))
        for name, filled in cells.items()
    }
    for number, (words, tags) in enumerate(zip(X, y), 1):
        rows = [
            f"{i}\t{word}\t{endings[tag]}\n" for i, (word, tag) in enumerate(zip(words, tags), 1)
        ]
        yield f"# sent_id = {number}\n# text = {' '.join(words)}\n{''.join(rows)}\n"


def _filled_template(
    template: Source, encoding: str, X: Sentences, y: Sentences, cells: dict[str, dict[int, str]]
) -> str:
    blocks = list(read_blocks(template, encoding, verbatim=True))
    plain = ((line, with_plain_lines(text, line)) for line, text in blocks)
    file = TextFile(name_of(template), plain)
    (forms,), lines, offsets = read_words(file, (FORM,))
    remedy = "Tag the sentences that read_conllu(template, tag=None) gives."
    if len(X) != len(offsets) - 1:
        raise ValueError(f"{file.name} has {len(offsets) - 1} sentences, X has {len(X)}. {remedy}")
    for index, (ours, theirs) in enumerate(zip(X, forms.as_rows(offsets))):
        if ours != theirs:
            problem = f"this sentence does not have the words of sentence {index} of X. {remedy}"
            raise file.error(lines[offsets[index]], problem)

    text = "".join(text for _, text in blocks)
    mark = "\ufeff" * text.startswith("\ufeff")
    pieces = _LINE_END.split(text.removeprefix(mark))  # Lines and their ends, by turns.
    for place, name in zip((2 * (lines - 1)).tolist(), chain.from_iterable(y)):
        parts = split_row(pieces[place])
        for column, cell in cells[name].items():
            parts[2 * column + 1] = cell
        pieces[place] = "".join(parts)
    return mark + "".join(pieces)
