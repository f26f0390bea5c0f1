"""The estimator that tags raw text."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from skseq._base import Composite, SequenceEstimator, fit_method, handed_out
from skseq._corpus import Ragged, gc_paused
from skseq._hmm.tagger import HMMTagger
from skseq._tagger import Tagger
from skseq._text.model import TextModel
from skseq._text.rare_words import NO_CUT, find_cut
from skseq._text.stream import Piece, split_texts, tag_blocks, tag_texts
from skseq._text.treebank import Treebank, read_texts


class TextTagger(Composite):
    """Split raw text into sentences and words as a treebank does, and tag the words.

    A CRF learns from the treebank where words and sentences end. It has no rules for any one
    language, so it also learns contractions, words with spaces in them, and scripts without spaces.

    Parameters
    ----------
    tagger : tagger, optional
        A clone of it learns the tags. The default is ``HMMTagger()``. A name such as ``tagger__k``
        reaches its parameters, even if it is the default.

    Attributes
    ----------
    tagger_ : tagger
        The fitted tagger, for sentences that are already split into words.
    classes_ : array of shape (n_tags,)
        The tags, sorted.

    Examples
    --------
    >>> from skseq import Word
    >>> words = [Word("Hola", "INTJ", 0, 4), Word("!", "PUNCT", 4, 5)]
    >>> model = TextTagger().fit(["Hola!"] * 5, [[words]] * 5)
    >>> model.predict(["  Hola!"])
    [[[Word(form='Hola', tag='INTJ', start=2, end=6), Word(form='!', tag='PUNCT', start=6, end=7)]]]
    """

    _state: TextModel
    _holder = "tagger"

    def __init__(self, tagger: Any = None):
        self.tagger = tagger

    def _default(self) -> HMMTagger:
        return HMMTagger()

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Learn where words and sentences end, and fit the tagger.

        Parameters
        ----------
        X : sequence of str
            The texts, such as the paragraphs from `datasets.read_paragraphs`.
        y : sequence of sequences of sequences of Word
            For each text, its sentences. The spans are in order and cover all but whitespace.
            A text with ``None`` here is split by the model, and reaches the tagger unlabelled.
        """
        tagger = self._held
        if not _is_tagger(tagger):
            raise ValueError(
                "tagger must be None or a tagger of words, such as HMMTagger(), not "
                f"{reprlib.repr(tagger)}."
            )
        with gc_paused():
            treebank = Treebank.read(read_texts(X), y)
        tagger, (sentences, tags) = clone(tagger), treebank.sentences()
        # What the tagger cuts is known only once it is fitted, but unlabelled text is split first.
        model = TextModel.learn(treebank, tagger) if treebank.unlabelled else None
        unlabelled = list(split_texts(model, treebank.unlabelled.values())) if model else []
        tagger.fit(sentences + unlabelled, [*tags, *[None] * len(unlabelled)])
        cut = find_cut(tagger, treebank)
        self._state = model if model and cut is NO_CUT else TextModel.learn(treebank, tagger, cut)
        return self

    @property
    def tagger_(self) -> Any:
        """The fitted tagger. Fitting it again does not change this model."""
        return handed_out(self._fitted.tagger)

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted."""
        return self._fitted.tagger.classes_

    def predict(self, X: Any) -> Ragged:
        """Split and tag texts.

        A blank line always ends a sentence, and any other whitespace counts as one space. A
        sentence that passes 10,000 characters is ended at its last word within that limit.

        Parameters
        ----------
        X : sequence of str

        Returns
        -------
        list of lists of lists of Word
            For each text, its sentences. The spans index the text as it was given. The forms are
            in Unicode's NFC, with one space for any whitespace inside them.
        """
        with gc_paused():
            return Ragged(tag_texts(self._fitted, read_texts(X)))

    def _tag_blocks(self, blocks: Iterable[str]) -> Iterator[Piece]:
        """Tag one text that comes in blocks of any size, in bounded memory.

        Yields ``(text, sentences, opens_paragraph)``. These texts join up to the whole, and the
        spans of the words index their own piece. The words are those that `predict` finds.

        A piece ends where the next sentence starts, so it has the whitespace after its last word.
        It never has words from both sides of a blank line. Only where whitespace runs on past a
        window of 131,072 characters, or is all there is, may a piece have no sentences.
        """
        return tag_blocks(self._fitted, blocks)

    def score(self, X: Any, y: Any) -> float:
        """Return the F1 over words, where a word is right if its span and its tag are.

        Texts and words whose label is ``None`` are left out.

        Parameters
        ----------
        X : sequence of str
        y : sequence of sequences of sequences of Word
        """
        self._check_fitted()
        texts = read_texts(X)
        with gc_paused():
            truth = Treebank.read(texts, y)
            true = list(zip(truth.tags, *truth.spans.tolist()))
            predicted = self.predict(
                ["" if t in truth.unlabelled else x for t, x in enumerate(texts)]
            )
            untagged = {i for tag, start, end in true if tag is None for i in range(start, end)}
            wanted = Counter(word for word in true if word[1] not in untagged)
            found = Counter(
                (tag, origin + start, origin + end)
                for origin, sentences in zip(truth.characters.origins.tolist(), predicted)
                for _, tag, start, end in chain.from_iterable(sentences)
                if origin + start not in untagged
            )
        if not wanted:
            raise ValueError("y has no tagged word to score. Give words whose tag is not None.")
        return 2 * (wanted & found).total() / (wanted.total() + found.total())

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        return self._state.stored_state()

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        tagger = state.get("tagger")
        if not (_is_tagger(tagger) and hasattr(tagger, "classes_")):
            raise ValueError("its 'tagger' is not a fitted tagger")
        self._state = TextModel.restore(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _is_tagger(value: Any) -> bool:
    if isinstance(value, SequenceEstimator):
        return isinstance(value, Tagger)
    return not isinstance(value, type) and hasattr(value, "fit") and hasattr(value, "predict")
