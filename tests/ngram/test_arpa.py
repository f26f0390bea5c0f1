import gzip
import io
import math
import random
import tracemalloc

import numpy as np
import pytest
from pytest import approx

from skseq import NGramLanguageModel
from tests.ngram.corpora import zipf_text
from tests.ngram.oracle import SMOOTHERS, TINY

TRAIN, TEST = zipf_text(400), zipf_text(100, seed=1, n_words=900)
ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1.5\t<unk>\t0
-0.75\t</s>\t0
-0.5\tel\t-0.25
-1\tniño\t-0.125

\\2-grams:
-0.2\t<s> el\t-0.1
-0.3\tel niño\t-0.4
-0.6\tniño </s>\t0

\\3-grams:
-0.05\t<s> el niño

\\end\\
"""
SENTENCES = [["el", "niño"], ["niño", "el", "niño", "el"], ["el", "zorro"]]
LOG10 = [[-0.2, -0.05, -1.0], [-1.5, -0.625, -0.3, -1.025, -1.0], [-0.2, -1.85, -0.75]]


def read(text):
    return NGramLanguageModel.from_arpa(io.BytesIO(text.encode()))


def log10_probs(lm, X):
    return np.concatenate(lm.token_log_probs(X)) / math.log(10)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "Made by a toolkit\n\\beginning of data mark: \\data\\\nngram 1=nr\n\n" + text,
        lambda text: text.replace("\t", "  ").replace("=", "=   "),
        lambda text: text.replace("\t0\n", "\n"),
        lambda text: text.replace("\n\n", "\n").rstrip(),
        lambda text: "\ufeff" + text.replace("\n", " \r\n \r\n"),
        lambda text: text.replace("-0.05", "-5E-2").replace("-99", "-inf").replace("-0.5", "-.5"),
        lambda text: text.replace("<unk>", "<UNK>"),
        lambda text: text.replace("-0.05\t<s> el niño", "-0.05\t<s> el niño\t0"),
    ],
)
def test_files_as_toolkits_and_people_save_them(change):
    lm = read(change(ARPA))
    assert lm.classes_.tolist() == ["el", "niño", "</s>", "<unk>"]
    assert log10_probs(lm, SENTENCES) == approx(np.concatenate(LOG10))


def test_a_file_without_unk_has_a_closed_vocabulary():
    lm = read(ARPA.replace("-1.5\t<unk>\t0\n", "").replace("1=5", "1=4"))
    assert lm.classes_.tolist() == ["el", "niño", "</s>"]
    assert lm.score_samples(SENTENCES) / math.log(10) == approx([-1.25, -4.45, -math.inf])


@pytest.mark.parametrize(
    ("line", "expected"),
    [("-0.2\t<s> el\t-0.1\n", [-1.0, -0.05, -1.0]), ("-0.3\tel niño\t-0.4\n", [-0.2, -0.05, -0.6])],
)
def test_pruned_files_may_lack_a_lower_ngram(line, expected):
    lm = read(ARPA.replace(line, "").replace("2=3", "2=2"))
    assert log10_probs(lm, SENTENCES[:1]) == approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "el gato", r"no \\data\\ line"),
        ("\\data\\", "iARPA\n\\data\\", "compile-lm"),
        ("ngram 2=3", "ngram 2=three", "line 3: .*ngram 2=<count>"),
        ("ngram 2=3", "ngram 2=4", "line 18: the header promises 4 2-grams, but the file holds 3"),
        ("ngram 2=3", "ngram 2=2", "promises 2 2-grams"),
        ("ngram 3=1\n", "".join(f"ngram {n}=1\n" for n in range(3, 34)), "limit of 32"),
        ("\\2-grams:", "\\3-grams:", r"line 13: .* where \\2-grams: belongs"),
        ("\\end\\\n", "", "cut short"),
        ("-0.3\t", "-0,3\t", "line 15: .*log10 probability"),
        ("-0.3\t", "0.3\t", "line 15: .*log10 probability"),
        ("-0.3\t", "nan\t", "line 15: .*log10 probability"),
        ("-0.4", "el", "line 15: .*log10 weight"),
        ("el niño\t-0.4", "el", "line 15: .*no 2-gram"),
        ("el niño\t-0.4", "el gato", "line 15: .*not among the 1-grams"),
        ("niño </s>", "el niño", "'el niño' is listed twice"),
        ("</s>", "fin", "no 1-gram </s>"),
    ],
)
def test_broken_files_name_the_cause_and_the_line(tmp_path, old, new, message):
    path = tmp_path / "my model.arpa"
    path.write_text(ARPA.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=f"my model.arpa.*{message}"):
        NGramLanguageModel.from_arpa(path)


def test_a_header_that_promises_too_much_costs_no_memory():
    read(ARPA)
    tracemalloc.start()
    with pytest.raises(ValueError, match="promises 99,999,999,999 1-grams"):
        read(ARPA.replace("1=5", "1=99999999999"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 << 20


def test_other_encodings():
    with pytest.raises(ValueError, match="encoding"):
        NGramLanguageModel.from_arpa(io.BytesIO(ARPA.encode("latin-1")))
    assert (
        "niño"
        in NGramLanguageModel.from_arpa(io.BytesIO(ARPA.encode("latin-1")), "latin-1").classes_
    )


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_kenlm_binary_file_is_named(tmp_path, encoding):
    data = b"mmap lm http://kheafield.com/code format version 5\n\0\0\x80\x3f\xff"
    (tmp_path / "lm.bin").write_bytes(data)
    for source in tmp_path / "lm.bin", io.BytesIO(data):
        with pytest.raises(ValueError, match="KenLM binary file.*ARPA"):
            NGramLanguageModel.from_arpa(source, encoding)


def mutate(rng):
    data = bytearray(ARPA.encode())
    pieces = [b"\n", b" ", b"\0", b"\\", b"-", b"9" * 30, b"e99", b"<s>", b"<UNK>", b"\xff", b"."]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        new = rng.choice([b"", rng.choice(pieces), rng.choice(ARPA.encode().split())])
        data[start : start + rng.choice([0, 1, 1, 2, 20])] = new
    return bytes(data)


def check_mutant(data):
    """Whether it was read. Only a clean error or a model that works may come out."""
    try:
        lm = NGramLanguageModel.from_arpa(io.BytesIO(data))
    except ValueError as error:
        assert str(error).startswith("<open file>")
        return False
    assert not np.isnan(lm.score_samples(SENTENCES)).any()
    assert not np.isnan(lm.predict_proba(SENTENCES)).any()
    assert len(lm.suggest(["el"], 2)) <= 2 and len(lm.sample(1, max_length=3, random_state=0)) == 1
    return True


@pytest.mark.filterwarnings("error")
def test_fuzzed_files():
    rng = random.Random(0)
    assert 20 < sum(check_mutant(mutate(rng)) for _ in range(1500)) < 1000


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize(
    "params", [{}, {"order": 1}, {"prune": (1, 1, 2)}, {"open_vocabulary": False}, {"order": 15}]
)
def test_a_file_has_the_models_own_probabilities(tmp_path, smoothing, params):
    lm = NGramLanguageModel(smoothing=smoothing, **params).fit(TRAIN)
    lm.to_arpa(tmp_path / "lm.arpa")
    again = NGramLanguageModel.from_arpa(tmp_path / "lm.arpa")
    assert (again.order, again.classes_.tolist()) == (lm.order, lm.classes_.tolist())
    X = TRAIN[:50] + TEST
    np.testing.assert_allclose(log10_probs(again, X), log10_probs(lm, X), atol=1e-6)


def test_we_write_the_strict_form_also_gzipped(tmp_path):
    read(ARPA.replace("\t0\n", "\n").replace("\t", " ")).to_arpa(tmp_path / "lm.arpa.gz")
    assert gzip.decompress((tmp_path / "lm.arpa.gz").read_bytes()).decode() == ARPA
    assert NGramLanguageModel.from_arpa(tmp_path / "lm.arpa.gz").n_ngrams_ == [5, 3, 1]


@pytest.mark.parametrize("token", ["New York", "  ", "", "a\tb", "a\nb", "a\0", "a\ud800", "1"])
def test_a_token_that_would_not_read_back_is_refused(tmp_path, token):
    path = tmp_path / "lm.arpa"
    path.write_text("old")
    with pytest.raises(ValueError, match="ARPA file.*skseq.save"):
        NGramLanguageModel().fit([[1, token]]).to_arpa(path)
    assert path.read_text() == "old"


def test_a_model_from_a_file_says_where_it_needs_counts():
    lm = read(ARPA)
    for call in lm.count_matrix, lambda: lm.partial_fit(TINY):
        with pytest.raises(ValueError, match="needs counts.*ARPA"):
            call()
    assert not hasattr(lm, "discounts_")
    assert lm.suggest(["el"], 1) == [("niño", approx(10**-0.05))]
    assert lm.probability_matrix(3).rows == [("<s>", "el")]


def test_a_character_model_keeps_its_spaces(tmp_path):
    X = [list("el gato\tcome\xa0_"), [" \u0301", "\r\n", "<U+0041>", " "]]
    lm = NGramLanguageModel().fit(X)
    lm.to_arpa(tmp_path / "lm.arpa")
    assert "\to <U+0009> c" in (tmp_path / "lm.arpa").read_text("utf-8")
    back = NGramLanguageModel.from_arpa(tmp_path / "lm.arpa")
    assert back.classes_.tolist() == lm.classes_.tolist()
    np.testing.assert_allclose(back.score_samples(X), lm.score_samples(X), atol=1e-5)
    with pytest.raises(ValueError, match="means a space"):
        NGramLanguageModel().fit([["<U+0020>"]]).to_arpa(tmp_path / "lm.arpa")
