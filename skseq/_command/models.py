"""Making a model by its name, and opening one that was saved, on its own or in a pipeline."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline

import skseq
from skseq._io.files import format_suffix, open_binary
from skseq._spans import marks_spans
from skseq._tagger import Tagger
from skseq.datasets._text_file import UPOS, Sentences
from skseq.preprocessing import Tokenizer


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


class Model(NamedTuple):
    """A saved model taken apart: what splits text, what respells tokens, and what comes last."""

    tokenizer: Tokenizer | None
    steps: list[Any]
    text_tagger: Any  # Finds words and sentences for ``last``, its tagger.
    last: Any

    @classmethod
    def load(cls, path: str) -> "Model":
        with open_binary(path) as file:
            is_arpa = format_suffix(path) == ".arpa" or _starts_as_arpa(file)
        try:
            estimator = skseq.NGramLanguageModel.from_arpa(path) if is_arpa else skseq.load(path)
        except ValueError as error:
            raise ValueError(f"{error} The model comes first, then the text.") from None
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
        """The tokens of each line, as they are written."""
        if self.tokenizer is None:
            return list(map(str.split, lines))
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


def column_for(tags: Iterable[str]) -> str:
    """Where these tags belong in CoNLL-U. A model does not record what its tags mean.

    Examples
    --------
    >>> [column_for(tags) for tags in (["NOUN"], ["NN"], ["NOUN|Case=Acc"], ["B-PER", "O"])]
    ['upos', 'xpos', 'upos+feats', 'misc']
    """
    tags = set(tags) - {"_"}
    if marks_spans(tags):
        return "misc"
    heads, features = {tag.partition("|")[0] for tag in tags}, [tag for tag in tags if "|" in tag]
    # Other tag sets share a few names with the universal one, such as ADJ and X.
    if sum(bool(UPOS.fullmatch(head)) for head in heads) < 0.7 * len(heads):
        return "xpos"
    if not features:
        return "upos"
    return "upos+feats" if all("=" in tag for tag in features) else "xpos"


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
