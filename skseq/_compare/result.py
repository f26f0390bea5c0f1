"""The result of a comparison."""

from collections import Counter
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from skseq._compare import statistics
from skseq._compare.data import Data, take
from skseq._compare.measures import measure_likelihoods, measure_tags, why_unranked
from skseq._compare.table import comparison_table
from skseq._compare.trial import Outcome
from skseq._corpus import Ragged, column_names, count_tokens, read_column
from skseq._immutable import derived
from skseq._io.text_table import Table, Tabular
from skseq._validation import check_choice, check_number
from skseq.metrics._alignment import Alignment, align_all


class Confusion(NamedTuple):
    """A true tag, the tag given in its place, how often, and the commonest words affected."""

    true: Any
    predicted: Any
    n_tokens: int
    words: list[Any]


class Disagreement(NamedTuple):
    """A sentence, its index in ``X`` or ``X_test``, its true tags and two estimators' tags."""

    sentence: int
    tokens: Any
    true: Any
    first: Any
    second: Any


class Comparison(Tabular):
    """What `skseq.compare` returns. It prints as a table, in percent; its attributes hold shares.

    Attributes
    ----------
    scores : dict of name to dict of measure to float
        Over all the sentences tested. ``"fit_time"`` (in seconds) and ``"tokens_per_second"``
        are medians over the folds. NaN means that there was nothing to score.
    measure : str
        The score that ranks the estimators.
    best : str or None
        The estimator that leads on it; None for language models that cannot be ranked.
    intervals : dict of name to dict of measure to (low, high)
        95% intervals, by bootstrap over sentences.
    p_values : dict of (name, name) to float
        For each pair, either way round: a paired permutation test by sentence on ``measure``,
        with Holm's correction.
    best_params : dict of name to list of dict
        What each search chose in each fold.
    indices : array
        The place in ``X`` or ``X_test`` of each sentence tested, in increasing order.
        Sentences without tags are never tested.
    predictions : dict of name to list
        The tags for those sentences; for language models, their log probabilities.
    y_true : list or None
        Their true tags.
    """

    def __init__(
        self, outcomes: dict[str, list[Outcome]], data: Data, measures: list[str], seed: int
    ) -> None:
        tested = data.tested
        self._order = np.argsort(tested, kind="stable")
        self._seed, self._n_folds, self._classifies = seed, len(data.splits), data.classifies
        self._sentences = data.sentences.part(tested)
        self._unranked = None
        self._alignments: dict[str, Alignment] = {}
        self.measure = measures[0]
        self.indices = tested[self._order] - data.first_test_index
        y = self._sentences.y
        self.y_true: Any = None if y is None else list(take(y, self._order))
        self.predictions: dict[str, Any] = {}

        outputs = {name: [fold.output for fold in folds] for name, folds in outcomes.items()}
        if self._sentences.y is None:
            measured = {name: measure_likelihoods(folds) for name, folds in outputs.items()}
            self._unranked = why_unranked(list(outputs.values()))
            for name, folds in outputs.items():
                log_probs = np.concatenate([fold.sentences.log_probs for fold in folds])
                self.predictions[name] = log_probs[self._order]
        else:
            predicted = {name: list(chain(*folds)) for name, folds in outputs.items()}
            for name, rows in predicted.items():
                self.predictions[name] = Ragged(take(rows, self._order))
                if data.classifies:
                    predicted[name] = [[label] for label in rows]
            self._alignments = align_all(self._sentences.tags, predicted)
            measured = measure_tags(self._alignments, data, measures)

        # A sentence that several folds test is still one piece of evidence.
        sentences = np.unique(tested, return_inverse=True)[1]
        self._tallies = {
            (name, measure): tally._replace(counts=statistics.pooled(tally.counts, sentences))
            for name in outcomes
            for measure, tally in measured[name].tallies.items()
        }
        self.scores: dict[str, dict[str, float]] = {}
        for name, folds in outcomes.items():
            tallies, figures = measured[name]
            values = {measure: tally.value() for measure, tally in tallies.items()} | figures
            in_order = {measure: values[measure] for measure in measures} | values
            self.scores[name] = in_order | _fold_figures(folds, data)
        self.best_params = {
            name: [fold.best_params for fold in folds]
            for name, folds in outcomes.items()
            if folds[0].best_params is not None
        }

    @property
    def best(self) -> str | None:
        return self._leader(self.measure)

    def _leader(self, measure: str) -> str | None:
        if self._unranked:
            return None
        sign = 1 if self._alignments else -1  # A lower perplexity is better.
        values = [sign * scores[measure] for scores in self.scores.values()]
        return list(self.scores)[np.nan_to_num(values, nan=-np.inf).argmax()]

    def _clear_winner(self, measure: str) -> str | None:
        """The estimator that is significantly better than each of the others, if there is one."""
        leader = self._leader(measure)
        can_rank = bool(self._alignments) or measure == "fair_perplexity"
        if not can_rank or (leader, measure) not in self._tallies or len(self.scores) < 2:
            return None
        p_values = self.p_values if measure == self.measure else self._test_pairs(measure)
        against = [p for (name, _), p in p_values.items() if name == leader]
        return leader if all(p < statistics.SIGNIFICANCE for p in against) else None

    @derived
    def intervals(self) -> dict[str, dict[str, tuple[float, float]]]:
        rng = np.random.default_rng(self._seed)
        bounds = statistics.intervals(list(self._tallies.values()), rng)
        intervals: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in self.scores}
        for (name, measure), (low, high) in zip(self._tallies, bounds.tolist()):
            intervals[name][measure] = (low, high)
        return intervals

    @derived
    def p_values(self) -> dict[tuple[str, str], float]:
        return self._test_pairs(self.measure)

    def _test_pairs(self, measure: str) -> dict[tuple[str, str], float]:
        rng = np.random.default_rng(self._seed)
        pairs = [] if self._unranked else list(combinations(self.scores, 2))
        tallies = {name: self._tallies[name, measure] for name in self.scores}
        raw = [statistics.permutation_p_value(tallies[a], tallies[b], rng) for a, b in pairs]
        corrected = statistics.holm(np.array(raw)).tolist()
        return {key: p for pair, p in zip(pairs, corrected) for key in (pair, pair[::-1])}

    def confusions(self, name: str, n: int = 10) -> list[Confusion]:
        """List an estimator's ``n`` commonest mistakes.

        Returns
        -------
        list of (true, predicted, n_tokens, words)
            With the three words that each mistake affects most.
        """
        check_number("n", n, integer=True)
        tags = self._alignment(name)
        sentences = self._sentences.labelled()[0]
        if not self._classifies and (columns := column_names(sentences)):
            sentences = read_column(sentences, columns[0])
        words = list(chain.from_iterable(sentences))
        wrong = np.flatnonzero(~tags.correct)
        pairs = zip(*(tags.tagset.tokens[ids[wrong]] for ids in (tags.true, tags.predicted)))
        affected: dict[tuple[Any, Any], list[Any]] = {}
        for pair, token in zip(pairs, wrong.tolist()):
            affected.setdefault(pair, []).append(words[token])
        commonest = sorted(affected, key=lambda pair: -len(affected[pair]))[:n]
        return [
            Confusion(*pair, len(affected[pair]), self._commonest(affected[pair]))
            for pair in commonest
        ]

    def _commonest(self, words: list[Any]) -> list[Any]:
        if self._classifies:  # Whole samples, which need not be hashable.
            return words[:3]
        return [word for word, _ in Counter(words).most_common(3)]

    def disagreements(self, first: str, second: str) -> list[Disagreement]:
        """List the sentences that two estimators tag differently.

        Returns
        -------
        list of (sentence, tokens, true, first, second)
            The sentence's index, its tokens, its true tags, and the tags from each estimator.
        """
        a, b = self._alignment(first), self._alignment(second)
        differs = a.sentence_counts(a.predicted != b.predicted)[self._order]
        return [
            Disagreement(
                int(self.indices[row]),
                self._sentences.tokens[self._order[row]],
                self.y_true[row],
                self.predictions[first][row],
                self.predictions[second][row],
            )
            for row in np.flatnonzero(differs)
        ]

    def _alignment(self, name: str) -> Alignment:
        if not self._alignments:
            raise ValueError("Language models give no tags. See predictions for their scores.")
        check_choice("The estimator's name", name, self._alignments)
        return self._alignments[name]

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each estimator.

        Beside the scores are ``low`` and ``high``, the interval of ``measure``; ``p_value``,
        against the best; and ``best_params``, if there are searches.
        """
        import pandas as pd

        frame = pd.DataFrame.from_dict(self.scores, orient="index")
        frame[["low", "high"]] = [self.intervals[name][self.measure] for name in self.scores]
        frame["p_value"] = list(self._p_against_best().values())
        if self.best_params:
            frame["best_params"] = [self.best_params.get(name) for name in self.scores]
        return frame

    def _p_against_best(self) -> dict[str, float]:
        against = {a: p for (a, b), p in self.p_values.items() if b == self.best}
        return {name: against.get(name, np.nan) for name in self.scores}

    def _table(self) -> Table:
        n_sentences = len(np.unique(self.indices))
        folds = f" in {self._n_folds} folds" if self._n_folds > 1 else ""
        notes = [f"Tested on {n_sentences:,} sentences{folds}; intervals by bootstrap over them."]
        if self._unranked:
            notes.append(f"These models cannot be ranked: {self._unranked}.")
        elif len(self.scores) > 1:
            notes.append(
                f"p: against {self.best}, by paired permutation of sentences, Holm-corrected."
            )
        if not self._alignments and not self._unranked:
            notes.append("Only fair perplexity compares models whose vocabularies differ.")
        intervals = {name: bounds[self.measure] for name, bounds in self.intervals.items()}
        return comparison_table(
            self.scores, intervals, self._p_against_best(), self.best_params, notes
        )


def _fold_figures(folds: list[Outcome], data: Data) -> dict[str, float]:
    """The caller's own scores, and the timings."""
    figures = {name: np.mean([fold.scores[name] for fold in folds]) for name in folds[0].scores}
    figures["fit_time"] = np.median([fold.fit_seconds for fold in folds])
    if data.sentences.y is None:
        sizes = [fold.output.sentences.n_tokens.sum() for fold in folds]
    else:
        sizes = [count_tokens(take(data.sentences.tokens, test)) for _, test in data.splits]
    rate = "sentences_per_second" if data.classifies else "tokens_per_second"
    figures[rate] = np.median([size / fold.test_seconds for size, fold in zip(sizes, folds)])
    return {name: float(figure) for name, figure in figures.items()}
