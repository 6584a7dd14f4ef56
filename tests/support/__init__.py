"""Helpers for tests: the command line, made-up photos, and things a machine may lack."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("EDGE_NSVM_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "edge_nsvm"]
PATTERNS = ("checks", "dots", "stripes")


def missing(reason):
    """Skip, except where the full set-up is promised: there a skip would hide a fault."""
    if os.environ.get("EDGE_NSVM_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def real_data(name):
    path = DATA / name
    if not path.exists():
        missing(f"{name} is not in the data folder (set EDGE_NSVM_DATA)")
    return path


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing(
        f"{name} is not installed"
    )


def edge_nsvm(*arguments, **options):
    """Run the command as a user would. No input may end in a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def with_head(model, **fields):
    return replace(model, head=replace(model.head, **fields))


def photo(pattern, seed, width=160, height=120):
    """A noisy BGR picture of one of `PATTERNS`, at a random size, phase and tint."""
    random = np.random.default_rng([seed, PATTERNS.index(pattern)])
    period = random.uniform(0.09, 0.15) * width
    y, x = np.mgrid[:height, :width] * 2 * np.pi / period + random.uniform(0, 7, (2, 1, 1))
    bright = {
        "checks": np.sin(x) * np.sin(y) > 0,
        "dots": np.sin(x) + np.sin(y) > 1,
        "stripes": np.sin(x + y) > 0,
    }[pattern]
    pixels = 60 + bright[..., None] * random.uniform(90, 140, 3)
    return (pixels + random.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8)


def write_photos(folder, classes=PATTERNS, count=8, first_seed=0):
    """A folder per class, each showing one of `PATTERNS`."""
    for name, pattern in zip(classes, PATTERNS, strict=False):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in range(first_seed, first_seed + count):
            encoded = cv2.imencode(".png", photo(pattern, seed))[1]
            (folder / name / f"{seed}.png").write_bytes(encoded.tobytes())
    return folder
