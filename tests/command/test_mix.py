"""``skseq mix``, and the options of ``skseq train`` for a large text."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skseq import ClassLanguageModel, LanguageModelMixture, NGramLanguageModel, load, save
from skseq.preprocessing import Tokenizer
from tests.ngram.corpora import write_text, zipf_text

DEV = zipf_text(80, seed=3, n_words=60)


@pytest.fixture
def members(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NGramLanguageModel(order=4).fit(zipf_text(300)).to_arpa("general.arpa.gz")
    save(NGramLanguageModel().fit(zipf_text(100, seed=1, n_words=60)), "domain")
    write_text(tmp_path / "dev.txt", [*DEV[:5], [], *DEV[5:]])
    return [NGramLanguageModel.from_arpa("general.arpa.gz"), load("domain")]


def assert_same_scores(ours, expected):
    assert ours.n_ngrams_ == expected.n_ngrams_
    np.testing.assert_allclose(ours.score_samples(DEV), expected.score_samples(DEV), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "weights"),
    [(["--dev", "dev.txt"], None), (["--weights", "0.8,0.2"], [0.8, 0.2]), ([], [0.5, 0.5])],
)
def test_models_are_merged_and_cut_as_in_python(skseq_command, members, options, weights):
    line = "mix general.arpa.gz domain -o out.arpa --max-ngrams 700"
    done = skseq_command(*line.split(), *options)
    mixture = LanguageModelMixture(members, weights=weights).fit(DEV)
    expected = mixture.merge().shrink(700)
    assert (done.status, done.out) == (0, "")
    assert f"{mixture.weights_[1]:.4g} for domain" in done.err
    assert (f"{expected.perplexity(DEV):.2f}" in done.err) == (weights is None)
    assert_same_scores(NGramLanguageModel.from_arpa("out.arpa"), expected)


def test_one_model_is_only_cut_or_converted(skseq_command, members):
    assert skseq_command("mix", "general.arpa.gz", "-o", "out", "--quiet") == (0, "", "")
    assert_same_scores(load("out"), members[0])
    skseq_command("mix", "domain", "-o", "out", "--max-ngrams", 200)
    assert_same_scores(load("out"), members[1].shrink(200))
    save(mixture := LanguageModelMixture(members).fit(DEV), "mixture")
    skseq_command("mix", "mixture", "-o", "out")
    assert_same_scores(load("out"), mixture.merge())


def test_packed_models_are_written_and_read(skseq_command, members):
    skseq_command("mix", "general.arpa.gz", "-o", "packed", "--bits", 4)
    assert_same_scores(load("packed"), packed := members[0].shrink(bits=4))
    skseq_command("mix", "packed", "domain", "-o", "out.arpa", "--max-ngrams", 500, "--bits", 6)
    merged = LanguageModelMixture([packed, members[1]], weights=[0.5, 0.5]).fit([]).merge()
    assert_same_scores(NGramLanguageModel.from_arpa("out.arpa"), merged.shrink(500, bits=6))


def test_models_of_characters_read_the_text_as_characters(skseq_command, members):
    for name, text in ("es", "el gato come"), ("en", "with which"):
        NGramLanguageModel().fit([list(text)]).to_arpa(f"{name}.arpa")
    done = skseq_command("mix", "es.arpa", "en.arpa", "-o", "out", "--dev", "-", stdin="el gato\n")
    assert "1 for es.arpa" in done.err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("domain -o domain", 1, "also an input"),
        ("domain -o dev.txt", 1, "named like a corpus"),
        ("domain missing -o out", 1, "missing: No such file"),
        ("domain dev.txt -o out", 1, "dev.txt"),
        ("domain -o out --max-ngrams 5", 1, "every word and marker keeps its own"),
        ("domain domain -o out --dev -", 1, "standard input"),
        ("domain domain -o out --weights 0.5,0.6", 2, "sum to 1"),
        ("domain domain -o out --weights 1", 2, "one number for each MODEL"),
        ("domain domain -o out --weights a,b", 2, "invalid weights"),
        ("domain domain -o out --weights 1,0 --dev dev.txt", 2, "not allowed with"),
        ("domain -o out --max-ngrams 0", 2, "positive"),
        ("domain -o out --bits 40", 1, "--bits must be an integer from 2 to 16"),
        ("domain -o -", 2, "name of a file"),
    ],
)
def test_mistakes_are_named(skseq_command, members, tmp_path, line, status, message):
    done = skseq_command("mix", *line.split())
    assert done.status == status
    assert message in done.error
    assert not (tmp_path / "out").exists()


def test_what_is_no_ngram_model_is_refused(skseq_command, members):
    for message, model in {
        "holds a ClassLanguageModel": ClassLanguageModel(3).fit(DEV),
        "holds a Pipeline": make_pipeline(Tokenizer(), NGramLanguageModel()).fit(["a b"]),
        "has a cache": LanguageModelMixture(members, cache=True).fit(DEV),
    }.items():
        save(model, "other")
        assert f"other {message}" in skseq_command("mix", "domain", "other", "-o", "out").error


@pytest.mark.parametrize("option", [("--memory", "1G"), ("--jobs", "2")])
def test_memory_and_jobs_are_for_language_models(skseq_command, option):
    assert f"{option[0]} is for --model lm" in skseq_command("train", "-o", "m", *option).error
