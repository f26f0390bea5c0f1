"""Learning from sentences that lack tags, by tagging them and counting those tags a little.

A first model learns from the tagged words alone, with word classes to help its spelling model. It
fills in the missing tags, and each of those counts for a fraction of a true one. This is
self-training (see Clark, Curran and Osborne, 2003). Rounds after the second gain nothing.
"""

from dataclasses import replace

import numpy as np

from skseq._clusters.features import learn_word_classes
from skseq._hmm.fitted import CountedModel
from skseq._hmm.training.counts import count_events
from skseq._tagger import TaggedCorpus
from skseq._tagger.labels import UNLABELLED

# What a guessed tag counts for, and the most that all of them count for together. Without that
# limit, a large text from another domain would outweigh a treebank.
_WEIGHT, _MOST_IN_ALL = 0.3, 50_000
_ROUNDS = 2


def self_train(
    model: CountedModel, corpus: TaggedCorpus, beam: float, n_jobs: int | None
) -> CountedModel:
    """Given a model of the corpus's labelled tokens, return one of the whole corpus."""
    classes = learn_word_classes(corpus.words) if model.settings.spelling else None
    model = replace(model, settings=model.settings.self_trained(classes))
    corpus = corpus.with_tagset(model.tags)
    is_missing, lengths = corpus.tags == UNLABELLED, np.diff(corpus.words.offsets)
    factors = np.where(is_missing, min(_WEIGHT, _MOST_IN_ALL / is_missing.sum()), 1.0)
    for _ in range(_ROUNDS):
        guessed, log_joints = model.decoder.best_paths(corpus.words, beam, n_jobs, corpus.tags)
        # A sentence that has no possible path keeps its gaps.
        tags = np.where(np.isfinite(log_joints).repeat(lengths), guessed, corpus.tags)
        filled = corpus._replace(tags=tags).labelled_runs()
        counts = count_events(filled, model.settings, factors[tags != UNLABELLED])
        model = replace(model, parts=(counts,))
    return model
