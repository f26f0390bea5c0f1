"""A sentence's trellis, with its best path."""

from decimal import Decimal
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from skseq._validation import check_choice
from skseq.plot._canvas import (
    ACCENT,
    SHADES,
    axes,
    label_inches,
    label_ticks,
    largest,
    part_shown,
    tagger_in,
)

_MAX_TOKENS = 60


def trellis(
    tagger: Any,
    sentence: Any,
    *,
    table: str = "viterbi",
    max_tags: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Draw a sentence's trellis, with the best path in red.

    A cell is darker the nearer it is to the best of its column, and a dot if it is zero. In the
    Viterbi table, grey lines are the back-pointers.

    Parameters
    ----------
    tagger : fitted HMMTagger or BaumWelchTagger
    sentence : sequence of tokens
        From 1 to 60 of them.
    table : {"viterbi", "forward", "backward", "posterior"}, default="viterbi"
        The probabilities to write in the cells.
    max_tags : int, default=60
        With more tags than this, the likeliest are shown, and always those of the best path.
    ax : matplotlib.axes.Axes, optional
    """
    check_choice("table", table, ("viterbi", "forward", "backward", "posterior"))
    tagger, (sentence,) = tagger_in(tagger, "trellis", "an HMM", [sentence])
    tables = tagger.trellis(sentence)
    n_tokens = len(tables.tokens)
    if not 1 <= n_tokens <= _MAX_TOKENS:
        raise ValueError(
            f"A trellis is drawn for 1 to {_MAX_TOKENS} tokens, not {n_tokens:,}. Give part of the "
            "sentence, or read the tables of tagger.trellis(sentence)."
        )
    path = [tables.tags.index(tag) for tag in tables.path]
    shown = np.union1d(largest(tables.posterior.max(axis=0), max_tags), path).astype(int)
    row_of = {tag: row for row, tag in enumerate(shown.tolist())}
    with np.errstate(divide="ignore"):
        logs = np.log(tables.posterior) if table == "posterior" else getattr(tables, f"log_{table}")
    logs = logs[:, shown]

    tags = [tables.tags[tag] for tag in shown]
    width = n_tokens * max(0.85, label_inches(tables.tokens)) + label_inches(tags) + 0.5
    ax = axes(ax, max(width, 4), 0.27 * max(len(shown), 6) + 0.8)
    positions, rows = np.nonzero(logs == -np.inf)
    ax.scatter(positions, rows, s=4, color="0.8")
    if table == "viterbi":
        pointers = [
            [(position - 1, row_of[before]), (position, row)]
            for (position, row), before in np.ndenumerate(tables.backpointer[:, shown])
            if before in row_of
        ]
        ax.add_collection(LineCollection(pointers, color="0.75", linewidth=0.6, zorder=1))
    path_rows = [row_of[tag] for tag in path]
    ax.plot(path_rows, color=ACCENT, linewidth=2.5)
    _write_cells(ax, logs, set(enumerate(path_rows)))

    label_ticks(ax.xaxis, tables.tokens)
    label_ticks(ax.yaxis, tags, fontsize=9)
    title = f"{table.capitalize()} probabilities{part_shown(len(shown), len(tables.tags))}"
    ax.set(xlim=(-0.5, n_tokens - 0.5), ylim=(len(shown) - 0.5, -0.5), title=title)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set_frame_on(False)
    return ax


def _write_cells(ax: Axes, logs: np.ndarray, path: set[tuple[int, int]]) -> None:
    for position, row in np.argwhere(logs > -np.inf):
        log = logs[position, row]
        shade = 0.7 * np.exp((log - logs[position].max()) / 3)
        on_path = (position, row) in path
        box = {
            "boxstyle": "round,pad=0.25",
            "facecolor": colormaps[SHADES](shade),
            "edgecolor": ACCENT if on_path else "0.8",
            "linewidth": 2 if on_path else 0.5,
        }
        # A Decimal holds probabilities that are too small for a float.
        text = f"{np.exp(log):.3g}" if log > -6 else f"{Decimal(log).exp():.1e}"
        color = "white" if shade > 0.55 else "black"
        ax.text(position, row, text, color=color, fontsize=8, ha="center", va="center", bbox=box)
