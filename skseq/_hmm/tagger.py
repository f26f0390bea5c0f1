"""The supervised HMM tagger."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skseq._base import fit_method, unshared
from skseq._corpus import Corpus
from skseq._hmm import stored
from skseq._hmm.base import HiddenMarkovModel, start_first
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.decoding.posteriors import likeliest_tags
from skseq._hmm.dictionary import read_tag_dictionary
from skseq._hmm.fitted import CountedModel, TabledModel
from skseq._hmm.inspection.parameters import read_parameters
from skseq._hmm.self_training import self_train
from skseq._hmm.settings import Settings, read_settings
from skseq._hmm.tables import BOUNDARY
from skseq._hmm.training.counts import count_events, count_tag_pairs, merge
from skseq._hmm.training.estimate import Learned, first_order_transitions
from skseq._hmm.training.transitions import possible_transitions
from skseq._immutable import stacked
from skseq._spans import choose_scheme
from skseq._tagger import TaggedCorpus, joint_tagset, read_tagged_corpus
from skseq._validation import check_choice, check_number


class HMMTagger(HiddenMarkovModel):
    """A hidden Markov model that learns to tag by counting.

    The defaults are the most accurate; `textbook` gives the model of a first course.
    ``beam``, ``decoder`` and ``n_jobs`` take effect at once when they are set on a fitted tagger,
    and the other parameters at the next fit.

    Parameters
    ----------
    order : {1, 2}, default=2
        How many previous tags a transition sees.
    smoothing : {"auto", "add_k", "interpolation", "witten_bell"}, default="auto"
        Of the transitions. ``"auto"`` is interpolation if ``lambdas`` is given, add-k if ``k`` is,
        and otherwise Witten-Bell. In that last case, on data that is not like text, the earlier
        tag and the previous word are left out if the counts show that they only add noise.
    k : float, optional
        Added to each transition count under add-k, and to each emission count if ``spelling`` is
        off. Where it is needed and not given, it is 0.01. It goes with ``lambdas`` only if
        ``spelling`` is off.
    lambdas : sequence of ``order + 1`` floats, optional
        Interpolation weights from the unigram upward, summing to 1. Without them, interpolation
        finds its own by deleted interpolation.
    spelling : bool, default=True
        Whether to learn which tags a rare or unknown word may have from how it is spelled.
    lexicalize : bool, default=True
        Whether transitions also see the previous word, and emissions the previous tag and word.
    min_count : int, default=1
        Words seen less often become the unknown word.
    end_state : bool, default=True
        Whether the end of a sentence is a transition too.
    beam : float from 0 to 1, default=0.0005
        The search for the best path drops what is under this share of the best so far, and more
        if over 150 states remain. If that leaves no path, it searches again. The share is lowered
        if the training tags come in long runs. 0 is exact.
    decoder : {"viterbi", "posterior"}, default="viterbi"
        Whether `predict` gives the likeliest sequence, or each token's likeliest tag.
    constraints : None, "auto" or the name of a span scheme, default=None
        As for `CRFTagger`. It rules out every transition that would make an invalid span. Stray
        invalid transitions in training are not counted.
    tag_dictionary : dict, optional
        For some words, the only tags that they may have. It overrides the training data, and its
        words and tags join ``vocabulary_`` and ``classes_``.
    n_jobs : int, optional
        Threads for decoding batches of over 8,000 tokens.

    Attributes
    ----------
    classes_ : array of shape (n_tags,)
        The tags, sorted.
    vocabulary_ : mapping
        Each known word's column in ``emission_counts_``.
    emission_counts_ : sparse array of shape (n_tags, n_words)
    transition_counts_ : sparse array
        Tag bigram counts, laid out as `transition_matrix` is.
    lambdas_ : tuple or None
        The interpolation weights in use.
    scheme_ : str or None
        The span scheme that predictions follow.

    Examples
    --------
    >>> X = [["el", "canto", "suena"], ["yo", "canto"], ["el", "gato", "come"]]
    >>> y = [["DET", "NOUN", "VERB"], ["PRON", "VERB"], ["DET", "NOUN", "VERB"]]
    >>> HMMTagger().fit(X, y).predict([["yo", "canto"], ["el", "canto", "come"]])
    [['PRON', 'VERB'], ['DET', 'NOUN', 'VERB']]
    """

    _state: CountedModel | TabledModel
    _live_parameters = ("beam", "decoder", "n_jobs")
    _smoothing_parameters = ("smoothing", "k", "lambdas", "beam", "decoder")

    def __init__(
        self,
        *,
        order: int = 2,
        smoothing: str = "auto",
        k: float | None = None,
        lambdas: Any = None,
        spelling: bool = True,
        lexicalize: bool = True,
        min_count: int = 1,
        end_state: bool = True,
        beam: float = 0.0005,
        decoder: str = "viterbi",
        constraints: str | None = None,
        tag_dictionary: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.k = k
        self.lambdas = lambdas
        self.spelling = spelling
        self.lexicalize = lexicalize
        self.min_count = min_count
        self.end_state = end_state
        self.beam = beam
        self.decoder = decoder
        self.constraints = constraints
        self.tag_dictionary = tag_dictionary
        self.n_jobs = n_jobs

    @classmethod
    def textbook(cls, k: float = 1e-6, **params: Any) -> Self:
        """Return an unfitted first-order add-k tagger, with no extras and an exact search.

        Parameters
        ----------
        k : float, default=1e-6
        **params
            Any other parameters to change. With ``lambdas``, the transitions are interpolated, and
            ``k`` smooths the emissions alone.

        Examples
        --------
        >>> tagger = HMMTagger.textbook(k=1).fit([["el", "gato"]], [["DET", "NOUN"]])
        >>> tagger.transition_matrix().values[0] * 3
        array([2., 1.])
        """
        plain = {"spelling": False, "lexicalize": False, "end_state": False, "beam": 0}
        return cls(k=k, **{"order": 1, **plain, **params})

    @classmethod
    def from_parameters(cls, start: Any, transitions: Any, emissions: Any, end: Any = None) -> Self:
        """Return a fitted first-order tagger with these probabilities. What is left out is zero.

        Each argument is a dict, an array or a pandas object. Arrays have their tags in the order
        of the rows of ``emissions``. If that is an array too, tags and words are numbered from 0,
        as in hmmlearn. Rows may miss 1 by rounding, as 0.33, 0.33 and 0.33 do. They are used as
        they are, so that results match work by hand.

        A clone of this tagger keeps the probabilities, and is never trained. So a search or
        `compare` tests the model as it was given.

        Parameters
        ----------
        start : row
            P(first tag).
        transitions : table
            ``transitions[previous][tag]``. Each row sums to 1, with its ``end`` if that is given.
            For a table that shows only some tags, give the rest of each row to an extra tag whose
            emission row is ``{}``.
        emissions : table
            ``emissions[tag][word]``. What a row lacks of 1 belongs to words that no row lists.
        end : row, optional
            P(end | last tag).

        Examples
        --------
        >>> tagger = HMMTagger.from_parameters(
        ...     start={"hot": 0.8, "cold": 0.2},
        ...     transitions={"hot": {"hot": 0.6, "cold": 0.4}, "cold": {"hot": 0.5, "cold": 0.5}},
        ...     emissions={"hot": {1: 0.2, 2: 0.4, 3: 0.4}, "cold": {1: 0.5, 2: 0.4, 3: 0.1}},
        ... )
        >>> tagger.predict([[3, 1, 3]])
        [['hot', 'cold', 'hot']]
        """
        given = read_parameters(start, transitions, emissions, end)
        tagger = cls.textbook(k=0, end_state=given.end_state)
        tagger._state = TabledModel(Decoder(given.tables()))
        return tagger

    @fit_method
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count tags and words in context, and derive the model from the counts.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
            ``None`` in place of a sentence's tags, or of one tag, marks it as unlabelled. The
            tagger learns from such text too. With no tags at all, use `BaumWelchTagger`.
        sample_weight : array of shape (n_sentences,), optional
            A weight of 2 counts as the sentence given twice.
        """
        X, once = unshared(X)
        corpus = once("corpus", lambda: read_tagged_corpus(X, y, sample_weight).bridged())
        settings = read_settings(vars(self))
        model = once("counts", lambda: self._with_counts(None, corpus, settings))
        model = replace(model, settings=settings._replace(scheme=model.settings.scheme))
        if corpus.has_gaps:  # The tags that it guesses, and so its counts, depend on the smoothing.
            model = self_train(model, corpus, self._beam(), self.n_jobs)
        else:
            model = replace(model, once=once)
        self._state = model.finished()
        return self

    @fit_method
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add to the counts, giving the model of one `fit` on all the sentences so far.

        The tables are derived when next needed, so many small calls in a row are cheap.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
        """
        old = self._state if self.__sklearn_is_fitted__() else None
        if isinstance(old, TabledModel):
            raise ValueError("A tagger from parameters has no counts to add to. Call fit instead.")
        if old is not None and not old.parts:
            raise ValueError(
                "This tagger was saved without its counts, so partial_fit has nothing to add to. "
                "To keep them, store it with skseq.save(tagger, path, counts=True)."
            )
        corpus = read_tagged_corpus(X, y, sample_weight, old.tags if old else ())
        if corpus.has_gaps:
            raise ValueError(
                "y has None for some tags, but partial_fit takes only tagged sentences. Leave "
                "those sentences out, or pass all the text to fit, which learns from them."
            )
        self._state = self._with_counts(old, corpus, read_settings(vars(self)))
        return self

    def _with_counts(
        self, old: CountedModel | None, corpus: TaggedCorpus, settings: Settings
    ) -> CountedModel:
        """Count the tagged tokens, and refuse all that could stop the tables from being derived."""
        if old is not None:
            if (settings.order, settings.lexicalize) != (
                old.settings.order,
                old.settings.lexicalize,
            ):
                raise ValueError(
                    "order or lexicalize has changed since the counts were made. Call fit instead."
                )
            if old.settings.is_self_trained:
                settings = settings.self_trained(old.settings.recipe.classes)
        dictionary = read_tag_dictionary(self.tag_dictionary, old.dictionary if old else None)
        counts = count_events(corpus.labelled_runs(), settings)
        parts = stacked(
            old.parts if old else (), counts, lambda part: len(part.events.times), merge
        )
        tags = joint_tagset(counts.tags, dictionary.tags) if len(dictionary.tags) else counts.tags

        def tag_pairs() -> Any:
            if corpus.has_gaps:  # A run may start inside a span.
                return corpus.with_tagset(tags).tag_pairs()
            return count_tag_pairs(parts, tags)

        settings = settings._replace(scheme=choose_scheme(self.constraints, tags, tag_pairs))
        return CountedModel(settings, tags, parts, dictionary)

    @property
    def emission_counts_(self) -> csr_array:
        learned = self._learned
        with_unknown = learned.events.emissions(len(learned.words) + 1, len(learned.tags))
        return with_unknown[:-1].T.tocsr()

    @property
    def transition_counts_(self) -> csr_array:
        learned = self._learned
        return start_first(
            learned.events.transitions(len(learned.tags)), learned.settings.end_state
        )

    @property
    def lambdas_(self) -> tuple[float, ...] | None:
        return self._learned.settings.lambdas

    @property
    def _learned(self) -> Learned:
        if self._is_given:
            raise AttributeError("A tagger from parameters has no counts. Use parameters().")
        return self._fitted.learned

    @property
    def _is_given(self) -> bool:
        return isinstance(getattr(self, "_state", None), TabledModel)

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, or None."""
        return None if self._is_given else self._fitted.settings.scheme

    def _check_live_parameters(self) -> None:
        super()._check_live_parameters()
        self._beam()
        check_choice("decoder", self.decoder, ("viterbi", "posterior"))

    def _idle_parameters(self, searched: set[str]) -> dict[str, str]:
        idle: dict[str, str] = {}
        if "smoothing" in searched or self.smoothing == "auto":
            return idle
        if self.smoothing != "interpolation":
            idle["lambdas"] = f"with smoothing={self.smoothing!r}"
        if self.smoothing != "add_k" and self.spelling and "spelling" not in searched:
            idle["k"] = f"with smoothing={self.smoothing!r} and spelling=True"
        return idle

    def _beam(self) -> float:
        if type(self.beam) is not float or not 0 <= self.beam <= 1:  # The quick test comes first.
            check_number("beam", self.beam, 0, 1)
        return float(self.beam)

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        if self.decoder == "viterbi":
            return super()._best_tags(corpus)
        self._check_live_parameters()
        as_path = self.scheme_ is not None
        tags, log_likelihoods = likeliest_tags(
            self._decoder, corpus, self._beam(), self.n_jobs, as_path
        )
        self._check_possible(corpus, log_likelihoods)
        return tags

    def _remedy(self) -> str:
        if self._is_given:
            return "Give what it needs some probability in the arguments of from_parameters."
        if self._fitted.settings.k == 0:
            return "The model has k=0; fit it with k above 0."
        return "Loosen the tag_dictionary, constraints or lambdas that rule it out."

    def _may_stop(self) -> np.ndarray:
        return possible_transitions(self._tagset, self.scheme_)[:-1, BOUNDARY]

    def _first_order_transitions(self) -> np.ndarray:
        if self._decoder.tables.levels is None:
            return super()._first_order_transitions()
        return first_order_transitions(self._fitted.settings, self._learned)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        if isinstance(self._state, TabledModel):
            return stored.tabled_state(self._state)
        return stored.counted_state(self._state, counts)

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        if "transitions" in state:
            self._state = stored.restore_tabled(state, version, with_report=False)
            return
        self._state = stored.restore_counted(state, version).finished()
