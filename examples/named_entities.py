"""Find named entities: python named_entities.py [BIO_FILE [ENCODING]]"""

import sys

from sklearn.model_selection import cross_val_predict

from skseq import VotingTagger, datasets, metrics

if sys.argv[1:]:
    X, y = datasets.read_file(sys.argv[1], "conll", *sys.argv[2:])
else:  # The sample marks no entities, so each run of proper nouns stands for one.
    X, upos = datasets.load_sample("en")
    bio = {(False, True): "B-NAME", (True, True): "I-NAME"}
    y = [[bio.get((a == "PROPN", b == "PROPN"), "O") for a, b in zip(["", *s], s)] for s in upos]
predicted = cross_val_predict(VotingTagger(), X, y, cv=5)
print(metrics.tagging_report(y, predicted))
print(f"Strict span F1: {metrics.span_f1(y, predicted, mode='strict'):.2%}")
