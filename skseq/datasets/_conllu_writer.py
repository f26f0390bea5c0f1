"""Spelling excerpts as CoNLL-U, or their tags into the CoNLL-U that they came from."""

import re
import reprlib
from bisect import bisect
from collections.abc import Iterable
from functools import cache
from itertools import count, pairwise, zip_longest
from operator import add
from typing import Any, NamedTuple

import numpy as np

from skseq._io.formats import CONLLU_COLUMNS, UPOS
from skseq._spans import marks_spans
from skseq.datasets import _conllu
from skseq.datasets._conllu import AFTER, BEFORE, ESCAPES, INSIDE, NO_SPACE, TAG_COLUMNS
from skseq.datasets._records import Excerpt, Passage

# CoNLL-U has no column for tags such as B-PER. With tag="misc" they go to MISC, under this key.
_MISC_KEY = "Span"
# Unicode's spaces may stand inside a form, one at a time.
_SPACE = "[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_FORBIDDEN = re.compile(rf"[\t\n\r\0]|\A{_SPACE}|{_SPACE}({_SPACE}|\Z)|\A\s*\Z")
_NEEDS_ESCAPE = re.compile(r"[\s|\\]")
_FEATURES = re.compile(r"\|[^|=]+=")
_NEW_DOCUMENT = re.compile(r"(?:[ \t]*(?:#.*)?\n)*?# ?newdoc\b")
# A placeholder tree, in which every other word hangs from the first.
_ROOT, _DEPENDENT = {"HEAD": "0", "DEPREL": "root"}, {"HEAD": "1", "DEPREL": "dep"}
_MISC_OF_GAP = {" ": "_", "": NO_SPACE}
_OTHER_ID = re.compile(r"\s*\d+([-.])")
_NO_MIDDLE = "\t".join("_" * 7)


class ConlluWriter:
    """Spells tagged excerpts, and numbers their sentences from one call to the next.

    Examples
    --------
    >>> from skseq import Word
    >>> words = [Word("Hola", "INTJ", 0, 4), Word("!", "PUNCT", 4, 5)]
    >>> print(ConlluWriter().write(Excerpt.of_texts([Passage("Hola!")], [[words]])))
    # global.paragraphs = marked
    # newpar
    # sent_id = 1
    # text = Hola!
    1 Hola _ INTJ _ _ _ _ _ SpaceAfter=No
    2 ! _ PUNCT _ _ _ _ _ _
    """

    def __init__(
        self, tag: str | None = None, tree: bool = False, keep_others: bool = True
    ) -> None:
        self.tag, self._has_tree, self._keeps_others = tag, tree, keep_others
        self.document: str | None = None  # Set it to say that a document starts next.
        self._cells, self._middle = cache(self._cells_of), cache(self._middle_of)
        self._sentence_ids, self._text_ids = count(1), count()
        self._opening = _conllu.EXACT_PARAGRAPHS + "\n"

    def write(self, excerpt: Excerpt) -> str:
        """The lines of these sentences, from which `read_paragraphs` rebuilds any paragraphs.

        Sentences that make no paragraphs have no spans, or a column with the ``"gap"`` after each
        word, which is a space or nothing.
        """
        tags, tokens, marks = excerpt.columns["tag"], _Spelling([], [], [], {}), {}
        has_paragraphs = excerpt.spans is not None and "gap" not in excerpt.columns
        if not has_paragraphs:
            gaps = excerpt.columns.get("gap") or " " * len(tags)
            miscs = list(map(_MISC_OF_GAP.__getitem__, gaps))
            tokens = _Spelling(list(excerpt.words), miscs, list(map(add, excerpt.words, gaps)), {})
        for passage, first, stop in excerpt.by_passage():
            if has_paragraphs:
                _add_tokens(tokens, excerpt, passage, stop, f"Text {next(self._text_ids)}")
            self.document = passage.document or self.document
            if first < stop:
                marks[first] = self._marks(has_paragraphs and passage.opens)

        forms, miscs, shown, ranges = tokens
        if self.tag == "misc":
            miscs = [_with_entry(m, self._cells(t, False)["MISC"]) for m, t in zip(miscs, tags)]
        middles = list(map({tag: self._middle(tag, False) for tag in set(tags)}.__getitem__, tags))
        ids: list[str] = []
        numerals = list(map(str, range(1, max(np.diff(excerpt.offsets), default=0) + 1)))
        for first, stop in pairwise(excerpt.offsets):
            ids += numerals[: stop - first]
            middles[first] = self._middle(tags[first], True)
        rows = [f"{i}\t{f}\t{m}\t{x}\n" for i, f, m, x in zip(ids, forms, middles, miscs)]
        for first, (last, form, misc) in ranges.items():
            rows[first] = f"{ids[first]}-{ids[last]}\t{form}\t{_NO_MIDDLE}\t{misc}\n{rows[first]}"
        return "".join(
            f"{marks.get(a, '')}# sent_id = {id}\n# text = {''.join(shown[a:b]).rstrip(' ')}\n"
            f"{''.join(rows[a:b])}\n"
            for (a, b), id in zip(pairwise(excerpt.offsets), self._sentence_ids)
        )

    def copy(self, excerpt: Excerpt) -> str:
        """The lines that an excerpt of CoNLL-U was read from, with the tags that it now has."""
        (first_line, text), marks = excerpt.source, self._marks(False)
        rows: list[Any] = text.split("\n")
        self.retag(rows, first_line, excerpt, CONLLU_COLUMNS)
        copied = "\n".join(row for row in rows if row is not None).rstrip("\n") + "\n\n"
        return copied if not marks or _NEW_DOCUMENT.match(text) else marks + copied.lstrip("\n")

    def retag(self, rows: list[Any], first_line: int, excerpt: Excerpt, names: Any) -> None:
        """Change the rows of an excerpt, and keep what parts their cells. ``None`` drops a row."""
        places = {name: 2 * column + 1 for column, name in enumerate(names)}
        blanked = [place for name, place in places.items() if name not in ("ID", "FORM", "MISC")]
        firsts, tags = set(excerpt.offsets), excerpt.columns["tag"]
        word_at = dict(zip((excerpt.lines - first_line).tolist(), count()))
        ranges = []
        for line, _, id in () if self._keeps_others else _conllu.other_lines(excerpt, _OTHER_ID):
            if id[1] == ".":
                rows[line - first_line] = None
            else:
                ranges.append(line - first_line)
        for row in [*word_at, *ranges]:
            parts = _conllu.split_row(rows[row], len(names))
            if not self._keeps_others:
                for place in blanked:
                    parts[place] = "_"
                if misc := places.get("MISC"):
                    parts[misc] = "|".join(_conllu.spacing_entries(parts[misc])) or "_"
            if (word := word_at.get(row)) is not None:
                for name, cell in self._cells(tags[word], word in firsts).items():
                    if place := places.get(name, 0):
                        parts[place] = _with_entry(parts[place], cell) if name == "MISC" else cell
            rows[row] = "".join(parts)

    def _marks(self, opens_paragraph: bool) -> str:
        """The comments that open a document or a paragraph, if the next sentence does."""
        name, self.document = self.document, None
        marks = "" if name is None else f"# newdoc id = {' '.join(name.splitlines())}\n"
        if opens_paragraph:
            marks, self._opening = f"{self._opening}{marks}# newpar\n", ""
        return marks

    def _cells_of(self, name: Any, is_first: bool) -> dict[str, str]:
        tree = _ROOT if is_first else _DEPENDENT
        return tag_cells(name, self.tag) | (tree if self._has_tree else {})

    def _middle_of(self, name: Any, is_first: bool) -> str:
        """The cells between FORM and MISC."""
        cells = self._cells_of(name, is_first)
        return "\t".join(cells.get(column, "_") for column in CONLLU_COLUMNS[2:-1])


def check_forms(words: Iterable[str], place: str) -> None:
    """Refuse a word that the format forbids."""
    for form in filter(_FORBIDDEN.search, words):
        raise ValueError(
            f"{place} has {reprlib.repr(form)}, but a CoNLL-U form cannot be empty or blank, hold "
            "a tab, a line break, a NUL or two spaces in a row, or have a space at either end. "
            "Replace it."
        )


def column_for(tags: Iterable[str]) -> str:
    """Where a tag set belongs. A model that was fitted on lists of tags was never told.

    Examples
    --------
    >>> [column_for(tags) for tags in (["NOUN"], ["NN"], ["NOUN|Case=Acc"], ["B-PER", "O"])]
    ['upos', 'xpos', 'upos+feats', 'misc']
    """
    tags = set(tags) - {"_"}
    if marks_spans(tags):
        return "misc"
    heads, features = {tag.partition("|")[0] for tag in tags}, [tag for tag in tags if "|" in tag]
    # Other tag sets share a few names with the universal one, such as ADJ and X.
    is_universal = sum(bool(UPOS.fullmatch(head)) for head in heads) >= 0.7 * len(heads)
    if not (is_universal and all("=" in tag for tag in features)):
        return "xpos"
    return "upos+feats" if features else "upos"


def tag_cells(name: Any, tag: str | None) -> dict[str, str]:
    """What one tag puts in which column. ``None`` leaves them empty."""
    text = "_" if name is None else str(name)
    if tag == "misc":
        return {"MISC": _entry(_MISC_KEY, text)}
    columns = TAG_COLUMNS[tag or "upos"]
    if text.split() != [text] or "\0" in text:
        raise ValueError(f"A CoNLL-U tag cannot be empty or hold whitespace. Replace {name!r}.")
    if tag is None and _FEATURES.search(text):
        raise ValueError(
            f"The tag {name!r} has features, which do not belong in the UPOS column. Pass "
            "tag='upos+feats' to write them to the FEATS column."
        )
    parts = text.split("|", len(columns) - 1)
    if not all(parts):
        raise ValueError(f"With tag={tag!r}, tags look like 'NOUN|Number=Sing', not {name!r}.")
    return dict(zip_longest(columns, parts, fillvalue="_"))


def _entry(key: str, text: str) -> str:
    """Spell one entry of the MISC column, with no whitespace in it."""
    escaped = _NEEDS_ESCAPE.sub(lambda m: "\\" + ESCAPES.get(m[0], f"u{ord(m[0]):04X}"), text)
    return f"{key}={escaped}"


def _with_entry(misc: str, entry: str) -> str:
    """Add a tag's entry to a MISC cell, in place of any that it had."""
    others = [old for old in misc.split("|") if old != "_" and not old.startswith(f"{_MISC_KEY}=")]
    return "|".join([*others, entry])


class _Spelling(NamedTuple):
    """For each word: its FORM, its MISC, and what the sentence's text shows of it."""

    forms: list[str]
    miscs: list[str]
    shown: list[str]
    ranges: dict[int, tuple[int, str, str]]  # From a first word to the last, the FORM and MISC.


def _add_tokens(
    tokens: _Spelling, excerpt: Excerpt, passage: Passage, stop: int, name: str
) -> None:
    """Spell the words up to ``stop`` as their text does, and record the whitespace round them."""
    assert excerpt.spans is not None
    (forms, miscs, shown, ranges), text, first = tokens, passage.text, len(tokens.forms)
    starts, ends = excerpt.spans.starts[first:stop], excerpt.spans.ends[first:stop]
    before = text[: starts[0]] if starts else text
    if before.removeprefix("\ufeff").strip():
        raise _span_error(name, text, 0, len(before))
    for word, start, end, following in zip(count(first), starts, ends, [*starts[1:], len(text)]):
        form, gap = text[start:end], text[end:following]
        misc, is_alone = _MISC_OF_GAP.get(gap), word == len(forms)
        is_plain = form.isprintable() and " " not in form and 0 <= start < end <= following
        if not (misc and is_plain and is_alone and not before and word + 1 < stop):
            if following == start and word + 1 < stop and ends[word + 1 - first] == end:
                continue  # The next word shares this token.
            if not 0 <= start < end <= following <= len(text) or gap.strip():
                raise _span_error(name, text, *((end, following) if gap.strip() else (start, end)))
            form, misc = _spaced(before, form, gap, is_last=passage.closes and word + 1 == stop)
            before, words = "", [form] if is_alone else excerpt.words[len(forms) : word + 1]
            check_forms(words, f"{name}, at {start},")
            if not is_alone:
                if excerpt.offsets[bisect(excerpt.offsets, len(forms))] <= word:
                    raise _span_error(name, text, start, end)
                ranges[len(forms)] = word, form, misc
                forms += words
                miscs += "_" * len(words)
                shown += [""] * (len(words) - 1) + [f"{form} " if gap else form]
                continue
        forms.append(form)
        miscs.append(misc)
        shown.append(f"{form} " if gap else form)


def _spaced(before: str, form: str, gap: str, is_last: bool) -> tuple[str, str]:
    """The FORM and MISC of a token at either end of a paragraph, or with unusual whitespace."""
    entries = [_entry(BEFORE, before)] if before else []
    if _FORBIDDEN.search(form):
        entries.append(_entry(INSIDE, form))
        form = " ".join(form.split())
    if gap != ("" if is_last else " "):
        entries.append(_entry(AFTER, gap) if gap else NO_SPACE)
    return form, "|".join(entries) or "_"


def _span_error(name: str, text: str, start: int, end: int) -> ValueError:
    return ValueError(
        f"{name}: The words do not fit their text from {start} to {end} "
        f"({reprlib.repr(text[start:end])}). Their spans must be in order and cover all but "
        "whitespace. Give each text the words that were found in that text."
    )
