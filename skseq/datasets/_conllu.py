"""Reading the words and tags of CoNLL-U."""

from typing import Any

import numpy as np

from skseq._io.files import Source
from skseq._io.text_file import TextFile
from skseq._validation import check_choice
from skseq.datasets._conllu_rows import Column, Words, read_words
from skseq.datasets._text_file import NO_VALUE, Sentences, check_not_blanked, check_some_tags

TAG_COLUMNS = {"upos": ("UPOS",), "xpos": ("XPOS",), "upos+feats": ("UPOS", "FEATS")}


def read_conllu(
    path: Source | TextFile,
    tag: str | None = "upos",
    *,
    partly_tagged: bool = False,
    encoding: str = "utf-8",
) -> tuple[Sentences, Any]:
    r"""Read a CoNLL-U file, the format of Universal Dependencies.

    Comments, multiword ranges (``3-4``) and empty nodes (``8.1``) are left out. In CoNLL-U Plus,
    the ``# global.columns`` line gives the order of the columns. A file is refused if a sentence
    has lost a word, or if its words are blanked for licence reasons.

    Parameters
    ----------
    path : path or open file
        Decompressed if the path ends in ``.gz``, ``.bz2`` or ``.xz``.
    tag : {"upos", "xpos", "upos+feats"} or None
        ``"upos+feats"`` gives tags such as ``NOUN|Number=Sing``, and plain ``PUNCT`` for a word
        with no features. ``None`` reads the words alone, as from a file that is yet to be tagged.
    partly_tagged : bool
        Read the tag ``_`` as ``None``. Otherwise every word needs a UPOS tag, and ``_`` as the
        XPOS of some words is a tag like any other.
    encoding : str

    Returns
    -------
    X : list of lists of str
    y : list of lists of str, or None if ``tag`` is

    Examples
    --------
    >>> from io import StringIO
    >>> read_conllu(StringIO("1\tHola\thola\tINTJ\t_\t_\t0\troot\t_\t_\n"))
    ([['Hola']], [['INTJ']])
    """
    check_choice("tag", tag, [*TAG_COLUMNS, None])
    file = TextFile.open(path, encoding)
    (forms, tags), _, offsets = read_tagged_words(file, tag, partly_tagged)
    return forms.as_rows(offsets), None if tag is None else tags.as_rows(offsets)


def read_tagged_words(
    file: TextFile, tag: str | None, partly_tagged: bool, extra: tuple[str, ...] = ()
) -> Words:
    """Read and check the forms, the tags (all ``None`` if ``tag`` is), and any extra columns."""
    tag_names = TAG_COLUMNS[tag] if tag else ()
    (forms, *cells), lines, offsets = read_words(file, ("FORM", *tag_names, *extra))
    if NO_VALUE in forms.spellings:
        is_blanked = (forms.spellings == NO_VALUE)[forms.ids]
        check_not_blanked(file, lines[is_blanked.argmax()], is_blanked.sum(), len(lines))
    if tag is None:
        return Words([forms, Column(np.array([None]), 0 * forms.ids), *cells], lines, offsets)

    tags = cells[0]
    remedy = "Choose another tag, or tag=None for the words alone."
    check_some_tags(file, lines[0], tags.spellings, remedy)
    is_missing = tags.spellings == NO_VALUE
    # Treebanks may leave some XPOS out, but no UPOS.
    if is_missing.any() and tag != "xpos" and not partly_tagged:
        raise file.error(
            lines[is_missing[tags.ids].argmax()],
            "the UPOS tag is missing ('_'). Fill it in, pass partly_tagged=True to learn from "
            "the other words, or pass tag=None for the words alone.",
        )
    if tag == "upos+feats":
        tags = _with_features(tags, cells[1])
    if partly_tagged:
        spellings = [
            None if name.partition("|")[0] == NO_VALUE else name for name in tags.spellings
        ]
        tags = Column(np.array(spellings, object), tags.ids)
    return Words([forms, tags, *cells[len(tag_names) :]], lines, offsets)


def _with_features(upos: Column, features: Column) -> Column:
    pairs = upos.ids.astype(np.int64) * len(features.spellings) + features.ids
    pairs, ids = np.unique(pairs, return_inverse=True)
    upos_ids, feature_ids = np.divmod(pairs, len(features.spellings))
    endings = np.where(features.spellings == "_", "", "|" + features.spellings)
    return Column(upos.spellings[upos_ids] + endings[feature_ids], ids)
