"""``skseq mix``: merge language models into one, and cut it to a size."""

from argparse import Namespace
from typing import Any

from skseq._command.inputs import check_output, opened, words_request
from skseq._command.main import say, working
from skseq._command.models import Model, load_estimator, write_estimator
from skseq._io.files import format_suffix
from skseq._ngram.ensemble.mixture import LanguageModelMixture
from skseq._ngram.estimator import NGramLanguageModel
from skseq._ngram.querying.rounding import MAX_BITS, MIN_BITS
from skseq._validation import check_number
from skseq.datasets._lines import lines_of
from skseq.datasets._records import Sentences


def mix(args: Namespace) -> None:
    check_output(args.output, [*args.models, *filter(None, [args.dev])])
    if args.bits is not None:
        check_number("--bits", args.bits, MIN_BITS, MAX_BITS, integer=True)
    with working("reading the models", args.quiet):
        members = [_member(path) for path in args.models]
    model, weights = members[0], args.weights or [1 / len(members)] * len(members)
    if len(members) > 1:
        model = LanguageModelMixture(members, weights=weights).fit([])
    dev = None if args.dev is None else _sentences(model, args)
    if len(members) > 1:
        if dev is not None:
            model.set_params(weights=None).fit(dev)
        shares = (f"{weight:.4g} for {path}" for weight, path in zip(model.weights_, args.models))
        say(f"the weights are {', '.join(shares)}.", args.quiet)

    with working("merging and shrinking", args.quiet):
        result = model.merge() if isinstance(model, LanguageModelMixture) else model
        # Even with nothing to drop, shrink lists the suffixes that KenLM needs.
        if args.max_ngrams is not None or args.bits or format_suffix(args.output) == ".arpa":
            result = result.shrink(args.max_ngrams, bits=args.bits)
    write_estimator(result, args)
    counts = ", ".join(f"{n:,}" for n in result.n_ngrams_)
    note = f"a language model of order {result.order} with {counts} n-grams"
    say(f"wrote {args.output}, {note}.", args.quiet)
    if dev is not None and not args.quiet:
        before, after = model.perplexity(dev), result.perplexity(dev)
        say(f"its perplexity on {args.dev} is {after:.2f}, from {before:.2f} before these steps.")


def _member(path: str) -> Any:
    model = load_estimator(path, mmap_mode="r")
    if not isinstance(model, NGramLanguageModel | LanguageModelMixture):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, which cannot be written as an n-gram model. "
            "Give an ARPA file, or a model from skseq train --model lm."
        )
    if getattr(model, "cache", False):
        raise ValueError(f"{path} has a cache, which no n-gram model can hold. Give its members.")
    return model


def _sentences(model: Any, args: Namespace) -> Sentences:
    """The text of ``--dev``, split as ``skseq score`` would split it."""
    with opened(args.dev, words_request(args), args) as contents:
        lines = lines_of("".join(contents.sentence_lines()))
    if not lines:
        raise contents.file.empty_error()
    return Model.of(model).split(lines)
