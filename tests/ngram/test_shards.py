"""Building a model on disk. The model that `fit` builds in memory is the reference."""

import errno
import gzip
import io
import os
import re
import shutil
import signal
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.base import clone

import skseq
from skseq import NGramLanguageModel
from skseq._io import files
from skseq._ngram.settings import SMOOTHERS
from skseq._ngram.shards import build, counting, reading, smoothing, vocabulary
from skseq._ngram.shards.counting import Edge, Level
from skseq._ngram.shards.joining import JoinedOrder
from skseq._ngram.shards.workshop import Folder
from skseq._ngram.training import tuning
from tests.cluster import cluster  # noqa: F401
from tests.ngram.corpora import peak_memory, write_text, zipf_text

TRAIN = zipf_text(3000)
COUNT = counting._count
PARAMS = {"order": 4, "min_count": 2, "prune": (0, 0, 1)}


@pytest.fixture
def text(tmp_path):
    return write_text(tmp_path / "text.txt", TRAIN)


@pytest.fixture
def ctrl_c():
    """Python's handler of Ctrl-C, which a background job lacks."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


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


def in_small_parts(shard, passage):
    """Let a few sentences make many shards and passages."""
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


@settings(max_examples=100)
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


@pytest.mark.parametrize("smoothing", SMOOTHERS)
@pytest.mark.parametrize(("n_jobs", "memory"), [(None, "1G"), (2, "1K")])
def test_any_number_of_workers_gives_the_model_of_fit(text, output, smoothing, n_jobs, memory):
    lm = NGramLanguageModel(**PARAMS, smoothing=smoothing, n_jobs=n_jobs)
    with patch.object(build, "_SMALLEST_SHARD", 700):  # This makes four waves.
        lm.fit_files(text, output=output, memory=memory)
    expected = NGramLanguageModel(**PARAMS, smoothing=smoothing).fit(TRAIN)
    assert_same_tables(lm, expected)
    assert_same_tables(skseq.load(output), expected)
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_many_files_of_any_kind_are_read_in_order(tmp_path, output, n_jobs):
    paths = [write_text(tmp_path / f"{i}.txt", TRAIN[i : i + 250]) for i in range(0, 3000, 250)]
    data = b"\xef\xbb\xbf" + paths[3].read_bytes().rstrip().replace(b"\n", b"\r\n")
    paths[3] = tmp_path / "windows.txt.gz"
    paths[3].write_bytes(gzip.compress(data))
    paths.insert(5, write_text(tmp_path / "empty.txt", []))
    lm = NGramLanguageModel(**PARAMS, n_jobs=n_jobs).fit_files(paths, output=output)
    assert_same_tables(lm, NGramLanguageModel(**PARAMS).fit(TRAIN))


@pytest.mark.parametrize("name", ["lm.arpa", "lm.ARPA.gz", "lm.skseq.gz"])
def test_the_output_is_what_its_name_says(text, tmp_path, name):
    lm = NGramLanguageModel(**PARAMS).fit_files(text, output=tmp_path / name)
    expected = NGramLanguageModel(**PARAMS).fit(TRAIN)
    assert_same_tables(lm, expected)
    assert {path.name for path in tmp_path.iterdir()} == {name, text.name}
    if "skseq" in name:
        assert_same_tables(skseq.load(tmp_path / name), expected)
    else:
        expected.to_arpa(tmp_path / f"expected {name}")
        assert (tmp_path / name).read_bytes() == (tmp_path / f"expected {name}").read_bytes()


@settings(max_examples=40)
@given(texts, texts, parameters())
def test_a_model_that_lost_no_counts_can_learn_more(tmp_path_factory, X, more, params):
    X, output = [["a"], *X], tmp_path_factory.getbasetemp() / "growing.skseq"
    source = io.StringIO("\n".join(map(" ".join, X)))
    lm = NGramLanguageModel(**params).fit_files(source, format="tokens", output=output)

    def totals(model):
        """These change if n-grams are dropped, or if words become unknown."""
        counts = [model.ngram_counts(n) for n in range(1, lm.order + 1)]
        return counts[0]["<unk>",], [each.total() for each in counts]

    if totals(lm) != totals(NGramLanguageModel(order=lm.order).fit(X)):
        with pytest.raises(ValueError, match="partial_fit needs counts"):
            lm.partial_fit(more)
    else:
        assert_same_tables(lm.partial_fit(more), clone(lm).fit(X + more))


def test_a_word_that_arpa_cannot_hold_is_refused_before_the_counting(tmp_path, capsys):
    text = write_text(tmp_path / "text", [*TRAIN, ["<U+0020>"]])
    with pytest.raises(ValueError, match="cannot go in an ARPA file"):
        NGramLanguageModel(verbose=1).fit_files(text, output=tmp_path / "lm.arpa")
    assert "counting" not in capsys.readouterr().err


def test_counts_may_pass_32_bits(text, output, monkeypatch):
    """A lower limit stands in for that of the type, which it would take minutes to reach."""
    expected = NGramLanguageModel(order=2, prune=(0, 3)).fit(TRAIN)
    monkeypatch.setattr(smoothing, "MAX_COUNT", 2000)
    lm = NGramLanguageModel(order=2, prune=(0, 3)).fit_files(text, output=output)
    assert lm._tables.counts.dtype == np.int64
    assert_same_tables(lm, expected)
    with pytest.raises(ValueError, match="n-grams, and one holds at most.*Raise prune"):
        NGramLanguageModel().fit_files(text, output=output)


def test_the_parts_of_a_seam_add_up_past_32_bits(tmp_path):
    folder, order = Folder(tmp_path), JoinedOrder()
    edge = Edge(2**31, np.array([5], np.uint32))
    for shard in range(5):
        folder.write(f"shard-{shard}", *[np.array([0, edge.times], np.uint32)] * 4)
        order.add(Level(slice(1, 2), shard > 0, 0, 0, 0, (edge, edge)))
    assert order.span(0, order.size).counts(folder).tolist() == [5 * 2**31]
    assert order.span(0, order.size).counts(folder, adjusted=True).tolist() == [1]


def unusual_text(kind, n_tokens):
    rng = np.random.default_rng(0)
    words = rng.integers(0, 30, n_tokens)
    if kind == "a common word":
        words[::2] = 0
    elif kind == "one n-gram":
        words[:] = 0
    elif kind == "rare words":
        words[::2] = rng.integers(0, 10**9, n_tokens // 2)
    lines = words.reshape(1, -1) if kind == "one line" else words.reshape(-1, 50)
    return [list(map(str, line)) for line in lines.tolist()]


@pytest.mark.parametrize("kind", ["a common word", "one n-gram", "rare words", "one line"])
def test_memory_does_not_grow_with_the_text(tmp_path, output, monkeypatch, kind):
    monkeypatch.setattr(vocabulary, "_SMALL_VOCABULARY_BYTES", 0)
    lm, peaks = NGramLanguageModel(order=4, min_count=2, prune=(0, 1)), []
    for n_tokens in 1000, 100_000, 400_000:  # The first loads the compiled code.
        path = write_text(tmp_path / "text", X := unusual_text(kind, n_tokens))
        with in_small_parts(shard=20_000, passage=40_000):
            build_it = partial(lm.fit_files, path, format="tokens", output=output, memory="4M")
            peaks.append(peak_memory(build_it))
    assert peaks[2] < min(1.5 * peaks[1], 6 << 20)
    assert_same_tables(lm, clone(lm).fit(X))


def test_a_vocabulary_that_memory_cannot_hold_is_refused(tmp_path, output, monkeypatch):
    monkeypatch.setattr(vocabulary, "_SMALL_VOCABULARY_BYTES", 0)
    path = write_text(tmp_path / "text", X := unusual_text("rare words", 20_000))
    with pytest.raises(ValueError, match="too many for 1 MiB.*min_count"):
        NGramLanguageModel().fit_files(path, output=output, memory="1M")
    assert_untouched(output)
    lm = NGramLanguageModel(max_vocabulary=100).fit_files(path, output=output, memory="1M")
    assert_same_tables(lm, clone(lm).fit(X))


def test_bad_input_leaves_the_model_and_its_file(text, tmp_path, output, monkeypatch):
    monkeypatch.setattr(reading, "MAX_WORD_LENGTH", 1 << 20)
    lm = NGramLanguageModel(**PARAMS).fit(TRAIN[:50])
    (tmp_path / "latin").write_bytes("niño".encode("latin-1"))
    (tmp_path / "word").write_text("a" * (3 << 20))
    for paths, options, message in [
        ([text, tmp_path / "latin"], {}, "latin, line 1.*encoding"),
        (tmp_path / "word", {}, "word has over 1 MiB of one line"),
        ([], {}, "no tokens"),
        (io.StringIO("\n<s> </s>\n"), {"format": "tokens"}, "no tokens"),
        ([text, output], {}, "also a text to be read"),
        *((text, {"memory": size}, "memory must be") for size in ("lots", "2", 2, -1, None, "0G")),
        (text, {"output": io.BytesIO()}, "output must be the path"),
    ]:
        with pytest.raises(ValueError, match=message):
            lm.fit_files(paths, **{"output": output} | options)
    for paths, target in ([text, tmp_path / "missing"], output), (text, tmp_path / "no" / "lm"):
        with pytest.raises(FileNotFoundError):
            lm.fit_files(paths, output=target)
    assert_untouched(output)
    assert_same_tables(lm, clone(lm).fit(TRAIN[:50]))
    with pytest.warns(UserWarning, match="memory has no effect without output"):
        lm.fit_files(text, memory="2G")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_build_that_stops_at_any_write_leaves_the_old_file(text, output, error):
    replace, lm = os.replace, NGramLanguageModel(order=2)
    for n_allowed in range(100):
        left = iter(range(n_allowed))

        def replace_or_fail(*paths, left=left):
            if next(left, None) is None:
                raise error
            replace(*paths)

        try:
            with patch("os.replace", replace_or_fail):
                lm.fit_files(text, output=output)
            break
        except type(error) as raised:
            assert getattr(raised, "filename", str(output)) == str(output)
            assert_untouched(output)
            assert not hasattr(lm, "classes_")
    assert 8 < n_allowed < 99


@pytest.mark.parametrize(("free", "stages_done"), [(1000, 0), (200_000, 3)])
def test_a_disk_that_is_too_small_is_named_before_the_counting(
    text, output, monkeypatch, capsys, free, stages_done
):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    with pytest.raises(OSError, match="needs at least .* MB more of the disk.*lm.skseq"):
        NGramLanguageModel(verbose=1).fit_files(text, output=output)
    stages = set(re.findall(r"(reading|\w+ words|counting):", capsys.readouterr().err))
    assert len(stages) == stages_done
    assert_untouched(output)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_does_not_stop_the_tidying(text, output, monkeypatch, ctrl_c):
    def interrupted(*arguments, remove=shutil.rmtree, **options):
        signal.raise_signal(signal.SIGINT)
        remove(*arguments, **options)

    monkeypatch.setattr(shutil, "rmtree", interrupted)
    handlers = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    NGramLanguageModel().fit_files(text, output=output)
    assert list(output.parent.iterdir()) == [output]
    assert list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))) == handlers


def test_the_bar_shows_the_stages(text, output, capsys):
    NGramLanguageModel(verbose=1).fit_files(text, output=output)
    shown = capsys.readouterr().err
    assert re.search("reading.*dealing.*counting.*smoothing 3-grams.*writing", shown, re.DOTALL)


def count_or_stop(marks, how, folder, *arguments):
    """The task that counts a shard. The first worker to take the sixth stops as it finishes."""
    levels = COUNT(folder, *arguments)
    if arguments[-1] == 5:
        with open(marks, "a") as file:
            is_first = not file.tell()
            file.write("x")
        if is_first and how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if is_first and how == "interrupt":
            os.kill(os.getppid(), signal.SIGINT)
    return levels


def build_with_a_stop(how, text, output):
    task = partial(count_or_stop, text.with_name("marks"), how)
    with patch.object(counting, "_count", task), patch.object(build, "_SMALLEST_SHARD", 1500):
        lm = NGramLanguageModel(**PARAMS, n_jobs=2, verbose=-1)
        return lm.fit_files(text, output=output, memory="1K")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("how", "error"), [("interrupt", KeyboardInterrupt), ("kill", BrokenExecutor)]
)
def test_ctrl_c_or_a_killed_worker_leaves_the_old_file(text, output, how, error, ctrl_c):
    with pytest.raises(error):
        build_with_a_stop(how, text, output)
    assert_untouched(output)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_dask_counts_a_lost_workers_shard_again(cluster, text, output):  # noqa: F811
    with parallel_config(backend="dask"):
        lm = build_with_a_stop("kill", text, output)
    assert text.with_name("marks").read_text() == "xx"
    assert_same_tables(lm, NGramLanguageModel(**PARAMS).fit(TRAIN))
    assert list(output.parent.iterdir()) == [output]
