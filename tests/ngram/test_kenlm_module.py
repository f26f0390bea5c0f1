"""Agreement with KenLM's Python module. These tests need none of its programs."""

import math

import numpy as np
import pytest

from skseq import NGramLanguageModel
from skseq._command.main import main
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS
from tests.ngram.test_arpa import ARPA, SENTENCES
from tests.ngram.test_decoding import FLAGS, walk


def assert_agrees_with_kenlm(lm, path, X):
    kenlm = pytest.importorskip("kenlm")
    theirs = kenlm.Model(str(path))

    def assert_close(ours, log10, rtol=0):
        np.testing.assert_allclose(np.divide(ours, math.log(10)), log10, rtol=rtol, atol=1e-4)

    lines = [" ".join(sentence) for sentence in X]
    for flags in FLAGS:
        expected = [entry[0] for line in lines for entry in theirs.full_scores(line, **flags)]
        assert_close(np.concatenate(lm.token_log_probs(X, **flags)), expected)
        # KenLM adds up a sentence in 32-bit floats, so its error grows with the total.
        totals = [theirs.score(line, **flags) for line in lines]
        assert_close(lm.score_samples(X, **flags), totals, rtol=1e-6)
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


@pytest.mark.parametrize("smoothing", ["kneser_ney", "witten_bell", "katz", "stupid_backoff"])
def test_a_pruned_model_has_as_many_states_as_in_kenlm(tmp_path, smoothing):
    kenlm, X = pytest.importorskip("kenlm"), zipf_text(1500)
    lm = NGramLanguageModel(order=4, smoothing=smoothing, prune=(0, 1, 2)).fit(X)
    lm.to_arpa(tmp_path / "lm.arpa")
    model, pairs = kenlm.Model(str(tmp_path / "lm.arpa")), set()
    for sentence in X:
        ours, theirs = lm.start(), kenlm.State()
        model.BeginSentenceWrite(theirs)
        for word in sentence:
            before, theirs = theirs, kenlm.State()
            model.BaseScore(before, word, theirs)
            [ours] = lm.advance(ours, [word])[1]
            pairs.add((ours, theirs))
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})


@pytest.mark.parametrize("space", ["\xa0", "\u3000", "\u2028", "\x85", "\x1f"])
def test_words_that_hold_other_spaces_are_reached_and_written_back(tmp_path, capsys, space):
    kenlm, (path, copy, text) = pytest.importorskip("kenlm"), (tmp_path / n for n in "abc")
    path.write_text(ARPA.replace("niño", f"10{space}000").replace("el", space), encoding="utf-8")
    lines = [f"{space} 10{space}000", f"10{space}000\t{space} otro{space}más"]
    text.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    NGramLanguageModel.from_arpa(path).to_arpa(copy)
    expected = list(map(kenlm.Model(str(path)).score, lines))
    assert list(map(kenlm.Model(str(copy)).score, lines)) == pytest.approx(expected)
    main(["score", str(path), str(text)])
    found = [float(row.split("\t")[0]) for row in capsys.readouterr().out.split("\n")[:-1]]
    assert found == pytest.approx(10 ** -np.divide(expected, [3, 4]), rel=1e-4)
