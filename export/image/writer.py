"""Writing the image.

All that starts the service lies on the root partition. Imager and the first boot rewrite
firstrun.sh, user-data and parts of cmdline.txt, so nothing relies on those.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path

from edge_nsvm.common.files import replacing
from edge_nsvm.common.memory import MIB
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.devices.installer import layout
from edge_nsvm.devices.installer.web_token import new_token
from edge_nsvm.devices.programs import find_program
from edge_nsvm.export.bundle.contents import gather_bundle
from edge_nsvm.export.bundle.deployment import ASSETS, Deployment, check_deployment, check_output
from edge_nsvm.export.image.base import identify_base
from edge_nsvm.export.image.copying import base_layout, move_to_end, require_space, split_base
from edge_nsvm.export.image.ext4 import Ext4
from edge_nsvm.export.image.fat import Fat
from edge_nsvm.export.image.imager import write_manifest
from edge_nsvm.export.image.partitions import set_root_size
from edge_nsvm.web.address import parse_address

FIRST_BOOT = "releases/first-boot"
_ALIGNMENT_BYTES = 8 * MIB
_SPARE_BYTES = 64 * MIB
# Raspberry Pi's kernels leave the memory controller off, and systemd then ignores MemoryMax.
_MEMORY_CONTROLLER = b"cgroup_enable=memory"


def export_image(
    deployment: Deployment, base: Path, output: Path, progress: Progress = silent
) -> str | None:
    """Write `output`, and a manifest for Raspberry Pi Imager beside it. `base` is only read.

    Returns the link to its page, if that has a token on the boot partition.
    """
    check_output(output, base, deployment.model, deployment.config)
    for tool in ("debugfs", "e2fsck", "resize2fs", "mcopy", "mdir"):
        find_program(tool)
    partitions = base_layout(base)
    needs = check_deployment(deployment)
    with (
        replacing(output) as draft,
        tempfile.TemporaryDirectory(prefix=".edge-nsvm-", dir=output.parent) as scratch,
    ):
        require_space(output, partitions.end_bytes)
        boot, root = Fat(draft, partitions.boot_start_bytes), Ext4(Path(scratch, "root.ext4"))
        split_base(base, partitions, draft, root.path, progress)
        release = identify_base(base, boot, root)

        tree = Path(scratch, "tree")
        bundle = tree / layout.HOME / FIRST_BOOT
        gather_bundle(bundle, deployment, [release], needs, progress)
        progress("Adding the bundle", 0, 1)
        _make_room(root, bundle, output)
        _add_bundle(root, tree, bundle)
        _add_boot_files(boot, deployment)
        if needs.web:
            boot.write(layout.TOKEN, f"{(token := new_token())}\r\n".encode())
        has_cloud_init = boot.has("user-data")
        progress("Adding the bundle", 1, 1)

        set_root_size(draft, root.path.stat().st_size)
        move_to_end(root.path, draft, progress)
    progress("Checksum", 0, 1)
    write_manifest(output, deployment.board, has_cloud_init)
    progress("Checksum", 1, 1)
    return needs.web and f"http://raspberrypi.local:{parse_address(needs.web)[1]}/?token={token}"


def _make_room(root: Ext4, bundle: Path, output: Path) -> None:
    """For the bundle and for its installation, which so does not depend on the OS's own resize."""
    packed_bytes = sum(path.stat().st_size for path in bundle.rglob("*"))
    unpacked_bytes = 0
    for wheel in bundle.rglob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            unpacked_bytes += sum(member.file_size for member in archive.infolist())
    require_space(output, packed_bytes + _SPARE_BYTES)
    # The second copy is the release's model; the quarter is bytecode and partly filled blocks.
    wanted_bytes = 2 * packed_bytes + unpacked_bytes * 5 // 4 + _SPARE_BYTES
    while (missing_bytes := wanted_bytes - root.free_bytes()) > 0:
        size_bytes = root.path.stat().st_size + missing_bytes * 5 // 4
        root.grow(size_bytes + -size_bytes % _ALIGNMENT_BYTES + _ALIGNMENT_BYTES)


def _add_bundle(root: Ext4, tree: Path, bundle: Path) -> None:
    links = {**layout.UNIT_LINKS, f"{layout.HOME}/current": FIRST_BOOT}
    for name in (*layout.UNIT_FILES, *links):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in layout.UNIT_FILES.items():
        shutil.copyfile(bundle / source, tree / name)
    root.add(tree, links)


def _add_boot_files(boot: Fat, deployment: Deployment) -> None:
    readme = (ASSETS / "boot-readme.txt").read_bytes()
    boot.write("edge-nsvm-README.txt", readme.replace(b"\n", b"\r\n"))
    boot.write(layout.CONFIG, deployment.config.read_bytes())
    options = boot.read("cmdline.txt").strip()
    if _MEMORY_CONTROLLER not in options.split():
        # First, as the first boot removes its own options by patterns that reach the line's end.
        boot.write("cmdline.txt", _MEMORY_CONTROLLER + b" " + options + b"\n")
