"""Adapt a model, cut it, and decode a phone's keypad: python adapt_and_decode.py [TEXT_FILE]"""

import sys
import tempfile
import unicodedata
from collections import defaultdict

from skseq import LanguageModelMixture, NGramLanguageModel, datasets

KEYS = str.maketrans("abcdefghijklmnopqrstuvwxyz", "22233344455566677778889999")

general = NGramLanguageModel().fit(datasets.load_sample("en")[0])
X = datasets.read_sentences(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")[0]
train, test = [words for i, words in enumerate(X) if i % 10], X[::10][:200]
merged = LanguageModelMixture([general, NGramLanguageModel()]).fit(train).merge()
n_words, *longer = merged.n_ngrams_
with tempfile.TemporaryDirectory() as folder:  # Any decoder that reads ARPA could take this file.
    merged.shrink(n_words + sum(longer) // 4).to_arpa(f"{folder}/small.arpa")
    small = NGramLanguageModel.from_arpa(f"{folder}/small.arpa")


def keys(word):
    letters = unicodedata.normalize("NFD", word.lower())
    return "".join(c for c in letters if not unicodedata.combining(c)).translate(KEYS)


def decode(model, typed, choices):
    """Viterbi: equal states have equal futures, so only the best path into each one is kept."""
    paths = {model.start(): (0.0, [])}
    for words in [*(choices.get(digits, ["<unk>"]) for digits in typed), ["</s>"]]:
        before, paths = paths, {}
        for state, (score, path) in before.items():
            for word, log_prob, after in zip(words, *model.advance(state, words)):
                longer = score + log_prob, [*path, word]
                paths[after] = max(longer, paths.get(after, longer))
    return max(paths.values())[1][:-1]


for name, model in ("General", general), ("Merged", merged), ("Shrunk", small):
    choices = defaultdict(list)
    for word in model.vocabulary_:
        choices[keys(word)].append(word)
    guesses = [decode(model, map(keys, words), choices) for words in test]
    right = [a == b for pair in zip(guesses, test) for a, b in zip(*pair)]
    print(f"{name}: {sum(right) / len(right):.1%} right, with {sum(model.n_ngrams_):,} n-grams.")
