"""The built-in features: what the CRF knows about a token and its neighbours.

Stored models hold the names of features. So a template may be added, but none may be changed or
taken away, and neither may the meaning of an aspect.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from skseq._arrays import group
from skseq._clusters.features import WordClasses
from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Vocabulary,
    as_sentences,
    column_names,
    read_column,
    read_corpus,
    read_words,
    text_of,
    tokens_of,
)
from skseq._crf.templates import N_PADS, FeatureIds, Numbering, Templates

# Each template, with the words in which users see it.
_WORD_TEMPLATES = {
    "bias": "any word",
    "word={word}": "word",
    "lower={lower}": "lowercased word",
    "shape={shape}": "shape",
    "length={length}": "length (up to 8)",
    **{f"suffix={{lower[-{n}:]!}}": "ends in" for n in range(1, 6)},
    **{f"prefix={{lower[:{n}]!}}": "starts with" for n in range(1, 6)},
    "long suffix={lower[-6:]!}": "ends in",
    "long suffix={lower[-7:]!}": "ends in",
    "long prefix={lower[:6]!}": "starts with",
    "cased prefix={word[:3]}": "starts exactly with",
    "ends={lower[:3]} {lower[-2:]}": "start and ending",
    "pattern={pattern[:6]}": "letter pattern",
    "shape suffix={shape} {lower[-2:]}": "shape and ending",
    "prefix length={lower[:1]} {length}": "first letter and length",
    "suffix length={lower[-1:]} {length}": "last letter and length",
    "first={is_start-1} {shape}": "first word, with shape",
    "shape-2={shape-2}": "shape two before",
    "shape-1={shape-1}": "previous shape",
    "shape+1={shape+1}": "next shape",
    "shape+2={shape+2}": "shape two after",
    "shapes={shape-1} {shape} {shape+1}": "previous, own and next shape",
    "word-2={lower-2}": "word two before",
    "word-1={lower-1}": "previous word",
    "word+1={lower+1}": "next word",
    "word+2={lower+2}": "word two after",
    "suffix-1={lower-1[-3:]}": "previous word ends in",
    "suffix+1={lower+1[-3:]}": "next word ends in",
    "pair-1={lower-1} {lower}": "previous and own word",
    "pair+1={lower} {lower+1}": "own and next word",
    "pair-2={lower-2} {lower-1}": "previous two words",
    "pair+2={lower+1} {lower+2}": "next two words",
    "around={lower-1} {lower+1}": "previous and next word",
    "word-1 shape={lower-1} {shape}": "previous word and own shape",
    "shape word+1={shape} {lower+1}": "own shape and next word",
}
# Each extra column has these, with its own aspect in place of C: column1, column2 and so on.
_COLUMN_TEMPLATES = {
    "C={C}": "C",
    "C-2={C-2}": "C two before",
    "C-1={C-1}": "previous C",
    "C+1={C+1}": "next C",
    "C+2={C+2}": "C two after",
    "C word={C} {lower}": "C and word",
    "C pair-2={C-2} {C-1}": "previous two of C",
    "C pair-1={C-1} {C}": "previous and own C",
    "C pair+1={C} {C+1}": "own and next C",
    "C pair+2={C+1} {C+2}": "next two of C",
    "C triple-1={C-2} {C-1} {C}": "previous two and own C",
    "C triple={C-1} {C} {C+1}": "previous, own and next C",
    "C triple+1={C} {C+1} {C+2}": "own and next two of C",
}
_PADS = ["<s>", "</s>"]
# Among so few, finding the equal tokens takes longer than describing each one.
_FEW_TOKENS = 40
# A token is copied into many features, so only this many letters at each of its ends are read.
_END = 500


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


def built_in_ids(columns: list[Corpus], number: Numbering) -> FeatureIds:
    """Find each token's built-in features. The words are the first of the ``columns``."""
    types, examples = _types(columns)
    words, *others = (_texts(column.spellings(examples)) for column in columns)
    aspects = _aspects(words) | {f"column{n}": _PADS + texts for n, texts in enumerate(others, 1)}
    return _templates(len(others)).feature_ids(aspects, types + N_PADS, columns[0].offsets, number)


class KnownWords:
    """A quicker `built_in_ids` for plain words. What these ``words`` have alone is found once."""

    def __init__(self, words: Vocabulary, number: Numbering) -> None:
        self._words, self._number = words, number
        self._ids, self._aspects = self._describe(words.to_bytes())

    def _describe(self, spellings: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The pads' and these words' own features, and the aspects that other templates read."""
        aspects, templates = _aspects(_texts(spellings)), _templates(0)
        wide = np.array([aspects[name] for name in templates.wide_aspects], object)
        return templates.type_ids(aspects, self._number), wide

    def feature_ids(self, words: Corpus) -> FeatureIds:
        if words.n_tokens > _FEW_TOKENS:
            types, examples = _types([words])
        else:
            types = examples = np.arange(words.n_tokens)
        found = self._words.lookup(words)[examples]
        rows = np.concatenate([np.arange(N_PADS), found + N_PADS])
        ids, aspects = self._ids.take(rows, axis=0), self._aspects.take(rows, axis=1)
        (new,) = (found == UNKNOWN).nonzero()
        if len(new):
            new_ids, new_aspects = self._describe(words.spellings(examples[new]))
            ids[new + N_PADS], aspects[:, new + N_PADS] = new_ids[N_PADS:], new_aspects[:, N_PADS:]
        templates = _templates(0)
        wide = dict(zip(templates.wide_aspects, aspects.tolist()))
        return templates.feature_ids(wide, types + N_PADS, words.offsets, self._number, ids)


def class_ids(classes: WordClasses, words: Corpus, number: Numbering) -> FeatureIds:
    """Find the features that name the classes of each token and of its neighbours."""
    types, examples = _types([words])
    columns = classes.of(words, examples).T.tolist()
    aspects = {f"class{n}": _PADS + list(map(str, column)) for n, column in enumerate(columns)}
    return _class_templates(len(columns)).feature_ids(
        aspects, types + N_PADS, words.offsets, number
    )


def built_in_words(name: str, columns: tuple[Any, ...]) -> str | None:
    """Say what a built-in feature means: ``word-1=el`` is "previous word 'el'"."""
    kind, has_value, value = name.partition("=")
    words = _words_by_kind(columns).get(kind)
    if kind == "first":
        is_first, _, value = value.partition(" ")
        words = words if is_first == "True" else "later word, with shape"
    return f"{words} {value!r}" if words and has_value else words


@lru_cache(16)
def _words_by_kind(columns: tuple[Any, ...]) -> dict[str, str]:
    templates = _WORD_TEMPLATES | {
        template.replace("C", f"column{n}"): words.replace("C", f"column {column!r}")
        for n, column in enumerate(columns, 1)
        for template, words in _COLUMN_TEMPLATES.items()
    }
    return {template.partition("=")[0]: words for template, words in templates.items()}


def class_in_words(name: str, classes: WordClasses) -> str | None:
    """Say what a feature of `class_ids` means, by the first few words of its class."""
    match = re.fullmatch(r"class(\d)(-1|\+1|)=(-?\d+|</?s>)", name)
    if not match or int(match[1]) >= classes.classes.shape[1]:
        return None
    n, value = int(match[1]), match[3]
    word = {"-1": "previous word", "": "word", "+1": "next word"}[match[2]]
    fact = f"is {value!r}" if value in _PADS else "has no class"
    if value.isdigit():
        members = classes.words.tokens[np.flatnonzero(classes.classes[:, n] == int(value))[:3]]
        fact = f"is like {', '.join(map(repr, members))}"
    return f"{word} {fact} (clustering {n + 1})"


@lru_cache(16)
def _class_templates(n_clusterings: int) -> Templates:
    aspects = [f"class{n}{place}" for n in range(n_clusterings) for place in ("-1", "", "+1")]
    return Templates([f"{aspect}={{{aspect}}}" for aspect in aspects])


@lru_cache(16)
def _templates(n_extra_columns: int) -> Templates:
    aspects = [f"column{n}" for n in range(1, n_extra_columns + 1)]
    extra = [template.replace("C", aspect) for aspect in aspects for template in _COLUMN_TEMPLATES]
    return Templates([*_WORD_TEMPLATES, *extra])


def _types(columns: list[Corpus]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct tokens. Return each token's number, and a token that has each number."""
    types, *others = (Vocabulary().add(column) for column in columns)
    if others:
        return group(types, *others)
    examples = np.empty(types.max(initial=-1) + 1, np.int64)
    examples[types] = np.arange(len(types))
    return types, examples


def _texts(spellings: bytes) -> list[str]:
    texts = [token if type(token) is str else text_of(token) for token in tokens_of(spellings)]
    if len(spellings) <= 2 * _END or max(map(len, texts)) <= 2 * _END:
        return texts
    return [text if len(text) <= 2 * _END else text[:_END] + text[-_END:] for text in texts]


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
