import io
import tarfile
import unicodedata
import zipfile

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data import archives
from edge_nsvm.training.data.archives import unpacked
from edge_nsvm.training.data.folders import read_classes


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path, *entries):
    with tarfile.open(path, "w:gz") as tar:
        for name, fields in entries:
            entry = tarfile.TarInfo(name)
            for field, value in fields.items():
                setattr(entry, field, value)
            tar.addfile(entry, io.BytesIO(bytes(entry.size)))
    return path


def test_names_are_read_as_a_mac_and_powershell_write_them(tmp_path):
    stored = unicodedata.normalize("NFD", "geöffnet").encode()
    names = ("X" * len(stored) + "/1.jpg", "zu\\1.jpg", "__MACOSX/zu/._1.jpg")
    path = write_zip(tmp_path / "a.zip", dict.fromkeys(names, b""))
    path.write_bytes(path.read_bytes().replace(b"X" * len(stored), stored))
    assert read_classes(path, "train").classes == ("geöffnet", "zu")


def test_nothing_is_written_outside_the_folder(tmp_path):
    for name in ("../out.jpg", "a\\..\\..\\out.jpg"):
        with pytest.raises(EdgeNsvmError, match="leads out"):
            unpacked(write_zip(tmp_path / f"{len(name)}.zip", {name: b""}))
    link = {"type": tarfile.SYMTYPE, "linkname": str(tmp_path)}
    entries = ("link", link), ("link/out.jpg", {}), (str(tmp_path / "out.jpg"), {})
    folder = unpacked(write_tar(tmp_path / "a.tgz", *entries, ("pipe", {"type": tarfile.FIFOTYPE})))
    assert not (tmp_path / "out.jpg").exists()
    assert [path.name for path in folder.rglob("*") if not path.is_dir()] == ["out.jpg"] * 2


def test_a_file_that_tar_stored_once_has_both_its_names(tmp_path):
    second = {"type": tarfile.LNKTYPE, "linkname": "a"}
    folder = unpacked(write_tar(tmp_path / "a.tgz", ("a", {"size": 5}), ("b", second)))
    assert (folder / "b").read_bytes() == bytes(5)


def test_the_limit_is_applied_to_declared_sizes(tmp_path):
    entry = tarfile.TarInfo("a.jpg")
    entry.size = 1 << 40
    (tmp_path / "a.tar").write_bytes(entry.tobuf() + bytes(2048))
    with pytest.raises(EdgeNsvmError, match=r"a\.tar: .*over the limit of 256 MiB"):
        unpacked(tmp_path / "a.tar")


def test_archives_in_an_archive_share_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 15_000)
    inner = write_zip(tmp_path / "inner.zip", {"1.jpg": bytes(10_000)}).read_bytes()
    with pytest.raises(EdgeNsvmError, match="over the limit"):
        read_classes(write_zip(tmp_path / "a.zip", {"a.zip": inner, "b.zip": inner}), "train")


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_download_that_broke_off_is_named(tmp_path, name, kept):
    path = tmp_path / name
    if name == "a.zip":
        write_zip(path, {"a/1.jpg": bytes(99)})
    else:
        write_tar(path, *((f"{n}.jpg", {"size": 99_999}) for n in range(9)))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(EdgeNsvmError, match=f"{name}: .*truncated"):
        unpacked(path)
