"""Sequence models for scikit-learn: HMM and CRF taggers, n-gram models and their baselines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skseq._clusters.estimator import WordClusterer
    from skseq._compare.corpora import SideBySide, side_by_side
    from skseq._compare.result import Comparison
    from skseq._compare.running import compare
    from skseq._crf.features import crf_features
    from skseq._crf.tagger import CRFTagger
    from skseq._explain.result import Explanation
    from skseq._hmm.baum_welch import BaumWelchTagger
    from skseq._hmm.inspection.trellis import Trellis
    from skseq._hmm.tagger import HMMTagger
    from skseq._matrix import Matrix
    from skseq._most_frequent import MostFrequentTagBaseline
    from skseq._ngram.class_based import ClassLanguageModel
    from skseq._ngram.ensemble.classifier import LanguageModelClassifier
    from skseq._ngram.ensemble.mixture import LanguageModelMixture
    from skseq._ngram.estimator import NGramLanguageModel
    from skseq._persistence.archive import load, save
    from skseq._search.estimator import SmoothingSearchCV
    from skseq._search.options import LabeledFolds, lambda_grid
    from skseq._text.tagger import TextTagger
    from skseq._voting import VotingTagger
    from skseq._word import Word

__version__ = "0.3.0"

__all__ = [
    "BaumWelchTagger",
    "CRFTagger",
    "ClassLanguageModel",
    "Comparison",
    "Explanation",
    "HMMTagger",
    "LabeledFolds",
    "LanguageModelClassifier",
    "LanguageModelMixture",
    "Matrix",
    "MostFrequentTagBaseline",
    "NGramLanguageModel",
    "SideBySide",
    "SmoothingSearchCV",
    "TextTagger",
    "Trellis",
    "VotingTagger",
    "Word",
    "WordClusterer",
    "compare",
    "crf_features",
    "lambda_grid",
    "load",
    "save",
    "side_by_side",
]

# Names load on first use, so that a short script or a search worker pays only for its own model.
_HOMES = {
    "BaumWelchTagger": "_hmm.baum_welch",
    "CRFTagger": "_crf.tagger",
    "ClassLanguageModel": "_ngram.class_based",
    "Comparison": "_compare.result",
    "Explanation": "_explain.result",
    "HMMTagger": "_hmm.tagger",
    "LanguageModelClassifier": "_ngram.ensemble.classifier",
    "LanguageModelMixture": "_ngram.ensemble.mixture",
    "LabeledFolds": "_search.options",
    "Matrix": "_matrix",
    "MostFrequentTagBaseline": "_most_frequent",
    "NGramLanguageModel": "_ngram.estimator",
    "SideBySide": "_compare.corpora",
    "SmoothingSearchCV": "_search.estimator",
    "TextTagger": "_text.tagger",
    "Trellis": "_hmm.inspection.trellis",
    "VotingTagger": "_voting",
    "Word": "_word",
    "WordClusterer": "_clusters.estimator",
    "compare": "_compare.running",
    "crf_features": "_crf.features",
    "lambda_grid": "_search.options",
    "load": "_persistence.archive",
    "save": "_persistence.archive",
    "side_by_side": "_compare.corpora",
}
_MODULES = ("datasets", "metrics", "plot", "preprocessing")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"skseq.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"skseq.{name}")
    raise AttributeError(f"module 'skseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
