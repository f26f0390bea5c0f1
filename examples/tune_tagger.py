"""Tune add-k and compare it with the other taggers: python tune_tagger.py [TAGGED_FILE]"""

import sys

from sklearn.model_selection import GridSearchCV

from skseq import CRFTagger, HMMTagger, MostFrequentTagBaseline, compare, datasets

X, y = datasets.read_file(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")
add_k = GridSearchCV(HMMTagger.textbook(), {"k": [0.001, 0.01, 0.1, 1.0]})
taggers = {
    "baseline": MostFrequentTagBaseline(),
    "add-k": add_k,
    "hmm": HMMTagger(),
    "crf": CRFTagger(),
}
result = compare(taggers, X, y, cv=5)
print(result)
print(*result.confusions("hmm", n=3), sep="\n")
