"""The base class of language models: all their public methods, from three hooks."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils import Tags

from skseq._base import SequenceEstimator
from skseq._corpus import (
    Corpus,
    Ragged,
    Vocabulary,
    as_sentences,
    count_tokens,
    read_corpus,
    read_tokens,
)
from skseq._native.threads import in_threads
from skseq._ngram.inspection import token_table
from skseq._ngram.lines import KENLM_TOKEN
from skseq._ngram.markers import END, MARKERS, START, UNK, MarkedText
from skseq._ngram.querying.sampling import pick, tempered_sums
from skseq._ngram.querying.trie import MAX_ORDER
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._validation import (
    check_choice,
    check_dense_size,
    check_n_jobs,
    check_number,
    check_sample_weight,
    random_source,
)

_FEATURES = ("mean_log_prob", "unknown_rate")
Draw = Callable[[np.ndarray], int | None]
_SENTENCES_PER_BATCH = 1024
_TOKENS_IN_A_MOMENT = 50_000  # So few are scored in one piece.
# Batches are cut as if every sentence were this long, since measuring them would slow scoring.
_USUAL_LENGTH = 16
_TOKENS_PER_BLOCK = 1 << 17


class SentenceScores(NamedTuple):
    """One value for each sentence. A log probability includes that of the closing ``</s>``."""

    log_probs: np.ndarray  # With <unk> as one word.
    fair_log_probs: np.ndarray  # With <unk> shared among all that it stands for.
    known_log_probs: np.ndarray  # Without the unknown words.
    n_tokens: np.ndarray  # Without </s>.
    n_unknown: np.ndarray


def _checked_flags(bos: Any, eos: Any) -> tuple[bool, bool]:
    check_choice("bos", bos, (True, False))
    check_choice("eos", eos, (True, False))
    return bool(bos), bool(eos)


class LanguageModel(DensityMixin, TransformerMixin, SequenceEstimator):
    """What a language model is. Any subclass can score, predict, sample and join a mixture.

    A subclass supplies ``fit``, the two storage hooks of every estimator, and these three:

    - ``_vocabulary``, the symbols that it knows;
    - ``_probabilities(stream)``, the probability of each word of a text;
    - ``_distribution(context)``, the probability of every possible next word.

    A mixture asks nothing else of a member. `_candidates` and `_sampler` may be replaced by
    quicker ways to the same answers, and `_wider_state` by one that makes room for the words of
    other texts. A model of n-grams also gives their lengths in `_matches`. Among equally probable
    words, the first in ``classes_`` wins.
    A model with a cache also has a ``_memory``. Its contexts may hold earlier sentences, and each
    word that it does not know has an id of its own, after those of the symbols.
    """

    n_jobs: int | None = None

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from sentences, and assign ``_state`` last. Decorate it with `fit_method`."""

    @property
    @abstractmethod
    def _vocabulary(self) -> ModelVocabulary:
        """The fitted model's symbols. The other hooks take and give their ids."""

    @abstractmethod
    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        """Return a new array with the probability of each id after those before it.

        A history reaches back to the last ``<s>``, and never includes a ``</s>``. The stream is a
        `MarkedText`'s, or one n-gram that need not open with ``<s>``. The value at an ``<s>`` is
        not used.
        """

    @abstractmethod
    def _distribution(self, context: np.ndarray) -> np.ndarray:
        """Return a new array with each symbol's probability after a context; zero for ``<s>``."""

    def _matches(self, stream: np.ndarray) -> np.ndarray:
        """Return two new rows: `_probabilities`, and the length of each id's longest n-gram."""
        return np.array([self._probabilities(stream), np.ones(len(stream))])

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

    def _score_one(self, sentence: Any, bos: bool, eos: bool) -> np.ndarray | None:
        """Return `score_samples` of one sentence, if the model has a quicker way to it."""
        return None

    @property
    def _memory(self) -> int:
        """How far back a cache looks, in ids. With zero, each sentence stands alone."""
        return 0

    @property
    def classes_(self) -> np.ndarray:
        """The outcomes: the known words, ``</s>`` and, if the vocabulary is open, ``<unk>``."""
        return self._vocabulary.labels.copy()

    @property
    def vocabulary_(self) -> Vocabulary:
        """Maps each known word to its place in ``classes_``."""
        return self._vocabulary.words

    # Judging sentences.

    def _split_lines(self, lines: list[str]) -> list[list[str]]:
        """Cut lines of text at whitespace, in such a way that the model's words can be reached."""
        split = KENLM_TOKEN.findall if self._vocabulary.has_inner_spaces else str.split
        return [split(line) for line in map(self._vocabulary.in_own_form, lines)]

    def _in_batches(self, X: Any, task: Callable[[MarkedText], Any], **markers: bool) -> list[Any]:
        if self._memory:
            return [task(running_text(X, self._vocabulary, **markers))]
        return in_batches(task, X, self._vocabulary, self.n_jobs, **markers)

    def _sentence_scores(self, X: Any) -> SentenceScores:
        """Score the sentences in every way, in one pass."""

        def summarise(text: MarkedText) -> SentenceScores:
            is_unknown = self._vocabulary.known(text.stream) == UNK
            return self._added_up(text, self._log_probs(text), is_unknown)

        return SentenceScores(*map(np.concatenate, zip(*self._in_batches(X, summarise))))

    def _added_up(
        self, text: MarkedText, log_probs: np.ndarray, is_unknown: np.ndarray
    ) -> SentenceScores:
        """Sum each sentence's log probabilities, which are overwritten."""
        totals, unknown = text.sentence_sums(log_probs), np.flatnonzero(is_unknown)
        n_unknown = np.diff(unknown.searchsorted(text.offsets))
        fair = totals - n_unknown * math.log(self._vocabulary.n_unknown)
        log_probs[unknown] = 0
        known = text.sentence_sums(log_probs)
        return SentenceScores(totals, fair, known, np.diff(text.offsets) - 2, n_unknown)

    def _probs(self, text: MarkedText) -> np.ndarray:
        if self._memory:
            return in_blocks(self._probabilities, text.stream, self._memory, self.n_jobs)
        return self._probabilities(text.stream)

    def _log_probs(self, text: MarkedText) -> np.ndarray:
        """One value for each place in the stream, with zero at each ``<s>``."""
        return text.logarithms(self._probs(text))

    def score_samples(self, X: Any, *, bos: bool = True, eos: bool = True) -> np.ndarray:
        """Return each sentence's log probability, its ``</s>`` included.

        Parameters
        ----------
        X : sequence of sequences of tokens
        bos, eos : bool, default=True
            As in KenLM, False scores a fragment: without ``<s>`` before it, or ``</s>`` after it.
            A marker that the fragment itself opens or closes with still counts.

        Returns
        -------
        array of shape (n_sentences,)
        """
        if bos is not True or eos is not True:
            bos, eos = _checked_flags(bos, eos)
        if (
            type(X) is list
            and len(X) == 1
            and (total := self._score_one(X[0], bos, eos)) is not None
        ):
            return total
        totals = self._in_batches(
            X, lambda text: text.log_products(self._probs(text)), bos=bos, eos=eos
        )
        return np.concatenate(totals)

    def token_log_probs(self, X: Any, *, bos: bool = True, eos: bool = True) -> Ragged:
        """Return each token's log probability after the tokens before it.

        Parameters
        ----------
        X : sequence of sequences of tokens
        bos, eos : bool, default=True
            As in `score_samples`.

        Returns
        -------
        list of arrays
            One for each sentence, with ``</s>`` last.
        """
        bos, eos = _checked_flags(bos, eos)

        def split(text: MarkedText) -> list[np.ndarray]:
            log_probs = self._log_probs(text)
            bounds = zip((text.offsets[:-1] + 1).tolist(), text.offsets[1:].tolist())
            return [log_probs[after_start:stop] for after_start, stop in bounds]

        return Ragged(chain.from_iterable(self._in_batches(X, split, bos=bos, eos=eos)))

    def token_table(self, X: Any) -> dict[str, np.ndarray]:
        """Return a row for each token and for each ``</s>``, as columns for any data frame.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        dict of arrays of one length
            ``sentence`` and ``position`` count from zero, after any ``<s>`` that opens a sentence.
            ``token`` is as given, but a marker inside a sentence is ``<unk>``. ``log_prob`` is its
            natural log probability, and ``unknown`` says whether it was scored as ``<unk>``.
            ``length`` is that of the longest n-gram of the model that ends in it, as in KenLM's
            ``full_scores``. A mixture gives the longest that any member has.
        """
        return token_table(
            read_corpus(X),
            self._vocabulary,
            has_cache=bool(self._memory),
            matches_of=lambda stream: in_blocks(self._matches, stream, self._memory, self.n_jobs),
        )

    def perplexity(self, X: Any, count_end: bool = True, count_unknown: bool = True) -> float:
        """Return exp(-log probability / number of events), with ``<unk>`` as one word.

        A smaller vocabulary gives a lower figure for free. To compare such models, use `score`.

        Parameters
        ----------
        X : sequence of sequences of tokens
        count_end : bool, default=True
            False keeps the probability of each ``</s>``, but divides by the words alone.
        count_unknown : bool, default=True
            False leaves out the events that predict an unknown word.
        """
        scores = self._sentence_scores(X)
        log_prob, n_events = scores.log_probs.sum(), scores.n_tokens.sum()
        if count_end:
            n_events += len(scores.n_tokens)
        if not count_unknown:
            log_prob = scores.known_log_probs.sum()
            n_events -= scores.n_unknown.sum()
        if not n_events:
            raise ValueError("X has no events to measure. Give a sentence with a known word.")
        with np.errstate(over="ignore"):
            return float(np.exp(-log_prob / n_events))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log probability per token, ``</s>`` included, however words were cut.

        This is ``-log(perplexity)``, except that the probability of ``<unk>`` is shared evenly
        among the training words that were cut from the vocabulary and one never-seen outcome.
        To rank models that were trained on different texts, use `skseq.compare`.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : ignored
        sample_weight : array of shape (n_sentences,), optional
            Each event counts with its sentence's weight.
        """
        scores = self._sentence_scores(X)
        weights = check_sample_weight(sample_weight, len(scores.n_tokens))
        if not weights.any():
            raise ValueError("X has no sentences to score. Give at least one, with weight.")
        log_probs = np.where(weights > 0, scores.fair_log_probs, 0)  # 0 × -inf would be NaN.
        return float(weights @ log_probs / (weights @ (scores.n_tokens + 1)))

    def unknown_rate(self, X: Any) -> float:
        """Return the share of the tokens in ``X`` that are unknown words; zero if it has none."""
        scores = self._sentence_scores(X)
        return float(scores.n_unknown.sum() / max(scores.n_tokens.sum(), 1))

    def transform(self, X: Any) -> np.ndarray:
        """Describe each sentence by its mean log probability per token and its unknown rate.

        The mean is the sentence's `score`, so a word that was cut from the vocabulary is charged
        for, and a sentence of rare or made-up words does not look fluent.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences, 2)
        """
        scores = self._sentence_scores(X)
        mean_log_probs = scores.fair_log_probs / (scores.n_tokens + 1)
        return np.column_stack([mean_log_probs, scores.n_unknown / np.maximum(scores.n_tokens, 1)])

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit on ``X`` and `transform` it. A model finds its own training text unusually likely."""
        if not hasattr(X, "iloc"):  # Fitting would use up an iterator. A Series keeps its index.
            X = as_sentences(X)
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        self._check_fitted()
        return np.array(_FEATURES, object)

    # Continuing sentences.

    @property
    def _tokens(self) -> Any:
        return self._vocabulary.symbols.by_id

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
        rng = random_source(random_state)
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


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


def in_batches(
    task: Callable[[MarkedText], Any],
    X: Any,
    vocabulary: ModelVocabulary,
    n_jobs: int | None,
    bos: bool = True,
    eos: bool = True,
) -> list[Any]:
    """Run a task on the sentences, in batches that stay in the cache and that threads share."""
    check_n_jobs(n_jobs)
    sentences = X if isinstance(X, list) else as_sentences(X)

    def run(first: int, stop: int) -> Any:
        corpus = read_corpus(sentences[first:stop], first_index=first)
        return task(vocabulary.encode(corpus, bos=bos, eos=eos))

    if len(sentences) <= _SENTENCES_PER_BATCH:
        sentences = as_sentences(sentences)
        if count_tokens(sentences) <= _TOKENS_IN_A_MOMENT:
            return [run(0, len(sentences))]
    offsets = np.arange(0, (len(sentences) + 1) * _USUAL_LENGTH, _USUAL_LENGTH)
    return in_threads(run, offsets, n_jobs, _SENTENCES_PER_BATCH * _USUAL_LENGTH)


def running_text(X: Any, vocabulary: ModelVocabulary, **markers: bool) -> MarkedText:
    """All the sentences as one stream, in which a cache can tell the unknown words apart."""
    return vocabulary.encode(read_corpus(X), new_words=Vocabulary(), **markers)


def in_blocks(
    task: Callable[[np.ndarray], np.ndarray], stream: np.ndarray, memory: int, n_jobs: int | None
) -> np.ndarray:
    """Return ``task(stream)``, whose last axis has a value for each place, a block at a time.

    A value may depend on the ``memory`` ids before it, so each block comes with those. Blocks
    are always cut at the same places, so not even the rounding depends on the threads.
    """
    check_n_jobs(n_jobs)
    cuts = np.append(np.arange(0, max(len(stream), 1), _TOKENS_PER_BLOCK), len(stream))

    def run_block(block: int) -> np.ndarray:
        begin = max(cuts[block] - memory - MAX_ORDER, 0)
        return task(stream[begin : cuts[block + 1]])[..., cuts[block] - begin :]

    runs = in_threads(lambda first, stop: [*map(run_block, range(first, stop))], cuts, n_jobs)
    return np.concatenate([values for run in runs for values in run], axis=-1)
