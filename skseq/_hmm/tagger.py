"""The supervised HMM tagger."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skseq._corpus import Corpus, Vocabulary
from skseq._hmm import storage
from skseq._hmm.base import HiddenMarkovModel, start_first
from skseq._hmm.constraints import allowed_transitions
from skseq._hmm.counts import Counts, add_up, list_events
from skseq._hmm.estimation import Evidence, estimate, with_lambdas
from skseq._hmm.model import Model
from skseq._hmm.parameters import read_parameters
from skseq._hmm.posterior_decoding import posterior_tags
from skseq._hmm.settings import Settings, read_settings, read_tag_dictionary
from skseq._tagger import Labels, joint_tagset, read_tagged_corpus
from skseq._validation import check_choice, check_n_jobs, check_number


class HMMTagger(HiddenMarkovModel):
    """A hidden Markov model that learns to tag by counting.

    The defaults are the most accurate; `textbook` gives the model of a first course.

    Parameters
    ----------
    order : {1, 2}, default=2
        How many previous tags a transition sees.
    smoothing : {"auto", "add_k", "interpolation", "witten_bell"}, default="auto"
        Of the transitions. ``"auto"`` is interpolation if ``lambdas`` is given, add-k if ``k`` is,
        and otherwise Witten-Bell.
    k : float, optional
        Added to each transition count under add-k, and to each emission count if ``spelling`` is
        off. Where it is needed and not given, it is 0.01.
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
        The search for the best path drops what is under this share of the best so far. 0 is exact.
    decoder : {"viterbi", "posterior"}, default="viterbi"
        Whether `predict` gives the likeliest sequence, or each token's likeliest tag.
    constraints : {None, "bio"}, default=None
        ``"bio"`` rules out every transition that would make an invalid BIO or IOBES span.
    tag_dictionary : dict, optional
        For some words, the only tags that they may have.
    n_jobs : int, optional
        Threads for decoding.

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

    Examples
    --------
    >>> X = [["el", "canto", "suena"], ["yo", "canto"], ["el", "gato", "come"]]
    >>> y = [["DET", "NOUN", "VERB"], ["PRON", "VERB"], ["DET", "NOUN", "VERB"]]
    >>> HMMTagger().fit(X, y).predict([["yo", "canto"], ["el", "canto", "come"]])
    [['PRON', 'VERB'], ['DET', 'NOUN', 'VERB']]
    """

    # Without evidence the model was given as parameters. Pending counts await being added to it.
    _evidence: Evidence | None
    _pending: list[Counts]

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
            Any other parameters to change.

        Examples
        --------
        >>> tagger = HMMTagger.textbook(k=1).fit([["el", "gato"]], [["DET", "NOUN"]])
        >>> tagger.transition_matrix().values[0] * 3
        array([2., 1.])
        """
        plain = {"spelling": False, "lexicalize": False, "end_state": False, "beam": 0}
        return cls(k=k, **{"order": 1, "smoothing": "add_k", **plain, **params})

    @classmethod
    def from_parameters(cls, start: Any, transitions: Any, emissions: Any, end: Any = None) -> Self:
        """Return a fitted first-order tagger with these probabilities. What is left out is zero.

        Parameters
        ----------
        start : dict
            P(first tag).
        transitions : dict of dicts
            ``transitions[previous][tag]``; each row sums to 1, with its ``end`` if that is given.
        emissions : dict of dicts
            ``emissions[tag][word]``. What a row lacks of 1 belongs to words that no row lists.
        end : dict, optional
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
        tagger._adopt(Settings(), None, given.tags, given.model())
        return tagger

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count tags and words in context, and derive the model from the counts.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
            Required; `BaumWelchTagger` learns without.
        sample_weight : array of shape (n_sentences,), optional
            A weight of 2 counts as the sentence given twice.
        """
        settings = self._read_settings()
        evidence = _count(settings, self.tag_dictionary, Vocabulary(), (), X, y, sample_weight)
        self._adopt(settings, evidence, evidence.tags, estimate(settings, evidence))
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add to the counts, giving the model of one `fit` on all the sentences so far.

        The tables are derived when next needed, so many small calls in a row are cheap.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
        sample_weight : array of shape (n_sentences,), optional
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        settings, old = self._read_settings(), self._evidence
        if old is None:
            raise ValueError("A tagger from parameters has no counts to add to. Call fit instead.")
        if (settings.order, settings.lexicalize) != (
            self._settings.order,
            self._settings.lexicalize,
        ):
            raise ValueError(
                "order or lexicalize has changed since the counts were made. Call fit instead."
            )
        new = _count(settings, self.tag_dictionary, old.words, old.tags, X, y, sample_weight)
        parts = [old.counts, *self._pending]
        if len(new.tags) > len(old.tags):
            ids = np.arange(len(new.words)), new.tags.lookup(old.tags.as_corpus())
            parts = [part.renumbered(*ids) for part in parts]
        parts.append(new.counts)
        # Merging runs of like size, as a binary counter carries, keeps the total work n log n.
        while len(parts) > 1 and 2 * len(parts[-1].count) > len(parts[-2].count):
            parts[-2:] = [add_up(*parts[-2:])]
        self._adopt(settings, new._replace(counts=parts[0]), new.tags, None)
        self._pending = parts[1:]
        return self

    @property
    def vocabulary_(self) -> Vocabulary:  # type: ignore[override]
        self._check_fitted()
        return self._model.vocabulary

    @property
    def emission_counts_(self) -> csr_array:
        evidence = self._all_evidence()
        counts = evidence.counts.emissions(len(evidence.words), len(evidence.tags))
        return counts[evidence.known_words(self._settings.min_count)].T.tocsr()

    @property
    def transition_counts_(self) -> csr_array:
        counts = self._all_evidence().counts.transitions(len(self.classes_))
        return start_first(counts, self._settings.end_state)

    @property
    def lambdas_(self) -> tuple[float, ...] | None:
        evidence = self._all_evidence()
        return with_lambdas(self._settings, evidence).lambdas

    @cached_property
    def _model(self) -> Model:  # type: ignore[override]
        return estimate(self._settings, self._all_evidence())

    def _all_evidence(self) -> Evidence:
        self._check_fitted()
        if self._evidence is None:
            raise AttributeError("A tagger from parameters has no counts. Use parameters().")
        if not self._pending:
            return self._evidence
        return self._evidence._replace(counts=add_up(self._evidence.counts, *self._pending))

    def _adopt(
        self, settings: Settings, evidence: Evidence | None, tags: Vocabulary, model: Model | None
    ) -> None:
        self._settings, self._evidence, self._pending = settings, evidence, []
        self._state = Labels(tags, tags)
        self.__dict__.pop("_model", None)
        if model is not None:
            self._model = model

    def _read_settings(self) -> Settings:
        self._beam()
        check_choice("decoder", self.decoder, ("viterbi", "posterior"))
        check_n_jobs(self.n_jobs)
        return read_settings(vars(self))

    def _beam(self) -> float:
        check_number("beam", self.beam, 0, 1)
        return float(self.beam)

    def _remedy(self) -> str:
        if self._evidence is None:
            return "Give what it needs some probability in the arguments of from_parameters."
        return super()._remedy()

    def _constraints(self) -> str | None:
        return self._settings.constraints

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        if self.decoder == "viterbi":
            return super()._best_tags(corpus)
        check_choice("decoder", self.decoder, ("viterbi", "posterior"))
        constrained = self._constraints() is not None
        tags, log_likelihoods = posterior_tags(
            self._model, corpus, self._beam(), self.n_jobs, constrained
        )
        self._check_possible(corpus, log_likelihoods)
        return tags

    def _first_order(self) -> Model:
        if self._model.context is None:
            return self._model
        settings = self._settings._replace(order=1, lexicalize=False, spelling=False)
        return estimate(settings, self._all_evidence())

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the tables: they are several times the size of the counts that give them."""
        state = dict(super().__getstate__())
        if state.get("_evidence") is not None:
            state.pop("_model", None)
        return state

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        if self._evidence is None:
            return storage.store_tables(self._model, self._tagset)
        return storage.store_settings(self._settings) | storage.store_evidence(self._all_evidence())

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        if "transitions" in state:
            model, tags = storage.restore_tables(state)
            self._adopt(Settings(), None, tags, model)
        else:
            settings, evidence = storage.restore_settings(state), storage.restore_evidence(state)
            self._adopt(settings, evidence, evidence.tags, estimate(settings, evidence))


def _count(
    settings: Settings,
    tag_dictionary: Any,
    words: Vocabulary,
    known_tags: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
) -> Evidence:
    """Count new sentences. ``words`` grows in place, once nothing more can be refused."""
    listed = read_tag_dictionary(tag_dictionary)
    corpus, tag_ids, tags, weights = read_tagged_corpus(X, y, sample_weight, known_tags)
    if len(listed.tags):
        seen, tags = tags, joint_tagset(tags, listed.tags)
        tag_ids = tags.lookup(seen.as_corpus())[tag_ids]
    if settings.constraints:
        allowed_transitions(tags.tokens, settings.end_state, settings.constraints)
    listed_words, listed_tags = listed.ids(words, tags)
    events = list_events(
        words.add(corpus), tag_ids, corpus.offsets, weights, settings.order, settings.lexicalize
    )
    return Evidence(words, tags, add_up(events), listed_words, listed_tags)
