"""The model file: an uncompressed ZIP archive of a JSON manifest and numbered buffers."""

import io
import json
import os
from typing import IO, Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

import skseq
from skseq._io.files import atomic_write, is_compressed, name_of, open_binary
from skseq._persistence.members import MemberReader, write_members
from skseq._persistence.ready import get_ready
from skseq._persistence.values import Packer, Unpacker, is_fitted, is_ours
from skseq._validation import check_choice

FORMAT_VERSION = 3
_MANIFEST = "skseq.json"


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
        write_members(file, members)


def _is_model(value: Any) -> bool:
    return is_ours(value) or type(value) is Pipeline


def _check_readable(members: dict[str, Any]) -> None:
    """Read the model back from memory, so that no file is replaced by one that `load` refuses."""

    def read_buffer(name: str, in_place: bool) -> np.ndarray:
        data = np.frombuffer(members[name], np.uint8)
        return data if in_place else data.copy()

    unpacker = Unpacker(read_buffer, FORMAT_VERSION)
    try:
        unpacker.decode(json.loads(members[_MANIFEST])["model"])
    except ValueError as error:
        raise ValueError(
            f"Cannot save this model, as it would not load again: {str(error).rstrip('.')}. "
            "Correct it with set_params, or fit it again."
        ) from error


def load(path: str | os.PathLike[str], *, mmap_mode: str | None = None) -> Any:
    """Read an estimator stored by `save`. Nothing in the file is run, and all of it is checked.

    Parameters
    ----------
    path : path
    mmap_mode : {None, "r"}, default=None
        With ``"r"``, a language model's tables are checked and then used where they lie in the
        file, so all the processes that open it share one copy. `save` may replace such a file,
        but nothing may write into it while it is in use. A compressed file, a file of counts and
        a tagger are read into memory all the same.

    Returns
    -------
    estimator
        It gives the same scores as the one that was saved. If its counts were kept,
        ``partial_fit`` carries on. Its tables are ready, so processes that fork later share them.

    Raises
    ------
    ValueError
        If the file is not a model, is cut short or damaged, or has a newer format.
    """
    check_choice("mmap_mode", mmap_mode, (None, "r"))
    with open_binary(path) as file:
        try:
            if is_compressed(path):
                return _read(io.BytesIO(file.read()), may_map=False)
            return _read(file, may_map=mmap_mode == "r")
        except _NewerFormatError as error:
            raise ValueError(f"Cannot load {name_of(path)}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # Damage shows as a dozen kinds, from zipfile, json and NumPy.
            cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            raise ValueError(
                f"Cannot load {name_of(path)}: it is damaged, cut short or not a skseq model "
                f"({cause[:300].rstrip('.')}). Copy or save it again. Read a pickle with "
                "joblib.load, and an ARPA file with NGramLanguageModel.from_arpa. Of a binary "
                "file from KenLM, give the ARPA file that it was built from."
            ) from error


def _read(file: IO[bytes], may_map: bool) -> Any:
    with MemberReader(file, may_map) as members:
        manifest = json.loads(members.read(_MANIFEST).tobytes())
        version = manifest["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError("it has no format version")
        if version > FORMAT_VERSION:
            raise _NewerFormatError(
                f"it has format version {version}, which is newer than the {FORMAT_VERSION} that "
                f"skseq {skseq.__version__} reads. Upgrade skseq."
            )
        unpacker = Unpacker(members.read, version)
        estimator = unpacker.decode(manifest["model"])
    if not (_is_model(estimator) and is_fitted(estimator)):
        raise ValueError("it holds no fitted estimator")
    for each in unpacker.fitted:
        get_ready(getattr(each, "_state", None))  # A search has none, but its winner is listed too.
    return estimator
