"""The conditional random field as an estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skseq._base import fit_method
from skseq._clusters.features import learn_word_classes
from skseq._corpus import as_sentences
from skseq._crf import adagrad, crfsuite
from skseq._crf.blocks import blocks_for, stored_blocks
from skseq._crf.counted import Solver
from skseq._crf.features import extra_columns
from skseq._crf.inspection import CRFScoring, TopFeatures, top_features, transition_weights
from skseq._crf.model import CRFModel, Weights
from skseq._crf.own_features import FeatureFunction, check_function
from skseq._crf.span_ends import tags_of_states
from skseq._crf.training import MAX_TAGS, Trainer
from skseq._explain import ExplainingTagger
from skseq._matrix import Matrix
from skseq._persistence.checks import (
    check_stored,
    sparse_state,
    stored_cells,
    stored_flag,
    stored_sparse,
    stored_tagset,
    stored_vocabulary,
)
from skseq._spans import choose_scheme, stored_scheme
from skseq._tagger import TaggedCorpus, Tokens, read_tagged_corpus
from skseq._validation import check_choice, check_number, random_source, warn_unused

_DEFAULTS = {"dropout": 0.25, "c1": 0.01, "c2": 0.02}
# The regularisers that each algorithm has.
_ALGORITHMS = {
    "adagrad": ("dropout",),
    "lbfgs": ("c1", "c2"),
    "l2sgd": ("c2",),
    "ap": (),
    "pa": (),
    "arow": (),
}
_CRFSUITE_ITERATIONS = 100
# Far past any real weight, yet sums of such numbers fit in 32 bits.
_LARGEST = 1e30


class CRFTagger(ExplainingTagger):
    """A linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001).

    It learns a weight for each feature and tag, and for each pair of neighbouring tags. Of equally
    good paths, the one whose last tags come first in ``classes_`` wins.

    Parameters
    ----------
    features : callable, optional
        Takes a sentence, with its tokens as they were given, and returns one dict or one list of
        strings for each token, as for sklearn-crfsuite. The default is like `crf_features`, but
        much quicker.
    algorithm : {"auto", "adagrad", "lbfgs", "l2sgd", "ap", "pa", "arow"}, default="auto"
        ``"auto"`` is skseq's own ``"adagrad"``, or ``"lbfgs"`` if ``c1`` or ``c2`` is given. The
        last five are CRFsuite's. Of those, all but ``"lbfgs"`` shuffle the sentences with no seed
        that can be set.
    dropout : float, default=0.25
        The regulariser of ``"adagrad"``: the share of features that is hidden at each step.
    c1 : float, optional
        The L1 penalty, for ``"lbfgs"``, where it is 0.01 by default.
    c2 : float, optional
        The L2 penalty, for ``"lbfgs"`` and ``"l2sgd"``, where it is 0.02 by default.
    max_iter : int, optional
        The number of passes over the sentences. By default ``"adagrad"`` makes from 12 on a large
        corpus to 25 on a small one, and CRFsuite up to 100.
    constraints : {"auto", None, "bio", "iobes", "bilou", "bilo", "bmes", "iob1", "io"}
        The span scheme that every prediction follows. ``"auto"``, the default, takes the scheme
        that at least 99% of the training spans follow, if there is one. ``"bio"`` insists on the
        nearest of all these schemes, and any other name on that one. Tags that mostly break it
        are refused.
    random_state : int, RandomState, Generator or None, default=0
        The seed of ``"adagrad"``, for the order of the sentences and for dropout.
    n_jobs : int, optional
        Threads for tagging large batches. Training takes one.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    classes_ : array of shape (n_tags,)
        The tags, sorted.
    vocabulary_ : mapping
        The training words.
    scheme_ : str or None
        The span scheme that predictions follow.

    Examples
    --------
    >>> X = [["el", "canto"], ["yo", "canto"]]
    >>> y = [["DET", "NOUN"], ["PRON", "VERB"]]
    >>> CRFTagger().fit(X, y).predict([["yo", "bailo"]])
    [['PRON', 'VERB']]
    """

    _state: CRFModel

    def __init__(
        self,
        *,
        features: FeatureFunction | None = None,
        algorithm: str = "auto",
        dropout: float = _DEFAULTS["dropout"],
        c1: float | None = None,
        c2: float | None = None,
        max_iter: int | None = None,
        constraints: str | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ):
        self.features = features
        self.algorithm = algorithm
        self.dropout = dropout
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter
        self.constraints = constraints
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the weights. There may be up to 4,000 tags.

        Parameters
        ----------
        X : sequence of sequences of tokens
            A token is a word, or a tuple or dict with a word and extra columns.
        y : sequence of sequences of tags
            ``None`` in place of a sentence's tags, or of one tag, marks it as unlabelled. Word
            classes are then learned from all of ``X``, and join the features, even your own.
        sample_weight : array of shape (n_sentences,), optional
            How much each sentence counts beside the others. A weight of 0 leaves it out.
            CRFsuite's algorithms take only 0 and 1.
        """
        if self.features is not None:
            check_function(self.features)
        sentences = as_sentences(X)
        corpus = read_tagged_corpus(sentences, y, sample_weight)
        solve = self._solver(corpus)
        scheme = choose_scheme(self.constraints, corpus.tagset, corpus.tag_pairs)
        columns = extra_columns(sentences) if self.features is None else ()
        classes = learn_word_classes(corpus.words) if corpus.has_gaps else None
        is_ours = self._algorithm == "adagrad"
        trainer = Trainer(blocks_for(self.features, columns, classes), scheme, solve, is_ours)
        train = trainer.self_train if corpus.has_gaps and is_ours else trainer.train
        self._state = train(sentences, corpus)
        return self

    @property
    def _algorithm(self) -> str:
        if self.algorithm == "auto":
            return "adagrad" if self.c1 is None and self.c2 is None else "lbfgs"
        return self.algorithm

    def _solver(self, corpus: TaggedCorpus) -> Solver:
        """Check the parameters, and return the function that learns the weights."""
        if len(corpus.tagset) > MAX_TAGS:
            raise ValueError(
                f"There are {len(corpus.tagset):,} distinct tags, over CRFTagger's limit of "
                f"{MAX_TAGS:,}. Use HMMTagger, or check whether X and y are swapped: y holds the "
                "tags."
            )
        check_choice("algorithm", self.algorithm, ("auto", *_ALGORITHMS))
        check_number("max_iter", self.max_iter, 1, 2**31 - 1, integer=True, optional=True)
        algorithm = self._algorithm
        options = {"verbose": bool(self.verbose), **self._regularisers(algorithm)}
        if algorithm == "adagrad":
            random = random_source(self.random_state)
            return partial(adagrad.train, n_passes=self.max_iter, random=random, **options)

        if algorithm == "l2sgd" and not options["c2"]:
            raise ValueError("algorithm='l2sgd' needs c2 above 0. Raise it, or use 'lbfgs'.")
        if (corpus.labelled_runs().weights != 1).any():
            raise ValueError(
                f"CRFsuite's {algorithm!r} takes no sample_weight but 0 and 1. Repeat the "
                "sentences, or use algorithm='adagrad'."
            )
        n_iterations = int(self.max_iter or _CRFSUITE_ITERATIONS)
        return partial(crfsuite.train, algorithm=algorithm, max_iterations=n_iterations, **options)

    def _regularisers(self, algorithm: str) -> dict[str, Any]:
        check_number("dropout", self.dropout, 0, 0.95)
        used = {}
        for name, default in _DEFAULTS.items():
            value = default if getattr(self, name) is None else getattr(self, name)
            check_number(name, value)
            if name in _ALGORITHMS[algorithm]:
                used[name] = float(value)
            elif value != default:
                warn_unused(name, f"with algorithm={algorithm!r}")
        return used

    def _idle_parameters(self, searched: set[str]) -> dict[str, str]:
        if "algorithm" in searched or (self.algorithm == "auto" and searched & {"c1", "c2"}):
            return {}
        unused = _DEFAULTS.keys() - _ALGORITHMS.get(self._algorithm, _DEFAULTS)
        return dict.fromkeys(unused, f"with algorithm={self._algorithm!r}")

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, or None."""
        return self._fitted.scheme

    def top_features(self, n: int | None = 10) -> TopFeatures:
        """Return the features that speak most strongly for each tag.

        Parameters
        ----------
        n : int or None, default=10
            How many for each tag. ``None`` gives all, down to those that speak against it.

        Returns
        -------
        dict
            From each tag to its (feature, weight) pairs, highest weight first. It prints as a
            table, and has ``to_frame()``. Built-in features are put in words, and your own keep
            their names. A model of chunks weighs a feature apart where a span ends and goes on.
        """
        self._check_fitted()
        check_number("n", n, 1, integer=True, optional=True)
        return top_features(self._state, n)

    def transition_matrix(self) -> Matrix:
        """Return the weight of each tag after each tag, or ``-inf`` where ``scheme_`` forbids it.

        A model of chunks has one weight for where the second tag ends its span, and one for where
        the span goes on. This is their mean. CRFsuite learns no weight for the start and the end.

        Returns
        -------
        Matrix
            The rows are ``"<s>"`` and the tags; the columns are the tags and ``"</s>"``.
        """
        tags, weights = list(self._tagset), transition_weights(self._fitted)
        return Matrix(np.roll(weights, 1, axis=0), ["<s>", *tags], [*tags, "</s>"])

    def _scoring(self, tokens: Tokens, tags: np.ndarray) -> CRFScoring:
        return CRFScoring(self._state, tokens)

    def _read(self, X: Any) -> Tokens:
        return Tokens.read(X, self._state.words)

    def _best_tags(self, tokens: Tokens) -> np.ndarray:
        return self._state.best_tags(tokens, self.n_jobs)

    def _posteriors(self, tokens: Tokens) -> np.ndarray:
        return self._state.marginals(tokens, self.n_jobs)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        model = self._state
        return {
            "words": model.words.to_bytes(),
            "tags": model.tags.to_bytes(),
            "feature_names": model.weights.names.to_bytes(),
            **sparse_state("weights", model.weights.features),
            "transitions": model.weights.transitions,
            "scheme": model.scheme,
            "has_span_ends": model.has_span_ends,
            **{key: value for block in model.blocks for key, value in block.state().items()},
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        names, tags = stored_vocabulary(state, "feature_names"), stored_tagset(state)
        if version == 1:
            state = state | _from_version_1(state, (len(names), len(tags)))
        scheme, has_ends = stored_scheme(state, tags), stored_flag(state, "has_span_ends")
        if has_ends and scheme != "bio":
            raise ValueError("it has states for the ends of spans, but no BIO tags")
        n_states = len(tags_of_states(tags) if has_ends else tags)
        table = stored_sparse(state, "weights", (len(names), n_states), -_LARGEST, _LARGEST)
        square = n_states + 1, n_states + 1
        transitions = check_stored(state, "transitions", np.float64, square, -_LARGEST, _LARGEST)
        weights, words = Weights(names, table, transitions), stored_vocabulary(state, "words")
        self._state = CRFModel(words, tags, stored_blocks(state), weights, scheme, has_ends)


def _from_version_1(state: dict[str, Any], shape: tuple[int, int]) -> dict[str, Any]:
    """Version 1 listed the weights cell by cell, and had none for the start and the end."""
    tag_ids, values = stored_cells(state, ("tag_ids", "values"), shape[1], -_LARGEST)
    rows = check_stored(state, "rows", np.int32, values.shape, 0, shape[0] - 1)
    transitions = check_stored(state, "transitions", np.float64, (shape[1], shape[1]))
    return {
        **sparse_state("weights", csr_array((values, (rows, tag_ids)), shape)),
        "transitions": np.pad(transitions, (0, 1)),
        "columns": [],
        "scheme": None,
        "has_span_ends": False,
    }
