"""The spelling model, against one written over strings and dicts, with no hashes or kernels."""

import unicodedata
from collections import Counter, defaultdict
from itertools import groupby

import numpy as np
import pytest

from skseq import HMMTagger
from skseq.datasets import load_sample


def kind_of(character):
    category = unicodedata.category(character)
    if category in ("Lu", "Lt"):
        return "capital"
    return {"L": "lower", "M": "lower", "N": "digit"}.get(category[0], character)


def shape_of(word):
    kinds = list(map(kind_of, word))
    if kinds[0] == "capital":
        return "upper" if len(word) > 1 and set(kinds) == {"capital"} else "capital"
    if "digit" in kinds:
        return "digit"
    return "lower" if kinds[0] == "lower" else "other"


SUFFIX, PREFIX, INNER, WORD, LONGER = 5, 6, 7, 9, 12


def key(kind, text):
    """A hash adds the kind to the last letter but one, so the suffix "se" is the prefix "re"."""
    codes = [0, *map(ord, text)]
    codes[-2] += kind
    return tuple(codes)


class Oracle:
    def __init__(self, X, y):
        self.tags = sorted({tag for tags in y for tag in tags})
        self.counts, initial = defaultdict(lambda: np.zeros(len(self.tags))), Counter()
        for words, tags in zip(X, y):
            initial[words[0]] += 1
            for word, tag in zip(words, tags):
                self.counts[word][self.tags.index(tag)] += 1
        totals = {word: row.sum() for word, row in self.counts.items()}
        self.is_initial = {word: 2 * initial[word] > totals[word] for word in totals}

        self.known = {}
        for word in sorted(totals, key=lambda word: -totals[word]):
            tag, lower = max(zip(self.counts[word], self.tags))[1], word.lower()
            self.known.setdefault(key(WORD, lower), tag)
            self.known.setdefault((shape_of(word), lower), tag)
            for cut in range(max(3, len(word) - 3), len(word)):
                self.known.setdefault(key(LONGER, lower[:cut]), (tag, lower[cut:]))

        shuffled = sorted(enumerate(totals), key=lambda pair: pair[0] * 0x9E3779B9 % 2**32)
        self.train([word for _, word in shuffled if totals[word] <= 40])

    def features(self, word, is_initial):
        lower, n, shape, known = word.lower(), len(word), shape_of(word), self.known
        found = ["bias", ("pattern", *(kind for kind, _ in groupby(map(kind_of, word))))]
        found += [("length", min(n, 12)), ("place", shape, is_initial)]
        found += [key(SUFFIX, lower[-i:]) for i in range(1, min(n, 5) + 1)]
        found += [key(PREFIX, lower[:i]) for i in range(1, min(n, 4) + 1)]
        for i in range(max(0, n - 9), n):
            if ord(lower[i]) >= 0x2E80:
                found.append(key(INNER, lower[i]))
            elif 0 < i < n - 3:
                found.append(key(INNER, lower[i : i + 3]))
        casings = [(other, lower) for other in ("lower", "capital", "upper") if other != shape]
        if tags := [known[casing] for casing in casings if casing in known]:
            found += [("casing", shape, tags[0]), ("casing", tags[0])]
        else:
            found.append(("no casing", shape, is_initial))
        if cuts := [i for i in range(max(1, n - 6), n) if key(WORD, lower[:i]) in known]:
            tag = known[key(WORD, lower[: cuts[-1]])]
            found += [("stem", tag), ("stem", tag, lower[cuts[-1] :])]
        for i in range(max(1, n - 10), n):
            if n - i < 3 and ord(lower[i]) < 0x2E80:
                break
            if key(WORD, lower[i:]) in known:
                found.append(
                    (
                        "tail",
                        known[key(WORD, lower[i:])],
                        min(n - i, 5),
                        len(kind_of(word[i - 1])) == 1,
                    )
                )
                break
        if key(LONGER, lower) in known:
            found.append(("longer", known[key(LONGER, lower)]))
        return found

    def softmax(self, features):
        scores = sum(self.weights[feature] for feature in features)
        powers = (1 + np.maximum(scores - scores.max(), -20) / 1024) ** 1024
        return powers / powers.sum()

    def train(self, words):
        self.weights, squares = defaultdict(lambda: np.zeros(len(self.tags))), Counter()
        for step, word in enumerate(words * 5):
            features = self.features(word, self.is_initial[word])
            error = self.softmax(features) - self.counts[word] / self.counts[word].sum()
            if error @ error >= 1e-3:
                rate = 0.5 * (1 - step / (5 * len(words)) / 2)
                for feature in features:
                    squares[feature] += error @ error
                    self.weights[feature] -= rate / np.sqrt(4 + squares[feature]) * error

    def guess(self, word, is_initial):
        p = self.softmax(self.features(word, is_initial))
        return np.where((p >= 0.005 * p.max()) & (p >= np.sort(p)[-12]), p, 0)

    def smoothed(self, word):
        counts, guess = self.counts[word], self.guess(word, self.is_initial[word])
        blend = counts + guess * (guess >= 0.002 * counts.max())
        return counts.sum() * blend / blend.sum()


@pytest.fixture(scope="module")
def models():
    X, y = (part[:150] for part in load_sample("es"))
    X, y = [*X, ["東京", "大学", "ONU", "e-mail"]], [*y, ["PROPN", "NOUN", "PROPN", "NOUN"]]
    oracle = Oracle(X, y)
    smoothed = np.array([oracle.smoothed(word) for word in oracle.counts])
    # An unknown word is as common as the words seen once, and half a word more.
    rare = [row / row.sum() for row in oracle.counts.values() if row.sum() <= 40]
    unknown = sum(row for row in oracle.counts.values() if row.sum() == 1)
    unknown = unknown + 0.5 * (np.mean(rare, axis=0) + 1e-3 / len(oracle.tags)) / 1.001
    tagger = HMMTagger(order=1, lexicalize=False, end_state=False).fit(X, y)
    return tagger, oracle, np.vstack([smoothed, unknown])


def test_known_words_share_their_counts_with_the_guess(models):
    tagger, _, counts = models
    expected = (counts / counts.sum(axis=0)).T
    assert tagger.emission_matrix().values == pytest.approx(expected, rel=2e-3)


def test_unknown_words_are_guessed_by_bayes_rule(models):
    tagger, oracle, counts = models
    words = {word for sample in ("es", "en") for row in load_sample(sample)[0] for word in row}
    words = sorted((words | {"京都", "東京大学", "Covid-19", "GATO"}) - set(oracle.counts))
    start = tagger.transition_matrix().values[0]
    guesses = np.array([oracle.guess(word, True) for word in words])
    expected = start * guesses / counts.sum(axis=0)
    found = np.concatenate(tagger.predict_proba([[word] for word in words]))
    assert len(words) > 1000
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=0.006)
