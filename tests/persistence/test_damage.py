"""Damaged files are refused cleanly. Set SKSEQ_FUZZ_ROUNDS for a long run."""

import json
import os
import pickle
import random
import struct
import zipfile
from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from skseq import load, save
from tests.persistence.models import MODELS, MORE, outputs

ROUNDS = int(os.environ.get("SKSEQ_FUZZ_ROUNDS", 100))
ODD_VALUES = [None, True, -1, 0, 1, 2, 33, 2**31, 10**30, 0.5, 1e308, "", "int8", [], [0], {}]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.skseq"
    save(MODELS["baseline"](), path)
    return path


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        buffers = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(buffers.pop("skseq.json")), buffers


def pack(path, manifest, buffers, compression=zipfile.ZIP_STORED):
    """Write a file with valid checksums, whatever it holds."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in {"skseq.json": json.dumps(manifest), **buffers}.items():
            archive.writestr(name, data)


def test_a_newer_file(path):
    pack(path, {"format_version": 4}, {})
    with pytest.raises(ValueError, match="model.skseq: .*version 4.*Upgrade"):
        load(path)


@pytest.mark.parametrize("data", [b"", b"\\data\\\n", pickle.dumps([1]), b"PK\5\6" + bytes(18)])
def test_other_files(path, data):
    path.write_bytes(data)
    with pytest.raises(ValueError, match="model.skseq: .*not a skseq model"):
        load(path)


def test_sizes_that_the_file_cannot_back(path):
    manifest, buffers = unpack(path)
    data = bytearray(path.read_bytes())
    struct.pack_into("<II", data, data.rindex(b"PK\1\2") + 20, 2**31, 2**31)
    path.write_bytes(data)
    with pytest.raises(ValueError, match="claims more data"):
        load(path)
    pack(path, manifest, buffers, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        load(path)
    manifest["model"]["state"]["values"]["shape"] = [10**12]
    pack(path, manifest, buffers)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"type": "estimator", "class": "save", "parameters": {}, "state": None}, "unknown estim"),
        ({"type": "array", "dtype": "O", "shape": [1], "buffer": "spare"}, "cannot have the type"),
        ({"type": "bytes", "buffer": "buffers/0"}, "'buffers/0' is missing"),
        ({"type": "random_state", "items": [[1] * 624, -9, 0, 0.0]}, "random state"),
        ({"type": "pickle"}, "unknown value"),
    ],
)
def test_values_outside_the_format(path, value, message):
    manifest, buffers = unpack(path)
    manifest["model"]["parameters"]["k"] = value
    pack(path, manifest, {**buffers, "spare": bytes(8)})
    with pytest.raises(ValueError, match=message):
        load(path)


def test_every_truncation_is_refused(path):
    for size in reversed(range(0, path.stat().st_size, 13)):
        os.truncate(path, size)
        with pytest.raises(ValueError, match="cut short"):
            load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    rng, data, expected, n_refused = random.Random(0), path.read_bytes(), outputs(load(path)), 0
    for _ in range(5 * ROUNDS):
        changed = bytearray(data)
        changed[rng.choice([rng.randrange(len(data)), -rng.randrange(500)])] ^= 1 << rng.randrange(
            8
        )
        path.write_bytes(changed)
        try:
            model = load(path)
        except ValueError as error:
            assert str(error).startswith("Cannot load")
            n_refused += 1
        else:
            assert outputs(model) == expected
    assert n_refused > ROUNDS


def places(node):
    """Every (container, key) in a manifest."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def alter(manifest, buffers, rng):
    node, key = rng.choice(list(places(manifest["model"])))
    stored = [node for node, key in places(manifest) if key == "buffer" and buffers[node[key]]]
    if rng.random() < 0.3:
        node[key] = rng.choice(ODD_VALUES)
        return
    node = rng.choice(stored)
    array = np.frombuffer(buffers[node["buffer"]], node.get("dtype", "uint8")).copy()
    place, action = rng.randrange(len(array)), rng.randrange(5)
    if action == 0 and len(node.get("shape", [0])) == 1:
        array = np.resize(array, rng.choice([0, place, len(array) + 1]))
        node.update({"shape": [len(array)]} if "shape" in node else {})
    elif action == 1:
        array.view(np.uint8)[rng.randrange(array.nbytes)] = rng.randrange(256)
    elif action == 2:
        array[place] = rng.choice(array)
    else:
        odd = rng.choice([0, -1, 1, 2**31 - 1, len(array), array.max() + 1, np.nan, np.inf])
        array[place : rng.choice([place + 1, None])] = np.array(odd).astype(array.dtype)
    buffers[node["buffer"]] = array.tobytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_altered_contents_with_valid_checksums(name, path, tmp_path):
    """Such a file is refused, or is some other model that is safe to use."""
    rng, altered, n_refused = random.Random(0), tmp_path / "altered", 0
    save(MODELS[name](), path, counts=True)
    for _ in range(ROUNDS):
        manifest, buffers = unpack(path)
        alter(manifest, buffers, rng)
        pack(altered, manifest, buffers)
        try:
            model = load(altered)
        except ValueError:
            n_refused += 1
            continue
        try:
            outputs(model)
        except ValueError as error:  # Zeros among its probabilities still make a model.
            assert "no possible path" in str(error)
        if hasattr(model, "partial_fit"):
            with suppress(ValueError):  # Like any fit, this checks the other parameters.
                outputs(model.partial_fit(*MORE))
    assert ROUNDS / 10 < n_refused < ROUNDS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_an_altered_parameter_is_refused_or_changes_no_score(name, path, tmp_path):
    model, altered = MODELS[name](), tmp_path / "altered"
    save(model, path)
    manifest, buffers = unpack(path)
    parameters, expected = manifest["model"]["parameters"], outputs(model)
    for key, value in product(parameters, [-1, 33, "", [0]]):
        manifest["model"]["parameters"] = parameters | {key: value}
        pack(altered, manifest, buffers)
        try:
            model = load(altered)
        except ValueError:
            continue
        assert outputs(model) == expected, (key, value)
