"""Downloading Universal Dependencies treebanks."""

import hashlib
import os
import re
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skseq._validation import check_choice
from skseq.datasets._conllu import TAG_COLUMNS, read_conllu
from skseq.datasets._text_file import Sentences

RELEASE = "r2.16"
BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"

# A repository is named after its language, and its files after that language's code.
_LANGUAGES = dict(
    entry.split(":")
    for entry in """
    af:Afrikaans ar:Arabic be:Belarusian bg:Bulgarian ca:Catalan cop:Coptic cs:Czech cy:Welsh
    cu:Old_Church_Slavonic da:Danish de:German el:Greek en:English es:Spanish et:Estonian
    eu:Basque fa:Persian fi:Finnish fo:Faroese fr:French fro:Old_French ga:Irish
    gd:Scottish_Gaelic gl:Galician got:Gothic grc:Ancient_Greek he:Hebrew hi:Hindi hr:Croatian
    hu:Hungarian hy:Armenian id:Indonesian is:Icelandic it:Italian ja:Japanese ka:Georgian
    kk:Kazakh ko:Korean la:Latin lt:Lithuanian lv:Latvian lzh:Classical_Chinese mr:Marathi
    mt:Maltese nl:Dutch no:Norwegian pcm:Naija pl:Polish pt:Portuguese ro:Romanian ru:Russian
    sa:Sanskrit sk:Slovak sl:Slovenian sme:North_Sami sr:Serbian sv:Swedish ta:Tamil te:Telugu
    th:Thai tl:Tagalog tr:Turkish ug:Uyghur uk:Ukrainian ur:Urdu vi:Vietnamese wo:Wolof
    yue:Cantonese zh:Chinese
    """.split()  # noqa: SIM905
)
_MIXED_CASE = {name.lower(): name for name in ("AnCora", "GSDSimp")}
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

    Each treebank has a licence of its own, stated in its repository.

    Parameters
    ----------
    treebank : str
        Such as ``"UD_English-EWT"``, ``"English-EWT"`` or ``"en_ewt"``.
    split : {"train", "dev", "test"}
    tag : {"upos", "xpos", "upos+feats"} or None
        As in `read_conllu`.
    code : str, optional
        The language code that starts the file names, needed only for a less common language.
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
    repository, prefix = _names(treebank, code)
    path = Path(get_data_home(data_home), "skseq", f"ud-{RELEASE}", f"{prefix}-ud-{split}.conllu")
    sha256 = _SHA256.get(path.stem)
    if not path.exists() or (sha256 and sha256 != hashlib.sha256(path.read_bytes()).hexdigest()):
        url = f"{(base_url or BASE_URL).rstrip('/')}/{repository}/{RELEASE}/{path.name}"
        _download(url, path, sha256)
    return read_conllu(path, tag)


def _names(treebank: str, code: str | None) -> tuple[str, str]:
    """The repository's name and the start of its files' names."""
    if match := re.fullmatch(r"([a-z]{2,3})_([a-z0-9]+)", str(treebank)):
        code, name = match.groups()
        language, name = _LANGUAGES.get(code), _MIXED_CASE.get(name, name.upper())
    elif match := re.fullmatch(r"(?:UD_)?([A-Za-z_]+)-([A-Za-z0-9]+)", str(treebank)):
        language, name = match.groups()
        code = code or next((key for key, known in _LANGUAGES.items() if known == language), None)
    if not (match and language and re.fullmatch("[a-z]{2,3}", code or "")):
        raise ValueError(
            f"Cannot tell where the treebank {treebank!r} is. Give its repository's name, such as "
            "'UD_English-EWT', and for a less common language the code that starts its file "
            "names: fetch_ud('UD_Breton-KEB', 'test', code='br')."
        )
    return f"UD_{language}-{name}", f"{code}_{name.lower()}"


def _download(url: str, path: Path, sha256: str | None) -> None:
    """Put a file in the cache, but only once it has proved to be a whole treebank."""
    from sklearn.datasets import fetch_file

    with TemporaryDirectory(dir=path.parents[2]) as folder:
        try:
            download = fetch_file(url, folder, path.name, sha256, n_retries=1)
            read_conllu(download, None)
            if not download.read_bytes().endswith(b"\n\n"):
                raise ValueError("it stops in the middle of a sentence")
        except (OSError, ValueError, HTTPException) as error:
            raise OSError(
                f"Could not download {url} ({error}). Check the connection, the treebank's name, "
                f"and that it has this split; or put a copy of the file at {path}."
            ) from error
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(download, path)
