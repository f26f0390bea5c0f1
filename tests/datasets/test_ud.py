"""Downloads, from a server on the loopback address and nowhere else."""

import gzip
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skseq.datasets import _ud
from tests.datasets.corpus import CONLLU, X, Y

pytestmark = pytest.mark.filterwarnings("ignore:Retry downloading")
BODY = CONLLU.encode()


def fetch_ud(*args, base_url=None, **options):
    assert _ud.BASE_URL.startswith("http://127.0.0.1:")
    return _ud.fetch_ud(*args, base_url=base_url or _ud.BASE_URL, **options)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, length = self.server.reply
        self.server.asked.append(self.path)
        self.send_response(status)
        if length:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.reply = [], (200, BODY, len(BODY))
        monkeypatch.setattr(_ud, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=partial(server.serve_forever, 0.01)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["UD_Spanish-AnCora", "Spanish-AnCora", "es_ancora"])
def test_downloads_once(server, name):
    assert fetch_ud(name, "dev") == fetch_ud("es_ancora", "dev") == (X, Y)
    assert server.asked == ["/UD_Spanish-AnCora/r2.16/es_ancora-ud-dev.conllu"]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("nl_alpino", "UD_Dutch-Alpino/r2.16/nl_alpino"),
        ("UD_Breton-KEB", "UD_Breton-KEB/r2.16/br_keb"),
        ("ru_taiga", "UD_Russian-Taiga/r2.16/ru_taiga"),
    ],
)
def test_any_treebank_is_known_by_either_name(server, name, path):
    assert fetch_ud(name, "test") == (X, Y)
    assert server.asked == [f"/{path}-ud-test.conllu"]


def test_the_parts_of_a_training_file_are_joined(server):
    assert fetch_ud("ru_syntagrus") == fetch_ud("Russian-SynTagRus") == (X * 3, Y * 3)
    stem = "/UD_Russian-SynTagRus/r2.16/ru_syntagrus-ud-train"
    assert server.asked == [f"{stem}-{part}.conllu" for part in "abc"]


def test_a_mirror_a_code_and_a_cache_folder(server, tmp_path):
    home, mirror = tmp_path / "new home", f"{_ud.BASE_URL}/mirror/"
    fetch_ud("UD_Breton-Own", "test", code="br", data_home=home, base_url=mirror)
    assert server.asked == ["/mirror/UD_Breton-Own/r2.16/br_own-ud-test.conllu"]
    assert (home / "skseq/ud-r2.16/br_own-ud-test.conllu").read_bytes() == BODY


@pytest.mark.parametrize(
    ("treebank", "reply"),
    [
        ("fr_gsd", (404, b"", 0)),
        ("fr_gsd", (200, BODY[:99], len(BODY))),
        ("fr_gsd", (200, BODY[:-1], None)),
        ("fr_gsd", (200, b"<html>Sign in</html>\n\n", None)),
        ("en_ewt", (200, BODY, len(BODY))),
    ],
)
def test_a_broken_download_leaves_nothing(server, tmp_path, treebank, reply):
    server.reply = reply
    with pytest.raises(OSError, match="Could not download http://127.0.0.1"):
        fetch_ud(treebank, "train")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("treebank", ["UD_Breton-ABC", "xx_keb", "../en_ewt", "English", None])
def test_unknown_names(server, treebank):
    with pytest.raises(ValueError, match="repository's name"):
        fetch_ud(treebank)
    assert not server.asked


@pytest.mark.parametrize("stem", _ud._SHA256)
def test_known_checksums_pass_and_a_damaged_cache_is_replaced(server, data, tmp_path, stem):
    server.reply = 200, gzip.decompress((data / f"{stem}.conllu.gz").read_bytes()), None
    first = fetch_ud(*stem.split("-ud-"))
    next(tmp_path.rglob("*.conllu")).write_bytes(BODY)
    assert fetch_ud(*stem.split("-ud-")) == first and len(server.asked) == 2
