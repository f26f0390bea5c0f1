import gzip
from io import StringIO

import pytest

from skseq.datasets import read_conllu, write_conllu
from tests.datasets.corpus import CONLLU, X, Y


@pytest.mark.parametrize("name", ["a.conllu", "a.conllu.gz"])
@pytest.mark.parametrize("tag", ["upos", "xpos", "upos+feats"])
def test_round_trip(tmp_path, name, tag):
    words, tags = [*X, ["New York"]], [*Y, ["PROPN|A=1|B=2"]]
    write_conllu(tmp_path / name, iter(words), tags, tag)
    assert read_conllu(tmp_path / name, tag) == (words, tags)


@pytest.mark.parametrize("end", ["\n", "\r\n", " \r"])
@pytest.mark.parametrize("gap", ["\t", "  "])
def test_only_the_tags_of_a_template_change(tmp_path, end, gap):
    path = tmp_path / "a.conllu"
    old = "\ufeff" + CONLLU.replace("\n", end).replace("\t", gap).rstrip()
    path.write_bytes(old.encode())
    write_conllu(path, X, [[tag.replace("SYM", "NEW") for tag in row] for row in Y], template=path)
    assert path.read_bytes() == old.replace("SYM", "NEW").encode()


def test_a_treebank_given_its_own_tags_is_unchanged(data, tmp_path):
    source, copy = data / "en_ewt-ud-dev.conllu.gz", tmp_path / "a.conllu"
    write_conllu(copy, *read_conllu(source, "upos+feats"), "upos+feats", template=source)
    assert copy.read_bytes() == gzip.decompress(source.read_bytes())


@pytest.mark.parametrize(
    ("words", "tags", "options", "message"),
    [
        ([["a"], ["b\tc"]], [["X"], ["X"]], {}, "Sentence 1 of X"),
        ([["a"]], [[""]], {}, "Sentence 0 of y"),
        ([["a"], []], [["X"], []], {}, "Sentence 1 is empty"),
        ([["a"]], [["X", "X"]], {}, "one tag for each token"),
        ([["a"]], [["X|"]], {"tag": "upos+feats"}, "tags look like"),
        ([["猫"]], [["X"]], {"encoding": "latin-1"}, "cannot hold '猫'"),
        (X[:2], Y[:2], {"template": CONLLU}, "has 3 sentences, X has 2"),
        ([*X[:2], ["a", "b", "c"]], Y, {"template": CONLLU}, "line 20: .* sentence 2 of X"),
    ],
)
def test_what_would_not_read_back_is_refused(tmp_path, words, tags, options, message):
    path = tmp_path / "a.conllu"
    path.write_text("old")
    if "template" in options:
        options = {"template": StringIO(options["template"])}
    with pytest.raises(ValueError, match=message):
        write_conllu(path, words, tags, **options)
    assert path.read_text() == "old"
