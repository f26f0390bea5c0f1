"""Print every benchmark as a ratio beside its peer.

python examples/benchmarks/run.py                  # everything
python examples/benchmarks/run.py T2 L3 --jobs 2   # some rows, with two threads
"""

import argparse
import shutil
import sys
from importlib import import_module

from harness import DATA, Row

IDS = {
    "taggers": ["T1", "T2", "T3", "T4", "T5", "T6", "H1", "H2", "E1"],
    "crf": ["C1", "C2"],
    "raw_text": ["R1", "R2"],
    "command": ["S1", "S2"],
    "readers": ["T7", "E2"],
    "columns": ["A1"],
    "language_models": [f"L{number}" for number in range(1, 12)],
    "large_models": ["B1", "B2", "B3"],
    "shrinking": ["M1", "M2", "M3", "M4"],
    "searches": [f"G{number}" for number in range(1, 7)],
    "startup": ["E3"],
}
TABLES = ["accuracy", "raw-text", "unlabelled", "baum-welch", "perplexity", "cut-offs"]


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def ratio(row: Row) -> str:
    text = f"{row.ratio:,.0f}×" if row.ratio >= 100 else f"{row.ratio:.3g}×"
    return text if row.ratio >= row.target else f"{text} (miss)"


def speed(wanted: list[str], n_jobs: int) -> None:
    header("id", "job", "peer", "its figure", "skseq", "ratio", "target")
    for name, ids in IDS.items():
        if chosen := [id for id in ids if id in wanted]:
            for row in import_module(name).rows(n_jobs, chosen):
                figures = row.peer, row.peer_figure, row.our_figure
                line(row.id, row.job, *figures, ratio(row), f"{row.target:,g}×")


def main() -> None:
    everything = [id for ids in IDS.values() for id in ids] + TABLES
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", help=f"some of: {' '.join(everything)}")
    parser.add_argument(
        "--no-crfsuite", action="store_true", help="skip CRFsuite's accuracy, which is slow"
    )
    parser.add_argument("--jobs", type=int, default=1, help="n_jobs, where a model takes it")
    options = parser.parse_args()
    wanted = options.rows or everything
    if unknown := set(wanted) - set(everything):
        parser.error(f"no such rows: {' '.join(sorted(unknown))}")
    if not DATA.is_dir():
        sys.exit("Set SKSEQ_DATA to the folder of corpora that docs/benchmarks.md lists.")
    with_kenlm = {*IDS["language_models"], "B1", "B3", "M3", "M4", "perplexity"}
    if set(wanted) & with_kenlm and not shutil.which("lmplz"):
        sys.exit("Put KenLM's lmplz and build_binary on PATH, or name rows that need neither.")
    if set(wanted) & {"M1", "M2"} and not shutil.which("ngramshrink"):
        sys.exit("Put OpenGrm's programs, such as ngramshrink, on PATH, or leave out M1 and M2.")

    if set(wanted) - set(TABLES):
        speed(wanted, options.jobs)
    accuracy = import_module("accuracy")
    if "accuracy" in wanted:
        header(*accuracy.HEADER)
        for row in accuracy.rows(with_crfsuite=not options.no_crfsuite):
            line(*row)
    if "raw-text" in wanted:
        raw_text = import_module("raw_text")
        header(*raw_text.HEADER)
        for row in raw_text.accuracy_rows():
            line(*row)
    if "perplexity" in wanted:
        header("model", "published", "lmplz", "skseq")
        for model, *figures in import_module("language_models").accuracy_rows():
            line(model, *("" if figure is None else f"{figure:.2f}" for figure in figures))
    if "cut-offs" in wanted:
        header("model", "prune", "n-grams left", "whole", "with prune", "with shrink")
        for row in import_module("shrinking").cut_off_rows():
            line(*row)
    if "unlabelled" in wanted:
        header(*accuracy.UNLABELLED_HEADER)
        for row in accuracy.unlabelled_rows():
            line(*row)
    if "baum-welch" in wanted:
        header(*accuracy.SEMI_SUPERVISED_HEADER)
        for row in accuracy.semi_supervised_rows():
            line(*row)


if __name__ == "__main__":
    main()
