"""Running several estimators on the same folds."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from skseq._compare.data import read_data, take
from skseq._compare.measures import numbered, read_scoring
from skseq._compare.progress import with_progress
from skseq._compare.result import Comparison
from skseq._compare.trial import Outcome, Trial
from skseq._io.text_table import visible
from skseq._validation import check_number


def compare(
    estimators: Any,
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: int = 0,
) -> Comparison:
    """Fit estimators on the same folds, and say how far apart they are and how surely.

    Parameters
    ----------
    estimators : dict of name to estimator, or list of estimators
        Taggers, language models or classifiers of sentences, perhaps in pipelines or searches.
        Each is cloned for each fold, so a search chooses from the training part alone. A model
        from an ARPA file or in a ``FrozenEstimator`` is tested as it is.
    X : sequence of sequences of tokens
        Or of strings, for pipelines that open with a `Tokenizer`.
    y : sequence of sequences of tags, optional
        One label a sentence for classifiers, and None for language models.
    test : (X_test, y_test), optional
        Fit on all of ``X`` and test on this, in place of cross-validation. For language models,
        ``X_test`` alone will do.
    cv : int, splitter or iterable of splits, default=5
        As in scikit-learn, where a number of folds does not shuffle.
    groups : array of shape (n_sentences,), optional
        For a splitter such as ``GroupKFold``.
    scoring : str, scorer, or list or dict of them, optional
        Scores to show before the usual ones. The first that `skseq.metrics.get_scorer` knows, or
        ``"ambiguous_word_accuracy"``, ranks the estimators; by default span F1 does for BIO tags,
        and otherwise accuracy. Any other scorer is averaged over the folds, with no interval;
        for classifiers, it may be one of scikit-learn's names, such as ``"roc_auc"``.
    n_jobs : int, optional
        Fits to run at once, on joblib's current backend.
    verbose : int, default=0
        Progress shows after three seconds; at once if positive, and never if negative.
    random_state : int, default=0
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
    check_number("random_state", random_state, integer=True)
    named = _named(estimators)
    data = read_data(named.values(), X, y, test, cv, groups)
    scoring = read_scoring(scoring, data)

    def trials() -> Iterator[Trial]:
        for split in data.splits:
            train, held_out = ((take(data.X, part), take(data.y, part)) for part in split)
            for name, estimator in named.items():
                yield Trial(name, estimator, train, held_out, scoring.scorers)

    parallel = Parallel(n_jobs, return_as="generator")
    results = parallel(delayed(Trial.run)(trial) for trial in trials())
    names = list(named) * len(data.splits)
    labels = [f"fitting {visible(name)}" for name in names]
    outcomes: dict[str, list[Outcome]] = {name: [] for name in named}
    for outcome, name in zip(with_progress(results, labels, verbose), names):
        outcomes[name].append(outcome)
    return Comparison(outcomes, data, scoring.measures, random_state)


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, list | tuple):
        estimators = numbered(
            entry if isinstance(entry, tuple) else (type(entry).__name__, entry)
            for entry in estimators
        )
    example = "such as {'hmm': HMMTagger(), 'crf': CRFTagger()}"
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError(f"estimators must be a non-empty dict or list, {example}.")
    for name, estimator in estimators.items():
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(f"{name!r} is {estimator!r}, not an estimator. Give some {example}.")
    return {name: _keep_files(estimator) for name, estimator in estimators.items()}


def _keep_files(estimator: Any) -> Any:
    """Freeze a model from an ARPA file: its clone would be a default model of the same order."""
    if isinstance(estimator, Pipeline):
        steps = [(name, _keep_files(step)) for name, step in estimator.steps]
        return copy(estimator).set_params(steps=steps)
    is_frozen = isinstance(estimator, FrozenEstimator)
    if not is_frozen and getattr(estimator, "_is_from_arpa", False):
        return FrozenEstimator(estimator)
    return estimator
