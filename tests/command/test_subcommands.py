import errno
import gzip
import json
import os
import subprocess
import sys
import unicodedata
from io import BytesIO, StringIO, TextIOWrapper
from itertools import chain

import pytest
from sklearn.pipeline import make_pipeline

import skseq
from skseq import HMMTagger, NGramLanguageModel, TextTagger
from skseq.datasets import read_conllu, read_file, read_paragraphs, write_conllu
from skseq.metrics import tagging_report
from skseq.preprocessing import Tokenizer, TokenNormalizer
from tests.command.corpus import LINES, TEXTS, WORDS, X, y


def spelled(format, X=X, y=y):
    pairs = list(map(list, map(zip, X, y)))
    if format == "jsonl":
        return "".join(json.dumps({"tokens": w, "tags": t}) + "\n" for w, t in zip(X, y))
    if format == "tagged":
        return "".join(" ".join(map("/".join, s)) + "\n" for s in pairs)
    if format == "words":
        return "".join("\n".join(words) + "\n\n" for words in X)
    if format == "csv":
        return "".join("".join(f'"{w}";{t}\n' for w, t in s) + "\n" for s in pairs)
    if format == "table":
        rows = (f'{n},"{w}",{t}\n' for n, s in enumerate(pairs) for w, t in s)
        return "sentence_id,word,tag\n" + "".join(rows)
    rows = "".join("\n".join(map("\t".join, s)) + "\n\n" for s in pairs)
    return "word\ttag\n" * (format == "headed") + rows


def cells(out, column):
    return [row.split("\t")[column] for row in out.split("\n") if row[:1].isdigit()]


def test_training_on_conllu_gives_the_librarys_text_tagger(skseq_command, files, tmp_path):
    treebank = (files / "train.conllu").read_bytes()
    assert skseq_command("train", "-o", tmp_path / "m", stdin=treebank).status == 0
    assert skseq.load(tmp_path / "m").predict(TEXTS) == skseq.load(files / "text").predict(TEXTS)


@pytest.mark.parametrize(
    ("options", "kind"),
    [("--order 1", "HMMTagger"), ("--model vote", "VotingTagger"), ("--model crf", "CRFTagger")],
)
def test_training_on_several_files_without_spacing(skseq_command, tmp_path, options, kind):
    (tmp_path / "a").write_text(spelled("conll", X[:20], y[:20]), "utf-8")
    rest = spelled("tagged", X[20:40], y[20:40])
    argv = ["train", tmp_path / "a", "-", "-o", tmp_path / "m", *options.split()]
    assert "one sentence a line" in skseq_command(*argv, stdin=rest).err
    expected = getattr(skseq, kind)(**{"order": 1} if "order" in options else {})
    assert skseq.load(tmp_path / "m").predict(X) == expected.fit(X[:40], y[:40]).predict(X)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("train", "also an input"),
        ("link", "also an input"),
        ("other.conllu", "named like a corpus"),
        ("missing/model", "No such file"),
        (".", "directory"),
        ("model.arpa", "--model lm"),
    ],
)
def test_a_bad_output_is_refused_before_reading(skseq_command, tmp_path, output, message):
    for name in "train", "other.conllu":
        (tmp_path / name).write_bytes(b"\xff")
    os.link(tmp_path / "train", tmp_path / "link")
    assert message in skseq_command("train", tmp_path / "train", "-o", tmp_path / output).error
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {b"\xff"}


@pytest.mark.parametrize("gap", [" ", "\n\n", ""])
def test_raw_text_is_tagged_as_in_python_and_can_be_rebuilt(skseq_command, files, gap):
    text = " " + gap.join(TEXTS * 22)  # More than one window.
    out = skseq_command("tag", files / "text", stdin=text).out
    texts, paragraphs = read_paragraphs(StringIO(out))
    assert "".join(texts) == text
    assert len(texts) == (22 * len(TEXTS) if gap == "\n\n" else 1)
    [expected] = skseq.load(files / "text").predict([text])
    found = chain.from_iterable(paragraphs)
    assert [[w[:2] for w in s] for s in found] == [[w[:2] for w in s] for s in expected]


@pytest.mark.parametrize(
    "prose",
    [
        "Vitamin B-12",
        "I love NASA\n\nWe like IBM\n",
        "and/or",
        "http://example.com/a\nhttp://example.com/b",
        "Sentences, words, and tags.",
        "1 Go to the shop and 2 buy some milk",
        "el gato come .\nel perro bebe .\nla vaca pace .\n\n" * 30,
        "Hello, world\nGoodbye, moon\n" * 30,
        "白日依山尽\n黄河入海流\n欲穷千里目\n更上一层楼\n\n" * 10,
        "# A title\n\nSome text.",
        "".join(f"Room{n} {n % 3}\n" + "\n" * (n % 5 == 4) for n in range(30)),
        "".join(f"{n}猫 在 睡\n" + "\n" * (n % 5 == 4) for n in range(30)),
        "".join(f"Owls{n} Slept\n" + "\n" * (n % 5 == 4) for n in range(30)),
        "Vitamin B-12\nVitamin B-6\n",
        "<p>\nSome text\n</p>\n<p>\nMore text\n</p>\n",
    ],
)
def test_prose_is_not_taken_for_columns(skseq_command, files, prose):
    texts, _ = read_paragraphs(StringIO(skseq_command("tag", files / "text", stdin=prose).out))
    assert "".join(texts) == prose


@pytest.mark.parametrize("format", ["conll", "headed", "tagged", "jsonl", "table", "csv", "words"])
def test_a_tagged_file_keeps_its_tokens(skseq_command, files, small_blocks, format):
    out = skseq_command("tag", files / "text", stdin=spelled(format)).out
    assert read_conllu(StringIO(out)) == (X, skseq.load(files / "hmm").predict(X))


@pytest.mark.parametrize(
    "text",
    [
        "Baltimore MD\nGary IN\nBethesda MD\nAustin TX\n",
        "WELCOME TO\nCHECK IN\nNEW CD\n",
        "Steel I-beam\nOld B-movie\nThe B-side\n",
        "the,det\ncat,noun\nsleeps,verb\n\n" * 10 + "yes,intj\n",
        "she is a RB\nhe is a RB\nAna plays as WP\n",
        "Ana O\nBob O\nCy A\n\nDi O\nEd O\n",
        "Lions DET\nTigers DET\nPistons DET\nBulls CHI\n",
        "Owls\tNP\towl\nhunt\tVVP\thunt\n.\tSENT\t.\n" * 3,
        "word\ttag\nel\tda\ngato\tnc\n",
    ],
)
def test_in_doubt_every_word_is_kept_and_a_note_says_so(skseq_command, files, text):
    outcome = skseq_command("tag", files / "text", stdin=text)
    assert "".join(read_paragraphs(StringIO(outcome.out))[0]) == text
    assert "If it has tags, give --format" in outcome.err
    out = skseq_command("score", files / "lm", stdin=text).out
    assert [row.split("\t", 1)[1] for row in out.splitlines()] == text.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        'sentence_id\tword\ttag\n1\t"\tPUNCT\n1\tHi\tINTJ\n2\tYo\tINTJ\n',
        '" PUNCT\nHi INTJ\n\nYo INTJ\n',
        '"""/PUNCT Hi/INTJ"\n"Yo/INTJ"\n',
    ],
)
def test_a_file_that_is_taken_for_tagged_is_told_the_way_back(skseq_command, files, text):
    outcome = skseq_command("tag", files / "text", stdin=text)
    assert read_conllu(StringIO(outcome.out))[0] == [['"', "Hi"], ["Yo"]]
    assert "--format text" in outcome.err


def test_columns_with_another_tag_set_are_still_columns(skseq_command, files):
    text = spelled("conll", X, [[tag.lower() for tag in tags] for tags in y])
    assert read_conllu(StringIO(skseq_command("tag", files / "hmm", stdin=text).out))[0] == X


def test_columns_that_are_in_doubt_are_refused_until_named(skseq_command, files):
    text = "".join(
        f"door{n} {'OPEN' if n % 2 else 'SHUT'}\n" + "\n" * (n % 5 == 4) for n in range(30)
    )
    assert (
        "(On the command line: --format.)" in skseq_command("tag", files / "hmm", stdin=text).error
    )
    for format, n_words in ("conll", 30), ("text", 60):
        out = skseq_command("tag", files / "hmm", "--format", format, stdin=text).out
        assert len(cells(out, 1)) == n_words


def test_an_error_in_a_later_batch_names_its_line(skseq_command, files, small_blocks):
    text = spelled("headed") + "a\tb\tc\n"
    outcome = skseq_command("tag", files / "hmm", stdin=text)
    assert outcome.status == 1
    assert f"standard input, line {text.count(chr(10))}:" in outcome.err


def test_gold_columns_are_blank_unless_asked_for(skseq_command, files, small_blocks):
    sentence = "# sent_id = a\n1\tel\tél\tX\tda\tA=B\t0\troot\t_\tSpaceAfter=No|Gloss=the\n\n"
    out = skseq_command("tag", files / "hmm", stdin=sentence * 99).out
    assert out == "# sent_id = a\n1\tel\t_\tDET\t_\t_\t_\t_\t_\tSpaceAfter=No\n\n" * 99
    out = skseq_command("tag", files / "hmm", "--keep-annotation", stdin=sentence * 99).out
    assert out == sentence.replace("X", "DET") * 99


@pytest.mark.parametrize(
    ("tags", "row"),
    [
        (["PROPN", "PUNCT"], "PROPN _ _ _ _ _ SpaceAfter=No"),
        (["NNP", "."], "_ NNP _ _ _ _ SpaceAfter=No"),
        ([3, 4], "_ 3 _ _ _ _ SpaceAfter=No"),
        (["PROPN|A=B|C=D", "PUNCT"], "PROPN _ A=B|C=D _ _ _ SpaceAfter=No"),
        (["B-PER", "O"], "_ _ _ _ _ _ SpaceAfter=No|Span=B-PER"),
    ],
)
def test_tags_go_to_the_column_that_suits_them(skseq_command, tmp_path, tags, row):
    skseq.save(HMMTagger().fit([["Ana", "."]], [tags]), tmp_path / "m")
    outcome = skseq_command("tag", tmp_path / "m", stdin="Ana.")
    assert outcome.out.split("\n")[2].split("\t") == ["1", "Ana", "_", *row.split()]
    assert "one sentence a line" in outcome.err
    assert skseq_command("tag", tmp_path / "m", stdin=outcome.out).out == outcome.out


def test_lines_are_sentences_and_a_huge_one_is_cut(skseq_command, files, small_blocks):
    argv = "tag", files / "hmm", "--format=tokens"
    out = skseq_command(*argv, stdin="\ufeff" + LINES.replace("\n", "\r\n")).out
    assert read_conllu(StringIO(out))[0] == X
    out = skseq_command(*argv, stdin=LINES.replace("\n", " ")).out
    assert cells(out, 1) == LINES.split()
    assert out.count("# sent_id") > 1


def test_pipelines_load(skseq_command, tmp_path):
    steps = Tokenizer(lowercase=True), TokenNormalizer()
    lines = ["El Gato 12 .", "Un perro"]
    tagger = make_pipeline(*steps, HMMTagger()).fit(lines, [["D", "N", "M", "P"], ["D", "N"]])
    skseq.save(tagger, tmp_path / "m")
    out = skseq_command("tag", tmp_path / "m", stdin="EL PERRO 34.").out
    assert read_conllu(StringIO(out), "xpos") == ([["EL", "PERRO", "34", "."]], [list("DNMP")])
    model = make_pipeline(*steps, NGramLanguageModel(k=1)).fit(lines)
    skseq.save(model, tmp_path / "m")
    expected = model[-1].perplexity([["el", "gato", "00", "."]])
    assert skseq_command("score", tmp_path / "m", stdin="EL gato 34.").out == (
        f"{expected:.4f}\tEL gato 34.\n"
    )


def test_a_taggers_score_is_the_librarys_report(skseq_command, files, small_blocks):
    model = skseq.load(files / "text")
    expected = tagging_report(y, model.tagger_.predict(X)).to_text() + "\n"
    assert skseq_command("score", files / "text", files / "train.conllu").out == expected
    assert skseq_command("score", files / "hmm", stdin=spelled("tagged")).out == expected
    out = skseq_command("score", files / "text", files / "train.conllu", "--from-text").out
    assert out.endswith(f" {100 * model.score(TEXTS, WORDS):.2f}\n")


@pytest.mark.parametrize("gap", ["\t", " "])
@pytest.mark.parametrize(
    ("tag", "row"), [("upos", "NOUN "), ("xpos", "SYM "), ("upos+feats", "NOUN|A=B ")]
)
def test_score_finds_the_column_with_the_models_tags(skseq_command, tmp_path, gap, tag, row):
    # By their names alone, these XPOS tags would pass for UPOS.
    rows = "1 sol _ NOUN SYM A=B _ _ _ _\n2 mar _ NOUN X _ _ _ _ _\n".replace(" ", gap)
    skseq_command("train", "--tag", tag, "-o", tmp_path / "m", stdin=rows)
    out = skseq_command("score", tmp_path / "m", stdin=rows).out
    assert (
        row in out and out == skseq_command("score", tmp_path / "m", "--tag", tag, stdin=rows).out
    )
    other = "upos" if tag == "xpos" else "xpos"
    assert "in common" in skseq_command("score", tmp_path / "m", "--tag", other, stdin=rows).error


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["m", "m.arpa", "m.arpa.gz"])
def test_a_language_model_scores_each_line(skseq_command, tmp_path, small_blocks, name):
    (tmp_path / "text.gz").write_bytes(gzip.compress(LINES.encode()))
    options = ["--model", "lm", "--order", "4", "--prune", "0,0,1"]
    assert skseq_command("train", tmp_path / "text.gz", "-o", tmp_path / name, *options).status == 0
    model = NGramLanguageModel(order=4, prune=[0, 0, 1]).fit(X)
    lines = [" el\tgato \u2028ñ", "", LINES.replace("\n", " "), *LINES.split("\n")[:50], "fin"]
    out = skseq_command("score", tmp_path / name, stdin="\n".join(lines)).out
    values, shown = zip(*(row.split("\t", 1) for row in out.split("\n")[:-1]))
    assert list(shown) == lines
    expected = [model.perplexity([line.split()]) for line in lines]
    assert list(map(float, values)) == pytest.approx(expected, rel=1e-4)


def test_a_character_model_reads_characters_and_unknown_ones_are_counted(skseq_command, tmp_path):
    model = NGramLanguageModel(k=1).fit([list("el gato"), list("la gata")])
    model.to_arpa(tmp_path / "m.arpa")
    outcome = skseq_command("score", tmp_path / "m.arpa", stdin="el pato")
    assert float(outcome.out.split()[0]) == pytest.approx(model.perplexity([list("el pato")]), 1e-4)
    assert "over 8 tokens and line ends, of which 1 unknown" in outcome.err


def test_unknown_words_are_counted_in_a_line_of_many_blocks(skseq_command, tmp_path, small_blocks):
    skseq.save(NGramLanguageModel(k=1).fit([["el", "gato"]]), tmp_path / "m")
    outcome = skseq_command("score", tmp_path / "m", stdin="el pato " * 5000)
    assert "over 10,001 tokens and line ends, of which 5,000 unknown" in outcome.err


def test_a_language_model_reads_the_words_of_a_treebank(skseq_command, files, tmp_path):
    skseq_command("train", files / "train.conllu", "--model=lm", "-o", tmp_path / "m")
    assert skseq.load(tmp_path / "m").perplexity(X) == NGramLanguageModel().fit(X).perplexity(X)
    out = skseq_command("score", tmp_path / "m", files / "train.conllu").out
    assert [row.split("\t")[1].split() for row in out.splitlines()] == X


@pytest.mark.parametrize(
    ("line", "stdin", "message"),
    [
        ("tag lm", "el", "not a tagger"),
        ("tag train.conllu", "el", "The model comes first"),
        ("tag missing", "el", "No such file"),
        ("tag text", b"el\na\xf1o", "standard input, line 2"),
        ("score lm", b"e\0l", "NUL"),
        ("tag text --keep-annotation", "el", "not plain CoNLL-U"),
        ("score hmm", "Hola", "Plain text has no tags"),
        ("score hmm --from-text", "", "trained on CoNLL-U"),
        ("train -o new", "", "no sentences"),
        ("train -o new --model lm", "\n", "no tokens"),
        ("train -o new --model lm --order 0", "el", "order"),
        ("train -o new --model crf --order 2", "", "--order is for"),
        ("train -o new --prune 1", "", "--model lm"),
        ("train - - -o new", "", "only once"),
        ("train", "", "-o"),
    ],
)
def test_bad_input_is_one_line(skseq_command, files, monkeypatch, line, stdin, message):
    monkeypatch.chdir(files)
    assert message in skseq_command(*line.split(), stdin=stdin).error
    assert not (files / "new").exists()


@pytest.mark.parametrize("line", ["tag text", "tag hmm --quiet", "score lm"])
def test_no_input_gives_no_output(skseq_command, files, monkeypatch, line):
    monkeypatch.chdir(files)
    assert skseq_command(*line.split()) == (0, "", "")


def test_files_named_like_subcommands(skseq_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "train", "test", "compile":
        (tmp_path / name).write_text(spelled("tagged"), "utf-8")
    assert "baseline" in skseq_command("train", "test", "--taggers=baseline").out
    assert skseq_command("train", "train", "-o", "model").status == 0
    assert "./compile" in skseq_command("compile", "test").error
    assert read_file("train") == (X, y)


def test_output_is_utf8_and_a_closed_pipe_is_no_error(files, tmp_path):
    (tmp_path / "text").write_text("ñ猫 " * 100_000, "utf-8")
    argv = [sys.executable, "-m", "skseq", "tag", "--quiet", files / "hmm", tmp_path / "text"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, env=environment, **pipes) as process:
        assert "ñ猫".encode() in process.stdout.read(100)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_unlabelled_text_reaches_the_tagger(skseq_command, tmp_path):
    (tmp_path / "plain").write_text("".join(" ".join(words) + " .\n" for words in X[30:]), "utf-8")
    argv = "train", "-o", tmp_path / "m", "--unlabeled", tmp_path / "plain"
    assert skseq_command(*argv, stdin=spelled("tagged", X[:30], y[:30])).status == 0
    expected = HMMTagger().fit(X[:30] + [[*words, "."] for words in X[30:]], y[:30] + [None] * 120)
    assert list(skseq.load(tmp_path / "m").score_samples(X)) == list(expected.score_samples(X))

    write_conllu(tmp_path / "few", TEXTS[:30], WORDS[:30])
    assert skseq_command(*argv, tmp_path / "few").status == 0
    text = (tmp_path / "plain").read_text("utf-8")
    expected = TextTagger().fit([*TEXTS[:30], text], [*WORDS[:30], None]).tagger_
    found = skseq.load(tmp_path / "m").tagger_
    assert list(found.score_samples(X)) == list(expected.score_samples(X))


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("Baltimore MD\nGary IN\nBethesda MD\n", "conll"),
        ("dog NOUN\nruns VERB\n", "text"),
        ("the_DT dog_NN ._.\n" * 9, "text"),
    ],
)
def test_unlabelled_text_is_told_of_its_own_option(skseq_command, tmp_path, text, format):
    (tmp_path / "plain").write_text(text)
    argv = "train", "-o", tmp_path / "m", "--unlabeled", tmp_path / "plain"
    err = skseq_command(*argv, stdin="el/DET gato/NOUN").err
    assert "--unlabeled-format" in err and "--format" not in err and "--sep" not in err
    assert skseq_command(*argv, "--unlabeled-format", format, stdin="el/DET gato/NOUN").status == 0
    words = text.split()[:: 2 if format == "conll" else 1]
    assert {*words[:2], "el", "gato"} <= set(skseq.load(tmp_path / "m").vocabulary_)
    assert ("MD" in skseq.load(tmp_path / "m").vocabulary_) == ("MD" in words)


def test_a_short_table_is_known_by_tags_in_any_column(skseq_command, files):
    table = "tag\tword\nDET\tel\nNOUN\tgato\n"
    assert cells(skseq_command("tag", files / "text", stdin=table).out, 1) == ["el", "gato"]


@pytest.mark.parametrize("gap", ["\n" * 10**6, " " * 300_000, " \t\n" * 10**5], ids=len)
@pytest.mark.parametrize("shape", ["Hi.{}Bye.", "{}Hi.", "Hi.{}", "{0}Hi.{0}Bye.{0}"])
def test_huge_gaps_can_be_rebuilt(skseq_command, files, gap, shape):
    text = shape.format(gap)
    texts, _ = read_paragraphs(StringIO(skseq_command("tag", files / "text", stdin=text).out))
    is_same = "".join(texts) == text  # A diff of such strings would take minutes.
    assert is_same


def test_a_pipe_that_was_closed_on_windows_is_no_error(skseq_command, files, monkeypatch):
    class Closed(BytesIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", TextIOWrapper(Closed()))
    assert skseq_command("tag", files / "text", stdin="Hola.") == (0, "", "")


def in_form(form, format):
    """The sample, with accents in its tags too."""
    tags = [[tag.replace("NOUN", "NÓM") for tag in row] for row in y]
    words, tags = ([[unicodedata.normalize(form, s) for s in row] for row in z] for z in (X, tags))
    if format != "conllu":
        return spelled(format, words, tags)
    rows = (enumerate(zip(*pair), 1) for pair in zip(words, tags))
    return "".join("".join(f"{i} {w} _ {t} _ _ _ _ _ _\n" for i, (w, t) in s) + "\n" for s in rows)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", ["hmm", "lm"])
@pytest.mark.parametrize("format", ["conllu", "conll", "tagged", "jsonl", "table"])
def test_training_gives_one_model_for_any_normal_form(skseq_command, tmp_path, format, model):
    for form in "NFC", "NFD":
        argv = "train", "--model", model, "-o", tmp_path / form
        assert skseq_command(*argv, stdin=in_form(form, format)).status == 0
    assert (tmp_path / "NFC").read_bytes() == (tmp_path / "NFD").read_bytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("format", "model"),
    [
        *((format, "hmm") for format in ("conll", "tagged", "jsonl", "table")),
        *(("conllu", model) for model in ("baseline", "hmm", "crf", "vote", "lm")),
        *(("conll", model) for model in ("baseline", "crf", "crfsuite", "vote", "lm")),
    ],
)
def test_scores_and_tags_are_alike_in_any_normal_form(skseq_command, tmp_path, format, model):
    path, results = tmp_path / "m", []
    skseq_command("train", "--model", model, "-o", path, stdin=in_form("NFD", format))
    runs = [["score"], ["tag"], ["score", "--from-text"]]
    runs = runs[: 1 if model == "lm" else 3 if format == "conllu" else 2]
    for form in "NFC", "NFD":
        outcomes = [skseq_command(*run, path, stdin=in_form(form, format)) for run in runs]
        text = unicodedata.normalize(form, "\n".join(TEXTS))
        outcomes.append(skseq_command("score" if model == "lm" else "tag", path, stdin=text))
        assert {outcome.status for outcome in outcomes} == {0}
        results.append([unicodedata.normalize("NFC", outcome.out) for outcome in outcomes])
    are_alike = results[0] == results[1]
    assert are_alike


def test_taggers_are_compared_alike_in_any_normal_form(skseq_command, tmp_path):
    for form in "NFC", "NFD":
        (tmp_path / form).write_text(in_form(form, "tagged"), "utf-8")
    pairs = [(tmp_path / a, tmp_path / b) for a in ("NFC", "NFD") for b in ("NFC", "NFD")]
    rows = [skseq_command(*pair, "--taggers=baseline").out.split("\n")[1] for pair in pairs]
    assert len({row.split()[1] for row in rows}) == 1
