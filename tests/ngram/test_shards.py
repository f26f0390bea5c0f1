"""Building a model on disk. The model that `fit` builds in memory is the reference."""

import errno
import gzip
import io
import os
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config

import skseq
from skseq import NGramLanguageModel
from skseq._io import files
from skseq._ngram.settings import SMOOTHERS
from skseq._ngram.shards import build, reading, smoothing, vocabulary
from skseq._ngram.training import tuning
from tests.cluster import cluster  # noqa: F401
from tests.ngram.corpora import peak_memory, write_text, zipf_text

TRAIN = zipf_text(3000)
PARAMS = {"order": 4, "min_count": 2, "prune": (0, 0, 1)}


@pytest.fixture
def text(tmp_path):
    return write_text(tmp_path / "text.txt", TRAIN)


@pytest.fixture
def output(tmp_path):
    """An old model's file, alone in its folder."""
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "lm.skseq").write_bytes(b"the old model")
    return tmp_path / "models" / "lm.skseq"


def assert_untouched(output):
    assert output.read_bytes() == b"the old model"
    assert list(output.parent.iterdir()) == [output]


def assert_same_tables(ours, theirs):
    """Equal to the last bit."""
    ours, theirs = ours._tables, theirs._tables
    assert list(ours.vocabulary.symbols) == list(theirs.vocabulary.symbols)
    assert ours.vocabulary.n_cut == theirs.vocabulary.n_cut
    assert ours.trie.starts == theirs.trie.starts
    np.testing.assert_array_equal(ours.trie.words, theirs.trie.words)
    np.testing.assert_array_equal(ours.trie.first, theirs.trie.first)
    for name in (
        *("counts", "discounts", "lambdas", "backoff", "probs", "weights"),
        *("score_sums", "short_probs", "short_weights", "links"),
    ):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), name)


def in_small_parts(shard, passage=64, n_words=4):
    """Let a few sentences make many shards, passages and ranges of hashes."""
    stack = ExitStack()
    for module, name, value in [
        (build, "_SMALLEST_SHARD", shard),
        (build, "_QUICKEST_SHARD", 1),
        (reading, "_SMALLEST_PASSAGE", passage),
        (files, "BLOCK_SIZE", max(passage // 2, 4)),
        (tuning, "_MAX_EVENTS", 25),
    ]:
        stack.enter_context(patch.object(module, name, value))
    return stack


words = st.sampled_from([*"aaaaaabbbcde7", "ñu", "<unk>", "<s>", "</s>", "a-long-word"])
texts = st.lists(st.lists(words, min_size=1, max_size=14), min_size=1, max_size=10)


@st.composite
def parameters(draw):
    order = draw(st.integers(1, 5))
    prune = sorted(draw(st.lists(st.integers(0, 3), min_size=1, max_size=order)))
    cuts = [{}, {}, {"min_count": 3}, {"max_vocabulary": 3}, {"vocabulary": ["z", "b", 7, "a"]}]
    return {
        "order": order,
        "smoothing": draw(st.sampled_from([*SMOOTHERS, "kneser_ney", "kneser_ney"])),
        "open_vocabulary": draw(st.booleans()),
        "prune": draw(st.sampled_from([None, prune])),
        **draw(st.sampled_from(cuts)),
    }


@settings(max_examples=int(os.environ.get("N", 100)))
@given(texts, st.integers(1, 3), parameters(), st.integers(2, 40), st.integers(4, 80))
def test_any_number_of_shards_gives_the_model_of_fit(
    tmp_path_factory, X, n_copies, params, shard, passage
):
    X, output = [["a"], *X] * n_copies, tmp_path_factory.getbasetemp() / "property.skseq"
    source = io.StringIO("\n".join(map(" ".join, X)))
    with in_small_parts(shard * n_copies, passage):
        lm = NGramLanguageModel(**params)
        lm.fit_files(source, format="tokens", output=output, memory="1K")
        assert_same_tables(lm, NGramLanguageModel(**params).fit(X))
