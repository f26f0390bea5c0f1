"""One small fitted model of each kind, and what it says about a few sentences."""

import numpy as np
from sklearn.pipeline import Pipeline

import skseq
from skseq.datasets import load_sample
from tests.text.examples import spanish

X, y = (part[:25] for part in load_sample("es"))
MORE = tuple(part[25:35] for part in load_sample("es"))
PROBE = [["El", "gato", "come", "bajo", "la", "mesa", "."], ["Xilófonos", "rarísimos"], []]
LABELS = ["short" if len(sentence) < 10 else "long" for sentence in X]


def language_model(**options):
    return skseq.NGramLanguageModel(**options)


MODELS = {
    "baseline": lambda: skseq.MostFrequentTagBaseline(k=0.5, unknown="suffix").fit(X, y),
    "crf": lambda: skseq.CRFTagger(c1=0.2, max_iter=20).fit(X, y),
    "adagrad": lambda: skseq.CRFTagger(max_iter=5).fit(X, y),
    "vote": lambda: skseq.VotingTagger(weights=(1, 2)).set_params(crf__max_iter=5).fit(X, y),
    "text": lambda: skseq.TextTagger().fit(*spanish(25)),
    "hmm": lambda: skseq.HMMTagger().fit(X, y),
    "textbook": lambda: skseq.HMMTagger.textbook(k=0.1).fit(X, y),
    "baum_welch": lambda: skseq.BaumWelchTagger(n_states=3, tol=0.1, random_state=0).fit(X),
    "clusterer": lambda: skseq.WordClusterer(5).fit(X),
    "kneser_ney": lambda: language_model().fit(X),
    "interpolation": lambda: language_model(order=2, lambdas=(0.3, 0.7), min_count=2).fit(X),
    "classes": lambda: skseq.ClassLanguageModel(5, order=3).fit(X),
    "cache": lambda: skseq.LanguageModelMixture([language_model(order=2)], cache=True).fit(X),
    "mixture": lambda: skseq.LanguageModelMixture(
        [language_model(order=1), language_model(order=2)]
    ).fit(X),
    "search": lambda: skseq.SmoothingSearchCV(
        skseq.HMMTagger.textbook(), {"k": [0.1, 1.0]}, cv=2
    ).fit(X, y),
    "classifier": lambda: skseq.LanguageModelClassifier(language_model(order=2)).fit(X, LABELS),
}


def outputs(model, sentences=PROBE):
    """Predictions and flat lists of scores, as JSON holds them."""
    if isinstance(model, skseq.TextTagger):
        [found] = model.predict([" ".join(map(" ".join, sentences)) + " Sal del mar, ya."])
        return {"predict": [list(map(list, words)) for words in found]}
    if isinstance(model, Pipeline):
        sentences, model = model[:-1].transform(list(map(" ".join, sentences))), model[-1]
    if isinstance(model, skseq.WordClusterer):
        return {"predict": list(model.predict(sentences)), "score": [model.score(sentences)]}
    probabilities = np.concatenate([row.ravel() for row in model.predict_proba(sentences)])
    result = {
        "predict": [np.asarray(row).tolist() for row in model.predict(sentences)],
        "predict_proba": probabilities[:: 1 + len(probabilities) // 100].tolist(),
    }
    if hasattr(model, "score_samples"):
        result["score_samples"] = model.score_samples([s for s in sentences if s]).tolist()
    return result
