"""``skseq score``: a tagger's report, or the perplexity of each line."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import chain
from sys import intern
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from skseq._command.batches import sentence_lines, tagged_batches
from skseq._command.console import say, write
from skseq._command.models import Model, column_for
from skseq._command.options import PLAIN_FORMATS
from skseq._command.source import Source, opened
from skseq._command.spelling import composed, composed_rows
from skseq._corpus import read_corpus
from skseq._io.files import BLOCK_SIZE
from skseq._ngram.base import LanguageModel
from skseq._ngram.markers import UNK
from skseq._ngram.querying.trie import MAX_ORDER
from skseq.datasets import read_paragraphs
from skseq.datasets._formats import format_of
from skseq.metrics import tagging_report


def run(args: Namespace) -> None:
    model = Model.load(args.model)
    if not (model.is_tagger or isinstance(model.last, LanguageModel)):
        raise ValueError(
            f"{args.model} holds a {type(model.last).__name__}, which is neither a tagger nor a "
            "language model. Use it from Python, with skseq.load."
        )
    if args.from_text and model.text_tagger is None:
        raise ValueError("--from-text needs a tagger that was trained on CoNLL-U. Leave it out.")
    with opened(args.file, args, writes_as_it_reads=not model.is_tagger) as source:
        if model.is_tagger:
            report = _report(model, source, args)
        else:
            log_prob, n_events, n_unknown = _score_lines(model, sentence_lines(source, args))
    if model.is_tagger:
        write(report + "\n")
    elif n_events:
        total = _perplexities(log_prob, n_events)
        counted = f"{n_events:,.0f} tokens and line ends, of which {n_unknown:,.0f} unknown"
        say(f"perplexity {total:.2f} over {counted}.", args.quiet)


def _report(model: Model, source: Source, args: Namespace) -> str:
    if args.format in PLAIN_FORMATS:
        raise ValueError("Plain text has no tags to score by. To tag it, use skseq tag.")
    format, options = args.format or format_of(source.start, args.reading), args.reading
    if format == "conllu" and not options.keys() - {"partly_tagged"}:
        options = options | {"tag": _column_with(model.tags, source)}
    if args.from_text:
        if format != "conllu" or options.keys() - {"tag", "partly_tagged"}:
            raise ValueError("--from-text needs CoNLL-U, and no column option but --tag.")
        texts, y = read_paragraphs(source, **options)  # type: ignore[arg-type]
        f1 = model.text_tagger.score(texts, y)
        return f"F1 of the words with the right span and tag: {100 * f1:.2f}"

    y_true, y_pred = [], []
    for _, X, y in tagged_batches(source, format, options):
        y_true += composed_rows(_as_text(y))
        y_pred += composed_rows(_as_text(model.predict(X)))
    if set(map(composed, model.tags)).isdisjoint(chain.from_iterable(y_true)):
        raise ValueError(
            f"{args.model} and {source.name} have no tag in common. Choose the column with the "
            f"model's tags, such as {min(model.tags)!r}, with --tag or --tag-column."
        )
    return tagging_report(y_true, y_pred).to_text()


def _as_text(y: Any) -> list[list[str | None]]:
    """A model may have the tag 3, which a file spells "3". Equal tags share one string."""
    return [[None if tag is None else intern(str(tag)) for tag in tags] for tags in y]


def _column_with(tags: set[str], source: Source) -> str:
    """The column of CoNLL-U in whose first rows most of these tags are found."""
    rows = [row.split("\t") for row in source.start.head if row.count("\t") == 9]
    found = {
        "upos": sum(row[3] in tags for row in rows),
        "xpos": sum(row[4] in tags for row in rows),
        "upos+feats": sum(f"{row[3]}|{row[5]}".removesuffix("|_") in tags for row in rows),
    }
    usual = column_for(tags)
    if usual in found and found[usual] >= max(found.values()) / 2:
        return usual
    return max(found, key=found.__getitem__)


def _score_lines(model: Model, blocks: Iterator[str]) -> np.ndarray:
    """Write each line after its perplexity, and return the sums of `_line_scores`."""
    totals = np.zeros(3)
    for block in blocks:
        if not block.endswith("\n"):
            line_totals, block = _score_long_line(model, block, blocks)
            totals += line_totals
        if lines := block.split("\n")[:-1]:
            scores = _line_scores(model, lines)
            values = _perplexities(*scores[:2]).tolist()
            write("".join(f"{value:.4f}\t{line}\n" for value, line in zip(values, lines)))
            totals += scores.sum(axis=1)
    return totals


def _line_scores(model: Model, lines: list[str]) -> np.ndarray:
    """Three rows: each line's log probability, number of events and number of unknown words."""
    X = model.prepared(model.split(lines) if model.tokenizer else model.last._split_lines(lines))
    # A cache carries words from one sentence to the next, but a line must stand on its own.
    groups = [[tokens] for tokens in X] if getattr(model.last, "cache", False) else [X]
    scores = map(model.last._sentence_scores, groups)
    return np.hstack([[part.log_probs, part.n_tokens + 1, part.n_unknown] for part in scores])


def _score_long_line(model: Model, part: str, blocks: Iterator[str]) -> tuple[np.ndarray, str]:
    """Score and write a line that comes in parts. Also return the lines after it in its block."""
    totals, context = np.zeros(3), list[Any]()
    # The perplexity is written first, so the line has to wait, and it may not fit in memory.
    with TemporaryFile("w+", encoding="utf-8", newline="") as line:
        for block in chain([part], blocks):
            part, end, rest = block.partition("\n")
            line.write(part + end)
            split = model.split if model.tokenizer else model.last._split_lines
            [words] = model.prepared(split([part]))
            tokens = [*context, *words]
            log_probs = model.last.token_log_probs([tokens])[0][len(context) : None if end else -1]
            ids = model.last._vocabulary.encode(read_corpus([words])).stream
            totals += log_probs.sum(), len(log_probs), (ids == UNK).sum()
            context = tokens[-MAX_ORDER:]
            if end:
                break
        write(f"{_perplexities(*totals[:2]):.4f}\t")
        line.seek(0)
        for text in iter(partial(line.read, BLOCK_SIZE), ""):
            write(text)
    return totals, rest


def _perplexities(log_probs: Any, n_events: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(-log_probs / n_events)
