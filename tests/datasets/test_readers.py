import gzip
from io import BytesIO, StringIO

import conllu
import pytest

from skseq._io import files as _files
from skseq.datasets import (
    load_sample,
    read_conll,
    read_conllu,
    read_file,
    read_sentences,
    read_tagged,
)
from tests.datasets.corpus import CONLL, CONLLU, FORMATS, TAGGED, X, Y

SAVED_AS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "blank runs": lambda text: "\n \n" + text.replace("\n\n", "\n \t\n\n\xa0\n") + "\n\n",
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "indented": lambda text: " " + text.replace("\n", "\n "),
    "spaces": lambda text: text.replace("\t", " "),
    "aligned": lambda text: text.replace("\t", "   "),
    "double tabs": lambda text: text.replace("\t", "\t\t"),
    "padded tabs": lambda text: text.replace("\t", " \t "),
    "some spaces": lambda text: text.replace("\t", " ", 5),
}


def row(id=1, form="a", upos="X", xpos="_", feats="_"):
    return f"{id}\t{form}\t_\t{upos}\t{xpos}\t{feats}\t0\tdep\t_\t_\n"


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("format", FORMATS)
def test_files_as_people_save_them(format, change, tmp_path, monkeypatch):
    reader, text = FORMATS[format]
    saved = SAVED_AS[change](text).encode()
    path = tmp_path / "my corpus.gz"
    path.write_bytes(gzip.compress(saved))
    assert reader(path) == read_file(str(path)) == reader(StringIO(saved.decode())) == (X, Y)
    monkeypatch.setattr(_files, "BLOCK_SIZE", 7)
    assert reader(BytesIO(saved)) == (X, Y)


@pytest.mark.parametrize("format", FORMATS)
def test_joined_files_that_each_had_a_byte_order_mark(format):
    reader, text = FORMATS[format]
    assert reader(BytesIO(text.encode("utf-8-sig") * 2)) == (X * 2, Y * 2)


def test_a_lone_byte_order_mark_may_be_a_token():
    assert read_conll(StringIO("a\tN\n\ufeff\tX\n")) == ([["a", "\ufeff"]], [["N", "X"]])


@pytest.mark.parametrize("change", SAVED_AS)
def test_sentences_as_people_save_them(change):
    saved = SAVED_AS[change]("el\t#\tNA\n\n1/2\t<unk>\n")
    assert read_sentences(StringIO(saved)) == [["el", "#", "NA"], ["1/2", "<unk>"]]


@pytest.mark.parametrize("format", FORMATS)
def test_encoding(format):
    reader, text = FORMATS[format]
    assert reader(BytesIO(text.encode("utf-16")), encoding="utf-16") == (X, Y)
    for encoding in "utf-16", "utf-16-le":
        with pytest.raises(ValueError, match="encoding"):
            reader(BytesIO(text.encode(encoding)))


@pytest.mark.parametrize("actual", FORMATS)
@pytest.mark.parametrize("reader", [read_conllu, read_conll, read_tagged, read_sentences])
def test_the_wrong_reader_names_the_right_one(reader, actual, tmp_path):
    right, text = FORMATS[actual]
    if reader is right or (reader, actual) == (read_sentences, "conll"):  # Columns are also text.
        return
    path = tmp_path / "corpus"
    path.write_text(text.translate({0x2028: "-", 0x85: "-", 0xA0: "-"}), "utf-8")
    with pytest.raises(ValueError, match=rf"corpus, line \d+: .*use {right.__name__} "):
        reader(path)


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_conllu, row() + "2\tb\t_\tX\n", "line 2: .* 4 filled columns"),
        (read_conllu, row() + row(2, "New York", ""), "line 2: .* 9 filled columns"),
        (read_conllu, row() + row(2, upos="_"), "line 2: the UPOS tag is missing"),
        (read_conllu, "# a\n" + row(upos="_"), "line 2: .* all the others are '_'"),
        (read_conllu, row() + row("2a"), "line 2: '2a' is not an id"),
        (read_conllu, row() + "\n" + row(2), "line 3: .* not with the id 1"),
        (read_conllu, "# a\n\n", "holds no sentences"),
        (read_conll, "a x N\nb N\nc x N\n", "line 2: 'b N' does not have the 3"),
        (read_conll, "a\nb N\nc N\n", "line 1: 'a' does not have the 2"),
        (read_conll, "a\tN\n" * 30 + "New York\t\n", "line 31: 'New York'"),
        (read_conll, "a\nb\n", "line 1: rows have 1 column"),
        (read_conll, "\na _\nb _\n", "line 2: .* all the others are '_'"),
        (read_conll, "1 a N\n2 b N\n", "token_column numbers the tokens"),
        (read_conll, "a x\tN\n" * 30, "every token holds a space"),
        (read_conll, "a/D b/N\nc/D d/N\n", "read_tagged"),
        (read_conll, "-DOCSTART- O\n", "holds no sentences"),
        (read_tagged, "a/D\nb/D c\n", "line 2: 'c' is not of the form word/tag"),
        (read_tagged, "a/D b/\n", "line 1: 'b/'"),
        (read_tagged, "a/D /N\n", "line 1: '/N'"),
        (read_tagged, "a/D\n\nb/D 1/2 c/N\n", "line 3: '1/2'"),
        (read_tagged, "a/D\nb/D\u3000c/N\n", "line 2: .* special space"),
        (read_tagged, "a/_ b/_\n", "all the others are '_'"),
        (read_tagged, " \n", "holds no sentences"),
        (read_file, "plain words here\nand more\nand a few more\n", "Give format"),
        (read_file, "", "holds no sentences"),
    ],
)
def test_errors_name_the_cause_and_line(reader, text, message):
    with pytest.raises(ValueError, match=message):
        reader(StringIO(text))


def test_conllu_tag_options():
    text = row(1, "học sinh", "NOUN", "N", "A=1|B=2") + row(2, ".", "PUNCT")
    assert read_conllu(StringIO(text), "xpos") == ([["học sinh", "."]], [["N", "_"]])
    assert read_conllu(StringIO(text), "upos+feats")[1] == [["NOUN|A=1|B=2", "PUNCT"]]
    assert read_conllu(StringIO(row(upos="_")), None) == ([["a"]], None)
    with pytest.raises(ValueError, match="tag must be one of"):
        read_conllu(StringIO(text), "lemma")


def test_ten_numbers_are_a_sentence():
    assert read_sentences(StringIO("1 2 3 4 5 6 7 8 9 0")) == [list("1234567890")]


def test_conllu_long_ids():
    assert read_conllu(StringIO("".join(map(row, range(1, 121)))))[0] == [["a"] * 120]


def test_conllu_with_more_words_than_are_remembered(monkeypatch):
    monkeypatch.setattr(_files, "BLOCK_SIZE", 200)
    monkeypatch.setattr("skseq.datasets._conllu._STRINGS_TO_SHARE", 20)
    words = [f"ñ{n % 70}" for n in range(300)]
    text = "".join(row(1, word) + "\n" for word in words)
    assert read_conllu(StringIO(text)) == ([[word] for word in words], [["X"]] * 300)


def test_conllu_id_1_starts_a_sentence_without_a_blank_line():
    assert read_conllu(StringIO(row(1) + row(2) + row(1)))[0] == [["a", "a"], ["a"]]


def test_columns_drop_markers_comments_and_a_heading():
    text = "word tag\n-DOCSTART- -X- O\n\n# sent_id = 1\n# SYM\na N\n-DOCSTART- O\nb V"
    assert read_conll(StringIO(text)) == ([["#", "a"], ["b"]], [["SYM", "N"], ["V"]])


def test_columns_by_number():
    assert read_conll(StringIO("1\tNew York\tNP\t_\n"), 1, -2) == ([["New York"]], [["NP"]])
    assert read_conll(StringIO(row()), 1, 3) == ([["a"]], [["X"]])
    assert read_conll(StringIO(row("1-2") + row()), 1, 3) == ([["a"]], [["X"]])
    with pytest.raises(ValueError, match="tag_column=3"):
        read_conll(StringIO(CONLL), 0, 3)


@pytest.mark.parametrize("text", ['"a"\t"N"\n""""\t"P"\n', 'a\tN\n""""\tP\n', 'a\tN\n"\tP\n'])
def test_columns_quoted_by_a_spreadsheet(text):
    assert read_conll(StringIO(text)) == ([["a", '"']], [["N", "P"]])


def test_conllu_saved_by_a_spreadsheet():
    text = '"# text = ""a, b"""' + "\t" * 9 + "\n" + row(1, '""""') + row(2, '"a,"') + "\t" * 9
    assert read_conllu(StringIO(text))[0] == [['"', "a,"]]
    rows = ["# text = a b" + "\t" * 9, row(1, "a").strip(), row(2, "b").strip(), "\t" * 9]
    all_quoted = "".join('"' + row.replace("\t", '"\t"') + '"\n' for row in rows)
    assert read_file(StringIO(all_quoted))[0] == [["a", "b"]]


def test_tagged_separators():
    assert read_tagged(StringIO("//SYM 1/2/CD")) == ([["/", "1/2"]], [["SYM", "CD"]])
    assert read_tagged(StringIO("a/1 2/0")) == ([["a", "2"]], [["1", "0"]])
    assert read_file(StringIO("a_b_N c_V"), sep="_") == ([["a_b", "c"]], [["N", "V"]])
    with pytest.raises(ValueError, match="sep must be"):
        read_tagged(StringIO("a N"), " ")


def test_read_file_goes_by_format_then_name(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(TAGGED, "utf-8")
    assert read_file(path, "tagged") == (X, Y)
    with pytest.raises(ValueError, match="CoNLL-U has 10"):
        read_file(path)
    with pytest.raises(ValueError, match="format 'conllu', which has no option 'sep'"):
        read_file(StringIO(CONLLU), sep="_")


@pytest.mark.parametrize("language", ["es", "en"])
def test_samples(language):
    X, y = load_sample(language)
    upos = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
    assert len(X) >= 400 and {tag for tags in y for tag in tags} <= set(upos.split())


@pytest.mark.parametrize(
    ("name", "n_sentences", "n_tokens"),
    [
        ("en_ewt-ud-train.conllu", 12_544, 204_577),
        ("vi_vtb-ud-train.conllu", 1_400, 20_215),
        ("brown.tagged", 57_340, 1_161_192),
        ("conll2000.train", 8_936, 211_727),
        ("conll2002-esp.train", 8_323, 264_715),
    ],
)
def test_real_corpora(data, name, n_sentences, n_tokens):
    X, y = read_file(data / f"{name}.gz")
    assert (len(X), sum(map(len, X))) == (len(y), sum(map(len, y))) == (n_sentences, n_tokens)


def test_agrees_with_the_conllu_package(data):
    path = data / "en_ewt-ud-dev.conllu.gz"
    parsed = conllu.parse(gzip.decompress(path.read_bytes()).decode())
    words = [[word for word in sentence if isinstance(word["id"], int)] for sentence in parsed]
    expected = tuple([[word[key] for word in row] for row in words] for key in ("form", "upos"))
    assert read_conllu(path) == expected
