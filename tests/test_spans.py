"""The span grammar, against regular expressions that spell out each scheme."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from skseq import CRFTagger, HMMTagger, VotingTagger
from skseq._spans import (
    SCHEMES,
    allowed_transitions,
    convert_spans,
    find_scheme,
    marks_spans,
    share_broken,
)
from skseq.metrics import spans

# What may fill a sentence, for spans of the type x.
PATTERNS = {
    "bio": "Bx(Ix)*",
    "iob1": "Ix(Ix|Bx)*",
    "io": "(Ix)+",
    "iobes": "Sx|Bx(Ix)*Ex",
    "bilou": "Ux|Bx(Ix)*Lx",
    "bilo": "Bx|Bx(Ix)*Lx",
    "bmes": "Sx|Bx(Mx)*Ex",
}


def is_valid(tags, scheme):
    pattern = f"(O|{PATTERNS[scheme]}|{PATTERNS[scheme].replace('x', 'y')})*"
    return re.fullmatch(pattern, "".join(tags).replace("-", "")) is not None


def counted(y):
    tags = sorted({tag for row in y for tag in row})
    counts = np.zeros((len(tags) + 1,) * 2)
    for row in y:
        for pair in pairwise([-1, *map(tags.index, row), -1]):
            counts[pair] += 1
    return tags, counts


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_transitions_allow_exactly_the_valid_sentences(scheme):
    letters = {"bilou": "BILU", "bilo": "BILU", "bmes": "BMES"}.get(scheme, "BIES")
    tags = ["O", *(f"{letter}-{name}" for letter in letters for name in "xy")]
    allowed = allowed_transitions(tags, scheme)
    assert not allowed[-1, -1]
    for length in (1, 2, 3, 4):
        for ids in product(range(len(tags)), repeat=length):
            passes = all(allowed[pair] for pair in pairwise([-1, *ids, -1]))
            assert passes == is_valid([tags[i] for i in ids], scheme)


@pytest.mark.parametrize(
    ("text", "scheme", "broken"),
    [
        ("B-X I-X O B-Y", "bio", 0),
        ("B-X O", "bio", 0),
        ("O O", "bio", 0),
        ("I-X B-X O I-Y", "iob1", 0),
        ("I-X I-X O I-Y", "io", 0),
        ("B-X E-X S-Y", "iobes", 0),
        ("B-X L-X O", "iobes", 0),
        ("B M E S", "iobes", 0),
        ("B-X L-X O B-Y", "bilo", 0),
        ("B-X O" + " O I-X" * 50, "bio", 50 / 51),
        ("S-X S-X B-X E-X B-X O", "iobes", 1 / 4),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_scheme_is_found_from_the_tags(text, scheme, broken, form):
    tags, counts = counted([text.split(), []])
    assert find_scheme(tags, form(counts)) == scheme
    assert share_broken(tags, form(counts), scheme) == pytest.approx(broken)


@pytest.mark.parametrize("scheme", sorted(set(SCHEMES) - {"io"}))
@given(st.lists(st.lists(st.sampled_from(["O", "B-x", "I-x", "E-x", "S-x", "B-y", "M-y", "L-y"]))))
def test_conversion_keeps_the_spans_and_follows_the_scheme(scheme, y):
    converted = convert_spans(y, scheme)
    assert list(map(spans, converted)) == list(map(spans, y))
    assert all(is_valid(tags, scheme) for tags in converted)


def test_io_refuses_to_join_two_spans():
    assert convert_spans([["B-X"], ["B-X", "B-Y"]], "io") == [["I-X"], ["I-X", "I-Y"]]
    with pytest.raises(ValueError, match="Sentence 1 of y has two touching spans"):
        convert_spans([["B-X"], ["B-X", "B-X"]], "io")


def test_bare_letters_mark_spans_only_in_a_known_set():
    assert all(map(marks_spans, ["BIO", "BMES", "BILOU", ["M-X", "O"]]))
    assert not any(map(marks_spans, ["O", "SML", "BM", [0, 1], ["B-X", "NOUN"]]))


ALIKE = [HMMTagger, CRFTagger, VotingTagger]


@pytest.mark.parametrize("tagger", ALIKE)
def test_the_taggers_take_the_same_constraints(tagger):
    words, tags = [["Mira", "Sol", "sings"], ["Oslo"]], [["B-X", "E-X", "O"], ["S-X"]]
    for constraints in "auto", "bio", "iobes":
        fitted = tagger(constraints=constraints).fit(words, tags)
        assert fitted.scheme_ == "iobes" and fitted.predict([["Mira"]]) in ([["S-X"]], [["O"]])
    assert tagger(constraints=None).fit(words, tags).scheme_ is None
    assert tagger(constraints="auto").fit(words, [["N", "N", "V"], ["N"]]).scheme_ is None
    with pytest.raises(ValueError, match="constraints='iob1', most spans"):
        tagger(constraints="iob1").fit(words, tags)
    with pytest.raises(ValueError, match="constraints must be one of"):
        tagger(constraints="yes").fit(words, tags)
