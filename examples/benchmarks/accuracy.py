"""Accuracy of the taggers, with their defaults, on each corpus's test file."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator

from corpora import READERS, load
from sklearn.exceptions import ConvergenceWarning

from skseq import BaumWelchTagger, CRFTagger, HMMTagger, MostFrequentTagBaseline, VotingTagger
from skseq.datasets import load_sample
from skseq.metrics import many_to_one_accuracy, span_f1, token_accuracy

SPANS = "Spanish entities", "English chunks", "English chunks from words and POS"
TAGGERS = {
    "most frequent tag": MostFrequentTagBaseline(),
    "CRFsuite": CRFTagger(algorithm="lbfgs"),
    "CRFTagger()": CRFTagger(),
    "HMMTagger()": HMMTagger(),
    "with beam=0": HMMTagger(beam=0),
    "VotingTagger()": VotingTagger(),
}
HEADER = "corpus", *TAGGERS


def rows(with_crfsuite: bool) -> Iterator[list[str]]:
    """Each cell has the score, and the processor time of the fit."""
    for tagger in TAGGERS.values():  # So that no fit is charged for compiling.
        tagger.fit(*load_sample("en"))
    for name in READERS:
        X, y, X_test, y_test = load(name)
        metric = span_f1 if name in SPANS else token_accuracy
        has_few_tags = len({tag for tags in y for tag in tags}) < 100
        cells = [name + ", span F1" * (name in SPANS)]
        for label, tagger in TAGGERS.items():
            if label == "CRFsuite" and not (with_crfsuite and has_few_tags):  # It would take hours.
                cells.append("")
                continue
            start = time.process_time()
            tagger.fit(X, y)
            seconds = time.process_time() - start
            cells.append(f"{100 * metric(y_test, tagger.predict(X_test)):.2f} ({seconds:.2f} s)")
        yield cells


UNLABELLED_HEADER = (
    "labelled sentences",
    "tagger",
    "labels alone",
    "with the rest unlabelled",
    "fit",
)


def unlabelled_rows() -> Iterator[list[str]]:
    """English UPOS, where only the first sentences of the training file keep their tags."""
    X, y, X_test, y_test = load("English UPOS")
    for n in 100, 1000:
        for label in "HMMTagger()", "CRFTagger()", "VotingTagger()":
            alone = TAGGERS[label].fit(X[:n], y[:n]).score(X_test, y_test)
            start = time.process_time()
            tagger = TAGGERS[label].fit(X, y[:n] + [None] * (len(y) - n))
            seconds = time.process_time() - start
            scores = (f"{100 * score:.2f}" for score in (alone, tagger.score(X_test, y_test)))
            yield [f"{n:,}", label, *scores, f"{seconds:.1f} s"]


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
