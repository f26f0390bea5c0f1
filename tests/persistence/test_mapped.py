"""A model that is used where it lies in its file, and the readiness of any loaded model."""

import json
import mmap
import os
import pickle
import tracemalloc
import zipfile
from dataclasses import replace

import joblib
import numpy as np
import pytest

from skseq import LanguageModelMixture, NGramLanguageModel, load, save
from skseq._corpus import Vocabulary
from skseq._ngram.querying.lookup import look_up
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.querying.trie import NGramTrie
from skseq._ngram.training.estimate import FittedNGrams
from skseq._persistence.members import map_file
from tests.ngram.corpora import zipf_text
from tests.persistence.make_fixtures import FIXTURES
from tests.persistence.models import outputs
from tests.persistence.test_damage import pack, unpack

TRAIN, TEST = zipf_text(1500), zipf_text(30, seed=1, n_words=900)
KINDS = ("arpa", "baseline", "class", "kneser", "mixture", "ngrams", "stupid")
can_replace_open_files = pytest.mark.skipif(os.name == "nt", reason="Windows refuses it.")


@pytest.fixture(scope="module")
def lm():
    return NGramLanguageModel(order=4, prune=(0, 0, 1)).fit(TRAIN)


@pytest.fixture
def path(lm, tmp_path):
    save(lm, tmp_path / "model.skseq")
    return tmp_path / "model.skseq"


def answers(lm):
    log_probs, states = lm.advance(lm.start(), ["w1", "w2", "nada"])
    return [
        lm.score_samples(TEST).tolist(),
        lm.advance(states, ["w2", "w1", "w1"])[0].tolist() + log_probs.tolist(),
        lm.suggest(["w1"]),
        list(lm.sample(3, random_state=0)),
        lm.count_matrix(2).values.sum(),
    ]


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def test_the_tables_stay_in_the_file_and_give_the_same_answers(lm, path):
    expected, n_compiled = answers(lm), len(look_up.signatures)
    mapped = load(path, mmap_mode="r")
    tables = mapped._tables
    for array in *tables.for_advancing[:5], tables.counts, tables.run_maxima:
        assert is_mapped(array) and array.flags.aligned and not array.flags.writeable
    assert answers(mapped) == expected
    assert len(look_up.signatures) == n_compiled
    assert not is_mapped(load(path)._tables.probs)


@pytest.mark.parametrize(
    "fixture",
    [each for each in sorted(FIXTURES.glob("*/*.skseq")) if each.stem.startswith(KINDS)],
    ids=lambda each: f"{each.parent.name}-{each.stem}",
)
def test_files_of_every_format_open_alike_either_way(fixture):
    sentences = json.loads(fixture.with_suffix(".json").read_text())["sentences"]
    assert outputs(load(fixture, mmap_mode="r"), sentences) == outputs(load(fixture), sentences)


def test_a_compressed_or_repacked_file_is_read_instead(lm, path):
    save(lm, path.with_suffix(".gz"))
    pack(path, *unpack(path))
    for each in path, path.with_suffix(".gz"):
        loaded = load(each, mmap_mode="r")
        assert answers(loaded) == answers(lm)
        assert all(array.flags.aligned for array in loaded._tables.for_advancing[:5])


def test_other_modes_are_refused(path):
    with pytest.raises(ValueError, match="mmap_mode must be"):
        load(path, mmap_mode="r+")


@can_replace_open_files
def test_a_mapped_model_outlives_its_file_also_in_workers(lm, path):
    mapped, first = load(path, mmap_mode="r"), path.read_bytes()
    save(mapped, path)
    assert path.read_bytes() == first
    save(NGramLanguageModel(order=1).fit(TEST), path)
    assert answers(mapped) == answers(lm)
    probs = mapped._tables.probs
    sums = joblib.Parallel(2, max_nbytes=100)(joblib.delayed(np.sum)(probs) for _ in range(2))
    assert sums == [lm._tables.probs.sum()] * 2


def test_a_pickle_holds_each_table_once(lm, path):
    mapped = load(path, mmap_mode="r")
    expected, data = answers(mapped), pickle.dumps(mapped)
    assert answers(pickle.loads(data)) == expected
    assert len(data) < 1.5 * path.stat().st_size


def test_a_changed_byte_in_any_member_or_a_truncation_is_refused(path):
    data, damaged = path.read_bytes(), path.with_suffix(".bad")
    with zipfile.ZipFile(path) as archive:
        members = [(info.header_offset, archive.read(info)) for info in archive.infolist()]
    for offset, member in members:
        for place in 0, len(member) // 2, len(member) - 1:
            changed = bytearray(data)
            changed[data.index(member, offset) + place] ^= 1
            damaged.write_bytes(changed)
            with pytest.raises(ValueError, match="damaged"):
                load(damaged, mmap_mode="r")
    for size in 0, 1, len(data) // 2, len(data) - 1:
        damaged.write_bytes(data[:size])
        with pytest.raises(ValueError, match="cut short"):
            load(damaged, mmap_mode="r")


@pytest.mark.parametrize("block", [3, 1 << 17])
def test_bad_indices_are_refused_wherever_they_lie(block, monkeypatch):
    monkeypatch.setattr("skseq._ngram.querying.stored._NODES_AT_ONCE", block)
    lm = NGramLanguageModel(order=3).fit(zipf_text(6))
    state, trie = lm._stored_state(False), lm._tables.trie

    def is_refused(name, place, value):
        array = state[name].copy()
        array[place] = value
        try:
            NGramLanguageModel()._restore_state(state | {name: array}, 3)
        except ValueError:
            return True
        return False

    for node in range(1, len(trie.words)):
        assert is_refused("words", node, trie.n_words)
        if node not in trie.first:
            assert is_refused("words", node, trie.words[node - 1])
    for node in range(trie.n_histories):
        assert is_refused("first", node, trie.first[node + 1] + 1)
        assert is_refused("links", node, max(node, 1))
    assert not is_refused("words", 0, 0)


@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_nothing_large_is_left_to_work_out(lm, counts, mmap_mode, tmp_path, monkeypatch):
    other = NGramLanguageModel().fit(TEST)
    mixture = LanguageModelMixture([LanguageModelMixture([lm, other]).fit(TEST), other]).fit(TEST)
    save(mixture, tmp_path / "mixture", counts=counts)
    loaded, expected = load(tmp_path / "mixture", mmap_mode=mmap_mode), mixture.suggest(["w1"])
    for owner, name in [
        (FittedNGrams, "smoothed"),
        (NGramTrie, "links"),
        (BackoffTables, "with_lower_floor"),
        (BackoffTables.run_maxima, "func"),
    ]:
        monkeypatch.setattr(owner, name, None)
    assert loaded.suggest(["w1"]) == expected
    assert loaded.estimators_[1].start() > 0


@pytest.mark.parametrize("count_type", [np.uint32, np.int64])
def test_mapped_tables_are_saved_loaded_and_exported_in_little_memory(count_type, tmp_path):
    """Every pair of 1,200 words, in 30 MB of tables."""
    small = NGramLanguageModel(order=2).fit([[f"w{i}" for i in range(1197)]])
    small.to_arpa(tmp_path / "compiled.arpa")
    save(small, tmp_path / "compiled", counts=False)

    def in_a_file(name, array):
        array.tofile(tmp_path / name)
        return map_file(tmp_path / name).view(array.dtype)

    n = 1200
    words = in_a_file("words", np.append(0, np.tile(np.arange(n), n + 1)).astype(np.uint32))
    first = (1 + n * np.arange(n + 2)).astype(np.uint32)
    small._state = FittedNGrams(
        ready_tables=replace(
            small._tables,
            trie=NGramTrie(words, first, [0, 1, n + 1, len(words)]),
            probs=in_a_file("probs", np.append(0, np.full(len(words) - 1, 1 / n))),
            counts=in_a_file("counts", np.full(len(words), np.iinfo(count_type).max, count_type)),
            ready_links=np.zeros(n + 1, np.uint32),
        )
    )
    tracemalloc.start()
    try:
        save(small, tmp_path / "model")
        loaded = load(tmp_path / "model", mmap_mode="r")
        loaded.to_arpa(os.devnull)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < words.nbytes / 2
    assert is_mapped(loaded._tables.counts)
    assert loaded._tables.counts[-1] == np.iinfo(count_type).max


def test_a_large_vocabulary_spells_only_the_words_that_are_asked_for():
    words = ["", "ñ\0", 7, *(f"w{i}" for i in range(60_000))]
    vocabulary = Vocabulary(words)
    assert len(vocabulary.by_id) == len(words)
    assert [vocabulary.by_id[i] for i in (0, np.uint32(2), 60_002)] == ["", 7, "w59999"]
    for ids in [], [2, 1, 2], np.arange(99, dtype=np.uint32):
        assert vocabulary.by_id[ids].tolist() == [words[i] for i in ids]
    assert "tokens" not in vars(vocabulary)
