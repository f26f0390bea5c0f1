"""The public readers. Each makes a request, and returns a view of the excerpts that it gets."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any

from skseq._corpus import gc_paused
from skseq._io.files import Source, TextFile
from skseq._io.formats import FORMATS, PLAIN_FORMATS
from skseq._validation import check_choice
from skseq._word import Word
from skseq.datasets._conllu import in_paragraphs
from skseq.datasets._layout import decide
from skseq.datasets._records import COLUMN_OPTIONS, Excerpt, Request, Sentences

ColumnOption = int | str | Sequence[int | str] | None


def read_file(
    path: Source, format: str | None = None, encoding: str = "utf-8", **reader_options: Any
) -> tuple[Sentences, Any]:
    """Read a tagged file with `read_conllu`, `read_conll` or `read_tagged`.

    Parameters
    ----------
    path : path or open file
        Decompressed if the path ends in ``.gz``, ``.bz2`` or ``.xz``.
    format : {"conllu", "conll", "tagged", "table", "jsonl"}, optional
        ``"table"`` is CSV or TSV, which `read_conll` reads, as it does JSON Lines. By default a
        name that ends in ``.conllu`` or ``.jsonl``, before any ``.gz``, tells the format.
        Otherwise it is the format of most of the first hundred rows. A format or a column that
        you name is obeyed.
    encoding : str
        Such as ``"cp1252"`` for text from Windows, or ``"utf-16"``.
    **reader_options
        For the reader: ``tag``; ``token_column``, ``tag_column`` and ``sentence_column``; or
        ``sep``. All take ``partly_tagged``. CoNLL-U takes ``token_column`` and ``tag_column`` too,
        with names such as ``"LEMMA"``.

    Returns
    -------
    X, y : lists of lists

    Examples
    --------
    >>> from io import StringIO
    >>> read_file(StringIO("el/DET gato/NOUN"))
    ([['el', 'gato']], [['DET', 'NOUN']])
    """
    check_choice("format", format, [*FORMATS, None])
    return _read(path, encoding, Request("tags", format, reader_options))


def read_conllu(
    path: Source, tag: str | None = "upos", *, partly_tagged: bool = False, encoding: str = "utf-8"
) -> tuple[Sentences, Any]:
    r"""Read a CoNLL-U file, the format of Universal Dependencies.

    Comments, multiword ranges (``3-4``) and empty nodes (``8.1``) are left out. In CoNLL-U Plus,
    the ``# global.columns`` line gives the order of the columns. A file is refused if a sentence
    has lost a word, or if its words are blanked for licence reasons.

    Parameters
    ----------
    path, encoding
        As in `read_file`.
    tag : {"upos", "xpos", "upos+feats"} or None
        ``"upos+feats"`` gives tags such as ``NOUN|Number=Sing``, and plain ``PUNCT`` for a word
        with no features. ``None`` reads the words alone, as from a file that is yet to be tagged.
    partly_tagged : bool
        Read the tag ``_`` as ``None``. Otherwise every word needs a UPOS tag, and ``_`` as the
        XPOS of some words is a tag like any other.

    Returns
    -------
    X : list of lists of str
    y : list of lists of str, or None if ``tag`` is

    Examples
    --------
    >>> from io import StringIO
    >>> read_conllu(StringIO("1\tHola\thola\tINTJ\t_\t_\t0\troot\t_\t_\n"))
    ([['Hola']], [['INTJ']])
    """
    options = {"tag": tag, "partly_tagged": partly_tagged}
    return _read(path, encoding, Request("tags", options=options, reader="conllu"))


def read_paragraphs(
    path: Source, tag: str | None = "upos", *, partly_tagged: bool = False, encoding: str = "utf-8"
) -> tuple[list[str], list[list[list[Word]]]]:
    r"""Read a CoNLL-U file as running text, and the words in that text.

    A paragraph starts at each ``# newpar`` or ``# newdoc``. A file that marks five sentences or
    fewer in this way is cut every ten sentences, unless `write_conllu` wrote it from texts.

    A space follows each token but the last, unless its MISC column has ``SpaceAfter=No``, or
    other whitespace in ``SpacesAfter``. ``SpacesBefore`` and ``SpacesInToken`` are read too.

    Parameters
    ----------
    path, tag, partly_tagged, encoding
        As in `read_conllu`. With ``tag=None``, the tag of every word is ``None``.

    Returns
    -------
    texts : list of str
        One string for each paragraph.
    y : list of lists of lists of Word
        For each paragraph, its sentences.

    Examples
    --------
    >>> from io import StringIO
    >>> rows = ["1 Hola _ INTJ _ _ 0 root _ SpaceAfter=No", "2 ! _ PUNCT _ _ 1 punct _ _"]
    >>> texts, y = read_paragraphs(StringIO("\n".join(rows)))
    >>> texts, y[0][0][1]
    (['Hola!'], Word(form='!', tag='PUNCT', start=4, end=5))
    """
    file, options = TextFile(path, encoding), {"tag": tag, "partly_tagged": partly_tagged}
    with gc_paused():
        contents = decide(file, Request("text", options=options, reader="conllu"))
        if not contents.layout.has_text:
            raise file.error(1, "there is no MISC column to tell where spaces are. Use read_file.")
        return in_paragraphs(*contents).paragraphs()


def read_conll(
    path: Source,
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
    path, encoding
        As in `read_file`.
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

    In a vertical file, lines of XML such as ``<s>`` end the sentences, and ``&amp;`` is ``&``.

    In JSON, each object is a sentence with a list under each key, or a token with a sentence id.

    Examples
    --------
    >>> from io import StringIO
    >>> read_conll(StringIO("Ana NP B-PER\ncanta VM O\n\nSí RG O\n"))
    ([['Ana', 'canta'], ['Sí']], [['B-PER', 'O'], ['O']])
    >>> read_conll(StringIO("Ana NP B-PER\ncanta VM O\n"), token_column=(0, 1))
    ([[('Ana', 'NP'), ('canta', 'VM')]], [['B-PER', 'O']])
    """
    columns = zip(COLUMN_OPTIONS, (token_column, tag_column, sentence_column))
    given: dict[str, Any] = {name: value for name, value in columns if value is not None}
    given["partly_tagged"] = partly_tagged
    return _read(path, encoding, Request("tags", options=given, reader="conll"))


def read_tagged(
    path: Source, sep: str = "/", *, partly_tagged: bool = False, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read text with one sentence a line, as ``word/tag`` items between spaces or tabs.

    Brackets that group words, as in ``[河口/ns 图书馆/n]nt``, are left out with their label.

    Parameters
    ----------
    path, encoding
        As in `read_file`.
    sep : str
        The tag follows the last ``sep`` of an item, so a word may hold it too. If every item is
        like ``Mira|NNP|B-PER``, the parts between the word and the last tag are left out. If each
        such item has a line to itself, a blank line ends a sentence.
    partly_tagged : bool
        Read the tag ``_`` as ``None``.

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_tagged(StringIO("Add/VERB 1/2/NUM cup/NOUN"))
    ([['Add', '1/2', 'cup']], [['VERB', 'NUM', 'NOUN']])
    """
    options = {"sep": sep, "partly_tagged": partly_tagged}
    return _read(path, encoding, Request("tags", options=options, reader="tagged"))


def read_sentences(
    path: Source, *, format: str | None = None, encoding: str = "utf-8"
) -> Sentences:
    r"""Read text with one sentence a line and whitespace between tokens, skipping blank lines.

    In JSON Lines, the lines of each object's ``text`` are read.

    Parameters
    ----------
    path, encoding
        As in `read_file`.
    format : str, optional
        By default, a file whose first lines seem to have tags is refused. ``"tokens"`` reads it as
        plain text all the same, and a format of `read_file` reads its words.

    Returns
    -------
    X : list of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_sentences(StringIO("el gato duerme\n\nel perro come\n"))
    [['el', 'gato', 'duerme'], ['el', 'perro', 'come']]
    """
    blocks = read_plain_text(path, encoding, format)
    with gc_paused():
        return [words for text in blocks for words in map(str.split, text.split("\n")) if words]


def load_sample(language: str = "es") -> tuple[Sentences, Sentences]:
    """Load about 400 sentences with UPOS tags, for trying things out offline.

    They are model-written and model-labelled, and too few to measure a tagger by.

    Parameters
    ----------
    language : {"es", "en"}

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = load_sample("es")
    >>> X[0][:3], y[0][:3]
    (['El', 'gato', 'duerme'], ['DET', 'NOUN', 'VERB'])
    """
    check_choice("language", language, ("es", "en"))
    with (files("skseq.datasets") / "samples" / f"{language}.txt").open("rb") as file:
        return read_file(file, "tagged")


def read_plain_text(
    source: Source, encoding: str, format: str | None, whole_lines: bool = True
) -> Iterator[str]:
    """Yield blocks of text with a sentence on each line, as `read_sentences` finds them."""
    check_choice("format", format, [*PLAIN_FORMATS, *FORMATS, None])
    contents = decide(TextFile(source, encoding), Request("words" if format else "plain", format))
    if whole_lines and contents.layout.is_plain:
        return (text for _, text in contents.file.blocks())
    return contents.sentence_lines()


def as_pair(excerpts: Iterable[Excerpt]) -> tuple[Sentences, Any]:
    """``X`` and ``y``, which is ``None`` if no tags were read."""
    X, y = Sentences(), Sentences()
    with gc_paused():
        for excerpt in excerpts:
            X += excerpt.X
            y += excerpt.y or []
    return X, y if len(y) == len(X) else None


def _read(path: Source, encoding: str, request: Request) -> tuple[Sentences, Any]:
    return as_pair(decide(TextFile(path, encoding), request).excerpts)
