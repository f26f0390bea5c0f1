"""``skseq train``: from files to a saved tagger or language model."""

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import Any

import skseq
from skseq._command.batches import sentence_lines, word_batches
from skseq._command.compare import summary
from skseq._command.console import say, working
from skseq._command.models import new_tagger
from skseq._command.source import Source, find_format, is_same_file, opened
from skseq._command.spelling import composed, composed_rows
from skseq._command.splitting import split_line
from skseq._io.files import check_writable, format_suffix
from skseq.datasets import read_file, read_paragraphs
from skseq.datasets._formats import format_of
from skseq.datasets._text_file import Sentences

_CORPUS_SUFFIXES = (".conllu", ".conll", ".tagged", ".csv", ".tsv", ".jsonl", ".txt")


def run(args: Namespace) -> None:
    _check_paths(args)
    if args.model == "lm":
        model, note = _language_model(args)
    else:
        model, note = _tagger(args)
    with working(f"writing {args.output}", args.quiet):
        if format_suffix(args.output) == ".arpa":
            model.to_arpa(args.output)
        else:
            skseq.save(model, args.output)
    say(f"wrote {args.output}, {note}.", args.quiet)


def _check_paths(args: Namespace) -> None:
    """Refuse now what would otherwise fail, or do harm, after all the training."""
    output, suffix = os.path.expanduser(args.output), format_suffix(args.output)
    for path in [*args.files, *args.unlabeled]:
        if is_same_file(path, output):
            raise ValueError(f"{args.output} is also an input. Give -o another name.")
        if path != "-":
            os.stat(os.path.expanduser(path))
    if suffix in _CORPUS_SUFFIXES and os.path.isfile(output):  # As after `-o *.conllu`.
        raise ValueError(f"{args.output} is named like a corpus. Give -o the name of the model.")
    if suffix == ".arpa" and args.model != "lm":
        raise ValueError("Only a language model can be ARPA. Give --model lm, or another name.")
    check_writable(output)


def _language_model(args: Namespace) -> tuple[Any, str]:
    model = skseq.NGramLanguageModel(prune=args.prune)
    if args.order is not None:
        model.set_params(order=args.order)
    text = Source(", ".join(args.files), _lines(args))
    with working("training", args.quiet):
        model.fit_files(text)
    counts = ", ".join(f"{n:,}" for n in model.n_ngrams_)
    return model, f"a language model of order {model.order} with {counts} n-grams"


def _lines(args: Namespace) -> Iterator[str]:
    """The text of all the files, with one sentence a line."""
    for path in args.files:
        with opened(path, args) as source:
            yield from map(composed, sentence_lines(source, args))


def _tagger(args: Namespace) -> tuple[Any, str]:
    tagger = new_tagger(args.model)
    if args.order is not None:
        tagger.set_params(order=args.order)
    files = [_read_tagged(path, args) for path in args.files]
    untagged = [_read_unlabeled(path, args) for path in args.unlabeled]
    if all(has_text for has_text, _, _ in files):
        model = skseq.TextTagger(tagger)
        X = [text for _, texts, _ in files for text in texts]
        y = [sentences for _, _, paragraphs in files for sentences in paragraphs]
        unlabeled: list[Any] = [text for content in untagged for text in _as_texts(content)]
        tags = {word.tag for sentences in y for words in sentences for word in words}
        if any(composed(tag) != tag for tag in tags):
            y = [[[w._replace(tag=composed(w.tag)) for w in s] for s in p] for p in y]
        note = "a tagger for raw text"
    else:
        pairs = [_sentences(y) if has_text else (X, y) for has_text, X, y in files]
        model, (X, y) = tagger, (composed_rows([*chain(*side)]) for side in zip(*pairs))
        known = set(chain.from_iterable(X))
        unlabeled = [words for content in untagged for words in _as_sentences(content, known)]
        note = "a tagger that reads one sentence a line, as only CoNLL-U tells of spacing"
    with working("training", args.quiet):
        return model.fit(X + unlabeled, y + [None] * len(unlabeled)), note


def _read_tagged(path: str, args: Namespace) -> tuple[bool, list[Any], list[Any]]:
    """Whether the file gives running text, and then its texts and words, or its tokens and tags."""
    with opened(path, args) as source:
        format = args.format or format_of(source.start, args.reading)
        has_text = format == "conllu" and args.reading.keys() <= {"tag", "partly_tagged"}
        file: Any = source
        X: list[Any]
        if has_text:
            X, y = read_paragraphs(file, **args.reading)
        else:
            X, y = read_file(file, format, **args.reading)
    say(summary(source.name, _sentences(y)[1] if has_text else y), args.quiet)
    return has_text, X, y


def _sentences(paragraphs: list[Any]) -> tuple[Sentences, Sentences]:
    sentences = list(chain.from_iterable(paragraphs))
    return [[w.form for w in s] for s in sentences], [[w.tag for w in s] for s in sentences]


def _read_unlabeled(path: str, args: Namespace) -> str | Sentences:
    """The text of a plain file, or the words of a tagged one."""
    # The reading options describe the tagged files, not this one.
    args = Namespace(**vars(args) | {"format": None, "reading": {}})
    with opened(path, args) as source:
        format = find_format(source, args)
        if format != "text":
            return composed_rows(list(chain.from_iterable(word_batches(source, format, args))))
        text = composed("".join(source))
    if not text.strip():
        raise source.start.empty_error()
    return text


def _as_texts(content: str | Sentences) -> list[str]:
    return [content] if isinstance(content, str) else list(map(" ".join, content))


def _as_sentences(content: str | Sentences, known: set[Any]) -> Sentences:
    if not isinstance(content, str):
        return content
    return [split_line(line, known)[0] for line in content.split("\n") if line.strip()]
