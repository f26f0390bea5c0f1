"""Several files, folders and JSON Lines documents, and the table of words."""

import csv
import gzip
import io
import json
import re
import sys
import unicodedata
from io import StringIO
from itertools import chain

import pytest
from sklearn.pipeline import make_pipeline

import skseq
from skseq import HMMTagger, LanguageModelMixture, NGramLanguageModel, Word
from skseq.__main__ import main
from skseq.datasets import read_conllu, read_file, read_paragraphs
from skseq.preprocessing import Tokenizer
from tests.command.corpus import TEXTS, X, y

DOCUMENTS = [
    {"id": "a", "text": "El gato come.\r\n\nEl perro bebe.", "tags": ["news"], "by": ["Ana"]},
    {"text": " ", "id": 2},
    {"url": "x", "text": 'Ñandú "come" 🎤'},
]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(out):
    return list(csv.DictReader(StringIO(out), delimiter="\t"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "more" / ".git").mkdir(parents=True)
    (tmp_path / "a.txt").write_text(TEXTS[0], "utf-8")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "more" / "b.txt.gz").write_bytes(gzip.compress(TEXTS[1].encode()))
    for hidden in ".DS_Store", "more/.git/HEAD":
        (tmp_path / hidden).write_bytes(b"\xff")
    return tmp_path


@pytest.mark.parametrize("model", ["text", "hmm"])
def test_each_file_of_a_folder_is_a_document(skseq_command, files, folder, model):
    paths = [folder / "a.txt", folder / "more" / "b.txt.gz"]
    outcome = skseq_command("tag", files / model, folder)
    assert outcome.status == 0
    assert outcome.out == skseq_command("tag", files / model, *paths).out
    assert re.findall("# newdoc id = (.*)", outcome.out) == list(map(str, paths))
    assert re.findall("# sent_id = (.*)", outcome.out) == ["1", "2"]
    assert read_conllu(StringIO(outcome.out))[0] == X[:2]
    assert "newdoc" not in skseq_command("tag", files / model, paths[0]).out


def test_files_of_several_formats_keep_their_own_documents(skseq_command, files, tmp_path):
    row = "1\tgato\t_\t_\t_\t_\t_\t_\t_\t_\n\n"
    for name, text in ("a", row), ("b", "# newdoc id = own\n" + row), ("c", "el/DET gato/NOUN"):
        (tmp_path / name).write_text(text)
    out = skseq_command("tag", files / "text", tmp_path).out
    assert re.findall("# newdoc id = (.*)", out) == [
        str(tmp_path / "a"),
        "own",
        str(tmp_path / "c"),
    ]
    assert read_conllu(StringIO(out))[0] == [["gato"], ["gato"], ["el", "gato"]]


def test_a_bad_file_is_named_and_the_others_are_done(skseq_command, files, folder):
    (folder / "bad.txt").write_bytes(b"a\xf1o")
    outcome = skseq_command("tag", files / "text", folder / "missing", folder, "--quiet")
    missing, bad, count = outcome.err.splitlines()
    assert outcome.status == 1
    assert "missing: No such file" in missing and "bad.txt, line 1" in bad
    assert "2 of the 5 files" in count
    assert read_paragraphs(StringIO(outcome.out))[0] == TEXTS[:2]


def test_a_folder_may_hold_the_output_but_must_hold_more(files, folder, monkeypatch, capsys):
    with open(folder / "out.conllu", "w") as out:
        monkeypatch.setattr(sys, "stdout", out)
        assert main(["tag", str(files / "text"), str(folder)]) == 0
        (folder / "none").mkdir()
        assert main(["tag", str(files / "text"), str(folder / "none")]) == 1
    assert read_paragraphs(folder / "out.conllu")[0] == TEXTS[:2]
    assert "holds no files" in capsys.readouterr().err


@pytest.mark.parametrize("model", ["text", "hmm"])
def test_each_line_may_be_one_raw_sentence(skseq_command, files, small_blocks, model):
    text = "\n" + "El gato come. El perro bebe\n\nLa casa\nes grande.\n" * 50
    out = skseq_command("tag", files / model, "--format=lines", stdin=text).out
    words = [
        ["El", "gato", "come", ".", "El", "perro", "bebe"],
        ["La", "casa"],
        ["es", "grande", "."],
    ]
    assert read_conllu(StringIO(out)) == (words * 50, skseq.load(files / "hmm").predict(words * 50))
    assert model == "hmm" or "".join(read_paragraphs(StringIO(out))[0]) == text


@pytest.mark.parametrize("format", ["text", "lines", "tokens"])
@pytest.mark.parametrize("model", ["text", "hmm"])
def test_the_table_has_offsets_and_probabilities(skseq_command, files, small_blocks, model, format):
    text = "\n " + "\n\n".join(TEXTS * 6) + ' "sí"'
    argv = "tag", files / model, "--format", format
    out = skseq_command(*argv, "--output=table", stdin=text).out
    rows = table(out)
    assert all(text[int(row["start"]) : int(row["end"])] == row["word"] for row in rows)
    assert {row["document"] for row in rows} == {"standard input"}
    words, tags = read_file(StringIO(out))
    assert (words, tags) == read_conllu(StringIO(skseq_command(*argv, stdin=text).out))

    tagger = skseq.load(files / "hmm")
    pairs = zip(chain(*tagger.predict_proba(words)), chain(*tags))
    expected = [row[list(tagger.classes_).index(tag)] for row, tag in pairs]
    assert [float(row["probability"]) for row in rows] == pytest.approx(expected, abs=1e-4)


def test_offsets_start_again_in_each_document(skseq_command, files, folder):
    rows = table(skseq_command("tag", files / "text", folder, "--output=table").out)
    firsts = [(row["document"], row["word"]) for row in rows if row["start"] == "0"]
    assert firsts == [(str(folder / "a.txt"), X[0][0]), (str(folder / "more/b.txt.gz"), X[1][0])]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_offsets_index_text_that_a_tokenizer_composes(skseq_command, tmp_path, unit):
    model = make_pipeline(Tokenizer(unit=unit), HMMTagger()).fit(["a"], [["X"]])
    skseq.save(model, tmp_path / "m")
    text = unicodedata.normalize("NFD", "Él cantó,\n한국 sí")
    rows = table(skseq_command("tag", tmp_path / "m", "--output=table", stdin=text).out)
    shown = [text[int(row["start"]) : int(row["end"])] for row in rows]
    assert "".join(shown) == "".join(text.split())
    assert [unicodedata.normalize("NFC", word) for word in shown] == [row["word"] for row in rows]


def test_a_spreadsheet_runs_no_cell_of_the_table(skseq_command, tmp_path):
    skseq.save(HMMTagger().fit([["a"]], [["=TAG"]]), tmp_path / "m")
    text = json_lines([{"tokens": ["=1+1", "+A1", "-A1", "@SUM(1)", "'=1", "-", "a\tb"]}])
    rows = table(skseq_command("tag", tmp_path / "m", "--output=table", stdin=text).out)
    assert [r["word"] for r in rows] == ["'=1+1", "'+A1", "'-A1", "'@SUM(1)", "''=1", "-", "a\tb"]
    assert {(row["tag"], row["start"]) for row in rows} == {("'=TAG", "")}


def test_documents_are_tagged_as_in_python(skseq_command, files, small_blocks):
    out = skseq_command("tag", files / "text", stdin=json_lines(DOCUMENTS * 30)).out
    records = list(map(json.loads, out.splitlines()))
    found = [[[Word(**word) for word in s] for s in record.pop("sentences")] for record in records]
    assert records == DOCUMENTS * 30
    assert found == skseq.load(files / "text").predict([record["text"] for record in records])
    assert skseq_command("tag", files / "text", stdin=out).out.count('"sentences"') == 90


@pytest.mark.parametrize("model", ["text", "hmm"])
def test_documents_in_the_other_outputs(skseq_command, files, model):
    argv, text = ("tag", files / model, "--output"), json_lines(DOCUMENTS)
    out = skseq_command(*argv, "conllu", stdin=text).out
    texts = {"a": DOCUMENTS[0]["text"], "standard input:3": DOCUMENTS[2]["text"]}
    assert re.findall("# newdoc id = (.*)", out) == list(texts)
    rows = table(skseq_command(*argv, "table", stdin=text).out)
    shown = [texts[row["document"]][int(row["start"]) : int(row["end"])] for row in rows]
    assert shown == [row["word"] for row in rows] == [*chain(*read_conllu(StringIO(out))[0])]
    assert "no JSON documents" in skseq_command(*argv, "jsonl", stdin="Hola").error


@pytest.mark.parametrize("cache", [False, True])
def test_each_document_gets_its_perplexity(skseq_command, tmp_path, small_blocks, cache):
    model = LanguageModelMixture([("a", NGramLanguageModel())], cache=cache).fit(X)
    skseq.save(model, tmp_path / "m")
    out = skseq_command("score", tmp_path / "m", stdin=json_lines(DOCUMENTS * 30)).out
    records = list(map(json.loads, out.splitlines()))
    found = [record.pop("perplexity") for record in records]
    assert records == DOCUMENTS * 30
    lines = [list(filter(None, map(str.split, r["text"].split("\n")))) or [[]] for r in records]
    assert found == pytest.approx(list(map(model.perplexity, lines)), abs=1e-4)


def test_other_keys_keep_their_spelling_and_the_json_is_valid(skseq_command, tmp_path):
    skseq.save(NGramLanguageModel(smoothing="mle").fit(X), tmp_path / "m")
    line = '{"n":1.10,"big":1e400,"body":"zzz \\ud83d"}'
    out = skseq_command("score", tmp_path / "m", "--token-column=body", stdin=line).out
    assert out.startswith(line[:-1])
    assert json.loads(out, parse_constant=pytest.fail)["perplexity"] > 1e300


@pytest.mark.parametrize(("line", "key"), [("tag text", "sentences"), ("score lm", "perplexity")])
@pytest.mark.parametrize("shape", ["{%s}", "[{\n  %s\n}]"])
def test_a_key_is_replaced_and_no_other_is_touched(skseq_command, files, line, key, shape):
    kept = ['"t":1700000000.123456789', f'"in" : {{"{key}":1e400}}', '"text":"el \\" : gato"']
    text = shape % ",".join([kept[0], f'"{key}":["old"]', *kept[1:]])
    command, model = line.split()
    out = skseq_command(command, files / model, stdin=text).out
    assert all(member in out for member in kept) and "old" not in out and out.count("\n") == 1
    assert list(json.loads(out)) == ["t", key, "in", "text"]


def test_the_text_wins_over_a_list_of_tokens(skseq_command, files):
    record = {"text": "Hi there you", "words": ["a", "b"], "tags": ["news", "x"], "id": 5}
    text = json.dumps(record)
    for command, model in ("tag", "text"), ("score", "lm"):
        out = skseq_command(command, files / model, stdin=text).out
        assert json.loads(out).items() > record.items()
    out = skseq_command("tag", files / "text", "--token-column=words", stdin=text).out
    assert read_conllu(StringIO(out))[0] == [["a", "b"]]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("line", ["tag text", "tag hmm", "score lm"])
@pytest.mark.parametrize("odd", [{}, {"id": 4}, {"text": None}, {"text": 5}, {"text": {"a": "b"}}])
@pytest.mark.parametrize("place", [0, 2])
def test_a_record_with_no_text_is_kept_and_named(skseq_command, files, line, odd, place):
    def run(record):
        text = json_lines([*DOCUMENTS[:place], record, *DOCUMENTS[place:], record])
        outcome = skseq_command(command, files / model, "--quiet", stdin=text)
        return list(map(json.loads, outcome.out.splitlines())), outcome

    command, model = line.split()
    (found, outcome), (expected, _) = run(odd), run({"text": ""})
    del expected[place]["text"]
    expected[place] = expected[-1] = odd | expected[place]
    assert found == expected and outcome.status == 0
    assert re.search(f"warning: .* line {place + 1}: there is no text.* 2 in all", outcome.err)


def test_a_file_with_no_text_at_all_is_refused(skseq_command, files):
    text = json_lines([{"text": None, "body": "Hola"}] * 3)
    assert "--token-column" in skseq_command("score", files / "lm", stdin=text).error


def test_a_link_to_a_folder_is_named(skseq_command, files, folder):
    expected = skseq_command("tag", files / "text", folder).out
    (folder / "link").symlink_to(folder / "more")
    outcome = skseq_command("tag", files / "text", folder, "--quiet")
    assert outcome.out == expected and f"{folder / 'link'} is left out" in outcome.err
    assert read_conllu(StringIO(skseq_command("tag", files / "text", folder / "link").out))[0] == [
        X[1]
    ]


STREAMS = {
    "documents": json_lines(DOCUMENTS),
    "conllu": "1\tgato\t_\t_\t_\t_\t_\t_\t_\t_\n\n",
    "columns": "el DET\ngato NOUN\n\n",
    "tagged": "el/DET gato/NOUN\n",
    "jsonl": json_lines([{"tokens": X[0], "tags": y[0]}]),
    "table": "{0},el,DET\n{0},gato,NOUN\n",
}


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("line", ["tag hmm", "score lm"])
def test_results_come_while_endless_input_is_read(files, monkeypatch, kind, line):
    class Endless(io.RawIOBase):
        n_read = 0

        def readable(self):
            return True

        def read(self, size):
            assert self.n_read < 4 << 20
            heading = "sentence,word,tag\n" * (kind == "table" and not self.n_read)
            ids = range(self.n_read, self.n_read + 2000)
            text = heading + "".join(STREAMS[kind].replace("{0}", str(id)) for id in ids)
            self.n_read += len(text)
            return text.encode()

    class Head(StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.chdir(files)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Endless()))
    monkeypatch.setattr(sys, "stdout", Head())
    assert main(line.split()) == 0
