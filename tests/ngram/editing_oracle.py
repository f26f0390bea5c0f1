"""Merging and pruning over dicts of tuples, with a loop over every history and every word."""

import math
from collections import Counter
from functools import cache
from itertools import product


class Model:
    """Listed probabilities. Each history's weight is whatever makes its distribution sum to 1."""

    def __init__(self, probs, order):
        self.probs, self.order = probs, order
        self.words = [ngram[0] for ngram in probs if len(ngram) == 1]
        self.histories = [(), *(ngram for ngram in probs if len(ngram) < order)]
        self.unseen, self.weight = cache(self.unseen), cache(self.weight)

    def listed(self, h):
        return [w for w in self.words if (*h, w) in self.probs]

    def left(self, h):
        return 1 - sum(self.probs[*h, w] for w in self.listed(h))

    def unseen(self, h):
        return sum(self.prob(w, h[1:]) for w in self.words if (*h, w) not in self.probs)

    def weight(self, h):
        return self.left(h) / self.unseen(h) if self.unseen(h) else 1

    def prob(self, w, h):
        return self.probs[*h, w] if (*h, w) in self.probs else self.weight(h) * self.prob(w, h[1:])

    def longest(self, words, among):
        return next(ending for ending in endings(words) if ending in among)


def endings(words):
    return [words[i:] for i in range(len(words) + 1)]


def random_model(rng, letters, order, density):
    """Every n-gram has its history and its suffix, and no two are worth exactly the same."""
    words = ["<s>", "<unk>", "</s>", *letters]
    ngrams = [(w,) for w in words]
    for n in range(2, order + 1):
        for h, w in product([g for g in ngrams if len(g) == n - 1], words[2:]):
            if h[-1] != "</s>" and (*h[1:], w) in ngrams and rng.random() < density:
                ngrams.append((*h, w))
    probs = {ngram: rng.random() ** 2 * (ngram != ("<s>",)) for ngram in ngrams}
    totals = Counter({ngram[:-1]: rng.random() * (len(ngram) > 1) for ngram in ngrams})
    for ngram in ngrams:
        totals[ngram[:-1]] += probs[ngram]
    return Model({ngram: p / totals[ngram[:-1]] for ngram, p in probs.items()}, order)


def arpa_text(model):
    sections = [[g for g in model.probs if len(g) == n] for n in range(1, model.order + 1)]
    text = "\\data\\\n" + "".join(f"ngram {n}={len(s)}\n" for n, s in enumerate(sections, 1))
    for n, ngrams in enumerate(sections, 1):
        text += f"\n\\{n}-grams:\n"
        for ngram in ngrams:
            log_prob = math.log10(model.probs[ngram] or 1e-99)
            weight = f"\t{math.log10(model.weight(ngram)):.14f}" * (n < model.order)
            text += f"{log_prob:.14f}\t{' '.join(ngram)}{weight}\n"
    return text + "\n\\end\\\n"


def events_of(model):
    """How often each word follows each history, once the model has written for a while."""
    visits = {(): 1}
    for _ in range(model.order + 8):
        before, visits = visits, Counter()
        for h, w in product(before, model.words):
            after = ("<s>",) if w == "</s>" else (*h, w)
            visits[model.longest(after, model.histories)] += before[h] * model.prob(w, h)
    through = Counter()
    for h in model.histories:
        through.update(dict.fromkeys(endings(h), visits[h] + 1e-30))
    return {
        (h, w): (visits[h] + 1e-6 * through[h]) * model.prob(w, h)
        for h, w in product(model.histories, model.words)
    }


def usage(model, events):
    visits, back_offs, uses, counts = Counter(), Counter(), Counter(), Counter()
    for (h, w), times in events.items():
        visits[model.longest(h, model.histories)] += times
        uses[model.longest((*h, w), model.probs)] += times
        for ending in endings(h):
            if (*ending, w) in model.probs:
                counts[*ending, w] += times
            else:
                back_offs[ending] += times
    return visits, back_offs, uses, counts


def pruned(model, n_ngrams):
    events = events_of(model)
    for multiple in 4, 2, 1.4, 1.1, 1:
        if (size := int(multiple * n_ngrams)) < len(model.probs):
            model = fitted_better(fitted_better(cut(model, events, size), events), events)
    return model


def cut(model, events, size):
    _, back_offs, _, counts = usage(model, events)

    def loss(ngram):
        if len(ngram) == 1:
            return math.inf
        h, w = ngram[:-1], ngram[-1]
        without = Model({g: p for g, p in model.probs.items() if g != ngram}, model.order)
        own = counts[ngram] * math.log(model.prob(w, h) / without.prob(w, h))
        return own + back_offs[h] * math.log(model.weight(h) / without.weight(h))

    worths = {ngram: loss(ngram) for ngram in model.probs}
    for ngram in reversed([ngram for ngram in model.probs if len(ngram) > 1]):
        for needed in ngram[:-1], ngram[1:]:
            worths[needed] = max(worths[needed], worths[ngram])
    kept = sorted(worths, key=lambda ngram: -worths[ngram])[:size]
    return Model({g: p for g, p in model.probs.items() if g in kept}, model.order)


def fitted_better(model, events):
    visits, back_offs, uses, _ = usage(model, events)
    probs = {}
    for h in model.histories:
        longer = [g for g in model.histories if g and g[1:] == h]
        passed = {g: back_offs[g] / model.unseen(g) for g in longer}
        own = {
            w: uses[*h, w]
            / (visits[h] + sum(passed[g] for g in longer if w not in model.listed(g)))
            for w in model.listed(h)
        }
        total = sum(own.values()) + back_offs[h] / (visits[h] + sum(passed.values()))
        probs |= {(*h, w): p / total for w, p in own.items()}
    return Model({ngram: probs[ngram] for ngram in model.probs}, model.order)
