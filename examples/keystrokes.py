"""How many keys does autocomplete save, with and without a cache? python keystrokes.py [TEXT_FILE]

A writer types the end of the text and sees three suggestions. One key takes a word and its space.
"""

import sys

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, datasets

X = datasets.read_sentences(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("en")[0]
n_test = min(max(len(X) // 5, 1), 100)
train, test = X[:-n_test], X[-n_test:]


def keys_for(model, word, beginning, history):
    for n_typed in range(len(word)):
        suggestions = model.suggest(beginning, n=3, prefix=word[:n_typed], history=history)
        if word in dict(suggestions):
            return n_typed + 1
    return len(word) + 1


all_keys = sum(len(word) + 1 for sentence in test for word in sentence)
for cache in False, True:
    members = [NGramLanguageModel(), ClassLanguageModel(100)]
    model = LanguageModelMixture(members, cache=cache).fit(train)
    keys = sum(
        keys_for(model, word, sentence[:i], history=test[:s])
        for s, sentence in enumerate(test)
        for i, word in enumerate(sentence)
    )
    print(f"cache={cache}: {keys:,} keys of {all_keys:,}, which saves {1 - keys / all_keys:.1%}")
