"""How the figures of a comparison are headed and written."""

import math
from collections import Counter
from typing import Any, NamedTuple

from skseq._io.text_table import Table


class ScoreColumn(NamedTuple):
    """A figure is multiplied by ``scale`` and written to the format ``spec``."""

    heading: str
    scale: int = 100
    spec: str = ".2f"

    def write(self, figure: float) -> str:
        return "-" if math.isnan(figure) else format(figure * self.scale, self.spec)


COLUMNS = {
    "accuracy": ScoreColumn("accuracy"),
    "upos_accuracy": ScoreColumn("UPOS"),
    "features_accuracy": ScoreColumn("features"),
    "known_word_accuracy": ScoreColumn("known"),
    "unknown_word_accuracy": ScoreColumn("unknown"),
    "ambiguous_word_accuracy": ScoreColumn("ambiguous"),
    "sentence_accuracy": ScoreColumn("sentence"),
    "f1_macro": ScoreColumn("macro F1"),
    "f1_weighted": ScoreColumn("weighted F1"),
    "span_f1": ScoreColumn("span F1"),
    "strict_span_f1": ScoreColumn("strict span F1"),
    "many_to_one_accuracy": ScoreColumn("many-to-one"),
    "fair_perplexity": ScoreColumn("fair perplexity", 1),
    "perplexity": ScoreColumn("perplexity", 1),
    "known_word_perplexity": ScoreColumn("without unknown", 1),
    "unknown_rate": ScoreColumn("unknown %"),
    "vocabulary_size": ScoreColumn("vocabulary", 1, ",.0f"),
    "fit_time": ScoreColumn("fit (s)", 1, ".3f"),
    "tokens_per_second": ScoreColumn("tokens/s", 1, ",.0f"),
    "sentences_per_second": ScoreColumn("sentences/s", 1, ",.0f"),
}


def column_of(measure: str) -> ScoreColumn:
    return COLUMNS.get(measure, ScoreColumn(measure, 1, ".4f"))


def comparison_table(
    scores: dict[str, dict[str, float]],
    intervals: dict[str, tuple[float, float]],
    p_values: dict[str, float],
    best_params: dict[str, list[Any]],
    notes: list[str],
) -> Table:
    """One row per estimator. The interval and the p-value belong to the first score."""
    first, *others = map(column_of, next(iter(scores.values())))
    header = ["model", first.heading, "95% interval", "p", *(column.heading for column in others)]
    rows = []
    for name, figures in scores.items():
        leading, *rest = map(ScoreColumn.write, [first, *others], figures.values())
        low, high = intervals[name]
        interval = "-" if math.isnan(low) else f"[{first.write(low)}, {first.write(high)}]"
        p = "<0.001" if p_values[name] < 0.001 else ScoreColumn("p", 1, ".3f").write(p_values[name])
        rows.append([str(name), leading, interval, p, *rest])
    choices = [f"{name} chose {_describe(chosen)}." for name, chosen in best_params.items()]
    return Table(header, rows, [*notes, *choices])


def _describe(chosen: list[dict[str, Any]]) -> str:
    """Such as ``k=0.1 in 4 folds; k=1.0 in 1 fold``."""
    settings = Counter(
        ", ".join(f"{name}={' '.join(str(value).split())}" for name, value in params.items())
        for params in chosen
    )
    if len(chosen) == 1:
        return next(iter(settings))
    return "; ".join(
        f"{text} in {n} {'fold' if n == 1 else 'folds'}" for text, n in settings.most_common()
    )
