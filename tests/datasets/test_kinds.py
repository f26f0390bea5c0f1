"""Made-up rows in the layouts of well-known corpora, spreadsheets and data libraries."""

import csv
import json
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest

from skseq.datasets import read_conll, read_conllu, read_file, read_sentences, read_tagged

X, Y = [["Ana", "sings"], ["Ulm"]], [["B-PER", "O"], ["B-LOC"]]
CSV = "sentence,word,tag\n1,Ana,B-PER\n1,sings,O\n2,Ulm,B-LOC\n"
COLUMNS = "Ana\tB-PER\nsings\tO\n\nUlm\tB-LOC\n"
NAMED = {"format": "conll", "token_column": 0, "tag_column": 1}
RECORDS = [
    {"id": str(i), "tokens": words, "ner_tags": tags} for i, (words, tags) in enumerate(zip(X, Y))
]
ROWS = [{"sent_id": i, "form": w, "label": t} for i in (0, 1) for w, t in zip(X[i], Y[i])]
ONTONOTES = """#begin document (bc/tv/00/tv_0000); part 000
bc/tv/00/tv_0000  0  0  Ana    B-PER  (TOP*  -  -  -  Sp#1  *  (ARG0*)  (3)
bc/tv/00/tv_0000  0  1  sings  O      *)     -  -  -  Sp#1  *  (V*)     -

bc/tv/00/tv_0000  0  0  Ulm    B-LOC  (TOP*) -  -  -  Sp#1  *  -

#end document
"""
VERTICAL = """<?xml version="1.0"?>
<doc title="a > b">
<s n="1">
<name type="person">
&#65;na\tB-PER
</name>
<g/>
sings\tO
</s>
<s>
Ulm\tB-LOC
</s>
</doc>
"""


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


KINDS = {
    "semicolons": (CSV.replace(",", ";"), {}),
    "tabs": (CSV.replace(",", "\t"), {}),
    "spaces": (CSV.replace(",", " "), {}),
    "spaces after commas": (CSV.replace(",", ", "), {}),
    "all quoted": ('"' + CSV.replace(",", '","').replace("\n", '"\n"')[:-1], {}),
    "all quoted, tabs": ('"' + CSV.replace(",", '"\t"').replace("\n", '"\n"')[:-1], {}),
    "a title": ("My corpus,,\n,,\n" + CSV + ",,\n", {}),
    "a title, tabs": ("My corpus\n\nword\ttag\n" + COLUMNS, {}),
    "Excel's first line": ("sep=;\n" + CSV.replace(",", ";"), {}),
    "joined files": (CSV.replace("2,", "sentence,word,tag\n2,"), {}),
    "blank rows": ("word,tag\n" + COLUMNS.replace("\t", ",").replace("\n\n", "\n,\n"), {}),
    "no heading": (COLUMNS.replace("\t", ",") + "\nUlm,B-PER\n", {}),
    "pandas' index": (",sentence_id,words,labels\n0,0,Ana,B-PER\n1,0,sings,O\n2,1,Ulm,B-LOC", {}),
    "documents": ("doc_id,sent_id,token,ner\n1,1,Ana,B-PER\n1,1,sings,O\n2,1,Ulm,B-LOC", {}),
    "ids once, tabs": ("Sentence #\tWord\tTag\ns1\tAna\tB-PER\n\tsings\tO\ns2\tUlm\tB-LOC", {}),
    "some remarks": ("word\ttag\tnote\nAna\tB-PER\tok\nsings\tO\n\nUlm\tB-LOC\t\n", {}),
    "another language": (
        CSV.replace("sentence,word,tag", "Satz,Wort,Marke"),
        {"token_column": "Wort", "tag_column": "marke", "sentence_column": "Satz"},
    ),
    "another language, tabs": ("Wort\tMarke\n" + COLUMNS, {"token_column": "Wort"}),
    "ids and no heading": (
        "7 Ana B-PER\n7 sings O\n8 Ulm B-LOC\n",
        {"token_column": 1, "sentence_column": 0},
    ),
    "R's NA": ("sentence,word,tag\n1,Ana,B-PER\nNA,sings,O\n2,Ulm,B-LOC\n", {}),
    "a remark of two lines": (
        'word\ttag\tnote\nAna\tB-PER\t"a\nb"\nsings\tO\t\n\nUlm\tB-LOC\t\n',
        {},
    ),
    "numbered CSV": ("#,a,b\n1,Ana,B-PER\n2,sings,O\n\n#,c,d\n1,Ulm,B-LOC\n", {"token_column": 1}),
    "numbers that run on": ("1 Ana B-PER\n2 sings O\n\n3 Ulm B-LOC\n", {"token_column": 1}),
    "JSON Lines": (json_lines(RECORDS), {}),
    "other lists": (json_lines({**r, "spans": [{"start": 0}]} for r in RECORDS), {}),
    "a JSON array": (json.dumps(RECORDS, indent=1), {}),
    "a token in each object": (json_lines(ROWS), {}),
    "WNUT": (COLUMNS.replace("\n\n", "\n\t\n"), {}),
    "MultiCoNER": ("# id 3f-2b\tdomain=en\n" + COLUMNS.replace("\t", " _ _ "), {}),
    "MultiCoNER, short ids": ("# id a1 domain=en\n" + COLUMNS.replace("\t", " _ _ "), {}),
    "CoNLL-2003": ("-DOCSTART- -X- -X- O\n\n" + COLUMNS.replace("\t", " NN I-NP "), {}),
    "CoNLL-2012": (ONTONOTES, {"token_column": 3, "tag_column": 4}),
    "numbers that restart": ("1 Ana B-PER\n2 sings O\n1 Ulm B-LOC\n", {"token_column": 1}),
    "CoNLL-U Plus, no id": (
        "# global.columns = FORM NE\nAna B-PER\nsings O\n\nUlm B-LOC\n",
        {"tag_column": "NE"},
    ),
    "vertical": (VERTICAL, {}),
    "vertical, sentence": (VERTICAL.replace("s>", "sentence>").replace("<s ", "<sentence "), {}),
    "vertical, other names": ("<u>\n" + COLUMNS.replace("\n\n", "\n</u>\n<u>\n") + "</u>", {}),
    "vertical, blank lines": ('<doc id="1">\n' + COLUMNS + "</doc>", {}),
    "three parts": ("Ana/NNP/B-PER sings/VBZ/O\nUlm/NNP/B-LOC\n", {}),
    "quoted parts": ('"Ana/B-PER sings/O"\r\nUlm/B-LOC\r\n', {}),
    "four parts": ("Ana|ana|n|B-PER sings|sing|v|O\nUlm|ulm|n|B-LOC\n", {"sep": "|"}),
    "parts, one a line": ("Ana|NNP|B-PER\nsings|VBZ|O\n\n\nUlm|NNP|B-LOC\n", {"sep": "|"}),
    "parts, one a line, named": (
        "\nAna/NNP/B-PER\nsings/VBZ/O\n \nUlm/NNP/B-LOC",
        {"format": "tagged"},
    ),
    "JSON with its text": (json_lines({"text": "Ana sings", **r} for r in RECORDS), {}),
    "JSON with a huge first line": (json_lines({"x": "a " * 200_000, **r} for r in RECORDS), {}),
    "CoNLL-U Plus, id last": (
        "# global.columns = FORM NE ID\nAna B-PER 1\nsings O 2\n\nUlm B-LOC 1\n",
        {"tag_column": "NE"},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_the_same_sentences(kind):
    text, options = KINDS[kind]
    words, tags = read_file(StringIO(text), **options)
    n = 3 if kind == "no heading" else 2
    assert (words, tags) == ([*X, ["Ulm"]][:n], [*Y, ["B-PER"]][:n])
    if "parts" not in kind:
        assert read_conll(StringIO(text), **options) == (words, tags)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_rows_with_spaces_that_a_spreadsheet_took_for_one_cell(delimiter):
    words, tags = ['"', "1,000", ",", ";", "cats", '"'], ['"', "NUM", ",", "O", "O", "O"]
    csv.writer(saved := StringIO(), delimiter=delimiter).writerows(
        [f"{word} {tag}"] for word, tag in zip(words, tags)
    )
    assert read_conll(StringIO(saved.getvalue())) == ([words], [tags])


PRODIGY = {"text": "Ana", "tokens": [{"text": "Ana", "id": 0}], "spans": [{"start": 0, "end": 3}]}
HUB = json_lines([{"id": "0", "tokens": ["a", "b"], "pos_tags": [22, 0], "ner_tags": [3, 0]}])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HUB, {}, "tag_column to one of 'pos_tags', 'ner_tags'"),
        (HUB, {"tag_column": "ner"}, "no columns are named 'ner'.* 'ner_tags'"),
        (HUB + '{"tokens": ["a"], "ner_tags": []}', {"tag_column": -1}, "line 2: .* has 0"),
        (HUB + '{"tokens": ["a"]}', {"tag_column": -1}, "line 2: there is no list"),
        (HUB + '{"tokens": ["a"], ', {"tag_column": -1}, "line 2: this is not valid JSON"),
        ('[{"words": ["a"], "tags": [1]},\n{"words": ["b"], "tags": [0.5]}]', {}, "line 2: .* 0.5"),
        ('{"text": "Ana sings", "label": [[0, 3, "PER"]]}', {}, "needs a list of tokens"),
        ("sentence,word,pos,ner\n1,a,N,O\n", {}, "tag_column to one of 'pos', 'ner'"),
        ("Satz,Wort,Marke\n1,a,N\n1,b,V\n", {}, "some of 'Satz', 'Wort', 'Marke'"),
        ("word,tag\na,N\nb,V\n", {}, "nothing tells where a sentence ends"),
        ("word\ttag\na\tN\n.\tP\nb\tV\n", {}, "nothing tells where a sentence ends"),
        (CSV + "1,again,O\n", {}, "line 5: .* returns to an earlier sentence"),
        (CSV + "2,,,O\n", {}, "line 5: .* the 3 columns"),
        (CSV + '2,",O\n2,a,O\n', {}, "line 5: this row is not valid CSV"),
        (CSV + "2,a,\n", {}, "line 5: .* no value in 'tag'.*partly_tagged"),
        ("sid,tokens,tags\n1,a b,D N\n2,c d,D V\n", {}, "each row holds a whole sentence"),
        (CSV, {"token_column": ("word", "tag"), "tag_column": -1}, "give their tags away"),
        (COLUMNS, {"token_column": (0, 1)}, "give their tags away"),
        (COLUMNS, {"token_column": "word"}, "no heading with the name 'word'"),
        (COLUMNS, {"tag_column": 1.0}, "must be an integer or the name"),
        ("My corpus\n" + COLUMNS, {}, "line 1: .* title"),
        ("Corpus 2024\n\nthe DT\ndog NN\n", {}, "line 1: .* title"),
        ("TRAINING DATA\n\nthe DET\ndog NOUN\n", {}, "line 1: .* title"),
        ("WSJ TRAIN\n\n" + "the DT\ndog NN\n\n" * 60, {}, "line 1: .* title"),
        ("Wort\tMarke\n" + COLUMNS, {}, "names in it, as in tag_column='Marke'"),
        ("palabra\tetiqueta\n" + "el\tdet\ngato\tnoun\n\n" * 60, {}, "line 1: .* heading"),
        ("The\tDT\tthe\ndogs\tNNS\tdog\nbark\tVBP\tbark\n", {}, "as lemmas are"),
        ("s1\tThe/DT cat/NN\ns2\tA/DT dog/NN\n", {}, "a whole word/tag sentence"),
        ("tokens,tags\n\"['a', 'b']\",\"['D', 'N']\"\n", {}, "JSON Lines"),
        ("DET el\nNOUN gato\nDET un\n", {}, "look like tags"),
        ("DET/el NOUN/gato DET/un\n", {}, "look like tags"),
        ("NN dog\nVBZ barks\nNN food\n", {}, "look like tags"),
        ("id\tword\ttag\n1\ta\tN\n1\tb\tV\n2\tc\tN\n", {}, "set sentence_column"),
        ("a,N\nb,V\n", {"sep": ","}, "every line has one item"),
        ("_ DET\n_ NOUN\n", {}, "blanked"),
        ("1 a N\n2 b N\n4 c N\n", {"token_column": 1}, "line 3: the id 4 follows 2"),
        ("1 a N\n\n2 b N\n\n1 c N\n2 d N\n", {"token_column": 1}, "line 3: a blank line cuts"),
        (ONTONOTES, {"tag_column": 4}, "3 'Ana'"),
        ("a/DET cat/NOUN,,\r\nthe/DET dog/NOUN,,\r\n", {}, "empty cells, as in 'NOUN,,'"),
        ("Ana B-PER;\nsings O;\n\nUlm B-LOC;\n", {}, "empty cells"),
        ("a/DET,cat/NOUN\nwe/PRON,sing/VERB\n", {}, "the items are cells"),
        ("a/N\n" * 20, {}, "every line has one item"),
        ("a/n b/n]nt\n", {}, "ends a group"),
        ("dogs/dog/n bark/bark/v loudly/loud/r\n", {}, "several parts before its tag"),
        ("the|DT dog|NN\nit|PRP barks|VBZ\n", {}, "Give sep="),
        (json.dumps(RECORDS)[:-1], {}, "not valid JSON"),
        ('{"id": 1, "data": "Ana sings", "label": [[0, 3, "PER"]]}', {}, "Doccano"),
        ('{"text": "No", "label": []}\n{"text": "Ana", "label": [[0, 3, "P"]]}', {}, "Doccano"),
        (json.dumps(PRODIGY), {}, "Prodigy"),
        (json.dumps([{"text": "Ana", "label": [{"end": 3, "labels": ["P"]}]}]), {}, "Label Studio"),
        ("#1\tAnnotatorNotes T1\tok\nT1\tPER 0 3;5 9\tAna Holt\n", {}, "brat"),
        ("T1\tPER\t0\t4\tMira\n", {}, "brat"),
        ("T1\tPER\t0\t4\tMira\nT2\tLOC\t9\t13\tOslo\n", {}, "brat"),
        ("Mira Holt sings in Oslo with Blue Owl.\n", {}, "Plain text has no tags"),
        ("The cat sleeps now.\nA dog eats here.\n", {}, "Plain text has no tags"),
        ("the cat sleeps .\n\na dog eats .\n" * 30, {}, "Plain text has no tags"),
        ("the cat sleeps\na dog eats\n", {}, "Plain text has no tags"),
        ("Ana/NNP\nsings/VBZ\n\nUlm/NNP\n", {}, "every line has one item"),
        ("a|N|O\nb|V|O\n\n" * 400 + "c|O\n", {"sep": "|"}, "line 1201: "),
    ],
)
def test_refusals_name_the_cause(text, options, message):
    with pytest.raises(ValueError, match=message):
        read_file(StringIO(text), **options)


@pytest.mark.parametrize(
    ("text", "options", "first"),
    [
        ("Ja Interjection\n\n" + "der ART\nHund NN\n\n" * 60, NAMED, ["Ja"]),
        ("Ja ITJ\n\n" + "der ART\nHund NN\n\n" * 60, {"format": "conll"}, ["Ja"]),
        ("Ja ITJ\n\n" + "der ART\nHund NN\n\n" * 60, {"tag_column": 1}, ["Ja"]),
        ("dog n.\nrun v.\n", {"format": "conll"}, ["dog", "run"]),
        ("1 a\n2 b\n\n1 c\n", NAMED, ["1", "2"]),
        ("1 x a\n2 x b\n4 x c\n", NAMED, ["1", "2", "4"]),
        ("DET el\nNOUN gato\nDET un\n", NAMED, ["DET", "NOUN", "DET"]),
        ("km/h A/B\nm/s A/C\n", {"format": "conll"}, ["km/h", "m/s"]),
        ("New York\tX\n" * 30 + "\n", {"token_column": 0}, ["New York"] * 30),
        ("a,N\nb,V\n\nc,D\n", NAMED | {"format": "table"}, ["a", "b"]),
        ("yes/INTJ\n" * 30, {"format": "tagged"}, ["yes"]),
        ("DET/el NOUN/gato DET/un\n", {"format": "tagged"}, ["DET", "NOUN", "DET"]),
        ("a/b/x c/d/y e/f/x\n", {"format": "tagged"}, ["a/b", "c/d", "e/f"]),
    ],
)
def test_what_the_caller_names_is_obeyed(text, options, first):
    assert read_file(StringIO(text), **options)[0][0] == first


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "huge" not in kind])
def test_the_size_of_blocks_and_excerpts_does_not_matter(kind, monkeypatch):
    text, options = KINDS[kind]
    expected = read_file(StringIO(text), **options)
    monkeypatch.setattr("skseq._io.files.BLOCK_SIZE", 9)
    monkeypatch.setattr("skseq.datasets._rows.EXCERPT_SIZE", 1)
    assert read_file(StringIO(text), **options) == expected


@pytest.mark.parametrize(
    "prose",
    [
        "owls hunt\nmice hide\n",
        "the cat\nthe dog\n\na cow\n",
        "the cat\nthe dog\n" * 30,
        "cats eat\nfish swim\ncats fish\n\n" * 30,
        "猫 睡\n狗 吃\n",
        "cat is a NOUN\nrun is a VERB\n",
        (Path(__file__).parent / "cases" / "two_words_a_line.txt").read_text(),
    ],
)
def test_what_may_be_prose_is_read_as_columns_only_when_named(prose):
    with pytest.raises(ValueError, match="Give format=.*'conll'.*Plain text has no tags"):
        read_file(StringIO(prose))
    assert read_file(StringIO(prose), "conll")[1][0][0] == prose.split("\n")[0].split()[-1]


@pytest.mark.parametrize(
    "text",
    [
        "el det\ngato noun\n",
        "el d\ngato nc\nfeliz adj\n",
        "el\tartículo\ngato\tnombre\n",
        "sí adverbio\ngato nombre\n. punto\n",
        "Ana nombre B-PER\ncanta verbo O\n",
        "cats cat noun NNS\nran run verb VBD\nfast fast adv RB\n",
        "walk sunny\nshop rainy\nclean rainy\n\n" * 10,
        "6 loaded\n3 fair\n",
    ],
)
def test_tags_in_lower_case_are_still_tags(text):
    assert read_file(StringIO(text)) == read_conll(StringIO(text))


@pytest.mark.parametrize("gap", ",;")
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("Ana,B-PER|sings,O|,|Ulm,B-PER", {}),
        (",|Ana,B-PER|sings,O|,|Ulm,B-LOC", {"format": "table", "tag_column": -1}),
        ("7,Ana,B-PER|7,sings,O|8,Ulm,B-LOC", {"token_column": 1, "sentence_column": 0}),
        ("Ana,B-PER|sings,|,|Ulm,B-PER", {"partly_tagged": True}),
    ],
)
def test_a_table_with_no_heading_may_be_padded(gap, rows, options):
    clean, padded = (
        "".join(row + end for row in rows.split("|")).replace(",", gap) for end in ("\n", ",,\r\n")
    )
    assert read_file(StringIO(clean), **options)[0] == X
    assert read_file(StringIO(padded), **options) == read_file(StringIO(clean), **options)


def test_a_word_may_look_like_an_id_of_brat():
    text = "T1\tNN\t0\t2\tB-X\ncells\tNNS\t3\t8\tO\n"
    assert read_file(StringIO(text)) == ([["T1", "cells"]], [["B-X", "O"]])


def test_the_remedies_for_an_unknown_heading_work():
    heading, rows = "Satz;Wort;Wortart\n", "1;Ana;PROPN\n1;singt;VERB\n2;Hi;INTJ\n"
    numbers = {"token_column": 1, "tag_column": 2, "sentence_column": 0}
    with pytest.raises(ValueError, match=r"by name, not by number.*'Wort'.*format='table'"):
        read_file(StringIO(heading + rows), **numbers)
    names = dict(zip(numbers, ["Wort", "Wortart", "Satz"]))
    expected = [["Ana", "singt"], ["Hi"]], [["PROPN", "VERB"], ["INTJ"]]
    assert read_file(StringIO(heading + rows), **names) == expected
    assert read_file(StringIO(rows), "table", **numbers) == expected


@pytest.mark.parametrize(
    ("line", "words", "tags"),
    [
        ('"Hi/INTJ ,/PUNCT you/PRON"', "Hi , you", "INTJ PUNCT PRON"),
        ('"""/P Hi/X ""/P"', '" Hi "', "P X P"),
        ('Hi/X\t",/P"', "Hi ,", "X P"),
        ('"/" Hi/X "/"', '" Hi "', '" X "'),
        ('"/"', '"', '"'),
        ('"Hi"/X "/P', '"Hi" "', "X P"),
    ],
)
def test_only_a_spreadsheets_quotes_leave_word_tag_text(line, words, tags):
    expected = [words.split(), ["Yes", "."]], [tags.split(), ["INTJ", "PUNCT"]]
    assert read_file(StringIO(line + "\r\nYes/INTJ ./PUNCT\r\n")) == expected


def test_integer_tags_stay_integers():
    assert read_file(StringIO(HUB), tag_column="ner_tags") == ([["a", "b"]], [[3, 0]])


def test_tokens_with_extra_columns():
    pairs = [[("a", "N"), ("b", "V")]], [["B-X", "O"]]
    assert read_conll(StringIO("a N B-X\nb V O\n"), (0, 1)) == pairs
    table = "sentence,word,pos,ner\n1,a,N,B-X\n1,b,V,O\n"
    assert read_file(StringIO(table), token_column=["word", "pos"]) == pairs
    assert read_file(StringIO(HUB), token_column=("tokens", "pos_tags"))[0] == [
        [("a", 22), ("b", 0)]
    ]


def test_a_heading_over_a_column_file_means_its_last_column():
    assert read_conll(StringIO("word pos chunk\na DT B-NP\n")) == ([["a"]], [["B-NP"]])


def test_quotation_marks_are_tokens_between_tabs():
    text = 'word\ttag\n"\tP\na\tN\n"\tP\n'
    assert read_file(StringIO(text)) == ([['"', "a", '"']], [["P", "N", "P"]])


@pytest.mark.parametrize(
    "text",
    [
        "a N\nb _\n",
        "a/N b/_\n",
        "sentence,word,tag\n1,a,N\n1,b,\n",
        '{"tokens": ["a", "b"], "tags": ["N", null]}',
        "1 a _ N _ _ 0 root _ _\n2 b _ _ _ _ 1 dep _ _\n",
    ],
)
def test_partly_tagged(text):
    assert read_file(StringIO(text), partly_tagged=True) == ([["a", "b"]], [["N", None]])


def test_a_word_with_features_and_no_tag_is_untagged():
    text = "1 a _ N _ A=1 0 root _ _\n2 b _ _ _ A=1 1 dep _ _\n"
    assert read_conllu(StringIO(text), "upos+feats", partly_tagged=True)[1] == [["N|A=1", None]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[a/x b/y]/nt c/z", "a b c"),
        ("[[a/x b/y]ns c/z]nt", "a b c"),
        ("[/w [a/x b/y]nt ]/w", "[ a b ]"),
        ("[sic]/x a/S[dcl] b/c]/y", "[sic] a b/c]"),
    ],
)
def test_only_the_brackets_of_groups_are_left_out(text, words):
    assert read_tagged(StringIO(text))[0] == [words.split()]


@pytest.mark.parametrize(
    "text", [CSV, COLUMNS, HUB, "the DT\ndog NN\n\nit PRP\n", "the_DT dog_NN ._.\n" * 9]
)
def test_tagged_text_is_not_plain_text(text):
    with pytest.raises(ValueError, match="use read_"):
        read_sentences(StringIO(text))
    lines = [line.split() for line in text.split("\n") if line]
    assert read_sentences(StringIO(text), format="tokens") == lines


@pytest.mark.parametrize(
    "text", ["yes, we do\nno, we do not\n", "the word tag\nthe dog runs\n", "A B\n\nB A\n"]
)
def test_plain_text_may_be_regular(text):
    assert read_sentences(StringIO(text)) == [line.split() for line in text.split("\n") if line]


def test_tables_and_json_need_no_pandas():
    code = (
        "import sys; sys.modules['pandas'] = None; from io import StringIO\n"
        "from skseq.datasets import from_frame, read_file\n"
        "print([read_file(StringIO(text))[0] for text in sys.argv[1:]])\n"
        "from_frame({'sentence': [1], 'token': ['a'], 'tag': ['N']})"
    )
    command = [sys.executable, "-c", code, CSV, json_lines(RECORDS)]
    assert subprocess.check_output(command, text=True).strip() == str([X, X])
