"""A text file as readers see it: its lines, a guess at its format, and errors that name a line."""

from collections.abc import Iterable, Iterator
from itertools import chain

from skseq._io.files import Source, name_of, read_blocks
from skseq._io.formats import FORMATS, guess_format

_HEAD_LINES = 1000
_HEAD_LINE_LENGTH = 10_000
_HEAD_SIZE = 1 << 17


class TextFile:
    """Numbered blocks of lines, to be read once. ``head`` shows the first lines beforehand."""

    def __init__(self, name: str, blocks: Iterable[tuple[int, str]]) -> None:
        self.name = name
        self.format: str | None = None  # Set when the caller or the name has said it.
        rest = map(self.checked, blocks)
        first_blocks, text = [], ""
        for block in rest:
            first_blocks.append(block)
            text += block[1]
            if len(text) >= _HEAD_SIZE:
                break
        self._blocks = chain(first_blocks, rest)
        self.head = [line[:_HEAD_LINE_LENGTH] for line in text.split("\n", _HEAD_LINES)[:-1]]

    @classmethod
    def open(cls, source: "Source | TextFile", encoding: str) -> "TextFile":
        if isinstance(source, TextFile):
            return source
        return cls(name_of(source), read_blocks(source, encoding))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self._blocks

    def lines(self) -> Iterator[tuple[int, str]]:
        """The number of each line, and its text without the line end."""
        return chain.from_iterable(enumerate(text.split("\n")[:-1], line) for line, text in self)

    def guess_format(self, sep: str = "/") -> str | None:
        """The format that most of the first rows have, if any."""
        return guess_format(self.head, sep)

    def error(self, line: int, problem: str, reading: str | None = None) -> ValueError:
        """An error at a line; given the format being read, it names one that fits better."""
        guess = self.guess_format() if reading else None
        if guess and guess != reading:
            problem += f" The file looks like {FORMATS[guess]} (format {guess!r})."
        return ValueError(f"{self.name}, line {line}: {problem}")

    def empty_error(self) -> ValueError:
        return ValueError(f"{self.name} holds no sentences. Check that it is the right file.")

    def checked(self, block: tuple[int, str]) -> tuple[int, str]:
        """Pass a numbered block on, unless it is plainly not text."""
        line, text = block
        if "\0" in text:
            raise self.error(
                line + text.count("\n", 0, text.index("\0")),
                "there is a NUL character, so this is not text in the encoding given. Check "
                "the file, or set the encoding option, such as encoding='utf-16-le'.",
            )
        return block
