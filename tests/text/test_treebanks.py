"""Accuracy on real treebanks, and the scorer that measures it."""

import re

import pytest

from skseq import TextTagger
from skseq.datasets import read_paragraphs, write_conllu
from tests.text.evaluator import f1_scores
from tests.text.examples import spanish


@pytest.mark.parametrize(
    "name, train, floors",
    [
        ("en_ewt", "train", (99.1, 88.8, 94.9)),
        ("es_ancora", "dev", (99.6, 96.6, 96.8)),
        ("tr_imst", "train", (96.5, 96.8, 90.5)),
        ("vi_vtb", "train", (86.8, 98.5, 78.8)),
        ("zh_gsdsimp", "dev", (87.0, 98.0, 77.5)),
    ],
)
def test_accuracy(data, name, train, floors):
    model = TextTagger().fit(*read_paragraphs(data / f"{name}-ud-{train}.conllu.gz"))
    texts, y = read_paragraphs(data / f"{name}-ud-test.conllu.gz")
    scores = f1_scores(y, model.predict(texts))
    assert all(score >= floor for score, floor in zip(scores.values(), floors)), scores


@pytest.mark.parametrize("name", ["es_ancora", "tr_imst", "vi_vtb", None])
def test_the_scorer_agrees_with_udapi(name, request, tmp_path, capsys):
    udapi = pytest.importorskip("udapi.core.run")
    texts, y = spanish()
    if name is not None:
        texts, y = read_paragraphs(request.getfixturevalue("data") / f"{name}-ud-dev.conllu.gz")
    model, texts, y = TextTagger().fit(texts[:5], y[:5]), texts[5:40], y[5:40]
    found = model.predict(texts)
    for zone, sentences in ("gold", y), ("pred", found):
        write_conllu(tmp_path / zone, texts, sentences, placeholder_tree=True)

    class Arguments:
        scenario = [
            *("read.Conllu", "zone=gold", f"files={tmp_path / 'gold'}"),
            *("read.Conllu", "zone=pred", f"files={tmp_path / 'pred'}", "ignore_sent_id=1"),
            *("util.ResegmentGold", "eval.Conll18"),
        ]

    udapi.Run(Arguments).execute()
    theirs = dict(re.findall(r"^(\w+) *\|.*?\|.*?\| *([\d.]+)", capsys.readouterr().out, re.M))
    ours = f1_scores(y, found)
    assert ours["tags"] < 90
    assert ours["words"] == pytest.approx(float(theirs["Words"]), abs=0.01)
    assert ours["tags"] == pytest.approx(float(theirs["UPOS"]), abs=0.01)
