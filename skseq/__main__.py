"""The ``skseq`` command: compares the three taggers on a tagged file."""

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NoReturn

import skseq
from skseq._io.formats import FORMATS

_TAGGERS = {"baseline": "MostFrequentTagBaseline", "hmm": "HMMTagger", "crf": "CRFTagger"}
_READER_OPTIONS = (
    "format",
    "encoding",
    "tag",
    "token_column",
    "tag_column",
    "sentence_column",
    "sep",
    "partly_tagged",
)
_CRF_PATIENCE_MINUTES = 30


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skseq: error: {message} (see skseq --help)\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="skseq",
        description="Compare an HMM tagger with a most-frequent-tag baseline and a CRF.",
        epilog="Exit status: 0 on success, 1 for unusable input, 2 for a wrong command line.",
    )
    add = parser.add_argument
    add("train", nargs="?", metavar="TRAIN", help="a tagged file; by default, a built-in sample")
    add("test", nargs="?", metavar="TEST", help="a file to test on, in place of cross-validation")
    add("--version", action="version", version=f"skseq {skseq.__version__}")
    add("--sample", choices=["es", "en"], help="the built-in sample to use (default: es)")

    add = parser.add_argument_group("reading").add_argument
    add("--format", choices=list(FORMATS), help="by default, told from the file")
    add("--encoding", help="such as latin-1 (default: utf-8)")
    add("--tag", choices=["upos", "xpos", "upos+feats"], help="for CoNLL-U (default: upos)")
    add(
        "--token-column",
        type=_columns,
        metavar="COLUMNS",
        help="a number from 0, a heading's name or a JSON key; 0,1 adds a column to each word "
        "(default: by the heading, or the first)",
    )
    add(
        "--tag-column",
        type=_column,
        metavar="COLUMN",
        help="(default: by the heading, or the last)",
    )
    add("--sentence-column", type=_columns, metavar="COLUMNS", help="a table's sentence ids")
    add("--partly-tagged", action="store_true", default=None, help="the tag _ means no tag")
    add("--sep", help="what joins a word to its tag in word/tag files (default: /)")

    add = parser.add_argument_group("comparing").add_argument
    add(
        "--taggers",
        type=_names,
        metavar="NAMES",
        help="some of baseline,hmm,crf (default: all, but the CRF only if it should take under "
        f"{_CRF_PATIENCE_MINUTES} minutes)",
    )
    add("--cv", type=int, metavar="N", help="the number of folds (default: 5)")
    add("--scoring", type=_names, metavar="NAMES", help="more scores, such as f1_macro")
    add("--jobs", type=int, metavar="N", help="fits to run at once; -1 for one on each core")
    add("--output", choices=["text", "markdown", "latex", "html"], default="text")
    add("--quiet", action="store_true", help="show no summary of the file and no progress")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _column(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[-+]?\d+", text) else text


def _columns(text: str) -> tuple[int | str, ...]:
    return tuple(map(_column, _names(text)))


def _with_flags(error: ValueError) -> str:
    """The readers name their options as Python spells them; add the command's spelling."""
    named = [name for name in _READER_OPTIONS if "_" in name and name in str(error)]
    flags = ", ".join(f"--{name.replace('_', '-')}" for name in named)
    return f"{error} (On the command line: {flags}.)" if named else str(error)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    options = {name: getattr(args, name) for name in _READER_OPTIONS}
    args.reading = {name: value for name, value in options.items() if value is not None}
    if args.train is None and args.reading:
        parser.error(f"--{next(iter(args.reading)).replace('_', '-')} needs a file to read")
    if args.train is not None and args.sample:
        parser.error("give either a file or --sample")
    if args.cv is not None and (args.cv < 2 or args.test is not None):
        parser.error("--cv takes 2 or more folds, and no TEST file")
    if not set(args.taggers or ()) <= set(_TAGGERS):
        parser.error(f"--taggers takes some of {','.join(_TAGGERS)}")
    if args.jobs == 0:
        parser.error("--jobs cannot be 0")
    return args


def _say(message: Any) -> None:
    print("skseq:", *str(message).splitlines(), file=sys.stderr)


def _affordable_taggers(y: list[list[str]], n_passes: int) -> list[str]:
    """All the taggers, unless the CRF would take too long to fit on the data that many times."""
    n_tokens, n_tags = sum(map(len, y)), len(set(chain.from_iterable(y)))
    # CRFsuite's 100 iterations each visit every pair of tags at every token.
    minutes = n_passes * n_tokens * (1e-4 + 2e-7 * n_tags**2) / 60
    if minutes <= _CRF_PATIENCE_MINUTES:
        return list(_TAGGERS)
    duration = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.0f} hours"
    _say(
        f"leaving out the CRF, which would take roughly {duration} on {n_tokens:,} tokens with "
        f"{n_tags:,} tags. To run it anyway, give --taggers baseline,hmm,crf."
    )
    return ["baseline", "hmm"]


def _read(args: argparse.Namespace, n_folds: int) -> tuple[Any, Any, Any]:
    """Return ``X``, ``y`` and any test pair, and say what the tags turned out to be."""
    if args.train is None:
        _say("using the built-in sample, which is small and model-labelled. See skseq --help.")
        X, y = skseq.datasets.load_sample(args.sample or "es")
        return X, y, None
    X, y = skseq.datasets.read_file(args.train, **args.reading)
    test = None if args.test is None else skseq.datasets.read_file(args.test, **args.reading)
    tags = Counter(tag for tag in chain.from_iterable(y) if tag is not None)
    if test is None and len(X) < n_folds:
        raise ValueError(
            f"{args.train} has too few sentences ({len(X)}) for {n_folds} folds. Check that blank "
            "lines end the sentences of a column file, or give a TEST file or a smaller --cv."
        )
    if test is not None and tags.keys().isdisjoint(chain.from_iterable(test[1])):
        raise ValueError(
            f"{args.train} and {args.test} have no tag in common. Give files with the same tag "
            "set, in the same column."
        )
    if not args.quiet:
        commonest = ", ".join(repr(tag) for tag, _ in tags.most_common(3))
        _say(
            f"{args.train} has {len(X):,} sentences, {sum(map(len, X)):,} tokens and {len(tags):,} "
            f"tags, most often {commonest}."
        )
    return X, y, test


def _compare(args: argparse.Namespace) -> str:
    n_folds = args.cv or 5
    X, y, test = _read(args, n_folds)
    names = args.taggers or _affordable_taggers(y, 1 if test else n_folds - 1)
    result = skseq.compare(
        {name: getattr(skseq, _TAGGERS[name])() for name in names},
        X,
        y,
        test=test,
        cv=n_folds,
        scoring=args.scoring,
        n_jobs=args.jobs,
        verbose=-args.quiet,
    )
    return getattr(result, f"to_{args.output}")()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = _parse(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            print(_compare(args))
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except ValueError as error:
        _say(f"error: {_with_flags(error)}")
        return 1
    except MemoryError:
        _say("error: out of memory. Give a smaller file, fewer --jobs or fewer --taggers.")
        return 1
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
