"""Spelling sentences as the rows of CoNLL-U."""

import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, zip_longest
from typing import Any

from skseq._io.formats import CONLLU_COLUMNS
from skseq._word import Word
from skseq.datasets._conllu import TAG_COLUMNS
from skseq.datasets._spacing import AFTER, BEFORE, EXACT_PARAGRAPHS, INSIDE, NO_SPACE, attribute

# Unicode's spaces may stand inside a form, one at a time.
_SPACE = "[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_FORBIDDEN = re.compile(rf"[\t\n\r\0]|\A{_SPACE}|{_SPACE}({_SPACE}|\Z)|\A\s*\Z")
# CoNLL-U has no column for tags such as B-PER. With tag="misc" they go to MISC, under this key.
MISC_KEY = "Span"
_FEATURES = re.compile(r"\|[^|=]+=")


def check_form(form: str, place: str) -> None:
    """Refuse a token that the format forbids."""
    if _FORBIDDEN.search(form):
        raise ValueError(
            f"{place} has {reprlib.repr(form)}, but a CoNLL-U form cannot be empty or blank, hold "
            "a tab, a line break, a NUL or two spaces in a row, or have a space at either end. "
            "Replace it."
        )


def tag_cells(name: Any, tag: str | None) -> dict[str, str]:
    """What one tag puts in which column. ``None`` leaves them empty."""
    text = "_" if name is None else str(name)
    if tag == "misc":
        return {"MISC": attribute(MISC_KEY, text)}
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


def with_entry(misc: str, entry: str) -> str:
    """Add a tag's entry to a MISC cell, in place of any that it had."""
    others = [old for old in misc.split("|") if old != "_" and not old.startswith(f"{MISC_KEY}=")]
    return "|".join([*others, entry])


def tree_cells(is_first: bool) -> dict[str, str]:
    """A placeholder tree, in which every other word hangs from the first."""
    return {"HEAD": "0", "DEPREL": "root"} if is_first else {"HEAD": "1", "DEPREL": "dep"}


class _Middles(dict[Any, str]):
    """For each tag, the cells between FORM and MISC, worked out when it is first seen."""

    def __init__(self, tag: str | None, others: dict[str, str]) -> None:
        self._tag, self._others = tag, others

    def __missing__(self, name: Any) -> str:
        cells = tag_cells(name, self._tag) | self._others
        self[name] = "\t".join(cells.get(column, "_") for column in CONLLU_COLUMNS[2:-1])
        return self[name]


class ConlluFormatter:
    r"""Turns sentences into CoNLL-U, piece by piece, and numbers them from one call to the next.

    Examples
    --------
    >>> words = [Word("Hola", "INTJ", 0, 4), Word("!", "PUNCT", 4, 5)]
    >>> print(*ConlluFormatter().paragraph("Hola!", [words]))
    # global.paragraphs = marked
    # newpar
    # sent_id = 1
    # text = Hola!
    1 Hola _ INTJ _ _ _ _ _ SpaceAfter=No
    2 ! _ PUNCT _ _ _ _ _ _
    """

    def __init__(self, tag: str | None = None, placeholder_tree: bool = False) -> None:
        self._first = _Middles(tag, tree_cells(True) if placeholder_tree else {})
        self._later = _Middles(tag, tree_cells(False) if placeholder_tree else {})
        self._ids = count(1)
        self._is_in_misc = tag == "misc"
        self._opening = EXACT_PARAGRAPHS + "\n"

    def sentence(
        self, forms: Sequence[str], tags: Sequence[Any], joined: Collection[int] = ()
    ) -> str:
        """The lines of a sentence of checked forms. No space follows those at ``joined``."""
        middles = [self._first[tags[0]], *map(self._later.__getitem__, tags[1:])]
        rows = [f"{i}\t{form}\t{middle}\t_\n" for i, form, middle in zip(count(1), forms, middles)]
        if not joined:
            return self._with_comments(" ".join(forms), rows, tags)
        shown = [form + " " for form in forms]
        for place in joined:
            rows[place], shown[place] = f"{rows[place][:-2]}{NO_SPACE}\n", forms[place]
        return self._with_comments("".join(shown).rstrip(" "), rows, tags)

    def paragraph(
        self, text: str, sentences: Iterable[Sequence[Word]], opens: bool = True, ends: bool = True
    ) -> Iterator[str]:
        """Yield the lines of each sentence, from which `read_paragraphs` rebuilds ``text``.

        A long paragraph may come in parts: the first ``opens`` it, and the last ``ends`` it.
        """
        # The whitespace after a sentence is known only once the next sentence has come.
        waiting: Sequence[Word] = ()
        is_first = opens
        for words in filter(None, sentences):
            if waiting:
                yield self._in_text(text, waiting, is_first, words[0].start)
                is_first = False
            waiting = words
        if waiting:
            yield self._in_text(text, waiting, is_first, None if ends else len(text))
        elif text.removeprefix("\ufeff").strip():
            raise _span_error(text, 0, len(text))

    def _in_text(self, text: str, words: Sequence[Word], is_first: bool, stop: int | None) -> str:
        """One sentence of a paragraph. The next one starts at ``stop``, if there is one."""
        rows, shown = [], []
        middles, first, n_words = self._first, 0, len(words)
        while first < n_words:
            _, tag, start, end = words[first]
            last = first + 1
            while last < n_words and words[last].start == start and words[last].end == end:
                last += 1
            following = words[last].start if last < n_words else stop
            form, gap = text[start:end], text[end:following]
            if not 0 <= start < end <= (len(text) if following is None else following):
                raise _span_error(text, start, end)

            is_plain = form.isprintable() and " " not in form and (first or not is_first)
            if is_plain and following is not None and gap in ("", " "):
                misc = "_" if gap else NO_SPACE
            else:
                form, misc = _spaced(text, start, end, is_first and not first, following)
            shown.append(form + " " if gap else form)

            if last == first + 1:
                rows.append(f"{last}\t{form}\t{middles[tag]}\t{misc}\n")
            else:
                rows.append(f"{first + 1}-{last}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n")
                for id, word in enumerate(words[first:last], first + 1):
                    check_form(word.form, f"The token at {start}")
                    rows.append(f"{id}\t{word.form}\t{middles[word.tag]}\t_\n")
                    middles = self._later
            middles, first = self._later, last
        opening, self._opening = self._opening + "# newpar\n" * is_first, ""
        tags = (word.tag for word in words)
        return opening + self._with_comments("".join(shown).rstrip(" "), rows, tags)

    def _with_comments(self, text: str, rows: list[str], tags: Iterable[Any]) -> str:
        if self._is_in_misc:
            words = [index for index, row in enumerate(rows) if row.partition("\t")[0].isdigit()]
            for index, name in zip(words, tags):
                start, _, misc = rows[index][:-1].rpartition("\t")
                rows[index] = f"{start}\t{with_entry(misc, tag_cells(name, 'misc')['MISC'])}\n"
        return f"# sent_id = {next(self._ids)}\n# text = {text}\n{''.join(rows)}\n"


def _spaced(
    text: str, start: int, end: int, is_first: bool, following: int | None
) -> tuple[str, str]:
    """The FORM and MISC of a token at either end of a text, or with unusual whitespace."""
    before = text[:start] if is_first else ""
    form, after = text[start:end], text[end:following]
    if before.removeprefix("\ufeff").strip():
        raise _span_error(text, 0, start)
    if after.strip():
        raise _span_error(text, end, end + len(after))
    entries = [attribute(BEFORE, before)] if before else []
    if _FORBIDDEN.search(form):
        entries.append(attribute(INSIDE, form))
        form = " ".join(form.split())
        check_form(form, f"The text, at {start},")
    if after != ("" if following is None else " "):
        entries.append(attribute(AFTER, after) if after else NO_SPACE)
    return form, "|".join(entries) or "_"


def _span_error(text: str, start: int, end: int) -> ValueError:
    return ValueError(
        f"The words do not fit their text from {start} to {end} "
        f"({reprlib.repr(text[start:end])}). Their spans must be in order and cover all but "
        "whitespace. Give each text the words that were found in that text."
    )
