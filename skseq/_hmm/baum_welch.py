"""The HMM tagger that learns from sentences with few tags or none."""

from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from skseq._base import fit_method
from skseq._hmm import stored
from skseq._hmm.base import HiddenMarkovModel, start_first
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.em.runs import Limits, best_run, with_spelling
from skseq._hmm.em.setup import EMSetup
from skseq._hmm.em.supervision import Supervision, read_supervision
from skseq._hmm.fitted import EMReport, TabledModel
from skseq._hmm.settings import DEFAULT_K, check_k
from skseq._validation import (
    MAX_DENSE_BYTES,
    MAX_TAGS,
    check_choice,
    check_number,
    check_sample_weight,
    random_source,
    warn,
    warn_unused,
)

_FIXABLE = ("start", "transitions", "emissions")


class BaumWelchTagger(HiddenMarkovModel):
    """A first-order HMM trained by expectation-maximisation, with or without some tags.

    Parameters
    ----------
    n_states : int, optional
        By default, as many as ``y``, ``tag_dictionary`` or ``init`` name. Others are numbered.
    tag_dictionary : dict, optional
        For some words, the only tags that they may have.
    init : dict, optional
        Where to start: any of the arguments of `HMMTagger.from_parameters`, as `parameters`
        returns them. Its zeros stay zero, and a label that it rules out is treated as missing.
        Words that it does not list start with equal shares of what each emission row lacks of 1.
        States that start exactly alike could never separate, so they are perturbed at random.
    fixed : collection of {"start", "transitions", "emissions"}, default=()
        The parts of ``init`` that keep their values. The end belongs to the transitions.
    k : float, default=0.01
        Added to each count in every M-step.
    spelling : bool, default=True
        Whether to guess at unknown words from their spelling, and with labels at unlabelled words
        too. Given emissions already say what those get, so they turn it off.
    end_state : bool, default=False
        Whether the end of a sentence is a transition too. An ``init`` with an ``end`` has one.
    unlabeled_weight : float or "auto", default="auto"
        What an unlabelled token counts for beside a labelled one. With ``"auto"`` they count for
        500 at most all together, since at 1 EM tends to undo what the labels taught.
    max_iter : int, default=100
    tol : float, default=1e-4
        Training has converged when an iteration raises the objective by less than this per token.
        While the model is little better than one with a single state, the gain must be smaller.
    n_init : int, default=1
        How many random starts to try; the run with the highest objective is kept. Data that is
        not like text also gets a start that is worked out from it.
    random_state : int, RandomState, Generator or None
    n_jobs : int, optional
        Threads for the E-step and for decoding. They change the order of sums, and so last digits.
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

    _state: TabledModel

    def __init__(
        self,
        *,
        n_states: int | None = None,
        tag_dictionary: Any = None,
        init: Any = None,
        fixed: Any = (),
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
        self.fixed = fixed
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

    @fit_method
    def fit(self, X: Any, y: Any = None) -> Self:
        """Run Baum-Welch.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
            ``None`` in place of a sentence's tags, or of one tag, marks it as unlabelled.
        """
        setup = self._set_up(X, y)
        limits = Limits(self.max_iter, self.tol, self.n_jobs, self.verbose)
        run = best_run(setup, self.n_init, random_source(self.random_state), limits)
        del setup.fixed  # The spelling model needs the room.
        if self.max_iter and not run.converged:
            warn(
                f"Baum-Welch has not converged in max_iter={self.max_iter} iterations. Raise "
                "max_iter or tol; history_ shows the objective.",
                ConvergenceWarning,
            )
        tables = with_spelling(setup, run) if self._spells(setup.given) else run.tables
        transition_counts = start_first(csr_array(run.transition_counts), setup.end_state)
        report = EMReport(run.emission_counts, transition_counts, run.history, run.converged)
        self._state = TabledModel(Decoder(tables), report)
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood per token or, given ``y``, the accuracy on its labels.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
            As in `fit`.
        sample_weight : array of shape (n_sentences,), optional
        """
        if y is not None:
            return super().score(X, y, sample_weight)
        self._check_fitted()
        corpus = self._read(X)
        weights = check_sample_weight(sample_weight, corpus.n_sentences)
        n_tokens = weights.repeat(np.diff(corpus.offsets)).sum()
        if not n_tokens:
            raise ValueError("X has no tokens to score. Give a non-empty sentence with weight.")
        log_likelihoods = self._decoder.log_likelihoods(corpus, 0.0, self.n_jobs)
        return float((log_likelihoods[weights > 0] * weights[weights > 0]).sum() / n_tokens)

    def _check_foreign_tag(self, tag: Any) -> None:
        raise ValueError(
            "No tag in y is one of this model's states. Score induced states with "
            "skseq.metrics.many_to_one_accuracy, or leave y out for the log-likelihood."
        )

    @property
    def emission_counts_(self) -> csr_array:
        counts = self._fitted.report.emission_counts.T.copy()
        counts.eliminate_zeros()
        return counts

    @property
    def transition_counts_(self) -> csr_array:
        return self._fitted.report.transition_counts.copy()

    @property
    def history_(self) -> list[float]:
        return list(self._fitted.report.history)

    @property
    def n_iter_(self) -> int:
        return len(self._fitted.report.history)

    @property
    def converged_(self) -> bool:
        return self._fitted.report.converged

    def _set_up(self, X: Any, y: Any) -> EMSetup:
        check_number("n_states", self.n_states, 1, MAX_TAGS, integer=True, optional=True)
        check_k(self.k)
        check_number("max_iter", self.max_iter, integer=True)
        check_number("tol", self.tol)
        check_number("n_init", self.n_init, 1, integer=True)
        for switch in "spelling", "end_state":
            check_choice(switch, getattr(self, switch), (True, False))
        held, weight = self._read_fixed(), None
        if self.unlabeled_weight != "auto":
            check_number("unlabeled_weight, unless 'auto',", self.unlabeled_weight, 0, 1e100)
            weight = float(self.unlabeled_weight)

        given = read_supervision(X, y, self.n_states, self.tag_dictionary, self.init)
        self._check_size(given)
        if weight is not None and (given.labels < 0).all():
            warn_unused("unlabeled_weight", "without labels")
            weight = None
        if held - given.parts:
            raise ValueError(
                f"fixed keeps the {min(held - given.parts)!r} of init, but no init has that part. "
                "Give it, or take it out of fixed."
            )
        end_state = "end" in given.parts if "transitions" in given.parts else bool(self.end_state)
        if self.end_state and not end_state:
            raise ValueError(
                "end_state is True, but init has no 'end'. Add one, or leave end_state out."
            )
        return EMSetup(given, float(self.k), self._spells(given), end_state, weight, held)

    def _spells(self, given: Supervision) -> bool:
        return self.spelling and "emissions" not in given.parts

    def _read_fixed(self) -> frozenset[str]:
        names = (
            self.fixed if isinstance(self.fixed, list | tuple | set | frozenset) else [self.fixed]
        )
        for name in names:
            check_choice("Each item of fixed", name, _FIXABLE)
        if names and self.init is None:
            raise ValueError("fixed keeps parts of init, but there is no init. Give one.")
        return frozenset(names)

    def _check_size(self, given: Supervision) -> None:
        """Each further thread has counts of its own, and restarts also hold the best run's."""
        n_words, n_states = len(given.words), len(given.tags)
        n_more = effective_n_jobs(self.n_jobs or 1) - 1 + (2 if self.n_init > 1 else 0)
        n_bytes = 8 * n_states * (n_words * (6 + n_more) + n_states * (12 + 2 * n_more))
        if n_bytes > MAX_DENSE_BYTES:
            raise ValueError(
                f"Baum-Welch would take {n_bytes / 2**30:,.1f} GiB for {n_words:,} words and "
                f"{n_states:,} states, over the limit of {MAX_DENSE_BYTES >> 30} GiB. Use fewer "
                "states or a lower n_jobs, or merge rare words beforehand."
            )

    def _remedy(self) -> str:
        if self.k == 0:
            return "The model has k=0; fit it with k above 0."
        return "Loosen the tag_dictionary or init that rule it out."

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        return stored.tabled_state(self._state)

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        self._state = stored.restore_tabled(state, version, with_report=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
