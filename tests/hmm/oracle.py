"""The HMM written formula by formula over dicts, and its questions answered by enumeration."""

import math
from collections import Counter, defaultdict
from itertools import product

START, END, UNKNOWN = ("start",), ("end",), ("unknown",)


def witten_bell(counts, outcome, lower, strength, discount=0.0):
    """``counts`` holds one context's outcomes."""
    total, types = sum(counts.values()), len(counts)
    if not total:
        return lower
    own = counts[outcome] - discount if outcome in counts else 0
    return (own + (strength + discount) * types * lower) / (total + strength * types)


class Oracle:
    """An ``HMMTagger`` without the spelling model."""

    def __init__(self, X, y, order, smoothing, k, lambdas, lexicalize, min_count, end_state):
        self.order, self.smoothing, self.k, self.lambdas = order, smoothing, k, lambdas
        self.lexicalize, self.end_state = lexicalize, end_state
        frequency = Counter(word for sentence in X for word in sentence)
        self.words = {word for word, n in frequency.items() if n >= min_count}
        self.tags = sorted({tag for tags in y for tag in tags})
        events = [event for words, tags in zip(X, y) if words for event in self.events(words, tags)]
        self.c = defaultdict(Counter)
        for t2, t1, w1, t, w in events:
            self.c["w|t", t][w] += 1
            self.c["w|t1 w1 t", t1, w1, t][w] += 1
            self.c["t|t1 w1", t1, w1][t] += 1
            self.c["t|t2 t1 w1", t2, t1, w1][t] += 1
        for t1, _, t, w in {event[1:] for event in events}:
            self.c["w|t1 t", t1, t][w] += 1
        events = [event[:4] for event in events]
        for t2, t1, _, t in set(events) if lexicalize and smoothing == "witten_bell" else events:
            self.c["t"][t] += 1
            self.c["t|t1", t1][t] += 1
            self.c["t|t2 t1", t2, t1][t] += 1

    def events(self, words, tags):
        words = [START] + [word if word in self.words else UNKNOWN for word in words] + [END]
        tags = [START, START, *tags, END]
        for i in range(len(words) - 2 + self.end_state):
            yield (
                tags[i] if self.order == 2 else None,
                tags[i + 1],
                words[i],
                tags[i + 2],
                words[i + 1],
            )

    def transition(self, t2, t1, w1, t):
        outcomes = self.tags + [END] * (self.end_state and t1 != START)
        levels = [self.c["t|t1", t1], self.c["t|t2 t1", t2, t1]][: self.order]
        p = self.c["t"][t] / sum(self.c["t"][outcome] for outcome in outcomes)
        if self.smoothing == "add_k":
            total = levels[-1].total() + self.k * len(outcomes)
            p = (levels[-1][t] + self.k) / total if total else 1 / len(outcomes)
        elif self.smoothing == "interpolation":
            seen = [(self.lambdas[0], p)]
            seen += [(w, c[t] / c.total()) for w, c in zip(self.lambdas[1:], levels) if c]
            p = sum(w * q for w, q in seen) / sum(w for w, _ in seen)
        else:
            for counts, strength in zip(levels, (1, 5)):
                p = witten_bell(counts, t, p, strength)
        if self.lexicalize:
            levels = [self.c["t|t1 w1", t1, w1], self.c["t|t2 t1 w1", t2, t1, w1]]
            for counts in levels[: 1 if t1 == START else self.order]:
                p = witten_bell(counts, t, p, 3, 0.7)
        return p

    def emission(self, t1, w1, t, w):
        if t == END:
            return 1
        counts = self.c["w|t", t]
        p = (counts[w] + self.k) / (counts.total() + self.k * (len(self.words) + 1))
        if self.lexicalize:
            p = witten_bell(self.c["w|t1 t", t1, t], w, p, 3, 0.7)
            p = witten_bell(self.c["w|t1 w1 t", t1, w1, t], w, p, 3, 0.7)
        return p

    def joints(self, words):
        """Every possible tagging's probability."""
        joints = {
            tags: math.prod(
                self.transition(t2, t1, w1, t) * self.emission(t1, w1, t, w)
                for t2, t1, w1, t, w in self.events(words, tags)
            )
            for tags in product(self.tags, repeat=len(words))
        }
        return {tags: p for tags, p in joints.items() if p > 0}
