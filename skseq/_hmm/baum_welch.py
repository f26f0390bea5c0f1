"""The HMM tagger that learns from sentences with few tags or none."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from tqdm.auto import tqdm

from skseq._corpus import Vocabulary, read_corpus
from skseq._hmm import em, storage
from skseq._hmm.base import HiddenMarkovModel, start_first
from skseq._hmm.model import Model
from skseq._hmm.problem import Problem, Tally
from skseq._hmm.settings import DEFAULT_K, check_k
from skseq._hmm.spelling import Speller
from skseq._hmm.spelling_features import N_SHAPES
from skseq._hmm.supervision import read_labels, read_supervision
from skseq._persistence.checks import check_stored
from skseq._tagger import Labels
from skseq._validation import (
    MAX_TAGS,
    check_choice,
    check_n_jobs,
    check_number,
    check_sample_weight,
    warn_unused,
)


class _Run(NamedTuple):
    tables: em.Tables
    expected: Tally
    history: list[float]
    converged: bool


class _Spelling(NamedTuple):
    """What the spelling model is trained on, and the unknown word's counts by shape and tag."""

    counts: csr_array
    is_initial: np.ndarray
    unknown: np.ndarray


class BaumWelchTagger(HiddenMarkovModel):
    """A first-order HMM trained by expectation-maximisation, with or without some tags.

    Parameters
    ----------
    n_states : int, optional
        By default, as many as ``y``, ``tag_dictionary`` or ``init`` name. Others are numbered.
    tag_dictionary : dict, optional
        For some words, the only tags that they may have.
    init : dict, optional
        Where to start, as `parameters` returns it. Its zeros stay zero.
    k : float, default=0.01
        Added to each count in every M-step.
    spelling : bool, default=True
        Whether to guess at unknown words from their spelling, and with labels at unlabelled words
        too. Given parameters already say what those get, so ``init`` turns it off.
    end_state : bool, default=False
        Whether the end of a sentence is a transition too. An ``init`` with an ``end`` has one.
    unlabeled_weight : float or "auto", default="auto"
        What an unlabelled token counts for beside a labelled one. With ``"auto"`` they count for
        500 at most all together, since at 1 EM tends to undo what the labels taught.
    max_iter : int, default=100
    tol : float, default=1e-4
        Training has converged when an iteration raises the objective by less than this a token.
    n_init : int, default=1
        How many random starts to try; the run with the highest objective is kept.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads for the E-step and for decoding.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : array of shape (n_states,)
    vocabulary_ : mapping
    emission_counts_, transition_counts_ : sparse array
        The labelled and expected counts of the last M-step, laid out as `HMMTagger`'s are.
    history_ : list of float
        The objective before each M-step: the log-likelihood plus the log prior.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> X = [s.split() for s in ("the can rusts", "we can swim", "the dog rusts", "we may swim")]
    >>> dictionary = {"the": "DET", "we": "PRON", "dog": "NOUN", "may": "AUX"}
    >>> dictionary |= {"can": ["AUX", "NOUN"], "rusts": "VERB", "swim": "VERB"}
    >>> BaumWelchTagger(tag_dictionary=dictionary).fit(X).predict(X[:2])
    [['DET', 'NOUN', 'VERB'], ['PRON', 'AUX', 'VERB']]
    """

    def __init__(
        self,
        *,
        n_states: int | None = None,
        tag_dictionary: Any = None,
        init: Any = None,
        k: float = DEFAULT_K,
        spelling: bool = True,
        end_state: bool = False,
        unlabeled_weight: float | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        n_init: int = 1,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.tag_dictionary = tag_dictionary
        self.init = init
        self.k = k
        self.spelling = spelling
        self.end_state = end_state
        self.unlabeled_weight = unlabeled_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run Baum-Welch.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
            ``None`` in place of a sentence's tags, or of one tag, marks it as unlabelled.
        """
        problem, random = self._pose(X, y), check_random_state(self.random_state)
        best = None
        for _ in range(self.n_init):
            tables, by_chance = em.start(problem, random)
            run = self._run(problem, tables)
            if best is None or run.history[-1:] > best.history[-1:]:
                best = run
            if not by_chance and self.n_init > 1:
                warn_unused("n_init", "when labels, a dictionary or init fix the start")
                break
        assert best is not None
        if self.max_iter and not best.converged:
            warnings.warn(
                f"Baum-Welch has not converged in max_iter={self.max_iter} iterations. Raise "
                "max_iter or tol; history_ shows the objective.",
                ConvergenceWarning,
                stacklevel=2,
            )

        told = problem.told
        parts = zip(problem.labelled, problem.recounted, best.expected)
        counts = Tally._make(labelled - twice + expected for labelled, twice, expected in parts)
        word_tag, spelling = problem.sparse(counts.entries), None
        if problem.is_spelled:
            labelled = problem.sparse(problem.labelled.entries)
            spelling = _Spelling(labelled, problem.mostly_initial(), problem.unknown)
        elif self.spelling and told.init is None and word_tag.nnz:
            unknown = np.full_like(problem.unknown, problem.k / N_SHAPES)
            spelling = _Spelling(word_tag, problem.mostly_initial(), unknown)
        model = Model(told.words, best.tables.matrix, best.tables.lexicon, problem.end_state)
        transitions = start_first(csr_array(counts.transitions), problem.end_state)
        self._adopt(model, told.tags, spelling, word_tag, transitions, best.history, best.converged)
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood a token or, given ``y``, the accuracy on its labels.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
            As in `fit`.
        sample_weight : array of shape (n_sentences,), optional
        """
        self._check_fitted()
        corpus = read_corpus(X)
        weights = check_sample_weight(sample_weight, corpus.n_sentences)
        labels, is_labelled = read_labels(y, corpus.offsets)
        by_token = weights.repeat(np.diff(corpus.offsets))
        by_token = by_token if y is None else by_token[is_labelled]
        if not by_token.any():
            raise ValueError(
                "There are no tokens to score. Give a non-empty sentence with weight, and either "
                "some tags in y or no y."
            )
        if y is None:
            log_likelihoods = self._model.sum_paths(corpus, 0.0, self.n_jobs)
            return float(
                (log_likelihoods[weights > 0] * weights[weights > 0]).sum() / by_token.sum()
            )
        truth = self._tagset.lookup(labels)
        if (truth < 0).all():
            raise ValueError(
                "No tag in y is one of this model's states. Score induced states with "
                "skseq.metrics.many_to_one_accuracy, or leave y out for the log-likelihood."
            )
        return float(np.average(self._best_tags(corpus)[is_labelled] == truth, weights=by_token))

    def _pose(self, X: Any, y: Any) -> Problem:
        check_number("n_states", self.n_states, 1, MAX_TAGS, integer=True, optional=True)
        check_k(self.k)
        check_number("max_iter", self.max_iter, integer=True)
        check_number("tol", self.tol)
        check_number("n_init", self.n_init, 1, integer=True)
        check_n_jobs(self.n_jobs)
        for switch in "spelling", "end_state":
            check_choice(switch, getattr(self, switch), (True, False))
        weight = None
        if self.unlabeled_weight != "auto":
            check_number("unlabeled_weight, unless 'auto',", self.unlabeled_weight, 0, 1e100)
            weight = float(self.unlabeled_weight)

        told = read_supervision(X, y, self.n_states, self.tag_dictionary, self.init)
        if weight is not None and (told.labels < 0).all():
            warn_unused("unlabeled_weight", "without labels")
            weight = None
        end_state = bool(self.end_state) if told.init is None else told.init.end_state
        if self.end_state and not end_state:
            raise ValueError(
                "end_state is True, but init has no 'end'. Add one, or leave end_state out."
            )
        return Problem(
            told, float(self.k or 0), self.spelling and told.init is None, end_state, weight
        )

    def _run(self, problem: Problem, tables: em.Tables) -> _Run:
        history: list[float] = []
        expected, converged = Tally(*map(np.zeros_like, problem.fixed)), False
        with tqdm(desc="Baum-Welch", total=self.max_iter, disable=not self.verbose) as progress:
            while len(history) < self.max_iter and not converged:
                objective, expected = em.expect(problem, tables, self.n_jobs)
                tables = em.maximise(problem, expected)
                gain = abs(objective - history[-1]) if history else np.inf
                converged = gain < self.tol * problem.n_tokens or not len(problem.batch.words)
                history.append(objective)
                progress.set_postfix(objective=f"{objective:.1f}", refresh=False)
                progress.update()
        return _Run(tables, expected, history, bool(converged))

    def _adopt(
        self,
        model: Model,
        tags: Vocabulary,
        spelling: _Spelling | None,
        word_tag: csr_array,
        transition_counts: csr_array,
        history: list[float],
        converged: bool,
    ) -> None:
        if spelling is not None:
            speller = Speller(model.vocabulary.as_corpus(), spelling.counts, spelling.is_initial)
            model = replace(model, speller=speller, unknown=spelling.unknown)
        self._model, self._spelling = model, spelling
        self.emission_counts_, self.transition_counts_ = word_tag.T, transition_counts
        self.history_, self.n_iter_, self.converged_ = history, len(history), converged
        self._state = Labels(model.vocabulary, tags)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        state = {
            **storage.store_tables(self._model, self._tagset),
            **storage.store_sparse("emission_counts", self.emission_counts_.T),
            **storage.store_sparse("transition_counts", self.transition_counts_.sorted_indices()),
            "history": np.array(self.history_, float),
            "converged": self.converged_,
        }
        if self._spelling is not None:
            state |= storage.store_sparse("spelling_counts", self._spelling.counts)
            state |= {"is_initial": self._spelling.is_initial, "unknown": self._spelling.unknown}
        return state

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        model, tags = storage.restore_tables(state)
        shape, spelling = (len(model.vocabulary), len(tags)), None
        if "unknown" in state:
            spelling = _Spelling(
                storage.restore_sparse(state, "spelling_counts", shape),
                check_stored(state, "is_initial", np.bool_, shape[:1]).view(np.uint8) > 0,
                check_stored(
                    state, "unknown", np.float64, (N_SHAPES, len(tags)), 0, storage.LARGEST
                ),
            )
            if not spelling.counts.data.any():
                raise ValueError("its spelling model has no counts")
        self._adopt(
            model,
            tags,
            spelling,
            storage.restore_sparse(state, "emission_counts", shape),
            storage.restore_sparse(
                state, "transition_counts", (len(tags) + 1, len(tags) + model.end_state)
            ),
            check_stored(state, "history", np.float64, (None,)).tolist(),
            state.get("converged") is True,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
