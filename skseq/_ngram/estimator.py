"""The n-gram language model, as a scikit-learn estimator."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from skseq._base import every_time, fit_method, unshared
from skseq._corpus import read_corpus, read_tokens
from skseq._corpus.batches import batches
from skseq._corpus.sentences import read_strings
from skseq._matrix import Matrix
from skseq._ngram.arpa.reader import read_arpa
from skseq._ngram.arpa.writer import write_arpa
from skseq._ngram.base import Draw, LanguageModel, SentenceScores, as_words
from skseq._ngram.editing.pruning import pruned
from skseq._ngram.inspection import NGramCounter
from skseq._ngram.markers import MARKERS, START, UNK, MarkedText
from skseq._ngram.querying.lookup import ROOT, score_sentence
from skseq._ngram.querying.rounding import MAX_BITS, MIN_BITS, pack
from skseq._ngram.querying.sampling import Sampler
from skseq._ngram.querying.states import advance, checked_states
from skseq._ngram.querying.tables import BackoffTables, count_matrix, labelled, seen_histories
from skseq._ngram.settings import Settings, check_settings, unused_parameters
from skseq._ngram.shards.build import build_into
from skseq._ngram.stored import restored, state_of
from skseq._ngram.training.counts import (
    NGramCounts,
    count,
    count_sentences,
    merge,
    stack_up,
)
from skseq._ngram.training.estimate import FittedNGrams
from skseq._ngram.training.files import count_files, sources_of
from skseq._ngram.vocabulary import ModelVocabulary, spelt_as
from skseq._validation import check_choice, check_number, warn_unused

_GIVEN = "from an ARPA file, merge or shrink"


class NGramLanguageModel(LanguageModel):
    """Predicts each word from the words just before it, with any of the classic smoothers.

    Sentences need no padding: ``<s>`` and ``</s>`` are added. Logarithms are natural.

    Parameters
    ----------
    order : int, default=3
        The length of the longest n-grams, from 1 to 32.
    smoothing : str, default="auto"
        ``"mle"``, ``"add_k"``, ``"interpolation"``, ``"witten_bell"``, ``"absolute"``,
        ``"katz"``, ``"kneser_ney"`` or ``"stupid_backoff"``. With ``"auto"``, giving ``k``
        selects add-k, giving ``lambdas`` selects interpolation, and neither selects Kneser-Ney.
    k : float, optional
        What add-k adds to each count; 1 if not given.
    lambdas : sequence of float, optional
        Interpolation weights from the unigram upward, which sum to 1. If not given, they are
        estimated on held-out counts.
    discount : float, optional
        One discount, from 0 to 1, for absolute discounting or the original Kneser-Ney. If not
        given, discounts are estimated for each order, and Kneser-Ney is the modified kind.
    backoff : float, optional
        Stupid backoff's factor, from 0 to 1; 0.4 if not given.
    min_count : int, default=1
        Rarer words become ``<unk>``.
    max_vocabulary : int, optional
        All but this many of the commonest words become ``<unk>``.
    vocabulary : sequence of tokens, optional
        The known words, in place of those two cut-offs.
    open_vocabulary : bool, default=True
        False makes ``<unk>`` no outcome, so that an unknown word has probability zero.
    prune : sequence of int, optional
        From the unigram upward, drop the n-grams seen this often or less, as ``lmplz --prune``
        does. The last threshold serves for any higher orders.
    n_jobs : int, optional
        Threads for scoring and smoothing, and joblib workers for `fit_files`.
    verbose : int, default=0
        Above zero, show progress while counting. A long build on disk shows its stages unless
        this is negative.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The known words in order of first appearance, ``</s>``, and ``<unk>`` if it is an outcome.
    vocabulary_ : mapping
        Each known word's place in ``classes_``.
    n_ngrams_ : list of int
        How many n-grams of each order the model holds. The unigrams include the three markers.
    discounts_ : array of shape (order, n_discounts)
        What is taken from a count of 1, 2, ... at each order. Only for the smoothers that discount.
    lambdas_ : array of shape (order,)
        The weights in use. Only for interpolation.

    Examples
    --------
    >>> X = [["el", "gato", "duerme"], ["el", "gato", "come"], ["el", "perro", "duerme"]]
    >>> lm = NGramLanguageModel(order=2, k=1).fit(X)
    >>> lm.prob("come", ["perro"])
    0.125
    >>> lm.suggest(["el"], n=2)
    [('gato', 0.3), ('perro', 0.2)]
    >>> round(lm.perplexity([["el", "perro", "come"]]), 3)
    4.472
    """

    _state: FittedNGrams
    _smoothing_parameters = ("smoothing", "k", "lambdas", "discount", "backoff")

    def __init__(
        self,
        *,
        order: int = 3,
        smoothing: str = "auto",
        k: float | None = None,
        lambdas: Any = None,
        discount: float | None = None,
        backoff: float | None = None,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: Any = None,
        open_vocabulary: bool = True,
        prune: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.k = k
        self.lambdas = lambdas
        self.discount = discount
        self.backoff = backoff
        self.min_count = min_count
        self.max_vocabulary = max_vocabulary
        self.vocabulary = vocabulary
        self.open_vocabulary = open_vocabulary
        self.prune = prune
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Count the n-grams of a text, and smooth them.

        Parameters
        ----------
        X : iterable of sequences of tokens
            It is read once, a little at a time, so it need not fit in memory.
        y : ignored
        """
        settings = check_settings(self.get_params())
        X, once = unshared(X)
        counts = once("counts", lambda: count_sentences(X, settings.order, self.verbose))
        self._state = self._learned(settings, (counts,), "X").smoothed(once)
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Count more text. The result is exactly that of one `fit` on all of it.

        Smoothing waits until the model is next used, so many small calls stay cheap.

        Parameters
        ----------
        X : iterable of sequences of tokens
        y : ignored
        """
        before, stack = FittedNGrams(), tuple[NGramCounts, ...]()
        if self.__sklearn_is_fitted__():
            before, stack = self._state, self._state.all_counts()
            if not stack:
                raise self._no_counts_error("partial_fit")
        settings = check_settings(self.get_params(), before.spelt(self.vocabulary))
        if stack and stack[0].trie.order != settings.order:
            raise ValueError(
                f"order is {settings.order}, but the text so far was counted at order "
                f"{stack[0].trie.order}. Set it back, or start again with fit."
            )
        types = {kind for part in stack for kind in part.id_types}
        corpora = (spelt_as(types, corpus) for corpus in batches(X, self.verbose))
        stack = stack_up(count(corpora, settings.order), stack)
        self._state = self._learned(settings, stack, "X")
        return self

    @fit_method
    def fit_files(
        self,
        paths: Any,
        encoding: str = "utf-8",
        *,
        format: str | None = None,
        output: Any = None,
        memory: str | int = "1G",
    ) -> Self:
        """Fit on text files with one sentence per line and whitespace between tokens.

        The work is done in ``n_jobs`` joblib workers, on any backend. The result is exactly that
        of `fit` on the files' sentences in the order given, and comes sooner.

        Parameters
        ----------
        paths : path, open file or list of them
            A path that ends in ``.gz``, ``.bz2`` or ``.xz`` is decompressed. Blank lines are
            skipped. In JSON Lines, the lines of each object's ``text`` are read.
        encoding : str, default="utf-8"
        format : str, optional
            By default, a file that seems to have tags is refused. ``"tokens"`` reads it as plain
            text all the same, and a format of `datasets.read_file` reads its words.
        output : path, optional
            Build the model on disk, in shards that lie beside this path, and write it there: as
            ARPA if the name ends in ``.arpa``, and otherwise as `skseq.save` does. The estimator
            is then that model, with its tables mapped. An old file is replaced only by a whole one.
        memory : str or int, default="1G"
            What each worker may use for a build on disk, as a size such as "500M" or in bytes.
        """
        settings, sources = check_settings(self.get_params()), sources_of(paths)
        if output is not None:
            # A subclass could not be saved, so the file has a plain model with its parameters.
            names = NGramLanguageModel().get_params()
            model = NGramLanguageModel(**{name: getattr(self, name) for name in names})
            self._state = build_into(output, model, sources, encoding, format, settings, memory)
            return self
        if memory != "1G":
            warn_unused("memory", "without output, which builds the model on disk")
        parts = count_files(sources, encoding, format, settings.order, self.n_jobs, self.verbose)
        stack = stack_up(parts)
        stack = (merge(stack),) if stack else ()
        self._state = self._learned(settings, stack, "The text").smoothed()
        return self

    def _fit_counts(self, parts: Iterable[NGramCounts]) -> None:
        """Fit on a text that another model has counted, at this model's order."""
        self._state = self._learned(
            check_settings(self.get_params()), stack_up(parts), "X"
        ).smoothed()

    def _learned(
        self, settings: Settings, stack: tuple[NGramCounts, ...], name: str
    ) -> FittedNGrams:
        if not any(part.n_tokens for part in stack):
            raise ValueError(f"{name} has no tokens to learn from. Give a non-empty sentence.")
        source = None if self.vocabulary is None else (self.vocabulary, list(self.vocabulary))
        return FittedNGrams(stack, settings, self.n_jobs, vocabulary_source=source)

    def _check_given_parameters(self) -> None:
        if not self._is_given:
            return
        for name, value in self._describing(self._tables).get_params().items():
            if name not in self._live_parameters and not np.array_equal(getattr(self, name), value):
                shrink = " and call shrink(n_ngrams)" if name == "prune" else ""
                raise ValueError(
                    f"{name} cannot change a model {_GIVEN}, which has no counts to train on. Set "
                    f"it back to {value!r}{shrink}, or fit a new NGramLanguageModel({name}=...) on "
                    "the text."
                )

    def _idle_parameters(self, searched: set[str]) -> dict[str, str]:
        # Under "auto", a search of k or lambdas is one of the smoother too.
        if self.smoothing == "auto" and searched & {"k", "lambdas"}:
            searched = searched | {"smoothing"}
        unused = unused_parameters(self.get_params())
        return {name: why for name, (cause, why) in unused.items() if cause not in searched}

    def _no_counts_error(self, purpose: str) -> ValueError:
        if self._is_given:
            return ValueError(
                f"{purpose} needs counts, and a model {_GIVEN} has none. "
                "Use a model that was fitted on the text."
            )
        return ValueError(
            f"{purpose} needs counts that this model was saved without. To keep them, fit it "
            "again in memory and store it with skseq.save(model, path, counts=True)."
        )

    def start(self, bos: bool = True) -> int:
        """Return the state for `advance` at the start of a sentence, or else with no history."""
        check_choice("bos", bos, (True, False))
        _, (after_start,) = self.advance(ROOT, [MARKERS[START]])
        return int(after_start) if bos else ROOT

    def advance(self, states: Any, words: Any) -> tuple[np.ndarray, np.ndarray]:
        """Score one more word for each of a decoder's hypotheses, as KenLM's ``BaseScore`` does.

        Parameters
        ----------
        states : int or sequence of int
            From `start` or `advance`: one for each word, or one for all. They hold until the model
            is fitted again. Equal states have equal futures, so a decoder may merge them.
        words : sequence of tokens
            ``"</s>"`` ends the sentence.

        Returns
        -------
        log_probs : array of shape (n_words,)
        states : array of shape (n_words,)
        """
        tables = self._tables
        strings = read_strings([words]) if type(words) is list else None
        corpus = strings or read_tokens(as_words(words, "words"), "words")
        ids = tables.vocabulary.lookup(corpus, all_strings=strings is not None)
        states = checked_states(states, len(ids))
        return advance(tables.for_advancing, states, ids), states

    def to_arpa(self, path: Any) -> None:
        """Write the model's own probabilities as an ARPA file, for KenLM, SRILM, IRSTLM or Kaldi.

        A character model's space is written as ``<U+0020>``, which `from_arpa` reads as a space.

        Parameters
        ----------
        path : path
            Compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``. An old file is replaced only
            once the new one is whole.
        """
        self._check_given_parameters()
        write_arpa(self._tables, path)

    @classmethod
    def from_arpa(cls, path: Any, encoding: str = "utf-8") -> Self:
        """Read an ARPA file as a fitted model. It can do everything that needs no counts.

        A clone keeps the model, so searches and cross-validation test it as it is. Its
        training parameters cannot change it, so fitting or writing it refuses a changed one.

        Parameters
        ----------
        path : path or open file
            Decompressed if it ends in ``.gz``, ``.bz2`` or ``.xz``.
        encoding : str, default="utf-8"
        """
        return cls._given(read_arpa(path, encoding))

    def shrink(self, n_ngrams: int | None = None, *, bits: int | None = None) -> Self:
        """Return a smaller model, and leave this one as it is. No text is needed.

        The new model has no counts, and behaves like one from `from_arpa`.

        Parameters
        ----------
        n_ngrams : int, optional
            The most n-grams to keep, over all orders. Every word keeps its unigram. The n-grams
            that matter least are dropped, and the others are fitted to stand in for them.
        bits : int, optional
            Round each probability and back-off weight to this many bits, from 2 to 16, and pack
            the n-grams. If an order's largest value is at most R times its smallest, a
            probability or a distribution's sum changes by a factor of at most
            R ** (order / (2 ** bits - 2)). With 8, perplexity hardly changes.
        """
        check_number("n_ngrams", n_ngrams, 1, integer=True, optional=True)
        check_number("bits", bits, MIN_BITS, MAX_BITS, integer=True, optional=True)
        self._check_live_parameters()
        self._check_given_parameters()
        tables = pruned(self._tables, n_ngrams, self.n_jobs)
        return self._given(tables if bits is None else pack(tables, bits), self.n_jobs)

    @classmethod
    def _given(cls, tables: BackoffTables, n_jobs: int | None = None) -> Self:
        """A fitted model of tables that its parameters could not make again."""
        model = cls._describing(tables)
        model.n_jobs, model._state = n_jobs, FittedNGrams(ready_tables=tables, is_given=True)
        return model

    @classmethod
    def _describing(cls, tables: BackoffTables) -> Self:
        """An unfitted model with the only parameters that tables tell."""
        return cls(order=tables.trie.order, open_vocabulary=tables.vocabulary.is_open)

    def ngram_counts(self, n: int) -> NGramCounter:
        """Return how often each n-gram was seen, after any cutting and pruning.

        Parameters
        ----------
        n : int
            The length of the n-grams, up to the model's order.

        Returns
        -------
        mapping from tuples of tokens to counts
            It reads like a ``Counter``, with ``most_common`` and ``total``, and takes no memory of
            its own. The n-grams include ``<s>`` and ``</s>``, but ``<s>`` alone is not counted.
        """
        tables = self._tables
        check_number("n", n, 1, tables.trie.order, integer=True)
        if tables.counts is None:
            raise self._no_counts_error("ngram_counts")
        return NGramCounter(tables.vocabulary, tables.trie, tables.counts, int(n))

    def count_matrix(self, order: int | None = None) -> Matrix:
        """Return how often each outcome followed each history, after any cutting and pruning.

        Parameters
        ----------
        order : int, optional
            The length of the n-grams; the model's own by default.

        Returns
        -------
        values : SciPy sparse array of shape (n_histories, n_classes)
        rows : list of tuples
            The histories of ``order - 1`` words that some word followed.
        columns : list
            ``classes_``.
        """
        if self._tables.counts is None:
            raise self._no_counts_error("count_matrix")
        return count_matrix(self._tables, self._tables.counts, self._check_order(order))

    def probability_matrix(self, order: int | None = None) -> Matrix:
        """Return each outcome's probability after each history, as `count_matrix` lays them out.

        Parameters
        ----------
        order : int, optional
            The length of the n-grams; the model's own by default.

        Returns
        -------
        values : array of shape (n_histories, n_classes)
        rows : list of tuples
        columns : list
        """
        histories = seen_histories(self._tables.trie, self._check_order(order))
        remedy = "Use count_matrix, which is sparse, or suggest for the top words of a history."
        return labelled(self._distributions(histories, remedy), histories, self._vocabulary)

    def _check_order(self, order: int | None) -> int:
        check_number("order", order, 1, self._tables.trie.order, integer=True, optional=True)
        return order or self._tables.trie.order

    @property
    def n_ngrams_(self) -> list[int]:
        return np.diff(self._tables.trie.starts[1:]).tolist()

    @property
    def discounts_(self) -> np.ndarray:
        if self._tables.discounts is None:
            raise AttributeError("Only Kneser-Ney, absolute discounting and Katz have discounts_.")
        return self._tables.discounts.copy()

    @property
    def lambdas_(self) -> np.ndarray:
        if self._tables.lambdas is None:
            raise AttributeError("Only interpolation has lambdas_.")
        return self._tables.lambdas.copy()

    @property
    def _is_given(self) -> bool:
        return self.__sklearn_is_fitted__() and self._state.is_given

    @property
    def _tables(self) -> BackoffTables:
        return self._fitted.tables

    @property
    def _vocabulary(self) -> ModelVocabulary:
        return self._tables.vocabulary

    def _probabilities(self, stream: np.ndarray) -> np.ndarray:
        return self._tables.for_context(stream[:-1]).probabilities(stream)

    def _matches(self, stream: np.ndarray) -> np.ndarray:
        return self._tables.matches(stream)

    def _sentence_scores(self, X: Any) -> SentenceScores:
        X, once = unshared(X)
        if once is every_time:
            return super()._sentence_scores(X)
        # The models that share a vocabulary share a trie, so the words are looked up only once.
        tables = self._tables

        def look_up() -> tuple[MarkedText, np.ndarray, np.ndarray]:
            text = tables.vocabulary.encode(read_corpus(X))
            return text, text.stream == UNK, tables.routes(text.stream)

        text, is_unknown, routes = once(tables.vocabulary, look_up)
        return self._added_up(text, text.logarithms(tables.along(routes)), is_unknown)

    def _score_one(self, sentence: Any, bos: bool, eos: bool) -> np.ndarray | None:
        if type(sentence) is not list or (corpus := read_strings([sentence])) is None:
            return None
        tables, total = self._tables, np.empty(1)
        ids = tables.vocabulary.lookup(corpus, all_strings=True)
        score_sentence(*tables.for_scoring, ids, bos, eos, total)
        return total

    def _distribution(self, context: np.ndarray) -> np.ndarray:
        return self._tables.for_context(context).distribution(context)

    def _candidates(self, context: np.ndarray, n: int, prefix: bytes) -> tuple[np.ndarray, ...]:
        return self._tables.best(context, n, prefix)

    def _sampler(self, temperature: float, rng: Any, with_unknown: bool = False) -> Draw:
        return Sampler(self._tables, temperature, rng, with_unknown)

    def _wider_state(self, n_foreign: int) -> FittedNGrams:
        tables = self._tables.with_lower_floor(self._vocabulary.foreign_part(n_foreign))
        vocabulary = self._vocabulary.widened(n_foreign)
        return FittedNGrams(ready_tables=replace(tables, vocabulary=vocabulary))

    def _score_sum(self, context: np.ndarray) -> float:
        return self._tables.score_sum(context)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        self._check_given_parameters()
        return state_of(self._fitted, counts)

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        self._state = restored(state, version, self.n_jobs)
