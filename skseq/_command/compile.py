"""``skseq compile``: use every model once, which leaves its machine code in the cache.

Numba compiles a kernel for each mix of argument types that it meets. So the surest way to find
those that users will need is to do what they do.
"""

import io
import pickle
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import skseq
from skseq import datasets
from skseq._chain import marginals
from skseq._command.main import say, working
from skseq._corpus import read_tokens
from skseq._corpus.corpus import pack
from skseq._corpus.kernels import copy_tokens
from skseq._native.stopwatch import is_kept_on_disk
from skseq.datasets._records import Sentences


def compile(args: Namespace) -> None:
    if not is_kept_on_disk(copy_tokens):
        raise ValueError(
            "There is no folder to keep compiled code in. Set NUMBA_CACHE_DIR to one that can be "
            "written to."
        )
    with working("compiling", args.quiet):
        warm_up()
    say("the compiled code is stored. With default settings, no model will wait again.", args.quiet)


def warm_up() -> None:
    """Fit each estimator with its default settings, and call every method that runs a kernel."""
    X, y = (part[:100] for part in datasets.load_sample("en"))
    # Arrow's columns are read like this, but Arrow itself may not be installed yet.
    text, starts, _ = read_tokens(X[0])
    pack(text, starts[:-1], starts[1:] - 1, np.array([len(X[0])]))
    # These models are thrown away, so it is of no concern whether they converge.
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with tempfile.TemporaryDirectory() as folder, quiet:
        for model, use in _fitted_models(X, y, folder):
            skseq.save(model, f"{folder}/model")
            loaded = skseq.load(f"{folder}/model")
            for copy in model, loaded, pickle.loads(pickle.dumps(model)), _read_only(model):
                use(copy)


def _fitted_models(X: Sentences, y: Sentences, folder: str) -> Iterator[tuple[Any, Callable]]:
    """Yield each model, and a function that uses it."""
    spans = [["B-NAME" if tag == "PROPN" else "O" for tag in tags] for tags in y]
    many_tags = [[f"{tag}{len(word)}" for word, tag in zip(*pair)] for pair in zip(X, y)]
    for tags in y, spans, many_tags, y[:50] + [None] * 50:
        for tagger in skseq.MostFrequentTagBaseline, skseq.VotingTagger, skseq.CRFTagger:
            yield tagger().fit(X, tags), partial(_use_tagger, X, tags)
        yield skseq.HMMTagger().fit(X, tags), partial(_use_hmm, X, tags)
    yield skseq.HMMTagger().fit(X, y).partial_fit(X, y), partial(_use_hmm, X, y)
    yield skseq.BaumWelchTagger(n_states=3).fit(X[:10]), partial(_use_hmm, X, None)
    yield skseq.BaumWelchTagger().fit(X[:10], y[:5] + [None] * 5), partial(_use_hmm, X, None)

    # Other kernels take over when probabilities are too far apart for floats.
    stay = {"A": {"A": 1}, "B": {"B": 1}}
    emissions = {"A": {"a": 1}, "B": {"a": 1e-100, "b": 1}}
    hmm = skseq.HMMTagger.from_parameters({"A": 0.5, "B": 0.5}, stay, emissions)
    extreme = [list("aaaaab")]
    yield hmm, partial(_use_hmm, extreme, [["B"] * 6])
    skseq.BaumWelchTagger(init=hmm.parameters()).fit(extreme)
    marginals(np.array([[0.0, -500.0]]), np.zeros((3, 3)), np.array([0, 1]))

    datasets.write_conllu(f"{folder}/sample.conllu", X, y)
    texts, words = datasets.read_paragraphs(f"{folder}/sample.conllu")
    yield skseq.TextTagger().fit(texts, words), lambda model: model.predict([*texts, "Zzyzx é"])

    use = partial(_use_language_model, X)
    ngrams = skseq.NGramLanguageModel().fit(X).partial_fit(X[:10])
    yield ngrams, use
    ngrams.to_arpa(f"{folder}/model.arpa")
    yield skseq.NGramLanguageModel.from_arpa(f"{folder}/model.arpa"), use
    yield skseq.NGramLanguageModel(prune=[0, 1]).fit(X), use
    # This little memory makes more than one shard.
    text = io.StringIO("".join(" ".join(words) + "\n" for words in X) * 30)
    on_disk = skseq.NGramLanguageModel(verbose=-1)
    yield on_disk.fit_files(text, output=f"{folder}/on disk", memory="1M"), use
    packed = ngrams.shrink(bits=8)
    packed.to_arpa(f"{folder}/model.arpa")
    yield packed, use
    members = [("bigrams", skseq.NGramLanguageModel(order=2)), ("trigrams", ngrams)]
    yield skseq.LanguageModelMixture(members).fit(X), use
    yield skseq.WordClusterer().fit(X), lambda model: model.transform(X)
    yield skseq.ClassLanguageModel().fit(X), use
    yield skseq.LanguageModelMixture(members, cache=True).fit(X), use
    labels = np.arange(len(X)) % 2
    yield skseq.LanguageModelClassifier().fit(X, labels), lambda model: model.predict_proba(X)


def _read_only(model: Any) -> Any:
    """A copy whose arrays cannot be written to, as joblib's workers get them from a mapped file."""
    buffers: list[pickle.PickleBuffer] = []
    data = pickle.dumps(model, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[buffer.raw().tobytes() for buffer in buffers])


def _use_tagger(X: Sentences, y: Any, tagger: Any) -> None:
    tagger.predict(X)
    tagger.predict_proba(X)
    tagger.score(X, y)
    if hasattr(tagger, "explain"):
        tagger.explain(X[0])


def _use_hmm(X: Sentences, y: Any, hmm: Any) -> None:
    _use_tagger(X, y, hmm)
    hmm.score_samples(X)
    hmm.score_samples(X, hmm.predict(X))
    hmm.decode(X[:2])
    hmm.decode(X[:2], n_best=2)
    hmm.trellis(X[0])
    hmm.sample(2, random_state=0)
    hmm.emission_matrix()


def _use_language_model(X: Sentences, model: Any) -> None:
    model.score_samples(X)
    model.score_samples(X[:1])
    model.token_log_probs(X)
    model.token_table(X)
    model.score(X)
    model.prob(X[0][1], X[0][:1])
    model.predict_proba(X[:2])
    model.suggest(X[0][:2])
    model.suggest(X[0][:2], prefix="t")
    model.sample(2, random_state=0)
    if hasattr(model, "advance"):
        model.advance([model.start()] * 2, X[0][:2])
        model.shrink(model.n_ngrams_[0] + 10, bits=8)
    if hasattr(model, "merge") and not model.cache:
        model.merge()
