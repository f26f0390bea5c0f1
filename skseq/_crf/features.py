"""The built-in features: what the CRF knows about a token and its neighbours.

Stored models hold the names of features. So a template may be added, but none may be changed or
taken away, and neither may the meaning of an aspect.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Vocabulary,
    as_sentences,
    column_names,
    corpus_of,
    read_column,
    read_corpus,
    read_words,
    text_of,
    tokens_of,
)
from skseq._crf.feature_ids import FeatureIds
from skseq._crf.templates import N_PADS, KnownTypes, Numbering, Templates
from skseq._word_classes import WordClasses

_WORD_TEMPLATES = (
    "bias",
    "word={word}",
    "lower={lower}",
    "shape={shape}",
    "length={length}",
    *(f"suffix={{lower[-{n}:]!}}" for n in range(1, 6)),
    *(f"prefix={{lower[:{n}]!}}" for n in range(1, 6)),
    "long suffix={lower[-6:]!}",
    "long suffix={lower[-7:]!}",
    "long prefix={lower[:6]!}",
    "cased prefix={word[:3]}",
    "ends={lower[:3]} {lower[-2:]}",
    "pattern={pattern[:6]}",
    "shape suffix={shape} {lower[-2:]}",
    "prefix length={lower[:1]} {length}",
    "suffix length={lower[-1:]} {length}",
    "first={is_start-1} {shape}",
    "shape-2={shape-2}",
    "shape-1={shape-1}",
    "shape+1={shape+1}",
    "shape+2={shape+2}",
    "shapes={shape-1} {shape} {shape+1}",
    "word-2={lower-2}",
    "word-1={lower-1}",
    "word+1={lower+1}",
    "word+2={lower+2}",
    "suffix-1={lower-1[-3:]}",
    "suffix+1={lower+1[-3:]}",
    "pair-1={lower-1} {lower}",
    "pair+1={lower} {lower+1}",
    "pair-2={lower-2} {lower-1}",
    "pair+2={lower+1} {lower+2}",
    "around={lower-1} {lower+1}",
    "word-1 shape={lower-1} {shape}",
    "shape word+1={shape} {lower+1}",
)
# Each extra column has these, with its own aspect in place of C: column1, column2 and so on.
_COLUMN_TEMPLATES = (
    "C={C}",
    "C-2={C-2}",
    "C-1={C-1}",
    "C+1={C+1}",
    "C+2={C+2}",
    "C word={C} {lower}",
    "C pair-2={C-2} {C-1}",
    "C pair-1={C-1} {C}",
    "C pair+1={C} {C+1}",
    "C pair+2={C+1} {C+2}",
    "C triple-1={C-2} {C-1} {C}",
    "C triple={C-1} {C} {C+1}",
    "C triple+1={C} {C+1} {C+2}",
)
_PADS = ["<s>", "</s>"]


def crf_features(sentence: Iterable[Any]) -> list[dict[str, float]]:
    """Return the built-in features of `CRFTagger`, to read or to extend with your own.

    Parameters
    ----------
    sentence : sequence of tokens
        A token is a word, or a tuple or dict with a word and extra columns.

    Returns
    -------
    list of dicts
        For each token, the names of its features, each with the value 1.

    Examples
    --------
    >>> el, gato = crf_features(["El", "gato"])
    >>> gato["suffix=to"], gato["word-1=el"]
    (1.0, 1.0)
    """
    sentences, names = as_sentences([sentence]), Vocabulary()
    columns = read_columns(sentences, extra_columns(sentences))
    ids = built_in_ids([read_words(sentences), *columns], names.add).by_token()
    spelled = names.tokens.tolist()
    return [{spelled[i]: 1.0 for i in row if i != UNKNOWN} for row in ids.tolist()]


def extra_columns(sentences: list[Sequence[Any]]) -> tuple[Any, ...]:
    """The places or keys of the columns besides the word. A dict's own order does not count."""
    return tuple(sorted(column_names(sentences)[1:], key=lambda key: (len(str(key)), str(key))))


def read_columns(sentences: list[Sequence[Any]], columns: Sequence[Any]) -> list[Corpus]:
    """Read these extra columns, which the built-in features treat as categories."""
    try:
        return [read_corpus(read_column(sentences, column)) for column in columns]
    except ValueError as error:
        raise ValueError(
            f"{error} Or give CRFTagger your own features, which may read any tokens. If each "
            "token already is a dict of features, use features=list."
        ) from None


class KnownWords(NamedTuple):
    """The features that each of some ``words`` has by itself, which need be found only once."""

    words: Vocabulary
    ids: np.ndarray

    @classmethod
    def of(cls, words: Vocabulary, number: Numbering) -> "KnownWords":
        return cls(words, _templates(0).type_ids(_aspects(_texts(words.as_corpus())), number))

    def among(self, types: Corpus) -> KnownTypes:
        rows = self.words.lookup(types)
        rows[rows != UNKNOWN] += N_PADS
        return KnownTypes(self.ids, np.concatenate([np.arange(N_PADS), rows]))


def built_in_ids(
    columns: list[Corpus], number: Numbering, known: KnownWords | None = None
) -> FeatureIds:
    """Find each token's built-in features. The words are the first of the ``columns``."""
    types, (words, *others) = _types(columns)
    aspects = _aspects(_texts(words))
    aspects |= {f"column{n}": _PADS + _texts(values) for n, values in enumerate(others, 1)}
    return _templates(len(others)).feature_ids(
        aspects, types + N_PADS, columns[0].offsets, number, known and known.among(words)
    )


def class_ids(classes: WordClasses, words: Corpus, number: Numbering) -> FeatureIds:
    """Find the features that name the classes of each token and of its neighbours."""
    types, (distinct,) = _types([words])
    columns = classes.of(distinct, np.arange(distinct.n_tokens)).T.tolist()
    aspects = {f"class{n}": _PADS + list(map(str, column)) for n, column in enumerate(columns)}
    return _class_templates(len(columns)).feature_ids(
        aspects, types + N_PADS, words.offsets, number
    )


@lru_cache(16)
def _class_templates(n_clusterings: int) -> Templates:
    aspects = [f"class{n}{place}" for n in range(n_clusterings) for place in ("-1", "", "+1")]
    return Templates([f"{aspect}={{{aspect}}}" for aspect in aspects])


@lru_cache(16)
def _templates(n_extra_columns: int) -> Templates:
    aspects = [f"column{n}" for n in range(1, n_extra_columns + 1)]
    extra = [template.replace("C", aspect) for aspect in aspects for template in _COLUMN_TEMPLATES]
    return Templates([*_WORD_TEMPLATES, *extra])


def _types(columns: list[Corpus]) -> tuple[np.ndarray, list[Corpus]]:
    """Number the distinct tokens. Return each token's number, and each column's values for them."""
    types = Vocabulary().add(columns[0])
    for column in columns[1:]:
        pairs = types.astype(np.int64) * column.n_tokens + Vocabulary().add(column)
        types = np.unique(pairs, return_inverse=True)[1]
    examples = np.empty(types.max(initial=-1) + 1, np.int64)
    examples[types] = np.arange(len(types))
    return types, [corpus_of(column.spellings(examples)) for column in columns]


def _texts(corpus: Corpus) -> list[str]:
    tokens = tokens_of(corpus.text[: corpus.starts[-1]].tobytes())
    return [token if type(token) is str else text_of(token) for token in tokens]


def _aspects(words: list[str]) -> dict[str, list[str]]:
    patterns = [word.translate(_KINDS) for word in words]
    return {
        "word": _PADS + words,
        "lower": _PADS + list(map(str.lower, words)),
        "shape": _PADS + list(map(_shape, patterns)),
        "pattern": _PADS + patterns,
        "length": _PADS + ["012345678"[n if n < 8 else 8] for n in map(len, words)],
        "is_start": ["True"] + ["False"] * (len(words) + 1),
    }


class _Kinds(dict):
    """The table for ``str.translate`` that makes ``McCoy's`` into ``XxXxx'x``."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        self[code] = "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c
        return self[code]


_KINDS = _Kinds()


@lru_cache(1 << 12)
def _shape(pattern: str) -> str:
    """``XxXxx'x`` has the shape ``XxXx'x``, and ``d.dd`` has ``d.d``."""
    return re.sub(r"(.)\1+", r"\1", pattern)
