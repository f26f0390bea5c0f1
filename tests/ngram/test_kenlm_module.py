"""Agreement with KenLM's Python module. These tests need none of its programs."""

import math

import numpy as np
import pytest

from skseq import NGramLanguageModel
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS
from tests.ngram.test_arpa import ARPA, SENTENCES


def assert_agrees_with_kenlm(lm, path, X):
    theirs = pytest.importorskip("kenlm").Model(str(path))
    expected = [entry[0] for sentence in X for entry in theirs.full_scores(" ".join(sentence))]
    ours = np.concatenate(lm.token_log_probs(X)) / math.log(10)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("smoothing", SMOOTHERS[1:])
@pytest.mark.parametrize("params", [{"order": 4}, {"order": 4, "prune": (0, 1)}, {"order": 1}])
def test_kenlm_reads_our_files(tmp_path, smoothing, params):
    lm = NGramLanguageModel(smoothing=smoothing, **params).fit(zipf_text(500))
    lm.to_arpa(tmp_path / "lm.arpa")
    assert_agrees_with_kenlm(lm, tmp_path / "lm.arpa", zipf_text(200, seed=1, n_words=900))


def test_we_read_a_file_as_kenlm_does(tmp_path):
    path = tmp_path / "lm.arpa"
    path.write_text(ARPA, encoding="utf-8")
    assert_agrees_with_kenlm(NGramLanguageModel.from_arpa(path), path, SENTENCES)
