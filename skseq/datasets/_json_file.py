"""From JSON Lines, or one JSON array, to a table. Each object is a sentence or a token."""

import json
import reprlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

from skseq._io.text_file import TextFile
from skseq.datasets._choice import Choice, Request, choose_by_name
from skseq.datasets._headed_file import check_sentences_end
from skseq.datasets._table import Row, Table, collect

Record = tuple[int, dict[str, Any]]

_EXAMPLE = '{"tokens": ["el", "gato"], "tags": ["DET", "NOUN"]}'


def read_json_file(file: TextFile, request: Request) -> tuple[Table, list[int]]:
    """Return the chosen keys as columns, and the line of each row."""
    records = _records(file)
    line, first = next(records, (0, {}))
    if not first:
        raise file.empty_error()
    lists = [key for key, value in first.items() if isinstance(value, list)]
    names = lists or list(first)
    if len(names) < 2:
        problem = f"an object needs a list of tokens and a list of tags, as in {_EXAMPLE}."
        raise file.error(line, f"{problem} Its keys are {reprlib.repr(list(first))}.")
    choice = choose_by_name(request._replace(sentence=[]) if lists else request, names, file, line)
    if lists:
        choice = choice._replace(sentence=[])

    # The rows hold the chosen keys alone, since other lists may have other lengths.
    keys, n = [names[column] for column in choice.columns], len(choice.tokens)
    rows = _rows(chain([(line, first)], records), keys, bool(lists), file)
    table, lines = collect(rows, Choice([*range(n)], n, [*range(n + 1, len(keys))]), file)
    for key, cells in zip(keys, [*table.tokens, table.tags or [], *table.sentence_ids]):
        _check_types(key, cells, lines, file)
    if not lists:
        check_sentences_end(table, names, file, line, may_be_one=False)
    return table._replace(names=keys), lines


def _records(file: TextFile) -> Iterator[Record]:
    values: Iterator[tuple[int, Any]]
    if "".join(file.head).lstrip().startswith("["):
        values = _array_items("".join(text for _, text in file), file)
    else:
        lines = file.lines()
        values = ((n, _parsed(line, n, file)) for n, line in lines if line.strip())
    for line, value in values:
        if not isinstance(value, dict):
            raise file.error(line, f"{reprlib.repr(value)} is not an object such as {_EXAMPLE}.")
        yield line, value


def _array_items(text: str, file: TextFile) -> Iterator[tuple[int, Any]]:
    """Each item of an array, with the line that it starts on."""
    items, decoder = _parsed(text, 1, file), json.JSONDecoder()
    line, start, end = 1, 0, text.index("[") + 1
    for item in items:
        # The array is valid, so only a comma and whitespace come before the next object.
        following = text.index("{", end) if isinstance(item, dict) else end
        line, start = line + text.count("\n", start, following), following
        yield line, item
        end = decoder.raw_decode(text, start)[1]


def _parsed(text: str, line: int, file: TextFile) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise file.error(
            line + getattr(error, "lineno", 1) - 1,
            f"this is not valid JSON ({getattr(error, 'msg', error)}). Give one whole object on "
            f"each line, such as {_EXAMPLE}, and nothing else.",
        ) from None


def _rows(
    records: Iterator[Record], keys: list[str], are_sentences: bool, file: TextFile
) -> Iterator[Row]:
    for line, record in records:
        values = [record.get(key) for key in keys]
        if not are_sentences:
            yield line, values
            continue
        for key, value in zip(keys, values):
            if not isinstance(value, list):
                raise file.error(line, f"there is no list under {key!r}. Add it, or drop the line.")
            if len(value) != len(record[keys[0]]):
                raise file.error(
                    line,
                    f"{keys[0]!r} has {len(record[keys[0]])} items, but {key!r} has {len(value)}. "
                    "Give exactly one for each token.",
                )
        for cells in zip(*values):
            yield line, cells
        yield line, ()


def _check_types(key: str, cells: list[Any], lines: list[int], file: TextFile) -> None:
    allowed = {str, int, bool, type(None)}
    if not set(map(type, cells)) <= allowed:
        line, cell = next((n, cell) for n, cell in zip(lines, cells) if type(cell) not in allowed)
        raise file.error(
            line,
            f"{key!r} holds {reprlib.repr(cell)}, but tokens and tags must be strings or integers. "
            "Convert it, or choose other keys with token_column and tag_column.",
        )
