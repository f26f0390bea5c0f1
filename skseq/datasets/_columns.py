"""Reading tokens and tags that stand in columns: in a column file, a table or JSON."""

from typing import Any

from skseq._io.files import Source
from skseq._io.headings import find_heading
from skseq._io.text_file import TextFile
from skseq.datasets._choice import ColumnOption, Request, read_request
from skseq.datasets._column_file import read_column_file
from skseq.datasets._headed_file import read_headed_file, read_unknown_csv
from skseq.datasets._json_file import read_json_file
from skseq.datasets._table import Table, to_sentences
from skseq.datasets._text_file import (
    NO_VALUE,
    Sentences,
    check_not_blanked,
    check_some_tags,
    look_swapped,
)

_ROWS_TO_JUDGE_BY = 20


def read_conll(
    path: Source | TextFile,
    token_column: ColumnOption = None,
    tag_column: int | str | None = None,
    *,
    sentence_column: ColumnOption = None,
    partly_tagged: bool = False,
    encoding: str = "utf-8",
) -> tuple[Sentences, Sentences]:
    r"""Read tokens and tags from columns: a CoNLL-style file, a CSV or TSV table, or JSON Lines.

    Parameters
    ----------
    path : path or open file
        Decompressed if the path ends in ``.gz``, ``.bz2`` or ``.xz``.
    token_column : int, str or a tuple of them, optional
        A number, from 0 or back from -1; a name in the heading; or a JSON key. With several, each
        token is a tuple: the word first, then extra columns. By default it is the column with a
        name such as ``word`` or ``tokens``, or the first column if they have no names.
    tag_column : int or str, optional
        By default the column named ``tag`` or ``label``, or else the only one with a name such as
        ``pos`` or ``ner_tags``, or the last column if they have no names. Under a heading such as
        ``word pos chunk``, with tabs or spaces and the word first, it is the last as well.
    sentence_column : int, str or a tuple of them, optional
        The sentence ids, which may stand on the first row of each sentence alone. By default it is
        the column with a name such as ``sentence_id``, together with any ``doc_id``. Without one,
        a blank line ends a sentence.
    partly_tagged : bool
        Read the tag ``_``, an empty cell of a table and JSON's ``null`` as ``None``.
    encoding : str

    Returns
    -------
    X, y : lists of lists
        Of strings, except that JSON's integers stay integers.

    Notes
    -----
    In a column file, tabs or spaces separate the cells; with tabs on every row, a token may hold
    spaces. ``#`` is a token, unless the rows start with their number. ``-DOCSTART-`` and ``#begin
    document`` lines, ``# key = value`` comments, and numbered ranges such as ``3-4`` are left out.
    A spreadsheet's quoting is undone. Given ``tag_column``, rows of five columns or more may
    differ in width from one sentence to the next.

    A title above a heading is left out. A title above a column file is refused, and so are columns
    that look swapped, unless you name them.

    In JSON, each object is a sentence with a list under each key, or a token with a sentence id.

    Examples
    --------
    >>> from io import StringIO
    >>> read_conll(StringIO("Ana NP B-PER\ncanta VM O\n\nSí RG O\n"))
    ([['Ana', 'canta'], ['Sí']], [['B-PER', 'O'], ['O']])
    >>> read_conll(StringIO("Ana NP B-PER\ncanta VM O\n"), token_column=(0, 1))
    ([[('Ana', 'NP'), ('canta', 'VM')]], [['B-PER', 'O']])
    """
    request = read_request(token_column, tag_column, sentence_column)
    file = TextFile.open(path, encoding)
    table, lines = _read_table(file, request)
    X, y = to_sentences(
        table,
        partly_tagged=partly_tagged,
        if_mixed="If ids restart in each document, give both columns as sentence_column; if the "
        "rows are mixed, sort them.",
    )
    words, tags = table.tokens[0], set(table.tags or ())
    check_some_tags(file, lines[0], tags, "Choose another tag_column.")
    if n_blanked := words.count(NO_VALUE):
        check_not_blanked(file, lines[words.index(NO_VALUE)], n_blanked, len(words))
    _check_words(words, len(X), file, lines[0])
    if not (request.tokens or request.tag) and look_swapped(set(words), tags, min_tags=10):
        raise file.error(
            lines[0],
            f"the words, such as {words[0]!r}, look like tags: there are {len(set(words)):,} "
            f"different words and {len(tags):,} different tags. Say which column is which with "
            "token_column and tag_column, such as token_column=1, tag_column=0.",
        )
    return X, y


def _read_table(file: TextFile, request: Request) -> tuple[Table, list[int]]:
    format = file.format or file.guess_format()
    if format == "jsonl":
        return read_json_file(file, request)
    if format != "conllu" and (heading := find_heading(file.head, request.names)):
        return read_headed_file(file, heading, request)
    if format == "table":
        return read_unknown_csv(file, request)
    return read_column_file(file, request)


def _check_words(words: list[Any], n_sentences: int, file: TextFile, line: int) -> None:
    """Refuse rows that are regular, but whose tokens are plainly whole phrases or sentences."""
    n_spaced = sum(" " in str(word) for word in words[:1000])
    if n_spaced == min(len(words), 1000) >= _ROWS_TO_JUDGE_BY:
        raise file.error(
            line,
            "every token holds a space. Give one token in each row, and separate the columns by "
            "tabs alone or spaces alone.",
        )
    if n_sentences == len(words) > 1 and n_spaced > min(len(words), 1000) / 2:
        raise file.error(line, "each row holds a whole sentence. Give one token in each row.")
