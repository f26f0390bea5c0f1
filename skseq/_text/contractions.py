"""Tokens that stand for other words than they spell, as ``del`` stands for ``de el``.

A token that was seen has the readings that it was seen with. A new token has those that follow by
analogy: after ``dándole`` and ``hablándole``, ``cantándole`` may be ``cantando le``. Where there
is a choice, a CRF scores each reading in its context.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np

from skseq._immutable import derived
from skseq._text.decider import Decider
from skseq._text.keys import joined
from skseq._text.lexicon import Neighbours, TokenRows
from skseq._text.spelling import Spelling

Words = tuple[str, ...]
_FEWEST_EXAMPLES, _DROPOUT = 2, 0.3
_LONGEST_EXAMPLE = 200  # In characters. Finding a token's rule takes quadratic time.


class Rule(NamedTuple):
    """A token ``prefix + stem + suffix`` stands for the words ``before + stem + after``.

    Tabs part those words.
    """

    prefix: str
    suffix: str
    before: str
    after: str

    @classmethod
    def between(cls, token: str, words: Words) -> Rule:
        spelled = "\t".join(words)
        i, j, size = SequenceMatcher(None, token, spelled).find_longest_match()
        return cls(token[:i], token[i + size :], spelled[:j], spelled[j + size :])


class Reading(NamedTuple):
    """The words that a token may stand for, and the name of that choice in features."""

    token: int
    words: Words
    name: str


@dataclass(frozen=True, eq=False)
class Readings:
    """``seen`` lists each token's readings, with the token alone if it was also seen as a word."""

    seen: dict[str, tuple[Words, ...]]
    rules: tuple[Rule, ...]

    @classmethod
    def learn(cls, forms: list[str], contracted: dict[int, Words], min_count: int) -> Readings:
        counts, found = Counter(forms), defaultdict[str, Counter[Words]](Counter)
        for token, words in contracted.items():
            found[forms[token]][words] += 1
        seen = {}
        for form, examples in found.items():
            if common := tuple(words for words, n in examples.items() if n >= min_count):
                seen[form] = (*common, (form,)) if examples.total() < counts[form] else common
        for form, readings in list(seen.items()):
            for (other,), *options in zip(*map(_in_other_cases, [(form,), *readings])):
                if counts[other] < min_count:
                    seen.setdefault(other, tuple(options))
        return cls(seen, _common_rules(found, min_count))

    def of_seen(self, forms: list[str]) -> Iterator[tuple[int, tuple[Words, ...]]]:
        for token in compress(count(), map(self.seen.__contains__, forms)) if self.seen else ():
            yield token, self.seen[forms[token]]

    def by_rule(self, forms: list[str], tokens: list[int]) -> Iterator[Reading]:
        for (n_first, n_last), rules in self._rules_by_affixes.items():
            for token in tokens:
                form = forms[token]
                stop = len(form) - n_last
                for rule in rules.get((form[:n_first], form[stop:]), ()):
                    if stop > n_first:
                        words = rule.before + form[n_first:stop] + rule.after
                        if all(parts := words.split("\t")):
                            yield Reading(token, tuple(parts), "\n".join(rule))

    @derived
    def _rules_by_affixes(self) -> dict[tuple[int, int], dict[tuple[str, str], list[Rule]]]:
        groups: dict[tuple[int, int], dict[tuple[str, str], list[Rule]]] = {}
        for rule in self.rules:
            group = groups.setdefault((len(rule.prefix), len(rule.suffix)), {})
            group.setdefault((rule.prefix, rule.suffix), []).append(rule)
        return groups


@dataclass(frozen=True, eq=False)
class Contractions:
    readings: Readings
    decider: Decider

    @classmethod
    def learn(
        cls, text: Spelling, tokens: TokenRows, forms: list[str], contracted: dict[int, Words]
    ) -> Contractions:
        """``contracted`` has the words of each token that is a contraction."""
        readings = Readings.learn(forms, contracted, text.min_count)
        choices = [
            choice
            for token, options in readings.of_seen(forms)
            if len(options) > 1
            for choice in _choices(token, options)
        ]
        choices += readings.by_rule(forms, np.flatnonzero(tokens.classes == 0).tolist())
        answers = np.array([contracted.get(token) == words for token, words, _ in choices])
        features = _features(text, tokens, choices)
        decider = Decider.learn(features, answers, _DROPOUT, text.min_count, chained=False)
        return cls(readings, decider)

    def find(self, text: Spelling, tokens: TokenRows, forms: list[str]) -> dict[int, Words]:
        """The words of each token that is a contraction."""
        found, least_odds, choices = dict[int, Words](), dict[int, float](), list[Reading]()
        is_new = tokens.classes == 0
        for token, options in self.readings.of_seen(forms):
            is_new[token] = False
            if len(options) == 1:
                found[token] = options[0]
            else:
                choices += _choices(token, options)
                least_odds[token] = 0 if len(options[-1]) == 1 else -np.inf
        choices += self.readings.by_rule(forms, np.flatnonzero(is_new).tolist())
        if choices:
            all_odds = self.decider.log_odds(
                _features(text, tokens, choices), len(choices)
            ).tolist()
            for (token, words, _), odds in zip(choices, all_odds):
                if odds > least_odds.get(token, 0):
                    found[token], least_odds[token] = words, odds
        return found

    def stored_state(self) -> dict[str, Any]:
        seen = self.readings.seen
        return {
            "contractions": {form: list(map(list, options)) for form, options in seen.items()},
            "contraction_rules": list(map(list, self.readings.rules)),
            **self.decider.stored_state("contraction"),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Contractions:
        seen, rules = state.get("contractions"), state.get("contraction_rules")
        if not (isinstance(seen, dict) and all(o and _is_table(o) for o in seen.values())):
            raise ValueError("its 'contractions' are not a table of words")
        if not (_is_table(rules) and all(len(rule) == len(Rule._fields) for rule in rules or ())):
            raise ValueError("its 'contraction_rules' are not rules")
        seen = {form: tuple(map(tuple, options)) for form, options in seen.items()}
        readings = Readings(seen, tuple(map(Rule._make, rules or ())))
        return cls(readings, Decider.restore(state, "contraction"))


def _common_rules(found: dict[str, Counter[Words]], min_count: int) -> tuple[Rule, ...]:
    n_examples, n_tokens = Counter[Rule](), Counter[Rule]()
    for form, readings in found.items():
        for words, n in readings.items() if len(form) <= _LONGEST_EXAMPLE else ():
            rule = Rule.between(form, words)
            n_examples[rule] += 1
            n_tokens[rule] += n
    return tuple(
        rule
        for rule, n in n_examples.items()
        if n >= _FEWEST_EXAMPLES and n_tokens[rule] >= min_count
    )


def _in_other_cases(words: Words) -> list[Words]:
    """In small letters, as at the start of a sentence, and in capitals."""
    lower = tuple(map(str.lower, words))
    return [lower, (lower[0].capitalize(), *lower[1:]), tuple(map(str.upper, words))]


def _choices(token: int, options: tuple[Words, ...]) -> list[Reading]:
    return [Reading(token, words, "\t".join(words).lower()) for words in options if len(words) > 1]


def _features(text: Spelling, tokens: TokenRows, choices: list[Reading]) -> Iterator[np.ndarray]:
    rows = np.array([choice.token for choice in choices])
    spelled = (choice.name.encode(errors="surrogatepass") for choice in choices)
    names = np.fromiter(map(zlib.crc32, spelled), np.uint64)
    starts, ends, near = tokens.starts, tokens.ends, Neighbours(text, tokens, rows)
    word, word_class = near(tokens.keys), near(tokens.classes)
    outline = near(text.outline(starts, ends))
    yield names
    for step in (-1, 0, 1):
        yield from (joined(names, word(step)), joined(names, outline(step)))
    for step in (-2, -1, 1, 2):
        yield joined(names, word_class(step))
    yield joined(names, word_class(-1), word_class(1))
    for size in (2, 4, 6):
        ending = near(text.key(np.maximum(starts, ends - size), ends))
        yield from (joined(names, ending(step)) for step in (-1, 0, 1))
        yield joined(names, text.key(starts[rows], np.minimum(starts + size, ends)[rows]))


def _is_table(rows: Any) -> bool:
    """Whether this is a list of lists of strings, none of them empty lists."""
    return isinstance(rows, list) and all(
        isinstance(row, list) and row and all(isinstance(cell, str) for cell in row) for row in rows
    )
