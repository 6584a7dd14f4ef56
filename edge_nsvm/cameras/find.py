"""From what a user typed to a camera."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from edge_nsvm.cameras.device import Address, Device, Request
from edge_nsvm.cameras.picamera import find_picameras
from edge_nsvm.cameras.redact import redact
from edge_nsvm.cameras.rpicam import find_rpicams
from edge_nsvm.cameras.video import PlayedFile
from edge_nsvm.common.errors import EdgeNsvmError

AUTO = "auto"
DEV = Path("/dev")
SYSFS = Path("/sys/class/video4linux")

# In order of preference: Picamera2 loads libcamera, and often PyAV and OpenCV, into this process.
_RIBBON_DRIVERS: Mapping[str, Callable[[], list[Address]]] = {
    "rpicam": find_rpicams,
    "picamera2": find_picameras,
}
# A Pi's raw sensor nodes open like cameras and then give no frame. So do its codecs and ISP.
_SENSOR_NODES = ("unicam", "rp1-cfe")
_OTHER_NODES = ("bcm2835-", "pispbe", "rpivid", "rpi-hevc")


def find_camera(source: str = AUTO) -> Address:
    if source == AUTO:
        if found := _ribbon_cameras() or _usb_cameras():
            return found[0]
        raise EdgeNsvmError(
            "no camera found. Plug in a USB camera, check a ribbon camera with "
            "`rpicam-vid --list-cameras`, or give --camera a URL or a video file"
        )
    if "://" in source:
        from edge_nsvm.cameras.stream import Link, Stream

        return Address(redact(source), partial(Stream, Link(source)), local=False)
    if (match := re.fullmatch(r"(\w+)(?::(\d+))?", source)) and match[1] in _RIBBON_DRIVERS:
        for address in _RIBBON_DRIVERS[match[1]]():
            if match[2] is None or address.name == source:
                return address
        raise EdgeNsvmError(f"{source}: no such ribbon camera, or {match[1]} is not installed")
    path = DEV / f"video{source}" if source.isdecimal() else Path(source)
    if path.is_file() and not path.is_relative_to(DEV):
        return Address(source, partial(PlayedFile, path), local=False)
    if not path.exists():
        raise EdgeNsvmError(f"{redact(str(path))}: no such camera or video file")
    if _attribute(path.resolve().name, "name").startswith(_SENSOR_NODES):
        if found := _ribbon_cameras():
            return found[0]
        raise EdgeNsvmError(f"{path}: a ribbon camera needs: sudo apt install rpicam-apps-lite")
    return _usb_camera(path)


def _ribbon_cameras() -> list[Address]:
    return next(filter(None, (find() for find in _RIBBON_DRIVERS.values())), [])


def _usb_cameras() -> list[Address]:
    nodes = sorted((node.name for node in SYSFS.glob("video*")), key=lambda name: int(name[5:]))
    return [
        _usb_camera(DEV / node)
        for node in nodes
        # A webcam's second node carries metadata.
        if _attribute(node, "index") == "0"
        and not _attribute(node, "name").startswith(_SENSOR_NODES + _OTHER_NODES)
    ]


def _usb_camera(path: Path) -> Address:
    # A camera that is plugged in again may get another number, but keeps its link.
    links = (link for link in DEV.glob("v4l/by-id/*") if link.resolve() == path)
    return Address(str(path), partial(_open_usb, next(links, path)))


def _open_usb(path: Path, request: Request) -> Device:
    from edge_nsvm.cameras.usb import UsbCamera

    return UsbCamera(path, request)


def _attribute(node: str, name: str) -> str:
    try:
        return (SYSFS / node / name).read_text(errors="replace").strip()
    except OSError:
        return ""
