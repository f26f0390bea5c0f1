"""Reading the ARPA files of any toolkit. Memory follows what a file holds, never its header."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from skseq._corpus import Corpus, Vocabulary, corpus_of
from skseq._io.files import name_of, open_binary, read_blocks
from skseq._native.jit import kernel
from skseq._ngram.arpa.writer import LOG_ZERO, with_spaces
from skseq._ngram.lines import split_lines
from skseq._ngram.markers import END, N_MARKERS, START, UNK, new_symbols
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.querying.trie import MAX_ORDER, NGramTrie
from skseq._ngram.training.builder import TrieBuilder
from skseq._ngram.vocabulary import ModelVocabulary

_MINUS, _POINT, _ZERO = b"-.0"
_KENLM_BINARY = b"mmap lm "  # What the files of KenLM's build_binary open with.
_COUNT = re.compile(r"ngram (\d{1,9}) ?= ?(\d{1,19})", re.ASCII)
# Rounding leaves some toolkits' log probabilities just over zero; SRILM's weights reach 99.999.
_MAX_LOG_PROB, _MAX_LOG_WEIGHT = 1e-3, 100


class _Malformed(Exception):
    """What is wrong, and on which line if that is known."""

    def __init__(self, problem: str, line: Any = None) -> None:
        super().__init__(f", line {line}: {problem}" if line else f": {problem}")


class _Lines(NamedTuple):
    """Non-blank lines: the index of each one's first field, its width and its number."""

    fields: Corpus
    firsts: np.ndarray
    widths: np.ndarray
    numbers: np.ndarray

    def field(self, index: int) -> str:
        return self.fields.spellings(np.array([index]))[:-1].decode(errors="replace")

    def text(self, i: int) -> str:
        """A line, as far as a heading or a message needs it."""
        return " ".join(self.field(self.firsts[i] + j) for j in range(min(self.widths[i], 40)))

    def check(self, is_good: np.ndarray, problem: str) -> None:
        if not is_good.all():
            i = int(np.argmin(is_good))
            raise _Malformed(f"{reprlib.repr(self.text(i))} {problem}", self.numbers[i])


class _Entries(NamedTuple):
    ngrams: np.ndarray
    probs: np.ndarray
    weights: np.ndarray


def read_arpa(source: Any, encoding: str) -> BackoffTables:
    try:
        return _tables(*_read_sections(_passages(source, encoding)))
    except (_Malformed, ValueError) as error:
        if _is_kenlm_binary(source):
            raise ValueError(
                f"{name_of(source)} is a KenLM binary file, which only KenLM can read. Give the "
                "ARPA file that build_binary made it from."
            ) from None
        if isinstance(error, _Malformed):
            raise ValueError(f"{name_of(source)}{error}") from None
        raise


def _is_kenlm_binary(source: Any) -> bool:
    """Look at a file's first bytes again. That is left until reading fails, as a pipe cannot."""
    with suppress(Exception):  # The first error is then the one to report.
        if hasattr(source, "read"):
            file = getattr(source, "buffer", source)
            file.seek(0)
            return bool(file.read(len(_KENLM_BINARY)) == _KENLM_BINARY)
        if Path(source).expanduser().is_file():
            with open_binary(source) as file:
                return bool(file.read(len(_KENLM_BINARY)) == _KENLM_BINARY)
    return False


def _passages(source: Any, encoding: str) -> Iterator[tuple[str, _Lines]]:
    """Each line that opens with a backslash, with its text; the runs between them, with none."""
    for first_number, text in read_blocks(source, encoding):
        fields = split_lines(text, " \t\r\n")
        filled = np.flatnonzero(np.diff(fields.offsets))
        columns = fields.offsets[filled], np.diff(fields.offsets)[filled], first_number + filled
        is_heading = fields.text[fields.starts[columns[0]]] == ord("\\")
        headings = np.flatnonzero(is_heading)
        for first, stop in pairwise(np.unique([0, *headings, *headings + 1, len(filled)])):
            lines = _Lines(fields, *(column[first:stop] for column in columns))
            yield lines.text(0) if is_heading[first] else "", lines


def _read_sections(passages: Iterator[tuple[str, _Lines]]) -> tuple[Vocabulary, list[_Entries]]:
    for heading, lines in passages:
        if heading == "\\data\\":
            break
        if lines.text(0).startswith(("iARPA", "qARPA")):
            raise _Malformed("this is IRSTLM's own format. Convert it with compile-lm --text=yes.")
    else:
        raise _Malformed(
            "there is no \\data\\ line, so this is no ARPA file. "
            "Give the text form of the model, or fit one on plain text with fit_files."
        )

    promised: list[int] = []
    symbols, sections = new_symbols(), list[list[_Entries]]()
    for heading, lines in passages:
        n = len(sections)
        if heading:
            _check_size(sections, promised, lines.numbers[0])
            expected = f"\\{n + 1}-grams:" if n < len(promised) else "\\end\\"
            lines.check(np.array([heading == expected]), f"stands where {expected} belongs.")
            if n == len(promised):
                return symbols, [_Entries(*map(np.concatenate, zip(*each))) for each in sections]
            sections.append([_Entries(np.empty((0, n + 1), np.uint32), np.empty(0), np.empty(0))])
        elif n:
            sections[-1].append(_read_entries(lines, n, symbols))
        else:
            _read_header(lines, promised)
    _check_size(sections, promised, None)
    raise _Malformed("there is no \\end\\ line. The file was cut short; copy or write it again.")


def _read_header(lines: _Lines, promised: list[int]) -> None:
    for i, number in enumerate(lines.numbers):
        match, n = _COUNT.fullmatch(lines.text(i)), len(promised) + 1
        if not match or int(match[1]) != n:
            found = reprlib.repr(lines.text(i))
            raise _Malformed(f"{found} stands where 'ngram {n}=<count>' belongs.", number)
        if n > MAX_ORDER:
            raise _Malformed(f"the order is over the limit of {MAX_ORDER}.", number)
        promised.append(int(match[2]))


def _check_size(sections: list[list[_Entries]], promised: list[int], line: Any) -> None:
    if not promised:
        raise _Malformed("\\data\\ must be followed by counts, such as 'ngram 1=100'.", line)
    if n := len(sections):
        found = sum(len(entries.probs) for entries in sections[-1])
        if found != promised[n - 1]:
            raise _Malformed(
                f"the header promises {promised[n - 1]:,} {n}-grams, but the file holds "
                f"{found:,}. It was cut short or edited: copy it again, or correct the header.",
                line,
            )


def _read_entries(lines: _Lines, n: int, symbols: Vocabulary) -> _Entries:
    has_weight = lines.widths == n + 2
    lines.check(
        has_weight | (lines.widths == n + 1),
        f"is no {n}-gram: that is a log probability, {n} word(s) and perhaps a back-off weight.",
    )
    log_probs, log_weights = _read_numbers(lines, lines.firsts), np.zeros(len(has_weight))
    log_weights[has_weight] = _read_numbers(lines, lines.firsts[has_weight] + n + 1)
    lines.check(log_probs <= _MAX_LOG_PROB, "must open with a log10 probability, such as -1.25.")
    lines.check(log_weights <= _MAX_LOG_WEIGHT, "must end in a log10 weight, such as -0.25.")

    if n == 1:
        ngrams = symbols.add(corpus_of(lines.fields.spellings(lines.firsts + 1)))[:, None]
    else:
        first, stop = lines.firsts[0], lines.firsts[-1] + lines.widths[-1]
        ids = symbols.lookup(lines.fields._replace(starts=lines.fields.starts[first : stop + 1]))
        ngrams = np.lib.stride_tricks.sliding_window_view(ids, n)[lines.firsts - first + 1]
        if ngrams.min() < 0:
            lines.check(ngrams.min(axis=1) >= 0, "has a word that is not among the 1-grams.")
    return _Entries(ngrams.view(np.uint32), _exp10(np.minimum(log_probs, 0)), _exp10(log_weights))


def _read_numbers(lines: _Lines, indices: np.ndarray) -> np.ndarray:
    """These fields as numbers, with NaN from the first that is none."""
    numbers = np.empty(len(indices))
    read_decimals(lines.fields.text, lines.fields.starts[indices], numbers)
    unusual = np.flatnonzero(np.isnan(numbers))  # Such as -1e-05 and -inf.
    for i, spelling in zip(unusual, lines.fields.spellings(indices[unusual]).split(b"\0")):
        try:
            numbers[i] = float(spelling)
        except ValueError:
            break
    return numbers


def _exp10(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs, -400) * np.log(10)) * (logs != LOG_ZERO)


def _tables(symbols: Vocabulary, sections: list[_Entries]) -> BackoffTables:
    if END not in sections[0].ngrams:
        raise _Malformed("there is no 1-gram </s>. Train the model with sentence boundaries.")
    if UNK not in sections[0].ngrams:
        symbols = _without_capital_unk(symbols, sections)
    if len(sections) == 2 and not len(sections[1].probs) and (sections[0].weights == 1).all():
        sections = sections[:1]  # A unigram model, as the writer pads it for KenLM.
    trie, nodes = trie_of(len(symbols), [section.ngrams for section in sections])
    probs, weights = np.full(len(trie.words), np.nan), np.ones(trie.n_histories)
    probs[: N_MARKERS + 1] = 0
    vocabulary = ModelVocabulary(with_spaces(symbols), is_open=UNK in sections[0].ngrams)
    for n, (section, places) in enumerate(zip(sections, nodes), 1):
        if (times := np.bincount(places, minlength=1)).max() > 1:
            words = symbols.tokens[section.ngrams[np.argmax(times[places])]]
            raise _Malformed(f"the {n}-gram {' '.join(words)!r} is listed twice. Remove one.")
        order_probs = probs[trie.nodes(n)]
        order_probs[places] = section.probs
        if n < trie.order:
            weights[trie.nodes(n)][places] = section.weights
        # Pruning can leave an n-gram without its history, which then has what backing off gives.
        if len(missing := np.flatnonzero(np.isnan(order_probs))):
            stream = trie.ngrams(n)[missing].ravel()
            shorter = BackoffTables(vocabulary, trie.truncate(n - 1), probs, weights)
            lower = shorter.probabilities(stream)[n - 1 :: n]
            order_probs[missing] = weights[trie.nodes(n - 1)][trie.parents(n)[missing]] * lower
    probs[trie.words == START] = 0
    return BackoffTables(vocabulary, trie, probs, weights)


def _without_capital_unk(symbols: Vocabulary, sections: list[_Entries]) -> Vocabulary:
    """The CMU toolkit and Kaldi's recipes call the unknown word ``<UNK>``."""
    (capital,) = symbols.lookup(corpus_of(b"<UNK>\0"))
    if capital < 0:
        return symbols
    for section in sections:
        section.ngrams[section.ngrams == capital] = UNK
        section.ngrams[section.ngrams > capital] -= 1
    return symbols.select(np.delete(np.arange(len(symbols)), capital))


def trie_of(n_words: int, sections: list[np.ndarray]) -> tuple[NGramTrie, list[np.ndarray]]:
    """The trie of these n-grams and all their histories, and each one's index in its order."""
    builder = TrieBuilder(n_words)
    # The index of each n-gram's first n words, for the sections that are at least that long.
    indices = np.concatenate([ngrams[:, 0] for ngrams in sections])
    places = []
    for n, ngrams in enumerate(sections, 1):
        places.append(indices[: len(ngrams)].copy())
        if n < len(sections):
            words = np.concatenate([longer[:, n] for longer in sections[n:]])
            indices, _ = builder.add_order(indices[len(ngrams) :], words)
    return builder.build(), places


@kernel
def read_decimals(text: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Read the fields at ``starts`` as numbers such as -1.25. Any other form gives NaN."""
    for i in range(len(starts)):
        is_negative = text[starts[i]] == _MINUS
        place = uint64(starts[i] + is_negative)
        digits, n_digits, divisor, step = 0.0, 0, 1.0, 1.0
        while True:
            if _ZERO <= text[place] <= _ZERO + 9:
                digits = 10 * digits + (text[place] - _ZERO)
                n_digits += 1
                divisor *= step
            elif text[place] == _POINT and step == 1:
                step = 10.0
            else:
                break
            place += uint64(1)
        is_plain = text[place] == 0 and 0 < n_digits < 100
        out[i] = (-digits if is_negative else digits) / divisor if is_plain else np.nan
