"""Agreement with KenLM's Python module. These tests need none of its programs."""

import math

import numpy as np
import pytest

from skseq import NGramLanguageModel
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS
from tests.ngram.test_arpa import ARPA, SENTENCES
from tests.ngram.test_decoding import FLAGS, walk


def assert_agrees_with_kenlm(lm, path, X):
    kenlm = pytest.importorskip("kenlm")
    theirs = kenlm.Model(str(path))

    def assert_close(ours, log10):
        np.testing.assert_allclose(np.divide(ours, math.log(10)), log10, rtol=0, atol=1e-4)

    lines = [" ".join(sentence) for sentence in X]
    for flags in FLAGS:
        expected = [entry[0] for line in lines for entry in theirs.full_scores(line, **flags)]
        assert_close(np.concatenate(lm.token_log_probs(X, **flags)), expected)
        assert_close(lm.score_samples(X, **flags), [theirs.score(line, **flags) for line in lines])
    for bos, begin in (True, theirs.BeginSentenceWrite), (False, theirs.NullContextWrite):
        for sentence in X[:40]:
            words = [*sentence, "</s>"]
            states = [kenlm.State() for _ in range(len(words) + 1)]
            begin(states[0])
            expected = list(map(theirs.BaseScore, states, words, states[1:]))
            assert_close(walk(lm, words, bos)[0], expected)


@pytest.mark.parametrize("smoothing", SMOOTHERS[1:])
@pytest.mark.parametrize("params", [{"order": 4}, {"order": 4, "prune": (0, 1)}, {"order": 1}])
def test_kenlm_reads_our_files(tmp_path, smoothing, params):
    lm = NGramLanguageModel(smoothing=smoothing, **params).fit(zipf_text(500))
    lm.to_arpa(tmp_path / "lm.arpa")
    for model in lm, NGramLanguageModel.from_arpa(tmp_path / "lm.arpa"):
        assert_agrees_with_kenlm(model, tmp_path / "lm.arpa", zipf_text(200, seed=1, n_words=900))


def test_we_read_a_file_as_kenlm_does(tmp_path):
    path = tmp_path / "lm.arpa"
    path.write_text(ARPA, encoding="utf-8")
    assert_agrees_with_kenlm(NGramLanguageModel.from_arpa(path), path, SENTENCES)


def test_a_weight_on_the_end_marker_and_a_missing_lower_ngram(tmp_path):
    path = tmp_path / "lm.arpa"
    unigrams = ["-99 <s> -0.2", "-1 </s> -0.7", "-2 <unk> -0.1", *(f"-0.6 {w} -0.3" for w in "abc")]
    pairs = ["a b", "c a", "b a", "a a", "c c", "<s> a"]  # "b c" is missing.
    sections = [unigrams, [f"-0.4 {pair} -0.2" for pair in pairs], ["-0.2 a b c"]]
    text = "\\data\\\n" + "".join(f"ngram {n}={len(s)}\n" for n, s in enumerate(sections, 1))
    for n, lines in enumerate(sections, 1):
        text += f"\n\\{n}-grams:\n"
        for fields in map(str.split, lines):
            text += "\t".join([fields[0], " ".join(fields[1 : n + 1]), *fields[n + 1 :]]) + "\n"
    path.write_text(text + "\n\\end\\\n", encoding="utf-8")
    X = [list(words) for words in ("abca", "bcab", "zabc", "c")]
    assert_agrees_with_kenlm(NGramLanguageModel.from_arpa(path), path, X)
