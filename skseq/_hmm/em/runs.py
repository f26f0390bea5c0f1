"""One run of Baum-Welch, from its start until it converges."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from tqdm.auto import tqdm

from skseq._hmm.em import steps
from skseq._hmm.em.setup import EMSetup, SoftCounts
from skseq._hmm.settings import SpellingRecipe, Strengths
from skseq._hmm.spelling.features import N_SHAPES
from skseq._hmm.tables import HMMTables
from skseq._hmm.training.spelling import learn_spelling


class Run(NamedTuple):
    """The counts are the labelled and the expected ones of the last M-step."""

    tables: HMMTables
    emission_counts: csr_array
    transition_counts: np.ndarray
    history: tuple[float, ...]
    converged: bool
    by_chance: bool  # Whether another run would start somewhere else.


def iterate(
    setup: EMSetup,
    random: np.random.RandomState,
    max_iter: int,
    tol: float,
    n_jobs: int | None,
    verbose: int,
) -> Run:
    tables, by_chance = steps.start(setup, random)
    history: list[float] = []
    expected, converged = SoftCounts(*map(np.zeros_like, setup.fixed)), False
    with tqdm(desc="Baum-Welch", total=max_iter, disable=not verbose) as progress:
        while len(history) < max_iter and not converged:
            del expected  # To make room for the next.
            objective, expected = steps.expect(setup, tables, n_jobs)
            tables = steps.maximise(setup, tables, expected)
            gain = abs(objective - history[-1]) if history else np.inf
            converged = gain < tol * setup.n_tokens or not len(setup.batch.words)
            history.append(objective)
            progress.set_postfix(objective=f"{objective:.1f}", refresh=False)
            progress.update()

    labelled, recounted = setup.labelled, setup.recounted
    setup.add_at_entries(expected.entries, labelled.emissions - recounted.emissions)
    transitions = expected.transitions + labelled.transitions - recounted.transitions
    return Run(
        tables,
        setup.as_table(expected.entries),
        transitions,
        tuple(history),
        bool(converged),
        by_chance,
    )


def with_spelling(setup: EMSetup, run: Run) -> HMMTables:
    """The run's tables with a spelling model: that of the labels, or one of the expected counts."""
    doubt = Strengths().doubt if setup.k else 0.0
    if setup.spelling is not None:
        return run.tables.with_spelling(setup.spelling, setup.unknown, doubt)
    if not run.emission_counts.data.any():
        return run.tables
    words, is_initial = setup.given.words.as_corpus(), setup.mostly_initial()
    spelling, _ = learn_spelling(SpellingRecipe(), words, run.emission_counts, is_initial)
    unknown = np.full_like(setup.unknown, setup.k / N_SHAPES)
    return run.tables.with_spelling(spelling, unknown, doubt)
