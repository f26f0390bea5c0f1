"""The one grammar of span tags, which taggers and metrics share.

A tag such as ``B-PER`` has a role (it begins a span) and a type (``PER``). Every scheme marks where
a span goes on in the same way: ``B`` or ``I``, then ``I`` or ``E`` of the same type. Schemes differ
only in which roles may come first and last in a span:

    scheme   one word   three words
    bio      B          B I I
    iobes    S          B I E
    bilou    U          B I L
    bmes     S          B M E
    bilo     B          B I L
    io       I          I I I
    iob1     I          I I I     (but B comes first right after a span of the same type)

See Tjong Kim Sang and Veenstra (1999), "Representing text chunks", and Ratinov and Roth (2009),
"Design challenges and misconceptions in named entity recognition".
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skseq._corpus import Ragged, Vocabulary, read_corpus, split_labels
from skseq._validation import check_choice

OUTSIDE, BEGIN, INSIDE, END, SINGLE = ROLES = range(5)
_ROLE_OF = {"O": OUTSIDE, "B": BEGIN, "I": INSIDE, "M": INSIDE}
_ROLE_OF |= {"E": END, "L": END, "S": SINGLE, "U": SINGLE}
_SPAN_TAG = re.compile(r"O|[BIMELSU](-.*)?", re.DOTALL)
# Real corpora have a few slips. With more than this share, the tags follow some other rule.
_MOST_SLIPS = 0.01
# The cost of a forbidden step. It is finite, so that a sentence with no valid tagging (one word,
# where every known tag needs a neighbour) still gets its best one.
FORBIDDEN = -1e12


class _Letters(NamedTuple):
    """How a scheme writes a one-word span, and the first, middle and last word of a longer one."""

    alone: str
    first: str
    middle: str
    last: str


_LETTERS = {
    "bio": _Letters(*"BBII"),
    "iob1": _Letters(*"IIII"),
    "io": _Letters(*"IIII"),
    "iobes": _Letters(*"SBIE"),
    "bilou": _Letters(*"UBIL"),
    "bilo": _Letters(*"BBIL"),
    "bmes": _Letters(*"SBME"),
}
# Model files hold these names, so none may change. "bilou" and "bmes" allow what "iobes" allows.
SCHEMES = tuple(_LETTERS)


class SpanTags(NamedTuple):
    """Each tag's role, and the index of its type in ``types`` (-1 for ``O``).

    Both arrays end with one more ``O``, which stands for the start and the end of a sentence.
    """

    roles: np.ndarray
    type_ids: np.ndarray
    types: tuple[str, ...]


def _is_span_tag(tag: Any) -> bool:
    return isinstance(tag, str) and _SPAN_TAG.fullmatch(tag) is not None


def marks_spans(tags: Iterable[Any]) -> bool:
    """Whether a tag set looks like span tags, with something besides ``O``."""
    others = set(tags) - {"O"}
    if not others or not all(map(_is_span_tag, others)):
        return False
    if any("-" in tag for tag in others):
        return True
    # Bare letters may mean anything, as the sizes S, M and L do.
    return others <= set("BIES") or others >= set("BI") or others >= set("BE")


def check_span_tags(tags: Iterable[Any]) -> None:
    """Refuse a tag set that follows no span scheme."""
    for tag in tags:
        if _is_span_tag(tag):
            continue
        remedy = "Plain tags, such as parts of speech, mark no spans."
        if isinstance(tag, Integral):
            remedy = (
                "Map the integers to their names first: "
                "y = [[names[tag] for tag in tags] for tags in y]."
            )
        raise ValueError(
            "Spans need BIO or IOBES tags such as 'B-PER', 'I-PER' and 'O' (or IOB1, IO, BILOU, "
            f"BILO or BMES tags), but {tag!r} is among the tags. {remedy}"
        )


def read_span_tags(tags: Iterable[Any]) -> SpanTags:
    """Check a tag set, and split each tag into its role and its type."""
    return _read_span_tags(tuple(tags))


@lru_cache(maxsize=16)  # Each call of partial_fit asks again.
def _read_span_tags(tags: tuple[Any, ...]) -> SpanTags:
    check_span_tags(tags)
    types = tuple(sorted({tag[2:] for tag in tags if tag != "O"}))
    numbers = {name: number for number, name in enumerate(types)}
    roles = np.array([_ROLE_OF[tag[0]] for tag in (*tags, "O")], np.int8)
    type_ids = np.array([-1 if tag == "O" else numbers[tag[2:]] for tag in (*tags, "O")], np.int32)
    roles.flags.writeable = type_ids.flags.writeable = False
    return SpanTags(roles, type_ids, types)


def _continues(previous: Any, role: Any, same_type: Any) -> Any:
    """Whether two neighbouring tags are in one span. This works on numbers and on arrays."""
    is_open = (previous == BEGIN) | (previous == INSIDE)
    return is_open & ((role == INSIDE) | (role == END)) & same_type


def _may_follow(scheme: str, previous: int, role: int, same_type: bool) -> bool:
    alone, first, middle, last = (_ROLE_OF[letter] for letter in _LETTERS[scheme])
    if scheme == "iob1":
        if role == BEGIN:
            return previous in (BEGIN, INSIDE) and same_type
        if previous == BEGIN:
            previous = INSIDE
    if _continues(previous, role, same_type):
        return previous in (first, middle) and role in (middle, last)
    return previous in (OUTSIDE, alone, last) and role in (OUTSIDE, alone, first)


@cache
def _rules(scheme: str) -> np.ndarray:
    """`_may_follow` as a table: previous role × role × whether the types are the same."""
    check_choice("scheme", scheme, SCHEMES)
    cases = product(ROLES, ROLES, (False, True))
    return np.reshape([_may_follow(scheme, *case) for case in cases], (len(ROLES), len(ROLES), 2))


def _cases(tags: SpanTags, previous: np.ndarray, following: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where pairs of tag ids stand in a table of `_rules`."""
    same_type = tags.type_ids[previous] == tags.type_ids[following]
    return tags.roles[previous], tags.roles[following], same_type.view(np.int8)


def allowed_transitions(tags: Collection[Any], scheme: str) -> np.ndarray:
    """Return previous tag × tag, true where allowed. The last row is the start, column the end.

    Examples
    --------
    >>> allowed_transitions(["B-X", "I-X", "O"], "bio").astype(int)
    array([[1, 1, 1, 1],
           [1, 1, 1, 1],
           [1, 0, 1, 1],
           [1, 0, 1, 0]])
    """
    ids = np.arange(len(tags) + 1)
    allowed = _rules(scheme)[_cases(read_span_tags(tags), ids[:, None], ids)]
    allowed[-1, -1] = False
    return allowed


def _count_cases(tags: SpanTags, pair_counts: Any) -> np.ndarray:
    """Add up the counts of tag pairs in a table shaped like `_rules`."""
    if sparse.issparse(pair_counts):
        pairs = pair_counts.tocoo()
        previous, following, counts = pairs.row, pairs.col, pairs.data
    else:
        previous, following = np.nonzero(pair_counts)
        counts = pair_counts[previous, following]
    totals = np.zeros((len(ROLES), len(ROLES), 2))
    np.add.at(totals, _cases(tags, previous, following), counts)
    return totals


def find_scheme(tags: Collection[Any], pair_counts: Any) -> str:
    """Return the scheme that some tagged text breaks least often; on a tie, the stricter one.

    ``pair_counts`` is dense or sparse, and laid out as `allowed_transitions` is. BILOU and BMES
    are reported as ``"iobes"``. Broken BIO looks much like IOB1 or IO, so those two are chosen
    only for text that never breaks them.
    """
    span_tags = read_span_tags(tags)
    counts = _count_cases(span_tags, pair_counts)

    def violations(scheme: str) -> float:
        return counts[~_rules(scheme)].sum()

    has_closing_tags = (span_tags.roles >= END).any()
    best = min(("iobes", "bilo", "bio"), key=violations) if has_closing_tags else "bio"
    if violations(best) and not violations("iob1"):
        return "iob1" if BEGIN in span_tags.roles else "io"
    return best


def share_broken(tags: Collection[Any], pair_counts: Any, scheme: str) -> float:
    """Return the share of spans that break a scheme, from counts as in `find_scheme`.

    Pairs cannot show that two faults are in one span, so such a span counts twice, up to 1 in all.
    """
    counts = _count_cases(read_span_tags(tags), pair_counts)
    previous, role, same_type = np.indices(counts.shape)
    n_spans = counts[(role != OUTSIDE) & ~_continues(previous, role, same_type == 1)].sum()
    return min(float(counts[~_rules(scheme)].sum() / n_spans), 1.0) if n_spans else 0.0


def count_pairs(ids: np.ndarray, offsets: np.ndarray, n_tags: int) -> sparse.coo_array:
    """Count the neighbouring tags of some sentences, for `find_scheme`."""
    padded = np.insert(ids, np.unique(offsets), n_tags)  # An empty sentence has no pair.
    is_pair = (padded[:-1] >= 0) & (padded[1:] >= 0)  # A negative id is a token with no tag.
    pairs = (np.ones(is_pair.sum()), (padded[:-1][is_pair], padded[1:][is_pair]))
    return sparse.coo_array(pairs, shape=(n_tags + 1, n_tags + 1))


def span_bounds(
    tags: SpanTags, ids: np.ndarray, offsets: np.ndarray, scheme: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last token of each span, given each token's tag id.

    A tag that cannot continue a span starts one, as in the CoNLL script ``conlleval``. This reads
    every scheme. Given a ``scheme``, spans that start or end as it forbids are left out.
    """
    roles, type_ids = tags.roles[ids], tags.type_ids[ids]
    continues = np.zeros(len(ids) + 1, bool)
    continues[1:-1] = _continues(roles[:-1], roles[1:], type_ids[:-1] == type_ids[1:])
    continues[offsets] = False
    first = np.flatnonzero((roles != OUTSIDE) & ~continues[:-1])
    last = np.flatnonzero((roles != OUTSIDE) & ~continues[1:])
    if scheme is None:
        return first, last
    rules = _rules(scheme)
    well_formed = rules[OUTSIDE, roles[first], 0] & rules[roles[last], OUTSIDE, 0]
    return first[well_formed], last[well_formed]


def convert_spans(y: Any, scheme: str = "bio") -> Ragged:
    """Write span tags in another scheme. The spans stay the same.

    Parameters
    ----------
    y : sequence of sequences of str
        Tags in any of the schemes below. A tag that cannot continue a span starts one.
    scheme : {"bio", "iobes", "bilou", "bilo", "bmes", "iob1", "io"}, default="bio"
        ``"io"`` cannot keep apart two touching spans of one type, so it refuses them.

    Returns
    -------
    list of lists of str

    Examples
    --------
    >>> convert_spans([["I-PER", "I-PER", "B-PER", "O", "I-LOC"]])
    [['B-PER', 'I-PER', 'B-PER', 'O', 'B-LOC']]
    >>> convert_spans([["B-PER", "I-PER", "O", "B-LOC"]], "iobes")
    [['B-PER', 'E-PER', 'O', 'S-LOC']]
    """
    check_choice("scheme", scheme, SCHEMES)
    corpus, tagset = read_corpus(y, "y"), Vocabulary()
    ids = tagset.add(corpus)
    tags = read_span_tags(tagset)
    first, last = span_bounds(tags, ids, corpus.offsets)
    type_ids = tags.type_ids[ids]

    # Each token's place in its span, as an index into ``letters``.
    letters = (*_LETTERS[scheme], "B")
    alone, opening, middle, closing, touching = range(len(letters))
    places = np.full(len(ids), middle)
    places[first], places[last] = opening, closing
    places[first[first == last]] = alone
    if scheme in ("iob1", "io"):
        inner = first[~np.isin(first, corpus.offsets)]
        touches = inner[type_ids[inner] == type_ids[inner - 1]]
        if scheme == "io" and len(touches):
            sentence = np.searchsorted(corpus.offsets, touches[0], side="right") - 1
            raise ValueError(
                f"Sentence {sentence} of y has two touching spans of one type, which IO tags "
                "would join. Use scheme='bio'."
            )
        places[touches] = touching

    names = [f"{letter}-{name}" if name else letter for name in tags.types for letter in letters]
    name_ids = np.where(type_ids < 0, len(names), type_ids * len(letters) + places)
    return split_labels(np.array([*names, "O"], object), name_ids, corpus.offsets)


def choose_scheme(
    constraints: Any, tags: Collection[Any], pair_counts: Callable[[], Any]
) -> str | None:
    """Return the scheme that a tagger's ``constraints`` ask for, given its training tags.

    ``"auto"`` takes the scheme that the tags keep to, if there is one. ``"bio"`` insists on the
    nearest scheme of the BIO family, and any other name on that very scheme.
    """
    check_choice("constraints", constraints, ("auto", None, *SCHEMES))
    if constraints is None or constraints == "auto" and not marks_spans(tags):
        return None
    try:
        check_span_tags(tags)
    except ValueError as error:
        raise ValueError(f"{error} For such tags, set constraints=None.") from None
    pairs = pair_counts()
    scheme = find_scheme(tags, pairs) if constraints in ("auto", "bio") else str(constraints)
    share = share_broken(tags, pairs, scheme)
    if constraints == "auto":
        return scheme if share <= _MOST_SLIPS else None
    if share > 0.5:
        raise ValueError(
            f"Under constraints={constraints!r}, most spans so far break the scheme "
            f"{scheme.upper()}. Rewrite the tags with skseq.datasets.convert_spans, or set "
            "constraints='auto'."
        )
    return scheme


def constrained(transitions: np.ndarray, tags: Vocabulary, scheme: str | None) -> np.ndarray:
    """Return the transitions with ``FORBIDDEN`` in place of each step that the scheme forbids."""
    if scheme is None:
        return transitions
    return np.where(allowed_transitions(tags, scheme), transitions, FORBIDDEN)


def stored_scheme(state: dict[str, Any], tags: Vocabulary) -> str | None:
    """The checked ``scheme`` of a loaded model."""
    scheme = state.get("scheme", "missing")
    check_choice("its 'scheme'", scheme, (None, *SCHEMES))
    if scheme is not None:
        check_span_tags(tags)
    return scheme
