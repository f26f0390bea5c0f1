"""Running several estimators on the same folds."""

import reprlib
from collections.abc import Iterator, Mapping
from itertools import groupby, product
from math import nan
from numbers import Integral
from operator import itemgetter
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from skseq._compare.data import Data, read_data, read_predictions
from skseq._compare.measures import (
    Scoring,
    count_foreign_words,
    numbered,
    read_scoring,
    try_span_measures,
)
from skseq._compare.result import Comparison
from skseq._compare.trial import Outcome, Trial, ends_in_search
from skseq._io.progress import count_fits
from skseq._io.text_table import visible
from skseq._validation import check_n_jobs, check_number, random_source, warn_unused

# For each fold and name of an estimator, the `Trial`'s number of foreign words.
Jobs = dict[tuple[int, str], int]


def compare(
    estimators: Any,
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    dev: Any = None,
    predictions: Any = None,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = 0,
) -> Comparison:
    """Fit estimators on the same folds, and say how far apart they are and how surely.

    Parameters
    ----------
    estimators : dict of name to estimator, or list of estimators
        Taggers, language models or classifiers of sentences, perhaps in pipelines or searches.
        Each is cloned for each fold, so a search chooses from the training part alone. A model
        from ``from_parameters`` or an ARPA file, or in a ``FrozenEstimator``, is tested as it is.
    X : sequence of sequences of tokens
        Tokens may be tuples or dicts. Pipelines that open with a `Tokenizer` take strings.
    y : sequence of sequences of tags, optional
        For classifiers, one label per sentence. Leave it out for language models. A sentence or a
        tag may be ``None``: it is then trained on as unlabelled text, and never scored.
    test : (X_test, y_test), optional
        Fit on all of ``X`` and test on this, in place of cross-validation. For language models,
        ``X_test`` alone will do.
    dev : (X_dev, y_dev), optional
        With ``test``: each entry that is a search, or a pipeline that ends in one, chooses on this
        in place of its own ``cv``. The winner is fitted on ``X`` alone. Nothing trains on ``dev``.
    predictions : dict of name to y_pred, optional
        With ``test``: the tags that other systems gave ``X_test``. They join the table and the
        tests, but have no timings and no figure for a scorer of your own.
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn, where a number of folds does not shuffle.
    groups : array of shape (n_sentences,), optional
        For a splitter such as ``GroupKFold``.
    scoring : str, scorer, or list or dict of them, optional
        Scores to show before the usual ones. The first that `skseq.metrics.get_scorer` knows, or
        that is a usual one, ranks the estimators; by default span F1 does for span tags, and
        otherwise accuracy. Any other scorer is averaged over the folds, with no interval; for
        classifiers, it may be one of scikit-learn's names, such as ``"roc_auc"``.
    n_jobs : int, optional
        Fits to run at once, on joblib's current backend.
    verbose : int, default=0
        Progress shows after three seconds; at once if positive, and never if negative.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the intervals and tests.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from skseq import MostFrequentTagBaseline
    >>> from skseq.datasets import load_sample
    >>> taggers = {name: MostFrequentTagBaseline(unknown=name) for name in ["rare", "suffix"]}
    >>> result = compare(taggers, *load_sample("es"))
    >>> result.best, result.p_values["rare", "suffix"] < 0.05
    ('suffix', True)
    """
    # The result works out its intervals and tests when they are asked for, each from this seed.
    is_seed = isinstance(random_state, Integral)
    seed = random_state if is_seed else random_source(random_state).randint(2**31 - 1)
    check_number("random_state", seed, integer=True)
    check_n_jobs(n_jobs)
    if predictions is not None and test is None:
        raise ValueError("predictions needs test=(X_test, y_test), the sentences that were tagged.")
    named = _named(estimators, may_be_empty=bool(isinstance(predictions, Mapping) and predictions))
    data = read_data(named.values(), X, y, test, dev, cv, groups)
    scoring = read_scoring(scoring, data)
    if dev is not None and not any(map(ends_in_search, named.values())):
        warn_unused("dev", "when no estimator is a search")
    outside = {} if predictions is None else read_predictions(predictions, data, scoring.measures)
    for name, y_pred in outside.items():
        try_span_measures(scoring.measures, data.sentences.part(data.tested).tags, y_pred)
        if name in named:
            raise ValueError(f"{name!r} is in both estimators and predictions. Rename one of them.")

    outcomes = _run(named, data, scoring, n_jobs, verbose) if named else {}
    for name, y_pred in outside.items():
        outcomes[name] = [Outcome(y_pred, nan, nan, None, dict.fromkeys(scoring.scorers, nan))]
    return Comparison(outcomes, data, scoring.measures, seed)


def _run(
    named: dict[str, Any], data: Data, scoring: Scoring, n_jobs: int | None, verbose: int
) -> dict[str, list[Outcome]]:
    """Return each estimator's outcome on each fold."""
    names, folds = list(named), range(len(data.splits))

    def trials(jobs: Jobs) -> Iterator[Trial]:
        has_gaps = data.sentences.has_gaps
        for fold, of_fold in groupby(jobs, key=itemgetter(0)):
            train, test = ((part.X, part.y) for part in map(data.sentences.part, data.splits[fold]))
            for _, name in of_fold:
                parts = train, data.dev, test, has_gaps
                yield Trial(name, named[name], *parts, scoring.scorers, jobs[fold, name])

    def run(jobs: Jobs) -> dict[tuple[int, str], Outcome]:
        parallel = Parallel(n_jobs, return_as="generator")
        results = parallel(delayed(Trial.run)(trial) for trial in trials(jobs))
        labels = [f"fitting {visible(name)}" for _, name in jobs]
        return {job: outcome for outcome, job in zip(count_fits(results, labels, verbose), jobs)}

    outcomes = run(dict.fromkeys(product(folds, names), 0))
    if data.sentences.y is None:
        # The joint vocabulary is known only now, and fitted models are too large to send back.
        # So each one that lacks another's words is run again, to make room for them.
        again: Jobs = {}
        for fold in folds:
            counts = count_foreign_words([outcomes[fold, name].output for name in names])
            again |= {(fold, name): n for name, n in zip(names, counts) if n}
        if again:
            outcomes |= run(again)
    return {name: [outcomes[fold, name] for fold in folds] for name in names}


def _named(estimators: Any, may_be_empty: bool) -> dict[str, Any]:
    if isinstance(estimators, list | tuple):
        estimators = numbered(map(_with_name, estimators))
    example = "such as {'hmm': HMMTagger(), 'crf': CRFTagger()}"
    if not isinstance(estimators, Mapping) or not (estimators or may_be_empty):
        raise ValueError(f"estimators must be a non-empty dict or list, {example}.")
    for name, estimator in estimators.items():
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(
                f"{reprlib.repr(name)} is {reprlib.repr(estimator)}, not an estimator. Give some "
                f"{example}. Tags from another system go in predictions={{name: y_pred}}."
            )
    return dict(estimators)


def _with_name(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, tuple) and len(entry) == 2:
        return entry
    return type(entry).__name__, entry
