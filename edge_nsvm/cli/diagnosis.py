"""Checks of this machine, each with its fix.

NumPy and OpenCV are imported only inside the checks, as a clash between them is one of the faults.
"""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path
from typing import Literal

from edge_nsvm.common.boards import Board, detect_board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.power import open_energy, read_temperature_c, read_throttling
from edge_nsvm.power.energy import find_meters
from edge_nsvm.power.health import UNDER_VOLTAGE
from edge_nsvm.power.sampler import Sampler

_NEEDED = {"numpy": "numpy", "cv2": "numpy opencv-python-headless", "av": "av"}
"""Each module, and the packages that mend it."""
_FROM_APT = ("simplejpeg", "picamera2")
_OPENCV_PACKAGES = tuple(
    f"opencv{contrib}-python{headless}"
    for contrib in ("", "-contrib")
    for headless in ("", "-headless")
)
_IMPORT_TIMEOUT_S = 60
_HOT_C = 80
"""Where a Raspberry Pi starts to lower its clock."""
_ENOUGH_MIB = 128

_COOL = "Fit a heat sink or a fan, or limit the rate with `run --fps`."
_POWER = "Use the official power supply and a short cable, and give USB devices a powered hub."
_ADD_METER = (
    "To measure it, wire an INA219 into the supply, switch I2C on with `sudo raspi-config`, "
    "and run: echo ina219 0x40 | sudo tee /sys/bus/i2c/devices/i2c-1/new_device"
)
_METER_ACCESS = {
    "rapl": "Run as root, or until the next boot: sudo chmod a+r /sys/class/powercap/*/energy_uj",
    "pi5-pmic": "Run `sudo adduser $USER video` and log in again.",
}
_METER_FAULTS = {
    "rapl": "Virtual machines have no real counters. Measure on the host.",
    "pi5-pmic": "Only a Pi 5 has this meter. On others, wire an INA219 or INA226 into the supply.",
    "battery": "Unplug the charger to measure.",
}


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "error"]
    """After a warning things still work, less well or with less."""
    finding: str
    fix: str | None = None


def run_checks(camera: str | None = None, root: Path = Path("/")) -> Iterator[Check]:
    """`camera` is as for `run --camera`; None looks for one. `root` holds `sys/` and `proc/`."""
    yield check_numpy()
    yield check_kernels(detect_board(root))
    yield check_camera(camera)
    yield check_meter(root)
    yield check_throttling(root)
    yield check_memory(root)


def check_numpy() -> Check:
    version = _version("numpy") or "of unknown version"
    for module in (*_NEEDED, *_FROM_APT):
        if (module in _NEEDED or util.find_spec(module)) and (fault := _import_fault(module)):
            finding = f"{module} does not load with NumPy {version}: {fault}"
            return Check("numpy", "error", finding, _import_fix(module))
    if (
        _version("tflite-runtime")
        and not version.startswith("1.")
        and not _version("ai-edge-litert")
    ):
        fix = "Run `pip uninstall tflite-runtime`, then `pip install ai-edge-litert`."
        return Check("numpy", "warning", f"tflite-runtime needs NumPy 1, not {version}", fix)
    if len(copies := [name for name in _OPENCV_PACKAGES if _version(name)]) > 1:
        fix = f"Run `pip uninstall {' '.join(copies)}`, then install one of them again."
        return Check("numpy", "warning", f"{' and '.join(copies)} overwrite each other", fix)
    return Check("numpy", "ok", f"NumPy {version}, with no clash")


def check_kernels(board: Board | None) -> Check:
    try:
        from edge_nsvm.engine.kernels import available_kernels

        available = available_kernels()
    except (ImportError, ValueError) as error:
        fix = "In your clone of edge-nsvm, run: pip install --force-reinstall ."
        return Check("kernels", "error", f"the compiled code does not load: {error}", fix)
    best = available[0]
    in_use = os.environ.get("EDGE_NSVM_KERNELS") or best
    finding = f"{in_use} on {board.title if board else platform.machine()}"
    unset = f"Unset EDGE_NSVM_KERNELS to use {best}."
    if in_use not in available:
        return Check("kernels", "error", f"{finding}, which has {', '.join(available)}", unset)
    if in_use != best:
        return Check("kernels", "warning", f"{finding}, which is not the fastest", unset)
    if board and best != board.kernels:
        fix = "Install the 64-bit Raspberry Pi OS, and edge-nsvm on it."
        return Check("kernels", "warning", f"{finding}, which could run {board.kernels}", fix)
    if best == "c":
        fix = "Use `train --profile fast`. In a virtual machine, pass the host's CPU type through."
        return Check("kernels", "warning", f"{finding}, which has neither AVX2 nor NEON", fix)
    return Check("kernels", "ok", finding)


def check_camera(source: str | None) -> Check:
    try:
        from edge_nsvm.cameras import probe_camera

        probe = probe_camera() if source is None else probe_camera(source)
    except EdgeNsvmError as error:
        finding, _, remedy = str(error).partition(". ")
        fix = remedy or "Check the cable or the address, and close other programs that use it."
        return Check("camera", "warning" if source is None else "error", finding, fix)
    except (ImportError, ValueError) as error:
        return Check("camera", "error", f"not checked: {error}", "Mend the numpy check first.")
    return Check("camera", "ok", f"{probe.name} gives {probe.width}×{probe.height} frames")


def check_meter(root: Path) -> Check:
    faults = []
    for meter in find_meters(root):
        sampler = Sampler(meter)
        works = sampler.works()
        sampler.close()
        if works:
            finding = f"{meter.name} reads {sampler.watts:.2f} W for {meter.covers}"
            return Check("meter", "ok", finding)
        fixes = _METER_ACCESS if isinstance(sampler.fault, PermissionError) else _METER_FAULTS
        fix = fixes.get(meter.name, "Check the sensor's wiring and its I2C address.")
        finding = f"{meter.name} gives no reading, so energy is estimated: {sampler.fault}"
        faults.append(Check("meter", "warning", finding, fix))
    if faults:
        return faults[0]
    with open_energy(root) as energy:
        finding = f"none found, so energy is {energy.take().basis}"
    return Check("meter", "warning", finding, _ADD_METER)


def check_throttling(root: Path) -> Check:
    throttling, temperature_c = read_throttling(), read_temperature_c(root)
    heat = "" if temperature_c is None else f"; the processor is at {temperature_c:.0f} °C"
    if throttling and (conditions := throttling.now or throttling.since_boot):
        finding = f"{', '.join(conditions)} {'now' if throttling.now else 'since boot'}{heat}"
        return Check(
            "throttling", "warning", finding, _POWER if UNDER_VOLTAGE in conditions else _COOL
        )
    finding = ("none since boot" if throttling else "not reported by this machine") + heat
    if temperature_c is not None and temperature_c >= _HOT_C:
        return Check("throttling", "warning", finding, _COOL)
    return Check("throttling", "ok", finding)


def check_memory(root: Path) -> Check:
    try:
        kib = dict(re.findall(r"(\w+): +(\d+) kB", (root / "proc/meminfo").read_text("ascii")))
        available, total = (int(kib[field]) >> 10 for field in ("MemAvailable", "MemTotal"))
    except (OSError, KeyError):
        return Check("memory", "ok", "not reported by this machine")
    finding = f"{available} of {total} MiB available"
    if available < _ENOUGH_MIB:
        fix = "Stop the desktop or other programs, and give `run` a --memory-budget."
        return Check("memory", "warning", finding, fix)
    return Check("memory", "ok", finding)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _import_fault(module: str) -> str | None:
    """Tried in another process, as a module built for another NumPy can crash on import."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", f"import {module}"],
            capture_output=True,
            errors="replace",
            timeout=_IMPORT_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return "importing it hangs"
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("\n")[2] or "importing it crashes"


def _import_fix(module: str) -> str:
    if module in _NEEDED:
        return f"Run: pip install --upgrade --force-reinstall {_NEEDED[module]}"
    return (
        "apt's Picamera2 is built for the system's NumPy, which pip's now hides. "
        "Run `pip install --force-reinstall --no-deps simplejpeg`, or on Bookworm "
        "`pip install 'numpy<2' 'opencv-python-headless<4.12'`."
    )
