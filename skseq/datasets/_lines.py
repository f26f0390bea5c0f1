"""Reading files with one sentence a line."""

import re
import reprlib
from itertools import chain

from skseq._corpus import gc_paused
from skseq._io.files import Source
from skseq._io.text_file import TextFile
from skseq.datasets._text_file import Sentences, check_some_tags


def read_sentences(path: Source, *, encoding: str = "utf-8") -> Sentences:
    r"""Read text with one sentence a line and whitespace between tokens, skipping blank lines.

    Parameters
    ----------
    path : path or open file
        Read through gzip if the path ends in ``.gz``.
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
    file = TextFile.open(path, encoding)
    if file.guess_format() == "conllu":
        raise file.error(1, "this is not one sentence a line.", "sentences")
    with gc_paused():
        X = [words for _, text in file for words in map(str.split, text.split("\n")) if words]
    if file.guess_format() == "tagged" and all(map(_has_tag, chain.from_iterable(X))):
        raise file.error(1, "every token has a tag.", "sentences")
    return X


def read_tagged(
    path: Source | TextFile, sep: str = "/", *, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read text with one sentence a line, as ``word/tag`` items between spaces or tabs.

    Parameters
    ----------
    path : path or open file
        Read through gzip if the path ends in ``.gz``.
    sep : str
        The tag follows the last ``sep`` of an item, so a word may hold it too.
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
    X, y, numbers = [], [], []
    with gc_paused():
        for first_line, text in file:
            _check_wide_spaces(text, sep, file, first_line)
            for number, line in enumerate(text.replace("\t", " ").split("\n"), first_line):
                if not line or line.isspace():
                    continue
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
    return X, y


def _has_tag(token: str) -> bool:
    word, _, tag = token.rpartition("/")
    return bool(word and tag) and not tag.isdigit()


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
