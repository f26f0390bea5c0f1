"""The scores of the CoNLL 2018 shared task, written plainly and apart from the library."""

from difflib import SequenceMatcher
from itertools import groupby


def f1_scores(y_true, y_pred):
    """The F1 of words, of sentences and of tags, in percent."""
    counts = {"words": [0, 0], "sentences": [0, 0], "tags": [0, 0]}
    for true, found in zip(y_true, y_pred, strict=True):
        spans = [{(words[0].start, words[-1].end) for words in side} for side in (true, found)]
        words = [[word for sentence in side for word in sentence] for side in (true, found)]
        pairs, n_words = list(aligned(*words)), len(words[0]) + len(words[1])
        for name, right, total in [
            ("words", len(pairs), n_words),
            ("sentences", len(spans[0] & spans[1]), len(spans[0]) + len(spans[1])),
            ("tags", sum(a.tag == b.tag for a, b in pairs), n_words),
        ]:
            counts[name][0] += 2 * right
            counts[name][1] += total
    return {name: 100 * right / total for name, (right, total) in counts.items()}


def aligned(true, found):
    """Pairs of words with the same span, or with the same form where there is a contraction."""
    shared_ends = {word.end for word in true} & {word.end for word in found}
    for a, b in zip(stretches(true, shared_ends), stretches(found, shared_ends), strict=True):
        if all(len(list(same)) == 1 for side in (a, b) for _, same in groupby(w.end for w in side)):
            yield from ((v, w) for v in a for w in b if v[2:] == w[2:])
        else:
            forms = ([word.form.lower() for word in side] for side in (a, b))
            for i, j, size in SequenceMatcher(None, *forms).get_matching_blocks():
                yield from zip(a[i : i + size], b[j : j + size])


def stretches(words, ends):
    stretch = []
    for end, same in groupby(words, lambda word: word.end):
        stretch += same
        if end in ends:
            yield stretch
            stretch = []
