"""The command line of each subcommand."""

import os
import re
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from typing import NoReturn

import skseq
from skseq._io.formats import FORMATS, PLAIN_FORMATS

READER_OPTIONS = ("tag", "token_column", "tag_column", "sentence_column", "sep", "partly_tagged")
TAGGERS = ("baseline", "hmm", "crf", "crfsuite", "vote")
_TAGS = ["upos", "xpos", "upos+feats"]
_ALL_FORMATS = [*FORMATS, *PLAIN_FORMATS]
_MODEL, _OR_INPUT = "from skseq train or skseq.save", "(default: standard input)"
_STATUS = "Exit status: 0 on success, 1 for unusable input, 2 for a wrong command line."


class _Parser(ArgumentParser):
    hint = ""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skseq: error: {message} (see {self.prog} --help){self.hint}\n")


def parse(argv: list[str]) -> Namespace:
    """The options, the ``command`` that they are for, and in ``reading`` those for a reader."""
    parsers = {"train": _train, "tag": _tag, "score": _score, "mix": _mix, "compile": _compile}
    command = argv[0] if argv and argv[0] in parsers else "compare"
    is_a_file_too = command != "compare" and os.path.isfile(command)
    if command == "train" and is_a_file_too and not any(re.match("-o|--?h", a) for a in argv):
        command = "compare"  # As in `skseq train test`.
    parser = _compare() if command == "compare" else parsers[command]()
    if is_a_file_too and command != "compare":
        parser.hint = f". To compare taggers on the file named {command}, write ./{command}"
    parser.add_argument("--quiet", action="store_true", help="show no notes and no progress")

    args = parser.parse_intermixed_args(argv if command == "compare" else argv[1:])
    args.command = command
    options = {name: getattr(args, name, None) for name in READER_OPTIONS}
    args.reading = {name: value for name, value in options.items() if value is not None}
    for mistake in _mistakes(args):
        parser.error(mistake)
    return args


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _compare() -> _Parser:
    parser = _Parser(
        prog="skseq",
        description="Compare taggers on a tagged file. Other jobs have a subcommand, each with its "
        "own --help: 'skseq train' makes a model, 'skseq tag' tags text, 'skseq score' tests a "
        "tagger or gives perplexities, 'skseq mix' merges and shrinks language models, and "
        "'skseq compile' prepares a container image.",
        epilog=_STATUS,
    )
    add = parser.add_argument
    add("train", nargs="?", metavar="TRAIN", help="a tagged file; by default, a built-in sample")
    add("test", nargs="?", metavar="TEST", help="a file to test on, in place of cross-validation")
    add("--version", action="version", version=f"skseq {skseq.__version__}")
    add("--sample", choices=["es", "en"], help="the built-in sample to use (default: es)")
    _add_reading(parser, [*FORMATS], _TAGS, "the column of CoNLL-U to read (default: upos)")

    add = parser.add_argument_group("comparing").add_argument
    some = f"some of {','.join(TAGGERS)} (default: the first three)"
    add("--taggers", type=_names, metavar="NAMES", help=some)
    add("--cv", type=int, metavar="N", help="the number of folds (default: 5)")
    add("--scoring", type=_names, metavar="NAMES", help="more scores, such as f1_macro")
    add("--jobs", type=int, metavar="N", help="fits to run at once; -1 for one on each core")
    add("--output", choices=["text", "markdown", "latex", "html"], default="text")
    return parser


def _train() -> _Parser:
    parser = _subcommand("train", "Train a tagger on tagged files, or a language model on text.")
    add = parser.add_argument
    add("files", nargs="*", default=["-"], metavar="FILE", help=_OR_INPUT)
    output = "the file to write. A language model named .arpa or .arpa.gz is written as ARPA"
    add("-o", dest="output", required=True, metavar="MODEL", help=output)
    add("--model", choices=[*TAGGERS, "lm"], default="hmm", help="(default: hmm)")
    add("--order", type=int, metavar="N", help="for lm (default: 3) and hmm (default: 2)")
    prune = "for lm: drop n-grams seen this often or less, from the unigram upward, as in 0,0,1"
    add("--prune", type=counts, metavar="COUNTS", help=prune)
    add("--min-count", type=int, metavar="N", help="for lm: rarer words become <unk> (default: 1)")
    memory = "for lm: build on disk, with this much memory for each job, such as 500M or 4G"
    add("--memory", metavar="SIZE", help=f"{memory}; a large text is built so anyway, with 1G")
    add("--jobs", type=int, metavar="N", help="for lm: workers on disk; -1 for one on each core")
    unlabeled = "text without tags for a tagger to learn from as well; may be given again"
    add("--unlabeled", action="append", default=[], metavar="FILE", help=unlabeled)
    add("--unlabeled-format", choices=_ALL_FORMATS, help="as --format, for those files")
    _add_reading(parser, _ALL_FORMATS, _TAGS, "the column of CoNLL-U to learn (default: upos)")
    return parser


def _tag() -> _Parser:
    parser = _subcommand("tag", "Tag raw text, JSON documents or the tokens of tagged files.")
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("files", nargs="*", default=["-"], metavar="PATH", help=f"files or folders {_OR_INPUT}")
    output = "(default: jsonl for JSON documents, else conllu); a table has a row for each word"
    add("--output", choices=["conllu", "table", "jsonl"], help=output)
    add("--keep-annotation", action="store_true", help="copy the other columns of CoNLL-U")
    add("--placeholder-tree", action="store_true", help="add trees, for the CoNLL 2018 scorer")
    tag_help = "the column of CoNLL-U to write (default: the one that suits the model's tags)"
    _add_reading(parser, _ALL_FORMATS, [*_TAGS, "misc"], tag_help)
    return parser


def _score() -> _Parser:
    parser = _subcommand(
        "score",
        "Report how well a tagger does on a tagged file. With a language model, write each "
        "line's perplexity, a tab and the line, or add a perplexity to each JSON document.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("file", nargs="?", default="-", metavar="FILE", help=_OR_INPUT)
    from_text = "have the tagger find the words in the text of CoNLL-U, and give the F1 alone"
    add("--from-text", action="store_true", help=from_text)
    tag_help = "the column of CoNLL-U to read (default: the one that holds the model's tags)"
    _add_reading(parser, _ALL_FORMATS, _TAGS, tag_help)
    return parser


def _mix() -> _Parser:
    parser = _subcommand(
        "mix",
        "Merge language models into one, and cut it to a size. One model is only cut or converted.",
    )
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help=f"ARPA files, or models {_MODEL}")
    output = "the file to write. One named .arpa or .arpa.gz is written as ARPA"
    add("-o", dest="output", required=True, metavar="OUT", help=output)
    either = parser.add_mutually_exclusive_group().add_argument
    either("--dev", metavar="FILE", help="text that no model has seen, to learn the weights on")
    shares = "one for each model, summing to 1, as in 0.7,0.3 (default: equal)"
    either("--weights", type=weights, metavar="W", help=shares)
    add("--max-ngrams", type=int, metavar="N", help="the most n-grams to keep, over all orders")
    add("--bits", type=int, metavar="B", help="round each value to this many bits, such as 8")
    _add_reading(parser, _ALL_FORMATS, _TAGS, SUPPRESS)
    return parser


def _compile() -> _Parser:
    return _subcommand(
        "compile",
        "Compile and store the machine code that the models need with default settings, so that "
        "no later run waits for it. NUMBA_CACHE_DIR says where to store it.",
    )


def _mistakes(args: Namespace) -> Iterator[str]:
    """Yield what is wrong with options that are each valid on their own."""
    if getattr(args, "format", None) in PLAIN_FORMATS and args.reading.keys() - {"tag"}:
        yield f"{flag(list(args.reading)[-1])} is not for --format {args.format}"
    if [*getattr(args, "files", []), *getattr(args, "unlabeled", [])].count("-") > 1:
        yield "standard input can be read only once"
    if getattr(args, "jobs", None) == 0:
        yield "--jobs cannot be 0"
    if args.command in ("train", "mix") and args.output in ("-", ""):
        yield "-o takes the name of a file"
    if args.command == "compare":
        given = [name for name in ("format", "encoding") if getattr(args, name)] + [*args.reading]
        if args.train is None and given:
            yield f"{flag(given[0])} needs a file to read"
        if args.train is not None and args.sample:
            yield "give either a file or --sample"
        if args.cv is not None and (args.cv < 2 or args.test is not None):
            yield "--cv takes 2 or more folds, and no TEST file"
        if not set(args.taggers or ()) <= set(TAGGERS):
            yield f"--taggers takes some of {','.join(TAGGERS)}"
    elif args.command == "train":
        if args.order is not None and args.model not in ("hmm", "lm"):
            yield "--order is for --model hmm or lm"
        if args.model == "lm" and args.unlabeled:
            yield "--unlabeled is for taggers. Give a language model all its text as FILE"
        if args.unlabeled_format and not args.unlabeled:
            yield "--unlabeled-format needs --unlabeled"
        if args.model != "lm" and (args.prune or args.format in PLAIN_FORMATS):
            yield f"{'--prune' if args.prune else '--format ' + args.format} is for --model lm"
        for name in "min_count", "memory", "jobs":
            if args.model != "lm" and getattr(args, name) is not None:
                yield f"{flag(name)} is for --model lm"
    elif args.command == "mix":
        if args.weights is not None and len(args.weights) != len(args.models):
            yield f"--weights takes one number for each MODEL, so {len(args.models)} here"
        if args.weights and not (min(args.weights) >= 0 and abs(sum(args.weights) - 1) < 1e-6):
            yield "--weights must not be negative, and must sum to 1"
        if args.max_ngrams is not None and args.max_ngrams < 1:
            yield "--max-ngrams takes a positive number"
    elif args.command == "tag" and args.output not in (None, "conllu"):
        for name in filter(vars(args).get, ["tag", "keep_annotation", "placeholder_tree"]):
            yield f"{flag(name)} is for --output conllu"


def _subcommand(name: str, description: str) -> _Parser:
    return _Parser(prog=f"skseq {name}", description=description, epilog=_STATUS)


def _add_reading(parser: _Parser, formats: list[str], tags: list[str], tag_help: str) -> None:
    add = parser.add_argument_group("files").add_argument
    add("--format", choices=formats, help="by default, told from the file")
    add("--encoding", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--tag", choices=tags, help=tag_help)
    tokens = "a number from 0, a heading's name or a JSON key; 0,1 adds a column to each word"
    tokens += " (default: by the heading, or the first)"
    add("--token-column", type=_columns, metavar="COLUMNS", help=tokens)
    add("--tag-column", type=_column, metavar="COLUMN", help="(default: by the heading, or last)")
    add("--sentence-column", type=_columns, metavar="COLUMNS", help="a table's sentence ids")
    add("--partly-tagged", action="store_true", default=None, help="the tag _ means no tag")
    add("--sep", help="what joins a word to its tag in word/tag files (default: /)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def counts(text: str) -> list[int]:
    return list(map(int, text.replace(",", " ").split()))


def weights(text: str) -> list[float]:
    return list(map(float, text.replace(",", " ").split()))


def _column(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[-+]?\d+", text) else text


def _columns(text: str) -> tuple[int | str, ...]:
    return tuple(map(_column, _names(text)))
