"""One table of strings, written for a terminal, a notebook, Markdown or LaTeX."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_NUMBER = re.compile(r"[-+<\[]?(\d[\d.,%e+\-\[\] ]*|inf|nan)?")
# Persian, Indic scripts and emoji are spelled with these, though they print nothing themselves.
_JOINERS = "\u200c\u200d"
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
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def _escape_markdown(text: str) -> str:
    return html.escape(text, quote=False).translate(_MARKDOWN)


def _escape_latex(text: str) -> str:
    # TeX would join a doubled -, ' or comma into one dash or quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))


class Table(NamedTuple):
    """Cells that stay text in every rendering. Columns of numbers are set flush right.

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

    def to_text(self) -> str:
        """Align the columns for a terminal."""
        return "\n".join("  ".join(line).rstrip() for line in self._padded(str))

    def to_markdown(self) -> str:
        """Write a pipe table."""
        header, *rows = self._padded(_escape_markdown)
        rule = [
            (":".rjust if right else ":".ljust)(max(_width(cell), 2), "-")
            for cell, right in zip(header, self._flush_right())
        ]
        return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *rows])

    def to_latex(self) -> str:
        """Write a ``tabular``, with the rules of the booktabs package."""
        header, *rows = (" & ".join(line) + r" \\" for line in self._padded(_escape_latex))
        columns = "".join("r" if right else "l" for right in self._flush_right())
        opening = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
        return "\n".join([*opening, *rows, r"\bottomrule", r"\end{tabular}"])

    def to_html(self) -> str:
        """Write a ``<table>``."""
        sides = ["right" if right else "left" for right in self._flush_right()]

        def row(line: Sequence[str], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align: {side}">{html.escape(visible(cell))}</{tag}>'
                for cell, side in zip(line, sides)
            )
            return f"<tr>{''.join(cells)}</tr>"

        # The classes stop a notebook from typesetting what lies between two dollar signs.
        opening = '<table class="tex2jax_ignore mathjax_ignore">'
        head = f"<thead>{row(self.header, 'th')}</thead>"
        body = (row(line, "td") for line in self.rows)
        return "\n".join([opening, head, "<tbody>", *body, "</tbody>", "</table>"])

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
