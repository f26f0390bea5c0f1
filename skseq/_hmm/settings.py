"""The checked parameters that decide how counts become an ``HMMTagger``'s probabilities."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skseq._clusters.features import WordClasses
from skseq._validation import check_choice, check_lambdas, check_number, warn_unused

DEFAULT_K = 0.01


class SpellingRecipe(NamedTuple):
    """How the spelling model is learned. Chosen on development sets in five languages."""

    rare_count: int = 40  # It learns from the words that were seen at most this often.
    most_examples: int = 60_000  # This and the next bound the model's size.
    most_tags: int = 256
    steps: int = 65_000  # Few examples need more passes to be learned.
    epochs: tuple[int, int] = (2, 5)
    learning_rate: float = 0.5
    inertia: float = 4.0
    least_odds: float = 0.005  # A guess under this share of a word's best is dropped.
    most_guesses: int = 12
    guess_weight: float = 1.0  # A word's spelling counts for this many sightings of the word.
    has_prior: bool = False  # Whether more sightings are shared out by how common each tag is.
    least_known_odds: float = 0.002  # What a tag never seen with a word needs of its commonest.
    listed_count: float = 0.1  # What a tag gets for being listed for a word in the dictionary.
    lists_cut_words: bool = False
    least_count: float = 0.0  # It leaves out words with less weight, whose tags are mere guesses.
    min_count: int = 1  # A feature seen less often could spell out a word that was cut.
    classes: WordClasses | None = None  # More features, from unlabelled text.

    def with_caution(self, caution: float) -> SpellingRecipe:
        """Rule out fewer tags. A word that could not have its run's tag would break the run."""
        return self._replace(
            has_prior=True,
            least_odds=self.least_odds / caution,
            least_known_odds=self.least_known_odds / caution,
            most_guesses=min(round(self.most_guesses * caution), 64),
        )


class Strengths(NamedTuple):
    """How much more than plain Witten-Bell each level trusts the one below. Chosen likewise."""

    bigram: float = 1.0
    trigram: float = 5.0
    lexical: float = 3.0
    discount: float = 0.7  # Taken from each count at the lexical levels.
    shape: float = 20.0
    doubt: float = 0.004  # As in `HMMTables`.


class Settings(NamedTuple):
    """The parameters as they were at ``fit``, which a later ``set_params`` does not reach."""

    order: int
    smoothing: str
    k: float
    lambdas: tuple[float, ...] | None
    spelling: bool
    lexicalize: bool
    min_count: int
    end_state: bool
    scheme: str | None = None  # The span scheme that transitions must keep to.
    recipe: SpellingRecipe = SpellingRecipe()
    strengths: Strengths = Strengths()
    may_simplify: bool = False  # Whether the counts may overrule ``order`` and ``lexicalize``.
    word_pairs: bool = True  # Whether emissions see the previous word, and not just its tag.
    caution: float = 1.0  # What the beam is divided by. See ``skseq._tagger.dependence``.

    def self_trained(self, classes: WordClasses | None) -> Settings:
        """The settings for counts that include guessed tags."""
        return self._replace(recipe=self.recipe._replace(least_count=1.0, classes=classes))

    @property
    def is_self_trained(self) -> bool:
        return self.recipe.least_count > 0

    @property
    def is_unsmoothed(self) -> bool:
        """Whether the user has asked for unseen events to be impossible."""
        return self.k == 0 or (self.lambdas is not None and self.lambdas[0] == 0)


def check_k(k: Any) -> None:
    """Keep k where a product of two probabilities cannot underflow."""
    check_number("k", k, 0, 1e100)
    if k:
        check_number("k, unless it is 0,", k, 1e-100, 1e100)


def read_settings(params: Mapping[str, Any]) -> Settings:
    """Check an ``HMMTagger``'s parameters, and resolve those left to choose themselves."""
    order, smoothing, k, lambdas = (params[n] for n in ("order", "smoothing", "k", "lambdas"))
    check_number("order", order, 1, 2, integer=True)
    check_choice("smoothing", smoothing, ("auto", "add_k", "interpolation", "witten_bell"))
    if k is not None:
        check_k(k)
    check_number("min_count", params["min_count"], 1, integer=True)
    for switch in "spelling", "lexicalize", "end_state":
        check_choice(switch, params[switch], (True, False))

    if lambdas is not None:
        check_lambdas(lambdas, order + 1)
    if smoothing == "auto" and k is not None and lambdas is not None and params["spelling"]:
        raise ValueError(
            "k selects add-k and lambdas selects interpolation. Give only one. With "
            "spelling=False, as in HMMTagger.textbook(), both count: k then smooths the emissions."
        )

    may_simplify = smoothing == "auto" and k is None and lambdas is None
    if smoothing == "auto" and lambdas is not None:
        smoothing = "interpolation"
    elif smoothing == "auto":
        smoothing = "witten_bell" if k is None else "add_k"
    if k is not None and smoothing != "add_k" and params["spelling"]:
        warn_unused("k", f"with {smoothing} smoothing and spelling=True")
        k = None
    if lambdas is not None and smoothing != "interpolation":
        warn_unused("lambdas", f"with {smoothing} smoothing")
        lambdas = None
    return Settings(
        int(order),
        str(smoothing),
        DEFAULT_K if k is None else float(k),
        None if lambdas is None else tuple(map(float, lambdas)),
        bool(params["spelling"]),
        bool(params["lexicalize"]),
        int(params["min_count"]),
        bool(params["end_state"]),
        may_simplify=may_simplify,
    )
