"""What both HMM estimators can do once fitted."""

from abc import abstractmethod
from typing import Any

import numpy as np

from skseq._corpus import (
    UNKNOWN,
    Corpus,
    Ragged,
    gc_paused,
    offsets_of,
    ranges,
    split_arrays,
    split_labels,
    tokens_of,
)
from skseq._explain import ExplainingTagger, one_sentence
from skseq._hmm.decoding.decoder import Decoder
from skseq._hmm.decoding.posteriors import posteriors
from skseq._hmm.inspection.parameters import write_parameters
from skseq._hmm.inspection.reasons import HMMScoring
from skseq._hmm.inspection.sampling import Sampler
from skseq._hmm.inspection.trellis import Trellis, make_trellis
from skseq._matrix import Matrix
from skseq._tagger.labels import read_labels
from skseq._validation import check_dense_size, check_number, random_source


class HiddenMarkovModel(ExplainingTagger):
    """A variant supplies ``fit``, and a fitted state that has a ``decoder``."""

    n_jobs: int | None

    @abstractmethod
    def _remedy(self) -> str:
        """Say what would give an impossible sentence a path."""

    def _beam(self) -> float:
        """The share of the best path so far under which the search drops a path."""
        return 0.0

    def _may_stop(self) -> np.ndarray:
        """Whether a sentence may be cut off after each tag."""
        return np.ones(len(self._tagset), bool)

    def _first_order_transitions(self) -> np.ndarray:
        return self._decoder.tables.transitions

    @property
    def _decoder(self) -> Decoder:
        return self._fitted.decoder

    def _best_tags(self, corpus: Corpus) -> np.ndarray:
        tags, log_joints = self._state.decoder.best_paths(corpus, self._beam(), self.n_jobs)
        self._check_possible(corpus, log_joints)
        return tags

    def _posteriors(self, corpus: Corpus) -> np.ndarray:
        rows, log_likelihoods = posteriors(self._decoder, corpus, self._beam(), self.n_jobs)
        self._check_possible(corpus, log_likelihoods)
        return rows

    def _scoring(self, corpus: Corpus, tags: np.ndarray) -> HMMScoring:
        return HMMScoring(self._decoder, corpus, self._beam(), tags)

    def _check_possible(self, corpus: Corpus, log_probabilities: np.ndarray) -> None:
        if not len(log_probabilities) or log_probabilities[log_probabilities.argmin()] > -np.inf:
            return
        index, tables = int(log_probabilities.argmin()), self._decoder.tables
        sentence = corpus.part(index, index + 1)
        unknown = np.flatnonzero(tables.words.lookup(sentence) == UNKNOWN)
        cause = "every tagging needs a word or a transition of probability zero"
        if len(unknown) and not tables.emissions.floor.any():
            (word,) = tokens_of(sentence.spellings(unknown[:1]))
            known = ", ".join(map(repr, tables.words.tokens[:3].tolist()))
            cause = f"no tag emits the unknown word {word!r} (known words include {known})"
        raise ValueError(f"Sentence {index} has no possible path: {cause}. {self._remedy()}")

    def score_samples(self, X: Any, y: Any = None) -> np.ndarray:
        """Return each sentence's log P(words) or, given its tags, log P(words, tags).

        It is ``-inf`` for what is impossible, and 0 for an empty sentence. An unknown word counts
        as "some unknown word" or, with the spelling model, as an upper bound on that word. So
        compare these figures only between models with the same vocabulary and ``spelling``.

        The sum is exact, except at a position with over 400 states (pairs of candidate tags),
        which takes ``spelling=False`` or hundreds of tags. There the beam applies, and the result
        is a lower bound. The same holds for `predict_proba`, and for `decode` with ``n_best``.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags, optional
            ``None`` in place of a tag sums over all the tags there. A tag that the model does not
            know is impossible. One that the spelling model did not offer has an emission of 1e-20.

        Returns
        -------
        array of shape (n_sentences,)

        Examples
        --------
        >>> from skseq import HMMTagger
        >>> tagger = HMMTagger.textbook(k=0).fit([["can"], ["can"], ["can"]], [["N"], ["V"], ["V"]])
        >>> np.exp(tagger.score_samples([["can"], ["can"]], [["N"], ["V"]])).round(2)
        array([0.33, 0.67])
        """
        decoder, corpus = self._decoder, self._read(X)
        if y is None:
            return decoder.log_likelihoods(corpus, self._beam(), self.n_jobs)
        labels = read_labels(y, corpus.offsets, self._tagset.lookup)
        log_joints = decoder.log_likelihoods(corpus, self._beam(), self.n_jobs, labels)
        impossible = corpus.offsets.searchsorted(np.flatnonzero(labels == UNKNOWN), "right") - 1
        log_joints[impossible] = -np.inf
        return log_joints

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
            Best first, with the natural logarithm of P(sentence, tags). Of equally likely paths,
            the one whose last differing tag comes first in ``classes_`` wins.
        """
        self._check_fitted()
        check_number("n_best", n_best, 1, integer=True)
        corpus = self._read(X)
        if n_best == 1:
            tags, log_joints = self._decoder.best_paths(corpus, self._beam(), self.n_jobs)
            log_joints = log_joints[np.newaxis]
        else:
            longest = int(np.diff(corpus.offsets).max(initial=0))
            n_best = min(int(n_best), len(self._tagset) ** min(longest, 64))
            shape = n_best, corpus.n_tokens + corpus.n_sentences
            check_dense_size(shape, "Lower n_best, or pass fewer sentences a call.")
            tags, log_joints = self._decoder.n_best_paths(corpus, n_best, self._beam(), self.n_jobs)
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
        tokens = one_sentence(sentence, "trellis")
        if not tokens:
            raise ValueError(
                "The sentence is empty, so it has no trellis. Give at least one token."
            )
        corpus = self._read([tokens])
        words = tokens_of(corpus.spellings(np.arange(corpus.n_tokens)))
        self._check_possible(corpus, self._decoder.log_likelihoods(corpus, self._beam(), None))
        return make_trellis(self._decoder, corpus, words, self._beam())

    def sample(
        self, n: int = 1, random_state: Any = None, max_length: int | None = None
    ) -> tuple[Ragged, Ragged]:
        """Draw tagged sentences. The unknown word comes out as ``"<unk>"``.

        Parameters
        ----------
        n : int, default=1
        random_state : int, RandomState, Generator or None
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
        tables, random = self._decoder.tables, random_source(random_state)
        sampler, words = Sampler(tables), np.append(tables.words.tokens, np.array("<unk>", object))
        max_length = max_length or (1000 if tables.end_state else 20)
        X, y, can_stop = Ragged(), Ragged(), self._may_stop()
        for _ in range(n):
            word_ids, tag_ids = sampler.sentence(random, max_length)
            while tag_ids and not can_stop[tag_ids[-1]]:  # The cut fell inside a span.
                del word_ids[-1], tag_ids[-1]
            X.append(words[word_ids].tolist())
            y.append(self._tagset.tokens[tag_ids].tolist())
        return X, y

    def transition_matrix(self) -> Matrix:
        """Return P(tag | previous tag); for a richer model, its first-order estimate.

        Returns
        -------
        Matrix
            The rows are ``"<s>"`` and the tags; the columns are the tags and, with an end state,
            ``"</s>"``.
        """
        tags, end_state = list(self._tagset), self._decoder.tables.end_state
        values = start_first(self._first_order_transitions(), end_state)
        return Matrix(values, ["<s>", *tags], [*tags, "</s>"] if end_state else tags)

    def emission_matrix(self) -> Matrix:
        """Return P(word | tag), which a lexicalised model refines with context.

        Returns
        -------
        Matrix
            The rows are the tags; the columns are ``vocabulary_`` and then ``"<unk>"``.
        """
        tables = self._decoder.tables
        shape = len(tables.tags), len(tables.words) + 1
        check_dense_size(shape, "Use emission_counts_, which is sparse.")
        return Matrix(tables.emissions.dense(), list(tables.tags), [*tables.words, "<unk>"])

    def parameters(self) -> dict[str, Any]:
        """Return ``start``, ``transitions``, ``emissions`` and ``end`` as nested dicts.

        They are the arguments of `HMMTagger.from_parameters`, and an ``init`` for
        `BaumWelchTagger`. What the spelling model says of unknown words is not among them. Nor,
        without an end state, is the rule that a sentence cannot stop inside a span.
        """
        if self._decoder.tables.levels is not None:
            raise ValueError(
                "Only a first-order model without lexicalisation has such parameters. Fit with "
                "order=1 and lexicalize=False, or use transition_matrix() and emission_matrix()."
            )
        return write_parameters(self._decoder.tables)


def start_first(table: Any, end_state: bool) -> Any:
    """Reorder a table whose last row and column are the boundary to the order that users see."""
    reordered = table[np.roll(np.arange(table.shape[0]), 1)]
    return reordered if end_state else reordered[:, :-1]
