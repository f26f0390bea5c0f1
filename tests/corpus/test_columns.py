import pytest

from skseq._corpus import Vocabulary, read_words


@pytest.mark.parametrize(
    "token",
    [
        lambda word: word,
        lambda word: (word, "N", None),
        lambda word: [word, 2.5],
        lambda word: {"id": "1", "FORM": word},
        lambda word: {"bias": 1.0, "w": word, "pos": "N"},
    ],
)
def test_the_word_is_found_in_any_kind_of_token(token):
    corpus = read_words(map(token, words) for words in [[], ["el", "a\0b"], [7]])
    assert list(Vocabulary.from_bytes(corpus.text[: corpus.starts[-1]].tobytes())) == [
        "el",
        "a\0b",
        7,
    ]
    assert corpus.offsets.tolist() == [0, 0, 2, 3]


@pytest.mark.parametrize(
    ("first", "other"),
    [
        (("el", "D"), "to"),
        (("el", "D"), ("gato",)),
        (("el", "D"), (None, "N")),
        (["el", "gato"], ["un", "perro", "come"]),
        ({"word": "el"}, {"pos": "N"}),
        ("el", ("gato", "N")),
    ],
)
def test_tokens_of_different_shapes_are_refused(first, other):
    with pytest.raises(ValueError, match="Sentence 1 of X has .* at position 0"):
        read_words([[first], [other]])
