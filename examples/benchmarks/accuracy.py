"""Accuracy of the three taggers, with their defaults, on each corpus's test file."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

from corpora import load
from sklearn.exceptions import ConvergenceWarning

from skseq import BaumWelchTagger, CRFTagger, HMMTagger, MostFrequentTagBaseline
from skseq.metrics import many_to_one_accuracy, span_f1, token_accuracy

# What HMMTagger() has to beat: a well-featured CRF, or more where an HMM is known to do better.
TARGETS = {
    "English UPOS": 95.17,
    "English XPOS": 94.71,
    "Spanish UPOS": 97.0,
    "Chinese UPOS": 85.3,
    "Turkish UPOS": 92.1,
    "Vietnamese UPOS": 89.0,
    "Turkish UPOS+FEATS": 80.0,
    "Brown": 96.8,
    "Spanish entities": 77.5,
    "English chunks": 90.0,
}
SPANS = "Spanish entities", "English chunks"
HEADER = "corpus", "most frequent tag", "CRFTagger()", "HMMTagger()", "with beam=0", "target"


def rows(with_crf: bool) -> Iterator[list[str]]:
    for name, target in TARGETS.items():
        X, y, X_test, y_test = load(name)
        metric = span_f1 if name in SPANS else token_accuracy
        # With hundreds of tags the CRF takes hours.
        crf = CRFTagger() if with_crf and len({tag for tags in y for tag in tags}) < 100 else None
        scores = (
            f"{100 * metric(y_test, tagger.fit(X, y).predict(X_test)):.2f}" if tagger else ""
            for tagger in (MostFrequentTagBaseline(), crf, HMMTagger(), HMMTagger(beam=0))
        )
        yield [name + ", span F1" * (name in SPANS), *scores, f"{target:.2f}"]


SEMI_SUPERVISED_HEADER = (
    "labelled sentences",
    "dictionary",
    "labels alone",
    "with the rest unlabelled",
    "with unlabeled_weight=1",
)


def semi_supervised_rows() -> Iterator[list[str]]:
    """English UPOS; the first sentences are labelled, and the dictionary is from all of them."""
    X, y, X_test, y_test = load("English UPOS")
    dictionary = defaultdict(set)
    for words, tags in zip(X, y):
        for word, tag in zip(words, tags):
            dictionary[word].add(tag)

    def score(X, y=None, metric=token_accuracy, **params) -> str:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            tagger = BaumWelchTagger(random_state=0, **params).fit(X, y)
        return f"{100 * metric(y_test, tagger.predict(X_test)):.2f}"

    for n, listed in (100, None), (1000, None), (100, dictionary):
        labels, params = y[:n] + [None] * (len(y) - n), {"tag_dictionary": listed}
        scores = score(X[:n], y[:n], **params), score(X, labels, **params)
        yield [
            f"{n:,}",
            "yes" if listed else "no",
            *scores,
            score(X, labels, unlabeled_weight=1, **params),
        ]
    yield ["0", "yes", "", score(X, tag_dictionary=dictionary), ""]
    yield [
        "0 (17 states, many-to-one)",
        "no",
        "",
        score(X, None, many_to_one_accuracy, n_states=17),
        "",
    ]
