"""Choosing the reader for a tagged file."""

import inspect
from collections.abc import Callable
from typing import Any

from skseq._io.files import Source, format_suffix
from skseq._io.headings import find_heading
from skseq._io.text_file import TextFile
from skseq._validation import check_choice
from skseq.datasets._columns import read_conll
from skseq.datasets._conllu import read_conllu
from skseq.datasets._lines import read_tagged
from skseq.datasets._text_file import Sentences

_READERS: dict[str, Callable[..., tuple[Sentences, Any]]] = {
    "conllu": read_conllu,
    "conll": read_conll,
    "tagged": read_tagged,
    "table": read_conll,
    "jsonl": read_conll,
}
SUFFIXES = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_COLUMN_OPTIONS = {"token_column", "tag_column", "sentence_column"}


def read_file(
    path: Source | TextFile,
    format: str | None = None,
    encoding: str = "utf-8",
    **reader_options: Any,
) -> tuple[Sentences, Any]:
    """Read a tagged file with `read_conllu`, `read_conll` or `read_tagged`.

    Parameters
    ----------
    path : path or open file
    format : {"conllu", "conll", "tagged", "table", "jsonl"}, optional
        ``"table"`` is CSV or TSV, which `read_conll` reads, as it does JSON Lines. By default a
        name that ends in ``.conllu`` or ``.jsonl``, before any ``.gz``, tells the format.
        Otherwise it is the format of most of the first hundred rows.
    encoding : str
    **reader_options
        For the reader: ``tag``; ``token_column``, ``tag_column`` and ``sentence_column``; or
        ``sep``. All take ``partly_tagged``. CoNLL-U takes the column options too, with names such
        as ``"LEMMA"``.

    Returns
    -------
    X, y : lists of lists

    Examples
    --------
    >>> from io import StringIO
    >>> read_file(StringIO("el/DET gato/NOUN"))
    ([['el', 'gato']], [['DET', 'NOUN']])
    """
    check_choice("format", format, [*_READERS, None])
    file = TextFile.open(path, encoding)
    file.format = format = format or format_of(file, reader_options)
    reader = _READERS[format]
    if format == "conllu" and not _COLUMN_OPTIONS.isdisjoint(reader_options):
        reader = read_conll
    for option in reader_options:
        if option not in inspect.signature(reader).parameters:
            raise ValueError(
                f"{file.name} is read as format {format!r}, which has no option {option!r}. Leave "
                "that option out, or give another format."
            )
    return reader(file, **reader_options)


def format_of(file: TextFile, options: dict[str, Any]) -> str:
    """The format of a file that is known to have tags."""
    sep = str(options.get("sep", "/"))
    if format := SUFFIXES.get(format_suffix(file.name)) or file.guess_format(sep):
        return format
    if not _COLUMN_OPTIONS.isdisjoint(options):
        return "conll"
    if find_heading(file.head):
        return "table"
    if all(text.isspace() for _, text in file):
        raise file.empty_error()
    raise ValueError(
        f"{file.name}: its name and first lines do not tell the format. Give format 'conllu' (ten "
        "columns), 'conll' (one token a line, with tabs or spaces before its tag), 'tagged' (one "
        f"sentence a line, as word{sep}tag; see the sep option), 'table' (CSV) or 'jsonl'. Plain "
        "text has no tags: give it to a language model, or to a trained tagger to be tagged."
    )
