"""Damaged files give a corpus or a clean error. Set SKSEQ_FUZZ_ROUNDS for a long run."""

import os
import random
from io import BytesIO

import pytest

from skseq._io import files as _files
from skseq.datasets import read_conllu, read_file, read_paragraphs, read_sentences, write_conllu
from tests.datasets.corpus import CONLLU, FORMATS
from tests.datasets.test_kinds import KINDS

ROUNDS = int(os.environ.get("SKSEQ_FUZZ_ROUNDS", 500))
PIECES = [
    *'\t\n\r #/_-.1",;[]{}:\0\x0b\x1c\ufeff\xa0\u2028é',
    "\n\n",
    "-DOCSTART-",
    "# a = b",
    "word\ttag\n",
    "",
]


def damaged(text, rng):
    data = bytearray(text.encode())
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice(PIECES).encode() if rng.random() < 0.95 else rng.randbytes(1)
        data[start : start + rng.choice([0, 0, 1, 1, 5, 40, 999])] = piece
    return bytes(data)


@pytest.mark.parametrize("format", FORMATS)
def test_only_clean_errors(format, monkeypatch, tmp_path):
    rng, (own_reader, text), n_read = random.Random(0), FORMATS[format], 0
    for _ in range(ROUNDS):
        data = damaged(text, rng)
        reader = rng.choice([own_reader] * 4 + [read_file, read_sentences])
        monkeypatch.setattr(_files, "BLOCK_SIZE", rng.choice([50, 1 << 20]))
        try:
            result = reader(BytesIO(data))
        except ValueError as error:
            assert type(error) is ValueError and str(error).startswith("<open file>"), data
            continue
        n_read += 1
        X, y = (result, result) if reader is read_sentences else result
        assert list(map(len, X)) == list(map(len, y)), data
        assert all(row and all(row) for row in X + y), data
        if reader is read_conllu:
            tags = [["NEW"] * len(words) for words in X]
            write_conllu(tmp_path / "out", X, tags, template=BytesIO(data))
            assert read_conllu(tmp_path / "out") == (X, tags), data
    assert ROUNDS / 10 < n_read < ROUNDS


@pytest.mark.parametrize("kind", KINDS)
def test_only_clean_errors_from_tables_and_json(kind):
    rng, (text, options) = random.Random(0), KINDS[kind]
    for _ in range(ROUNDS // 10):
        data = damaged(text, rng)
        try:
            X, y = read_file(BytesIO(data), **options)
        except ValueError as error:
            assert type(error) is ValueError and str(error).startswith("<open file>"), data
            continue
        assert list(map(len, X)) == list(map(len, y)), data
        assert all(row and "" not in row and None not in row for row in X + y), data


def test_only_clean_errors_from_paragraphs():
    rng, n_read = random.Random(0), 0
    for _ in range(ROUNDS // 2):
        data = damaged(CONLLU, rng)
        try:
            texts, y = read_paragraphs(BytesIO(data))
        except ValueError as error:
            assert type(error) is ValueError and str(error).startswith("<open file>"), data
            continue
        n_read += 1
        forms = [[word.form for word in words] for paragraph in y for words in paragraph]
        assert len(texts) == len(y) and forms == read_conllu(BytesIO(data))[0], data
    assert n_read > ROUNDS / 20
