"""Training with CRFsuite, which is trusted with nothing but numbers that we have checked.

It crashes the process on empty input or a damaged model, and mangles some characters. So it sees
features and tags as their ids, and its model file is read for the weights and thrown away.
"""

import errno
import os
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skseq._crf.counted import Tables, TrainingSet

_Weights = dict[tuple[str, str], float]


def train(data: TrainingSet, **options: Any) -> Tables:
    """Return the weights, as `adagrad.train` does. CRFsuite has none for the start and the end."""
    from sklearn_crfsuite import CRF

    features, tags, offsets, n_tags, _ = data
    names = np.array(list(map(str, range(max(features.shape[1], n_tags)))), object)
    spans = [(start, stop) for start, stop in pairwise(offsets.tolist()) if start < stop]
    are_flags = (features.data == 1).all()

    def item(start: int, stop: int) -> Any:
        ids = names[features.indices[start:stop]].tolist()
        return ids if are_flags else dict(zip(ids, features.data[start:stop].tolist()))

    X: Any = (
        [item(*row) for row in pairwise(features.indptr[a : b + 1].tolist())] for a, b in spans
    )
    y = [names[tags[start:stop]].tolist() for start, stop in spans]
    with TemporaryDirectory() as folder:
        path = Path(folder, "crf")
        crf = CRF(all_possible_transitions=True, model_filename=_for_fopen(path), **options)
        crf.fit(list(X) if options["verbose"] else X, y)  # Its progress bar asks for a length.
        weights, transitions = _read_weights(path.read_bytes())
    return (
        _matrix(weights, (features.shape[1], n_tags)),
        _matrix(transitions, (n_tags + 1, n_tags + 1)).toarray(),
    )


def _for_fopen(path: Path) -> bytes:
    """CRFsuite would pass text to C as UTF-8, which is not how every system names its files."""
    return str(path).encode("mbcs") if os.name == "nt" else os.fsencode(path)


def _read_weights(model: bytes) -> tuple[_Weights, _Weights]:
    """CRFsuite ignores a failure to write its model, so check the file before it is opened."""
    from pycrfsuite import Tagger

    no_room = OSError(
        errno.ENOSPC,
        "CRFsuite ran out of room for its working files. Free some, or set TMPDIR",
        gettempdir(),
    )
    # The header ends with the place of the last chunk, whose name is written after its body.
    if not model.startswith(b"AFRF", int.from_bytes(model[44:48], "little")):
        raise no_room
    try:
        with Tagger().open_inmemory(model) as tagger:
            contents = tagger.info()
        return contents.state_features, contents.transitions
    except RuntimeError:  # It lists the weights through a second file.
        raise no_room from None
    except AttributeError:  # How its reader fails on a weight that is not finite.
        raise ValueError(
            "Training overflowed. Scale numeric features to about 1, or lower the penalties."
        ) from None


def _matrix(weights: _Weights, shape: tuple[int, int]) -> csr_array:
    rows, columns = np.array(list(weights), np.int32).reshape(-1, 2).T
    return csr_array((np.fromiter(weights.values(), float), (rows, columns)), shape)
