"""Choosing the reader for a tagged file."""

import inspect
from collections.abc import Callable
from typing import Any

from skseq._io.files import Source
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
}


def read_file(
    path: Source, format: str | None = None, encoding: str = "utf-8", **reader_options: Any
) -> tuple[Sentences, Any]:
    """Read a tagged file with `read_conllu`, `read_conll` or `read_tagged`.

    Parameters
    ----------
    path : path or open file
    format : {"conllu", "conll", "tagged"}, optional
        By default CoNLL-U for a name that ends in ``.conllu`` or ``.conllu.gz``, and otherwise
        the format of most of the first rows.
    encoding : str
    **reader_options
        For the reader: ``tag``; ``token_column`` and ``tag_column``; or ``sep``.

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_file(StringIO("el/DET gato/NOUN"))
    ([['el', 'gato']], [['DET', 'NOUN']])
    """
    check_choice("format", format, [*_READERS, None])
    file = TextFile.open(path, encoding)
    format = format or _format_of(file, str(reader_options.get("sep", "/")))
    reader = _READERS[format]
    for option in reader_options:
        if option not in inspect.signature(reader).parameters:
            raise ValueError(
                f"{file.name} is read as format {format!r}, which has no option {option!r}. Leave "
                "that option out, or give another format."
            )
    return reader(file, **reader_options)


def _format_of(file: TextFile, sep: str) -> str:
    if file.name.lower().removesuffix(".gz").endswith(".conllu"):
        return "conllu"
    if format := file.guess_format(sep):
        return format
    if all(text.isspace() for _, text in file):
        raise file.empty_error()
    raise ValueError(
        f"{file.name}: its name and first lines do not tell the format. Give format 'conllu' (ten "
        "columns), 'conll' (one token a line, with tabs or spaces before its tag) or 'tagged' "
        f"(one sentence a line, as word{sep}tag; see the sep option). For CSV, use pandas and "
        "from_frame. Plain text has no tags to learn from."
    )
