"""Install or update, do the same at boot, and uninstall. Each is safe to repeat or interrupt."""

from collections.abc import Mapping
from pathlib import Path

from . import system
from .boot_files import BootFiles
from .layout import BOOT, Device, InstallError
from .release import current_release, is_bundle, prepare_release, remove_unused
from .storage import remove
from .web_token import keep_token

_LOG = "sudo journalctl --namespace edge-nsvm"


def install(device: Device, source: Path) -> None:
    previous = current_release(device)
    was_running = previous is not None and system.service_runs()
    try:
        release = prepare_release(device, source, {})
        system.activate(device, release)
        if said := keep_token(device):
            print(f"{said} That file is in /{BOOT}.")
        if release == previous and not said and was_running:
            print("This bundle is installed already, and running.")
        elif system.restart_service():
            print(f"Installed and running. To watch it: {_LOG} -f")
        elif previous and was_running:
            system.activate(device, previous)
            system.restart_service()
            raise InstallError(f"the update did not start, so it was rolled back. See: {_LOG}")
        else:
            print(
                f"Installed, but not running yet: is the camera connected? It retries. See: {_LOG}"
            )
    finally:
        remove_unused(device)
    if not system.limits_memory(device):
        print(
            "This kernel ignores the service's memory limit. To enforce it, add "
            "cgroup_enable=memory to the line in /boot/firmware/cmdline.txt and reboot."
        )


def boot(device: Device, source: Path) -> None:
    """`source` is the release in use or, until a new image has installed itself, its bundle."""
    files = BootFiles(device)
    outcome = []
    try:
        if new := files.new():
            _adopt(device, source, new)
            files.mark_taken()
            outcome.append(f"In use: {', '.join(path.name for path in new.values())}.")
    except (InstallError, OSError) as error:
        outcome.append(f"The new files were NOT used, and the earlier ones stay in use: {error}")
    try:
        if is_bundle(device.current):
            _adopt(device, source, {})
    except (InstallError, OSError) as error:
        files.report(f"edge-nsvm could NOT be installed: {error}")
        raise
    if said := keep_token(device):
        outcome.append(said)
    if outcome:
        files.report("\n".join(outcome))
    remove_unused(device)


def uninstall(device: Device, source: Path) -> None:
    system.deactivate(device)
    remove(device.home)
    print("Uninstalled. Saved data in /var/lib/edge-nsvm, and the account that owns it, are kept.")


def _adopt(device: Device, source: Path, replacements: Mapping[str, Path]) -> None:
    system.activate(device, prepare_release(device, source, replacements))
