"""Export an image, boot it in QEMU, cut its power, and check that it goes on classifying."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from edge_nsvm.cli import run_command
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.memory import MIB
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.installer.layout import CONFIG, HOME, STATUS
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.devices.wheels import releases_option
from edge_nsvm.export.bundle import Deployment
from edge_nsvm.export.image import export_image
from edge_nsvm.export.image.fat import Fat
from tests.support.disk import BOOT_START_BYTES
from tests.system.arm.guest import Guest, powered
from tests.system.arm.patterns import train_patterns
from tests.system.arm.stand_in import StandIn, build_stand_in

_CLASSES, _NEW_CLASSES = ("level", "rising", "upright", "falling"), ("Grüne Äpfel", "猫")
_CONFIG = 'json = true\ngate = false\nmemory-budget = "96M"\n'
_NEW_CONFIG = '\ufeffjson = true\r\nmemory-budget = "112M"\r\ncsv = "frames.csv"\r\n'
_FRAMES = 50
_LINES = "journalctl --namespace edge-nsvm --output cat --all --no-pager"
_RESTARTED = "[ $(systemctl show --value -p NRestarts edge-nsvm) -gt 0 ]"
_MAIN_PID = "$(systemctl show --value -p MainPID edge-nsvm)"
# What Imager adds to cmdline.txt for a Bookworm image, once the initramfs has mended the path.
_IMAGER_OPTIONS = (
    b" systemd.run=/boot/firmware/firstrun.sh systemd.run_success_action=reboot"
    b" systemd.unit=kernel-command-line.target"
)
_FIRST_RUN = b"""#!/bin/sh
echo customised > /etc/hostname
rm /boot/firmware/firstrun.sh
sed -i 's| systemd[.]run.*||' /boot/firmware/cmdline.txt
"""
_HEADING = """\
# Booting an exported image

Written by `python -m tests.system.arm.boot --report docs/results/boot.md`, which stops
at the first step that fails. It is all **emulated**: Debian arm64 with Raspberry Pi OS's partition
layout, in QEMU as one Cortex-A53 with 512 MB, no network and the `vivid` camera. No real board or
Raspberry Pi OS image has been tried. See [the method](../devices.md#what-has-been-tested).
"""


class _Trial:
    def __init__(self, release: Release, folder: Path, log: Path) -> None:
        self.rows: list[str] = []
        self._folder, self._log, self._image = folder, log, folder / "card.img"
        self._boot = Fat(self._image, BOOT_START_BYTES)
        self._system: StandIn = build_stand_in(release, folder)

    def run(self) -> None:
        self._export()
        self._customise()
        self._cut_during_install()
        self._cut_during_run()
        self._recover()
        self._replace_model()

    def _export(self) -> None:
        (self._folder / CONFIG).write_text(_CONFIG, "utf-8")
        model = train_patterns(self._folder / "model.nsvm", _CLASSES)
        deployment = Deployment(model, BOARDS["pi-zero-2w"], self._folder / CONFIG)
        export_image(deployment, self._system.image, self._image, progress_bar)
        before, after = (path.stat().st_size // MIB for path in (self._system.image, self._image))
        self._note("Export into a nearly full base", after > before, f"grew {before} → {after} MiB")

    def _customise(self) -> None:
        self._boot.write("firstrun.sh", _FIRST_RUN)
        self._boot.write("cmdline.txt", self._boot.read("cmdline.txt").strip() + _IMAGER_OPTIONS)
        with powered(self._image, self._system, self._log) as guest:
            guest.read_until("reboot: Restarting system")
        options = self._boot.read("cmdline.txt")
        kept = b"cgroup_enable=memory" in options and b"systemd.run" not in options
        self._note("Boot 1: a `firstrun.sh` as Imager's runs", kept, "rebooted; our option kept")

    def _cut_during_install(self) -> None:
        with self._booted() as guest:
            guest.wait_for(f"ls -d /{HOME}/runtimes/*.part/lib/*/site-packages/numpy")
            # Frozen and synced, so that the half-made files really are on the card.
            guest.run("systemctl kill --signal STOP edge-nsvm-setup; sync")
            count = int(guest.run(f"ls -R /{HOME}/runtimes/*.part | wc -l"))
            unfinished = guest.run(f"readlink /{HOME}/current") == "releases/first-boot"
        self._note("Boot 2: power cut while installing", unfinished, f"{count} entries unpacked")

    def _cut_during_run(self) -> None:
        with self._booted() as guest:
            self._classifies("Boot 3: installs, then classifies", guest, _CLASSES)

    def _inspect(self, guest: Guest) -> None:
        status = guest.run(f"cat /proc/{_MAIN_PID}/status")
        peak_mib = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
        self._note(
            "Peak resident memory (`VmHWM`), `balanced`, gate off",
            peak_mib <= 96,
            f"**{peak_mib:.1f} MiB**",
        )
        user = guest.run(f"stat -c %U /proc/{_MAIN_PID}")
        self._note("The service's user", user == "edge-nsvm", user)
        self._limited(guest, 96)
        left = guest.run(f"ls /{HOME}/runtimes /{HOME}/releases")
        self._note("Drafts and the bundle", not re.search("part|first-boot", left), "removed")

    def _recover(self) -> None:
        self._boot.write("cut short.nsvm", (self._folder / "model.nsvm").read_bytes()[:-1000])
        with self._booted() as guest:
            self._classifies("Boot 4, after a power cut in mid-run", guest, _CLASSES, _FRAMES)
            self._inspect(guest)
            said = guest.run(f"cat /boot/firmware/{STATUS}")
            self._note("A truncated model on the boot partition", "NOT used" in said, "refused")
            guest.run(f"kill -STOP {_MAIN_PID}")
            guest.wait_for(_RESTARTED)
            guest.wait_for("systemctl is-active edge-nsvm")
            barked = "Watchdog timeout" in guest.run("journalctl -u edge-nsvm --no-pager")
            self._note("The process is frozen", barked, "the watchdog restarted it")
            guest.run("rm /boot/firmware/*.nsvm; sync; umount /boot/firmware")

    def _replace_model(self) -> None:
        model = train_patterns(self._folder / "new.nsvm", _NEW_CLASSES)
        self._boot.write("My model (1).nsvm", model.read_bytes())
        self._boot.write(CONFIG, _NEW_CONFIG.encode())
        with self._booted() as guest:
            self._classifies("Boot 5: a new model, and a Notepad file", guest, _NEW_CLASSES)
            self._limited(guest, 112)
            guest.wait_for("[ -s /var/lib/edge-nsvm/frames.csv ]")
            said = guest.run(f"/{HOME}/current/install.sh uninstall")
            left = guest.run("ls -R /opt /etc/systemd /etc/sysusers.d /usr/local/bin | grep nsvm")
            stopped = guest.run("systemctl is-active edge-nsvm") == "inactive"
            self._note("Uninstall", "Uninstalled" in said and stopped and not left, "nothing left")

    @contextmanager
    def _booted(self) -> Iterator[Guest]:
        with powered(self._image, self._system, self._log) as guest:
            guest.read_until("shell-ready")
            yield guest

    def _classifies(self, step: str, guest: Guest, classes: Sequence[str], least: int = 5) -> None:
        guest.wait_for("systemctl is-active edge-nsvm", unless=_RESTARTED)
        guest.wait_for(f"[ $({_LINES} | grep -c '^{{') -ge {least} ]", unless=_RESTARTED)
        lines = guest.run(f"{_LINES} | grep '^{{' | sed -n 1,{least}p").splitlines()
        frames = [json.loads(line) for line in lines]
        right = all(f["source"] == "/dev/video0" and {*f["scores"]} == {*classes} for f in frames)
        self._note(step, right, f"{len(frames)} frames of /dev/video0, for {', '.join(classes)}")

    def _limited(self, guest: Guest, budget_mib: int) -> None:
        limit = guest.run("cat /sys/fs/cgroup/system.slice/edge-nsvm.service/memory.max")
        step = f"The kernel's memory limit, for a budget of {budget_mib}M"
        self._note(step, limit == str(budget_mib * MIB), f"{limit} bytes")

    def _note(self, step: str, passed: bool, outcome: str) -> None:
        if not passed:
            raise EdgeNsvmError(f"failed: {step} ({outcome}?). See {self._log}")
        click.echo(f"{step}: {outcome}")
        self.rows.append(f"| {step} | {outcome} |")


@click.command()
@releases_option
@click.option("--report", type=Path, help="Write the results here, as Markdown.")
@click.option("--log", type=Path, default="build/boot.log", show_default=True)
def main(release_names: tuple[str, ...], report: Path | None, log: Path) -> None:
    """Boot an exported image five times in QEMU. This takes some minutes per release."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    lines = [_HEADING]
    for release in (RELEASES[name] for name in release_names):
        with tempfile.TemporaryDirectory() as folder:
            trial = _Trial(release, Path(folder), log)
            trial.run()
        lines += [f"## {release.name.title()}, Python {release.python}\n"]
        lines += ["| Step | Outcome |", "|---|---|", *trial.rows, ""]
        if report:
            write_atomically(report, "\n".join(lines).encode())


if __name__ == "__main__":
    run_command(main)
