"""Reading and writing corpora: files and tables go in, and sentences with tags, ``(X, y)``, out.

    bytes → lines → Layout → one parser for each format → excerpts → views

Read ``_records`` first, which has the `Layout` and the `Excerpt`. ``_layout`` decides how a file is
to be read, with the help of ``_columns`` and ``_doubts``. The parsers are in ``_conllu``, ``_rows``
and ``_lines``. ``_readers`` and ``_writers`` are views of their excerpts.
"""

from skseq._spans import convert_spans
from skseq.datasets._convert import from_frame, from_pairs
from skseq.datasets._readers import (
    load_sample,
    read_conll,
    read_conllu,
    read_file,
    read_paragraphs,
    read_sentences,
    read_tagged,
)
from skseq.datasets._ud import fetch_ud
from skseq.datasets._writers import write_conllu

__all__ = [
    "convert_spans",
    "fetch_ud",
    "from_frame",
    "from_pairs",
    "load_sample",
    "read_conll",
    "read_conllu",
    "read_file",
    "read_paragraphs",
    "read_sentences",
    "read_tagged",
    "write_conllu",
]
