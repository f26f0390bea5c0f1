"""Small model-written files of the kinds that people keep, in Python and through the command."""

import bz2
import gzip
import lzma
from io import BytesIO, StringIO
from pathlib import Path

import pytest

import skseq
from skseq import NGramLanguageModel
from skseq.__main__ import main
from skseq.datasets import convert_spans, read_file, read_sentences

CASES = Path(__file__).parent / "cases"
GERMAN = "Mira/B-PER singt/O ./O | Ulm/B-LOC schläft/O"
SHORT_FIRST = "Wow/UH" + " | the/DT cat/NN" * 60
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
    ("short_first_sentence.conll", {}, SHORT_FIRST),
    (
        "short_first_sentence.conll",
        {"format": "conll", "token_column": 0, "tag_column": 1},
        SHORT_FIRST,
    ),
    ("vertical.vrt", {"tag_column": 1}, "Owls/NNS &/CC cats/NNS hunt/VBP | Mice/NNS hide/VBP"),
    ("pipes.iob", {"sep": "|"}, "Mira/B-PER sings/O very/O well/O | Oslo/B-LOC sleeps/O late/O"),
]
REFUSED = [
    ("table.csv", {"sep": ","}, "no option 'sep'"),
    ("tag_first.bio", {}, "token_column=1, tag_column=0"),
    ("source_lines.tsv", {}, "line 2: token_column numbers .* 1 'Mira', 2 'B-PER'"),
    ("ragged_roles.conll", {"token_column": 1}, "line 4: .* varies by sentence"),
    ("blanked.conllu", {}, "blanked .* licence"),
    ("lost_word.conllu", {}, "line 3: the id 4 follows 2"),
    ("vertical.vrt", {}, "as lemmas are. Set tag_column"),
    ("pipes.iob", {}, r"Give sep='\|'"),
    ("webanno.tsv", {}, "WebAnno TSV.* Export the project as CoNLL"),
    ("model_as_text.arpa", {}, "from_arpa"),
    ("documents.jsonl", {}, "no tags are for a language model"),
    ("en_cp1252.txt", {}, "encoding='cp1252'"),
    ("standoff.ann", {}, "brat"),
    ("offsets.jsonl", {}, "Doccano"),
    ("offsets_spans.jsonl", {}, "Prodigy"),
    ("offsets_tasks.json", {}, "Label Studio"),
]


def spelled(X, y):
    return " | ".join(" ".join(map("/".join, zip(*pair))) for pair in zip(X, y))


def flags(options):
    return [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]


def command(name, options):
    return main([str(CASES / name), str(CASES / name), "--taggers=baseline", *flags(options)])


@pytest.mark.parametrize(("name", "options", "expected"), READ)
def test_read(name, options, expected, tmp_path):
    X, y = read_file(CASES / name, **options)
    assert spelled(X, y) == expected
    assert command(name, options) == 0
    argv = ["train", str(CASES / name), "--model=hmm", "-o", str(tmp_path / "m"), *flags(options)]
    assert main(argv) == 0
    model = skseq.load(tmp_path / "m")
    found = getattr(model, "tagger_", model).score_samples(X, y)
    assert list(found) == list(skseq.HMMTagger().fit(X, y).score_samples(X, y))


@pytest.mark.parametrize(("name", "options", "message"), REFUSED)
def test_refused(name, options, message, tmp_path, capsys):
    with pytest.raises(ValueError, match=message) as refusal:
        read_file(CASES / name, **options)
    assert command(name, options) == 1
    assert str(refusal.value) in capsys.readouterr().err
    assert main(["train", str(CASES / name), "-o", str(tmp_path / "m"), *flags(options)]) == 1
    assert str(refusal.value) in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "message"),
    [("model_as_text.arpa", "from_arpa"), ("standoff.ann", "brat"), ("webanno.tsv", "WebAnno")],
)
def test_refused_as_plain_text(name, message, tmp_path, capsys):
    for read in read_sentences, NGramLanguageModel().fit_files:
        with pytest.raises(ValueError, match=message):
            read(CASES / name)
    assert main(["train", str(CASES / name), "--model=lm", "-o", str(tmp_path / "m")]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", [None, "tokens"])
@pytest.mark.parametrize("name", ["two_words_a_line.txt", "key_presses.txt"])
def test_plain_text_keeps_every_word(name, format, tmp_path, capsys):
    path, model = CASES / name, str(tmp_path / "m")
    X = [line.split() for line in path.read_text().split("\n") if line]
    expected = NGramLanguageModel().fit(X).perplexity(X)
    assert read_sentences(path, format=format) == X
    assert NGramLanguageModel().fit_files(path, format=format).perplexity(X) == expected

    told = ["--format", format] if format else []
    assert main(["train", str(path), "--model=lm", "-o", model, *told]) == 0
    assert skseq.load(model).perplexity(X) == expected
    assert main(["score", model, str(path), *told]) == 0
    rows = [row.split()[1:] for row in capsys.readouterr().out.split("\n")]
    assert list(filter(None, rows)) == X
    skseq.save(skseq.HMMTagger().fit([["Owls", "."]], [["NNS", "."]]), model)
    assert main(["tag", model, str(path), *told]) == 0
    assert read_file(StringIO(capsys.readouterr().out), tag=None)[0] == X


@pytest.mark.parametrize(
    ("text", "is_certain"),
    [
        ("cat is a NOUN\nrun is a VERB\nred is an ADJ\n", False),
        ("we say NOUN\nthey say VERB\n\n" * 30, False),
        ("the NOUN sleeps\nthe VERB runs\n", False),
        ("cats cat NOUN\nrun run VERB\n", True),
        ("cats\tanimal\tNOUN\nrun\tdeed\tVERB\n", True),
        ("cats animal NOUN\nrun deed VERB\n. stop PUNCT\n", True),
    ],
)
def test_words_beside_real_tags_are_not_dropped_in_doubt(text, is_certain, tmp_path, capsys):
    (tmp_path / "text").write_text(text)
    skseq.save(skseq.HMMTagger().fit([["a"]], [["X"]]), tmp_path / "m")
    argv = ["tag", str(tmp_path / "m"), str(tmp_path / "text")]
    rows = [line.split() for line in text.split("\n") if line]
    if not is_certain:
        assert main(argv) == 1 and "--format" in capsys.readouterr().err
    assert main(argv if is_certain else [*argv, "--format=text"]) == 0
    X, _ = read_file(StringIO(capsys.readouterr().out))
    assert sum(X, []) == [word for row in rows for word in (row[:1] if is_certain else row)]


@pytest.mark.filterwarnings("ignore")
def test_a_language_model_learns_from_documents(tmp_path):
    path, X = CASES / "documents.jsonl", ["the cat sleeps", "the dog eats", "eats dog the"]
    X = list(map(str.split, X))
    assert read_sentences(path) == X
    assert main(["train", str(path), "--model=lm", "-o", str(tmp_path / "m")]) == 0
    for model in skseq.load(tmp_path / "m"), NGramLanguageModel().fit_files(path):
        assert model.perplexity(X) == NGramLanguageModel().fit(X).perplexity(X)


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
