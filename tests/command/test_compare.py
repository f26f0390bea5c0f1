import subprocess
import sys

import pytest

from skseq import HMMTagger
from skseq.__main__ import main
from skseq.datasets import load_sample, write_conllu

X, y = (part[:60] for part in load_sample("es"))


def write(path, format, X, y, encoding="utf-8"):
    if format == "conllu":
        write_conllu(path, X, y)
    else:
        within, between, after = {"conll": "\t\n\n", "tagged": "/ \n"}[format]
        lines = (between.join(map(within.join, zip(*pair))) + "\n" for pair in zip(X, y))
        path.write_text(after.join(lines), encoding)
    return str(path)


def rows(table):
    return {line.split()[0]: line.split()[1:] for line in table.split("\n\n")[0].split("\n")[1:]}


def test_with_no_file_the_module_compares_three_taggers_on_the_sample():
    run = subprocess.run([sys.executable, "-m", "skseq"], capture_output=True, text=True)
    assert run.returncode == 0
    assert "model-labelled" in run.stderr
    accuracy = {name: float(row[0]) for name, row in rows(run.stdout).items()}
    assert list(accuracy) == ["baseline", "hmm", "crf"]
    assert accuracy["baseline"] < min(accuracy["hmm"], accuracy["crf"])


@pytest.mark.parametrize("format", ["conllu", "conll", "tagged"])
def test_each_format_gives_the_librarys_figure(tmp_path, capsys, format):
    train = write(tmp_path / "my train.txt", format, X[:40], y[:40])
    test = write(tmp_path / "my test.txt", format, X[40:], y[40:])
    assert main([train, "--taggers", "hmm", test]) == 0
    expected = HMMTagger().fit(X[:40], y[:40]).score(X[40:], y[40:])
    assert rows(capsys.readouterr().out)["hmm"][0] == f"{100 * expected:.2f}"


def test_options_reach_the_reader_and_the_table(tmp_path, capsys):
    path = write(tmp_path / "swapped", "conll", y, X, "cp1252")
    assert main([path, "--encoding", "cp1252"]) == 1
    assert "Say which column is which" in capsys.readouterr().err
    options = "--encoding cp1252 --token-column 1 --tag-column 0 --cv 2 --scoring f1_macro"
    assert main([path, *options.split(), "--taggers=baseline", "--output=latex"]) == 0
    out, err = capsys.readouterr()
    assert "most often 'NOUN', " in err
    assert out.startswith(r"\begin{tabular}")
    assert "macro F1" in out
    assert "60 sentences in 2 folds" in out


def test_the_crf_is_left_out_past_its_limit_on_tags(tmp_path, capsys):
    tags = [[f"t{(10 * i + j) % 4001}" for j in range(10)] for i in range(600)]
    path = write(tmp_path / "many.tagged", "tagged", tags, tags)
    assert main([path, path]) == 0
    out, err = capsys.readouterr()
    assert list(rows(out)) == ["baseline", "hmm"]
    assert "as there are 4,001" in err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "corpus"),
        (b"el/DET a\xf1o/NOUN\n", "encoding"),
        (b"el/DET gato/NOUN\n", "too few sentences (1)"),
        (b"el/DET gato/NOUN\n" * 9 + b"el/DET gato\n", "line 10"),
    ],
)
def test_a_bad_file_is_one_line_and_status_1(tmp_path, capsys, content, message):
    path = tmp_path / "corpus"
    if content is not None:
        path.write_bytes(content)
    assert main([str(path)]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith(f"skseq: error: {path}")
    assert message in err


def test_files_with_different_tag_sets_are_refused(tmp_path, capsys):
    paths = [write(tmp_path / name, "tagged", [["el"]], [[name]]) for name in ("DET", "DT")]
    assert main(paths) == 1
    assert "no tag in common" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line", ["--cv 1", "a b --cv 3", "--tag xpos", "a --sample en", "--taggers svm", "a b c"]
)
def test_a_bad_command_line_is_one_line_and_status_2(capsys, line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert capsys.readouterr().err.count("\n") == 1


def test_extra_columns(tmp_path, capsys):
    path = tmp_path / "a.conll"
    path.write_text("el DET B-NP\ngato NOUN I-NP\ncome VERB B-VP\n\n" * 4)
    options = [str(path), "--cv=2", "--taggers=baseline", "--token-column"]
    assert main([*options, "0,1"]) == 0
    assert rows(capsys.readouterr().out)["baseline"][0] == "100.00"
    assert main([*options, "0,2"]) == 1
    assert "(On the command line: --token-column, --tag-column.)" in capsys.readouterr().err


def test_a_missing_tag_is_not_counted_as_a_tag(tmp_path, capsys):
    path = tmp_path / "a.conll"
    path.write_text("el DET\ngato _\ncome VERB\n\n" * 4)
    main([str(path), "--cv=2", "--taggers=baseline", "--partly-tagged"])
    assert "12 tokens and 2 tags" in capsys.readouterr().err


def test_crfsuite_and_the_vote_run_when_named(tmp_path, capsys):
    path = write(tmp_path / "small", "tagged", X[:10], y[:10])
    assert main([path, path, "--taggers=crfsuite,vote"]) == 0
    assert list(rows(capsys.readouterr().out)) == ["crfsuite", "vote"]
