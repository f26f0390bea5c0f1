"""Downloading Universal Dependencies treebanks."""

import hashlib
import os
import re
from difflib import get_close_matches
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from skseq._io.files import atomic_write
from skseq._validation import check_choice
from skseq.datasets._conllu import TAG_COLUMNS
from skseq.datasets._readers import read_conllu
from skseq.datasets._records import Sentences

RELEASE = "r2.16"
BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"

_SHA256 = {
    "en_ewt-ud-dev": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "en_ewt-ud-test": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
    "en_ewt-ud-train": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    "tr_imst-ud-dev": "3bdaab362b7a9af7cbf8944aee5c1c1d077970ad4bcafcf23c5c062d4cf93801",
    "tr_imst-ud-test": "fc9269bd598489b942a025b678779557266ce0c054a843e47c7db386d76d6459",
    "tr_imst-ud-train": "8d8b8b581dab9362e6f2e4328aef77b9fabec1d189a199e320ba136710c7bd83",
    "vi_vtb-ud-dev": "0b779257b9225575b3b30e15d64cc4ef9945a77f8cceb9f92d794b483a2752dd",
    "vi_vtb-ud-test": "abc1b0ea98661bbb494a8c0da123ba2fe1a3ef71322c380fe66468884d9b4285",
    "vi_vtb-ud-train": "1df180722db99b724f7368aca50597133bee28606de3394cd8d12a57da89978d",
    "zh_gsdsimp-ud-dev": "342a2969df6d6d08bdc25dbc067c93c86ab3099bb054a9921ae7067cbc2c53ad",
    "zh_gsdsimp-ud-test": "573f59b799b499a920d2d5bdc0e3c1dbd7bcacf86bdece4334ecbd03e21b6150",
}


class _Treebank(NamedTuple):
    repository: str
    prefix: str  # What the names of its files start with.
    train_parts: list[str]  # Empty unless the training file is too large to come whole.


def fetch_ud(
    treebank: str,
    split: str = "train",
    *,
    tag: str | None = "upos",
    code: str | None = None,
    data_home: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
) -> tuple[Sentences, Any]:
    """Download one part of a Universal Dependencies 2.16 treebank, once, and read it.

    Each treebank has a licence of its own, stated in its repository. A training file that comes
    in parts is joined. A download enters the cache only once it has been read as whole CoNLL-U.
    English-EWT, Turkish-IMST, Vietnamese-VTB and the dev and test splits of Chinese-GSDSimp are
    also checked against known SHA-256 sums.

    Parameters
    ----------
    treebank : str
        Such as ``"UD_English-EWT"``, ``"English-EWT"`` or ``"en_ewt"``.
    split : {"train", "dev", "test"}
    tag : {"upos", "xpos", "upos+feats"} or None
        As in `read_conllu`.
    code : str, optional
        The language code that starts the file names, needed only for a mirror's own treebank
        that is not in the release.
    data_home : path, optional
        The cache is the folder ``skseq`` in this one, by default scikit-learn's data home.
    base_url : str, optional
        A mirror laid out like the project's repositories on GitHub.

    Returns
    -------
    X, y : lists of lists of str

    Examples
    --------
    >>> X, y = fetch_ud("UD_English-EWT", "train")  # doctest: +SKIP
    """
    from sklearn.datasets import get_data_home

    check_choice("split", split, ("train", "dev", "test"))
    check_choice("tag", tag, [*TAG_COLUMNS, None])
    repository, prefix, train_parts = _find(treebank, code)
    path = Path(get_data_home(data_home), "skseq", f"ud-{RELEASE}", f"{prefix}-ud-{split}.conllu")
    sha256 = _SHA256.get(path.stem)
    if not path.exists() or (sha256 and sha256 != hashlib.sha256(path.read_bytes()).hexdigest()):
        stem = f"{(base_url or BASE_URL).rstrip('/')}/{repository}/{RELEASE}/{path.stem}"
        endings = [f"-{part}" for part in train_parts if split == "train"] or [""]
        _download([f"{stem}{ending}.conllu" for ending in endings], path, sha256)
    return read_conllu(path, tag)


def _find(treebank: str, code: str | None) -> _Treebank:
    """Look a treebank up by either of its names, in the list of the release."""
    known = {}
    listing = (files("skseq.datasets") / "ud_treebanks.tsv").read_text("utf-8")
    for row in listing.splitlines()[1:]:
        repository, prefix, *parts = row.split()
        for name in repository.removeprefix("UD_").lower(), prefix:
            known[name] = _Treebank(repository, prefix, parts)
    name = str(treebank).lower().removeprefix("ud_")
    if name in known:
        return known[name]
    match = re.fullmatch(r"(?:UD_)?([A-Za-z_]+-([A-Za-z0-9]+))", str(treebank))
    if match and re.fullmatch("[a-z]{2,3}", code or ""):
        return _Treebank(f"UD_{match[1]}", f"{code}_{match[2].lower()}", [])
    similar = [key for key in known if key.startswith((f"{name}-", f"{name}_"))]
    examples = [known[key].repository for key in similar or get_close_matches(name, known)]
    raise ValueError(
        f"Universal Dependencies {RELEASE[1:]} has no treebank {treebank!r}. Give its repository's "
        f"name, such as {', '.join(map(repr, examples or ['UD_English-EWT']))}."
    )


def _download(urls: list[str], path: Path, sha256: str | None) -> None:
    """Join files in the cache, but only once each has proved to be whole CoNLL-U."""
    from sklearn.datasets import fetch_file

    with TemporaryDirectory(dir=path.parents[2]) as folder:
        parts = []
        for url in urls:
            try:
                parts.append(fetch_file(url, folder, url.rpartition("/")[2], sha256, n_retries=1))
                read_conllu(parts[-1], tag=None)
                if not parts[-1].read_bytes().endswith(b"\n\n"):
                    raise ValueError("it stops in the middle of a sentence")
            except (OSError, ValueError, HTTPException) as error:
                raise OSError(
                    f"Could not download {url} ({error}). Check the connection, and that the "
                    f"treebank has this split; or put a copy of the whole split at {path}."
                ) from error
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            for part in parts:
                file.write(part.read_bytes())
