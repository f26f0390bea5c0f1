"""The comparisons of several corpora in one table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skseq._compare.result import Comparison
from skseq._compare.statistics import SIGNIFICANCE
from skseq._compare.table import column_of
from skseq._io.text_table import Table, Tabular
from skseq._validation import check_choice


class SideBySide(Tabular):
    """What `side_by_side` returns. It prints and renders as a `Comparison` does.

    Attributes
    ----------
    scores : dict of name to dict of corpus to float
        NaN where an estimator was not run on a corpus.
    measures : dict of corpus to str
        What each corpus is scored by.
    means : dict of name to float
        Each corpus counts equally. Empty if the corpora have different measures.
    best : dict of corpus to str or None
        The estimator that is significantly better than each of the others, if one is.
    """

    def __init__(self, comparisons: Mapping[str, Comparison], measures: dict[str, str]) -> None:
        self.measures = measures
        self.scores: dict[str, dict[str, float]] = {}
        self.best: dict[str, str | None] = {}
        for corpus, result in comparisons.items():
            for name, scores in result.scores.items():
                row = self.scores.setdefault(name, dict.fromkeys(comparisons, np.nan))
                row[corpus] = scores[measures[corpus]]
            self.best[corpus] = result._clear_winner(measures[corpus])
        self.means: dict[str, float] = {}
        if len(set(measures.values())) == 1:
            self.means = {name: sum(row.values()) / len(row) for name, row in self.scores.items()}
        self._unranked = {
            corpus: result._unranked for corpus, result in comparisons.items() if result._unranked
        }

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each estimator and a column for each corpus."""
        import pandas as pd

        frame = pd.DataFrame.from_dict(self.scores, orient="index")
        if self.means:
            frame.insert(frame.shape[1], "mean", list(self.means.values()), allow_duplicates=True)
        return frame

    def _table(self) -> Table:
        columns = {corpus: column_of(measure) for corpus, measure in self.measures.items()}
        rows = [
            [str(name), *(self._cell(name, corpus) for corpus in columns)] for name in self.scores
        ]
        notes = []
        if any(name is not None for name in self.best.values()):
            notes.append(
                f"*: better than each of the others at p < {SIGNIFICANCE}, by paired permutation "
                "of sentences, Holm-corrected within the corpus."
            )
        for corpus, reason in self._unranked.items():
            notes.append(f"On {corpus}, these models cannot be ranked: {reason}.")
        if not self.means:
            headings = [f"{corpus} ({column.heading})" for corpus, column in columns.items()]
            return Table(["model", *headings], rows, notes)
        shared = next(iter(columns.values()))
        for row, mean in zip(rows, self.means.values()):
            row.append(shared.write(mean))
        notes.insert(0, f"Measure: {shared.heading}. In the mean, each corpus counts equally.")
        return Table(["model", *map(str, columns), "mean"], rows, notes)

    def _cell(self, name: str, corpus: str) -> str:
        figure = column_of(self.measures[corpus]).write(self.scores[name][corpus])
        # The mark goes first, so that the digits of a column line up in every rendering.
        return f"*{figure}" if name == self.best[corpus] else figure


def side_by_side(comparisons: Mapping[str, Comparison], measure: str | None = None) -> SideBySide:
    """Make one table of estimators by corpora, with a mean, and mark each clear winner.

    Parameters
    ----------
    comparisons : dict of corpus name to Comparison
        The results of `compare`. Estimators are matched by name.
    measure : str, optional
        A key of the comparisons' ``scores``, such as ``"unknown_word_accuracy"``. By default, the
        one that ranks each. Timings and your own scorers have no test, so they get no mark.

    Returns
    -------
    SideBySide

    Examples
    --------
    >>> from skseq import HMMTagger, MostFrequentTagBaseline, compare
    >>> from skseq.datasets import load_sample
    >>> taggers = {"baseline": MostFrequentTagBaseline(), "hmm": HMMTagger()}
    >>> side_by_side({code: compare(taggers, *load_sample(code)) for code in ["es", "en"]}).best
    {'es': 'hmm', 'en': 'hmm'}
    """
    is_filled_dict = isinstance(comparisons, Mapping) and len(comparisons) > 0
    if not is_filled_dict or not all(isinstance(each, Comparison) for each in comparisons.values()):
        raise ValueError(
            "side_by_side takes a dict of what compare returns for each corpus, such as "
            "{'Spanish': compare(taggers, X, y)}."
        )
    measures = {corpus: measure or result.measure for corpus, result in comparisons.items()}
    for corpus, result in comparisons.items():
        check_choice(f"For {corpus!r}, measure", measures[corpus], [*result.scores.values()][0])
    return SideBySide(comparisons, measures)
