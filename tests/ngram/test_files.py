"""Fitting on files: in this process, in joblib workers and on a Dask cluster."""

import bz2
import gzip
import io
import lzma
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from skseq import NGramLanguageModel
from skseq._io import files as _files
from skseq.datasets import read_sentences
from tests.cluster import cluster  # noqa: F401
from tests.ngram.corpora import assert_same_model, write_text, zipf_text

TRAIN, TEST = zipf_text(1200), zipf_text(100, seed=1, n_words=900)
PARAMS = {"order": 4, "min_count": 2}


@pytest.fixture
def shards(tmp_path):
    bounds = [0, 500, 500, 510, 900, 1200]
    pairs = enumerate(zip(bounds, bounds[1:]))
    return [write_text(tmp_path / f"part {i}.txt", TRAIN[a:b]) for i, (a, b) in pairs]


def assert_is_the_single_process_model(lm):
    assert_same_model(lm, NGramLanguageModel(**PARAMS).fit(TRAIN), TEST)


@given(st.text("ab é\t\n\r\v\x1c\x85\xa0\u2003\u2028\u3000\u200b", max_size=40))
def test_lines_are_split_as_read_sentences_splits_them(text):
    data = f"a{text}".encode()
    X = read_sentences(io.BytesIO(data))
    assert_same_model(
        NGramLanguageModel().fit_files(io.BytesIO(data)), NGramLanguageModel().fit(X), X
    )


def test_every_kind_of_whitespace_splits():
    spaces = [chr(code) for code in range(0x3100) if chr(code).isspace()]
    lm = NGramLanguageModel().fit_files(io.StringIO("a" + "a".join(spaces)))
    assert list(lm.vocabulary_) == ["a"]


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_shards_give_the_single_process_model(shards, n_jobs):
    zipped = shards[0].with_suffix(".gz")
    zipped.write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + shards[0].read_bytes().replace(b"\n", b"\r\n"))
    )
    lm = NGramLanguageModel(**PARAMS, n_jobs=n_jobs).fit_files([str(zipped), *shards[1:]])
    assert_is_the_single_process_model(lm)


def test_bad_files_leave_the_model_as_it_was(shards, tmp_path, monkeypatch):
    lm, bad = NGramLanguageModel(**PARAMS).fit_files(shards), tmp_path / "bad.txt"
    monkeypatch.setattr(_files, "MAX_LINE_BYTES", 1000)
    for contents, message in [
        ("niño".encode("latin-1"), "bad.txt, line 1.*encoding"),
        ("el gato".encode("utf-16-le"), "bad.txt, line 1.*encoding"),
        (b"1\tel\tel\tDET\t_\t_\t0\troot\t_\t_\n", "bad.txt.*CoNLL-U"),
        (b"a " * 501, "bad.txt, line 1.*over the limit"),
    ]:
        bad.write_bytes(contents)
        with pytest.raises(ValueError, match=message):
            lm.fit_files([shards[0], bad])
    for paths, error in ([], "no tokens"), (shards[1], "no tokens"), (TRAIN, "use fit"):
        with pytest.raises(ValueError, match=error):
            lm.fit_files(paths)
    with pytest.raises(FileNotFoundError):
        lm.fit_files([shards[0], tmp_path / "missing"])
    assert_is_the_single_process_model(lm)


def fit_on_dask(paths):
    with parallel_config(backend="dask"):
        return NGramLanguageModel(**PARAMS, n_jobs=-1).fit_files(paths)


def test_shards_on_a_dask_cluster(cluster, shards):  # noqa: F811
    assert_is_the_single_process_model(fit_on_dask(shards))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_worker_killed_midway(cluster, shards, tmp_path):  # noqa: F811
    # A worker that opens the pipe is held there, in the middle of the job, until it is killed.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    pids = cluster.run(os.getpid)
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(fit_on_dask, [*shards[:3], pipe, shards[4]])
        with open(pipe, "wb"):
            shards[3].replace(pipe)
            while len(busy := [w for w, tasks in cluster.call_stack().items() if tasks]) != 1:
                time.sleep(0.05)
            os.kill(pids[busy[0]], signal.SIGKILL)
            while busy[0] in cluster.nthreads():
                time.sleep(0.05)
        assert_is_the_single_process_model(fitting.result(timeout=120))


@pytest.mark.parametrize(("module", "suffix"), [(bz2, "bz2"), (lzma, "xz")])
def test_texts_and_arpa_files_may_be_in_bzip2_or_xz(tmp_path, module, suffix):
    text, arpa = tmp_path / f"text.{suffix}", tmp_path / f"lm.arpa.{suffix}"
    text.write_bytes(module.compress(b"el gato\nel perro\n"))
    lm = NGramLanguageModel().fit_files(text)
    assert list(lm.vocabulary_) == ["el", "gato", "perro"]
    lm.to_arpa(arpa)
    assert b"gato" in module.decompress(arpa.read_bytes())
    assert lm.from_arpa(arpa).prob("gato") == pytest.approx(lm.prob("gato"), rel=1e-5)


@pytest.mark.parametrize("text", ["el/D gato/N\n", "el_D gato_N\n", "Ana B-PER\nva O\n\n"])
def test_tagged_text_is_refused_as_by_read_sentences(tmp_path, text):
    path = tmp_path / "text"
    path.write_text(text * 20)
    with pytest.raises(ValueError, match="line 1") as expected:
        read_sentences(path)
    with pytest.raises(ValueError, match="line 1") as found:
        NGramLanguageModel().fit_files(path)
    assert str(found.value) == str(expected.value)


def test_partial_fit_sees_a_vocabulary_that_was_edited_in_place():
    words = ["el", "gato"]
    lm = NGramLanguageModel(vocabulary=words).partial_fit([["el", "gato"]])
    words[1] = "perro"
    assert list(lm.partial_fit([["el", "perro"]]).vocabulary_) == ["el", "perro"]
