"""Agreement with the programs of KenLM and IRSTLM, wherever they are on the PATH."""

import re
import shutil
import subprocess

import pytest
from pytest import approx

from skseq import NGramLanguageModel
from tests.ngram.corpora import brown, ptb, write_text, zipf_text
from tests.ngram.test_kenlm_module import assert_agrees_with_kenlm


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on the PATH")
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize(
    ("corpus", "order", "prune"),
    [
        ("ptb", 5, None),
        ("ptb", 3, (0, 1)),
        ("brown", 4, None),
        ("brown", 4, (0, 0, 1, 2)),
        ("brown", 3, (1, 2)),
        ("a few pages", 2, None),
    ],
)
def test_each_token_has_the_probability_that_lmplz_gives(data, tmp_path, corpus, order, prune):
    if corpus == "ptb":
        train, test = (
            [[word.replace("<unk>", "UNK") for word in sentence] for sentence in ptb(data, split)]
            for split in ("train", "test")
        )
    else:
        train, test = brown(data)[: 8000 if corpus == "brown" else 150], brown(data)[8000:9000]
    files = "--text", write_text(tmp_path / "text", train), "--arpa", tmp_path / "lm.arpa"
    pruning = ["--prune", *prune] if prune else []
    run("lmplz", "-o", order, "-S", "200M", "-T", tmp_path, *files, *pruning)
    lm = NGramLanguageModel(order=order, prune=prune).fit(train)
    read = NGramLanguageModel.from_arpa(tmp_path / "lm.arpa")
    assert read.n_ngrams_ == lm.n_ngrams_
    for model in lm, read:
        assert_agrees_with_kenlm(model, tmp_path / "lm.arpa", test + train[-50:])


def test_a_text_whose_last_new_word_is_common_agrees_with_lmplz(tmp_path):
    train = zipf_text(400) + [["w1", "last", "w2"]] * 3
    files = "--text", write_text(tmp_path / "text", train), "--arpa", tmp_path / "lm.arpa"
    run("lmplz", "-o", 3, "-S", "50M", "-T", tmp_path, *files)
    lm = NGramLanguageModel().fit(train)
    assert_agrees_with_kenlm(lm, tmp_path / "lm.arpa", zipf_text(200, seed=1))


def test_the_files_of_build_binary_are_recognised(tmp_path):
    NGramLanguageModel().fit(zipf_text(50)).to_arpa(tmp_path / "lm.arpa")
    run("build_binary", tmp_path / "lm.arpa", tmp_path / "lm.bin")
    with pytest.raises(ValueError, match="KenLM binary"):
        NGramLanguageModel.from_arpa(tmp_path / "lm.bin")


@pytest.mark.parametrize("method", ["wb", "sb"])
def test_we_read_the_files_of_irstlm(tmp_path, method):
    train = zipf_text(3000)
    test = [sentence[::-1] for sentence in train[:300]]
    for name, X in ("train", train), ("test", test):
        write_text(tmp_path / name, [["<s>", *sentence, "</s>"] for sentence in X])
    path = tmp_path / "lm.arpa"
    run("irstlm", "tlm", f"-tr={tmp_path / 'train'}", "-n=3", f"-lm={method}", f"-o={path}")
    report = run("irstlm", "compile-lm", path, f"--eval={tmp_path / 'test'}")
    lm = NGramLanguageModel.from_arpa(path)
    assert lm.perplexity(test) == approx(float(re.search(r" PP=([\d.]+)", report)[1]), abs=0.01)
    assert_agrees_with_kenlm(lm, path, test)
