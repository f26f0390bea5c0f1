"""The base class of language models, with the methods that continue sentences."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from skseq._corpus import (
    Corpus,
    Ragged,
    Vocabulary,
    as_sentences,
    read_corpus,
    read_tokens,
)
from skseq._ngram.markers import END, MARKERS, START, UNK, MarkedText
from skseq._ngram.querying.sampling import pick, tempered_sums
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._ngram.scoring import SentenceScorer
from skseq._validation import check_dense_size, check_number

Draw = Callable[[np.ndarray], int | None]


class LanguageModel(SentenceScorer):
    """What a language model is. Any subclass can score, predict, sample and join a mixture.

    A subclass supplies ``fit``, the two storage hooks of every estimator, and these three:

    - ``_vocabulary``, the symbols that it knows;
    - ``_probabilities(stream)``, the probability of each word of a text;
    - ``_distribution(context)``, the probability of every possible next word.

    A mixture asks nothing else of a member. `_candidates` and `_sampler` may be replaced by
    quicker ways to the same answers, and `_wider_state` by one that makes room for the words of
    other texts. Among equally probable words, the first in ``classes_`` wins.
    A model with a cache also has a ``_memory``. Its contexts may hold earlier sentences, and each
    word that it does not know has an id of its own, after those of the symbols.
    """

    @abstractmethod
    def _distribution(self, context: np.ndarray) -> np.ndarray:
        """Return a new array with each symbol's probability after a context; zero for ``<s>``."""

    def _candidates(self, context: np.ndarray, n: int, prefix: bytes) -> tuple[np.ndarray, ...]:
        """Return ids and probabilities that include the top ``n`` of those with this prefix."""
        ids = self._vocabulary.opening_with(prefix)
        return the_best(ids, self._distribution(context).take(ids), n)

    def _each_candidates(
        self, contexts: list[np.ndarray], n: int, prefix: bytes
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield `_candidates` for each context."""
        for context in contexts:
            yield self._candidates(context, n, prefix)

    def _sampler(self, temperature: float, rng: Any, with_unknown: bool = False) -> Draw:
        """Return a quick way to draw the word after a context, which may give up with None."""
        return lambda context: None

    def _widened(self, n_foreign: int) -> Self:
        """Return the model as if ``<unk>`` also stood for this many words of other texts.

        Each of them gets the floor that a word in ``vocabulary`` would have if it was never seen.
        """
        if not n_foreign or not self._vocabulary.is_open:
            return self
        wide = copy(self)
        wide._state = self._wider_state(n_foreign)
        return wide

    def _wider_state(self, n_foreign: int) -> Any:
        """Return the state of `_widened`. A model without a floor stays as it is."""
        return self._state

    def _repeats(self, context: np.ndarray) -> np.ndarray:
        """For each place in a context, the probability that the cache repeats its word.

        Only a model with a ``_memory`` is asked.
        """
        raise NotImplementedError

    @property
    def _tokens(self) -> np.ndarray:
        return self._vocabulary.symbols.tokens

    def _tops(
        self, contexts: list[np.ndarray], n: int, prefix: str = ""
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        spelling = read_tokens([prefix]).text.tobytes().rstrip(b"\0") if prefix else b""
        n = min(n, self._vocabulary.n_outcomes)
        for ids, probs in self._each_candidates(contexts, n, spelling):
            # By probability, and then as in classes_, where </s> comes after the words.
            ranking = np.lexsort((ids, ids == END, -probs))
            ranking = ranking[: min(n, np.count_nonzero(probs))]
            yield ids[ranking], probs[ranking]

    def _beginnings(self, X: Any) -> list[np.ndarray]:
        text = self._unclosed(read_corpus(X))
        return [text.stream[start:stop] for start, stop in pairwise(text.offsets.tolist())]

    def _beginning(self, words: Any, name: str) -> np.ndarray:
        return self._unclosed(read_tokens(as_words(words, name), name)).stream

    def _unclosed(self, corpus: Corpus) -> MarkedText:
        new_words = Vocabulary() if self._memory else None
        return self._vocabulary.encode(corpus, close=False, new_words=new_words)

    def _after(self, history: Any, words: list[Any], name: str) -> tuple[np.ndarray, Vocabulary]:
        """The ids of earlier sentences and then of a beginning, as far back as the model looks.

        Words that the model lacks are numbered after its symbols, and returned too.
        """
        sentences, new_words = as_sentences(history, "history"), Vocabulary()
        # Only the end of a long history is read, so that each call takes about the same time.
        first, n_tokens = len(sentences), 0
        while first and n_tokens < self._memory:
            first -= 1
            n_tokens += len(sentences[first]) + 2
        texts = read_corpus(sentences[first:], "history", first), read_tokens(words, name)
        streams = [
            self._vocabulary.encode(corpus, close, new_words=new_words).stream
            for corpus, close in zip(texts, (True, False))
        ]
        return np.concatenate(streams)[-self._memory - MAX_ORDER :], new_words

    def _ngram(self, word: Any, context: Any) -> np.ndarray:
        """The ids of a context and the word after it, with ``<s>`` only if the context has it."""
        if not isinstance(word, str | int | np.integer):
            raise ValueError(f"word must be one token, a string or an integer, not {word!r}.")
        words = as_words(context, "context")
        ids = self._beginning([*words, word], "context")
        if word in (MARKERS[START], MARKERS[END]):
            ids = np.append(self._beginning(words, "context"), np.uint32(MARKERS.index(word)))
        return ids if words[:1] == [MARKERS[START]] else ids[1:]

    def prob(self, word: Any, context: Any = (), normalize: bool = True) -> float:
        """Return the probability of a word after a context.

        Parameters
        ----------
        word : token
            ``"</s>"`` is the end of the sentence. An unknown word has the probability of ``<unk>``.
        context : sequence of tokens, default=()
            The words before. Open it with ``"<s>"`` to mean the start of a sentence.
        normalize : bool, default=True
            False gives stupid backoff's raw score. Other models have nothing to normalise.
        """
        ids = self._ngram(word, context)
        if ids[-1] == START:
            return 0.0
        prob = float(self._probabilities(ids)[-1])
        return prob if normalize else prob * self._score_sum(ids[:-1])

    def _score_sum(self, context: np.ndarray) -> float:
        """Return what the raw scores after a context add up to."""
        return 1.0

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the distribution of the next word after each sentence beginning.

        Parameters
        ----------
        X : sequence of sequences of tokens
            Each beginning stands alone, even under a cache.

        Returns
        -------
        array of shape (n_sentences, n_classes)
        """
        remedy = "Use suggest or predict for the top words, or pass fewer beginnings in each call."
        return self._distributions(self._beginnings(X), remedy)

    def _distributions(self, contexts: Any, remedy: str) -> np.ndarray:
        ids = self._vocabulary.ids
        check_dense_size((len(contexts), len(ids)), remedy)
        rows = np.empty((len(contexts), len(ids)))
        for row, context in zip(rows, contexts):
            self._distribution(context).take(ids, out=row, mode="clip")
        return rows

    def predict(self, X: Any) -> np.ndarray:
        """Give the likeliest word after each sentence beginning: maybe ``</s>``, never ``<unk>``.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences,)
        """
        tops = (ids for ids, _ in self._tops(self._beginnings(X), 1))
        return self._tokens[[top[0] if len(top) else self._vocabulary.ids[0] for top in tops]]

    def suggest(
        self, beginning: Any, n: int = 5, prefix: str = "", history: Any = ()
    ) -> list[tuple[Any, float]]:
        """Give the likeliest next words after the beginning of a sentence.

        Parameters
        ----------
        beginning : sequence of tokens
        n : int, default=5
        prefix : str, default=""
            What has been typed of the next word. It narrows the choice, and changes no probability.
        history : sequence of sequences of tokens, default=()
            The sentences before this one. Only a mixture with a cache reads them. It can then
            suggest their unknown words too, each with its part of the probability of ``<unk>``.

        Returns
        -------
        list of (word, probability)
            Best first. ``</s>`` may be among them; ``<unk>`` and impossible words are not.
        """
        check_number("n", n, 1, integer=True)
        if not isinstance(prefix, str):
            raise ValueError(f"prefix must be a string, not {prefix!r}.")
        if not self._memory:
            [(ids, probs)] = self._tops([self._beginning(beginning, "beginning")], n, prefix)
            return list(zip(self._tokens[ids].tolist(), probs.tolist()))

        stream, new_words = self._after(history, as_words(beginning, "beginning"), "beginning")
        n_symbols = len(self._tokens)
        [(ids, probs)] = self._tops([stream], n, prefix)
        found = list(zip(self._tokens[ids].tolist(), probs.tolist()))
        if (is_new := stream >= n_symbols).any():
            repeats = np.bincount(stream[is_new] - n_symbols, self._repeats(stream)[is_new])
            found += [
                (word, prob)
                for word, prob in zip(new_words, repeats.tolist())
                if prob and (word if isinstance(word, str) else "").startswith(prefix)
            ]
        return sorted(found, key=lambda pair: -pair[1])[:n]

    def sample(
        self,
        n: int = 1,
        prompt: Any = (),
        max_length: int = 100,
        temperature: float = 1.0,
        top_k: int | None = None,
        random_state: Any = None,
        history: Any = (),
    ) -> Ragged:
        """Generate sentences. ``<unk>`` is drawn only where nothing else can follow.

        Parameters
        ----------
        n : int, default=1
            How many sentences.
        prompt : sequence of tokens, default=()
            The words that each sentence opens with.
        max_length : int, default=100
            A sentence is cut off at this many tokens, the prompt included.
        temperature : float, default=1.0
            Probabilities are raised to ``1 / temperature``. Zero takes the likeliest word.
        top_k : int, optional
            Draw each word from this many of the likeliest.
        random_state : int, RandomState or Generator, optional
        history : sequence of sequences of tokens, default=()
            The text that each new sentence follows. Only a mixture with a cache reads it.

        Returns
        -------
        list of lists of tokens
        """
        check_number("n", n, integer=True)
        check_number("max_length", max_length, integer=True)
        check_number("temperature", temperature)
        check_number("top_k", top_k, 1, integer=True, optional=True)
        if temperature == 0:
            temperature, top_k = 1.0, 1
        is_generator = isinstance(random_state, np.random.Generator)
        rng = random_state if is_generator else check_random_state(random_state)
        words = as_words(prompt, "prompt")
        opening = self._beginning(words, "prompt")
        words = words[len(words) - len(opening) + 1 :]  # Without its own <s>.
        quick_draw, reach = self._sampler(temperature, rng), self._memory + MAX_ORDER
        if self._memory:
            opening = self._after(history, words, "prompt")[0]

        def continuation() -> Iterator[Any]:
            context = opening[-reach:]
            for _ in range(max_length - len(words)):
                word = None if top_k else quick_draw(context)
                if word is None:
                    word = self._draw(context, temperature, top_k, rng)
                if word == END:
                    return
                context = np.concatenate([context[1 - reach :], np.array([word], np.uint32)])
                yield self._tokens[word]

        return Ragged([*words, *continuation()] for _ in range(n))

    def _draw(self, context: np.ndarray, temperature: float, top_k: int | None, rng: Any) -> int:
        if top_k:
            [(ids, probs)] = self._tops([context], top_k)
        else:
            ids, probs = np.arange(END, len(self._tokens)), self._distribution(context)[END:]
        return int(ids[pick(tempered_sums(probs, temperature), rng)]) if probs.any() else UNK


def the_best(ids: np.ndarray, probs: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep the ``n`` likeliest of these words, and any that tie with the last."""
    good = probs >= (np.partition(probs, -n)[-n] if n < len(ids) else 0)
    return ids[good], probs[good]


def as_words(words: Any, name: str) -> list[Any]:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise ValueError(
            f"{name} must be a sequence of tokens, such as ['el', 'gato'], not {words!r}. "
            "Split raw text with skseq.preprocessing.Tokenizer; wrap a single word in a list."
        )
    return words.tolist() if hasattr(words, "tolist") else list(words)
