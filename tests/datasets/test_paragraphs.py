import gzip
import re
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq._word import Word
from skseq.datasets import read_conllu, read_paragraphs, write_conllu


def row(id, form, tag="X", misc="_"):
    return f"{id}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}\n"


def test_words_spell_their_token_or_share_its_span():
    text = (
        row("1-2", "don't", "_", r"SpacesAfter=\s\u00A0")
        + row(1, "do", "AUX")
        + row(2, "n't", "PART")
        + row("2.1", "go")
        + row("3-4", "del", "_", "SpaceAfter=No")
        + row(3, "de", "ADP")
        + row(4, "el", "DET")
        + row(5, ".", "PUNCT", "Gloss=stop|SpaceAfter=No")
        + "\n"
        + row(1, "học sinh")
        + row(2, "b")
    )
    first = [("do", "AUX", 0, 2), ("n't", "PART", 2, 5), ("de", "ADP", 7, 10), ("el", "DET", 7, 10)]
    assert read_paragraphs(StringIO(text)) == (
        ["don't \xa0del.học sinh b"],
        [[[*first, (".", "PUNCT", 10, 11)], [("học sinh", "X", 11, 19), ("b", "X", 20, 21)]]],
    )


@pytest.mark.parametrize(("n_marks", "sizes"), [(0, [10, 2]), (5, [10, 2]), (6, [1] * 5 + [7])])
def test_few_marks_give_paragraphs_of_ten_sentences(n_marks, sizes):
    marks = ["# newdoc id = a\n# newpar\n", *["# newpar id = b\n"] * 5][:n_marks] + [""] * 12
    texts, y = read_paragraphs(StringIO("".join(mark + row(1, "a") + "\n" for mark in marks[:12])))
    assert list(map(len, y)) == sizes
    assert texts == [" ".join("a" * size) for size in sizes]


def test_a_range_without_its_words_is_refused():
    with pytest.raises(ValueError, match="line 2: the words 2 to 3"):
        read_paragraphs(StringIO(row(1, "a") + row("2-3", "del") + row(2, "de")))


@pytest.mark.parametrize("name", ["en_ewt", "es_ancora", "tr_imst", "vi_vtb", "zh_gsdsimp"])
def test_a_treebank_gives_its_own_text_comments_and_survives_writing(data, tmp_path, name):
    path = data / f"{name}-ud-test.conllu.gz"
    texts, y = read_paragraphs(path)
    found = [text[words[0].start : words[-1].end] for text, p in zip(texts, y) for words in p]
    assert found == re.findall("# text = ?(.*)", gzip.decompress(path.read_bytes()).decode())
    write_conllu(tmp_path / "out", texts, y)
    assert read_paragraphs(tmp_path / "out") == (texts, y)
    assert read_conllu(tmp_path / "out") == read_conllu(path)


@st.composite
def paragraphs(draw):
    gaps = st.text(" \t\n\r\xa0\u2028\x1c", max_size=2)
    letters = st.text("a#|\\=猫\u0301\ufeff", min_size=1, max_size=3)
    text, sentences = draw(gaps), []
    for _ in range(draw(st.integers(1, 12))):
        sentences.append([])
        for _ in range(draw(st.integers(1, 3))):
            parts = draw(st.lists(letters, min_size=1, max_size=2))
            token = draw(st.sampled_from([" ", "\n", "  "])).join(parts)
            forms = draw(st.sampled_from([[" ".join(parts)], ["de", "el"]]))
            sentences[-1] += [Word(form, "X", len(text), len(text) + len(token)) for form in forms]
            text += token + draw(gaps)
    return text, sentences


@given(st.lists(paragraphs(), min_size=1, max_size=2))
def test_what_is_written_gives_the_same_texts_and_words(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "paragraphs.conllu"
    texts, y = map(list, zip(*pairs))
    write_conllu(path, iter(texts), iter(y))
    assert read_paragraphs(path) == (texts, y)


@pytest.mark.parametrize("spans", [[(0, 1)], [(2, 3)], [(2, 3), (0, 1)], [(0, 1), (2, 9)], []])
def test_words_that_do_not_cover_their_text_are_refused(tmp_path, spans):
    with pytest.raises(ValueError, match="Text 0: The words do not fit"):
        write_conllu(tmp_path / "out", ["a b"], [[[Word("a", "X", *span) for span in spans]]])
    assert not list(tmp_path.iterdir())
