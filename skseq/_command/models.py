"""Making a model by its name, opening one that was saved, and finding the tokens that it reads."""

from argparse import Namespace
from collections.abc import Container, Iterable
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import regex
from sklearn.base import clone
from sklearn.pipeline import Pipeline

import skseq
from skseq._command.inputs import composed
from skseq._command.main import working
from skseq._io.files import format_suffix, open_binary
from skseq._tagger import Tagger
from skseq.datasets._records import Excerpt, Sentences
from skseq.preprocessing import Tokenizer

_MARKS = r"[\p{P}\p{Sc}]"
_ENDS_IN_A_LONE_MARK = regex.compile(rf"(?r)\s{_MARKS}+\s*$")
# One mark, or the same mark several times as in "...".
_FIRST_MARK = regex.compile(rf"({_MARKS})\1*")
_LAST_MARK = regex.compile(rf"(?r)\1*({_MARKS})")
_LONGEST_WORD = 200
_SENTENCES_AT_ONCE = 200  # Each word has a probability for every tag.


def new_tagger(name: str) -> Any:
    """One of ``options.TAGGERS``, with its default settings."""
    if name == "crfsuite":
        return skseq.CRFTagger(algorithm="lbfgs")
    classes = {
        "baseline": "MostFrequentTagBaseline",
        "hmm": "HMMTagger",
        "crf": "CRFTagger",
        "vote": "VotingTagger",
    }
    return getattr(skseq, classes[name])()


def load_estimator(path: str, mmap_mode: str | None) -> Any:
    """Open an ARPA file, or one that ``skseq.save`` wrote."""
    with open_binary(path) as file:
        is_arpa = format_suffix(path) == ".arpa" or _starts_as_arpa(file)
    if is_arpa:
        return skseq.NGramLanguageModel.from_arpa(path)
    return skseq.load(path, mmap_mode=mmap_mode)


def write_estimator(estimator: Any, args: Namespace) -> None:
    """Write the file of ``-o``, as ARPA if it is so named."""
    with working(f"writing {args.output}", args.quiet):
        if format_suffix(args.output) == ".arpa":
            estimator.to_arpa(args.output)
        else:
            skseq.save(estimator, args.output)


class Model(NamedTuple):
    """A saved model taken apart: what splits text, what respells tokens, and what comes last."""

    tokenizer: Tokenizer | None
    steps: list[Any]
    text_tagger: Any  # Finds words and sentences for ``last``, its tagger.
    last: Any

    @classmethod
    def load(cls, path: str, mmap_mode: str | None = None) -> Model:
        try:
            return cls.of(load_estimator(path, mmap_mode))
        except ValueError as error:
            raise ValueError(f"{error} The model comes first, then the text.") from None

    @classmethod
    def of(cls, estimator: Any) -> Model:
        *steps, last = _steps(estimator)
        tokenizer = steps.pop(0) if steps and isinstance(steps[0], Tokenizer) else None
        if hasattr(last, "tagger_"):
            *steps, tagger = _steps(last.tagger_)
            return cls(tokenizer, steps, last, tagger)
        if tokenizer is None and _reads_characters(last):
            tokenizer = Tokenizer(unit="char")
        return cls(tokenizer, steps, None, last)

    @property
    def is_tagger(self) -> bool:
        return isinstance(self.last, Tagger)

    @property
    def tags(self) -> set[str]:
        return set(map(str, self.last.classes_))

    def split(self, lines: list[str]) -> Sentences:
        """The tokens of each line, as the tokenizer or else the language model finds them."""
        if self.tokenizer is None:
            return self.last._split_lines(lines)
        return clone(self.tokenizer).set_params(lowercase=False).transform(lines)

    def prepared(self, X: Sentences) -> Sentences:
        """Tokens as the last step has to get them."""
        if self.tokenizer is not None and self.tokenizer.lowercase:
            X = [[token.lower() for token in tokens] for tokens in X]
        for step in self.steps:
            X = step.transform(X)
        return X

    def predict(self, X: Sentences) -> Sentences:
        return self.last.predict(self.prepared(X))

    def tagged(self, excerpt: Excerpt) -> Excerpt:
        """The same words, with the model's tags."""
        y = self.predict(excerpt.X) if excerpt.words else []
        return excerpt.with_column("tag", chain.from_iterable(y))

    def with_probabilities(self, excerpt: Excerpt) -> Excerpt:
        """The same words, with a column that says how likely the model finds each one's tag."""
        column_of = {tag: column for column, tag in enumerate(self.last.classes_.tolist())}
        X, y, probabilities = excerpt.X, excerpt.y, list[float]()
        for first in range(0, len(X), _SENTENCES_AT_ONCE):
            part = slice(first, first + _SENTENCES_AT_ONCE)
            table = np.concatenate(list(self.last.predict_proba(self.prepared(X[part]))))
            columns = [column_of[tag] for tags in y[part] for tag in tags]
            probabilities += table[np.arange(len(columns)), columns].tolist()
        return excerpt.with_column("probability", probabilities)


def split_off_marks(lines: Iterable[str], known: Container[str]) -> Excerpt:
    """The tokens of each line and the gaps after them, for a tagger that has learned no spacing.

    Whitespace separates tokens. Punctuation is also cut from both ends of a word, until the word is
    a known one. But a line that ends in a mark standing alone has been split already.

    Examples
    --------
    >>> split_off_marks(["(Dr. Ruiz, etc.)", "Ask Prof. Ruiz ."], known={"Dr.", "etc."}).X
    [['(', 'Dr.', 'Ruiz', ',', 'etc.', ')'], ['Ask', 'Prof.', 'Ruiz', '.']]
    """
    tokens, offsets, joined = list[str](), [0], list[int]()
    parts_of = cache(partial(_without_marks, known))
    for line in lines:
        is_split = _ENDS_IN_A_LONE_MARK.match(line)
        for word in line.split():
            if is_split or word.isalnum() or len(word) > _LONGEST_WORD:
                tokens.append(word)
            else:
                joined += range(len(tokens), len(tokens) + len(parts := parts_of(word)) - 1)
                tokens += parts
        offsets.append(len(tokens))
    gaps = [" "] * len(tokens)
    for token in joined:
        gaps[token] = ""
    return Excerpt(tokens, offsets, {"gap": gaps})


def _without_marks(known: Container[str], word: str) -> list[str]:
    before, after = [], []
    while word and word not in known and composed(word) not in known:
        if mark := _FIRST_MARK.match(word):
            before.append(mark[0])
            word = word[mark.end() :]
        elif mark := _LAST_MARK.match(word):
            after.append(mark[0])
            word = word[: mark.start()]
        else:
            break
    return [*before, *filter(None, [word]), *reversed(after)]


def _reads_characters(model: Any) -> bool:
    """Whether a model knows the space as a token, and nothing but single characters."""
    words = getattr(model, "vocabulary_", ())
    return " " in words and all(len(str(word)) == 1 for word in words)


def _starts_as_arpa(file: Any) -> bool:
    try:
        return file.read(100).lstrip().startswith(b"\\data\\")
    except Exception:  # It is damaged, and loading it will say so.
        return False


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    members = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [step for member in members for step in _steps(member)]
