"""What TextTagger learns, and how it treats any text."""

import subprocess
import sys
import unicodedata
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skseq import MostFrequentTagBaseline, TextTagger, Word
from skseq._text import stream
from skseq._text.characters import PROPERTIES
from skseq._text.model import LONGEST_SENTENCE
from skseq.datasets import read_paragraphs, write_conllu
from tests.text.examples import NOUNS, VERBS, paragraphs, spanish, unspaced

TEXTS, Y = spanish()
AWKWARD = st.text("ae.,¿?E1@/ \t\n\r\u2029\0\ud800\u0301\u0323\u0344\u0958\u1100\u1161\u11a8é中")
UNICODE = st.lists(st.text() | AWKWARD | st.sampled_from(["del", " Ya. ", "\n\n"])).map("".join)


@pytest.fixture(scope="module")
def model():
    return TextTagger().fit(TEXTS, Y)


def fitted(*sentences, n_sentences=5, space=" "):
    examples = paragraphs(sentences, n_sentences, space)
    return TextTagger(MostFrequentTagBaseline()).fit(*examples)


def forms(model, text):
    return [[word.form for word in words] for words in model.predict([text])[0]]


def check_spans(text, sentences):
    assert all(sentences)
    spans = [span for span, _ in groupby(word[2:] for words in sentences for word in words)]
    places = [0, *(place for span in spans for place in span), len(text)]
    assert places == sorted(places)
    pieces = [text[start:end] for start, end in pairwise(places)]
    assert not "".join(pieces[::2]).replace("\ufeff", "").strip()
    assert all(token and token == token.strip() for token in pieces[1::2])


@settings(max_examples=200)
@given(UNICODE)
def test_spans_are_ordered_and_cover_all_but_whitespace(model, text):
    [sentences] = model.predict([text])
    check_spans(text, sentences)
    for words in sentences:
        for (start, end), same in groupby(words, lambda word: word[2:]):
            if len(same := list(same)) == 1:
                token = unicodedata.normalize("NFC", text[start:end])
                assert same[0].form == " ".join(token.split())


@given(UNICODE)
def test_every_normal_form_gives_the_same_words(model, text):
    texts = [text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    given, *others = ([[w[:2] for w in s] for s in found] for found in model.predict(texts))
    assert others == [given, given]


def test_a_treebank_in_nfd_teaches_the_same():
    sentences = ["Él|comió|más|.", "¿|Qué|pasó|?"] * 5
    decomposed = [unicodedata.normalize("NFD", sentence) for sentence in sentences]
    text = "Él comió más . ¿ Qué pasó ?"
    assert fitted(*decomposed).predict([text]) == fitted(*sentences).predict([text])


@given(st.lists(UNICODE, max_size=4))
def test_a_text_does_not_depend_on_its_batch(model, texts):
    assert model.predict(texts) == [model.predict([text])[0] for text in texts]


def test_a_paragraph_does_not_depend_on_its_neighbours():
    model = TextTagger().fit(*unspaced())
    shortest = [text for word in NOUNS[:2] + VERBS[:2] for text in (word + "我们", "我们" + word)]
    texts = [text for pair in product(shortest, repeat=2) for text in pair]
    alone = {text: forms(model, text) for text in shortest}
    expected = [words for text in texts for words in alone[text]]
    assert forms(model, "\n\n".join(texts)) == expected
    _, sentences, _ = streamed(model, (text + "\n\n" for text in texts))
    assert [[word.form for word in words] for words in sentences] == expected


def test_it_finds_the_words_of_new_text():
    model = TextTagger().fit(TEXTS[:70], Y[:70])
    found = model.predict(TEXTS[70:])
    assert sum(len(a) == len(b) for a, b in zip(found, Y[70:])) >= 10
    assert model.score(TEXTS[70:], Y[70:]) > 0.8


@pytest.mark.parametrize("space", ["\n", "\r\n", "\r", " \n ", "\t", "\xa0", "\u2028"])
def test_a_line_break_is_a_space(model, space):
    assert forms(model, TEXTS[0].replace(" ", space)) == forms(model, TEXTS[0])


@pytest.mark.parametrize("blank", ["\n\n", "\r\n\r\n", "\r\r", " \n\t\n ", "\u2029"])
def test_a_blank_line_ends_a_sentence(model, blank):
    assert forms(model, f"El gato{blank}duerme") == [["El", "gato"], ["duerme"]]


def test_contractions_share_a_span_and_keep_their_case(model):
    [[words]] = model.predict(["Salió DEL mar"])
    assert [(w.form, w.start, w.end) for w in words[1:3]] == [("DE", 6, 9), ("EL", 6, 9)]


def test_context_decides_an_ambiguous_contraction():
    nouns = "chats", "amis", "rois", "ports"
    patterns = "Il|parle|des=de+les|{}|.", "Il|voit|des|{}|."
    model = fitted(*(pattern.format(noun) for noun, pattern in product(nouns, patterns)))
    assert forms(model, "Il parle des lacs .") == [["Il", "parle", "de", "les", "lacs", "."]]
    assert forms(model, "Il voit des lacs .") == [["Il", "voit", "des", "lacs", "."]]


def test_new_contractions_follow_by_analogy():
    stems = "habl", "mir", "pag", "grit", "llev", "busc"
    model = fitted(*(f"Sigue|{stem}ándole={stem}ando+le|{stem}ando|." for stem in stems))
    assert forms(model, "Sigue cantándole cantando .") == [
        ["Sigue", "cantando", "le", "cantando", "."]
    ]


def test_words_that_spell_a_new_token_have_their_own_spans():
    stems = "güzel", "evde", "iyi", "hasta", "doktor", "yeni", "uzun", "mavi"
    model = fitted(*(f"O|{stem}|~dir|." for stem in stems))
    [[words]] = model.predict(["O temizdir ."])
    assert [(w.form, w.start, w.end) for w in words[1:3]] == [("temiz", 2, 7), ("dir", 7, 10)]


def test_words_with_spaces():
    model = fitted(*["Tôi|là|sinh viên|.", "Sinh viên|đi|học|."] * 5)
    [[words]] = model.predict(["Tôi là sinh\r\nviên ."])
    assert words[2] == Word("sinh viên", "X", 7, 17)


@pytest.mark.parametrize("n_sentences", [1, 5])
def test_a_script_without_spaces_even_from_single_sentences(n_sentences):
    parts = product(["我们", "老师", "他"], ["喜欢", "看", "学习"], ["中文", "书", "音乐"])
    sentences = [[*words, "。"] for words in parts]
    model = fitted(*map("|".join, sentences[2:]), n_sentences=n_sentences, space="")
    assert forms(model, "".join(sentences[0] + sentences[1])) == sentences[:2]


def test_single_sentences_teach_where_sentences_end():
    model = fitted(*["El|gato|come|~.", "Un|perro|ladra|~."] * 10, n_sentences=1)
    assert len(forms(model, "El perro come. Un gato ladra.")) == 2


@pytest.mark.parametrize(
    "address", ["https://a.org/b-c?d=1,2&e=(f)", "www.año.es/", "ana.m+1@correo-x.co.uk"]
)
def test_addresses_stay_whole(model, address):
    assert forms(model, f"Mira {address}, por favor.")[0][:3] == ["Mira", address, ","]


def test_addresses_are_cut_if_the_treebank_cuts_them():
    model = fitted(*(f"Soy|{name}|~@|~casa.es|hoy" for name in ("ana", "eva", "luis", "juan")))
    assert forms(model, "Soy rosa@casa.es hoy") == [["Soy", "rosa", "@", "casa.es", "hoy"]]


@pytest.mark.parametrize("unit", ["gato ", "a", "e\u0301", "\u0301", "a" + " " * 15_000])
def test_sentences_end_at_the_limit(model, unit):
    text = unit * (150_000 // len(unit))
    [sentences] = model.predict([text])
    check_spans(text, sentences)
    assert max(words[-1].end - words[0].start for words in sentences) <= LONGEST_SENTENCE


def test_long_runs_finish():
    # In quadratic time each would take many minutes, the first inside a call that nothing stops.
    code = r"""if True:
        import random
        from skseq import MostFrequentTagBaseline, TextTagger, Word
        marks = "a" + "\u0301\u0323" * 400_000
        letters = "".join(map(chr, random.Random(0).choices(range(0x100, 0x178), k=400_000)))
        contraction = [Word(form, "X", 0, len(letters)) for form in (letters, "b")]
        y = [[[Word(marks, "X", 0, len(marks))]], [contraction]]
        model = TextTagger(MostFrequentTagBaseline()).fit([marks, letters], y)
        assert model.predict([marks])[0][-1][-1].end == len(marks)
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def streamed(model, blocks):
    """The text, its sentences, and where its paragraphs start."""
    whole, sentences, openings = "", [], []
    for text, found, opens in model._tag_blocks(blocks):
        check_spans(text, found)
        shift = len(whole)
        sentences += [[Word(*w[:2], w.start + shift, w.end + shift) for w in s] for s in found]
        openings += [shift + found[0][0].start] if opens else []
        whole += text
    return whole, sentences, openings


@pytest.mark.parametrize("joiner", [" ", "\r\n\r\n"])
def test_windows_change_nothing(model, joiner, monkeypatch):
    text = joiner.join(TEXTS * 3)
    [expected] = model.predict([text])
    monkeypatch.setattr(stream, "WINDOW", 15_000)
    assert model.predict([text]) == [expected]
    for size in 1, 999, len(text):
        blocks = (text[i : i + size] for i in range(0, len(text), size))
        whole, sentences, openings = streamed(model, blocks)
        assert whole == text and sentences == expected
        assert len(openings) == (1 if joiner == " " else 3 * len(TEXTS))


@given(st.lists(UNICODE, max_size=4))
def test_any_blocks_give_what_predict_gives(model, blocks):
    text = "".join(blocks)
    assert streamed(model, blocks)[:2] == (text, model.predict([text])[0])


@pytest.mark.parametrize("first, n_paragraphs", [("\n", 2), (" ", 1)])
def test_a_blank_line_may_be_longer_than_a_window(model, first, n_paragraphs):
    text = f"Sí.{first}{' ' * 3 * stream.WINDOW}\r\nNo."
    assert len(streamed(model, [text])[2]) == n_paragraphs


def test_a_stream_holds_only_a_window(model):
    blocks = iter([TEXTS[0] + " "] * 100_000)
    next(model._tag_blocks(blocks))
    assert len(list(blocks)) > 99_000


def test_score_is_the_f1_of_spans_with_tags(model):
    text = "El gato duerme."
    [[[el, gato, duerme, stop]]] = model.predict([text])
    joined = Word("duerme.", "VERB", duerme.start, stop.end)
    assert model.score([text], [[[el, gato._replace(tag="X"), joined]]]) == 2 * 1 / (3 + 4)
    untagged = [el, gato._replace(tag="X"), joined._replace(tag=None)]
    assert model.score([text, "Otro texto."], [[untagged], None]) == 2 * 1 / (2 + 2)


def test_unlabelled_texts_reach_the_tagger_as_sentences():
    class Recorder(MostFrequentTagBaseline):
        def fit(self, X, y):
            self.last_ = X[-2:], y[-2:]
            return super().fit(X[:-2], y[:-2])

    model = TextTagger(Recorder()).fit([*TEXTS, "Sal del mar.", "\ufeffVen"], [*Y, None, None])
    assert model.tagger_.last_ == ([["Sal", "de", "el", "mar", "."], ["Ven"]], [None, None])


def test_a_tiny_treebank_and_empty_texts():
    model = TextTagger().fit(["", "a"], [[], [[], [("a", 1, np.int64(0), 1)]]])
    assert model.predict([]) == []
    assert model.predict(["", " \n", "a"]) == [[], [], [[Word("a", 1, 0, 1)]]]
    check_spans("b, c@d.es", model.predict(["b, c@d.es"])[0])


def test_results_do_not_depend_on_the_characters_met_earlier():
    fresh, spaces = type(PROPERTIES)(), [ord(" "), ord("\n")]
    PROPERTIES.learn(np.array(spaces))
    assert fresh.shape[spaces].tolist() == PROPERTIES.shape[spaces].tolist() == spaces


def test_emoji_stand_apart_from_words_and_stay_whole(model):
    family, thumb, heart = "👨\u200d👩\u200d👧", "👍🏽", "❤\ufe0f"
    found = sum(forms(model, f"El gato{family}duerme{thumb}. Ya{heart}come"), [])
    assert found == ["El", "gato", family, "duerme", thumb, ".", "Ya", heart, "come"]


def test_a_byte_order_mark_is_no_part_of_a_word(model, tmp_path):
    texts, file = ["\ufeffEl gato duerme."], tmp_path / "a.conllu"
    y = model.predict(texts)
    assert y == model.predict([" El gato duerme."])
    write_conllu(file, texts, y)
    assert read_paragraphs(file) == (texts, y)
