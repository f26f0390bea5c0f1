"""Reading and writing corpora. A tagged corpus is ``(X, y)``: sentences, and their tags."""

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
