"""Rebuilding the running text of a treebank, with the place of every word in it."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import gc_paused
from skseq._io.files import Source
from skseq._io.text_file import TextFile
from skseq._validation import check_choice
from skseq._word import Word
from skseq.datasets._conllu import TAG_COLUMNS, read_tagged_words
from skseq.datasets._conllu_rows import Words, column_names, split_row
from skseq.datasets._spacing import AFTER, BEFORE, EXACT_PARAGRAPHS, INSIDE, read_spacing

_FEW_MARKS = 5
_SENTENCES_IF_UNMARKED = 10
_MARK = re.compile(r"^[ \t]*# ?new(?:par|doc)\b", re.MULTILINE)
_RANGE = re.compile(r"^[ \t]*(\d{1,9})-(\d{1,9})[ \t].*", re.MULTILINE)


class _Token(NamedTuple):
    """What the text shows, and the words that it stands for: one, or those of a range."""

    form: str
    spacing: dict[str, str]
    words: list[str]
    tags: list[Any]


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
    check_choice("tag", tag, [*TAG_COLUMNS, None])
    source = TextFile.open(path, encoding)
    blocks = list(source)
    file = TextFile(source.name, blocks)
    words = read_tagged_words(file, tag, partly_tagged, ("MISC",))
    text = "".join(text for _, text in blocks)

    n_sentences = len(words.offsets) - 1
    first_lines = words.lines[words.offsets[:-1]]
    marked = set(np.searchsorted(first_lines, [line for line, _ in _found(_MARK, text)]).tolist())
    if len(marked) <= _FEW_MARKS and EXACT_PARAGRAPHS not in file.head:
        marked = set(range(0, n_sentences, _SENTENCES_IF_UNMARKED))
    with gc_paused():
        sentences = list(_sentences(words, _ranges(file, text, words)))
        bounds = pairwise(sorted({0, *marked, n_sentences}))
        texts, y = zip(*(_paragraph(sentences[first:stop]) for first, stop in bounds))
    return list(texts), list(y)


def _found(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each match, with the number of its line."""
    line, place = 1, 0
    for match in pattern.finditer(text):
        line, place = line + text.count("\n", place, match.start()), match.start()
        yield line, match


def _ranges(file: TextFile, text: str, words: Words) -> dict[int, tuple[int, str, str]]:
    """For the first word of each multiword token: its number of words, its form and its MISC."""
    names, ranges = column_names(file), {}
    for line, match in _found(_RANGE, text):
        first, last = int(match[1]), int(match[2])
        word = int(np.searchsorted(words.lines, line))
        sentence = np.searchsorted(words.offsets[:-1], word, "right") - 1
        start, stop = words.offsets[sentence : sentence + 2]
        if not word - start + 1 == first <= last <= stop - start:
            problem = f"the words {first} to {last} do not follow their range. Restore them."
            raise file.error(line, problem)
        cells = dict(zip(names, split_row(match[0], len(names))[1::2]))
        ranges[word] = last - first + 1, cells["FORM"], cells["MISC"]
    return ranges


def _sentences(words: Words, ranges: dict[int, tuple[int, str, str]]) -> Iterator[list[_Token]]:
    forms, tags, miscs = (column.spellings[column.ids].tolist() for column in words.columns)
    spacing_of = cache(read_spacing)
    for word, stop in pairwise(words.offsets.tolist()):
        tokens = []
        while word < stop:
            n_words, form, misc = ranges.get(word) or (1, forms[word], miscs[word])
            part = slice(word, word + n_words)
            tokens.append(_Token(form, spacing_of(misc), forms[part], tags[part]))
            word += n_words
        yield tokens


def _paragraph(sentences: list[list[_Token]]) -> tuple[str, list[list[Word]]]:
    pieces: list[str] = []
    y, end, gap = [], 0, ""
    for tokens in sentences:
        words: list[Word] = []
        for token in tokens:
            gap += token.spacing.get(BEFORE, "")
            shown = token.spacing.get(INSIDE) or token.form
            start = end + len(gap)
            end = start + len(shown)
            pieces += gap, shown
            gap = token.spacing.get(AFTER, " ")
            spell_it = "".join(token.words) == shown
            for form, tag in zip(token.words, token.tags):
                words.append(Word(form, tag, start, start + len(form) if spell_it else end))
                if spell_it:
                    start += len(form)
        y.append(words)
    return "".join(pieces) + sentences[-1][-1].spacing.get(AFTER, ""), y
