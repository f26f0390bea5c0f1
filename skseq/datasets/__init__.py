"""Reading and writing corpora: files and tables go in, and sentences with tags, ``(X, y)``, out.

Read ``_formats`` first. It picks a reader: ``_conllu``, ``_lines`` or ``_columns``. The last turns
a column file, a file with a heading or JSON into a ``_table``, and that into sentences, as
``_convert`` does for a data frame. ``_paragraphs`` reads CoNLL-U as running text, and
``_conllu_writer`` writes it.
"""

from skseq._spans import convert_spans
from skseq.datasets._columns import read_conll
from skseq.datasets._conllu import read_conllu
from skseq.datasets._conllu_writer import write_conllu
from skseq.datasets._convert import from_frame, from_pairs
from skseq.datasets._formats import read_file
from skseq.datasets._lines import read_sentences, read_tagged
from skseq.datasets._paragraphs import read_paragraphs
from skseq.datasets._sample import load_sample
from skseq.datasets._ud import fetch_ud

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
