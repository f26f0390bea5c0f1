import gzip
from io import StringIO

import pytest

from skseq.datasets import read_conll, read_conllu, write_conllu
from tests.datasets.corpus import CONLLU, X, Y


@pytest.mark.parametrize("name", ["a.conllu", "a.conllu.gz", "a.conllu.bz2", "a.conllu.xz"])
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
        ([["\xa0"]], [["X"]], {}, "Sentence 0 of X"),
        ([["a  b"]], [["X"]], {}, "Sentence 0 of X"),
        ([["a"]], [["A B"]], {}, "Sentence 0 of y"),
        ([["a"]], [["DET|Definite=Def"]], {}, r"Pass tag='upos\+feats'"),
        (X, [["X|A=1"] * len(words) for words in X], {"template": CONLLU}, "has features"),
        (["a b"], [["X", "X"]], {}, "lists of Word"),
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


GOLD = """# sent_id = a
# text = del mar.
1-2 del _ _ _ _ _ _ _ _
1 de de ADP sp _ 3 case 3:case _
2 el el DET da Gender=Masc 3 det 3:det _
3 mar mar NOUN nc _ 0 root 0:root Gloss=sea|SpaceAfter=No
3.1 es ser AUX _ _ _ _ 3:cop _
4 . . PUNCT fp _ 3 punct 3:punct _

"""
WORDS, TAGS = [["de", "el", "mar", "."]], [["ADP", "DET", "VERB", None]]


def test_a_template_may_lose_its_annotation(tmp_path):
    write_conllu(tmp_path / "a", WORDS, TAGS, template=StringIO(GOLD), keep_annotation=False)
    assert (tmp_path / "a").read_text().split("\n") == [
        *GOLD.split("\n")[:3],
        "1 de _ ADP _ _ _ _ _ _",
        "2 el _ DET _ _ _ _ _ _",
        "3 mar _ VERB _ _ _ _ _ SpaceAfter=No",
        "4 . _ _ _ _ _ _ _ _",
        "",
        "",
    ]


@pytest.mark.parametrize("has_template", [False, True])
def test_a_placeholder_tree_has_one_root(tmp_path, has_template):
    template = StringIO(GOLD) if has_template else None
    write_conllu(tmp_path / "a", WORDS, TAGS, template=template, placeholder_tree=True)
    heads = read_conll(tmp_path / "a", "DEPREL", "HEAD")
    assert heads == ([["root", "dep", "dep", "dep"]], [["0", "1", "1", "1"]])


def test_tags_go_to_the_columns_that_a_template_declares(tmp_path):
    template = StringIO("# global.columns = ID FORM LEMMA NE UPOS\n1\ta\tb\tO\t_\n")
    write_conllu(tmp_path / "a", [[("a", "extra")]], [["X"]], template=template)
    assert (tmp_path / "a").read_text().endswith("1\ta\tb\tO\tX\n")
