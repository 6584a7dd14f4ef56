"""Describes the machine that is measured, and its software."""

import os
import platform
import re
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm import __version__
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.power import read_throttling
from edge_nsvm.power.meter import read_word


def machine_name(root: Path) -> str:
    board = read_word(root / "proc/device-tree/model").rstrip("\0")
    processor = re.search(r"^model name\s*: (.+)", read_word(root / "proc/cpuinfo"), re.MULTILINE)
    return board or (processor[1] if processor else platform.machine())


def machine_details(root: Path, with_peers: bool) -> dict[str, str]:
    clock = root / "sys/devices/system/cpu/cpu0/cpufreq"
    most_khz = read_word(clock / "cpuinfo_max_freq")
    details = {
        "Date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Hardware": machine_name(root),
        "Cores": str(os.cpu_count()),
        "Top clock": f"{int(most_khz) / 1e6:g} GHz" if most_khz.isdigit() else "",
        "Governor": read_word(clock / "scaling_governor"),
        "Memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') >> 20} MiB",
        "Load average before": f"{os.getloadavg()[0]:.2f}",
        "System": platform.platform(),
        "Kernels": start_workers().kernels,
        "edge-nsvm": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "OpenCV": cv2.__version__,
    }
    for package in ("ai-edge-litert", "tflite-runtime") if with_peers else ():
        with suppress(metadata.PackageNotFoundError):
            details[package] = metadata.version(package)
    return {key: value for key, value in details.items() if value}


def throttling() -> str:
    state = read_throttling()
    if state is None:
        return "not reported by this machine"
    now, ever = (", ".join(conditions) or "none" for conditions in (state.now, state.since_boot))
    return f"now: {now}; since boot: {ever}"
