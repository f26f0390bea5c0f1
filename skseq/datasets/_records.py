"""What the caller asks of a file, how the file is laid out, and the record that is read from it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

from skseq._io.formats import PLAIN_FORMATS
from skseq._word import Word

Sentences = list[list[Any]]

NO_VALUE = "_"
COLUMN_OPTIONS = ("token_column", "tag_column", "sentence_column")


class Request(NamedTuple):
    """What the caller has said about a file.

    It ``wants`` words with their ``"tags"``, or those in their running ``"text"``; the ``"words"``
    of any file, tagged or not; or ``"plain"`` text, for which a tagged file is a mistake.
    """

    wants: Literal["tags", "text", "words", "plain"]
    format: str | None = None
    options: Mapping[str, Any] = {}  # Those of `read_file`.
    reader: str | None = None  # The format of the function that was called, such as read_conll.
    model_tags: Collection[str] = ()  # They help to find the column of tags.

    @property
    def needs_tags(self) -> bool:
        return self.wants in ("tags", "text")

    @property
    def names_columns(self) -> bool:
        return bool(self.columns("token_column") or self.columns("tag_column"))

    @property
    def is_told(self) -> bool:
        """Whether the caller has named both the format and the columns."""
        return bool(self.format or self.reader) and self.names_columns

    @property
    def names(self) -> list[str]:
        """The columns that were asked for by name, and not by number."""
        return [c for option in COLUMN_OPTIONS for c in self.columns(option) if isinstance(c, str)]

    def columns(self, option: str) -> list[Any]:
        """The numbers or names that an option gives. An empty list leaves it to the file."""
        if (given := self.options.get(option)) is None:
            return []
        columns = list(given) if isinstance(given, tuple | list) else [given]
        if {isinstance(c, Integral | str) and type(c) is not bool for c in columns} != {True}:
            raise ValueError(f"{option} must be an integer or the name of a column, not {given!r}.")
        if option == "tag_column" and len(columns) > 1:
            raise ValueError(f"tag_column must be one column, not {given!r}.")
        return [column if isinstance(column, str) else int(column) for column in columns]


class Layout(NamedTuple):
    """How a file is to be read. A parser obeys it, and guesses nothing.

    Besides those that callers can name, the ``format`` may be ``"documents"``: JSON with a text in
    each object.
    """

    format: str
    names: Sequence[Any] = ()  # Of all the columns or keys. Those with no name have their number.
    tokens: Sequence[int] = ()  # The column of the words, and then any extra ones.
    tag: Sequence[int] = ()  # The tag's column, if it is read. UPOS may have FEATS after it.
    sentence: Sequence[int] = ()  # The columns of sentence ids.
    delimiter: str = " "  # A space stands for any run of tabs or spaces.
    is_csv: bool = False
    heading: int = 0  # The line of the names, down to which nothing is read.
    is_numbered: bool = False  # Rows start with their number, so that "#" starts a comment.
    may_vary: bool = False  # The number of columns may change between sentences.
    ends_sentences: Collection[str] = ()  # In a vertical file: elements, or "" for a blank line.
    has_lists: bool = False  # Each JSON object is a sentence, and not a token.
    has_item_rows: bool = False  # Each word/tag item has a line, and a blank one ends a sentence.
    partly_tagged: bool = False
    needs_every_tag: bool = False  # The tag "_" is a fault.
    has_text: bool = False  # The spacing, ranges and paragraphs of CoNLL-U are read too.
    may_be: str | None = None  # The tagged format that plain text has some signs of.

    @property
    def is_plain(self) -> bool:
        return self.format in PLAIN_FORMATS

    @property
    def columns(self) -> list[int]:
        """All that go into an excerpt: those of the tokens, then that of the tags."""
        return [*self.tokens, *self.tag]

    def in_order(self, n_tokens: int, n_tags: int) -> Layout:
        """For rows that hold just the tokens, the tag and the sentence ids, in that order."""
        at, stop = range(len(self.names)), n_tokens + n_tags
        return self._replace(tokens=at[:n_tokens], tag=at[n_tokens:stop], sentence=at[stop:])


class Passage(NamedTuple):
    """A text that spans index. It is a paragraph, unless it lacks the start or the end of one."""

    text: str
    opens: bool = True
    closes: bool = True
    origin: int = 0  # How many characters of its document come before it.
    document: str | None = None  # The name of the document that starts here, if one does.


class Spans(NamedTuple):
    """Where words stand in running text.

    Passage ``p`` has the sentences from ``offsets[p]`` up to ``offsets[p + 1]``, and word ``w`` is
    the part of its passage's text from ``starts[w]`` up to ``ends[w]``.
    """

    passages: list[Passage]
    offsets: list[int]
    starts: Sequence[int]
    ends: Sequence[int]


class Excerpt(NamedTuple):
    """Whole sentences, laid end to end. Every parser yields these, and every writer takes them.

    Sentence ``s`` has the words from ``offsets[s]`` up to ``offsets[s + 1]``. Each of the named
    ``columns``, such as ``"tag"``, has a cell for every word.

    Examples
    --------
    >>> excerpt = Excerpt(["el", "gato", "sí"], [0, 2, 3], {"tag": ["DET", "NOUN", "INTJ"]})
    >>> excerpt.X, excerpt.y
    ([['el', 'gato'], ['sí']], [['DET', 'NOUN'], ['INTJ']])
    """

    words: Sequence[Any]
    offsets: list[int]
    columns: dict[str, Sequence[Any]]
    extras: Sequence[str] = ()  # The columns that join the word in each token of ``X``.
    spans: Spans | None = None
    lines: Any = ()  # For each word, its line in the file.
    source: tuple[int, str] = (1, "")  # CoNLL-U keeps its numbered lines, to be copied.

    @classmethod
    def of_cells(cls, cells: list[Any], layout: Layout, offsets: list[int], lines: Any) -> Self:
        """From the cells of each of the layout's columns."""
        extras = [f"extra {n}" for n in range(1, len(layout.tokens))]
        columns = dict(zip([*extras, "tag"], cells[1:]))
        if layout.partly_tagged and layout.tag:
            columns["tag"] = [None if tag in ("", NO_VALUE) else tag for tag in columns["tag"]]
        return cls(cells[0], offsets, columns, extras, lines=lines)

    @classmethod
    def of_sentences(cls, X: Sentences) -> Self:
        return cls(list(chain.from_iterable(X)), row_offsets(X), {})

    @classmethod
    def of_texts(cls, passages: list[Passage], y: Sequence[Sentences]) -> Self:
        """From texts, and for each its sentences of `Word`."""
        sentences = list(chain.from_iterable(y))
        forms, tags, starts, ends = list(zip(*chain.from_iterable(sentences))) or [()] * 4
        spans = Spans(passages, row_offsets(y), starts, ends)
        return cls(list(forms), row_offsets(sentences), {"tag": list(tags)}, spans=spans)

    @property
    def X(self) -> Sentences:
        extras = [self.columns[name] for name in self.extras]
        return self.cut(list(zip(self.words, *extras)) if extras else self.words)

    @property
    def y(self) -> Any:
        return self.cut(self.columns["tag"]) if "tag" in self.columns else None

    def paragraphs(self) -> tuple[list[str], list[Sentences]]:
        """The texts, and for each its sentences of `Word`."""
        assert self.spans is not None
        passages, offsets, starts, ends = self.spans
        sentences = self.cut(list(map(Word, self.words, self.columns["tag"], starts, ends)))
        return [p.text for p in passages], [sentences[a:b] for a, b in pairwise(offsets)]

    def cut(self, cells: Any) -> Sentences:
        """One list for each sentence, of anything that has a cell for each word."""
        return [cells[first:stop] for first, stop in pairwise(self.offsets)]

    def by_passage(self) -> list[tuple[Passage, int, int]]:
        """Each passage, with its first word and the one after its last."""
        if self.spans is None:
            return [(Passage("", opens=False), 0, len(self.words))]
        bounds = [self.offsets[sentence] for sentence in self.spans.offsets]
        return list(zip(self.spans.passages, bounds, bounds[1:]))

    def with_column(self, name: str, cells: Iterable[Any]) -> Self:
        return self._replace(columns=self.columns | {name: list(cells)})


def row_offsets(rows: Iterable[Sequence[Any]]) -> list[int]:
    return list(accumulate(map(len, rows), initial=0))
