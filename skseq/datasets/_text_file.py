"""What the readers share: a file's blocks, a guess at its format, and errors that name a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from skseq._corpus import gc_paused, split_arrays
from skseq._io.files import Source, name_of, read_blocks

Sentences = list[list[str]]

_LOOKS = {
    "conllu": "CoNLL-U: use read_conllu (format 'conllu')",
    "conll": "one token a line, in columns: use read_conll (format 'conll')",
    "tagged": "word/tag text: use read_tagged (format 'tagged')",
}
# An id and nine more columns, of which the seventh is the id of the word's head. Not ten numbers.
_CONLLU_ROW = re.compile(
    r"(?![\d\s]*$)\d+([-.]\d+)?((\t[^\t]*){9}|(\s+\S+){5}\s+(\d+|_)(\s+\S+){3})"
)


class TextFile:
    """Numbered blocks of lines, to be read once, with a look at the first rows beforehand."""

    def __init__(self, name: str, blocks: Iterable[tuple[int, str]]) -> None:
        self.name = name
        rest = iter(blocks)
        head = list(islice(rest, 1))
        self._blocks = chain(head, rest)
        lines = head[0][1].split("\n", 1000)[:-1] if head else []
        rows = (line[:10_000].strip() for line in lines)
        self._rows = [row for row in rows if row and not row.startswith("# ")][:100]

    @classmethod
    def open(cls, source: "Source | TextFile", encoding: str) -> "TextFile":
        if isinstance(source, TextFile):
            return source
        return cls(name_of(source), read_blocks(source, encoding))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        for line, text in self._blocks:
            if "\0" in text:
                raise self.error(
                    line + text.count("\n", 0, text.index("\0")),
                    "there is a NUL character, so this is not text in the encoding given. Check "
                    "the file, or set the encoding option, such as encoding='utf-16-le'.",
                )
            yield line, text

    def guess_format(self, sep: str = "/") -> str | None:
        """The format that most of the first rows have, if any."""
        half = len(self._rows) / 2
        if sum(bool(_CONLLU_ROW.fullmatch(row)) for row in self._rows) > half:
            return "conllu"
        items = [row.split() for row in self._rows]
        if sum(sep in row[0] and sep in row[-1] for row in items) > half:
            return "tagged"
        widths = Counter(row.count("\t") or len(row.split()) - 1 for row in self._rows)
        return "conll" if any(n > half and gaps for gaps, n in widths.items()) else None

    def error(self, line: int, problem: str, reading: str | None = None) -> ValueError:
        """An error at a line; given the format being read, it names one that fits better."""
        guess = self.guess_format() if reading else None
        if guess and guess != reading:
            problem += f" The file looks like {_LOOKS[guess]}."
        return ValueError(f"{self.name}, line {line}: {problem}")

    def empty_error(self) -> ValueError:
        return ValueError(f"{self.name} holds no sentences. Check that it is the right file.")

    def check_tags(self, tags: Iterable[str], line: int, remedy: str) -> None:
        """Refuse a file that has a placeholder for every tag, the first of them at ``line``."""
        if all(tag == "_" for tag in tags):
            raise self.error(line, f"this tag and all the others are '_'. {remedy}")


def as_rows(flat: list[str], offsets: np.ndarray) -> Sentences:
    """Cut tokens or tags into a plain list of sentences."""
    with gc_paused():
        return list(split_arrays(flat, offsets))
