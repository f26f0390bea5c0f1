"""Tune lambdas, then autocomplete and generate: python autocomplete.py [TEXT_FILE]"""

import sys

from sklearn.model_selection import GridSearchCV

from skseq import NGramLanguageModel, datasets, lambda_grid

X = datasets.read_sentences(sys.argv[1]) if sys.argv[1:] else datasets.load_sample("es")[0]
search = GridSearchCV(NGramLanguageModel(order=3), {"lambdas": lambda_grid(3, step=0.1)}).fit(X)
model, beginning = search.best_estimator_, X[0][:1]
print("Best weights:", model.lambdas)
print("After", beginning, "come", model.suggest(beginning, n=3))
print(*map(" ".join, model.sample(3, beginning, max_length=20, random_state=0)), sep="\n")
