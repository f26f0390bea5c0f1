"""Each token's tag against its runner-up.

A tag cannot always change alone. So the runner-up comes from the best path that gives the token
another tag, followed both ways until it rejoins the prediction. For "York"::

                 in    New      York     today
    predicted    O     B-LOC    I-LOC    O
    runner-up    O     B-ORG    I-ORG    O
                       └── changed ──┘
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np

from skseq._corpus import UNKNOWN, as_sentences, read_words, tokens_of
from skseq._explain.result import Decision, Explanation
from skseq._explain.scoring import Parts, Paths, Scoring
from skseq._native.jit import kernel
from skseq._tagger import Tagger
from skseq._tagger.labels import UNLABELLED, read_labels
from skseq._validation import check_dense_size


class ExplainingTagger(Tagger):
    """A tagger that gives each tagging a score, which is a sum of parts."""

    @abstractmethod
    def _scoring(self, corpus: Any, tags: np.ndarray, /) -> Scoring:
        """Score one sentence, which `_read` has checked and which gets these tags."""

    def explain(self, sentence: Any, true_tags: Any = None) -> Explanation:
        """Give each token's tag, the runner-up, and what decided between them.

        The runner-up is the token's tag in the best tagging that gives it another one.

        Parameters
        ----------
        sentence : sequence of tokens
        true_tags : sequence of tags, optional
            Where the prediction is wrong, the true tag takes the runner-up's place, together with
            the true tags of any wrong tokens beside it. ``None`` stands for the predicted tag.

        Returns
        -------
        Explanation
            It prints as a table. Its item ``i`` has all the parts for token ``i``.
        """
        self._check_fitted()
        tokens, names = one_sentence(sentence, "explain"), self._tagset.tokens
        check_dense_size((6, len(tokens), len(names)), "Explain a part of the sentence.")
        corpus = self._read([tokens])
        tags = self._best_tags(corpus)
        truth = tags if true_tags is None else self._read_truth(true_tags, tags)
        if not len(tags):
            return Explanation([])
        words = tokens_of(read_words([tokens]).spellings(np.arange(len(tags))))
        scoring = self._scoring(corpus, tags)
        ours = scoring.states_of(tags).astype(np.int32)
        best, true, theirs = scoring.paths(), _only_path(scoring.states_of(truth)), ours.copy()

        decisions = []
        for i, word in enumerate(words):
            is_wrong = bool(truth[i] != tags[i])
            paths = true if is_wrong else best
            nodes = slice(*paths.first_node[i : i + 2])
            is_other = scoring.tags_of(paths.states[nodes]) != tags[i]
            totals = np.where(is_other, paths.totals[nodes], -np.inf)
            changed, parts = slice(i, i), {}
            if totals.max() > -np.inf:
                node = int(nodes.start + totals.argmax())
                first = _follow(paths.back, paths.states, node, i, -1, scoring.order, ours, theirs)
                last = _follow(paths.onward, paths.states, node, i, 1, scoring.order, ours, theirs)
                changed = slice(first, last + 1)
                with np.errstate(invalid="ignore"):  # Both taggings may be impossible.
                    parts = _largest_first(scoring.parts(i, changed, ours, theirs))
            rivals = scoring.tags_of(theirs[changed]).astype(np.int32)
            decisions.append(Decision(i, word, parts, is_wrong, names, tags, changed, rivals))
            theirs[changed] = ours[changed]
        return Explanation(decisions)

    def _read_truth(self, true_tags: Any, predicted: np.ndarray) -> np.ndarray:
        given = one_sentence(true_tags, "true_tags")
        if len(given) != len(predicted):
            raise ValueError(
                f"true_tags has {len(given)} tags for {len(predicted)} tokens. Give one for each "
                "token, or None where it is not known."
            )
        truth = read_labels([given], np.array([0, len(given)]), self._tagset.lookup)
        if (truth == UNKNOWN).any():
            i = int((truth == UNKNOWN).argmax())
            raise ValueError(
                f"true_tags has {given[i]!r} at position {i}, which is not in classes_, so the "
                "tagger can never give it. Put None there, or fit on sentences that have that tag."
            )
        return np.where(truth == UNLABELLED, predicted, truth)


def one_sentence(sentence: Any, name: str) -> Sequence[Any]:
    """Refuse raw text, and a batch of sentences."""
    is_flat = isinstance(sentence, Iterable) and not isinstance(sentence, str | bytes | Set)
    tokens = as_sentences([sentence])[0] if is_flat else ()
    if not is_flat or any(isinstance(token, list) for token in tokens):
        raise ValueError(
            f"{name} takes one sentence as a flat list, such as ['el', 'gato']. Split a string "
            "with str.split or skseq.preprocessing.Tokenizer, and give columns as a tuple."
        )
    return tokens


def _only_path(states: np.ndarray) -> Paths:
    nodes = np.arange(len(states) + 1)
    return Paths(nodes, states.astype(np.int64), np.zeros(len(states)), nodes - 1, nodes + 1)


@kernel
def _follow(
    pointers: np.ndarray,
    states: np.ndarray,
    node: int,
    i: int,
    step: int,
    order: int,
    ours: np.ndarray,
    theirs: np.ndarray,
) -> int:
    """Copy a path to ``theirs`` until ``order`` states in a row are ours. Return the last other."""
    theirs[i], last_other = states[node], i
    while 0 <= i + step < len(ours) and abs(i - last_other) < order:
        i, node = i + step, pointers[node]
        theirs[i] = states[node]
        if theirs[i] != ours[i]:
            last_other = i
    return last_other


def _largest_first(parts: Parts) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for name, value in parts:
        sums[name] += float(value)
    return {name: sums[name] for name in sorted(sums, key=lambda n: -abs(sums[n])) if sums[name]}
