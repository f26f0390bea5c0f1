"""Store models in the current format, for every later release to read.

Run ``python -m tests.persistence.make_fixtures`` from the project's root. It only adds what is
missing: a fixture that has been released must never be made again.
"""

import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skseq import (
    BaumWelchTagger,
    ClassLanguageModel,
    CRFTagger,
    HMMTagger,
    LanguageModelClassifier,
    LanguageModelMixture,
    MostFrequentTagBaseline,
    NGramLanguageModel,
    TextTagger,
    VotingTagger,
    save,
)
from skseq._ngram.querying.trie import MAX_COUNT
from skseq._persistence.archive import FORMAT_VERSION
from skseq.datasets import load_sample
from skseq.preprocessing import Tokenizer, TokenNormalizer
from tests.persistence.models import LABELS, MODELS, MORE, PROBE, X, outputs, y
from tests.text.examples import spanish

FIXTURES = Path(__file__).parent / "fixtures"


class Kind(NamedTuple):
    """One kind of stored state: how to make it, how to save it, and what to ask it."""

    make: Callable
    counts: bool | str = "auto"
    sentences: list = PROBE


def spans(inside):
    """BIO tags that make a span of each run of these parts of speech."""
    return [
        [
            "O" if tag not in inside else "I-NP" if before in inside else "B-NP"
            for before, tag in zip([None, *tags], tags)
        ]
        for tags in y
    ]


def columns(make_token, sentences):
    return [[make_token(word, word[-1]) for word in words] for words in sentences]


def through_arpa(model):
    with tempfile.TemporaryDirectory() as folder:
        model.to_arpa(f"{folder}/model.arpa")
        return NGramLanguageModel.from_arpa(f"{folder}/model.arpa")


def on_disk(largest_count=MAX_COUNT, **options):
    """A lower limit gives the 64-bit counts of a text of billions of tokens."""
    text = io.StringIO("\n".join(map(" ".join, X)))
    limit = patch("skseq._ngram.shards.smoothing.MAX_COUNT", largest_count)
    with tempfile.TemporaryDirectory() as folder, limit:
        return NGramLanguageModel(**options).fit_files(text, output=f"{folder}/model.skseq.gz")


def ngrams(text=X, **options):
    return NGramLanguageModel(**options).fit(text)


def mixed(*members, **options):
    return LanguageModelMixture(list(members), **options).fit(MORE[0])


def long_runs(n_symbols, is_marked=False):
    """Runs of a hundred symbols, each of which may open with a symbol that gives it away."""
    tags = np.arange(60).repeat(100) % 3
    symbols = np.random.default_rng(0).integers(n_symbols + tags)
    if is_marked:
        symbols[::100] = 99 + tags[::100]
    return [symbols.tolist()], [tags.tolist()]


def textbook_parameters():
    return HMMTagger.textbook(k=0.1, end_state=True).fit(X, y).parameters()


ENGLISH = load_sample("en")[0][:25]
CHUNKS, ENTITIES = spans({"DET", "NOUN", "ADJ", "ADP", "PRON", "VERB"}), spans({"NOUN", "ADJ"})
# Word classes need 12,000 tokens.
PARTLY_TAGGED = X + MORE[0] * 150, y + [None] * len(MORE[0]) * 150
DICTIONARY = {"bajo": ["ADP", "ADJ"], "Xilófonos": ["NOUN"]}
LENGTHS = [[len(word) for word in words] for words in X]
NUMBERS = [[2, 4, 4, 99], [1], []]


def as_tuple(word, ending):
    return word, ending


def as_dict(word, ending):
    return {"word": word, "ending": ending}


KINDS = {
    **{name: Kind(make) for name, make in MODELS.items()},
    **{
        smoothing: Kind(lambda smoothing=smoothing: ngrams(smoothing=smoothing))
        for smoothing in ("absolute", "add_k", "katz", "mle", "stupid_backoff", "witten_bell")
    },
    "ngrams_pruned": Kind(lambda: ngrams(prune=(0, 0, 1))),
    "ngrams_pruned_counts": Kind(lambda: ngrams(prune=(0, 0, 1), min_count=2), True),
    "ngrams_no_counts": Kind(ngrams, False),
    "ngrams_cut_no_counts": Kind(lambda: ngrams(max_vocabulary=30), False),
    "ngrams_closed": Kind(lambda: ngrams(open_vocabulary=False), sentences=X[:2]),
    "ngrams_listed": Kind(lambda: ngrams(vocabulary=["El", "gato", "la", "Xilófonos"])),
    "ngrams_integers": Kind(lambda: ngrams(LENGTHS), sentences=NUMBERS),
    "ngrams_on_disk": Kind(on_disk),
    "ngrams_wide_counts": Kind(lambda: on_disk(200, prune=(0, 1), min_count=2)),
    "ngrams_packed": Kind(lambda: ngrams(order=4).shrink(bits=4)),
    "ngrams_packed_add_k": Kind(lambda: ngrams(k=0.1).shrink(bits=3)),
    "ngrams_packed_stupid_backoff": Kind(lambda: ngrams(smoothing="stupid_backoff").shrink(bits=8)),
    "ngrams_shrunk": Kind(lambda: ngrams().shrink(300)),
    "ngrams_merged": Kind(lambda: mixed(ngrams(), ngrams(ENGLISH)).merge()),
    "mixture_packed": Kind(lambda: mixed(ngrams().shrink(300, bits=8), ngrams(ENGLISH))),
    "katz_no_counts": Kind(lambda: ngrams(smoothing="katz"), False),
    "stupid_backoff_no_counts": Kind(lambda: ngrams(smoothing="stupid_backoff"), False),
    "arpa": Kind(lambda: through_arpa(ngrams(prune=(0, 0, 1)))),
    "classes_no_counts": Kind(lambda: ClassLanguageModel(5, order=3).fit(X), False),
    "classifier_no_counts": Kind(lambda: LanguageModelClassifier().fit(X, LABELS), False),
    "mixture_vocabularies": Kind(lambda: mixed(ngrams(), ngrams(ENGLISH))),
    "mixture_cut": Kind(lambda: mixed(ngrams(min_count=2), ngrams(ENGLISH, min_count=2))),
    "mixture_given": Kind(
        lambda: mixed(through_arpa(ngrams()), FrozenEstimator(ngrams(ENGLISH)), weights=(0.6, 0.4))
    ),
    "mixture_adapted": Kind(lambda: mixed(ngrams(ENGLISH), NGramLanguageModel()), False),
    "mixture_nested": Kind(
        lambda: mixed(
            mixed(ngrams(), ngrams(ENGLISH)), ClassLanguageModel(5, order=2).fit(X), cache=True
        )
    ),
    "pipeline": Kind(
        lambda: make_pipeline(Tokenizer(), TokenNormalizer(), NGramLanguageModel(order=2)).fit(
            list(map(" ".join, X))
        )
    ),
    "baseline_no_counts": Kind(lambda: MostFrequentTagBaseline(unknown="rare").fit(X, y), False),
    "hmm_no_counts": Kind(lambda: HMMTagger().fit(X, y), False),
    "hmm_cut": Kind(lambda: HMMTagger(min_count=2).fit(X, y)),
    "hmm_cut_counts": Kind(lambda: HMMTagger(min_count=2).fit(X, y), True),
    "hmm_add_k": Kind(lambda: HMMTagger(k=0.5, spelling=False).fit(X, y)),
    "hmm_lambdas": Kind(lambda: HMMTagger(lambdas=(0.2, 0.3, 0.5), order=2).fit(X, y)),
    "hmm_posterior": Kind(lambda: HMMTagger(decoder="posterior", order=1).fit(X, y)),
    "hmm_scheme": Kind(lambda: HMMTagger(constraints="bio").fit(X, ENTITIES)),
    "hmm_dictionary": Kind(lambda: HMMTagger(tag_dictionary=DICTIONARY).fit(X, y)),
    "hmm_self_trained": Kind(lambda: HMMTagger().fit(*PARTLY_TAGGED)),
    "hmm_given": Kind(lambda: HMMTagger.from_parameters(**textbook_parameters())),
    "hmm_integers": Kind(
        lambda: HMMTagger().fit(LENGTHS, [[n % 3 for n in row] for row in LENGTHS]),
        sentences=NUMBERS,
    ),
    "baum_welch_labelled": Kind(
        lambda: BaumWelchTagger(tag_dictionary=DICTIONARY, tol=0.1).fit(*PARTLY_TAGGED)
    ),
    "baum_welch_given": Kind(
        lambda: BaumWelchTagger(init=textbook_parameters(), fixed=["start"], tol=0.1).fit(X)
    ),
    "crf_span_ends": Kind(lambda: CRFTagger(max_iter=5).fit(X, CHUNKS)),
    "crf_scheme": Kind(lambda: CRFTagger(max_iter=5).fit(X, ENTITIES)),
    "crf_columns": Kind(
        lambda: CRFTagger(max_iter=3).fit(columns(as_tuple, X), ENTITIES),
        sentences=columns(as_tuple, PROBE),
    ),
    "crf_named_columns": Kind(
        lambda: CRFTagger(max_iter=3).fit(columns(as_dict, X), ENTITIES),
        sentences=columns(as_dict, PROBE),
    ),
    "crf_self_trained": Kind(lambda: CRFTagger(max_iter=2).fit(*PARTLY_TAGGED)),
    "vote_scheme": Kind(lambda: VotingTagger().set_params(crf__max_iter=3).fit(X, ENTITIES)),
    "vote_cut": Kind(
        lambda: VotingTagger(
            [("first", HMMTagger(min_count=2, order=1)), ("second", HMMTagger(min_count=2))]
        ).fit(X, y)
    ),
    "hmm_long_runs": Kind(lambda: HMMTagger().fit(*long_runs(30)), sentences=NUMBERS),
    "hmm_marked_runs": Kind(lambda: HMMTagger().fit(*long_runs(30, True)), sentences=NUMBERS),
    "hmm_self_trained_cut": Kind(lambda: HMMTagger(min_count=3).fit(*PARTLY_TAGGED), True),
    "crf_long_runs": Kind(
        lambda: CRFTagger(random_state=np.random.default_rng(0)).fit(*long_runs(5)),
        sentences=NUMBERS,
    ),
    "text_cut": Kind(lambda: TextTagger(HMMTagger(min_count=2)).fit(*spanish(25))),
}


def main():
    folder = FIXTURES / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (make, counts, sentences) in KINDS.items():
        path = folder / f"{name}.skseq"
        if not path.exists():
            model = make()
            expected = {"sentences": sentences, **outputs(model, sentences)}
            save(model, path, counts=counts)
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            print(f"wrote {path}")


if __name__ == "__main__":
    main()
