"""Sequence models for scikit-learn: HMM taggers, n-gram language models and their baselines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skseq._baselines.crf import CRFTagger
    from skseq._baselines.most_frequent import MostFrequentTagBaseline
    from skseq._compare.result import Comparison
    from skseq._compare.running import compare
    from skseq._grid import lambda_grid
    from skseq._hmm.baum_welch import BaumWelchTagger
    from skseq._hmm.tagger import HMMTagger
    from skseq._hmm.trellis import Trellis
    from skseq._matrix import Matrix
    from skseq._ngram.ensemble.classifier import LanguageModelClassifier
    from skseq._ngram.ensemble.mixture import LanguageModelMixture
    from skseq._ngram.estimator import NGramLanguageModel
    from skseq._persistence.archive import load, save

__version__ = "0.1.0"

__all__ = [
    "BaumWelchTagger",
    "CRFTagger",
    "Comparison",
    "HMMTagger",
    "LanguageModelClassifier",
    "LanguageModelMixture",
    "Matrix",
    "MostFrequentTagBaseline",
    "NGramLanguageModel",
    "Trellis",
    "compare",
    "lambda_grid",
    "load",
    "save",
]

# Names load on first use, so that a short script or a search worker pays only for its own model.
_HOMES = {
    "BaumWelchTagger": "_hmm.baum_welch",
    "CRFTagger": "_baselines.crf",
    "Comparison": "_compare.result",
    "HMMTagger": "_hmm.tagger",
    "LanguageModelClassifier": "_ngram.ensemble.classifier",
    "LanguageModelMixture": "_ngram.ensemble.mixture",
    "Matrix": "_matrix",
    "MostFrequentTagBaseline": "_baselines.most_frequent",
    "NGramLanguageModel": "_ngram.estimator",
    "Trellis": "_hmm.trellis",
    "compare": "_compare.running",
    "lambda_grid": "_grid",
    "load": "_persistence.archive",
    "save": "_persistence.archive",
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
