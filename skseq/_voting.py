"""Several taggers that vote on each token."""

import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from skseq._base import Composite, fit_method, handed_out
from skseq._chain import best_tags
from skseq._corpus import UNKNOWN, Vocabulary, as_sentences, read_tokens
from skseq._crf.tagger import CRFTagger
from skseq._explain import ChainScoring, ExplainingTagger, Parts, leads
from skseq._hmm.tagger import HMMTagger
from skseq._immutable import derived
from skseq._persistence.checks import check_stored, stored_vocabulary
from skseq._spans import choose_scheme, constrained, stored_scheme
from skseq._tagger import Tokens, joint_tagset, read_tagged_corpus
from skseq._tagger.labels import as_rows

# Added to each probability, so that one member's certainty cannot overrule all the others.
_FLOOR = 1e-3
_SCORES_AT_ONCE = 1 << 22

Decode = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class _Vote:
    words: Vocabulary
    tags: Vocabulary
    members: tuple[tuple[str, Any], ...]
    weights: np.ndarray
    floor: float
    scheme: str | None

    @derived
    def steps(self) -> np.ndarray:
        """Transitions that score nothing, but keep spans valid."""
        return constrained(np.zeros([len(self.tags) + 1] * 2), self.tags, self.scheme)

    @derived
    def _columns(self) -> list[np.ndarray | None]:
        """The ids of each member's tags, or None if it has all the tags in order."""
        columns = (self.tags.lookup(read_tokens(member.classes_)) for _, member in self.members)
        return [None if np.array_equal(ids, range(len(self.tags))) else ids for ids in columns]

    def decode(
        self, tokens: Tokens, decode: Decode, result: np.ndarray, n_jobs: int | None
    ) -> np.ndarray:
        """Fill ``result`` with ``decode(scores, offsets)``, for a bounded batch at a time."""

        def run(first: int, stop: int) -> None:
            offsets = tokens.offsets[first : stop + 1]
            scores = self.scores(tokens.sentences[first:stop], offsets[-1] - offsets[0])
            result[offsets[0] : offsets[-1]] = decode(scores, offsets - offsets[0])

        tokens.in_batches(run, _SCORES_AT_ONCE // len(self.tags), n_jobs)
        return result

    def scores(self, sentences: list[Any], n_tokens: int) -> np.ndarray:
        """Tokens × tags of mean log probabilities."""
        scores = np.zeros((n_tokens, len(self.tags)))
        for votes in self.votes(sentences):
            scores += votes
        return scores

    def votes(self, sentences: list[Any]) -> Iterator[np.ndarray]:
        """Each member's part of the `scores`."""
        for (_, member), columns, weight in zip(self.members, self._columns, self.weights):
            votes = np.concatenate(list(member.predict_proba(sentences)), dtype=float)
            if columns is not None:
                theirs, votes = votes, np.zeros((len(votes), len(self.tags)))
                votes[:, columns] = theirs
            votes += self.floor
            np.log(votes, out=votes)
            votes *= weight
            yield votes


class _VoteScoring(ChainScoring):
    """The score is the weighted sum of the members' log probabilities of each token's tag."""

    def __init__(self, vote: _Vote, tokens: Tokens) -> None:
        self._votes = dict(zip(dict(vote.members), vote.votes(tokens.sentences)))
        self.order = 0 if vote.scheme is None else 1
        super().__init__(np.sum(list(self._votes.values()), axis=0), vote.steps)

    def parts(self, token: int, changed: slice, ours: np.ndarray, theirs: np.ndarray) -> Parts:
        for name, votes in self._votes.items():
            yield name, leads(votes, changed, ours, theirs).sum()
        yield "span scheme", self.lead_in_steps(changed, ours, theirs)


class VotingTagger(Composite, ExplainingTagger):
    """Tag by the weighted mean of several taggers' log probabilities.

    An HMM and a CRF make different mistakes, so together they beat either one. This way to join
    them is a logarithmic opinion pool (Smith, Cohn and Osborne, 2005). If the training tags follow
    a span scheme, the result is the best sequence of tags that follows it too.

    Parameters
    ----------
    estimators : list of (str, tagger) pairs, optional
        The default is ``[("hmm", HMMTagger()), ("crf", CRFTagger())]``. A member needs
        ``predict_proba`` and ``classes_``. As in ``VotingClassifier``, ``crf__dropout`` names a
        member's parameter, and a member that is set to ``"drop"`` is left out.
    weights : sequence of floats, optional
        How much each member counts. By default they count equally, except that a `CRFTagger` counts
        twice if the tags mark spans, where it is the stronger model.
    constraints : "auto", None or the name of a span scheme, default="auto"
        As for `CRFTagger`. It binds the vote, and each member has its own.
    n_jobs : int, optional
        Threads for tagging large batches.

    Attributes
    ----------
    classes_ : array of shape (n_tags,)
        The tags of all the members, sorted.
    vocabulary_ : mapping
        The training words that some member knows.
    estimators_ : list of taggers
        The fitted members.
    named_estimators_ : Bunch
        The same, by name.
    scheme_ : str or None
        The span scheme that predictions follow.

    Examples
    --------
    >>> X = [["el", "canto"], ["yo", "canto"]]
    >>> y = [["DET", "NOUN"], ["PRON", "VERB"]]
    >>> VotingTagger().set_params(crf__dropout=0.1).fit(X, y).predict([["yo", "bailo"]])
    [['PRON', 'VERB']]
    """

    _state: _Vote
    # Under metadata routing, it is the members that ask for weights.
    __metadata_request__fit = {"sample_weight": False}

    def __init__(
        self,
        estimators: Any = None,
        *,
        weights: Any = None,
        constraints: str | None = "auto",
        n_jobs: int | None = None,
    ):
        self.estimators = estimators
        self.weights = weights
        self.constraints = constraints
        self.n_jobs = n_jobs

    def _default(self) -> list[tuple[str, Any]]:
        members = [("hmm", HMMTagger()), ("crf", CRFTagger())]
        for _, member in members if _is_routing() else ():
            member.set_fit_request(sample_weight=True)
        return members

    def get_metadata_routing(self) -> MetadataRouter:
        """Return a router that passes each member the arguments that its ``fit`` asks for."""
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(type(self).__name__).add_self_request(self)
        return router.add(method_mapping=to_fit, **dict(self._voters()[0]))

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit a clone of each member. A given model, such as one `from_parameters`, stays as it is.

        Parameters
        ----------
        X : sequence of sequences of tokens
        y : sequence of sequences of tags
            ``None`` marks a sentence or a token as unlabelled, as it does for the members.
        sample_weight : array of shape (n_sentences,), optional
            It is passed on to each member or, under metadata routing, to those that ask for it.
        **params
            Under metadata routing, whatever else the members ask for.
        """
        voters, weights = self._voters()
        X, y = as_sentences(X), y if y is None else as_rows(y)
        corpus, words = read_tagged_corpus(X, y, sample_weight), Vocabulary()
        words.add(corpus.words)
        options = self._fit_options(sample_weight, params)
        members = tuple((name, clone(voter).fit(X, y, **options[name])) for name, voter in voters)
        words, tags = _kept_by(members, words), _tags_of(members)
        # A member that was given may have other tags than y.
        corpus = corpus.with_tagset(joint_tagset(tags, corpus.tagset))
        scheme, usual = (
            choose_scheme(choice, corpus.tagset, corpus.tag_pairs)
            for choice in (self.constraints, "auto")
        )
        if self.weights is None and (scheme or usual):
            weights = np.array([2 if isinstance(m, CRFTagger) else 1 for _, m in members])
        self._state = _Vote(words, tags, members, weights / weights.sum(), _FLOOR, scheme)
        return self

    def _fit_options(self, sample_weight: Any, params: dict[str, Any]) -> dict[str, Any]:
        """The further arguments of each member's ``fit``."""
        given = {} if sample_weight is None else {"sample_weight": sample_weight}
        if _is_routing():
            routed = process_routing(self, "fit", **given, **params)
            return {name: routed[name]["fit"] for name, _ in self._voters()[0]}
        if params:
            raise TypeError(
                f"fit got the unexpected argument {min(params)!r}. To pass it to a member, call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return {name: given for name, _ in self._entries()}

    def _voters(self) -> tuple[list[tuple[str, Any]], np.ndarray]:
        """Check the parameters. Return the members that count, and their weights."""
        members = dict(self._entries())
        if not members or "" in members:
            raise ValueError(
                "estimators must be a list of (name, tagger) pairs, such as [('hmm', HMMTagger()), "
                "('crf', CRFTagger())]."
            )
        self._check_names()
        try:
            weights = np.array([1] * len(members) if self.weights is None else self.weights, float)
        except TypeError, ValueError:
            weights = np.empty(0)
        if weights.shape != (len(members),) or not ((weights >= 0) & (weights < 1e300)).all():
            raise ValueError(
                f"weights must hold one finite number of 0 or more for each of the {len(members)} "
                f"members, not {self.weights!r}."
            )
        for i, (name, member) in enumerate(members.items()):
            if isinstance(member, str) and member == "drop":
                weights[i] = 0
            elif isinstance(member, type) or not hasattr(member, "predict_proba"):
                raise ValueError(
                    f"The member {name!r} must be a tagger with predict_proba, such as "
                    f"HMMTagger(), or 'drop', not {reprlib.repr(member)}."
                )
        if not weights.any():
            raise ValueError("Every member is dropped or has weight 0. Keep at least one.")
        return list(compress(members.items(), weights)), weights[weights > 0]

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name. Fitting one of them again does not change the vote."""
        return Bunch(**{name: handed_out(member) for name, member in self._fitted.members})

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        return list(self.named_estimators_.values())

    @property
    def scheme_(self) -> str | None:
        """The span scheme that predictions follow, or None."""
        return self._fitted.scheme

    def _read(self, X: Any) -> Tokens:
        return Tokens.read(X)

    def _best_tags(self, tokens: Tokens) -> np.ndarray:
        vote = self._state

        def best(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            if vote.scheme is None:
                return scores.argmax(axis=1)
            return best_tags(scores, vote.steps, offsets)

        return vote.decode(tokens, best, np.empty(tokens.words.n_tokens, np.int32), self.n_jobs)

    def _posteriors(self, tokens: Tokens) -> np.ndarray:
        result = np.empty((tokens.words.n_tokens, len(self._tagset)))
        return self._state.decode(tokens, lambda s, _: softmax(s, axis=1), result, self.n_jobs)

    def _scoring(self, tokens: Tokens, tags: np.ndarray) -> _VoteScoring:
        return _VoteScoring(self._state, tokens)

    def _stored_state(self, counts: bool | str) -> dict[str, Any]:
        vote = self._state
        return {
            "words": vote.words.to_bytes(),
            "members": dict(vote.members),
            "weights": vote.weights,
            "floor": np.array(vote.floor),
            "scheme": vote.scheme,
        }

    def _restore_state(self, state: dict[str, Any], version: int) -> None:
        stored = state.get("members")
        members = tuple(stored.items()) if isinstance(stored, dict) else ()
        if not members or not all(
            isinstance(n, str) and hasattr(m, "classes_") for n, m in members
        ):
            raise ValueError("its 'members' are not fitted taggers with names")
        weights = check_stored(state, "weights", np.float64, (len(members),), 0, 1)
        floor = float(check_stored(state, "floor", np.float64, (), 1e-300, 1))
        words, tags = _kept_by(members, stored_vocabulary(state, "words")), _tags_of(members)
        self._state = _Vote(words, tags, members, weights, floor, stored_scheme(state, tags))


def _tags_of(members: tuple[tuple[str, Any], ...]) -> Vocabulary:
    return joint_tagset(*(member.classes_.tolist() for _, member in members))


def _kept_by(members: tuple[tuple[str, Any], ...], words: Vocabulary) -> Vocabulary:
    """The words that some member knows. The vote must not give away what they all have cut."""
    corpus, is_kept = words.as_corpus(), np.zeros(len(words), bool)
    for _, member in members:
        known = getattr(member[-1] if isinstance(member, Pipeline) else member, "vocabulary_", None)
        is_kept |= known.lookup(corpus) != UNKNOWN if isinstance(known, Vocabulary) else True
    return words if is_kept.all() else words.select(np.flatnonzero(is_kept))


def _is_routing() -> bool:
    return get_config()["enable_metadata_routing"]
