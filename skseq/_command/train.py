"""``skseq train`` saves a model, and ``skseq`` with no subcommand compares several taggers."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import skseq
from skseq._command.inputs import check_output, composed, composed_excerpt, opened, words_request
from skseq._command.main import say, working, write
from skseq._command.models import new_tagger, split_off_marks, write_estimator
from skseq._corpus import gc_paused
from skseq._io.files import format_suffix
from skseq.datasets import load_sample
from skseq.datasets._conllu import in_paragraphs
from skseq.datasets._readers import as_pair
from skseq.datasets._records import Excerpt, Request, Sentences

_LARGE_TEXT = 32_000_000  # In memory, a 5-gram of so many characters takes about a gigabyte.


def compare(args: Namespace) -> None:
    n_folds = args.cv or 5
    if args.train is None:
        say("using the built-in sample, which is small and model-labelled. See skseq --help.")
        (X, y), test = load_sample(args.sample or "es"), None
    else:
        X, y = as_pair(_read(args.train, "tags", args))
        test = None if args.test is None else as_pair(_read(args.test, "tags", args))
        _check_comparable(y, test, n_folds, args)
        say(_summary(args.train, y), args.quiet)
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


def train(args: Namespace) -> None:
    _check_paths(args)
    note = _language_model(args) if args.model == "lm" else _tagger(args)
    say(f"wrote {args.output}, {note}.", args.quiet)


def _read(path: str, wants: Any, args: Namespace) -> list[Excerpt]:
    """A tagged file, composed. If its text is wanted and it has one, it is a single excerpt."""
    request = Request(wants, args.format, args.reading)
    with opened(path, request, args) as contents, gc_paused():
        whole = [in_paragraphs(*contents)] if contents.layout.has_text else contents.excerpts
        return list(map(composed_excerpt, whole))


def _count_tags(y: Any) -> Counter[Any]:
    counts = Counter(chain.from_iterable(y))
    del counts[None]
    return counts


def _summary(name: str, y: Any) -> str:
    """What a file turned out to hold, from which the user sees if the right column was read."""
    tags = _count_tags(y)
    commonest = ", ".join(repr(tag) for tag, _ in tags.most_common(3))
    return (
        f"{'standard input' if name == '-' else name} has {len(y):,} sentences, "
        f"{sum(map(len, y)):,} tokens and {len(tags):,} tags, most often {commonest}."
    )


def _check_comparable(y: Any, test: Any, n_folds: int, args: Namespace) -> None:
    if test is None and len(y) < n_folds:
        raise ValueError(
            f"{args.train} has too few sentences ({len(y)}) for {n_folds} folds. Check that blank "
            "lines end the sentences of a column file, or give a TEST file or a smaller --cv."
        )
    if test is not None and _count_tags(y).keys().isdisjoint(chain.from_iterable(test[1])):
        raise ValueError(
            f"{args.train} and {args.test} have no tag in common. Give files with the same tag "
            "set, in the same column."
        )


def _default_taggers(y: Any) -> list[str]:
    from skseq._crf.training import MAX_TAGS  # Training another model need not load the CRF.

    if (n_tags := len(_count_tags(y))) <= MAX_TAGS:
        return ["baseline", "hmm", "crf"]
    say(f"leaving out the CRF, which takes up to {MAX_TAGS:,} tags, as there are {n_tags:,}.")
    return ["baseline", "hmm"]


def _check_paths(args: Namespace) -> None:
    """Refuse now what would otherwise fail, or do harm, after all the training."""
    check_output(args.output, [*args.files, *args.unlabeled])
    if format_suffix(args.output) == ".arpa" and args.model != "lm":
        raise ValueError("Only a language model can be ARPA. Give --model lm, or another name.")


def _language_model(args: Namespace) -> str:
    model = skseq.NGramLanguageModel(prune=args.prune, n_jobs=args.jobs, verbose=-args.quiet)
    given = {"order": args.order, "min_count": args.min_count}
    model.set_params(**{name: value for name, value in given.items() if value is not None})
    # All the files, whatever their format, pass for one that has a sentence on each line.
    blocks: Iterator[str] = map(composed, filter(None, _sentence_lines(args)))
    is_large = args.memory is not None
    if not is_large:
        is_large, blocks = _is_large(blocks)
    text: Any = SimpleNamespace(name=", ".join(args.files), read=lambda size: next(blocks, ""))
    if is_large:
        memory = "1G" if args.memory is None else args.memory
        model.fit_files(text, format="tokens", output=args.output, memory=memory)
    else:
        with working("training", args.quiet):
            model.fit_files(text, format="tokens")
        write_estimator(model, args)
    counts = ", ".join(f"{n:,}" for n in model.n_ngrams_)
    return f"a language model of order {model.order} with {counts} n-grams"


def _is_large(blocks: Iterator[str]) -> tuple[bool, Iterator[str]]:
    """Read enough to tell, as a pipe or a compressed file has no size. Returns the text again."""
    opening, n_characters = [], 0
    for block in blocks:
        opening.append(block)
        n_characters += len(block)
        if n_characters > _LARGE_TEXT:
            break
    return n_characters > _LARGE_TEXT, chain(iter(opening), blocks)


def _sentence_lines(args: Namespace) -> Iterator[str]:
    for path in args.files:
        with opened(path, words_request(args), args) as contents:
            yield from contents.sentence_lines()


def _tagger(args: Namespace) -> str:
    model = new_tagger(args.model)
    if args.order is not None:
        model.set_params(order=args.order)
    excerpts: list[Excerpt] = []
    for path in args.files:
        excerpts += (of_file := _read(path, "text", args))
        say(_summary(path, as_pair(of_file)[1]), args.quiet)
    untagged = [_read_unlabeled(path, args) for path in args.unlabeled]

    X: list[Any]
    unlabeled: list[Any] = []
    if all(excerpt.spans for excerpt in excerpts):
        model, note = skseq.TextTagger(model), "a tagger for raw text"
        with gc_paused():
            X, y = (list(chain(*side)) for side in zip(*map(Excerpt.paragraphs, excerpts)))
        for content in untagged:
            unlabeled += [content] if isinstance(content, str) else map(" ".join, content)
    else:
        note = "a tagger that reads one sentence a line, as only CoNLL-U tells of spacing"
        X, y = as_pair(excerpts)
        for content in untagged:
            if isinstance(content, str):
                lines = filter(str.strip, content.split("\n"))
                content = split_off_marks(lines, known=set(chain.from_iterable(X))).X
            unlabeled += content
    with working("training", args.quiet):
        model.fit(X + unlabeled, y + [None] * len(unlabeled))
    write_estimator(model, args)
    return note


def _read_unlabeled(path: str, args: Namespace) -> str | Sentences:
    """The text of a plain file or of documents, or the words of a tagged file."""
    request, flag = Request("words", args.unlabeled_format), "--unlabeled-format"
    try:
        with opened(path, request, args, flag=flag) as contents:
            if contents.layout.tokens:
                excerpts = map(composed_excerpt, contents.excerpts)
                return [list(map(str, words)) for excerpt in excerpts for words in excerpt.X]
            text = composed("".join(contents.sentence_lines()))
    except ValueError as error:  # The other reading options describe the tagged files.
        error.add_note(f"(For --unlabeled, the options are {flag} and --encoding.)")
        raise
    if not text.strip():
        raise contents.file.empty_error()
    return text
