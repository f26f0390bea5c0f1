"""Learn to tag from a dictionary and untagged text: python baum_welch.py [TAGGED_FILE]"""

import sys
from itertools import chain

from skseq import BaumWelchTagger, datasets

X, y = datasets.read_file(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")
dictionary = {}
for word, tag in zip(chain(*X), chain(*y)):
    dictionary.setdefault(word, set()).add(tag)
tagger = BaumWelchTagger(tag_dictionary=dictionary, random_state=0).fit(X)  # No y.
print(f"Objective: {tagger.history_[0]:.2f} to {tagger.history_[-1]:.2f} in {tagger.n_iter_} steps")
print(f"Accuracy: {tagger.score(X, y):.1%}")
