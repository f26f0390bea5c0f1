import io
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skseq._io import files as _files
from skseq._io.files import TextFile, atomic_write, read_blocks


def text_of(source, *args, **options):
    return "".join(text for _, text in read_blocks(source, *args, **options))


@given(
    lines=st.lists(st.text("añ猫 \t\u2028\x85", min_size=1), min_size=1),
    end=st.sampled_from(_files.LINE_ENDS),
    mark=st.sampled_from(["", "\ufeff"]),
    last_end=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-16-le", None]),
    size=st.integers(1, 20),
)
def test_blocks_are_numbered_whole_lines(lines, end, mark, last_end, encoding, size):
    saved = mark + end.join(lines) + end * last_end

    def opened():
        return io.BytesIO(saved.encode(encoding)) if encoding else io.StringIO(saved, newline="")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_files, "BLOCK_SIZE", size)
        read = []
        for line, text in read_blocks(opened(), encoding or "utf-8"):
            assert line == len(read) + 1 and text.endswith("\n")
            read += text.split("\n")[:-1]
        assert read == lines
        stretches = list(TextFile(opened(), encoding or "utf-8").stretches())
        assert "".join(text for _, text, _ in stretches) == "\n".join(lines) + "\n" * last_end
        assert max(len(text) for _, text, _ in stretches) <= 3 * size + 4


def test_an_open_file_stays_open_and_an_empty_one_has_no_blocks():
    file = io.BytesIO()
    assert list(read_blocks(file)) == [] and not file.closed


def test_decoding_error_names_the_file_line_and_option(tmp_path):
    path = tmp_path / "my corpus.txt"
    path.write_bytes(b"uno\r\n" * 300_000 + "año\n".encode("latin-1"))
    with pytest.raises(
        ValueError, match=r"my corpus.txt, line 300001: .*encoding='cp1252'.*'utf-16'"
    ):
        text_of(path)
    with open(path, encoding="utf-8") as file, pytest.raises(ValueError, match="corpus.*encoding"):
        text_of(file)
    assert text_of(path, "latin-1").endswith("uno\naño\n")


def test_a_character_cut_short_at_the_end_is_an_error():
    with pytest.raises(ValueError, match="line 2"):
        text_of(io.BytesIO("a\nñ".encode()[:-1]))


@pytest.mark.parametrize("encoding", ["klingon", "hex", None])
def test_unknown_encoding(encoding):
    with pytest.raises(ValueError, match="encoding must name"):
        text_of(io.BytesIO(b"a"), encoding)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:12] + bytes(9) + data[21:], bytes.upper]
)
@pytest.mark.parametrize(("name", "kind"), [("a.gz", "gzip"), ("a.bz2", "bzip2"), ("a.xz", "xz")])
def test_a_damaged_compressed_file(tmp_path, damage, name, kind):
    path = tmp_path / name
    with atomic_write(path) as file:
        file.write(str(list(range(999))).encode())
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{name} is not a whole {kind} file"):
        text_of(path)


def test_an_endless_line_is_refused_at_the_limit():
    class Endless:
        n_read = 0

        def read(self, size):
            self.n_read += size
            return "a" * size

    file = Endless()
    with pytest.raises(ValueError, match="line 1: .* 256 MiB"):
        text_of(file)
    assert file.n_read <= 257 << 20


def test_the_line_limit_is_exact_and_in_bytes(monkeypatch):
    monkeypatch.setattr(_files, "MAX_LINE_BYTES", 20)
    monkeypatch.setattr(_files, "BLOCK_SIZE", 8)
    assert text_of(io.StringIO("a\n" + "ñ" * 10 + "\n")).count("ñ") == 10
    with pytest.raises(ValueError, match="line 2"):
        text_of(io.StringIO("a\n" + "ñ" * 10 + "a\n"))


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.txt.bz2", "a.txt.xz"])
def test_a_failed_write_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    with atomic_write(path) as file:
        file.write(b"old\n")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new\n")
        raise KeyboardInterrupt
    assert text_of(path) == "old\n" and os.listdir(tmp_path) == [name]
    assert path.read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize(
    ("mishap", "status"),
    [
        ("os.kill(os.getpid(), 9)", -getattr(signal, "SIGKILL", 9)),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)); file.write(bytes(99))", 1),
    ],
)
def test_a_kill_or_a_full_disk_leaves_the_old_file(tmp_path, mishap, status):
    path = tmp_path / "a"
    path.write_text("old")
    script = (
        "import os, resource, sys; from skseq._io.files import atomic_write\n"
        f"with atomic_write(sys.argv[1]) as file: file.write(b'new'); file.flush(); {mishap}"
    )
    result = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True)
    assert result.returncode == status and path.read_text() == "old"
    assert (str(path) in result.stderr.decode()) == (status == 1)


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_writing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match="model.bin'$"),
        atomic_write(tmp_path / "no/model.bin"),
    ):
        pass
