"""Columns of sentences from Arrow, Polars, pandas and Hugging Face ``datasets``.

Arrow lays a column out almost as `Corpus` does, so strings and integers are copied from its
buffers. A column with anything else in it (a null, a NUL, a struct) becomes Python lists, and is
then read or refused like them. No library is imported unless the column needs it.
"""

import reprlib
import sys
from typing import Any

import numpy as np

from skseq._corpus.corpus import PADDING, Corpus, corpus_of, pack, spelling_of
from skseq._corpus.packed import PackedSentences
from skseq._corpus.ragged import gc_paused, offsets_of


def read_arrow(X: Any, name: str = "X", first_index: int = 0) -> Any:
    """Return a column as `PackedSentences` or as Python values, and other input as it is."""
    if type(X) is list:
        # Rows that were picked from an Arrow array one by one are still Arrow's.
        are_picked = len(X) > 0 and hasattr(X[0], "as_py")
        return [row.as_py() if hasattr(row, "as_py") else row for row in X] if are_picked else X
    column = as_column(X)
    if column is None:
        return X
    is_polars = _library_of(column) == "polars"
    corpus = (_polars_corpus if is_polars else _arrow_corpus)(column, name, first_index)
    if corpus is not None:
        return PackedSentences(corpus)
    with gc_paused():
        return column.to_list() if is_polars else column.to_pylist()


def as_column(X: Any) -> Any:
    """Return the Polars Series or the chunked Arrow array that holds ``X``, or None."""
    library, kind = _library_of(X), type(X).__name__
    if library == "polars" and kind == "Series":
        return X
    if library == "datasets" and kind == "Column":
        return _datasets_column(X)
    if library == "pandas" and hasattr(getattr(X, "dtype", None), "pyarrow_dtype"):
        return getattr(X, "array", X).__arrow_array__()
    if library == "pyarrow" and kind.endswith("Array"):
        import pyarrow as pa

        return X if kind == "ChunkedArray" else pa.chunked_array([X])
    return None


def _library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _datasets_column(column: Any) -> Any:
    """None for a column whose values are not simply those stored: it is read row by row."""
    dataset, token = column.source, getattr(column.features, "feature", None)
    is_plain = type(token).__name__ in ("Value", "ClassLabel")
    if not (is_plain and hasattr(dataset, "_indices")) or dataset.format["type"] == "custom":
        return None
    stored = dataset.data.column(column.column_name)
    if dataset._indices is None:
        return stored
    # After a shuffle or a filter. The public way picks each row in Python, and is far slower.
    if stored.nbytes >= 2**31:  # Too much for `take`, whose offsets have 32 bits.
        return None
    return stored.take(dataset._indices.column(0))


def _polars_corpus(column: Any, name: str, first_index: int) -> Corpus | None:
    import polars as pl

    # pyarrow reaches the buffers in half the time, if it is at hand.
    pa = sys.modules.get("pyarrow")
    if pa and column.dtype == pl.List(pl.String):
        return _arrow_corpus(pa.chunked_array(column), name, first_index)
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if not isinstance(column.dtype, pl.List) or column.null_count():
        return None
    lengths = column.list.len().to_numpy()
    # Some releases explode an empty sentence to a null, so nulls are found by counting.
    tokens = column.explode()
    if tokens.null_count():
        tokens = tokens.drop_nulls()
    if not 0 < len(tokens) == lengths.sum():
        return None
    if tokens.dtype.is_integer() and tokens.dtype not in (pl.Int128, getattr(pl, "UInt128", None)):
        return _integer_corpus(tokens.to_numpy(), lengths)
    if not isinstance(tokens.dtype, pl.String | pl.Categorical | pl.Enum):
        return None
    tokens = tokens.cast(pl.String)
    # Polars keeps its buffers to itself, and limits the size of one string.
    runs = (tokens.slice(first, 1 << 16) for first in range(0, len(tokens), 1 << 16))
    parts = [run.str.join("").cast(pl.Binary).item() for run in runs]
    places = offsets_of(tokens.str.len_bytes().to_numpy())
    return _string_corpus(parts, places, lengths, name, first_index)


def _arrow_corpus(column: Any, name: str, first_index: int) -> Corpus | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    list_types = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    if not isinstance(column.type, list_types) or column.null_count:
        return None
    tokens = pc.list_flatten(column)
    if pa.types.is_dictionary(tokens.type):
        is_integer = pa.types.is_integer(tokens.type.value_type)
        if not is_integer and tokens.type.value_type not in (pa.string(), pa.large_string()):
            return None
        tokens = tokens.cast(tokens.type.value_type)
    if tokens.null_count or not len(tokens):
        return None
    lengths = pc.list_value_length(column).to_numpy()
    if pa.types.is_integer(tokens.type):
        return _integer_corpus(tokens.to_numpy(), lengths)
    if str(tokens.type) == "string_view":
        tokens = tokens.cast(pa.large_string())
    if tokens.type not in (pa.string(), pa.large_string()):
        return None

    width = np.int32 if tokens.type == pa.string() else np.int64
    parts, places = [], [np.zeros(1, np.int64)]
    for chunk in filter(len, tokens.chunks):
        _, offsets, data = chunk.buffers()
        offsets = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)[chunk.offset :]
        parts.append(memoryview(data or b"")[offsets[0] : offsets[-1]])
        places.append(np.add(offsets[1:], places[-1][-1] - offsets[0], dtype=np.int64))
    return _string_corpus(parts, np.concatenate(places), lengths, name, first_index)


def _string_corpus(
    parts: list[Any], places: np.ndarray, lengths: np.ndarray, name: str, first_index: int
) -> Corpus | None:
    """Token ``i`` runs from ``places[i]`` to ``places[i + 1]`` in the joined ``parts``."""
    data = b"".join([*parts, bytes(1 + PADDING)])
    corpus = pack(np.frombuffer(data, np.uint8), places[:-1], places[1:], lengths)
    if not data.isascii():
        _check_utf8(corpus, name, first_index)
    has_nul = data.index(0) < places[-1]
    return None if has_nul else corpus


def _check_utf8(corpus: Corpus, name: str, first_index: int) -> None:
    """Arrow does not always check, and other bytes could pass for the spelling of an integer."""
    try:
        str(corpus.text.data, "utf-8")
    except UnicodeDecodeError as error:
        token = corpus.starts.searchsorted(error.start, "right") - 1
        sentence = first_index + corpus.offsets.searchsorted(token, "right") - 1
        spelling = corpus.spellings(np.array([token]))[:-1]
        raise ValueError(
            f"Sentence {sentence} of {name} has {reprlib.repr(spelling)}, which is not UTF-8. "
            "Decode the text with its own encoding before you make the column."
        ) from None


def _integer_corpus(values: np.ndarray, lengths: np.ndarray) -> Corpus:
    distinct = np.unique(values)
    ids = distinct.searchsorted(values)
    text, starts, _ = corpus_of(b"\0".join([*map(spelling_of, distinct.tolist()), b""]))
    return pack(text, starts[ids], starts[ids + 1] - 1, lengths)
