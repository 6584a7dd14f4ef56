"""The files of a bundle, gathered in a folder."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from edge_nsvm import __version__
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.common.toml_file import read_toml
from edge_nsvm.devices import installer
from edge_nsvm.devices.installer import layout
from edge_nsvm.devices.installer.storage import checksum
from edge_nsvm.devices.releases import Release
from edge_nsvm.devices.wheels import build_wheel, download_wheels
from edge_nsvm.export.bundle.deployment import ASSETS, TAUGHT_CONFIG, Deployment, Needs
from edge_nsvm.zones import read_zones
from edge_nsvm.zones.reference import ReferenceFile, reference_path

_FORMAT = 1


def gather_bundle(
    folder: Path,
    deployment: Deployment,
    releases: Sequence[Release],
    needs: Needs,
    progress: Progress,
) -> None:
    modules = sorted(Path(installer.__file__).parent.glob("*.py"))
    system = [*layout.SYSTEM_FILES.values(), "system/launcher.sh"]
    files = {
        layout.CONFIG: deployment.config,
        "install.sh": ASSETS / "install.sh",
        **{f"installer/{module.name}": module for module in modules},
        **{name: ASSETS / Path(name).name for name in system},
    }
    files |= {f"{layout.CARRIED}/{place}": Path(path) for place, path in needs.carried.items()}
    if deployment.model and deployment.model.exists():
        files[layout.MODEL] = deployment.model
    if needs.mqtt_ca:
        files[layout.MQTT_CA] = needs.mqtt_ca
    zones = read_zones(needs.zones) if needs.zones else ()
    models = dict.fromkeys(zone.model for zone in zones if zone.model)
    packed = {path: f"system/zone-model-{number}.nsvm" for number, path in enumerate(models, 1)}
    files |= {name: path for path, name in packed.items()}
    for release in releases:
        step = f"Wheels for {release.name}"
        progress(step, 0, 2)
        wheels = [_our_wheel(deployment, release)]
        progress(step, 1, 2)
        wheels += download_wheels(release, release.requirements(needs.extras))
        progress(step, 2, 2)
        files |= {f"wheels/{release.abi}/{wheel.name}": wheel for wheel in wheels}

    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    names = [*files, layout.MANIFEST]
    if needs.zones:
        tables = read_toml(needs.zones, "[[zone]]")
        for zone, table in zip(zones, tables.get("zone", ()), strict=True):
            if zone.model:
                table["model"] = Path(packed[zone.model]).name
        (folder / layout.ZONES).write_text(tomlkit.dumps(tables), "utf-8")
        names.append(layout.ZONES)
    if needs.zones and (kept := ReferenceFile.beside(needs.zones).read(zones)):
        ReferenceFile.beside(folder / layout.ZONES).write(kept)
        names.append(str(reference_path(layout.ZONES)))
    manifest = {"format": _FORMAT, "version": __version__, "device": deployment.board.name}
    manifest["program_only"] = deployment.config == TAUGHT_CONFIG and not needs.zones
    (folder / layout.MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
    sums = [f"{checksum(folder / name)}  {name}\n" for name in sorted(names)]
    (folder / layout.CHECKSUMS).write_text("".join(sums), "utf-8")


def file_mode(path: Path) -> int:
    """What a bundle's file or folder gets, whatever this machine's umask."""
    if path.is_dir() or path.suffix == ".sh":
        return 0o755
    return 0o600 if path.name == layout.CONFIG else 0o644


def _our_wheel(deployment: Deployment, release: Release) -> Path:
    if deployment.wheels is None:
        return build_wheel(release)
    pattern = f"edge_nsvm-{__version__}-{release.python_tag}-*linux*_aarch64.whl"
    for wheel in sorted(deployment.wheels.glob(pattern)):
        if "musllinux" not in wheel.name:
            return wheel
    raise EdgeNsvmError(
        f"{deployment.wheels}: no {pattern}, which {release.name} needs. Build it in a clone with "
        f"`python -m edge_nsvm.devices.wheels --os {release.name}`"
    )
