"""``skseq score``: a tagger's report, or the perplexity of each line or document."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from skseq._command.inputs import composed, opened, words_request
from skseq._command.main import say, write
from skseq._command.models import Model
from skseq._corpus import read_corpus
from skseq._io.files import BLOCK_SIZE
from skseq._io.formats import PLAIN_FORMATS
from skseq._ngram.base import LanguageModel
from skseq._ngram.markers import UNK
from skseq._ngram.querying.trie import MAX_ORDER
from skseq.datasets._conllu import in_paragraphs
from skseq.datasets._layout import Contents
from skseq.datasets._lines import lines_of
from skseq.datasets._records import Excerpt, Request, row_offsets
from skseq.metrics import tagging_report


def score(args: Namespace) -> None:
    model = Model.load(args.model, mmap_mode="r")
    if not (model.is_tagger or isinstance(model.last, LanguageModel)):
        raise ValueError(
            f"{args.model} holds a {type(model.last).__name__}, which is neither a tagger nor a "
            "language model. Use it from Python, with skseq.load."
        )
    if args.from_text and model.text_tagger is None:
        raise ValueError("--from-text needs a tagger that was trained on CoNLL-U. Leave it out.")
    if model.is_tagger:
        write(_report(model, args) + "\n")
        return
    with opened(args.file, words_request(args), args, writes_as_it_reads=True) as contents:
        scorer = _score_documents if contents.layout.format == "documents" else _score_lines
        log_prob, n_events, n_unknown = sum(scorer(model, contents), np.zeros(3))
    if n_events:
        counted = f"{n_events:,.0f} tokens and line ends, of which {n_unknown:,.0f} unknown"
        say(f"perplexity {_perplexities(log_prob, n_events):.2f} over {counted}.", args.quiet)


def _report(model: Model, args: Namespace) -> str:
    if args.format in PLAIN_FORMATS:
        raise ValueError("Plain text has no tags to score by. To tag it, use skseq tag.")
    own_tags = {composed(tag): tag for tag in model.tags}

    @cache
    def spelled(tag: Any) -> str | None:
        """A model may have the tag 3, which a file spells "3", or spell an accent otherwise."""
        return None if tag is None else own_tags.get(text := composed(str(tag)), text)

    def respelled(excerpt: Excerpt) -> Excerpt:
        return excerpt.with_column("tag", map(spelled, excerpt.columns["tag"]))

    wants: Any = "text" if args.from_text else "tags"
    request = Request(wants, args.format, args.reading, model_tags=model.tags)
    y_true, y_pred = [], []
    with opened(args.file, request, args) as contents:
        if args.from_text:
            if not contents.layout.has_text:
                raise ValueError("--from-text needs CoNLL-U, and no column option but --tag.")
            f1 = model.text_tagger.score(*respelled(in_paragraphs(*contents)).paragraphs())
            return f"F1 of the words with the right span and tag: {100 * f1:.2f}"
        for excerpt in contents.excerpts:
            y_true += respelled(excerpt).y
            y_pred += [list(map(spelled, tags)) for tags in model.predict(excerpt.X)]
    if model.tags.isdisjoint(chain.from_iterable(y_true)):
        raise ValueError(
            f"{args.model} and {contents.file.name} have no tag in common. Choose the column with "
            f"the model's tags, such as {min(model.tags)!r}, with --tag or --tag-column."
        )
    return tagging_report(y_true, y_pred).to_text()


def _score_documents(model: Model, contents: Contents) -> Iterator[np.ndarray]:
    """Write each document with its perplexity, and yield sums of `_scores`."""
    for documents in contents.documents():
        lines = [lines_of(document.text) or [""] for document in documents]
        offsets = row_offsets(lines)
        scores = _scores(model, list(chain.from_iterable(lines)), offsets)
        sums = np.add.reduceat(scores, offsets[:-1], axis=1)
        # JSON has no infinity, and null would pass for a low perplexity.
        values = np.minimum(_perplexities(*sums[:2]), sys.float_info.max).tolist()
        write("".join(d.with_key("perplexity", round(v, 4)) for d, v in zip(documents, values)))
        yield sums.sum(axis=1)


def _score_lines(model: Model, contents: Contents) -> Iterator[np.ndarray]:
    """Write each line after its perplexity, and yield sums of `_scores`."""
    blocks = contents.sentence_lines()
    for block in blocks:
        if not block.endswith("\n"):
            sums, block = _score_long_line(model, block, blocks)
            yield sums
        if lines := block.split("\n")[:-1]:
            scores = _scores(model, lines, range(len(lines) + 1))
            values = _perplexities(*scores[:2]).tolist()
            write("".join(f"{value:.4f}\t{line}\n" for value, line in zip(values, lines)))
            yield scores.sum(axis=1)


def _scores(model: Model, lines: list[str], offsets: Any) -> np.ndarray:
    """Three rows: each line's log probability, number of events and number of unknown words.

    A cache carries words from one line to the next, but not past any of these ``offsets``.
    """
    X = model.prepared(model.split(lines))
    groups = [X[a:b] for a, b in pairwise(offsets)] if getattr(model.last, "cache", False) else [X]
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
            [words] = model.prepared(model.split([part]))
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
