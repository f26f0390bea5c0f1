"""Runs of Baum-Welch, each from its start until it converges."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr
from tqdm.auto import tqdm

from skseq._hmm.em import steps
from skseq._hmm.em.setup import EMSetup, SoftCounts
from skseq._hmm.em.starts import informed_starts, usual_start
from skseq._hmm.settings import SpellingRecipe, Strengths
from skseq._hmm.spelling.features import N_SHAPES
from skseq._hmm.spelling.training import learn_spelling
from skseq._hmm.tables import HMMTables
from skseq._tagger.dependence import caution_for, is_alphabet
from skseq._validation import warn_unused

_TRIAL_ITERATIONS = 4
_WELL_EXPLAINED = 0.1  # In log-likelihood per token. On text, even two states gain more.


class Run(NamedTuple):
    """The counts are the labelled and the expected ones of the last M-step."""

    tables: HMMTables
    emission_counts: csr_array
    transition_counts: np.ndarray
    history: tuple[float, ...]
    converged: bool


class Limits(NamedTuple):
    """The estimator's parameters of these names."""

    max_iter: int
    tol: float
    n_jobs: int | None
    verbose: int


def best_run(setup: EMSetup, n_init: int, random: np.random.RandomState, limits: Limits) -> Run:
    """Climb from each start that is worth it, and return the run that ends highest."""
    tables, by_chance = usual_start(setup, random)
    best = _iterate(setup, tables, limits)
    if n_init > 1 and not by_chance:
        warn_unused("n_init", "when labels, a dictionary or init fix the start")
    for _ in range(n_init - 1 if by_chance else 0):
        best = max(best, _iterate(setup, usual_start(setup, random)[0], limits), key=_height)

    trial = limits._replace(max_iter=min(limits.max_iter, _TRIAL_ITERATIONS), verbose=0)
    starts = informed_starts(setup) if limits.max_iter else ()
    rival = max((_iterate(setup, tables, trial) for tables in starts), key=_height, default=None)
    if rival is None or _height(rival) <= best.history[: trial.max_iter][-1:]:
        return best
    if not rival.converged and trial.max_iter < limits.max_iter:
        rival = _iterate(setup, rival.tables, limits, rival.history)
    return max(best, rival, key=_height)


def _height(run: Run) -> tuple[float, ...]:
    return run.history[-1:]


def _iterate(
    setup: EMSetup, tables: HMMTables, limits: Limits, so_far: tuple[float, ...] = ()
) -> Run:
    """Climb from these tables. ``so_far`` is the history of a run that is to go on from them."""
    max_iter, tol, n_jobs, verbose = limits
    history = list(so_far)
    expected, converged = SoftCounts(*map(np.zeros_like, setup.fixed)), False
    with tqdm(
        desc="Baum-Welch", total=max_iter, initial=len(so_far), disable=not verbose
    ) as progress:
        while len(history) < max_iter and not converged:
            del expected  # To make room for the next.
            objective, log_likelihood, expected = steps.expect(setup, tables, n_jobs)
            tables = steps.maximise(setup, tables, expected)
            gain = abs(objective - history[-1]) if history else np.inf
            least_gain = tol * setup.n_tokens * _progress(setup, log_likelihood)
            converged = gain < least_gain or not len(setup.batch.words)
            history.append(objective)
            progress.set_postfix(objective=f"{objective:.1f}", refresh=False)
            progress.update()

    labelled, recounted = setup.labelled, setup.recounted
    setup.add_at_entries(expected.entries, labelled.emissions - recounted.emissions)
    transitions = expected.transitions + labelled.transitions - recounted.transitions
    emissions = setup.as_table(expected.entries)
    return Run(tables, emissions, transitions, tuple(history), bool(converged))


def _progress(setup: EMSetup, log_likelihood: float) -> float:
    """Near 0 for a model that explains no more than one state would, and 1 for most others.

    Gains are small on the plateau around such a model, and that does not make it a top.
    """
    if setup.labelled.emissions.nnz:
        return 1.0
    one_state = -entr(setup.frequency / setup.n_tokens).sum()
    explained = abs(log_likelihood / setup.n_tokens - one_state)
    return min(max(explained / _WELL_EXPLAINED, 1e-4), 1.0)


def with_spelling(setup: EMSetup, run: Run) -> HMMTables:
    """The run's tables with a spelling model: that of the labels, or one of the expected counts."""
    if is_alphabet(setup.frequency) and caution_for(run.transition_counts) > 1:
        # As in `alphabet_emissions`, an unknown symbol must favour no state.
        floor = np.minimum(run.tables.emissions.floor, run.tables.emissions.floor[:-1].min())
        return run.tables._replace(emissions=run.tables.emissions._replace(floor=floor))
    doubt = Strengths().doubt if setup.k else 0.0
    if setup.spelling is not None:
        return run.tables.with_spelling(setup.spelling, setup.unknown, doubt)
    if not run.emission_counts.data.any():
        return run.tables
    words, is_initial = setup.given.words.as_corpus(), setup.mostly_initial()
    spelling, _ = learn_spelling(SpellingRecipe(), words, run.emission_counts, is_initial)
    unknown = np.full_like(setup.unknown, setup.k / N_SHAPES)
    return run.tables.with_spelling(spelling, unknown, doubt)
