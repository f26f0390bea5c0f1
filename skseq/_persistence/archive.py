"""The model file: an uncompressed ZIP archive of a JSON manifest and numbered buffers."""

import io
import json
import os
import zipfile
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

import skseq
from skseq._io.files import atomic_write, is_compressed, name_of, open_binary
from skseq._persistence.values import Packer, Unpacker, is_fitted, is_ours
from skseq._validation import check_choice

FORMAT_VERSION = 3
_MANIFEST = "skseq.json"
# Small enough that a piece is read, checksummed and copied without leaving the processor's cache.
_PIECE = 1 << 18


class _NewerFormatError(ValueError):
    pass


def save(estimator: Any, path: str | os.PathLike[str], *, counts: bool | str = "auto") -> None:
    """Store a fitted estimator in a file that later releases can read, and that holds no code.

    An existing file is replaced only once the new one is whole.

    Parameters
    ----------
    estimator : a fitted skseq estimator, or a Pipeline of skseq steps
        A pipeline's steps are stored, and not its ``memory`` or ``verbose``.
    path : path
        Compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``, which is smaller and slower.
    counts : {"auto", True, False}, default="auto"
        Whether to keep all the training counts, which ``partial_fit`` needs. They include the
        words and n-grams that ``min_count``, ``prune`` and the like left out of the model, so
        ``"auto"`` keeps them only if nothing was left out.

    Examples
    --------
    >>> import tempfile
    >>> from skseq import MostFrequentTagBaseline
    >>> tagger = MostFrequentTagBaseline().fit([["el", "gato"]], [["DET", "NOUN"]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(tagger, f"{folder}/tagger.skseq")
    ...     load(f"{folder}/tagger.skseq").predict([["gato"]])
    [['NOUN']]
    """
    if isinstance(estimator, str | os.PathLike):
        raise ValueError("The estimator comes first: save(estimator, path).")
    if not _is_model(estimator):
        raise ValueError(
            f"save stores skseq's own estimators and pipelines of them, not a "
            f"{type(estimator).__name__}. Of scikit-learn's searches, save best_estimator_. "
            "To keep the whole object, use joblib.dump or skops."
        )
    check_choice("counts", counts, ("auto", True, False))
    if not is_fitted(estimator):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")
    packer = Packer(counts)
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"skseq {skseq.__version__}",
        "model": packer.encode(estimator, "the estimator"),
    }
    members = {_MANIFEST: json.dumps(manifest).encode(), **packer.buffers}
    _check_readable(members)
    with atomic_write(path) as file:
        # Shown no seek, zipfile writes straight through, as gzip needs.
        stream: Any = SimpleNamespace(write=file.write, flush=file.flush)
        with zipfile.ZipFile(stream, "w") as archive:
            for name, data in members.items():
                info = zipfile.ZipInfo(name)  # With a fixed date: the same model, the same file.
                info.file_size, info.external_attr = len(data), 0o644 << 16
                with archive.open(info, "w") as member:
                    member.write(data)


def _is_model(value: Any) -> bool:
    return is_ours(value) or type(value) is Pipeline


def _check_readable(members: dict[str, Any]) -> None:
    """Read the model back from memory, so that no file is replaced by one that `load` refuses."""
    unpacker = Unpacker(lambda name: np.frombuffer(members[name], np.uint8).copy(), FORMAT_VERSION)
    try:
        unpacker.decode(json.loads(members[_MANIFEST])["model"])
    except ValueError as error:
        raise ValueError(
            f"Cannot save this model, as it would not load again: {str(error).rstrip('.')}. "
            "Correct it with set_params, or fit it again."
        ) from error


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator stored by `save`. Nothing in the file is run, and all of it is checked.

    Parameters
    ----------
    path : path

    Returns
    -------
    estimator
        It gives the same scores as the one that was saved. If its counts were kept,
        ``partial_fit`` carries on.

    Raises
    ------
    ValueError
        If the file is not a model, is cut short or damaged, or has a newer format.
    """
    with open_binary(path) as file:
        try:
            return _read(io.BytesIO(file.read()) if is_compressed(path) else file)
        except _NewerFormatError as error:
            raise ValueError(f"Cannot load {name_of(path)}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # Damage shows as a dozen kinds, from zipfile, json and NumPy.
            cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            raise ValueError(
                f"Cannot load {name_of(path)}: it is damaged, cut short or not a skseq model "
                f"({cause[:300].rstrip('.')}). Copy or save it again. Read a pickle with "
                "joblib.load, and an ARPA file with NGramLanguageModel.from_arpa."
            ) from error


def _read(file: IO[bytes]) -> Any:
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        unread = {info.filename: info for info in archive.infolist()}
        if sum(info.file_size for info in unread.values()) > size:
            raise ValueError("it is compressed, or claims more data than it holds")

        def read_member(name: str) -> np.ndarray:
            # Each is read once at most, so a small file cannot ask for much memory.
            if name not in unread:
                raise ValueError(f"its part {name!r} is missing")
            return _read_member(archive, unread.pop(name))

        manifest = json.loads(read_member(_MANIFEST).tobytes())
        version = manifest["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError("it has no format version")
        if version > FORMAT_VERSION:
            raise _NewerFormatError(
                f"it has format version {version}, which is newer than the {FORMAT_VERSION} that "
                f"skseq {skseq.__version__} reads. Upgrade skseq."
            )
        estimator = Unpacker(read_member, version).decode(manifest["model"])
    if not (_is_model(estimator) and is_fitted(estimator)):
        raise ValueError("it holds no fitted estimator")
    return estimator


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    """Read a member into an array of bytes. zipfile checks its CRC-32 on reaching the end."""
    if info.compress_type != zipfile.ZIP_STORED or info.compress_size != info.file_size:
        raise ValueError(f"its part {info.filename!r} is compressed, or has two sizes")
    data = np.empty(info.file_size, np.uint8)
    with archive.open(info) as member:
        for start in range(0, len(data), _PIECE):
            data.data[start : start + _PIECE] = member.read(_PIECE)
    return data
