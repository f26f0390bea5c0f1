"""What both HMM estimators can do once fitted."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Ragged,
    as_sentences,
    gc_paused,
    offsets_of,
    ranges,
    read_corpus,
    split_arrays,
    split_labels,
    tokens_of,
)
from skseq._hmm.constraints import may_end
from skseq._hmm.model import Model
from skseq._hmm.parameters import write_parameters
from skseq._hmm.sampling import Sampler
from skseq._hmm.trellis import Trellis, make_trellis
from skseq._matrix import Matrix
from skseq._tagger import Tagger
from skseq._validation import check_dense_size, check_number


class HiddenMarkovModel(Tagger):
    """A variant supplies ``fit`` and ``_model``, and may narrow the search with ``_beam``."""

    n_jobs: int | None
    k: float | None
    _model: Model

    def _beam(self) -> float:
        return 0.0

    def _constraints(self) -> str | None:
        return None

    def _first_order(self) -> Model:
        """The model that the matrices show."""
        return self._model

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        tags, log_joints = self._model.best_paths(corpus, self._beam(), self.n_jobs)
        self._check_possible(corpus, log_joints)
        return tags

    def _posteriors(self, corpus: Corpus) -> np.ndarray:
        posteriors = np.zeros((corpus.n_tokens, len(self.classes_)))
        self._check_possible(
            corpus, self._model.sum_paths(corpus, self._beam(), self.n_jobs, posteriors)
        )
        return posteriors

    def _check_possible(self, corpus: Corpus, log_probabilities: np.ndarray) -> None:
        if not len(log_probabilities) or log_probabilities[log_probabilities.argmin()] > -np.inf:
            return
        index, model = int(log_probabilities.argmin()), self._model
        sentence = corpus.part(index, index + 1)
        unknown = np.flatnonzero(model.vocabulary.lookup(sentence) == UNKNOWN)
        cause = "every tagging needs a word or a transition of probability zero"
        if len(unknown) and not model.lexicon.floor.any():
            cause = (
                f"no tag emits the unknown word {tokens_of(sentence.spellings(unknown[:1]))[0]!r}"
            )
        raise ValueError(f"Sentence {index} has no possible path: {cause}. {self._remedy()}")

    def _remedy(self) -> str:
        if self.k == 0:
            return "The model has k=0; fit it with k above 0."
        return "Loosen the tag_dictionary, constraints, lambdas or init that rule it out."

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sentence's log-likelihood, summed over all its taggings.

        It is ``-inf`` for an impossible sentence, and 0 for an empty one. An unknown word counts
        as "some unknown word" or, with the spelling model, as an upper bound on that word.

        Parameters
        ----------
        X : sequence of sequences of tokens

        Returns
        -------
        array of shape (n_sentences,)
        """
        self._check_fitted()
        return self._model.sum_paths(read_corpus(X), self._beam(), self.n_jobs)

    def decode(self, X: Any, n_best: int = 1) -> Ragged:
        """Return each sentence's likeliest taggings.

        Parameters
        ----------
        X : sequence of sequences of tokens
        n_best : int, default=1
            How many at most; a sentence may have fewer, or none.

        Returns
        -------
        list of lists of (tags, log_joint)
            Best first, with the natural logarithm of P(sentence, tags).
        """
        self._check_fitted()
        check_number("n_best", n_best, 1, integer=True)
        corpus = read_corpus(X)
        if n_best == 1:
            tags, log_joints = (
                a[None] for a in self._model.best_paths(corpus, self._beam(), self.n_jobs)
            )
        else:
            longest = int(np.diff(corpus.offsets).max(initial=0))
            n_best = min(int(n_best), len(self.classes_) ** min(longest, 64))
            shape = n_best, corpus.n_tokens + corpus.n_sentences
            check_dense_size(shape, "Lower n_best, or pass fewer sentences a call.")
            tags, log_joints = self._model.n_best_paths(corpus, n_best, self._beam(), self.n_jobs)
        # One row for each path found, in order of sentence and then rank.
        sentence, rank = np.nonzero(np.isfinite(log_joints.T))
        lengths = np.diff(corpus.offsets)[sentence]
        ids = tags.ravel()[ranges(rank * corpus.n_tokens + corpus.offsets[sentence], lengths)]
        with gc_paused():
            paths = split_labels(self._tagset.tokens, ids, offsets_of(lengths))
            pairs = list(zip(paths, log_joints[rank, sentence].tolist()))
            return split_arrays(
                pairs, offsets_of(np.bincount(sentence, minlength=corpus.n_sentences))
            )

    def trellis(self, sentence: Any) -> Trellis:
        """Work out one sentence's Viterbi, back-pointer, forward, backward and posterior tables.

        Parameters
        ----------
        sentence : sequence of tokens

        Returns
        -------
        Trellis
            It prints as a table; ``to_frames()`` gives data frames.
        """
        self._check_fitted()
        is_flat = isinstance(sentence, Iterable) and not isinstance(sentence, str)
        tokens = as_sentences([sentence])[0] if is_flat else ()
        if not is_flat or any(isinstance(token, list) for token in tokens):
            raise ValueError(
                "trellis takes one sentence as a flat list of tokens, such as ['el', 'gato']. "
                "Split a string with str.split or skseq.preprocessing.Tokenizer."
            )
        if not tokens:
            raise ValueError(
                "The sentence is empty, so it has no trellis. Give at least one token."
            )
        corpus = read_corpus([tokens])
        self._check_possible(corpus, self._model.sum_paths(corpus, self._beam(), None))
        return make_trellis(self._model, corpus, list(tokens), list(self._tagset), self._beam())

    def sample(
        self, n: int = 1, random_state: Any = None, max_length: int | None = None
    ) -> tuple[Ragged, Ragged]:
        """Draw tagged sentences. The unknown word comes out as ``"<unk>"``.

        Parameters
        ----------
        n : int, default=1
        random_state : int, RandomState or None
        max_length : int, optional
            Where a sentence is cut: by default after 1,000 tokens. A model with no end state
            never stops by itself, and its default is 20.

        Returns
        -------
        X, y : lists of lists
        """
        self._check_fitted()
        check_number("n", n, integer=True)
        check_number("max_length", max_length, 1, integer=True, optional=True)
        model, random = self._model, check_random_state(random_state)
        sampler, words = (
            Sampler(model),
            np.append(model.vocabulary.tokens, np.array("<unk>", object)),
        )
        X, y, can_stop = Ragged(), Ragged(), may_end(list(self._tagset), self._constraints())
        for _ in range(n):
            word_ids, tag_ids = sampler.sentence(
                random, max_length or (1000 if model.end_state else 20)
            )
            while tag_ids and not can_stop[tag_ids[-1]]:  # The cut fell inside a span.
                del word_ids[-1], tag_ids[-1]
            X.append(words[word_ids].tolist())
            y.append(self._tagset.tokens[tag_ids].tolist())
        return X, y

    def transition_matrix(self) -> Matrix:
        """Return P(tag | previous tag); for a richer model, its first-order estimate.

        Returns
        -------
        values, rows, columns
            The rows are ``"<s>"`` and the tags; the columns are the tags and, with an end state,
            ``"</s>"``.
        """
        self._check_fitted()
        model, tags = self._first_order(), list(self._tagset)
        values = start_first(model.matrix, model.end_state)
        return Matrix(values, ["<s>", *tags], tags + ["</s>"] * model.end_state)

    def emission_matrix(self) -> Matrix:
        """Return P(word | tag), which a lexicalised model refines with context.

        Returns
        -------
        values, rows, columns
            The rows are the tags; the columns are ``vocabulary_`` and then ``"<unk>"``.
        """
        self._check_fitted()
        model = self._model
        shape = len(self.classes_), len(model.vocabulary) + 1
        check_dense_size(shape, "Use emission_counts_, which is sparse.")
        return Matrix(model.lexicon.dense(), list(self._tagset), [*model.vocabulary, "<unk>"])

    def parameters(self) -> dict[str, Any]:
        """Return ``start``, ``transitions``, ``emissions`` and ``end`` as nested dicts.

        They are the arguments of `HMMTagger.from_parameters`, and an ``init`` for
        `BaumWelchTagger`. What the spelling model says of unknown words is not among them.
        """
        self._check_fitted()
        if self._model.context is not None:
            raise ValueError(
                "Only a first-order model without lexicalisation has such parameters. Fit with "
                "order=1 and lexicalize=False, or use transition_matrix() and emission_matrix()."
            )
        return write_parameters(self._model, self._tagset)


def start_first(table: Any, end_state: bool) -> Any:
    """Reorder a table whose last row and column are the boundary to the order that users see."""
    size = table.shape[0]
    return table[np.roll(np.arange(size), 1)][:, : size - 1 + end_state]
