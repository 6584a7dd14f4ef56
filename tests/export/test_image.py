import errno
import hashlib
import json
import lzma
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB
from edge_nsvm.export.bundle import Deployment
from edge_nsvm.export.bundle.deployment import TAUGHT_CONFIG, Needs, check_deployment
from edge_nsvm.export.image import export_image, writer
from edge_nsvm.export.image.copying import base_layout
from edge_nsvm.export.image.ext4 import Ext4
from edge_nsvm.export.image.fat import Fat
from tests.export.device_support import offline_wheels
from tests.support import program
from tests.support.disk import BOOT_START_BYTES, write_disk, write_tree

BUNDLE = "opt/edge-nsvm/releases/first-boot"


def elf(machine):
    return b"\x7fELF" + bytes(14) + machine.to_bytes(2, "little")


def make_base(folder, changes=None, root_mib=16):
    for tool in ("sfdisk", "mformat", "mke2fs"):
        program(tool)
    files = {
        "lib/systemd/systemd": elf(183),
        "usr/lib/os-release": "ID=debian\nVERSION_CODENAME=bookworm\n",
        "usr/bin/python3.11": "",
        "etc/systemd/system/multi-user.target.wants/ssh.service": "kept",
    }
    write_tree(folder / "tree", files | (changes or {}))
    write_disk(folder / "base.img", folder / "tree", root_mib, boot_mib=40)
    return folder / "base.img"


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    """The self-test has tests of its own, and would only slow these."""
    monkeypatch.setattr(writer, "check_deployment", lambda deployment: Needs((), None))
    (tmp_path / "model.nsvm").write_bytes(os.urandom(MIB))
    wheels = offline_wheels(tmp_path / "wheels", monkeypatch)
    return Deployment(tmp_path / "model.nsvm", BOARDS["pi-zero-2w"], wheels=wheels)


@pytest.fixture
def output(tmp_path):
    """In a folder whose name debugfs and mtools would take for options."""
    folder = tmp_path / '猫 "a"?offset=1@@2'
    folder.mkdir()
    return folder / "card.img"


def test_the_image_holds_the_bundle_and_starts_it(deployment, tmp_path, output):
    base = make_base(tmp_path)
    before, steps = digest(base), []
    export_image(deployment, base, output, lambda *step: steps.append(step))

    assert digest(base) == before
    assert sorted(output.parent.iterdir()) == [
        output,
        output.with_suffix(".img.rpi-imager-manifest"),
    ]
    assert {name for name, done, total in steps if done == total} == {name for name, *_ in steps}
    old, new = (
        json.loads(subprocess.check_output([program("sfdisk"), "--json", path]))["partitiontable"]
        for path in (base, output)
    )
    assert new["id"] == old["id"]
    assert [p["start"] for p in new["partitions"]] == [p["start"] for p in old["partitions"]]
    partition = new["partitions"][1]
    assert (partition["start"] + partition["size"]) * 512 == output.stat().st_size

    root = Ext4(output, partition["start"] * 512)
    root.check()
    assert root.free_bytes() > 48 * MIB
    assert root.read(f"{BUNDLE}/model.nsvm") == deployment.model.read_bytes()
    sums = [line.split() for line in root.read(f"{BUNDLE}/SHA256SUMS").decode().splitlines()]
    assert sum("cp311" in name for _, name in sums) == 1
    for expected, name in sums:
        assert hashlib.sha256(root.read(f"{BUNDLE}/{name}")).hexdigest() == expected
    script = " ".join(root.describe("opt/edge-nsvm/current/install.sh").split())
    assert "Mode: 0755" in script
    assert "User: 0 Group: 0" in script
    wants = "etc/systemd/system/multi-user.target.wants"
    assert root.read(f"{wants}/ssh.service") == b"kept"
    for unit in ("edge-nsvm.service", "edge-nsvm-setup.service"):
        assert f'"../{unit}"' in root.describe(f"{wants}/{unit}")
        assert b"/opt/edge-nsvm/current/" in root.read(f"etc/systemd/system/{unit}")

    boot, options = Fat(output, BOOT_START_BYTES), Fat(base, BOOT_START_BYTES).read("cmdline.txt")
    assert sorted(boot.names()) == ["cmdline.txt", "edge-nsvm-README.txt", "edge-nsvm.toml"]
    assert boot.read("cmdline.txt") == b"cgroup_enable=memory " + options
    listed = json.loads(output.with_suffix(".img.rpi-imager-manifest").read_text())["os_list"][0]
    assert (listed["extract_sha256"], listed["init_format"]) == (digest(output), "systemd")


def test_a_roomy_compressed_trixie_base_keeps_its_size_and_cloud_init(deployment, tmp_path, output):
    trixie = {"usr/lib/os-release": "VERSION_CODENAME=trixie\n", "usr/bin/python3.13": ""}
    base = make_base(tmp_path, trixie, root_mib=112)
    Fat(base, BOOT_START_BYTES).write("user-data", b"#cloud-config\n")
    packed = tmp_path / "base.img.xz"
    packed.write_bytes(lzma.compress(base.read_bytes(), preset=0))
    export_image(deployment, packed, output)

    assert output.stat().st_size == base.stat().st_size
    assert Fat(output, BOOT_START_BYTES).read("user-data") == b"#cloud-config\n"
    root = Ext4(output, base_layout(output).root_start_bytes)
    assert b"cp313" in root.read(f"{BUNDLE}/SHA256SUMS")
    assert "cloudinit-rpi" in output.with_suffix(".img.rpi-imager-manifest").read_text()


def refused(deployment, base, output, cause):
    output.write_text("the last good image")
    with pytest.raises(EdgeNsvmError, match=cause):
        export_image(deployment, base, output)
    assert list(output.parent.iterdir()) == [output]
    assert output.read_text() == "the last good image"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lib/systemd/systemd": elf(40)}, "wrong architecture: it is for 32-bit ARM"),
        ({"lib/systemd/systemd": elf(62)}, "wrong architecture: it is for x86-64"),
        ({"lib/systemd/systemd": ""}, "no systemd"),
        ({"usr/lib/os-release": "VERSION_CODENAME=bullseye"}, "release is bullseye"),
        ({"usr/lib/os-release": "VERSION_CODENAME=trixie"}, "no Python 3.13"),
        ({"opt/edge-nsvm/x": ""}, "holds edge-nsvm already"),
    ],
)
def test_another_system_is_refused(deployment, tmp_path, output, changes, cause):
    refused(deployment, make_base(tmp_path, changes), output, f"base.img: .*{cause}")


@pytest.mark.parametrize(
    ("offset", "content", "cause"),
    [
        (510, b"PK", "not a disk image"),
        (450, b"\xee", "with a GPT"),
        (466, b"\x07", "another layout .*0x07"),
        (482, b"\x83", "another layout"),
        (48 * MIB + 1080, b"\0\0", "not ext4"),
    ],
)
def test_another_layout_is_refused(deployment, tmp_path, output, offset, content, cause):
    base = make_base(tmp_path)
    overwrite(base, offset, content)
    refused(deployment, base, output, cause)


def test_a_file_system_too_new_for_e2fsprogs_is_named(deployment, tmp_path, output):
    base = make_base(tmp_path)
    root = f"{base}?offset={base_layout(base).root_start_bytes}"
    subprocess.run([program("debugfs"), "-w", "-R", "feature FEATURE_C30", root], check=True)
    with pytest.raises(EdgeNsvmError, match=r"base.img: .*e2fsprogs.* 1\.47"):
        export_image(deployment, base, output)


def test_a_truncated_or_damaged_base_is_refused(deployment, tmp_path, output):
    base, packed = make_base(tmp_path), tmp_path / "base.img.xz"
    whole = lzma.compress(base.read_bytes(), preset=0)
    for content, cause in ((whole[:-9], "truncated"), (whole[:-9] + bytes(9), "damaged")):
        packed.write_bytes(content)
        refused(deployment, packed, output, cause)
    os.truncate(base, 60 * MIB)
    refused(deployment, base, output, "truncated")


def test_a_lack_of_space_is_found_before_copying(deployment, tmp_path, output, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10 * MIB)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    refused(deployment, make_base(tmp_path), output, "needs 64M, and 10M are free")


def test_a_disk_that_fills_at_the_end_leaves_nothing(deployment, tmp_path, output, monkeypatch):
    def fill(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(writer, "move_to_end", fill)
    refused(deployment, make_base(tmp_path), output, "card.img: cannot write: No space left")


def test_a_write_that_debugfs_drops_is_noticed(tmp_path):
    subprocess.run([program("mke2fs"), "-qt", "ext4", tmp_path / "root.ext4", "4M"], check=True)
    write_tree(tmp_path / "tree", {"large": b"x" * (4 * MIB)})
    with pytest.raises(EdgeNsvmError, match="/large could not be written"):
        Ext4(tmp_path / "root.ext4").add(tmp_path / "tree", {})


def test_the_base_is_never_the_output(deployment, tmp_path):
    base = make_base(tmp_path)
    (tmp_path / "link.img").symlink_to(base)
    with pytest.raises(EdgeNsvmError, match="it is the input"):
        export_image(deployment, tmp_path / "link.img", base)


def test_an_image_with_no_model_has_its_pages_token_on_the_boot_partition(
    deployment, tmp_path, output, monkeypatch
):
    monkeypatch.setattr(writer, "check_deployment", check_deployment)
    taught = replace(deployment, model=None, config=TAUGHT_CONFIG)
    link = export_image(taught, make_base(tmp_path), output)
    boot = Fat(output, base_layout(output).boot_start_bytes)
    token = boot.read("edge-nsvm-token.txt").decode().strip()
    assert len(token) == 24 and link == f"http://raspberrypi.local:8080/?token={token}"
    assert b'photos = "photos"' in boot.read("edge-nsvm.toml")
