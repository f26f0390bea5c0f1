"""Reading files with one sentence a line."""

import re
import reprlib
from itertools import chain

from skseq._corpus import gc_paused
from skseq._io.files import Source
from skseq._io.headings import find_heading
from skseq._io.lines import read_plain_text
from skseq._io.text_file import TextFile
from skseq.datasets._text_file import (
    NO_VALUE,
    Sentences,
    check_not_blanked,
    check_some_tags,
    look_swapped,
)

# The first and last words of a group in the People's Daily corpus: [河口/ns 图书馆/n]nt, or ]/nt.
_GROUP_START = re.compile(r"(\[+)[^/\]]+/")
_GROUP_END = re.compile(r"(.+/\w+(?:\]\w*)*)\](/?)\w*")
_ROWS_TO_JUDGE_BY = 20
_SENTENCES_TO_JUDGE_BY = 5000


def read_sentences(path: Source, *, encoding: str = "utf-8") -> Sentences:
    r"""Read text with one sentence a line and whitespace between tokens, skipping blank lines.

    A file whose first lines have tags, in any format that `read_file` knows, is refused.

    Parameters
    ----------
    path : path or open file
        Decompressed if the path ends in ``.gz``, ``.bz2`` or ``.xz``.
    encoding : str

    Returns
    -------
    X : list of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_sentences(StringIO("el gato duerme\n\nel perro come\n"))
    [['el', 'gato', 'duerme'], ['el', 'perro', 'come']]
    """
    blocks = read_plain_text(path, encoding)
    with gc_paused():
        return [words for text in blocks for words in map(str.split, text.split("\n")) if words]


def read_tagged(
    path: Source | TextFile, sep: str = "/", *, partly_tagged: bool = False, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read text with one sentence a line, as ``word/tag`` items between spaces or tabs.

    Brackets that group words, as in ``[河口/ns 图书馆/n]nt``, are left out with their label.

    Parameters
    ----------
    path : path or open file
        Decompressed if the path ends in ``.gz``, ``.bz2`` or ``.xz``.
    sep : str
        The tag follows the last ``sep`` of an item, so a word may hold it too.
    partly_tagged : bool
        Read the tag ``_`` as ``None``.
    encoding : str

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> from io import StringIO
    >>> read_tagged(StringIO("Add/VERB 1/2/NUM cup/NOUN"))
    ([['Add', '1/2', 'cup']], [['VERB', 'NUM', 'NOUN']])
    """
    if not isinstance(sep, str) or sep.split() != [sep]:
        raise ValueError(
            f"sep must be text without whitespace, such as '/' or '_', not {sep!r}. For columns "
            "use read_conll."
        )
    file = TextFile.open(path, encoding)
    if file.guess_format(sep) == "table" and (heading := find_heading(file.head)):
        raise file.error(heading.line, "this row names columns.", "tagged")
    X: Sentences = []
    y: Sentences = []
    numbers = []
    with gc_paused():
        for first_line, text in file:
            _check_wide_spaces(text, sep, file, first_line)
            for number, line in enumerate(text.replace("\t", " ").split("\n"), first_line):
                if not line or line.isspace():
                    continue
                if "]" in line and sep == "/":
                    line = _without_groups(line, file, number)
                items = [item.rpartition(sep) for item in line.split(" ") if item]
                words, _, tags = zip(*items)
                if not (all(words) and all(tags)):
                    item = next("".join(parts) for parts in items if not all(parts))
                    raise _item_error(file, number, item, sep)
                X.append(list(words))
                y.append(list(tags))
                numbers.append(number)
    if not X:
        raise file.empty_error()
    check_some_tags(file, numbers[0], chain.from_iterable(y), "Give a file with tags.")
    _check_fractions(X, y, sep, file, numbers)
    _check_words(X, y, sep, file, numbers[0])
    if partly_tagged:
        y = [[None if tag == NO_VALUE else tag for tag in tags] for tags in y]
    return X, y


def _without_groups(line: str, file: TextFile, number: int) -> str:
    items, openings = line.split(" "), []
    for index, item in enumerate(items):
        if start := _GROUP_START.match(item):
            openings += [index] * len(start[1])
        while (end := _GROUP_END.fullmatch(items[index])) and (openings or not end[2]):
            if not openings:
                problem = f"{reprlib.repr(item)} ends a group that no '[' opened. Remove the end."
                raise file.error(number, problem)
            items[index], first = end[1], openings.pop()
            items[first] = items[first][1:]
    return " ".join(items)


def _check_words(X: Sentences, y: Sentences, sep: str, file: TextFile, line: int) -> None:
    """Refuse items that are well formed, but plainly not words followed by their tags."""
    min_rows = 2 if sep in ",;" else _ROWS_TO_JUDGE_BY  # A comma suggests that it is a table.
    if sum(map(len, X)) == len(X) >= min_rows:
        raise file.error(
            line,
            "every line has one item, which would make each word a sentence. Put each sentence on "
            f"one line, or put a tab in place of {sep!r} and a blank line after each sentence.",
        )
    words, tags = (list(chain.from_iterable(part[:_SENTENCES_TO_JUDGE_BY])) for part in (X, y))
    check_not_blanked(file, line, words.count(NO_VALUE), len(words))
    if look_swapped(set(words), set(tags), min_tags=50):
        problem = f"the words, such as {X[0][0]!r}, look like tags. Write each as word{sep}tag."
        raise file.error(line, problem)


def _check_wide_spaces(text: str, sep: str, file: TextFile, first_line: int) -> None:
    """A word may hold a no-break or ideographic space, but after a tag it may be meant as a gap."""
    if "\xa0" in text or "\u3000" in text:
        mark = re.escape(sep)
        if found := re.search(rf"{mark}[^\s\d{mark}]++([\xa0\u3000])", text):
            raise file.error(
                first_line + text.count("\n", 0, found.start()),
                f"a tag is followed by the special space {found[1]!r}. Make it a plain space.",
            )


def _check_fractions(
    X: Sentences, y: Sentences, sep: str, file: TextFile, lines: list[int]
) -> None:
    """Refuse an untagged ``1/2``, unless numbers serve as the tags of words too."""
    tagset = set(chain.from_iterable(y))
    numbers = set(filter(str.isdigit, tagset))
    if numbers and numbers != tagset:
        items = [
            (line, word, tag)
            for line, words, tags in zip(lines, X, y)
            for word, tag in zip(words, tags)
            if tag in numbers
        ]
        if all(word[-1].isdigit() for _, word, _ in items):
            line, word, tag = items[0]
            raise _item_error(file, line, word + sep + tag, sep)


def _item_error(file: TextFile, line: int, item: str, sep: str) -> ValueError:
    return file.error(
        line,
        f"{reprlib.repr(item)} is not of the form word{sep}tag. Add what is missing, or set sep to "
        "what stands before the tags.",
        "tagged",
    )
