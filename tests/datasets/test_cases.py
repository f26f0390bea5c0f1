"""Small model-written files of the kinds that people keep, in Python and through the command."""

import bz2
import gzip
import lzma
from io import BytesIO
from pathlib import Path

import pytest

import skseq
from skseq import NGramLanguageModel
from skseq.__main__ import main
from skseq.datasets import convert_spans, read_file

CASES = Path(__file__).parent / "cases"
GERMAN = "Mira/B-PER singt/O ./O | Ulm/B-LOC schläft/O"
READ = [
    ("table.csv", {}, "Mira/B-PER sings/O well/O | Oslo/B-LOC sleeps/O late/O"),
    (
        "table.csv",
        {"tag_column": "pos"},
        "Mira/NNP sings/VBZ well/RB | Oslo/NNP sleeps/VBZ late/RB",
    ),
    ("id_on_first_row.csv", {}, "Mira/B-PER sings/O ,/O NA/O | Oslo/B-LOC sleeps/O"),
    ("heading_remarks.tsv", {}, "El/DET niño/NOUN"),
    ("heading_tag_first.tsv", {}, "El/DET niño/NOUN"),
    ("heading_sentence_id.tsv", {}, "Ana/B-PER canta/O | Yo/O"),
    (
        "tag_first.bio",
        {"token_column": 1, "tag_column": 0},
        "find/O soup/B-Dish near/O me/O | any/O noodles/B-Dish nearby/O",
    ),
    ("tokens.jsonl", {}, "Mira/B-PER sings/O | Oslo/B-LOC sleeps/O late/O | Yes/O"),
    ("source_lines.tsv", {"token_column": 1, "tag_column": 2}, GERMAN),
    ("source_lines_two_words.tsv", {"token_column": 1, "tag_column": 2}, GERMAN),
    ("ragged_roles.conll", {"token_column": 1, "tag_column": 4}, "Owls/NNS hoot/VBP | Hello/UH"),
    ("plus.cupt", {}, "de/ADP el/DET mar/NOUN"),
    ("plus.cupt", {"tag_column": "PARSEME:MWE"}, "de/* el/* mar/*"),
    ("brackets.txt", {}, "我/r 去/v 河口/ns 图书馆/n 。/w | 他/r 在/p 图书馆/n 。/w"),
    ("middle_tags.bmes", {}, "河/B-ORG 口/M-ORG 站/E-ORG 大/O | 去/O 山/B-ORG 前/M-ORG 站/E-ORG"),
]
REFUSED = [
    ("table.csv", {"sep": ","}, "no option 'sep'"),
    ("tag_first.bio", {}, "token_column=1, tag_column=0"),
    ("source_lines.tsv", {}, "line 2: token_column numbers .* 1 'Mira', 2 'B-PER'"),
    ("ragged_roles.conll", {"token_column": 1}, "line 4: .* varies by sentence"),
    ("blanked.conllu", {}, "blanked .* licence"),
    ("lost_word.conllu", {}, "line 3: the id 4 follows 2"),
]


def spelled(X, y):
    return " | ".join(" ".join(map("/".join, zip(*pair))) for pair in zip(X, y))


def command(name, options):
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
    return main([str(CASES / name), str(CASES / name), "--taggers=baseline", *flags])


@pytest.mark.parametrize(("name", "options", "expected"), READ)
def test_read(name, options, expected, monkeypatch):
    assert spelled(*read_file(CASES / name, **options)) == expected
    given, compare = [], skseq.compare

    def spy(estimators, X, y, **settings):
        given.append(spelled(X, y))
        return compare(estimators, X, y, **settings)

    monkeypatch.setitem(vars(skseq), "compare", spy)
    assert command(name, options) == 0
    assert given == [expected]


@pytest.mark.parametrize(("name", "options", "message"), REFUSED)
def test_refused(name, options, message, capsys):
    with pytest.raises(ValueError, match=message) as refusal:
        read_file(CASES / name, **options)
    assert command(name, options) == 1
    assert str(refusal.value) in capsys.readouterr().err


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".XZ", lzma)])
def test_compressed(suffix, module, tmp_path):
    for name, options, expected in READ:
        path = tmp_path / (name + suffix)
        path.write_bytes(module.compress((CASES / name).read_bytes()))
        assert spelled(*read_file(path, **options)) == expected


def test_a_compressed_language_model():
    path = CASES / "model.arpa.bz2"
    plain = NGramLanguageModel.from_arpa(BytesIO(bz2.decompress(path.read_bytes())))
    assert NGramLanguageModel.from_arpa(path).score([["a"]]) == plain.score([["a"]]) < 0


def test_middle_tags_are_ranked_by_span_f1(capsys):
    assert command("middle_tags.bmes", {}) == 0
    assert "span F1" in capsys.readouterr().out


def test_iob1_converts_to_bio():
    assert command("iob1.conll", {}) == 0
    _, y = read_file(CASES / "iob1.conll")
    expected = [["B-PER", "B-PER", "O"], ["B-LOC", "O"], ["B-PER", "O"], ["B-PER", "O"]]
    assert convert_spans(y) == expected
