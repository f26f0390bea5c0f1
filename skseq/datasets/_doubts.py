"""Refusing what can be parsed, but is plainly not what the caller means.

A model that is trained on a misread file can still look accurate. Each doubt here is about a guess,
so none is raised against a format or a column that the caller has named.
"""

import re
import reprlib
from collections.abc import Collection, Iterator
from itertools import chain, pairwise
from typing import Any

from skseq._io.files import TextFile
from skseq._io.formats import (
    FORMATS,
    SPAN_TAG,
    are_lemmas,
    columns_named,
    is_known_tag,
    is_usual_tag,
)
from skseq.datasets._lines import JSON_EXAMPLE
from skseq.datasets._records import NO_VALUE, Excerpt, Layout, Request
from skseq.datasets._rows import Line

_OFFSETS = "It marks entities by character offset, and has no tokens. "
_BRAT = (
    f"a brat standoff file. {_OFFSETS}Convert it to CoNLL, with a token and its tag on each line."
)
# What the first lines of each tool's files hold, and what to do about it. A line feed comes first.
_OTHER_TOOLS = {
    r'\A[\s"]*#FORMAT=WebAnno': "WebAnno TSV, as INCEpTION writes too. Export the project as "
    "CoNLL: CoNLL-U for parts of speech, or CoNLL 2002 for entities.",
    r"\n\s*\\data\\\s*\n\s*ngram +\d+ *=": "a language model in ARPA format, and not text. Open it "
    "with NGramLanguageModel.from_arpa, or give it to skseq score as the model.",
    r"\nT\d+\t\S+ \d+ \d+(;\d+ \d+)*\t": _BRAT,
    # With other gaps, the next row needs an id too, since T1 may be a word in a column file.
    r"\A\nT\d+\s\S+\s\d+\s\d+\s.*(\n+[TRAEN#]\d+\s|\n*\Z)": _BRAT,
}
_JSON_TOOLS = {
    r'"(annotations|completions)"\s*:\s*\[|"labels"\s*:\s*\[\s*"[^"]*"\s*\]\s*\}': "Label Studio",
    r'"spans"\s*:\s*\[|"_input_hash"': "Prodigy",
    r'\[\s*\[\s*\d+\s*,\s*\d+\s*,\s*"|"start_offset"': "Doccano",
}
_FEW_ROWS, _MANY_ROWS, _SAMPLE_SIZE = 20, 100, 1000
_PADDED = re.compile(".+[,;]")
_NUMBERING = re.compile(r"\d+([-.]\d+)?")
# What a title may end with, when no tag in the file is like it.
_UNLIKE_A_TAG = [("[a-z]{3}", "[a-z]"), ("[A-Z][a-z]{3}", "[A-Z]"), (r"^v?\d[\d./-]*$", r"\d")]
_FULL_STOPS = {".", "!", "?", "。", "।"}


def looks_like(format: str) -> str:
    return f"The file looks like {FORMATS[format]} (format {format!r})."


def not_plain_error(file: TextFile, if_tagged: str) -> ValueError:
    if_plain = "If it has no tags, give format='tokens', or to a tagger of raw text, format='text'."
    return file.error(1, f"this seems not to be plain text. {if_tagged} {if_plain}")


def refuse_other_tools(file: TextFile) -> None:
    start = "\n".join(["", *file.head[:_FEW_ROWS]])[:2000]
    for sign, what in _OTHER_TOOLS.items():
        if re.search(sign, start):
            raise ValueError(f"{file.name} is {what}")


def refuse_json(first: dict[str, Any], is_hopeless: bool, file: TextFile, line: int) -> None:
    """Name the tool that wrote JSON with no tokens. Unless ``is_hopeless``, keys may be chosen."""
    problem = f"an object needs a list of tokens and a list of tags, as in {JSON_EXAMPLE}."
    for sign, tool in _JSON_TOOLS.items():
        if ("text" in first or "data" in first) and re.search(sign, file.opening):
            remedy = f"Export or convert it to CoNLL. In JSON, {problem}"
            raise ValueError(f"{file.name} is an export from {tool}. {_OFFSETS}{remedy}")
    if is_hopeless:
        raise file.error(
            line,
            f"{problem} Its keys are {reprlib.repr(list(first))}. Documents with a 'text' and no "
            "tags are for a language model, or for a trained tagger to tag.",
        )


def refuse_numbers_as_words(counter: int | None, rows: list[Line], file: TextFile) -> None:
    """Refuse a first column that numbers the rows, or names their document as in CoNLL-2012."""
    cells, firsts = rows[0][1].split(), [row.split(None, 1)[0] for _, row in rows]
    are_numbers = len(cells) > 2 and firsts[0] in ("0", "1")
    are_names = counter == 2 and len(firsts) > 1 and len(set(firsts)) <= len(firsts) / 2
    if counter == 0 or are_names or (are_numbers and all(map(_NUMBERING.fullmatch, firsts))):
        listed = ", ".join(f"{i} {reprlib.repr(cell)}" for i, cell in enumerate(cells[:15]))
        raise file.error(
            rows[0][0],
            "token_column numbers the tokens, or their sentences or documents. Set token_column "
            f"and tag_column by this row, whose columns are: {listed}.",
        )


def refuse_unknown_heading(rows: dict[int, list[str]], request: Request, file: TextFile) -> None:
    """A name stands in its column once, but a tag or a sentence id comes again."""
    first, *others = rows.values()
    if request.is_told or any(first[-1] == row[-1] or first[0] == row[0] for row in others):
        return
    raise file.error(
        min(rows),
        "this row may be a heading. If so, give token_column, tag_column and sentence_column by "
        f"name, not by number, as some of {', '.join(map(reprlib.repr, first[:30]))}. If not, give "
        "format='table' and the numbers of the columns. Plain text has no tags to learn from.",
    )


def checked(
    excerpts: Iterator[Excerpt], file: TextFile, layout: Layout, request: Request
) -> Iterator[Excerpt]:
    """Try the layout on the first excerpt, and pass them all on.

    A fault of the whole file is raised in place of the last excerpt, so a short file gives none.
    """
    if (first := next(excerpts, None)) is None:
        raise file.empty_error()
    has_tags, first_blanked, n_blanked, n_words = not (request.needs_tags and layout.tag), 0, 0, 0
    for excerpt, following in pairwise(chain[Any]([first], excerpts, [None])):
        words, tags, lines = excerpt.words, excerpt.columns.get("tag", ()), excerpt.lines
        has_tags = has_tags or any(tag not in (NO_VALUE, None) for tag in tags)
        if following is None and not has_tags:
            remedy = "Choose other tags, or in CoNLL-U, tag=None for the words alone."
            raise file.error(first.lines[0], f"this tag and all the others are '_'. {remedy}")
        n_words += len(words)
        if NO_VALUE in words[:: 1 + len(words) // _MANY_ROWS]:  # Whole texts are blanked.
            first_blanked = first_blanked or lines[words.index(NO_VALUE)]
            n_blanked += words.count(NO_VALUE)
        if following is None and n_blanked > min(max(1, n_words / 2), max(50, n_words / 10)):
            raise file.error(
                first_blanked,
                f"{n_blanked:,} of the {n_words:,} words are blanked ('_'), as a corpus does when "
                "its licence does not cover the text. Restore them as its README says.",
            )
        if excerpt is first and layout.format != "conllu" and len(layout.names) > 1:
            for doubt in _doubts(first, following is None, layout, request):
                raise file.error(lines[0], doubt)
        if layout.needs_every_tag and NO_VALUE in tags:
            raise file.error(
                lines[tags.index(NO_VALUE)],
                "the UPOS tag is missing ('_'). Fill it in, pass partly_tagged=True to learn from "
                "the other words, or pass tag=None for the words alone.",
            )
        yield excerpt


def _doubts(first: Excerpt, is_all: bool, layout: Layout, request: Request) -> Iterator[str]:
    """Yield what speaks against the layout in the first excerpt."""
    words, tags, names = first.words, first.columns.get("tag", ()), list(layout.names)
    are_sentences = len(words) == len(first.offsets) - 1 > 1
    last_tags = [tags[stop - 1] for stop in first.offsets[1:]] if tags else []
    if last_tags and not request.format and all(_PADDED.fullmatch(str(t)) for t in last_tags):
        yield (
            f"the lines end in a spreadsheet's empty cells, as in {reprlib.repr(last_tags[0])}. "
            "Delete those columns, or save it with tabs. If it is right, give read_file the format."
        )
    if layout.format == "tagged":
        sep, if_right = layout.delimiter, "If it is right, give read_file format='tagged'."
        is_in_runs = are_sentences and {1} < {b - a for a, b in pairwise(first.lines)}
        may_be_table = sep in ",;" or (
            not request.reader and (is_in_runs or len(words) >= _FEW_ROWS)
        )
        if are_sentences and may_be_table and not request.format:
            yield (
                "every line has one item, so each word is a sentence. Put each sentence on one "
                f"line, or a tab in place of {sep!r} and a blank line after each one. {if_right}"
            )
        in_cells = re.compile(rf".{re.escape(sep)}[A-Z]+[,;].")
        if are_sentences and not request.format and any(map(in_cells.search, words)):
            yield f"the items are cells, as in {reprlib.repr(words[0])}. Use tabs. {if_right}"
        if not request.format and _look_swapped(set(words), set(tags), min_tags=50):
            yield f"the words, such as {words[0]!r}, look like tags. Write word{sep}tag. {if_right}"
        return

    if layout.format == "conll" and not layout.heading:
        if tags and not request.is_told and _has_title(first, request):
            yield (
                f"{reprlib.repr(tags[0])} is like no other tag, so this row is a title or a "
                "heading. Remove a title. For a heading, set token_column and tag_column to names "
                f"in it, as in tag_column={reprlib.repr(tags[0])}. If it is a word and its tag, "
                "give format='conll' and the numbers of the columns."
            )
        if request.needs_tags and not request.columns("tag_column"):
            cells = [tag or NO_VALUE for tag in tags[:_SAMPLE_SIZE]]
            if len(names) > 2 and len(cells) > 2 and are_lemmas(cells, words):
                yield "the last column is spelled like the words, as lemmas are. Set tag_column."
            if sum(" " in tag and tag.count("/") > 1 for tag in cells) > len(cells) / 2:
                yield "each row holds a whole word/tag sentence. Remove the columns before it."
    elif is_all and len(first.offsets) == 2 and not (layout.sentence or layout.has_lists):
        if all(str(word).startswith("[") and str(word).endswith("]") for word in words):
            yield "each row holds a whole sentence as a list. Save the table as JSON Lines."
        # A column named "id" may number sentences or tokens, so the caller has to say.
        has_id = layout.heading and columns_named(names, ("id",))
        may_be_one = layout.heading and layout.delimiter in "\t " and not has_id
        if not (may_be_one and len(words) <= _MANY_ROWS and _FULL_STOPS.isdisjoint(words[:-1])):
            yield (
                "nothing tells where a sentence ends. Put a blank line after each sentence, or set "
                f"sentence_column to a column of sentence ids. The columns are {names[:30]}."
            )

    if not request.columns("token_column"):
        sample = words[:_SAMPLE_SIZE]
        if len(words) >= _FEW_ROWS and all(" " in str(word) for word in sample):
            yield "every token holds a space. Use only tabs or only spaces, or set token_column."
        if are_sentences and sum(" " in str(word) for word in sample) > len(sample) / 2:
            yield "each row holds a whole sentence. Give one token in each row."
    if not request.names_columns and _look_swapped(set(words), set(tags), min_tags=10):
        yield (
            f"the words, such as {words[0]!r}, look like tags: there are {len(set(words)):,} "
            f"different words and {len(set(tags)):,} different tags. Say which column is which "
            "with token_column and tag_column, such as token_column=1, tag_column=0."
        )


def _has_title(first: Excerpt, request: Request) -> bool:
    """Whether the first row's tag is like no other: in a title, or a heading unknown to us."""
    word, (tag, *tags) = first.words[0], first.columns["tag"]
    others = set(tags) - {None}
    is_a_tag = tag in {*others, None, NO_VALUE} or is_usual_tag(tag) or is_known_tag(tag)
    if is_a_tag or len(tags) < 2 or not others:
        return False
    if (
        any(re.search(a, tag) and not re.search(b, "".join(others)) for a, b in _UNLIKE_A_TAG)
        or (others != {"O"} and all(map(SPAN_TAG.fullmatch, others)))
        or (all(map(str.isdigit, others)) and not tag.lstrip("-").isdigit())
    ):
        return True
    # These signs are weaker, and give way to a caller who has named anything.
    is_alone, is_long = first.offsets[1] == 1, len(tags) >= _MANY_ROWS
    return not (request.format or request.names_columns) and (
        ((is_alone or is_long) and all(map(is_usual_tag, others)))
        or (is_alone and is_long)
        or (is_long and (word + tag).isalpha() and len(tag) > max(map(len, others)) + 2)
    )


def _look_swapped(words: Collection[Any], tags: Collection[Any], min_tags: int) -> bool:
    """Whether the distinct words are more like a tag set than the distinct tags are.

    Numbers alone tell only from ``min_tags`` tags upward.
    """
    if len(tags) >= min_tags and len(tags) > 2 * len(words):
        return True
    if len(tags) > len(words) > 1 and not any(map(is_usual_tag, tags)):
        # As with NN and VBZ. Single capitals may be real tokens, such as the letters of DNA.
        in_capitals = "".join(map(str, words)).isupper() and any(len(str(w)) > 1 for w in words)
        if in_capitals and any(str(tag).islower() for tag in tags):
            return True
    is_tag_set = len(words) > 1 and all(map(is_usual_tag, words))
    return is_tag_set and len(tags) >= len(words) and not all(map(is_usual_tag, tags))
