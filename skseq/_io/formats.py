"""What formats, headings and tags look like. This is evidence only: a reader's layout decides."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

# The formats that have tags, and what to say of a file that looks like one of them.
FORMATS = {
    "conllu": "CoNLL-U: use read_conllu",
    "conll": "one token a line, in columns: use read_conll",
    "tagged": "word/tag text: use read_tagged",
    "table": "a table: use read_file",
    "jsonl": "JSON: use read_file",
}
# Running text; a sentence on each line; and such lines with whitespace between all their tokens.
PLAIN_FORMATS = ("text", "lines", "tokens")

CONLLU_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")
# A line of XML between the rows of a vertical file. The group is the name of its element.
MARKUP = re.compile(r' *"?<(?:[?!][^\t]*|/?([^\W\d][\w:.-]*)(?: (?:"[^"]*"|[^<>\t"])*)?/?)>"?\s*')

# For each role of a column, the names that are sure come before those that will do.
TOKEN_NAMES = ("(word|token)s?|(word_?)?forms?|(word|token)_text", "text|chars?|characters?")
TAG_NAMES = (
    "(tag|label)s?",
    r"(?![bilmesu]_)(\w+_)?(tags?|labels?|[ux]?pos(tags?)?|ner|chunks?|entity|bio|iob2?)(_\w+)?",
)
SENTENCE_NAMES = (
    "sent(ence)?_?(id|idx|index|no|nr|num|number)|sid",
    "sent(ence)?s?|(utterance|tweet|sequence|seq)_?id",
)
DOCUMENT_NAMES = ("doc(ument)?_?(id|idx|index|no|nr|num|number|name)?",)

UPOS = re.compile("ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|X")
SPAN_TAG = re.compile(r"O|[BIESLUM][-_]\S+")
_PENN_TAG = re.compile(
    r"C[CD]|[PW]?DT|EX|FW|IN|(JJ|RB)[RS]?|LS|MD|NNP?S?|POS|(PRP|WP)\$?|RP|TO|UH|VB[DGNPZ]?|WRB"
)

# An id and nine more columns, of which the seventh is the id of the word's head. Not ten numbers.
_CONLLU_ROW = re.compile(
    r"(?![\d\s]*$)\"?\d+([-.]\d+)?\"?((\t[^\t]*){9}|(\s+\S+){5}\s+(\d+|_)(\s+\S+){3})"
)
_JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:')
_JSON_ARRAY = re.compile(r'\[\s*\{\s*"[^"]*"\s*:')
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?![\t\n])(?:[^"]|"")*+(?<![\t\n])"(?![^\t\n])')
# A whole line or cell in quotation marks, but not "/", which is the mark with itself for a tag.
_QUOTED_ITEMS = re.compile(r'"(?<![^\t\n]")(?![^"]")((?:[^"\t\n]|"")++)" *(?![^\t\n])')
_MAX_ROWS_ABOVE_HEADING = 10


class Heading(NamedTuple):
    """A row of names at a line, counted from 1. A delimiter of ``" "`` is any run of spaces."""

    line: int
    delimiter: str
    names: list[str]


def guess_format(lines: list[str], sep: str = "/") -> str | None:
    """The format that most of these lines have, if any. ``sep`` joins a word to its tag."""
    rows = [row for row in map(str.strip, lines) if row and not row.startswith(("# ", '"# '))][:100]
    half = len(rows) / 2
    if declared_columns(lines) or sum(bool(_CONLLU_ROW.fullmatch(row)) for row in rows) > half:
        return "conllu"
    if sum(bool(_JSON_OBJECT.match(row)) for row in rows) >= max(half, 1):
        return "jsonl"
    if _JSON_ARRAY.match("".join(rows[:3])):
        return "jsonl"
    heading = find_heading(lines)
    if heading and heading.delimiter != " " and guess_delimiter(rows, heading.delimiter):
        return "table"
    if sum(sep in items[0] and sep in items[-1] for items in map(str.split, rows)) > half:
        return "tagged"
    widths = Counter(map(count_gaps, rows))
    if any(n > half and gaps for gaps, n in widths.items()) or counting_column(lines) is not None:
        return "conll"
    return "table" if guess_delimiter(rows) else None


def guess_delimiter(lines: list[str], candidates: str = ",;") -> str | None:
    """The delimiter that cuts most rows into the same number of cells, two or more."""
    rows = [line for line in lines if line.strip()]
    for delimiter in candidates:
        widths = Counter(len(cells_of(row, delimiter)) for row in rows)
        if any(width > 1 and n > len(rows) / 2 for width, n in widths.items()):
            return delimiter
    return None


def count_gaps(row: str) -> int:
    return row.count("\t") or len(row.split()) - 1


def cells_of(row: str, delimiter: str) -> list[str]:
    """Split one row on its own, to take a look at it."""
    if delimiter == " ":
        return [cell.strip('"') for cell in row.split()]
    cells = row.split("\t")
    if delimiter != "\t" or '"' not in cells:  # Between tabs, a bare quotation mark is a token.
        cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def quotes_line_breaks(lines: list[str]) -> bool:
    """Whether a file with tabs quotes a cell that holds a tab or a line break, as CSV would."""
    text = "\n".join(lines)
    if '"' not in text or '"' in _QUOTED_CELL.sub("", text):
        return False
    return any("\t" in cell or "\n" in cell for cell in _QUOTED_CELL.findall(text))


def declared_columns(lines: list[str]) -> list[str] | None:
    """The names that a CoNLL-U Plus file gives its columns in its first comment."""
    for line in lines[:10]:
        key, _, names = line.partition("=")
        if key.replace(" ", "") == "#global.columns":
            return names.split()
    return None


def counting_column(lines: list[str]) -> int | None:
    """The column that numbers the rows of each sentence, from 0 or 1, as in the shared tasks."""
    hits: Counter[tuple[int, int]] = Counter()
    n_rows = position = 0
    for cells in map(str.split, lines[:300]):
        start = cells[0].strip('"') if cells else None
        if start is None:
            position = 0
        elif not (start.startswith("#") or RANGE_OR_EMPTY_NODE.fullmatch(start)):
            # A word and a tag come after the number. CoNLL-2012 puts two columns before it.
            for column, cell in enumerate(cells[:-2][:3]):
                for first in 0, 1:
                    if cell.strip('"') == str(first + position):
                        hits[column, first] += 1
            n_rows, position = n_rows + 1, position + 1
    return next((column for (column, _), n in hits.most_common(1) if n > n_rows / 2), None)


def without_markup(lines: list[str]) -> tuple[list[str], set[str]]:
    """Blank the lines of XML in a vertical file, and also give the names of their elements."""
    marks = {line: mark for line in lines if "<" in line and (mark := MARKUP.fullmatch(line))}
    names = {mark[1] for line, mark in marks.items() if mark[1] and "/>" not in line}
    # A lone <unk> or <br> is a token, but what is closed again is structure.
    if "s" in names or any("</" in line for line in marks):
        return ["" if line in marks else line for line in lines], names
    return lines, set()


def first_items(lines: list[str]) -> list[str]:
    return unquoted_items("\n".join(lines[:100])).split()[:1000]


def unquoted_items(text: str) -> str:
    """Word/tag text without the quoting that a spreadsheet gives a cell with a comma in it."""
    return _QUOTED_ITEMS.sub(lambda cell: cell[1].replace('""', '"'), text)


def has_words_alone(lines: list[str]) -> bool:
    """Whether each line starts with a word, after which there is nothing, or ``_`` for a tag."""
    return all(set(line.split()[1:]) <= {"_"} for line in lines)


def find_heading(lines: list[str], asked_for: Collection[str] = ()) -> Heading | None:
    """Look at the top of a file for a row with the usual names, or with those asked for."""
    above: list[str] = []
    for line, row in enumerate(lines, 1):
        if not row.strip() or row.startswith("# "):
            continue
        for delimiter in "\t,; ":
            names = cells_of(row, delimiter)
            if _are_names(names, asked_for) and _are_titles(above, names, delimiter):
                return Heading(line, delimiter, names)
        above.append(row)
        if len(above) > _MAX_ROWS_ABOVE_HEADING:
            break
    return None


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """Leave out case and punctuation: ``"Sentence #"`` gives ``"sentence"``."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def columns_named(names: list[str], patterns: tuple[str, ...]) -> list[int]:
    """The columns that match the first pattern that any of them matches."""
    names = list(map(plain_name, names))
    for pattern in map(re.compile, patterns):
        if found := [column for column, name in enumerate(names) if pattern.fullmatch(name)]:
            return found
    return []


def is_usual_tag(cell: Any) -> bool:
    """Whether this is a span tag or a universal part of speech."""
    return bool(SPAN_TAG.fullmatch(str(cell)) or UPOS.fullmatch(str(cell)))


def is_known_tag(cell: str) -> bool:
    """Whether this is a usual tag or one of the Penn Treebank, and no word such as ``B-12``."""
    return bool(_PENN_TAG.fullmatch(cell)) or (is_usual_tag(cell) and not cell[2:].isdigit())


def are_lemmas(cells: Sequence[str], words: Sequence[str]) -> bool:
    """Whether most cells start as the words beside them do."""
    pairs = zip(words, cells)
    n_alike = sum(len(word) > 1 and word[:2].lower() == cell[:2].lower() for word, cell in pairs)
    return n_alike > len(cells) / 2


def _are_names(cells: list[str], asked_for: Collection[str]) -> bool:
    if len(list(filter(None, cells))) < 2:
        return False
    if asked_for and set(map(plain_name, asked_for)) & set(filter(None, map(plain_name, cells))):
        return True
    # One such word alone may be a token. POS is a Penn Treebank tag, but never of these words.
    roles = (TOKEN_NAMES, TAG_NAMES, SENTENCE_NAMES)
    return len({found[0] for role in roles if (found := columns_named(cells, role))}) >= 2


def _are_titles(rows: list[str], names: list[str], delimiter: str) -> bool:
    """Whether these rows can stand above a heading: in a column file they may be tokens."""
    if delimiter == " ":
        return not rows and not any(mark in name for name in names for mark in ",;/")
    if delimiter == "\t":
        n_names = len(list(filter(None, names)))
        return all(len(list(filter(None, row.split("\t")))) < n_names for row in rows)
    return True
