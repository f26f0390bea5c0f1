"""The mapping between tokens and integer ids."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from skseq._corpus.corpus import PADDING, Corpus, corpus_of, tokens_of
from skseq._corpus.kernels import UNKNOWN, find_words
from skseq._corpus.normal_forms import is_in_form, partly_in_form, usual_form
from skseq._corpus.sentences import read_tokens
from skseq._immutable import derived

__all__ = ["UNKNOWN", "Vocabulary", "sorted_vocabulary"]

_TOKENS_IN_A_FEW_MEGABYTES = 50_000


class Vocabulary(Mapping[Any, int]):
    """Tokens numbered from zero in order of first appearance; reads like a dict of token to id.

    Examples
    --------
    >>> vocabulary = Vocabulary(["el", "gato", "el"])
    >>> vocabulary["gato"], vocabulary.lookup(read_tokens(["gato", "perro"])).tolist()
    (1, [1, -1])
    """

    _text: np.ndarray
    _starts: np.ndarray
    _size: int

    def __init__(self, tokens: Iterable[Any] | None = None) -> None:
        self._clear(128, 1024)
        if tokens is not None:
            self.add(read_tokens(tokens))

    def add(self, corpus: Corpus) -> np.ndarray:
        """Return each token's id, giving new tokens the next ones.

        Only the code that is building a vocabulary may call this. Once a model holds it, the
        model's tables have one row for each word, and kernels rely on that.
        """
        ids = np.empty(corpus.n_tokens, np.int32)
        done = 0
        while True:
            words = self._table, self._text, self._starts, self._size
            rest = corpus.text, corpus.starts[done:], ids[done:]
            n_done, self._size = find_words(*words, True, *rest)
            done += n_done
            if done == len(ids):
                break
            self._grow(corpus.starts[done + 1] - corpus.starts[done])
        for view in ("tokens", "_ids", "normal_form"):
            self.__dict__.pop(view, None)
        return ids

    def lookup(self, corpus: Corpus) -> np.ndarray:
        """Return each token's id, or ``UNKNOWN``."""
        text, starts, _ = corpus
        ids = np.empty(len(starts) - 1, np.int32)
        find_words(self._table, self._text, self._starts, self._size, False, text, starts, ids)
        return ids

    def respelled(self, corpus: Corpus) -> Corpus:
        """The corpus with its unknown tokens in the Unicode normal form that these words have."""
        if is_in_form(self.normal_form, corpus):
            return corpus
        return partly_in_form(self.normal_form, corpus, self.lookup(corpus) == UNKNOWN)

    @derived
    def normal_form(self) -> str:
        return usual_form(self.as_corpus())

    def select(self, ids: np.ndarray) -> Vocabulary:
        """Return a vocabulary of these distinct words alone, numbered in the order given."""
        return Vocabulary.from_bytes(self.as_corpus().spellings(ids))

    def as_corpus(self) -> Corpus:
        """The words in id order, as one sentence that shares this vocabulary's arrays."""
        starts = self._starts[: self._size + 1]
        text = self._text[: starts[-1] + PADDING]
        text.flags.writeable = False  # Like every other text, so that no kernel compiles twice.
        return Corpus(text, starts, np.array([0, self._size]))

    def to_bytes(self) -> bytes:
        """The words in id order, each followed by a NUL."""
        return self._text[: self._starts[self._size]].tobytes()

    @classmethod
    def from_bytes(cls, spellings: bytes) -> Vocabulary:
        """Undo `to_bytes`."""
        vocabulary = cls.__new__(cls)
        vocabulary.__setstate__({"spellings": spellings})
        return vocabulary

    @derived
    def tokens(self) -> np.ndarray:
        """The words in id order, as an array of Python objects."""
        tokens = np.fromiter(tokens_of(self.to_bytes()), object, self._size)
        tokens.flags.writeable = False
        return tokens

    @property
    def by_id(self) -> Any:
        """Indexes like `tokens`, but makes no string of a word that nobody asks for."""
        return self.tokens if self._size <= _TOKENS_IN_A_FEW_MEGABYTES else _TokensOnDemand(self)

    @derived
    def _ids(self) -> dict[Any, int]:
        return dict(zip(self, range(self._size)))

    def __getitem__(self, token: Any) -> int:
        return self._ids[token]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tokens)

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Vocabulary of {self._size:,} tokens>"

    def __getstate__(self) -> dict[str, bytes]:
        return {"spellings": self.to_bytes()}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        words = corpus_of(state["spellings"])
        self._clear(words.n_tokens + 1, len(words.text))
        self.add(words)

    def _clear(self, capacity: int, n_bytes: int) -> None:
        """Start empty, with room for this many words and a table that stays under 3/4 full."""
        self._size = 0
        # Collisions are slower than cache misses until the table outgrows the cache.
        n_rows = 4 * capacity if capacity <= 1 << 16 else 4 * capacity // 3 + 1
        self._table = np.zeros((1 << (n_rows - 1).bit_length(), 2), np.uint64)
        self._text = np.zeros(n_bytes + PADDING, np.uint8)
        self._starts = np.zeros(capacity + 1, np.int64)

    def _grow(self, n_bytes: int) -> None:
        words = self.as_corpus()
        # Small tables grow in large steps, as each step puts every word back.
        factor = 4 if self._size < 1 << 12 else 1
        capacity = 1 << (factor * self._size).bit_length()
        self._clear(capacity, (2 * factor + 1) * (len(words.text) + n_bytes))
        self.add(words)


class _TokensOnDemand:
    """Python strings take many times the room of their letters, and processes cannot share them."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __len__(self) -> int:
        return len(self._vocabulary)

    def __getitem__(self, ids: Any) -> Any:
        text, starts = self._vocabulary._text, self._vocabulary._starts
        if isinstance(ids, int | np.integer):
            return tokens_of(text[starts[ids] : starts[ids + 1]].tobytes())[0]
        spellings = Corpus(text, starts, starts[:0]).spellings(np.asarray(ids, np.intp))
        return np.fromiter(tokens_of(spellings), object, len(ids))


def sorted_vocabulary(tokens: Iterable[Any]) -> Vocabulary:
    """Number distinct tokens in sorted order, with integers before strings."""
    return Vocabulary(sorted(tokens, key=lambda token: (isinstance(token, str), token)))
