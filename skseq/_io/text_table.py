"""One table of strings, written for a terminal, a notebook, Markdown or LaTeX."""

import html
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_NUMBER = re.compile(r"[-+<\[*]?(\d[\d.,%e+\-\[\] ]*|inf|nan)?")
# Persian, Indic scripts and emoji are spelled with these, though they print nothing themselves.
_JOINERS = "\u200c\u200d"
# Stops a notebook from typesetting what lies between two dollar signs.
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'
_MARKDOWN = str.maketrans({char: "\\" + char for char in "\\`*_[]|$~"})
_LATEX = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    # Braces keep [ and * from being read as options of the row before.
    | {char: "{" + char + "}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def visible(label: Any) -> str:
    """Spell a token or tag on one line, showing control characters and bare spaces."""
    text = str(label)
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)
    return f"'{text}'" if text.isspace() else text


def _width(text: str) -> int:
    """How many columns of a terminal the text fills."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in ("W", "F") else 1 for char in spacing)


def _escape_markdown(text: str) -> str:
    return html.escape(text, quote=False).translate(_MARKDOWN)


def _escape_latex(text: str) -> str:
    # TeX would join a doubled -, ' or comma into one dash or quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))


class Table(NamedTuple):
    """Cells, and notes under them, that stay text in every rendering. Numbers go flush right.

    Examples
    --------
    >>> print(Table(["tag", "count"], [["PRP$", "12"], ["<b>", "3"]]).to_markdown())
    | tag       | count |
    | :-------- | ----: |
    | PRP\\$     |    12 |
    | &lt;b&gt; |     3 |
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def to_text(self) -> str:
        """Align the columns for a terminal."""
        lines = ["  ".join(line).rstrip() for line in self._padded(str)]
        if self.notes:
            lines += ["", *map(visible, self.notes)]
        return "\n".join(lines)

    def to_markdown(self) -> str:
        """Write a pipe table."""
        header, *rows = self._padded(_escape_markdown)
        rule = []
        for cell, right in zip(header, self._flush_right()):
            dashes = "-" * max(_width(cell) - 1, 1)
            rule.append(f"{dashes}:" if right else f":{dashes}")
        table = "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *rows])
        return "\n\n".join([table, *(_escape_markdown(visible(note)) for note in self.notes)])

    def to_latex(self) -> str:
        """Write a ``tabular``, with the rules of the booktabs package."""
        header, *rows = (" & ".join(line) + r" \\" for line in self._padded(_escape_latex))
        columns = "".join("r" if right else "l" for right in self._flush_right())
        opening = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
        table = "\n".join([*opening, *rows, r"\bottomrule", r"\end{tabular}"])
        return "\n\n".join([table, *(_escape_latex(visible(note)) for note in self.notes)])

    def to_html(self) -> str:
        """Write a ``<table>``."""
        sides = ["right" if right else "left" for right in self._flush_right()]

        def row(line: Sequence[str], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align: {side}">{html.escape(visible(cell))}</{tag}>'
                for cell, side in zip(line, sides)
            )
            return f"<tr>{''.join(cells)}</tr>"

        opening = f"<table {_NO_MATH}>"
        head = f"<thead>{row(self.header, 'th')}</thead>"
        body = (row(line, "td") for line in self.rows)
        notes = (f"<p {_NO_MATH}>{html.escape(visible(note))}</p>" for note in self.notes)
        return "\n".join([opening, head, "<tbody>", *body, "</tbody>", "</table>", *notes])

    def _flush_right(self) -> list[bool]:
        return [
            all(_NUMBER.fullmatch(str(row[column])) for row in self.rows)
            for column in range(len(self.header))
        ]

    def _padded(self, escape: Callable[[str], str]) -> list[tuple[str, ...]]:
        """The header and the rows, escaped, with each column's cells equally wide."""
        columns = []
        for column, right in zip(zip(self.header, *self.rows), self._flush_right()):
            cells = [escape(visible(cell)) for cell in column]
            widths = list(map(_width, cells))
            widest = max(widths)
            gaps = (" " * (widest - width) for width in widths)
            columns.append([gap + cell if right else cell + gap for cell, gap in zip(cells, gaps)])
        return list(zip(*columns))


class Tabular(ABC):
    """A result that prints as the table which ``_table`` supplies."""

    @abstractmethod
    def _table(self) -> Table:
        """Return the cells to show."""

    def to_text(self) -> str:
        """Return the table aligned for a terminal, as ``print`` shows it."""
        return self._table().to_text()

    def to_markdown(self) -> str:
        """Return the table as Markdown."""
        return self._table().to_markdown()

    def to_latex(self) -> str:
        """Return the table as a LaTeX ``tabular``, which needs the booktabs package."""
        return self._table().to_latex()

    def to_html(self) -> str:
        """Return the table as HTML, as a notebook shows it."""
        return self._table().to_html()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
