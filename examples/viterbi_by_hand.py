"""Work out Viterbi's cells and check them: python viterbi_by_hand.py [TAGGED_FILE]"""

import sys

from skseq import HMMTagger, datasets

X, y = datasets.read_file(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")
tagger = HMMTagger.textbook(k=0).fit(X, y)
model, trellis = tagger.parameters(), tagger.trellis(X[0][:3])
print(trellis, end="\n\n")
cell, transitions = 1.0, model["start"]
for word, tag in zip(trellis.tokens, trellis.path):
    transition, emission = transitions[tag], model["emissions"][tag][word]
    print(f"{word}/{tag}: {cell:.3g} * {transition:.3g} * {emission:.3g}", end=" = ")
    cell, transitions = cell * transition * emission, model["transitions"][tag]
    print(f"{cell:.3g}")
