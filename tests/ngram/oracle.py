"""Each smoother straight from its formula, on dicts of tuples and with no thought for speed."""

from collections import Counter
from functools import cache

TINY = [["el", "gato", "duerme"], ["el", "gato", "come"], ["el", "perro", "duerme"]]
SMOOTHERS = [
    "mle",
    "add_k",
    "interpolation",
    "witten_bell",
    "absolute",
    "katz",
    "kneser_ney",
    "stupid_backoff",
]


class Oracle:
    def __init__(self, X, *, order, smoothing, min_count=1, open_vocabulary=True, **options):
        self.order, self.smoothing, self.is_open = order, smoothing, open_vocabulary
        self.options = options
        thresholds = list(options.get("prune") or [0])
        self.thresholds = thresholds + thresholds[-1:] * order
        frequency = Counter(word for sentence in X for word in sentence)
        words = [w for w in frequency if frequency[w] >= min_count and w != "<unk>"]
        self.rank = {word: i for i, word in enumerate(["<unk>", "<s>", "</s>", *words])}
        self.counts = Counter()
        for sentence in X:
            padded = ["<s>", *(w if w in words else "<unk>" for w in sentence), "</s>"]
            for stop in range(2, len(padded) + 1):
                for n in range(1, min(order, stop) + 1):
                    ngram = tuple(padded[stop - n : stop])
                    if open_vocabulary or "<unk>" not in ngram:
                        self.counts[ngram] += 1
        self.words = [w for w in words if self.counts[w,] > self.thresholds[0]]
        self.outcomes = [*self.words, "</s>", *["<unk>"] * open_vocabulary]
        self.p, self.raw = cache(self._p), cache(self._raw)

    def history(self, context):
        known = [
            w if w in self.words or (i, w) == (0, "<s>") else "<unk>" for i, w in enumerate(context)
        ]
        return tuple(known[max(len(known) - self.order + 1, 0) :])

    def prob(self, word, context):
        return self.p(word, self.history(context))

    def followers(self, h, counts=None):
        return {g[-1]: c for g, c in (counts or self.counts).items() if g[:-1] == h}

    def is_kept(self, ngram):
        is_marker = ngram in {("</s>",), ("<unk>",)}
        return is_marker or self.counts[ngram] > self.thresholds[len(ngram) - 1]

    def lower(self, w, h):
        return self.p(w, h[1:]) if h else 1 / len(self.outcomes)

    def mix(self, w, h, own, lower=None):
        """Each kept word has its own share; what is left over goes to the order below."""
        own = {v: share for v, share in own.items() if self.is_kept((*h, v))}
        left = max(1 - sum(own.values()), 0)
        return own.get(w, 0) + left * (self.lower(w, h) if lower is None else lower)

    def _p(self, w, h):
        return getattr(self, self.smoothing)(w, h)

    def mle(self, w, h):
        after = self.followers(h)
        return self.mix(w, h, {v: c / sum(after.values()) for v, c in after.items()})

    def add_k(self, w, h):
        after, size = self.followers(h), len(self.outcomes)
        total = sum(after.values()) + self.options.get("k", 1) * size
        return self.mix(w, h, {v: c / total for v, c in after.items()}, 1 / size)

    def witten_bell(self, w, h):
        after = self.followers(h)
        return self.mix(w, h, {v: c / (sum(after.values()) + len(after)) for v, c in after.items()})

    def unigram(self, w):
        return self.witten_bell(w, ()) if self.is_open else self.mle(w, ())

    def interpolation(self, w, h):
        if not h:
            return self.unigram(w)
        lambdas, after = self.options["lambdas"], self.followers(h)
        own = sum(lambdas[len(h) :]) if h[0] == "<s>" else lambdas[len(h)]
        share = own / (own + sum(lambdas[: len(h)]))
        return self.mix(w, h, {v: share * c / sum(after.values()) for v, c in after.items()})

    def tally(self, n, counts):
        return Counter(c for ngram, c in counts.items() if len(ngram) == n)

    def discounted(self, w, h, counts, discounts):
        after = self.followers(h, counts)
        own = {v: (c - discounts[min(c, 3) - 1]) / sum(after.values()) for v, c in after.items()}
        return self.mix(w, h, own)

    def absolute(self, w, h):
        n = self.tally(len(h) + 1, self.counts)
        estimated = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.5
        return self.discounted(w, h, self.counts, [self.options.get("discount", estimated)] * 3)

    def kneser_ney(self, w, h):
        before = Counter(ngram[1:] for ngram in self.counts)
        adjusted = {ngram: before[ngram] or c for ngram, c in self.counts.items()}
        if "discount" in self.options:
            return self.discounted(w, h, adjusted, [self.options["discount"]] * 3)
        # As lmplz does, tally the endings of the last n-gram in suffix order by their plain counts.
        last = max(self.counts, key=lambda ngram: [self.rank[v] for v in reversed(ngram)])
        plain = {last[-i:]: self.counts[last[-i:]] for i in range(1, len(last) + 1)}
        tallies = [self.tally(n, adjusted | plain) for n in range(1, self.order + 1)]
        estimates = [self.chen_goodman(n) for n in tallies]
        discounts = estimates[len(h)]
        if min(map(min, estimates)) <= 0 and (min(discounts) <= 0 or discounts[2] == 3):
            discounts = [0.5, 1, 1.5]
        return self.discounted(w, h, adjusted, discounts)

    def chen_goodman(self, n):
        if not (n[1] and n[2] and n[3]):
            return [0]
        return [r - (r + 1) * (n[1] / (n[1] + 2 * n[2])) * n[r + 1] / n[r] for r in (1, 2, 3)]

    def good_turing(self, length):
        n = self.tally(length, self.counts)
        for limit in 5, 4, 3, 2:
            seen = range(1, limit + 1)
            if all(n[r] for r in seen) and (a := (limit + 1) * n[limit + 1] / n[1]) < 1:
                d = {r: ((r + 1) * n[r + 1] / n[r] / r - a) / (1 - a) for r in seen}
                if all(0 < ratio < 1 for ratio in d.values()):
                    return d
        return {r: (r - 0.5) / r for r in range(1, 6)}

    def katz(self, w, h):
        d, after = self.good_turing(len(h) + 1), self.followers(h)
        kept = {v: d.get(c, 1) * c for v, c in after.items() if not h or self.is_kept((*h, v))}
        total = sum(after.values()) + (kept == after)
        if not h:
            return self.mix(w, h, {v: c / total for v, c in kept.items()})
        unseen = [v for v in self.outcomes if v not in kept]
        if w in kept:
            return kept[w] / (total if unseen else sum(kept.values()))
        left = 1 - sum(kept.values()) / total
        return left * self.lower(w, h) / sum(self.lower(v, h) for v in unseen)

    def _raw(self, w, h):
        if not h:
            return self.p(w, ())
        if self.is_kept((*h, w)):
            return self.counts[*h, w] / sum(self.followers(h).values())
        return self.options.get("backoff", 0.4) * self.raw(w, h[1:])

    def stupid_backoff(self, w, h):
        if not h:
            return self.unigram(w)
        return self.raw(w, h) / sum(self.raw(v, h) for v in self.outcomes)
