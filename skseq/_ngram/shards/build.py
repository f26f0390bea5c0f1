"""The stages of a sharded build, and how large each task is to be."""

import math
import os
import re
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from skseq._corpus import Vocabulary
from skseq._io.files import check_writable, format_suffix, is_compressed, name_of
from skseq._ngram.arpa.writer import writable_spellings
from skseq._ngram.markers import N_MARKERS
from skseq._ngram.querying.tables import BackoffTables
from skseq._ngram.settings import Settings
from skseq._ngram.shards.counting import count_shards, n_waves
from skseq._ngram.shards.dealing import Division, divide
from skseq._ngram.shards.joining import JoinedOrder, join
from skseq._ngram.shards.reading import Chunk, read_text
from skseq._ngram.shards.smoothing import blocks_of, lay_out, smooth_blocks, survey, write_outcomes
from skseq._ngram.shards.statistics import StatisticsOfShards
from skseq._ngram.shards.vocabulary import choose_symbols
from skseq._ngram.shards.workshop import Workshop, workshop
from skseq._ngram.training.estimate import FittedNGrams, survivors
from skseq._ngram.training.smoothing import SMOOTHER_CLASSES
from skseq._ngram.vocabulary import ModelVocabulary
from skseq._persistence.archive import load, save
from skseq._persistence.values import Packer

_SIZE = re.compile(r"(\d+\.?\d*) ?(?:([KMGT])(?:i?B)?)?", re.IGNORECASE)
_SMALLEST_SHARD = 1 << 14
# A larger shard outgrows the processor's cache, and each record then takes twice as long.
_QUICKEST_SHARD = 1 << 20
# Each shard reads from every chunk, so past this many they are made as large as memory allows.
_MANY_SHARDS = 1000
_LARGEST_SHARD = _LARGEST_PASSAGE = 1 << 26  # A shard's nodes must be numbered in 32 bits.


def build_into(
    output: Any,
    model: Any,
    sources: list[Any],
    encoding: str,
    format: str | None,
    settings: Settings,
    memory: Any,
) -> FittedNGrams:
    """Fit an estimator that is not yet in use, write it to ``output``, and return its state."""
    n_bytes = check_memory(memory)
    path = _check_output(output, sources)
    is_arpa = format_suffix(path.name) == ".arpa"
    if not is_arpa:
        Packer("auto").encode(model, "the estimator")  # It refuses parameters that no file holds.
    with workshop(path, model.n_jobs, model.verbose) as shop:
        chunks = _read(shop, sources, encoding, format, settings.order, n_bytes)
        spellings, n_seen = choose_symbols(shop, chunks, settings, n_bytes)
        if is_arpa and not settings.prune[0]:  # Better to be refused now than after all the work.
            writable_spellings(Vocabulary.from_bytes(spellings))
        tables = _build(shop, chunks, spellings, n_seen, settings, n_bytes)
        model._state = FittedNGrams(ready_tables=tables)
        shop.announce("writing")
        if is_arpa:
            model.to_arpa(path)
        else:
            save(model, path)
    if is_arpa or is_compressed(path) or not path.is_file():
        return model._state  # The system keeps the tables' files for as long as they are mapped.
    del tables, model._state
    return load(path, mmap_mode="r")._state


def _check_output(output: Any, sources: list[Any]) -> Path:
    if not isinstance(output, str | os.PathLike):
        raise ValueError(f"output must be the path of the model to write, not {output!r}.")
    check_writable(output)
    path = Path(output).expanduser()
    for name in map(name_of, sources):
        if path.is_file() and os.path.isfile(name) and path.samefile(name):
            raise ValueError(f"{output} is also a text to be read. Give output another name.")
    return path


def check_memory(memory: Any) -> int:
    """The bytes in a size such as "500M"."""
    n_bytes = memory
    if isinstance(memory, str) and (size := _SIZE.fullmatch(memory.strip())):
        n_bytes = int(float(size[1]) * 1024 ** " KMGT".index((size[2] or " ").upper()))
    if not isinstance(n_bytes, Integral) or n_bytes < 1024:
        raise ValueError(
            f"memory must be a size such as '500M' or '2G', or at least 1024 bytes, not {memory!r}."
        )
    return int(n_bytes)


def _read(
    shop: Workshop, sources: list[Any], encoding: str, format: str | None, order: int, memory: int
) -> list[Chunk]:
    shop.folder.check_room(sum(os.path.getsize(path) for path in sources if isinstance(path, str)))
    # A character may be a word of its own, or give more than one record.
    n_characters = min(memory // (32 + 3 * _record_bytes(order)), _LARGEST_PASSAGE)
    shop.wake()
    chunks = read_text(shop, sources, encoding, format, order, n_characters)
    if not any(chunk.n_tokens for chunk in chunks):
        raise ValueError("The text has no tokens to learn from. Give a non-empty sentence.")
    return chunks


def _record_bytes(order: int) -> int:
    return 4 * (order + 1)


def _build(
    shop: Workshop,
    chunks: list[Chunk],
    spellings: bytes,
    n_seen: int,
    settings: Settings,
    memory: int,
) -> BackoffTables:
    """Return tables whose arrays are mapped from files in the workshop."""
    folder, order, record_bytes = shop.folder, settings.order, _record_bytes(settings.order)
    folder.write("symbols", np.frombuffer(spellings, np.uint8))
    settings = settings._replace(vocabulary=None)  # It would travel with every task.

    n_symbols, n_places = spellings.count(0), sum(chunk.n_places for chunk in chunks)
    shard_size = max(_QUICKEST_SHARD, 2 * n_symbols, n_places // _MANY_SHARDS)
    shard_size = min(shard_size, memory // (160 + 12 * record_bytes), _LARGEST_SHARD)
    n_shards = math.ceil(n_places / max(shard_size, _SMALLEST_SHARD))
    folder.check_room(n_places * record_bytes / n_waves(n_shards, shop.n_workers))
    division = divide(shop, chunks, settings, n_shards)
    orders = join(count_shards(shop, len(chunks), division.n_shards, n_symbols, settings), order)
    n_events = sum(chunk.n_events for chunk in chunks)
    return _tables(shop, division, orders, settings, n_events, n_seen)


def _tables(
    shop: Workshop,
    division: Division,
    orders: list[JoinedOrder],
    settings: Settings,
    n_events: int,
    n_seen: int,
) -> BackoffTables:
    folder, blocks = shop.folder, blocks_of(orders)
    smoother = SMOOTHER_CLASSES[settings.smoothing](settings)
    surveys = list(shop.run("pruning", survey, blocks, smoother))
    files = lay_out(blocks, surveys, smoother, n_events)
    # The shards make way for the output, which is as large as the tables.
    shards = [f"shard-{shard}" for shard in range(division.n_shards)]
    folder.check_room(max(files.n_bytes, 2 * files.n_bytes - sum(map(folder.size, shards))))

    unigrams = blocks[0].ngrams.counts(folder)
    keep = survivors(unigrams, 1, settings.prune[0])
    n_types, n_outcomes = int(np.count_nonzero(unigrams)), write_outcomes(folder, keep, settings)
    smoother.tune(StatisticsOfShards(shop, division, orders, blocks, surveys, n_types, n_outcomes))
    smooth_blocks(shop, files, blocks, surveys, smoother, n_events)
    for name in shards:
        folder.remove(name)

    symbols = Vocabulary.from_bytes(folder.read("symbols").tobytes())
    if not keep.all():
        symbols = symbols.select(np.flatnonzero(keep))
    n_cut = n_seen - int(np.count_nonzero(unigrams[keep][N_MARKERS:]))
    trie, arrays = files.mapped(folder)
    fields: dict[str, Any] = arrays | smoother.constants
    return BackoffTables(ModelVocabulary(symbols, settings.open_vocabulary, n_cut), trie, **fields)
