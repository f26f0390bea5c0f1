"""Accuracy of the three taggers, with their defaults, on each corpus's test file."""

from collections.abc import Iterator

from corpora import load

from skseq import CRFTagger, HMMTagger, MostFrequentTagBaseline
from skseq.metrics import span_f1, token_accuracy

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
