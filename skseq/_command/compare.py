"""``skseq`` with no subcommand: a table that compares taggers on a tagged file."""

from argparse import Namespace
from collections import Counter
from itertools import chain
from typing import Any

import skseq
from skseq._command.console import say, write
from skseq._command.models import new_tagger
from skseq._command.source import opened
from skseq._command.spelling import composed_rows
from skseq._crf.training import MAX_TAGS
from skseq.datasets import load_sample, read_file


def run(args: Namespace) -> None:
    n_folds = args.cv or 5
    X, y, test = _read(args, n_folds)
    result = skseq.compare(
        {name: new_tagger(name) for name in args.taggers or _default_taggers(y)},
        X,
        y,
        test=test,
        cv=n_folds,
        scoring=args.scoring,
        n_jobs=args.jobs,
        verbose=-args.quiet,
    )
    write(getattr(result, f"to_{args.output}")() + "\n")


def count_tags(y: Any) -> Counter[Any]:
    return Counter(tag for tag in chain.from_iterable(y) if tag is not None)


def summary(name: str, y: Any) -> str:
    """What a file turned out to hold, from which the user sees if the right column was read."""
    tags = count_tags(y)
    commonest = ", ".join(repr(tag) for tag, _ in tags.most_common(3))
    return (
        f"{name} has {len(y):,} sentences, {sum(map(len, y)):,} tokens and {len(tags):,} tags, "
        f"most often {commonest}."
    )


def _default_taggers(y: Any) -> list[str]:
    if (n_tags := len(count_tags(y))) <= MAX_TAGS:
        return ["baseline", "hmm", "crf"]
    say(f"leaving out the CRF, which takes up to {MAX_TAGS:,} tags, as there are {n_tags:,}.")
    return ["baseline", "hmm"]


def _read(args: Namespace, n_folds: int) -> tuple[Any, Any, Any]:
    """Return ``X``, ``y`` and any test pair."""
    if args.train is None:
        say("using the built-in sample, which is small and model-labelled. See skseq --help.")
        return *load_sample(args.sample or "es"), None
    X, y = _read_file(args.train, args)
    test = None if args.test is None else _read_file(args.test, args)
    if test is None and len(X) < n_folds:
        raise ValueError(
            f"{args.train} has too few sentences ({len(X)}) for {n_folds} folds. Check that blank "
            "lines end the sentences of a column file, or give a TEST file or a smaller --cv."
        )
    if test is not None and count_tags(y).keys().isdisjoint(chain.from_iterable(test[1])):
        raise ValueError(
            f"{args.train} and {args.test} have no tag in common. Give files with the same tag "
            "set, in the same column."
        )
    say(summary(args.train, y), args.quiet)
    return X, y, test


def _read_file(path: str, args: Namespace) -> tuple[Any, Any]:
    with opened(path, args) as source:
        X, y = read_file(source, args.format, **args.reading)  # type: ignore[arg-type]
    return composed_rows(X), composed_rows(y)
